//! Which missing objects a chart that is not fetched explains.

use crate::common::NONE;
use crate::common::gitops::{flux_app, unfetched_release};
use crate::common::objects::*;

const MISSING: [&str; 1] = ["warning missing-reference app/all.yaml"];

fn claim(name: &str) -> String {
    let spec = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    core("PersistentVolumeClaim", name, spec)
}

fn reads_secret(name: &str) -> String {
    deployment(
        "till",
        &format!("envFrom: [{{secretRef: {{name: {name}}}}}]"),
        "",
    )
}

fn findings_beside(chart: &str, values: &str, manifests: &str) -> Vec<String> {
    let release = unfetched_release(chart, "shop", &format!("values: {{{values}}}"));
    flux_app("", &(release + manifests)).findings(&[])
}

#[test]
fn a_chart_explains_what_is_named_after_it_or_its_values() {
    let written = core("Secret", "unrelated", "");
    for (chart, values, name) in [
        ("ledger", "", "ledger-password"),
        ("argo-cd", "", "argocd-secret"),
        ("ledger", "fullnameOverride: books", "books-password"),
        ("cilium", "hubble: {enabled: true}", "hubble-certs"),
        (
            "ledger",
            "extraObjects: [\"kind: Secret\\nname: till-env\"]",
            "till-env",
        ),
    ] {
        let manifests = reads_secret(name) + &written;
        assert_eq!(findings_beside(chart, values, &manifests), NONE, "{name}");
        assert_eq!(findings_beside("wiki", "", &manifests), MISSING, "{name}");
    }
}

#[test]
fn it_explains_any_name_unless_the_repository_writes_such_objects() {
    assert_eq!(findings_beside("wiki", "", &reads_secret("password")), NONE);
    assert_eq!(
        findings_beside("wiki", "", &reads_secret("till-env")),
        MISSING
    );
}

#[test]
fn a_name_that_its_values_only_refer_to_is_not_its_own() {
    let values = "envFrom: [{secretRef: {name: till-env, optional: true}}]";
    assert_eq!(
        findings_beside("wiki", values, &reads_secret("till-env")),
        MISSING
    );
}

#[test]
fn an_operators_chart_makes_no_store_unless_its_values_say_so() {
    let api = "external-secrets.io/v1";
    let store = object(
        api,
        "ClusterSecretStore",
        "name: vault-central",
        "spec: {provider: {fake: {data: []}}}",
    );
    let spec = "spec: {secretStoreRef: {kind: ClusterSecretStore, name: vault}, dataFrom: [{extract: {key: a}}]}";
    let manifests = store + &object(api, "ExternalSecret", "name: a, namespace: shop", spec);
    let is_reported =
        |values| findings_beside("vault", values, &manifests).contains(&MISSING[0].to_owned());
    assert!(is_reported(""));
    assert!(!is_reported("clusterSecretStore: {create: true}"));
}

#[test]
fn a_chart_does_not_make_what_its_values_call_existing() {
    let other = claim("receipts");
    assert_eq!(
        findings_beside("wiki", "disk: {existingClaim: wiki}", &other),
        MISSING
    );
    assert_eq!(
        findings_beside("wiki", "disk: {existingClaim: receipts}", &other),
        NONE
    );
    let secret = core("Secret", "unrelated", "");
    let refers = "envFrom: [{secretRef: {name: wiki-login}}]";
    assert_eq!(findings_beside("wiki", refers, &secret), MISSING);
    assert_eq!(
        findings_beside(
            "wiki",
            &format!("{refers}, secrets: {{login: {{}}}}"),
            &secret
        ),
        NONE
    );
}
