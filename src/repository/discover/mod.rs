//! Finds the sets of a repository that has none in its config.
//!
//! A folder that an Application or a Flux Kustomization points at is a set, whatever its name. Of the rest, nothing
//! tells in which order two folders are applied, so each is a set by itself unless there is a sign of more.

mod group;
mod passed_over;
mod sniff;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use passed_over::PassedOver;
pub use sniff::{Nature, nature_of};

use super::folder::Spelling;
use super::index::{Index, OwnedFolder};
use super::reach::{Reach, Use};
use super::sets::applies;
use super::{Entry, Files, Settings};
use crate::base::paths::absolute;
use crate::set::Applier;
use passed_over::Reason;
use tree::{Tree, Verdict};

/// The sets in and below `root`, which is absolute. Each gets the `defaults`.
pub fn below(
    root: &Path,
    index: &Index,
    defaults: &Settings,
    spelling: &Spelling,
    files: &Files,
) -> (Vec<Entry>, Vec<PassedOver>) {
    // What the config names as the cluster's, or as schemas, is not to be checked.
    let given = defaults.existing.iter().chain(&defaults.schemas);
    let left_out = Settings { skip: given.map(|path| absolute(path)).collect(), ..defaults.clone() };
    let entry = |folder: &Path, mut skip: FxHashSet<PathBuf>, owner| {
        skip.extend(left_out.skip.iter().filter(|path| path.starts_with(folder)).cloned());
        Entry::discovered(Settings { paths: vec![spelling.show(folder)], skip, ..defaults.clone() }, owner)
    };

    let is_wanted = |owned: &&OwnedFolder| {
        let mut within_root = owned.path.ancestors().take_while(|above| *above != root);
        owned.path.starts_with(root)
            && applies(owned, defaults.applier)
            && !within_root.any(|above| left_out.leaves_out(above))
            && !passed_over::is_fixture(&absolute(&owned.owner.object.source.path), root, index)
    };
    let owned: Vec<&OwnedFolder> = index.owners.all().filter(is_wanted).collect();
    let owned = owned.par_iter().map(|owned| entry(&owned.path, unread(owned, index), Some(Arc::clone(&owned.owner))));
    let mut entries: Vec<Entry> = owned.collect();

    let reach = Reach::new(&entries, index, files);
    let is_owned = |file: &Path| !reach.sets_of(&entries, file, |usage| usage == Use::Manifests).is_empty();
    let (tree, mut passed_over) = Tree::survey(root, index, &left_out, spelling, files, is_owned);
    let mut plain = Vec::new();
    for (path, verdict) in tree.verdicts() {
        match verdict {
            Verdict::Nothing => {}
            Verdict::PassOver(reason) => passed_over.push(PassedOver { path: path.to_owned(), reason }),
            Verdict::Whole => entries.push(entry(path, FxHashSet::default(), None)),
            Verdict::Plain => plain.push(path),
        }
    }
    let templates = plain.iter().filter(|path| !tree.is_payload(path)).flat_map(|path| tree.templates(path));
    passed_over.extend(templates.map(|path| PassedOver { path: path.to_owned(), reason: Reason::Template }));
    let sets = group::into_sets(&tree, &plain).into_par_iter();
    entries.par_extend(sets.map(|(top, members)| entry(top, group::left_out(&tree, top, &members), None)));

    entries.sort_by_cached_key(|entry| absolute(&entry.settings.paths[0]));
    passed_over.sort_by(|a, b| a.path.cmp(&b.path));
    passed_over.iter_mut().for_each(|passed| passed.path = spelling.show(&passed.path));
    (entries, passed_over)
}

/// What an Argo CD directory source does not read in its folder, and so is left for other sets.
fn unread(OwnedFolder { path, owner, .. }: &OwnedFolder, index: &Index) -> FxHashSet<PathBuf> {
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
