//! What a kustomization lists, read without building it.

use std::path::{Path, PathBuf};

use crate::base::paths::tidy;
use crate::yaml::{self, Node};

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The fields that list manifests and other kustomizations.
pub const RESOURCE_LISTS: [&str; 3] = ["resources", "bases", "components"];

/// The fields that list the configurations of plugins.
pub const PLUGIN_LISTS: [&str; 3] = ["generators", "transformers", "validators"];

/// The fields that hold paths, at any depth.
const PATH_FIELDS: &[&str] = &[
    "resources",
    "bases",
    "components",
    "crds",
    "configurations",
    "generators",
    "transformers",
    "validators",
    "patches",
    "patchesStrategicMerge",
    "path",
    "files",
    "envs",
    "env",
    "valuesFile",
    "additionalValuesFiles",
    "chartHome",
];

#[derive(Default)]
pub struct Kustomization {
    pub is_component: bool,
    /// Absolute, and not all of them exist.
    pub listed: Vec<PathBuf>,
    /// List items that are commented out, which is how scaffolding tools write the optional parts.
    pub commented_out: Vec<PathBuf>,
}

impl Kustomization {
    /// `folder` is absolute.
    pub fn parse(folder: &Path, text: &str) -> Self {
        let resolve = |written: &str| tidy(&folder.join(written));
        let mut found = Self::default();
        for root in yaml::roots(text) {
            found.is_component |= root["kind"].text() == "Component";
            found.listed.extend(paths_in(&root).into_iter().map(resolve));
        }
        let items = text.lines().filter_map(|line| line.trim().strip_prefix('#')?.trim_start().strip_prefix("- "));
        let items = items.map(|item| item.split(" #").next().unwrap_or(item));
        let paths = items.map(|item| resolve(item.trim().trim_start_matches("path:").trim_start()));
        found.commented_out = paths.filter(|path| path != folder).collect();
        found
    }
}

pub fn file_in(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// Each text that may name a file or a folder which the build reads. Not all of them exist.
pub fn paths_in(root: &Node) -> Vec<&str> {
    let mut paths = Vec::from_iter(root.get("helmCharts").map(|_| "charts"));
    add_paths(root, &mut paths);
    paths
}

fn add_paths<'a>(node: &'a Node, paths: &mut Vec<&'a str>) {
    for item in node.items() {
        add_paths(item, paths);
    }
    // A chart's values may have any key.
    for entry in node.entries().iter().filter(|entry| entry.key != "valuesInline") {
        if PATH_FIELDS.contains(&entry.key.as_str()) {
            let values = entry.value.items().iter().chain([&entry.value]);
            let texts = values.filter_map(Node::as_str).filter(|text| !text.is_empty() && !text.contains('\n'));
            paths.extend(texts.map(|text| if entry.key == "files" { after_key(text) } else { text }));
        }
        add_paths(&entry.value, paths);
    }
}

/// A generator takes its values and its files as `key=value`.
pub fn after_key(text: &str) -> &str {
    text.split_once('=').map_or(text, |(_, value)| value)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn only_a_generator_s_file_has_a_key() {
        let text = "resources: ['example.com/a?ref=main']\ntransformers: [tier=web.yaml]\n\
                    configMapGenerator: [{files: [key=app.ini], envs: [tier=web.env]}]\n";
        let root = yaml::roots(text).next().unwrap();
        let paths = BTreeSet::from_iter(paths_in(&root));
        assert_eq!(paths, ["example.com/a?ref=main", "tier=web.yaml", "app.ini", "tier=web.env"].into());
    }
}
