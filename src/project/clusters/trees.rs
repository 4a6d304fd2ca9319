//! Names the cluster that the root owners of each tree are applied to.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::owners::{Cluster, OwnerTree, Owners};
use crate::project::follow::RootSource;

/// Folders that stand between `clusters` and the names, or after a name.
const FILLERS: [&str; 2] = ["overlays", "flux-system"];

/// Folders in `clusters` that hold what the clusters share.
const SHARED: [&str; 10] = [
    "base",
    "bases",
    "common",
    "shared",
    "components",
    "apps",
    "infra",
    "infrastructure",
    "bootstrap",
    "templates",
];

/// By the numbers of the trees.
pub struct TreeClusters(FxHashMap<usize, Cluster>);

/// A tree, with the parts of its folder's path from the top of the repository.
struct LocatedTree<'a> {
    tree: &'a OwnerTree,
    parts: Vec<&'a str>,
    /// Whether its roots may be what a cluster is started from.
    starts_cluster: bool,
}

impl TreeClusters {
    /// `root` is the top of the repository.
    pub fn new(sources: &[RootSource], owners: &Owners, root: &Path) -> Self {
        // A HelmRelease that nothing applies is a leftover or a patch, and sets no cluster apart.
        let starters = owners.all().iter().filter(|it| it.helm_release().is_none());
        let mut starting: FxHashSet<usize> = starters.map(|owner| owner.tree.number).collect();
        if starting.is_empty() {
            starting.extend(sources.iter().map(|source| source.tree.number));
        }
        let mut all: Vec<&OwnerTree> = sources.iter().map(|source| &source.tree).collect();
        all.sort_by_key(|tree| tree.number);
        all.dedup();
        let mut located = Vec::new();
        for tree in all {
            let folder = tree.folder.strip_prefix(root).unwrap_or(Path::new(""));
            located.push(LocatedTree {
                tree,
                parts: folder.iter().filter_map(|part| part.to_str()).collect(),
                starts_cluster: starting.contains(&tree.number) && !tree.is_switched_off,
            });
        }
        let mut clusters = FxHashMap::default();
        for own in &located {
            let mut rivals = Vec::new();
            for other in located
                .iter()
                .filter(|other| own.starts_cluster && other.starts_cluster)
            {
                if owners.trees.are_apart(own.tree, other.tree) {
                    rivals.push(other.parts.as_slice());
                }
            }
            let given = own.tree.cluster_name.as_deref().map(str::to_owned);
            if let Some(name) = given.or_else(|| name(&own.parts, &rivals)) {
                clusters.insert(own.tree.number, Cluster::of_roots(name));
            }
        }
        // Beside clusters that have names, roots with none may be for any of them.
        if clusters.is_empty() {
            clusters.extend(
                located
                    .iter()
                    .map(|it| (it.tree.number, Cluster::nameless())),
            );
        }
        Self(clusters)
    }

    pub fn of(&self, tree: &OwnerTree) -> Option<&Cluster> {
        self.0.get(&tree.number)
    }
}

/// `rivals` are the folders of the trees that are sure to be in other clusters. None if nothing sets
/// this one apart.
fn name(parts: &[&str], rivals: &[&[&str]]) -> Option<String> {
    let below = below_clusters(parts);
    let Some(&first) = below.first() else {
        return distinguishing(parts, rivals);
    };
    // `clusters/dev/00` and `clusters/dev/01`.
    let is_group = rivals.iter().any(|rival| {
        let other = below_clusters(rival);
        other.first() == Some(&first) && other != below
    });
    Some(if is_group {
        below.join("/")
    } else {
        first.to_owned()
    })
}

/// What follows a folder `clusters` in the path, if that starts with the name of one.
fn below_clusters<'a>(parts: &[&'a str]) -> Vec<&'a str> {
    let Some(at) = parts.iter().rposition(|part| *part == "clusters") else {
        return Vec::new();
    };
    let mut below = parts[at + 1..].to_vec();
    below.retain(|part| !FILLERS.contains(part));
    if below.first().is_some_and(|first| SHARED.contains(first)) {
        below.clear();
    }
    below
}

/// The path without the start and the end that it has in common with its nearest rivals.
fn distinguishing(parts: &[&str], rivals: &[&[&str]]) -> Option<String> {
    let start = rivals
        .iter()
        .map(|rival| shared_start(parts, rival))
        .max()?;
    let nearest = rivals
        .iter()
        .filter(|rival| shared_start(parts, rival) == start);
    let end = nearest
        .map(|rival| shared_end(&parts[start..], &rival[start..]))
        .min()?;
    match &parts[start..parts.len() - end] {
        [] => parts.last().map(|last| (*last).to_owned()),
        own => Some(own.join("/")),
    }
}

fn shared_start(own: &[&str], other: &[&str]) -> usize {
    own.iter().zip(other).take_while(|(a, b)| a == b).count()
}

fn shared_end(own: &[&str], other: &[&str]) -> usize {
    let pairs = own.iter().rev().zip(other.iter().rev());
    pairs.take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_is_named_by_what_sets_its_folder_apart() {
        for (folder, rivals, expected) in [
            ("clusters/north", &[][..], Some("north")),
            (
                "clusters/north/flux-system",
                &["clusters/south"],
                Some("north"),
            ),
            ("clusters/overlays/north/apps", &[], Some("north")),
            (
                "clusters/dev/00",
                &["clusters/dev/01", "clusters/qa/00"],
                Some("dev/00"),
            ),
            ("clusters/base", &[], None),
            ("k8s/main/flux", &["k8s/storage/flux"], Some("main")),
            ("argo/prod", &["argo/test", "other"], Some("prod")),
            ("argo", &["argo/test"], Some("argo")),
            ("argo", &[], None),
        ] {
            let parts: Vec<&str> = folder.split('/').collect();
            let rivals: Vec<Vec<&str>> = rivals.iter().map(|it| it.split('/').collect()).collect();
            let rivals: Vec<&[&str]> = rivals.iter().map(Vec::as_slice).collect();
            assert_eq!(name(&parts, &rivals).as_deref(), expected, "{folder}");
        }
    }
}
