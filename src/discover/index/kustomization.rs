//! What one kustomization names, as the index keeps it.

use std::path::{Path, PathBuf};

use crate::base::paths::tidy;
use crate::render::kustomization::{ListedAs, inflated_charts, listed_in};
use crate::set::source_map::{RecipeLayer, is_remote};
use crate::system::Files;

/// All paths are absolute, and not all of them exist.
#[derive(Default)]
pub struct IndexedKustomization {
    pub is_component: bool,
    pub has_remote_chart: bool,
    pub has_remote_component: bool,
    pub listed: Vec<(PathBuf, ListedAs)>,
    /// List items that are commented out, which is how scaffolding tools write the optional parts.
    pub commented_out: Vec<PathBuf>,
}

impl IndexedKustomization {
    pub fn new(folder: &Path, layer: &RecipeLayer, files: &Files) -> Self {
        let (text, root) = (&layer.source.text, &*layer.root);
        let mut commented_out = Vec::new();
        for line in text.lines() {
            let Some(item) = line
                .trim()
                .strip_prefix('#')
                .and_then(|rest| rest.trim_start().strip_prefix("- "))
            else {
                continue;
            };
            let name = item
                .split(" #")
                .next()
                .unwrap_or(item)
                .trim()
                .trim_start_matches("path:")
                .trim_start();
            commented_out.push(tidy(&folder.join(name)));
        }
        commented_out.retain(|path| path != folder);
        let mut listed: Vec<_> = listed_in(root)
            .iter()
            .map(|listed| (tidy(&folder.join(listed.text)), listed.role))
            .collect();
        // `chartHome: .` does not make it a part of itself.
        listed.retain(|(path, role)| path != folder || *role != ListedAs::Other);
        let charts = inflated_charts(layer, files);
        for chart in &charts {
            listed.push((tidy(&chart.local_folder(folder)), ListedAs::Chart));
        }
        let mut components = root["components"].items().iter();
        Self {
            is_component: root["kind"].text() == "Component",
            has_remote_chart: charts.iter().any(|chart| chart.item.get("repo").is_some()),
            has_remote_component: components.any(|item| is_remote(item.text())),
            listed,
            commented_out,
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.listed.iter().map(|(path, _)| path)
    }
}
