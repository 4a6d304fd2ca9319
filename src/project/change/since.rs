//! `--since`: loads the sets of an earlier commit that the change reaches, so that the rules can
//! compare the two.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::comparison::Comparison;
use super::pairing::{
    abandoned_roots, ids_by_owner, is_abandoned_folder, moved_owners, parent_set,
};
use super::{ProjectChange, earlier_files, hook, require_readable};
use crate::base::source::file_name;
use crate::config::Flags;
use crate::lock::Unsynced;
use crate::owners::Deployed;
use crate::project::Project;
use crate::project::coverage::CoverageItem;
use crate::project::follow::NotFetched;
use crate::render::{flux, kustomization};
use crate::set::graph::SetId;
use crate::set::previous::{Gap, PreviousSet, SetChange, UnseenRemoval};
use crate::set::steady::Variation;
use crate::set::{Applier, Set, has_manifest_extension};
use crate::system::git::Revision;
use crate::system::{Error, STDIN};

impl Project {
    /// Compares with the revision that the flags or the config name, if any. `folder` and `flags`
    /// are those that it was opened with. `unsaved` are files that count as changed, whatever is on
    /// disk.
    pub fn compare(
        &mut self,
        folder: &Path,
        flags: &Flags,
        unsaved: &[PathBuf],
    ) -> Result<(), Error> {
        if !flags.previous.is_empty() || flags.paths.iter().any(|path| path == Path::new(STDIN)) {
            return Ok(());
        }
        let Some(name) = flags.since.as_ref().or(self.since.as_ref()) else {
            return Ok(());
        };
        let place = if flags.changed {
            folder
        } else {
            flags.paths.first().map_or(folder, PathBuf::as_path)
        };
        let Some(revision) = Revision::merge_base(&self.files.absolute(place), name)? else {
            return Ok(());
        };
        let mut changed = revision.changed_files();
        changed.extend_from_slice(unsaved);
        if !changed.iter().any(|file| self.may_matter(file)) {
            let mut change = ProjectChange::uniform(self, SetChange::Unchanged);
            change.files = changed;
            self.set_change(change, flags, BTreeSet::new());
            return Ok(());
        }
        let absent_submodules = revision.absent_submodules.clone();
        let files = earlier_files(revision, &self.files);
        let mut affected = BTreeSet::new();
        let mut change = match self.open_previous(folder, flags, &files) {
            Ok(Some(previous)) => {
                let switched_off = abandoned_roots(&previous, self);
                if !switched_off.is_empty() {
                    let flags = Flags {
                        switched_off,
                        ..flags.clone()
                    };
                    *self = Self::open_beside(folder, &flags, self.files.clone(), Some(self))?;
                }
                let comparison = Comparison::new(&previous, self, &changed);
                if flags.only_change {
                    hook::add_affected(&comparison, &mut affected);
                }
                change_of(&comparison, flags.paths.is_empty() || flags.changed)
            }
            Ok(None) => ProjectChange::uniform(self, SetChange::Added),
            Err(_) => ProjectChange::uniform(self, SetChange::Uncompared(Gap::Unopened)),
        };
        require_readable(&files)?;
        // A set in a submodule whose earlier commit is not in the clone looks unchanged, and may
        // not be.
        for id in absent_submodules
            .iter()
            .flat_map(|submodule| self.sets_reading(submodule))
        {
            change.set_changes[id] = SetChange::Uncompared(Gap::AbsentSubmodule);
        }
        change.files = changed;
        self.set_change(change, flags, affected);
        Ok(())
    }

    /// Whether there is an earlier state to compare with.
    pub fn has_change(&self) -> bool {
        self.change.is_some() || !self.previous_paths.is_empty()
    }

