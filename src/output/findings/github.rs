//! Workflow commands, which GitHub Actions turns into annotations.

use std::io::{self, Write};

use super::checkout::CiCheckout;
use super::{Report, coverage, details, log_line, printable};
use crate::base::source::Location;
use crate::diagnostic::Severity;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let checkout = CiCheckout::find();
    for diagnostic in &report.diagnostics {
        let command = match diagnostic.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "notice",
        };
        let file = property(&checkout.file(&diagnostic.location));
        let range = range(&diagnostic.location);
        // The log shows none of the properties, so the text names the place again.
        let text = data(&details::in_full(diagnostic, &checkout));
        writeln!(
            out,
            "::{command} title=kubeorder ({}),file={file},{range}::{text}",
            diagnostic.rule
        )?;
    }
    for line in coverage::lines(report) {
        writeln!(out, "{}", log_line(&line))?;
    }
    writeln!(out, "{}", log_line(&report.summary()))
}

/// An annotation may have columns only if it is on one line.
fn range(location: &Location) -> String {
    let location = location.on_disk();
    let (start, end) = (location.start(), location.end());
    if location.is_whole_file() || start.line != end.line {
        format!("line={},endLine={}", start.line, location.last_line())
    } else {
        format!(
            "line={},endLine={},col={},endColumn={}",
            start.line, end.line, start.column, end.column
        )
    }
}

fn data(text: &str) -> String {
    printable(
        &text
            .replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A"),
    )
    .into_owned()
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_line_holds_no_command() {
        assert_eq!(
            log_line("a ###[error] ##[group]"),
            "a ### [error] ## [group]"
        );
    }
}
