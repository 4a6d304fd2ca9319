//! Whether the CEL expressions of webhooks and admission policies compile, and give the type that
//! they must.
//!
//! Follows `CompileCELExpression` in k8s.io/apiserver's `pkg/admission/plugin/cel/compile.go`.

mod environment;
#[cfg(test)]
mod tests;

pub use environment::ExpressionScope;

use super::field::FieldCursor;
use crate::cel::{self, CelParseError, Type};

/// Checks one of a policy's `variables`, and returns the type of its value.
pub fn variable(expression: FieldCursor, scope: &ExpressionScope) -> Type {
    compile(expression, scope, true)
}

pub fn condition(expression: FieldCursor, scope: &ExpressionScope) {
    expect(expression, Type::Bool, compile(expression, scope, true));
}

pub fn message(expression: FieldCursor, scope: &ExpressionScope) {
    expect(expression, Type::String, compile(expression, scope, false));
}

pub fn audit_value(expression: FieldCursor, scope: &ExpressionScope) {
    let found = compile(expression, scope, true);
    expect(expression.only_if(found != Type::Null), Type::String, found);
}

fn expect(expression: FieldCursor, wanted: Type, found: Type) {
    if found == Type::Dyn {
        let remedy = if wanted == Type::Bool {
            "`(...) == true`"
        } else {
            "`string(...)`"
        };
        expression
            .fail(format_args!(
                "must give {}, and the server cannot tell that it does",
                wanted.in_words()
            ))
            .help(format_args!(
                "the fields of an object have no type until the expression runs: write {remedy}"
            ));
    } else if found != wanted && found != Type::Unknown {
        expression.fail(format_args!(
            "must give {}, not {}",
            wanted.in_words(),
            found.in_words()
        ));
    }
}

fn compile(expression: FieldCursor, scope: &ExpressionScope, has_authorizer: bool) -> Type {
    let Some(text) = expression.non_empty_text() else {
        return Type::Unknown;
    };
    let parsed = cel::parse(text);
    let program = match &*parsed {
        Ok(program) => program,
        Err(CelParseError::Syntax(error)) => {
            expression.fail(format_args!("is not valid CEL: {error}"));
            return Type::Unknown;
        }
        Err(CelParseError::Unsupported) => return Type::Unknown,
    };
    match cel::check(
        program,
        &scope.environment(has_authorizer, expression.version()),
    ) {
        Ok(checked) => checked.result_type,
        Err(error) => {
            let finding = expression.fail(format_args!("does not compile: {}", error.problem));
            if let Some(help) = error.help {
                finding.help(help);
            }
            Type::Unknown
        }
    }
}
