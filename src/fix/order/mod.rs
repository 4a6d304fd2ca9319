//! Cures findings of order, by renaming files and folders, moving documents and splitting files.

mod arrange;
mod graph;
mod moves;
mod names;
mod rewrite;
mod split;
mod style;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

pub use graph::Graph;

use super::trial::{Checked, Planner, Refusal};
use crate::diagnostic::{Diagnostic, Precedence, Severity};
use crate::set::naming::PayloadName;
use graph::NodeId;

/// A rule tells which order it needs only once that order is broken. So an arrangement can bring new findings, and is
/// then made again with their edges added, at most this many times.
const MOST_ARRANGEMENTS: usize = 8;

/// The first must be applied before the second.
type Edge = (NodeId, NodeId);

pub fn cure<'d>(planner: &Planner, state: &Checked<'d>) -> Option<Checked<'d>> {
    let graph = state.graph.as_ref()?;
    let mut cures = BTreeMap::new();
    for (index, found) in state.wanted().filter(|(_, found)| found.severity > Severity::Note && !found.cure.is_empty())
    {
        let edges: Vec<Edge> = edges(state, found).filter(|&edge| !graph.holds(edge)).collect();
        if edges.is_empty() {
            state.refuse(index, "no order of files and documents cures it".to_owned());
        } else if edges.iter().any(|&edge| crosses_paths(state, graph, edge)) {
            state.refuse(index, "the order of the PATHs decides it".to_owned());
        } else if found.severity < Severity::Error && edges.iter().any(|&edge| crosses_components(state, graph, edge)) {
            state.refuse(index, "a file would have to join another component, which is for you to decide".to_owned());
        } else {
            cures.insert(index, edges);
        }
    }
    planner.settle(state, cures.keys().copied().collect(), |findings| {
        let wanted = findings.iter().flat_map(|index| cures[index].iter().map(|&edge| (*index, edge)));
        attempt(planner, state, graph, &wanted.collect::<Vec<_>>())
    })
}

/// Accepts an edit or a rename if it does no harm, or does none once the faults of order that it uncovers are cured.
pub fn follow_up<'d>(planner: &Planner, before: &Checked<'d>, changed: Checked<'d>) -> Result<Checked<'d>, String> {
    let Err(harm) = changed.does_no_harm(before) else { return Ok(changed) };
    let ordered = cure(planner, &changed).ok_or(harm)?;
    ordered.does_no_harm(before).map(|()| ordered)
}

/// Whether the order that a finding of `before` asks for holds in `after`, with both objects still in their files.
pub fn is_cured_in_place(before: &Checked, after: &Checked, cure: &Precedence) -> bool {
    let Some(((old, new), edge)) = before.graph.as_ref().zip(after.graph.as_ref()).zip(edge(before, cure)) else {
        return false;
    };
    let files = |graph: &Graph, (first, then): Edge| (graph.nodes[first].file, graph.nodes[then].file);
    new.translate(old, edge).is_some_and(|moved| new.holds(moved) && files(new, moved) == files(old, edge))
}

fn edges<'s>(state: &'s Checked, found: &'s Diagnostic) -> impl Iterator<Item = Edge> {
    found.cures().filter_map(|cure| edge(state, cure))
}

fn edge(state: &Checked, cure: &Precedence) -> Option<Edge> {
    let node = |location| {
        let (file, index) = state.object_at(location)?;
        state.graph.as_ref()?.node(state.draft.files[file].ids[index])
    };
    node(&cure.first).zip(node(&cure.then)).filter(|(first, then)| first != then)
}

fn crosses_paths(state: &Checked, graph: &Graph, (first, then): Edge) -> bool {
    let argument = |node: NodeId| state.draft.files[graph.nodes[node].file].input.argument;
    !graph.is_release && argument(first) != argument(then)
}

fn crosses_components(state: &Checked, graph: &Graph, (first, then): Edge) -> bool {
    let name = |node: NodeId| PayloadName::parse(state.draft.files[graph.nodes[node].file].input.name());
    graph.is_release && name(first).map(|name| name.component) != name(then).map(|name| name.component)
}

fn attempt<'d>(
    planner: &Planner,
    state: &Checked<'d>,
    graph: &Graph,
    wanted: &[(usize, Edge)],
) -> Result<Checked<'d>, Refusal> {
    let blame = |is_culprit: &dyn Fn(Edge) -> bool, reason: &str| {
        let culprits: Vec<_> =
            wanted.iter().filter(|(_, edge)| is_culprit(*edge)).map(|(index, _)| (*index, reason.to_owned())).collect();
        if culprits.is_empty() { Ok(()) } else { Err(Refusal::Of(culprits)) }
    };
    let mut all: Vec<Edge> = wanted.iter().map(|(_, edge)| *edge).chain(graph.kept.iter().copied()).collect();
    let components = split::strong_components(graph.nodes.len(), all.iter().copied());
    let cycle = "the objects need each other in a cycle, or a duplicate would change sides";
    blame(&|(first, then)| components[first] == components[then], cycle)?;

    let asked_before = state.findings().iter().flat_map(|found| edges(state, found));
    let mut known: FxHashSet<Edge> = all.iter().copied().chain(asked_before).collect();
    let (mut best, mut harm) = (None, String::new());
    for _ in 0..MOST_ARRANGEMENTS {
        let draft = match arrange::arrange(&state.draft, graph, &all) {
            Ok(draft) => draft,
            Err(_) if best.is_some() => break,
            Err(arrange::Failure { reason, blocked }) => {
                let culprit = |(finding, edge): &(usize, Edge)| Some((*finding, blocked.get(edge)?.clone()));
                let culprits: Vec<_> = wanted.iter().filter_map(culprit).collect();
                return Err(if culprits.is_empty() { Refusal::Any(reason) } else { Refusal::Of(culprits) });
            }
        };
        let arranged = planner.check(draft);
        let Some(new_graph) = &arranged.graph else { break };
        let asked_by = |found| edges(&arranged, found).filter_map(|edge| graph.translate(new_graph, edge));
        let still_asked: FxHashSet<Edge> = arranged.findings().iter().flat_map(asked_by).collect();
        blame(&|edge| still_asked.contains(&edge), "no order of files and documents cures it")?;

        let new_edges = arranged.wanted().flat_map(|(_, found)| asked_by(found));
        let new_edges: Vec<Edge> =
            new_edges.filter(|&edge| !crosses_paths(state, graph, edge) && known.insert(edge)).collect();
        match arranged.does_no_harm(state).and_then(|()| arranged.does_good(state)) {
            Ok(()) => best = Some(arranged),
            Err(reason) => harm = reason,
        }
        all.extend(&new_edges);
        if new_edges.is_empty() || has_cycle(graph, &all) {
            break;
        }
    }
    best.ok_or(harm.into())
}

fn has_cycle(graph: &Graph, edges: &[Edge]) -> bool {
    let components = split::strong_components(graph.nodes.len(), edges.iter().copied());
    edges.iter().any(|&(first, then)| components[first] == components[then])
}
