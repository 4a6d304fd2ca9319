//! A whole repository: discovery, the config, ignores and the baseline.

use crate::common::{Folder, objects};

const NAMESPACE: &str = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n";
const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n  namespace: shop\n";
const INVALID: &str = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: Not_Valid\n";
const WIDGET: &str =
    "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a, namespace: default}\nspec: {secret: key}\n";
const CHART: &str = "apiVersion: v2\nname: shop\nversion: 1.0.0\n";
const CONFIG: &str = ".kubeorder.yaml";
const NOTHING: [&str; 0] = [];

fn sets(folder: &Folder) -> Vec<String> {
    let listing = folder.run(&["--list-sets"]).stdout;
    listing.lines().filter_map(|line| Some(line.strip_prefix("set ")?.trim().to_owned())).collect()
}

#[test]
fn discovery_passes_over_what_nothing_applies() {
    let template = SETTINGS.replace("shop", "{{ .Namespace }}");
    let folder = Folder::new([
        ("deploy/namespace.yaml", NAMESPACE),
        ("deploy/notes.yaml", "owner: shop\n"),
        (".gitignore", "/out\n"),
        ("go.mod", ""),
        ("out/a.yaml", INVALID),
        ("vendor/x/a.yaml", INVALID),
        ("pkg/testdata/a.yaml", INVALID),
        ("bindata/a.yaml", INVALID),
        ("operand/a.yaml", INVALID),
        ("operand/b.yaml", &template),
        (".github/workflows/a.yaml", "on: push\n"),
        ("kind.yaml", "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n"),
    ]);
    assert_eq!(sets(&folder), ["deploy"]);
    assert_eq!(folder.findings(&[]), NOTHING);
}

#[test]
fn within_a_set_gitignore_hides_nothing() {
    let folder = Folder::new([(".gitignore", "b.yaml\n"), ("app/a.yaml", NAMESPACE), ("app/b.yaml", INVALID)]);
    assert_eq!(folder.findings(&[]), ["error invalid-value app/b.yaml"]);
}

#[test]
fn charts_and_overlays_are_sets_and_their_parts_are_not() {
    let folder = Folder::new([
        ("chart/Chart.yaml", "name: a\n"),
        ("chart/templates/a.yaml", SETTINGS),
        ("base/kustomization.yaml", "resources: [a.yaml]\n"),
        ("base/a.yaml", SETTINGS),
        ("overlays/test/kustomization.yaml", "resources: [../../base]\npatches:\n- path: ../../patches/a.yaml\n"),
        ("patches/a.yaml", SETTINGS),
    ]);
    assert_eq!(sets(&folder), ["chart", "overlays/test"]);
}

#[test]
fn numbered_folders_are_one_set() {
    let folder = Folder::new([("deploy/10-app/a.yaml", SETTINGS), ("deploy/20-base/a.yaml", NAMESPACE)]);
    assert_eq!(folder.findings(&[]), ["error namespace-order deploy/10-app/a.yaml"]);
}

#[test]
fn a_sibling_provides_but_hides_no_fault_and_is_no_cluster() {
    let locked = |value| format!("{SETTINGS}immutable: true\ndata: {{a: {value}}}\n");
    let folder = Folder::new([("base/a.yaml", NAMESPACE), ("one/a.yaml", &locked("x")), ("two/a.yaml", &locked("z"))]);
    assert_eq!(folder.findings(&[]), NOTHING);
    assert_eq!(folder.findings(&["one"]), ["warning missing-namespace one/a.yaml"]);
    folder.write("one/b.yaml", NAMESPACE);
    assert_eq!(folder.findings(&[]), ["error namespace-order one/a.yaml"]);
}

#[test]
fn a_set_that_cannot_be_read_hides_no_other_and_is_no_pass() {
    let config = "version: 1\nsets:\n- paths: [empty]\n- paths: [app]\n";
    let folder = Folder::new([(CONFIG, config), ("empty/README", ""), ("app/a.yaml", INVALID)]);
    let run = folder.run(&[]);
    assert!(run.status == 2 && run.stdout.contains("invalid-value") && run.stderr.contains("no manifests in empty"));
    assert_eq!(folder.run(&["--write-baseline"]).status, 2);
    assert_eq!(Folder::empty().run(&[]).status, 2);
}

