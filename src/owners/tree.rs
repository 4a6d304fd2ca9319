//! Tells the clusters of one repository apart.
//!
//! Nothing in a repository names its clusters. But each has its root owners in a folder of its own,
//! and no cluster can have two owners of one name. So two such folders are different clusters if a
//! name turns up below both.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Deployed;

/// The cluster in which a controller runs: one folder of root owners, and all that they deploy.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OwnerTree {
    /// Tells it from the repository's other clusters, more quickly than its folder does.
    pub number: usize,
    /// Absolute.
    pub folder: Arc<Path>,
    /// Whether the root owners have been taken out of a kustomization, and so are not deployed.
    /// Their needs may be met by the sets of any cluster, but they provide nothing to other
    /// clusters.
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
        own.is_switched_off
            || !other.is_switched_off && !self.apart.contains(&(own.number, other.number))
    }

    /// The cluster whose root owners come from this absolute folder.
    pub fn of_folder(&self, folder: &Path) -> Option<&OwnerTree> {
        self.by_folder.get(folder)
    }
}
