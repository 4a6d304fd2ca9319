//! A Service whose selector narrowly misses the workload beside it.
//!
//! A selector that matches nothing is no fault by itself: operators make Pods, and add labels such as `role: primary`
//! as they run. So this takes a near miss, which is a heuristic.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::needs::{self, matches_labels};
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::rules::MOST_SUGGESTIONS;
use crate::yaml::{Entry, Node};

type Workload<'a> = (MemberId, &'a Node);

pub fn check<'a>(model: &Model<'a>) -> Vec<Diagnostic> {
    let services: Vec<MemberId> = model.of_kind(kind::SERVICE).map(|(member, _)| member).collect();
    if services.is_empty() {
        return Vec::new();
    }
    let labels = |(member, object)| Some((member, &needs::pod_template(object)?["metadata"]["labels"]));
    let workloads: Vec<Workload> = model.workloads().filter_map(labels).collect();
    let mut by_label = FxHashMap::<_, Vec<Workload>>::default();
    for &(member, labels) in &workloads {
        for label in labels.entries() {
            by_label
                .entry((model.namespace(member), &*label.key, label.value.text()))
                .or_default()
                .push((member, labels));
        }
    }
    let (mut selected, mut unmatched) = (FxHashSet::default(), Vec::new());
    for service in services {
        let selector = &model.object(service).spec()["selector"];
        let having = |term: &'a Entry| {
            by_label.get(&(model.namespace(service), &*term.key, term.value.text())).map_or(&[][..], Vec::as_slice)
        };
        let Some(candidates) = selector.entries().iter().map(having).min_by_key(|candidates| candidates.len()) else {
            continue;
        };
        match candidates.iter().find(|(_, labels)| matches_labels(selector, labels)) {
            Some((workload, _)) => _ = selected.insert(*workload),
            None => unmatched.push(service),
        }
    }
    unmatched.truncate(MOST_SUGGESTIONS);
    unmatched.into_iter().filter_map(|service| near_miss(model, service, &workloads, &selected)).collect()
}

fn near_miss(
    model: &Model,
    member: MemberId,
    workloads: &[Workload],
    selected: &FxHashSet<MemberId>,
) -> Option<Diagnostic> {
    let (service, namespace) = (model.object(member), model.namespace(member));
    let selector = &service.spec()["selector"];
    let mut beside = workloads.iter().filter(|(workload, _)| model.namespace(*workload) == namespace);
    let (workload, term, label) = beside.find_map(|&(id, labels)| {
        let workload = model.object(id);
        let mut unmet = selector.entries().iter().filter(|term| labels[&term.key] != term.value);
        let term = unmet.next().filter(|_| unmet.next().is_none())?;
        // `v1` and `v2`, or `db-0` and `db-1`, are near each other and are both meant.
        let letters = |text: &str| text.replace(|letter: char| letter.is_ascii_digit(), "");
        let is_typo = |written: &str, meant: &str| {
            wording::nearest(written, [meant]).is_some() && letters(written) != letters(meant)
        };
        let is_its_own = workload.name == service.name && !selected.contains(&id);
        let label = match labels.entry(&term.key) {
            Some(label) => Some(label).filter(|label| is_its_own || is_typo(term.value.text(), label.value.text())),
            None => labels.entries().iter().find(|label| {
                label.value == term.value
                    && (is_its_own || is_typo(&term.key, &label.key))
                    && selector.get(&label.key).is_none()
            }),
        };
        Some((workload, term, label?))
    })?;
    let is_selected = |object: &Object| needs::selects_pods_of(selector, object);
    let mut elsewhere = kind::LONG_RUNNING.into_iter().flat_map(|kind| model.anywhere(kind));
    if term.value.as_str().is_none()
        || service.spec()["type"].text() == "ExternalName"
        || model.is_unknown(service, term.value.span)
        || model.is_unknown(workload, label.value.span)
        || elsewhere.any(|other| [namespace, ""].contains(&other.namespace) && is_selected(other.object))
    {
        return None;
    }
    let message =
        format!("{service} selects no Pods here: those of {workload} lack `{}: {}`", term.key, term.value.text());
    let span = if term.key == label.key { term.value.span } else { term.key_span };
    let diagnostic =
        service.warning(Rule::BrokenRoute, span, message).related(workload.at(label.value.span), "they have this");
    Some(diagnostic.help(wording::did_you_mean(format_args!("{}: {}", label.key, label.value.text()))))
}
