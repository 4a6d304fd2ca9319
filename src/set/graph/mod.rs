//! The graph of sets: the one answer to "does something outside this set provide it, and in time?"
//!
//! A node is a set, or a path of `existing` manifests, which comes before every set that names it.
//! All nodes share one index of what they provide, so nothing is copied from set to set.

mod build;
mod installers;
mod lookup;
mod order;
mod places;
mod provisions;
mod release;

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use build::{Bootstrap, Contents};
pub use lookup::{Lookup, Lookups};
pub use order::{Edge, Relation, SetId, SetOrder};
pub use provisions::{Manner, Provision};
pub use release::relation_to_component;

use super::source_map::Rendering;
use super::unseen::Unseen;
use crate::kube::kind::GroupKind;
use crate::kube::needs::{Key, Requirement};
use crate::owners::{Cluster, Deployed, OwnerTree, Owners, SetPlace};
use installers::Installers;
use provisions::Table;

/// Every overlay of a repository may hold its own copy of one object, and a few of them settle any
/// question.
const MAX_COPIES: usize = 64;

#[derive(Debug, Default)]
pub struct Graph {
    order: Arc<SetOrder>,
    owners: Arc<Owners>,
    /// One for each set. The nodes of `existing` paths are numbered after them.
    sets: Vec<SetNode>,
    /// What is provided by the nodes that come before some set.
    leading: ProvisionIndex,
    /// What the other nodes provide. It is searched only for a need that is not met.
    others: ProvisionIndex,
    /// What the sets install unseen, by the namespace that it goes to.
    unseen: FxHashMap<String, Vec<(SetId, Arc<Unseen>)>>,
    installers: Installers,
    /// The sets of the charts whose name promises CRDs, but which are rendered in full: a CRD that is
    /// not among their objects does not come.
    rendered_installers: Installers,
    /// The namespaces of the [`Bootstrap`].
    bootstrapped: FxHashSet<String>,
}

#[derive(Debug, Default)]
struct ProvisionIndex {
    objects: Table,
    kinds: Table,
}

#[derive(Debug, Default)]
struct SetNode {
    /// The nodes of the set's `existing` paths.
    existing: Vec<usize>,
    owner: Option<Arc<Deployed>>,
    cluster: Option<Cluster>,
    tree: Option<OwnerTree>,
    /// The set of its owner's parent.
    parent: Option<SetId>,
    /// The chart's folder, if the set is that chart with one file of its `ci/`.
    tested_chart: Option<PathBuf>,
    /// See [`Guess::is_unused_base`](super::Guess::is_unused_base).
    is_unused_base: bool,
    rendering: Option<Arc<Rendering>>,
    /// Whether the set could not be rendered, so that its objects are known only as they are
    /// written.
    is_unbuilt: bool,
    follows_installer: bool,
    /// Whether an earlier set installs a package of which nothing is known.
    follows_unlisted_package: bool,
}

/// One set's view of the graph. The default is that of a set that stands alone.
#[derive(Clone, Debug, Default)]
pub struct GraphPosition {
    graph: Arc<Graph>,
    set: SetId,
    /// Where to note what is asked of the sets that are not earlier ones.
    lookups: Option<Lookups>,
}

/// Something that another set provides.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub provision: &'a Provision,
    pub relation: Relation,
    /// What applies that set, if the author could have put it first. Otherwise `Unordered` only
    /// means that the order is not written down.
    pub orderable_owner: Option<&'a Deployed>,
}

impl GraphPosition {
    pub fn new(graph: &Arc<Graph>, set: SetId) -> Self {
        Self {
            graph: Arc::clone(graph),
            set,
            lookups: None,
        }
    }

    pub fn recording(&self, lookups: &Lookups) -> Self {
        Self {
            lookups: Some(lookups.clone()),
            ..self.clone()
        }
    }

    /// The one way to what may come from a set that is not an earlier one.
    fn beyond_earlier(&self, lookup: impl FnOnce() -> Lookup) -> &Graph {
        if let Some(lookups) = &self.lookups {
            lookups.add(lookup());
        }
        &self.graph
    }

