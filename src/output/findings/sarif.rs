//! SARIF 2.1.0, for code scanning.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::checkout::CiCheckout;
use super::{Report, coverage, details, printable};
use crate::base::source::Location;
use crate::base::wording::count;
use crate::diagnostic::{Diagnostic, Rule};
use crate::secrets::Masked;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// GitHub rejects a whole file that has more results in a run, or more locations in a result.
const MAX_RESULTS: usize = 25_000;
const MAX_LOCATIONS: usize = 1_000;
const MAX_RELATED: usize = MAX_LOCATIONS - 1;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let checkout = CiCheckout::find();
    let kept = most_severe(checkout.fingerprinted(&report.diagnostics).collect());
    let left_out = report.diagnostics.len() - kept.len();
    let rules: BTreeSet<Rule> = kept.iter().map(|(diagnostic, _)| diagnostic.rule).collect();
    let results = kept.into_iter().map(|(diagnostic, fingerprint)| {
        json!({
            "ruleId": diagnostic.rule.name(),
            "ruleIndex": rules.range(..diagnostic.rule).count(),
            "level": diagnostic.severity.name(),
            "message": {"text": message(diagnostic)},
            "locations": [{"physicalLocation": physical(&diagnostic.location, &checkout)}],
            "relatedLocations": related(diagnostic, &checkout),
            "partialFingerprints": {"kubeorder/v1": fingerprint},
        })
    });
    let driver = json!({
        "name": "kubeorder",
        "semanticVersion": env!("CARGO_PKG_VERSION"),
        "rules": rules.iter().copied().map(rule).collect::<Value>(),
    });
    let mut run = json!({"tool": {"driver": driver}, "columnKind": "unicodeCodePoints"});
    run["results"] = results.collect();
    let notifications = notifications(report, left_out);
    if !notifications.is_empty() {
        run["invocations"] =
            json!([{"executionSuccessful": true, "toolExecutionNotifications": notifications}]);
    }
    let mut log = json!({"$schema": SCHEMA, "version": "2.1.0"});
    log["runs"] = Value::Array(vec![run]);
    serde_json::to_writer_pretty(&mut *out, &log)?;
    writeln!(out)
}

/// What the results lack: `left_out` findings, and all that was not checked.
fn notifications(report: &Report, left_out: usize) -> Vec<Value> {
    let mut notifications = Vec::new();
    if left_out > 0 {
        let text = format!(
            "Left out {}, the least severe, since GitHub accepts {MAX_RESULTS} in a run. `--format json` has all.",
            count(left_out, "finding")
        );
        notifications.push(json!({"level": "warning", "message": {"text": text}}));
    }
    for group in coverage::groups(&report.coverage) {
        let level = if group.is_passed_over {
            "note"
        } else {
            "warning"
        };
        notifications
            .push(json!({"level": level, "message": {"text": text(&group.line(MAX_LOCATIONS))}}));
    }
    notifications
}

/// As many findings as GitHub accepts. They keep their order unless some have to go.
fn most_severe(mut findings: Vec<(&Masked, String)>) -> Vec<(&Masked, String)> {
    if findings.len() > MAX_RESULTS {
        findings.sort_by_key(|(finding, _)| Reverse(finding.severity));
        findings.truncate(MAX_RESULTS);
    }
    findings
}

fn rule(rule: Rule) -> Value {
    json!({
        "id": rule.name(),
        "shortDescription": {"text": rule.summary()},
        "fullDescription": {"text": rule.summary()},
        "help": {"text": rule.page(), "markdown": rule.page()},
    })
}

/// GitHub shows a related location only where the message links to it.
fn message(diagnostic: &Diagnostic) -> String {
    let mut lines = vec![text(&diagnostic.message)];
    for (related, id) in diagnostic.related.iter().take(details::LISTED).zip(1..) {
        lines.push(format!(
            "[{}]({id})",
            without_links(&plain(&related.message))
        ));
    }
    if diagnostic.related.len() > MAX_RELATED {
        let left_out = count(diagnostic.related.len() - MAX_RELATED, "more location");
        lines.push(format!(
            "Left out {left_out}, since GitHub accepts {MAX_LOCATIONS} in a result."
        ));
    }
    lines.extend(super::origin::line(diagnostic).map(|line| text(&line)));
    lines.extend(details::help(diagnostic).iter().map(|line| text(line)));
    lines.join("\n")
}

fn related(diagnostic: &Diagnostic, checkout: &CiCheckout) -> Value {
    let locations = diagnostic.related.iter().take(MAX_RELATED).zip(1..).map(|(related, id)| {
        let place = physical(&related.location, checkout);
        json!({"id": id, "physicalLocation": place, "message": {"text": text(&related.message)}})
    });
    locations.collect()
}

/// Brackets are escaped only where they could make a link, to keep `containers[0]` easy to read.
fn text(text: &str) -> String {
    if text.contains("](") {
        without_links(&plain(text))
    } else {
        plain(text)
    }
}

/// A single brace would open a placeholder.
fn plain(text: &str) -> String {
    printable(text).replace('{', "{{").replace('}', "}}")
}

fn without_links(text: &str) -> String {
    text.replace('\\', r"\\")
        .replace('[', r"\[")
        .replace(']', r"\]")
}

fn physical(location: &Location, checkout: &CiCheckout) -> Value {
    let location = &location.on_disk();
    let (start, end) = (location.start(), location.end());
    let region = if location.is_whole_file() {
        json!({"startLine": 1})
    } else {
        json!({"startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column})
    };
    json!({"artifactLocation": artifact(&checkout.path(location)), "region": region})
}

fn artifact(path: &Path) -> Value {
    let mut uri = percent_encode(path.as_os_str().as_encoded_bytes(), RESERVED).to_string();
    if cfg!(windows) {
        // The one colon that a path can have there is the drive's.
        uri = uri.replace("%5C", "/").replace("%3A", ":");
    }
    if path.has_root() {
        json!({"uri": format!("file:///{}", uri.trim_start_matches('/'))})
    } else {
        json!({"uri": uri, "uriBaseId": "%SRCROOT%"})
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    use crate::diagnostic::Severity;

    fn finding(severity: Severity) -> Diagnostic {
        Diagnostic::new(Rule::Schema, severity, Location::of_path("a.yaml"), "bad")
    }

    #[test]
    fn a_run_with_too_many_results_keeps_its_errors_and_counts_the_rest() {
        let mut report = Report::default();
        report.add_findings(vec![finding(Severity::Note); MAX_RESULTS + 2]);
        report.add_findings([finding(Severity::Error)]);
        let mut out = Vec::new();
        write(&report, &mut out).unwrap();
        let run = &serde_json::from_slice::<Value>(&out).unwrap()["runs"][0];
        assert_eq!(run["results"].as_array().unwrap().len(), 25_000);
        assert_eq!(run["results"][0]["level"], "error");
        let said = run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
            .as_str()
            .unwrap();
        assert!(said.starts_with("Left out 3 findings"), "{said}");
    }
}
