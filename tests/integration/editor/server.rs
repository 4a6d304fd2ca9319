//! The language server, over its standard streams.

use crate::common::editor::Editor;
use crate::common::objects::{
    NAMESPACE, SETTINGS, cart, config_map, core, crd, deployment, namespace, object, released,
};
use crate::common::{Folder, NONE};
use serde_json::{Value, json};

const PUBLISH: &str = "textDocument/publishDiagnostics";

fn shop() -> Folder {
    Folder::new([
        ("1_namespace.yaml", NAMESPACE),
        ("2_settings.yaml", SETTINGS),
    ])
}

fn opened<'a>(folder: &'a Folder, name: &str) -> Editor<'a> {
    let mut editor = Editor::start(folder);
    editor.open(name);
    editor
}

fn titles(actions: &Value) -> Vec<&str> {
    actions
        .as_array()
        .unwrap()
        .iter()
        .map(|action| action["title"].as_str().unwrap())
        .collect()
}

#[test]
fn findings_appear_and_clear_in_another_file() {
    let folder = shop();
    let mut editor = opened(&folder, "1_namespace.yaml");
    assert_eq!(editor.findings(), NONE);
    editor.type_in("1_namespace.yaml", &NAMESPACE.replace("shop", "store"));
    assert_eq!(editor.findings(), ["missing-namespace 2_settings.yaml"]);
    editor.type_in(
        "1_namespace.yaml",
        &format!("{}# more\n", NAMESPACE.replace("shop", "store")),
    );
    editor.findings();
    assert_eq!(
        editor.heard_of(PUBLISH).len(),
        1,
        "only a change is published"
    );
    editor.close("1_namespace.yaml");
    assert_eq!(editor.findings(), NONE);
    assert_eq!(folder.read("1_namespace.yaml"), NAMESPACE);
}

#[test]
fn the_findings_are_those_of_the_command() {
    let folder = Folder::new([
        (
            ".kubeorder.yaml",
            "version: 1\nrules: {crd-order: warning}\n".to_owned(),
        ),
        ("app/1_old.yaml", core("ConfigMap", "old", "dta: {}")),
        ("app/2_cart.yaml", cart()),
    ]);
    folder.write("app/4_crd.yaml", crd("Namespaced"));
    folder.write("app/05_empty.yaml", "");
    folder.run(&["--write-baseline"]);
    folder.write("app/3_new.yaml", core("ConfigMap", "new", "data: {a: 1}"));
    folder.write("app/6_namespace.yaml", NAMESPACE);
    folder.write(
        "app/7_ignored.yaml",
        format!("{SETTINGS}dta: {{}} # kubeorder: ignore[unknown-field]\n"),
    );
    let mut editor = opened(&folder, "app/3_new.yaml");
    editor.findings();
    let shown: Vec<Value> = (editor.shown.iter())
        .flat_map(|(name, list)| {
            list.iter()
                .map(move |found| (name, found, &found["range"]["start"]))
        })
        .map(|(name, found, at)| {
            json!([
                name,
                found["code"],
                at["line"],
                at["character"],
                found["message"]
            ])
        })
        .collect();
    let report = folder.json(&[]);
    let expected = report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| {
            let help = found["help"]
                .as_str()
                .map(|help| format!("\nhelp: {help}"))
                .unwrap_or_default();
            let [line, column] = ["line", "column"].map(|key| found[key].as_u64().unwrap() - 1);
            json!([
                found["file"],
                found["rule"],
                line,
                column,
                format!("{}{help}", found["message"].as_str().unwrap())
            ])
        });
    assert_eq!(shown, expected.collect::<Vec<_>>());
    assert!(
        editor
            .findings()
            .contains(&"schema app/3_new.yaml".to_owned())
    );
    assert!(folder.findings(&["--no-baseline"]).len() > shown.len());
}

