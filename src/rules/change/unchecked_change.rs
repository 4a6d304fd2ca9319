//! `unchecked-change`: the change reaches a set whose objects cannot be had, before it or after it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::base::source::{Location, Source};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::order::links::Model;
use crate::set::Set;
use crate::set::lead::{End, Lead};
use crate::set::previous::{Gap, Standing};

const FETCH_EARLIER: &str = "run `kubeorder sync --since REV`, which fetches what the earlier lock pins";

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let set = model.set;
    let Some(previous) = &set.previous else { return Vec::new() };
    let unchecked = set.own_problems().find(|problem| problem.rule == Rule::UncheckedSet);
    match (previous.standing, unchecked) {
        (Standing::Unchanged, _) => Vec::new(),
        (_, Some(unchecked)) => {
            let finding = uncompared(unchecked.location.clone(), &name(set), "it cannot be rendered here");
            vec![finding.help("review it by hand; `kubeorder --no-baseline` says why it is not checked")]
        }
        // That is an error already.
        _ if set.is_unbuilt() => Vec::new(),
        (Standing::Uncompared(gap), _) => Vec::from_iter(without_earlier_objects(set, gap)),
        (Standing::Changed(own), _) => changed_charts(set, previous.state.set(own)),
        (Standing::Added, _) => Vec::new(),
    }
}

fn without_earlier_objects(set: &Set, gap: Gap) -> Option<Diagnostic> {
    let place = match &set.owner {
        Some(owner) => owner.object.at_name(),
        None => Arc::new(Source::new(set.fed_by().next().or(set.paths.first().map(AsRef::as_ref))?, "")).whole(),
    };
    let finding = |cause| uncompared(place, &name(set), cause);
    Some(match gap {
        Gap::Unbuilt => {
            finding("the earlier revision does not build").help("review what it updates and deletes by hand")
        }
        Gap::NotFetched => finding("what the earlier revision names is not fetched").help(FETCH_EARLIER),
        Gap::Unopened => finding("the earlier revision cannot be opened")
            .help("its config or its lock is not valid; review what the change updates and deletes by hand")
            .shared_cause("the earlier revision"),
    })
}

/// The charts that the set names and that are not rendered now or were not before, where the change is to one of them.
fn changed_charts(set: &Set, earlier: &Set) -> Vec<Diagnostic> {
    let mut before = FxHashMap::<&str, Vec<&Lead>>::default();
    for lead in &earlier.leads {
        before.entry(&lead.title).or_default().push(lead);
    }
    let mut findings = Vec::new();
    for lead in set.leads.iter().filter(|lead| matches!(lead.end, End::NotFetched(_))) {
        let is_same = |old: &&Lead| old.end == lead.end && old.owner.spec() == lead.owner.spec();
        if before.get(lead.title.as_str()).is_some_and(|old| !old.iter().any(is_same)) {
            let finding = uncompared(lead.owner.at_name(), &lead.title, "its chart is not fetched");
            findings.push(finding.help("run `kubeorder sync`, and commit .kubeorder.lock"));
        }
    }
    let (Some(now), Some(then)) = (&set.rendering, &earlier.rendering) else { return findings };
    for chart in &then.unrendered_charts {
        if now.unrendered_charts.iter().all(|other| other.name != chart.name) {
            let place = now.recipe.place_of(&chart.name);
            let finding = |place| uncompared(place, &format!("the chart {}", chart.name), "it was not rendered before");
            findings.extend(place.map(|place| finding(place).help(FETCH_EARLIER)));
        }
    }
    for chart in &now.unrendered_charts {
        if then.unrendered_charts.iter().any(|old| old.name == chart.name && old.settings != chart.settings) {
            let finding =
                uncompared(chart.finding.location.clone(), &format!("the chart {}", chart.name), &chart.cause);
            findings.push(Diagnostic { help: chart.finding.help.clone(), ..finding });
        }
    }
    findings
}

fn name(set: &Set) -> String {
    match (&set.owner, set.paths.first()) {
        (Some(owner), _) => owner.title(),
        (None, path) => path.map(|path| path.display().to_string()).unwrap_or_default(),
    }
}

fn uncompared(place: Location, name: &str, cause: &str) -> Diagnostic {
    Diagnostic::new(
        Rule::UncheckedChange,
        Severity::Warning,
        place,
        format!("the change to {name} is not checked: {cause}"),
    )
}
