//! GitLab's Code Quality report.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::checkout::Checkout;
use super::{Report, details, printable};
use crate::diagnostic::{Diagnostic, Severity};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let checkout = Checkout::find();
    let findings = checkout.fingerprinted(&report.diagnostics);
    let issues: Vec<_> = findings.map(|(diagnostic, fingerprint)| issue(diagnostic, &fingerprint, &checkout)).collect();
    serde_json::to_writer_pretty(&mut *out, &issues)?;
    writeln!(out)
}

fn issue(diagnostic: &Diagnostic, fingerprint: &str, checkout: &Checkout) -> Value {
    let location = &diagnostic.location.on_disk();
    // A merge request shows the description alone, so the details go there.
    let description = [vec![printable(&diagnostic.message).into_owned()], details::lines(diagnostic, checkout)];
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
