//! One set is rendered as its controller renders it.

use crate::common::gitops::URL;
use crate::common::objects::CHART;
use crate::common::{Folder, NONE};

/// Its name is not valid if `name` is not, and the finding then quotes it.
fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  namespace: default\n")
}

fn deployment(name: &str) -> String {
    crate::common::objects::deployment(name, "", "").replace("shop", "default")
}

fn application(source: &str) -> String {
    with_sources(&format!(
        "source: {{repoURL: '{URL}', path: app, {source}}}"
    ))
}

fn with_sources(sources: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: shop, namespace: argocd}}\nspec:
  project: default\n  destination: {{name: in-cluster, namespace: default}}\n  {sources}\n"
    )
}

fn flux(spec: &str) -> String {
    format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: app, namespace: default}}
spec:\n  path: ./app\n  interval: 10m\n  prune: true\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n  {spec}\n"
    )
}

fn repository(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new(files.iter().copied());
    folder.git("init -q");
    folder
}

/// Each finding on `app`, as "rule file:line".
fn places(folder: &Folder) -> Vec<String> {
    let report = folder.json(&["app"]);
    let place = |found: &serde_json::Value| {
        format!(
            "{} {}:{}",
            found["rule"].as_str().unwrap(),
            found["file"].as_str().unwrap(),
            found["line"]
        )
    };
    report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|found| found["severity"] != "note")
        .map(place)
        .collect()
}

#[track_caller]
fn assert_says(folder: &Folder, arguments: &[&str], text: &str) {
    let report = folder.json(arguments)["diagnostics"].to_string();
    assert!(report.contains(text), "{text} is not in {report}");
}

mod argo_cd {
    use super::*;

    fn chart(name: &str) -> Folder {
        repository(&[
            ("app/Chart.yaml", CHART),
            ("app/templates/a.yaml", &config_map(name)),
        ])
    }

    #[test]
    #[ignore = "needs helm"]
    fn values_come_from_globs_parameters_files_and_source_files() {
        let files = chart(
            "X-{{ .Values.a }}-{{ .Values.b }}-{{ .Values.c }}-{{ .Values.d }}-{{ .Release.Name }}",
        );
        let helm = "helm: {valueFiles: ['/conf/*.yaml', /conf/1.yaml], fileParameters: [{name: d, path: d.txt}]}";
        files.write("all.yaml", application(helm));
        files.write("conf/1.yaml", "a: named");
        files.write("conf/2.yaml", "{a: matched, b: matched}");
        files.write("app/d.txt", "file");
        files.write(
            "app/.argocd-source.yaml",
            "helm: {releaseName: all, parameters: [{name: c, value: weak}]}",
        );
        files.write(
            "app/.argocd-source-shop.yaml",
            "helm: {parameters: [{name: c, value: '${ARGOCD_APP_NAME}$NONE'}]}",
        );
        assert_says(&files, &["app"], "X-named-matched-shop-file-all");
        assert_says(&files, &["app", "--release-name", "mine"], "file-mine");
        files.write(".kubeorder.yaml", "version: 1\nrelease-name: ours");
        assert_says(&files, &["app"], "file-ours");
    }

    #[test]
    fn a_values_file_is_missing_only_if_it_is_meant_to_be_here() {
        let files = chart("a");
        let from = |url: &str| {
            let chart =
                format!("{{repoURL: '{URL}', path: app, helm: {{valueFiles: [$values/a.yaml]}}}}");
            files.write(
                "all.yaml",
                with_sources(&format!(
                    "sources: [{chart}, {{repoURL: '{url}', ref: values}}]"
                )),
            );
            files.findings(&["app"])
        };
        assert_eq!(from(URL), ["error build-failed all.yaml"]);
        files.write("a.yaml", "{}");
        assert_eq!(
            from("https://example.com/team/settings.git"),
            ["error unchecked-set app/Chart.yaml"]
        );
    }

    #[test]
    #[ignore = "needs kustomize and helm"]
    fn the_source_says_what_renders_the_folder() {
        let files = chart("Chart");
        files.write("app/kustomization.yaml", "resources: [b.yaml]");
        files.write("app/b.yaml", config_map("Kustomization"));
        for (source, expected) in [
            ("", "invalid-value app/b.yaml"),
            (
                "directory: {recurse: false}, helm: {}",
                "invalid-value app/b.yaml",
            ),
            (
                "helm: {releaseName: a}",
                "invalid-value app/templates/a.yaml",
            ),
            (
                "helm: {releaseName: a}, kustomize: {namePrefix: a}",
                "build-failed all.yaml",
            ),
        ] {
            files.write("all.yaml", application(source));
            assert_eq!(
                files.findings(&["app"]),
                [format!("error {expected}")],
                "{source}"
            );
        }
        files.write("all.yaml", application("plugin: {}"));
        files.write(
            "app/kustomization.yaml",
            "resources: [made-by-the-plugin.yaml]",
        );
        assert_eq!(
            files.findings(&["app"]),
            ["error unchecked-set app/Chart.yaml"]
        );
    }

