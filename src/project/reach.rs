//! Which sets a file bears on, known without rendering any of them.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Entry;
use crate::base::paths::{absolute, tidy};
use crate::discover::index::Index;
use crate::render::{argocd, flux, kustomization};
use crate::set::Applier;
use crate::set::graph::SetId;
use crate::system::Files;
use crate::system::folder::Folder;

/// What a file is to a set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// The set's objects are made from the file.
    Manifests,
    /// The file is among the set's `existing`, `schemas` or Helm values.
    Settings,
    /// The file holds the set's owner: an Application, a Flux Kustomization or a HelmRelease.
    Owner,
}

/// All paths are absolute. Some name what does not exist, so that a deleted file is still traced to its sets.
#[derive(Default)]
pub struct Reach {
    /// A folder stands for all that is in it.
    users: FxHashMap<PathBuf, Vec<(SetId, Use)>>,
    /// For each set, the paths within its folders that it does not take as a whole.
    exceptions: Vec<FxHashSet<PathBuf>>,
}

impl Reach {
    pub fn new(entries: &[Entry], index: &Index, files: &Files) -> Self {
        let each: Vec<SetReach> = entries.par_iter().map(|entry| SetReach::of(entry, index, files)).collect();
        let mut reach = Self::default();
        for (id, SetReach { paths, exceptions }) in each.into_iter().enumerate() {
            paths.into_iter().for_each(|(path, usage)| reach.users.entry(path).or_default().push((id, usage)));
            reach.exceptions.push(exceptions);
        }
        reach
    }

    /// `entries` are those that it was made from.
    pub fn sets_of(&self, entries: &[Entry], file: &Path, counts: impl Fn(Use) -> bool) -> Vec<SetId> {
        let mut sets = Vec::new();
        for (top, users) in file.ancestors().filter_map(|top| self.users.get_key_value(top)) {
            let leaves_out = |id: SetId| {
                let mut between = file.ancestors().take_while(|path| path != top);
                between.any(|path| self.exceptions[id].contains(path) || entries[id].settings.leaves_out(path))
            };
            let reading =
                users.iter().filter(|&&(id, usage)| counts(usage) && (usage != Use::Manifests || !leaves_out(id)));
            sets.extend(reading.map(|&(id, _)| id));
        }
        sets.sort_unstable();
        sets.dedup();
        sets
    }
}

#[derive(Default)]
struct SetReach {
    paths: Vec<(PathBuf, Use)>,
    exceptions: FxHashSet<PathBuf>,
}

impl SetReach {
    fn of(entry: &Entry, index: &Index, files: &Files) -> Self {
        let (mut reach, settings) = (Self::default(), &entry.settings);
        let is_flux = entry.owner.as_ref().map(|owner| owner.applier).or(settings.applier) == Some(Applier::Flux);
        for (path, renderer) in settings.paths.iter().zip(&entry.renderers) {
            let top = absolute(renderer.as_ref().map_or(path, |renderer| &renderer.folder.given));
            match renderer {
                Some(renderer) if !renderer.is_helm() => reach.add_kustomization(&top, index, files),
                _ => reach.paths.push((top.clone(), Use::Manifests)),
            }
            if let Some(folder) = (is_flux && renderer.is_none()).then(|| Folder::new(path)).flatten() {
                let collected = flux::collect(&folder, entry.owner.as_deref(), files);
                for nested in collected.kustomizations.iter().map(|nested| absolute(nested)) {
                    reach.add_kustomization(&nested, index, files);
                    reach.exceptions.insert(nested);
                }
                reach.exceptions.extend(collected.ignored.iter().map(|path| absolute(path)));
            }
            let Some(owner) = &entry.owner else { continue };
            for component in owner.overrides()["components"].items() {
                reach.add_kustomization(&tidy(&top.join(component.text())), index, files);
            }
            if let Some(renderer) = renderer.as_ref().filter(|_| owner.applier == Applier::ArgoCd) {
                let named = argocd::settings_paths(owner, &renderer.folder, files);
                reach.paths.extend(named.into_iter().map(|path| (path, Use::Settings)));
            }
            reach.paths.push((absolute(&owner.object.source.path), Use::Owner));
        }
        let given = [&settings.existing, &settings.schemas, &settings.values].into_iter().flatten();
        reach.paths.extend(given.map(|path| (absolute(path), Use::Settings)));
        reach
    }

    /// A kustomization reads what it lists, and nothing else in its folder.
    fn add_kustomization(&mut self, folder: &Path, index: &Index, files: &Files) {
        for path in index.listed_by(folder, files).into_iter().chain([folder.to_owned()]) {
            if index.has_kustomization(&path) {
                self.paths.extend(kustomization::FILE_NAMES.map(|name| (path.join(name), Use::Manifests)));
            } else {
                self.paths.push((path, Use::Manifests));
            }
        }
    }
}
