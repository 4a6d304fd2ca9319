//! One round of `fix`: checks every set, plans the repairs, and writes them.
//!
//! A change can bear on any set, through a shared file, a link or `after`. So after a round that
//! wrote something, the caller reads the repository again and runs another. The round that writes
//! nothing is a plain check.

use std::path::PathBuf;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::disk::{self, Disk, Worktree, WriteError};
use super::listing::Additions;
use super::{Change, Repair, Surroundings, is_among};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::engine::Outcome;
use crate::project::{Checkable, Project, ReadySet};
use crate::set::Set;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Write,
    /// Plan the changes, and write none.
    Preview,
    /// Plan nothing.
    Check,
}

pub struct Round {
    /// The changes that were written, or in a preview would be.
    pub changes: Vec<Change>,
    pub write_errors: Vec<WriteError>,
    /// Each set after the changes, with the findings that the user sees in it.
    pub left: Vec<(Set, Outcome)>,
    /// How many more findings are left, which the baseline hides.
    pub hidden: usize,
    /// The worst finding before any change.
    pub worst: Option<Severity>,
}

pub fn run(project: &Project, worktree: &Worktree, sets: &[ReadySet], mode: Mode) -> Round {
    let mut checked: Vec<(Set, Outcome)> = sets
        .par_iter()
        .map(|ready| (ready.set.clone(), ready.outcome()))
        .collect();
    let before = project.check(&checked);
    let worst = before
        .sets
        .iter()
        .flat_map(|(_, outcome)| &outcome.diagnostics)
        .map(|found| found.severity)
        .max();

    let disk = Disk::new(worktree, project, before.accepted_files);
    let each = sets
        .par_iter()
        .zip(&before.sets)
        .map(|(ready, (_, shown))| {
            if mode == Mode::Check || !shown.diagnostics.iter().any(super::may_fix) {
                return None;
            }
            Some(plan_set(
                project,
                ready,
                &disk.around(&ready.set),
                &shown.diagnostics,
            ))
        });
    let repairs: Vec<Option<Repair>> = each.collect();

    let mut writer = RepairWriter::default();
    for (slot, repair) in checked.iter_mut().zip(repairs) {
        let Some(repair) = repair else { continue };
        let is_made = match mode {
            Mode::Write => writer.write(&slot.0, &repair.changes),
            Mode::Preview | Mode::Check => writer.pretend(&repair.changes),
        };
        if is_made {
            *slot = (repair.set, repair.outcome);
        }
    }
    let after = project.check(&checked);
    let left = after
        .sets
        .into_iter()
        .map(|(set, outcome)| (set.clone(), outcome))
        .collect();
    Round {
        changes: writer.changes,
        write_errors: writer.errors,
        left,
        hidden: after.hidden,
        worst,
    }
}

/// Adding to a kustomization changes what the set holds, so its other fixes then wait for the next
/// round.
fn plan_set(
    project: &Project,
    ready: &ReadySet,
    surroundings: &dyn Surroundings,
    shown: &[Diagnostic],
) -> Repair {
    let additions = Additions::plan(project, surroundings, shown);
    let mut repair = additions.repair(project, ready).unwrap_or_else(|| {
        let is_shown = is_among(shown);
        super::plan(&ready.set, &ready.catalog, surroundings, |found| {
            found.rule != Rule::UnlistedFile && is_shown(found)
        })
    });
    additions.explain_refusals(&mut repair.outcome.diagnostics);
    repair
}

/// Takes the repairs of the sets in turn. All were planned from the files as they were at the start
/// of the round.
#[derive(Default)]
struct RepairWriter {
    changes: Vec<Change>,
    errors: Vec<WriteError>,
    /// The real paths of the files and folders that were created, edited or renamed.
    touched: FxHashSet<PathBuf>,
}

impl RepairWriter {
    /// Whether the changes were made. If an earlier repair changed a file of this set, they wait
    /// for the next round.
    fn write(&mut self, set: &Set, changes: &[Change]) -> bool {
        let files: Vec<PathBuf> = changes.iter().map(subject).collect();
        let mut inputs = set
            .inputs
            .iter()
            .filter_map(|input| input.path().canonicalize().ok());
        if files.iter().any(|file| self.touched.contains(file))
            || inputs.any(|file| self.touched.contains(&file))
        {
            return false;
        }
        if let Err(error) = disk::write(changes) {
            self.errors.push(error);
            return false;
        }
        self.touched.extend(files);
        self.changes.extend_from_slice(changes);
        true
    }

    /// Records the changes without making them. A file that several sets share is shown with its
    /// first repair.
    fn pretend(&mut self, changes: &[Change]) -> bool {
        self.changes.extend(
            changes
                .iter()
                .filter(|change| !self.touched.contains(&subject(change)))
                .cloned(),
        );
        self.touched.extend(changes.iter().map(subject));
        true
    }
}

fn subject(change: &Change) -> PathBuf {
    disk::real(change.action.path())
}
