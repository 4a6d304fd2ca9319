//! Joins the plain folders that are applied together: an installer's two, a payload's, and numbered ones.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::sniff::{self, Nature};
use super::tree::Tree;
use crate::base::source::file_name;
use crate::kube::kind::GroupKind;
use crate::repository::files::EntryKind;
use crate::set::has_manifest_extension;
use crate::set::naming::{self, Indexed};

const MACHINE_CONFIG: GroupKind = GroupKind::new("machineconfiguration.openshift.io", "MachineConfig");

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
        let has_installers_name = matches!(file_name(path), "manifests" | "openshift") && path != tree.root;
        let installer = path.parent().filter(|parent| has_installers_name && is_install_folder(tree, parent));
        let payload =
            || path.ancestors().find(|above| payloads.contains(above) && (*above == path || *above != tree.root));
        let sequence = || steps(path).filter_map(Path::parent).filter(|parent| ordered.contains(parent)).last();
        sets.entry(installer.or_else(payload).or_else(sequence).unwrap_or(path)).or_default().push(path);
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

/// Whether `openshift-install` would read the `manifests/` and `openshift/` in this folder.
fn is_install_folder(tree: &Tree, path: &Path) -> bool {
    let [manifests, openshift] = ["manifests", "openshift"].map(|name| tree.folders.get(path.join(name).as_path()));
    let mut files = [manifests, openshift].into_iter().flatten().flat_map(|folder| &folder.files);
    files.any(|(file, _)| naming::is_installers(file_name(file)))
        || openshift.is_some_and(|folder| folder.has_kind(MACHINE_CONFIG))
}

/// `10-apps`, unlike the version `4.16`, the year `2024` or the date `2024-05`.
fn is_step(path: &Path) -> bool {
    Indexed::parse(file_name(path))
        .is_some_and(|index| index.rest.starts_with(char::is_alphabetic) && index.rest != "x")
}
