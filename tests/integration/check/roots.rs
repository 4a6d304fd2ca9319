//! Root owners that come out of a build, and the sources that they name.

use super::CONFIG;
use crate::common::Folder;
use crate::common::gitops::{
    URL, application, findings_by_cluster, in_shop, kustomization, repository, sets_by_cluster,
    settings,
};
use crate::common::objects::{broken_service, chart, object};

const NONE: [&str; 0] = [];

/// The chart `apps` makes an Application that hands its `port` on to the chart `till`.
fn root_chart(more: &[(&str, &str)]) -> Folder {
    let source = "charts/till, helm: {valuesObject: {port: {{ .Values.port }} }}";
    let service = broken_service("till").replace("70000", "{{ .Values.port }} ");
    let files = [
        ("apps/Chart.yaml", &*chart("apps")),
        ("apps/values.yaml", "port: 80"),
        (
            "apps/templates/till.yaml",
            &application("till", source, "", ""),
        ),
        ("charts/till/Chart.yaml", &chart("till")),
        ("charts/till/templates/service.yaml", &service),
    ];
    repository(&[&files, more].concat())
}

#[test]
#[ignore = "needs helm"]
fn a_root_chart_is_built_for_each_environment() {
    let folder = root_chart(&[
        ("apps/values-live.yaml", "port: 80"),
        ("apps/values-trial.yaml", "port: 80"),
        ("apps/values-secrets.yaml", "port: 0"),
    ]);
    assert_eq!(
        sets_by_cluster(&folder, &[]),
        [
            "apps @ live",
            "apps @ trial",
            "charts/till @ live",
            "charts/till @ trial"
        ]
    );
    assert_eq!(folder.findings(&[]), NONE);

    folder.write("apps/values-trial.yaml", "port: 70000");
    for arguments in [&[][..], &["--changed", "apps/values-trial.yaml"]] {
        assert_eq!(
            findings_by_cluster(&folder, arguments),
            ["error invalid-value trial"]
        );
    }
    folder.write("apps/values-trial.yaml", "port: [");
    assert_eq!(
        findings_by_cluster(&folder, &[]),
        ["error build-failed trial"]
    );
}

#[test]
#[ignore = "needs helm"]
fn one_edit_to_a_shared_chart_is_one_finding() {
    let folder = root_chart(&[
        ("apps/values-live.yaml", "port: 80"),
        ("apps/values-trial.yaml", "port: 81"),
    ]);
    folder.replace(
        "charts/till/templates/service.yaml",
        "spec: {",
        "spec: {type: Wrong, ",
    );
    folder.replace(
        "charts/till/templates/service.yaml",
        "name: till",
        "name: 'till-{{ .Values.port }}'",
    );
    let findings = findings_by_cluster(&folder, &[]);
    assert!(
        matches!(&findings[..], [only] if only.ends_with(" live trial")),
        "{findings:?}"
    );
}

#[test]
#[ignore = "needs helm"]
fn the_config_gives_a_root_chart_its_values_as_a_cluster_or_as_a_set() {
    for config in [
        "clusters: [{name: live, roots: [apps], values: [site/live.yaml]}]",
        "sets: [{paths: [apps], values: [site/live.yaml]}]",
        "discover: true\nsets: [{paths: [apps], values: [site/live.yaml]}]",
    ] {
        let text = format!("version: 1\n{config}");
        let folder = root_chart(&[("site/live.yaml", "port: 70000"), (CONFIG, &text)]);
        assert_eq!(
            findings_by_cluster(&folder, &[]),
            ["error invalid-value live"],
            "{config}"
        );
        assert_eq!(
            sets_by_cluster(&folder, &[]),
            ["apps @ live", "charts/till @ live"],
            "{config}"
        );
    }
}

#[test]
#[ignore = "needs helm"]
fn a_chart_that_a_built_root_points_at_is_no_root() {
    let source = "'{{ .Values.path }}', helm: {valuesObject: {port: 81}}";
    let folder = root_chart(&[
        ("top/Chart.yaml", &chart("top")),
        ("top/values.yaml", "path: apps"),
        (
            "top/templates/apps.yaml",
            &application("apps", source, "", ""),
        ),
    ]);
    folder.write("apps/values.yaml", "port: 70000");
    assert_eq!(folder.findings(&[]), NONE);
    assert_eq!(sets_by_cluster(&folder, &[]).len(), 3);
}

#[test]
#[ignore = "needs helm"]
fn a_chart_stays_a_root_if_its_owner_cannot_tell_which_values_it_gets() {
    let source = "apps, helm: {valueFiles: ['values-{{ .Values.stage }}.yaml']}";
    let folder = root_chart(&[
        ("top/Chart.yaml", &chart("top")),
        (
            "top/templates/apps.yaml",
            &application("apps", source, "", ""),
        ),
        ("apps/values-live.yaml", "port: 80"),
        ("apps/templates/own.yaml", &broken_service("own")),
    ]);
    assert_eq!(
        folder.findings(&[]),
        ["error invalid-value apps/templates/own.yaml"]
    );
    assert!(sets_by_cluster(&folder, &[]).contains(&"charts/till @ live".to_owned()));
}

