//! What a repository names and does not hold, such as a chart. Nothing here reads a file or runs a
//! program.

mod address;
mod chart;
mod source;

pub use address::Address;
pub use chart::{ChartReference, is_exact};
pub use source::{RemoteSource, Usage};
