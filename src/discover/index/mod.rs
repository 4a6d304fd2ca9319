//! The index of a repository: its folders, its kustomizations, and its GitOps objects.
//!
//! It comes from one walk under one rule: what the repository's `.gitignore` files name is not in
//! it, unless git tracks it.

mod gitops;
mod kustomization;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::source::file_name;
use crate::render::kustomization::{FILE_NAMES, ListedAs};
use crate::render::{CHART, flux};
use crate::set::has_yaml_extension;
use crate::set::source_map::RecipeLayer;
use crate::system::Files;
use crate::system::folder::Spelling;
use crate::system::git::repository_root;
pub use gitops::ClusterSecret;
use gitops::GitOps;
use kustomization::IndexedKustomization;
use walk::walk;

/// All paths in it are absolute.
#[derive(Default)]
pub struct Index {
    folders: BTreeMap<PathBuf, Listing>,
    pub root: PathBuf,
    pub spelling: Spelling,
    pub gitops: GitOps,
    /// For each path that a kustomization lists, the folders of those kustomizations and how they
    /// list it.
    listers: FxHashMap<PathBuf, Vec<(PathBuf, ListedAs)>>,
    /// The `.sourceignore` files that hold a pattern.
    pub sourceignores: Vec<PathBuf>,
}

/// What one folder holds, apart from other folders.
#[derive(Default)]
pub struct Listing {
    /// Sorted.
    pub files: Vec<PathBuf>,
    pub kustomization: Option<IndexedKustomization>,
    pub state: State,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Listed,
    NotEntered,
    Unreadable,
}

impl Listing {
    pub fn has(&self, name: &str) -> bool {
        self.files
            .binary_search_by(|file| file.file_name().cmp(&Some(name.as_ref())))
            .is_ok()
    }

    fn finish(&mut self, folder: &Path, spelling: &Spelling, files: &Files) {
        self.files.sort_unstable();
        self.files.dedup();
        let Some(name) = FILE_NAMES.into_iter().find(|name| self.has(name)) else {
            return;
        };
        let parsed = files.mapping(&spelling.show(&folder.join(name)));
        let kustomization = parsed.map(|(source, root)| {
            IndexedKustomization::new(folder, &RecipeLayer { source, root }, files)
        });
        self.kustomization = Some(kustomization.unwrap_or_default());
    }
}

impl Index {
    /// Covers the git repository that holds `folder`, or else that folder alone.
    pub fn new(folder: &Path, spelling: &Spelling, files: &Files) -> Self {
        let root = repository_root(folder).unwrap_or(folder);
        let mut folders = walk(root, files);
        // The user may stand in a folder that the walk passes by.
        if folders
            .get(folder)
            .is_none_or(|listing| listing.state == State::NotEntered)
        {
            folders.extend(walk(folder, files));
        }
        for buffer in files.buffers() {
            if let Some(listing) = buffer.parent().and_then(|parent| folders.get_mut(parent)) {
                listing.files.push(buffer.to_owned());
            }
        }
        folders
            .par_iter_mut()
            .for_each(|(path, listing)| listing.finish(path, spelling, files));
        let yaml = folders
            .values()
            .flat_map(|listing| &listing.files)
            .filter(|path| has_yaml_extension(path));
        let gitops = GitOps::find(
            &yaml.map(|path| spelling.show(path)).collect::<Vec<_>>(),
            files,
        );
        let mut index = Self {
            folders,
            root: root.to_owned(),
            spelling: spelling.clone(),
            gitops,
            ..Self::default()
        };
        for (folder, listing) in &index.folders {
            for (path, role) in listing.kustomization.iter().flat_map(|own| &own.listed) {
                index
                    .listers
                    .entry(path.clone())
                    .or_default()
                    .push((folder.clone(), *role));
            }
        }
        index.sourceignores = index
            .files()
            .filter(|path| file_name(path) == flux::SOURCEIGNORE)
            .cloned()
            .collect();
        index.sourceignores.retain(|path| {
            files
                .source(path)
                .is_ok_and(|source| flux::has_pattern(&source.text))
        });
        index
    }

    pub fn folder(&self, path: &Path) -> Option<&Listing> {
        self.folders.get(path)
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.values().flat_map(|listing| &listing.files)
    }

    pub fn kustomization(&self, folder: &Path) -> Option<&IndexedKustomization> {
        self.folder(folder)?.kustomization.as_ref()
    }

