//! The objects that a change takes out of a set, and those that go with an owner among them.

use rustc_hash::FxHashSet;

use crate::kube::kind;
use crate::order::links::Model;
use crate::owners::OwnerTree;
use crate::set::Set;
use crate::set::graph::{Manner, Provision};
use crate::set::previous::{Created, Deletion, Fate, Previous, PreviousState};
use crate::set::reinstall::Reinstall;

pub struct Removed<'a> {
    pub created: &'a Created,
    pub fate: Fate,
    pub cause: RemovalCause<'a>,
    /// The copy in another set that the change moves it to, where that may be applied too late to
    /// save it.
    pub moved_to: Option<&'a Provision>,
}

#[derive(Clone, Copy)]
pub enum RemovalCause<'a> {
    /// The object's manifest has left the set.
    Left,
    /// This owner has left the set, and the object is in the owner's set or further down.
    Owner(&'a Created),
    /// The owner of this previous set is no longer generated.
    NotGenerated(usize),
    /// The set's release is uninstalled, and then installed afresh.
    Reinstall,
}

struct RemovalSearch<'m, 'a> {
    model: &'m Model<'a>,
    state: &'a PreviousState,
    tree: Option<&'a OwnerTree>,
    found: Vec<Removed<'a>>,
    /// The previous sets that have been gone through. Owners may hold each other.
    visited: FxHashSet<usize>,
}

pub fn find<'a>(model: &Model<'a>) -> Vec<Removed<'a>> {
    let Some(previous) = &model.set.previous else {
        return Vec::new();
    };
    let state = &*previous.state;
    let mut search = RemovalSearch {
        model,
        state,
        tree: model.set.tree(),
        found: Vec::new(),
        visited: FxHashSet::default(),
    };
    if let Some(own) = previous.own()
        && shows_all(model, previous)
    {
        if Reinstall::of_set(model.set).is_some() {
            search.uninstall(own, RemovalCause::Reinstall);
        } else {
            search.go_through_leavers(own);
        }
    }
    for &orphan in &previous.orphans {
        match state.set(orphan).owner {
            Some(_) => search.uninstall(orphan, RemovalCause::NotGenerated(orphan)),
            None => search.go_through_leavers(orphan),
        }
    }
    search.found
}

/// Whether an object that is not among the set's members has really left it.
fn shows_all(model: &Model, previous: &Previous) -> bool {
    let Some(own) = previous.own() else {
        return false;
    };
    let (old, new) = (previous.state.set(own), model.set);
    // An object may have moved into a remote base, unless those are the same as before.
    let has_same_gap =
        new.lacks_remotes() && old.lacks_remotes() && old.remote_bases() == new.remote_bases();
    // A controller prunes only what it has applied itself.
    (has_same_gap || !new.is_unbuilt())
        && old.owner.is_some() == new.owner.is_some()
        && unseen_parts(new) <= unseen_parts(old)
}

fn unseen_parts(set: &Set) -> usize {
    let charts = set
        .rendering
        .as_ref()
        .map_or(0, |rendering| rendering.unrendered_charts.len());
    charts + set.owner.as_ref().map_or(0, |owner| owner.unseen_pointers)
}

