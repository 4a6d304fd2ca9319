//! What a change does to the cluster, object by object.

use rustc_hash::FxHashSet;
use serde::{Serialize, Serializer};

use super::removal::{self, RemovalCause};
use crate::base::source::Location;
use crate::kube::manifest::Object;
use crate::kube::stored_data::lost_with;
use crate::order::links::Model;
use crate::order::plan::{MemberId, Merge};
use crate::set::previous::{Created, Fate, Previous, PreviousState};
use crate::validate::update::{Old, OldOrigin, Updates};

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
    /// The member that is sent. None for what is deleted.
    pub member: Option<MemberId>,
    /// The object as it was. None for what is new.
    pub old: Option<&'a Created>,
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

/// The effects on one set, in short.
#[derive(Clone, Debug)]
pub struct Tally {
    pub counts: Counts,
    /// The masked title of each object that is deleted, and what is lost with it.
    pub deleted: Vec<(String, Option<&'static str>)>,
}

impl Tally {
    /// None where no change is checked.
    pub fn of(model: &Model) -> Option<Self> {
        let effects = of(model)?;
        let mut gate = model.set.gate();
        let mut deleted = Vec::new();
        for effect in effects
            .iter()
            .filter(|it| it.action == EffectAction::Delete)
        {
            let title = gate.text(&effect.object.to_string(), [&effect.location]);
            deleted.push((title, lost_with(effect.object)));
        }
        let counts = Counts::of(effects.iter().map(|effect| effect.action));
        Some(Self { counts, deleted })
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
                    member: Some(member).filter(|_| action != EffectAction::Delete),
                    old: old_copy(model, previous, member),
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
            effects.push(Effect {
                action: EffectAction::Delete,
                object,
                location: previous.state.location(removed.created, object.name_span()),
                member: None,
                old: Some(removed.created),
            });
        }
    }
    drop_renamed_by_chance(model, previous, &mut effects);
    effects.sort_by_key(|effect| effect.action);
    Some(effects)
}

/// The objects that the change takes out of the files, and that stay in the cluster.
pub fn left_in_cluster<'a>(model: &Model<'a>) -> Vec<&'a Created> {
    let Some(previous) = &model.set.previous else {
        return Vec::new();
    };
    let mut left = Vec::new();
    for removal::Removed { created, fate, .. } in removal::find(model) {
        let old_set = previous.state.set(created.set);
        let stays_in_files = model.members_named(created.key()).next().is_some()
            || old_set.is_named_at_random(&created.object);
        if !matches!(fate, Fate::Deleted(_)) && !stays_in_files {
            left.push(created);
        }
    }
    left
}

fn old_copy<'a>(
    model: &Model<'a>,
    previous: &'a Previous,
    member: MemberId,
) -> Option<&'a Created> {
    if let Some(last) = last_duplicate(model, previous, member) {
        return Some(last);
    }
    match Old::previous(model, member).map(|old| old.origin) {
        Some(OldOrigin::Previous(_, created) | OldOrigin::Moved(_, created)) => Some(created),
        _ => previous.own_copies(model.key(member)).next_back(),
    }
}

/// Of several manifests that the member alone replaces, the one that the cluster was left with.
fn last_duplicate<'a>(
    model: &Model<'a>,
    previous: &'a Previous,
    member: MemberId,
) -> Option<&'a Created> {
    let key = model.key(member);
    let is_for_all = model.plan.members[member].condition.is_none();
    let is_alone = is_for_all && model.members_named(key).nth(1).is_none();
    let later_copies = previous.own_copies(key).filter(|it| !it.is_hook).skip(1);
    later_copies.last().filter(|_| is_alone)
}

/// An object with a random name is recreated whenever the set is rendered, change or none.
fn drop_renamed_by_chance(model: &Model, previous: &Previous, effects: &mut Vec<Effect>) {
    let Some(own) = previous.own() else { return };
    let (old_set, new_set) = (previous.state.set(own), model.set);
    let [before, after] = [old_set, new_set].map(|set| {
        let named = set.objects().filter(|it| set.is_named_at_random(it));
        named
            .filter_map(|it| set.with_random_marked(it))
            .collect::<Vec<_>>()
    });
    effects.retain(|effect| {
        let (set, other_side) = match effect.member {
            Some(_) => (new_set, &before),
            None => (old_set, &after),
        };
        let marked = set.with_random_marked(effect.object);
        marked.is_none_or(|marked| !other_side.contains(&marked))
    });
}

fn is_unchanged(model: &Model, state: &PreviousState, old: &Created, new: &Object) -> bool {
    old.object.root == new.root || state.set(old.set).steady(&old.object) == model.set.steady(new)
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
    let is_same = |old| is_unchanged(model, &previous.state, old, new);
    if last_duplicate(model, previous, member).map_or_else(|| copies.any(is_same), is_same) {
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
    let is_only_moved = matches!(old.origin, OldOrigin::Moved(state, created) if is_unchanged(model, state, created, new));
    if is_only_moved || withheld.is_some() {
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
