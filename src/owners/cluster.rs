//! The cluster that a set's objects go to.

use std::sync::Arc;

use super::argocd::IN_CLUSTER_NAME;
use super::{OwnerTree, OwnerTrees};

/// Two clusters of one name are the same. Two names may be of one cluster all the same, if they
/// come from different places.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cluster {
    pub name: Arc<str>,
    pub naming: ClusterNaming,
}

/// Where the name of a cluster comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ClusterNaming {
    /// The config, or the folder or the values file of its root owners.
    Roots,
    /// Nowhere: it is the cluster that the root owners are applied to, whichever that is.
    Nameless,
    /// An owner's destination or kubeconfig.
    Destination,
    /// The host of a destination's `server`.
    Address,
    /// The overlays that go by this name, and that no owner points at.
    Overlay,
}

impl Cluster {
    pub fn new(name: impl Into<Arc<str>>, naming: ClusterNaming) -> Self {
        Self {
            name: name.into(),
            naming,
        }
    }

    pub fn of_roots(name: impl Into<Arc<str>>) -> Self {
        Self::new(name, ClusterNaming::Roots)
    }

    pub fn nameless() -> Self {
        Self::new(IN_CLUSTER_NAME, ClusterNaming::Nameless)
    }

    /// False only where the two are sure to be different clusters.
    pub fn may_be(&self, other: &Self) -> bool {
        self.name == other.name || self.may_stand_for(other) || other.may_stand_for(self)
    }

    fn may_stand_for(&self, other: &Self) -> bool {
        match self.naming {
            // The config may name that cluster for its other sets.
            ClusterNaming::Nameless => other.naming == ClusterNaming::Roots,
            // Only Argo CD knows which name goes with which address.
            ClusterNaming::Address => other.naming == ClusterNaming::Destination,
            ClusterNaming::Overlay => other.naming != ClusterNaming::Overlay,
            ClusterNaming::Roots | ClusterNaming::Destination => false,
        }
    }
}

/// All that is known of where a set goes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SetPlace<'a> {
    pub cluster: Option<&'a Cluster>,
    /// The tree of its owner, or of the roots that it renders.
    pub tree: Option<&'a OwnerTree>,
}

impl SetPlace<'_> {
    /// Whether what a set at `other` applies may be there for a set at this place.
    pub fn may_see(self, other: Self, trees: &OwnerTrees) -> bool {
        let mut clusters = self.cluster.zip(other.cluster).into_iter();
        let mut both_trees = self.tree.zip(other.tree).into_iter();
        clusters.all(|(own, other)| own.may_be(other))
            && both_trees.all(|(own, other)| trees.may_see(own, other))
    }

    /// Whether the two sets are sure to be applied to one cluster.
    pub fn is_same(self, other: Self, trees: &OwnerTrees) -> bool {
        let (Some(own), Some(other_cluster)) = (self.cluster, other.cluster) else {
            return false;
        };
        let has_own_name = !matches!(own.naming, ClusterNaming::Nameless | ClusterNaming::Overlay);
        own.name == other_cluster.name
            && match (self.tree, other.tree) {
                (Some(own), Some(other)) if own.is_switched_off || other.is_switched_off => false,
                (Some(own), Some(other)) if own == other => true,
                (Some(own), Some(other)) => has_own_name && !trees.are_apart(own, other),
                _ => has_own_name,
            }
    }
}
