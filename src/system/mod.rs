//! What lies outside the process: files, git and other programs.

pub mod capture;
pub mod cleanup;
mod error;
pub mod files;
pub mod folder;
pub mod git;
pub mod reads;
mod replace;

pub use error::{Error, reason};
pub use files::{Files, STDIN, View, parse};
pub use reads::Reads;
pub use replace::replace_file;