    #[test]
    #[ignore = "needs kustomize"]
    fn overrides_edit_the_kustomization() {
        let own = "resources: [a.yaml]\nnamePrefix: Own-\nreplicas: [{name: web, count: -1}]\ncommonAnnotations: {a: b}\n";
        let files = repository(&[
            ("app/kustomization.yaml", own),
            ("app/a.yaml", &deployment("web")),
        ]);
        let with = |more: &str| {
            let options = format!(
                "kustomize: {{namePrefix: live-, replicas: [{{name: web, count: '2'}}], {more}}}"
            );
            files.write("all.yaml", application(&options));
            places(&files)
        };
        assert_eq!(
            with("commonLabels: {app.kubernetes.io/instance: $ARGOCD_APP_NAME}"),
            NONE
        );
        assert_eq!(
            with("commonLabels: {a: 'b c'}, labelWithoutSelector: true"),
            ["invalid-value all.yaml:7"]
        );
        assert_eq!(
            with("commonAnnotations: {a: c}"),
            ["build-failed all.yaml:7"]
        );
        assert_eq!(
            with("commonAnnotations: {a: c}, forceCommonAnnotations: true"),
            NONE
        );
        assert_eq!(files.read("app/kustomization.yaml"), own);
    }

    #[test]
    #[cfg(unix)]
    #[ignore = "needs kustomize"]
    fn a_linked_base_is_read_at_its_real_place() {
        let files = repository(&[
            ("app/kustomization.yaml", "resources: [base]"),
            ("lib/base/kustomization.yaml", "resources: [../a.yaml]"),
            ("lib/a.yaml", &config_map("A")),
            ("all.yaml", &application("kustomize: {namePrefix: live-}")),
        ]);
        std::os::unix::fs::symlink("../lib/base", files.path().join("app/base")).unwrap();
        assert_eq!(places(&files), ["invalid-value lib/a.yaml:4"]);
    }
}

mod flux {
    use super::*;

    const FROM: &str =
        "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: vars}]}";

    fn with_variables(name: &str) -> Folder {
        let secret =
            config_map("vars").replace("ConfigMap", "Secret") + "stringData: {TOKEN: Hunter_2}\n";
        let files = repository(&[
            ("all.yaml", &flux(FROM)),
            ("app/a.yaml", &config_map(name)),
            ("app/s.yaml", &secret),
        ]);
        files.write(
            "app/vars.yaml",
            config_map("vars") + "data: {GOOD: tea, BAD: Tea_Pot}\n",
        );
        files
    }

    #[test]
    #[ignore = "needs kustomize"]
    fn variables_come_from_config_maps_and_a_secret_s_stay_unknown() {
        assert_eq!(places(&with_variables("${GOOD}-${TOKEN}")), NONE);
        assert_eq!(
            places(&with_variables("${NONE:=${BAD}}")),
            ["invalid-value app/a.yaml:4"]
        );
        let files = with_variables("${BAD}");
        files.write(
            "all.yaml",
            flux(&FROM.replace(
                "{substituteFrom",
                "{substitute: {BAD: fine}, substituteFrom",
            )),
        );
        assert_eq!(places(&files), NONE);
    }

    #[test]
    #[ignore = "needs kustomize"]
    fn a_variable_is_unset_only_if_every_source_is_at_hand() {
        let files = with_variables("${TOKNE}");
        assert_eq!(places(&files), ["unset-variable app/a.yaml:4"]);
        assert_says(&files, &["app"], "did you mean `TOKEN`");
        files.write("app/s.yaml", config_map("other"));
        assert_eq!(places(&files), NONE);
    }

    #[test]
    #[ignore = "needs kustomize"]
    fn a_script_that_flux_cannot_read_is_found_in_its_own_file() {
        let files = repository(&[
            (
                "all.yaml",
                &flux("targetNamespace: default\n  postBuild: {substitute: {A: b}}"),
            ),
            (
                "app/kustomization.yaml",
                "configMapGenerator: [{name: a, files: [run.sh]}]",
            ),
            ("app/run.sh", "echo $${list[@]}\necho ${list[@]}\n"),
        ]);
        assert_eq!(places(&files), ["build-failed app/run.sh:2"]);
        let exempt =
            "generatorOptions: {labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}}";
        files.write(
            "app/kustomization.yaml",
            files.read("app/kustomization.yaml") + "\n" + exempt,
        );
        assert_eq!(places(&files), NONE);
    }

