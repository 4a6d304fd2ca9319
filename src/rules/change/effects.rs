//! What a change does to the cluster, object by object.

use rustc_hash::FxHashSet;
use serde::{Serialize, Serializer};

use super::removal::{self, RemovalCause};
use crate::base::source::Location;
use crate::kube::manifest::Object;
use crate::order::links::Model;
use crate::order::plan::{MemberId, Merge};
use crate::set::previous::{Fate, Previous};
use crate::validate::update::{Old, Updates};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EffectAction {
    Create,
    Change,
    Recreate,
    Delete,
}

impl EffectAction {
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
    pub action: EffectAction,
    pub object: &'a Object,
    /// The object's name in its manifest. For what is pruned, that is the previous manifest.
    pub location: Location,
}

/// How many objects each action is done to, in the order of [`EffectAction::ALL`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts(pub [usize; 4]);

impl Counts {
    pub fn of(actions: impl IntoIterator<Item = EffectAction>) -> Self {
        let mut counts = Self::default();
        for action in actions {
            counts.0[action as usize] += 1;
        }
        counts
    }

    pub fn plus(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] + other.0[index]))
    }

    /// "2 to create, 1 to change, 0 to recreate, 0 to delete".
    pub fn describe(self) -> String {
        EffectAction::ALL
            .map(|action| format!("{} to {}", self.0[action as usize], action.name()))
            .join(", ")
    }
}

impl Serialize for Counts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(
            EffectAction::ALL
                .map(EffectAction::name)
                .into_iter()
                .zip(self.0),
        )
    }
}

/// What the change does to each object of the set. None where no change is checked.
pub fn of<'a>(model: &Model<'a>) -> Option<Vec<Effect<'a>>> {
    let previous = model.set.previous.as_ref()?;
    let updates = Updates::new(model);
    let mut effects = Vec::new();
    if previous.is_comparable() {
        // The variants of an object, for different clusters, count once.
        let mut counted = FxHashSet::default();
        for member in 0..model.plan.members.len() {
            let Some(action) = action(model, previous, &updates, member) else {
                continue;
            };
            let object = model.object(member);
            if object.name.is_empty() || counted.insert(model.key(member)) {
                effects.push(Effect {
                    action,
                    object,
                    location: object.at_name(),
                });
            }
        }
    }
    for removed in removal::find(model) {
        // The set that an object moves to counts it.
        let is_recreated = matches!(removed.cause, RemovalCause::Reinstall)
            && model.members_named(removed.created.key()).next().is_some();
        if matches!(removed.fate, Fate::Deleted(_)) && removed.moved_to.is_none() && !is_recreated {
            let object = &*removed.created.object;
            let location = previous.state.location(removed.created, object.name_span());
            effects.push(Effect {
                action: EffectAction::Delete,
                object,
                location,
            });
        }
    }
    effects.sort_by_key(|effect| effect.action);
    Some(effects)
}

fn action<'a>(
    model: &Model<'a>,
    previous: &Previous,
    updates: &Updates<'_, 'a>,
    member: MemberId,
) -> Option<EffectAction> {
    let new = model.object(member);
    let planned = &model.plan.members[member];
    let mut copies = previous.own_copies(model.key(member)).peekable();
    let was_there = copies.peek().is_some();
    if planned.is_tombstone {
        // Where some profiles still get the object, the tombstone is for the others.
        let is_deleted = was_there && model.members_named(model.key(member)).next().is_none();
        return if is_deleted {
            Some(EffectAction::Delete)
        } else {
            None
        };
    }
    if was_there && model.is_reinstalled(member) {
        return Some(EffectAction::Recreate);
    }
    if copies.any(|old| old.object.root == new.root) {
        return None;
    }
    if new.name.is_empty() {
        // The object has no name to be compared by, and is created again on every run, change or
        // none.
        return if previous.own().is_none() {
            Some(EffectAction::Create)
        } else {
            None
        };
    }
    if planned.is_hook {
        return Some(if was_there {
            EffectAction::Recreate
        } else {
            EffectAction::Create
        });
    }
    let withheld = model.withheld(member);
    let Some(old) = Old::previous(model, member) else {
        let arrives =
            previous.own().is_none() || withheld.is_none_or(|withheld| withheld.is_created);
        if !arrives {
            return None;
        }
        return Some(if was_there {
            EffectAction::Change
        } else {
            EffectAction::Create
        });
    };
    if old.object.root == new.root || withheld.is_some() {
        return None;
    }
    let forced = model
        .updating(member, old.object)
        .filter(|updating| updating.is_forced);
    let is_recreated = forced
        .is_some_and(|how| how.merge == Merge::Replace || updates.refused(member, old).is_some());
    Some(if is_recreated {
        EffectAction::Recreate
    } else {
        EffectAction::Change
    })
}
