//! What a repository names and does not hold, such as a chart. Nothing here reads a file or runs a program.

pub mod address;
pub mod chart;
pub mod source;

pub use chart::ChartReference;
