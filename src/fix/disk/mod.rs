//! The part of `fix` that looks at the file system, and writes to it.

mod mentions;
mod write;

use std::fs;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

pub use mentions::{Mention, mentions};
pub use write::write;

use super::Surroundings;
use crate::base::source::Source;
use crate::repository::Project;
use crate::set::{Input, Set};

/// More links in a chain than the system follows.
const MOST_LINKS: usize = 40;

/// The surroundings of a set that was read from disk.
pub struct Disk {
    /// The real paths that must stay, and why.
    pinned: FxHashMap<PathBuf, &'static str>,
}

impl Disk {
    pub fn around(set: &Set) -> Self {
        let mut disk = Self { pinned: FxHashMap::default() };
        disk.pin(set.paths.iter().map(PathBuf::as_path), "is or holds a PATH");
        disk.pin(set.existing.iter().map(|file| file.source.path.as_path()), "is also read as --existing");
        for input in set.inputs.iter().map(Input::path) {
            let follow = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
            let chain: Vec<PathBuf> = std::iter::successors(Some(input.to_owned()), follow).take(MOST_LINKS).collect();
            disk.pin(chain[1..].iter().map(PathBuf::as_path), "is where a symbolic link leads");
        }
        disk
    }

    /// As [`Disk::around`], and with all that the project's other sets and its baseline know by name.
    pub fn in_project(project: &Project, set: &Set, accepted: &[PathBuf]) -> Self {
        let mut disk = Self::around(set);
        let named = project.sets.iter().flat_map(|entry| entry.settings.paths.iter().chain(&entry.settings.existing));
        disk.pin(named.map(PathBuf::as_path), "is or holds a path of another set");
        disk.pin(project.shared_files(set).into_iter(), "is read by another set too");
        disk.pin(accepted.iter().map(PathBuf::as_path), "has findings in the baseline, which go by its name");
        disk
    }

    /// Keeps these, and the folders above them, from being renamed. The reason is worded to follow a name.
    fn pin<'p>(&mut self, paths: impl Iterator<Item = &'p Path>, reason: &'static str) {
        for path in paths.map(real) {
            path.ancestors().for_each(|above| _ = self.pinned.entry(above.to_owned()).or_insert(reason));
        }
    }
}

impl Surroundings for Disk {
    fn has(&self, path: &Path) -> bool {
        fs::symlink_metadata(path).is_ok()
    }

    fn against_edit(&self, source: &Source) -> Option<&'static str> {
        match fs::symlink_metadata(&source.path) {
            Ok(metadata) if metadata.is_symlink() => Some("is a symbolic link"),
            Ok(metadata) if metadata.is_file() => None,
            _ => Some("is not a regular file"),
        }
    }

    fn against_rename(&self, from: &Path, to: &Path) -> Option<&'static str> {
        if from.parent() != to.parent() && from.is_symlink() {
            return Some("is a symbolic link, which would break in another folder");
        }
        self.pinned.get(&real(from)).copied()
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The path with every link resolved, except in its last part.
fn real(path: &Path) -> PathBuf {
    let resolved = match path.file_name() {
        Some(name) => folder_of(path).canonicalize().map(|folder| folder.join(name)),
        None => path.canonicalize(),
    };
    resolved.unwrap_or_else(|_| path.to_owned())
}
