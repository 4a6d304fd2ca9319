//! A set before it is loaded: where it is, with which settings, and what renders it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::load::walk::{self, Walked};
use crate::config::Settings;
use crate::render::Renderer;
use crate::set::graph::SetId;
use crate::set::owner::{ClusterId, Owner};
use crate::set::{Applier, Set};
use crate::system::{Error, Files};

pub struct Entry {
    pub settings: Settings,
    pub owner: Option<Arc<Owner>>,
    /// False for a set that is read only for what it provides to the others.
    pub is_selected: bool,
    /// Whether it was found, rather than named by the user.
    pub is_discovered: bool,
    /// The applier and the evidence for it, where discovery saw that in files which are not in the set.
    pub found_as: Option<(Applier, String)>,
    /// Whether its PATHs are copied into one folder before they are applied.
    pub is_merged: bool,
    /// Whether the owner may not mean this folder: it names only a repository's root, or its applier does not fit the
    /// folder. Such an owner is used only if the user asks for its applier.
    pub is_doubtful: bool,
    /// The set, if it was built in order to follow the owners in it.
    pub built: OnceLock<Set>,
    /// Why it gave no set, once that was tried.
    pub failure: OnceLock<Error>,
    /// The sets that the config puts directly before it.
    pub after: Vec<SetId>,
    /// One for each PATH: None for plain files.
    pub renderers: Vec<Option<Renderer>>,
    plain_files: OnceLock<Result<Walked, Error>>,
}

impl Entry {
    pub fn new(settings: Settings) -> Self {
        Self { is_discovered: false, ..Self::discovered(settings, None) }
    }

    pub fn discovered(settings: Settings, owner: Option<Arc<Owner>>) -> Self {
        let (after, built, renderers, plain_files) = Default::default();
        let (is_selected, is_discovered, is_doubtful) = (true, true, false);
        let mut entry = Self {
            settings,
            owner: None,
            is_selected,
            is_discovered,
            found_as: None,
            is_merged: false,
            is_doubtful,
            built,
            failure: OnceLock::new(),
            after,
            renderers,
            plain_files,
        };
        entry.set_owner(owner);
        entry
    }

    /// An owner has a say in what renders the set.
    pub fn set_owner(&mut self, owner: Option<Arc<Owner>>) {
        let renderer = |path: &PathBuf| Renderer::of(path, self.settings.applier, owner.as_deref());
        let renderers: Vec<_> = self.settings.paths.iter().map(renderer).collect();
        // Standard input can be walked only once, so what was walked is kept where it still holds.
        if !renderers.iter().map(Option::is_some).eq(self.renderers.iter().map(Option::is_some)) {
            self.plain_files = OnceLock::new();
        }
        (self.owner, self.renderers) = (owner, renderers);
    }

    /// Whether its owner counts, under the applier that the user asked for.
    pub fn is_applied_by(&self, asked: Option<Applier>) -> bool {
        self.owner.as_ref().is_some_and(|owner| asked.map_or(!self.is_doubtful, |asked| asked == owner.applier))
    }

    /// Leaves these absolute paths out of the set. Plain files are walked again, but a finished rendering is kept.
    pub fn skip(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        self.settings.skip.extend(paths);
        self.plain_files.take();
        if self.built.get().is_some_and(|set| !set.is_rendered()) {
            self.built.take();
        }
    }

    /// Whether its rendering depends on what is in the cluster by then.
    pub fn reads_cluster(&self) -> bool {
        self.has_chart()
            || self.owner.as_ref().is_some_and(|owner| owner.spec["postBuild"].get("substituteFrom").is_some())
    }

    pub fn has_chart(&self) -> bool {
        self.renderers.iter().flatten().any(Renderer::is_helm)
    }

    /// What tells it from the other sets, also after the repository is opened anew.
    pub fn identity(&self) -> (Vec<PathBuf>, Option<(ClusterId, String, String)>) {
        let owner = self.owner.as_ref().map(|owner| (owner.cluster, owner.object.to_string(), owner.name.clone()));
        (self.settings.paths.clone(), owner)
    }

    /// The PATHs that no program renders, each with its position among all.
    pub fn plain_paths(&self) -> impl Iterator<Item = (usize, &Path)> {
        let paths = self.settings.paths.iter().map(PathBuf::as_path).enumerate();
        paths.filter(|(argument, _)| self.renderers[*argument].is_none())
    }

    /// The files of those PATHs. They are walked once, since one of them may be standard input.
    pub fn plain_files(&self, files: &Files) -> Result<&Walked, Error> {
        let walked = self.plain_files.get_or_init(|| walk::paths(self.plain_paths(), &self.settings, files));
        walked.as_ref().map_err(Error::clone)
    }
}
