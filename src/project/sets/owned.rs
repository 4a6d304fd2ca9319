//! Joins the sets that the user named with the owners that point at them, or that they render.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::only_folder;
use crate::config::Settings;
use crate::owners::{Deployed, OwnerId};
use crate::project::SetEntry;
use crate::project::load::Loader;
use crate::project::readers::Holders;
use crate::system::Files;

/// Gives each named set the owner that points at it. It comes once more, at the end, for each
/// further owner.
pub fn with_owners(mut named: Vec<SetEntry>, owned: &[SetEntry], files: &Files) -> Vec<SetEntry> {
    let mut by_folder = FxHashMap::<PathBuf, Vec<(&SetEntry, usize)>>::default();
    for entry in owned {
        for (argument, path) in entry.settings.paths.iter().enumerate() {
            by_folder
                .entry(files.real(path).unwrap_or_default())
                .or_default()
                .push((entry, argument));
        }
    }
    let all_paths: BTreeSet<&PathBuf> = owned
        .iter()
        .flat_map(|entry| &entry.settings.paths)
        .collect();
    let mut further = Vec::new();
    for entry in &mut named {
        let found = only_folder(entry, files).and_then(|folder| by_folder.get(&folder.real));
        let mut candidates = found.cloned().unwrap_or_default();
        candidates.retain(|(candidate, _)| candidate.is_applied_by(entry.settings.applier));
        if let Some(asked) = entry.settings.namespace.as_deref() {
            let position = candidates.iter().position(|(candidate, _)| {
                candidate
                    .owner
                    .as_ref()
                    .is_some_and(|owner| owner.known_namespace() == Some(asked))
            });
            candidates = candidates
                .get(position.unwrap_or(0))
                .into_iter()
                .copied()
                .collect();
        }
        let mut with_owner: Vec<SetEntry> = candidates
            .into_iter()
            .map(|(owned, argument)| joined(entry, owned, argument, &all_paths, files))
            .collect();
        if !with_owner.is_empty() {
            *entry = with_owner.remove(0);
            further.extend(with_owner);
        }
    }
    named.extend(further);
    named
}

/// The set of `owned`, with the settings of `named`, whose PATH is that at `argument`.
fn joined(
    named: &SetEntry,
    owned: &SetEntry,
    argument: usize,
    all_paths: &BTreeSet<&PathBuf>,
    files: &Files,
) -> SetEntry {
    let mut owner: Option<Deployed> = owned.owner.as_deref().cloned();
    for (part, path) in owner
        .iter_mut()
        .flat_map(|owner| &mut owner.parts)
        .zip(&owned.settings.paths)
    {
        let within = all_paths
            .range::<&PathBuf, _>(path..)
            .skip(1)
            .take_while(|other| other.starts_with(path));
        part.delegated = within.map(|other| (*other).clone()).collect();
    }
    let mut paths = owned.settings.paths.clone();
    paths[argument].clone_from(&named.settings.paths[0]);
    let mut entry = SetEntry::named(
        Settings {
            paths,
            ..named.settings.clone()
        },
        owner.map(Arc::new),
        files,
    );
    entry.is_selected = named.is_selected;
    entry.configured = named.configured;
    entry.is_match = named.is_match;
    entry.after.clone_from(&named.after);
    entry
}

/// The owners that the `named` sets render, and all below those. `owners` are by their ids.
pub fn rendered_by(
    named: &[SetEntry],
    owners: &[Arc<Deployed>],
    loader: &Loader,
) -> FxHashSet<OwnerId> {
    let unowned = named
        .iter()
        .enumerate()
        .filter(|(_, it)| it.owner.is_none());
    let holders = Holders::new(unowned, loader);
    let of_named: FxHashSet<OwnerId> = named
        .iter()
        .flat_map(|it| &it.owner)
        .map(|it| it.id)
        .collect();
    let mut rendered = FxHashSet::default();
    for owner in owners {
        let is_rendered = match owner.parent {
            Some(parent) => of_named.contains(&parent) || rendered.contains(&parent),
            None => !holders.of_root(owner, named, loader.files).is_empty(),
        };
        if is_rendered {
            rendered.insert(owner.id);
        }
    }
    rendered
}