#[test]
fn a_configured_path_gets_its_settings_and_flags_win() {
    let config = "version: 1\nkubernetes-version: 1.30\nsets:\n- {name: base, paths: [base]}\n\
                  - {paths: [app], after: [base], applier: kubectl}\n";
    let files = [(CONFIG, config), ("base/a.yaml", NAMESPACE), ("app/a.yaml", SETTINGS), ("app/b.yaml", NAMESPACE)];
    let folder = Folder::new(files);
    assert_eq!(folder.findings(&["./app/"]), NOTHING);
    let set = &folder.json(&["app"])["sets"][0];
    assert_eq!([&set["applier"], &set["kubernetes_version"]], ["kubectl", "1.30"]);
    let set = &folder.json(&["app", "--applier", "auto", "--kubernetes-version", "1.33"])["sets"][0];
    assert_eq!([&set["applier"], &set["kubernetes_version"]], ["sequential", "1.33"]);
}

#[test]
fn the_config_is_found_upward_and_its_globs_start_there() {
    let config = "version: 1\nsets: [{paths: [app]}]\nexclude: [app/old, '*.draft.yaml']\n";
    let files = ["app/old/a.yaml", "app/a.draft.yaml", "app/b.yaml"].map(|name| (name, INVALID));
    let folder = Folder::new(files.into_iter().chain([(CONFIG, config), ("other/README", "")]));
    let output = folder.command(&["--format", "short"]).current_dir(folder.path().join("other")).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.starts_with("../app/b.yaml:4:9: error") && text.lines().count() == 2, "{text}");
}

#[test]
fn objects_exist_by_name_and_custom_kinds_refer_and_provide() {
    let folder = Folder::new([("a.yaml", SETTINGS), ("b.yaml", WIDGET)]);
    assert_eq!(folder.findings(&[]), ["warning missing-namespace a.yaml", "warning unknown-kind b.yaml"]);
    let config = "version: 1\nexisting:\n- {kind: Namespace, name: 'sh*'}\n\
                  - {kind: CustomResourceDefinition, name: widgets.example.com}\n\
                  kinds:\n- group: example.com\n  kind: Widget\n  references: [{kind: Secret, name-field: spec.secret}]\n";
    folder.write(CONFIG, config);
    assert!(folder.run(&["--format", "short"]).stdout.starts_with("b.yaml:4:16: "));
    folder.write(CONFIG, format!("{config}  provides: [{{kind: Secret, name-field: spec.secret}}]\n"));
    assert_eq!(folder.findings(&[]), NOTHING);
}

#[test]
fn levels_go_by_rule_and_by_path_and_warnings_can_fail() {
    let folder = Folder::new([("a/a.yaml", INVALID), ("b/a.yaml", INVALID)]);
    let config =
        "version: 1\nrules: {invalid-value: warning}\noverrides:\n- {paths: [b], rules: {invalid-value: off}}\n";
    folder.write(CONFIG, config);
    assert_eq!(folder.findings(&[]), ["warning invalid-value a/a.yaml"]);
    assert_eq!([folder.run(&[]).status, folder.run(&["--fail-on", "warning"]).status], [0, 1]);
    folder.write(CONFIG, format!("{config}fail-on: warning\n"));
    assert_eq!([folder.run(&[]).status, folder.run(&["--fail-on", "error"]).status], [1, 0]);
}

#[test]
fn an_annotation_silences_its_own_object() {
    let annotated = |rules| format!("{INVALID}  annotations:\n    kubeorder/ignore: {rules}\n");
    let folder = Folder::new([("a.yaml", annotated("invalid-value"))]);
    assert_eq!(folder.findings(&[]), NOTHING);
    folder.write(
        "a.yaml",
        format!("{}---\n{}", annotated("invalid-value, crd-order, shema"), INVALID.replace("Not", "Un")),
    );
    let expected = ["warning unused-ignore a.yaml", "warning invalid-ignore a.yaml", "error invalid-value a.yaml"];
    assert_eq!(folder.findings(&[]), expected);
}

