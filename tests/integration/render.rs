//! `kubeorder render`, and "show rendered" in the editor.

use serde_json::{Value, json};

use crate::common::editor::Editor;
use crate::common::gitops::{application, helm_release, kustomization, repository, settings};
use crate::common::objects::{namespace, object};
use crate::common::{Folder, snapshot};

fn secret() -> String {
    object(
        "v1",
        "Secret",
        "name: login",
        "stringData: {password: hunter2}",
    )
}

fn shop() -> Folder {
    repository(&[
        ("argo/shop.yaml", &application("shop", "shop", "", "")),
        ("shop/a.yaml", &(settings("prices") + &secret())),
        ("shop/z.yaml", &namespace("shop")),
    ])
}

#[test]
fn objects_come_in_apply_order_with_their_set_their_file_and_their_namespace() {
    let run = shop().run(&["render"]);
    assert_eq!(run.status, 0);
    snapshot("render", &(run.stdout + &run.stderr));
}

#[test]
fn the_output_is_input_for_other_tools() {
    let odd = r#"data: {a: "on", b: "1:30", c: "x: y", d: "two\n lines \n", e: "\e[31m"}"#;
    let manifest = object("v1", "ConfigMap", "name: odd, namespace: default", odd);
    let folder = Folder::new([("in/odd.yaml", &manifest)]);
    let run = folder.run(&["render", "in"]);
    let read = |text: &str| serde_yaml::from_str::<Value>(text.trim_end_matches("---\n")).unwrap();
    assert_eq!(read(&run.stdout), read(&manifest));
    assert!(run.stderr.is_empty() && !run.stdout.contains('\x1b'));
}

#[test]
fn a_set_that_cannot_be_read_fails_the_run_and_the_others_are_printed() {
    let folder = shop();
    folder.write("shop/broken.yaml", settings("broken").replace('}', ""));
    let run = folder.run(&["render"]);
    assert_eq!(run.status, 2);
    assert!(
        run.stderr.contains("cannot render: shop/broken.yaml"),
        "{}",
        run.stderr
    );
    assert!(run.stdout.contains("kind: Application") && !run.stdout.contains("prices"));
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_secret_value_stays_hidden_wherever_a_chart_puts_it() {
    let template = object(
        "v1",
        "ConfigMap",
        "name: till",
        "data: {url: 'db?p={{ .Values.pin }}', encoded: '{{ .Values.pin | b64enc }}', plain: tea}",
    );
    let values = "stringData: {values.yaml: 'pin: hunter2'}";
    let release = helm_release("till", "valuesFrom: [{kind: Secret, name: pin}]")
        + &object("v1", "Secret", "name: pin, namespace: default", values);
    let folder = repository(&[
        ("cluster/root.yaml", &kustomization("root", "apps", "")),
        ("apps/till.yaml", &release),
        (
            "charts/till/Chart.yaml",
            "apiVersion: v2\nname: till\nversion: 1.0.0\n",
        ),
        ("charts/till/templates/map.yaml", &template),
    ]);
    let text = folder.run(&["render"]).stdout;
    assert!(
        text.contains("url: db?p=***\n  encoded: \"***\"\n  plain: tea"),
        "{text}"
    );
    assert!(!text.contains("hunter2"));
}

#[test]
fn the_editor_shows_a_set_as_it_is_with_unsaved_text() {
    let folder = shop();
    let mut capabilities = Editor::capabilities();
    capabilities["window"] = json!({"showDocument": {"support": true}});
    let mut editor = Editor::launch(&folder, folder.command(&["lsp"])).initialize(capabilities);
    editor.open("shop/a.yaml");
    editor.type_in("shop/a.yaml", &(settings("unsaved") + &secret()));
    editor.catch_up();
    let actions = editor.ask("codeAction", "shop/a.yaml", 0, 0);
    assert_eq!(
        actions[0]["title"],
        "Show rendered: Application argocd/shop (shop)"
    );

    let response = editor.request("workspace/executeCommand", actions[0]["command"].clone());
    assert!(response["error"].is_null(), "{response}");
    let uri = editor.heard_of("window/showDocument")[0].to_string();
    let path = uri
        .split("file://")
        .nth(1)
        .unwrap()
        .split('"')
        .next()
        .unwrap();
    let text = std::fs::read_to_string(path).unwrap();
    assert!(
        text.contains("# File: shop/a.yaml\n") && text.contains("name: unsaved"),
        "{text}"
    );
    assert!(!text.contains("hunter2"));
}
