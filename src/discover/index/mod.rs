//! The index of a repository: its folders, its kustomizations, and its GitOps objects.
//!
//! It comes from one walk under one rule: what the repository's `.gitignore` files name is not in it, unless git tracks it.

mod gitops;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::base::source::file_name;
use crate::project::deploy::Sources;
use crate::render::flux;
use crate::render::kustomization::{self, Kustomization};
use crate::set::has_yaml_extension;
use crate::system::Files;
use crate::system::folder::Spelling;
use crate::system::git::repository_root;
use gitops::GitOps;
use walk::walk;

/// All paths in it are absolute.
#[derive(Default)]
pub struct Index {
    folders: BTreeMap<PathBuf, Listing>,
    pub root: PathBuf,
    pub spelling: Spelling,
    pub gitops: GitOps,
    pub sources: Sources,
    /// The `.sourceignore` files that hold a pattern.
    pub sourceignores: Vec<PathBuf>,
}

/// What one folder holds, apart from other folders.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<PathBuf>,
    pub kustomization: Option<Kustomization>,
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
        self.files.iter().any(|file| file_name(file) == name)
    }
}

impl Index {
    /// Covers the git repository that holds `folder`, or else that folder alone.
    pub fn new(folder: &Path, spelling: &Spelling, files: &Files) -> Self {
        let root = repository_root(folder).unwrap_or(folder);
        let mut folders = walk(root, files);
        // The user may stand in a folder that the walk passes by.
        if folders.get(folder).is_none_or(|listing| listing.state == State::NotEntered) {
            folders.extend(walk(folder, files));
        }
        for buffer in files.buffers() {
            let listing = buffer.parent().and_then(|parent| folders.get_mut(parent));
            listing.into_iter().for_each(|listing| listing.files.push(buffer.to_owned()));
        }
        folders.par_iter_mut().for_each(|(path, listing)| {
            listing.files.sort_unstable();
            listing.files.dedup();
            listing.kustomization = kustomization::FILE_NAMES.into_iter().find(|name| listing.has(name)).map(|name| {
                let source = files.source(&spelling.show(&path.join(name)));
                source.map(|source| Kustomization::parse(path, &source.text)).unwrap_or_default()
            });
        });
        let yaml = folders.values().flat_map(|listing| &listing.files).filter(|path| has_yaml_extension(path));
        let gitops = GitOps::find(yaml.map(|path| spelling.show(path)).collect(), files);
        let mut index = Self { folders, root: root.to_owned(), spelling: spelling.clone(), gitops, ..Self::default() };
        index.sources = Sources::of(&index);
        index.sourceignores = index.files().filter(|path| file_name(path) == flux::SOURCEIGNORE).cloned().collect();
        index.sourceignores.retain(|path| files.source(path).is_ok_and(|source| flux::has_pattern(&source.text)));
        index
    }

    pub fn folder(&self, path: &Path) -> Option<&Listing> {
        self.folders.get(path)
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.values().flat_map(|listing| &listing.files)
    }

    pub fn has_kustomization(&self, folder: &Path) -> bool {
        self.folder(folder).map_or_else(|| kustomization::file_in(folder).is_some(), |own| own.kustomization.is_some())
    }

    /// The files and folders that some kustomization has in a comment, and none lists.
    pub fn commented_out(&self) -> FxHashSet<&Path> {
        let all = || self.folders.values().filter_map(|listing| listing.kustomization.as_ref());
        let listed: FxHashSet<&PathBuf> = all().flat_map(|own| &own.listed).collect();
        all().flat_map(|own| &own.commented_out).filter(|path| !listed.contains(path)).map(PathBuf::as_path).collect()
    }

    /// `top` and the folders below it, each ahead of its own subfolders.
    pub fn below<'a>(&'a self, top: &'a Path) -> impl Iterator<Item = (&'a Path, &'a Listing)> {
        let from_top = self.folders.range::<Path, _>((Bound::Included(top), Bound::Unbounded));
        from_top.map(|(path, listing)| (path.as_path(), listing)).take_while(move |(path, _)| path.starts_with(top))
    }

    /// Every path that the kustomization in `folder` lists, and those that these list in turn.
    pub fn listed_by(&self, folder: &Path, files: &Files) -> BTreeSet<PathBuf> {
        let (mut found, mut waiting) = (BTreeSet::new(), vec![folder.to_owned()]);
        // A base may lie where the index does not reach, such as in `vendor/`.
        let beyond_index = |folder: &Path| {
            let source = files.source(&kustomization::file_in(folder)?).ok()?;
            Some(Kustomization::parse(folder, &source.text).listed)
        };
        while let Some(folder) = waiting.pop() {
            let listed = match self.folder(&folder) {
                Some(listing) => listing.kustomization.as_ref().map(|own| own.listed.clone()),
                None => folder.is_dir().then(|| beyond_index(&folder)).flatten(),
            };
            waiting.extend(listed.into_iter().flatten().filter(|path| found.insert(path.clone())));
        }
        found
    }
}
