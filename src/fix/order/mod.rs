//! Fixes findings of order, by renaming files and folders, moving documents and splitting files.

mod arrange;
mod graph;
mod moves;
mod names;
mod rewrite;
mod split;
mod style;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

pub use graph::ObjectGraph;

use super::trial::{CheckedDraft, FixRefusal, Planner};
use crate::base::source::Location;
use crate::diagnostic::{Diagnostic, Precedence, Severity};
use crate::set::naming::PayloadName;
use graph::NodeId;

/// A rule tells which order it needs only once that order is broken. So an arrangement can bring
/// new findings, and is then made again with their edges added, at most this many times.
const MAX_ARRANGEMENTS: usize = 8;

/// The first must be applied before the second.
type ObjectEdge = (NodeId, NodeId);

pub fn fix<'d>(planner: &Planner, state: &CheckedDraft<'d>) -> Option<CheckedDraft<'d>> {
    let graph = state.graph.as_ref()?;
    let mut fixes = BTreeMap::new();
    for (index, found) in state
        .wanted()
        .filter(|(_, found)| found.severity > Severity::Note && !found.precedences.is_empty())
    {
        let edges: Vec<ObjectEdge> = edges(state, found)
            .filter(|&edge| !graph.holds(edge))
            .collect();
        if edges.is_empty() {
            state.refuse(index, "no order of files and documents fixes it".to_owned());
        } else if edges.iter().any(|&edge| crosses_paths(state, graph, edge)) {
            state.refuse(index, "the order of the PATHs decides it".to_owned());
        } else if found.severity < Severity::Error
            && edges
                .iter()
                .any(|&edge| crosses_components(state, graph, edge))
        {
            state.refuse(
                index,
                "a file would have to join another component, which is for you to decide"
                    .to_owned(),
            );
        } else {
            fixes.insert(index, edges);
        }
    }
    planner.settle(state, fixes.keys().copied().collect(), |findings| {
        let wanted = findings
            .iter()
            .flat_map(|index| fixes[index].iter().map(|&edge| (*index, edge)));
        attempt(planner, state, graph, &wanted.collect::<Vec<_>>())
    })
}

/// Accepts an edit or a rename if it does no harm, or does none once the faults of order that it
/// uncovers are fixed.
pub fn follow_up<'d>(
    planner: &Planner,
    before: &CheckedDraft<'d>,
    changed: CheckedDraft<'d>,
) -> Result<CheckedDraft<'d>, String> {
    let Err(harm) = changed.does_no_harm(before) else {
        return Ok(changed);
    };
    let ordered = fix(planner, &changed).ok_or(harm)?;
    ordered.does_no_harm(before).map(|()| ordered)
}

/// Whether the order that a finding of `before` asks for holds in `after`, with both objects still
/// in their files.
pub fn is_fixed_in_place(
    before: &CheckedDraft,
    after: &CheckedDraft,
    precedence: &Precedence,
) -> bool {
    let (Some(old), Some(new)) = (&before.graph, &after.graph) else {
        return false;
    };
    let Some(edge) = edge(before, precedence) else {
        return false;
    };
    new.translate(old, edge)
        .is_some_and(|moved| new.holds(moved) && files_of(new, moved) == files_of(old, edge))
}

/// The indices of the files that hold the two objects of an edge.
fn files_of(graph: &ObjectGraph, (first, then): ObjectEdge) -> (usize, usize) {
    (graph.nodes[first].file, graph.nodes[then].file)
}

fn edges<'s>(state: &'s CheckedDraft, found: &'s Diagnostic) -> impl Iterator<Item = ObjectEdge> {
    found
        .all_precedences()
        .filter_map(|precedence| edge(state, precedence))
}

fn edge(state: &CheckedDraft, precedence: &Precedence) -> Option<ObjectEdge> {
    let first = node_at(state, &precedence.first)?;
    let then = node_at(state, &precedence.then)?;
    if first == then {
        None
    } else {
        Some((first, then))
    }
}

fn node_at(state: &CheckedDraft, location: &Location) -> Option<NodeId> {
    let (file, index) = state.object_at(location)?;
    state
        .graph
        .as_ref()?
        .node(state.draft.files[file].ids[index])
}

