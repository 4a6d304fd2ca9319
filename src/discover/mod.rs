//! Finds the sets of a repository that has none in its config.
//!
//! A folder that an Application or a Flux Kustomization points at is a set, whatever its name. Of the rest, nothing
//! tells in which order two folders are applied, so each is a set by itself unless there is a sign of more.

mod dockerfile;
mod group;
pub mod helmfile;
pub mod index;
mod passed_over;
mod sniff;
mod tree;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use passed_over::{PassedOver, Reason, by_name};
pub use sniff::{Nature, Sniffed, file as sniff_file, nature_of};

use crate::base::paths::absolute;
use crate::config::Settings;
use crate::discover::index::Index;
use crate::project::Entry;
use crate::project::reach::{Reach, Use};
use crate::set::Applier;
use crate::set::owner::Owner;
use crate::system::Files;
use tree::{Tree, Verdict};

/// The sets in and below `root`, which is absolute. Each gets the `defaults`. The `owned` sets that lie elsewhere, or are
/// excluded, stay as unselected ones.
pub fn below(
    root: &Path,
    owned: Vec<Entry>,
    index: &Index,
    defaults: &Settings,
    files: &Files,
) -> (Vec<Entry>, Vec<PassedOver>) {
    let spelling = &index.spelling;
    // What the config names as the cluster's, or as schemas, is not to be checked.
    let given = defaults.existing.iter().chain(&defaults.schemas);
    let left_out = Settings { skip: given.map(|path| absolute(path)).collect(), ..defaults.clone() };
    let given_within =
        |folder: &Path| left_out.skip.iter().filter(|path| path.starts_with(folder)).cloned().collect::<Vec<_>>();
    let entry = |folder: &Path, mut skip: FxHashSet<PathBuf>| {
        skip.extend(given_within(folder));
        Entry::discovered(Settings { paths: vec![spelling.show(folder)], skip, ..defaults.clone() }, None)
    };

    let mut entries: Vec<Entry> = owned.into_iter().filter(|entry| entry.is_applied_by(defaults.applier)).collect();
    entries.par_iter_mut().for_each(|entry| {
        let Some(owner) = entry.owner.clone() else { return };
        let (folder, file) = (absolute(&entry.settings.paths[0]), absolute(&owner.object.source.path));
        // A synced chart lies in the cache, and goes with the file that names it.
        let place = if owner.is_synced { &file } else { &folder };
        let is_left_out = place.ancestors().take_while(|above| *above != root).any(|above| left_out.leaves_out(above));
        entry.is_selected = place.starts_with(root) && !is_left_out;
        entry.skip(unread(&folder, &owner, index).into_iter().chain(given_within(&folder)));
    });
    // An owner in test data deploys nothing. A parent comes ahead of its children in the list.
    let mut fixtures = FxHashSet::default();
    for entry in &mut entries {
        let Some(owner) = &entry.owner else { continue };
        let is_below_fixture = owner.parent.is_some_and(|parent| fixtures.contains(&parent));
        if is_below_fixture
            || owner.parent.is_none() && passed_over::is_fixture(&absolute(&owner.object.source.path), root, index)
        {
            fixtures.insert(owner.id);
        }
    }
    entries.retain(|entry| entry.owner.as_ref().is_none_or(|owner| !fixtures.contains(&owner.id)));

    let reach = Reach::new(&entries, index, files);
    let is_owned = |file: &Path| !reach.sets_of(&entries, file, |usage| usage == Use::Manifests).is_empty();
    let (mut tree, mut passed_over) = Tree::survey(root, index, &left_out, spelling, files, is_owned);
    let commented_out = index.commented_out().into_iter().filter(|path| tree.is_manifest(path) && !is_owned(path));
    passed_over.extend(commented_out.map(|path| PassedOver { path: path.to_owned(), reason: Reason::CommentedOut }));
    entries.extend(payloads(&mut tree, index, &left_out));
    let mut plain = Vec::new();
    for (path, verdict) in tree.verdicts() {
        match verdict {
            Verdict::Nothing => {}
            Verdict::PassOver(reason) => passed_over.push(PassedOver { path: path.to_owned(), reason }),
            Verdict::Whole => entries.push(entry(path, FxHashSet::default())),
            Verdict::Plain => plain.push(path),
        }
    }
    let templates = plain.iter().filter(|path| !tree.is_payload(path)).flat_map(|path| tree.templates(path));
    passed_over.extend(templates.map(|path| PassedOver { path: path.to_owned(), reason: Reason::Template }));
    let sets = group::into_sets(&tree, &plain).into_par_iter();
    entries.par_extend(sets.map(|(top, members)| {
        let mut entry = entry(top, group::left_out(&tree, top, &members));
        entry.found_as = group::applier(&tree, top, &members);
        entry
    }));

    entries.sort_by_cached_key(|entry| absolute(&entry.settings.paths[0]));
    passed_over.sort_by(|a, b| a.path.cmp(&b.path));
    passed_over.iter_mut().for_each(|passed| passed.path = spelling.show(&passed.path));
    (entries, passed_over)
}

/// The sets that Dockerfiles make. Their files are marked as taken.
fn payloads(tree: &mut Tree, index: &Index, settings: &Settings) -> Vec<Entry> {
    let mut entries = Vec::new();
    for mut payload in dockerfile::payloads(tree) {
        let is_left_out =
            |path: &Path| path.ancestors().take_while(|it| *it != tree.root).any(|it| settings.leaves_out(it));
        payload.paths.retain(|path| !is_left_out(path));
        let within = payload.paths.iter().flat_map(|path| index.below(path)).flat_map(|(_, listing)| &listing.files);
        let shipped: Vec<PathBuf> = within.chain(&payload.paths).cloned().collect();
        if shipped.iter().any(|file| tree.is_manifest(file)) {
            tree.taken.extend(shipped);
            let paths = payload.paths.iter().map(|path| tree.spelling.show(path)).collect();
            let evidence = format!("{} copies it to /manifests", tree.spelling.show(&payload.dockerfile).display());
            let mut entry = Entry::discovered(Settings { paths, ..settings.clone() }, None);
            (entry.found_as, entry.is_merged) = (Some((Applier::Cvo, evidence)), true);
            entries.push(entry);
        }
    }
    entries
}

/// What an Argo CD directory source does not read in its folder, and so is left for other sets.
fn unread(path: &Path, owner: &Owner, index: &Index) -> FxHashSet<PathBuf> {
    let is_rendered = index.has_kustomization(path) || path.join(super::render::CHART).is_file();
    if owner.applier != Applier::ArgoCd || is_rendered {
        return FxHashSet::default();
    }
    let mut unread = FxHashSet::default();
    for (folder, listing) in index.below(path) {
        if folder == path || owner.recurses() {
            let is_excluded = |file: &&PathBuf| file.strip_prefix(path).is_ok_and(|below| !owner.includes(below));
            unread.extend(listing.files.iter().filter(is_excluded).cloned());
        } else if folder.parent() == Some(path) {
            unread.insert(folder.to_owned());
        }
    }
    unread
}
