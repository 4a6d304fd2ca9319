//! The Argo CD Application, the Flux Kustomization or the HelmRelease that applies a set.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::Glob;

use super::Applier;
pub use super::clusters::ClusterId;
use super::kustomizations::{FluxKustomizations, is_flux_kustomization};
use crate::base::source::Location;
use crate::kube::kind::{APPLICATION_SET, HELM_RELEASE};
use crate::kube::manifest::hooks::wave;
use crate::kube::manifest::{Object, SharedObject};
use crate::yaml::Node;

/// Stands in an ApplicationSet's template for a parameter that only a cluster knows. It is valid as a name.
pub const UNKNOWN: &str = "kubeorder-unknown";

/// Unique within the repository. One object makes several owners if it points at several folders.
pub type OwnerId = usize;

#[derive(Clone, Debug)]
pub struct Owner {
    pub id: OwnerId,
    /// The owner of the set that holds it.
    pub parent: Option<OwnerId>,
    pub cluster: ClusterId,
    /// With the values that its parent's build gives it, and the places of the file that it is written in.
    pub object: SharedObject,
    /// For an ApplicationSet, that of the Application that it generates.
    pub name: String,
    pub applier: Applier,
    /// For an ApplicationSet, that of its template, filled in.
    pub spec: Node,
    /// The part of `spec` that holds the path, and says how to render it.
    pub source: Node,
    /// Argo CD's destination, or Flux's target.
    pub namespace: Option<String>,
    /// Whether some of its settings are known only in a cluster.
    pub is_partial: bool,
    /// Whether its folder is a chart that `kubeorder sync` fetched.
    pub is_synced: bool,
    /// Absolute: the folder that its source's artifact is made from.
    pub source_root: PathBuf,
    /// The `spec.ignore` of its Flux source.
    pub ignore: Option<IgnorePatterns>,
    /// Where its Flux source is a git repository with any pattern to ignore, one place that has such a pattern. Flux then
    /// drops its default exclusions.
    pub first_pattern: Option<Location>,
    /// Tells what a patch may yet give to an owner that is known only as it is written.
    pub kustomizations: Arc<FluxKustomizations>,
    /// The subfolders that another owner applies.
    pub delegated: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct IgnorePatterns {
    /// Absolute: where the patterns start.
    pub root: PathBuf,
    pub patterns: String,
}

impl Owner {
    /// "Kustomization flux-system/apps". For an ApplicationSet, it names the Application that is generated.
    pub fn title(&self) -> String {
        title(&self.object, &self.name)
    }

    /// The part of its spec that adds to a kustomize build.
    pub fn overrides(&self) -> &Node {
        if self.applier == Applier::Flux { &self.spec } else { &self.source["kustomize"] }
    }

    /// Whether its author could have put `provider` first, and has not. That takes `dependsOn` between Flux
    /// Kustomizations, and sync waves between the Applications of one parent.
    pub fn should_wait_for(&self, provider: &Owner) -> bool {
        match (self.applier, provider.applier) {
            _ if self.cluster.is_switched_off => false,
            (Applier::Flux, Applier::Flux) => self.object.to_string() != provider.object.to_string(),
            (Applier::ArgoCd, Applier::ArgoCd) => {
                self.parent.is_some() && self.parent == provider.parent && wave(&provider.object) > wave(&self.object)
            }
            _ => false,
        }
    }

    /// Whether it deploys to another cluster than the one that its controller runs in.
    pub fn is_remote(&self) -> bool {
        self.destination().is_some_and(|(_, cluster)| !cluster.is_empty())
    }

    /// Whether the two are sure to deploy to different clusters. One cluster has both a name and an address.
    pub fn has_other_destination(&self, other: &Owner) -> bool {
        self.destination().zip(other.destination()).is_some_and(|((way, own), (other_way, other))| {
            own != other && (way == other_way || own.is_empty() || other.is_empty())
        })
    }

    /// The key that names its cluster, and the value, which is empty for the controller's own. None if unknown.
    fn destination(&self) -> Option<(&str, &str)> {
        let (destination, kube_config) = (&self.spec["destination"], &self.spec["kubeConfig"]);
        let named = [
            ("name", &destination["name"]),
            ("server", &destination["server"]),
            ("secretRef", &kube_config["secretRef"]["name"]),
            ("configMapRef", &kube_config["configMapRef"]["name"]),
        ];
        match named.into_iter().map(|(key, value)| (key, value.text())).find(|(_, value)| !value.is_empty()) {
            Some((_, value)) if value.contains(UNKNOWN) || value.contains(['{', '$']) => None,
            Some((_, value)) if value == "in-cluster" || value.contains("//kubernetes.default") => Some(("", "")),
            found => found.or(Some(("", ""))),
        }
    }

    /// The Namespace that its controller creates for it.
    pub fn created_namespace(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|_| creates_namespace(&self.spec))
    }

    /// Whether an Argo CD directory source reads subfolders. A plugin is given the whole folder.
    pub fn recurses(&self) -> bool {
        self.source["directory"]["recurse"].is_true() || self.source.entry("plugin").is_some()
    }

    /// Whether the `include` and `exclude` of an Argo CD directory source let this path, from its folder, through.
    pub fn includes(&self, path: &Path) -> bool {
        let matches = |key: &str| {
            let pattern = self.source["directory"][key].as_str().filter(|pattern| !pattern.is_empty())?;
            Some(Glob::new(pattern).ok()?.compile_matcher().is_match(path))
        };
        matches("include") != Some(false) && matches("exclude") != Some(true)
    }
}

/// What to call an owner. `name` is that of the Application, where `object` is an ApplicationSet that generates it.
pub fn title(object: &Object, name: &str) -> String {
    if object.is(APPLICATION_SET) { format!("Application {}", name.replace(UNKNOWN, "*")) } else { object.to_string() }
}

/// Whether the spec of an Application or a HelmRelease asks for its target namespace to be created.
pub fn creates_namespace(spec: &Node) -> bool {
    spec["install"]["createNamespace"].is_true() || spec["syncPolicy"]["syncOptions"].admits("CreateNamespace=true")
}

/// Whether it is an owner that installs nothing until it has the source, the values and the variables that it names.
pub fn takes_inputs(object: &Object) -> bool {
    object.is(HELM_RELEASE) || is_flux_kustomization(object)
}
