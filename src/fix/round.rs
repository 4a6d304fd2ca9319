//! One round of `fix`: checks every set, plans the repairs, and writes them.
//!
//! A change can bear on any set, through a shared file, a link or `after`. So after a round that wrote something,
//! the caller reads the repository again and runs another. The round that writes nothing is a plain check.

use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::disk::{self, Disk, Worktree, WriteError};
use super::{Change, Repair, is_among};
use crate::diagnostic::Severity;
use crate::engine::{self, Outcome};
use crate::project::Project;
use crate::set::Set;
use crate::validate::schema::Catalog;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Write,
    /// Plan the changes, and write none.
    Preview,
    /// Plan nothing.
    Check,
}

pub struct Round {
    /// Those that were written, or in a preview would be.
    pub changes: Vec<Change>,
    pub write_errors: Vec<WriteError>,
    /// Each set after the changes, with the findings that the user sees in it.
    pub left: Vec<(Set, Outcome)>,
    /// How many more findings are left, which the baseline hides.
    pub hidden: usize,
    /// The worst finding before any change.
    pub worst: Option<Severity>,
}

pub fn run(repository: &Project, worktree: &Worktree, sets: &[(Set, Arc<Catalog>)], mode: Mode) -> Round {
    let outcomes: Vec<Outcome> = sets.par_iter().map(|(set, catalog)| engine::check(set, catalog)).collect();
    let mut shown: Vec<_> = sets.iter().map(|(set, _)| set).zip(outcomes.iter().cloned()).collect();
    repository.policy.apply(&mut shown);
    let worst = shown.iter().flat_map(|(_, outcome)| &outcome.diagnostics).map(|found| found.severity).max();

    let disk = Disk::new(worktree, repository, repository.policy.accepted_files(&outcomes));
    let plan = |((set, catalog), (_, shown)): (&(Set, Arc<Catalog>), &(&Set, Outcome))| {
        let is_needed = mode != Mode::Check && shown.diagnostics.iter().any(super::may_cure);
        is_needed.then(|| super::plan(set, catalog, &disk.around(set), is_among(&shown.diagnostics)))
    };
    let repairs: Vec<Option<Repair>> = sets.par_iter().zip(&shown).map(plan).collect();

    let mut writer = Writer::default();
    let (mut sets_after, mut outcomes_after) = (Vec::new(), Vec::new());
    for (((set, _), outcome), repair) in sets.iter().zip(outcomes).zip(repairs) {
        let made = repair.filter(|repair| match mode {
            Mode::Write => writer.write(set, &repair.changes),
            Mode::Preview | Mode::Check => writer.pretend(&repair.changes),
        });
        let (set, outcome) = made.map_or_else(|| (set.clone(), outcome), |repair| (repair.set, repair.outcome));
        sets_after.push(set);
        outcomes_after.push(outcome);
    }
    let mut left: Vec<_> = sets_after.iter().zip(outcomes_after).collect();
    let hidden = repository.policy.apply(&mut left);
    let outcomes_after: Vec<Outcome> = left.into_iter().map(|(_, outcome)| outcome).collect();
    let left = sets_after.into_iter().zip(outcomes_after).collect();
    Round { changes: writer.changes, write_errors: writer.errors, left, hidden, worst }
}

/// Takes the repairs of the sets in turn. All were planned from the files as they were at the start of the round.
#[derive(Default)]
struct Writer {
    changes: Vec<Change>,
    errors: Vec<WriteError>,
    /// The real paths of the files and folders that were created, edited or renamed.
    touched: FxHashSet<PathBuf>,
}

impl Writer {
    /// Whether the changes were made. If an earlier repair changed a file of this set, they wait for the next round.
    fn write(&mut self, set: &Set, changes: &[Change]) -> bool {
        let files: Vec<PathBuf> = changes.iter().map(subject).collect();
        let mut inputs = set.inputs.iter().filter_map(|input| input.path().canonicalize().ok());
        if files.iter().any(|file| self.touched.contains(file)) || inputs.any(|file| self.touched.contains(&file)) {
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

    /// Records the changes without making them. A file that several sets share is shown with its first repair.
    fn pretend(&mut self, changes: &[Change]) -> bool {
        self.changes.extend(changes.iter().filter(|change| !self.touched.contains(&subject(change))).cloned());
        self.touched.extend(changes.iter().map(subject));
        true
    }
}

fn subject(change: &Change) -> PathBuf {
    disk::real(change.action.path())
}