    #[test]
    #[ignore = "needs kustomize"]
    fn a_value_that_breaks_the_yaml_is_blamed_on_the_variables() {
        let files = repository(&[
            (
                "all.yaml",
                &flux("targetNamespace: default\n  postBuild: {substitute: {NOTE: 'a: b'}}"),
            ),
            (
                "app/a.yaml",
                &(config_map("a") + "data: {note: '${NOTE}'}\n"),
            ),
        ]);
        assert_eq!(files.findings(&["app"]), ["error yaml-syntax app/a.yaml"]);
        assert_says(
            &files,
            &["app"],
            "valid YAML until Flux fills in its variables",
        );
    }

    #[test]
    #[ignore = "needs kustomize"]
    fn findings_point_at_what_the_kustomization_adds() {
        let files = repository(&[
            ("app/a.yaml", &config_map("a")),
            ("app/kustomization.yaml", "resources: [a.yaml]"),
        ]);
        files.write("all.yaml", flux("commonMetadata: {labels: {team: 'a b'}}"));
        assert_eq!(places(&files), ["invalid-value all.yaml:9"]);
        files.write("all.yaml", flux("components: [../absent]"));
        assert_eq!(places(&files), ["build-failed all.yaml:9"]);
        files.write("all.yaml", flux(""));
        files.write("app/kustomization.yaml", "resources: [a.yaml]\npatchs: []");
        assert_eq!(places(&files), ["unknown-field app/kustomization.yaml:2"]);
        files.write(
            "app/kustomization.yaml",
            "resources: [a.yaml]\nhelmCharts: [{name: a}]",
        );
        assert_eq!(places(&files), ["build-failed app/kustomization.yaml:2"]);
    }
}

mod helm_charts {
    use super::*;

    #[test]
    #[ignore = "needs kustomize and helm"]
    fn a_chart_in_the_repository_is_inflated_with_its_values() {
        let files = repository(&[
            (
                "app/kustomization.yaml",
                "resources: [../base]\nnameSuffix: -live",
            ),
            ("base/values.yaml", "{a: file, b: file}"),
            ("base/charts/pot/Chart.yaml", CHART),
            (
                "base/charts/pot/templates/a.yaml",
                &config_map("X-{{ .Values.a }}-{{ .Values.b }}-{{ .Release.Name }}"),
            ),
        ]);
        let chart = "helmCharts: [{name: pot, releaseName: tea, valuesFile: values.yaml, valuesInline: {b: inline}}]";
        files.write("base/kustomization.yaml", chart);
        assert_says(&files, &["app"], "X-file-inline-tea-live");
        assert_eq!(
            files.findings(&["app"]),
            ["error invalid-value base/charts/pot/templates/a.yaml"]
        );
        for typo in [
            chart.replace("pot", "pott"),
            chart.replace("values.yaml", "value.yaml"),
        ] {
            files.write("base/kustomization.yaml", typo);
            assert_eq!(places(&files), ["build-failed base/kustomization.yaml:1"]);
        }
    }

    #[test]
    #[ignore = "needs kustomize"]
    fn the_rest_is_checked_where_a_chart_is_not_at_hand() {
        let chart =
            "helmCharts: [{name: pot, repo: 'https://charts.example.test', version: 1.0.0}]\n";
        let files = repository(&[
            ("app/kustomization.yaml", chart),
            ("app/a.yaml", &deployment("web")),
        ]);
        assert_eq!(
            (
                places(&files),
                files.json(&["app"])["summary"]["objects"].as_u64()
            ),
            (vec![], Some(0))
        );
        let patch = |name| {
            format!(
                "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: {name}}}\nspec: {{replicas: -1}}\n"
            )
        };
        files.write("app/patch.yaml", patch("pot") + "---\n" + &patch("web"));
        let rest = "resources: [a.yaml]\npatches: [{path: patch.yaml}]\nreplicas: [{name: pot, count: 2}]\n";
        files.write("app/kustomization.yaml", format!("{chart}{rest}"));
        assert_eq!(places(&files), ["invalid-value app/patch.yaml:9"]);
        files.write(
            "app/kustomization.yaml",
            format!("{chart}resources: [b.yaml]"),
        );
        assert_eq!(places(&files), ["build-failed app/kustomization.yaml:2"]);
    }
}

#[test]
#[ignore = "needs helm"]
fn a_chart_that_fails_only_for_want_of_lookup_is_unchecked() {
    let files = repository(&[("app/Chart.yaml", CHART)]);
    let with = |name: &str| {
        let lookup = "{{ $found := lookup \"v1\" \"Namespace\" \"\" \"kube-system\" }}\n";
        files.write(
            "app/templates/a.yaml",
            format!("{lookup}{}", config_map(name)),
        );
        files.findings(&["app"])
    };
    assert_eq!(
        with("{{ $found.metadata.uid }}"),
        ["error unchecked-set app/Chart.yaml"]
    );
    assert_eq!(
        with("{{ .Values.absent.name }}"),
        ["error build-failed app/templates/a.yaml"]
    );
    files.write("all.yaml", application(""));
    assert_eq!(
        with("{{ $found.metadata.uid }}"),
        ["error build-failed app/templates/a.yaml"]
    );
}
