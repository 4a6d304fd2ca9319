//! `unlisted-file`, in the command, the hook and `fix`.

use crate::common::gitops::{kustomization, repository, settings};
use crate::common::objects::*;
use crate::common::{Folder, NONE};

const OWN: &str = "app/kustomization.yaml";
const UNLISTED: [&str; 1] = ["warning unlisted-file app/kustomization.yaml"];

fn app(own: &str) -> Folder {
    repository(&[
        ("cluster/app.yaml", &kustomization("app", "app", "")),
        (OWN, own),
        ("app/a.yaml", &settings("a")),
    ])
}

#[test]
#[ignore = "needs kustomize"]
fn a_file_is_reported_until_something_names_it() {
    for (file, text) in [
        (OWN, "resources: [a.yaml] # budget comes later"),
        ("app/README.md", "Apply budget.yaml by hand."),
        ("scripts/seed.sh", "kubectl apply -f app/budget.yaml"),
        (".kubeorder.yaml", "version: 1\nexclude: [app/budget.yaml]"),
        ("app/budget.yaml", &settings("a")),
        ("app/budget.yaml", "limit: 1"),
        (
            "app/budget.yaml",
            &object("builtin", "LabelTransformer", "name: a", ""),
        ),
        ("cluster/budget.yaml", &settings("budget")),
    ] {
        let folder = app("resources: [a.yaml]");
        folder.write("app/budget.yaml", settings("budget"));
        folder.write("app/budget-old.yaml", settings("old"));
        assert_eq!(folder.findings(&[]), UNLISTED);
        folder.write(file, text);
        assert_eq!(folder.findings(&[]), NONE, "{file}");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_folder_is_reported_where_its_like_are_listed() {
    let folder = app("resources: [a.yaml]");
    for name in ["one", "two"] {
        folder.write(
            format!("app/{name}/kustomization.yaml"),
            "resources: [b.yaml]",
        );
        folder.write(format!("app/{name}/b.yaml"), settings(name));
    }
    assert_eq!(folder.findings(&[]), NONE);
    folder.write(OWN, "resources: [a.yaml, ./one]");
    folder.expect_told(&["./two is never applied"]);
    folder.write("cluster/two.yaml", kustomization("two", "app/two", ""));
    assert_eq!(folder.findings(&[]), NONE);

    let folder = app("resources: [a.yaml, one/ks.yaml, two/ks.yaml]");
    for name in ["one", "two", "three"] {
        folder.write(format!("app/{name}/ks.yaml"), settings(name));
    }
    folder.expect_told(&["three/ks.yaml is never applied"]);
}

#[test]
#[ignore = "needs kustomize"]
fn what_needs_the_file_has_no_finding_of_its_own() {
    let folder = app("resources: [a.yaml]");
    let user = deployment("till", "envFrom: [{configMapRef: {name: b}}]", "");
    folder.write("app/a.yaml", namespace("shop") + &user);
    folder.write("app/b.yaml", config_map("b"));
    assert_eq!(folder.findings(&[]), UNLISTED);
    assert!(
        folder
            .run(&[])
            .stdout
            .contains("Deployment shop/till needs it")
    );
}

#[test]
#[ignore = "needs kustomize"]
fn what_needs_the_file_is_reported_where_the_file_is_not() {
    let user = deployment("till", "envFrom: [{configMapRef: {name: b}}]", "");
    for (file, text) in [
        ("app/b.yaml", namespace("shop") + &config_map("b")),
        (
            ".kubeorder.yaml",
            "version: 1\nrules: {unlisted-file: off}".to_owned(),
        ),
        (
            OWN,
            "resources: [a.yaml] # kubeorder: ignore[unlisted-file]".to_owned(),
        ),
    ] {
        let folder = app("resources: [a.yaml]");
        folder.write("app/a.yaml", namespace("shop") + &user);
        folder.write("app/b.yaml", config_map("b"));
        folder.write(file, text);
        assert_eq!(
            folder.findings(&[]),
            ["warning missing-reference app/a.yaml"],
            "{file}"
        );
        assert!(folder.run(&[]).stdout.contains("this has it"), "{file}");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn the_hook_and_a_pull_request_report_a_new_file() {
    let folder = app("resources: [a.yaml]");
    folder.write("app/b.yaml", settings("b"));
    folder.git("add --all");
    assert_eq!(folder.findings(&["--changed", "app/b.yaml"]), UNLISTED);
    assert_eq!(folder.findings(&["--since", "HEAD"]), UNLISTED);
}

#[test]
#[ignore = "needs kustomize"]
fn fix_adds_the_lines_in_the_style_of_the_list() {
    for (before, after) in [
        (
            r#"{"resources": ["a.yaml"]}"#,
            r#"{"resources": ["a.yaml", "b.yaml", "c.yaml"]}"#,
        ),
        ("resources: [a.yaml]", "resources: [a.yaml, b.yaml, c.yaml]"),
        (
            "resources:\r\n  - ./a.yaml # first\r\nnamePrefix: x\r\n",
            "resources:\r\n  - ./a.yaml # first\r\n  - ./b.yaml\r\n  - ./c.yaml\r\nnamePrefix: x\r\n",
        ),
        (
            "resources:\n- a.yaml",
            "resources:\n- a.yaml\n- b.yaml\n- c.yaml",
        ),
    ] {
        let folder = app(before);
        folder.write("app/b.yaml", settings("b"));
        folder.write("app/c.yaml", settings("c"));
        assert!(folder.run(&["fix", "--diff"]).stdout.contains("c.yaml"));
        assert_eq!(folder.read(OWN), before);
        assert!(folder.run(&["fix"]).stdout.contains("b.yaml"));
        assert_eq!(folder.read(OWN), after);
        assert_eq!(folder.findings(&[]), NONE);
    }
}

#[test]
#[ignore = "needs kustomize"]
fn fix_lists_no_file_that_would_bring_an_error() {
    let folder = app("resources: [a.yaml]");
    folder.write("app/b.yaml", settings("Not_Valid"));
    folder.write("app/c.yaml", settings("c"));
    let run = folder.run(&["fix"]);
    assert!(
        run.stdout
            .contains("not fixed: the fix would bring an error"),
        "{}",
        run.stdout
    );
    assert_eq!(folder.read(OWN), "resources: [a.yaml, c.yaml]");
}

#[test]
#[ignore = "needs kustomize"]
fn beside_a_file_that_it_will_not_list_fix_tries_the_other_findings() {
    let folder = app("resources: [a.yaml]");
    let name = "name: a, namespace: default";
    folder.write(
        "app/a.yaml",
        object("v1", "ConfigMap", name, "data: {count: 1}"),
    );
    folder.write("app/b.yaml", settings("Not_Valid"));
    let said = folder.run(&["fix"]).stdout;
    assert!(said.contains("not fixed: the fix would bring"), "{said}");
    assert!(
        said.contains("not fixed: app/a.yaml is checked as"),
        "{said}"
    );
    assert_eq!(folder.read(OWN), "resources: [a.yaml]");
}
