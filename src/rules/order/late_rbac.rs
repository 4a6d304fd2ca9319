//! `reference-order`: a workload's ServiceAccount gets its permissions only after the applier has
//! waited for the workload.

use rustc_hash::{FxHashMap, FxHashSet};

use super::behind_wait::{self, Wait};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind;
use crate::kube::manifest::RBAC;
use crate::kube::needs::{self, Key, Requirement};
use crate::order::links::{Link, Model};
use crate::order::plan::MemberId;

#[derive(Clone, Copy)]
struct Grant {
    binding: MemberId,
    /// None where the role is not in the set.
    role: Option<MemberId>,
}

impl Grant {
    /// The binding, or else the role, if it is applied only once the wait is over.
    fn late_part(self, model: &Model, wait: &Wait) -> Option<MemberId> {
        if wait.holds_up(model, self.binding) {
            return Some(self.binding);
        }
        self.role.filter(|&role| wait.holds_up(model, role))
    }
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let waits: Vec<Wait> = behind_wait::waits(model).collect();
    if waits.is_empty() {
        return Vec::new();
    }
    let grants = grants_by_account(model);
    let mut seen = FxHashSet::default();
    let mut diagnostics = Vec::new();
    for wait in &waits {
        if let Some(account) = service_account(model, wait.workload)
            && let Some(grants) = grants.get(&account)
            && seen.insert((account, wait.waiter))
        {
            diagnostics.extend(report(model, wait, grants));
        }
    }
    diagnostics
}

fn service_account<'a>(model: &Model<'a>, workload: MemberId) -> Option<Key<'a>> {
    let pod_spec = &needs::pod_template(model.object(workload))?["spec"];
    let name = needs::service_account(pod_spec)
        .as_str()
        .filter(|name| !name.is_empty());
    Some(Key::new(
        kind::SERVICE_ACCOUNT,
        model.namespace(workload),
        name.unwrap_or("default"),
    ))
}

fn grants_by_account<'a>(model: &Model<'a>) -> FxHashMap<Key<'a>, Vec<Grant>> {
    let mut grants: FxHashMap<Key, Vec<Grant>> = FxHashMap::default();
    for (binding, _) in model
        .plan
        .created()
        .filter(|(_, object)| object.is_role_binding())
    {
        let role = object_links(model, binding)
            .find(|(key, _)| key.group == RBAC)
            .and_then(|(_, link)| link.member())
            .map(|(id, _)| id);
        for (account, _) in
            object_links(model, binding).filter(|(key, _)| key.is(kind::SERVICE_ACCOUNT))
        {
            grants
                .entry(account)
                .or_default()
                .push(Grant { binding, role });
        }
    }
    grants
}

/// The member's links to objects, rather than to kinds, each with the key that it names.
fn object_links<'a>(
    model: &Model<'a>,
    member: MemberId,
) -> impl Iterator<Item = (Key<'a>, Link<'a>)> {
    model
        .links_of(member)
        .filter_map(|link| match link.need.requirement {
            Requirement::Object(key) => Some((key, link)),
            Requirement::Kind { .. } => None,
        })
}

fn report(model: &Model, wait: &Wait, grants: &[Grant]) -> Option<Diagnostic> {
    let late: Vec<MemberId> = grants
        .iter()
        .filter_map(|grant| grant.late_part(model, wait))
        .collect();
    let object = model.object(wait.workload);
    let actor = model.plan.behaviour.actor;
    // With no permissions at all a workload cannot write a status, though its Pods may well be
    // healthy.
    let (severity, outcome) = if late.len() == grants.len() && wait.is_for_reported_status() {
        (
            Severity::Error,
            "it has no other rights, so the install hangs",
        )
    } else {
        (
            Severity::Warning,
            "if it needs them to come up, the wait never ends",
        )
    };
    let problem =
        format!("gives rights to {object}, but only after {actor} has waited for it: {outcome}");
    wait.report(model, Rule::ReferenceOrder, severity, &problem, &late)
}
