//! A repository of charts: their test values, and their dependencies.

use super::{assert_one, template};
use crate::common::gitops::repository;
use crate::common::objects::{broken_service, chart, deployment, object};
use crate::common::{Folder, NONE};

fn tested(templates: &str, values: [&str; 2]) -> Folder {
    repository(&[
        ("shop/Chart.yaml", &chart("shop")),
        ("shop/templates/a.yaml", templates),
        ("shop/ci/one-values.yaml", values[0]),
        ("shop/ci/two-values.yaml", values[1]),
        ("shop/ci/other.yaml", "broken: true"),
    ])
}

#[test]
#[ignore = "needs helm"]
fn a_chart_is_checked_with_each_file_of_test_values_and_not_without() {
    let templates = template("  a: {{ required `give it` .Values.a }}")
        + "{{ if .Values.broken }}\n"
        + &broken_service("a")
        + "{{ end }}";
    let folder = tested(&templates, ["a: b", "{a: b, broken: true}"]);
    for arguments in [
        &[][..],
        &["shop"],
        &["--changed", "shop/ci/two-values.yaml"],
    ] {
        let report = folder.json(arguments);
        assert_eq!(
            report["diagnostics"].as_array().unwrap().len(),
            1,
            "{report}"
        );
        assert_eq!(
            report["diagnostics"][0]["values"],
            serde_json::json!(["ci/two-values.yaml"])
        );
    }
    assert!(
        folder
            .run(&["--format", "short"])
            .stdout
            .contains("(with ci/two-values.yaml)")
    );
    assert_eq!(
        folder.findings(&["shop", "--values", "shop/ci/one-values.yaml"]),
        NONE
    );
}

#[test]
#[ignore = "needs helm"]
fn a_fault_that_all_files_have_is_one_finding() {
    let folder = tested(
        &(broken_service("a") + "# {{ .Values.a }}"),
        ["a: b", "a: c"],
    );
    let report = folder.json(&[]);
    assert_eq!(report["summary"]["errors"], 1);
    assert_eq!(
        report["diagnostics"][0]["values"].as_array().unwrap().len(),
        2
    );
}

#[test]
#[ignore = "needs helm"]
fn one_file_provides_nothing_for_another() {
    let web = deployment("web", "envFrom: [{secretRef: {name: own}}]", "")
        .replace(", namespace: shop", "");
    let templates =
        web + "{{ if .Values.own }}\n" + &object("v1", "Secret", "name: own", "") + "{{ end }}";
    assert_one(
        &tested(&templates, ["own: true", "own: false"]).findings(&[]),
        "warning missing-reference",
    );
}

#[test]
#[ignore = "needs helm"]
fn an_edit_to_a_template_is_an_upgrade_and_one_to_test_values_is_none() {
    let web = deployment("web", "", "")
        .replace(", namespace: shop", "")
        .replace("app: web", "app: 'a{{ .Values.a }}'");
    let folder = tested(&web, ["a: b", "a: c"]);
    folder.write("shop/ci/one-values.yaml", "a: d");
    assert_eq!(folder.findings(&["--since", "HEAD"]), NONE);
    folder.git("mv shop/ci/two-values.yaml shop/ci/three-values.yaml");
    folder.write("shop/templates/a.yaml", web.replace("'a{{", "'b{{"));
    assert_one(
        &folder.findings(&["--since", "HEAD"]),
        "error update-refused",
    );
}

#[test]
#[ignore = "needs git"]
fn the_list_of_sets_names_each_file_of_test_values() {
    let listed = tested("", ["a: b", "a: c"]).run(&["--list-sets"]).stdout;
    assert!(
        listed.contains("shop (with ci/one-values.yaml)\n")
            && listed.contains("shop (with ci/two-values.yaml)\n"),
        "{listed}"
    );
}

