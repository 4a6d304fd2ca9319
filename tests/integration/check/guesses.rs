//! What rests on a guess about a discovered folder is no error, and counts as unchecked. Once the
//! user names the folder, it is one.

use crate::common::gitops::{application, findings_by_cluster, repository, settings};
use crate::common::objects::{broken_service, cart, chart, crd, namespace, object};
use crate::common::{Folder, NONE};

/// The run passes with one note, and names `path` as not checked. With `path` named, it fails.
#[track_caller]
fn expect_guess(folder: &Folder, path: &str, rule: &str) {
    let run = folder.run(&[]);
    assert_eq!(run.status, 0, "{}", run.stdout);
    assert!(
        run.stdout.contains(&format!("Not checked: {path} ")),
        "{}",
        run.stdout
    );
    assert!(run.stdout.contains("under `sets`"), "{}", run.stdout);
    assert_eq!(findings_by_cluster(folder, &[]), [format!("note {rule}")]);
    assert_eq!(folder.run(&[path]).status, 1);
}

fn with_template(template: &str) -> Folder {
    repository(&[
        ("till/Chart.yaml", &chart("till")),
        ("till/values-live.yaml", "{}"),
        ("till/templates/a.yaml", template),
    ])
}

#[test]
#[ignore = "needs helm"]
fn a_chart_that_wants_values_is_unchecked() {
    for name in [
        "{{ required `set it` .Values.name }}",
        "{{ .Values.site.name }}",
    ] {
        expect_guess(
            &with_template(&settings(&format!("'{name}'"))),
            "till",
            "unchecked-set",
        );
    }
    let service = object(
        "v1",
        "Service",
        "name: a, namespace: default",
        "spec: {ports: [ {{ .Values.ports }} ]}",
    );
    expect_guess(&with_template(&service), "till", "invalid-value");
    let owner = application("queue", "queue", "", "").replace(
        "path: queue",
        "chart: queue, targetRevision: '{{ .Values.version }}'",
    );
    let folder = with_template(&owner);
    assert_eq!(folder.findings(&[]), NONE);
    assert_eq!(folder.run(&["till"]).status, 1);
}

#[test]
#[ignore = "needs helm"]
fn what_no_values_can_mend_stays_an_error() {
    for template in [
        settings("'{{ if }}'"),
        broken_service("'{{ .Chart.Name }}'"),
    ] {
        assert_eq!(with_template(&template).run(&[]).status, 1, "{template}");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_patch_that_nothing_lists_is_unchecked() {
    let claim = object(
        "v1",
        "PersistentVolumeClaim",
        "name: a, namespace: default",
        "spec: {accessModes: [ReadWriteOnce]}",
    );
    let folder = repository(&[
        ("till/kustomization.yaml", "resources: [a.yaml]"),
        ("till/a.yaml", &settings("a")),
        ("till/storage/claim.yaml", &claim),
    ]);
    expect_guess(&folder, "till/storage", "invalid-value");
}

#[test]
#[ignore = "needs kustomize"]
fn a_load_restriction_is_unchecked() {
    let folder = repository(&[
        ("till/live/kustomization.yaml", "resources: [../a.yaml]"),
        ("till/a.yaml", &settings("a")),
    ]);
    expect_guess(&folder, "till/live", "unchecked-set");
}

#[test]
#[ignore = "needs kustomize"]
fn beside_owners_kubectl_is_only_a_guess() {
    let folder = repository(&[
        ("spare/kustomization.yaml", "resources: [a.yaml]"),
        (
            "spare/a.yaml",
            &(namespace("shop") + &crd("Namespaced") + &cart()),
        ),
    ]);
    assert_eq!(folder.findings(&[]), ["error crd-order spare/a.yaml"]);
    folder.write("argo/till.yaml", application("till", "till", "", ""));
    folder.write("till/a.yaml", settings("a"));
    expect_guess(&folder, "spare", "crd-order");
}

#[test]
#[ignore = "needs kustomize"]
fn a_base_that_an_overlay_stops_listing_is_deleted_and_not_moved() {
    let spec = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    let folder = repository(&[
        ("live/kustomization.yaml", "resources: [a.yaml, ../data]"),
        ("live/a.yaml", &settings("a")),
        ("data/kustomization.yaml", "resources: [claim.yaml]"),
        (
            "data/claim.yaml",
            &object(
                "v1",
                "PersistentVolumeClaim",
                "name: a, namespace: default",
                spec,
            ),
        ),
    ]);
    folder.write("live/kustomization.yaml", "resources: [a.yaml]");
    let shown = folder
        .run(&["--since", "HEAD", "--applier", "argocd"])
        .stdout;
    assert!(
        shown.contains("[data-loss]") && !shown.contains("moves"),
        "{shown}"
    );
}
