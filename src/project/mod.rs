//! Turns flags, `.kubeorder.yaml` and the tree around them into sets.
//!
//! Every front end takes the same way: [`Project::open`], [`Project::compare`], [`Project::load`],
//! `engine::check`, [`Policy::apply`].

pub mod coverage;
pub mod deploy;
mod edges;
mod entry;
pub mod load;
pub mod reach;
mod sets;
pub mod since;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use entry::Entry;

use crate::base::paths::absolute;
use crate::base::source::file_name;
use crate::config::{self, Baseline, CONFIG_FILE, Flags, Policy, baseline};
use crate::diagnostic::Severity;
use crate::discover::PassedOver;
use crate::discover::helmfile as bootstrap;
use crate::discover::index::Index;
use crate::lock;
use crate::lock::Synced;
use crate::render::cache::RenderCache;
use crate::set::graph::{Bootstrap, SetId, SetOrder};
use crate::set::kustomizations::FluxKustomizations;
use crate::set::{Input, Set};
use crate::system::folder::Spelling;
use crate::system::{Error, Files, git};
use coverage::Extent;
use load::{Loader, Shared};
use reach::{Reach, Use};

/// The sets of a repository and their order, as they were when it was opened. Only the sets that hold owners are rendered yet.
pub struct Project {
    pub sets: Vec<Entry>,
    pub order: Arc<SetOrder>,
    /// What discovery found and took for no set.
    passed_over: Vec<PassedOver>,
    /// Whether only the sets that a change reaches are selected, which may be none.
    pub is_narrowed: bool,
    pub policy: Policy,
    /// The least severity that fails a run.
    pub fail_on: Severity,
    /// Where the baseline is, or would be written.
    pub baseline_path: PathBuf,
    pub files: Arc<Files>,
    /// What `kubeorder sync` has fetched.
    pub synced: Synced,
    /// The paths that the config names, also for sets that this run leaves out.
    configured_paths: Vec<PathBuf>,
    /// What `--previous` names.
    previous_paths: Vec<PathBuf>,
    /// The config's `since`.
    pub since: Option<String>,
    /// Present once [`Project::compare`] has found an earlier commit.
    change: Option<since::Change>,
    kustomizations: Arc<FluxKustomizations>,
    index: Index,
    /// Each path that an owner names and that is missing, with that owner's file.
    missing: Vec<(PathBuf, PathBuf)>,
    /// The owners whose chart waits for `sync`, by their titles.
    not_fetched: FxHashMap<String, deploy::NotFetched>,
    /// What the account of coverage is to be about.
    extent: Extent,
    bootstrap: Bootstrap,
    reach: Reach,
    shared: Shared,
}

impl Project {
    /// The repository as seen from `folder`. It may have no set. Its paths are absolute if `folder` is.
    pub fn open(folder: &Path, flags: &Flags, files: Arc<Files>) -> Result<Self, Error> {
        Self::open_with(folder, flags, files, None)
    }

