//! One line for each finding, in the form that editors and `grep` know.

use std::io::{self, Write};

use super::{Report, coverage, printable, printable_path};
use crate::base::source::Position;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for diagnostic in &report.diagnostics {
        let Position { line, column } = diagnostic.location.start();
        let path = printable_path(diagnostic.location.path());
        let severity = diagnostic.severity.name();
        writeln!(
            out,
            "{path}:{line}:{column}: {severity}[{}]: {}",
            diagnostic.rule,
            printable(&diagnostic.message)
        )?;
    }
    // The summary stays one line, so that every other line is a finding.
    write!(out, "{}", report.summary())?;
    for sentence in coverage::lines(report) {
        write!(out, " {sentence}.")?;
    }
    writeln!(out)
}