fn depending(dependency: &str, values: &str, files: &[(&str, &str)]) -> Folder {
    let own_chart = chart("shop")
        + &format!(
            "dependencies: [{{name: queue, repository: 'https://charts.example.com', {dependency}}}]"
        );
    let template = template("");
    let own = [
        ("charts/stable/shop/Chart.yaml", &*own_chart),
        ("charts/stable/shop/values.yaml", values),
        ("charts/stable/shop/templates/a.yaml", &template),
    ];
    repository(&[&own, files].concat())
}

const UNCHECKED: [&str; 1] = ["error unchecked-set charts/stable/shop/Chart.yaml"];

#[test]
#[ignore = "needs helm"]
fn a_dependency_that_is_switched_off_is_not_needed() {
    for (switch, values, is_off) in [
        (
            "condition: queue.enabled",
            "queue: {enabled: false, size: 2}",
            true,
        ),
        (
            "condition: 'absent,queue.enabled', alias: queue",
            "queue: {enabled: false}",
            true,
        ),
        ("tags: [extra]", "tags: {extra: false}", true),
        ("condition: queue.enabled", "queue: {enabled: true}", false),
        (
            "condition: queue.enabled, tags: [extra]",
            "tags: {extra: false}",
            false,
        ),
        (
            "tags: [extra, more]",
            "tags: {extra: false, more: true}",
            false,
        ),
    ] {
        let folder = depending(&format!("version: 2.x, {switch}"), values, &[]);
        assert_eq!(
            folder.findings(&[]),
            if is_off { &[][..] } else { &UNCHECKED },
            "{values}"
        );
    }
}

#[test]
#[ignore = "needs helm"]
fn a_dependency_in_the_same_repository_is_taken_from_there() {
    let shop = ["charts/stable/shop"];
    for group in ["stable", "library"] {
        let paths =
            ["Chart.yaml", "templates/a.yaml"].map(|it| format!("charts/{group}/queue/{it}"));
        let texts = [chart("queue"), broken_service("a")];
        let files = [0, 1].map(|at| (paths[at].as_str(), texts[at].as_str()));
        for (version, address, is_taken) in [
            ("1.0.0", "charts.example.com", true),
            ("1.1.0", "team.example.com", false),
            ("1.x", "team.example.com", true),
            ("1.x", "charts.example.com", false),
        ] {
            let folder = depending(&format!("version: {version}"), "", &files);
            folder.replace(
                "charts/stable/shop/Chart.yaml",
                "charts.example.com",
                address,
            );
            let expected = if is_taken {
                "error invalid-value"
            } else {
                UNCHECKED[0]
            };
            assert_one(&folder.findings(&shop), expected);
        }
    }
}

#[test]
#[ignore = "needs helm"]
fn the_test_chart_within_a_library_is_found() {
    let user = chart("tester")
        + "dependencies: [{name: common, version: 1.0.0, repository: 'file://../'}]";
    let folder = repository(&[
        ("common/Chart.yaml", &(chart("common") + "type: library")),
        ("common/.helmignore", "tester/"),
        (
            "common/templates/_a.tpl",
            &format!("{{{{ define `a` }}}}\n{}{{{{ end }}}}", broken_service("a")),
        ),
        ("common/tester/Chart.yaml", &user),
        ("common/tester/templates/a.yaml", "{{ include `a` . }}"),
        ("common/tester/ci/plain-values.yaml", ""),
    ]);
    assert_one(&folder.findings(&[]), "error invalid-value common/tester/");
}

#[test]
#[ignore = "needs helm"]
fn a_test_chart_in_a_library_is_found_and_a_charts_tests_are_not_passed_over() {
    let chart =
        |name: &str, more: &str| format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n{more}");
    let broken = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: 1}\n";
    let folder = Folder::new([
        ("common/Chart.yaml", chart("common", "type: library\n")),
        ("common/trial/Chart.yaml", chart("trial", "")),
        ("common/trial/templates/tests/a.yaml", broken.to_owned()),
    ]);
    let text = folder.run(&["--format", "short"]).stdout;
    assert!(
        text.contains("error[schema]") && !text.contains("test data"),
        "{text}"
    );
}
