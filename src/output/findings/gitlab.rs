//! GitLab's Code Quality report.

use std::io::{self, Write};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::checkout::CiCheckout;
use super::coverage::{self, CoverageGroup};
use super::{Report, details, printable};
use crate::base::source::Location;
use crate::base::wording::hex;
use crate::diagnostic::{Diagnostic, Severity};
use crate::project::coverage::CoverageItem;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let checkout = CiCheckout::find();
    let findings = checkout.fingerprinted(&report.diagnostics);
    let mut issues: Vec<_> = findings
        .map(|(found, fingerprint)| issue(found, &fingerprint, &checkout))
        .collect();
    for group in coverage::groups(&report.coverage) {
        issues.extend(group.items.iter().map(|item| gap(&group, item, &checkout)));
    }
    serde_json::to_writer_pretty(&mut *out, &issues)?;
    writeln!(out)
}

fn issue(diagnostic: &Diagnostic, fingerprint: &str, checkout: &CiCheckout) -> Value {
    let location = &diagnostic.location.on_disk();
    // A merge request shows the description alone, so the details go there.
    let description = [
        vec![printable(&diagnostic.message).into_owned()],
        details::lines(diagnostic, checkout),
    ];
    json!({
        "check_name": diagnostic.rule.name(),
        "description": description.concat().join("; "),
        "severity": match diagnostic.severity {
            Severity::Error => "major",
            Severity::Warning => "minor",
            Severity::Note => "info",
        },
        "fingerprint": fingerprint,
        "location": {
            "path": checkout.file(location),
            "lines": {"begin": location.start().line, "end": location.last_line()},
        },
    })
}

/// The report has no other place for what was not checked.
fn gap(group: &CoverageGroup, item: &CoverageItem, checkout: &CiCheckout) -> Value {
    let path = checkout.file(&Location::of_path(&item.path));
    let description = format!(
        "{}: {} ({})",
        group.heading(),
        item.owner.as_deref().unwrap_or(&path),
        group.why
    );
    json!({
        "check_name": "coverage",
        "description": printable(&description),
        "severity": "info",
        "fingerprint": hex(&Sha256::digest(format!("{path} {description}"))[..16]),
        "location": {"path": path, "lines": {"begin": 1, "end": 1}},
    })
}
