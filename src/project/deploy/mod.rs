//! Follows a GitOps repository from its roots, as Flux and Argo CD do.
//!
//! A root is an owner that no other owner's set holds. Each set that holds owners is built, and its output gives the
//! next ones as they really are: with their namespaces, patches and variables. Other sets are not built here.

mod application_set;
mod built;
mod leads;
mod pointer;
mod resolve;
mod template;

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use petgraph::Direction;
use petgraph::algo::condensation;
use petgraph::graph::{DiGraph, NodeIndex};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub use built::written_twin;
pub use leads::{add_leads, charts_not_fetched};
pub use pointer::is_owner;
pub use resolve::Sources;

use super::Entry;
use super::load::Loader;
use super::reach::{Reach, Use};
use crate::base::paths::absolute;
use crate::base::source::Location;
use crate::config::{Flags, Programs, Settings};
use crate::kube::kind;
use crate::kube::manifest::{File, Object, SharedObject};
use crate::lock::Unsynced;
use crate::render::{CHART, flux};
use crate::set::clusters::Deployed;
use crate::set::kustomizations::FluxKustomizations;
use crate::set::owner::{ClusterId, IgnorePatterns, Owner, OwnerId, title};
use crate::set::{Applier, Set};
use pointer::Pointer;
use resolve::{Located, Target};

/// Bounds the nesting of owners. In a loop, a `namePrefix` gives the owner a new name at each level, so `known` would
/// never see it twice.
const MOST_LEVELS: usize = 32;

/// What the controllers would deploy.
#[derive(Default)]
pub struct Deployment {
    /// One for each folder of each owner.
    pub sets: Vec<Entry>,
    /// Every owner object, also those that point out of the repository.
    pub owners: Vec<Deployed>,
    /// Each path that is missing, with the file of the owner that names it. Both are absolute.
    pub missing: Vec<(PathBuf, PathBuf)>,
    /// The deployed owners whose chart waits for `sync`, by their titles.
    pub not_fetched: FxHashMap<String, NotFetched>,
}

pub struct NotFetched {
    /// The owner's file.
    pub file: PathBuf,
    pub why: Unsynced,
}

/// The owned folders as they are written. It builds nothing.
pub fn as_written(loader: &Loader, settings: &Settings) -> Deployment {
    let mut follower = Follower::new(loader, settings);
    loader.index.gitops.objects().filter(|object| is_owner(object)).for_each(|object| follower.add_root(&object));
    follower.deployment
}

/// `written` is what [`as_written`] gave. Each set gets `settings`.
pub fn follow(written: &Deployment, loader: &Loader, settings: &Settings, flags: &Flags) -> Deployment {
    let mut follower = Follower::new(loader, settings);
    follower.switched_off.extend(flags.switched_off.iter().map(PathBuf::as_path));
    let roots = root_files(written, loader).into_iter().flat_map(SharedObject::all);
    roots.filter(|object| is_owner(object)).for_each(|root| follower.add_root(&root));
    follower.descend(flags.programs);
    follower.finish()
}

/// The files with owners that no owner in another file holds. Of files that only hold each other, as where Argo CD
/// manages its own root Application, it is the one nearest to the top of the repository.
fn root_files<'a>(written: &Deployment, loader: &Loader<'a>) -> Vec<&'a Arc<File>> {
    let files: Vec<&Arc<File>> = loader.index.gitops.files.iter().filter(|file| may_hold_owner(file)).collect();
    let mut holds = DiGraph::<&Arc<File>, ()>::new();
    let nodes: FxHashMap<&Path, NodeIndex> =
        files.iter().map(|file| (&*file.source.path, holds.add_node(file))).collect();
    let reach = Reach::new(&written.sets, loader.index, loader.files);
    for file in files {
        let holders = reach.sets_of(&written.sets, &absolute(&file.source.path), |usage| usage == Use::Manifests);
        let owners =
            holders.into_iter().map(|id| &written.sets[id]).filter(|set| !set.is_doubtful).flat_map(|set| &set.owner);
        for holder in owners.filter_map(|owner| nodes.get(&*owner.object.source.path)) {
            holds.add_edge(*holder, nodes[&*file.source.path], ());
        }
    }
    let groups = condensation(holds, true);
    let topmost = |group: NodeIndex| {
        groups[group].iter().copied().min_by_key(|file| (file.source.path.iter().count(), &file.source.path))
    };
    let mut roots: Vec<&Arc<File>> = groups.externals(Direction::Incoming).filter_map(topmost).collect();
    roots.sort_by_key(|file| &file.source.path);
    roots
}

