//! What lies outside the process: files, git and other programs.

pub mod capture;
pub mod cleanup;
mod error;
pub mod files;
pub mod folder;
pub mod git;
mod replace;

pub use error::{Error, reason};
pub use files::{Files, STDIN, View, parse};
pub use replace::replace_file;
