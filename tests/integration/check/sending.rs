//! Verdicts that depend on how an applier sends an object. Each is that of kubectl and
//! kube-apiserver 1.34.

use crate::common::objects::{core, crd, deployment, namespace, object, pod};
use crate::common::{Folder, expect};

fn in_shop(flags: &str, manifest: String, expected: &[&str]) {
    expect(
        flags,
        [("a.yaml", namespace("shop")), ("b.yaml", manifest)],
        expected,
    );
}

fn with_options(manifest: &str, options: &str) -> String {
    let annotations = format!("annotations: {{argocd.argoproj.io/sync-options: '{options}'}}");
    manifest.replacen("metadata: {", &format!("metadata: {{{annotations}, "), 1)
}

#[test]
fn a_fault_that_hangs_on_a_null_is_only_a_warning_for_kubectl() {
    let unknown = core("ConfigMap", "a", "colour: null");
    in_shop("", unknown.clone(), &["warning unknown-field b.yaml"]);
    in_shop(
        "--applier argocd",
        with_options(&unknown, "ServerSideApply=true"),
        &["error unknown-field b.yaml"],
    );

    let keyless = core(
        "Secret",
        "a",
        "type: kubernetes.io/tls, data: {tls.crt: a2V5, tls.key: null}",
    );
    in_shop("", keyless.clone(), &["warning invalid-value b.yaml"]);
    in_shop("--applier flux", keyless, &[]);

    in_shop(
        "",
        core("ConfigMap", "a", "colour: red, data: null"),
        &["error unknown-field b.yaml"],
    );
}

#[test]
fn server_side_apply_refuses_a_repeated_key() {
    for manifest in [
        deployment("api", "env: [{name: A}, {name: A}]", ""),
        deployment(
            "api",
            "ports: [{containerPort: 80}, {containerPort: 80, protocol: TCP}]",
            "",
        ),
        deployment("api", "", "imagePullSecrets: [{name: a}, {name: a}]"),
        pod("hostAliases: [{ip: 10.0.0.1}, {ip: 10.0.0.1}]"),
        core("ServiceAccount", "a", "secrets: [{name: a}, {name: a}]"),
        object(
            "v1",
            "ConfigMap",
            "name: a, namespace: shop, finalizers: [a.b/c, a.b/c]",
            "",
        ),
    ] {
        in_shop("--applier argocd", manifest.clone(), &[]);
        in_shop(
            "--applier argocd",
            with_options(&manifest, "ServerSideApply=true"),
            &["error invalid-value b.yaml"],
        );
        in_shop("--applier flux", manifest, &["error invalid-value b.yaml"]);
    }
    let both = deployment(
        "api",
        "ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]",
        "",
    );
    in_shop("--applier flux", both, &[]);
}

#[test]
fn server_side_apply_holds_a_null_to_its_type() {
    let fields = "{size: {type: string}, unit: {type: string, default: kg}, note: {type: string, nullable: true}}";
    let crd = crd("Cluster").replace("object}", &format!("object, properties: {fields}}}"));
    for (applier, field, expected) in [
        ("flux", "size", &["error schema b.yaml"][..]),
        ("flux", "unit", &[]),
        ("flux", "note", &[]),
        ("sequential", "size", &[]),
    ] {
        let cart = object(
            "shop.example.com/v1",
            "Cart",
            "name: main",
            &format!("{field}: null"),
        );
        expect(
            &format!("--applier {applier}"),
            [("a.yaml", crd.clone()), ("b.yaml", cart)],
            expected,
        );
    }
}

#[test]
fn a_sync_option_holds_only_for_its_own_object() {
    let large = |name| {
        core(
            "ConfigMap",
            name,
            &format!("data: {{text: {}}}", "a".repeat(300_000)),
        )
    };
    let folder = Folder::new([
        ("a.yaml", namespace("shop")),
        (
            "b.yaml",
            with_options(&large("one"), "ServerSideApply=true"),
        ),
        ("c.yaml", large("two")),
    ]);
    assert_eq!(
        folder.findings(&[".", "--applier", "argocd"]),
        ["warning invalid-value c.yaml"]
    );
}

#[test]
fn a_flaw_in_the_clusters_crd_does_not_stop_the_checks() {
    let crd = crd("Cluster").replace(
        "object}",
        "object, properties: {size: {type: integer, readOnly: true}}}",
    );
    let cart = object("shop.example.com/v1", "Cart", "name: main", "size: big");
    expect(
        "b.yaml --existing a.yaml",
        [("a.yaml", crd), ("b.yaml", cart)],
        &["error schema b.yaml"],
    );
}
