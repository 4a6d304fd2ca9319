//! What well-known controllers make of an object, so that nobody has to write it.

use super::{CONFIG_MAP, Key, Made, Placed, SECRET, SERVICE, text_or};
use crate::kube::manifest::CORE;
use crate::yaml::Node;

const SERVING_CERT: [&str; 2] =
    ["service.beta.openshift.io/serving-cert-secret-name", "service.alpha.openshift.io/serving-cert-secret-name"];

pub(super) fn by_controllers<'a>(Placed { object, namespace }: Placed<'a>) -> Vec<Made<'a>> {
    let mut made = Vec::new();
    if !object.built_in_versions.is_empty() && !matches!(object.kind.as_str(), "Service" | "Ingress") {
        return made;
    }
    let mut add = |(group, kind), namespace, name: &'a Node| {
        if !name.text().is_empty() {
            made.push(Made { key: Key { group, kind, namespace, name: name.text() }, span: name.span });
        }
    };
    let (spec, own_name) = (object.spec(), &object.metadata()["name"]);
    match (object.group.as_str(), object.kind.as_str()) {
        (CORE, "Service") => SERVING_CERT.iter().for_each(|key| add(SECRET, namespace, &object.annotations()[*key])),
        ("project.openshift.io", "Project" | "ProjectRequest") => add((CORE, "Namespace"), "", own_name),
        ("cloudcredential.openshift.io", "CredentialsRequest") => {
            add(SECRET, text_or(&spec["secretRef"]["namespace"], namespace), &spec["secretRef"]["name"]);
        }
        ("cert-manager.io" | "certmanager.k8s.io", "Certificate")
        | ("networking.internal.knative.dev", "Certificate") => {
            add(SECRET, namespace, &spec["secretName"]);
        }
        ("networking.k8s.io", "Ingress") if asks_for_certificate(object.annotations()) => {
            spec["tls"].items().iter().for_each(|tls| add(SECRET, namespace, &tls["secretName"]));
        }
        ("external-secrets.io", "ExternalSecret") => {
            add(SECRET, namespace, spec["target"].get("name").unwrap_or(own_name))
        }
        ("bitnami.com", "SealedSecret") | ("onepassword.com", "OnePasswordItem") => add(SECRET, namespace, own_name),
        ("secrets.hashicorp.com", _) => add(SECRET, namespace, &spec["destination"]["name"]),
        ("secrets-store.csi.x-k8s.io", "SecretProviderClass") => {
            spec["secretObjects"].items().iter().for_each(|secret| add(SECRET, namespace, &secret["secretName"]));
        }
        ("objectbucket.io", "ObjectBucketClaim") => {
            [SECRET, CONFIG_MAP].into_iter().for_each(|kind| add(kind, namespace, own_name))
        }
        ("serving.knative.dev", "Service") => add(SERVICE, namespace, own_name),
        _ => {}
    }
    made
}

fn asks_for_certificate(annotations: &Node) -> bool {
    ["cert-manager.io/issuer", "cert-manager.io/cluster-issuer", "kubernetes.io/tls-acme"]
        .iter()
        .any(|key| annotations.get(key).is_some())
}
