//! `kubectl apply -k`: kustomize sorts the objects, and kubectl sends them in that order, in one run.

use super::kubectl;
use crate::order::plan::{Behaviour, Plan, Reorder, Step};
use crate::set::Set;

pub fn plan(set: &Set) -> Plan<'_> {
    let keeps_listing = set.rendering.as_ref().is_some_and(|rendering| rendering.keeps_listing);
    let reorder = if keeps_listing { Reorder::ByListing } else { Reorder::ByKind };
    let mut plan = Plan::new(Behaviour { reorder, orders_by_file_name: false, ..kubectl::behaviour(set) });
    let mut steps = Vec::new();
    for run in set.inputs.chunk_by(|a, b| a.argument == b.argument) {
        let inputs = run.iter().filter(|input| input.has_manifest_extension());
        let members = inputs.flat_map(|input| plan.add_file(input)).collect();
        let title = Some(format!("kubectl apply -k {}", set.paths[run[0].argument].display()));
        steps.push(Step { title, members, kinds_resolved_at: Some(steps.len()), ..Step::default() });
    }
    plan.schedule_in_line(steps);
    plan
}
