//! Works out the changes that fix a set's findings.
//!
//! Each change is tried on a copy of the set in memory, and stands only if the engine then finds it
//! better. Only [`disk`] touches the file system.

mod advice;
pub mod diff;
pub mod disk;
mod documents;
mod draft;
mod edits;
mod listing;
#[cfg(any(test, fuzzing))]
pub mod memory;
mod order;
mod prefixes;
pub mod round;
mod surroundings;
mod trial;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

pub use advice::FixAdvice;
#[cfg(any(test, fuzzing))]
pub use surroundings::InMemory;
pub use surroundings::{Difference, Obstacle, Surroundings};

use crate::base::source::Source;
use crate::diagnostic::Diagnostic;
use crate::engine::Outcome;
use crate::set::Set;
use crate::validate::schema::Catalog;
use trial::{CheckedDraft, Planner};

/// One repair can uncover the next. For example, the CVO reports only the first unquoted annotation
/// of an object.
const MAX_STEPS: usize = 64;

#[derive(Clone, Debug)]
pub struct Change {
    pub action: Action,
    /// Why, in words.
    pub reasons: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// A new file, with the mode of the file at `like`.
    Create { new: Arc<Source>, like: PathBuf },
    /// New text for a file. Both sources have the path from before any rename.
    Edit { old: Arc<Source>, new: Arc<Source> },
    Rename {
        from: PathBuf,
        to: PathBuf,
        is_folder: bool,
    },
}

impl Action {
    /// The file or folder that it creates, edits or renames.
    pub fn path(&self) -> &Path {
        match self {
            Self::Create { new, .. } | Self::Edit { new, .. } => &new.path,
            Self::Rename { from, .. } => from,
        }
    }
}

pub struct Repair {
    /// To be made in this order: each path is right once the changes before it are made, and
    /// stopping after any change loses no object.
    pub changes: Vec<Change>,
    /// The set once the changes are made.
    pub set: Set,
    /// What the engine finds in that set. Where a fix was ruled out, the finding's help says why.
    pub outcome: Outcome,
}

/// Fixes the findings that `is_wanted` picks from those of the set as it is, and any that their fix
/// uncovers.
pub fn plan(
    set: &Set,
    catalog: &Catalog,
    surroundings: &dyn Surroundings,
    is_wanted: impl Fn(&Diagnostic) -> bool,
) -> Repair {
    let (planner, start) = Planner::start(set, catalog, surroundings, is_wanted, usize::MAX);
    improve(&planner, &start).unwrap_or(start).finish()
}

/// Applies fixes until none is left that helps. None if none helps at all.
fn improve<'d>(planner: &Planner, start: &CheckedDraft<'d>) -> Option<CheckedDraft<'d>> {
    let passes: [for<'c> fn(&Planner, &CheckedDraft<'c>) -> Option<CheckedDraft<'c>>; 5] = [
        edits::quote_and_separate,
        prefixes::fix,
        edits::add_stub,
        edits::add_manifests,
        order::fix,
    ];
    let mut best = None;
    for _ in 0..MAX_STEPS {
        let Some(better) = passes
            .iter()
            .find_map(|pass| pass(planner, best.as_ref().unwrap_or(start)))
        else {
            break;
        };
        best = Some(better);
    }
    best
}

/// Picks the engine's findings that are still among those `shown` once ignores, levels and the
/// baseline are applied.
fn is_among(shown: &[Diagnostic]) -> impl Fn(&Diagnostic) -> bool {
    let shown: FxHashSet<_> = shown.iter().map(Diagnostic::identity).collect();
    move |found| {
        found
            .with_peers()
            .any(|peer| shown.contains(&peer.identity()))
    }
}

/// The changes that fix one finding of the set. Empty when it has no fix.
pub fn plan_one(
    set: &Set,
    catalog: &Catalog,
    surroundings: &dyn Surroundings,
    finding: &Diagnostic,
) -> Vec<Change> {
    plan(set, catalog, surroundings, |found| {
        found
            .with_peers()
            .any(|peer| peer.identity() == finding.identity())
    })
    .changes
}

/// A quick test for whether a finding is worth planning for. The plan may still find no fix.
pub fn may_fix(finding: &Diagnostic) -> bool {
    use crate::diagnostic::Rule::{ClusterOperatorMissing, IndexPrefix};
    finding.edit.is_some()
        || finding.with_peers().any(|peer| peer.new_manifest.is_some())
        || !finding.precedences.is_empty()
        || matches!(finding.rule, ClusterOperatorMissing | IndexPrefix)
}

#[cfg(test)]
mod tests;
