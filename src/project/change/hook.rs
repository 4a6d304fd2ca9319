//! `--changed`: selects the sets whose findings the changed files may alter.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::comparison::Comparison;
use super::pairing::{ids_by_owner, parent_set};
use super::{earlier_files, neighbours, require_readable};
use crate::base::source::file_name;
use crate::config::{CONFIG_FILE, Flags};
use crate::project::Project;
use crate::set::graph::SetId;
use crate::system::git::{self, Revision};

impl Project {
    /// Leaves selected only what the files that `--changed` names bear on. Where that cannot be
    /// told, every set stays. `folder` and `flags` are those that it was opened with.
    pub fn narrow(&mut self, folder: &Path, flags: &Flags) {
        if !flags.changed {
            return;
        }
        let Some(mut reached) = self.reached_by_commit(folder, flags) else {
            return;
        };
        reached.extend(self.change.iter().flat_map(|change| change.orphans.keys()));
        self.keep_selected(&reached);
    }

    pub(super) fn keep_selected(&mut self, kept: &BTreeSet<SetId>) {
        for (id, entry) in self.sets.iter_mut().enumerate() {
            entry.is_selected &= kept.contains(&id);
        }
    }

    fn reached_by_commit(&self, folder: &Path, flags: &Flags) -> Option<BTreeSet<SetId>> {
        let here = self.files.real(folder)?;
        let root = git::repository_root(&here)?;
        let mut changed: Vec<PathBuf> = flags
            .paths
            .iter()
            .map(|path| self.files.as_recorded(path))
            .collect();
        changed.extend(git::deleted_files(root)?);
        if changed.iter().any(|file| self.bears_on_all(file)) {
            return None;
        }
        let readers = changed.iter().flat_map(|file| self.sets_reading(file));
        let mut reached: BTreeSet<SetId> = self.order.with_waiting(readers).into_iter().collect();
        if self.selected().all(|id| reached.contains(&id))
            || !changed.iter().any(|file| self.may_matter(file))
        {
            return Some(reached);
        }

        let base = git::hook_range().map_or_else(|| "HEAD".to_owned(), |(from, _)| from);
        // Those that are reached already must be built anyway, and need not wait for git.
        let ((), (files, previous)) = rayon::join(
            || {
                self.scheduler()
                    .build(self.selected().filter(|id| reached.contains(id)));
            },
            || {
                let revision = Revision::before_change(root, &base, &changed);
                let files = earlier_files(revision, &self.files);
                let previous = self.open_previous(folder, flags, &files);
                (files, previous)
            },
        );
        let previous = previous.ok()??;
        add_affected(&Comparison::new(&previous, self, &changed), &mut reached);
        require_readable(&files).ok()?;
        Some(reached)
    }

    fn bears_on_all(&self, file: &Path) -> bool {
        let settings = [&self.baseline_path, &self.synced.lock_path]
            .into_iter()
            .chain(&self.config_path);
        file_name(file) == CONFIG_FILE
            || settings
                .map(|path| self.files.as_recorded(path))
                .any(|path| path == file)
    }
}

/// Adds the present sets whose findings the change may alter.
pub(super) fn add_affected(comparison: &Comparison, affected: &mut BTreeSet<SetId>) {
    let present = comparison.present;
    let reached = comparison.reached.iter().copied();
    affected.extend(present.order.with_waiting(reached));
    affected.extend(holders_of_removed(comparison));
    let others = present.selected().filter(|id| !affected.contains(id));
    let others: Vec<SetId> = others.collect();
    if !others.is_empty() {
        affected.extend(neighbours::with_new_findings(comparison, others));
    }
}

/// An owner may still point at a folder that is gone, which is reported in the set that holds the
/// owner.
fn holders_of_removed(comparison: &Comparison) -> Vec<SetId> {
    let old_ids = ids_by_owner(&comparison.previous.sets);
    let mut holders = Vec::new();
    for entry in comparison
        .removed
        .iter()
        .map(|&old| &comparison.previous.sets[old])
    {
        match (parent_set(entry, &old_ids), &entry.owner) {
            (Some(parent), _) => holders.extend(comparison.successors[parent]),
            (None, Some(root)) => {
                holders.extend(comparison.present.sets_reading(&root.object.source.path));
            }
            (None, None) => {}
        }
    }
    holders
}
