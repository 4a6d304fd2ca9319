//! `reference-order`: a workload's ServiceAccount gets its permissions only after the applier has waited for the
//! workload.

use rustc_hash::{FxHashMap, FxHashSet};

use super::behind_wait::{self, Wait};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind;
use crate::kube::manifest::RBAC;
use crate::kube::needs::{self, Key, Requirement};
use crate::order::links::Model;
use crate::order::plan::MemberId;

#[derive(Clone, Copy)]
struct Grant {
    binding: MemberId,
    /// None where the role is not in the set.
    role: Option<MemberId>,
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let waits: Vec<Wait> = behind_wait::waits(model).collect();
    if waits.is_empty() {
        return Vec::new();
    }
    let (grants, mut seen) = (grants_by_account(model), FxHashSet::default());
    let check_once = |wait: &Wait| {
        let account = service_account(model, wait.workload)?;
        let grants = grants.get(&account).filter(|_| seen.insert((account, wait.waiter)))?;
        report(model, wait, grants)
    };
    waits.iter().filter_map(check_once).collect()
}

fn service_account<'a>(model: &Model<'a>, workload: MemberId) -> Option<Key<'a>> {
    let pod_spec = &needs::pod_template(model.object(workload))?["spec"];
    let name = needs::service_account(pod_spec).as_str().filter(|name| !name.is_empty());
    Some(Key::new(kind::SERVICE_ACCOUNT, model.namespace(workload), name.unwrap_or("default")))
}

fn grants_by_account<'a>(model: &Model<'a>) -> FxHashMap<Key<'a>, Vec<Grant>> {
    let mut grants: FxHashMap<Key, Vec<Grant>> = FxHashMap::default();
    for (binding, _) in model.plan.created().filter(|(_, object)| object.is_role_binding()) {
        let targets = || {
            model.links_of(binding).filter_map(|link| match link.need.requirement {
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

fn report(model: &Model, wait: &Wait, grants: &[Grant]) -> Option<Diagnostic> {
    let late_part = |grant: &Grant| {
        [Some(grant.binding), grant.role].into_iter().flatten().find(|&part| wait.holds_up(model, part))
    };
    let late: Vec<MemberId> = grants.iter().filter_map(late_part).collect();
    let (object, actor) = (model.object(wait.workload), model.plan.behaviour.actor);
    // With no permissions at all a workload cannot write a status, though its Pods may well be healthy.
    let (severity, outcome) = if late.len() == grants.len() && wait.is_for_reported_status() {
        (Severity::Error, "it has no other rights, so the install hangs")
    } else {
        (Severity::Warning, "if it needs them to come up, the wait never ends")
    };
    let problem = format!("gives rights to {object}, but only after {actor} has waited for it: {outcome}");
    wait.report(model, Rule::ReferenceOrder, severity, &problem, &late)
}
