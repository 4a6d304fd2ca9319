//! The Secrets that a controller generates for a built-in object, because an annotation asks for
//! them.

use super::{AppliedObject, GeneratedObject, Key};
use crate::kube::kind;
use crate::yaml::Node;

/// OpenShift's service CA reads these on a Service.
const SERVING_CERT: [&str; 2] = [
    "service.beta.openshift.io/serving-cert-secret-name",
    "service.alpha.openshift.io/serving-cert-secret-name",
];

/// cert-manager reads these on an Ingress.
const ISSUER: [&str; 3] = [
    "cert-manager.io/issuer",
    "cert-manager.io/cluster-issuer",
    "kubernetes.io/tls-acme",
];

pub(super) fn by_annotations(
    AppliedObject { object, namespace }: AppliedObject<'_>,
) -> Vec<GeneratedObject<'_>> {
    let names: Vec<&Node> = match object.group_kind() {
        kind::SERVICE => SERVING_CERT
            .iter()
            .filter_map(|key| object.annotations().get(key))
            .collect(),
        kind::INGRESS
            if ISSUER
                .iter()
                .any(|key| object.annotations().get(key).is_some()) =>
        {
            object.spec()["tls"]
                .items()
                .iter()
                .map(|tls| &tls["secretName"])
                .collect()
        }
        _ => Vec::new(),
    };
    let named = names.into_iter().filter(|name| !name.text().is_empty());
    named
        .map(|name| GeneratedObject {
            key: Key::new(kind::SECRET, namespace, name.text()),
            span: name.span,
        })
        .collect()
}
