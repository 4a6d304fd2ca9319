//! Finds the sets of a repository that has none in its config.
//!
//! A folder that an Application or a Flux Kustomization points at is a set, whatever its name. Of
//! the rest, nothing tells in which order two folders are applied, so each is a set by itself
//! unless there is a sign of more.

mod dockerfile;
mod group;
pub mod helmfile;
pub mod index;
mod passed_over;
pub mod resolve;
mod sniff;
mod tree;
pub mod unlisted;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use passed_over::{PassedOver, Reason, by_name, is_fixture};
pub use sniff::{Nature, Sniffed, file as sniff_file, nature_of};

use crate::config::Settings;
use crate::set::Applier;
use crate::system::Files;
use index::Index;
use tree::{FolderVerdict, Tree};

/// The file that makes a bundle of a folder with a ClusterServiceVersion, seen from that folder's
/// parent.
pub const BUNDLE_ANNOTATIONS: &str = "metadata/annotations.yaml";

/// A set that no owner points at. All paths are absolute.
#[derive(Default)]
pub struct DiscoveredSet {
    pub paths: Vec<PathBuf>,
    /// What lies in its folders, and belongs to another set or to none.
    pub skip: FxHashSet<PathBuf>,
    /// The applier and the evidence for it, where that lies in files which are not in the set.
    pub found_as: Option<(Applier, String)>,
    /// True if the set's PATHs are copied into one folder before they are applied.
    pub is_merged: bool,
}

/// The sets in and below `root`, which is absolute, that are left by `left_out` and by the sets of
/// owners.
pub fn below(
    root: &Path,
    index: &Index,
    left_out: &Settings,
    files: &Files,
    is_owned: &(dyn Fn(&Path) -> bool + Sync),
) -> (Vec<DiscoveredSet>, Vec<PassedOver>) {
    let spelling = &index.spelling;
    let (mut tree, mut passed_over) =
        Tree::survey(root, index, left_out, spelling, files, is_owned);
    let commented_out = index
        .commented_out()
        .into_iter()
        .filter(|path| tree.is_manifest(path) && !is_owned(path));
    passed_over.extend(commented_out.map(|path| PassedOver {
        path: path.to_owned(),
        reason: Reason::CommentedOut,
    }));
    let mut sets = payloads(&mut tree, index, left_out);
    let mut plain = Vec::new();
    for (path, verdict) in tree.verdicts() {
        match verdict {
            FolderVerdict::Nothing => {}
            FolderVerdict::PassOver(reason) => passed_over.push(PassedOver {
                path: path.to_owned(),
                reason,
            }),
            FolderVerdict::Whole => {
                sets.push(DiscoveredSet {
                    paths: vec![path.to_owned()],
                    ..DiscoveredSet::default()
                });
            }
            FolderVerdict::Plain => plain.push(path),
        }
    }
    let templates = plain
        .iter()
        .filter(|path| !tree.is_payload(path))
        .flat_map(|path| tree.templates(path));
    passed_over.extend(templates.map(|path| PassedOver {
        path: path.to_owned(),
        reason: Reason::Template,
    }));
    sets.par_extend(
        group::into_sets(&tree, &plain)
            .into_par_iter()
            .map(|(top, members)| DiscoveredSet {
                paths: vec![top.to_owned()],
                skip: group::left_out(&tree, top, &members),
                found_as: group::applier(&tree, top, &members),
                is_merged: false,
            }),
    );

    passed_over.sort_by(|a, b| a.path.cmp(&b.path));
    for passed in &mut passed_over {
        passed.path = spelling.show(&passed.path);
    }
    (sets, passed_over)
}

/// The sets that Dockerfiles make. Their files are marked as taken.
fn payloads(tree: &mut Tree, index: &Index, left_out: &Settings) -> Vec<DiscoveredSet> {
    let mut sets = Vec::new();
    for mut payload in dockerfile::payloads(tree) {
        payload
            .paths
            .retain(|path| !left_out.leaves_out_below(tree.root, path));
        let within = payload
            .paths
            .iter()
            .flat_map(|path| index.below(path))
            .flat_map(|(_, listing)| &listing.files);
        let shipped: Vec<PathBuf> = within.chain(&payload.paths).cloned().collect();
        if shipped.iter().any(|file| tree.is_manifest(file)) {
            tree.taken.extend(shipped);
            let evidence = format!(
                "{} copies it to /manifests",
                tree.spelling.show(&payload.dockerfile).display()
            );
            let found_as = Some((Applier::Cvo, evidence));
            sets.push(DiscoveredSet {
                paths: payload.paths,
                skip: FxHashSet::default(),
                found_as,
                is_merged: true,
            });
        }
    }
    sets
}
