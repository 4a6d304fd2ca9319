//! The account of a run: each owner, and each file that looks deployable, is checked, unchecked for
//! a cause, or passed over for a reason.
//!
//! It is made last, from what the sets did read, so that nothing has to remember to report itself
//! as left out.

mod files;
mod owners;

use std::path::{Path, PathBuf};

use super::{Project, SetEntry};
use crate::base::paths::absolute;
use crate::base::source::Location;
use crate::config::Flags;
use crate::diagnostic::Rule;
pub use crate::discover::Reason;
use crate::owners::argocd;
use crate::render::BY_PLUGIN;
use crate::set::{AvoidableFailure, Set, owner_title};
use crate::system::Error;

#[derive(Clone, Debug)]
pub struct CoverageItem {
    /// A file, or a folder with what is in it. For an owner whose folder is not in the repository,
    /// the owner's file.
    pub path: PathBuf,
    /// Such as "HelmRelease shop/till".
    pub owner: Option<String>,
    pub status: CoverageStatus,
    /// The place of the finding that says why it is unchecked, if there is one.
    pub finding: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CoverageStatus {
    Checked,
    /// It is deployed, or may be, and its objects could not be had. The text is a clause that says
    /// why.
    Unchecked(String),
    /// Nothing shows that it is deployed, or the user has left it out.
    PassedOver(Reason),
}

/// A set that was loaded, and those of its files that its applier does not read.
pub struct CoveredSet<'a> {
    pub set: &'a Set,
    pub skipped: &'a [PathBuf],
    /// See [`Outcome::guessed`](crate::engine::Outcome::guessed).
    pub guessed: Option<&'static str>,
}

/// Where the run is to account for every file. The paths are absolute.
pub(super) enum Extent {
    Discovered(PathBuf),
    /// The folder of a config that lists the sets.
    Configured(PathBuf),
    Named(Vec<PathBuf>),
    /// Only the sets of some clusters, or those that some changed files reach, were asked about.
    Narrowed,
}

impl Extent {
    pub(super) fn new(folder: &Path, flags: &Flags, config_with_sets: Option<&Path>) -> Self {
        if flags.changed || !flags.clusters.is_empty() {
            Self::Narrowed
        } else if !flags.paths.is_empty() {
            Self::Named(flags.paths.iter().map(|path| absolute(path)).collect())
        } else if let Some(config) = config_with_sets {
            Self::Configured(config.parent().unwrap_or(folder).to_owned())
        } else {
            Self::Discovered(folder.to_owned())
        }
    }
}

impl CoverageItem {
    fn of_path(path: PathBuf, status: CoverageStatus) -> Self {
        Self {
            path,
            owner: None,
            status,
            finding: None,
        }
    }

    /// True if a reader should hear that the item was not checked.
    pub fn is_gap(&self) -> bool {
        match self.status {
            CoverageStatus::Checked => false,
            CoverageStatus::Unchecked(_) => true,
            CoverageStatus::PassedOver(reason) => !reason.is_used(),
        }
    }
}

impl Project {
    /// `loaded` are the sets that [`Project::load`] gave, and that were checked.
    pub fn coverage(&self, loaded: &[CoveredSet]) -> Vec<CoverageItem> {
        let mut sets: Vec<Option<&CoveredSet>> = vec![None; self.sets.len()];
        for covered in loaded {
            sets[covered.set.position.id()] = Some(covered);
        }
        let mut items = Vec::new();
        for (entry, set) in self.sets.iter().zip(sets) {
            if entry.is_selected || set.is_some() {
                add_set(entry, set, &mut items);
            }
        }
        items.extend(owners::not_followed(self, loaded));
        items.extend(files::unread(self, loaded, &items));
        items
    }
}

fn add_set(entry: &SetEntry, set: Option<&CoveredSet>, items: &mut Vec<CoverageItem>) {
    let (status, finding) = match set {
        Some(CoveredSet { set, .. }) if set.is_unbuilt() => {
            let mut problems = set.own_problems();
            let problem =
                problems.find(|it| matches!(it.rule, Rule::UncheckedSet | Rule::BuildFailed));
            (
                unbuilt(set),
                problem.map(|problem| problem.location.clone()),
            )
        }
        Some(CoveredSet {
            guessed: Some(cause),
            ..
        }) => (CoverageStatus::Unchecked((*cause).to_owned()), None),
        Some(_) => (CoverageStatus::Checked, None),
        None => match entry.built.get().and_then(|built| built.set.as_ref().err()) {
            Some(Error::NoManifests(..)) if uses_plugin(entry) => {
                (CoverageStatus::Unchecked(BY_PLUGIN.to_owned()), None)
            }
            Some(Error::RendersNothing { .. } | Error::NoManifests(..)) => {
                (CoverageStatus::PassedOver(Reason::RendersNothing), None)
            }
            _ => (
                CoverageStatus::Unchecked("it cannot be read".to_owned()),
                None,
            ),
        },
    };
    let owner = entry.owner.as_deref();
    for (argument, path) in entry.settings.paths.iter().enumerate() {
        let path = match owner {
            Some(owner) if owner.parts[argument].is_synced => &owner.object.source.path,
            _ => path,
        };
        let owner = owner.map(|owner| owner_title(&owner.object, &owner.title));
        items.push(CoverageItem {
            path: path.clone(),
            owner,
            status: status.clone(),
            finding: finding.clone(),
        });
    }
}

/// A plugin may make objects of any file.
fn uses_plugin(entry: &SetEntry) -> bool {
    let mut parts = entry.owner.iter().flat_map(|owner| &owner.parts);
    parts.any(|part| argocd::uses_plugin(&part.pointer))
}

fn unbuilt(set: &Set) -> CoverageStatus {
    let cause = set
        .rendering
        .as_ref()
        .and_then(|rendering| rendering.unchecked_cause.as_deref());
    let cause = cause.or(set.failure_by_guess().map(AvoidableFailure::cause));
    CoverageStatus::Unchecked(cause.unwrap_or("its build fails").to_owned())
}
