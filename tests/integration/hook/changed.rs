//! `--changed` checks the sets that the files reach, and builds no others.

use crate::common::gitops::{application, kustomization, repository, settings};
use crate::common::objects::{self, CHART, NAMESPACE};
use crate::common::{Folder, NONE};

#[test]
fn a_deleted_folder_stops_the_hook() {
    let owners = kustomization("shop", "apps/shop", "") + &kustomization("web", "apps/web", "");
    let folder = repository(&[
        ("cluster/all.yaml", &owners),
        ("apps/shop/a.yaml", &settings("a")),
        ("apps/web/a.yaml", &settings("b")),
    ]);
    folder.git("rm -rq apps/shop");
    assert_eq!(
        folder.findings(&["--changed"]),
        ["error missing-reference cluster/all.yaml"]
    );
}

#[cfg(unix)]
#[test]
#[ignore = "needs kustomize"]
fn of_the_overlays_of_one_base_only_those_of_the_changed_namespace_are_built() {
    let folder = repository(&[
        ("base/kustomization.yaml", "resources: [a.yaml]"),
        ("base/a.yaml", &settings("a")),
    ]);
    let overlay = |namespace: &str, rest: &str| {
        format!("resources: [../../base]\nnamespace: {namespace}\n{rest}")
    };
    for namespace in ["shop", "shop-2", "depot"] {
        folder.write(
            format!("overlays/{namespace}/kustomization.yaml"),
            overlay(namespace, ""),
        );
    }
    folder.git("add --all");
    let hook = [
        "--no-cache",
        "--changed",
        "overlays/shop/kustomization.yaml",
    ];
    assert_eq!(folder.count_builds(&hook), 1);
    folder.write(
        "overlays/more/kustomization.yaml",
        overlay("shop", "namePrefix: more-"),
    );
    folder.git("add --all");
    assert_eq!(folder.count_builds(&hook), 2);
}

#[cfg(unix)]
#[test]
#[ignore = "needs kustomize"]
fn only_the_sets_that_a_change_reaches_are_built() {
    let folder = repository(&[
        ("base/kustomization.yaml", "resources: [a.yaml]"),
        ("base/a.yaml", &settings("a")),
    ]);
    for name in ["a", "b", "c", "d"] {
        folder.write(
            format!("overlays/{name}/kustomization.yaml"),
            format!("resources: [../../base]\nnamePrefix: {name}-"),
        );
    }
    folder.git("add --all");
    assert_eq!(
        folder.count_builds(&["--no-cache", "--changed", "overlays/b/kustomization.yaml"]),
        1
    );
    assert_eq!(
        folder.count_builds(&["--no-cache", "--changed", "base/a.yaml"]),
        4
    );
}

#[test]
#[ignore = "needs git and helm"]
fn a_change_to_an_application_or_its_values_checks_the_chart() {
    let source = "spec: {source: {path: shop, helm: {valueFiles: [../prod.yaml]}}}";
    let folder = Folder::new([
        ("shop/Chart.yaml", CHART),
        (
            "shop/templates/a.yaml",
            &NAMESPACE.replace("shop", "{{ .Values.name }}"),
        ),
        ("prod.yaml", "name: Not_Valid\n"),
        ("other.yaml", "name: shop\n"),
        (
            "apps/shop.yaml",
            &objects::object("argoproj.io/v1alpha1", "Application", "name: shop", source),
        ),
    ]);
    folder.git("init -q");
    let status = |file| folder.run(&["--changed", file]).status;
    assert_eq!(
        ["prod.yaml", "apps/shop.yaml", "other.yaml"].map(status),
        [1, 1, 0]
    );
}

#[test]
#[ignore = "needs helm"]
fn a_change_to_a_chart_of_applications_checks_what_they_deploy() {
    let child = application(
        "shop",
        "shop, helm: {parameters: [{name: name, value: {{ .Values.child }} }]}",
        "",
        "",
    );
    let folder = repository(&[
        (
            "cluster/root.yaml",
            &(objects::namespace("argocd") + &application("root", "owners", "", "")),
        ),
        ("owners/Chart.yaml", &objects::chart("owners")),
        ("owners/values.yaml", "child: fine"),
        ("owners/templates/shop.yaml", &child),
        ("shop/Chart.yaml", CHART),
        ("shop/templates/a.yaml", &settings("'{{ .Values.name }}'")),
    ]);
    let hook = ["--changed", "owners/values.yaml"];
    assert_eq!(folder.findings(&hook), NONE);
    folder.write("owners/values.yaml", "child: Not_Valid");
    let whole = folder.findings(&[]);
    assert!(
        whole.len() == 1 && whole[0].starts_with("error invalid-value"),
        "{whole:?}"
    );
    assert_eq!(folder.findings(&hook), whole);
}

#[test]
#[ignore = "needs kustomize"]
fn a_narrow_run_sees_the_pods_that_a_service_selects_in_another_set() {
    let workload = |name| objects::deployment(name, "", "").replace("shop", "default");
    // Alone, the Service looks like a slip for the Deployment beside it.
    let door = objects::service("cashier")
        .replace("shop", "default")
        .replace("app: cashier", "app: cashiers");
    let folder = repository(&[
        (
            "cluster/all.yaml",
            &(kustomization("edge", "edge", "") + &kustomization("pool", "pool", "")),
        ),
        ("edge/door.yaml", &(door + &workload("cashier"))),
        ("pool/kustomization.yaml", "resources: [pods.yaml]"),
        ("pool/pods.yaml", &workload("cashiers")),
    ]);
    let runs: [&[&str]; 3] = [&["edge"], &["--changed", "edge/door.yaml"], &[]];
    for arguments in runs {
        assert_eq!(folder.findings(arguments), NONE, "{arguments:?}");
    }
    folder.write("pool/pods.yaml", workload("porters"));
    for arguments in runs {
        assert_eq!(
            folder.findings(arguments),
            ["warning broken-route edge/door.yaml"],
            "{arguments:?}"
        );
    }
}
