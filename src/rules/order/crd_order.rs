//! `crd-order`: a custom resource is applied before its CRD is served. [`super::late_provider`]
//! finds the cases.

use super::late_provider::LateProvider;
use crate::kube::needs::When;
use crate::order::links::Model;
use crate::order::plan::WhichToMove;
use crate::rules::reordering;

/// Whether the applier looks up the resource's kind before it sends the CRD, so that swapping the
/// two cannot help.
pub fn shares_lookup(model: &Model, late: &LateProvider) -> bool {
    let install = model.plan.install();
    let crd = install.place(late.provider_id);
    let resource = install.place(late.link.consumer);
    late.link.need.when == When::Lookup
        && install.step(resource).kinds_resolved_at.is_some()
        && crd.shares_lane(resource)
        && crd.step <= resource.step
}

pub fn problem(model: &Model, late: &LateProvider) -> String {
    let object = model.object(late.link.consumer);
    let actor = model.plan.behaviour.actor;
    if shares_lookup(model, late) {
        format!(
            "{object} is applied together with its CRD, and {actor} looks up every kind before it sends anything"
        )
    } else {
        format!("{object} is applied before its CRD")
    }
}

pub fn help(model: &Model, late: &LateProvider) -> String {
    if shares_lookup(model, late) {
        model.plan.behaviour.advice.separate_crd(&reordering(
            model,
            late.provider_id,
            late.link.consumer,
            WhichToMove::First,
        ))
    } else {
        late.move_before(model, late.link.consumer)
    }
}