fn crosses_paths(state: &CheckedDraft, graph: &ObjectGraph, edge: ObjectEdge) -> bool {
    let (first, then) = files_of(graph, edge);
    !graph.is_release
        && state.draft.files[first].input.argument != state.draft.files[then].input.argument
}

fn crosses_components(state: &CheckedDraft, graph: &ObjectGraph, edge: ObjectEdge) -> bool {
    let (first, then) = files_of(graph, edge);
    graph.is_release
        && component(state.draft.files[first].input.name())
            != component(state.draft.files[then].input.name())
}

/// The component in the name of a release's file: `shop` in `0000_50_shop_04_deployment.yaml`.
fn component(file_name: &str) -> Option<&str> {
    PayloadName::parse(file_name).map(|name| name.component)
}

/// Refuses the findings that want an edge which `is_culprit` picks, if there are any.
fn blame(
    wanted: &[(usize, ObjectEdge)],
    reason: &str,
    is_culprit: impl Fn(ObjectEdge) -> bool,
) -> Result<(), FixRefusal> {
    let mut culprits = Vec::new();
    for &(finding, edge) in wanted {
        if is_culprit(edge) {
            culprits.push((finding, reason.to_owned()));
        }
    }
    if culprits.is_empty() {
        Ok(())
    } else {
        Err(FixRefusal::Of(culprits))
    }
}

fn attempt<'d>(
    planner: &Planner,
    state: &CheckedDraft<'d>,
    graph: &ObjectGraph,
    wanted: &[(usize, ObjectEdge)],
) -> Result<CheckedDraft<'d>, FixRefusal> {
    let mut all: Vec<ObjectEdge> = wanted
        .iter()
        .map(|(_, edge)| *edge)
        .chain(graph.kept.iter().copied())
        .collect();
    let components = split::strong_components(graph.nodes.len(), all.iter().copied());
    let cycle = "the objects need each other in a cycle, or a duplicate would change sides";
    blame(wanted, cycle, |(first, then)| {
        components[first] == components[then]
    })?;

    let asked_before = state
        .findings()
        .iter()
        .flat_map(|found| edges(state, found));
    let mut known: FxHashSet<ObjectEdge> = all.iter().copied().chain(asked_before).collect();
    let mut best = None;
    let mut harm = String::new();
    for _ in 0..MAX_ARRANGEMENTS {
        let draft = match arrange::arrange(&state.draft, graph, &all) {
            Ok(draft) => draft,
            Err(_) if best.is_some() => break,
            Err(arrange::ArrangeFailure { reason, blocked }) => {
                let mut culprits = Vec::new();
                for (finding, edge) in wanted {
                    if let Some(own_reason) = blocked.get(edge) {
                        culprits.push((*finding, own_reason.clone()));
                    }
                }
                return Err(if culprits.is_empty() {
                    FixRefusal::Any(reason)
                } else {
                    FixRefusal::Of(culprits)
                });
            }
        };
        let arranged = planner.check(draft);
        let Some(new_graph) = &arranged.graph else {
            break;
        };
        let asked_by =
            |found| edges(&arranged, found).filter_map(|edge| graph.translate(new_graph, edge));
        let still_asked: FxHashSet<ObjectEdge> =
            arranged.findings().iter().flat_map(asked_by).collect();
        blame(wanted, "no order of files and documents fixes it", |edge| {
            still_asked.contains(&edge)
        })?;

        let new_edges = arranged.wanted().flat_map(|(_, found)| asked_by(found));
        let new_edges: Vec<ObjectEdge> = new_edges
            .filter(|&edge| !crosses_paths(state, graph, edge) && known.insert(edge))
            .collect();
        match arranged
            .does_no_harm(state)
            .and_then(|()| arranged.does_good(state))
        {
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

fn has_cycle(graph: &ObjectGraph, edges: &[ObjectEdge]) -> bool {
    let components = split::strong_components(graph.nodes.len(), edges.iter().copied());
    edges
        .iter()
        .any(|&(first, then)| components[first] == components[then])
}
