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
use crate::base::pattern::pattern;
use crate::base::source::file_name;
use crate::discover::index::Index;
use crate::owners::{Cluster, ClusterNaming};

/// The folders whose subfolders may each be for a cluster.
const PARENTS: [&str; 4] = ["overlays", "clusters", "envs", "environments"];

/// How many folders the name of an overlay may have.
const MAX_PARTS: usize = 3;

/// The names of versions, of an operator's channels, and of what all clusters share.
static VARIANT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(v?\d|(stable|latest|release|fast|candidate|default|base|common|shared|all)\b)")
});

pub struct Overlays {
    /// The clusters that owners or the config name.
    known: FxHashMap<String, Cluster>,
    /// The parent folders whose overlays are each for a cluster.
    by_cluster: BTreeSet<PathBuf>,
}

impl Overlays {
    pub fn find<'a>(index: &Index, known: impl Iterator<Item = &'a Cluster>) -> Self {
        let mut names = BTreeMap::<&Path, BTreeSet<String>>::new();
        for (folder, listing) in index.below(&index.root) {
            if listing.kustomization.is_some()
                && index.is_overlay(folder)
                && let Some((parent, name)) = split(folder, index)
            {
                names.entry(parent).or_default().insert(name);
            }
        }
        Self {
            known: known.map(|it| (it.name.to_string(), it.clone())).collect(),
            by_cluster: laid_out_by_cluster(&names),
        }
    }

    /// `folder` is absolute.
    pub fn cluster_of(&self, folder: &Path, index: &Index) -> Option<Cluster> {
        let (parent, name) = split(folder, index)?;
        let mut candidates = [name.as_str()].into_iter().chain(name.rsplit('/'));
        if let Some(known) = candidates.find_map(|candidate| self.known.get(candidate)) {
            return Some(known.clone());
        }
        if self.by_cluster.contains(parent) && !name.split('/').any(|it| VARIANT.is_match(it)) {
            return Some(Cluster::new(name.as_str(), ClusterNaming::Overlay));
        }
        None
    }
}

/// The outermost of the [`PARENTS`] above a folder, and the name of the overlay there that the folder
/// is or lies in. Overlays may be grouped, as `overlays/eu/north` is, but the folder of a cluster
/// has its apps within it.
fn split<'a>(folder: &'a Path, index: &Index) -> Option<(&'a Path, String)> {
    let within = folder
        .ancestors()
        .take_while(|above| above.starts_with(&index.root));
    let mut downward: Vec<&Path> = within.collect();
    downward.reverse();
    let is_parent = |path: &Path| PARENTS.contains(&file_name(path));
    let at = 1 + downward[1.min(downward.len())..]
        .iter()
        .position(|it| is_parent(it))?;
    let at = at
        + downward[at + 1..]
            .iter()
            .take_while(|it| is_parent(it))
            .count();
    let (parent, below) = (downward[at], &downward[at + 1..]);
    let overlay = match file_name(parent) {
        "overlays" => below
            .iter()
            .take(MAX_PARTS)
            .find(|it| index.has_kustomization(it))?,
        _ => below.first()?,
    };
    Some((
        parent,
        path_text(overlay.strip_prefix(parent).ok()?).into_owned(),
    ))
}

/// The parents that are named `clusters`, and those with a name that two apps have, along with a
/// second name. If such names are on under half of all the overlays, the likeness is chance.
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
        .filter(|parent| parent.ends_with("clusters") || parent.ends_with("clusters/overlays"));
    agreed.extend(of_clusters.map(|parent| parent.to_path_buf()));
    agreed
}
