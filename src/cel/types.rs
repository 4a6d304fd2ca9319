//! The types that the checker tells apart.

use kube_cel::cel::common::ast::{Expr, LiteralValue};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// A type that the server knows and this checker does not model. It never leads to an error.
    Unknown,
    /// CEL's `dyn`: the server does not know the type either, until the expression runs.
    Dyn,
    /// An optional that holds a `dyn`, such as `object.?spec`.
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
    /// The type of a literal, and `Unknown` for any other expression.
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

    /// Whether a value of this type is accepted wherever another type is expected.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Unknown | Self::Dyn)
    }

    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Bool | Self::Int | Self::Double | Self::String)
    }
}
