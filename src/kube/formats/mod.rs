//! The syntax of the strings that Kubernetes gives a meaning to, read the way its Go code reads
//! them.

pub mod address;
pub mod duration;
pub mod openapi;
pub mod pattern;
pub mod quantity;
mod strings;
pub mod timestamp;
pub mod url;

pub use strings::*;
