//! Finds cycles, and the objects that must leave their file to break one between files.

use std::collections::BTreeMap;

use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::NodeId;
use super::{ObjectEdge, ObjectGraph};

/// Where many files are on one cycle, one in this many is split before the cycles are worked out
/// again.
const FILES_PER_SPLIT: usize = 16;

/// The strongly connected component of each vertex. Two vertices share one if they are on a cycle
/// together.
pub fn strong_components(count: usize, edges: impl Iterator<Item = (usize, usize)>) -> Vec<usize> {
    let mut graph = DiGraph::<(), (), usize>::with_capacity(count, 0);
    for _ in 0..count {
        graph.add_node(());
    }
    graph.extend_with_edges(edges);
    let mut components = vec![0; count];
    for (component, vertices) in petgraph::algo::kosaraju_scc(&graph).iter().enumerate() {
        for vertex in vertices {
            components[vertex.index()] = component;
        }
    }
    components
}

/// The next objects to split off and put ahead of their files, by unit. Empty when no cycle is
/// left.
///
/// The objects themselves form no cycle, so on every cycle of units some objects need nothing from
/// the other units.
pub fn next_pieces(
    graph: &ObjectGraph,
    edges: &[ObjectEdge],
    units: usize,
    unit_of: impl Fn(NodeId) -> usize,
    may_split: impl Fn(usize) -> bool,
) -> Vec<(usize, Vec<NodeId>)> {
    let components = strong_components(
        units,
        edges
            .iter()
            .map(|&(first, then)| (unit_of(first), unit_of(then))),
    );
    let on_cycle = edges
        .iter()
        .copied()
        .filter(|&(first, then)| components[unit_of(first)] == components[unit_of(then)]);
    let (outer, inner): (Vec<ObjectEdge>, Vec<ObjectEdge>) =
        on_cycle.partition(|&(first, then)| {
            unit_of(first) != unit_of(then) || graph.needs_two_files((first, then))
        });
    let waiting = reachable(outer.iter().map(|edge| edge.1), inner.iter().copied());

    let mut candidates: BTreeMap<usize, BTreeMap<usize, Vec<ObjectEdge>>> = BTreeMap::new();
    for &edge in outer.iter().filter(|(first, _)| !waiting.contains(first)) {
        let unit = unit_of(edge.0);
        candidates
            .entry(components[unit])
            .or_default()
            .entry(unit)
            .or_default()
            .push(edge);
    }
    let mut leaving = Vec::new();
    for candidates in candidates.into_values() {
        let mut candidates: Vec<(usize, Vec<ObjectEdge>)> = candidates.into_iter().collect();
        candidates.sort_by_cached_key(|(unit, edges)| {
            let must_split = edges.iter().any(|&(_, then)| unit_of(then) == *unit);
            (
                !must_split,
                !may_split(*unit),
                edges.iter().all(|&edge| graph.holds(edge)),
            )
        });
        candidates.truncate(candidates.len().div_ceil(FILES_PER_SPLIT));
        leaving.extend(
            candidates
                .iter()
                .flat_map(|(_, edges)| edges.iter().map(|edge| edge.0)),
        );
    }
    let mut pieces: BTreeMap<usize, Vec<NodeId>> = BTreeMap::new();
    for node in reachable(
        leaving.into_iter(),
        inner.iter().map(|&(first, then)| (then, first)),
    ) {
        pieces.entry(unit_of(node)).or_default().push(node);
    }
    pieces.into_iter().collect()
}

/// The `starts`, and every node that the edges lead to from them.
fn reachable(
    starts: impl Iterator<Item = NodeId>,
    edges: impl Iterator<Item = ObjectEdge>,
) -> FxHashSet<NodeId> {
    let mut next: FxHashMap<NodeId, Vec<NodeId>> = FxHashMap::default();
    for (from, to) in edges {
        next.entry(from).or_default().push(to);
    }
    let mut reached = FxHashSet::default();
    let mut pending: Vec<NodeId> = starts.collect();
    while let Some(node) = pending.pop() {
        reached.insert(node);
        pending.extend(next.remove(&node).unwrap_or_default());
    }
    reached
}
