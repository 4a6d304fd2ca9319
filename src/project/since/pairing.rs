//! Tells which present set continues which previous one.

use std::hash::Hash;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::paths::absolute;
use crate::project::{Entry, Project};
use crate::set::Applier;
use crate::set::graph::SetId;
use crate::set::owner::{Owner, OwnerId};
use crate::set::previous::Relocation;

/// What a set is known by. Its paths are those of the work tree.
struct Identity {
    /// The kind, the namespace and the name of its owner.
    owner: Option<(String, String, String)>,
    /// The folder of the root owner that it is deployed from.
    cluster: Option<PathBuf>,
    paths: Vec<PathBuf>,
}

/// For each previous set, its successor. An owner's set goes by the owner, so that its folder may move.
pub fn successors(previous: &[Entry], present: &[Entry], relocation: &Relocation) -> Vec<Option<SetId>> {
    let [old, new] = [previous, present].map(|entries| identities(entries, relocation));
    let mut pairs = Pairs { successors: vec![None; old.len()], is_taken: vec![false; new.len()], old: &old, new: &new };
    pairs.join(|it| Some((it.owner.as_ref(), it.cluster.as_ref(), &it.paths)));
    pairs.join(|it| Some((it.owner.as_ref()?, it.cluster.as_ref())));
    // The roots of a cluster have moved to another folder.
    pairs.join(|it| Some((it.owner.as_ref()?, &it.paths)));
    pairs.successors
}

/// Whether the set is applied at all.
pub fn is_deployed(entry: &Entry) -> bool {
    entry.owner.as_ref().is_none_or(|owner| !owner.cluster.is_switched_off)
}

pub fn ids_by_owner(entries: &[Entry]) -> FxHashMap<OwnerId, SetId> {
    entries.iter().enumerate().filter_map(|(id, entry)| Some((entry.owner.as_ref()?.id, id))).collect()
}

/// The files of the owners that a parent used to deploy, and that nothing deploys now. They look like roots, and are none.
pub fn abandoned_roots(previous: &Project, present: &Project, relocation: &Relocation) -> Vec<PathBuf> {
    let files = |repository: &Project, is_root: bool| -> FxHashSet<PathBuf> {
        let owners = repository.sets.iter().filter(|entry| is_deployed(entry)).flat_map(|entry| &entry.owner);
        let picked = owners.filter(|owner| owner.parent.is_none() == is_root);
        picked.map(|owner| relocation.in_work_tree(&absolute(&owner.object.source.path))).collect()
    };
    let (were_roots, were_children) = (files(previous, true), files(previous, false));
    files(present, true).into_iter().filter(|file| were_children.contains(file) && !were_roots.contains(file)).collect()
}

/// Whether the set is a folder that an owner used to apply, and that none points at now. It looks like a new set, and
/// nothing applies it.
pub fn is_abandoned_folder(previous: &Project, present: &Project, relocation: &Relocation, entry: &Entry) -> bool {
    let has_owner = |&id: &SetId| previous.sets[id].owner.is_some() && is_deployed(&previous.sets[id]);
    let had_owner = |file: &PathBuf| previous.sets_of(&relocation.in_checkout(file)).iter().any(has_owner);
    let holds_such_file = |path: &PathBuf| {
        let top = absolute(path);
        present.index.below(&top).flat_map(|(_, listing)| &listing.files).any(had_owner)
    };
    entry.owner.is_none() && entry.is_discovered && entry.settings.paths.iter().any(holds_such_file)
}

/// The previous sets whose owner, or one above it, has gone to another parent.
pub fn moved_owners(previous: &Project, present: &Project, successors: &[Option<SetId>]) -> Vec<SetId> {
    let [old_ids, new_ids] = [previous, present].map(|repository| ids_by_owner(&repository.sets));
    let parent = |entry: &Entry, ids: &FxHashMap<OwnerId, SetId>| ids.get(&entry.owner.as_ref()?.parent?).copied();
    let has_moved = |id: &SetId| {
        let (Some(successor), Some(old_parent)) = (successors[*id], parent(&previous.sets[*id], &old_ids)) else {
            return false;
        };
        successors[old_parent] != parent(&present.sets[successor], &new_ids)
    };
    let lineage = |id| std::iter::successors(Some(id), |id: &SetId| parent(&previous.sets[*id], &old_ids));
    (0..successors.len()).filter(|&id| lineage(id).any(|above| has_moved(&above))).collect()
}

fn identities(entries: &[Entry], relocation: &Relocation) -> Vec<Option<Identity>> {
    let owners: FxHashMap<OwnerId, &Owner> =
        entries.iter().flat_map(|entry| &entry.owner).map(|it| (it.id, &**it)).collect();
    let in_work_tree = |path: &Path| relocation.in_work_tree(&absolute(path));
    let identity = |entry: &Entry| {
        let owner = entry.owner.as_deref();
        let root = std::iter::successors(owner, |owner| owners.get(&owner.parent?).copied()).last();
        Identity {
            owner: owner.map(|it| {
                // A generated Application stays the same one, whichever ApplicationSet makes it.
                let kind = if it.applier == Applier::ArgoCd { "" } else { &it.object.kind };
                (kind.to_owned(), it.object.namespace.to_string(), it.name.clone())
            }),
            cluster: root.and_then(|root| root.object.source.path.parent()).map(in_work_tree),
            paths: entry.settings.paths.iter().map(|path| in_work_tree(path)).collect(),
        }
    };
    entries.iter().map(|entry| is_deployed(entry).then(|| identity(entry))).collect()
}

struct Pairs<'a> {
    old: &'a [Option<Identity>],
    new: &'a [Option<Identity>],
    successors: Vec<Option<SetId>>,
    is_taken: Vec<bool>,
}

impl<'a> Pairs<'a> {
    /// Pairs the sets that are still single and have the same key, in the order of their lists.
    fn join<K: Hash + Eq>(&mut self, key: impl Fn(&'a Identity) -> Option<K>) {
        let mut single = FxHashMap::<K, Vec<SetId>>::default();
        for id in (0..self.new.len()).rev().filter(|&id| !self.is_taken[id]) {
            self.new[id].as_ref().and_then(&key).into_iter().for_each(|key| single.entry(key).or_default().push(id));
        }
        for (identity, successor) in
            self.old.iter().zip(&mut self.successors).filter(|(_, successor)| successor.is_none())
        {
            *successor = identity.as_ref().and_then(&key).and_then(|key| single.get_mut(&key)?.pop());
            successor.iter().for_each(|&id| self.is_taken[id] = true);
        }
    }
}
