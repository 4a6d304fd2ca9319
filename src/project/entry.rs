//! A set before it is loaded: where it is, with which settings, and what renders it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::load::walk::{self, Walked};
use super::load::{BuiltSet, Survey};
use crate::config::Settings;
use crate::owners::Deployed;
use crate::render::Renderer;
use crate::set::Applier;
use crate::set::graph::SetId;
use crate::system::{Error, Files};

pub struct SetEntry {
    pub settings: Settings,
    pub owner: Option<Arc<Deployed>>,
    /// False for a set that is read only for what it provides to the others.
    pub is_selected: bool,
    /// Whether it was found, rather than named by the user.
    pub(super) is_discovered: bool,
    /// The applier and the evidence for it, where discovery saw that in files which are not in the
    /// set.
    pub(super) found_as: Option<(Applier, String)>,
    /// Whether its PATHs are copied into one folder before they are applied.
    pub(super) is_merged: bool,
    /// Whether the owner may not mean this folder: it names only a repository's root, or its
    /// applier does not fit the folder. Such an owner is used only if the user asks for its
    /// applier.
    pub(super) is_doubtful: bool,
    /// The sets that the config puts directly before it.
    pub(super) after: Vec<SetId>,
    /// One for each PATH: None for plain files.
    pub(super) renderers: Vec<Option<Renderer>>,
    pub(super) survey: OnceLock<Survey>,
    pub(super) built: OnceLock<BuiltSet>,
    plain_files: OnceLock<Result<Walked, Error>>,
}

/// What tells a set from the others, also in another reading of the repository. Its paths are
/// absolute.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SetIdentity {
    /// The title of its owner. A generated Application stays the same one, whichever ApplicationSet
    /// makes it.
    pub(super) owner: Option<String>,
    /// The folder of the root owners that it is deployed from.
    pub(super) tree: Option<Arc<Path>>,
    pub(super) paths: Vec<PathBuf>,
}

impl SetEntry {
    pub(super) fn named(settings: Settings, owner: Option<Arc<Deployed>>, files: &Files) -> Self {
        Self {
            is_discovered: false,
            ..Self::discovered(settings, owner, files)
        }
    }

    pub(super) fn discovered(
        settings: Settings,
        owner: Option<Arc<Deployed>>,
        files: &Files,
    ) -> Self {
        Self {
            renderers: renderers(&settings, owner.as_deref(), files),
            settings,
            owner,
            is_selected: true,
            is_discovered: true,
            found_as: None,
            is_merged: false,
            is_doubtful: false,
            after: Vec::new(),
            survey: OnceLock::new(),
            built: OnceLock::new(),
            plain_files: OnceLock::new(),
        }
    }

    /// Whether its owner counts, under the applier that the user asked for.
    pub(super) fn is_applied_by(&self, asked: Option<Applier>) -> bool {
        self.owner.as_ref().is_some_and(|owner| {
            asked.map_or(!self.is_doubtful, |asked| asked == Applier::of(owner))
        })
    }

    /// Whether the set is applied at all.
    pub(super) fn is_deployed(&self) -> bool {
        self.owner
            .as_ref()
            .is_none_or(|owner| !owner.tree.is_switched_off)
    }

    /// Discovery can pick a folder that turns out to have no objects. That is not an error.
    pub fn may_be_empty(&self, error: &Error) -> bool {
        self.is_discovered && matches!(error, Error::RendersNothing { .. } | Error::NoManifests(..))
    }

    pub fn has_chart(&self) -> bool {
        self.renderers.iter().flatten().any(Renderer::is_helm)
    }

    pub fn identity(&self, files: &Files) -> SetIdentity {
        let owner = self.owner.as_deref();
        SetIdentity {
            owner: owner.map(|owner| match owner.application() {
                Some(_) => format!(
                    "Application {}/{}",
                    owner.object.namespace, owner.shown_name
                ),
                None => owner.title.clone(),
            }),
            tree: owner.map(|owner| Arc::clone(&owner.tree.folder)),
            paths: self
                .settings
                .paths
                .iter()
                .map(|path| files.absolute(path))
                .collect(),
        }
    }

    /// Whether the two are rendered in the same way. They then differ only if something that they
    /// read does.
    pub fn renders_like(&self, other: &Self) -> bool {
        let has_same_owner = match (&self.owner, &other.owner) {
            (Some(own), Some(other)) => own.renders_like(other),
            (own, other) => own.is_none() && other.is_none(),
        };
        has_same_owner && self.settings.render_like(&other.settings)
    }

    /// The PATHs that no program renders, each with its position among all.
    pub(super) fn plain_paths(&self) -> impl Iterator<Item = (usize, &Path)> {
        let paths = self.settings.paths.iter().map(PathBuf::as_path).enumerate();
        paths.filter(|(argument, _)| self.renderers[*argument].is_none())
    }

    /// The files of those PATHs. They are walked once, since one of them may be standard input.
    pub(super) fn plain_files(&self, files: &Files) -> Result<&Walked, Error> {
        if self.plain_files.get().is_none() {
            let is_for_flux = self
                .owner
                .as_deref()
                .is_some_and(|owner| owner.kustomization().is_some());
            let _ = self.plain_files.set(walk::paths(
                self.plain_paths(),
                &self.settings,
                is_for_flux,
                files,
            ));
        }
        self.plain_files.wait().as_ref().map_err(Error::clone)
    }
}

/// What renders each PATH. An owner has a say in that.
pub(super) fn renderers(
    settings: &Settings,
    owner: Option<&Deployed>,
    files: &Files,
) -> Vec<Option<Renderer>> {
    let applier = owner.map(|owner| Applier::of(owner)).or(settings.applier);
    let mut renderers = Vec::new();
    for (argument, path) in settings.paths.iter().enumerate() {
        let pointer = owner
            .and_then(|owner| owner.parts.get(argument))
            .map(|part| &part.pointer);
        renderers.push(Renderer::of(path, applier, pointer, files));
    }
    renderers
}