#[test]
#[ignore = "needs helm"]
fn a_root_that_applies_its_own_chart_gives_the_others_its_values() {
    let source = "'{{ .Chart.Name }}', helm: {valuesObject: {port: 70000}}";
    let folder = root_chart(&[(
        "apps/templates/self.yaml",
        &application("apps", source, "", ""),
    )]);
    assert_eq!(
        findings_by_cluster(&folder, &[]),
        ["error invalid-value in-cluster"]
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_root_comes_out_of_the_kustomization_that_inflates_its_chart() {
    let fields = "name: apps, valuesInline: {port: 70000}";
    let generator = format!(
        "{{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {{name: a}}, chartHome: ., {fields}}}"
    );
    for listing in [
        format!("helmGlobals: {{chartHome: .}}\nhelmCharts: [{{{fields}}}]"),
        "generators: [generator.yaml]".to_owned(),
    ] {
        let folder = root_chart(&[
            ("kustomization.yaml", &listing),
            ("generator.yaml", &generator),
        ]);
        assert_eq!(
            findings_by_cluster(&folder, &[]),
            ["error invalid-value in-cluster"],
            "{listing}"
        );
        assert_eq!(sets_by_cluster(&folder, &[]).len(), 2, "{listing}");
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn the_hook_sees_what_a_generator_of_another_set_inflates() {
    let generator = "{apiVersion: builtin, kind: HelmChartInflationGenerator, \
                     metadata: {name: a}, chartHome: ., name: spaces}";
    let owners = application("base", "base", "", "") + &application("till", "till", "", "");
    let folder = repository(&[
        ("root.yaml", &owners),
        ("base/kustomization.yaml", "generators: [generator.yaml]"),
        ("base/generator.yaml", generator),
        ("base/spaces/Chart.yaml", &chart("spaces")),
        ("base/spaces/values.yaml", "name: shop"),
        (
            "base/spaces/templates/a.yaml",
            "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: {{ .Values.name }}\n",
        ),
        ("till/a.yaml", &in_shop("a")),
    ]);
    assert_eq!(folder.findings(&[]), NONE);
    assert_eq!(folder.findings(&["--changed", "till/a.yaml"]), NONE);
}

#[test]
fn a_root_application_needs_no_namespace_unless_that_is_a_slip() {
    let root = application("till", "till", "", "");
    let folder = repository(&[("root.yaml", &root), ("till/a.yaml", &settings("a"))]);
    assert_eq!(folder.findings(&[]), NONE);
    folder.replace("root.yaml", "namespace: argocd", "namespace: argcod");
    assert_eq!(
        folder.findings(&[]),
        ["warning missing-namespace root.yaml"]
    );
}

fn git_source(name: &str, spec: &str) -> String {
    let metadata = format!("name: {name}, namespace: flux-system");
    let spec = format!("spec: {{interval: 1h, {spec}}}");
    object(
        "source.toolkit.fluxcd.io/v1",
        "GitRepository",
        &metadata,
        &spec,
    )
}

#[test]
#[ignore = "needs kustomize"]
fn what_a_source_includes_is_unchecked_and_not_missing() {
    let include =
        format!("url: '{URL}', include: [{{repository: {{name: commons}}, toPath: shared/web}}]");
    let sources = git_source("flux-system", &include)
        + &git_source("commons", "url: 'https://example.com/other/commons'");
    let owners = kustomization("web", "shared/web/base", "") + &kustomization("app", "app", "");
    let folder = repository(&[
        ("cluster/all.yaml", &(sources + &owners)),
        ("app/a.yaml", &settings("a")),
    ]);
    assert_eq!(folder.findings(&[]), NONE);
    assert!(
        folder
            .run(&[])
            .stdout
            .contains("flux-system/web in cluster/all.yaml (it is in another repository)")
    );

    folder.write(
        "app/kustomization.yaml",
        "resources: [a.yaml, ../shared/web/base]",
    );
    assert_eq!(
        folder.findings(&[]),
        ["error unchecked-set app/kustomization.yaml"]
    );
    folder.replace("cluster/all.yaml", "./shared/web/base", "./shared/wbe");
    assert!(
        folder
            .findings(&[])
            .contains(&"error missing-reference cluster/all.yaml".to_owned())
    );
}

#[test]
fn a_path_on_a_branch_of_its_own_is_not_missing_here() {
    let source = git_source(
        "flux-system",
        &format!("url: '{URL}', ref: {{branch: tenants}}"),
    );
    let folder = repository(&[(
        "cluster/all.yaml",
        &(source + &kustomization("tea", "tea", "")),
    )]);
    assert_eq!(folder.findings(&[]), NONE);
    assert!(folder.run(&[]).stdout.contains("it is on another branch"));
}

#[test]
#[ignore = "needs kustomize"]
fn argo_cd_keeps_the_load_restriction_unless_its_settings_lift_it() {
    let folder = repository(&[
        ("argo/till.yaml", &application("till", "till/live", "", "")),
        ("till/live/kustomization.yaml", "resources: [../a.yaml]"),
        ("till/a.yaml", &settings("a")),
    ]);
    assert_eq!(folder.findings(&[]), NONE);
    let with_data = |data: &str| {
        object(
            "v1",
            "ConfigMap",
            "name: argocd-cm, namespace: argocd",
            data,
        )
    };
    folder.write("argo/settings.yaml", with_data(""));
    folder.git("add -A");
    for arguments in [&[][..], &["--changed", "argo/settings.yaml"]] {
        assert_eq!(
            folder.findings(arguments),
            ["error build-failed till/a.yaml"]
        );
    }
    let options = "data: {kustomize.buildOptions: --load-restrictor LoadRestrictionsNone}";
    folder.write("argo/settings.yaml", with_data(options));
    assert_eq!(folder.findings(&[]), NONE);
}
