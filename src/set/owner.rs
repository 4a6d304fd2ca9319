//! The Argo CD Application or the Flux Kustomization that applies a set.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::Glob;

use super::Applier;
use super::kustomizations::FluxKustomizations;
use crate::kube::manifest::SharedObject;
use crate::yaml::Node;

#[derive(Debug)]
pub struct Owner {
    /// Unique within the repository. One object makes several owners if it points at several folders.
    pub id: usize,
    pub object: SharedObject,
    pub applier: Applier,
    /// For an ApplicationSet, that of its template.
    pub spec: Node,
    /// The part of `spec` that holds the path, and says how to render it.
    pub source: Node,
    /// Argo CD's destination, or Flux's target.
    pub namespace: Option<String>,
    /// All those of the repository.
    pub kustomizations: Arc<FluxKustomizations>,
    /// The subfolders that another owner applies.
    pub delegated: Vec<PathBuf>,
}

impl Owner {
    /// The part of its spec that adds to a kustomize build.
    pub fn overrides(&self) -> &Node {
        if self.applier == Applier::Flux { &self.spec } else { &self.source["kustomize"] }
    }

    /// Whether both are Flux Kustomizations of one cluster, so that this one could name the other in `dependsOn`.
    pub fn may_depend_on(&self, other: &Owner) -> bool {
        [self.applier, other.applier] == [Applier::Flux; 2]
            && self.kustomizations.share_cluster(&self.object, &other.object)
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
