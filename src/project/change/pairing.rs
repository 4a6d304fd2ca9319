//! Tells which present set continues which previous one.

use std::hash::Hash;
use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::owners::OwnerId;
use crate::project::entry::SetIdentity;
use crate::project::{Project, SetEntry};
use crate::render::kustomization::ListedAs;
use crate::set::graph::SetId;

/// For each previous set, its successor. An owner's set goes by the owner, so that its folder may
/// move.
pub fn successors(previous: &Project, present: &Project) -> Vec<Option<SetId>> {
    let [old, new] = [previous, present].map(identities);
    let mut pairs = Pairs {
        successors: vec![None; old.len()],
        is_taken: vec![false; new.len()],
        old: &old,
        new: &new,
    };
    pairs.join(Some);
    pairs.join(|it| Some((it.owner.as_ref()?, &it.roots, &it.variant)));
    // The roots of a cluster have moved to another folder.
    pairs.join(|it| Some((it.owner.as_ref()?, &it.paths, &it.variant)));
    // The cluster has got a name, or another one.
    pairs.join(|it| Some((&it.owner, &it.roots, &it.paths, &it.ci_values)));
    // A file of test values has got another name.
    pairs.join(|it| Some((&it.paths, &it.ci_values.as_ref()?.1)));
    pairs.successors
}

pub fn ids_by_owner(entries: &[SetEntry]) -> FxHashMap<OwnerId, SetId> {
    entries
        .iter()
        .enumerate()
        .filter_map(|(id, entry)| Some((entry.owner.as_ref()?.id, id)))
        .collect()
}

/// The set of the owner's parent.
pub fn parent_set(entry: &SetEntry, ids: &FxHashMap<OwnerId, SetId>) -> Option<SetId> {
    ids.get(&entry.owner.as_ref()?.parent?).copied()
}

/// The files of the owners that a parent used to deploy, and that nothing deploys now. With no
/// parent left, they would be mistaken for root owners.
pub fn abandoned_roots(previous: &Project, present: &Project) -> Vec<PathBuf> {
    let (were_roots, were_children) = owner_files(previous);
    let (are_roots, _) = owner_files(present);
    are_roots
        .into_iter()
        .filter(|file| were_children.contains(file) && !were_roots.contains(file))
        .collect()
}

/// The absolute paths of the files of the deployed root owners, and those of the others.
fn owner_files(project: &Project) -> (FxHashSet<PathBuf>, FxHashSet<PathBuf>) {
    let (mut roots, mut children) = (FxHashSet::default(), FxHashSet::default());
    for owner in project
        .sets
        .iter()
        .filter(|entry| entry.is_deployed())
        .flat_map(|entry| &entry.owner)
    {
        let files = if owner.parent.is_none() {
            &mut roots
        } else {
            &mut children
        };
        files.insert(project.files.absolute(&owner.object.source.path));
    }
    (roots, children)
}

/// Whether the set is a folder that an owner used to apply, or a base that an overlay used to list,
/// and that nothing points at now. It looks like a new set, and nothing applies it.
pub fn is_abandoned_folder(previous: &Project, present: &Project, entry: &SetEntry) -> bool {
    if entry.owner.is_some() || !entry.is_discovered {
        return false;
    }
    for top in entry.identity(&present.files).paths {
        if !previous
            .index
            .listing(&top, Some(ListedAs::Resource))
            .is_empty()
        {
            return true;
        }
        for file in present
            .index
            .below(&top)
            .flat_map(|(_, listing)| &listing.files)
        {
            let mut readers = previous
                .sets_reading(file)
                .into_iter()
                .map(|id| &previous.sets[id]);
            if readers.any(|old| old.owner.is_some() && old.is_deployed()) {
                return true;
            }
        }
    }
    false
}

/// The previous sets whose owner, or one above it, has gone to another parent.
pub fn moved_owners(
    previous: &Project,
    present: &Project,
    successors: &[Option<SetId>],
) -> Vec<SetId> {
    let [old_ids, new_ids] = [previous, present].map(|project| ids_by_owner(&project.sets));
    let mut moved = Vec::new();
    for id in 0..successors.len() {
        let mut child = id;
        while let Some(parent) = parent_set(&previous.sets[child], &old_ids) {
            if successors[child]
                .is_some_and(|new| parent_set(&present.sets[new], &new_ids) != successors[parent])
            {
                moved.push(id);
                break;
            }
            child = parent;
        }
    }
    moved
}

/// None for a set that is not deployed.
fn identities(project: &Project) -> Vec<Option<SetIdentity>> {
    let mut identities = Vec::new();
    for entry in &project.sets {
        identities.push(if entry.is_deployed() {
            Some(entry.identity(&project.files))
        } else {
            None
        });
    }
    identities
}

struct Pairs<'a> {
    old: &'a [Option<SetIdentity>],
    new: &'a [Option<SetIdentity>],
    successors: Vec<Option<SetId>>,
    is_taken: Vec<bool>,
}

impl<'a> Pairs<'a> {
    /// Pairs the sets that are still unpaired and have the same key, in the order of their lists.
    fn join<K: Hash + Eq>(&mut self, key_of: impl Fn(&'a SetIdentity) -> Option<K>) {
        let mut unpaired = FxHashMap::<K, Vec<SetId>>::default();
        for (id, identity) in self.new.iter().enumerate().rev() {
            if !self.is_taken[id]
                && let Some(key) = identity.as_ref().and_then(&key_of)
            {
                unpaired.entry(key).or_default().push(id);
            }
        }
        for (identity, successor) in self.old.iter().zip(&mut self.successors) {
            if successor.is_none()
                && let Some(key) = identity.as_ref().and_then(&key_of)
                && let Some(id) = unpaired.get_mut(&key).and_then(Vec::pop)
            {
                *successor = Some(id);
                self.is_taken[id] = true;
            }
        }
    }
}
