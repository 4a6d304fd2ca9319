//! What an awaited workload may need without naming it, placed behind the wait for that workload:
//! the rights of its ServiceAccount, and for an operator whatever its operands run on.

use rustc_hash::FxHashMap;

use super::advice::{self, Move};
use crate::diagnostic::{Diagnostic, Severity};
use crate::manifest::RBAC;
use crate::model::Model;
use crate::needs::{self, Key, Thing};
use crate::plan::{MemberId, Order, Place};
use crate::rule::Rule;

/// A binding, and the role that it grants where the set has that.
#[derive(Clone, Copy)]
struct Grant {
    binding: MemberId,
    role: Option<MemberId>,
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let install = model.plan.install();
    let waits: Vec<(MemberId, Place)> =
        model.plan.created().filter_map(|(id, _)| Some((id, install.wait_for(id)?))).collect();
    if waits.is_empty() {
        return Vec::new();
    }
    let (grants, mut reported) = (grants(model), rustc_hash::FxHashSet::default());
    // A wait that precedes the workload itself is a fault of its own.
    let waits = waits.into_iter().filter(|(workload, wait)| !wait.precedes(install.place(*workload)));
    let mut diagnostics = Vec::new();
    for (workload, wait) in waits {
        let Some(account) = account(model, workload) else { continue };
        let own = grants.get(&account).map_or(&[][..], Vec::as_slice);
        let waiter = model.plan.waiter(workload, install).unwrap_or(workload);
        if reported.insert((Some(account), waiter)) {
            diagnostics.extend(late_rights(model, workload, waiter, wait, own));
        }
        if model.object(waiter).is_cluster_operator() && reported.insert((None, waiter)) {
            diagnostics.extend(late_supplies(model, workload, waiter, wait));
        }
    }
    diagnostics
}

fn account<'a>(model: &Model<'a>, workload: MemberId) -> Option<Key<'a>> {
    let placed = model.placed(workload);
    let name =
        needs::service_account(&needs::pod_template(placed.object)?["spec"]).as_str().filter(|name| !name.is_empty());
    Some(Key::core("ServiceAccount", placed.namespace, name.unwrap_or("default")))
}

/// By ServiceAccount.
fn grants<'a>(model: &Model<'a>) -> FxHashMap<Key<'a>, Vec<Grant>> {
    let mut grants: FxHashMap<Key, Vec<Grant>> = FxHashMap::default();
    for (binding, _) in
        model.plan.created().filter(|(_, object)| object.group == RBAC && object.kind.ends_with("Binding"))
    {
        let targets = || {
            model.links_of(binding).iter().filter_map(|link| match link.need.thing {
                Thing::Object(key) => Some((key, link)),
                Thing::Kind { .. } => None,
            })
        };
        let role = targets().find(|(key, _)| key.group == RBAC).and_then(|(_, link)| link.member()).map(|(id, _)| id);
        for (account, _) in targets().filter(|(key, _)| key.kind == "ServiceAccount") {
            grants.entry(account).or_default().push(Grant { binding, role });
        }
    }
    grants
}

fn is_behind(model: &Model, workload: MemberId, wait: Place, member: MemberId) -> bool {
    model.plan.install().before_gate(member, wait) == Order::Fails && model.plan.meet(member, workload)
}

fn late_rights(
    model: &Model,
    workload: MemberId,
    waiter: MemberId,
    wait: Place,
    grants: &[Grant],
) -> Option<Diagnostic> {
    let late_part = |grant: &Grant| {
        [Some(grant.binding), grant.role].into_iter().flatten().find(|&part| is_behind(model, workload, wait, part))
    };
    let late: Vec<MemberId> = grants.iter().filter_map(late_part).collect();
    let (object, actor) = (model.object(workload), model.plan.conduct.actor);
    // An operator with no rights at all cannot report. Any other workload may be healthy without them.
    let (severity, outcome) = if late.len() == grants.len() && waiter != workload {
        (Severity::Error, "it has no other rights, so the install hangs")
    } else {
        (Severity::Warning, "if it needs them to come up, the wait never ends")
    };
    let fault = format!("gives rights to {object}, but only after {actor} has waited for it: {outcome}");
    report(model, Rule::ReferenceOrder, severity, &fault, waiter, &late)
}

/// An operator reports only once its operands are up, and the manifests do not say what those need.
fn late_supplies(model: &Model, workload: MemberId, stub: MemberId, wait: Place) -> Option<Diagnostic> {
    let (install, own_namespace) = (model.plan.install(), model.placed(workload).namespace);
    let is_operand_namespace = |name| name != own_namespace && model.creates_namespace(name);
    let is_supply = |id: MemberId| {
        let (placed, object) = (model.placed(id), model.object(id));
        match object.kind.as_str() {
            "CustomResourceDefinition" => !model.plan.members[id].is_preinstalled,
            "CredentialsRequest" => model.creates_namespace(object.spec()["secretRef"]["namespace"].text()),
            "Deployment" | "DaemonSet" => install.wait_for(id).is_none(),
            "ConfigMap" | "Secret" | "Service" | "Route" => is_operand_namespace(placed.namespace),
            // One that nothing here binds or aggregates is for the operator to bind.
            "ClusterRole" => {
                !model.is_used(id) && !object.labels().entries().iter().any(|label| label.key.contains("aggregate-to"))
            }
            _ => false,
        }
    };
    let after = install.lane(wait).steps[wait.step as usize + 1..].iter().flat_map(|step| step.members.iter().copied());
    let is_late =
        |&id: &MemberId| !model.plan.members[id].is_tombstone && is_behind(model, workload, wait, id) && is_supply(id);
    let late: Vec<MemberId> = after.filter(is_late).collect();
    let fault =
        format!("comes after {}: if the operator needs it to become available, the install hangs", model.object(stub));
    report(model, Rule::ClusterOperatorOrder, Severity::Warning, &fault, stub, &late)
}

/// `fault` follows the name of each late member.
fn report(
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
            .related(gate.at_name(), format!("{} waits here", model.plan.conduct.actor))
            .cure(object.at_name(), gate.at_name())
            .help(help);
        (diagnostic, format!("so is {object}"))
    };
    Diagnostic::merge(late.iter().map(finding))
}
