//! `kubectl apply -k`: kustomize sorts the objects, and kubectl sends them in that order, in one
//! run.
//!
//! The objects arrive here already sorted, by `api/internal/builtins/SortOrderTransformer.go` in
//! kubernetes-sigs/kustomize.

use super::{kubectl, rename_advice};
use crate::order::plan::{Advice, Behaviour, Plan, Reordering, Step};
use crate::set::Set;

pub fn plan(set: &Set) -> Plan<'_> {
    let keeps_listing = set
        .rendering
        .as_ref()
        .is_some_and(|rendering| rendering.keeps_listing);
    let advice = if keeps_listing {
        &SortOrder::Fifo
    } else {
        &SortOrder::Legacy
    };
    let mut plan = Plan::new(Behaviour {
        advice,
        orders_by_file_name: false,
        ..kubectl::behaviour(set)
    });
    let mut steps = Vec::new();
    for run in set.inputs.chunk_by(|a, b| a.argument == b.argument) {
        let inputs = run.iter().filter(|input| input.has_manifest_extension());
        let members = inputs.flat_map(|input| plan.add_file(input)).collect();
        let title =
            Some(format!("kubectl apply -k {}", set.paths[run[0].argument].display()).into());
        steps.push(Step {
            title,
            members,
            kinds_resolved_at: Some(steps.len() as u32),
            ..Step::default()
        });
    }
    plan.schedule_in_line(steps);
    plan
}

/// The kustomization's `sortOptions.order`.
enum SortOrder {
    /// By kind.
    Legacy,
    /// As listed under `resources`.
    Fifo,
}

impl Advice for SortOrder {
    fn reorder(&self, change: &Reordering) -> String {
        let Reordering { first, second, .. } = change;
        match self {
            _ if first.object.is_crd() => {
                "no order fixes this: give the CRDs a kustomization of their own, \
                                           and apply that in an earlier run"
                    .to_owned()
            }
            Self::Legacy => format!(
                "kustomize sorts by kind: set `sortOptions: {{order: fifo}}` in the kustomization, and list {} before {}",
                first.object, second.object
            ),
            Self::Fifo if first.input.path() == second.input.path() => {
                rename_advice::within_file(change)
            }
            Self::Fifo => {
                format!(
                    "list {} before {} under `resources`, or drop `order: fifo`",
                    first.input.name(),
                    second.input.name()
                )
            }
        }
    }
}
