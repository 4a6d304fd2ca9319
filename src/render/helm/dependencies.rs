//! The dependencies that a chart's `charts/` folder lacks, and where to find them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::CHART;
use crate::base::source::file_name;
use crate::lock::{Synced, Unsynced};
use crate::owners::remote::{ChartReference, is_exact};
use crate::owners::version_text;
use crate::system::Files;
use crate::yaml::{self, Node};

/// Where a chart of `apiVersion` v2, and one of v1, lists its dependencies and their exact
/// versions.
const LISTS: [(&str, &str); 2] = [
    (CHART, "Chart.lock"),
    ("requirements.yaml", "requirements.lock"),
];

enum Dependency {
    Remote(ChartReference),
    /// The real path of a `file://` dependency.
    Local(PathBuf),
}

#[derive(Debug, thiserror::Error)]
#[error("{0} {1}")]
pub struct MissingDependency(Box<ChartReference>, Unsynced);

/// The dependencies that `charts/` lacks and that can be had from elsewhere. Any other fault is for
/// Helm to report.
fn missing(chart: &Path, files: &Files) -> Vec<Dependency> {
    let held = files.list(&chart.join("charts")).unwrap_or_default();
    let mut found = Vec::new();
    for (list, lock) in LISTS {
        let list = read(&chart.join(list), files);
        let lock = read(&chart.join(lock), files);
        for item in list["dependencies"].items() {
            if held
                .iter()
                .any(|(path, _)| is_chart_named(path, item["name"].text(), files))
            {
                continue;
            }
            found.extend(match item["repository"].text().strip_prefix("file://") {
                Some(path) => files.real(&chart.join(path)).map(Dependency::Local),
                None => ChartReference::of_dependency(locked(item, &list, &lock))
                    .map(Dependency::Remote),
            });
        }
    }
    found
}

/// A range stands for the version that Helm's own lock has, as in `helm dependency build`. One
/// chart may be listed under several aliases, and the lock has an entry for each, in the same
/// order.
fn locked<'a>(item: &'a Node, list: &'a Node, lock: &'a Node) -> &'a Node {
    if is_exact(&version_text(&item["version"])) {
        return item;
    }
    let position = entries_for_chart(list, item).position(|other| other.span == item.span);
    entries_for_chart(lock, item)
        .nth(position.unwrap_or_default())
        .unwrap_or(item)
}

/// The `dependencies` of a list or a lock that have the same name and repository as `item`.
fn entries_for_chart<'a>(file: &'a Node, item: &Node) -> impl Iterator<Item = &'a Node> {
    let entries = file["dependencies"].items().iter();
    entries.filter(|other| {
        ["name", "repository"]
            .iter()
            .all(|key| other[*key].text() == item[*key].text())
    })
}

/// Whether an entry of `charts/` is the chart of this name, packed or not.
fn is_chart_named(path: &Path, name: &str, files: &Files) -> bool {
    match file_name(path)
        .strip_suffix(".tgz")
        .and_then(|stem| stem.strip_prefix(name))
    {
        Some(rest) => rest.is_empty() || rest.strip_prefix('-').is_some_and(is_exact),
        None => read(&path.join(CHART), files)["name"].text() == name,
    }
}

/// The first mapping in a file. It is empty if the file cannot be read.
fn read(path: &Path, files: &Files) -> Arc<Node> {
    files
        .mapping(path)
        .map_or_else(|_| Arc::new(yaml::ABSENT.clone()), |(_, root)| root)
}

/// The folder of each dependency that the chart lacks, with the place in the chart at which Helm
/// expects it. `chart` is a real path.
pub fn locate(
    chart: &Path,
    synced: &Synced,
    files: &Files,
) -> Result<Vec<(PathBuf, PathBuf)>, MissingDependency> {
    let mut search = DependencySearch {
        synced,
        files,
        chain: Vec::new(),
        found: Vec::new(),
        failure: None,
    };
    search.chart(chart, Path::new(""));
    search.failure.map_or(Ok(search.found), Err)
}

struct DependencySearch<'a> {
    synced: &'a Synced,
    files: &'a Files,
    /// The charts that the search is within. Each is a dependency of the one before.
    chain: Vec<PathBuf>,
    found: Vec<(PathBuf, PathBuf)>,
    /// The first dependency that is not fetched. The search goes on, so that one `sync` hears of
    /// them all.
    failure: Option<MissingDependency>,
}

impl DependencySearch<'_> {
    fn chart(&mut self, chart: &Path, place: &Path) {
        self.chain.push(chart.to_owned());
        let mut seen = Vec::new();
        for dependency in missing(chart, self.files) {
            let folder = match &dependency {
                Dependency::Remote(remote) => {
                    match self.synced.chart(remote, &chart.join(CHART), self.files) {
                        Ok(folder) => folder,
                        Err(why) => {
                            self.failure
                                .get_or_insert(MissingDependency(Box::new(remote.clone()), why));
                            continue;
                        }
                    }
                }
                Dependency::Local(folder) => folder.clone(),
            };
            // One chart may be listed under several aliases, and local charts may list each other.
            if seen.contains(&folder) || self.chain.contains(&folder) {
                continue;
            }
            // Helm names a subchart after its Chart.yaml, whatever its folder is called.
            let place = place.join(format!("charts/dependency-{}", seen.len()));
            seen.push(folder.clone());
            self.found.push((place.clone(), folder.clone()));
            // A package holds its own dependencies.
            if let Dependency::Local(_) = dependency {
                self.chart(&folder, &place);
            }
        }
        self.chain.pop();
    }
}