#[test]
fn the_baseline_holds_for_a_finding_that_names_a_path() {
    let folder = Folder::new([("app/0000_50_shop_1.yaml", released(namespace("shop"), ""))]);
    folder.write("app/more/settings.yaml", SETTINGS);
    assert!(
        folder
            .run(&["--format", "short"])
            .stdout
            .contains("does not enter app/more")
    );
    folder.run(&["--write-baseline"]);
    assert_eq!(opened(&folder, "app/more/settings.yaml").findings(), NONE);
}

#[test]
fn positions_count_utf16_units() {
    let line = "{apiVersion: v1, kind: ConfigMap, data: {a: 𝄞é}, metadata: {name: a, namespace: shop}}\r\n";
    let column = line[..line.find("shop").unwrap()].encode_utf16().count();
    let folder = Folder::new([
        ("a é#.yaml", format!("\u{feff}{line}")),
        ("b.yaml", NAMESPACE.replace('\n', "\r\n")),
    ]);
    let mut editor = opened(&folder, "b.yaml");
    let span = |line, start, end| json!({"start": {"line": line, "character": start}, "end": {"line": line, "character": end}});
    assert_eq!(editor.findings(), ["namespace-order a é#.yaml"]);
    let found = &editor.shown["a é#.yaml"][0];
    assert_eq!(found["range"], span(0, column, column + 4));
    assert_eq!(
        found["relatedInformation"][0]["location"],
        json!({"uri": editor.uri("b.yaml"), "range": span(3, 8, 12)})
    );

    // This editor shows the mark as a character.
    editor.open("a é#.yaml");
    editor.findings();
    assert_eq!(
        editor.shown["a é#.yaml"][0]["range"],
        span(0, column + 1, column + 5)
    );
    assert_eq!(editor.definition("a é#.yaml", 0, column + 1), ["b.yaml 3"]);
    assert_eq!(editor.definition("a é#.yaml", 0, column), NONE);
    editor.change(
        "a é#.yaml",
        json!({"range": span(0, column + 1, column + 5), "text": "default"}),
    );
    assert_eq!(editor.findings(), NONE);
}

#[test]
fn a_half_typed_file_leaves_the_others_alone() {
    let folder = shop();
    let mut editor = opened(&folder, "1_namespace.yaml");
    for text in [
        "",
        "apiVersion: v1\n",
        "apiVersion: v1\nkind: Namespace\nmetadata:\n  name:\n",
        "a: b",
        "kind: [\n",
    ] {
        editor.type_in("1_namespace.yaml", text);
        let findings = editor.findings();
        assert!(
            !findings.is_empty()
                && findings
                    .iter()
                    .all(|found| found.ends_with("1_namespace.yaml")),
            "{findings:?}"
        );
    }
    assert!(!editor.shown.contains_key("2_settings.yaml"));
    editor.save("1_namespace.yaml", "");
    editor.await_findings(&[
        "invalid-manifest 1_namespace.yaml",
        "missing-namespace 2_settings.yaml",
    ]);
}

#[test]
fn an_edited_crd_changes_the_verdict_on_its_objects() {
    let folder = Folder::new([
        ("1.yaml", namespace("shop") + &crd("Namespaced")),
        ("2.yaml", cart()),
    ]);
    let mut editor = opened(&folder, "1.yaml");
    assert_eq!(editor.findings(), NONE);
    let stricter = "{type: object, required: [spec], properties: {spec: {type: object}}}";
    editor.type_in(
        "1.yaml",
        &folder.read("1.yaml").replace("{type: object}", stricter),
    );
    assert_eq!(editor.findings(), ["schema 2.yaml"]);
    editor.type_in("1.yaml", &folder.read("1.yaml"));
    assert_eq!(editor.findings(), NONE);
}