    /// The items of the account that were left out, and in which the change edits a file that no
    /// set reads, such as a helmfile.
    pub fn changed_gaps<'c>(&self, account: &'c [CoverageItem]) -> Vec<&'c CoverageItem> {
        let changed = self.change.iter().flat_map(|change| &change.files);
        let mut touched = FxHashSet::<&Path>::default();
        for file in changed.filter(|file| self.sets_reading(file).is_empty()) {
            touched.insert(file);
            // A folder is in the account for its manifests, and not for a README beside them.
            if has_manifest_extension(file) {
                touched.extend(file.ancestors());
            }
        }
        // A helmfile is in the account once for each release, and which of them changes is not known.
        let gaps = account.iter().filter(|item| item.is_gap());
        gaps.filter(|item| touched.remove(&*self.files.as_recorded(&item.path)))
            .collect()
    }

    /// `affected` are the sets whose findings the change may alter, if the flags keep to those.
    fn set_change(&mut self, change: ProjectChange, flags: &Flags, mut affected: BTreeSet<SetId>) {
        if flags.only_change && self.selected().next().is_some() {
            affected.extend(change.reached());
            // What is gone is reported with a set that remains.
            let has_removal = !change.sets.is_empty() || !change.unseen_removals.is_empty();
            if has_removal && !self.selected().any(|id| affected.contains(&id)) {
                affected.extend(self.selected().next());
            }
            self.keep_selected(&affected);
            self.is_narrowed = true;
        }
        for &heir in change.orphans.keys() {
            self.sets[heir].is_selected = true;
        }
        let successors = change.sets.iter().filter_map(|old| old.successor);
        let successors: Vec<SetId> = successors.filter(|&id| self.sets[id].is_selected).collect();
        self.scheduler().build(successors.iter().copied());
        for id in successors {
            self.sets[id].keep_if_emptied();
        }
        self.change = Some(change);
    }

    /// False for a changed file that can neither alter a set, nor make or end one.
    pub(super) fn may_matter(&self, file: &Path) -> bool {
        let name = file_name(file);
        has_manifest_extension(file)
            || name == flux::SOURCEIGNORE
            || kustomization::FILE_NAMES.contains(&name)
            || file == self.files.as_recorded(&self.synced.lock_path)
            || self.shapes_owners(file)
            || !self.sets_reading(file).is_empty()
    }

    /// Whether a removed set needs its own report, because no remaining set shows its owner being
    /// removed. That is a Flux set with no owner, or an Application that a remaining ApplicationSet
    /// no longer generates and will delete.
    fn is_orphan(&self, removed: &Set) -> bool {
        let Some(owner) = &removed.owner else {
            return removed.applier == Applier::Flux;
        };
        let Some(generation) = owner
            .application()
            .and_then(|application| application.generation)
        else {
            return false;
        };
        let generator = &owner.object;
        let mut namesakes = self
            .owners
            .all()
            .iter()
            .filter(|other| other.object.name == generator.name);
        generation.deletes_applications
            && !owner.is_partial
            && self
                .index
                .gitops
                .objects()
                .any(|it| it.is(generator.group_kind()) && it.name == generator.name)
            && !namesakes.any(|other| other.tree.is_switched_off)
    }
}

fn change_of(comparison: &Comparison, is_whole_run: bool) -> ProjectChange {
    let Comparison {
        previous,
        present,
        successors,
        ..
    } = comparison;
    let mut change = ProjectChange::uniform(present, SetChange::Unchanged);
    for &id in &comparison.reached {
        change.set_changes[id] = change_of_new(comparison, id);
    }
    let mut wanted: Vec<SetId> = comparison
        .reached
        .iter()
        .filter_map(|&id| comparison.predecessors[id])
        .collect();
    wanted.extend(&comparison.removed);
    // An owner that moves to another parent is pruned with all that it has applied, changed or not.
    wanted.extend(moved_owners(previous, present, successors));
    wanted.sort_unstable();
    wanted.dedup();
    previous.scheduler().build(wanted.iter().copied());
    find_random_values(comparison, &wanted);

    let by_owner = ids_by_owner(&previous.sets);
    for id in wanted {
        let (entry, successor) = (&previous.sets[id], successors[id]);
        let Some(built) = entry.built.get() else {
            continue;
        };
        let set = match (without_objects(&built.set), &built.set, successor) {
            (None, Ok(set), _) => previous.placed(entry, set.clone()),
            (_, Ok(set), Some(_)) if set.lacks_remotes() => previous.placed(entry, set.clone()),
            (Some(set_change), _, Some(new)) => {
                change.set_changes[new] = set_change;
                continue;
            }
            (Some(SetChange::Uncompared(gap)), _, None) => {
                change.unseen_removals.extend(
                    entry
                        .owner
                        .as_ref()
                        .and_then(|owner| unseen_removal(present, owner, gap)),
                );
                continue;
            }
            _ => continue,
        };
        let index = change.sets.len();
        if let Some(new) = successor {
            change.set_changes[new] = SetChange::Changed(index);
        } else if is_whole_run && entry.is_selected && present.is_orphan(&set) {
            let parent = parent_set(entry, &by_owner).and_then(|parent| successors[parent]);
            if let Some(heir) = parent
                .or(present.selected().next())
                .or((0..present.sets.len()).next())
            {
                change.orphans.entry(heir).or_default().push(index);
            }
        }
        change.sets.push(PreviousSet {
            set,
            successor,
            is_selected: is_whole_run && entry.is_selected,
        });
    }
    change
        .unseen_removals
        .extend(removed_charts(previous, present));
    change
}

