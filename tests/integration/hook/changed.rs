//! `--changed` checks the sets that the files reach, and builds no others.

use crate::common::Folder;
use crate::common::gitops::{kustomization, repository, settings};
use crate::common::objects::{self, CHART, NAMESPACE};

#[test]
fn a_deleted_folder_stops_the_hook() {
    let owners = kustomization("shop", "apps/shop", "") + &kustomization("web", "apps/web", "");
    let folder = repository(&[
        ("cluster/all.yaml", &owners),
        ("apps/shop/a.yaml", &settings("a")),
        ("apps/web/a.yaml", &settings("b")),
    ]);
    folder.git("rm -rq apps/shop");
    assert_eq!(folder.findings(&["--changed"]), ["error missing-reference cluster/all.yaml"]);
}

#[cfg(unix)]
#[test]
#[ignore = "needs kustomize"]
fn only_the_sets_that_a_change_reaches_are_built() {
    let folder = repository(&[("base/kustomization.yaml", "resources: [a.yaml]"), ("base/a.yaml", &settings("a"))]);
    for name in ["a", "b", "c", "d"] {
        folder.write(
            format!("overlays/{name}/kustomization.yaml"),
            format!("resources: [../../base]\nnamePrefix: {name}-"),
        );
    }
    folder.git("add --all");
    assert_eq!(folder.count_builds(&["--no-cache", "--changed", "overlays/b/kustomization.yaml"]), 1);
    assert_eq!(folder.count_builds(&["--no-cache", "--changed", "base/a.yaml"]), 4);
}

#[test]
#[ignore = "needs git and helm"]
fn a_change_to_an_application_or_its_values_checks_the_chart() {
    let source = "spec: {source: {path: shop, helm: {valueFiles: [../prod.yaml]}}}";
    let folder = Folder::new([
        ("shop/Chart.yaml", CHART),
        ("shop/templates/a.yaml", &NAMESPACE.replace("shop", "{{ .Values.name }}")),
        ("prod.yaml", "name: Not_Valid\n"),
        ("other.yaml", "name: shop\n"),
        ("apps/shop.yaml", &objects::object("argoproj.io/v1alpha1", "Application", "name: shop", source)),
    ]);
    folder.git("init -q");
    let status = |file| folder.run(&["--changed", file]).status;
    assert_eq!(["prod.yaml", "apps/shop.yaml", "other.yaml"].map(status), [1, 1, 0]);
}
