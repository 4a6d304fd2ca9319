//! Traffic that goes nowhere.

use super::applied;
use crate::common::objects::*;
use crate::common::{Folder, NONE};

const API: &str = "gateway.networking.k8s.io/v1";

#[test]
fn an_ingress_names_a_port_of_its_service() {
    let to = |port: &str| {
        let spec =
            format!("spec: {{defaultBackend: {{service: {{name: web, port: {{{port}}}}}}}}}");
        applied(&[
            &service("web"),
            &object(
                "networking.k8s.io/v1",
                "Ingress",
                "name: web, namespace: shop",
                &spec,
            ),
        ])
    };
    assert_eq!(to("number: 443"), NONE);
    assert_eq!(to("number: 80"), ["warning broken-route 2"]);
    assert_eq!(to("name: https"), ["warning broken-route 2"]);
}

/// A Gateway and a Service in the namespace `edge`, and in another set a route in `shop`.
fn site() -> Folder {
    let listener = "{name: web, port: 80, protocol: HTTP, hostname: '*.example.com', allowedRoutes: {namespaces: {from: All}}}";
    let gateway = object(
        API,
        "Gateway",
        "name: main, namespace: edge",
        &format!("spec: {{gatewayClassName: a, listeners: [{listener}]}}"),
    );
    let spec = "spec: {parentRefs: [{name: main, namespace: edge, sectionName: web}], hostnames: [a.example.com], \
                rules: [{backendRefs: [{name: api, namespace: edge, port: 443}]}]}";
    let grant = "spec: {from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: shop}], to: [{group: '', kind: Service}]}";
    let grant = object(
        "gateway.networking.k8s.io/v1beta1",
        "ReferenceGrant",
        "name: a, namespace: edge",
        grant,
    );
    Folder::new([
        (
            ".kubeorder.yaml",
            "version: 1\nexisting: [{kind: CustomResourceDefinition, name: '*'}]\n".to_owned(),
        ),
        (
            "edge/a.yaml",
            namespace("edge") + &gateway + &service("api").replace("shop", "edge") + &grant,
        ),
        (
            "shop/a.yaml",
            namespace("shop") + &object(API, "HTTPRoute", "name: a, namespace: shop", spec),
        ),
    ])
}

#[test]
fn a_route_needs_a_listener_that_admits_it_and_a_backend_that_it_may_use() {
    assert_eq!(site().findings(&[]), NONE);
    for (file, old, new, says) in [
        (
            "shop",
            "sectionName: web",
            "sectionName: www",
            "has no such listener",
        ),
        (
            "shop",
            "a.example.com",
            "example.com",
            "has no listener for its hostnames",
        ),
        ("shop", "port: 443", "port: 80", "has no such port"),
        (
            "shop",
            "name: api",
            "name: other",
            "points at Service edge/other",
        ),
        (
            "edge",
            "from: All",
            "from: Same",
            "admits no route from namespace shop",
        ),
        (
            "edge",
            "from: All",
            "from: Selector, selector: {matchLabels: {a: b}}",
            "admits no route from namespace shop",
        ),
        (
            "edge",
            "protocol: HTTP",
            "protocol: TLS",
            "has no listener for a HTTPRoute",
        ),
        (
            "edge",
            "namespace: shop",
            "namespace: other",
            "no ReferenceGrant",
        ),
    ] {
        let folder = site();
        folder.replace(&format!("{file}/a.yaml"), old, new);
        // A missing object in another namespace is reported where the set makes that namespace.
        let report = folder.json(if new == "name: other" {
            &["edge", "shop"]
        } else {
            &[]
        });
        let found = report["diagnostics"].as_array().unwrap();
        assert!(
            found.len() == 1 && found[0]["message"].as_str().unwrap().contains(says),
            "{new}: {found:#?}"
        );
    }
}

#[test]
fn a_selector_is_reported_only_for_a_near_miss() {
    let selecting = |name: &str, selector: &str| {
        let service = core(
            "Service",
            name,
            &format!("spec: {{selector: {{{selector}}}, ports: [{{port: 80}}]}}"),
        );
        applied(&[&deployment("checkout-1", "", ""), &service])
    };
    for (name, selector) in [
        ("a", "app: chekout-1"),
        ("a", "apps: checkout-1"),
        ("checkout-1", "app: other"),
    ] {
        assert_eq!(
            selecting(name, selector),
            ["warning broken-route 2"],
            "{selector}"
        );
    }
    for selector in [
        "app: checkout-1",
        "app: checkout-2",
        "app: other",
        "app: checkout-1, role: primary",
    ] {
        assert_eq!(selecting("a", selector), NONE, "{selector}");
    }
}
