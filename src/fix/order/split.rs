//! Finds cycles, and the objects that must leave their file to break one between files.

use std::collections::BTreeMap;

use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::NodeId;
use super::{Edge, Graph};

/// In a knot of many files, one in so many is split before the knot is looked at again.
const FILES_PER_SPLIT: usize = 16;

/// A number for each vertex, which two share if they are on a cycle together.
pub fn knots(count: usize, edges: impl Iterator<Item = (usize, usize)>) -> Vec<usize> {
    let mut graph = DiGraph::<(), (), usize>::with_capacity(count, 0);
    (0..count).for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(edges);
    let mut knots = vec![0; count];
    for (knot, vertices) in petgraph::algo::kosaraju_scc(&graph).iter().enumerate() {
        vertices.iter().for_each(|vertex| knots[vertex.index()] = knot);
    }
    knots
}

/// Some objects to take out of their units and put ahead of them, by unit. Empty when no cycle is left.
///
/// The objects themselves form no cycle, so in every knot some need nothing from its other units.
pub fn next(
    graph: &Graph,
    edges: &[Edge],
    units: usize,
    unit_of: impl Fn(NodeId) -> usize,
    may_split: impl Fn(usize) -> bool,
) -> Vec<(usize, Vec<NodeId>)> {
    let knots = knots(units, edges.iter().map(|&(first, then)| (unit_of(first), unit_of(then))));
    let knotted = edges.iter().copied().filter(|&(first, then)| knots[unit_of(first)] == knots[unit_of(then)]);
    let (outer, inner): (Vec<Edge>, Vec<Edge>) =
        knotted.partition(|&(first, then)| unit_of(first) != unit_of(then) || graph.is_apart((first, then)));
    let waiting = closure(outer.iter().map(|edge| edge.1), inner.iter().copied());

    let mut offers: BTreeMap<usize, BTreeMap<usize, Vec<Edge>>> = BTreeMap::new();
    for &edge in outer.iter().filter(|(first, _)| !waiting.contains(first)) {
        let unit = unit_of(edge.0);
        offers.entry(knots[unit]).or_default().entry(unit).or_default().push(edge);
    }
    let mut leaving = Vec::new();
    for offers in offers.into_values() {
        let mut offers: Vec<(usize, Vec<Edge>)> = offers.into_iter().collect();
        offers.sort_by_cached_key(|(unit, edges)| {
            let must_split = edges.iter().any(|&(_, then)| unit_of(then) == *unit);
            (!must_split, !may_split(*unit), edges.iter().all(|&edge| graph.holds(edge)))
        });
        offers.truncate(offers.len().div_ceil(FILES_PER_SPLIT));
        leaving.extend(offers.iter().flat_map(|(_, edges)| edges.iter().map(|edge| edge.0)));
    }
    let mut pieces: BTreeMap<usize, Vec<NodeId>> = BTreeMap::new();
    for node in closure(leaving.into_iter(), inner.iter().map(|&(first, then)| (then, first))) {
        pieces.entry(unit_of(node)).or_default().push(node);
    }
    pieces.into_iter().collect()
}

/// These, and all that the edges lead to from them.
fn closure(starts: impl Iterator<Item = NodeId>, edges: impl Iterator<Item = Edge>) -> FxHashSet<NodeId> {
    let mut next: FxHashMap<NodeId, Vec<NodeId>> = FxHashMap::default();
    edges.for_each(|(from, to)| next.entry(from).or_default().push(to));
    let (mut reached, mut pending) = (FxHashSet::default(), starts.collect::<Vec<_>>());
    while let Some(node) = pending.pop() {
        reached.insert(node);
        pending.extend(next.remove(&node).unwrap_or_default());
    }
    reached
}
