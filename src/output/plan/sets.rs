//! The order of the sets themselves.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Outline;
use crate::set::graph::{Edge, SetId, SetOrder};

/// A set that comes directly before another.
#[derive(Serialize)]
pub(super) struct Earlier {
    /// The earlier set's index among the outlines.
    pub set: usize,
    pub reason: EarlierReason,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum EarlierReason {
    /// The later set waits for the earlier one.
    Awaited,
    /// The earlier set holds the owner of the later set.
    Parent,
}

/// Tells each outline its stage, and which of the others come directly before it.
pub fn place(outlines: &mut [Outline], order: &SetOrder) {
    let indices: FxHashMap<SetId, usize> = outlines
        .iter()
        .enumerate()
        .map(|(index, outline)| (outline.id, index))
        .collect();
    let stages = order.stages();
    for outline in outlines {
        let mut after = Vec::new();
        for (earlier, edge) in order.directly_before(outline.id) {
            if let Some(&set) = indices.get(&earlier) {
                let reason = if edge == Edge::Creates {
                    EarlierReason::Parent
                } else {
                    EarlierReason::Awaited
                };
                after.push(Earlier { set, reason });
            }
        }
        outline.after = after;
        outline.stage = stages[outline.id];
    }
}

/// Whether anything puts one of the sets before another.
pub(super) fn are_ordered(outlines: &[Outline]) -> bool {
    outlines.iter().any(|outline| !outline.after.is_empty())
}
