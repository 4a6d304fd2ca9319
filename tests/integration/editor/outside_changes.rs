//! A file that changes on disk renews the findings of every set that reads it.

use crate::common::Folder;
use crate::common::editor::Editor;
use crate::common::gitops::{kustomization, repository, settings};
use crate::common::objects::{broken_service, chart, object};

#[test]
#[ignore = "needs helm"]
fn a_library_chart_renews_the_chart_that_includes_it() {
    let dependency =
        "dependencies: [{name: names, version: 1.0.0, repository: 'file://../../parts/names'}]";
    let helper = "parts/names/templates/_helpers.tpl";
    let folder = repository(&[
        ("charts/site/Chart.yaml", &(chart("site") + dependency)),
        (
            "charts/site/templates/a.yaml",
            &settings(r#"'{{ template "names.full" }}'"#),
        ),
        (
            "parts/names/Chart.yaml",
            &(chart("names") + "type: library"),
        ),
        (helper, r#"{{ define "names.full" }}Not_Valid{{ end }}"#),
    ]);
    let mut editor = Editor::start(&folder);
    editor.open("charts/site/templates/a.yaml");
    editor.await_findings(&["invalid-value charts/site/templates/a.yaml"]);
    folder.replace(helper, "Not_Valid", "fine");
    editor.report_change(helper);
    editor.await_findings(&[]);
}

#[test]
fn a_variable_renews_the_plain_folder_that_it_is_substituted_in() {
    let more = "postBuild: {substituteFrom: [{kind: ConfigMap, name: names}]}";
    let folder = repository(&[
        ("cluster/app.yaml", &kustomization("app", "app", more)),
        (
            "cluster/names.yaml",
            &object(
                "v1",
                "ConfigMap",
                "name: names, namespace: flux-system",
                "data: {TEAM: Not_Valid}",
            ),
        ),
        ("app/a.yaml", &settings("'${TEAM}-settings'")),
    ]);
    let mut editor = Editor::start(&folder);
    editor.open("app/a.yaml");
    editor.await_findings(&["invalid-value app/a.yaml"]);
    folder.replace("cluster/names.yaml", "Not_Valid", "fine");
    editor.report_change("cluster/names.yaml");
    editor.await_findings(&[]);
}

#[test]
#[ignore = "needs git and kustomize"]
fn the_lock_renews_the_sets_that_waited_for_a_sync() {
    let remote = repository(&[
        ("door/kustomization.yaml", "resources: [a.yaml]"),
        ("door/a.yaml", &broken_service("door")),
    ]);
    let folder = Folder::new([
        (".kubeorder.lock", r#"{"version": 1, "sources": []}"#),
        (
            "app/kustomization.yaml",
            &format!(
                "resources:\n- file://{}//door?ref=main\n",
                remote.path().display()
            ),
        ),
    ]);
    folder.git("init -q");
    let mut editor = Editor::start(&folder);
    editor.open("app/kustomization.yaml");
    editor.await_findings(&["unchecked-set app/kustomization.yaml"]);
    assert_eq!(folder.run(&["sync"]).status, 0);
    editor.report_change(".kubeorder.lock");
    editor.await_findings(&["invalid-value app/kustomization.yaml"]);
}
