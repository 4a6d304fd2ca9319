//! OpenShift's Routes.
//!
//! Follows `validateRoute` in openshift/library-go's `pkg/route/validation/validation.go`.

use super::field::FieldCursor;
use crate::kube::formats::{ABSOLUTE_PATH, DNS_SUBDOMAIN};

pub fn route(root: FieldCursor) {
    let spec = root.at("spec");
    let host = spec.at("host").matches(&DNS_SUBDOMAIN);
    spec.at("subdomain").matches(&DNS_SUBDOMAIN);
    let path = spec.at("path").matches(&ABSOLUTE_PATH);
    backend(spec.at("to"));
    for item in spec.at("alternateBackends").max_items(3).items() {
        backend(item);
    }
    spec.with("port", |port| port.requires(&["targetPort"]));
    let wildcard = spec.at("wildcardPolicy").one_of(&["None", "Subdomain"]);
    host.fail_if(
        wildcard.is("Subdomain") && host.is_empty(),
        "is required when wildcardPolicy is Subdomain",
    );

    let Some(tls) = spec.get("tls") else { return };
    let insecure = tls
        .at("insecureEdgeTerminationPolicy")
        .one_of(&["None", "Allow", "Redirect"]);
    match tls
        .at("termination")
        .required_one_of(&["edge", "passthrough", "reencrypt"])
        .non_empty_text()
    {
        Some("passthrough") => {
            const WHEN: &str = "when termination is passthrough";
            path.must_be_empty(WHEN);
            insecure.fail_if(insecure.is("Allow"), format_args!("cannot be Allow {WHEN}"));
            for (_, pem) in tls.among(&[
                "certificate",
                "key",
                "caCertificate",
                "destinationCACertificate",
            ]) {
                pem.must_be_empty(WHEN);
            }
        }
        Some("edge") => tls
            .at("destinationCACertificate")
            .must_be_empty("when termination is edge"),
        _ => {}
    }
}

fn backend(backend: FieldCursor) {
    backend.at("name").required();
    backend.at("kind").one_of(&["Service"]);
    backend.at("weight").between(0, 256);
}
