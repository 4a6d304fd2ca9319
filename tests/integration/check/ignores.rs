//! Accepting a finding: by a comment, an annotation, a level or the baseline.

use super::{CONFIG, INVALID};
use crate::common::objects::{self, NAMESPACE, SETTINGS};
use crate::common::{Folder, NONE};

#[test]
fn levels_go_by_rule_and_by_path_and_warnings_can_fail() {
    let folder = Folder::new([("a/a.yaml", INVALID), ("b/a.yaml", INVALID)]);
    let config = "version: 1\nrules: {invalid-value: warning}\noverrides:\n- {paths: [b], rules: {invalid-value: off}}\n";
    folder.write(CONFIG, config);
    assert_eq!(folder.findings(&[]), ["warning invalid-value a/a.yaml"]);
    assert_eq!(
        [
            folder.run(&[]).status,
            folder.run(&["--fail-on", "warning"]).status
        ],
        [0, 1]
    );
    folder.write(CONFIG, format!("{config}fail-on: warning\n"));
    assert_eq!(
        [
            folder.run(&[]).status,
            folder.run(&["--fail-on", "error"]).status
        ],
        [1, 0]
    );
}

#[test]
fn an_annotation_silences_its_own_object() {
    let annotated = |rules| format!("{INVALID}  annotations:\n    kubeorder/ignore: {rules}\n");
    let folder = Folder::new([("a.yaml", annotated("invalid-value"))]);
    assert_eq!(folder.findings(&[]), NONE);
    folder.write(
        "a.yaml",
        format!(
            "{}---\n{}",
            annotated("invalid-value, crd-order, shema"),
            INVALID.replace("Not", "Un")
        ),
    );
    let expected = [
        "warning unused-ignore a.yaml",
        "warning invalid-ignore a.yaml",
        "error invalid-value a.yaml",
    ];
    assert_eq!(folder.findings(&[]), expected);
}

/// Two ConfigMaps that come before their Namespace, which is one finding.
fn late_namespace() -> Folder {
    Folder::new([
        ("a.yaml", SETTINGS),
        ("b.yaml", &SETTINGS.replace("settings", "prices")),
        ("z.yaml", NAMESPACE),
    ])
}

#[test]
fn to_accept_one_object_of_a_finding_hides_none_of_the_others() {
    let ignored = format!("# kubeorder: ignore[namespace-order]\n{SETTINGS}");
    for (file, text) in [
        ("a.yaml", ignored.as_str()),
        (
            CONFIG,
            "version: 1\noverrides: [{paths: [a.yaml], rules: {namespace-order: off}}]\n",
        ),
        (
            CONFIG,
            "version: 1\noverrides: [{paths: [a.yaml], rules: {namespace-order: warning}}]\n",
        ),
    ] {
        let folder = late_namespace();
        assert_eq!(folder.findings(&["."]), ["error namespace-order a.yaml"]);
        folder.write(file, text);
        assert_eq!(
            folder.findings(&["."]),
            ["error namespace-order b.yaml"],
            "{text}"
        );
        assert!(
            folder
                .run(&["."])
                .stdout
                .contains("ConfigMap shop/prices is applied before its Namespace")
        );
        assert_eq!(folder.run(&["fix", "."]).status, 0, "{text}");
    }
}

#[test]
fn a_baseline_holds_each_object_of_a_finding() {
    let folder = late_namespace();
    folder.run(&[".", "--write-baseline"]);
    std::fs::remove_file(folder.path().join("a.yaml")).unwrap();
    assert_eq!(folder.findings(&["."]), NONE);
    folder.write("c.yaml", SETTINGS.replace("settings", "stock"));
    assert_eq!(folder.findings(&["."]), ["error namespace-order c.yaml"]);
}

#[test]
fn an_ignore_at_the_cause_covers_every_object() {
    let folder = late_namespace();
    folder.write(
        "z.yaml",
        format!("# kubeorder: ignore[namespace-order]\n{NAMESPACE}"),
    );
    assert_eq!(folder.findings(&["."]), NONE);
    folder.write("z.yaml", NAMESPACE.replace("shop", "depot"));
    folder.write(
        "a.yaml",
        format!("# kubeorder: ignore[missing-namespace]\n{SETTINGS}"),
    );
    assert_eq!(folder.findings(&["."]), NONE);
}

#[test]
fn an_ignore_on_a_crd_does_not_cover_its_resources() {
    let crd =
        objects::crd("Cluster").replace("object}", "object, properties: {size: {type: integer}}}");
    let cart = objects::object("shop.example.com/v1", "Cart", "name: main", "size: big");
    let folder = Folder::new([
        ("a.yaml", crd.replace("---", "# kubeorder: ignore[schema]")),
        ("b.yaml", cart),
    ]);
    assert_eq!(
        folder.findings(&["."]),
        ["warning unused-ignore a.yaml", "error schema b.yaml"]
    );
}

#[test]
fn a_prefix_is_reported_once_the_error_that_told_of_it_is_off() {
    let folder = Folder::new([("110_a.yaml", SETTINGS), ("99_b.yaml", NAMESPACE)]);
    assert_eq!(
        folder.findings(&["."]),
        ["error namespace-order 110_a.yaml"]
    );
    folder.write(CONFIG, "version: 1\nrules: {namespace-order: off}\n");
    assert_eq!(folder.findings(&["."]), ["warning index-prefix 99_b.yaml"]);
}

#[test]
fn a_baseline_survives_moved_lines_and_hides_nothing_new() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a, namespace: default}\ndata: {key: hunter2!}\n";
    let folder = Folder::new([("app/a.yaml", INVALID), ("other/secret.yaml", secret)]);
    assert_eq!(
        [
            folder.run(&[]).status,
            folder.run(&["--write-baseline"]).status
        ],
        [1, 0]
    );
    let written = folder.read(".kubeorder-baseline.json");
    assert!(written.contains("other/secret.yaml") && !written.contains("hunter2"));

    folder.write("app/a.yaml", format!("# moved\n\n{INVALID}"));
    assert_eq!(folder.findings(&[]), NONE);
    assert!(
        folder
            .command(&[])
            .current_dir(folder.path().join("app"))
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(folder.findings(&["--no-baseline"]).len(), 2);
    folder.run(&["app", "--write-baseline"]);
    assert_eq!(folder.read(".kubeorder-baseline.json"), written);

    folder.write(
        "app/a.yaml",
        format!("{INVALID}---\n{}", INVALID.replace("Not", "Un")),
    );
    assert_eq!(folder.findings(&[]), ["error invalid-value app/a.yaml"]);
    folder.write(
        ".kubeorder-baseline.json",
        written.replace("\"version\": 2", "\"version\": 3"),
    );
    assert_eq!(folder.run(&[]).status, 2);
}

#[test]
#[ignore = "needs kustomize"]
fn a_base_that_two_overlays_share_is_reported_and_silenced_once() {
    let overlay = "resources: [../base]\n";
    let folder = Folder::new([
        ("base/kustomization.yaml", "resources: [a.yaml]\n"),
        ("base/a.yaml", INVALID),
        ("one/kustomization.yaml", overlay),
        ("two/kustomization.yaml", overlay),
    ]);
    assert_eq!(folder.findings(&[]), ["error invalid-value base/a.yaml"]);
    folder.write(
        "base/a.yaml",
        format!("# kubeorder: ignore[invalid-value, schema]\n{INVALID}"),
    );
    assert_eq!(folder.findings(&[]), ["warning unused-ignore base/a.yaml"]);
}