struct Follower<'a> {
    loader: &'a Loader<'a>,
    settings: &'a Settings,
    deployment: Deployment,
    /// How many of the sets have been searched for owners.
    searched: usize,
    /// Root owners that share a folder are taken to belong to one cluster. The key is that folder, and whether the
    /// owners are switched off.
    clusters: FxHashMap<(PathBuf, bool), ClusterId>,
    /// The files and folders whose owners nothing deploys.
    switched_off: FxHashSet<&'a Path>,
    /// So that an owner which holds itself, as the one of `flux bootstrap` does, is followed once.
    known: FxHashSet<(ClusterId, PathBuf, String, String)>,
    /// The Flux Kustomizations as they are written. An owner that was not read from its parent's build gets these,
    /// since one of them may still patch it.
    written_kustomizations: Arc<FluxKustomizations>,
}

impl<'a> Follower<'a> {
    fn new(loader: &'a Loader<'a>, settings: &'a Settings) -> Self {
        let written_kustomizations = Arc::new(FluxKustomizations::new(&loader.index.gitops.files, &[]));
        let (deployment, clusters, known) = Default::default();
        let switched_off = loader.index.commented_out();
        Self { loader, settings, deployment, searched: 0, clusters, switched_off, known, written_kustomizations }
    }

    fn add_root(&mut self, object: &SharedObject) {
        let is_switched_off = absolute(&object.source.path).ancestors().any(|path| self.switched_off.contains(path));
        let folder = object.source.path.parent().unwrap_or(Path::new(""));
        let next = ClusterId { number: self.clusters.len(), is_switched_off };
        let cluster = *self.clusters.entry((folder.to_owned(), is_switched_off)).or_insert(next);
        self.add(Deployed { object: object.clone(), parent: None, cluster, is_built: false }, None);
    }

    fn add(&mut self, deployed: Deployed, parent: Option<OwnerId>) {
        let (Loader { index, files, synced, .. }, object) = (self.loader, &deployed.object);
        let identity = (deployed.cluster, object.source.path.clone(), object.kind.to_string(), object.to_string());
        if !self.known.insert(identity) {
            return;
        }
        for pointer in Pointer::all(object, index, files) {
            match index.sources.resolve(index, synced, object, &pointer, &[]) {
                Target::Folders(folders) => {
                    folders.into_iter().for_each(|found| self.add_set(&deployed, parent, &pointer, found))
                }
                Target::Synced(path) => {
                    self.add_set(&deployed, parent, &pointer, Located { root: path.clone(), path, is_doubtful: false });
                }
                Target::Missing(path) => self.deployment.missing.push((path, absolute(&object.source.path))),
                Target::NotFetched(..) if deployed.cluster.is_switched_off => {}
                Target::NotFetched(_, why) => {
                    let not_fetched = NotFetched { file: object.source.path.clone(), why };
                    self.deployment.not_fetched.insert(title(object, &pointer.name), not_fetched);
                }
                Target::OutOfReach(_) => {}
            }
        }
        self.deployment.owners.push(deployed);
    }

    fn add_set(&mut self, deployed: &Deployed, parent: Option<OwnerId>, pointer: &Pointer, located: Located) {
        let (index, object) = (self.loader.index, &deployed.object);
        // A Flux Kustomization renders no chart, and a HelmRelease nothing else.
        let is_chart = located.path.join(CHART).is_file();
        let is_mismatch = pointer.applier == if is_chart { Applier::Flux } else { Applier::Helm };
        let ignore = resolve::source_of(index, object, pointer).and_then(|source| source.spec()["ignore"].as_str());
        // A vendored cache lies within the repository.
        let is_synced =
            self.loader.synced.folder_holding(&located.path).is_some() || !located.path.starts_with(&index.root);
        let owner = Owner {
            id: self.deployment.sets.len(),
            parent,
            cluster: deployed.cluster,
            object: object.clone(),
            name: pointer.name.clone(),
            applier: pointer.applier,
            spec: pointer.spec.clone(),
            source: pointer.source.clone(),
            namespace: pointer.namespace(object),
            is_partial: pointer.is_partial,
            is_synced,
            source_root: located.root.clone(),
            ignore: ignore.map(|patterns| IgnorePatterns { root: located.root.clone(), patterns: patterns.to_owned() }),
            first_pattern: self.first_pattern(object, pointer, &located.root),
            kustomizations: if deployed.is_built { Arc::default() } else { Arc::clone(&self.written_kustomizations) },
            delegated: Vec::new(),
        };
        let path = if is_synced { located.path } else { index.spelling.show(&located.path) };
        let mut entry =
            Entry::discovered(Settings { paths: vec![path], ..self.settings.clone() }, Some(Arc::new(owner)));
        entry.is_doubtful = located.is_doubtful || is_mismatch;
        self.deployment.sets.push(entry);
    }

