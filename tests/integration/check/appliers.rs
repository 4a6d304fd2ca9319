//! The order in which kustomize, Helm, Argo CD and Flux apply a set, and the options that change
//! it.

use crate::common::objects::{NAMESPACE, SETTINGS, annotated};
use crate::common::{Folder, NONE};

const CHART: (&str, &str) = ("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
const ACCOUNT: &str =
    "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: api\n  namespace: shop\n";
const CART: &str =
    "apiVersion: shop.example.com/v1\nkind: Cart\nmetadata:\n  name: main\n  namespace: shop\n";
const CRD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: carts.shop.example.com
spec:
  group: shop.example.com
  scope: Namespaced
  names: {kind: Cart, plural: carts}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
";
const DEPLOYMENT: &str = "apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shop
spec:
  replicas: 1
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        - name: main
          image: example.com/api:1
          envFrom: [{configMapRef: {name: settings}}]
";
const JOB: &str = "apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  namespace: shop
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: api
      containers: [{name: main, image: example.com/api:1}]
";
const RELEASE: &str = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: carts, namespace: shop}\n";

fn in_wave(manifest: &str, wave: i32) -> String {
    annotated(manifest, &format!("argocd.argoproj.io/sync-wave: '{wave}'"))
}

fn without_namespace(manifest: &str) -> String {
    manifest.replace("  namespace: shop\n", "")
}

fn application(source: &str, options: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: shop, namespace: argocd}}\nspec:
  source: {{repoURL: 'https://example.com/team/fleet.git', path: shop, {source}}}
  destination: {{namespace: shop}}\n  syncPolicy: {{syncOptions: [{options}]}}\n"
    )
}

/// A Flux Kustomization for the folder of its name.
fn flux(name: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization
metadata: {{name: {name}, namespace: flux-system}}
spec:\n  interval: 1h\n  prune: true\n  path: ./{name}\n  sourceRef: {{kind: GitRepository, name: fleet}}\n  {spec}\n"
    )
}

fn folder(files: &[(&str, &str)]) -> Folder {
    Folder::new(files.iter().copied())
}

fn repository(files: &[(&str, &str)]) -> Folder {
    let folder = folder(files);
    folder.write(".git/HEAD", "");
    folder
}

/// Each error as "file:line".
fn places(folder: &Folder, arguments: &[&str]) -> Vec<String> {
    let report = folder.json(arguments);
    let errors = report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|found| found["severity"] == "error");
    errors
        .map(|found| format!("{}:{}", found["file"].as_str().unwrap(), found["line"]))
        .collect()
}

#[track_caller]
fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "no `{words}` in:\n{text}");
}

mod argocd {
    use super::*;

    #[test]
    fn a_wave_waits_for_a_workload_that_needs_a_later_one() {
        let files = folder(&[
            ("a.yaml", NAMESPACE),
            ("b.yaml", &in_wave(SETTINGS, 1)),
            ("c.yaml", DEPLOYMENT),
        ]);
        assert_eq!(files.findings(&["."]), ["error reference-order c.yaml"]);
        assert_says(
            &files.run(&["."]).stdout,
            "`argocd.argoproj.io/sync-wave: \"-1\"`",
        );
        files.write("c.yaml", DEPLOYMENT.replace("replicas: 1", "replicas: 0"));
        assert_eq!(files.findings(&["."]), NONE);
    }

    #[test]
    fn namespaces_and_crds_move_up_to_their_first_user() {
        let cart = annotated(CART, "argocd.argoproj.io/hook: PreSync");
        let files = folder(&[
            ("a.yaml", &cart),
            ("b.yaml", &in_wave(CRD, 2)),
            ("c.yaml", &in_wave(NAMESPACE, 3)),
        ]);
        assert_eq!(files.findings(&["."]), NONE);
    }

    #[test]
    fn a_helm_hook_is_a_phase() {
        let job = annotated(JOB, "helm.sh/hook: pre-upgrade");
        let files = folder(&[("a.yaml", NAMESPACE), ("b.yaml", ACCOUNT), ("c.yaml", &job)]);
        assert_eq!(
            files.findings(&["--applier", "argocd", "."]),
            ["error reference-order c.yaml"]
        );
    }

    #[test]
    fn slips_in_annotations_are_reported() {
        let hook = annotated(ACCOUNT, "argocd.argoproj.io/hook: presync");
        let files = folder(&[
            (
                "a.yaml",
                &annotated(NAMESPACE, "argocd.argoproj.io/sync-wave: one"),
            ),
            ("b.yaml", &hook),
        ]);
        assert_eq!(
            files.findings(&["."]),
            [
                "warning invalid-value a.yaml",
                "warning never-applied b.yaml"
            ]
        );
    }

