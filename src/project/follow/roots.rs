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

use super::builders::RootBuild;
use super::{Follower, Following, Held, Placement, RootSource, applied_objects, may_hold_owner};
use crate::base::paths::tidy;
use crate::base::source::file_name;
use crate::config::Programs;
use crate::kube::manifest::{File, Object, SharedObject};
use crate::owners::{Owner, OwnerTree, is_owner};
use crate::project::readers::Holders;
use crate::render::CHART;
use crate::render::kustomization::FILE_NAMES;
use crate::set::{Set, has_yaml_extension};

struct RootFiles<'a> {
    /// The files with owners that no owner in another file holds. Of files that only hold each other,
    /// as where Argo CD manages its own root Application, it is the one nearest to the top of the
    /// repository.
    roots: Vec<&'a Arc<File>>,
    /// The files that any owner holds.
    held: FxHashSet<&'a Path>,
}

impl<'a> Follower<'a> {
    /// `children` are the absolute paths of files and folders that only look like roots.
    pub(super) fn add_roots(&mut self, children: &FxHashSet<PathBuf>) {
        let files = self.with.loader.files;
        let mut written = Vec::new();
        let mut by_builder = BTreeMap::<PathBuf, Vec<&Arc<File>>>::new();
        let RootFiles { roots, held } = self.root_files();
        for file in roots {
            let builders = if held.contains(&*file.source.path) {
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
        let paths = written.iter().map(|file| files.absolute(&file.source.path));
        for folder in self.other_builders(&paths.collect::<Vec<_>>()) {
            by_builder.entry(folder).or_default();
        }
        by_builder.retain(|folder, _| !children.contains(folder));

        let loader = self.with.loader;
        let builds = by_builder.keys().flat_map(|folder| self.builds_of(folder));
        let builds: Vec<RootBuild> = builds.collect();
        let sets: Vec<_> = builds
            .par_iter()
            .map(|build| loader.load(&build.entry, &[]))
            .collect();
        for (build, set) in builds.iter().zip(sets) {
            match set {
                Ok(set) if !set.is_unbuilt() => self.add_built_roots(build, set, &held),
                // Its failure is to be reported for its cluster.
                _ if build.cluster_name.is_some() && build.entry.has_chart() => {
                    self.add_tree_of(build);
                }
                _ => written.extend(&by_builder[&build.folder]),
            }
        }
        written.retain(|file| !children.contains(&files.absolute(&file.source.path)));
        written.sort_by_key(|file| &file.source.path);
        written.dedup_by(|a, b| Arc::ptr_eq(a, b));
        for file in written {
            self.add_written_roots(&self.written_objects(&[file]));
        }
    }

    /// An owner in a `held` file has a parent, and so is left for that to find.
    fn add_built_roots(&mut self, build: &RootBuild, set: Set, held: &FxHashSet<&Path>) {
        let mut objects = applied_objects(&set, &self.with);
        if build.entry.settings.values.is_empty() {
            objects.retain(|object| !is_owner(object) || !held.contains(&*object.source.path));
        }
        let tree = self.add_tree_of(build);
        self.deployment
            .built_sources
            .entry(tree.clone())
            .or_default()
            .add(objects.iter().cloned());
        let values_patches = super::built::values_patches(&set);
        self.beside_roots.insert(tree.clone(), set);
        let placement = Placement {
            parent: None,
            tree,
            is_built: true,
            built_in: Some(build.folder.clone()),
            values_patches,
        };
        // An owner that applies the very folder it comes from builds the others again, with its own
        // values and variables.
        let mut first = objects.clone();
        first.retain(|object| !is_owner(object) || self.points_at(object, &build.folder));
        if first.iter().any(|object| is_owner(object)) {
            let own_set = self.deployment.sets.len();
            self.add_owners(&placement, &first);
            self.postponed.push((own_set, placement, objects));
        } else {
            self.add_owners(&placement, &objects);
        }
    }

    /// Adds the roots that waited for an owner's set to bring them, where that set did not build.
    pub(super) fn add_postponed_roots(&mut self) {
        for (own_set, placement, objects) in std::mem::take(&mut self.postponed) {
            let entry = self.deployment.sets.get(own_set);
            let entry = entry.filter(|entry| entry.tree() == Some(&placement.tree));
            if entry.is_none_or(|entry| entry.built_set().is_none()) {
                self.add_owners(&placement, &objects);
            }
        }
    }

    fn points_at(&self, object: &Object, folder: &Path) -> bool {
        let root = &self.with.resolver.index.root;
        Owner::read(object)
            .iter()
            .flat_map(|owner| &owner.pointers)
            .filter_map(|pointer| pointer.literal_path())
            .any(|path| tidy(&root.join(path.trim_start_matches('/'))) == folder)
    }

    /// `objects` are those of one file.
    fn add_written_roots(&mut self, objects: &[SharedObject]) {
        let Some(first) = objects.first() else { return };
        let file = self.with.loader.files.absolute(&first.source.path);
        let clusters = self.configured_clusters(&file);
        let mut names: Vec<_> = clusters
            .iter()
            .map(|it| Some(Arc::clone(&it.name)))
            .collect();
        if names.is_empty() {
            names.push(None);
        }
        for cluster_name in names {
            let tree = self.tree(OwnerTree {
                number: 0,
                folder: file.parent().unwrap_or(&file).into(),
                cluster_name,
                has_guessed_values: false,
                is_switched_off: self.is_switched_off(&file),
            });
            self.deployment.root_sources.push(RootSource {
                path: file.clone(),
                tree: tree.clone(),
                values: Vec::new(),
                configured: None,
                is_configured: !clusters.is_empty(),
            });
            if self.with.programs == Programs::Run && !self.beside_roots.contains_key(&tree) {
                self.load_beside_roots(&tree);
            }
            let placement = Placement {
                parent: None,
                tree,
                is_built: false,
                built_in: None,
                values_patches: Vec::new(),
            };
            self.add_owners(&placement, objects);
        }
    }

    fn load_beside_roots(&mut self, tree: &OwnerTree) {
        let Some(listing) = self.with.resolver.index.folder(&tree.folder) else {
            return;
        };
        let mut manifests: Vec<&Path> = listing.files.iter().map(PathBuf::as_path).collect();
        manifests.retain(|file| {
            let name = file_name(file);
            has_yaml_extension(file) && !FILE_NAMES.contains(&name) && name != CHART
        });
        if let Ok(set) = self.with.loader.load(&self.unowned_entry(&manifests), &[]) {
            self.beside_roots.insert(tree.clone(), set);
        }
    }

    fn add_tree_of(&mut self, build: &RootBuild) -> OwnerTree {
        let tree = self.tree(OwnerTree {
            number: 0,
            folder: build.folder.as_path().into(),
            cluster_name: build.cluster_name.clone(),
            has_guessed_values: build.entry.has_chart() && !build.is_configured,
            is_switched_off: false,
        });
        self.deployment.root_sources.push(RootSource {
            path: build.folder.clone(),
            tree: tree.clone(),
            values: build.values.clone(),
            configured: build.entry.configured,
            is_configured: build.is_configured,
        });
        tree
    }

    /// Gives a tree, whose number is 0, the number that it has among the others.
    fn tree(&mut self, unnumbered: OwnerTree) -> OwnerTree {
        let next = self.tree_numbers.len();
        let number = *self.tree_numbers.entry(unnumbered.clone()).or_insert(next);
        OwnerTree {
            number,
            ..unnumbered
        }
    }

    /// The sources of roots that a set of another tree turns out to hold. The files as they are
    /// written do not show that, where the set's owner comes out of a build.
    pub(super) fn held_roots(&self) -> Vec<PathBuf> {
        let sources = &self.deployment.root_sources;
        if self.beside_roots.len() < 2 || sources.iter().all(|it| *it.path != *it.tree.folder) {
            return Vec::new();
        }
        let sets = &self.deployment.sets;
        let sound = sets.iter().enumerate().filter(|(_, entry)| {
            entry.is_deployed() && !entry.is_doubtful && entry.built_set().is_some()
        });
        let holders = Holders::new(sound, &self.with.loader);
        let mut holds = FxHashSet::default();
        for source in sources.iter().filter(|source| !source.is_configured) {
            let own_files = FILE_NAMES.iter().map(|name| source.path.join(name));
            for id in own_files.flat_map(|file| holders.of(&file)) {
                let holder = sets[id].tree().map(|tree| &tree.folder);
                holds.extend(holder.map(|holder| (holder, &source.tree.folder, &source.path)));
            }
        }
        let folders: FxHashSet<_> = holds
            .iter()
            .map(|(holder, held, _)| (holder, held))
            .collect();
        let mut held_roots = Vec::new();
        for (holder, held, path) in &holds {
            // Of two that hold each other, neither is the child.
            if !folders.contains(&(held, holder)) {
                held_roots.push((*path).clone());
            }
        }
        held_roots
    }

    pub(super) fn is_switched_off(&self, path: &Path) -> bool {
        path.ancestors()
            .any(|above| self.switched_off.contains(above))
    }

    /// Goes by the owners as they are written.
    fn root_files(&self) -> RootFiles<'a> {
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
                written.add_written_roots(&self.written_objects(&[file]));
            }
        }
        for Held { id, files, .. } in written.held_files(0) {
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
            roots.extend(topmost.copied());
        }
        RootFiles { roots, held }
    }
}
