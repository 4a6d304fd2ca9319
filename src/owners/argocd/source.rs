//! The options by which an Application's source picks its renderer, and its files.
//!
//! Follows `GetAppSourceType` and `findManifests` in Argo CD's
//! `reposerver/repository/repository.go`.

use std::path::Path;

use serde_json::Value;

use super::glob::gobwas_matches;
use crate::base::paths::path_text;
use crate::base::source::Location;
use crate::owners::Pointer;
use crate::yaml::Node;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SourceType {
    Plugin,
    Helm,
    Kustomize,
    Directory,
}

impl SourceType {
    pub fn key(self) -> &'static str {
        match self {
            Self::Plugin => "plugin",
            Self::Helm => "helm",
            Self::Kustomize => "kustomize",
            Self::Directory => "directory",
        }
    }

    /// The types that a source asks for. Argo CD first drops a section that sets nothing, unless it
    /// is `plugin`.
    pub fn asked_by(source: &Value) -> Vec<Self> {
        let mut asked = vec![Self::Plugin, Self::Helm, Self::Kustomize, Self::Directory];
        asked.retain(|kind| match kind {
            Self::Plugin => source[kind.key()].is_object(),
            _ => sets_anything(&source[kind.key()]),
        });
        asked
    }
}

fn sets_anything(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => fields.values().any(sets_anything),
        Value::Bool(true) | Value::Number(_) => true,
    }
}

pub fn uses_plugin(pointer: &Pointer) -> bool {
    pointer.options.entry("plugin").is_some()
}

/// Whether a directory source reads subfolders. A plugin is given the whole folder.
pub fn recurses(pointer: &Pointer) -> bool {
    pointer.options["directory"]["recurse"].is_true() || uses_plugin(pointer)
}

/// Whether the `include` and `exclude` of a directory source let this path, from its folder,
/// through.
pub fn includes(pointer: &Pointer, path: &Path) -> bool {
    let directory = &pointer.options["directory"];
    matches(&directory["include"], path) != Some(false)
        && matches(&directory["exclude"], path) != Some(true)
}

/// None where there is no valid pattern.
fn matches(pattern: &Node, path: &Path) -> Option<bool> {
    let pattern = pattern.as_str().filter(|pattern| !pattern.is_empty())?;
    gobwas_matches(pattern, &path_text(path))
}

/// The places at which the source gives values to a chart.
pub fn helm_values(pointer: &Pointer) -> [&Node; 2] {
    let helm = &pointer.options["helm"];
    [&helm["valuesObject"], &helm["parameters"]]
}

/// The flags that Argo CD's `kustomize.buildOptions` gives to every build.
#[derive(Clone, Debug)]
pub struct BuildOptions {
    /// The ConfigMap `argocd-cm`.
    pub settings: Location,
    pub lifts_load_restriction: bool,
    pub enables_helm: bool,
}

impl PartialEq for BuildOptions {
    fn eq(&self, other: &Self) -> bool {
        self.lifts_load_restriction == other.lifts_load_restriction
            && self.enables_helm == other.enables_helm
    }
}
