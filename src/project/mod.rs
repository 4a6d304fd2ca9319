//! Turns flags, `.kubeorder.yaml` and the tree around them into sets, and checks those.
//!
//! Every front end takes the same way: [`Project::open`], [`Project::compare`], [`Project::load`],
//! [`Project::check`].

mod change;
mod check;
mod clusters;
pub mod coverage;
mod edges;
mod entry;
#[cfg(test)]
mod flux_conformance;
mod follow;
mod load;
mod readers;
mod sets;
mod unlisted;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

pub use change::earlier_text;
pub use check::{Checkable, ReadySet, Verdict};
pub use entry::SetEntry;

use crate::base::paths::absolute;
use crate::config::Config;
use crate::config::{self, Baseline, CONFIG_FILE, Flags, Policy, baseline};
use crate::diagnostic::Severity;
use crate::discover::index::Index;
use crate::discover::resolve::{BuiltSources, Evidence, Resolver};
use crate::discover::{PassedOver, helmfile};
use crate::lock::{self, Synced};
use crate::owners::argocd::RegisteredCluster;
use crate::owners::{OwnerTree, Owners};
use crate::render::cache::RenderCache;
use crate::set::graph::{Bootstrap, SetId, SetOrder};
use crate::set::{Applier, Input, Set};
use crate::system::folder::Spelling;
use crate::system::{Error, Files, Reads, git};
use clusters::{ClusterFinder, Layers};
use coverage::Extent;
use load::{Loader, ProgramResults, Scheduler, Shared};
use readers::{Holders, Readers};

/// The sets of a repository and their order, as they were when it was opened. Only the sets that
/// hold owners are rendered yet.
pub struct Project {
    pub sets: Vec<SetEntry>,
    pub order: Arc<SetOrder>,
    pub owners: Arc<Owners>,
    /// Whether only the sets that a change reaches are selected, which may be none.
    pub is_narrowed: bool,
    /// How many sets the config leaves out, for want of `discover: true`.
    pub left_out_sets: usize,
    pub policy: Policy,
    /// The least severity that fails a run.
    pub fail_on: Severity,
    /// Where the baseline is, or would be written.
    pub baseline_path: PathBuf,
    pub files: Files,
    /// What `kubeorder sync` has fetched.
    pub synced: Synced,
    /// The config's `since`.
    pub since: Option<String>,
    /// Absolute.
    config_path: Option<PathBuf>,
    /// The paths that the config names, also for sets that this run leaves out.
    configured_paths: Vec<PathBuf>,
    /// What `--previous` names.
    previous_paths: Vec<PathBuf>,
    /// Present once [`Project::compare`] has found an earlier commit.
    change: Option<change::ProjectChange>,
    index: Index,
    evidence: Evidence,
    configured_clusters: Vec<Arc<RegisteredCluster>>,
    built_sources: FxHashMap<OwnerTree, BuiltSources>,
    /// What discovery found and took for no set.
    passed_over: Vec<PassedOver>,
    /// The owners whose chart waits for `sync`, by their titles.
    not_fetched: FxHashMap<String, follow::NotFetched>,
    /// See [`follow::Deployment`].
    unrendered_values_files: FxHashMap<PathBuf, Vec<PathBuf>>,
    /// What the account of coverage is to be about.
    extent: Extent,
    bootstrap: Bootstrap,
    owner_reads: Reads,
    readers: OnceLock<Readers>,
    unlisted: OnceLock<unlisted::UnlistedByFile>,
    shared: Shared,
}

impl Project {
    /// The repository as seen from `folder`. It may have no set. Its paths are absolute if `folder`
    /// is.
    pub fn open(folder: &Path, flags: &Flags, files: Files) -> Result<Self, Error> {
        Self::open_beside(folder, flags, files, None)
    }