/// Renders a second time each of these previous sets, and its successor, if chance may be what
/// tells them apart.
fn find_random_values(comparison: &Comparison, previous_sets: &[SetId]) {
    let (before, after) = (
        comparison.previous.scheduler(),
        comparison.present.scheduler(),
    );
    let mut pairs = Vec::new();
    for &id in previous_sets {
        if let (Some(old), Some(successor)) = (before.built(id), comparison.successors[id])
            && old.variation() != Variation::None
        {
            pairs.push((id, old, successor));
        }
    }
    after.build(pairs.iter().map(|(.., successor)| *successor));
    pairs.par_iter().for_each(|&(id, old, successor)| {
        let new = after.built(successor);
        if new.is_some_and(|new| old.may_differ_by_chance(new)) {
            rayon::join(
                || before.find_random_values(id),
                || after.find_random_values(successor),
            );
        }
    });
}

/// What a reached set is, unless it continues a previous one.
fn change_of_new(
    Comparison {
        previous, present, ..
    }: &Comparison,
    id: SetId,
) -> SetChange {
    let entry = &present.sets[id];
    match &entry.owner {
        _ if !entry.is_deployed() || is_abandoned_folder(previous, present, entry) => {
            SetChange::Unchanged
        }
        Some(owner) if previous.not_fetched.contains_key(&owner.title) => {
            SetChange::Uncompared(Gap::NotFetched)
        }
        _ => SetChange::Added,
    }
}

/// What the change does to the successor, if the previous set has no objects to compare with.
fn without_objects(previous: &Result<Set, Error>) -> Option<SetChange> {
    match previous {
        Ok(set) if set.is_unbuilt() => Some(SetChange::Uncompared(Gap::of(set))),
        Ok(_) => None,
        Err(Error::NoManifests(..) | Error::RendersNothing { .. }) => Some(SetChange::Added),
        Err(_) => Some(SetChange::Uncompared(Gap::Unbuilt)),
    }
}

/// None if the owner is still there, and only waits for `sync`.
fn unseen_removal(present: &Project, owner: &Deployed, gap: Gap) -> Option<UnseenRemoval> {
    if present.not_fetched.contains_key(&owner.title) {
        return None;
    }
    Some(UnseenRemoval {
        owner: owner.title.clone(),
        file: owner.object.source.path.clone(),
        gap,
    })
}

/// The owners that are gone, and whose chart is not fetched.
fn removed_charts(previous: &Project, present: &Project) -> Vec<UnseenRemoval> {
    let titles: FxHashSet<&String> = present
        .sets
        .iter()
        .flat_map(|entry| &entry.owner)
        .map(|it| &it.title)
        .collect();
    let mut removals = Vec::new();
    for (owner, NotFetched { file, why }) in &previous.not_fetched {
        if !titles.contains(owner) && !present.not_fetched.contains_key(owner) {
            let gap = if *why == Unsynced::EmptyCache {
                Gap::NotFetched
            } else {
                Gap::NeverPinned
            };
            removals.push(UnseenRemoval {
                owner: owner.clone(),
                file: file.clone(),
                gap,
            });
        }
    }
    removals.sort_by(|a, b| a.owner.cmp(&b.owner));
    removals
}
