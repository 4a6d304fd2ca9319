//! Turns flags, `.kubeorder.yaml` and the tree around them into sets, and findings into what the user sees.
//!
//! The way through is [`Project::open`], [`Project::load`], `engine::check` and [`Policy::apply`].

mod baseline;
mod changed;
mod config;
mod discover;
mod files;
mod folder;
pub mod load;
mod neighbours;
mod policy;
mod render;
mod settings;

use std::path::{Path, PathBuf};

use globset::GlobSet;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use baseline::Baseline;
pub use config::FILE_NAME as CONFIG_FILE;
pub use discover::{PassedOver, is_other_yaml};
pub use neighbours::Neighbours;
pub use policy::Policy;
pub use settings::Layer;

use crate::base::paths::{absolute, find_upward, relative};
use crate::diagnostic::{Diagnostic, Severity};
use crate::set::elsewhere::Named;
use crate::set::{Input, Set};
use config::Config;
use load::Settings;

/// What the command line says. The default is no PATH and no flag.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub paths: Vec<PathBuf>,
    /// Whether the paths are files that changed, rather than a set.
    pub changed: bool,
    pub config: Option<PathBuf>,
    pub no_baseline: bool,
    pub layer: Layer,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Load(#[from] load::Error),
    #[error("{}:{}: {}", .0.location.path().display(), .0.location.start().line, .0.in_words())]
    Config(Box<Diagnostic>),
}

pub struct Project {
    pub sets: Vec<Entry>,
    /// What discovery found and took for no set.
    pub passed_over: Vec<PassedOver>,
    /// Whether the sets were found, rather than named by the user.
    pub is_discovered: bool,
    /// Whether only the sets that a change touches are selected, which may be none.
    pub is_narrowed: bool,
    /// The changed files that may be an Application, a Flux Kustomization or the values that one names.
    changed: FxHashSet<PathBuf>,
    pub policy: Policy,
    /// The least severity that fails a run.
    pub fail_on: Severity,
    /// Where the baseline is, or would be written.
    pub baseline_path: PathBuf,
    /// The paths that the config names, also for sets that this run leaves out.
    configured_paths: Vec<PathBuf>,
}

/// A set that is not read yet.
#[derive(Debug)]
pub struct Entry {
    pub settings: Settings,
    /// False for a set that is read only for what it provides to the others.
    pub is_selected: bool,
    /// The sets that are applied before it, directly or not.
    after: Vec<usize>,
    named: Vec<Named>,
    /// The absolute paths of the files and folders that it draws on.
    reach: Vec<PathBuf>,
}

impl Entry {
    fn new(settings: Settings, layers: &[&Layer]) -> Self {
        let settings = layers.iter().fold(settings, |settings, layer| layer.over(settings));
        let read = [&settings.paths, &settings.existing, &settings.schemas, &settings.values];
        let mut reach: Vec<PathBuf> = read.into_iter().flatten().map(|path| absolute(path)).collect();
        reach.extend(settings.paths.iter().flat_map(|path| discover::used_by_kustomization(&absolute(path))));
        let named = layers.iter().flat_map(|layer| layer.named.clone()).collect();
        Self { settings, is_selected: true, after: Vec::new(), named, reach }
    }

    fn draws_on(&self, file: &Path) -> bool {
        self.reach
            .iter()
            .filter(|top| file.starts_with(top))
            .any(|top| !file.ancestors().take_while(|path| path != top).any(|path| self.settings.leaves_out(path)))
    }
}

/// Where the user is, which decides how paths are written.
struct Here {
    folder: PathBuf,
    /// The current folder, unless paths are to be absolute.
    base: Option<PathBuf>,
}

impl Here {
    fn show(&self, path: &Path) -> PathBuf {
        self.base.as_ref().map_or_else(|| absolute(path), |base| relative(&absolute(path), base))
    }
}

impl Project {
    /// The project as seen from `folder`. It may have no set. Its paths are absolute if `folder` is.
    pub fn open(folder: &Path, flags: &Flags) -> Result<Self, Error> {
        let here = Here { folder: absolute(folder), base: folder.is_relative().then(|| absolute(Path::new("."))) };
        let config_path = flags.config.as_deref().map(absolute).or_else(|| find_upward(&here.folder, CONFIG_FILE));
        let config = config_path.as_ref().map(|path| config::read(path, &here)).transpose()?.unwrap_or_default();
        let baseline_path = config.baseline.as_deref().map(absolute).unwrap_or_else(|| match &config_path {
            Some(path) => path.with_file_name(baseline::FILE_NAME),
            None => {
                find_upward(&here.folder, baseline::FILE_NAME).unwrap_or_else(|| here.folder.join(baseline::FILE_NAME))
            }
        });
        let shown = here.show(&baseline_path);
        let baseline = (!flags.no_baseline && shown.exists()).then(|| Baseline::read(&shown)).transpose()?;

        let (sets, passed_over) = sets(&here, &config, flags);
        let is_discovered = config.sets.is_empty() && (flags.changed || flags.paths.is_empty());
        let configured_paths = config.paths().cloned().collect();
        let policy = Policy { exclude: config.exclude, levels: config.levels, baseline };
        let fail_on = config.fail_on.unwrap_or(Severity::Error);
        let mut project = Self {
            sets,
            passed_over,
            is_discovered,
            is_narrowed: flags.changed,
            changed: FxHashSet::default(),
            policy,
            fail_on,
            baseline_path: shown,
            configured_paths,
        };
        if flags.changed {
            let own_files: Vec<PathBuf> = config_path.into_iter().chain([baseline_path]).collect();
            changed::select(&mut project, &here.folder, &flags.paths, &own_files);
        }
        Ok(project)
    }

