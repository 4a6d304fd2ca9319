//! The Jsonnet that an Argo CD Application evaluates.

use crate::common::Folder;
use crate::common::gitops::{URL, application, repository, settings};
use crate::common::objects::broken_service;

const NONE: [&str; 0] = [];
const LIBRARY: &str = "{map(name): {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: name, namespace: 'default'}}}";

fn with_main(options: &str, main: &str) -> Folder {
    let source = format!("till, directory: {{jsonnet: {{libs: [lib], {options}}}}}");
    repository(&[
        ("argo/till.yaml", &application("till", &source, "", "")),
        ("lib/k.libsonnet", LIBRARY),
        ("till/a.yaml", &settings("a")),
        ("till/main.jsonnet", main),
    ])
}

#[test]
#[ignore = "needs jsonnet"]
fn its_objects_are_checked_with_the_plain_ones() {
    let options = "tlas: [{name: name, value: $ARGOCD_APP_NAME}], extVars: [{name: count, value: '1+1', code: true}]";
    let main = "local k = import 'k.libsonnet'; function(name) [k.map(name), k.map('n' + std.extVar('count'))]";
    let folder = with_main(options, main);
    assert_eq!(folder.findings(&[]), NONE);
    assert_eq!(folder.json(&["till"])["summary"]["objects"], 3);
    assert!(!folder.run(&[]).stdout.contains("Not checked"));

    folder.replace(
        "lib/k.libsonnet",
        "name: name",
        "name: std.asciiUpper(name)",
    );
    for arguments in [&[][..], &["--changed", "lib/k.libsonnet"]] {
        assert_eq!(
            folder.findings(arguments),
            ["error invalid-value till/main.jsonnet"; 2]
        );
    }
}

#[test]
#[ignore = "needs jsonnet"]
fn a_failure_points_at_its_line_unless_a_secret_may_be_there() {
    let report = with_main("", "local a = 1;\nerror 'no site'").json(&[]);
    let found = &report["diagnostics"][0];
    assert_eq!(
        (&found["rule"], &found["line"]),
        (&"build-failed".into(), &2.into())
    );

    let run = with_main("", "{kind: 'Secret', data: error 'hunter2'}").run(&[]);
    assert!(
        run.status == 1 && !run.stdout.contains("hunter2"),
        "{}",
        run.stdout
    );
}

#[test]
fn an_import_from_outside_the_repository_is_refused() {
    let outside = Folder::new([("name.txt", "hunter2")]);
    let absolute = format!("{}/name.txt", outside.path().display());
    for path in [format!("../../../../../../../../..{absolute}"), absolute] {
        let folder = with_main(
            "",
            &format!("(import 'k.libsonnet').map(importstr '{path}')"),
        );
        assert_eq!(
            folder.findings(&[]),
            ["error build-failed till/main.jsonnet"]
        );
    }
}

#[test]
#[ignore = "needs jsonnet"]
fn the_applications_that_it_makes_are_followed() {
    let main = format!(
        "{{apiVersion: 'argoproj.io/v1alpha1', kind: 'Application', metadata: {{name: 'web', namespace: 'argocd'}}, \
         spec: {{project: 'default', source: {{repoURL: '{URL}', path: 'examples/' + 'web'}}, destination: {{name: 'in-cluster'}}}}}}"
    );
    let folder = with_main("", &main);
    folder.write("examples/web/a.yaml", broken_service("a"));
    assert_eq!(
        folder.findings(&[]),
        ["error invalid-value examples/web/a.yaml"]
    );
}

#[test]
fn without_the_program_the_plain_files_are_still_checked() {
    let folder = with_main("", "[]");
    folder.write("till/a.yaml", broken_service("a"));
    let output = folder
        .command(&["--format", "short"])
        .env("PATH", "")
        .output()
        .unwrap();
    let shown = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1), "{shown}");
    assert!(
        shown.contains("warning[unchecked-set]") && shown.contains("jsonnet is not on PATH"),
        "{shown}"
    );
}
