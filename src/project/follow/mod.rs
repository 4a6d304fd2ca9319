//! Follows a GitOps repository from its roots, as Flux and Argo CD do.
//!
//! Each set that holds owners is built, and its output gives the next ones as they really are: with
//! their namespaces, patches and variables. Other sets are not built here.

mod builders;
pub(super) mod built;
mod environments;
mod parts;
mod roots;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

pub use environments::environments;

use super::clusters;
use super::load::{Loader, Scheduler};
use super::readers::Holders;
use super::{SetEntry, edges};
use crate::base::pattern::pattern;
use crate::base::source::file_name;
use crate::config::{Programs, Settings};
use crate::discover::resolve::{BuiltSources, Resolver};
use crate::kube::kind::HELM_RELEASE;
use crate::kube::manifest::{File, Object, SharedObject};
use crate::lock::Unsynced;
use crate::order::applier;
use crate::owners::flux::{FLUX_KUSTOMIZATION, FLUX_SOURCES};
use crate::owners::{
    Cluster, Deployed, OwnerId, OwnerTree, Owners, Patchable, ValuesPatch, is_owner,
};
use crate::render::kustomization::ListedAs;
use crate::set::Set;
use crate::set::graph::SetId;

/// Bounds the nesting of owners. In a loop, a `namePrefix` gives the owner a new name at each
/// level, so `known` would never see it twice.
const MAX_LEVELS: usize = 32;

/// Each pass drops the roots that turn out to have a parent, which may uncover more such.
const MAX_PASSES: usize = 4;

/// What the controllers would deploy.
#[derive(Default)]
pub struct Deployment {
    /// One for each owner that has a folder.
    pub sets: Vec<SetEntry>,
    /// Every owner by its id, also those that point out of the repository.
    pub owners: Vec<Arc<Deployed>>,
    /// The deployed owners whose chart waits for `sync`, by their titles.
    pub not_fetched: FxHashMap<String, NotFetched>,
    /// For each values file of a chart that is not rendered, the files of the owners that name it.
    pub unrendered_values_files: FxHashMap<PathBuf, Vec<PathBuf>>,
    pub built_sources: FxHashMap<OwnerTree, BuiltSources>,
    pub root_sources: Vec<RootSource>,
}

/// A file that has root owners, or a chart or a kustomization that renders some.
pub struct RootSource {
    /// Absolute.
    pub path: PathBuf,
    pub tree: OwnerTree,
    /// The values files that a chart gets for this tree, apart from those of a set of the config.
    pub values: Vec<PathBuf>,
    /// The position of the config's set that it was built as.
    pub configured: Option<usize>,
    /// Whether the config names it, as a set or as the root of a cluster.
    is_configured: bool,
}

pub struct NotFetched {
    /// The owner's file.
    pub file: PathBuf,
    pub why: Unsynced,
}

/// What following draws on.
#[derive(Clone, Copy)]
pub struct Following<'a> {
    pub loader: Loader<'a>,
    pub resolver: Resolver<'a>,
    /// The settings that each set gets.
    pub settings: &'a Settings,
    pub layers: clusters::Layers<'a>,
    /// The sets that the user named. The owners that they render are followed too.
    pub named: &'a [SetEntry],
    /// Whether sets are built. Otherwise their owners count as they are written.
    pub programs: Programs,
    /// Absolute: files whose owners are known to be deployed no longer, though nothing in the files
    /// says so.
    pub switched_off: &'a [PathBuf],
    /// Whether an owner in this absolute path deploys anything. One in test data does not.
    pub may_be_root: &'a dyn Fn(&Path) -> bool,
}

impl Following<'_> {
    /// Gives a set the settings that the config has for a cluster, if any.
    fn configure(&self, entry: &mut SetEntry, cluster: Option<&str>) {
        self.layers.configure(entry, cluster, self.loader);
    }
}

pub fn follow(following: Following) -> Deployment {
    let mut children = FxHashSet::default();
    let mut passes = 0;
    loop {
        let mut follower = Follower::new(following);
        follower.add_roots(&children);
        follower.descend();
        follower.add_postponed_roots();
        follower.descend();
        let held = follower.held_roots();
        passes += 1;
        if held.is_empty() || passes == MAX_PASSES {
            return follower.deployment;
        }
        children.extend(held);
    }
}

/// A set that may render owners or sources.
struct Held<'a> {
    id: SetId,
    /// The files of the repository that may hold one.
    files: Vec<&'a Arc<File>>,
    has_unindexed_owners: bool,
}

/// Where an owner's object was found.
#[derive(Clone)]
struct Placement {
    parent: Option<OwnerId>,
    tree: OwnerTree,
    is_built: bool,
    built_in: Option<PathBuf>,
    values_patches: Vec<ValuesPatch>,
}