    fn first_pattern(&self, owner: &Object, pointer: &Pointer, root: &Path) -> Option<Location> {
        let Loader { index, files, .. } = self.loader;
        if pointer.source["sourceRef"]["kind"].text() != "GitRepository" {
            return None;
        }
        if let Some(source) = resolve::source_of(index, owner, pointer)
            && let Some(ignore) = source.spec().entry("ignore").filter(|entry| flux::has_pattern(entry.value.text()))
        {
            return Some(source.at(ignore.key_span));
        }
        let file = index.sourceignores.iter().find(|file| file.starts_with(root))?;
        Some(files.source(&index.spelling.show(file)).ok()?.whole())
    }

    /// Adds the owners in the sets that have not been searched yet, and so on down.
    fn descend(&mut self, programs: Programs) {
        for _ in 0..MOST_LEVELS {
            let (first, sets) = (self.searched, &self.deployment.sets[self.searched..]);
            if sets.is_empty() {
                return;
            }
            let (reach, mut held) =
                (Reach::new(sets, self.loader.index, self.loader.files), vec![Vec::new(); sets.len()]);
            for file in self.loader.index.gitops.files.iter().filter(|file| may_hold_owner(file)) {
                let path = absolute(&file.source.path);
                let holders = reach.sets_of(sets, &path, |usage| usage == Use::Manifests);
                for id in holders.into_iter().filter(|&id| !sets[id].is_doubtful) {
                    held[id].push(file);
                }
            }
            let children = held.par_iter().enumerate().map(|(id, files)| self.owners_in(first + id, files, programs));
            let children: Vec<Vec<Deployed>> = children.collect();
            self.searched = self.deployment.sets.len();
            for (id, children) in children.into_iter().enumerate() {
                children.into_iter().for_each(|child| self.add(child, Some(first + id)));
            }
        }
    }

    /// `files` are those of the set that may hold an owner. Where the set cannot be built, they are taken as written.
    fn owners_in(&self, id: OwnerId, files: &[&Arc<File>], programs: Programs) -> Vec<Deployed> {
        let entry = &self.deployment.sets[id];
        let Some(parent) = &entry.owner else { return Vec::new() };
        let deployed = |object, is_built| Deployed {
            object,
            parent: Some(parent.object.clone()),
            cluster: parent.cluster,
            is_built,
        };
        // A HelmRelease is read from its parent's output only when its own set is loaded, so that a repository with one
        // in each set is not built whole.
        let is_release = |object: &SharedObject| object.is(kind::HELM_RELEASE);
        let written = || files.iter().flat_map(|file| SharedObject::all(file)).filter(|object| is_owner(object));
        let needs_build = written().any(|object| !is_release(&object)) || entry.has_chart() && !files.is_empty();
        let built = needs_build.then(|| self.build(id, programs)).flatten();
        let Some(set) = built.filter(|set| !set.is_unbuilt()) else {
            return written().map(|object| deployed(object, false)).collect();
        };
        let applied =
            crate::order::applier::plan(set).inputs.into_iter().flat_map(|input| SharedObject::all(&input.file));
        let owners = applied.filter(|object| is_owner(object)).map(|object| built::with_written_places(&object, set));
        owners.map(|object| deployed(object, true)).collect()
    }

    fn build(&self, id: OwnerId, programs: Programs) -> Option<&Set> {
        let sets = &self.deployment.sets;
        let parent_of = |id: &OwnerId| sets[*id].owner.as_ref()?.parent;
        let above: Vec<&Set> =
            std::iter::successors(parent_of(&id), parent_of).filter_map(|id| sets[id].built.get()).collect();
        let set = self.loader.load(&sets[id], &above, programs).ok()?;
        Some(sets[id].built.get_or_init(|| set))
    }

    /// Tells each Argo CD directory source which of its subfolders are another owner's.
    fn finish(mut self) -> Deployment {
        let folders: BTreeMap<PathBuf, PathBuf> = self
            .deployment
            .sets
            .iter()
            .map(|entry| (absolute(&entry.settings.paths[0]), entry.settings.paths[0].clone()))
            .collect();
        for entry in &mut self.deployment.sets {
            let own = absolute(&entry.settings.paths[0]);
            let following = folders.range::<Path, _>((Bound::Excluded(own.as_path()), Bound::Unbounded));
            let mut within =
                following.take_while(|(other, _)| other.starts_with(&own)).map(|(_, shown)| shown.clone()).peekable();
            if let Some(owner) = entry.owner.as_mut().filter(|_| within.peek().is_some()) {
                Arc::make_mut(owner).delegated = within.collect();
            }
        }
        self.deployment
    }
}

/// A template that does not parse may yield an owner too.
fn may_hold_owner(file: &File) -> bool {
    let names_owner =
        |text: &str| ["Application", "Kustomization", "HelmRelease"].iter().any(|kind| text.contains(kind));
    file.objects.iter().any(is_owner) || file.broken_texts().any(names_owner)
}
