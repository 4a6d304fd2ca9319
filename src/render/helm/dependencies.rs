//! The dependencies that a chart's `charts/` folder lacks, and where to find them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::{CHART, VALUES, chart, sibling};
use crate::base::source::file_name;
use crate::lock::Unsynced;
use crate::owners::remote::{ChartReference, is_exact};
use crate::owners::version_text;
use crate::render::boundary::Boundary;
use crate::render::mirror::Mirror;
use crate::render::{Job, RenderFailure};
use crate::system::Files;
use crate::yaml::{self, Node};

/// Where a chart of `apiVersion` v2, and one of v1, lists its dependencies and their exact
/// versions.
const LISTS: [(&str, &str); 2] = [
    (CHART, "Chart.lock"),
    ("requirements.yaml", "requirements.lock"),
];

/// The start of the name of an empty chart that stands in for one that is switched off.
const STAND_IN_FOLDER: &str = "switched-off-";

struct Dependency {
    /// Its item of `dependencies`.
    item: Node,
    home: DependencyHome,
}

enum DependencyHome {
    Remote(ChartReference),
    /// The real path of a `file://` dependency.
    Local(PathBuf),
}

/// What a chart's `charts/` folder must be given, each with its place within the chart.
#[derive(Default)]
pub struct Lacking {
    pub folders: Vec<(PathBuf, PathBuf)>,
    /// The names of the dependencies that are switched off, and not fetched. Helm wants a chart of
    /// each name, and then drops it.
    switched_off: Vec<(PathBuf, String)>,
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
            let home = match item["repository"].text().strip_prefix("file://") {
                Some(path) => files.real(&chart.join(path)).map(DependencyHome::Local),
                None => ChartReference::of_dependency(locked(item, &list, &lock))
                    .map(DependencyHome::Remote),
            };
            found.extend(home.map(|home| Dependency {
                item: item.clone(),
                home,
            }));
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
pub(super) fn read(path: &Path, files: &Files) -> Arc<Node> {
    files
        .mapping(path)
        .map_or_else(|_| Arc::new(yaml::ABSENT.clone()), |(_, root)| root)
}

/// The key under which a chart has the values for an item of its `dependencies`.
pub fn values_key(item: &Node) -> &str {
    item.get("alias").unwrap_or(&item["name"]).text()
}

/// Whether the values are sure to switch a dependency off. The first condition that has a value
/// decides. Failing that, a default of the dependency itself may, which is not known here.
///
/// Follows `processDependencyEnabled` in Helm's `pkg/chart/v2/util/dependencies.go`.
fn is_switched_off(item: &Node, values: &Node) -> bool {
    let own_key = values_key(item);
    for condition in item["condition"]
        .text()
        .trim()
        .split(',')
        .filter(|it| !it.is_empty())
    {
        match condition
            .split('.')
            .fold(values, |node, key| &node[key])
            .as_bool()
        {
            Some(is_on) => return !is_on,
            None if condition.split('.').next() == Some(own_key) => return false,
            None => {}
        }
    }
    let tags = item["tags"].items().iter();
    let switches: Vec<bool> = tags
        .filter_map(|tag| values["tags"][tag.text()].as_bool())
        .collect();
    !switches.is_empty() && !switches.contains(&true)
}

/// `path` is that of a file within a chart.
pub fn is_stand_in(path: &Path) -> bool {
    path.parent()
        .is_some_and(|folder| file_name(folder).starts_with(STAND_IN_FOLDER))
}

/// Finds the dependencies that the chart lacks. `chart` is a real path, and `values` are all that it
/// gets.
pub fn locate(job: &Job, chart: &Path, values: &Node) -> Result<Lacking, MissingDependency> {
    let mut search = DependencySearch {
        job,
        chain: Vec::new(),
        found: Lacking::default(),
        failure: None,
    };
    search.chart(chart, Path::new(""), values);
    search.failure.map_or(Ok(search.found), Err)
}

impl Lacking {
    pub fn add_to(
        &self,
        mirror: &mut Mirror,
        job: &Job,
        boundary: &Boundary,
    ) -> Result<(), RenderFailure> {
        let top = mirror.folder().to_owned();
        for (place, folder) in &self.folders {
            job.require_undamaged(folder)?;
            let paths = chart::files(job.files, folder, boundary)?;
            chart::copy(mirror, &paths, folder, folder, &top.join(place))?;
        }
        for (place, name) in &self.switched_off {
            let empty = json!({"apiVersion": "v2", "name": name, "version": "0.0.0"});
            mirror.write(&top.join(place).join(CHART), empty.to_string());
        }
        Ok(())
    }
}

struct DependencySearch<'a> {
    job: &'a Job<'a>,
    /// The charts that the search is within. Each is a dependency of the one before.
    chain: Vec<PathBuf>,
    found: Lacking,
    /// The first dependency that is needed, and not fetched. The search goes on, so that one `sync`
    /// hears of them all.
    failure: Option<MissingDependency>,
}

