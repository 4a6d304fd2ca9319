//! What the CEL of a CRD's rules and the CEL of admission have in common: syntax, functions and plain types.

pub mod escape;
pub mod eval;
pub mod library;
mod normalise;
mod parse;
pub mod tree;
mod typing;

pub use parse::{Program, Unparsed, is_reserved, parse};
pub use typing::{Fault, Type, result_of};