impl<'a> RemovalSearch<'_, 'a> {
    fn go_through_leavers(&mut self, set: usize) {
        let Self { model, state, .. } = *self;
        let is_own = state.successor(set).is_some();
        let unsent = model
            .plan
            .tombstones()
            .chain(model.plan.dropped.iter().copied());
        let unsent: FxHashSet<_> = unsent
            .map(|object| (object.group_kind(), &object.namespace, &object.name))
            .collect();
        self.visited.insert(set);
        for created in distinct(state, set) {
            let is_root =
                state.set(set).owner.is_none() && state.sets_of_owner(created).next().is_some();
            // The files do not show how a folder of root owners is applied. So a root owner counts
            // as still there if one of the sets that it applied still exists after the change.
            let lives_on = is_root
                && state
                    .sets_of_owner(created)
                    .any(|owned| state.successor(owned).is_some());
            if lives_on || !is_own && !is_root {
                continue;
            }
            // A tombstone counts as there, and so does a manifest that the applier now leaves out,
            // or cannot read.
            let object = &*created.object;
            let is_still_there = is_own
                && (model.members_named(created.key()).next().is_some()
                    || unsent.contains(&(object.group_kind(), &object.namespace, &object.name))
                    || model.is_in_broken_document(&object.name));
            if is_still_there {
                continue;
            }
            self.add(created, created.on_leaving, RemovalCause::Left);
        }
    }

    fn uninstall(&mut self, set: usize, cause: RemovalCause<'a>) {
        if !self.visited.insert(set) {
            return;
        }
        for created in distinct(self.state, set) {
            // The applier applies this set before it prunes the owners that were removed from it.
            // So an object that moved from such an owner into this set is adopted before it can be
            // deleted.
            let is_spared = !matches!(created.on_uninstall, Fate::Deleted(deletion) if !deletion.spares_taken_over);
            if !(is_spared && self.model.members_named(created.key()).next().is_some()) {
                self.add(created, created.on_uninstall, cause);
            }
        }
    }

    fn add(&mut self, created: &'a Created, fate: Fate, cause: RemovalCause<'a>) {
        let state = self.state;
        let position = &self.model.set.position;
        let key = created.key();
        let old = state.set(created.set);
        let mut moved_to = None;
        for copy in position
            .other_copies(key)
            .filter(|copy| copy.manner == Manner::Itself)
        {
            let (set, owner) = position.set_of(copy);
            let is_deployed = owner.is_some_and(|owner| !owner.tree.is_switched_off);
            let is_same_owner = owner
                .zip(self.model.set.owner.as_deref())
                .is_some_and(|(a, b)| a.tree == b.tree && a.title == b.title);
            if old.owner.is_some() && !is_deployed {
                continue;
            }
            if !state.is_new_in(set, key) && state.successor(created.set) != Some(set) {
                // Two sets of one cluster have had it all along, and one still does.
                if owner.is_some_and(|owner| Some(&owner.tree) == self.tree) {
                    return;
                }
                continue;
            }
            match fate {
                Fate::Deleted(deletion) => {
                    let is_in_time = matches!(cause, RemovalCause::Left)
                        && (is_same_owner || position.awaits(position.id(), set));
                    if deletion.spares_taken_over && is_in_time {
                        return;
                    }
                    moved_to = Some(copy);
                }
                Fate::LeftBehind { .. } | Fate::Kept => return,
            }
        }
        self.found.push(Removed {
            created,
            fate,
            cause,
            moved_to,
        });
        if matches!(fate, Fate::Deleted(deletion) if self.is_pruned_as_owner(created, deletion)) {
            let cause = if matches!(cause, RemovalCause::Left) {
                RemovalCause::Owner(created)
            } else {
                cause
            };
            for set in state.sets_of_owner(created) {
                self.uninstall(set, cause);
            }
        }
    }

    /// `flux bootstrap` has its roots pruned. A root Application is applied by hand, and outlives
    /// its file, unless its applier is sure to delete it, as that of a chart is.
    fn is_pruned_as_owner(&self, created: &Created, deletion: Deletion) -> bool {
        let is_application =
            [kind::APPLICATION, kind::APPLICATION_SET].contains(&created.object.group_kind());
        self.state.set(created.set).owner.is_some()
            || !is_application
            || deletion.condition.is_none()
    }
}

/// One manifest of each object. A hook is no part of what an applier keeps track of.
fn distinct(state: &PreviousState, set: usize) -> Vec<&Created> {
    let mut objects: Vec<&Created> = state
        .objects_of(set)
        .filter(|created| !created.is_hook)
        .collect();
    objects.dedup_by(|a, b| a.key() == b.key());
    objects
}

impl RemovalCause<'_> {
    /// Equal for the objects that one removed owner takes with it. None for an object that has left
    /// the set itself.
    pub fn id(self) -> Option<(usize, *const Created)> {
        match self {
            Self::Left => None,
            Self::Owner(owner) => Some((owner.set, owner)),
            Self::NotGenerated(set) => Some((set, std::ptr::null())),
            Self::Reinstall => Some((usize::MAX, std::ptr::null())),
        }
    }
}