    /// `other` is another reading of the same repository, whose pins and renderings this one may
    /// use.
    fn open_beside(
        folder: &Path,
        flags: &Flags,
        files: Files,
        other: Option<&Self>,
    ) -> Result<Self, Error> {
        let (spelling, folder) = (Spelling::like(folder), absolute(folder));
        let config_path = flags.config.as_deref().map(absolute);
        let config_path = config_path
            .or_else(|| git::upward(&folder, CONFIG_FILE).find(|path| files.exists(path)));
        let config = config_path
            .as_ref()
            .map(|path| config::read(path, &spelling, &files));
        let config = config.transpose()?.unwrap_or_default();
        let baseline_path = find_baseline(&config, config_path.as_deref(), &folder, &files);
        let baseline_path = spelling.show(&baseline_path);
        let has_baseline = !flags.no_baseline && files.exists(&baseline_path);
        let baseline = if has_baseline {
            Some(Baseline::read(&baseline_path, &files)?)
        } else {
            None
        };

        let mut synced = Synced::open(&folder, config_path.as_deref(), &spelling, &files)?;
        let programs = if let Some(other) = other {
            synced.fall_back_on(&other.synced);
            Arc::clone(&other.shared.programs)
        } else {
            Arc::new(program_results(flags))
        };
        let shared = Shared::read(
            config.existing().chain(&flags.layer.existing),
            &files,
            programs,
        );
        let loader = Loader {
            files: &files,
            synced: &synced,
            shared: &shared,
        };
        let found = sets::find(&folder, &spelling, &config, flags, loader);
        let mut owners = Owners::new(&found.index.gitops.files, found.deployment.owners);
        add_excluded_owners(&mut owners, &found.index, &config, &files);
        let mut sets = found.entries;
        let cluster_finder = ClusterFinder {
            layers: Layers {
                config: &config,
                flags,
            },
            owners: &owners,
            root_sources: &found.deployment.root_sources,
            index: &found.index,
            loader,
        };
        cluster_finder.assign(&mut sets);
        sets::use_ci_values(&mut sets, &files);
        // An earlier commit need not have the cluster yet.
        if files.revision().is_none() {
            clusters::require_known(&flags.clusters, &sets)?;
        }
        clusters::narrow(&flags.clusters, &mut sets);
        let bootstrap = bootstrap(&found.index, &owners, &files);
        let order = put_in_order(&mut sets, &owners, &found.index, loader);
        let config_with_sets = if config.discovers() {
            None
        } else {
            config_path.as_deref()
        };
        Ok(Self {
            sets,
            order: Arc::new(order),
            owners: Arc::new(owners),
            is_narrowed: flags.changed,
            extent: Extent::new(&folder, flags, config_with_sets),
            configured_paths: config.paths().cloned().collect(),
            configured_clusters: config.registered_clusters(),
            policy: Policy {
                exclude: config.exclude,
                levels: config.levels,
                baseline,
            },
            fail_on: config.fail_on.unwrap_or(Severity::Error),
            baseline_path,
            since: config.since,
            config_path,
            previous_paths: flags.previous.clone(),
            change: None,
            bootstrap,
            left_out_sets: found.left_out,
            index: found.index,
            evidence: found.evidence,
            built_sources: found.deployment.built_sources,
            passed_over: found.passed_over,
            not_fetched: found.deployment.not_fetched,
            unrendered_values_files: found.deployment.unrendered_values_files,
            owner_reads: found.owner_reads,
            readers: OnceLock::new(),
            unlisted: OnceLock::new(),
            files,
            synced,
            shared,
        })
    }

    /// The sets to check. The others are read only for what they provide.
    pub fn selected(&self) -> impl Iterator<Item = SetId> {
        (0..self.sets.len()).filter(|&id| self.sets[id].is_selected)
    }

    /// Whether the sets go to more than one cluster, whichever of them are selected.
    pub fn has_several_clusters(&self) -> bool {
        clusters::names(&self.sets).len() > 1
    }

    /// All that went into a set, or will once it is rendered.
    pub fn reads(&self, id: SetId) -> &Reads {
        &self.loader().survey(&self.sets[id]).reads
    }

    /// The sets that read this file, or would if it were there.
    pub fn sets_reading(&self, file: &Path) -> Vec<SetId> {
        if self.readers.get().is_none() {
            let _ = self.readers.set(Readers::new(&self.sets, &self.loader()));
        }
        let readers = self.readers.wait();
        let mut sets = readers.of(&self.sets, file, &self.files);
        // A values file is checked with the set that holds its owner, and a manifest that is not
        // listed with the kustomization that lacks it.
        let owners = self
            .unrendered_values_files
            .get(&self.files.as_recorded(file));
        let owners = owners.into_iter().flatten().map(PathBuf::as_path);
        for other in owners.chain(self.kustomization_lacking(file)) {
            sets.extend(readers.of(&self.sets, other, &self.files));
        }
        sets.sort_unstable();
        sets.dedup();
        sets
    }

    /// Whether the file has a say in which owners there are, and where they point.
    pub fn shapes_owners(&self, file: &Path) -> bool {
        let recorded = self.files.as_recorded(file);
        recorded
            .ancestors()
            .any(|above| self.owner_reads.paths.contains(above))
            || self
                .index
                .gitops
                .files
                .iter()
                .any(|known| known.source.path == file)
    }

