//! Holds a value such as `resources` to the part of a Pod that it has the shape of.

use std::sync::Arc;

use super::is_filled_later;
use crate::base::source::{Source, Span};
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::order::links::Model;
use crate::set::values::{ValuePath, set_at};
use crate::validate;
use crate::validate::schema::Catalog;
use crate::yaml::{self, Entry, Node};

const MAX_EDITS: usize = 2;
const RESOURCES: &str = "spec.containers[0].resources";

/// What the key of a value ends with, in lower case, and the fields of a Pod that it may be for.
const SHAPES: [(&str, &[&str]); 14] = [
    (
        "securitycontext",
        &["spec.securityContext", "spec.containers[0].securityContext"],
    ),
    ("valuefrom", &["spec.containers[0].env[0].valueFrom"]),
    ("envfrom", &["spec.containers[0].envFrom"]),
    ("volumes", &["spec.volumes"]),
    ("volumemounts", &["spec.containers[0].volumeMounts"]),
    ("tolerations", &["spec.tolerations"]),
    ("affinity", &["spec.affinity"]),
    (
        "topologyspreadconstraints",
        &["spec.topologySpreadConstraints"],
    ),
    ("dnsconfig", &["spec.dnsConfig"]),
    ("hostaliases", &["spec.hostAliases"]),
    ("lifecycle", &["spec.containers[0].lifecycle"]),
    ("livenessprobe", &["spec.containers[0].livenessProbe"]),
    ("readinessprobe", &["spec.containers[0].readinessProbe"]),
    ("startupprobe", &["spec.containers[0].startupProbe"]),
];

const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a, env: [{name: A}]}]}}";

pub fn check(
    model: &Model,
    schemas: &Catalog,
    source: &Arc<Source>,
    path: &ValuePath,
    entry: &Entry,
) -> Vec<Diagnostic> {
    let value = &entry.value;
    if !value.is_mapping() && !value.is_sequence() || value["enabled"].as_bool() == Some(false) {
        return Vec::new();
    }
    let key = entry.key.to_lowercase();
    let fields = match SHAPES.iter().find(|(ending, _)| key.ends_with(ending)) {
        _ if is_resources(value) => &[RESOURCES],
        Some((_, fields)) => *fields,
        None => return Vec::new(),
    };
    // Of the fields that it may be for, it is held to the one that it fits best.
    let mut verdicts = Vec::new();
    for field in fields {
        let mut findings = validate::embedded_object(model, schemas, source, in_pod(field, value));
        findings.retain(|found| {
            found
                .field
                .as_deref()
                .is_some_and(|it| it.starts_with(field))
        });
        verdicts.push((field, findings));
    }
    let Some((field, mut findings)) = verdicts
        .into_iter()
        .min_by_key(|(_, findings)| misfit(findings))
    else {
        return Vec::new();
    };
    // Charts take a word such as `soft` for a whole affinity. These two they leave as they are.
    let has_fixed_types = *field == RESOURCES || field.ends_with("securityContext");
    findings.retain(|found| has_fixed_types || found.rule != Rule::Schema);
    findings.retain(|found| is_plain_mistake(model, found, value));
    findings
        .into_iter()
        .map(|found| as_value(found, field, path))
        .collect()
}

/// The unknown fields that are like no known one, and then all faults.
fn misfit(findings: &[Diagnostic]) -> (usize, usize) {
    let foreign = findings
        .iter()
        .filter(|it| it.rule == Rule::UnknownField && !is_near_miss(it));
    (foreign.count(), findings.len())
}

/// A chart's own key may be like a field too, as `antiAffinity` is, but is rarely as close as a typo.
fn is_near_miss(unknown_field: &Diagnostic) -> bool {
    let meant = unknown_field.help.as_deref().and_then(wording::meant_in);
    let written = unknown_field
        .field
        .as_deref()
        .and_then(|it| it.rsplit('.').next());
    meant.zip(written).is_some_and(|(meant, written)| {
        strsim::osa_distance(&meant.to_lowercase(), &written.to_lowercase()) <= MAX_EDITS
    })
}

/// Known by its contents, since charts have it under many names.
fn is_resources(value: &Node) -> bool {
    value.entries().iter().any(|entry| {
        let bounds = ["requests", "limits"];
        let is_bound =
            bounds.contains(&entry.key.as_str()) || wording::nearest(&entry.key, bounds).is_some();
        let amounts = &entry.value;
        is_bound
            && ["cpu", "memory"]
                .iter()
                .any(|it| amounts.get(it).is_some_and(|it| !it.is_mapping()))
    })
}

/// A Pod with the value in one of its fields. The rest of it is written nowhere.
fn in_pod(field: &str, value: &Node) -> Node {
    let mut pod = yaml::roots(POD)
        .next()
        .expect("it is YAML")
        .moved_to(Span::default());
    set_at(&mut pod, field, without_nulls(value)).expect("it is a path");
    pod
}

/// To Helm, a null takes a default away.
fn without_nulls(value: &Node) -> Node {
    let mut left = value.clone();
    if left.is_mapping() {
        left.edit_entries(|entries| entries.retain(|entry| !entry.value.is_null()));
    }
    for entry in left.entries_mut() {
        entry.value = without_nulls(&entry.value);
    }
    left
}

/// A chart may complete a shape, add keys of its own, and print a string without its quotes. So what
/// counts is a near miss of a field, and a value that is wrong however it is printed.
fn is_plain_mistake(model: &Model, found: &Diagnostic, value: &Node) -> bool {
    // The name of a mount is that of a volume elsewhere, and a chart may add to any name.
    if found.severity == Severity::Note
        || found
            .field
            .as_deref()
            .is_some_and(|it| it.ends_with("].name"))
    {
        return false;
    }
    if found.rule == Rule::UnknownField {
        return is_near_miss(found);
    }
    let mut at_fault = None;
    value.walk(&mut |node| {
        if node.span == found.location.span
            && !node.is_mapping()
            && !node.is_sequence()
            && !node.is_null()
        {
            at_fault = Some(node);
        }
    });
    let Some(at_fault) = at_fault else {
        return false;
    };
    match at_fault.as_str() {
        Some(text) if matches!(text, "" | "auto") || is_filled_later(model, text) => false,
        Some(text) => {
            found.rule != Rule::Schema
                || text.parse::<f64>().is_err() && text.parse::<bool>().is_err()
        }
        None => found.rule != Rule::Schema,
    }
}

/// Rewords a finding about the Pod's `field` as one about the value at `path`.
fn as_value(found: Diagnostic, field: &str, path: &ValuePath) -> Diagnostic {
    let path = path.to_string();
    let at_fault = found
        .field
        .as_deref()
        .unwrap_or(field)
        .replacen(field, &path, 1);
    let message = if found.rule == Rule::UnknownField {
        format!("the value {at_fault} is no field that Kubernetes has there")
    } else {
        let problem = found
            .message
            .strip_prefix("Pod a: ")
            .unwrap_or(&found.message);
        format!("the value {}", problem.replace(field, &path))
    };
    Diagnostic {
        severity: Severity::Warning,
        message,
        object: None,
        field: Some(at_fault),
        related: Vec::new(),
        ..found
    }
}
