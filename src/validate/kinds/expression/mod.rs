//! The CEL expressions of webhooks and admission policies: their syntax, their names, and the types that are certain.

mod checker;
mod inputs;
#[cfg(test)]
mod tests;

use super::field::Field;
use crate::cel::{self, Type, Unparsed, library};

/// What an expression can refer to, besides the request.
#[derive(Default)]
pub struct Scope<'a> {
    pub has_params: bool,
    pub variables: Vec<(&'a str, Type)>,
    /// Whether there may be more variables, whose names are malformed.
    pub is_open: bool,
}

impl<'a> Scope<'a> {
    pub fn declare(&mut self, name: Option<&'a str>, kind: Type) {
        self.is_open |= name.is_none();
        // The server forgets the type of a variable that is an object or an optional.
        let kind = if matches!(kind, Type::Object | Type::OptionalDyn) { Type::Dyn } else { kind };
        self.variables.extend(name.map(|name| (name, kind)));
    }
}

/// Returns the type of its value.
pub fn variable(expression: Field, scope: &Scope) -> Type {
    compile(expression, scope, true)
}

pub fn condition(expression: Field, scope: &Scope) {
    expect(expression, Type::Bool, compile(expression, scope, true));
}

pub fn message(expression: Field, scope: &Scope) {
    expect(expression, Type::String, compile(expression, scope, false));
}

pub fn audit_value(expression: Field, scope: &Scope) {
    let found = compile(expression, scope, true);
    expect(expression.only_if(found != Type::Null), Type::String, found);
}

fn expect(expression: Field, wanted: Type, found: Type) {
    if found == Type::Dyn {
        let remedy = if wanted == Type::Bool { "`(...) == true`" } else { "`string(...)`" };
        expression
            .fail(format_args!("must give {}, and the server cannot tell that it does", wanted.in_words()))
            .help(format_args!("the fields of an object have no type until the expression runs: write {remedy}"));
    } else if found != wanted && found != Type::Unknown {
        expression.fail(format_args!("must give {}, not {}", wanted.in_words(), found.in_words()));
    }
}

fn compile(expression: Field, scope: &Scope, has_authorizer: bool) -> Type {
    let Some(text) = expression.word() else { return Type::Unknown };
    let parsed = cel::parse(text);
    let program = match &*parsed {
        Ok(program) => program,
        Err(Unparsed::Syntax(fault)) => {
            expression.fail(format_args!("is not valid CEL: {fault}"));
            return Type::Unknown;
        }
        Err(Unparsed::Unsupported) => return Type::Unknown,
    };
    let checked = library::check_release(program, |minor| expression.since(minor))
        .and_then(|()| checker::type_of(program, scope, has_authorizer));
    checked.unwrap_or_else(|fault| {
        let finding = expression.fail(format_args!("does not compile: {}", fault.problem));
        if let Some(help) = fault.help {
            finding.help(help);
        }
        Type::Unknown
    })
}