#[test]
fn an_unsaved_file_joins_its_set_and_other_yaml_does_not() {
    let folder = Folder::new([
        ("app/2_settings.yaml", SETTINGS),
        ("ci/jobs.yaml", "jobs: [\n"),
    ]);
    let mut editor = opened(&folder, "ci/jobs.yaml");
    editor.open_with("app/compose.yaml", "services: {}\n");
    editor.open_with("app/1_namespace.yaml", "");
    assert_eq!(editor.findings(), ["missing-namespace app/2_settings.yaml"]);
    editor.type_in("app/1_namespace.yaml", NAMESPACE);
    assert_eq!(editor.findings(), NONE);
    editor.close("app/1_namespace.yaml");
    editor.open_with("app/3_namespace.yaml", NAMESPACE);
    assert_eq!(editor.findings(), ["namespace-order app/2_settings.yaml"]);
    assert_eq!(
        titles(&editor.ask("codeAction", "ci/jobs.yaml", 0, 0)),
        NONE
    );
    assert_eq!(editor.hover("ci/jobs.yaml", 0), "");
}

#[test]
fn typing_reaches_the_other_sets() {
    let folder = Folder::new([
        ("base/namespace.yaml", NAMESPACE),
        ("app/settings.yaml", SETTINGS),
    ]);
    let mut editor = opened(&folder, "base/namespace.yaml");
    assert_eq!(editor.findings(), NONE);
    editor.type_in("base/namespace.yaml", &NAMESPACE.replace("shop", "store"));
    editor.await_findings(&["missing-namespace app/settings.yaml"]);
}

#[test]
fn changes_on_disk_are_followed() {
    let folder = shop();
    let mut editor = opened(&folder, "2_settings.yaml");
    editor.open("1_namespace.yaml");
    assert_eq!(editor.findings(), NONE);
    assert_eq!(editor.heard_of("client/registerCapability").len(), 1);
    std::fs::remove_file(folder.path().join("1_namespace.yaml")).unwrap();
    editor.report_change("1_namespace.yaml");
    editor.await_findings(&["missing-namespace 2_settings.yaml"]);

    folder.write(".kubeorder.yaml", "version: 1\nrulez: {}\n");
    editor.report_change(".kubeorder.yaml");
    editor.await_findings(&["invalid-config .kubeorder.yaml"]);
    assert_eq!(
        editor.shown[".kubeorder.yaml"][0]["range"]["start"]["line"],
        1
    );
    folder.write(
        ".kubeorder.yaml",
        "version: 1\nrules: {missing-namespace: off}\n",
    );
    editor.report_change(".kubeorder.yaml");
    editor.await_findings(&[]);
}

#[test]
fn a_plain_editor_gets_a_reload_on_save_and_only_edits() {
    let folder = shop();
    let mut editor = Editor::launch(&folder, folder.command(&["lsp"])).initialize(json!({}));
    editor.open("2_settings.yaml");
    assert_eq!(editor.findings(), NONE);
    std::fs::rename(
        folder.path().join("1_namespace.yaml"),
        folder.path().join("3_namespace.yaml"),
    )
    .unwrap();
    editor.save("2_settings.yaml", SETTINGS);
    editor.await_findings(&["namespace-order 2_settings.yaml"]);
    let actions = editor.ask("codeAction", "2_settings.yaml", 4, 0);
    assert_eq!(titles(&actions), ["Ignore this namespace-order finding"]);
    assert!(actions[0]["edit"]["changes"][editor.uri("2_settings.yaml")].is_array());
    assert!(editor.heard_of("client/registerCapability").is_empty());
}

/// Carries out the quick fix with this title, after which the command must find nothing.
#[track_caller]
fn assert_fixes(folder: &Folder, name: &str, line: usize, title: &str) {
    assert_ne!(folder.findings(&[]), NONE);
    let mut editor = opened(folder, name);
    let actions = editor.ask("codeAction", name, line, 0);
    let index = titles(&actions)
        .iter()
        .position(|offered| offered.starts_with(title));
    editor.apply(&actions[index.unwrap_or_else(|| panic!("{:?}", titles(&actions)))]);
    assert_eq!(folder.findings(&[]), NONE);
}

