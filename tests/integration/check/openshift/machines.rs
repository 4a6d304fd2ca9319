//! MachineConfigs and their Ignition configs.

use crate::common::objects::*;
use crate::common::{Folder, expect};

const API: &str = "machineconfiguration.openshift.io/v1";

fn machine_config(name: &str, role: &str, config: &str) -> String {
    let metadata =
        format!("name: {name}, labels: {{machineconfiguration.openshift.io/role: {role}}}");
    object(
        API,
        "MachineConfig",
        &metadata,
        &format!("spec: {{config: {{ignition: {{version: 3.2.0}}, {config}}}}}"),
    )
}

fn file(fields: &str) -> String {
    format!("storage: {{files: [{{path: /etc/motd, {fields}}}]}}")
}

#[test]
fn the_ignition_config_is_judged_as_the_mco_does() {
    let source = |url: &str| file(&format!("contents: {{source: \"{url}\"}}"));
    for (config, expected) in [
        (
            file(
                "mode: 0644, overwrite: true, filesystem: root, contents: {source: 'data:,a%20b'}",
            ),
            "",
        ),
        (
            source("https://files.example.com/a"),
            "warning on a running node",
        ),
        (
            "passwd: {users: [{name: core, sshAuthorizedKeys: [a], groups: []}]}".into(),
            "",
        ),
        (
            "passwd: {users: [{name: core, groups: [wheel]}]}".into(),
            "warning on a running node",
        ),
        (
            "systemd: {units: [{name: a.service, contents: '[Unit'}]}".into(),
            "error contents",
        ),
        (source("data:text/plain;charset=utf-8;base64,aGk="), ""),
        (file("mode: 644"), "error mode"),
        (file("mode: '0644'"), "error mode"),
        (file("overwrite: true"), "error overwrite"),
        (file("content: {}"), "warning content"),
        (file("user: {id: 0, name: root}"), "error user"),
        (source("data:;base64,aGk"), "error source"),
        (source("data:,a b"), "error source"),
        (source("data:,100%"), "error source"),
        (source("data:;base64,aGk=\\n"), "error source"),
        (source("hello"), "error source"),
        ("storage: {files: [{path: etc/motd}]}".into(), "error path"),
        (
            "storage: {files: [{path: /etc//motd}]}".into(),
            "error path",
        ),
        (
            "storage: {files: [{path: /a}, {path: /a}]}".into(),
            "error path",
        ),
        ("systemd: {units: [{name: hello}]}".into(), "error name"),
        (
            "systemd: {units: [{name: a.service, dropins: [{name: b}]}]}".into(),
            "error name",
        ),
        (
            "systemd: {units: [{name: a.timer, enabled: 'true'}]}".into(),
            "error enabled",
        ),
    ] {
        let report = Folder::new([("a.yaml", machine_config("a", "worker", &config))]).json(&["."]);
        let describe = |found: &serde_json::Value| {
            format!(
                "{} {}",
                found["severity"].as_str().unwrap(),
                found["field"]
                    .as_str()
                    .unwrap_or("on a running node")
                    .rsplit('.')
                    .next()
                    .unwrap()
            )
        };
        assert_eq!(
            report["diagnostics"]
                .as_array()
                .unwrap()
                .iter()
                .map(describe)
                .collect::<String>(),
            expected,
            "{config}"
        );
    }
}

#[test]
fn the_versions_are_those_of_the_target() {
    let with = |version| {
        [(
            "a.yaml",
            machine_config("a", "worker", "").replace("3.2.0", version),
        )]
    };
    expect("--openshift-version 4.19", with("2.2.0"), &[]);
    let refused = |flags: &[&str], version| {
        Folder::new(with(version))
            .findings(flags)
            .contains(&"error invalid-value a.yaml".into())
    };
    assert!(refused(&["--kubernetes-version", "1.31", "."], "3.5.0"));
    assert!(!refused(&["--kubernetes-version", "1.32", "."], "3.5.0"));
    assert!(refused(&["."], "3.2") && refused(&["."], "4.0.0") && refused(&["."], "''"));
}

#[test]
fn some_pool_must_select_it() {
    let selector = "spec: {machineConfigSelector: {matchLabels: {machineconfiguration.openshift.io/role: infra}}}";
    let pool = object(API, "MachineConfigPool", "name: infra", selector);
    let config = || ("apps/a.yaml", machine_config("a", "infra", ""));
    expect("", [config()], &["warning machine-config apps/a.yaml"]);
    assert_eq!(
        Folder::new([config(), ("pools/infra.yaml", pool)]).findings(&[]),
        [""; 0]
    );
}

#[test]
fn only_an_install_takes_directories_and_other_users() {
    for config in [
        "storage: {directories: [{path: /a}]}",
        "passwd: {users: [{name: admin}]}",
        &file("append: [{}]"),
    ] {
        expect(
            "",
            [("a.yaml", machine_config("a", "worker", config))],
            &["warning machine-config a.yaml"],
        );
        expect(
            "--applier bootstrap",
            [("a.yaml", machine_config("a", "worker", config))],
            &[],
        );
    }
}

#[test]
fn names_are_merged_as_text_whatever_the_files_are_called() {
    let motd = |name, role, text: &str| {
        machine_config(
            name,
            role,
            &file(&format!("contents: {{source: 'data:,{text}'}}")),
        )
    };
    let folder = Folder::new([
        ("99-a.yaml", motd("99-a", "worker", "old")),
        ("100-a.yaml", motd("100-a", "worker", "new")),
    ]);
    folder.run(&["fix", "."]);
    assert_eq!(
        folder.findings(&["."]),
        ["warning machine-config 100-a.yaml"]
    );
    for other in [
        motd("99-b", "worker", "new"),
        motd("100-a", "master", "new"),
        motd("100-a", "worker", "old"),
    ] {
        expect(
            "",
            [("a.yaml", motd("99-a", "worker", "old")), ("b.yaml", other)],
            &[],
        );
    }
}