    pub fn id(&self) -> SetId {
        self.set
    }

    pub fn is_bootstrapped(&self, namespace: &str) -> bool {
        self.graph.bootstrapped.contains(namespace)
    }

    /// The providers of this very object that are in the cluster before the set is applied.
    pub fn earlier(&self, key: Key) -> impl Iterator<Item = &Provision> + Clone + use<'_> {
        self.only_earlier(self.graph.leading.objects.starting_with(&[
            key.group,
            key.kind,
            key.name,
            key.namespace,
        ]))
    }

    /// As [`GraphPosition::earlier`], for that name in any namespace.
    pub fn earlier_namesakes(
        &self,
        key: Key,
    ) -> impl Iterator<Item = &Provision> + Clone + use<'_> {
        self.only_earlier(
            self.graph
                .leading
                .objects
                .starting_with(&[key.group, key.kind, key.name]),
        )
    }

    /// As [`GraphPosition::earlier`], for all objects of a kind, by name.
    pub fn earlier_of_kind(
        &self,
        kind: GroupKind,
    ) -> impl Iterator<Item = &Provision> + Clone + use<'_> {
        self.only_earlier(
            self.graph
                .leading
                .objects
                .starting_with(&[kind.group, kind.kind]),
        )
    }

    /// As [`GraphPosition::earlier`], for all objects of a kind in one namespace.
    pub fn earlier_in_namespace(
        &self,
        kind: GroupKind,
        namespace: &str,
    ) -> impl Iterator<Item = &Provision> + use<'_> {
        self.graph
            .leading
            .objects
            .in_namespace(kind, namespace)
            .filter(|found| self.is_earlier(found))
    }

    /// The CRDs that are in the cluster before the set is applied: those of one API group, or all.
    pub fn earlier_crds(&self, group: Option<&str>) -> impl Iterator<Item = &Provision> + use<'_> {
        self.only_earlier(self.graph.leading.kinds.starting_with(group.as_slice()))
    }

    /// The CRDs of a kind in any other set, whatever its order and its cluster.
    pub fn other_crds(&self, kind: GroupKind) -> impl Iterator<Item = &Provision> + use<'_> {
        let graph = self.beyond_earlier(|| Lookup::Crds {
            group: kind.group.into(),
        });
        let [leading, others] = graph
            .indices()
            .map(|index| index.kinds.starting_with(&[kind.group, kind.kind]));
        leading
            .iter()
            .chain(others)
            .filter(|found| found.node != self.set && !self.graph.is_existing(found.node))
    }

    /// The objects of a kind in all other sets, whatever their order, by name.
    pub fn others_of_kind(
        &self,
        kind: GroupKind,
    ) -> impl Iterator<Item = &Provision> + Clone + use<'_> {
        let graph = self.beyond_earlier(|| Lookup::of_kind(kind));
        let [leading, others] = graph
            .indices()
            .map(|index| index.objects.starting_with(&[kind.group, kind.kind]));
        leading
            .iter()
            .chain(others)
            .filter(|found| self.is_in_other_set(found))
    }

    /// As [`GraphPosition::others_of_kind`], for one namespace.
    pub fn others_in_namespace(
        &self,
        kind: GroupKind,
        namespace: &str,
    ) -> impl Iterator<Item = &Provision> + use<'_> {
        let graph = self.beyond_earlier(|| Lookup::of_kind(kind));
        let [leading, others] = graph
            .indices()
            .map(|index| index.objects.in_namespace(kind, namespace));
        leading
            .chain(others)
            .filter(|found| self.is_in_other_set(found))
    }

    /// The set that a provision comes from, and that set's owner.
    pub fn set_of(&self, provision: &Provision) -> (SetId, Option<&Deployed>) {
        (
            provision.node,
            self.graph
                .sets
                .get(provision.node)
                .and_then(|node| node.owner.as_deref()),
        )
    }

    /// Whether `set` is not applied until `other` has been.
    pub fn awaits(&self, set: SetId, other: SetId) -> bool {
        self.graph.order.relation(set, other) == Relation::Later
    }

    /// Whether the provision comes from `existing`, and not from a set.
    pub fn is_existing(&self, provision: &Provision) -> bool {
        self.graph.is_existing(provision.node)
    }

    /// Finds a provider in another set. Of several, prefers an earlier set, then one whose order
    /// the author cannot declare, so that the choice leads to the mildest finding.
    pub fn find(&self, requirement: Requirement) -> Option<Found<'_>> {
        let provisions: Vec<&Provision> = match requirement {
            Requirement::Kind { group, kind } => self
                .other_crds(GroupKind::new(group, kind))
                .filter(|crd| self.is_in_other_set(crd))
                .take(MAX_COPIES)
                .collect(),
            Requirement::Object(key) => self.other_copies(key).take(MAX_COPIES).collect(),
        };
        let found = provisions.into_iter().map(|provision| Found {
            provision,
            relation: self.graph.order.relation(provision.node, self.set),
            orderable_owner: match requirement {
                Requirement::Kind { .. } => self.late_owner(provision.node),
                Requirement::Object(_) => self.orderable_owner(provision.node),
            },
        });
        found.min_by_key(|found| {
            (
                found.relation != Relation::Earlier,
                found.orderable_owner.is_some(),
                found.relation,
            )
        })
    }

    /// The charts and paths of the cluster that could not be rendered, and that install into a
    /// namespace. The empty name stands for any.
    pub fn unseen_in(&self, namespace: &str) -> Vec<&Unseen> {
        let graph = self.beyond_earlier(|| Lookup::Unseen {
            namespace: namespace.into(),
        });
        let parts: Vec<_> = match namespace {
            "" => graph.unseen.values().flatten().collect(),
            _ => graph.unseen.get(namespace).into_iter().flatten().collect(),
        };
        let in_cluster = parts.into_iter().filter(|it| self.shares_cluster(it.0));
        in_cluster.map(|(_, part)| &**part).collect()
    }

    /// The objects of custom kinds that other sets put into a namespace.
    pub fn custom_resources_in(
        &self,
        namespace: &str,
    ) -> impl Iterator<Item = &Provision> + use<'_> {
        let graph = self.beyond_earlier(|| Lookup::Resources {
            namespace: namespace.into(),
        });
        let [leading, others] = graph
            .indices()
            .map(|index| index.objects.custom_in(namespace));
        leading
            .chain(others)
            .filter(|found| self.is_in_other_set(found) || self.is_earlier(found))
    }

    /// The providers of this object in other sets that may share the cluster. An empty namespace on
    /// either side matches any, since it is not known where such an object lands.
    pub fn other_copies(&self, key: Key) -> impl Iterator<Item = &Provision> + use<'_> {
        let graph = self.beyond_earlier(|| Lookup::of_object(key, false));
        graph
            .copies(key)
            .filter(|found| self.is_in_other_set(found))
    }

    /// As [`GraphPosition::other_copies`], for what the set's controller reads, such as an AppProject.
    /// That is where the controller runs, wherever it sends the set.
    pub fn copies_for_controller(&self, key: Key) -> impl Iterator<Item = &Provision> + use<'_> {
        let graph = self.beyond_earlier(|| Lookup::of_object(key, true));
        graph.copies(key).filter(|found| {
            let own = graph.sets.get(self.set).and_then(|it| it.tree.as_ref());
            found.node != self.set
                && graph.sets.get(found.node).is_some_and(|other| {
                    let mut trees = own.zip(other.tree.as_ref()).into_iter();
                    trees.all(|(own, other)| graph.owners.trees.may_see(own, other))
                })
        })
    }

    fn only_earlier<'a>(
        &'a self,
        provisions: &'a [Provision],
    ) -> impl Iterator<Item = &'a Provision> + Clone {
        provisions.iter().filter(|found| self.is_earlier(found))
    }

    fn is_earlier(&self, provision: &Provision) -> bool {
        match self.graph.sets.get(provision.node) {
            Some(node) => !node.is_unbuilt && self.graph.order.is_earlier(provision.node, self.set),
            None => self.graph.sets[self.set].existing.contains(&provision.node),
        }
    }

    /// Whether the provision is in another set that may go to the same cluster.
    fn is_in_other_set(&self, provision: &Provision) -> bool {
        provision.node != self.set
            && !self.is_existing(provision)
            && self.shares_cluster(provision.node)
    }

    /// Whether what another set applies may be there for this one.
    pub fn shares_cluster(&self, other: SetId) -> bool {
        let [own, other] = [self.set, other].map(|set| &self.graph.sets[set]);
        let is_unused = other.is_unused_base && own.cluster.is_some();
        let is_alternative = own.tested_chart.is_some() && own.tested_chart == other.tested_chart;
        !is_unused
            && !is_alternative
            && own.place().may_see(other.place(), &self.graph.owners.trees)
    }

    /// False for a set whose objects are known only as they are written.
    pub fn is_built(&self, set: SetId) -> bool {
        !self.graph.sets[set].is_unbuilt
    }

    /// Whether another set is sure to be applied to the same cluster as this one.
    pub fn is_in_same_cluster(&self, other: SetId) -> bool {
        let [own, other] = [self.set, other].map(|set| self.graph.sets[set].place());
        own.is_same(other, &self.graph.owners.trees)
    }

    /// The owner that this set could wait for, and does not, in order to come after `other`. A
    /// HelmRelease is waited for through the Kustomization that holds it.
    fn late_owner(&self, other: SetId) -> Option<&Deployed> {
        let node = &self.graph.sets[other];
        let is_release = node
            .owner
            .as_ref()
            .is_some_and(|it| it.helm_release().is_some());
        let ordered = if is_release { node.parent? } else { other };
        if ordered == self.set || self.graph.order.is_earlier(ordered, self.set) {
            return None;
        }
        self.orderable_owner(ordered)
    }

    fn orderable_owner(&self, other: SetId) -> Option<&Deployed> {
        let own = self.graph.sets[self.set].owner.as_ref()?;
        let node = &self.graph.sets[other];
        let order = &self.graph.order;
        let owner = node.owner.as_deref()?;
        // If this set creates the other set's owner and also needs its objects, someone must have
        // applied those by hand to start the cluster. No ordering can be asked for.
        let is_own_child =
            order.is_earlier(self.set, other) && order.relation(other, self.set) != Relation::Later;
        // An owner that stands outside the repository's tree of owners is applied by hand if at
        // all, and so comes after it.
        let is_stray =
            own.tree != owner.tree && (owner.parent.is_some() || order.holds_owners(other));
        if node.is_unbuilt || is_own_child || is_stray || !own.should_wait_for(owner) {
            None
        } else {
            Some(owner)
        }
    }
}

impl SetNode {
    fn place(&self) -> SetPlace<'_> {
        SetPlace {
            cluster: self.cluster.as_ref(),
            tree: self.tree.as_ref(),
        }
    }
}

impl Graph {
    /// Whether the node is a path of `existing`, and no set.
    fn is_existing(&self, node: usize) -> bool {
        node >= self.sets.len()
    }

    /// The providers of an object in all nodes.
    fn copies(&self, key: Key) -> impl Iterator<Item = &Provision> + use<'_> {
        let Key {
            group,
            kind,
            namespace,
            name,
        } = key;
        let candidates = self
            .indices()
            .map(|ProvisionIndex { objects, .. }| match namespace {
                "" => [objects.starting_with(&[group, kind, name]), &[]],
                _ => [namespace, ""]
                    .map(|namespace| objects.starting_with(&[group, kind, name, namespace])),
            });
        // That a set puts objects into a Namespace does not show that it creates it.
        let provisions = candidates.into_iter().flatten().flatten();
        provisions.filter(|found| found.manner != Manner::Implied)
    }

    fn indices(&self) -> [&ProvisionIndex; 2] {
        [&self.leading, &self.others]
    }
}
