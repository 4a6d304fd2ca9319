//! Which sets read a file, and which sets it is a part of. Both come from the record of their
//! surveys.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::SetEntry;
use super::load::Loader;
use crate::owners::Deployed;
use crate::set::graph::SetId;
use crate::system::Files;

/// The surveys' [`Reads`](crate::system::Reads), the other way round.
#[derive(Default)]
pub struct Readers {
    paths: FxHashMap<PathBuf, Vec<SetId>>,
    listings: FxHashMap<PathBuf, Vec<SetId>>,
}

impl Readers {
    pub fn new(entries: &[SetEntry], loader: &Loader) -> Self {
        let surveys: Vec<_> = entries
            .par_iter()
            .map(|entry| loader.survey(entry))
            .collect();
        let mut readers = Self::default();
        for (id, survey) in surveys.into_iter().enumerate() {
            for path in &survey.reads.paths {
                readers.paths.entry(path.clone()).or_default().push(id);
            }
            for folder in &survey.reads.listings {
                readers.listings.entry(folder.clone()).or_default().push(id);
            }
        }
        readers
    }

    /// The sets that read a file or anything in a folder, or would if it were there. `entries` are
    /// those that it was made from.
    pub fn of(&self, entries: &[SetEntry], path: &Path, files: &Files) -> Vec<SetId> {
        let recorded = files.as_recorded(path);
        let mut sets: Vec<SetId> = recorded
            .ancestors()
            .filter_map(|above| self.paths.get(above))
            .flatten()
            .copied()
            .collect();
        if let Some(folder) = recorded
            .ancestors()
            .skip(1)
            .find(|above| files.is_dir(above))
        {
            let listers = self.listings.get(folder).into_iter().flatten();
            sets.extend(
                listers.filter(|&&id| !entries[id].settings.leaves_out_below(folder, &recorded)),
            );
        }
        // A submodule that has moved on, or a folder that the editor saw renamed.
        if files.is_dir(&recorded) {
            let within = self
                .paths
                .iter()
                .chain(&self.listings)
                .filter(|(read, _)| read.starts_with(&recorded));
            sets.extend(within.flat_map(|(_, readers)| readers));
        }
        sets.sort_unstable();
        sets.dedup();
        sets
    }
}

/// For each file that some sets are made of, those sets. A folder stands for all that is in it.
#[derive(Default)]
pub struct Holders(FxHashMap<PathBuf, Vec<SetId>>);

impl Holders {
    pub fn new<'a>(
        entries: impl IntoIterator<Item = (SetId, &'a SetEntry)>,
        loader: &Loader,
    ) -> Self {
        let entries: Vec<_> = entries.into_iter().collect();
        let held: Vec<_> = entries
            .par_iter()
            .map(|&(id, entry)| (id, held_paths(entry, loader)))
            .collect();
        let mut holders = Self::default();
        for (id, paths) in held {
            for path in paths {
                holders.0.entry(path).or_default().push(id);
            }
        }
        holders
    }

    /// `file` is absolute.
    pub fn of(&self, file: &Path) -> Vec<SetId> {
        let mut sets: Vec<SetId> = file
            .ancestors()
            .filter_map(|above| self.0.get(above))
            .flatten()
            .copied()
            .collect();
        sets.sort_unstable();
        sets.dedup();
        sets
    }

    /// The sets that create a root. Several overlays may hold its file, and only the one that it was
    /// built by does so. `entries` are those that this was made from.
    pub fn of_root(&self, root: &Deployed, entries: &[SetEntry], files: &Files) -> Vec<SetId> {
        let mut found = self.of(&files.absolute(&root.object.source.path));
        found.retain(|&id| {
            let entry = &entries[id];
            let mut paths = entry.settings.paths.iter().map(|path| files.absolute(path));
            let is_of_other_cluster = entry.tree_of_roots.as_ref().is_some_and(|tree| {
                tree.folder == root.tree.folder && tree.cluster_name != root.tree.cluster_name
            });
            !is_of_other_cluster
                && root
                    .built_in
                    .as_ref()
                    .is_none_or(|folder| paths.any(|it| folder.starts_with(it)))
        });
        found
    }
}

fn held_paths(entry: &SetEntry, loader: &Loader) -> Vec<PathBuf> {
    let files = loader.files;
    let mut paths = Vec::new();
    for renderer in entry.renderers.iter().flatten() {
        paths.extend(renderer.own_path(files));
    }
    if let Ok(set) = &loader.survey(entry).set {
        // A file that it refuses, such as a link that leads out of the repository, is no other
        // set's either.
        let refused = set
            .problems
            .iter()
            .map(|problem| problem.location.path())
            .filter(|path| !files.is_dir(path));
        paths.extend(set.own_files().chain(refused).map(Path::to_owned));
    }
    paths.iter().map(|path| files.absolute(path)).collect()
}
