//! The rights of a workload's ServiceAccount, placed behind the wait for that workload.

use rustc_hash::FxHashMap;

use super::behind_wait::{is_behind, report};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind;
use crate::kube::manifest::RBAC;
use crate::kube::needs::{self, Key, Requirement};
use crate::order::links::Model;
use crate::order::plan::{MemberId, Place};

/// A binding, and the role that it grants where the set has that.
#[derive(Clone, Copy)]
pub struct Grant {
    binding: MemberId,
    role: Option<MemberId>,
}

pub fn account<'a>(model: &Model<'a>, workload: MemberId) -> Option<Key<'a>> {
    let applied = model.applied(workload);
    let name =
        needs::service_account(&needs::pod_template(applied.object)?["spec"]).as_str().filter(|name| !name.is_empty());
    Some(Key::new(kind::SERVICE_ACCOUNT, applied.namespace, name.unwrap_or("default")))
}

/// By ServiceAccount.
pub fn grants<'a>(model: &Model<'a>) -> FxHashMap<Key<'a>, Vec<Grant>> {
    let mut grants: FxHashMap<Key, Vec<Grant>> = FxHashMap::default();
    for (binding, _) in model.plan.created().filter(|(_, object)| object.is_role_binding()) {
        let targets = || {
            model.links_of(binding).iter().filter_map(|link| match link.need.requirement {
                Requirement::Object(key) => Some((key, link)),
                Requirement::Kind { .. } => None,
            })
        };
        let role = targets().find(|(key, _)| key.group == RBAC).and_then(|(_, link)| link.member()).map(|(id, _)| id);
        for (account, _) in targets().filter(|(key, _)| key.is(kind::SERVICE_ACCOUNT)) {
            grants.entry(account).or_default().push(Grant { binding, role });
        }
    }
    grants
}

pub fn check(model: &Model, workload: MemberId, waiter: MemberId, wait: Place, grants: &[Grant]) -> Option<Diagnostic> {
    let late_part = |grant: &Grant| {
        [Some(grant.binding), grant.role].into_iter().flatten().find(|&part| is_behind(model, workload, wait, part))
    };
    let late: Vec<MemberId> = grants.iter().filter_map(late_part).collect();
    let (object, actor) = (model.object(workload), model.plan.behaviour.actor);
    // An operator with no rights at all cannot report. Any other workload may be healthy without them.
    let (severity, outcome) = if late.len() == grants.len() && waiter != workload {
        (Severity::Error, "it has no other rights, so the install hangs")
    } else {
        (Severity::Warning, "if it needs them to come up, the wait never ends")
    };
    let fault = format!("gives rights to {object}, but only after {actor} has waited for it: {outcome}");
    report(model, Rule::ReferenceOrder, severity, &fault, waiter, &late)
}
