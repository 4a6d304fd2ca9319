//! A HelmRelease gives its chart values and post-renderers, and waits for the releases that it
//! depends on.

use crate::common::gitops::{helm_release, kustomization, repository, settings};
use crate::common::objects::{chart, crd, object};
use crate::common::{Folder, NONE};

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
        (
            "chart/Chart.yaml",
            "{apiVersion: v2, name: shop, version: 1.0.0}",
        ),
        ("chart/values.yaml", "name: fine"),
        (
            "chart/templates/a.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Values.name }}\n",
        ),
    ]);
    let found = &folder.json(&[])["diagnostics"][0];
    assert_eq!(
        (&found["file"], &found["line"], &found["severity"]),
        (&"apps/release.yaml".into(), &8.into(), &"error".into())
    );
}

/// The plan of a HelmRelease with these fields, whose chart has one template.
fn plan_of_release(more: &str, template: &str) -> String {
    let chart =
        "chart: {spec: {chart: ./crds/chart, sourceRef: {kind: GitRepository, name: flux-system}}}";
    let spec = format!("spec: {{interval: 1h, {chart}, {more}}}");
    let release = object(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        "name: shop, namespace: default",
        &spec,
    );
    let values = object(
        "v1",
        "ConfigMap",
        "name: values, namespace: default",
        r#"data: {name: '"targeted"'}"#,
    );
    let folder = repository(&[
        ("cluster/apps.yaml", &kustomization("apps", "apps", "")),
        ("apps/release.yaml", &(release + &values)),
        (
            "crds/chart/Chart.yaml",
            "{apiVersion: v2, name: shop, version: 1.0.0}",
        ),
        ("crds/chart/templates/a.yaml", template),
    ]);
    folder.run(&["plan"]).stdout
}

#[test]
#[ignore = "needs helm"]
fn a_target_path_wins_over_inline_values() {
    let from = "valuesFrom: [{kind: ConfigMap, name: values, valuesKey: name, targetPath: name}]";
    let plan = plan_of_release(
        &format!("{from}, values: {{name: inline}}"),
        &settings("'{{ .Values.name }}'"),
    );
    assert!(plan.contains("ConfigMap default/targeted"), "{plan}");
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_post_renderer_changes_hooks_too_unless_it_is_told_not_to() {
    let patch =
        "{target: {name: a|hook}, patch: '- {op: add, path: /metadata/namespace, value: patched}'}";
    let hook = object(
        "v1",
        "ConfigMap",
        "name: hook, annotations: {helm.sh/hook: pre-install}",
        "",
    );
    for (strategy, hook_name) in [
        ("", "patched/hook"),
        ("postRenderStrategy: nohooks", "hook"),
    ] {
        let plan = plan_of_release(
            &format!("postRenderers: [{{kustomize: {{patches: [{patch}]}}}}], {strategy}"),
            &(settings("a") + &settings("b") + &hook),
        );
        for name in ["patched/a", "default/b", hook_name] {
            assert!(plan.contains(&format!("ConfigMap {name}\n")), "{plan}");
        }
    }
}

/// Each release is in a file of its own, with these further fields, and has a chart that holds a
/// ConfigMap.
fn releases(releases: &[(&str, &str)]) -> Folder {
    let folder = Folder::new([("cluster/apps.yaml", kustomization("apps", "apps", ""))]);
    for (name, more) in releases {
        folder.write(format!("apps/{name}.yaml"), helm_release(name, more));
        folder.write(format!("charts/{name}/Chart.yaml"), chart(name));
        folder.write(format!("charts/{name}/templates/a.yaml"), settings(name));
    }
    folder.commit_as_first();
    folder
}

#[test]
#[ignore = "needs helm"]
fn releases_that_wait_in_a_circle_are_one_error() {
    let folder = releases(&[
        ("api", "dependsOn: [{name: db}]"),
        ("db", "dependsOn: [{name: queue}]"),
        ("queue", ""),
    ]);
    assert_eq!(folder.findings(&[]), NONE);
    folder.write(
        "apps/queue.yaml",
        helm_release("queue", "dependsOn: [{name: api, namespace: default}]"),
    );
    assert_eq!(folder.findings(&[]), ["error depends-on apps/api.yaml"]);
}

#[test]
#[ignore = "needs helm"]
fn a_release_can_wait_only_for_a_release_that_exists() {
    let folder = releases(&[("api", "dependsOn: [{name: databse}]"), ("database", "")]);
    let is_reported = || folder.findings(&[]) == ["warning missing-reference apps/api.yaml"];
    assert!(is_reported());
    assert!(
        folder.json(&[])["diagnostics"][0]["help"]
            .to_string()
            .contains("database")
    );
    folder.replace("apps/api.yaml", "databse", "database");
    assert_eq!(folder.findings(&[]), NONE);

    folder.write(
        "cluster/cache.yaml",
        kustomization("cache", "cache", "").replace("namespace: flux-system", "namespace: default"),
    );
    folder.write("cache/a.yaml", settings("cache"));
    folder.replace("apps/api.yaml", "database", "cache");
    assert!(is_reported(), "a Kustomization is no release");
}

#[test]
#[ignore = "needs helm"]
fn a_chart_sees_the_kinds_of_the_releases_that_it_waits_for() {
    let folder = releases(&[
        ("api", "dependsOn: [{name: db}]"),
        ("db", "dependsOn: [{name: kinds}]"),
        ("kinds", ""),
    ]);
    folder.write("charts/kinds/crds/cart.yaml", crd("Namespaced"));
    let name = r#"'{{ .Capabilities.APIVersions.Has "shop.example.com/v1/Cart" | ternary "with" "without" }}-carts'"#;
    folder.write("charts/api/templates/a.yaml", settings(name));
    let plan = folder.run(&["plan"]).stdout;
    assert!(plan.contains("ConfigMap default/with-carts"), "{plan}");
}

#[test]
#[ignore = "needs helm"]
fn a_release_may_name_its_chart_through_a_helm_chart() {
    let spec = "spec: {interval: 1h, chart: charts/api, sourceRef: {kind: GitRepository, name: flux-system}}";
    let source = object(
        "source.toolkit.fluxcd.io/v1",
        "HelmChart",
        "name: packed, namespace: flux-system",
        spec,
    );
    let spec = "spec: {interval: 1h, chartRef: {kind: HelmChart, name: packed, namespace: flux-system}, values: {name: given}}";
    let release = object(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        "name: front, namespace: default",
        spec,
    );
    let folder = repository(&[
        (
            "cluster/apps.yaml",
            &(kustomization("apps", "apps", "") + &source),
        ),
        ("apps/release.yaml", &release),
        ("charts/api/Chart.yaml", &chart("api")),
        ("charts/api/values.yaml", "name: Not_Valid"),
        (
            "charts/api/templates/a.yaml",
            &settings("'{{ .Release.Name }}-{{ .Values.name }}'"),
        ),
    ]);
    assert_eq!(folder.findings(&[]), NONE);
    let plan = folder.run(&["plan"]).stdout;
    assert!(plan.contains("ConfigMap default/front-given"), "{plan}");
}
