//! What a kustomization lists, read without building it.

mod charts;
mod faults;
mod made_later;
mod recipe;
mod tree;

use std::path::{Path, PathBuf};

pub use charts::{InflatedChart, inflated_charts};
pub(super) use faults::{FaultNature, ListingFault, listing_faults};
pub(super) use made_later::are_made_by_script;
pub(super) use recipe::{add_recipe, list_files};
pub(super) use tree::{KustomizationTree, UNFETCHABLE};

use crate::base::source::Span;
use crate::system::Files;
use crate::yaml::Node;

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The fields that list manifests and other kustomizations.
pub const RESOURCE_LISTS: [&str; 3] = ["resources", "bases", "components"];

/// The fields that list the generators of ConfigMaps and of Secrets.
pub(super) const GENERATORS: [&str; 2] = ["configMapGenerator", "secretGenerator"];

/// The fields that list the configurations of plugins.
const PLUGIN_LISTS: [&str; 3] = ["generators", "transformers", "validators"];

const PATCH_LISTS: [&str; 3] = ["patchesStrategicMerge", "patches", "patchesJson6902"];

/// The other fields that hold paths, at any depth.
const PATH_FIELDS: [&str; 9] = [
    "crds",
    "configurations",
    "path",
    "files",
    "envs",
    "env",
    "valuesFile",
    "additionalValuesFiles",
    "chartHome",
];

/// A text that may name a file or a folder which the build reads. It need not exist.
#[derive(Clone, Copy)]
pub struct Listed<'a> {
    pub text: &'a str,
    pub span: Span,
    pub role: ListedAs,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListedAs {
    Resource,
    Plugin,
    Patch,
    /// A chart that the build inflates. Only the index lists one so.
    Chart,
    Other,
}

impl ListedAs {
    /// The objects of a chart are resources of the build.
    pub fn counts_as(self, wanted: Self) -> bool {
        self == wanted || self == Self::Chart && wanted == Self::Resource
    }
}

pub fn file_in(folder: &Path, files: &Files) -> Option<PathBuf> {
    FILE_NAMES
        .iter()
        .map(|name| folder.join(name))
        .find(|path| files.is_file(path))
}

/// All that a kustomization, or the configuration of one of its plugins, lists. Its resources come
/// first, in the order in which kustomize reads them.
pub fn listed_in(root: &Node) -> Vec<Listed<'_>> {
    let mut listed = Vec::new();
    for key in RESOURCE_LISTS {
        add_texts(&root[key], ListedAs::Resource, &mut listed);
    }
    for entry in root.entries() {
        let key = entry.key.as_str();
        if PLUGIN_LISTS.contains(&key) {
            add_texts(&entry.value, ListedAs::Plugin, &mut listed);
        } else if PATCH_LISTS.contains(&key) {
            for item in entry.value.items() {
                add_texts(
                    item.get("path").unwrap_or(item),
                    ListedAs::Patch,
                    &mut listed,
                );
            }
        } else if !RESOURCE_LISTS.contains(&key) {
            add_other_paths(key, &entry.value, &mut listed);
        }
    }
    if let Some(charts) = root.get("helmCharts") {
        listed.push(Listed {
            text: "charts",
            span: charts.span,
            role: ListedAs::Other,
        });
    }
    listed
}

fn add_other_paths<'a>(key: &str, value: &'a Node, listed: &mut Vec<Listed<'a>>) {
    // A chart's values may have any key.
    if key == "valuesInline" {
        return;
    }
    if PATH_FIELDS.contains(&key) {
        let first = listed.len();
        add_texts(value, ListedAs::Other, listed);
        if key == "files" {
            for file in &mut listed[first..] {
                file.text = after_key(file.text);
            }
        }
    }
    for entry in value.items().iter().chain([value]).flat_map(Node::entries) {
        add_other_paths(&entry.key, &entry.value, listed);
    }
}

/// `value` is a text, or a list of them. One of several lines is written in place, and names no
/// file.
fn add_texts<'a>(value: &'a Node, role: ListedAs, listed: &mut Vec<Listed<'a>>) {
    for item in value.items().iter().chain([value]) {
        if let Some(text) = item
            .as_str()
            .filter(|text| !text.is_empty() && !text.contains('\n'))
        {
            listed.push(Listed {
                text,
                span: item.span,
                role,
            });
        }
    }
}

/// A generator takes its values and its files as `key=value`.
pub fn after_key(text: &str) -> &str {
    text.split_once('=').map_or(text, |(_, value)| value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_generator_s_file_has_a_key() {
        let text = "resources: ['example.com/a?ref=main']\ntransformers: [tier=web.yaml]\n\
                    configMapGenerator: [{files: [key=app.ini], envs: [tier=web.env]}]\n";
        let root = crate::yaml::roots(text).next().unwrap();
        let paths: Vec<&str> = listed_in(&root).iter().map(|listed| listed.text).collect();
        assert_eq!(
            paths,
            [
                "example.com/a?ref=main",
                "tier=web.yaml",
                "app.ini",
                "tier=web.env"
            ]
        );
    }
}
