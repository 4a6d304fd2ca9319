//! Order and presence under kubectl, file by file and at once.

use crate::common::objects::*;
use crate::common::{Folder, expect};

#[test]
fn many_objects_in_a_late_namespace_are_one_finding() {
    let folder = Folder::new([
        ("10.yaml", config_map("a") + &config_map("b")),
        ("20.yaml", config_map("c")),
        ("30.yaml", namespace("shop")),
    ]);
    let report = folder.json(&["."]);
    assert_eq!(report["summary"]["errors"], 1);
    assert_eq!(
        report["diagnostics"][0]["related"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
}

#[test]
fn a_prefix_that_causes_an_error_is_not_reported_twice() {
    expect(
        "",
        [
            ("99_ns.yaml", namespace("shop")),
            ("110_cm.yaml", config_map("a")),
        ],
        &["error namespace-order 110_cm.yaml"],
    );
}

#[test]
fn folders_have_prefixes_too() {
    expect(
        "",
        [
            ("2-ns/a.yaml", namespace("a")),
            ("10-ns/b.yaml", namespace("b")),
        ],
        &["warning index-prefix 2-ns/a.yaml"],
    );
    expect(
        "",
        [("01-z.yaml", namespace("a")), ("01_a.yaml", namespace("b"))],
        &["warning index-prefix 01_a.yaml"],
    );
    expect(
        "",
        [("1_a.yaml", namespace("a")), ("20-b.yaml", namespace("b"))],
        &[],
    );
}

#[test]
fn the_walk_enters_a_folder_before_a_longer_name() {
    expect(
        "",
        [
            ("a/ns.yaml", namespace("shop")),
            ("a-b.yaml", config_map("b")),
            ("a.yaml", config_map("a")),
        ],
        &[],
    );
}

#[test]
fn paths_are_applied_as_given_and_a_file_counts_once() {
    let files = || {
        [
            ("app.yaml", config_map("a")),
            ("setup/ns.yaml", namespace("shop")),
        ]
    };
    expect("", files(), &["error namespace-order app.yaml"]);
    expect("setup", files(), &[]);
}

#[test]
fn scope_comes_from_the_crd() {
    let files = |scope| {
        [
            ("1.yaml", crd(scope)),
            ("2.yaml", cart()),
            ("3.yaml", namespace("shop")),
        ]
    };
    expect("", files("Cluster"), &[]);
    expect("", files("Namespaced"), &["error namespace-order 2.yaml"]);
    // With no CRD, the scope is not known, so there is no proof.
    expect(
        "",
        [("2.yaml", cart()), ("3.yaml", namespace("shop"))],
        &[
            "warning unknown-kind 2.yaml",
            "warning namespace-order 2.yaml",
        ],
    );
}

#[test]
fn one_run_of_kubectl_takes_a_split_and_not_a_rename() {
    let folder = Folder::new([("1.yaml", crd("Cluster")), ("2.yaml", cart())]);
    assert!(folder.findings(&["."]).is_empty());
    let found = &folder.json(&["--applier", "kubectl", "."])["diagnostics"][0];
    assert_eq!(found["rule"], "crd-order");
    assert!(found["help"].as_str().unwrap().contains("split"));
}

#[test]
fn kinds_are_matched_by_group_kind_and_served_version() {
    for (from, to, severity) in [
        ("/v1", "/v2", "error"),
        ("Cart", "cart", "error"),
        ("Cart", "Card", "warning"),
        ("shop.ex", "shops.ex", "warning"),
    ] {
        expect(
            "",
            [
                ("1.yaml", namespace("shop") + &crd("Cluster")),
                ("2.yaml", cart().replace(from, to)),
            ],
            &[&format!("{severity} unknown-kind 2.yaml")],
        );
    }
    for (api_version, kind) in [
        ("app/v1", "Deployment"),
        ("v1", "Deployment"),
        ("apps/v2", "Deployment"),
        ("apps/v1", "Deploymnet"),
    ] {
        expect(
            "",
            [("a.yaml", object(api_version, kind, "name: a", ""))],
            &["error unknown-kind a.yaml"],
        );
    }
}

#[test]
fn a_faulty_provider_causes_no_cascade() {
    let old = crd("Cluster").replace("k8s.io/v1", "k8s.io/v1beta1");
    expect(
        "",
        [("1.yaml", old), ("2.yaml", cart())],
        &["error removed-api 1.yaml"],
    );
    expect(
        "",
        [
            ("1.yaml", namespace("shop").replace("}\n", "\n")),
            ("2.yaml", config_map("a")),
        ],
        &["error yaml-syntax 1.yaml"],
    );
    expect(
        "",
        [("1.YAML", namespace("shop")), ("2.yaml", config_map("a"))],
        &["warning never-applied 1.YAML"],
    );
}

#[test]
fn lists_are_expanded_in_order() {
    let typed =
        "apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: a, namespace: shop}\n"
            .to_owned();
    expect(
        "",
        [("1.yaml", typed), ("2.yaml", namespace("shop"))],
        &["error namespace-order 1.yaml"],
    );
    let nested = "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: List, items: []}\n"
        .to_owned();
    expect("", [("1.yaml", nested)], &["error invalid-manifest 1.yaml"]);
}

#[test]
fn existing_objects_provide_and_are_not_linted() {
    let dump = crd("Namespaced") + &core("ConfigMap", "Not_Valid", "");
    expect(
        "--existing dump.yaml set",
        [
            ("dump.yaml", dump),
            ("set/1.yaml", cart()),
            ("set/2.yaml", namespace("shop")),
        ],
        &[],
    );
}

#[test]
fn the_platform_decides_what_a_cluster_has() {
    let files = || {
        [(
            "a.yaml",
            config_map("a").replace("shop", "openshift-monitoring"),
        )]
    };
    expect("", files(), &[]);
    expect(
        "--platform kubernetes",
        files(),
        &["warning missing-namespace a.yaml"],
    );
}

#[test]
fn the_target_version_decides_what_is_removed() {
    let files = || {
        [(
            "a.yaml",
            object(
                "flowcontrol.apiserver.k8s.io/v1beta3",
                "PriorityLevelConfiguration",
                "name: a",
                "spec: {type: Limited, limited: {limitResponse: {type: Reject}}}",
            ),
        )]
    };
    expect(
        "--kubernetes-version 1.31",
        files(),
        &["warning deprecated-api a.yaml"],
    );
    expect(
        "--kubernetes-version 1.32",
        files(),
        &["error removed-api a.yaml"],
    );
}

#[test]
fn sops_values_are_unknown() {
    let secret = "data: {key: 'ENC[AES256_GCM,data:AA==,type:str]'}, sops: {mac: 'ENC[AES256_GCM,data:AA==]', version: 3.9.0}";
    expect(
        "",
        [("a.yaml", namespace("shop") + &core("Secret", "a", secret))],
        &[],
    );
    expect(
        "",
        [(
            "a.yaml",
            namespace("shop") + &core("Secret", "a", "data: {key: 'not base64'}"),
        )],
        &["error schema a.yaml"],
    );
}

#[test]
fn an_empty_account_name_falls_back_on_the_old_field() {
    let files = [
        ("a.yaml", namespace("shop")),
        (
            "b.yaml",
            pod("serviceAccountName: '', serviceAccount: probe"),
        ),
        ("c.yaml", core("ServiceAccount", "probe", "")),
    ];
    expect("", files, &["error reference-order b.yaml"]);
}
