//! Services.
//!
//! Follows Kubernetes' `pkg/apis/core/validation/validation.go`.

use super::checks::{PROTOCOLS, unique_by};
use super::endpoints;
use super::field::FieldCursor;
use super::metadata;
use crate::kube::formats::address::{self, CIDR, IP};
use crate::kube::formats::{DNS_LABEL, DNS_SUBDOMAIN_WITH_DOT, PORT_NAME, QUALIFIED_NAME};

const TYPES: &[&str] = &["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"];
const TRAFFIC_POLICIES: &[&str] = &["Cluster", "Local"];
const ONLY_BALANCERS: &str = "unless type is LoadBalancer";

/// Follows `ValidateServiceCreate`.
pub fn service(root: FieldCursor) {
    let spec = root.at("spec");
    let ports = spec.at("ports");
    port_list(ports.distinct_by("name"));
    for port in ports.items() {
        port.at("targetPort")
            .unless_zero()
            .port()
            .matches(&PORT_NAME);
    }
    for number in ["port", "nodePort"] {
        let keyed = ports.items().filter_map(|port| {
            let field = port.at(number).unless_zero();
            Some(((field.int()?, port.at("protocol").text_or("TCP")?), field))
        });
        unique_by(keyed, "number and protocol");
    }
    spec.with("selector", metadata::labels);
    for address in spec.list("externalIPs") {
        endpoints::routable(address);
    }
    if spec
        .at("sessionAffinity")
        .one_of(&["None", "ClientIP"])
        .is("ClientIP")
    {
        spec.at("sessionAffinityConfig")
            .at("clientIP")
            .at("timeoutSeconds")
            .between(1, 86400);
    }
    spec.at("internalTrafficPolicy")
        .not_empty()
        .one_of(TRAFFIC_POLICIES);
    let distributions: &[&str] = if spec.since(34) {
        &["PreferClose", "PreferSameZone", "PreferSameNode"]
    } else {
        &["PreferClose"]
    };
    spec.at("trafficDistribution")
        .gated(31)
        .not_empty()
        .one_of(distributions);
    let annotations = root.at("metadata").at("annotations");
    topology_annotations(annotations);

    let Some(service_type) = spec
        .at("type")
        .one_of(TYPES)
        .text_or("ClusterIP")
        .filter(|service_type| TYPES.contains(service_type))
    else {
        return;
    };
    if service_type == "ExternalName" {
        external_name(spec);
    } else {
        cluster_ips(spec, service_type);
    }
    exposure(spec, service_type);
    load_balancer(
        spec,
        service_type,
        annotations.key("service.beta.kubernetes.io/load-balancer-source-ranges"),
    );
}

/// Shared with Endpoints.
pub fn port_list(ports: FieldCursor) {
    for port in ports.items() {
        let name = port.at("name").matches(&DNS_LABEL);
        name.fail_if(
            name.is_empty() && ports.count() > 1,
            "is required when there are several ports",
        );
        port.at("port").required().port();
        port.at("protocol").one_of(PROTOCOLS);
        port.at("appProtocol").not_empty().matches(&QUALIFIED_NAME);
    }
}

fn topology_annotations(annotations: FieldCursor) {
    let old = annotations.key("service.kubernetes.io/topology-aware-hints");
    let new = annotations.key("service.kubernetes.io/topology-mode");
    new.fail_if(
        old.is_set() && new.is_set() && old.text() != new.text(),
        "must agree with the topology-aware-hints annotation",
    );
}

fn external_name(spec: FieldCursor) {
    spec.at("externalName")
        .required()
        .matches(&DNS_SUBDOMAIN_WITH_DOT);
    for (_, field) in spec.among(&["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"]) {
        field.must_be_empty("when type is ExternalName");
    }
}

