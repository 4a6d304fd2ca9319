//! The trees of owners in a repository, and which of them are sure to be in different clusters.
//!
//! A cluster has its root owners in a folder of its own, and cannot have two owners of one name. So
//! two such folders are for different clusters if a name turns up below both.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Deployed;

/// One folder of root owners, and all that they deploy.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OwnerTree {
    /// Tells it from the repository's other trees, more quickly than its folder does.
    pub number: usize,
    /// Absolute.
    pub folder: Arc<Path>,
    /// The name of the roots' cluster, where the config or a values file gives it. One folder makes
    /// a tree for each.
    pub cluster_name: Option<Arc<str>>,
    /// Whether the roots come out of a chart that the config says nothing of. Whoever installs it
    /// may give it more values.
    pub has_guessed_values: bool,
    /// Whether the root owners have been taken out of a kustomization, and so are not deployed.
    /// Their needs may be met by the sets of any tree, but they provide nothing to other trees.
    pub is_switched_off: bool,
}

#[derive(Debug, Default)]
pub struct OwnerTrees {
    by_folder: FxHashMap<PathBuf, OwnerTree>,
    /// By their numbers.
    apart: FxHashSet<(usize, usize)>,
}

impl OwnerTrees {
    pub fn new(owners: &[Arc<Deployed>]) -> Self {
        let mut trees = Self::default();
        let mut by_name = FxHashMap::<_, Vec<usize>>::default();
        for owner in owners {
            let (object, tree) = (&owner.object, &owner.tree);
            if trees
                .by_folder
                .get(&*tree.folder)
                .is_none_or(|known| known.is_switched_off)
            {
                trees
                    .by_folder
                    .insert(tree.folder.to_path_buf(), tree.clone());
            }
            // With no namespace, the name may be that of another object.
            if !object.namespace.is_empty() {
                let sharing = by_name
                    .entry((&object.kind, &object.namespace, &object.name))
                    .or_default();
                if !sharing.contains(&tree.number) {
                    sharing.push(tree.number);
                }
            }
        }
        for sharing in by_name.into_values().collect::<FxHashSet<_>>() {
            for &one in &sharing {
                trees.apart.extend(
                    sharing
                        .iter()
                        .filter(|&&other| other != one)
                        .map(|&other| (one, other)),
                );
            }
        }
        trees
    }

    /// Whether what `other` deploys may be there for `own`.
    pub fn may_see(&self, own: &OwnerTree, other: &OwnerTree) -> bool {
        own.is_switched_off || !other.is_switched_off && !self.are_apart(own, other)
    }

    /// Whether the roots of the two are sure to be in different clusters.
    pub fn are_apart(&self, own: &OwnerTree, other: &OwnerTree) -> bool {
        match (&own.cluster_name, &other.cluster_name) {
            (Some(own), Some(other)) if own != other => true,
            _ => self.apart.contains(&(own.number, other.number)),
        }
    }

    /// The tree whose root owners come from this absolute folder.
    pub fn of_folder(&self, folder: &Path) -> Option<&OwnerTree> {
        self.by_folder.get(folder)
    }
}
