//! One line for each finding, in the form that editors and `grep` know.

use std::io::{self, Write};

use super::{Report, coverage, origin, printable, printable_path};
use crate::base::source::Position;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for diagnostic in &report.diagnostics {
        let Position { line, column } = diagnostic.location.start();
        let path = printable_path(diagnostic.location.path());
        let severity = diagnostic.severity.name();
        let message = match (origin::clusters(diagnostic), origin::ci_values(diagnostic)) {
            (_, Some(values)) => &format!("{} (with {values})", diagnostic.message),
            (Some(clusters), _) if report.has_several_clusters => {
                &format!("{} (in {clusters})", diagnostic.message)
            }
            _ => &diagnostic.message,
        };
        writeln!(
            out,
            "{path}:{line}:{column}: {severity}[{}]: {}",
            diagnostic.rule,
            printable(message)
        )?;
    }
    // The summary stays one line, so that every other line is a finding.
    write!(out, "{}", report.summary())?;
    for sentence in coverage::lines(report) {
        write!(out, " {sentence}.")?;
    }
    writeln!(out)
}
