//! A HelmRelease gives its chart values and post-renderers.

use crate::common::gitops::{kustomization, repository, settings};
use crate::common::objects::object;

#[test]
#[ignore = "needs helm"]
fn a_finding_in_a_releases_chart_points_at_its_value() {
    let spec = "spec:\n  interval: 1h\n  chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}\n  values:\n    name: Not_Valid\n";
    let release = format!(
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: shop, namespace: flux-system}}\n{spec}"
    );
    let folder = repository(&[
        ("cluster/apps.yaml", &kustomization("apps", "apps", "")),
        ("apps/release.yaml", &release),
        ("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"),
        ("chart/values.yaml", "name: fine"),
        ("chart/templates/a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Values.name }}\n"),
    ]);
    let found = &folder.json(&[])["diagnostics"][0];
    assert_eq!(
        (&found["file"], &found["line"], &found["severity"]),
        (&"apps/release.yaml".into(), &8.into(), &"error".into())
    );
}

/// The plan of a HelmRelease with these fields, whose chart has one template.
fn plan_of_release(more: &str, template: &str) -> String {
    let chart = "chart: {spec: {chart: ./crds/chart, sourceRef: {kind: GitRepository, name: flux-system}}}";
    let spec = format!("spec: {{interval: 1h, {chart}, {more}}}");
    let release = object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "name: shop, namespace: default", &spec);
    let values = object("v1", "ConfigMap", "name: values, namespace: default", r#"data: {name: '"targeted"'}"#);
    let folder = repository(&[
        ("cluster/apps.yaml", &kustomization("apps", "apps", "")),
        ("apps/release.yaml", &(release + &values)),
        ("crds/chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"),
        ("crds/chart/templates/a.yaml", template),
    ]);
    folder.run(&["plan"]).stdout
}

#[test]
#[ignore = "needs helm"]
fn a_target_path_wins_over_inline_values() {
    let from = "valuesFrom: [{kind: ConfigMap, name: values, valuesKey: name, targetPath: name}]";
    let plan = plan_of_release(&format!("{from}, values: {{name: inline}}"), &settings("'{{ .Values.name }}'"));
    assert!(plan.contains("ConfigMap default/targeted"), "{plan}");
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_post_renderer_changes_all_but_the_hooks() {
    let rename = "{target: {name: a|hook}, patch: '- {op: replace, path: /metadata/name, value: patched}'}";
    let hook = object("v1", "ConfigMap", "name: hook, annotations: {helm.sh/hook: pre-install}", "");
    let plan = plan_of_release(
        &format!("postRenderers: [{{kustomize: {{patches: [{rename}]}}}}]"),
        &(settings("a") + &settings("b") + &hook),
    );
    assert!(
        ["default/patched", "default/b", "hook"].iter().all(|name| plan.contains(&format!("ConfigMap {name}\n"))),
        "{plan}"
    );
}