/// Two ConfigMaps that come before their Namespace, which is one finding.
fn late_namespace() -> Folder {
    Folder::new([("a.yaml", SETTINGS), ("b.yaml", &SETTINGS.replace("settings", "prices")), ("z.yaml", NAMESPACE)])
}

#[test]
fn to_accept_one_object_of_a_finding_hides_none_of_the_others() {
    let ignored = format!("# kubeorder: ignore[namespace-order]\n{SETTINGS}");
    for (file, text) in [
        ("a.yaml", ignored.as_str()),
        (CONFIG, "version: 1\noverrides: [{paths: [a.yaml], rules: {namespace-order: off}}]\n"),
        (CONFIG, "version: 1\noverrides: [{paths: [a.yaml], rules: {namespace-order: warning}}]\n"),
    ] {
        let folder = late_namespace();
        assert_eq!(folder.findings(&["."]), ["error namespace-order a.yaml"]);
        folder.write(file, text);
        assert_eq!(folder.findings(&["."]), ["error namespace-order b.yaml"], "{text}");
        assert!(folder.run(&["."]).stdout.contains("ConfigMap shop/prices is applied before its Namespace"));
        assert_eq!(folder.run(&["fix", "."]).status, 0, "{text}");
    }
}

#[test]
fn a_baseline_holds_each_object_of_a_finding() {
    let folder = late_namespace();
    folder.run(&[".", "--write-baseline"]);
    std::fs::remove_file(folder.path().join("a.yaml")).unwrap();
    assert_eq!(folder.findings(&["."]), NOTHING);
    folder.write("c.yaml", SETTINGS.replace("settings", "stock"));
    assert_eq!(folder.findings(&["."]), ["error namespace-order c.yaml"]);
}

#[test]
fn an_ignore_at_the_cause_covers_every_object() {
    let folder = late_namespace();
    folder.write("z.yaml", format!("# kubeorder: ignore[namespace-order]\n{NAMESPACE}"));
    assert_eq!(folder.findings(&["."]), NOTHING);
    folder.write("z.yaml", NAMESPACE.replace("shop", "depot"));
    folder.write("a.yaml", format!("# kubeorder: ignore[missing-namespace]\n{SETTINGS}"));
    assert_eq!(folder.findings(&["."]), NOTHING);
}

#[test]
fn an_ignore_on_a_crd_does_not_cover_its_resources() {
    let crd = objects::crd("Cluster").replace("object}", "object, properties: {size: {type: integer}}}");
    let cart = objects::object("shop.example.com/v1", "Cart", "name: main", "size: big");
    let folder = Folder::new([("a.yaml", crd.replace("---", "# kubeorder: ignore[schema]")), ("b.yaml", cart)]);
    assert_eq!(folder.findings(&["."]), ["warning unused-ignore a.yaml", "error schema b.yaml"]);
}

#[test]
fn a_prefix_is_reported_once_the_error_that_told_of_it_is_off() {
    let folder = Folder::new([("110_a.yaml", SETTINGS), ("99_b.yaml", NAMESPACE)]);
    assert_eq!(folder.findings(&["."]), ["error namespace-order 110_a.yaml"]);
    folder.write(CONFIG, "version: 1\nrules: {namespace-order: off}\n");
    assert_eq!(folder.findings(&["."]), ["warning index-prefix 99_b.yaml"]);
}

