//! The Common Expression Language, as CRD validation rules and admission use it.
//!
//! [`parse`] turns text into a [`CelProgram`]. [`check`] tells whether the API server would compile
//! it, given an [`Environment`] that declares the variables. [`eval::evaluate`] runs it, given
//! their values.

mod check;
mod error;
pub mod escape;
pub mod eval;
mod library;
mod normalise;
mod parse;
mod tree;
mod types;

pub use check::{DeclaredType, Environment, check};
pub use error::CompileError;
pub use parse::{CelParseError, CelProgram, is_reserved, parse};
pub use types::Type;