    /// `present` is the lock and the cache of the work tree, where this is an earlier commit of it.
    fn open_with(folder: &Path, flags: &Flags, files: Arc<Files>, present: Option<&Synced>) -> Result<Self, Error> {
        let (spelling, folder) = (Spelling::like(folder), absolute(folder));
        let config_path = flags.config.as_deref().map(absolute).or_else(|| git::find_upward(&folder, CONFIG_FILE));
        let config = config_path.as_ref().map(|path| config::read(path, &spelling, &files));
        let config = config.transpose()?.unwrap_or_default();
        let baseline_path = config.baseline.as_deref().map(absolute).unwrap_or_else(|| match &config_path {
            Some(path) => path.with_file_name(baseline::FILE_NAME),
            None => git::find_upward(&folder, baseline::FILE_NAME).unwrap_or_else(|| folder.join(baseline::FILE_NAME)),
        });
        let has_baseline = !flags.no_baseline && baseline_path.exists();
        let baseline = has_baseline.then(|| Baseline::read(&spelling.show(&baseline_path), &files)).transpose()?;
        let mut synced = Synced::open(&folder, config_path.as_deref(), &spelling, &files)?;
        if let Some(present) = present {
            synced.fall_back_on(present);
        }

        let renderings = RenderCache::new(flags.caches_renderings.then(lock::renderings_folder).flatten());
        let shared = Shared::read(config.existing().chain(&flags.layer.existing), &files, renderings);
        let loader = Loader { files: &files, synced: &synced, shared: &shared, index: &Index::default() };
        let sets::Found { entries, passed_over, index, deployment } =
            sets::find(&folder, &spelling, &config, flags, loader);
        let kustomizations = Arc::new(FluxKustomizations::new(&index.gitops.files, &deployment.owners));
        let reach = Reach::new(&entries, &index, &files);
        let extent = Extent::new(&folder, flags, config_path.as_deref().filter(|_| !config.sets.is_empty()));
        let mut repository = Self {
            bootstrap: bootstrap::find(&index, &files),
            order: Arc::new(edges::order(&entries, &reach, &index, &kustomizations)),
            sets: entries,
            passed_over,
            is_narrowed: flags.changed,
            previous_paths: flags.previous.clone(),
            since: config.since.clone(),
            change: None,
            configured_paths: config.paths().cloned().collect(),
            policy: Policy { exclude: config.exclude, levels: config.levels, baseline },
            fail_on: config.fail_on.unwrap_or(Severity::Error),
            baseline_path: spelling.show(&baseline_path),
            files,
            synced,
            kustomizations,
            index,
            missing: deployment.missing,
            not_fetched: deployment.not_fetched,
            extent,
            reach,
            shared,
        };
        // If git cannot list the deleted files, any set may have lost one, so all of them stay selected.
        if let Some(deleted) = flags.changed.then(|| git::deleted_files(&folder)).flatten() {
            let changed: Vec<PathBuf> = flags.paths.iter().map(|path| absolute(path)).chain(deleted).collect();
            let bears_on_all = |file: &PathBuf| {
                file_name(file) == CONFIG_FILE
                    || [&baseline_path, &repository.synced.lock_path].contains(&file)
                    || Some(file) == config_path.as_ref()
            };
            if !changed.iter().any(bears_on_all) {
                repository.select_reached_by(&changed);
            }
        }
        Ok(repository)
    }

    /// The sets to check. The others are read only for what they provide.
    pub fn selected(&self) -> impl Iterator<Item = SetId> {
        (0..self.sets.len()).filter(|&id| self.sets[id].is_selected)
    }

    /// The sets that read this file, or would if it were there.
    pub fn sets_of(&self, file: &Path) -> Vec<SetId> {
        self.reach.sets_of(&self.sets, &absolute(file), |usage| usage != Use::Owner)
    }

    /// Those, and the sets whose owner is in the file.
    pub fn sets_affected_by(&self, file: &Path) -> Vec<SetId> {
        self.reach.sets_of(&self.sets, &absolute(file), |_| true)
    }

    /// The files and folders that a set or the config names, and that would be missed under another name.
    pub fn named_paths(&self) -> impl Iterator<Item = &PathBuf> {
        let settings = self.sets.iter().map(|entry| &entry.settings);
        let of_sets = settings.flat_map(|set| [&set.paths, &set.existing, &set.schemas, &set.values]).flatten();
        of_sets.chain(&self.configured_paths).chain([&self.baseline_path])
    }

    /// The files of a set that another set lists or builds on.
    pub fn shared_files<'s>(&self, set: &'s Set) -> FxHashSet<&'s Path> {
        let is_shared = |path: &&Path| self.sets.len() > 1 && self.sets_of(path).len() > 1;
        set.inputs.iter().map(Input::path).filter(is_shared).collect()
    }

    /// Leaves selected the sets that the files bear on, and those that wait for one of them.
    fn select_reached_by(&mut self, changed: &[PathBuf]) {
        // A deleted folder is in no set any more, but an owner may still point at it.
        let is_gone = |(path, _): &&(PathBuf, PathBuf)| changed.iter().any(|file| file.starts_with(path));
        let orphans = self.missing.iter().filter(is_gone).map(|(_, owner)| owner);
        let touched = changed.iter().chain(orphans).flat_map(|file| self.sets_affected_by(file));
        let reached: FxHashSet<SetId> = self.order.with_waiting(touched).into_iter().collect();
        self.sets.iter_mut().enumerate().for_each(|(id, entry)| entry.is_selected &= reached.contains(&id));
    }
}
