//! Follows `ValidateServiceUpdate` in Kubernetes' `pkg/apis/core/validation/validation.go`, after
//! `patchAllocatedValues` in `pkg/registry/core/service/storage/storage.go` has put back the
//! addresses that the update leaves out.

use crate::validate::update::change::FieldChange;
use crate::yaml::Node;

const HEADLESS: &str = "None";

pub fn service(spec: &FieldChange) {
    if holds_for_both(spec, |spec| spec["type"].text() != "ExternalName") {
        address(spec);
        // A headless Service with no selector has no address, and may have any family.
        let family = spec.at("ipFamilies").index(0);
        let is_free = address_of(spec.old) == HEADLESS;
        if !is_free && !family.old.is_null() && !family.new.is_null() {
            family.refuse("a Service keeps its primary IP family");
        }
    }
    if holds_for_both(spec, |spec| spec["type"].text() == "LoadBalancer") {
        spec.at("loadBalancerClass")
            .refuse("a load balancer keeps its class");
        let port = spec.at("healthCheckNodePort");
        if holds_for_both(spec, |spec| {
            spec["externalTrafficPolicy"].text() == "Local"
                && spec.get("healthCheckNodePort").is_some()
        }) {
            port.immutable();
        }
    }
}

/// The fields that only some types of Service have, each with those types.
const FIELDS_BY_TYPE: [(&str, &[&str]); 9] = [
    ("clusterIP", WITH_ADDRESS),
    ("clusterIPs", WITH_ADDRESS),
    ("ipFamilies", WITH_ADDRESS),
    ("ipFamilyPolicy", WITH_ADDRESS),
    ("internalTrafficPolicy", WITH_ADDRESS),
    ("externalTrafficPolicy", WITH_NODE_PORTS),
    ("allocateLoadBalancerNodePorts", &["LoadBalancer"]),
    ("healthCheckNodePort", &["LoadBalancer"]),
    ("loadBalancerClass", &["LoadBalancer"]),
];
const WITH_ADDRESS: &[&str] = &["ClusterIP", "NodePort", "LoadBalancer"];
const WITH_NODE_PORTS: &[&str] = &["NodePort", "LoadBalancer"];

/// Clears what the update leaves as it was, and the new type cannot have.
///
/// Follows `dropTypeDependentFields` in Kubernetes' `pkg/registry/core/service/strategy.go`.
pub fn drop_fields_of_old_type(old: &Node, new: &mut Node) {
    let new_type = new["type"].text().to_owned();
    for (field, types) in FIELDS_BY_TYPE {
        if !types.contains(&new_type.as_str()) && old[field] == new[field] {
            new.remove(field);
        }
    }
    let is_local = new["externalTrafficPolicy"].text() == "Local";
    if !is_local && old["healthCheckNodePort"] == new["healthCheckNodePort"] {
        new.remove("healthCheckNodePort");
    }
    if !WITH_NODE_PORTS.contains(&new_type.as_str())
        && let Some(ports) = new.get_mut("ports")
    {
        for port in ports.items_mut() {
            port.remove("nodePort");
        }
    }
}

fn holds_for_both(spec: &FieldChange, holds: impl Fn(&Node) -> bool) -> bool {
    holds(spec.old) && holds(spec.new)
}

/// Empty where the manifest leaves it to the server.
fn address_of(spec: &Node) -> &str {
    spec.get("clusterIP")
        .or(spec["clusterIPs"].items().first())
        .map_or("", Node::text)
}

fn address(spec: &FieldChange) {
    let field = spec.at(if spec.new.get("clusterIP").is_some() {
        "clusterIP"
    } else {
        "clusterIPs"
    });
    match (address_of(spec.old), address_of(spec.new)) {
        (HEADLESS, "" | HEADLESS) if spec.new["type"].text() != "ClusterIP" => {
            spec.at("type")
                .refuse("the live Service stays headless, which that type cannot be");
        }
        (old, new) if new.is_empty() || old == new => {}
        ("", new) if new != HEADLESS => {
            field.refuse_unless(
                "a Service keeps its address",
                Some("the cluster gave it that very address"),
            );
        }
        _ => field.refuse("a Service keeps its address"),
    }
}