    #[test]
    fn options_come_from_the_application() {
        let files = repository(&[
            ("shop/cart.yaml", &without_namespace(CART)),
            ("app.yaml", &application("", "")),
        ]);
        files.write("shop/settings.yaml", without_namespace(SETTINGS));
        files.write("shop/values.yaml", "replicas: 2");
        files.write("shop/more/account.yaml", ACCOUNT);
        let expected = [
            "warning unknown-kind shop/cart.yaml",
            "warning never-applied shop/more/account.yaml",
            "warning missing-namespace shop/settings.yaml",
        ];
        assert_eq!(files.findings(&["shop"]), expected);
        let options = "CreateNamespace=true, SkipDryRunOnMissingResource=true";
        files.write(
            "app.yaml",
            application("directory: {recurse: true}", options),
        );
        assert_eq!(files.findings(&["shop"]), NONE);
    }

    #[test]
    #[ignore = "needs git"]
    fn an_application_counts_only_if_it_is_of_this_repository() {
        let files = [
            ("shop/a.yaml", SETTINGS),
            ("shop/b.yaml", NAMESPACE),
            ("app.yaml", &application("", "")),
        ];
        let by_name = ["error namespace-order shop/a.yaml"];
        assert_eq!(folder(&files).findings(&["shop"]), by_name);
        let files = folder(&files);
        files.git("init -q");
        files.git("remote add origin git@example.com:fork/fleet");
        assert_eq!(files.findings(&["shop"]), NONE);
        files.write(".gitignore", "app.yaml");
        assert_eq!(files.findings(&["shop"]), by_name);
        files.write(".gitignore", "");
        files.git("remote set-url origin git@example.com:team/other.git");
        assert_eq!(files.findings(&["shop"]), by_name);
    }

