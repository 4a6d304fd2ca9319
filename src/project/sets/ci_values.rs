//! A chart with test values is checked once with each file of them, in place of its bare defaults.
//!
//! Follows `ValuesFilePathsForCI` in helm/chart-testing's `pkg/chart/chart.go`.

use std::path::PathBuf;

use crate::base::source::file_name;
use crate::config::Settings;
use crate::project::SetEntry;
use crate::system::Files;

/// A chart with several files comes once more, at the end, for each further one.
pub fn use_ci_values(entries: &mut Vec<SetEntry>, files: &Files) {
    let mut further = Vec::new();
    for entry in entries.iter_mut() {
        let mut copies = Vec::new();
        for path in ci_values(entry, files) {
            let settings = Settings {
                values: vec![path.clone()],
                ..entry.settings.clone()
            };
            let mut copy = entry.with_settings(settings, files);
            copy.ci_values = Some(path);
            copies.push(copy);
        }
        if !copies.is_empty() {
            *entry = copies.remove(0);
            further.extend(copies);
        }
    }
    entries.extend(further);
}

/// Empty for a chart that an owner, the config or a flag says how to install.
fn ci_values(entry: &SetEntry, files: &Files) -> Vec<PathBuf> {
    let is_installed = entry.owner.is_some()
        || entry.cluster.is_some()
        || entry.tree().is_some()
        || !entry.settings.values.is_empty()
        || entry.configured.is_some() && !entry.is_match;
    let [Some(renderer)] = entry.renderers.as_slice() else {
        return Vec::new();
    };
    if is_installed || !renderer.is_helm() {
        return Vec::new();
    }
    let listed = files
        .list(&renderer.folder.given.join("ci"))
        .unwrap_or_default();
    let mut paths: Vec<PathBuf> = listed.into_iter().map(|(path, _)| path).collect();
    paths.retain(|path| {
        file_name(path).ends_with("-values.yaml")
            && files.is_file(path)
            && !entry.settings.leaves_out(path)
    });
    paths.sort();
    paths
}
