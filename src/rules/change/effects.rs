//! What a change does to the cluster, object by object.

use rustc_hash::FxHashSet;
use serde::{Serialize, Serializer};

use super::removal;
use crate::base::source::Location;
use crate::kube::manifest::Object;
use crate::order::links::Model;
use crate::order::plan::{MemberId, Merge};
use crate::set::previous::{Fate, Previous};
use crate::validate::update::{Old, Updates};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Create,
    Change,
    Recreate,
    Delete,
}

impl Action {
    pub const ALL: [Self; 4] = [Self::Create, Self::Change, Self::Recreate, Self::Delete];

    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Change => "change",
            Self::Recreate => "recreate",
            Self::Delete => "delete",
        }
    }
}

pub struct Effect<'a> {
    pub action: Action,
    pub object: &'a Object,
    /// Its name in its manifest. For what is pruned, that is the previous one.
    pub location: Location,
}

/// How many objects each action is done to, in the order of [`Action::ALL`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts(pub [usize; 4]);

impl Counts {
    pub fn of(actions: impl IntoIterator<Item = Action>) -> Self {
        let mut counts = Self::default();
        actions.into_iter().for_each(|action| counts.0[action as usize] += 1);
        counts
    }

    pub fn plus(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] + other.0[index]))
    }

    /// "2 to create, 1 to change, 0 to recreate, 0 to delete".
    pub fn describe(self) -> String {
        Action::ALL.map(|action| format!("{} to {}", self.0[action as usize], action.name())).join(", ")
    }
}

impl Serialize for Counts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(Action::ALL.map(Action::name).into_iter().zip(self.0))
    }
}

/// None where no change is checked.
pub fn of<'a>(model: &Model<'a>) -> Option<Vec<Effect<'a>>> {
    let (previous, updates) = (model.set.previous.as_ref()?, Updates::new(model));
    let members = (0..model.plan.members.len()).filter(|_| previous.is_comparable());
    // The variants of an object, for different clusters, count once.
    let mut counted = FxHashSet::default();
    let of_member = |member| {
        let (object, action) = (model.object(member), action(model, previous, &updates, member)?);
        let is_first = object.name.is_empty() || counted.insert(model.key(member));
        is_first.then(|| Effect { action, object, location: object.at_name() })
    };
    let mut effects: Vec<Effect> = members.filter_map(of_member).collect();
    // The set that an object moves to counts it.
    let pruned =
        removal::find(model).into_iter().filter(|it| matches!(it.fate, Fate::Deleted(_)) && it.moved_to.is_none());
    effects.extend(pruned.map(|removed| {
        let (object, created) = (&*removed.created.object, removed.created);
        Effect { action: Action::Delete, object, location: previous.state.location(created, object.name_span()) }
    }));
    effects.sort_by_key(|effect| effect.action);
    Some(effects)
}

fn action<'a>(model: &Model<'a>, previous: &Previous, updates: &Updates<'_, 'a>, member: MemberId) -> Option<Action> {
    let (new, planned) = (model.object(member), &model.plan.members[member]);
    let mut copies = previous.own_copies(model.key(member)).peekable();
    let was_there = copies.peek().is_some();
    if planned.is_tombstone {
        // Where some profiles still get the object, the tombstone is for the others.
        return (was_there && model.members_named(model.key(member)).next().is_none()).then_some(Action::Delete);
    } else if copies.any(|old| old.object.root == new.root) {
        return None;
    } else if new.name.is_empty() {
        // It has no name to be compared by, and is made anew on every run, change or none.
        return previous.own().is_none().then_some(Action::Create);
    } else if planned.is_hook {
        return Some(if was_there { Action::Recreate } else { Action::Create });
    }
    let withheld = model.withheld(member);
    let Some(old) = Old::previous(model, member) else {
        let arrives = previous.own().is_none() || withheld.is_none_or(|withheld| withheld.is_created);
        return arrives.then_some(if was_there { Action::Change } else { Action::Create });
    };
    if old.object.root == new.root || withheld.is_some() {
        return None;
    }
    let forced = model.updating(member, old.object).filter(|updating| updating.is_forced);
    let is_recreated = forced.is_some_and(|how| how.merge == Merge::Replace || updates.refused(member, old).is_some());
    Some(if is_recreated { Action::Recreate } else { Action::Change })
}
