//! Which arguments each function and operator takes, and the type that it returns.

use kube_cel::cel::common::ast::{CallExpr, operators as op};

use crate::cel::library::{self, is_listed};
use crate::cel::{CompileError, Type, tree};
use crate::kube::formats::duration;
use crate::kube::formats::pattern::{self, PatternError};
use crate::kube::formats::timestamp::{self, TimestampError};

const STRING_METHODS: &str = "charAt contains endsWith lowerAscii matches replace split startsWith substring trim \
    upperAscii";

/// For a method, the first of `arguments` is its receiver.
pub fn result_type(call: &CallExpr, arguments: &[Type]) -> Result<Type, CompileError> {
    let name = call.func_name.trim_start_matches('.');
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        check_pattern_literal(name, call)?;
        check_time_literal(name, call)?;
        if call.target.is_some()
            && let Some(&target) = arguments.first()
        {
            check_receiver(name, target)?;
        }
        match (name, arguments) {
            ("value" | "orValue", [Type::OptionalDyn, ..]) => Ok(Type::Dyn),
            _ => library::result_type(name),
        }
    } else {
        operator(name, arguments)
    }
}

/// The server compiles a pattern that is a literal together with the expression.
fn check_pattern_literal(function: &str, call: &CallExpr) -> Result<(), CompileError> {
    if let ("matches" | "find" | "findAll", Some(text)) =
        (function, call.args.last().and_then(tree::string_literal))
        && let Err(error @ PatternError::Invalid(_)) = pattern::translate(text)
    {
        return Err(CompileError::new(format!("its pattern {error}")));
    }
    Ok(())
}

fn check_time_literal(function: &str, call: &CallExpr) -> Result<(), CompileError> {
    let Some(text) = call.args.first().and_then(tree::string_literal) else {
        return Ok(());
    };
    let help = match function {
        "duration" if duration::parse_go(text).is_none() => {
            "write it like 1h30m, with no unit above the hour"
        }
        "timestamp" if timestamp::parse(text) == Err(TimestampError::Invalid) => {
            "write it like 2025-01-31T12:00:00Z"
        }
        _ => return Ok(()),
    };
    Err(CompileError::new(format!("{text:?} is not a {function}")).help(help))
}

fn check_receiver(method: &str, target: Type) -> Result<(), CompileError> {
    let is_fit = match target {
        Type::Unknown | Type::Dyn | Type::String => true,
        Type::List | Type::Map if method == "size" => true,
        _ => method != "size" && !is_listed(STRING_METHODS, method),
    };
    if is_fit {
        return Ok(());
    }
    let error = CompileError::new(format!("it calls `{method}` on {}", target.in_words()));
    Err(match (method, target) {
        ("contains", Type::List) => error.help("write `item in list`"),
        ("contains", Type::Map) => error.help("write `key in map`"),
        (_, Type::OptionalDyn) => error.help("take its value first, with `orValue`"),
        _ => error,
    })
}

fn operator(name: &str, operands: &[Type]) -> Result<Type, CompileError> {
    use Type::{Bool, Double, Dyn, Int, Null, OptionalDyn, Unknown};
    let conditions = match name {
        op::LOGICAL_AND | op::LOGICAL_OR | op::LOGICAL_NOT => operands,
        op::CONDITIONAL => &operands[..1],
        _ => &[],
    };
    if let Some(odd) = conditions
        .iter()
        .find(|kind| **kind != Bool && !kind.is_open())
    {
        return Err(CompileError::new(format!(
            "it uses {} as a condition",
            odd.in_words()
        )));
    }
    Ok(match (name, operands) {
        (op::CONDITIONAL, &[_, yes, no]) if yes != Null && no != Null => {
            check_alike(yes, no, "alternates")?;
            match (yes, no) {
                (Dyn, other) | (other, Dyn) if other != Unknown => Dyn,
                _ if yes == no => yes,
                _ => Unknown,
            }
        }
        (op::OPT_SELECT, [Dyn | OptionalDyn, _]) => OptionalDyn,
        (
            op::LESS | op::LESS_EQUALS | op::GREATER | op::GREATER_EQUALS,
            [Int | Double, Int | Double],
        ) => Bool,
        (
            op::EQUALS
            | op::NOT_EQUALS
            | op::LESS
            | op::LESS_EQUALS
            | op::GREATER
            | op::GREATER_EQUALS,
            &[left, right],
        ) => {
            check_alike(left, right, "compares")?;
            Bool
        }
        (op::ADD | op::SUBSTRACT | op::MULTIPLY | op::DIVIDE | op::MODULO, &[left, right]) => {
            check_alike(left, right, "combines")?;
            // If one operand has a known type, that selects the overload, and so the type of the
            // result.
            let known = [left, right]
                .into_iter()
                .find(|kind| kind.is_scalar() || *kind == Type::List);
            known.unwrap_or(if left == right { left } else { Unknown })
        }
        (op::LOGICAL_AND | op::LOGICAL_OR | op::LOGICAL_NOT | op::IN, _) => Bool,
        _ => Unknown,
    })
}

fn check_alike(left: Type, right: Type, verb: &str) -> Result<(), CompileError> {
    match (left, right) {
        _ if left == right || left.is_open() || right.is_open() => Ok(()),
        (Type::Object | Type::OptionalDyn, Type::Null)
        | (Type::Null, Type::Object | Type::OptionalDyn) => Ok(()),
        _ => Err(CompileError::new(format!(
            "it {verb} {} with {}",
            left.in_words(),
            right.in_words()
        ))),
    }
}