struct Follower<'a> {
    with: Following<'a>,
    deployment: Deployment,
    /// The files that may hold an owner, or a source that one names.
    candidates: Vec<&'a Arc<File>>,
    /// Root owners that come from one folder are taken to belong to one tree.
    tree_numbers: FxHashMap<OwnerTree, usize>,
    /// How many of the sets have been searched for owners.
    searched: usize,
    /// Roots that wait to see whether a set brings them as its children.
    postponed: Vec<(SetId, Placement, Vec<SharedObject>)>,
    /// For each owner, the cluster that it deploys to, as far as that is known yet.
    clusters: Vec<Option<Cluster>>,
    /// What is applied with the root owners of a tree. No set stands for it yet.
    beside_roots: FxHashMap<OwnerTree, Set>,
    /// The files and folders whose owners nothing deploys.
    switched_off: FxHashSet<&'a Path>,
    /// So that an owner which holds itself, as the one of `flux bootstrap` does, is followed once.
    known: FxHashSet<(usize, PathBuf, String)>,
    patchable: Patchable,
    built_with_remote_components: BTreeSet<&'a Path>,
    /// Whether any HelmRelease can lead to a set: there is a lock, or a chart in the repository.
    has_charts: bool,
}

impl<'a> Follower<'a> {
    fn new(with: Following<'a>) -> Self {
        let index = with.resolver.index;
        let mut switched_off = index.commented_out();
        switched_off.extend(with.switched_off.iter().map(PathBuf::as_path));
        let candidates = index
            .gitops
            .files
            .iter()
            .filter(|file| may_build_to_owner(file) || holds_source(file))
            .collect();
        Self {
            with,
            deployment: Deployment::default(),
            candidates,
            tree_numbers: FxHashMap::default(),
            searched: 0,
            postponed: Vec::new(),
            clusters: Vec::new(),
            beside_roots: FxHashMap::default(),
            switched_off,
            known: FxHashSet::default(),
            patchable: Patchable::find(&index.gitops.files),
            built_with_remote_components: index.built_with_remote_components(),
            has_charts: with.loader.synced.has_lock() || index.has_any_chart(),
        }
    }

    /// Adds the owners in the sets that have not been searched yet, and so on down.
    fn descend(&mut self) {
        for _ in 0..MAX_LEVELS {
            let held = self.held_files(self.searched);
            self.searched = self.deployment.sets.len();
            if held.is_empty() {
                return;
            }
            let worth_building = held
                .iter()
                .filter(|held| held.has_unindexed_owners || self.is_worth_building(&held.files))
                .map(|held| held.id);
            self.build(worth_building.collect());
            // A source may be in any set of the level, so all are noted before the first owner is
            // followed.
            let found: Vec<_> = held
                .iter()
                .filter_map(|held| self.objects_of(held.id, &held.files))
                .collect();
            for (placement, objects) in found.iter().filter(|(placement, _)| placement.is_built) {
                self.deployment
                    .built_sources
                    .entry(placement.tree.clone())
                    .or_default()
                    .add(objects.iter().cloned());
            }
            for (placement, objects) in found {
                self.add_owners(&placement, &objects);
            }
        }
    }

