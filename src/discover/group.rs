//! Joins the plain folders that are applied together: an installer's, a payload's, ZTP's sources,
//! and numbered ones.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::sniff::{self, Nature};
use super::survey::SurveyedFolder;
use super::tree::FolderTree;
use crate::base::source::file_name;
use crate::order::applier::install_folder::{self, ConfigFile, ManifestFile};
use crate::order::applier::{RELEASE_MANIFESTS, ztp};
use crate::set::naming::Indexed;
use crate::set::{Applier, IMAGE_REFERENCES, has_manifest_extension};
use crate::system::files::EntryKind;

/// The plain folders, by the top folder of the set that each belongs to.
pub fn into_sets<'p>(tree: &FolderTree, plain: &[&'p Path]) -> BTreeMap<&'p Path, Vec<&'p Path>> {
    let sequences = sequences(tree, plain);
    let payloads: FxHashSet<&Path> = plain
        .iter()
        .copied()
        .filter(|path| tree.is_payload(path))
        .collect();
    let mut sets = BTreeMap::<&Path, Vec<&Path>>::new();
    for &path in plain {
        let top = release_top(tree, path)
            .or_else(|| installer_top(tree, path))
            .or_else(|| payload_top(tree, path, &payloads))
            .or_else(|| policy_source_top(tree, path))
            .or_else(|| sequence_top(tree, path, &sequences));
        sets.entry(top.unwrap_or(path)).or_default().push(path);
    }
    sets
}

/// The folders whose numbered subfolders are applied in the order of their numbers.
fn sequences<'p>(tree: &FolderTree, plain: &[&'p Path]) -> FxHashSet<&'p Path> {
    let mut numbered = FxHashMap::<&Path, FxHashSet<&Path>>::default();
    for step in plain.iter().flat_map(|path| steps(tree.root, path)) {
        numbered
            .entry(step.parent().unwrap_or(step))
            .or_default()
            .insert(step);
    }
    let mut sequences = FxHashSet::default();
    for (parent, steps) in numbered {
        if steps.len() > 1 && tree.folders.get(parent).is_none_or(is_ordered_by_numbers) {
            sequences.insert(parent);
        }
    }
    sequences
}

/// The numbers of subfolders promise an order, provided that the manifests beside them have numbers
/// too.
fn is_ordered_by_numbers(parent: &SurveyedFolder) -> bool {
    !parent.has_kustomization()
        && parent
            .files
            .iter()
            .all(|(file, sniffed)| sniffed.nature != Nature::Manifest || is_step(file))
}

/// The numbered folders on the way from `path` up to `root`.
fn steps<'p>(root: &Path, path: &'p Path) -> impl Iterator<Item = &'p Path> {
    path.ancestors()
        .take_while(move |above| *above != root)
        .filter(|above| is_step(above))
}

/// The parent of a folder below the root that has one of the `names`.
fn parent_if_named<'p>(tree: &FolderTree, path: &'p Path, names: &[&str]) -> Option<&'p Path> {
    if names.contains(&file_name(path)) && path != tree.root {
        path.parent()
    } else {
        None
    }
}

fn release_top<'p>(tree: &FolderTree, path: &'p Path) -> Option<&'p Path> {
    parent_if_named(tree, path, &["manifests", RELEASE_MANIFESTS])
        .filter(|top| is_release(tree, top))
}

fn installer_top<'p>(tree: &FolderTree, path: &'p Path) -> Option<&'p Path> {
    parent_if_named(tree, path, &install_folder::FOLDERS)
        .filter(|top| installer(tree, top).is_some())
}

/// The nearest payload at or above `path`. A payload at the root takes in no subfolder.
fn payload_top<'p>(
    tree: &FolderTree,
    path: &'p Path,
    payloads: &FxHashSet<&Path>,
) -> Option<&'p Path> {
    path.ancestors()
        .find(|above| payloads.contains(above) && (*above == path || *above != tree.root))
}

/// The nearest folder at or above `path` that ZTP's policies are made from.
fn policy_source_top<'p>(tree: &FolderTree, path: &'p Path) -> Option<&'p Path> {
    path.ancestors()
        .take_while(|above| {
            above.starts_with(tree.root) && !install_folder::is_extra_manifests(file_name(above))
        })
        .find(|above| file_name(above) == ztp::SOURCE_CRS || tree.policy_sources.contains(*above))
}

