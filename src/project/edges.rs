//! The edges of the graph of sets: everything that puts one set before another.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::SetEntry;
use crate::owners::{Deployed, OwnerId, Owners};
use crate::set::graph::{Edge, SetId, SetOrder};

/// `holders_of_root` gives the sets with no owner that hold a root. `has_waiting_waves` says
/// whether Argo CD was told to wait for Applications to be healthy.
pub fn order(
    entries: &[SetEntry],
    owners: &Owners,
    holders_of_root: &dyn Fn(&Deployed) -> Vec<SetId>,
    has_waiting_waves: bool,
) -> SetOrder {
    let mut graph = OrderBuilder {
        owners,
        holders_of_root,
        edges: Vec::new(),
        next_joint: entries.len(),
        applied: FxHashMap::default(),
        ready: FxHashMap::default(),
        unconnected: Vec::new(),
    };
    for (id, entry) in entries.iter().enumerate() {
        graph.edges.extend(
            entry
                .after
                .iter()
                .map(|&earlier| (earlier, id, Edge::Awaits)),
        );
        if let Some(owner) = &entry.owner {
            graph.applied.entry(owner.id).or_insert(id);
            graph.unconnected.push((id, owner));
        }
    }
    if has_waiting_waves {
        graph.add_waves();
    }
    while let Some((node, owner)) = graph.unconnected.pop() {
        graph.connect(node, owner);
    }
    SetOrder::new(entries.len(), graph.edges)
}

/// A node is a set, or a joint that only passes the order on.
struct OrderBuilder<'a> {
    owners: &'a Owners,
    holders_of_root: &'a dyn Fn(&Deployed) -> Vec<SetId>,
    edges: Vec<(SetId, SetId, Edge)>,
    next_joint: usize,
    /// For an owner, the node at which its objects are applied: its set, or a joint if it has none
    /// here.
    applied: FxHashMap<OwnerId, usize>,
    /// For an owner, the node at which it counts as ready.
    ready: FxHashMap<OwnerId, usize>,
    /// The nodes of owners whose edges are yet to be added.
    unconnected: Vec<(usize, &'a Deployed)>,
}

impl<'a> OrderBuilder<'a> {
    fn joint(&mut self) -> usize {
        self.next_joint += 1;
        self.next_joint - 1
    }

    fn connect(&mut self, node: usize, owner: &'a Deployed) {
        for item in &owner.depends_on {
            if let Some(target) = self
                .owners
                .dependency(&owner.object, Some(&owner.tree), item)
            {
                let ready = self.ready_node(target);
                self.edges.push((ready, node, Edge::Awaits));
            }
        }
        // An owner exists only once the set that holds it has been applied.
        let holders = match owner.parent.map(|parent| &*self.owners.all()[parent]) {
            // The parent deploys to another cluster than this owner does, so its objects cannot
            // meet this set's needs. A HelmRelease's destination starts from wherever its parent
            // has put it.
            Some(parent)
                if owner.helm_release().is_none()
                    && parent.destination.differs_from(&owner.destination) =>
            {
                return;
            }
            Some(parent) => vec![self.applied_node(parent)],
            None if owner.destination.is_remote() => return,
            None => (self.holders_of_root)(owner),
        };
        self.edges.extend(
            holders
                .into_iter()
                .map(|holder| (holder, node, Edge::Creates)),
        );
    }

    fn applied_node(&mut self, owner: &'a Deployed) -> usize {
        if let Some(&node) = self.applied.get(&owner.id) {
            return node;
        }
        let joint = self.joint();
        self.applied.insert(owner.id, joint);
        self.unconnected.push((joint, owner));
        joint
    }

    /// With `wait` or `healthChecks`, an owner is not ready until the owners in its set are.
    fn ready_node(&mut self, owner: &'a Deployed) -> usize {
        if let Some(&node) = self.ready.get(&owner.id) {
            return node;
        }
        let mut node = self.applied_node(owner);
        let children = self
            .owners
            .children(owner.id)
            .filter(|child| child.application().is_none());
        let awaited: Vec<&Deployed> = children
            .filter(|child| owner.awaits(&child.object).is_some())
            .collect();
        if !awaited.is_empty() {
            let joint = self.joint();
            self.edges.push((node, joint, Edge::Awaits));
            for child in awaited {
                let child_is_ready = self.ready_node(child);
                self.edges.push((child_is_ready, joint, Edge::Awaits));
            }
            node = joint;
        }
        self.ready.insert(owner.id, node);
        node
    }

    /// Each wave of a parent's Applications comes after the one before. The end of a wave is a
    /// joint, so that two large waves need few edges.
    fn add_waves(&mut self) {
        let mut waves = BTreeMap::<(OwnerId, i64), Vec<(SetId, bool)>>::new();
        for &(id, owner) in &self.unconnected {
            if let (Some(parent), Some(application)) = (owner.parent, owner.application())
                && !owner.destination.is_remote()
            {
                // An ApplicationSet is healthy as soon as its Applications exist.
                waves
                    .entry((parent, application.wave))
                    .or_default()
                    .push((id, application.generation.is_none()));
            }
        }
        let mut previous = None;
        for ((parent, _), sets) in waves {
            let end = self.joint();
            if let Some((_, start)) = previous.filter(|(own, _)| *own == parent) {
                self.edges.extend(
                    sets.iter()
                        .map(|(id, _)| *id)
                        .chain([end])
                        .map(|next| (start, next, Edge::Awaits)),
                );
            }
            let awaited = sets.iter().filter(|(_, is_awaited)| *is_awaited);
            self.edges
                .extend(awaited.map(|(id, _)| (*id, end, Edge::Awaits)));
            previous = Some((parent, end));
        }
    }
}
