//! An Application counts as its parent's build leaves it, and its sources are one set.

use crate::common::gitops::{
    URL, application, application_of_sources, owners, repository, settings,
};
use crate::common::objects::{broken_service, chart, deployment, namespace, object, service};
use crate::common::{Folder, NONE};

/// An Application whose sources are the folders `first` and `second`, with one file each.
fn two_sources(first: &str, second: &str) -> Folder {
    let owner = namespace("argocd") + &application_of_sources("shop", &["first", "second"]);
    repository(&[
        ("cluster/shop.yaml", &owner),
        ("first/a.yaml", first),
        ("second/a.yaml", second),
    ])
}

#[test]
fn a_later_source_overrides_an_object_of_an_earlier_one() {
    let broken = broken_service("door");
    let sound = broken.replace("70000", "8080");
    assert_eq!(two_sources(&broken, &sound).findings(&[]), NONE);
    assert_eq!(
        two_sources(&sound, &broken).findings(&[]),
        ["error invalid-value second/a.yaml"]
    );
    // It is the same object once the destination has given it a namespace.
    assert_eq!(
        two_sources(&broken.replace(", namespace: default", ""), &sound).findings(&[]),
        NONE
    );
    let other = service("gate").replace("shop", "default");
    assert_eq!(
        two_sources(&broken, &other).findings(&[]),
        ["error invalid-value first/a.yaml"]
    );
}

#[test]
fn waves_order_the_objects_of_all_sources_together() {
    let worker = deployment("worker", "", "serviceAccountName: runner").replace("shop", "default");
    let account = |wave: i8| {
        let metadata =
            format!("name: runner, annotations: {{argocd.argoproj.io/sync-wave: '{wave}'}}");
        object("v1", "ServiceAccount", &metadata, "")
    };
    assert_eq!(
        two_sources(&account(1), &worker).findings(&[]),
        ["error reference-order second/a.yaml"]
    );
    assert_eq!(two_sources(&worker, &account(-1)).findings(&[]), NONE);
}

#[test]
#[ignore = "needs kustomize"]
fn a_root_application_is_taken_as_its_overlay_leaves_it() {
    let patch = "{target: {kind: Application}, patch: '- {op: replace, path: /spec/source/path, value: shop/live}'}";
    let folder = repository(&[
        ("boot/base/kustomization.yaml", "resources: [shop.yaml]"),
        (
            "boot/base/shop.yaml",
            &(namespace("argocd") + &application("shop", "to-be-set", "", "")),
        ),
        (
            "boot/live/kustomization.yaml",
            &format!("resources: [../base]\nnameSuffix: -live\npatches: [{patch}]"),
        ),
        ("shop/live/a.yaml", &settings("a")),
    ]);
    assert_eq!(folder.findings(&[]), NONE);
    assert_eq!(owners(&folder), ["Application argocd/shop-live"]);
}

#[test]
#[ignore = "needs helm"]
fn a_template_that_parses_as_yaml_is_no_application_until_it_is_rendered() {
    let template =
        namespace("argocd") + &application("shop", "'stages/{{ .Values.stage }}'", "", "");
    let folder = repository(&[
        ("owners/Chart.yaml", &chart("owners")),
        ("owners/values.yaml", "stage: live"),
        ("owners/templates/shop.yaml", &template),
        (
            "stages/live/a.yaml",
            &object("v1", "ConfigMap", "name: placed", ""),
        ),
    ]);
    assert_eq!(folder.findings(&[]), NONE);
    assert_eq!(owners(&folder), ["Application argocd/shop"]);
}

#[test]
fn a_destination_that_only_the_cluster_knows_is_not_held_against_the_project() {
    let spec = "spec: {sourceRepos: ['*'], destinations: [{name: edge-*, namespace: default}]}";
    let project = object(
        "argoproj.io/v1alpha1",
        "AppProject",
        "name: edge, namespace: argocd",
        spec,
    );
    let findings = |generator: &str| {
        let template = format!(
            "{{metadata: {{name: agent}}, spec: {{project: edge, source: {{repoURL: '{URL}', path: agent}}, \
             destination: {{name: '{{{{.name}}}}', namespace: default}}}}}}"
        );
        let spec =
            format!("spec: {{goTemplate: true, generators: [{generator}], template: {template}}}");
        let set = object(
            "argoproj.io/v1alpha1",
            "ApplicationSet",
            "name: agents, namespace: argocd",
            &spec,
        );
        let owners = namespace("argocd") + &project + &set;
        repository(&[
            ("cluster/all.yaml", &owners),
            ("agent/a.yaml", &settings("a")),
        ])
        .findings(&[])
    };
    assert_eq!(
        findings("{clusters: {selector: {matchLabels: {tier: edge}}}}"),
        NONE
    );
    assert_eq!(
        findings("{list: {elements: [{name: core}]}}"),
        ["error app-project cluster/all.yaml"]
    );
}

#[test]
#[ignore = "needs helm"]
fn a_values_file_that_a_root_chart_names_by_its_defaults_is_no_proven_fault() {
    let source = "charts/shop, helm: {valueFiles: ['values-{{ .Values.stage }}.yaml']}";
    let template = namespace("argocd") + &application("shop", source, "", "");
    let folder = repository(&[
        ("owners/Chart.yaml", &chart("owners")),
        ("owners/values.yaml", "stage: ''"),
        ("owners/templates/shop.yaml", &template),
        ("charts/shop/Chart.yaml", &chart("shop")),
        ("charts/shop/values-live.yaml", "{}"),
        ("charts/shop/templates/a.yaml", &settings("a")),
    ]);
    assert_eq!(folder.findings(&[]), NONE);
    assert!(
        folder
            .run(&[])
            .stdout
            .contains("Not checked: Application argocd/shop")
    );
}
