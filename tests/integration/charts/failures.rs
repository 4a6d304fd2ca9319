//! A chart that does not render is reported at the value that keeps it from that.

use super::{RELEASE, assert_one, pointed, released, template};
use crate::common::Folder;
use crate::common::gitops::repository;
use crate::common::objects::{chart, object};

const SCHEMA: &str = r#"{"type": "object", "additionalProperties": false, "properties": {
    "global": {}, "name": {"type": "string"}, "shelves": {"type": "array", "items": {"properties": {"size": {"type": "integer"}}}}}}"#;

fn with_schema(more: &str, files: &[(&str, &str)]) -> Folder {
    let template = template("");
    let own = [
        ("charts/shop/values.schema.json", SCHEMA),
        ("charts/shop/templates/a.yaml", &template),
    ];
    released(more, &[&own, files].concat())
}

#[track_caller]
fn assert_refused_and_hidden(folder: &Folder) {
    let shown = folder.run(&[]).stdout;
    assert!(
        shown.contains("schema refuses") && !shown.contains("zebra9Xq"),
        "{shown}"
    );
}

#[test]
#[ignore = "needs helm"]
fn each_value_that_the_schema_refuses_has_its_finding() {
    let folder = with_schema("values: {nmae: a, shelves: [{size: 1}, {size: big}]}", &[]);
    assert_eq!(
        pointed(&folder, &[]),
        [
            format!("error build-failed {RELEASE} `nmae`: did you mean `name`?"),
            format!(
                "error build-failed {RELEASE} `size`: change the value so that it fits the chart's values.schema.json"
            ),
        ]
    );
}

#[test]
#[ignore = "needs helm"]
fn an_unknown_key_is_refused_whatever_a_variable_stands_for() {
    let folder = with_schema("values: {nmae: a, shelves: [{size: '${SIZE}'}]}", &[]);
    assert_one(
        &pointed(&folder, &[]),
        &format!("error build-failed {RELEASE} `nmae`"),
    );
    folder.replace(RELEASE, "nmae", "name");
    assert!(folder.findings(&[]).is_empty());
}

#[test]
#[ignore = "needs helm"]
fn a_refused_value_of_a_secret_is_reported_at_its_reference() {
    let secret = object(
        "v1",
        "Secret",
        "name: own, namespace: default",
        "stringData: {values.yaml: 'shelves: zebra9Xq'}",
    );
    let folder = with_schema(
        "valuesFrom: [{kind: Secret, name: own}]",
        &[("apps/secret.yaml", &secret)],
    );
    assert_one(
        &pointed(&folder, &[]),
        &format!("error build-failed {RELEASE} `own`"),
    );
    assert!(!folder.run(&[]).stdout.contains("zebra9Xq"));
}

#[test]
#[ignore = "needs helm"]
fn the_schema_of_a_subchart_refuses_the_values_under_its_name() {
    let folder = repository(&[
        ("shop/Chart.yaml", &chart("shop")),
        ("shop/values.yaml", "name: 1\nshop:\n  name: 2\n"),
        ("shop/charts/shop/Chart.yaml", &chart("shop")),
        ("shop/charts/shop/values.schema.json", SCHEMA),
    ]);
    let found = &folder.json(&[])["diagnostics"][0];
    assert_eq!(
        (&found["file"], &found["line"]),
        (&"shop/values.yaml".into(), &3.into())
    );
}

