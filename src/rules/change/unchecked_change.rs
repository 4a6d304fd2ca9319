//! `unchecked-change`: the change reaches a set whose objects cannot be had, before it or after it.

use rustc_hash::FxHashMap;

use crate::base::source::Location;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::order::links::Model;
use crate::set::Set;
use crate::set::lead::{End, Lead};
use crate::set::previous::{Gap, Previous, SetChange, UnseenRemoval};

const FETCH_EARLIER: &str =
    "run `kubeorder sync --since REV`, which fetches what the earlier lock pins";

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let Some(previous) = &model.set.previous else {
        return Vec::new();
    };
    let mut findings = of_set(model.set, previous);
    for UnseenRemoval { owner, file, gap } in &previous.unseen_removals {
        let place = Location::of_path(file).into_previous();
        findings.push(without_earlier_objects(
            place,
            &format!("the removal of {owner}"),
            *gap,
        ));
    }
    findings
}

fn of_set(set: &Set, previous: &Previous) -> Vec<Diagnostic> {
    let unchecked = set
        .own_problems()
        .find(|problem| problem.rule == Rule::UncheckedSet);
    match (previous.change, unchecked) {
        (SetChange::Unchanged, _) => Vec::new(),
        (_, Some(unchecked)) => {
            let finding = uncompared(
                unchecked.location.clone(),
                &subject(set),
                "it cannot be rendered here",
            );
            vec![
                finding.help(
                    "review it by hand; `kubeorder --no-baseline` says why it is not checked",
                ),
            ]
        }
        // A set that does not build is an error already.
        _ if set.is_unbuilt() => Vec::new(),
        (SetChange::Uncompared(gap), _) => match place(set) {
            Some(place) => vec![without_earlier_objects(place, &subject(set), gap)],
            None => Vec::new(),
        },
        (SetChange::Changed(own), _) if previous.state.set(own).lacks_remotes() => {
            let gap = Gap::of(previous.state.set(own));
            Vec::from_iter(place(set).map(|it| without_earlier_objects(it, &subject(set), gap)))
        }
        (SetChange::Changed(own), _) => changed_charts(set, previous.state.set(own)),
        (SetChange::Added, _) => Vec::new(),
    }
}

fn place(set: &Set) -> Option<Location> {
    match &set.owner {
        Some(owner) => Some(owner.object.at_name()),
        None => Some(Location::of_path(
            set.fed_by()
                .next()
                .or(set.paths.first().map(AsRef::as_ref))?,
        )),
    }
}

fn without_earlier_objects(place: Location, subject: &str, gap: Gap) -> Diagnostic {
    let (cause, help) = match gap {
        Gap::Unbuilt => (
            "the earlier revision does not build",
            "review by hand what it updates and deletes",
        ),
        Gap::NotFetched => (
            "what the earlier revision names is not fetched",
            FETCH_EARLIER,
        ),
        Gap::NeverPinned => (
            "its chart was never fetched",
            "review by hand what it deletes, such as claims with data",
        ),
        Gap::Unopened => (
            "the config or the lock of the earlier revision is not valid",
            "review the change by hand",
        ),
        Gap::AbsentSubmodule => (
            "this clone lacks the submodule's earlier commit",
            "run `git fetch --unshallow` in it",
        ),
    };
    let finding = uncompared(place, subject, cause).help(help);
    if gap == Gap::Unopened {
        finding.shared_cause(cause)
    } else {
        finding
    }
}

/// The charts that the set names and that are not rendered now or were not before, where the change
/// is to one of them.
fn changed_charts(set: &Set, earlier: &Set) -> Vec<Diagnostic> {
    let mut before = FxHashMap::<&str, Vec<&Lead>>::default();
    for lead in &earlier.leads {
        before.entry(&lead.title).or_default().push(lead);
    }
    let mut findings = Vec::new();
    for lead in set
        .leads
        .iter()
        .filter(|lead| matches!(lead.end, End::NotFetched(_)))
    {
        let Some(namesakes) = before.get(lead.title.as_str()) else {
            continue;
        };
        if !namesakes
            .iter()
            .any(|old| old.end == lead.end && old.owner.spec() == lead.owner.spec())
        {
            let finding = uncompared(
                lead.owner.at_name(),
                &format!("the change to {}", lead.title),
                "its chart is not fetched",
            );
            findings.push(finding.help("run `kubeorder sync`, and commit .kubeorder.lock"));
        }
    }
    let (Some(now), Some(then)) = (&set.rendering, &earlier.rendering) else {
        return findings;
    };
    for chart in &then.unrendered_charts {
        if now
            .unrendered_charts
            .iter()
            .all(|other| other.name != chart.name)
            && let Some(place) = now.recipe.place_of(&chart.name)
        {
            let subject = format!("the change to the chart {}", chart.name);
            findings.push(
                uncompared(place, &subject, "it was not rendered before").help(FETCH_EARLIER),
            );
        }
    }
    for chart in &now.unrendered_charts {
        if then
            .unrendered_charts
            .iter()
            .any(|old| old.name == chart.name && old.settings != chart.settings)
        {
            let finding = uncompared(
                chart.finding.location.clone(),
                &format!("the change to the chart {}", chart.name),
                &chart.cause,
            );
            findings.push(Diagnostic {
                help: chart.finding.help.clone(),
                ..finding
            });
        }
    }
    findings
}

fn subject(set: &Set) -> String {
    match &set.owner {
        Some(owner) => format!("the change to {}", owner.title),
        None => format!(
            "the change to {}",
            wording::list(set.paths.iter().map(|path| path.display()), "and")
        ),
    }
}

fn uncompared(place: Location, subject: &str, cause: &str) -> Diagnostic {
    Diagnostic::new(
        Rule::UncheckedChange,
        Severity::Warning,
        place,
        format!("{subject} is not checked: {cause}"),
    )
}
