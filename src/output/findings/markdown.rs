//! Markdown, for a job summary.

use std::io::{self, Write};

use super::checkout::CiCheckout;
use super::{Report, coverage, details, unchecked};
use crate::base::wording::count;
use crate::diagnostic::{Diagnostic, Severity};
use crate::output::markdown::{cell, code, table};

/// GitHub drops a summary of over 1 MiB. The rest of that is room for the tables, the headings and
/// a diff.
const LIST_BYTES: usize = 500_000;
const COVERAGE_BYTES: usize = 100_000;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "## kubeorder\n\n**{}**", report.headline())?;
    if !report.sets.is_empty() {
        let appliers = match report.sets.as_slice() {
            [set] => format!("Applier: {} ({})", set.applier.name(), code(&set.evidence)),
            _ => report.appliers(),
        };
        writeln!(out, "\n{appliers}.{}", report.remarks())?;
    }
    let kinds = unchecked::sentence(report);
    if !kinds.is_empty() {
        writeln!(out, "\n{}", code(kinds.trim_start()))?;
    }
    write_change(report, out)?;
    write_findings(report, out)?;
    write_coverage(report, out)
}

/// The sets that the change reaches, and the objects that it deletes.
fn write_change(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let Some(counts) = report.changes else {
        return Ok(());
    };
    writeln!(
        out,
        "\n### The change\n\n**Objects: {}.**",
        counts.describe()
    )?;
    let (mut reached, mut deleted) = (Vec::new(), Vec::new());
    for (set, tally) in &report.reach {
        let cluster = set.cluster.as_deref().map(cell).unwrap_or_default();
        let name = cell(&set.short());
        for (title, loss) in &tally.deleted {
            let loss = loss.unwrap_or_default().to_owned();
            deleted.push([cell(title), loss, name.clone(), cluster.clone()]);
        }
        let [create, change, recreate, delete] = tally.counts.0.map(|it| it.to_string());
        reached.push([name, cluster, create, change, recreate, delete]);
    }
    if !reached.is_empty() {
        let headings = ["Set", "Cluster", "Create", "Change", "Recreate", "Delete"];
        write!(out, "\n{}", table(headings, &reached))?;
    }
    if !deleted.is_empty() {
        deleted.sort_by_key(|[_, loss, ..]| loss.is_empty());
        let headings = ["Deleted", "With it goes", "Set", "Cluster"];
        write!(out, "\n{}", table(headings, &deleted))?;
    }
    Ok(())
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
            let item = item(diagnostic, &checkout, false);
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

/// The finding as an item of a list. Under a heading that names its severity, it need not.
pub fn item(diagnostic: &Diagnostic, checkout: &CiCheckout, names_severity: bool) -> String {
    let severity = if names_severity {
        format!("{}: ", diagnostic.severity.name())
    } else {
        String::new()
    };
    let place = code(&checkout.place(&diagnostic.location));
    let message = code(&diagnostic.message);
    let details = details::lines(diagnostic, checkout);
    let details = details
        .iter()
        .filter(|line| !line.trim().is_empty())
        .map(|line| format!("  - {}\n", code(line)));
    format!(
        "- **{severity}{}** at {place}: {message}\n{}",
        diagnostic.rule,
        details.collect::<String>()
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::source::Location;
    use crate::diagnostic::Rule;
    use crate::output::markdown::MAX_SPAN_BYTES;

    #[test]
    fn a_long_report_fits_a_job_summary_and_keeps_its_errors() {
        let location = Location::of_path("a.yaml");
        let warning = Diagnostic::new(
            Rule::Schema,
            Severity::Warning,
            location.clone(),
            "é".repeat(MAX_SPAN_BYTES),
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