    #[test]
    fn an_application_set_points_at_each_folder() {
        let set = "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: all}\nspec:
  goTemplate: true\n  generators: [{git: {directories: [{path: apps/*}]}}]
  template:\n    spec:\n      source: {path: '{{.path.path}}'}\n      destination: {namespace: '{{.path.basename}}'}
      syncPolicy: {syncOptions: [CreateNamespace=true]}\n";
        let stray = SETTINGS.replace("namespace: shop", "namespace: absent");
        let files = repository(&[
            ("set.yaml", set),
            ("apps/shop/a.yaml", SETTINGS),
            ("apps/web/a.yaml", &stray),
        ]);
        assert_eq!(files.findings(&["apps/shop"]), NONE);
        assert_eq!(
            files.findings(&["apps/web"]),
            ["warning missing-namespace apps/web/a.yaml"]
        );
    }
}

mod flux {
    use super::*;

    const FLUX: &[&str] = &["--applier", "flux", "."];

    #[test]
    fn a_stage_is_dry_run_as_a_whole() {
        let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a, namespace: shop}
spec: {serviceAccountName: api, containers: [{name: a, image: a}]}\n";
        let files = folder(&[
            ("a.yaml", CART),
            ("b.yaml", ACCOUNT),
            ("c.yaml", CRD),
            ("d.yaml", NAMESPACE),
        ]);
        assert_eq!(files.findings(FLUX), NONE);
        files.write("e.yaml", pod);
        assert_eq!(files.findings(FLUX), ["error reference-order e.yaml"]);
    }

    #[test]
    fn it_reads_yaml_only_and_supplies_no_namespace() {
        let json = r#"{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}"#;
        let files = folder(&[
            ("a.yaml", &without_namespace(SETTINGS)),
            ("b.json", json),
            (".sops.yaml", "rules: []"),
        ]);
        assert_eq!(
            files.findings(FLUX),
            [
                "error namespace-required a.yaml",
                "warning never-applied b.json"
            ]
        );
    }

    #[test]
    fn a_variable_is_unknown_where_it_is_filled_in() {
        let files = repository(&[
            ("apps/a.yaml", &NAMESPACE.replace("shop", "${TEAM}")),
            ("all.yaml", &flux("apps", "")),
        ]);
        assert_eq!(
            files.findings(&["apps"]),
            ["error invalid-value apps/a.yaml"]
        );
        files.write(
            "all.yaml",
            flux(
                "apps",
                "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}",
            ),
        );
        assert_eq!(files.findings(&["apps"]), NONE);
    }

    #[test]
    #[ignore = "needs kustomize"]
    fn its_own_variables_and_target_namespace_are_applied() {
        let spec = |count| {
            format!("targetNamespace: default\n  postBuild: {{substitute: {{COUNT: '{count}'}}}}")
        };
        let deployment = without_namespace(DEPLOYMENT).replace("replicas: 1", "replicas: ${COUNT}");
        let files = repository(&[("apps/a.yaml", &deployment), ("apps/b.yaml", SETTINGS)]);
        files.write("all.yaml", flux("apps", &spec(2)));
        assert_eq!(files.findings(&["apps"]), NONE);
        files.write("all.yaml", flux("apps", &spec(-2)));
        assert_eq!(places(&files, &["apps"]), ["apps/a.yaml:6"]);
    }

    #[test]
    fn a_provider_in_another_kustomization_wants_a_dependency() {
        let files = repository(&[
            ("base/a.yaml", NAMESPACE),
            ("base/b.yaml", CRD),
            ("apps/a.yaml", CART),
        ]);
        let with = |base, apps| {
            files.write("cluster/all.yaml", flux("base", base) + &flux("apps", apps));
            files.findings(&["apps"])
        };
        assert_eq!(with("", "dependsOn: [{name: base}]"), NONE);
        assert_eq!(
            with("", ""),
            [
                "warning crd-order apps/a.yaml",
                "warning namespace-order apps/a.yaml"
            ]
        );
        let stuck = [
            "error crd-order apps/a.yaml",
            "error namespace-order apps/a.yaml",
        ];
        assert_eq!(with("dependsOn: [{name: apps}]", ""), stuck);
    }

    #[test]
    fn a_chart_in_a_dependency_may_bring_a_kind() {
        let all = flux("base", "") + &flux("apps", "dependsOn: [{name: base}]");
        let files = repository(&[
            ("all.yaml", &all),
            ("base/a.yaml", NAMESPACE),
            ("apps/a.yaml", CART),
        ]);
        files.write("apps/b.yaml", RELEASE);
        assert_eq!(
            files.findings(&["apps"]),
            ["warning unknown-kind apps/a.yaml"]
        );
        std::fs::rename(
            files.path().join("apps/b.yaml"),
            files.path().join("base/b.yaml"),
        )
        .unwrap();
        assert_eq!(files.findings(&["apps"]), NONE);
    }

    #[test]
    fn dependencies_are_followed_through_the_repository() {
        let files = repository(&[("one/a.yaml", &flux("apps", "dependsOn: [{name: base}]"))]);
        assert_eq!(files.findings(&["one"]), ["error depends-on one/a.yaml"]);
        files.write("two/a.yaml", flux("base", ""));
        assert_eq!(files.findings(&["one"]), NONE);
        files.write("two/a.yaml", flux("base", "dependsOn: [{name: apps}]"));
        assert_says(&files.run(&["one"]).stdout, "apps → base → apps");
        files.write(
            "one/a.yaml",
            flux("apps", "dependsOn: [{name: vault, namespace: platform}]"),
        );
        assert_eq!(files.findings(&["one"]), ["warning depends-on one/a.yaml"]);
    }
}

mod kustomize {
    use super::*;

    fn overlay(kustomization: &str) -> Folder {
        folder(&[
            (
                "base/kustomization.yaml",
                "resources: [api.yaml, settings.yaml, namespace.yaml]",
            ),
            ("base/api.yaml", DEPLOYMENT),
            ("base/settings.yaml", SETTINGS),
            ("base/namespace.yaml", NAMESPACE),
            (
                "live/kustomization.yaml",
                &format!("resources: [../base]\nnamePrefix: live-\n{kustomization}"),
            ),
        ])
    }

    #[test]
    #[ignore = "needs kustomize"]
    fn both_sort_orders_are_followed() {
        assert_eq!(overlay("").findings(&["live"]), NONE);
        assert_eq!(
            places(&overlay("sortOptions: {order: fifo}"), &["live"]),
            ["base/api.yaml:5"]
        );
    }

    #[test]
    #[ignore = "needs kustomize"]
    fn a_finding_points_at_what_set_the_value() {
        let inline = "patches:\n- target: {kind: Deployment}\n  patch: |-
    - op: replace\n      path: /spec/replicas\n      value: -1\n";
        assert_eq!(
            places(&overlay(inline), &["live"]),
            ["live/kustomization.yaml:8"]
        );
        assert_eq!(
            places(&overlay("replicas:\n- {name: api, count: -1}"), &["live"]),
            ["live/kustomization.yaml:4"]
        );

        let files = overlay("patches: [{path: more.yaml}]");
        let patch = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: api, namespace: shop}
spec:\n  template:\n    spec:\n      containers:\n      - name: side\n        image: side\n        comand: [run]\n";
        files.write("live/more.yaml", patch);
        files.write(
            "base/api.yaml",
            format!("{DEPLOYMENT}          imagePullPolicy: Sometimes\n"),
        );
        assert_eq!(
            places(&files, &["live"]),
            ["base/api.yaml:16", "live/more.yaml:10"]
        );
    }

    #[test]
    #[ignore = "needs kustomize"]
    fn waves_in_the_output_mean_argo_cd() {
        let files = folder(&[
            ("kustomization.yaml", "resources: [a.yaml, b.yaml, c.yaml]"),
            ("a.yaml", NAMESPACE),
        ]);
        files.write("b.yaml", CRD);
        files.write("c.yaml", CART);
        assert_eq!(files.findings(&["."]), ["error crd-order c.yaml"]);
        files.write("c.yaml", in_wave(CART, 1));
        assert_eq!(files.findings(&["."]), NONE);
    }

    #[test]
    #[ignore = "needs kustomize"]
    fn a_failed_build_is_an_error_at_its_cause() {
        assert_eq!(
            places(&overlay("components:\n- ../absent"), &["live"]),
            ["live/kustomization.yaml:4"]
        );
        let files = overlay("");
        files.write("base/settings.yaml", format!("{SETTINGS}  name: again\n"));
        assert_eq!(
            files.findings(&["live"]),
            ["error build-failed base/settings.yaml"]
        );
    }

    #[test]
    #[ignore = "needs kustomize"]
    fn a_remote_base_out_of_reach_is_no_pass() {
        let closed = std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let files = folder(&[(
            "kustomization.yaml",
            &format!("resources: ['http://{closed}/team/base.git']"),
        )]);
        let run: crate::common::Run = files
            .command(&["."])
            .env("no_proxy", "*")
            .env("NO_PROXY", "*")
            .output()
            .unwrap()
            .into();
        assert_eq!(run.status, 2);
        assert_says(&run.stdout, "check the address at kustomization.yaml:1");
    }

    #[test]
    #[ignore = "needs kustomize"]
    fn generated_secrets_are_never_printed() {
        for generator in [
            "{name: Bad_Name, literals: [key=hunter2]}",
            "{name: db, literals: [a=hunter2, hunter3]}",
        ] {
            let run = overlay(&format!("secretGenerator: [{generator}]")).run(&["live"]);
            assert!(
                run.status == 1
                    && !run.stdout.contains("hunter")
                    && !run.stdout.contains("aHVudGVy"),
                "{}",
                run.stdout
            );
        }
    }

    #[test]
    #[ignore = "needs kustomize"]
    fn a_secret_that_does_not_parse_is_not_printed() {
        let files = overlay("");
        files.write(
            "base/settings.yaml",
            "apiVersion: v1\nkind: Secret\nstringData:\n  key: *hunter2\n",
        );
        let run = files.run(&["live"]);
        assert!(
            run.status == 1 && !run.stdout.contains("hunter"),
            "{}",
            run.stdout
        );
    }

    #[test]
    fn a_missing_program_is_no_pass() {
        for (file, words) in [
            ("kustomization.yaml", "neither kustomize nor kubectl"),
            (CHART.0, "helm is not on PATH"),
        ] {
            let files = folder(&[(file, "")]);
            let run: crate::common::Run = files
                .command(&["."])
                .env("PATH", files.path())
                .output()
                .unwrap()
                .into();
            assert_eq!(run.status, 2);
            assert_says(&run.stdout, words);
        }
    }

    #[test]
    #[cfg(unix)]
    fn a_program_that_hangs_is_stopped() {
        // The shell stands in for kustomize, and so runs the script named `build`.
        let files = overlay("");
        files.write("build", "exec /bin/sleep 600");
        std::os::unix::fs::symlink("/bin/sh", files.path().join("kustomize")).unwrap();
        let mut command = files.command(&["live"]);
        let run: crate::common::Run = command
            .env("PATH", files.path())
            .env("KUBEORDER_RENDER_TIMEOUT", "0")
            .output()
            .unwrap()
            .into();
        assert_eq!(run.status, 2);
        assert_says(&run.stdout, "kustomize was stopped");
    }
}

mod helm {
    use super::*;

    const IN_SHOP: &[&str] = &["--namespace", "shop", "."];

    #[test]
    fn piped_output_is_read_by_template() {
        let check = |crd: &str| {
            let output = format!(
                "---\n# Source: shop/{crd}\n{CRD}---\n# Source: shop/templates/cart.yaml\n{CART}"
            );
            let files = folder(&[("output", &output)]);
            let mut command = files.command(&["--format", "short", "--namespace", "shop", "-"]);
            crate::common::Run::from(
                command
                    .stdin(std::fs::File::open(files.path().join("output")).unwrap())
                    .output()
                    .unwrap(),
            )
        };
        assert_eq!(check("crds/cart.yaml").status, 0);
        assert_eq!(check("charts/crds/crds/cart.yaml").status, 0);
        assert_says(
            &check("charts/crds/templates/cart.yaml").stdout,
            "shop/templates/cart.yaml:2",
        );
    }

    #[test]
    #[ignore = "needs helm"]
    fn a_crd_belongs_in_crds() {
        let chart =
            |crd| folder(&[CHART, (crd, CRD), ("templates/cart.yaml", CART)]).findings(IN_SHOP);
        assert_eq!(chart("crds/cart.yaml"), NONE);
        assert_eq!(
            chart("templates/00_crd.yaml"),
            ["error crd-order templates/cart.yaml"]
        );
    }

    #[test]
    #[ignore = "needs helm"]
    fn hooks_run_by_weight_then_name() {
        let with = |account: &str| {
            let job = annotated(
                &JOB.replace("migrate", "adapt"),
                "helm.sh/hook: pre-install",
            );
            let account = annotated(ACCOUNT, account);
            folder(&[
                CHART,
                ("templates/a.yaml", &account),
                ("templates/job.yaml", &job),
            ])
            .findings(IN_SHOP)
        };
        assert_eq!(with(""), ["error reference-order templates/job.yaml"]);
        assert_eq!(
            with("helm.sh/hook: pre-install"),
            ["error reference-order templates/job.yaml"]
        );
        assert_eq!(
            with("helm.sh/hook: pre-install, helm.sh/hook-weight: '-1'"),
            NONE
        );
    }

    #[test]
    #[ignore = "needs helm"]
    fn an_unknown_hook_drops_its_object() {
        let account = annotated(ACCOUNT, "helm.sh/hook: pre-instal")
            .replace("shop", "{{ .Release.Namespace }}");
        let chart = folder(&[
            CHART,
            ("templates/a.yaml", &account),
            ("templates/b.yaml", SETTINGS),
        ]);
        assert_eq!(
            chart.findings(IN_SHOP),
            ["warning never-applied templates/a.yaml"]
        );
    }

    #[test]
    #[ignore = "needs helm"]
    fn the_release_namespace_cannot_be_a_template() {
        let chart = folder(&[
            CHART,
            ("templates/a.yaml", NAMESPACE),
            ("templates/b.yaml", SETTINGS),
        ]);
        assert_eq!(
            chart.findings(IN_SHOP),
            ["error namespace-order templates/a.yaml"]
        );
        assert_eq!(chart.findings(&["."]), NONE);
    }

    #[test]
    #[ignore = "needs helm"]
    fn rendered_text_is_shown_without_secrets() {
        let template = format!(
            "{SETTINGS}data:\n  url: db://{{{{ .Values.db.password }}}}\n  port: {{{{ .Values.port }}}}\n"
        );
        let chart = folder(&[
            CHART,
            ("templates/a.yaml", &template),
            ("live.yaml", "port: 5432\ndb: {password: hunter2}"),
        ]);
        let shown = chart.run(&["--values", "live.yaml", "."]).stdout;
        assert_says(&shown, "templates/a.yaml (rendered)");
        assert_says(&shown, "port: 5432");
        assert_says(&shown, "db://*******");
        assert_eq!(places(&chart, &["."]), ["templates/a.yaml:7"]);
    }

    #[test]
    #[ignore = "needs helm"]
    fn a_chart_sees_the_kinds_of_the_cluster() {
        let guard = "{{ if not (.Capabilities.APIVersions.Has \"policy/v1/PodDisruptionBudget\") }}{{ fail \"old\" }}{{ end }}";
        assert_eq!(
            folder(&[CHART, ("templates/a.yaml", &format!("{guard}\n{SETTINGS}"))])
                .findings(IN_SHOP),
            NONE
        );
    }

    #[test]
    #[ignore = "needs helm"]
    fn an_application_gives_the_values() {
        let account = ACCOUNT.replace("api", "{{ required \"a name\" .Values.name }}");
        let files = repository(&[
            ("shop/Chart.yaml", CHART.1),
            ("shop/templates/a.yaml", &account),
        ]);
        assert_eq!(
            files.findings(&["shop"]),
            ["error build-failed shop/templates/a.yaml"]
        );
        files.write(
            "app.yaml",
            application("helm: {valuesObject: {name: api}}", "CreateNamespace=true"),
        );
        assert_eq!(files.findings(&["shop"]), NONE);
    }
}
