//! The files and folders that must keep their names, because something refers to them by name.

use std::fs::{self, DirEntry};
use std::path::{Component, Path, PathBuf};

use rustc_hash::FxHashMap;

use super::{folder_of, real};
use crate::base::paths::{absolute, relative};
use crate::base::source::file_name;
use crate::fix::Obstacle;
use crate::render::kustomization;
use crate::system::Files;
use crate::yaml;

/// Each pinned path, as [`real`] gives it, with the reason.
#[derive(Default)]
pub struct Pins(FxHashMap<PathBuf, Obstacle>);

impl Pins {
    pub fn get(&self, real_path: &Path) -> Option<&Obstacle> {
        self.0.get(real_path)
    }

    /// Pins the paths, and every folder above them.
    pub fn add(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>, reason: &Obstacle) {
        for path in paths {
            for entry in real(path.as_ref()).ancestors() {
                self.pin(entry, reason);
            }
        }
    }

    fn pin(&mut self, real_path: &Path, reason: &Obstacle) {
        if !self.0.contains_key(real_path) {
            self.0.insert(real_path.to_owned(), reason.clone());
        }
    }

    /// What the symbolic links and the kustomizations below `root` refer to, whether git ignores
    /// them or not. None if the tree has more than `max_entries`.
    pub fn of_references_below(root: &Path, max_entries: usize) -> Option<Self> {
        let mut pins = Self::default();
        let mut folders = vec![root.to_owned()];
        let mut seen = 0;
        while let Some(folder) = folders.pop() {
            let Ok(listing) = folder.read_dir() else {
                continue;
            };
            let mut entries: Vec<DirEntry> = listing.flatten().collect();
            seen += entries.len();
            if seen > max_entries {
                return None;
            }
            // The tag marks a folder that a tool fills, such as a build's output.
            if folder != root
                && entries
                    .iter()
                    .any(|entry| entry.file_name() == "CACHEDIR.TAG")
            {
                continue;
            }
            entries.sort_by_cached_key(DirEntry::file_name);
            for entry in entries {
                let Ok(kind) = entry.file_type() else {
                    continue;
                };
                let path = entry.path();
                if kind.is_dir() && !matches!(file_name(&path), ".git" | "node_modules") {
                    folders.push(path);
                    continue;
                }
                if kind.is_symlink() {
                    pins.add_link(&path);
                }
                if kustomization::FILE_NAMES.contains(&file_name(&path)) {
                    pins.add_kustomization(&path);
                }
            }
        }
        Some(pins)
    }

    fn add_link(&mut self, link: &Path) {
        if let Ok(target) = fs::read_link(link) {
            self.add_reference(
                folder_of(link),
                &target,
                &Obstacle::LinkTarget(from_here(link)),
            );
        }
    }

    fn add_kustomization(&mut self, file: &Path) {
        let Ok(source) = Files::default().source(file) else {
            return;
        };
        let reason = Obstacle::ListedInKustomization(from_here(file));
        for root in yaml::roots(&source.text) {
            for listed in kustomization::listed_in(&root) {
                self.add_reference(folder_of(file), Path::new(listed.text), &reason);
            }
        }
    }

    /// Pins only the names that the reference spells out. So a link to a file beside it lets their
    /// folder be renamed.
    fn add_reference(&mut self, folder: &Path, reference: &Path, reason: &Obstacle) {
        let mut reached = folder.to_owned();
        for part in reference.components() {
            reached.push(part);
            if let Component::Normal(_) = part {
                self.pin(&real(&reached), reason);
            }
        }
    }
}

fn from_here(path: &Path) -> PathBuf {
    relative(path, &absolute(Path::new(".")))
}
