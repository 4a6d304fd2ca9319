//! OLM bundles, and install modes.

use super::sets;
use crate::common::objects::*;
use crate::common::{Folder, expect};

const CSV: &str = r#"apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: shop.v1.0.0
  namespace: placeholder
  annotations:
    alm-examples: '[{"apiVersion": "shop.example.com/v1", "kind": "Cart", "metadata": {"name": "a"}}]'
spec:
  installModes: [{type: OwnNamespace, supported: false}, {type: AllNamespaces, supported: true}]
  customresourcedefinitions:
    owned: [{name: carts.shop.example.com, version: v1, kind: Cart}]
  webhookdefinitions:
  - {type: ValidatingAdmissionWebhook, deploymentName: manager, rules: [{apiGroups: [apps]}]}
  - {type: ConversionWebhook, deploymentName: manager, conversionCRDs: [carts.shop.example.com]}
  install:
    strategy: deployment
    spec:
      permissions:
      - {serviceAccountName: manager, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
      deployments:
      - name: manager
        spec:
          selector: {matchLabels: {app: shop}}
          template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: main, image: shop}]}}
"#;

fn bundle(csv: &str) -> Folder {
    Folder::new([
        ("bundle/manifests/csv.yaml", csv.to_owned()),
        ("bundle/manifests/z_crd.yaml", crd("Namespaced")),
        (
            "bundle/manifests/binding.yaml",
            binding("view", "view", "manager"),
        ),
        (
            "bundle/metadata/annotations.yaml",
            "annotations: {}\n".to_owned(),
        ),
    ])
}

#[test]
fn a_sound_bundle_is_quiet_however_it_is_named() {
    let folder = bundle(CSV);
    assert_eq!(sets(&folder), ["olm [bundle/manifests]"]);
    for arguments in [&[][..], &["bundle"], &["bundle/manifests"]] {
        assert_eq!(folder.findings(arguments), [""; 0], "{arguments:?}");
    }
}

#[test]
fn each_part_of_a_csv_is_checked() {
    for (old, new, expected) in [
        ("version: v1,", "version: v2,", "error olm-bundle"),
        ("kind: Cart}", "kind: Kart}", "error olm-bundle"),
        (
            "owned: [",
            "owned: [{name: tills.shop.example.com, version: v1, kind: Till}, ",
            "error olm-bundle",
        ),
        (
            "Webhook, deploymentName: manager, rules",
            "Webhook, deploymentName: other, rules",
            "error olm-bundle",
        ),
        ("apiGroups: [apps]", "apiGroups: ['*']", "error olm-bundle"),
        (
            "conversionCRDs: [carts",
            "conversionCRDs: [tills",
            "error olm-bundle",
        ),
        ("supported: false", "supported: true", "error olm-bundle"),
        (
            "matchLabels: {app: shop}",
            "matchLabels: {app: other}",
            "error invalid-value",
        ),
        (
            "image: shop",
            "image: shop, port: 1",
            "warning unknown-field",
        ),
        ("verbs: [get]", "verbs: []", "error invalid-value"),
        (
            r#"{"name": "a"}"#,
            r#"{"name": "a"}, "size": 1"#,
            "warning unknown-field",
        ),
        ("example.com/v1\"", "example.com/v2\"", "warning olm-bundle"),
        ("}}]'", "}},]'", "warning olm-bundle"),
    ] {
        assert!(CSV.contains(old), "{old}");
        assert_eq!(
            bundle(&CSV.replace(old, new)).findings(&[]),
            [format!("{expected} bundle/manifests/csv.yaml")],
            "{new}"
        );
    }
}

#[test]
fn an_operator_group_must_ask_for_a_mode_that_the_operator_has() {
    let package = "status: {catalogSource: redhat-operators, defaultChannel: a, channels: [{name: a, currentCSVDesc: \
                   {installModes: [{type: AllNamespaces, supported: true}, {type: OwnNamespace, supported: false}]}}]}";
    let package = object(
        "packages.operators.coreos.com/v1",
        "PackageManifest",
        "name: shop",
        package,
    );
    let with = |dump: &str, targets: &str| {
        let spec =
            "spec: {name: shop, source: redhat-operators, sourceNamespace: openshift-marketplace}";
        let subscription = object(
            "operators.coreos.com/v1alpha1",
            "Subscription",
            "name: a, namespace: shop",
            spec,
        );
        let group = object(
            "operators.coreos.com/v1",
            "OperatorGroup",
            "name: a, namespace: shop",
            &format!("spec: {{{targets}}}"),
        );
        [
            ("dump.yaml", dump.to_owned()),
            ("a.yaml", namespace("shop") + &group + &subscription),
        ]
    };
    let flags = "a.yaml --existing dump.yaml";
    expect(flags, with(&package, ""), &[]);
    expect(
        flags,
        with(&package, "targetNamespaces: [shop]"),
        &["error olm-subscription a.yaml"],
    );
    expect(
        flags,
        with(CSV, "targetNamespaces: [shop]"),
        &["warning olm-subscription a.yaml"],
    );
}

#[test]
#[ignore = "needs git"]
fn an_upgrade_may_not_change_the_selector_of_a_deployment() {
    let folder = bundle(CSV);
    folder.commit_as_first();
    let relabelled = CSV.replace("app: shop", "app: store");
    let next = relabelled.replace("v1.0.0", "v1.1.0");
    for (csv, severity) in [
        (&next, "error"),
        (&relabelled, "warning"),
        (
            &next
                .replace("Name: manager", "Name: next")
                .replace("- name: manager", "- name: next"),
            "",
        ),
    ] {
        folder.write("bundle/manifests/csv.yaml", csv);
        let mut found = folder.findings(&["--since", "HEAD"]);
        found.retain(|it| it.contains("update-refused"));
        let first_word = found.first().and_then(|it| it.split(' ').next());
        assert_eq!(first_word.unwrap_or_default(), severity, "{csv}");
    }
}

#[test]
fn a_subscription_is_held_to_the_packages_of_its_catalog() {
    let package = object(
        "packages.operators.coreos.com/v1",
        "PackageManifest",
        "name: shop, namespace: openshift-marketplace",
        "status: {catalogSource: redhat-operators, channels: [{name: stable}]}",
    );
    for (spec, expected) in [
        ("source: redhat-operators, name: shop, channel: stable", ""),
        (
            "source: redhat-operators, name: shop, channel: fast",
            "error olm-subscription a.yaml",
        ),
        (
            "source: redhat-operators, name: shoop",
            "warning olm-subscription a.yaml",
        ),
        ("source: community-operators, name: other", ""),
    ] {
        let subscription = object(
            "operators.coreos.com/v1alpha1",
            "Subscription",
            "name: shop, namespace: openshift-operators",
            &format!("spec: {{sourceNamespace: openshift-marketplace, {spec}}}"),
        );
        let folder = Folder::new([("a.yaml", &subscription), ("packages.yaml", &package)]);
        let found = folder.findings(&["--existing", "packages.yaml", "a.yaml"]);
        assert_eq!(found.join("\n"), expected, "{spec}");
    }
}
