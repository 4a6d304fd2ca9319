//! A Service whose selector narrowly misses the workload beside it.
//!
//! A selector that matches nothing is no fault by itself: operators make Pods, and add labels such
//! as `role: primary` as they run. So this takes a near miss, which is a heuristic.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind;
use crate::kube::needs::{self, matches_labels};
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::rules::MAX_SUGGESTIONS;
use crate::yaml::{Entry, Node};

type Workload<'a> = (MemberId, &'a Node);

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let services: Vec<MemberId> = model
        .of_kind(kind::SERVICE)
        .map(|(member, _)| member)
        .collect();
    if services.is_empty() {
        return Vec::new();
    }
    let workloads: Vec<Workload> = model
        .workloads()
        .filter_map(|(member, object)| {
            Some((member, &needs::pod_template(object)?["metadata"]["labels"]))
        })
        .collect();
    let mut by_label = FxHashMap::<_, Vec<Workload>>::default();
    for &(member, labels) in &workloads {
        for label in labels.entries() {
            by_label
                .entry((model.namespace(member), &*label.key, label.value.text()))
                .or_default()
                .push((member, labels));
        }
    }
    let mut selected = FxHashSet::default();
    let mut unmatched = Vec::new();
    for service in services {
        let selector = &model.object(service).spec()["selector"];
        let by_term = selector.entries().iter().map(|term| {
            by_label
                .get(&(model.namespace(service), &*term.key, term.value.text()))
                .map_or(&[][..], Vec::as_slice)
        });
        let Some(candidates) = by_term.min_by_key(|candidates| candidates.len()) else {
            continue;
        };
        if let Some((workload, _)) = candidates
            .iter()
            .find(|(_, labels)| matches_labels(selector, labels))
        {
            selected.insert(*workload);
        } else {
            unmatched.push(service);
        }
    }
    unmatched.truncate(MAX_SUGGESTIONS);
    unmatched
        .into_iter()
        .filter_map(|service| near_miss(model, service, &workloads, &selected))
        .collect()
}

fn near_miss(
    model: &Model,
    member: MemberId,
    workloads: &[Workload],
    selected: &FxHashSet<MemberId>,
) -> Option<Diagnostic> {
    let service = model.object(member);
    let namespace = model.namespace(member);
    let selector = &service.spec()["selector"];
    let mut beside = workloads
        .iter()
        .filter(|(workload, _)| model.namespace(*workload) == namespace);
    let (workload, term, label) = beside.find_map(|&(id, labels)| {
        let workload = model.object(id);
        let term = only_unmet_term(selector, labels)?;
        let is_its_own = workload.name == service.name && !selected.contains(&id);
        Some((
            workload,
            term,
            meant_label(selector, term, labels, is_its_own)?,
        ))
    })?;
    let mut elsewhere = kind::LONG_RUNNING.into_iter().flat_map(|kind| {
        model
            .anywhere_in(kind, namespace)
            .chain(model.anywhere_in(kind, ""))
    });
    if term.value.as_str().is_none()
        || service.spec()["type"].text() == "ExternalName"
        || model.is_unknown(service, term.value.span)
        || model.is_unknown(workload, label.value.span)
        || elsewhere.any(|other| needs::selects_pods_of(selector, other.object))
    {
        return None;
    }
    let message = format!(
        "{service} selects no Pods here: those of {workload} lack `{}: {}`",
        term.key,
        term.value.text()
    );
    let span = if term.key == label.key {
        term.value.span
    } else {
        term.key_span
    };
    let diagnostic = service
        .warning(Rule::BrokenRoute, span, message)
        .related(workload.at(label.value.span), "they have this");
    Some(diagnostic.help(wording::did_you_mean(format_args!(
        "{}: {}",
        label.key,
        label.value.text()
    ))))
}

/// The term of the selector that the labels do not meet, if there is exactly one.
fn only_unmet_term<'a>(selector: &'a Node, labels: &Node) -> Option<&'a Entry> {
    let mut unmet = selector
        .entries()
        .iter()
        .filter(|term| labels[&term.key] != term.value);
    match (unmet.next(), unmet.next()) {
        (Some(term), None) => Some(term),
        _ => None,
    }
}

/// The label that `term` was meant to be: one that differs from it by a typo in the key or the
/// value. With `is_its_own`, the workload is known to be the Service's, so the difference may be of
/// any size.
fn meant_label<'a>(
    selector: &Node,
    term: &Entry,
    labels: &'a Node,
    is_its_own: bool,
) -> Option<&'a Entry> {
    match labels.entry(&term.key) {
        Some(label) if is_its_own || is_typo(term.value.text(), label.value.text()) => Some(label),
        Some(_) => None,
        None => labels.entries().iter().find(|label| {
            label.value == term.value
                && (is_its_own || is_typo(&term.key, &label.key))
                && selector.get(&label.key).is_none()
        }),
    }
}

fn is_typo(written: &str, meant: &str) -> bool {
    // `v1` and `v2`, or `db-0` and `db-1`, are near each other and are both meant.
    wording::nearest(written, [meant]).is_some() && without_digits(written) != without_digits(meant)
}

fn without_digits(text: &str) -> String {
    text.replace(|letter: char| letter.is_ascii_digit(), "")
}