#[test]
#[ignore = "needs helm"]
fn a_template_that_fails_is_reported_at_the_value_that_makes_it() {
    let helper =
        r#"{{ define "check" }}{{ if .store.legacy }}{{ fail "that is over" }}{{ end }}{{ end }}"#;
    let reads = template(
        r#"  a: {{ required "give a town" .Values.town }}{{ include "check" .Values }}{{ .Values.store.size }}"#,
    );
    let files = [
        ("charts/shop/values.yaml", "store: {}\ntown: ''"),
        ("charts/shop/templates/_helpers.tpl", helper),
        ("charts/shop/templates/a.yaml", &reads),
    ];
    for (values, expected) in [
        (
            "store: {size: a, legacy: true}, town: a",
            format!(
                "{RELEASE} `legacy`: change this value, or set what it needs under `spec.values`"
            ),
        ),
        ("twon: a", format!("{RELEASE} `twon`: did you mean `town`?")),
    ] {
        let found = pointed(&released(&format!("values: {{{values}}}"), &files), &[]);
        assert_one(&found, &format!("error build-failed {expected}"));
    }
    let found = pointed(&released("", &files), &[]);
    assert!(
        found[0].ends_with("set it under `spec.values` of HelmRelease default/shop"),
        "{found:?}"
    );
}

#[test]
#[ignore = "needs helm"]
fn a_values_file_that_is_no_yaml_is_reported_at_its_line() {
    let folder = repository(&[
        ("shop/Chart.yaml", &chart("shop")),
        ("live.yaml", "a: 1\nb: c: d\n"),
    ]);
    let found = &folder.json(&["shop", "--values", "live.yaml"])["diagnostics"][0];
    assert_eq!(
        (&found["rule"], &found["file"], &found["line"]),
        (&"build-failed".into(), &"live.yaml".into(), &2.into())
    );
}

#[test]
#[ignore = "needs helm"]
fn no_part_of_a_secret_is_shown_that_has_become_a_key() {
    for (data, reference) in [
        ("values.yaml: 'zebra9Xq: a'", ""),
        ("own: 'a,zebra9Xq=b'", "valuesKey: own, targetPath: name"),
    ] {
        let secret = object(
            "v1",
            "Secret",
            "name: own, namespace: default",
            &format!("stringData: {{{data}}}"),
        );
        let more = format!("valuesFrom: [{{kind: Secret, name: own, {reference}}}]");
        assert_refused_and_hidden(&with_schema(&more, &[("apps/secret.yaml", &secret)]));
    }
}

#[test]
#[ignore = "needs helm"]
fn the_value_of_a_misspelt_password_is_hidden() {
    let config_map = object(
        "v1",
        "ConfigMap",
        "name: own, namespace: default",
        "data: {values.yaml: 'api_tokn: zebra9Xq'}",
    );
    for more in [
        "values: {adminPasword: zebra9Xq}",
        "valuesFrom: [{kind: ConfigMap, name: own}]",
    ] {
        assert_refused_and_hidden(&with_schema(more, &[("apps/own.yaml", &config_map)]));
    }
}

#[test]
#[ignore = "needs helm"]
fn a_typo_is_not_blamed_for_a_failure_that_stays_without_it() {
    let reads = template(
        r#"  a: {{ .Values.town }}{{ required "give a street, in any town" .Values.street }}"#,
    );
    let folder = released(
        "values: {twon: a}",
        &[("charts/shop/templates/a.yaml", &reads)],
    );
    let found = pointed(&folder, &[]);
    assert!(
        found.len() == 1 && !found[0].contains("did you mean"),
        "{found:?}"
    );
}

#[test]
#[ignore = "needs helm"]
fn a_target_path_beside_the_keys_of_a_secret_does_not_show_them() {
    let metadata = "name: own, namespace: default";
    let holders = object(
        "v1",
        "Secret",
        metadata,
        "stringData: {values.yaml: 'global: {zebra9Xq: a}'}",
    ) + &object("v1", "ConfigMap", metadata, "data: {own: a}");
    let more = "valuesFrom: [{kind: Secret, name: own}, {kind: ConfigMap, name: own, valuesKey: own, targetPath: global.town}]";
    let closed = SCHEMA.replace(
        r#""global": {}"#,
        r#""global": {"additionalProperties": false}"#,
    );
    let files = [
        ("apps/own.yaml", &*holders),
        ("charts/shop/values.schema.json", &closed),
    ];
    assert_refused_and_hidden(&with_schema(more, &files));
}
