//! Works out the changes that cure a set's findings.
//!
//! Each change is tried on a copy of the set in memory, and stands only if the engine then finds it
//! better. Only [`disk`] touches the file system.

pub mod diff;
pub mod disk;
mod documents;
mod draft;
mod edits;
#[cfg(any(test, fuzzing))]
pub mod memory;
mod order;
mod prefixes;
mod trial;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::source::Source;
use crate::diagnostic::Diagnostic;
use crate::engine::Outcome;
use crate::set::Set;
use crate::validate::schema::Catalog;
use trial::{Checked, Planner};

/// One repair can uncover the next: an object has its annotations quoted one at a time.
const MOST_ROUNDS: usize = 64;

#[derive(Clone, Debug)]
pub struct Change {
    pub action: Action,
    /// Why, in words.
    pub reasons: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// A new file, with the mode of the file at `like`.
    Create {
        new: Arc<Source>,
        like: PathBuf,
    },
    /// Both have the path from before any rename.
    Edit {
        old: Arc<Source>,
        new: Arc<Source>,
    },
    Rename {
        from: PathBuf,
        to: PathBuf,
        is_folder: bool,
    },
}

pub struct Repair {
    /// In an order that loses nothing, wherever it is cut short. Each path holds when its turn comes.
    pub changes: Vec<Change>,
    /// The set once the changes are made.
    pub set: Set,
    /// What the engine finds in it. Where a cure was ruled out, the finding's help says why.
    pub outcome: Outcome,
}

/// What the set does not tell about the place where its files lie.
pub trait Surroundings: Sync {
    /// Whether something that is not in the set has this path.
    fn has(&self, _path: &Path) -> bool {
        false
    }

    /// What speaks against rewriting the file, worded to follow its name.
    fn against_edit(&self, _source: &Source) -> Option<&'static str> {
        None
    }

    /// What speaks against giving the file or folder this other path, worded to follow its name.
    fn against_rename(&self, _from: &Path, _to: &Path) -> Option<&'static str> {
        None
    }
}

/// For a set that is only in memory.
#[cfg(any(test, fuzzing))]
pub struct Nowhere;

#[cfg(any(test, fuzzing))]
impl Surroundings for Nowhere {}

/// Cures the findings that `is_wanted` picks from those of the set as it is, and any that their cure uncovers.
pub fn plan(
    set: &Set,
    catalog: &Catalog,
    surroundings: &dyn Surroundings,
    is_wanted: impl Fn(&Diagnostic) -> bool,
) -> Repair {
    let (planner, mut state) = Planner::start(set, catalog, surroundings, is_wanted);
    let passes: [for<'d> fn(&Planner, &Checked<'d>) -> Option<Checked<'d>>; 4] =
        [edits::quote_and_separate, prefixes::cure, edits::add_stub, order::cure];
    for _ in 0..MOST_ROUNDS {
        let Some(better) = passes.iter().find_map(|pass| pass(&planner, &state)) else { break };
        state = better;
    }
    state.finish()
}

/// The changes that cure one finding of the set. Empty when it has no cure.
pub fn plan_one(set: &Set, catalog: &Catalog, surroundings: &dyn Surroundings, finding: &Diagnostic) -> Vec<Change> {
    plan(set, catalog, surroundings, |found| found.with_peers().any(|peer| peer.identity() == finding.identity()))
        .changes
}

/// Whether a finding is of a sort that has a cure. It is cheap, and no promise.
pub fn may_cure(finding: &Diagnostic) -> bool {
    use crate::diagnostic::Rule::{ClusterOperatorMissing, IndexPrefix};
    finding.edit.is_some() || !finding.cure.is_empty() || matches!(finding.rule, ClusterOperatorMissing | IndexPrefix)
}

#[cfg(test)]
mod tests;
