//! The installers' folders, ZTP, and folders that a script fills in.

use super::sets;
use crate::common::objects::*;
use crate::common::{Folder, expect};

const INSTALL_CONFIG: &str = "apiVersion: v1\nbaseDomain: example.com\nmetadata: {name: lab}\n";
const AGENT_CONFIG: &str = "apiVersion: v1beta1\nkind: AgentConfig\nmetadata: {name: lab}\n";

fn two_documents() -> String {
    config_map("a").replace("shop", "openshift-config") + &namespace("shop")
}

#[test]
fn a_folder_is_the_installers_by_one_rule_whether_it_is_found_or_named() {
    for (marker, text, applier, expected) in [
        (
            "install-config.yaml",
            INSTALL_CONFIG,
            "bootstrap",
            &["warning never-applied lab/openshift/a.yaml"][..],
        ),
        ("agent-config.yaml", AGENT_CONFIG, "agent", &[]),
    ] {
        let folder = Folder::new([
            (format!("lab/{marker}"), text.to_owned()),
            ("lab/openshift/a.yaml".into(), two_documents()),
        ]);
        assert_eq!(sets(&folder), [format!("{applier} [lab]")]);
        assert_eq!(folder.json(&["lab"])["sets"][0]["applier"], applier);
        assert_eq!(folder.findings(&[]), expected);
        assert_eq!(folder.findings(&["lab"]), expected);
    }
    let variants = Folder::new(
        ["manifests", "openshift"]
            .map(|name| (format!("app/{name}/a.yaml"), deployment("a", "", ""))),
    );
    assert_eq!(
        sets(&variants),
        ["sequential [app/manifests]", "sequential [app/openshift]"]
    );
    assert_eq!(variants.json(&["app"])["sets"][0]["applier"], "sequential");
}

#[test]
fn a_config_map_in_agent_config_yaml_is_a_manifest() {
    let folder = Folder::new([("grafana/agent-config.yaml", config_map("a"))]);
    assert_eq!(
        folder.findings(&[]),
        ["warning missing-namespace grafana/agent-config.yaml"]
    );
}

#[test]
fn the_assisted_service_splits_files_and_refuses_some_names() {
    let folder = Folder::new([
        ("extra-manifests/a.yaml", two_documents()),
        ("extra-manifests/empty.yaml", String::new()),
    ]);
    assert_eq!(sets(&folder), ["assisted [extra-manifests]"]);
    assert_eq!(folder.findings(&["extra-manifests"]), [""; 0]);
    folder.write("extra-manifests/b c.yaml", namespace("b"));
    assert_eq!(
        folder.findings(&[]),
        ["error invalid-manifest extra-manifests/b c.yaml"]
    );
    let json = r#"{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}"#;
    expect(
        "--applier agent",
        [("a.json", json.to_owned())],
        &["warning never-applied a.json"],
    );
}

#[test]
fn the_description_of_a_cluster_is_followed() {
    let place = "name: lab, namespace: lab";
    let install = object(
        "extensions.hive.openshift.io/v1beta1",
        "AgentClusterInstall",
        place,
        "spec: {clusterDeploymentRef: {name: lab}}",
    );
    let spec = "spec: {baseDomain: a.example, clusterName: lab, platform: {}, pullSecretRef: {name: pull-secret}}";
    let folder = Folder::new([
        ("cluster-manifests/install.yaml", install),
        (
            "cluster-manifests/cluster.yaml",
            object("hive.openshift.io/v1", "ClusterDeployment", place, spec),
        ),
        (
            "cluster-manifests/secret.yaml",
            object("v1", "Secret", "name: pull-secret, namespace: lab", ""),
        ),
    ]);
    assert_eq!(folder.findings(&[]), [""; 0]);
    folder.replace(
        "cluster-manifests/install.yaml",
        "{name: lab}",
        "{name: labb}",
    );
    folder.remove("cluster-manifests/secret.yaml");
    let missing = ["cluster", "install"]
        .map(|name| format!("warning missing-reference cluster-manifests/{name}.yaml"));
    assert_eq!(folder.findings(&["."]), missing);
}

#[test]
fn ztp_goes_by_wave_and_leaves_room_for_patches() {
    let in_wave = |manifest: String, wave: u8| {
        manifest.replacen(
            "metadata: {",
            &format!("metadata: {{annotations: {{ran.openshift.io/ztp-deploy-wave: '{wave}'}}, "),
            1,
        )
    };
    let with = |manifest, wave| {
        [
            ("a.yaml", in_wave(manifest, 2)),
            ("b.yaml", in_wave(namespace("shop"), wave)),
        ]
    };
    expect("", with(config_map("$name"), 2), &[]);
    expect(
        "",
        with(core("PersistentVolumeClaim", "a", "spec: {}"), 1),
        &[],
    );
    expect(
        "",
        with(config_map("Name"), 1),
        &["error invalid-value a.yaml"],
    );
    expect(
        "",
        with(config_map("a"), 10),
        &["error namespace-order a.yaml"],
    );

    let generator = "apiVersion: policy.open-cluster-management.io/v1\nkind: PolicyGenerator\nmetadata: {name: a}\n\
                     policies: [{name: a, manifests: [{path: crs/one/a.yaml}]}]\n";
    let folder = Folder::new([
        ("policies/generator.yaml", generator.to_owned()),
        ("policies/crs/one/a.yaml", config_map("$name")),
        ("policies/crs/two/b.yaml", namespace("shop")),
        ("source-crs/one/a.yaml", config_map("$name")),
    ]);
    assert_eq!(
        sets(&folder)[1..],
        ["ztp [policies/crs]", "ztp [source-crs]"]
    );
}

#[test]
fn what_looks_like_a_placeholder_names_the_config_that_settles_it() {
    let map = |name| {
        (
            format!("{name}/a.yaml"),
            config_map(name).replace("shop", "REPLACE_NAMESPACE"),
        )
    };
    let folder = Folder::new([map("one"), map("two")]);
    let invalid = |arguments: &[&str]| -> Vec<String> {
        folder
            .findings(arguments)
            .into_iter()
            .filter(|found| found.contains("invalid-value"))
            .collect()
    };
    assert_eq!(invalid(&[]), ["warning invalid-value one/a.yaml"]);
    assert_eq!(invalid(&["one"]), ["error invalid-value one/a.yaml"]);
    assert!(folder.run(&["one"]).stdout.contains("['REPLACE_[A-Z_]+']"));
    folder.write(
        ".kubeorder.yaml",
        "version: 1\nplaceholders: ['REPLACE_[A-Z_]+']\n",
    );
    assert_eq!(folder.findings(&[]), [""; 0]);
}

#[test]
fn the_line_that_an_order_error_offers_cures_it() {
    let folder = Folder::new([
        ("deploy/map.yaml", config_map("a")),
        ("deploy/ns,1.yaml", namespace("shop")),
    ]);
    let report = folder.json(&[]);
    let line = report["diagnostics"][0]["help"]
        .as_str()
        .unwrap()
        .rsplit('`')
        .nth(1)
        .unwrap();
    folder.write(".kubeorder.yaml", format!("version: 1\n{line}\n"));
    assert_eq!(folder.findings(&[]), [""; 0], "{line}");
}
