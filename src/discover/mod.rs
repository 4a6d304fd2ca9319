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
pub mod scripts;
mod sniff;
mod survey;
mod tree;
pub mod unlisted;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use passed_over::{PassedOver, Reason, by_name, is_example, is_fixture};
pub use sniff::{Nature, Sniffed, file as sniff_file, nature_of};

use crate::base::source::file_name;
use crate::config::Settings;
use crate::render::kustomization;
use crate::set::Applier;
use crate::set::copied::PartlyCopied;
use crate::system::Files;
use index::Index;
use tree::{FolderTree, FolderVerdict};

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
    pub partly_copied: Vec<PartlyCopied>,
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
        FolderTree::survey(root, index, left_out, spelling, files, is_owned);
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
            FolderVerdict::Samples => sets.push(samples(&tree, path)),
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
                ..DiscoveredSet::default()
            }),
    );

    passed_over.sort_by(|a, b| a.path.cmp(&b.path));
    for passed in &mut passed_over {
        passed.path = spelling.show(&passed.path);
    }
    (sets, passed_over)
}

/// The manifests directly in the folder, whether its kustomization lists them or not.
fn samples(tree: &FolderTree, folder: &Path) -> DiscoveredSet {
    let mut skip = group::left_out(tree, folder, &[folder]);
    skip.retain(|path| !tree.is_manifest(path));
    skip.extend(kustomization::FILE_NAMES.map(|name| folder.join(name)));
    skip.extend(tree.templates(folder).map(Path::to_owned));
    DiscoveredSet {
        paths: vec![folder.to_owned()],
        skip,
        found_as: Some((
            Applier::Sequential,
            "samples of the CRDs beside them".to_owned(),
        )),
        ..DiscoveredSet::default()
    }
}

/// The folder with the CRDs, if this one holds their samples, as kubebuilder lays a project out.
pub fn crds_of_samples(folder: &Path, files: &Files) -> Option<PathBuf> {
    if file_name(folder) != "samples" {
        return None;
    }
    let mut places = ["crd/bases", "crd", "crds"]
        .into_iter()
        .map(|name| folder.with_file_name(name));
    places.find(|place| files.is_dir(place))
}

/// The sets that Dockerfiles make. Their files are marked as taken.
fn payloads(tree: &mut FolderTree, index: &Index, left_out: &Settings) -> Vec<DiscoveredSet> {
    let mut sets = Vec::new();
    for mut payload in dockerfile::payloads(tree) {
        payload
            .paths
            .retain(|path| !left_out.leaves_out_below(tree.root, path));
        let mut shipped = payload.paths.clone();
        let mut skip = FxHashSet::default();
        for top in &payload.paths {
            let is_globbed = payload.partly_copied.iter().any(|it| it.folder == *top);
            for (folder, listing) in index.below(top) {
                if is_globbed && folder != top {
                    skip.insert(folder.to_owned());
                } else {
                    shipped.extend_from_slice(&listing.files);
                }
            }
        }
        if shipped.iter().any(|file| tree.is_manifest(file)) {
            tree.taken.extend(shipped);
            let evidence = format!(
                "{} copies it to /manifests",
                tree.spelling.show(&payload.dockerfile).display()
            );
            let found_as = Some((Applier::Cvo, evidence));
            sets.push(DiscoveredSet {
                paths: payload.paths,
                skip,
                found_as,
                is_merged: true,
                partly_copied: payload.partly_copied,
            });
        }
    }
    sets
}
