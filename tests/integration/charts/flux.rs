//! What a HelmRelease does otherwise than `helm install`.

use super::{RELEASE, assert_one, pointed, released, remote_release, template};
use crate::common::gitops::repository;
use crate::common::objects::{chart, deployment, namespace, object};
use crate::common::{Folder, NONE};

const TEMPLATE: &str = "charts/shop/templates/a.yaml";

fn hook(kind: &str, event: &str, rest: &str) -> String {
    object(
        "v1",
        kind,
        &format!("name: hook, annotations: {{helm.sh/hook: {event}}}"),
        rest,
    )
}

fn needs_hook() -> String {
    deployment("web", "envFrom: [{secretRef: {name: hook}}]", "").replace(", namespace: shop", "")
        + &hook("Secret", "post-install", "")
}

#[test]
#[ignore = "needs helm"]
fn it_waits_before_the_post_install_hooks() {
    let late = needs_hook();
    assert_eq!(
        released("", &[(TEMPLATE, &late)]).findings(&[]),
        [format!("error reference-order {TEMPLATE}")]
    );
    assert_eq!(
        released("install: {disableWait: true}", &[(TEMPLATE, &late)]).findings(&[]),
        NONE
    );
    let by_hand = repository(&[
        ("charts/shop/Chart.yaml", &chart("shop")),
        (TEMPLATE, &late),
    ]);
    assert_eq!(
        by_hand.findings(&[]),
        [format!("warning reference-order {TEMPLATE}")]
    );
}

