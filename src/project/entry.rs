//! A set before it is loaded: where it is, with which settings, and what renders it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::load::walk::{self, Walked};
use super::load::{BuiltSet, Survey};
use crate::base::source::file_name;
use crate::config::Settings;
use crate::kube::target::Platform;
use crate::owners::{Cluster, ClusterNaming, Deployed, OwnerTree, SetPlace};
use crate::render::{Renderer, kustomization};
use crate::set::copied::PartlyCopied;
use crate::set::graph::SetId;
use crate::set::{Applier, Set};
use crate::system::{Error, Files};

pub struct SetEntry {
    pub settings: Settings,
    pub owner: Option<Arc<Deployed>>,
    /// None where nothing tells which cluster the set goes to.
    pub cluster: Option<Cluster>,
    /// Whether `settings` has those that the config gives its cluster.
    pub(super) has_cluster_settings: bool,
    /// For a set with no owner, the tree whose roots it renders.
    pub(super) tree_of_roots: Option<OwnerTree>,
    /// See [`Set::ci_values`].
    pub ci_values: Option<PathBuf>,
    /// Its position among the config's sets.
    pub(super) configured: Option<usize>,
    /// False for a set that is read only for what it provides to the others.
    pub is_selected: bool,
    /// Whether it was found, rather than named by the user.
    pub(super) is_discovered: bool,
    /// Whether it is one of the matches of a glob in the config.
    pub(super) is_match: bool,
    /// Whether the change takes all its objects away. It is then a set like any other, so that their
    /// removal is checked.
    pub(super) is_emptied: bool,
    /// The applier and the evidence for it, where discovery saw that in files which are not in the
    /// set.
    pub(super) found_as: Option<(Applier, String)>,
    /// Whether its PATHs are copied into one folder before they are applied.
    pub(super) is_merged: bool,
    pub(super) partly_copied: Vec<PartlyCopied>,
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
    pub(super) roots: Option<Arc<Path>>,
    /// What tells it from the other sets of the same roots, or of the same folder: the name that the
    /// config or a values file gives their cluster.
    pub(super) variant: Option<Arc<str>>,
    pub(super) paths: Vec<PathBuf>,
    /// The name and the text of its file of `ci/`. No release is ever upgraded from one version of such
    /// a file to another.
    pub(super) ci_values: Option<(String, String)>,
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
            cluster: None,
            has_cluster_settings: false,
            tree_of_roots: None,
            ci_values: None,
            configured: None,
            is_selected: true,
            is_discovered: true,
            is_match: false,
            is_emptied: false,
            found_as: None,
            is_merged: false,
            partly_copied: Vec::new(),
            is_doubtful: false,
            after: Vec::new(),
            survey: OnceLock::new(),
            built: OnceLock::new(),
            plain_files: OnceLock::new(),
        }
    }

    /// The same set under other settings, with nothing of it loaded yet.
    pub(super) fn with_settings(&self, settings: Settings, files: &Files) -> Self {
        Self {
            cluster: self.cluster.clone(),
            has_cluster_settings: self.has_cluster_settings,
            tree_of_roots: self.tree_of_roots.clone(),
            ci_values: self.ci_values.clone(),
            configured: self.configured,
            is_selected: self.is_selected,
            is_discovered: self.is_discovered,
            is_match: self.is_match,
            found_as: self.found_as.clone(),
            is_merged: self.is_merged,
            partly_copied: self.partly_copied.clone(),
            is_doubtful: self.is_doubtful,
            after: self.after.clone(),
            ..Self::discovered(settings, self.owner.clone(), files)
        }
    }

    /// Sets the platform, and forgets what was loaded for another.
    pub(super) fn set_platform(&mut self, platform: Platform) {
        self.settings.platform = Some(platform);
        self.built.take();
        // No other survey is ever taken for the set itself.
        if self.survey.get().is_some_and(|survey| survey.is_complete) {
            self.survey.take();
        }
    }

    /// The set, if it has been built and gave its objects.
    pub(super) fn built_set(&self) -> Option<&Set> {
        let set = self.built.get()?.set.as_ref().ok()?;
        if set.is_unbuilt() { None } else { Some(set) }
    }

    pub(super) fn place(&self) -> SetPlace<'_> {
        SetPlace {
            cluster: self.cluster.as_ref(),
            tree: self.tree(),
        }
    }

    pub(super) fn tree(&self) -> Option<&OwnerTree> {
        match &self.owner {
            Some(owner) => Some(&owner.tree),
            None => self.tree_of_roots.as_ref(),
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

    /// Discovery or a glob can pick a folder that turns out to have no objects. That is not an error.
    pub fn may_be_empty(&self, error: &Error) -> bool {
        (self.is_discovered || self.is_match)
            && matches!(error, Error::RendersNothing { .. } | Error::NoManifests(..))
    }

    /// Has the set loaded again if it was found to be empty, this time as a set with no objects.
    pub(super) fn keep_if_emptied(&mut self) {
        let error = self.built.get().and_then(|built| built.set.as_ref().err());
        if error.is_some_and(|error| self.may_be_empty(error)) {
            self.is_emptied = true;
            self.survey.take();
            self.built.take();
        }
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
            roots: owner.map(|owner| Arc::clone(&owner.tree.folder)),
            variant: match (self.tree(), &self.cluster) {
                (Some(tree), _) => tree.cluster_name.clone(),
                (None, Some(cluster)) if cluster.naming == ClusterNaming::Roots => {
                    Some(Arc::clone(&cluster.name))
                }
                (None, _) => None,
            },
            ci_values: self.ci_values.as_deref().map(|path| {
                let text = files.source(path).map(|it| it.text.clone());
                (file_name(path).to_owned(), text.unwrap_or_default())
            }),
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
        has_same_owner
            && self.cluster == other.cluster
            && self.settings.render_like(&other.settings)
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
        let renderer = Renderer::of(path, applier, pointer, files);
        // Discovery leaves out the kustomization of a folder whose files it means one by one.
        let own_file = files.absolute(path).join(kustomization::FILE_NAMES[0]);
        renderers.push(renderer.filter(|_| !settings.skip.contains(&own_file)));
    }
    renderers
}