    /// The sets from `first` on that may render an owner or a source.
    fn held_files(&self, first: SetId) -> Vec<Held<'a>> {
        let Following { loader, .. } = &self.with;
        let sets = self
            .deployment
            .sets
            .iter()
            .enumerate()
            .skip(first)
            .filter(|(_, entry)| !entry.is_doubtful);
        let holders = Holders::new(sets.clone(), loader);
        let mut held = BTreeMap::<SetId, Vec<_>>::new();
        for &file in &self.candidates {
            for id in holders.of(&loader.files.absolute(&file.source.path)) {
                held.entry(id).or_default().push(file);
            }
        }
        let mut all = Vec::new();
        for (id, entry) in sets {
            let files = held.remove(&id).unwrap_or_default();
            let has_unindexed_owners = self.has_unindexed_owners(entry);
            if has_unindexed_owners || !files.is_empty() {
                all.push(Held {
                    id,
                    files,
                    has_unindexed_owners,
                });
            }
        }
        all
    }

    /// Whether the set may get an owner from a file that the index has not searched: the template of a
    /// chart that `sync` has fetched or of a ResourceSet, or Jsonnet.
    fn has_unindexed_owners(&self, entry: &SetEntry) -> bool {
        static OWNER: LazyLock<Regex> = LazyLock::new(|| {
            let kinds = "Application|ApplicationSet|HelmRelease|Kustomization|ResourceSet";
            pattern(&format!(
                r#"\bkind"?: *["']?({kinds})\b|["']argoproj\.io/v1"#
            ))
        });
        if entry
            .owner
            .as_ref()
            .is_some_and(|it| it.templates().is_some())
        {
            return self.with.programs == Programs::Run;
        }
        let Loader { files, synced, .. } = self.with.loader;
        let (Programs::Run, Ok(set)) = (self.with.programs, &self.with.loader.survey(entry).set)
        else {
            return false;
        };
        for path in set.rendering.iter().flat_map(|rendering| &rendering.files) {
            let is_unindexed = file_name(path).ends_with("sonnet")
                || synced.has_lock()
                    && path.iter().any(|part| part == "templates")
                    && synced.folder_holding(&files.absolute(path)).is_some();
            if is_unindexed && files.source(path).is_ok_and(|it| OWNER.is_match(&it.text)) {
                return true;
            }
        }
        false
    }

    /// Most Flux repositories have a HelmRelease in every set. Where none can be followed, they are
    /// not built for that.
    fn is_worth_building(&self, files: &[&Arc<File>]) -> bool {
        let has_other_owner = files.iter().any(|file| {
            file.objects
                .iter()
                .any(|object| is_or_becomes_owner(object) && !object.is(HELM_RELEASE))
                || file.broken_texts().any(names_owner)
        });
        self.with.programs == Programs::Run && (has_other_owner || self.has_charts)
    }

    fn build(&self, ids: Vec<SetId>) {
        let Self {
            deployment,
            beside_roots,
            with,
            ..
        } = self;
        let owners = Owners::new(&[], deployment.owners.clone());
        let has_waiting_waves = with.resolver.index.gitops.parents_await_applications;
        let order = edges::order(
            &deployment.sets,
            &owners,
            &|_| Vec::new(),
            has_waiting_waves,
        );
        let scheduler = Scheduler {
            loader: with.loader,
            entries: &deployment.sets,
            order: &order,
        };
        scheduler.build_with(ids, &|entry| beside_roots.get(&entry.owner.as_ref()?.tree));
    }

    /// The owners and sources that a set applies. Where it is not built, they are those of `files`
    /// as they are written.
    fn objects_of(
        &self,
        id: SetId,
        files: &[&Arc<File>],
    ) -> Option<(Placement, Vec<SharedObject>)> {
        let entry = &self.deployment.sets[id];
        let parent = entry.owner.as_ref()?;
        let built = entry.built_set();
        let objects = match built {
            Some(set) => applied_objects(set, &self.with),
            None if entry.built.get().is_some_and(|built| built.set.is_err()) => Vec::new(),
            None => self.written_objects(files),
        };
        let tree = parent.tree.clone();
        Some((
            Placement {
                parent: Some(parent.id),
                tree,
                is_built: built.is_some(),
                built_in: None,
                values_patches: built.map(built::values_patches).unwrap_or_default(),
            },
            objects,
        ))
    }

    /// Text that only looks like an owner is left out: a patch, and a template that has anything to
    /// fill in.
    fn written_objects(&self, files: &[&Arc<File>]) -> Vec<SharedObject> {
        let Resolver {
            index, files: disk, ..
        } = self.with.resolver;
        let mut objects = Vec::new();
        for file in files {
            let path = disk.absolute(&file.source.path);
            let is_template =
                index.chart_with_template(&path).is_some() && file.source.text.contains("{{");
            if !is_template && !index.is_only_build_input(&path) {
                objects.extend(SharedObject::all(file));
            }
        }
        objects
    }

    /// A remote component may patch any field of what is built with it.
    fn patchable_in(&self, owner: &Object) -> Patchable {
        let Resolver { index, files, .. } = self.with.resolver;
        let file = files.absolute(&owner.source.path);
        let builders = index.listing(&file, Some(ListedAs::Resource));
        if builders.is_disjoint(&self.built_with_remote_components) {
            self.patchable
        } else {
            Patchable::ALL
        }
    }

    /// Adds the owners among the objects of one set.
    fn add_owners(&mut self, placement: &Placement, objects: &[SharedObject]) {
        let mut beside = BuiltSources::default();
        if placement.is_built {
            beside.add(objects.iter().cloned());
        }
        for object in objects.iter().filter(|object| is_owner(object)) {
            if !self.known.insert((
                placement.tree.number,
                object.source.path.clone(),
                object.to_string(),
            )) {
                continue;
            }
            for mut owner in self.with.resolver.owners(object) {
                if !placement.is_built {
                    self.patchable_in(object).allow_for(&mut owner);
                }
                self.add_owner(placement, object, owner, &beside);
            }
        }
    }
}

/// The owners and sources that the set's applier sends, each with the places of the file that it is
/// written in.
fn applied_objects(set: &Set, with: &Following) -> Vec<SharedObject> {
    let applied = applier::plan(set)
        .inputs
        .into_iter()
        .flat_map(|input| SharedObject::all(&input.file));
    let wanted = applied.filter(|object| is_owner(object) || object.group == FLUX_SOURCES);
    wanted
        .map(|object| built::with_written_places(&object, set, with.loader.synced))
        .collect()
}

/// A template that does not parse may yield an owner too.
fn may_hold_owner(file: &File) -> bool {
    file.objects.iter().any(is_owner) || file.broken_texts().any(names_owner)
}

fn may_build_to_owner(file: &File) -> bool {
    may_hold_owner(file) || file.objects.iter().any(is_or_becomes_owner)
}

/// A patch may give a Flux Kustomization its source.
fn is_or_becomes_owner(object: &Object) -> bool {
    is_owner(object) || object.is(FLUX_KUSTOMIZATION)
}

fn holds_source(file: &File) -> bool {
    file.objects
        .iter()
        .any(|object| object.group == FLUX_SOURCES)
}

fn names_owner(text: &str) -> bool {
    ["Application", "Kustomization", "HelmRelease", "ResourceSet"]
        .iter()
        .any(|kind| text.contains(kind))
}
