//! What to check, and against what. Settings come in layers: the top of the config, the set's
//! cluster, its own entry, the flags.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobSet;
use rustc_hash::FxHashSet;

use crate::base::paths::absolute;
use crate::base::source::file_name;
use crate::kube::needs::Declaration;
use crate::kube::target::{OpenShiftVersion, Platform, Version};
use crate::set::Applier;
use crate::set::existing::NamePattern;
use crate::set::placeholders::Placeholders;

/// What the command line says. The default is no PATH and no flag.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub paths: Vec<PathBuf>,
    /// Whether the paths are files that changed, rather than a set.
    pub changed: bool,
    /// Whether the changed files make a commit, so that a file which git does not track counts as
    /// absent.
    pub is_commit: bool,
    /// The paths of the set as they were before the change.
    pub previous: Vec<PathBuf>,
    /// The git revision to compare with.
    pub since: Option<String>,
    /// Whether to keep to the sets that the change since that revision bears on.
    pub only_change: bool,
    /// Absolute: files whose owners are known to be deployed no longer, though nothing in the files
    /// says so.
    pub switched_off: Vec<PathBuf>,
    /// The names of the clusters to keep to. Empty for all.
    pub clusters: Vec<String>,
    pub config: Option<PathBuf>,
    pub no_baseline: bool,
    pub caches_renderings: bool,
    /// Whether the sets that hold owners are built, in order to follow them. If not, owners count
    /// as written.
    pub programs: Programs,
    pub layer: SettingsLayer,
}

/// The settings of one set, with all layers applied.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub paths: Vec<PathBuf>,
    /// None picks from the evidence, here and in `platform`.
    pub applier: Option<Applier>,
    pub platform: Option<Platform>,
    pub version: Option<Version>,
    /// None unless the platform is OpenShift.
    pub openshift_version: Option<OpenShiftVersion>,
    pub existing: Vec<PathBuf>,
    pub existing_names: Vec<NamePattern>,
    /// Folders of JSON schemas, and OpenAPI dumps.
    pub schemas: Vec<PathBuf>,
    /// Files and folders to leave out, matched against absolute paths.
    pub exclude: Arc<GlobSet>,
    /// More to leave out, by absolute path: what discovery found in the set's folder and gave to
    /// another set or to none.
    pub skip: FxHashSet<PathBuf>,
    pub declarations: Vec<Declaration>,
    pub placeholders: Placeholders,
    /// For objects that name none: kubectl's `-n`, or a Helm release's namespace.
    pub namespace: Option<String>,
    pub release_name: Option<String>,
    /// None goes by the repository's scripts.
    pub is_server_side: Option<bool>,
    /// Helm values files.
    pub values: Vec<PathBuf>,
    /// The variables of Flux whose values only the cluster has.
    pub variables: BTreeMap<String, String>,
}

impl Settings {
    /// True if both settings make the same objects of the same files.
    pub fn render_like(&self, other: &Self) -> bool {
        self.paths == other.paths
            && self.applier == other.applier
            && self.namespace == other.namespace
            && self.release_name == other.release_name
            && self.values == other.values
            && self.variables == other.variables
            && self.platform == other.platform
            && self.version == other.version
    }

    /// Whether a walk from `top` never gets to this file or folder.
    pub fn leaves_out_below(&self, top: &Path, path: &Path) -> bool {
        path.ancestors()
            .take_while(|above| *above != top)
            .any(|above| self.leaves_out(above))
    }

    /// Whether a walk of the set's folders passes this file or folder by.
    pub fn leaves_out(&self, path: &Path) -> bool {
        let name = file_name(path);
        if name == ".git" || name.starts_with(".kubeorder") {
            return true;
        }
        if self.exclude.is_empty() && self.skip.is_empty() {
            return false;
        }
        let path = absolute(path);
        self.skip.contains(&path) || self.exclude.is_match(&path)
    }
}

#[derive(Clone, Debug, Default)]
#[expect(
    clippy::option_option,
    reason = "the inner option is the value of the same field of `Settings`"
)]
pub struct SettingsLayer {
    /// `Some(None)` is `auto`, here and in `platform`.
    pub applier: Option<Option<Applier>>,
    pub platform: Option<Option<Platform>>,
    pub version: Option<Version>,
    /// Stands for a `platform` and a `version`, where this layer gives none.
    pub openshift_version: Option<OpenShiftVersion>,
    pub namespace: Option<String>,
    pub release_name: Option<String>,
    pub is_server_side: Option<bool>,
    pub existing: Vec<PathBuf>,
    pub existing_names: Vec<NamePattern>,
    pub schemas: Vec<PathBuf>,
    pub values: Vec<PathBuf>,
    pub variables: BTreeMap<String, String>,
}

impl SettingsLayer {
    /// The single values that a cluster may set too. They can be laid over again, as a list cannot.
    pub fn choices(&self) -> Self {
        Self {
            applier: self.applier,
            platform: self.platform,
            version: self.version,
            openshift_version: self.openshift_version,
            ..Self::default()
        }
    }

    /// A single value replaces the one below it, and a list is added to.
    pub fn over(&self, mut below: Settings) -> Settings {
        below.applier = self.applier.unwrap_or(below.applier);
        let release = self.openshift_version;
        below.platform = self
            .platform
            .unwrap_or(release.map(|_| Platform::OpenShift).or(below.platform));
        below.version = self
            .version
            .or(release.map(|release| release.kubernetes))
            .or(below.version);
        below.openshift_version = if below.platform == Some(Platform::OpenShift) {
            release.or(below.openshift_version)
        } else {
            None
        };
        below.namespace = self.namespace.clone().or(below.namespace);
        below.release_name = self.release_name.clone().or(below.release_name);
        below.is_server_side = self.is_server_side.or(below.is_server_side);
        below.existing.extend_from_slice(&self.existing);
        below.existing_names.extend_from_slice(&self.existing_names);
        below.schemas.extend_from_slice(&self.schemas);
        below.values.extend_from_slice(&self.values);
        below.variables.extend(self.variables.clone());
        below
    }
}

/// Whether loading may run kustomize or Helm, which can be slow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Programs {
    #[default]
    Run,
    /// Only find out what they would read.
    Skip,
    /// Run them a second time, to see what differs from the first.
    Repeat,
}
