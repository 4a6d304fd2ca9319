//! A diff as JSON. Fields may be added, and none is ever renamed or removed.

use std::io::{self, Write};

use serde::Serialize;

use crate::diagnostic::{ObjectName, Severity};
use crate::diff::{Action, Diff, Field, ObjectChange, VersionChange};
use crate::output::findings::{JsonFinding, Report};
use crate::set::name::SetName;

#[derive(Serialize)]
struct JsonRoot<'a> {
    version: u32,
    changes: Vec<JsonChange<'a>>,
    charts: Vec<JsonChart<'a>>,
    not_compared: Vec<JsonNotCompared<'a>>,
    diagnostics: Vec<JsonFinding<'a>>,
    summary: JsonSummary,
}

#[derive(Serialize)]
struct JsonPlace<'a> {
    cluster: Option<&'a str>,
    set: String,
    owner: Option<&'a str>,
    paths: &'a [String],
}

#[derive(Serialize)]
struct JsonChange<'a> {
    action: Action,
    #[serde(flatten)]
    place: JsonPlace<'a>,
    object: &'a ObjectName,
    fields: &'a [Field],
    manifest: Option<&'a serde_json::Value>,
    loses: Option<&'a str>,
    restarts: bool,
    versions: &'a [VersionChange],
    diagnostics: Vec<JsonFinding<'a>>,
}

#[derive(Serialize)]
struct JsonChart<'a> {
    #[serde(flatten)]
    place: JsonPlace<'a>,
    #[serde(flatten)]
    chart: &'a VersionChange,
}

#[derive(Serialize)]
struct JsonNotCompared<'a> {
    #[serde(flatten)]
    place: JsonPlace<'a>,
    what: &'a str,
    reason: &'a str,
    help: Option<&'a str>,
}

#[derive(Serialize)]
struct JsonSummary {
    sets: usize,
    errors: usize,
    warnings: usize,
    notes: usize,
}

pub fn write(diff: &Diff, report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let charts = diff.charts.iter().map(|(set, chart)| JsonChart {
        place: place(set),
        chart,
    });
    let not_compared = diff.not_compared.iter().map(|gap| JsonNotCompared {
        place: place(&gap.set),
        what: &gap.subject,
        reason: &gap.cause,
        help: gap.help.as_deref(),
    });
    let root = JsonRoot {
        version: 1,
        changes: diff.changes.iter().map(change).collect(),
        charts: charts.collect(),
        not_compared: not_compared.collect(),
        diagnostics: report.diagnostics.iter().map(JsonFinding::of).collect(),
        summary: JsonSummary {
            sets: report.sets.len(),
            errors: report.count(Severity::Error),
            warnings: report.count(Severity::Warning),
            notes: report.count(Severity::Note),
        },
    };
    serde_json::to_writer_pretty(&mut *out, &root)?;
    writeln!(out)
}

fn place(set: &SetName) -> JsonPlace<'_> {
    JsonPlace {
        cluster: set.cluster.as_deref(),
        set: set.short(),
        owner: set.owner.as_deref(),
        paths: &set.paths,
    }
}

fn change(change: &ObjectChange) -> JsonChange<'_> {
    JsonChange {
        action: change.action,
        place: place(&change.set),
        object: &change.object,
        fields: &change.fields,
        manifest: change.manifest.as_ref(),
        loses: change.loss,
        restarts: change.restarts,
        versions: &change.versions,
        diagnostics: change.findings.iter().map(JsonFinding::of).collect(),
    }
}
