//! The types of calls and operators, as far as they are certain. What is `Unknown` never leads to a fault.

use std::fmt::{self, Display};

use kube_cel::cel::common::ast::{CallExpr, Expr, LiteralValue, operators as op};

use super::library::{self, is_listed};
use super::tree;
use crate::base::wording;
use crate::kube::formats::time;

const STRING_METHODS: &str = "charAt contains endsWith lowerAscii matches replace split startsWith substring trim \
    upperAscii";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// The server knows it, and kubeorder does not.
    Unknown,
    /// The server does not know it either, until the expression runs.
    Dyn,
    OptionalDyn,
    Null,
    Bool,
    Int,
    Double,
    String,
    List,
    Map,
    Object,
}

impl Type {
    /// Of an expression whose form alone tells.
    pub fn of_literal(expr: &Expr) -> Self {
        match expr {
            Expr::Literal(LiteralValue::String(_)) => Self::String,
            Expr::Literal(LiteralValue::Boolean(_)) => Self::Bool,
            Expr::Literal(LiteralValue::Int(_)) => Self::Int,
            Expr::Literal(LiteralValue::Double(_)) => Self::Double,
            Expr::Literal(LiteralValue::Null) => Self::Null,
            Expr::List(_) => Self::List,
            Expr::Map(_) => Self::Map,
            _ => Self::Unknown,
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Unknown => "a value",
            Self::Dyn => "a value of any type",
            Self::OptionalDyn => "an optional",
            Self::Null => "null",
            Self::Bool => "a boolean",
            Self::Int => "an integer",
            Self::Double => "a double",
            Self::String => "a string",
            Self::List => "a list",
            Self::Map => "a map",
            Self::Object => "an object",
        }
    }

    /// Whether it may pass for any other type.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Unknown | Self::Dyn)
    }

    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Bool | Self::Int | Self::Double | Self::String)
    }
}

/// Why an expression does not compile.
pub struct Fault {
    pub problem: String,
    pub help: Option<String>,
}

impl Fault {
    pub fn new(problem: impl Into<String>) -> Self {
        Self { problem: problem.into(), help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn did_you_mean(self, guess: Option<&str>) -> Self {
        Self { help: guess.map(wording::did_you_mean).or(self.help), ..self }
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problem)?;
        self.help.iter().try_for_each(|help| write!(f, "; {help}"))
    }
}

/// Of a method, the first of `arguments` is its target.
pub fn result_of(call: &CallExpr, arguments: &[Type]) -> Result<Type, Fault> {
    let name = call.func_name.trim_start_matches('.');
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        check_literal(name, call)?;
        call.target.as_ref().and(arguments.first()).map_or(Ok(()), |target| check_target(name, *target))?;
        match (name, arguments) {
            ("value" | "orValue", [Type::OptionalDyn, ..]) => Ok(Type::Dyn),
            _ => library::result_type(name),
        }
    } else {
        operator(name, arguments)
    }
}

fn check_literal(function: &str, call: &CallExpr) -> Result<(), Fault> {
    let Some(text) = call.args.first().and_then(tree::string_literal) else { return Ok(()) };
    let help = match function {
        "duration" if time::duration(text).is_none() => "write it like 1h30m, with no unit above the hour",
        "timestamp" if time::timestamp(text) == Err(time::Unread::Invalid) => "write it like 2025-01-31T12:00:00Z",
        _ => return Ok(()),
    };
    Err(Fault::new(format!("{text:?} is not a {function}")).help(help))
}

fn check_target(method: &str, target: Type) -> Result<(), Fault> {
    let is_fit = match target {
        Type::Unknown | Type::Dyn | Type::String => true,
        Type::List | Type::Map if method == "size" => true,
        _ => method != "size" && !is_listed(STRING_METHODS, method),
    };
    let fault = || Fault::new(format!("it calls `{method}` on {}", target.in_words()));
    match (method, target) {
        _ if is_fit => Ok(()),
        ("contains", Type::List) => Err(fault().help("write `item in list`")),
        ("contains", Type::Map) => Err(fault().help("write `key in map`")),
        (_, Type::OptionalDyn) => Err(fault().help("take its value first, with `orValue`")),
        _ => Err(fault()),
    }
}

fn operator(name: &str, operands: &[Type]) -> Result<Type, Fault> {
    use Type::{Bool, Double, Dyn, Int, Null, OptionalDyn, Unknown};
    let conditions = match name {
        op::LOGICAL_AND | op::LOGICAL_OR | op::LOGICAL_NOT => operands,
        op::CONDITIONAL => &operands[..1],
        _ => &[],
    };
    if let Some(odd) = conditions.iter().find(|kind| **kind != Bool && !kind.is_open()) {
        return Err(Fault::new(format!("it uses {} as a condition", odd.in_words())));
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
        (op::INDEX, [Dyn, _]) => Dyn,
        (op::OPT_SELECT, [Dyn | OptionalDyn, _]) => OptionalDyn,
        (op::LESS | op::LESS_EQUALS | op::GREATER | op::GREATER_EQUALS, [Int | Double, Int | Double]) => Bool,
        (
            op::EQUALS | op::NOT_EQUALS | op::LESS | op::LESS_EQUALS | op::GREATER | op::GREATER_EQUALS,
            &[left, right],
        ) => check_alike(left, right, "compares").and(Ok(Bool))?,
        (op::ADD | op::SUBSTRACT | op::MULTIPLY | op::DIVIDE | op::MODULO, &[left, right]) => {
            check_alike(left, right, "combines")?;
            // One side that is known picks the overload.
            let known = [left, right].into_iter().find(|kind| kind.is_scalar() || *kind == Type::List);
            known.unwrap_or(if left == right { left } else { Unknown })
        }
        (op::LOGICAL_AND | op::LOGICAL_OR | op::LOGICAL_NOT | op::IN, _) => Bool,
        _ => Unknown,
    })
}

fn check_alike(left: Type, right: Type, verb: &str) -> Result<(), Fault> {
    match (left, right) {
        _ if left == right || left.is_open() || right.is_open() => Ok(()),
        (Type::Object | Type::OptionalDyn, Type::Null) | (Type::Null, Type::Object | Type::OptionalDyn) => Ok(()),
        _ => Err(Fault::new(format!("it {verb} {} with {}", left.in_words(), right.in_words()))),
    }
}
