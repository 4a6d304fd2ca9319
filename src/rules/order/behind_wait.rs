//! What an awaited workload may need without naming it, placed behind the wait for that workload.

use rustc_hash::FxHashSet;

use super::late_rbac;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::order::links::Model;
use crate::order::plan::{MemberId, Order, Place};
use crate::rules::advice::{self, Move};
use crate::rules::openshift::late_operand;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let install = model.plan.install();
    let waits: Vec<(MemberId, Place)> =
        model.plan.created().filter_map(|(id, _)| Some((id, install.wait_for(id)?))).collect();
    if waits.is_empty() {
        return Vec::new();
    }
    let (grants, mut reported) = (late_rbac::grants(model), FxHashSet::default());
    // A wait that precedes the workload itself is a fault of its own.
    let waits = waits.into_iter().filter(|(workload, wait)| !wait.precedes(install.place(*workload)));
    let mut diagnostics = Vec::new();
    for (workload, wait) in waits {
        let Some(account) = late_rbac::account(model, workload) else { continue };
        let own = grants.get(&account).map_or(&[][..], Vec::as_slice);
        let waiter = model.plan.waiter(workload, install).unwrap_or(workload);
        if reported.insert((Some(account), waiter)) {
            diagnostics.extend(late_rbac::check(model, workload, waiter, wait, own));
        }
        if model.object(waiter).is_cluster_operator() && reported.insert((None, waiter)) {
            diagnostics.extend(late_operand::check(model, workload, waiter, wait));
        }
    }
    diagnostics
}

pub fn is_behind(model: &Model, workload: MemberId, wait: Place, member: MemberId) -> bool {
    model.plan.install().before_gate(member, wait) == Order::Fails && model.plan.coexist(member, workload)
}

/// `fault` follows the name of each late member.
pub fn report(
    model: &Model,
    rule: Rule,
    severity: Severity,
    fault: &str,
    waiter: MemberId,
    late: &[MemberId],
) -> Option<Diagnostic> {
    let gate = model.object(waiter);
    let finding = |&id: &MemberId| {
        let object = model.object(id);
        let help = if gate.is_cluster_operator() {
            advice::reorder(model, late[late.len() - 1], waiter, Move::Second)
        } else {
            advice::reorder(model, id, waiter, Move::First)
        };
        let diagnostic = (object.diagnostic(rule, severity, object.name_span(), format!("{object} {fault}")))
            .label("applied too late")
            .related(gate.at_name(), format!("{} waits here", model.plan.behaviour.actor))
            .cure(object.at_name(), gate.at_name())
            .help(help);
        (diagnostic, format!("so is {object}"))
    };
    Diagnostic::merge(late.iter().map(finding))
}
