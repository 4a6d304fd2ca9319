//! The objects in the order in which they are read, and which of them must stay ahead of which.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::fix::draft::{ObjectId, SetDraft};
use crate::kube::needs::When;
use crate::order::links::{Link, Model};
use crate::order::plan::MemberId;
use crate::set::Applier;

/// An index into [`ObjectGraph::nodes`].
pub type NodeId = usize;

/// Each copy of an object is compared with at most this many earlier copies, which keeps the work
/// linear.
const MAX_VARIANTS: usize = 16;

pub struct ObjectGraph {
    pub is_release: bool,
    /// The files that the applier reads, in its order, as indices into the draft.
    pub files: Vec<usize>,
    pub nodes: Vec<ObjectNode>,
    /// The pairs that are in the right order already, and must stay so.
    pub kept: Vec<(NodeId, NodeId)>,
    by_id: FxHashMap<ObjectId, NodeId>,
    duplicates: Vec<(NodeId, NodeId)>,
    /// The pairs that cannot share a file, since a file's kinds are all looked up first.
    apart: FxHashSet<(NodeId, NodeId)>,
}

#[derive(Clone, Copy)]
pub struct ObjectNode {
    pub id: ObjectId,
    pub file: usize,
    /// Its position among the objects of the file.
    pub index: usize,
}

impl ObjectGraph {
    pub fn new(model: &Model, draft: &SetDraft, indices: &FxHashMap<PathBuf, usize>) -> Self {
        let plan = model.plan;
        let files: Vec<usize> = plan
            .inputs
            .iter()
            .map(|input| indices[input.path()])
            .collect();
        let mut nodes = Vec::new();
        for &file in &files {
            for (index, &id) in draft.files[file].ids.iter().enumerate() {
                nodes.push(ObjectNode { id, file, index });
            }
        }
        let objects = plan.inputs.iter().flat_map(|input| &input.file.objects);
        let by_address: FxHashMap<_, NodeId> = objects.map(std::ptr::from_ref).zip(0..).collect();
        let pair = |(first, then): (MemberId, MemberId)| {
            (
                by_address[&std::ptr::from_ref(plan.object(first))],
                by_address[&std::ptr::from_ref(plan.object(then))],
            )
        };

        let apart = model
            .links()
            .filter(|link| is_looked_up_early(model, link))
            .filter_map(|link| Some((link.member()?.0, link.consumer)));
        let mut graph = Self {
            is_release: model.set.applier == Applier::Cvo,
            by_id: nodes.iter().map(|node| node.id).zip(0..).collect(),
            duplicates: duplicates(model).into_iter().map(pair).collect(),
            apart: apart.map(pair).collect(),
            kept: Vec::new(),
            files,
            nodes,
        };
        let needs = model
            .links()
            .filter_map(|link| Some((link.member()?.0, gate(model, &link)?)));
        let waits = plan.install().steps().flat_map(|(_, step)| {
            step.awaits
                .iter()
                .filter_map(|&awaited| Some((awaited, *step.members.first()?)))
        });
        let edges = needs
            .chain(waits)
            .map(pair)
            .chain(graph.duplicates.iter().copied());
        graph.kept = edges.filter(|&edge| graph.holds(edge)).collect();
        graph
    }

    pub fn node(&self, id: ObjectId) -> Option<NodeId> {
        self.by_id.get(&id).copied()
    }

    pub fn needs_two_files(&self, edge: (NodeId, NodeId)) -> bool {
        self.apart.contains(&edge)
    }

    pub fn holds(&self, (first, then): (NodeId, NodeId)) -> bool {
        first < then
            && (self.nodes[first].file != self.nodes[then].file
                || !self.needs_two_files((first, then)))
    }

    /// The nodes that this graph has for the two objects of an edge of `other`.
    pub fn translate(
        &self,
        other: &ObjectGraph,
        (first, then): (NodeId, NodeId),
    ) -> Option<(NodeId, NodeId)> {
        self.node(other.nodes[first].id)
            .zip(self.node(other.nodes[then].id))
    }

    pub fn keeps_duplicates_of(&self, other: &ObjectGraph) -> bool {
        other
            .duplicates
            .iter()
            .filter_map(|&edge| self.translate(other, edge))
            .all(|(first, then)| first < then)
    }
}

/// Whether the link is for a kind that the applier looks up before it sends any object of the
/// consumer's step.
fn is_looked_up_early(model: &Model, link: &Link) -> bool {
    let install = model.plan.install();
    link.need.when == When::Lookup
        && install
            .step(install.place(link.consumer))
            .kinds_resolved_at
            .is_some()
}

fn stops_on_refused_pods(model: &Model, workload: MemberId) -> bool {
    model.plan.schedules().any(|schedule| {
        schedule
            .step(schedule.place(workload))
            .stops_on_refused_pods
    })
}

/// The member that the provider has to precede. None where a late provider simply heals.
fn gate(model: &Model, link: &Link) -> Option<MemberId> {
    let plan = model.plan;
    let consumer = link.consumer;
    match link.need.when {
        When::Lookup | When::Request | When::Survival => Some(consumer),
        When::PodAdmission if stops_on_refused_pods(model, consumer) => Some(consumer),
        When::PodAdmission | When::Start | When::Mount => plan.install().waiter(consumer),
        When::Eventually => None,
    }
}

/// The later copy wins, so copies that reach one cluster keep their order.
fn duplicates(model: &Model) -> Vec<(MemberId, MemberId)> {
    let members = &model.plan.members;
    let mut pairs = Vec::new();
    let mut copies: FxHashMap<_, Vec<MemberId>> = FxHashMap::default();
    for id in (0..members.len()).filter(|&id| !model.object(id).name.is_empty()) {
        let earlier = copies.entry(model.key(id)).or_default();
        let overwritten = earlier
            .iter()
            .rev()
            .take(MAX_VARIANTS)
            .filter(|&&other| model.plan.coexist(other, id));
        pairs.extend(overwritten.map(|&other| (other, id)));
        earlier.push(id);
    }
    pairs
}
