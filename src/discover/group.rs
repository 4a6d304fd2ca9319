//! Joins the plain folders that are applied together: an installer's, a payload's, ZTP's sources, and numbered ones.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::sniff::{self, Nature};
use super::tree::Tree;
use crate::base::source::file_name;
use crate::order::applier::install_folder::{self, ConfigFile, ManifestFile};
use crate::order::applier::{RELEASE_MANIFESTS, ztp};
use crate::set::naming::Indexed;
use crate::set::{Applier, IMAGE_REFERENCES, has_manifest_extension};
use crate::system::files::EntryKind;

/// The plain folders, by the top folder of the set that each belongs to.
pub fn into_sets<'p>(tree: &Tree, plain: &[&'p Path]) -> BTreeMap<&'p Path, Vec<&'p Path>> {
    let steps =
        |path: &'p Path| path.ancestors().take_while(|above| *above != tree.root).filter(|above| is_step(above));
    let mut numbered = FxHashMap::<&Path, FxHashSet<&Path>>::default();
    for step in plain.iter().flat_map(|path| steps(path)) {
        numbered.entry(step.parent().unwrap_or(step)).or_default().insert(step);
    }
    // Numbers promise an order, provided that the manifests beside the folders have them too.
    let is_ordered = |parent: &&Path| {
        let mut files = tree.folders.get(*parent).into_iter().flat_map(|folder| &folder.files);
        numbered[parent].len() > 1
            && tree.folders.get(*parent).is_none_or(|folder| !folder.has_kustomization())
            && files.all(|(file, sniffed)| sniffed.nature != Nature::Manifest || is_step(file))
    };
    let ordered: FxHashSet<&Path> = numbered.keys().copied().filter(is_ordered).collect();
    let payloads: FxHashSet<&Path> = plain.iter().copied().filter(|path| tree.is_payload(path)).collect();
    let mut sets = BTreeMap::<&Path, Vec<&Path>>::new();
    for &path in plain {
        let parent = |names: &[&str]| path.parent().filter(|_| names.contains(&file_name(path)) && path != tree.root);
        let release = parent(&["manifests", RELEASE_MANIFESTS]).filter(|top| is_release(tree, top));
        let installer = || parent(&install_folder::FOLDERS).filter(|top| installer(tree, top).is_some());
        let sources = || {
            let above = path.ancestors().take_while(|above| above.starts_with(tree.root));
            let mut above = above.take_while(|above| !install_folder::is_extra_manifests(file_name(above)));
            above.find(|above| file_name(above) == ztp::SOURCE_CRS || tree.policy_sources.contains(*above))
        };
        let payload =
            || path.ancestors().find(|above| payloads.contains(above) && (*above == path || *above != tree.root));
        let sequence = || steps(path).filter_map(Path::parent).filter(|parent| ordered.contains(parent)).last();
        let top = release.or_else(installer).or_else(payload).or_else(sources).or_else(sequence);
        sets.entry(top.unwrap_or(path)).or_default().push(path);
    }
    sets
}

/// What lies below `top` and is no part of the set that the `members` make.
pub fn left_out(tree: &Tree, top: &Path, members: &[&Path]) -> FxHashSet<PathBuf> {
    let entered: FxHashSet<&Path> =
        members.iter().flat_map(|member| member.ancestors().take_while(|above| above.starts_with(top))).collect();
    let members: FxHashSet<&Path> = members.iter().copied().collect();
    let mut left_out = FxHashSet::default();
    for &path in &entered {
        let is_member = members.contains(path);
        let sniffed = tree.folders.get(path).into_iter().flat_map(|folder| &folder.files);
        let known: FxHashMap<&Path, Nature> = sniffed.map(|(file, sniffed)| (*file, sniffed.nature)).collect();
        // A file that git ignores is not in the index, but it is there for the applier.
        let nature = |file: &Path| {
            known.get(file).copied().unwrap_or_else(|| sniff::file(&tree.spelling.show(file), tree.files).nature)
        };
        let is_other_yaml =
            |file: &Path| has_manifest_extension(file) && matches!(nature(file), Nature::Template | Nature::Foreign);
        let reads_all = is_member && tree.is_payload(path);
        for (inside, kind) in tree.files.list(path).unwrap_or_default() {
            let is_kept = match kind {
                EntryKind::Folder => entered.contains(inside.as_path()),
                _ => reads_all || is_member && !tree.taken.contains(&inside) && !is_other_yaml(&inside),
            };
            left_out.extend((!is_kept).then_some(inside));
        }
    }
    left_out
}

/// The applier of a set, where the evidence for it lies in files that are left out of the set.
pub fn applier(tree: &Tree, top: &Path, members: &[&Path]) -> Option<(Applier, String)> {
    if tree.policy_sources.contains(top) {
        return Some((Applier::Ztp, "a PolicyGenerator lists its files".to_owned()));
    }
    installer(tree, top).filter(|_| members.iter().any(|member| *member != top) && !is_release(tree, top))
}

fn is_release(tree: &Tree, top: &Path) -> bool {
    tree.folders.get(top.join(RELEASE_MANIFESTS).as_path()).is_some_and(|folder| folder.listing.has(IMAGE_REFERENCES))
}

fn installer(tree: &Tree, top: &Path) -> Option<(Applier, String)> {
    let files_in = |path: &Path| tree.folders.get(path).map_or(&[][..], |folder| &folder.files);
    let inside = install_folder::FOLDERS.into_iter().flat_map(|name| {
        let manifests = files_in(&top.join(name)).iter().filter(|(_, sniffed)| sniffed.nature != Nature::Foreign);
        manifests.map(move |(file, sniffed)| ManifestFile::new(name, file_name(file), |kind| sniffed.has_kind(kind)))
    });
    let inside = Some(inside.collect::<Vec<_>>()).filter(|files| !files.is_empty())?;
    let beside = files_in(top).iter().filter_map(|(file, _)| tree.files.source(&tree.spelling.show(file)).ok());
    let configs: Vec<ConfigFile> = beside.filter_map(|source| ConfigFile::of(&source)).collect();
    let has_other_manifests = || {
        let below = tree.folders.range(top..).take_while(|(path, _)| path.starts_with(top));
        let others = below.filter(|(path, _)| !install_folder::FOLDERS.contains(&file_name(path)));
        others.flat_map(|(_, folder)| &folder.files).any(|(_, sniffed)| sniffed.nature.is_meant_as_manifest())
    };
    install_folder::installer(&inside, &configs, has_other_manifests)
}

/// `10-apps`, unlike the version `4.16`, the year `2024` or the date `2024-05`.
fn is_step(path: &Path) -> bool {
    Indexed::parse(file_name(path))
        .is_some_and(|index| index.rest.starts_with(char::is_alphabetic) && index.rest != "x")
}