#[test]
fn quick_fixes_cure_their_findings() {
    let late = || {
        Folder::new([
            ("99_namespace.yaml", NAMESPACE),
            ("110_settings.yaml", SETTINGS),
        ])
    };
    assert_fixes(
        &late(),
        "110_settings.yaml",
        4,
        "Rename 99_namespace.yaml to 099_namespace.yaml",
    );
    let late = Folder::new([("b.yaml", NAMESPACE), ("a.yaml", SETTINGS)]);
    assert_fixes(&late, "a.yaml", 4, "Ignore this namespace-order");

    let folder = shop();
    folder.write(
        "2_settings.yaml",
        format!("{SETTINGS}data:\n  port: 80\n  host: a\n").replace('\n', "\r\n"),
    );
    assert_fixes(
        &folder,
        "2_settings.yaml",
        6,
        "Edit 2_settings.yaml: quotes around",
    );
    assert!(
        folder
            .read("2_settings.yaml")
            .ends_with("data:\r\n  port: \"80\"\r\n  host: a\r\n")
    );

    let payload = Folder::new([
        (
            "0000_50_shop_01_namespace.yaml",
            released(namespace("shop"), ""),
        ),
        (
            "0000_50_shop_02_operator.yaml",
            released(deployment("shop-operator", "", ""), ""),
        ),
    ]);
    assert_fixes(
        &payload,
        "0000_50_shop_02_operator.yaml",
        1,
        "Create 0000_50_shop_03_clusteroperator.yaml",
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_new_file_is_reported_in_its_kustomization_with_the_line_to_add() {
    let own = "kustomization.yaml";
    let folder = Folder::new([(own, "resources:\n- a.yaml\n"), ("a.yaml", NAMESPACE)]);
    let mut editor = opened(&folder, own);
    editor.await_findings(&[]);
    for is_kept in [false, true] {
        folder.write("b.yaml", SETTINGS);
        editor.report_change("b.yaml");
        editor.await_findings(&["unlisted-file kustomization.yaml"]);
        if !is_kept {
            folder.remove("b.yaml");
            editor.report_change("b.yaml");
            editor.await_findings(&[]);
        }
    }
    let actions = editor.ask("codeAction", own, 0, 0);
    editor.apply(&actions[0]);
    assert_eq!(folder.read(own), "resources:\n- a.yaml\n- b.yaml\n");
}

#[test]
fn no_quick_fix_renames_a_file_that_the_config_names() {
    let folder = Folder::new([("app/b.yaml", NAMESPACE), ("app/a.yaml", SETTINGS)]);
    folder.write(
        ".kubeorder.yaml",
        "version: 1\nsets: [{paths: [app]}, {paths: [app/b.yaml, app/a.yaml]}]\n",
    );
    let actions = opened(&folder, "app/a.yaml").ask("codeAction", "app/a.yaml", 4, 0);
    assert_eq!(titles(&actions), ["Ignore this namespace-order finding"]);
}

#[test]
fn definition_follows_a_namespace_a_kind_and_a_reference() {
    let user = deployment("api", "envFrom: [{configMapRef: {name: settings}}]", "");
    let folder = shop();
    folder.write("3_crd.yaml", crd("Namespaced"));
    folder.write("4_users.yaml", cart() + &user);
    let mut editor = opened(&folder, "4_users.yaml");
    let text = folder.read("4_users.yaml");
    let mut from = |line, word| {
        editor.definition(
            "4_users.yaml",
            line,
            text.lines().nth(line).unwrap().find(word).unwrap(),
        )
    };
    assert_eq!(from(1, "shop}"), ["1_namespace.yaml 3"]);
    assert_eq!(from(1, "Cart"), ["3_crd.yaml 1"]);
    assert_eq!(from(3, "settings"), ["2_settings.yaml 3"]);
    assert_eq!(from(3, "image"), NONE);
}

#[test]
fn hover_tells_the_step_and_keeps_text_as_text() {
    let folder = shop();
    folder.write(
        "3_[x](y).yaml",
        core("Secret", "'`<b>*a*'", "stringData: {password: hunter2}") + &config_map("b"),
    );
    let mut editor = opened(&folder, "2_settings.yaml");
    assert_eq!(
        editor.hover("2_settings.yaml", 1),
        "`ConfigMap shop/settings` is applied at **step 2 of 3** (sequential): `2_settings.yaml`\n\n\
         - needs `Namespace shop`: step 1"
    );
    editor.open("3_[x](y).yaml");
    let hover = editor.hover("3_[x](y).yaml", 1);
    let spans = pulldown_cmark::Parser::new(&hover).filter_map(|event| match event {
        pulldown_cmark::Event::Code(text) => Some(text.to_string()),
        _ => None,
    });
    assert_eq!(
        spans.collect::<Vec<_>>(),
        ["Secret shop/`<b>*a*", "3_[x](y).yaml", "Namespace shop"]
    );
    assert!(
        !hover.contains("hunter2")
            && editor
                .hover("3_[x](y).yaml", 3)
                .starts_with("`ConfigMap shop/b`")
    );
}

#[test]
fn bad_messages_get_errors() {
    let folder = shop();
    let mut editor = Editor::launch(&folder, folder.command(&["lsp"]));
    let code = |editor: &mut Editor, method| {
        editor.request(method, json!({"position": 1}))["error"]["code"].clone()
    };
    assert_eq!(code(&mut editor, "textDocument/hover"), -32002);
    let mut editor = editor.initialize(json!({"workspace": 7}));
    editor.send("{not json");
    editor.send("[]");
    editor.notify("textDocument/didOpen", json!(3));
    editor.type_in("never opened.yaml", "a");
    let untitled =
        json!({"uri": "untitled:1", "languageId": "yaml", "version": 0, "text": SETTINGS});
    editor.notify("textDocument/didOpen", json!({"textDocument": untitled}));
    assert_eq!(code(&mut editor, "textDocument/hover"), -32602);
    assert_eq!(code(&mut editor, "textDocument/rename"), -32601);
    assert_eq!(code(&mut editor, "initialize"), -32600);
    let unread: Vec<&str> = editor
        .heard
        .iter()
        .filter_map(|message| message["unread"].as_str())
        .collect();
    assert!(
        unread[0].contains("-32700") && unread[1].contains("-32600"),
        "{unread:?}"
    );
    assert_eq!(editor.heard_of("window/logMessage").len(), 1);

    editor.open("2_settings.yaml");
    assert_eq!(
        editor.definition("2_settings.yaml", 4, 9999),
        ["1_namespace.yaml 3"]
    );
    assert_eq!(editor.definition("2_settings.yaml", 9999, 0), NONE);
    editor.request("shutdown", Value::Null);
    assert_eq!(code(&mut editor, "textDocument/hover"), -32600);
    editor.notify("exit", Value::Null);
    assert_eq!(editor.status(), Some(0));
}

#[test]
fn the_status_tells_how_the_session_ended() {
    let folder = shop();
    let mut editor = Editor::start(&folder);
    editor.notify("exit", Value::Null);
    assert_eq!(editor.status(), Some(1));
    let mut editor = Editor::start(&folder);
    editor.write("hello\n");
    assert_eq!(editor.status(), Some(2));
}

const UNCHECKED: [&str; 2] = [
    "unchecked-set built/kustomization.yaml",
    "unchecked-set built/settings.yaml",
];

fn plain_and_kustomized() -> Folder {
    let kustomization = ("built/kustomization.yaml", "resources: [settings.yaml]\n");
    Folder::new([
        ("plain/namespace.yaml", NAMESPACE),
        ("built/settings.yaml", SETTINGS),
        kustomization,
    ])
}

#[test]
fn a_missing_renderer_is_no_pass() {
    let folder = plain_and_kustomized();
    let mut command = folder.command(&["lsp"]);
    command.env("PATH", folder.path());
    let mut editor = Editor::launch(&folder, command).initialize(Editor::capabilities());
    editor.open("built/settings.yaml");
    editor.await_findings(&UNCHECKED);
    editor.findings();
    assert!(
        editor.heard_of("window/showMessage")[0]["message"]
            .as_str()
            .unwrap()
            .contains("kustomize")
    );
}

#[test]
fn a_lone_file_has_nothing_else_rendered() {
    let folder = plain_and_kustomized();
    folder.write("lone.yaml", format!("{SETTINGS}dta: {{}}\n"));
    let mut command = folder.command(&["lsp"]);
    command.env("PATH", folder.path());
    let mut editor = Editor::launch(&folder, command);
    editor.request("initialize", json!({"capabilities": {}}));
    editor.open("lone.yaml");
    assert_eq!(editor.findings(), ["unknown-field lone.yaml"]);
    editor.type_in("lone.yaml", NAMESPACE);
    editor.await_findings(&[]);
    assert!(editor.heard_of("window/showMessage").is_empty());
    editor.open("built/settings.yaml");
    editor.await_findings(&UNCHECKED);
}

#[cfg(unix)]
#[test]
fn typing_does_not_wait_for_a_renderer() {
    use std::os::unix::fs::PermissionsExt;
    let folder = plain_and_kustomized();
    // Flux builds a folder that has no kustomization too, when it has something to change.
    folder.write(".git/HEAD", "");
    folder.write("moved/settings.yaml", SETTINGS);
    let spec = "spec: {path: ./moved, targetNamespace: store, sourceRef: {kind: GitRepository, name: fleet}}";
    let owner = object(
        "kustomize.toolkit.fluxcd.io/v1",
        "Kustomization",
        "name: moved, namespace: flux-system",
        spec,
    );
    folder.write("cluster/moved.yaml", owner);
    folder.write(
        ".kubeorder.yaml",
        "version: 1\nsets: [{paths: [plain]}, {paths: [built]}, {paths: [moved], applier: flux}]\n",
    );
    // It runs for as long as the test's folder exists.
    folder.write(
        "bin/kustomize",
        "#!/bin/sh\n[ $1 = build ] || exit 0\necho >>\"$0.started\"\nwhile [ -e \"$0\" ]; do sleep 0.1; done\n",
    );
    std::fs::set_permissions(
        folder.path().join("bin/kustomize"),
        std::fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    let mut command = folder.command(&["lsp"]);
    command
        .env(
            "PATH",
            format!("{}/bin:/usr/bin:/bin", folder.path().display()),
        )
        .env("KUBEORDER_RENDER_TIMEOUT", "600");
    let mut editor = Editor::launch(&folder, command).initialize(Editor::capabilities());
    editor.open("plain/namespace.yaml");
    let mut polls = (0..6000).inspect(|_| std::thread::sleep(std::time::Duration::from_millis(10)));
    let started = || {
        std::fs::read(folder.path().join("bin/kustomize.started"))
            .unwrap_or_default()
            .len()
    };
    assert!(polls.any(|_| started() == 2));
    editor.save("plain/namespace.yaml", &format!("{NAMESPACE}spek: {{}}\n"));
    assert_eq!(editor.findings(), ["unknown-field plain/namespace.yaml"]);
}

#[test]
fn argo_cd_waves_are_followed_as_they_are_typed() {
    let in_wave =
        |wave| format!("{SETTINGS}  annotations: {{argocd.argoproj.io/sync-wave: '{wave}'}}\n");
    let user = deployment("api", "envFrom: [{configMapRef: {name: settings}}]", "");
    let folder = Folder::new([
        ("a.yaml", user),
        ("b.yaml", in_wave(-1)),
        ("c.yaml", NAMESPACE.to_owned()),
    ]);
    let mut editor = opened(&folder, "b.yaml");
    assert_eq!(editor.findings(), NONE);
    assert!(editor.hover("b.yaml", 0).contains("(argocd)"));
    editor.type_in("b.yaml", &in_wave(1));
    assert_eq!(editor.findings(), ["reference-order a.yaml"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_kustomization_is_built_from_unsaved_buffers() {
    for applier in ["kustomize", "argocd", "flux"] {
        let folder = Folder::new([
            (
                "base/kustomization.yaml",
                "resources: [settings.yaml, namespace.yaml]\n",
            ),
            ("base/namespace.yaml", NAMESPACE),
            (
                "base/settings.yaml",
                &format!("{SETTINGS}data: {{port: 80}}\n"),
            ),
            (
                "prod/kustomization.yaml",
                "resources: [../base]\nnamePrefix: prod-\n",
            ),
            (
                ".kubeorder.yaml",
                &format!("version: 1\nsets: [{{paths: [prod], applier: {applier}}}]\n"),
            ),
        ]);
        let mut editor = opened(&folder, "base/settings.yaml");
        editor.await_findings(&["schema base/settings.yaml"]);
        assert_eq!(
            editor.shown["base/settings.yaml"][0]["range"]["start"],
            json!({"line": 5, "character": 13})
        );
        assert_eq!(
            editor.definition("base/settings.yaml", 4, 14),
            ["base/namespace.yaml 3"]
        );
        let hover = editor.hover("base/settings.yaml", 0);
        assert!(
            hover.contains("shop/prod-settings") && hover.contains(applier),
            "{hover}"
        );
        editor.type_in("base/settings.yaml", SETTINGS);
        assert_eq!(
            editor.findings(),
            NONE,
            "the findings of the old text go at once"
        );
        editor.type_in("base/settings.yaml", &format!("{SETTINGS}dta: {{}}\n"));
        assert_eq!(
            editor.findings(),
            ["unknown-field base/settings.yaml"],
            "its own faults come at once"
        );

        let moved = SETTINGS.replace("shop", "store");
        editor.type_in("base/settings.yaml", &moved);
        editor.await_findings(&["missing-namespace base/settings.yaml"]);
        assert!(
            editor
                .hover("base/settings.yaml", 0)
                .contains("store/prod-settings")
        );
        assert!(
            folder.read("base/settings.yaml").contains("port: 80"),
            "the file is not touched"
        );

        editor.close("base/settings.yaml");
        editor.await_findings(&["schema base/settings.yaml"]);
        editor.open("base/settings.yaml");
        let actions = editor.ask("codeAction", "base/settings.yaml", 5, 13);
        editor.apply(&actions[0]);
        assert!(
            folder.read("base/settings.yaml").contains("port: \"80\""),
            "{actions}"
        );
        editor.save("base/settings.yaml", SETTINGS);
        editor.await_findings(&[]);
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_buffer_may_be_unsaved_when_it_is_opened() {
    let folder = Folder::new([
        (
            "kustomization.yaml",
            "resources: [settings.yaml, namespace.yaml]\n",
        ),
        ("namespace.yaml", NAMESPACE),
        ("settings.yaml", SETTINGS),
    ]);
    let mut editor = Editor::start(&folder);
    editor.open_with("settings.yaml", &SETTINGS.replace("shop", "store"));
    editor.await_findings(&["missing-namespace settings.yaml"]);
}

#[test]
#[ignore = "needs helm"]
fn a_chart_is_rendered_from_unsaved_values_and_templates() {
    let template = format!("{SETTINGS}data:\n  port: {{{{ .Values.port }}}}\n");
    let folder = Folder::new([
        ("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"),
        ("values.yaml", "port: http\n"),
        ("templates/namespace.yaml", NAMESPACE),
        ("templates/settings.yaml", &template),
    ]);
    let mut editor = opened(&folder, "values.yaml");
    editor.type_in("values.yaml", "port: 80\n");
    editor.await_findings(&["schema templates/settings.yaml"]);
    editor.open("templates/settings.yaml");
    editor.type_in(
        "templates/settings.yaml",
        &template.replace(" }}", " | quote }}"),
    );
    editor.await_findings(&[]);
}

#[test]
fn an_owner_leads_to_its_folder_its_source_and_what_it_depends_on() {
    let owner = |name: &str, more: &str| {
        format!(
            "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: default}}\n\
             spec:\n  path: ./{name}\n  sourceRef: {{kind: OCIRepository, name: fleet}}\n{more}  interval: 1h\n  prune: true\n"
        )
    };
    let source = "apiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\nmetadata: {name: fleet, namespace: default}\n\
                  spec: {interval: 1h, url: 'oci://registry.example.com/fleet'}\n";
    let folder = Folder::new([
        (".git/HEAD", String::new()),
        (
            "cluster/apps.yaml",
            owner("apps", "  dependsOn: [{name: base}]\n"),
        ),
        ("cluster/base.yaml", owner("base", "")),
        ("sources/fleet.yaml", source.to_owned()),
        ("base/namespace.yaml", NAMESPACE.to_owned()),
        ("apps/settings.yaml", SETTINGS.to_owned()),
    ]);
    let mut editor = opened(&folder, "cluster/apps.yaml");
    assert_eq!(
        editor.definition("cluster/apps.yaml", 4, 11),
        ["apps/settings.yaml 0"]
    );
    assert_eq!(
        editor.definition("cluster/apps.yaml", 5, 43),
        ["sources/fleet.yaml 2"]
    );
    assert_eq!(
        editor.definition("cluster/apps.yaml", 6, 23),
        ["cluster/base.yaml 2"]
    );
    editor.open("apps/settings.yaml");
    assert_eq!(
        editor.definition("apps/settings.yaml", 4, 14),
        ["base/namespace.yaml 3"]
    );
}

#[test]
#[ignore = "needs helm"]
fn a_chart_is_rendered_on_save() {
    let template =
        format!("{{{{/* two\nlines */ -}}}}\n{SETTINGS}data:\n  port: {{{{ .Values.port }}}}\n");
    let folder = Folder::new([
        ("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"),
        ("values.yaml", "port: 80\n"),
        ("templates/namespace.yaml", NAMESPACE),
        ("templates/settings.yaml", &template),
    ]);
    let mut editor = opened(&folder, "values.yaml");
    editor.await_findings(&["schema templates/settings.yaml"]);
    assert_eq!(
        editor.shown["templates/settings.yaml"][0]["range"]["start"]["line"],
        8
    );
    editor.open("templates/settings.yaml");
    assert_eq!(
        editor.definition("templates/settings.yaml", 6, 14),
        ["templates/namespace.yaml 3"]
    );
    assert!(
        editor
            .hover("templates/settings.yaml", 3)
            .contains("(helm)")
    );
    editor.save("values.yaml", "port: http\n");
    editor.await_findings(&[]);
}

#[test]
fn the_config_has_the_editor_check_the_change() {
    let web = deployment("web", "", "").replace("shop", "default");
    let folder = crate::common::gitops::repository(&[
        (".kubeorder.yaml", "version: 1\nsince: HEAD"),
        ("app/web.yaml", &web),
    ]);
    let mut editor = opened(&folder, "app/web.yaml");
    assert_eq!(editor.findings(), NONE);
    let changed = web.replace("app: web", "app: shop");
    editor.type_in("app/web.yaml", &changed);
    editor.await_findings(&["update-refused app/web.yaml"]);

    // A revision that is missing costs only the comparison.
    folder.write(".kubeorder.yaml", "version: 1\nsince: absent");
    editor.save("app/web.yaml", &changed.replace("default", "absent"));
    editor.await_findings(&["missing-namespace app/web.yaml"]);
}
