//! Settles which sets there are: the PATHs, those of the config, or those that discovery finds.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::config::Config;
use super::discover::{self, PassedOver};
use super::files::STDIN;
use super::folder::{Folder, Spelling};
use super::index::{Index, OwnedFolder, is_owner};
use super::render::{CHART, Renderer};
use super::{Entry, Files, Flags, Layer, Settings, git};
use crate::base::paths::absolute;
use crate::order::applier::detect_openshift_applier;
use crate::set::{Applier, any_object};

pub struct Found {
    pub entries: Vec<Entry>,
    pub passed_over: Vec<PassedOver>,
    /// Empty where no set had any use for one.
    pub index: Index,
}

/// `folder` is absolute.
pub fn find(folder: &Path, spelling: &Spelling, config: &Config, flags: &Flags, files: &Files) -> Found {
    let settings = |paths: Vec<PathBuf>, own: &Layer| {
        let (exclude, declarations) = (Arc::clone(&config.exclude), config.declarations.clone());
        let settings = Settings { paths, exclude, declarations, ..Settings::default() };
        [&config.defaults, own, &flags.layer].iter().fold(settings, |settings, layer| layer.over(settings))
    };
    let defaults = settings(Vec::new(), &Layer::default());
    let configured = config.sets.par_iter().map(|set| {
        let mut entry = Entry::new(settings(set.paths.clone(), &set.layer));
        entry.after.clone_from(&set.after);
        entry
    });
    let (mut entries, mut passed_over): (Vec<Entry>, _) = (configured.collect(), Vec::new());
    let mut spelling = spelling.clone();
    if let Some(first) = flags.paths.first().filter(|_| !flags.changed) {
        let is_given = |entry: &Entry| absolutes(&entry.settings.paths).eq(absolutes(&flags.paths));
        entries.iter_mut().for_each(|entry| entry.is_selected = is_given(entry));
        if !entries.iter().any(|entry| entry.is_selected) {
            entries = vec![Entry::new(Settings { paths: flags.paths.clone(), ..defaults.clone() })];
            spelling = Spelling::like(first);
        }
    }
    let index = if entries.is_empty() {
        let index = Index::new(folder, &spelling, files);
        (entries, passed_over) = discover::below(folder, &index, &defaults, &spelling, files);
        index
    } else {
        let top = entries.par_iter().any(|entry| needs_index(entry, files)).then(|| top_folder(&entries)).flatten();
        let index = top.map(|top| Index::new(&top, &spelling, files)).unwrap_or_default();
        entries.iter_mut().for_each(|entry| give_owner(entry, &index));
        index
    };
    add_context(&mut entries, &index, &defaults, &spelling);
    Found { entries, passed_over, index }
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

/// Of several owners, the one for the namespace that was asked for, or else the first.
fn give_owner(entry: &mut Entry, index: &Index) {
    let Some(folder) = only_folder(entry) else { return };
    let Settings { applier, namespace, .. } = &entry.settings;
    let owners = index.owners.of(&folder.real).iter().filter(|owned| applies(owned, *applier));
    let best = owners.min_by_key(|owned| namespace.is_some() && owned.owner.namespace != *namespace);
    entry.owner = best.map(|owned| Arc::clone(&owned.owner));
}

/// Whether the owner counts for its folder, under the applier that the user asked for.
pub fn applies(owned: &OwnedFolder, asked: Option<Applier>) -> bool {
    let applier = owned.owner.applier;
    // A Flux Kustomization renders no chart. It takes a HelmRelease to do that.
    let is_flux_on_chart = || applier == Applier::Flux && owned.path.join(CHART).is_file();
    asked.map_or_else(|| !owned.is_doubtful && !is_flux_on_chart(), |asked| asked == applier)
}

/// Adds, unselected, the other owned folders of the repository, since an owned set may count on any of them.
fn add_context(entries: &mut Vec<Entry>, index: &Index, defaults: &Settings, spelling: &Spelling) {
    let owners = entries.iter().filter_map(|entry| entry.owner.as_ref());
    let known: FxHashSet<_> = owners.map(|owner| owner.id).collect();
    if known.is_empty() {
        return;
    }
    let others = index.owners.all().filter(|owned| !known.contains(&owned.owner.id) && applies(owned, None));
    entries.extend(others.map(|owned| {
        // These say how to apply the sets that the user means, and no others.
        let (applier, namespace, values) = Default::default();
        let settings =
            Settings { paths: vec![spelling.show(&owned.path)], applier, namespace, values, ..defaults.clone() };
        let mut entry = Entry::discovered(settings, Some(Arc::clone(&owned.owner)));
        entry.is_selected = false;
        entry
    }));
}
