//! The options by which an Application's source picks its renderer, and its files.
//!
//! Follows `GetAppSourceType` and `findManifests` in Argo CD's
//! `reposerver/repository/repository.go`.

use std::path::Path;

use serde_json::Value;

use super::glob::gobwas_matches;
use super::{Application, SourceRepository};
use crate::base::paths::path_text;
use crate::base::source::{Location, Span};
use crate::owners::{Pointer, has_unknown_part};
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

/// `valuesObject` takes the place of `values`.
pub fn inline_values(pointer: &Pointer) -> Option<&Node> {
    let helm = &pointer.options["helm"];
    helm.get("valuesObject").or(helm.get("values"))
}

/// An item of `valueFiles` that lies in another source of the Application, as `$values/shop.yaml` does.
pub struct ReferencedFile<'a> {
    pub repository: &'a SourceRepository,
    /// From the root of that repository.
    pub path: &'a str,
    pub span: Span,
    pub is_optional: bool,
}

pub fn referenced_values_files<'a>(
    application: &'a Application,
    pointer: &'a Pointer,
) -> Vec<ReferencedFile<'a>> {
    let helm = &pointer.options["helm"];
    let mut files = Vec::new();
    for item in helm["valueFiles"].items() {
        if let Some((name, path)) = item
            .text()
            .strip_prefix('$')
            .and_then(|it| it.split_once('/'))
            && let Some(repository) = application
                .repositories
                .iter()
                .find(|it| it.reference.as_deref() == Some(name))
            && !has_unknown_part(path)
            && !path.contains(['$', '*', '?', '['])
        {
            let is_optional = helm["ignoreMissingValueFiles"].is_true();
            files.push(ReferencedFile {
                repository,
                path,
                span: item.span,
                is_optional,
            });
        }
    }
    files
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
