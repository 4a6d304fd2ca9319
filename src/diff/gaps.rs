//! What a change reaches, and what cannot be compared all the same.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::order::applier;
use crate::order::plan::Plan;
use crate::rules::unchecked_change::{self, Uncompared};
use crate::secrets::without_url_credentials;
use crate::set::lead::{End, Lead};
use crate::set::name::SetName;
use crate::set::previous::SetChange;
use crate::set::{Set, UNBUILT_BY_GUESS};
use crate::yaml::Node;

pub struct NotCompared {
    pub set: Arc<SetName>,
    /// "the change to HelmRelease shop/till".
    pub subject: String,
    /// A clause.
    pub cause: String,
    pub help: Option<String>,
}

impl NotCompared {
    /// What is a part of no set that was read.
    pub fn outside_sets(subject: &str, cause: &str) -> Self {
        Self {
            set: Arc::default(),
            subject: subject.to_owned(),
            cause: without_url_credentials(cause).into_owned(),
            help: None,
        }
    }
}

pub fn of_set<'a>(set: &'a Set, plan: &Plan<'a>, name: &Arc<SetName>) -> Vec<NotCompared> {
    let mut found = unchecked_change::find(set);
    if let Some(previous) = set
        .previous
        .as_ref()
        .filter(|it| it.change != SetChange::Unchanged)
    {
        if set.failure_by_guess().is_some() {
            found.extend(Uncompared::of_set(set, UNBUILT_BY_GUESS));
        } else if set.is_unbuilt() && set.is_checked() {
            found.extend(Uncompared::of_set(set, "it does not build"));
        } else if previous.is_comparable() {
            let earlier = previous.own().map(|own| previous.state.set(own));
            if plan.reading_fault(set).is_some() {
                found.extend(Uncompared::of_set(set, "a file of it cannot be read"));
            } else if earlier.is_some_and(|it| applier::plan(it).reading_fault(it).is_some()) {
                found.extend(Uncompared::of_set(
                    set,
                    "a file of it could not be read before",
                ));
            }
            found.extend(changed_leads(set, earlier).filter_map(of_lead));
        }
    }
    let mut gate = set.gate();
    let mut subjects = FxHashSet::default();
    found.retain(|gap| subjects.insert(gap.subject.clone()));
    let mut shown = Vec::new();
    for gap in found {
        let mut masked = |text: &str| gate.text(text, [&gap.place]);
        shown.push(NotCompared {
            set: Arc::clone(name),
            subject: masked(&gap.subject),
            cause: masked(&gap.cause),
            help: gap.help.as_deref().map(masked),
        });
    }
    shown
}

/// The leads of the owners that are new, or that ask for something else than before.
fn changed_leads<'a>(set: &'a Set, earlier: Option<&'a Set>) -> impl Iterator<Item = &'a Lead> {
    let mut before = FxHashMap::<&str, Vec<&Lead>>::default();
    for lead in earlier.iter().flat_map(|earlier| &earlier.leads) {
        before.entry(&lead.title).or_default().push(lead);
    }
    let (old_values, values) = (earlier.map(values_by_owner), values_by_owner(set));
    set.leads.iter().filter(move |lead| {
        let title = lead.title.as_str();
        let mut namesakes = before.get(title).into_iter().flatten();
        !namesakes.any(|old| old.end == lead.end && old.owner.spec() == lead.owner.spec())
            || old_values.as_ref().and_then(|it| it.get(title)) != values.get(title)
    })
}

/// The values that each owner gives to a chart that is not rendered, wherever they are written.
fn values_by_owner(set: &Set) -> FxHashMap<&str, Vec<&Node>> {
    let mut by_owner = FxHashMap::<_, Vec<_>>::default();
    for given in &set.unrendered_values {
        let roots = given.values.iter().map(|values| &values.root);
        by_owner
            .entry(given.title.as_str())
            .or_default()
            .extend(roots);
    }
    by_owner
}

fn of_lead(lead: &Lead) -> Option<Uncompared> {
    match lead.end {
        End::Folder(_) | End::Missing => None,
        End::NotFetched(_) => Some(Uncompared::of_unfetched_chart(lead)),
        End::UnnamedChart => Some(Uncompared::of_lead(
            lead,
            "the files do not name its chart in full",
        )),
        End::OutOfReach(why) => Some(Uncompared::of_lead(lead, why)),
    }
}
