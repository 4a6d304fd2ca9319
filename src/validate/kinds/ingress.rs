//! Ingresses and their classes.
//!
//! Follows Kubernetes' `pkg/apis/networking/validation/validation.go`.

use super::field::FieldCursor;
use crate::kube::formats::address;
use crate::kube::formats::{
    ABSOLUTE_PATH, DNS_1035_LABEL, DNS_LABEL, DNS_SUBDOMAIN, DOMAIN_PATH, HOST_PATTERN,
    PATH_SEGMENT, PORT_NAME,
};

/// Follows `ValidateIngressCreate`.
pub fn ingress(root: FieldCursor) {
    let spec = root.at("spec");
    spec.fail_if(
        spec.at("rules").is_empty() && spec.at("defaultBackend").is_absent(),
        "must have rules or a defaultBackend",
    );
    spec.with("defaultBackend", backend);
    for item in spec.list("rules") {
        rule(item);
    }
    for tls in spec.list("tls") {
        tls.at("hosts").all_match(&HOST_PATTERN);
        tls.at("secretName").matches(&DNS_SUBDOMAIN);
    }
    let class = spec
        .at("ingressClassName")
        .not_empty()
        .matches(&DNS_SUBDOMAIN);
    let annotation = root
        .at("metadata")
        .at("annotations")
        .key("kubernetes.io/ingress.class");
    annotation
        .fail_if(
            annotation.is_set()
                && class
                    .non_empty_text()
                    .is_some_and(|name| annotation.is_not(name)),
            "differs from spec.ingressClassName",
        )
        .related(class, "the class")
        .help("remove the annotation");
}

fn rule(rule: FieldCursor) {
    let host = rule.at("host").matches(&HOST_PATTERN);
    host.fail_if(
        host.non_empty_text().and_then(address::ip).is_some(),
        "must be a DNS name, not an IP address",
    );
    if let Some(http) = rule.get("http") {
        for path in http.at("paths").required().items() {
            http_path(path);
        }
    }
}

/// Follows `validateHTTPIngressPath`.
fn http_path(entry: FieldCursor) {
    let kind = entry
        .at("pathType")
        .required_one_of(&["Exact", "Prefix", "ImplementationSpecific"]);
    let path = entry.at("path").matches(&ABSOLUTE_PATH);
    if kind.is("Exact") || kind.is("Prefix") {
        let text = path.required().text().unwrap_or_default();
        let inner = ["//", "/./", "/../", "%2f", "%2F"]
            .into_iter()
            .find(|part| text.contains(part));
        if let Some(part) = inner.or(["/..", "/."].into_iter().find(|end| text.ends_with(end))) {
            path.fail(format_args!(
                "cannot hold `{part}`, unless pathType is ImplementationSpecific"
            ));
        }
    }
    backend(entry.at("backend"));
}

/// Follows `validateIngressBackend`.
fn backend(backend: FieldCursor) {
    backend.exactly_one_of(&["service", "resource"]);
    backend.with("resource", typed_reference);
    let Some(service) = backend.get("service") else {
        return;
    };
    service.at("name").required().matches(&DNS_1035_LABEL);
    let port = service.at("port");
    let name = port.at("name").matches(&PORT_NAME);
    let number = port.at("number").unless_zero().port();
    port.fail_if(
        name.is_empty() && port.at("number").int_or(0) == Some(0),
        "must have a name or a number",
    );
    number
        .only_if(name.is_filled())
        .forbidden("together with a name");
}

fn typed_reference(reference: FieldCursor) {
    reference.at("apiGroup").not_empty().matches(&DNS_SUBDOMAIN);
    reference.at("kind").required().matches(&PATH_SEGMENT);
    reference.at("name").required().matches(&PATH_SEGMENT);
}

/// Follows `ValidateIngressClass`.
pub fn ingress_class(root: FieldCursor) {
    root.at("spec")
        .at("controller")
        .required()
        .matches(&DOMAIN_PATH)
        .max_bytes(250);
    let Some(parameters) = root.at("spec").get("parameters") else {
        return;
    };
    typed_reference(parameters);
    let namespace = parameters.at("namespace");
    match parameters
        .at("scope")
        .not_empty()
        .one_of(&["Cluster", "Namespace"])
        .text_or("Cluster")
    {
        Some("Namespace") => {
            namespace.required().matches(&DNS_LABEL);
        }
        Some("Cluster") => namespace.forbidden("unless scope is Namespace"),
        _ => {}
    }
}
