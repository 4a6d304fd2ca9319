//! Settles which sets there are: the PATHs, those of the config, or those that discovery finds.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Entry;
use super::deploy::{self, Deployment, is_owner};
use super::load::Loader;
use crate::base::paths::absolute;
use crate::config::{Config, Flags, Layer, Settings};
use crate::discover::index::Index;
use crate::discover::{self, PassedOver};
use crate::order::applier::detect_openshift_applier;
use crate::render::Renderer;
use crate::set::any_object;
use crate::system::files::STDIN;
use crate::system::folder::{Folder, Spelling};
use crate::system::{Files, git};

pub struct Found {
    pub entries: Vec<Entry>,
    pub passed_over: Vec<PassedOver>,
    /// Empty where no set had any use for one.
    pub index: Index,
    /// Its sets are among `entries`.
    pub deployment: Deployment,
}

/// `folder` is absolute. `loader` has no index yet.
pub fn find(folder: &Path, spelling: &Spelling, config: &Config, flags: &Flags, loader: Loader) -> Found {
    let files = loader.files;
    let settings = |paths: Vec<PathBuf>, own: &Layer| {
        let (exclude, declarations) = (Arc::clone(&config.exclude), config.declarations.clone());
        let placeholders = config.placeholders.clone();
        let settings = Settings { paths, exclude, declarations, placeholders, ..Settings::default() };
        let mut settings =
            [&config.defaults, own, &flags.layer].iter().fold(settings, |settings, layer| layer.over(settings));
        loader.shared.target_snapshot(&mut settings);
        settings
    };
    let defaults = settings(Vec::new(), &Layer::default());
    let configured = config.sets.par_iter().map(|set| {
        let mut entry = Entry::new(settings(set.paths.clone(), &set.layer));
        entry.after.clone_from(&set.after);
        entry
    });
    let mut entries: Vec<Entry> = configured.collect();
    let mut spelling = spelling.clone();
    if let Some(first) = flags.paths.first().filter(|_| !flags.changed) {
        let is_given = |entry: &Entry| absolutes(&entry.settings.paths).eq(absolutes(&flags.paths));
        entries.iter_mut().for_each(|entry| entry.is_selected = is_given(entry));
        if !entries.iter().any(|entry| entry.is_selected) {
            entries = vec![Entry::new(Settings { paths: flags.paths.clone(), ..defaults.clone() })];
            spelling = Spelling::like(first);
        }
    }
    if entries.is_empty() {
        let index = Index::new(folder, &spelling, files);
        let loader = Loader { index: &index, ..loader };
        let mut deployment = deploy::follow(&deploy::as_written(&loader, &defaults), &loader, &defaults, flags);
        let (entries, passed_over) =
            discover::below(folder, std::mem::take(&mut deployment.sets), &index, &defaults, files);
        return Found { entries, passed_over, index, deployment };
    }
    let top = entries.par_iter().any(|entry| needs_index(entry, files)).then(|| top_folder(&entries)).flatten();
    let index = top.map(|top| Index::new(&top, &spelling, files)).unwrap_or_default();
    // The applier, namespace, release name and values are meant for the sets that the user named. The sets that are
    // found through owners must not inherit them.
    let context = Settings { applier: None, namespace: None, release_name: None, values: Vec::new(), ..defaults };
    let loader = Loader { index: &index, ..loader };
    let mut deployment = deploy::as_written(&loader, &context);
    if is_deployed(&entries, &deployment) {
        deployment = deploy::follow(&deployment, &loader, &context, flags);
        join(&mut entries, std::mem::take(&mut deployment.sets));
    }
    Found { entries, passed_over: Vec::new(), index, deployment }
}

fn absolutes(paths: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    paths.iter().map(|path| absolute(path))
}

/// Whether the rest of the repository may bear on a set that the user named. A walk of it is spared where it cannot.
fn needs_index(entry: &Entry, files: &Files) -> bool {
    if entry.renderers.iter().any(Option::is_some) {
        return true;
    }
    let Ok(walked) = entry.plain_files(files) else { return false };
    let has_more_around = only_folder(entry).is_some_and(|folder| folder.root() != folder.real);
    let may_be_owned = || match entry.settings.applier {
        Some(asked) => asked.is_controller(),
        None => detect_openshift_applier(&walked.inputs).is_none(),
    };
    has_more_around && may_be_owned() || any_object(&walked.inputs, is_owner)
}

/// Where to index from: in git, any folder of the repository. Outside git, the folder that holds all the sets.
fn top_folder(entries: &[Entry]) -> Option<PathBuf> {
    let paths = entries.iter().flat_map(|entry| entry.settings.paths.iter().zip(&entry.renderers));
    let folders = paths.filter(|(path, _)| *path != Path::new(STDIN)).filter_map(|(path, renderer)| {
        let path = absolute(renderer.as_ref().map_or(path, |renderer| &renderer.folder.given));
        let beside = || path.parent().filter(|parent| git::repository_root(parent).is_some()).map(Path::to_owned);
        if path.is_dir() { Some(path.clone()) } else { beside() }
    });
    folders.reduce(|top, folder| match git::repository_root(&top) {
        Some(_) => top,
        None => top.ancestors().find(|above| folder.starts_with(above)).unwrap_or(&top).to_owned(),
    })
}

fn only_folder(entry: &Entry) -> Option<Folder> {
    match (entry.settings.paths.as_slice(), entry.renderers.as_slice()) {
        (_, [Some(Renderer { folder, .. })]) => Some(folder.clone()),
        ([path], _) => Folder::new(path),
        _ => None,
    }
}

/// Whether an owner points at a set that the user named. If none does, nothing need be built to follow them.
fn is_deployed(named: &[Entry], written: &Deployment) -> bool {
    let folders: FxHashSet<PathBuf> = named.iter().filter_map(only_folder).map(|folder| folder.real).collect();
    written.sets.iter().filter_map(only_folder).any(|owned| folders.contains(&owned.real))
}

/// Gives the named sets their owners, and adds the other owned sets unselected, since a set may count on any of them.
fn join(named: &mut Vec<Entry>, owned: Vec<Entry>) {
    let mut by_folder = FxHashMap::<PathBuf, Vec<&Entry>>::default();
    for (folder, entry) in owned.iter().filter_map(|entry| Some((only_folder(entry)?, entry))) {
        by_folder.entry(folder.real).or_default().push(entry);
    }
    for entry in named.iter_mut() {
        let Settings { applier, namespace, .. } = &entry.settings;
        let candidates = only_folder(entry).and_then(|folder| by_folder.get(&folder.real)).into_iter().flatten();
        let owners = candidates.filter(|candidate| candidate.is_applied_by(*applier)).flat_map(|found| &found.owner);
        // Of several, the one for the namespace that was asked for, or else the first.
        let best = owners.min_by_key(|owner| namespace.is_some() && owner.namespace != *namespace);
        entry.set_owner(best.cloned());
    }
    let taken: FxHashSet<_> = named.iter().flat_map(|entry| &entry.owner).map(|owner| owner.id).collect();
    let is_other =
        |entry: &Entry| entry.is_applied_by(None) && entry.owner.iter().all(|owner| !taken.contains(&owner.id));
    let mut others: Vec<Entry> = owned.into_iter().filter(|entry| !taken.is_empty() && is_other(entry)).collect();
    others.iter_mut().for_each(|entry| entry.is_selected = false);
    named.extend(others);
}