/// The outermost of the `sequences` that has `path` in one of its steps.
fn sequence_top<'p>(
    tree: &FolderTree,
    path: &'p Path,
    sequences: &FxHashSet<&Path>,
) -> Option<&'p Path> {
    steps(tree.root, path)
        .filter_map(Path::parent)
        .filter(|parent| sequences.contains(parent))
        .last()
}

/// What lies below `top` and is no part of the set that the `members` make.
pub fn left_out(tree: &FolderTree, top: &Path, members: &[&Path]) -> FxHashSet<PathBuf> {
    let entered: FxHashSet<&Path> = members
        .iter()
        .flat_map(|member| {
            member
                .ancestors()
                .take_while(|above| above.starts_with(top))
        })
        .collect();
    let members: FxHashSet<&Path> = members.iter().copied().collect();
    let mut left_out = FxHashSet::default();
    for &path in &entered {
        let is_member = members.contains(path);
        let known: FxHashMap<&Path, Nature> = tree
            .files_in(path)
            .iter()
            .map(|(file, sniffed)| (*file, sniffed.nature))
            .collect();
        let reads_all = is_member && tree.is_payload(path);
        for (inside, kind) in tree.files.list(path).unwrap_or_default() {
            let is_kept = match kind {
                EntryKind::Folder => entered.contains(inside.as_path()),
                _ => {
                    reads_all
                        || is_member
                            && !tree.taken.contains(&inside)
                            && !is_other_yaml(tree, &inside, &known)
                }
            };
            if !is_kept {
                left_out.insert(inside);
            }
        }
    }
    left_out
}

/// True if the file is named like a manifest, and is a template or another program's YAML.
fn is_other_yaml(tree: &FolderTree, file: &Path, known: &FxHashMap<&Path, Nature>) -> bool {
    if !has_manifest_extension(file) {
        return false;
    }
    let nature = match known.get(file) {
        Some(nature) => *nature,
        // A file that git ignores is not in the index, but it is there for the applier.
        None => sniff::file(&tree.spelling.show(file), tree.files).nature,
    };
    matches!(nature, Nature::Template | Nature::Foreign)
}

/// The applier of a set, where the evidence for it lies in files that are left out of the set.
pub fn applier(tree: &FolderTree, top: &Path, members: &[&Path]) -> Option<(Applier, String)> {
    if tree.policy_sources.contains(top) {
        return Some((Applier::Ztp, "a PolicyGenerator lists its files".to_owned()));
    }
    let found = installer(tree, top)?;
    let has_subfolder = members.iter().any(|member| *member != top);
    if has_subfolder && !is_release(tree, top) {
        Some(found)
    } else {
        None
    }
}

fn is_release(tree: &FolderTree, top: &Path) -> bool {
    tree.folders
        .get(top.join(RELEASE_MANIFESTS).as_path())
        .is_some_and(|folder| folder.listing.has(IMAGE_REFERENCES))
}

fn installer(tree: &FolderTree, top: &Path) -> Option<(Applier, String)> {
    let mut inside = Vec::new();
    for name in install_folder::FOLDERS {
        for (file, sniffed) in tree.files_in(&top.join(name)) {
            if sniffed.nature != Nature::Foreign {
                inside.push(ManifestFile::new(name, file_name(file), |kind| {
                    sniffed.has_kind(kind)
                }));
            }
        }
    }
    if inside.is_empty() {
        return None;
    }
    let beside = tree
        .files_in(top)
        .iter()
        .filter_map(|(file, _)| tree.files.source(&tree.spelling.show(file)).ok());
    let configs: Vec<ConfigFile> = beside
        .filter_map(|source| ConfigFile::of(&source))
        .collect();
    install_folder::installer(&inside, &configs, || {
        has_manifests_outside_install_folders(tree, top)
    })
}

fn has_manifests_outside_install_folders(tree: &FolderTree, top: &Path) -> bool {
    let below = tree
        .folders
        .range(top..)
        .take_while(|(path, _)| path.starts_with(top));
    let mut others = below.filter(|(path, _)| !install_folder::FOLDERS.contains(&file_name(path)));
    others.any(|(_, folder)| folder.manifests().next().is_some())
}

/// True for a name such as `10-apps`, and not for the version `4.16`, the year `2024` or the date
/// `2024-05`.
fn is_step(path: &Path) -> bool {
    Indexed::parse(file_name(path))
        .is_some_and(|index| index.rest.starts_with(char::is_alphabetic) && index.rest != "x")
}
