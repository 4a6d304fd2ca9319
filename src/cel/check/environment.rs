//! What the type checker is told about the variables of an expression.

use crate::cel::{CompileError, Type};
use crate::kube::target::Version;

/// The declared type of a variable, or of a part of one. CRD rules take theirs from the schema, and
/// admission has a fixed set.
pub trait DeclaredType: Copy {
    fn cel_type(self) -> Type;

    /// A field of a [`Type::Object`]. `name` is spelt as in the expression, so it may hold escapes
    /// such as `__dash__`.
    fn field(self, name: &str) -> Result<Self, CompileError>;

    /// The items of a list or the values of a map, if their type is declared.
    fn element(self) -> Option<Self> {
        None
    }

    /// The most bytes, items or entries that a value can have, for the cost estimate. Zero if that
    /// is not known.
    fn max_size(self) -> u64 {
        0
    }
}

pub struct Environment<'a, D> {
    /// The server's version, which decides what functions there are.
    pub version: Version,
    pub variables: Vec<(&'a str, D)>,
    /// Variables that similar expressions have and this one lacks, each with the message for using
    /// it.
    pub unavailable: Vec<(&'a str, &'a str)>,
    /// Help for an undeclared name that resembles no variable.
    pub undeclared_help: Option<&'a str>,
}