    pub fn has_kustomization(&self, folder: &Path) -> bool {
        self.kustomization(folder).is_some()
    }

    pub fn has_any_chart(&self) -> bool {
        self.files().any(|file| file_name(file) == CHART)
    }

    /// The folders of the kustomizations that list a remote component, directly or through others.
    pub fn built_with_remote_components(&self) -> BTreeSet<&Path> {
        let mut found = BTreeSet::new();
        for (folder, listing) in &self.folders {
            let own = listing.kustomization.as_ref();
            if own.is_some_and(|own| own.has_remote_component) {
                found.insert(folder.as_path());
                found.extend(self.listing(folder, Some(ListedAs::Resource)));
            }
        }
        found
    }

    /// The files and folders that some kustomization has in a comment, and none lists.
    pub fn commented_out(&self) -> FxHashSet<&Path> {
        let all = self
            .folders
            .values()
            .flat_map(|listing| &listing.kustomization)
            .flat_map(|own| &own.commented_out);
        all.filter(|path| !self.listers.contains_key(*path))
            .map(PathBuf::as_path)
            .collect()
    }

    /// All that a kustomization lists or has in a comment, and the folders on its way there.
    pub fn named_by_kustomizations(&self) -> FxHashSet<&Path> {
        let mut named = FxHashSet::default();
        for (folder, listing) in &self.folders {
            if let Some(own) = &listing.kustomization {
                for path in own.paths().chain(&own.commented_out) {
                    named.extend(
                        path.ancestors()
                            .take_while(|above| !folder.starts_with(above)),
                    );
                }
            }
        }
        named
    }

    /// True if kustomizations list the file, but none as a manifest. It is then a patch or the
    /// like.
    pub fn is_only_build_input(&self, file: &Path) -> bool {
        self.listers
            .get(file)
            .is_some_and(|listers| listers.iter().all(|(_, role)| *role != ListedAs::Resource))
    }

    /// The outermost chart that has the file among its templates.
    pub fn chart_with_template<'a>(&self, file: &'a Path) -> Option<&'a Path> {
        let mut charts = file
            .ancestors()
            .filter(|above| self.folder(above).is_some_and(|listing| listing.has(CHART)));
        let nearest = charts
            .next()
            .filter(|chart| file.starts_with(chart.join("templates")))?;
        charts.last().or(Some(nearest))
    }

    /// The folders of the kustomizations that list a path, directly or through others.
    pub fn listing(&self, path: &Path, only_as: Option<ListedAs>) -> BTreeSet<&Path> {
        let mut found = BTreeSet::new();
        let mut waiting = vec![path];
        while let Some(path) = waiting.pop() {
            for (folder, role) in self.listers.get(path).into_iter().flatten() {
                if only_as.is_none_or(|wanted| role.counts_as(wanted))
                    && found.insert(folder.as_path())
                {
                    waiting.push(folder);
                }
            }
        }
        found
    }

    /// The folders of the kustomizations that inflate a chart from a chart repository, directly or
    /// through others, and that are no part of another.
    pub fn overlays_with_remote_charts(&self) -> BTreeSet<&Path> {
        let mut overlays = BTreeSet::new();
        for (folder, listing) in &self.folders {
            if listing
                .kustomization
                .as_ref()
                .is_some_and(|own| own.has_remote_chart)
            {
                overlays.extend(self.overlays_of(folder));
                if self.is_overlay(folder) {
                    overlays.insert(folder.as_path());
                }
            }
        }
        overlays
    }

    /// True if the folder has a kustomization that is no part of another.
    pub fn is_overlay(&self, folder: &Path) -> bool {
        let own = self.kustomization(folder);
        own.is_some_and(|own| !own.is_component) && !self.listers.contains_key(folder)
    }

    /// The folders of the kustomizations that build a manifest or a chart, and that are no part of another.
    pub fn overlays_of(&self, file: &Path) -> Vec<&Path> {
        let listing = self.listing(file, Some(ListedAs::Resource)).into_iter();
        listing.filter(|folder| self.is_overlay(folder)).collect()
    }

    /// `top` and the folders below it, each ahead of its own subfolders.
    pub fn below<'a>(&'a self, top: &'a Path) -> impl Iterator<Item = (&'a Path, &'a Listing)> {
        let from_top = self
            .folders
            .range::<Path, _>((Bound::Included(top), Bound::Unbounded));
        from_top
            .map(|(path, listing)| (path.as_path(), listing))
            .take_while(move |(path, _)| path.starts_with(top))
    }
}
