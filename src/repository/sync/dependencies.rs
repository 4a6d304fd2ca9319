//! The dependencies that a chart's `charts/` folder lacks, and a scratch copy of the chart that has them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::chart::{is_exact, scalar};
use super::{ChartReference, Synced, Unsynced, VENDORED_CACHE};
use crate::base::source::file_name;
use crate::repository::Files;
use crate::repository::render::{CHART, Scratch};
use crate::yaml::{self, Node};

/// Where a chart of `apiVersion` v2, and one of v1, lists its dependencies and their exact versions.
const LISTS: [(&str, &str); 2] = [(CHART, "Chart.lock"), ("requirements.yaml", "requirements.lock")];

pub(super) enum Dependency {
    Remote(ChartReference),
    /// The real path of a `file://` dependency.
    Local(PathBuf),
}

#[derive(Debug, thiserror::Error)]
pub enum StagingError {
    #[error("{0} {1}")]
    Unsynced(Box<ChartReference>, Unsynced),
    #[error("cannot copy the chart to a temporary folder: {0}")]
    Io(#[from] io::Error),
}

/// Those that can be had from elsewhere. What is wrong with the others is for Helm to report.
pub(super) fn missing(chart: &Path, files: &Files) -> Vec<Dependency> {
    let held = files.list(&chart.join("charts")).unwrap_or_default();
    let is_held = |name: &str| {
        let is_archive_of = |path: &Path| {
            let version = file_name(path).strip_suffix(".tgz").and_then(|stem| stem.strip_prefix(name));
            version.is_some_and(|rest| rest.is_empty() || rest.strip_prefix('-').is_some_and(is_exact))
        };
        held.iter().any(|(path, _)| is_archive_of(path) || read(&path.join(CHART), files)["name"].text() == name)
    };
    let mut found = Vec::new();
    for (list, lock) in LISTS {
        let (list, lock) = (read(&chart.join(list), files), read(&chart.join(lock), files));
        for item in list["dependencies"].items().iter().filter(|item| !is_held(item["name"].text())) {
            found.extend(match item["repository"].text().strip_prefix("file://") {
                Some(path) => chart.join(path).canonicalize().ok().map(Dependency::Local),
                None => ChartReference::of_dependency(locked(item, &lock)).map(Dependency::Remote),
            });
        }
    }
    found
}

/// A range stands for the version that Helm's own lock has, as in `helm dependency build`.
fn locked<'a>(item: &'a Node, lock: &'a Node) -> &'a Node {
    let is_same = |other: &&Node| ["name", "repository"].iter().all(|key| other[*key].text() == item[*key].text());
    lock["dependencies"].items().iter().find(is_same).filter(|_| !is_exact(&scalar(&item["version"]))).unwrap_or(item)
}

/// The first mapping in a file. It is empty if the file cannot be read.
pub(super) fn read(path: &Path, files: &Files) -> Node {
    let root = files.source(path).ok().and_then(|source| yaml::roots(&source.text).find(Node::is_mapping));
    root.unwrap_or_else(|| yaml::ABSENT.clone())
}

/// A copy of the chart with its dependencies in `charts/`, so that the user's own is never written to.
/// None if it lacks none. `chart` is a real path.
pub fn stage(chart: &Path, synced: &Synced, files: &Files) -> Result<Option<Scratch>, StagingError> {
    if missing(chart, files).is_empty() {
        return Ok(None);
    }
    let scratch = Scratch::new()?;
    copy_with_dependencies(&mut vec![chart.to_owned()], scratch.path(), synced, files)?;
    Ok(Some(scratch))
}

/// Copies the last chart of `chain`, in which each is a dependency of the one before.
fn copy_with_dependencies(
    chain: &mut Vec<PathBuf>,
    target: &Path,
    synced: &Synced,
    files: &Files,
) -> Result<(), StagingError> {
    let Some(chart) = chain.last().cloned() else { return Ok(()) };
    let (mut copies, mut seen) = (Vec::new(), Vec::new());
    for dependency in missing(&chart, files) {
        let folder = match &dependency {
            Dependency::Remote(remote) => {
                synced.chart(remote).map_err(|why| StagingError::Unsynced(Box::new(remote.clone()), why))?
            }
            Dependency::Local(folder) => folder.clone(),
        };
        // One chart may be listed under several aliases, and local charts may list each other.
        if !seen.contains(&folder) && !chain.contains(&folder) {
            seen.push(folder.clone());
            copies.push((dependency, folder));
        }
    }
    copy(&chart, target)?;
    for (index, (dependency, folder)) in copies.into_iter().enumerate() {
        // Helm names a subchart after its Chart.yaml, whatever its folder is called.
        let target = target.join(format!("charts/dependency-{index}"));
        match dependency {
            // A package holds its own dependencies.
            Dependency::Remote(_) => copy(&folder, &target)?,
            Dependency::Local(_) => {
                chain.push(folder);
                copy_with_dependencies(chain, &target, synced, files)?;
                chain.pop();
            }
        }
    }
    Ok(())
}

/// Follows links, as Helm does.
fn copy(folder: &Path, target: &Path) -> io::Result<()> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).follow_links(true);
    walk.filter_entry(|entry| ![".git", VENDORED_CACHE].contains(&file_name(entry.path())));
    for path in walk.build().flatten().map(ignore::DirEntry::into_path) {
        let copy = target.join(path.strip_prefix(folder).unwrap_or(&path));
        if path.is_dir() {
            fs::create_dir_all(copy)?;
        } else if path.is_file() {
            fs::copy(path, copy)?;
        }
    }
    Ok(())
}