impl DependencySearch<'_> {
    fn chart(&mut self, chart: &Path, place: &Path, values: &Node) {
        let files = self.job.files;
        self.chain.push(chart.to_owned());
        let mut seen = Vec::new();
        let dependencies = missing(chart, files);
        for (index, Dependency { item, home }) in dependencies.iter().enumerate() {
            let name = item["name"].text();
            // One chart may be listed under several aliases.
            let listings = dependencies
                .iter()
                .filter(|it| it.item["name"].text() == name);
            let is_off = listings.clone().all(|it| is_switched_off(&it.item, values));
            let (folder, is_package) = match home {
                DependencyHome::Local(folder) => (folder.clone(), false),
                DependencyHome::Remote(remote) => match self.remote(chart, remote) {
                    Ok(found) => found,
                    Err(_) if is_off => {
                        let place = place.join(format!("charts/{STAND_IN_FOLDER}{index}"));
                        self.found.switched_off.push((place, name.to_owned()));
                        continue;
                    }
                    Err(why) => {
                        self.failure
                            .get_or_insert(MissingDependency(Box::new(remote.clone()), why));
                        continue;
                    }
                },
            };
            // Local charts may list each other.
            if seen.contains(&folder) || self.chain.contains(&folder) {
                continue;
            }
            // Helm names a subchart after its Chart.yaml, whatever its folder is called.
            let place = place.join(format!("charts/dependency-{index}"));
            seen.push(folder.clone());
            self.found.folders.push((place.clone(), folder.clone()));
            // A package holds its own dependencies. Helm does not look for those of one that is off.
            if !is_package && !is_off {
                for listing in listings {
                    self.chart(
                        &folder,
                        &place,
                        &values_of_subchart(&listing.item, &folder, values, files),
                    );
                }
            }
        }
        self.chain.pop();
    }

    /// The folder of a dependency that `chart` names by an address, and whether that is a package.
    fn remote(&self, chart: &Path, remote: &ChartReference) -> Result<(PathBuf, bool), Unsynced> {
        let Job { files, synced, .. } = self.job;
        let is_synced = synced.folder_holding(chart).is_some();
        if !is_synced && let Some(folder) = sibling::find(chart, remote, files) {
            return Ok((folder, false));
        }
        Ok((synced.chart(remote, &chart.join(CHART), files)?, true))
    }
}

fn values_of_subchart(item: &Node, folder: &Path, of_parent: &Node, files: &Files) -> Node {
    let mut values = Arc::unwrap_or_clone(read(&folder.join(VALUES), files));
    if let Some(given) = of_parent.get(values_key(item)) {
        values.merge(given);
    }
    for key in ["global", "tags"] {
        if let Some(shared) = of_parent.get(key) {
            values.or_insert_mapping(key).merge(shared);
        }
    }
    values
}
