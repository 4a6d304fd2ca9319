//! Which Deployments report to a ClusterOperator stub. This is a heuristic, since nothing records it.

use super::graph::TaskNode;
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::order::plan::{MemberId, Plan};

/// Whether a workload has the name that OpenShift gives the operator of this stub, as
/// `cluster-dns-operator` or `dns-operator` for `dns`.
pub fn is_named_after_stub(workload: &Object, stub: &Object) -> bool {
    let stub_name = stub.name.strip_suffix("-operator").unwrap_or(&stub.name);
    workload
        .name
        .strip_suffix("-operator")
        .is_some_and(|stem| stem == stub_name || stem.strip_prefix("cluster-") == Some(stub_name))
}

/// The operators that are named after the stub, wherever they are. Or else the nearest that no other stub
/// has by name: those of the stub's node, or else of its component, or else of its folder.
pub(super) fn of_stub(
    plan: &Plan,
    all: &[TaskNode],
    node: &TaskNode,
    stub: MemberId,
) -> Vec<MemberId> {
    let stub_object = plan.object(stub);
    let mut named = deployments_beside(plan, stub, all.iter());
    named.retain(|&id| is_named_after_stub(plan.object(id), stub_object));
    if !named.is_empty() {
        return named;
    }
    let stub_name = stub_object.name.as_str();
    let mut found = unclaimed(plan, stub, std::iter::once(node));
    if found.is_empty() {
        let component = all.iter().filter(|it| it.component() == node.component());
        found = unclaimed(plan, stub, component);
    }
    if found.is_empty() {
        found = unclaimed(plan, stub, all.iter());
        // In a whole release most are other operators.
        found.retain(|&id| !plan.is_whole_platform || plan.object(id).name.contains(stub_name));
    }
    // A component may also ship its operands.
    for word in [stub_name, "operator"] {
        if found.iter().any(|&id| plan.object(id).name.contains(word)) {
            found.retain(|&id| plan.object(id).name.contains(word));
        }
    }
    found
}

/// As [`deployments_beside`], without those that are named after any stub.
fn unclaimed<'a>(
    plan: &Plan,
    stub: MemberId,
    nodes: impl Iterator<Item = &'a TaskNode>,
) -> Vec<MemberId> {
    let objects = plan.created().map(|(_, object)| object);
    let stubs: Vec<&Object> = objects.filter(|it| it.is_cluster_operator()).collect();
    let mut found = deployments_beside(plan, stub, nodes);
    found.retain(|&id| {
        !stubs
            .iter()
            .any(|stub| is_named_after_stub(plan.object(id), stub))
    });
    found
}

/// The Deployments of `nodes` that are created in some cluster that also gets `stub`.
fn deployments_beside<'a>(
    plan: &Plan,
    stub: MemberId,
    nodes: impl Iterator<Item = &'a TaskNode>,
) -> Vec<MemberId> {
    let mut deployments = Vec::new();
    for &id in nodes.flat_map(|node| &node.members) {
        let member = &plan.members[id];
        if member.object.is(kind::DEPLOYMENT) && !member.is_tombstone && plan.coexist(id, stub) {
            deployments.push(id);
        }
    }
    deployments
}
