//! Markdown, for a job summary.
//!
//! Whatever a user may have written goes in a code span. Backslashes would not do: GitHub finds
//! mentions, addresses and emoji in the text after it has removed them.

use std::io::{self, Write};

use super::checkout::CiCheckout;
use super::{Report, coverage, details, printable};
use crate::base::wording::count;
use crate::diagnostic::{Diagnostic, Severity};

/// GitHub drops a summary of over 1 MiB. The rest of that is room for the headings.
const LIST_BYTES: usize = 900_000;
const COVERAGE_BYTES: usize = 100_000;
/// A longer code span is cut. Its delimiter then stays below 80 backticks, the most that GitHub
/// reads.
const SPAN_BYTES: usize = 2_000;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let changes = report
        .changes
        .map(|counts| format!("**Objects: {}.**\n\n", counts.describe()))
        .unwrap_or_default();
    writeln!(out, "## kubeorder\n\n{changes}{}", code(&report.summary()))?;
    write_findings(report, out)?;
    write_coverage(report, out)
}

fn write_findings(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let checkout = CiCheckout::find();
    let mut bytes = 0;
    let mut left_out = report.diagnostics.len();
    for severity in Severity::ALL {
        let findings = report
            .diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.severity == severity);
        for (index, diagnostic) in findings.enumerate() {
            let item = item(diagnostic, &checkout);
            bytes += item.len();
            if bytes > LIST_BYTES {
                return writeln!(
                    out,
                    "\nLeft out for want of room: {}.",
                    count(left_out, "finding")
                );
            }
            if index == 0 {
                writeln!(
                    out,
                    "\n### {}\n",
                    count(report.count(severity), severity.name())
                )?;
            }
            out.write_all(item.as_bytes())?;
            left_out -= 1;
        }
    }
    Ok(())
}

fn write_coverage(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let groups = coverage::groups(&report.coverage);
    let mut bytes = 0;
    let mut heading = "";
    let mut left_out: usize = groups.iter().map(|group| group.items.len()).sum();
    for group in &groups {
        if heading != group.heading() {
            heading = group.heading();
            writeln!(out, "\n### {heading}\n")?;
        }
        for (index, item) in group.items.iter().enumerate() {
            let cause = if index == 0 {
                format!("- {}\n", code(&group.why))
            } else {
                String::new()
            };
            let lines = format!("{cause}  - {}\n", code(&coverage::name(item)));
            bytes += lines.len();
            if bytes > COVERAGE_BYTES {
                return writeln!(out, "\nLeft out for want of room: {left_out} more.");
            }
            out.write_all(lines.as_bytes())?;
            left_out -= 1;
        }
    }
    Ok(())
}

fn item(diagnostic: &Diagnostic, checkout: &CiCheckout) -> String {
    let place = code(&checkout.place(&diagnostic.location));
    let message = code(&diagnostic.message);
    let details = details::lines(diagnostic, checkout);
    let details = details
        .iter()
        .filter(|line| !line.trim().is_empty())
        .map(|line| format!("  - {}\n", code(line)));
    format!(
        "- **{}** at {place}: {message}\n{}",
        diagnostic.rule,
        details.collect::<String>()
    )
}

/// A code span, in which any text stays text.
pub fn code(text: &str) -> String {
    let whole = printable(text);
    let text = &whole[..whole.floor_char_boundary(SPAN_BYTES)];
    let ellipsis = if text.len() < whole.len() { "…" } else { "" };
    // A span ends at a run of backticks as long as its delimiter, so pick a length that the text
    // lacks.
    let runs: Vec<usize> = text
        .split(|character| character != '`')
        .map(str::len)
        .collect();
    let mut delimiter = "`".to_owned();
    while runs.contains(&delimiter.len()) {
        delimiter.push('`');
    }
    let padding = if text.starts_with(['`', ' ']) || text.ends_with('`') {
        " "
    } else {
        ""
    };
    format!("{delimiter}{padding}{text}{ellipsis}{padding}{delimiter}")
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::base::source::Location;
    use crate::diagnostic::Rule;

    #[test]
    fn no_run_of_backticks_ends_a_span() {
        assert_eq!(code("`a``b"), "``` `a``b ```");
        let every_run: String = (1..100).map(|length| "`".repeat(length) + "a").collect();
        assert!(code(&every_run).find(' ').unwrap() < 80);
    }

    #[test]
    fn a_long_report_fits_a_job_summary_and_keeps_its_errors() {
        let location = Location::of_path("a.yaml");
        let warning = Diagnostic::new(
            Rule::Schema,
            Severity::Warning,
            location.clone(),
            "é".repeat(SPAN_BYTES),
        );
        let mut diagnostics = vec![warning; 600];
        diagnostics.push(Diagnostic::new(
            Rule::Schema,
            Severity::Error,
            location,
            "the last",
        ));
        let mut out = Vec::new();
        let mut report = Report::default();
        report.add_findings(diagnostics);
        write(&report, &mut out).unwrap();
        let text = String::from_utf8(out).unwrap();
        assert!(text.len() < 1 << 20 && text.contains("`the last`"));
        let left_out = 601 - text.matches("\n- **").count();
        assert!(text.ends_with(&format!("room: {left_out} findings.\n")));
    }
}
