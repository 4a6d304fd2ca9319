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
pub mod round;
mod surroundings;
mod trial;

use std::path::{Path, PathBuf};
use std::sync::Arc;

#[cfg(any(test, fuzzing))]
pub use surroundings::InMemory;
pub use surroundings::{Difference, Obstacle, Surroundings};

use crate::base::source::Source;
use crate::diagnostic::Diagnostic;
use crate::engine::Outcome;
use crate::set::Set;
use crate::validate::schema::Catalog;
use trial::{Checked, Planner};

/// One repair can uncover the next. For example, the CVO reports only the first unquoted annotation of an object.
const MOST_STEPS: usize = 64;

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
    /// New text for a file. Both sources have the path from before any rename.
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
    /// To be made in this order: each path is right once the changes before it are made, and stopping after any
    /// change loses no object.
    pub changes: Vec<Change>,
    /// The set once the changes are made.
    pub set: Set,
    /// What the engine finds in it. Where a cure was ruled out, the finding's help says why.
    pub outcome: Outcome,
}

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
    for _ in 0..MOST_STEPS {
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

/// A quick test for whether a finding is worth planning for. The plan may still find no cure.
pub fn may_cure(finding: &Diagnostic) -> bool {
    use crate::diagnostic::Rule::{ClusterOperatorMissing, IndexPrefix};
    finding.edit.is_some() || !finding.cure.is_empty() || matches!(finding.rule, ClusterOperatorMissing | IndexPrefix)
}

#[cfg(test)]
mod tests;