#[test]
fn a_baseline_survives_moved_lines_and_hides_nothing_new() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a, namespace: default}\ndata: {key: hunter2!}\n";
    let folder = Folder::new([("app/a.yaml", INVALID), ("other/secret.yaml", secret)]);
    assert_eq!([folder.run(&[]).status, folder.run(&["--write-baseline"]).status], [1, 0]);
    let written = folder.read(".kubeorder-baseline.json");
    assert!(written.contains("other/secret.yaml") && !written.contains("hunter2"));

    folder.write("app/a.yaml", format!("# moved\n\n{INVALID}"));
    assert_eq!(folder.findings(&[]), NOTHING);
    assert!(folder.command(&[]).current_dir(folder.path().join("app")).output().unwrap().status.success());
    assert_eq!(folder.findings(&["--no-baseline"]).len(), 2);
    folder.run(&["app", "--write-baseline"]);
    assert_eq!(folder.read(".kubeorder-baseline.json"), written);

    folder.write("app/a.yaml", format!("{INVALID}---\n{}", INVALID.replace("Not", "Un")));
    assert_eq!(folder.findings(&[]), ["error invalid-value app/a.yaml"]);
    folder.write(".kubeorder-baseline.json", written.replace("\"version\": 1", "\"version\": 2"));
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
    folder.write("base/a.yaml", format!("# kubeorder: ignore[invalid-value, schema]\n{INVALID}"));
    assert_eq!(folder.findings(&[]), ["warning unused-ignore base/a.yaml"]);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn exclude_reaches_into_charts_and_kustomizations() {
    let other = INVALID.replace("Not", "Un");
    let folder = Folder::new([
        ("app/kustomization.yaml", "resources: [a.yaml, old/b.yaml]\n"),
        ("app/a.yaml", INVALID),
        ("app/old/b.yaml", &other),
        ("chart/Chart.yaml", CHART),
        ("chart/templates/old/a.yaml", &INVALID.replace("Not", "{{ .Chart.Name }}")),
    ]);
    assert_eq!(folder.findings(&[]).len(), 3);
    folder.write(CONFIG, "version: 1\nexclude: [old]\n");
    assert_eq!(folder.findings(&[]), ["error invalid-value app/a.yaml"]);
    assert_eq!(folder.findings(&["app/old/b.yaml"]), ["error invalid-value app/old/b.yaml"]);
    folder.write("app/old/b.yaml", "kind: [\n");
    assert_eq!(folder.findings(&["app"]), ["error build-failed app/old/b.yaml"]);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn discovery_passes_over_subcharts_and_what_renders_to_nothing() {
    let folder = Folder::new([
        ("placeholder/kustomization.yaml", "kind: Kustomization\nresources: []\n"),
        ("library/Chart.yaml", &format!("{CHART}type: library\n")),
        ("optional/Chart.yaml", CHART),
        ("optional/templates/a.yaml", &format!("{{{{ if .Values.on }}}}\n{NAMESPACE}{{{{ end }}}}\n")),
    ]);
    let run = folder.run(&[]);
    assert!(run.status == 2 && run.stderr.contains("every set renders to nothing"), "{}", run.stderr);
    assert_eq!(folder.run(&["--changed", "placeholder/kustomization.yaml"]).status, 0);

    // Only its parent has the value that the subchart needs.
    folder.write("shop/Chart.yaml", CHART);
    folder.write("shop/values.yaml", "global: {name: shop}\n");
    folder.write("shop/charts/part/Chart.yaml", CHART.replace("shop", "part"));
    folder.write("shop/charts/part/templates/a.yaml", NAMESPACE.replace("shop", "{{ .Values.global.name }}"));
    for arguments in [&[][..], &["plan"], &["fix"], &["--changed", "shop/charts/part/Chart.yaml"]] {
        let run = folder.run(arguments);
        assert_eq!((run.status, run.stderr.as_str()), (0, ""), "{arguments:?}");
    }
    assert_eq!(folder.json(&[])["summary"]["objects"], 1);
    folder.write("notes/README", "");
    for arguments in [&["placeholder"][..], &["library"], &["optional"], &["--existing", "notes"]] {
        assert_eq!(folder.run(arguments).status, 2, "{arguments:?}");
    }
}

#[test]
#[ignore = "needs git and helm"]
fn a_change_to_an_application_or_its_values_checks_the_chart() {
    let source = "spec: {source: {path: shop, helm: {valueFiles: [../prod.yaml]}}}";
    let folder = Folder::new([
        ("shop/Chart.yaml", CHART),
        ("shop/templates/a.yaml", &NAMESPACE.replace("shop", "{{ .Values.name }}")),
        ("prod.yaml", "name: Not_Valid\n"),
        ("other.yaml", "name: shop\n"),
        ("apps/shop.yaml", &objects::object("argoproj.io/v1alpha1", "Application", "name: shop", source)),
    ]);
    assert!(std::process::Command::new("git").arg("init").arg("-q").arg(folder.path()).status().unwrap().success());
    let status = |file| folder.run(&["--changed", file]).status;
    assert_eq!(["prod.yaml", "apps/shop.yaml", "other.yaml"].map(status), [1, 1, 0]);
}
