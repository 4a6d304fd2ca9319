//! `.kubeorder.yaml`: its sets, its exclusions, and what it says that the cluster has.

use super::{CONFIG, INVALID};
use crate::common::gitops::settings;
use crate::common::objects::{CHART, NAMESPACE, SETTINGS, cart, crd, namespace};
use crate::common::{Folder, NONE};

const WIDGET: &str = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a, namespace: default}\nspec: {secret: key}\n";

#[test]
fn a_configured_path_gets_its_settings_and_flags_win() {
    let config = "version: 1\nkubernetes-version: 1.30\nsets:\n- {name: base, paths: [base]}\n\
                  - {paths: [app], after: [base], applier: kubectl}\n";
    let files = [
        (CONFIG, config),
        ("base/a.yaml", NAMESPACE),
        ("app/a.yaml", SETTINGS),
        ("app/b.yaml", NAMESPACE),
    ];
    let folder = Folder::new(files);
    assert_eq!(folder.findings(&["./app/"]), NONE);
    let set = &folder.json(&["app"])["sets"][0];
    assert_eq!(
        [&set["applier"], &set["kubernetes_version"]],
        ["kubectl", "1.30"]
    );
    let set =
        &folder.json(&["app", "--applier", "auto", "--kubernetes-version", "1.33"])["sets"][0];
    assert_eq!(
        [&set["applier"], &set["kubernetes_version"]],
        ["sequential", "1.33"]
    );
}

#[test]
fn the_config_is_found_upward_and_its_globs_start_there() {
    let config = "version: 1\nsets: [{paths: [app]}]\nexclude: [app/old, '*.draft.yaml']\n";
    let files = ["app/old/a.yaml", "app/a.draft.yaml", "app/b.yaml"].map(|name| (name, INVALID));
    let folder = Folder::new(
        files
            .into_iter()
            .chain([(CONFIG, config), ("other/README", "")]),
    );
    let output = folder
        .command(&["--format", "short"])
        .current_dir(folder.path().join("other"))
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        text.starts_with("../app/b.yaml:4:9: error") && text.lines().count() == 2,
        "{text}"
    );
}

#[test]
fn objects_exist_by_name_and_custom_kinds_refer_and_provide() {
    let folder = Folder::new([("a.yaml", SETTINGS), ("b.yaml", WIDGET)]);
    assert_eq!(
        folder.findings(&[]),
        [
            "warning missing-namespace a.yaml",
            "warning unknown-kind b.yaml"
        ]
    );
    let config = "version: 1\nexisting:\n- {kind: Namespace, name: 'sh*'}\n\
                  - {kind: CustomResourceDefinition, name: widgets.example.com}\n\
                  kinds:\n- group: example.com\n  kind: Widget\n  references: [{kind: Secret, name-field: spec.secret}]\n";
    folder.write(CONFIG, config);
    assert!(
        folder
            .run(&["--format", "short"])
            .stdout
            .starts_with("b.yaml:4:16: ")
    );
    folder.write(
        CONFIG,
        format!("{config}  provides: [{{kind: Secret, name-field: spec.secret}}]\n"),
    );
    assert_eq!(folder.findings(&[]), NONE);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn exclude_reaches_into_charts_and_kustomizations() {
    let other = INVALID.replace("Not", "Un");
    let folder = Folder::new([
        (
            "app/kustomization.yaml",
            "resources: [a.yaml, old/b.yaml]\n",
        ),
        ("app/a.yaml", INVALID),
        ("app/old/b.yaml", &other),
        ("chart/Chart.yaml", CHART),
        (
            "chart/templates/old/a.yaml",
            &INVALID.replace("Not", "{{ .Chart.Name }}"),
        ),
    ]);
    assert_eq!(folder.findings(&[]).len(), 3);
    folder.write(CONFIG, "version: 1\nexclude: [old]\n");
    assert_eq!(folder.findings(&[]), ["error invalid-value app/a.yaml"]);
    assert_eq!(
        folder.findings(&["app/old/b.yaml"]),
        ["error invalid-value app/old/b.yaml"]
    );
    folder.write("app/old/b.yaml", "kind: [\n");
    assert_eq!(
        folder.findings(&["app"]),
        ["error build-failed app/old/b.yaml"]
    );
}

#[test]
#[ignore = "needs helm"]
fn a_chart_sees_the_crds_of_the_set_before_it() {
    let template = format!(
        "{{{{ if .Capabilities.APIVersions.Has \"shop.example.com/v1\" }}}}\n{}{{{{ end }}}}\n",
        cart()
    );
    let folder = Folder::new([
        (
            ".kubeorder.yaml",
            "version: 1\nsets: [{name: crds, paths: [crds]}, {paths: [chart], after: [crds]}]",
        ),
        ("crds/all.yaml", &(namespace("shop") + &crd("Namespaced"))),
        ("chart/Chart.yaml", CHART),
        ("chart/templates/cart.yaml", &template),
        ("chart/templates/settings.yaml", &settings("a")),
    ]);
    assert_eq!(folder.findings(&[]), NONE);
    assert_eq!(folder.json(&[])["summary"]["objects"], 4);
    folder.replace(".kubeorder.yaml", ", after: [crds]", "");
    assert_eq!(folder.json(&[])["summary"]["objects"], 3);
}
