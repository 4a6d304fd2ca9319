//! Writes a diff for a reviewer, or for a program. One file for each format.

mod blocks;
mod json;
mod markdown;
mod pretty;
mod review;

use std::io::{self, Write};

use super::findings::Report;
use crate::diff::Diff;
use review::Review;

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum DiffFormat {
    /// Coloured hunks
    #[default]
    Pretty,
    /// For a comment on a pull request
    Markdown,
    /// For scripts
    Json,
}

/// `report` has the findings of the sets that the change bears on.
pub fn write(
    diff: &Diff,
    report: &Report,
    format: DiffFormat,
    color: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    match format {
        DiffFormat::Pretty => pretty::write(&Review::new(diff, report), color, out),
        DiffFormat::Markdown => markdown::write(&Review::new(diff, report), out),
        DiffFormat::Json => json::write(diff, report, out),
    }
}
