//! Tells the clusters of one repository apart.
//!
//! Nothing in a repository names its clusters. But each has its root owners in a folder of its own,
//! and no cluster can have two owners of one name. So two such folders are different clusters if a
//! name turns up below both.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Deployed, Setting};

/// The cluster in which a controller runs: one folder of root owners, and all that they deploy.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cluster {
    /// Tells it from the repository's other clusters, more quickly than its folder does.
    pub number: usize,
    /// Absolute.
    pub folder: Arc<Path>,
    /// Whether the root owners have been taken out of a kustomization, and so are not deployed.
    /// Their needs may be met by the sets of any cluster, but they provide nothing to other
    /// clusters.
    pub is_switched_off: bool,
}

/// Where a controller sends an owner's objects. A cluster has both a name and an address, and only
/// the controller knows which goes with which.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// The owner names none, so it is the controller's own cluster.
    Own,
    Name(String),
    Server(String),
    /// The Secret or the ConfigMap that holds its kubeconfig, by kind and name.
    KubeConfig(&'static str, String),
    Unknown,
}

impl Destination {
    pub(super) fn read(text: &str, known: impl FnOnce(String) -> Self) -> Self {
        match Setting::of_name(text) {
            Setting::Known(text) => known(text),
            Setting::Unknown => Self::Unknown,
        }
    }

    fn is_own(&self) -> bool {
        match self {
            Self::Own => true,
            Self::Name(name) => name == "in-cluster",
            Self::Server(server) => server.contains("//kubernetes.default"),
            Self::KubeConfig(..) | Self::Unknown => false,
        }
    }

    /// Whether it is sure to be another cluster than the one that the controller runs in.
    pub fn is_remote(&self) -> bool {
        *self != Self::Unknown && !self.is_own()
    }

    /// Whether the two are sure to be different clusters.
    pub fn differs_from(&self, other: &Self) -> bool {
        match (self, other) {
            _ if self.is_own() => other.is_remote(),
            _ if other.is_own() => self.is_remote(),
            (Self::Name(own), Self::Name(other)) | (Self::Server(own), Self::Server(other)) => {
                own != other
            }
            (Self::KubeConfig(kind, own), Self::KubeConfig(other_kind, other)) => {
                kind == other_kind && own != other
            }
            _ => false,
        }
    }
}

#[derive(Debug, Default)]
pub struct Clusters {
    by_folder: FxHashMap<PathBuf, Cluster>,
    /// By their numbers.
    apart: FxHashSet<(usize, usize)>,
}

impl Clusters {
    pub fn new(owners: &[Arc<Deployed>]) -> Self {
        let mut clusters = Self::default();
        let mut by_name = FxHashMap::<_, Vec<usize>>::default();
        for owner in owners {
            let (object, cluster) = (&owner.object, &owner.cluster);
            if clusters
                .by_folder
                .get(&*cluster.folder)
                .is_none_or(|known| known.is_switched_off)
            {
                clusters
                    .by_folder
                    .insert(cluster.folder.to_path_buf(), cluster.clone());
            }
            // With no namespace, the name may be that of another object.
            if !object.namespace.is_empty() {
                let sharing = by_name
                    .entry((&object.kind, &object.namespace, &object.name))
                    .or_default();
                if !sharing.contains(&cluster.number) {
                    sharing.push(cluster.number);
                }
            }
        }
        for sharing in by_name.into_values().collect::<FxHashSet<_>>() {
            for &one in &sharing {
                clusters.apart.extend(
                    sharing
                        .iter()
                        .filter(|&&other| other != one)
                        .map(|&other| (one, other)),
                );
            }
        }
        clusters
    }

    /// Whether what `other` deploys may be there for `own`.
    pub fn may_see(&self, own: &Cluster, other: &Cluster) -> bool {
        own.is_switched_off
            || !other.is_switched_off && !self.apart.contains(&(own.number, other.number))
    }

    /// The cluster whose root owners come from this absolute folder.
    pub fn of_folder(&self, folder: &Path) -> Option<&Cluster> {
        self.by_folder.get(folder)
    }
}
