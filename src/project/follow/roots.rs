//! Finds the root owners: those that no other owner's set holds.
//!
//! A root that a kustomization lists, or that a chart has among its templates, is read from the
//! output of that.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use petgraph::Direction;
use petgraph::algo::condensation;
use petgraph::graph::{DiGraph, NodeIndex};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Follower, Following, Placement, applied_objects, may_hold_owner};
use crate::base::source::file_name;
use crate::config::{Programs, Settings};
use crate::kube::manifest::{File, SharedObject};
use crate::owners::{OwnerTree, is_owner};
use crate::project::SetEntry;
use crate::render::CHART;
use crate::render::kustomization::FILE_NAMES;
use crate::set::{Set, has_yaml_extension};

impl<'a> Follower<'a> {
    pub(super) fn add_roots(&mut self) {
        let mut written = Vec::new();
        let mut by_builder = BTreeMap::<PathBuf, Vec<&Arc<File>>>::new();
        for (file, holds_itself) in self.root_files() {
            let builders = if holds_itself {
                Vec::new()
            } else {
                self.builders_of(file)
            };
            if builders.is_empty() {
                written.push(file);
            }
            for folder in builders {
                by_builder.entry(folder).or_default().push(file);
            }
        }
        let loader = self.with.loader;
        let entries: Vec<SetEntry> = by_builder
            .keys()
            .map(|folder| self.unowned_entry(&[folder]))
            .collect();
        let sets: Vec<_> = entries
            .par_iter()
            .map(|entry| loader.load(entry, &[]))
            .collect();
        for ((folder, files), set) in by_builder.into_iter().zip(sets) {
            match set {
                Ok(set) if !set.is_unbuilt() => self.add_built_roots(folder, &files, set),
                _ => written.extend(files),
            }
        }
        written.sort_by_key(|file| &file.source.path);
        written.dedup_by(|a, b| Arc::ptr_eq(a, b));
        for file in written {
            self.add_written_roots(&self.written_objects(&[file]));
        }
    }

    /// `files` are the root files that went into the set. Its other owners have a parent.
    fn add_built_roots(&mut self, folder: PathBuf, files: &[&Arc<File>], set: Set) {
        let mut objects = applied_objects(&set);
        objects.retain(|object| {
            !is_owner(object)
                || files
                    .iter()
                    .any(|file| file.source.path == object.source.path)
        });
        let tree = self.tree(&folder, false);
        self.deployment
            .built_sources
            .entry(tree.clone())
            .or_default()
            .add(objects.iter().cloned());
        self.beside_roots.insert(tree.clone(), set);
        self.add_owners(
            &Placement {
                parent: None,
                tree,
                is_built: true,
                built_in: Some(folder),
            },
            &objects,
        );
    }

    /// `objects` are those of one file.
    fn add_written_roots(&mut self, objects: &[SharedObject]) {
        let Some(first) = objects.first() else { return };
        let file = self.with.loader.files.absolute(&first.source.path);
        let tree = self.tree(file.parent().unwrap_or(&file), self.is_switched_off(&file));
        if self.with.programs == Programs::Run
            && !self.beside_roots.contains_key(&tree)
            && let Some(listing) = self.with.resolver.index.folder(&tree.folder)
        {
            let manifests = listing.files.iter().filter(|file| has_yaml_extension(file));
            let manifests = manifests
                .filter(|file| !FILE_NAMES.contains(&file_name(file)) && file_name(file) != CHART);
            if let Ok(set) = self
                .with
                .loader
                .load(&self.unowned_entry(&manifests.collect::<Vec<_>>()), &[])
            {
                self.beside_roots.insert(tree.clone(), set);
            }
        }
        self.add_owners(
            &Placement {
                parent: None,
                tree,
                is_built: false,
                built_in: None,
            },
            objects,
        );
    }

    fn unowned_entry(&self, paths: &[&PathBuf]) -> SetEntry {
        let paths = paths
            .iter()
            .map(|path| self.with.resolver.index.spelling.show(path))
            .collect();
        SetEntry::discovered(
            Settings {
                paths,
                applier: None,
                ..self.with.settings.clone()
            },
            None,
            self.with.loader.files,
        )
    }

    fn tree(&mut self, folder: &Path, is_switched_off: bool) -> OwnerTree {
        let next = OwnerTree {
            number: self.trees.len(),
            folder: folder.into(),
            is_switched_off,
        };
        self.trees
            .entry((folder.to_owned(), is_switched_off))
            .or_insert(next)
            .clone()
    }

    fn is_switched_off(&self, path: &Path) -> bool {
        path.ancestors()
            .any(|above| self.switched_off.contains(above))
    }

    /// The folders of the overlays or the chart that a root file is built by. Empty if it is to be
    /// read as it is written.
    fn builders_of(&self, file: &Arc<File>) -> Vec<PathBuf> {
        let index = self.with.resolver.index;
        let path = self.with.loader.files.absolute(&file.source.path);
        if !self.is_worth_building(&[file]) || self.is_switched_off(&path) {
            return Vec::new();
        }
        let mut builders = index
            .chart_with_template(&path)
            .map_or_else(|| index.overlays_of(&path), |chart| vec![chart]);
        builders.retain(|folder| {
            !self.is_switched_off(folder) && (self.with.may_be_root)(&folder.join(CHART))
        });
        builders.into_iter().map(Path::to_owned).collect()
    }

    /// The files with owners that no owner in another file holds, and for each whether an owner
    /// holds it all the same. Of files that only hold each other, as where Argo CD manages its own
    /// root Application, it is the one nearest to the top of the repository.
    fn root_files(&self) -> Vec<(&'a Arc<File>, bool)> {
        let Following {
            loader, resolver, ..
        } = self.with;
        let mut written = Follower::new(Following {
            programs: Programs::Skip,
            ..self.with
        });
        let mut holds = DiGraph::<&Arc<File>, ()>::new();
        let mut nodes = FxHashMap::<&Path, NodeIndex>::default();
        for &file in self.candidates.iter().filter(|file| may_hold_owner(file)) {
            let path = loader.files.absolute(&file.source.path);
            if (self.with.may_be_root)(&path) && !resolver.index.is_only_build_input(&path) {
                nodes.insert(&file.source.path, holds.add_node(file));
                written.add_written_roots(&SharedObject::all(file).collect::<Vec<_>>());
            }
        }
        for (id, files) in written.held_files(0) {
            let Some(owner) = &written.deployment.sets[id].owner else {
                continue;
            };
            for held in files
                .iter()
                .filter_map(|file| nodes.get(&*file.source.path))
            {
                holds.add_edge(nodes[&*owner.object.source.path], *held, ());
            }
        }
        let held: FxHashSet<&Path> = holds
            .raw_edges()
            .iter()
            .map(|edge| &*holds[edge.target()].source.path)
            .collect();
        let groups = condensation(holds, true);
        let mut roots = Vec::new();
        for group in groups.externals(Direction::Incoming) {
            let topmost = groups[group]
                .iter()
                .min_by_key(|file| (file.source.path.iter().count(), &file.source.path));
            roots.extend(topmost.map(|&file| (file, held.contains(&*file.source.path))));
        }
        roots
    }
}
