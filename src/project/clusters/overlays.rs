//! The clusters that only the layout of a repository shows: `APP/overlays/NAME`, and `clusters/NAME`.
//!
//! An overlay may as well be a variant of one app, as `overlays/ha` is. The names are taken for
//! clusters only where the apps agree on them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use crate::base::paths::path_text;
use crate::base::source::file_name;
use crate::discover::index::Index;
use crate::owners::{Cluster, ClusterNaming};

/// The folders whose subfolders may each be for a cluster.
const PARENTS: [&str; 4] = ["overlays", "clusters", "envs", "environments"];

/// The names of versions, of an operator's channels, and of what all clusters share.
static VARIANT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(v?\d|(stable|latest|release|fast|candidate|default|base|common|shared|all)\b)")
        .expect("the pattern is valid")
});

pub struct Overlays {
    /// The clusters that owners or the config name.
    known: FxHashMap<String, Cluster>,
    /// The parent folders whose overlays are each for a cluster.
    by_cluster: BTreeSet<PathBuf>,
    root: PathBuf,
}

impl Overlays {
    pub fn find<'a>(index: &Index, known: impl Iterator<Item = &'a Cluster>) -> Self {
        let mut names = BTreeMap::<&Path, BTreeSet<String>>::new();
        for (folder, listing) in index.below(&index.root) {
            if listing.kustomization.is_some()
                && index.is_overlay(folder)
                && let Some((parent, name)) = split(folder, &index.root)
            {
                names.entry(parent).or_default().insert(name);
            }
        }
        Self {
            known: known.map(|it| (it.name.to_string(), it.clone())).collect(),
            by_cluster: laid_out_by_cluster(&names),
            root: index.root.clone(),
        }
    }

    /// `folder` is absolute.
    pub fn cluster_of(&self, folder: &Path) -> Option<Cluster> {
        let (parent, name) = split(folder, &self.root)?;
        let mut candidates = [name.as_str()].into_iter().chain(name.rsplit('/'));
        if let Some(known) = candidates.find_map(|candidate| self.known.get(candidate)) {
            return Some(known.clone());
        }
        if self.by_cluster.contains(parent) && !VARIANT.is_match(&name) {
            return Some(Cluster::new(name.as_str(), ClusterNaming::Overlay));
        }
        None
    }
}

/// The nearest of the [`PARENTS`] above a folder, and the name that the folder has there. Below
/// `clusters` that is the first part alone, since a cluster has its apps within its folder.
fn split<'a>(folder: &'a Path, root: &Path) -> Option<(&'a Path, String)> {
    let mut above = folder
        .ancestors()
        .skip(1)
        .take_while(|above| *above != root);
    let parent =
        above.find(|above| above.starts_with(root) && PARENTS.contains(&file_name(above)))?;
    let below = folder.strip_prefix(parent).ok()?;
    let name = match file_name(parent) {
        "overlays" => below,
        _ => Path::new(below.iter().next()?),
    };
    Some((parent, path_text(name).into_owned()))
}

/// The parents that are named `clusters`, or that share a name with two others which share two. If
/// those have under half of all the overlays, the likeness is chance.
fn laid_out_by_cluster(names: &BTreeMap<&Path, BTreeSet<String>>) -> BTreeSet<PathBuf> {
    let mut parents_by_name = BTreeMap::<&str, BTreeSet<&Path>>::new();
    for (parent, own) in names {
        for name in own.iter().filter(|name| !VARIANT.is_match(name)) {
            parents_by_name.entry(name).or_default().insert(parent);
        }
    }
    parents_by_name.retain(|_, parents| parents.len() > 1);
    let mut agreed = BTreeSet::new();
    let mut overlays = 0;
    for (name, parents) in &parents_by_name {
        let mut others = parents_by_name.iter().filter(|(other, _)| *other != name);
        if others.any(|(_, others)| parents.intersection(others).nth(1).is_some()) {
            agreed.extend(parents.iter().map(|parent| parent.to_path_buf()));
            overlays += parents.len();
        }
    }
    if 2 * overlays < names.values().map(BTreeSet::len).sum() {
        agreed.clear();
    }
    let of_clusters = names
        .keys()
        .filter(|parent| file_name(parent) == "clusters");
    agreed.extend(of_clusters.map(|parent| parent.to_path_buf()));
    agreed
}
