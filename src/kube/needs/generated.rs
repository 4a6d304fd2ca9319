//! The objects that well-known controllers generate from another, such as the Secret of a Certificate.

use super::{AppliedObject, Generated, Key, text_or};
use crate::kube::kind;
use crate::kube::manifest::CORE;
use crate::yaml::Node;

const SERVING_CERT: [&str; 2] =
    ["service.beta.openshift.io/serving-cert-secret-name", "service.alpha.openshift.io/serving-cert-secret-name"];

pub(super) fn by_controllers<'a>(AppliedObject { object, namespace }: AppliedObject<'a>) -> Vec<Generated<'a>> {
    let mut generated = Vec::new();
    if !object.built_in_versions.is_empty() && !matches!(object.group_kind(), kind::SERVICE | kind::INGRESS) {
        return generated;
    }
    let mut add = |kind, namespace, name: &'a Node| {
        if !name.text().is_empty() {
            generated.push(Generated { key: Key::new(kind, namespace, name.text()), span: name.span });
        }
    };
    let (spec, own_name) = (object.spec(), &object.metadata()["name"]);
    match (object.group.as_str(), object.kind.as_str()) {
        (CORE, "Service") => {
            SERVING_CERT.iter().for_each(|key| add(kind::SECRET, namespace, &object.annotations()[*key]))
        }
        ("project.openshift.io", "Project" | "ProjectRequest") => add(kind::NAMESPACE, "", own_name),
        ("cloudcredential.openshift.io", "CredentialsRequest") => {
            add(kind::SECRET, text_or(&spec["secretRef"]["namespace"], namespace), &spec["secretRef"]["name"]);
        }
        ("cert-manager.io" | "certmanager.k8s.io", "Certificate")
        | ("networking.internal.knative.dev", "Certificate") => {
            add(kind::SECRET, namespace, &spec["secretName"]);
        }
        ("networking.k8s.io", "Ingress") if asks_for_certificate(object.annotations()) => {
            spec["tls"].items().iter().for_each(|tls| add(kind::SECRET, namespace, &tls["secretName"]));
        }
        ("external-secrets.io", "ExternalSecret") => {
            add(kind::SECRET, namespace, spec["target"].get("name").unwrap_or(own_name))
        }
        ("bitnami.com", "SealedSecret") | ("onepassword.com", "OnePasswordItem") => {
            add(kind::SECRET, namespace, own_name)
        }
        ("secrets.hashicorp.com", _) => add(kind::SECRET, namespace, &spec["destination"]["name"]),
        ("secrets-store.csi.x-k8s.io", "SecretProviderClass") => {
            spec["secretObjects"].items().iter().for_each(|secret| add(kind::SECRET, namespace, &secret["secretName"]));
        }
        ("objectbucket.io", "ObjectBucketClaim") => {
            [kind::SECRET, kind::CONFIG_MAP].into_iter().for_each(|kind| add(kind, namespace, own_name))
        }
        ("serving.knative.dev", "Service") => add(kind::SERVICE, namespace, own_name),
        _ => {}
    }
    generated
}

fn asks_for_certificate(annotations: &Node) -> bool {
    ["cert-manager.io/issuer", "cert-manager.io/cluster-issuer", "kubernetes.io/tls-acme"]
        .iter()
        .any(|key| annotations.get(key).is_some())
}
