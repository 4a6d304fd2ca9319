//! An owner in its place in the repository: below which parent, in which tree, and with which
//! folders.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::argocd::BuildOptions;
use super::{Owner, OwnerKind, OwnerTree, Pointer};
use crate::base::source::{Location, Source};
use crate::kube::manifest::SharedObject;
use crate::yaml::Node;

/// The position of an owner among those of its repository. A parent comes before its children.
pub type OwnerId = usize;

#[derive(Clone, Debug)]
pub struct Deployed {
    pub id: OwnerId,
    /// The owner of the set that holds it. None for a root.
    pub parent: Option<OwnerId>,
    pub tree: OwnerTree,
    /// With the values that its parent's build gives it, and the places of the file that it is
    /// written in.
    pub object: SharedObject,
    pub owner: Owner,
    /// Whether `object` is as a build leaves it, rather than as it is written.
    pub is_built: bool,
    /// Absolute: for a root that was built, the folder of that kustomization or chart.
    pub built_in: Option<PathBuf>,
    /// One for each PATH of its set. Empty if none of its pointers can be followed.
    pub parts: Vec<Part>,
    /// How many of its pointers cannot be followed. The set lacks their objects.
    pub unseen_pointers: usize,
    pub values_patches: Vec<ValuesPatch>,
}

/// A patch of a parent's build that names one HelmRelease, and sets values of it.
#[derive(Clone, Debug)]
pub struct ValuesPatch {
    pub name: String,
    /// Empty for any.
    pub namespace: String,
    pub source: Arc<Source>,
    pub values: Node,
}

/// The folder that one pointer leads to.
#[derive(Clone, Debug)]
pub struct Part {
    pub pointer: Pointer,
    /// Absolute.
    pub folder: PathBuf,
    /// Absolute: the folder that its source's artifact is made from.
    pub source_root: PathBuf,
    /// Whether the folder is a chart that `kubeorder sync` fetched.
    pub is_synced: bool,
    /// What to call such a chart in place of its folder: `NAME@VERSION`.
    pub synced_name: Option<String>,
    pub ignore: IgnorePatterns,
    /// For a source that Argo CD builds itself, where the repository shows them.
    pub build_options: Option<BuildOptions>,
    /// Absolute: the folders that its source includes from other repositories.
    pub included: Vec<PathBuf>,
    /// The subfolders that another owner applies, as the user sees them.
    pub delegated: Vec<PathBuf>,
}

/// What keeps files out of the artifact of a Flux source.
#[derive(Clone, Debug, Default)]
pub struct IgnorePatterns {
    /// The source's `spec.ignore`.
    pub of_source: Option<String>,
    /// Where the source is a git repository with any pattern to ignore, one place that has such a
    /// pattern. Flux then drops its default exclusions.
    pub first_pattern: Option<Location>,
}

impl Deref for Deployed {
    type Target = Owner;

    fn deref(&self) -> &Owner {
        &self.owner
    }
}

impl Deployed {
    /// Whether its author could have put `provider` first, and has not. That takes `dependsOn`
    /// between Flux Kustomizations, and sync waves between the Applications of one parent.
    pub fn should_wait_for(&self, provider: &Self) -> bool {
        match (&self.kind, &provider.kind) {
            _ if self.tree.is_switched_off => false,
            (OwnerKind::Kustomization(_), OwnerKind::Kustomization(_)) => {
                // A ResourceSet is ordered by the objects that it waits for, which is not followed.
                self.title != provider.title && self.templates().or(provider.templates()).is_none()
            }
            (OwnerKind::Application(own), OwnerKind::Application(other)) => {
                self.parent.is_some() && self.parent == provider.parent && other.wave > own.wave
            }
            _ => false,
        }
    }

    /// Whether the file comes from a chart that `kubeorder sync` fetched, and so is none that the
    /// user can edit. With only such charts, that holds for all of the set.
    pub fn is_synced_at(&self, file: &Path) -> bool {
        let mut synced = self.parts.iter().filter(|part| part.is_synced);
        synced.clone().count() == self.parts.len()
            || synced.any(|part| file.starts_with(&part.folder))
    }

    /// Whether the two give the same set, from the same files.
    pub fn renders_like(&self, other: &Self) -> bool {
        self.asks_same_as(other)
            && self.parts.len() == other.parts.len()
            && self
                .parts
                .iter()
                .zip(&other.parts)
                .all(|(own, other)| own.reads_like(other))
    }
}

impl Part {
    /// A file of a synced chart, below the chart's name and version. Its place in the cache means
    /// nothing to a reader. None for any other file.
    pub fn shown_path(&self, file: &Path) -> Option<PathBuf> {
        let name = self.synced_name.as_ref()?;
        Some(Path::new(name).join(file.strip_prefix(&self.folder).ok()?))
    }

    fn reads_like(&self, other: &Self) -> bool {
        self.folder == other.folder
            && self.build_options == other.build_options
            && self.included == other.included
            && self.pointer.values_files == other.pointer.values_files
            && self.pointer.ignores_missing_values_files
                == other.pointer.ignores_missing_values_files
            && self.ignore.of_source == other.ignore.of_source
            && self.ignore.first_pattern.is_some() == other.ignore.first_pattern.is_some()
    }
}
