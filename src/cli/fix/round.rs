//! Goes through all the sets once, and repairs each.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::cli::Error;
use crate::cli::sets::{self, Failures};
use crate::diagnostic::{Diagnostic, Severity};
use crate::engine::{self, Outcome};
use crate::fix::disk::{self, Disk};
use crate::fix::{self, Action, Change};
use crate::output::findings::Report;
use crate::repository::Project;
use crate::set::Set;

#[derive(Default)]
pub struct Round {
    pub left: Report,
    pub failures: Failures,
    /// The worst finding before any change.
    pub worst: Option<Severity>,
    /// Whether it changed a file that another set reads, which is now out of date.
    pub is_stale: bool,
}

pub fn run(project: &Project, is_diff: bool, changes: &mut Vec<Change>) -> Result<Round, Error> {
    let mut round = Round::default();
    let sets = sets::with_catalogs(project, &mut round.failures)?;
    let found: Vec<Outcome> = sets.par_iter().map(|(set, catalog)| engine::check(set, catalog)).collect();
    let mut seen: Vec<_> = sets.iter().map(|(set, _)| set).zip(found.iter().cloned()).collect();
    project.policy.apply(&mut seen);
    let accepted = project.policy.accepted_files(&found);
    round.worst = seen.iter().flat_map(|(_, outcome)| &outcome.diagnostics).map(|found| found.severity).max();

    let mut repairs = Vec::new();
    for (((set, catalog), outcome), (_, seen)) in sets.iter().zip(found).zip(&seen) {
        let wanted: FxHashSet<_> =
            seen.diagnostics.iter().filter(|found| fix::may_cure(found)).map(Diagnostic::identity).collect();
        if wanted.is_empty() || round.is_stale {
            repairs.push((set.clone(), outcome));
            continue;
        }
        let (shared, surroundings) = (project.shared_files(set), Disk::in_project(project, set, &accepted));
        let repair = fix::plan(set, catalog, &surroundings, |found| {
            found.with_peers().any(|peer| wanted.contains(&peer.identity()))
        });
        if !is_diff && round.failures.note(disk::write(&repair.changes)).is_none() {
            repairs.push((set.clone(), outcome));
            continue;
        }
        let edits_shared =
            |change: &Change| matches!(&change.action, Action::Edit { old, .. } if shared.contains(old.path.as_path()));
        round.is_stale = !is_diff && repair.changes.iter().any(edits_shared);
        changes.extend(repair.changes);
        repairs.push((repair.set, repair.outcome));
    }
    let (sets, outcomes): (Vec<Set>, Vec<Outcome>) = repairs.into_iter().unzip();
    let mut left: Vec<_> = sets.iter().zip(outcomes).collect();
    project.policy.apply(&mut left);
    left.into_iter().for_each(|(set, outcome)| round.left.add(set, outcome));
    Ok(round)
}
