//! Tells the clusters of one repository apart.
//!
//! Nothing in a repository names its clusters. But each has its root owners in a folder of its own, and no cluster can
//! have two owners of one name. So two such folders are different clusters if a name turns up below both.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::kube::manifest::SharedObject;

/// Stands for one folder of root owners, and all that they deploy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClusterId {
    pub number: usize,
    /// Whether the root owners have been taken out of a kustomization, and so are not deployed. Their needs may be met
    /// by the sets of any cluster, but they provide nothing to other clusters.
    pub is_switched_off: bool,
}

/// An Application, an ApplicationSet, a Flux Kustomization or a HelmRelease that reaches a cluster.
#[derive(Clone, Debug)]
pub struct Deployed {
    pub object: SharedObject,
    /// The owner of the set that holds it. None for a root.
    pub parent: Option<SharedObject>,
    pub cluster: ClusterId,
    /// Whether `object` is as its parent's build leaves it, rather than as it is written.
    pub is_built: bool,
}

#[derive(Debug, Default)]
pub struct Clusters {
    by_folder: FxHashMap<PathBuf, ClusterId>,
    apart: FxHashSet<(ClusterId, ClusterId)>,
}

impl Clusters {
    pub fn new(owners: &[Deployed]) -> Self {
        let (mut clusters, mut by_name) = (Self::default(), FxHashMap::<_, Vec<ClusterId>>::default());
        for Deployed { object, parent, cluster, .. } in owners {
            if let Some(folder) = object.source.path.parent().filter(|_| parent.is_none()) {
                let known = clusters.by_folder.entry(folder.to_owned()).or_insert(*cluster);
                *known = if known.is_switched_off { *cluster } else { *known };
            }
            // With no namespace, the name may be that of another object.
            if !object.namespace.is_empty() {
                by_name.entry((&object.kind, &object.namespace, &object.name)).or_default().push(*cluster);
            }
        }
        for sharing in by_name.into_values().collect::<FxHashSet<_>>() {
            let pairs = sharing.iter().flat_map(|&one| sharing.iter().map(move |&other| (one, other)));
            clusters.apart.extend(pairs.filter(|(one, other)| one != other));
        }
        clusters
    }

    /// Whether what `other` deploys may be there for `own`.
    pub fn may_see(&self, own: ClusterId, other: ClusterId) -> bool {
        own.is_switched_off || !other.is_switched_off && !self.apart.contains(&(own, other))
    }

    /// The cluster whose root owners are beside this file.
    pub fn of_root_file(&self, file: &Path) -> Option<ClusterId> {
        self.by_folder.get(file.parent()?).copied()
    }
}