/// Follows `ValidateServiceClusterIPsRelatedFields`.
fn cluster_ips(spec: FieldCursor, service_type: &str) {
    let first = spec.at("clusterIP");
    let all = spec.at("clusterIPs").max_items(2);
    if first.is("None") {
        first.fail_if(
            service_type != "ClusterIP",
            format_args!("cannot be None when type is {service_type}"),
        );
        all.max_items(1);
    } else if first.text().is_some() {
        first.matches(&IP);
        spec.at("ports")
            .fail_if(spec.at("ports").is_empty(), "is required")
            .help("add a port, or set clusterIP: None");
    }
    if let Some(listed) = all.items().next().and_then(FieldCursor::text) {
        first.fail_if(
            first.is_not(listed),
            "must be set to the first of clusterIPs",
        );
    }
    let families = spec
        .at("ipFamilies")
        .all_one_of(&["IPv4", "IPv6"])
        .distinct();
    let policy = spec.at("ipFamilyPolicy").not_empty().one_of(&[
        "SingleStack",
        "PreferDualStack",
        "RequireDualStack",
    ]);
    let is_dual = families.count() > 1 || all.count() > 1;
    policy.fail_if(
        is_dual && policy.is("SingleStack"),
        "cannot be SingleStack with two families or addresses",
    );

    let addresses = [
        Some(first),
        all.items()
            .nth(1)
            .map(|second| second.required().matches(&IP)),
    ];
    let is_v6 = addresses.map(|field| Some(address::ip(field?.non_empty_text()?)?.is_ipv6()));
    all.fail_if(
        is_v6[0].is_some() && is_v6[0] == is_v6[1],
        "must hold one address of each family",
    );
    for (family, is_v6) in families.items().zip(is_v6) {
        let other = is_v6.map(|is_v6| if is_v6 { "IPv4" } else { "IPv6" });
        family.fail_if(
            other.is_some_and(|other| family.is(other)),
            "is not the family of the cluster IP",
        );
    }
}

fn exposure(spec: FieldCursor, service_type: &str) {
    for number in spec
        .list("ports")
        .map(|port| port.at("nodePort").unless_zero())
    {
        match service_type {
            "ClusterIP" => number.forbidden("unless type is NodePort or LoadBalancer"),
            "ExternalName" => {}
            _ => node_port(number),
        }
    }
    let policy = spec.at("externalTrafficPolicy");
    if matches!(service_type, "NodePort" | "LoadBalancer")
        || (service_type == "ClusterIP" && !spec.at("externalIPs").is_empty())
    {
        policy.one_of(TRAFFIC_POLICIES);
    } else {
        policy.must_be_empty("for a Service that cannot be reached from outside");
    }
    let health = spec.at("healthCheckNodePort").unless_zero();
    let is_taken = health.int().is_some()
        && spec
            .list("ports")
            .any(|port| port.at("nodePort").int() == health.int());
    health.fail_if(is_taken, "is the nodePort of one of the ports");
    if service_type == "LoadBalancer" && !policy.is_not("Local") {
        node_port(health);
    } else {
        health.forbidden("unless type is LoadBalancer and externalTrafficPolicy is Local");
    }
}

fn node_port(number: FieldCursor) {
    if number
        .port()
        .int()
        .is_some_and(|port| !(30000..=32767).contains(&port))
    {
        number
            .warn("is outside the default range for node ports, 30000 to 32767")
            .help("only a server with another --service-node-port-range takes it");
    }
}

fn load_balancer(spec: FieldCursor, service_type: &str, ranges_annotation: FieldCursor) {
    let ranges = spec.at("loadBalancerSourceRanges");
    if service_type != "LoadBalancer" {
        ranges.must_be_empty(ONLY_BALANCERS);
        ranges_annotation.forbidden(ONLY_BALANCERS);
        for (_, field) in spec.among(&["allocateLoadBalancerNodePorts", "loadBalancerClass"]) {
            field.forbidden(ONLY_BALANCERS);
        }
        return;
    }
    spec.at("loadBalancerClass")
        .not_empty()
        .matches(&QUALIFIED_NAME);
    for range in ranges.items() {
        range
            .only_if(!range.text().is_some_and(is_range))
            .required()
            .matches(&CIDR);
    }
    if let Some(text) = ranges_annotation
        .non_empty_text()
        .filter(|text| ranges.is_empty() && !text.trim().is_empty())
    {
        ranges_annotation.fail_if(
            !text.split(',').all(is_range),
            "must be CIDR ranges, separated by commas",
        );
    }
}

/// The server trims a source range before it parses it.
fn is_range(text: &str) -> bool {
    CIDR.accepts(text.trim())
}