    /// The indices of the sets that read this file, or would if it were there.
    pub fn sets_of(&self, file: &Path) -> Vec<usize> {
        let file = absolute(file);
        (0..self.sets.len()).filter(|&index| self.sets[index].draws_on(&file)).collect()
    }

    /// The files and folders that a set or the config names, and that would be missed under another name.
    pub fn named_paths(&self) -> impl Iterator<Item = &PathBuf> {
        let settings = self.sets.iter().map(|entry| &entry.settings);
        let of_sets = settings.flat_map(|set| [&set.paths, &set.existing, &set.schemas, &set.values]).flatten();
        of_sets.chain(&self.configured_paths).chain([&self.baseline_path])
    }

    /// The files of a set that another set lists or builds on. One that merely comes after it follows a rename.
    pub fn shared_files<'s>(&self, set: &'s Set) -> FxHashSet<&'s Path> {
        let is_shared = |path: &&Path| self.sets.len() > 1 && self.sets_of(path).len() > 1;
        set.inputs.iter().map(Input::path).filter(is_shared).collect()
    }

    /// Whether a set that fails to load so is no set after all. Discovery renders nothing, and so could not tell.
    fn passes_over(&self, error: &load::Error) -> bool {
        self.is_discovered && matches!(error, load::Error::RendersNothing { .. })
    }

    /// Reads the selected sets, ready to check. One that cannot be read does not stop the others.
    pub fn load(&self) -> Vec<(&Entry, Result<Set, load::Error>)> {
        if self.changed.is_empty() && !self.sets.iter().any(|entry| entry.is_selected) {
            return Vec::new();
        }
        let sets: Vec<_> = self.sets.par_iter().map(|entry| load::set(&entry.settings)).collect();
        let neighbours = Neighbours::new(self, sets.iter().map(|set| set.as_ref().ok()));
        let is_awaited = |index| self.sets.iter().any(|entry| entry.is_selected && entry.after.contains(&index));
        // Only reading a set tells what points at it.
        let is_touched = |set: &Set| {
            !self.changed.is_empty()
                && set.owner.is_some()
                && set.fed_by().any(|file| self.changed.contains(&absolute(file)))
        };
        (self.sets.iter().zip(sets).enumerate())
            .filter(|(index, (entry, set))| {
                entry.is_selected || set.as_ref().map_or_else(|_| is_awaited(*index), is_touched)
            })
            .filter(|(_, (_, set))| !set.as_ref().is_err_and(|error| self.passes_over(error)))
            .map(|(index, (entry, set))| (entry, set.map(|set| neighbours.introduce(self, index, set))))
            .collect()
    }
}

fn sets(here: &Here, config: &Config, flags: &Flags) -> (Vec<Entry>, Vec<PassedOver>) {
    let entry = |paths, skip, own: &Layer| {
        let (exclude, declarations): (GlobSet, _) = (config.exclude.clone(), config.declarations.clone());
        let settings = Settings { paths, skip, exclude, declarations, ..Settings::default() };
        Entry::new(settings, &[&config.defaults, own, &flags.layer])
    };
    let configured = || {
        let each = config
            .sets
            .iter()
            .map(|set| Entry { after: set.after.clone(), ..entry(set.paths.clone(), Default::default(), &set.layer) });
        each.collect::<Vec<_>>()
    };
    if !flags.changed && !flags.paths.is_empty() {
        let is_given = |paths: &[PathBuf]| {
            paths.iter().map(|path| absolute(path)).eq(flags.paths.iter().map(|path| absolute(path)))
        };
        let mut sets = configured();
        sets.iter_mut().for_each(|entry| entry.is_selected = is_given(&entry.settings.paths));
        if !sets.iter().any(|entry| entry.is_selected) {
            sets = vec![entry(flags.paths.clone(), Default::default(), &Layer::default())];
        }
        return (sets, Vec::new());
    }
    if !config.sets.is_empty() {
        return (configured(), Vec::new());
    }
    // What the config names as the cluster's, or as schemas, is not to be linted.
    let given =
        [&config.defaults, &flags.layer].into_iter().flat_map(|layer| layer.existing.iter().chain(&layer.schemas));
    let left_out = Settings {
        exclude: config.exclude.clone(),
        skip: given.map(|path| absolute(path)).collect(),
        ..Settings::default()
    };
    let (found, mut passed_over) = discover::below(&here.folder, &left_out);
    passed_over.iter_mut().for_each(|passed| passed.path = here.show(&passed.path));
    let found = found.into_par_iter().map(|set| entry(vec![here.show(&set.folder)], set.skip, &Layer::default()));
    (found.collect(), passed_over)
}
