//! `clusteroperator-order`: the CVO waits at a ClusterOperator stub until the operator reports that
//! it is available, so the operator and all that it needs must come before the stub.

use rustc_hash::FxHashSet;

use super::stub;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind;
use crate::order::applier::is_named_after_stub;
use crate::order::links::Model;
use crate::order::plan::{MemberId, Order, Schedule, WhichToMove};
use crate::rules::change::is_added;
use crate::rules::order::behind_wait::{self, Wait};
use crate::rules::with_reordering;
use crate::validate::update::Old;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let mut seen = FxHashSet::default();
    let one_wait_per_stub = behind_wait::waits(model).filter(|wait| seen.insert(wait.waiter));
    let late_operands = one_wait_per_stub.filter_map(|wait| before_operands(model, &wait));
    stub::all(model)
        .filter_map(|stub| before_operator(model, stub))
        .chain(late_operands)
        .collect()
}

fn before_operator(model: &Model, stub: MemberId) -> Option<Diagnostic> {
    let object = model.object(stub);
    let install = model.plan.install();
    let awaited = stub::operators(model, stub);
    let operator = *awaited.iter().rfind(|&&operator| {
        model
            .plan
            .schedules()
            .any(|schedule| is_behind(schedule, operator, stub))
    })?;
    // Any of several Deployments may be the one that reports, so the hang is certain only if all of
    // them are late.
    let mut coexisting = awaited
        .iter()
        .filter(|&&other| model.plan.coexist(other, operator));
    let (severity, outcome) = if !is_behind(install, operator, stub) {
        let upgrade = model.plan.upgrade()?;
        // If releases have shipped in this order, something else must report to the stub.
        let is_certain = (is_newly_placed(model, stub) || is_newly_placed(model, operator))
            && is_named_after_stub(model.object(operator), object)
            && coexisting.all(|&other| is_behind(upgrade, other, stub));
        (
            if is_certain {
                Severity::Error
            } else {
                Severity::Warning
            },
            "an install recovers, but every upgrade hangs there",
        )
    } else if coexisting.all(|&other| is_behind(install, other, stub)) {
        (Severity::Error, "the CVO waits there for good")
    } else {
        (
            Severity::Warning,
            "if that is what reports to it, the CVO waits there for good",
        )
    };
    let deployment = model.object(operator);
    let diagnostic = object.diagnostic(
        Rule::ClusterOperatorOrder,
        severity,
        object.name_span(),
        format!("{object} comes before {deployment}: {outcome}"),
    );
    let diagnostic = diagnostic
        .label("waits for the operator")
        .related(deployment.at_name(), "never reached");
    Some(with_reordering(
        model,
        diagnostic,
        operator,
        stub,
        WhichToMove::Second,
    ))
}

/// Whether the change that is checked adds the object, or moves it to another file.
fn is_newly_placed(model: &Model, member: MemberId) -> bool {
    match Old::previous(model, member) {
        Some(old) => old.object.source.file_name() != model.object(member).source.file_name(),
        None => is_added(model, model.key(member)),
    }
}

/// Whether the operator is applied only once the wait at the stub is over.
fn is_behind(schedule: &Schedule, operator: MemberId, stub: MemberId) -> bool {
    schedule.before_gate(operator, schedule.place(stub)) == Order::Fails
}

/// An operator reports only once what it runs, its operands, is up.
fn before_operands(model: &Model, wait: &Wait) -> Option<Diagnostic> {
    let later_steps = &model.plan.install().lane(wait.place).steps[wait.place.step as usize + 1..];
    let mut late = Vec::new();
    for &id in later_steps.iter().flat_map(|step| &step.members) {
        if !model.plan.members[id].is_tombstone
            && wait.holds_up(model, id)
            && operands_may_need(model, wait.workload, id)
        {
            late.push(id);
        }
    }
    let stub = model.object(wait.waiter);
    let problem = format!(
        "comes after {stub}: if the operator needs it to become available, the install hangs"
    );
    wait.report(
        model,
        Rule::ClusterOperatorOrder,
        Severity::Warning,
        &problem,
        &late,
    )
}

/// A heuristic. The operator creates its operands as it runs, so no manifest says what they need.
/// These are the objects that an operator ships for them. Monitoring, network policies and the like
/// often follow a stub, and do no harm there, so it would not do to report everything.
fn operands_may_need(model: &Model, operator: MemberId, member: MemberId) -> bool {
    let object = model.object(member);
    let namespace = model.namespace(member);
    match object.group_kind() {
        kind::CRD => !model.plan.members[member].is_preinstalled,
        kind::CREDENTIALS_REQUEST => {
            model.creates_namespace(object.spec()["secretRef"]["namespace"].text())
        }
        // The operator's Deployment names what it needs in its own namespace, and `reference-order`
        // checks that.
        kind::CONFIG_MAP | kind::SECRET | kind::SERVICE | kind::ROUTE => {
            namespace != model.namespace(operator) && model.creates_namespace(namespace)
        }
        // A role that nothing binds is there for the operator to bind, unless it only extends a
        // role such as `view`. Each aggregated role picks its own label, but by convention the key
        // holds `aggregate-to`.
        kind::CLUSTER_ROLE => {
            !model.is_used(member)
                && !object
                    .labels()
                    .entries()
                    .iter()
                    .any(|label| label.key.contains("aggregate-to"))
        }
        // A workload that a stub waits for is an operator itself.
        _ => {
            (object.is_deployment() || object.is_daemon_set())
                && model.plan.install().wait_for(member).is_none()
        }
    }
}
