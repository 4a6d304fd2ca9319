//! The one way from loaded sets to the findings that the user sees.

use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use super::Project;
use crate::engine::{self, Outcome};
use crate::set::Set;
use crate::validate::schema::Catalog;

/// A set with its schemas.
pub struct ReadySet {
    pub set: Set,
    pub catalog: Arc<Catalog>,
}

/// A set that can give what the engine finds in it. The editor and `fix` have that already for most
/// sets.
pub trait Checkable: Sync {
    fn set(&self) -> &Set;
    fn outcome(&self) -> Outcome;
}

pub struct Verdict<'s> {
    /// Each set, with its findings after ignores, levels and the baseline.
    pub sets: Vec<(&'s Set, Outcome)>,
    /// How many findings the baseline hides.
    pub hidden: usize,
    /// The files with findings in the baseline, which would lose them under another name.
    pub accepted_files: Vec<PathBuf>,
}

impl Checkable for ReadySet {
    fn set(&self) -> &Set {
        &self.set
    }

    fn outcome(&self) -> Outcome {
        engine::check(&self.set, &self.catalog)
    }
}

impl Checkable for (Set, Outcome) {
    fn set(&self) -> &Set {
        &self.0
    }

    fn outcome(&self) -> Outcome {
        self.1.clone()
    }
}

impl Project {
    /// Sets that share a file must go through together: an ignore is unused only if none of them
    /// uses it.
    pub fn check<'s>(&self, sets: &'s [impl Checkable]) -> Verdict<'s> {
        let mut sets: Vec<_> = sets
            .par_iter()
            .map(|set| (set.set(), set.outcome()))
            .collect();
        let accepted_files = self
            .policy
            .accepted_files(sets.iter().map(|(_, outcome)| outcome));
        let hidden = self.policy.apply(&mut sets);
        Verdict {
            sets,
            hidden,
            accepted_files,
        }
    }
}
