//! What an operator's operands run on, placed behind the wait for that operator.

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind;
use crate::order::links::Model;
use crate::order::plan::{MemberId, Place};
use crate::rules::order::behind_wait::{is_behind, report};

/// An operator reports only once its operands are up, and the manifests do not say what those need.
pub fn check(model: &Model, workload: MemberId, stub: MemberId, wait: Place) -> Option<Diagnostic> {
    let (install, own_namespace) = (model.plan.install(), model.namespace(workload));
    let is_operand_namespace = |name| name != own_namespace && model.creates_namespace(name);
    let is_supply = |id: MemberId| {
        let (applied, object) = (model.applied(id), model.object(id));
        match object.group_kind() {
            kind::CRD => !model.plan.members[id].is_preinstalled,
            kind::CREDENTIALS_REQUEST => model.creates_namespace(object.spec()["secretRef"]["namespace"].text()),
            _ if object.is_deployment() || object.is_daemon_set() => install.wait_for(id).is_none(),
            kind::CONFIG_MAP | kind::SECRET | kind::SERVICE | kind::ROUTE => is_operand_namespace(applied.namespace),
            // One that nothing here binds or aggregates is for the operator to bind.
            kind::CLUSTER_ROLE => {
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
