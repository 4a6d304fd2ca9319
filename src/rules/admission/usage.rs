//! How much of a quota's resources an object takes. All amounts are in thousandths.
//!
//! Follows the evaluators in Kubernetes' `pkg/quota/v1/evaluator/core`, and `PodRequests` in
//! k8s.io/component-helpers.

use crate::kube::formats::quantity::{self, UNIT};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::needs;
use crate::yaml::Node;

const CLASS_INFIX: &str = ".storageclass.storage.k8s.io/";

/// A claim itself, or the templates of a StatefulSet.
pub fn claims(object: &Object) -> &[Node] {
    match object.group_kind() {
        kind::PERSISTENT_VOLUME_CLAIM => std::slice::from_ref(&object.root),
        kind::STATEFUL_SET => object.spec()["volumeClaimTemplates"].items(),
        _ => &[],
    }
}

/// Whether an amount is a placeholder, or no quantity at all.
pub fn has_unknown_amounts(pod_spec: &Node) -> bool {
    let lists = needs::containers(pod_spec).flat_map(|container| container["resources"].entries());
    lists
        .flat_map(|list| list.value.entries())
        .any(|entry| quantity::of(&entry.value).is_none())
}

/// The most that the containers hold at one time, under `requests` or `limits`. None if none of
/// them names the resource.
pub fn of_pod(spec: &Node, list: &str, name: &str) -> Option<i128> {
    let amount = |holder: &Node| quantity::of(&holder["resources"][list][name]);
    if let Some(for_all) = amount(spec) {
        return Some(for_all);
    }
    needs::containers(spec).find_map(amount)?;
    let mut sidecars = 0_i128;
    let mut peak = 0;
    for container in spec["initContainers"].items() {
        let with_sidecars = sidecars.saturating_add(amount(container).unwrap_or(0));
        peak = peak.max(with_sidecars);
        if container["restartPolicy"].text() == "Always" {
            sidecars = with_sidecars;
        }
    }
    Some(
        peak.max(
            spec["containers"]
                .items()
                .iter()
                .filter_map(amount)
                .fold(sidecars, i128::saturating_add),
        ),
    )
}

/// How much of a quota's resource one Pod of a workload takes, together with the claims that are
/// made for it.
pub fn of_replica(pod: &Node, claims: &[Node], resource: &str) -> i128 {
    match compute_resource(resource) {
        Some((list, name)) => of_pod(&pod["spec"], list, name).unwrap_or(0),
        None if counts(resource, "", "pods") => UNIT,
        None => claims
            .iter()
            .map(|claim| of_claim(claim, resource))
            .fold(0, i128::saturating_add),
    }
}

/// The list and the name of a container's resource that a quota's resource stands for.
pub fn compute_resource(resource: &str) -> Option<(&'static str, &str)> {
    match resource.split_once('.') {
        Some(("requests", name)) if name != "storage" => Some(("requests", name)),
        Some(("limits", name @ ("cpu" | "memory" | "ephemeral-storage"))) => Some(("limits", name)),
        _ if matches!(resource, "cpu" | "memory" | "ephemeral-storage")
            || resource.starts_with("hugepages-") =>
        {
            Some(("requests", resource))
        }
        _ => None,
    }
}

/// Whether the resource is the number of objects of this kind.
pub fn counts(resource: &str, group: &str, plural: &str) -> bool {
    const WITH_SHORT_NAME: [&str; 7] = [
        "configmaps",
        "persistentvolumeclaims",
        "pods",
        "replicationcontrollers",
        "resourcequotas",
        "secrets",
        "services",
    ];
    match resource.strip_prefix("count/") {
        Some(name) => name.split_once('.').unwrap_or((name, "")) == (plural, group),
        None => group.is_empty() && resource == plural && WITH_SHORT_NAME.contains(&plural),
    }
}

pub fn of_claim(claim: &Node, resource: &str) -> i128 {
    let spec = &claim["spec"];
    let resource = match resource.split_once(CLASS_INFIX) {
        Some((class, resource)) if class == spec["storageClassName"].text() => resource,
        _ => resource,
    };
    match resource {
        "requests.storage" => quantity::of(&spec["resources"]["requests"]["storage"]).unwrap_or(0),
        _ if counts(resource, "", "persistentvolumeclaims") => UNIT,
        _ => 0,
    }
}

pub fn of_service(spec: &Node, resource: &str) -> i128 {
    let ports = spec["ports"].items();
    let count = match (resource, spec["type"].text()) {
        ("services.loadbalancers", "LoadBalancer") => 1,
        ("services.nodeports", "LoadBalancer")
            if spec["allocateLoadBalancerNodePorts"].as_bool() == Some(false) =>
        {
            ports
                .iter()
                .filter(|port| port["nodePort"].as_int().is_some_and(|number| number != 0))
                .count()
        }
        ("services.nodeports", "NodePort" | "LoadBalancer") => ports.len(),
        _ => 0,
    };
    count as i128 * UNIT
}

/// Whether a quota with scopes covers the Pod. One with a scope that is not known here does not.
pub fn is_in_scope(quota: &Node, pod: &Node) -> bool {
    let spec = &pod["spec"];
    let terms = quota["scopeSelector"]["matchExpressions"].items();
    quota["scopes"]
        .items()
        .iter()
        .all(|scope| scope_holds(spec, scope.text(), scope))
        && terms
            .iter()
            .all(|term| scope_holds(spec, term["scopeName"].text(), term))
}

/// Whether a Pod's spec is in one scope. `term` has the operator and the values, if the scope comes
/// with any.
fn scope_holds(spec: &Node, scope: &str, term: &Node) -> bool {
    let class = spec["priorityClassName"].text();
    let is_listed = term["values"]
        .items()
        .iter()
        .any(|value| value.text() == class);
    match (scope, term["operator"].text()) {
        ("BestEffort", _) => is_best_effort(spec),
        ("NotBestEffort", _) => !is_best_effort(spec),
        ("Terminating", _) => spec.get("activeDeadlineSeconds").is_some(),
        ("NotTerminating", _) => spec.get("activeDeadlineSeconds").is_none(),
        ("PriorityClass", "In") => is_listed,
        ("PriorityClass", "NotIn") => !is_listed,
        ("PriorityClass", "DoesNotExist") => class.is_empty(),
        ("PriorityClass", _) => !class.is_empty(),
        _ => false,
    }
}

fn is_best_effort(spec: &Node) -> bool {
    let mut amounts = ["requests", "limits"]
        .into_iter()
        .flat_map(|list| ["cpu", "memory"].map(|name| of_pod(spec, list, name)));
    amounts.all(|amount| amount.unwrap_or(0) == 0)
}
