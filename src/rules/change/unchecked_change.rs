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

/// A part of the change whose objects cannot be had.
pub struct Uncompared {
    pub place: Location,
    /// "the change to HelmRelease shop/till".
    pub subject: String,
    /// A clause.
    pub cause: String,
    pub help: Option<String>,
    /// Whether every set has the same cause.
    is_of_all_sets: bool,
}

impl Uncompared {
    pub fn new(place: Location, subject: &str, cause: &str) -> Self {
        Self {
            place,
            subject: subject.to_owned(),
            cause: cause.to_owned(),
            help: None,
            is_of_all_sets: false,
        }
    }

    pub fn of_set(set: &Set, cause: &str) -> Option<Self> {
        Some(Self::new(place(set)?, &subject(set), cause))
    }

    pub fn of_unfetched_chart(lead: &Lead) -> Self {
        Self::of_lead(lead, "its chart is not fetched")
            .help("run `kubeorder sync`, and commit .kubeorder.lock")
    }

    pub fn of_lead(lead: &Lead, cause: &str) -> Self {
        let subject = format!("the change to {}", lead.title);
        Self::new(lead.owner.at_name(), &subject, cause)
    }

    fn help(self, help: &str) -> Self {
        Self {
            help: Some(help.to_owned()),
            ..self
        }
    }

    fn into_finding(self) -> Diagnostic {
        let message = format!("{} is not checked: {}", self.subject, self.cause);
        Diagnostic {
            help: self.help,
            shared_cause: Some(self.cause.into()).filter(|_| self.is_of_all_sets),
            ..Diagnostic::new(
                Rule::UncheckedChange,
                Severity::Warning,
                self.place,
                message,
            )
        }
    }
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let uncompared = find(model.set).into_iter();
    uncompared.map(Uncompared::into_finding).collect()
}

pub fn find(set: &Set) -> Vec<Uncompared> {
    let Some(previous) = &set.previous else {
        return Vec::new();
    };
    let mut found = of_set(set, previous);
    for UnseenRemoval { owner, file, gap } in &previous.unseen_removals {
        let place = Location::of_path(file).into_previous();
        found.push(without_earlier_objects(
            place,
            &format!("the removal of {owner}"),
            *gap,
        ));
    }
    found
}

fn of_set(set: &Set, previous: &Previous) -> Vec<Uncompared> {
    let unchecked = set
        .own_problems()
        .find(|problem| problem.rule == Rule::UncheckedSet);
    match (previous.change, unchecked) {
        (SetChange::Unchanged, _) => Vec::new(),
        (_, Some(unchecked)) => {
            let finding = Uncompared::new(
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

fn without_earlier_objects(place: Location, subject: &str, gap: Gap) -> Uncompared {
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
    Uncompared {
        is_of_all_sets: gap == Gap::Unopened,
        ..Uncompared::new(place, subject, cause).help(help)
    }
}

/// The charts that the set names and that are not rendered now or were not before, where the change
/// is to one of them.
fn changed_charts(set: &Set, earlier: &Set) -> Vec<Uncompared> {
    let mut before = FxHashMap::<&str, Vec<&Lead>>::default();
    for lead in &earlier.leads {
        before.entry(&lead.title).or_default().push(lead);
    }
    let mut found = Vec::new();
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
            found.push(Uncompared::of_unfetched_chart(lead));
        }
    }
    let (Some(now), Some(then)) = (&set.rendering, &earlier.rendering) else {
        return found;
    };
    for chart in &then.unrendered_charts {
        if now
            .unrendered_charts
            .iter()
            .all(|other| other.name != chart.name)
            && let Some(place) = now.recipe.place_of(&chart.name)
        {
            let subject = format!("the change to the chart {}", chart.name);
            found.push(
                Uncompared::new(place, &subject, "it was not rendered before").help(FETCH_EARLIER),
            );
        }
    }
    for chart in &now.unrendered_charts {
        if then
            .unrendered_charts
            .iter()
            .any(|old| old.name == chart.name && old.settings != chart.settings)
        {
            let finding = Uncompared::new(
                chart.finding.location.clone(),
                &format!("the change to the chart {}", chart.name),
                &chart.cause,
            );
            found.push(Uncompared {
                help: chart.finding.help.clone(),
                ..finding
            });
        }
    }
    found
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
