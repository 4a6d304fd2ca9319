//! One line for each finding, in the form that editors and `grep` know.

use std::io::{self, Write};

use super::{Report, path_text, printable};
use crate::source::Position;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for diagnostic in &report.diagnostics {
        let Position { line, column } = diagnostic.location.start();
        let (path, severity) = (path_text(diagnostic.location.path()), diagnostic.severity.name());
        writeln!(
            out,
            "{}:{line}:{column}: {severity}[{}]: {}",
            printable(&path),
            diagnostic.rule,
            printable(&diagnostic.message)
        )?;
    }
    writeln!(out, "{}", report.summary())
}