    /// The files and folders that a set or the config names, and that would be missed under another
    /// name.
    pub fn named_paths(&self) -> impl Iterator<Item = &PathBuf> {
        let settings = self.sets.iter().map(|entry| &entry.settings);
        let of_sets = settings
            .flat_map(|set| [&set.paths, &set.existing, &set.schemas, &set.values])
            .flatten();
        of_sets
            .chain(&self.configured_paths)
            .chain([&self.baseline_path])
    }

    /// The files of a set that another set lists or builds on.
    pub fn shared_files<'s>(&self, set: &'s Set) -> FxHashSet<&'s Path> {
        if self.sets.len() < 2 {
            return FxHashSet::default();
        }
        let mut shared = FxHashSet::default();
        for path in set.inputs.iter().map(Input::path) {
            let readers = self
                .sets_reading(path)
                .into_iter()
                .filter(|&id| !self.is_link_to(&self.sets[id], set));
            if readers.count() > 1 {
                shared.insert(path);
            }
        }
        shared
    }

    /// Whether the entry is the same folders as the set, under other paths.
    fn is_link_to(&self, entry: &SetEntry, set: &Set) -> bool {
        let real_paths = set.paths.iter().map(|path| self.files.real(path));
        entry.settings.paths != set.paths
            && entry
                .settings
                .paths
                .iter()
                .map(|path| self.files.real(path))
                .eq(real_paths)
    }

    fn loader(&self) -> Loader<'_> {
        Loader {
            files: &self.files,
            synced: &self.synced,
            shared: &self.shared,
        }
    }

    fn resolver(&self) -> Resolver<'_> {
        Resolver {
            index: &self.index,
            evidence: &self.evidence,
            files: &self.files,
            synced: &self.synced,
            configured_clusters: &self.configured_clusters,
        }
    }

    fn scheduler(&self) -> Scheduler<'_> {
        Scheduler {
            loader: self.loader(),
            entries: &self.sets,
            order: &self.order,
        }
    }
}

/// Where the baseline is, or would be written. The paths are absolute.
fn find_baseline(
    config: &Config,
    config_path: Option<&Path>,
    folder: &Path,
    files: &Files,
) -> PathBuf {
    match (&config.baseline, config_path) {
        (Some(named), _) => absolute(named),
        (None, Some(config)) => config.with_file_name(baseline::FILE_NAME),
        (None, None) => git::upward(folder, baseline::FILE_NAME)
            .find(|path| files.exists(path))
            .unwrap_or_else(|| folder.join(baseline::FILE_NAME)),
    }
}

fn program_results(flags: &Flags) -> ProgramResults {
    let folder = lock::renderings_folder().filter(|_| flags.caches_renderings);
    ProgramResults {
        renderings: RenderCache::new(folder),
        ..ProgramResults::default()
    }
}

fn add_excluded_owners(owners: &mut Owners, index: &Index, config: &Config, files: &Files) {
    for file in &index.gitops.files {
        let path = files.absolute(&file.source.path);
        if path.ancestors().any(|above| config.exclude.is_match(above)) {
            owners.add_excluded(file);
        }
    }
}

/// What the cluster has before any set is applied.
fn bootstrap(index: &Index, owners: &Owners, files: &Files) -> Bootstrap {
    let mut bootstrap = helmfile::bootstrap(index, files);
    // The controller of an owner is there, whoever installed it.
    let appliers: FxHashSet<_> = owners.all().iter().map(|it| Applier::of(it)).collect();
    bootstrap
        .charts
        .extend(appliers.iter().map(|it| it.name().to_owned()));
    bootstrap.namespaces.extend(owners.namespaces_of_argocd());
    bootstrap
}

fn put_in_order(sets: &mut [SetEntry], owners: &Owners, index: &Index, loader: Loader) -> SetOrder {
    let has_owned_set = sets.iter().any(|entry| entry.owner.is_some());
    let unowned = sets
        .iter()
        .enumerate()
        .filter(|(_, entry)| has_owned_set && entry.owner.is_none());
    let holders = Holders::new(unowned, &loader);
    let has_waiting_waves = index.gitops.parents_await_applications;
    let order = edges::order(
        sets,
        owners,
        &|root| holders.of_root(root, sets, loader.files),
        has_waiting_waves,
    );

    // A set that was built in order to follow its owners had only the earlier sets that were known
    // by then.
    let scheduler = Scheduler {
        loader,
        entries: sets,
        order: &order,
    };
    let mut outdated = Vec::new();
    for (id, entry) in sets.iter().enumerate() {
        if entry
            .built
            .get()
            .is_some_and(|built| built.earlier_count != scheduler.render_after(id).len())
        {
            outdated.push(id);
        }
    }
    for id in outdated {
        sets[id].built.take();
    }
    order
}
