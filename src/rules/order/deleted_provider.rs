//! `reference-order` and `namespace-order`: the set has what an object needs, but the applier does
//! not keep it there.

use crate::diagnostic::{Diagnostic, Severity};
use crate::kube::kind;
use crate::kube::needs::{Requirement, When};
use crate::order::links::{Link, Model};
use crate::order::plan::{FindAbsence, Order};
use crate::rules::{group_by, merge_consumers, ordering_rule};

/// More copies of one object than this are a mistake that is reported anyway.
const MAX_COPIES: usize = 64;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let Some(find_absence) = model.plan.find_absence else {
        return Vec::new();
    };
    let links: Vec<Link> = model.links().collect();
    let findings = links
        .iter()
        .filter_map(|link| Some((link, finding(model, link, find_absence)?)));
    let groups = group_by(findings, |(link, found)| {
        (link.need.requirement, found.severity)
    });
    groups
        .into_iter()
        .filter_map(|group| merge_consumers(model, group))
        .collect()
}

pub fn is_reported(model: &Model, link: &Link) -> bool {
    let find_absence = model.plan.find_absence;
    find_absence.is_some_and(|find_absence| finding(model, link, find_absence).is_some())
}

fn finding(model: &Model, link: &Link, find_absence: FindAbsence) -> Option<Diagnostic> {
    let Requirement::Object(key) = link.need.requirement else {
        return None;
    };
    let (_, timing) = link.member()?;
    // A provider that comes too late is reported for that.
    if link.need.when > When::Start || timing.install == Order::Fails {
        return None;
    }
    let mut copies = Vec::new();
    for provider in model.providers(key).take(MAX_COPIES) {
        // What a controller generates may outlive the object that asked for it.
        if provider.is_generator {
            return None;
        }
        copies.push(&model.plan.members[provider.member()?]);
    }
    let consumer = &model.plan.members[link.consumer];
    let absence = find_absence(&copies, consumer)?;
    let object = consumer.object;
    let spec = object.spec();
    let has_no_pods_yet = object.is(kind::CRON_JOB)
        || spec["replicas"].as_int() == Some(0)
        || spec["suspend"].is_true();
    // Without its CRD, a custom kind might be cluster-scoped, and so need no Namespace.
    let is_proven = if key.is_namespace() {
        model.scope(link.consumer).is_some()
    } else {
        !has_no_pods_yet
    };
    let severity = if is_proven {
        absence.severity
    } else {
        absence.severity.min(Severity::Warning)
    };
    let message = format!("{object} needs {key}, which {}", absence.reason);
    Some(
        (object.diagnostic(
            ordering_rule(link.need.requirement),
            severity,
            link.need.span,
            message,
        ))
        .label("needed here")
        .related(absence.object.at(absence.span), "gone because of this")
        .help(absence.help),
    )
}
