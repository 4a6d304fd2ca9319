//! The JSON format. Fields may be added, and none is ever renamed or removed.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::Serialize;

use super::unchecked::{self, UncheckedKind};
use super::{Report, SetSummary, coverage};
use crate::base::paths::path_text;
use crate::base::source::Location;
use crate::diagnostic::{ObjectName, Severity};
use crate::project::coverage::{CoverageItem, CoverageStatus};
use crate::rules::effects::Counts;
use crate::secrets::Masked;

#[derive(Serialize)]
struct JsonRoot<'a> {
    version: u32,
    diagnostics: Vec<JsonFinding<'a>>,
    summary: JsonSummary<'a>,
    sets: Vec<JsonSet<'a>>,
    coverage: Vec<JsonCovered<'a>>,
}

#[derive(Serialize)]
struct JsonCovered<'a> {
    path: Cow<'a, str>,
    owner: Option<&'a str>,
    status: &'static str,
    reason: Option<String>,
}

#[derive(Serialize)]
pub struct JsonFinding<'a> {
    rule: &'static str,
    severity: Severity,
    message: &'a str,
    #[serde(flatten)]
    place: JsonPlace<'a>,
    object: Option<&'a ObjectName>,
    field: Option<&'a str>,
    related: Vec<JsonRelated<'a>>,
    help: Option<&'a str>,
    owners: BTreeSet<&'a str>,
    clusters: BTreeSet<&'a str>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    values: BTreeSet<&'a str>,
}

#[derive(Serialize)]
struct JsonPlace<'a> {
    file: Cow<'a, str>,
    line: usize,
    column: usize,
    end_line: usize,
    end_column: usize,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    previous: bool,
}

#[derive(Serialize)]
struct JsonRelated<'a> {
    #[serde(flatten)]
    place: JsonPlace<'a>,
    message: &'a str,
}

#[derive(Serialize)]
struct JsonSummary<'a> {
    files: usize,
    objects: usize,
    errors: usize,
    warnings: usize,
    notes: usize,
    unchecked: usize,
    unchecked_kinds: Vec<UncheckedKind<'a>>,
    passed_over: usize,
    unrendered_charts: usize,
    left_out_sets: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<Counts>,
}

#[derive(Serialize)]
struct JsonSet<'a> {
    paths: Vec<Cow<'a, str>>,
    owner: Option<&'a str>,
    cluster: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    values: Option<&'a str>,
    applier: &'static str,
    evidence: &'a str,
    platform: &'static str,
    kubernetes_version: String,
    checked: bool,
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let summary = JsonSummary {
        files: report.total(|set| set.files),
        objects: report.total(|set| set.objects),
        errors: report.count(Severity::Error),
        warnings: report.count(Severity::Warning),
        notes: report.count(Severity::Note),
        unchecked: report.total(|set| set.unchecked.total()),
        unchecked_kinds: unchecked::kinds(report),
        passed_over: report.passed_over(),
        unrendered_charts: report.total(|set| set.unrendered_charts),
        left_out_sets: report.left_out_sets,
        changes: report.changes,
    };
    let diagnostics = report.diagnostics.iter().map(JsonFinding::of).collect();
    let sets = report.sets.iter().map(set).collect();
    let coverage = report.coverage.iter().map(covered).collect();
    serde_json::to_writer_pretty(
        &mut *out,
        &JsonRoot {
            version: 1,
            diagnostics,
            summary,
            sets,
            coverage,
        },
    )?;
    writeln!(out)
}

impl<'a> JsonFinding<'a> {
    pub fn of(diagnostic: &'a Masked) -> Self {
        Self {
            rule: diagnostic.rule.name(),
            severity: diagnostic.severity,
            message: &diagnostic.message,
            place: place(&diagnostic.location),
            object: diagnostic.object.as_ref(),
            field: diagnostic.field.as_deref(),
            related: diagnostic
                .related
                .iter()
                .map(|related| JsonRelated {
                    place: place(&related.location),
                    message: &related.message,
                })
                .collect(),
            help: diagnostic.help.as_deref(),
            owners: diagnostic.owners(),
            clusters: diagnostic.clusters(),
            values: diagnostic.ci_values(),
        }
    }
}

fn place(location: &Location) -> JsonPlace<'_> {
    let (start, end) = (location.start(), location.end());
    JsonPlace {
        file: path_text(location.path()),
        line: start.line,
        column: start.column,
        end_line: end.line,
        end_column: end.column,
        previous: location.is_previous,
    }
}

fn set(set: &SetSummary) -> JsonSet<'_> {
    JsonSet {
        paths: set.paths.iter().map(|path| path_text(path)).collect(),
        owner: set.label.owner.as_deref(),
        cluster: set.label.cluster.as_deref(),
        values: set.label.values.as_deref(),
        applier: set.applier.name(),
        evidence: &set.evidence,
        platform: set.target.platform.name(),
        kubernetes_version: set.target.version.to_string(),
        checked: set.is_checked,
    }
}

fn covered(item: &CoverageItem) -> JsonCovered<'_> {
    let status = match item.status {
        CoverageStatus::Checked => "checked",
        CoverageStatus::Unchecked(_) => "unchecked",
        CoverageStatus::PassedOver(_) => "passed-over",
    };
    JsonCovered {
        path: path_text(&item.path),
        owner: item.owner.as_deref(),
        status,
        reason: coverage::why(item),
    }
}
