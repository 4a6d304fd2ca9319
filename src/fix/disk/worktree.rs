//! What `fix` learns from the disk and from git. Each fact is looked up when it is first needed,
//! and then kept.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::git::{self, GitRules};
use super::pins::Pins;
use super::sops::CreationRules;
use super::{real, real_folder};
use crate::base::mutex::lock;
use crate::fix::{Difference, Obstacle};
use crate::system;
use crate::system::git::repository_root;

/// All sets of a run share one. Make another once files have changed.
pub struct Worktree {
    /// The real path of the folder that the user works in.
    here: PathBuf,
    max_entries: usize,
    /// By the root of the tree that was searched. None for a tree that is too large.
    references: Mutex<FxHashMap<PathBuf, Option<Arc<Pins>>>>,
    /// By the root of the repository.
    gits: Mutex<FxHashMap<PathBuf, Result<GitRules, Obstacle>>>,
    sops: Mutex<CreationRules>,
    /// By the path as it was asked for. The planner asks about the same names in every trial.
    treatments: Mutex<FxHashMap<PathBuf, Arc<PathTreatment>>>,
}

/// How git and SOPS treat a file because of its path.
#[derive(Default)]
pub struct PathTreatment {
    pub is_ignored: bool,
    /// Those of [`git::ATTRIBUTES`], in that order. Empty outside a repository.
    attributes: Vec<Vec<u8>>,
    sops_rules: Vec<usize>,
}

impl PathTreatment {
    pub fn difference_to(&self, new: &PathTreatment) -> Option<Difference> {
        match (self.is_ignored, new.is_ignored) {
            (false, true) => return Some(Difference::BecomesIgnored),
            (true, false) => return Some(Difference::NoLongerIgnored),
            _ => {}
        }
        let values = self.attributes.iter().zip(&new.attributes);
        for (attribute, (old_value, new_value)) in git::ATTRIBUTES.into_iter().zip(values) {
            if old_value != new_value {
                return Some(Difference::GitAttribute(attribute));
            }
        }
        if self.sops_rules != new.sops_rules {
            return Some(Difference::SopsRule);
        }
        None
    }
}

impl Worktree {
    /// For making changes: it searches a tree of any size for links.
    pub fn new(here: &Path) -> Self {
        Self {
            here: real_folder(here),
            max_entries: usize::MAX,
            references: Mutex::default(),
            gits: Mutex::default(),
            sops: Mutex::default(),
            treatments: Mutex::default(),
        }
    }

    /// For the names in a finding's help, which are not worth a long search.
    pub fn for_advice(here: &Path) -> Self {
        Self {
            max_entries: 100_000,
            ..Self::new(here)
        }
    }

    /// The tree in which to look for what refers to the files of a real `folder`.
    ///
    /// It is the user's repository, which also covers a submodule, or else the repository of the
    /// folder. Outside any, it is the folder that the user works in, or else the folder itself.
    pub fn root_above<'a>(&'a self, folder: &'a Path) -> &'a Path {
        if let Some(root) = repository_root(&self.here)
            && is_tree_around(root, folder)
        {
            root
        } else if let Some(root) = repository_root(folder) {
            root
        } else if is_tree_around(&self.here, folder) {
            &self.here
        } else {
            folder
        }
    }

    /// What the links and kustomizations around a real `folder` refer to.
    pub(super) fn references_around(&self, folder: &Path) -> Result<Arc<Pins>, Obstacle> {
        let root = self.root_above(folder);
        let mut references = lock(&self.references);
        let pins = references
            .entry(root.to_owned())
            .or_insert_with(|| Pins::of_references_below(root, self.max_entries).map(Arc::new));
        pins.clone().ok_or(Obstacle::TreeTooLarge)
    }

    pub(super) fn treatment(&self, file: &Path) -> Result<Arc<PathTreatment>, Obstacle> {
        if let Some(known) = lock(&self.treatments).get(file) {
            return Ok(Arc::clone(known));
        }
        let treatment = Arc::new(self.look_up_treatment(file)?);
        lock(&self.treatments).insert(file.to_owned(), Arc::clone(&treatment));
        Ok(treatment)
    }

    fn look_up_treatment(&self, file: &Path) -> Result<PathTreatment, Obstacle> {
        let file = real(file);
        let sops_rules = lock(&self.sops).covering(&file);
        let Some(root) = file
            .ancestors()
            .skip(1)
            .find(|folder| is_repository(folder))
        else {
            return Ok(PathTreatment {
                sops_rules,
                ..PathTreatment::default()
            });
        };
        let mut gits = lock(&self.gits);
        let git = gits
            .entry(root.to_owned())
            .or_insert_with(|| GitRules::open(root).map_err(|error| git_failed(&error)));
        let git = git.as_mut().map_err(|failure| failure.clone())?;
        let name = file.strip_prefix(root).unwrap_or(&file);
        Ok(PathTreatment {
            is_ignored: git.ignores(name).map_err(|error| git_failed(&error))?,
            attributes: git.attributes(name).map_err(|error| git_failed(&error))?,
            sops_rules,
        })
    }
}

/// Whether `root` holds `folder`, and is not the whole file system.
fn is_tree_around(root: &Path, folder: &Path) -> bool {
    folder.starts_with(root) && root.parent().is_some()
}

fn git_failed(error: &io::Error) -> Obstacle {
    Obstacle::GitFailed(system::reason(error))
}

/// In a linked worktree or a submodule, `.git` is a file. Git passes over a `.git` folder that has
/// no `HEAD`.
fn is_repository(folder: &Path) -> bool {
    folder.join(".git").is_file() || folder.join(".git/HEAD").exists()
}