#[test]
#[ignore = "needs helm"]
fn a_hook_that_it_does_not_run_is_not_checked() {
    let invalid = [format!("error schema {TEMPLATE}")];
    for (event, off, on) in [
        ("test", "", "test: {enable: true}"),
        (
            "pre-install",
            "install: {disableHooks: true}",
            "upgrade: {disableHooks: true}",
        ),
    ] {
        let templates = hook("ConfigMap", event, "data: [a]");
        assert_eq!(released(off, &[(TEMPLATE, &templates)]).findings(&[]), NONE);
        assert_eq!(
            released(on, &[(TEMPLATE, &templates)]).findings(&[]),
            invalid
        );
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn its_post_renderer_refuses_a_repeated_key_or_object() {
    for more in [
        "",
        "postRenderers: [{kustomize: {images: [{name: a, newTag: b}]}}]",
    ] {
        let key = template("  fixed: {{ `a` }}");
        assert_eq!(
            released(more, &[(TEMPLATE, &key)]).findings(&[]),
            [format!("error duplicate-key {TEMPLATE}")]
        );
        let twice = [template(""), template("")].join("---\n");
        assert_eq!(
            released(more, &[(TEMPLATE, &twice)]).findings(&[]),
            [format!("error duplicate-object {TEMPLATE}")]
        );
    }
}

#[test]
#[ignore = "needs helm"]
fn it_takes_only_crds_from_their_folder() {
    let (file, template) = ("charts/shop/crds/a.yaml", template(""));
    assert_eq!(
        released("", &[(TEMPLATE, &template), (file, "# None.\n")]).findings(&[]),
        NONE
    );
    assert_eq!(
        released("", &[(TEMPLATE, &template), (file, &template)]).findings(&[]),
        [format!("warning never-applied {file}")]
    );
}

#[test]
#[ignore = "needs helm"]
fn the_target_namespace_comes_from_a_manifest_the_chart_or_the_release() {
    let template = template("");
    let missing = released("targetNamespace: till", &[(TEMPLATE, &template)]);
    assert_eq!(
        missing.findings(&[]),
        [format!("warning missing-namespace {TEMPLATE}")]
    );
    for (more, file) in [
        ("install: {createNamespace: true}", "unused.txt"),
        ("", "apps/a.yaml"),
        ("", "charts/shop/templates/b.yaml"),
    ] {
        let folder = released(
            &format!("targetNamespace: till, {more}"),
            &[(TEMPLATE, &template), (file, &namespace("till"))],
        );
        assert_eq!(folder.findings(&[]), NONE, "{file}");
    }
    for field in ["targetNamespace", "storageNamespace"] {
        missing.write(RELEASE, remote_release("queue", &format!("{field}: till")));
        assert_one(
            &pointed(&missing, &["apps"]),
            &format!("warning missing-namespace {RELEASE} `till`"),
        );
    }
}

/// The release's chart prints its values, and fails unless they are these.
fn expecting(json: &str, more: &str, files: &[(&str, &str)]) -> Folder {
    let check = template(&format!(
        "{{{{- if ne (toJson .Values) `{json}` }}}}{{{{ fail (toJson .Values) }}}}{{{{ end }}}}"
    ));
    released(more, &[&[(TEMPLATE, &*check)], files].concat())
}

#[test]
#[ignore = "needs helm"]
fn values_files_replace_the_charts_defaults() {
    let files = [
        ("charts/shop/values.yaml", "a: 1"),
        ("one.yaml", "b: {c: 1}"),
        ("two.yaml", "b: {d: 2}"),
    ];
    let folder = expecting(r#"{"b":{"c":1,"d":2}}"#, "", &files);
    folder.replace(
        RELEASE,
        "./charts/shop,",
        "./charts/shop, valuesFiles: [one.yaml, ./two.yaml, three.yaml],",
    );
    assert_one(
        &pointed(&folder, &[]),
        &format!("error build-failed {RELEASE} `three.yaml`"),
    );
    folder.replace(
        RELEASE,
        "valuesFiles:",
        "ignoreMissingValuesFiles: true, valuesFiles:",
    );
    assert_eq!(folder.findings(&[]), NONE);
    assert_eq!(folder.json(&[])["summary"]["notes"], 0);
    folder.remove("charts/shop/values.yaml");
    assert_one(
        &pointed(&folder, &[]),
        &format!("error build-failed {RELEASE} `./charts/shop`: add an empty"),
    );
}

#[test]
#[ignore = "needs helm"]
fn it_reads_only_the_first_document_of_values() {
    let own = holder(
        "ConfigMap",
        r#"{values.yaml: "---\na: 1\n---\nb: 1\n---\n[broken"}"#,
    );
    let files = [
        ("apps/own.yaml", &*own),
        ("charts/shop/values.yaml", "c: 1\n---\nd: 1"),
    ];
    let folder = expecting(
        r#"{"a":1,"c":1}"#,
        "valuesFrom: [{kind: ConfigMap, name: own}]",
        &files,
    );
    folder.replace(
        RELEASE,
        "./charts/shop,",
        "./charts/shop, valuesFiles: [charts/shop/values.yaml],",
    );
    assert_eq!(folder.json(&[])["diagnostics"], serde_json::json!([]));
}

fn holder(kind: &str, data: &str) -> String {
    let field = if kind == "Secret" {
        "stringData"
    } else {
        "data"
    };
    object(
        "v1",
        kind,
        "name: own, namespace: default",
        &format!("{field}: {data}"),
    )
}

#[test]
#[ignore = "needs helm"]
fn a_target_path_is_read_as_set_is() {
    for (text, reference, json) in [
        ("{x,2}", "targetPath: b", r#"{"a":[1,2],"b":["x",2]}"#),
        ("\"7\"", "targetPath: b", r#"{"a":[1,2],"b":"7"}"#),
        (
            "{x,2}",
            "targetPath: b, literal: true",
            r#"{"a":[1,2],"b":"{x,2}"}"#,
        ),
        ("7", "targetPath: 'a[1]'", r#"{"a":[1,7]}"#),
    ] {
        let more = format!(
            "values: {{a: [1, 2]}}, valuesFrom: [{{kind: ConfigMap, name: own, valuesKey: k, {reference}}}]"
        );
        let folder = expecting(
            json,
            &more,
            &[(
                "apps/own.yaml",
                &holder("ConfigMap", &format!("{{k: '{text}'}}")),
            )],
        );
        let report = folder.json(&[]);
        assert_eq!(report["diagnostics"], serde_json::json!([]), "{reference}");
    }
}

#[test]
#[ignore = "needs helm"]
fn a_reference_that_flux_cannot_use_is_one_error() {
    for kind in ["ConfigMap", "Secret"] {
        for (data, reference, rule) in [
            ("{values.yml: 'a: zebra9Xq'}", "", "missing-reference"),
            ("{values.yaml: 'a: \"zebra9Xq'}", "", "yaml-syntax"),
            ("{values.yaml: 'a:zebra9Xq'}", "", "yaml-syntax"),
            (
                "{values.yaml: 'a,zebra9Xq'}",
                "targetPath: a",
                "invalid-value",
            ),
        ] {
            let more = format!("valuesFrom: [{{kind: {kind}, name: own, {reference}}}]");
            let folder = released(
                &more,
                &[
                    (TEMPLATE, &template("")),
                    ("apps/own.yaml", &holder(kind, data)),
                ],
            );
            assert_one(&folder.findings(&[]), &format!("error {rule} apps/"));
            assert!(kind != "Secret" || !folder.run(&[]).stdout.contains("zebra9Xq"));
        }
    }
}

#[test]
#[ignore = "needs helm"]
fn an_optional_secret_may_hold_what_the_chart_needs() {
    let needs = template("  a: {{ required `give it` .Values.a }}");
    let from = |kind: &str| format!("valuesFrom: [{{kind: {kind}, name: own, optional: true}}]");
    assert_eq!(
        released(&from("Secret"), &[(TEMPLATE, &needs)]).findings(&[]),
        NONE
    );
    assert_one(
        &released(&from("ConfigMap"), &[(TEMPLATE, &needs)]).findings(&[]),
        "error build-failed",
    );
}

#[test]
#[ignore = "needs helm"]
fn a_long_release_name_ends_with_its_hash() {
    let name = "a".repeat(54);
    let named = object("v1", "ConfigMap", "name: '{{ .Release.Name }}'", "");
    let plan = released(&format!("releaseName: {name}"), &[(TEMPLATE, &named)])
        .run(&["plan"])
        .stdout;
    assert!(
        plan.contains(&format!("ConfigMap {}-a3f01b693925\n", &name[..40])),
        "{plan}"
    );
}
