//! The CVO and the installer.

use crate::common::objects::*;
use crate::common::{Folder, expect};

const CVO: &str = "--applier cvo";
const BOOTSTRAP: &str = "--applier bootstrap";

fn plain(manifest: String) -> String {
    released(manifest, "")
}

fn message<const N: usize>(files: [(&str, String); N]) -> String {
    let report = Folder::new(files).json(&["--applier", "cvo", "."]);
    let found = report["diagnostics"].as_array().unwrap();
    assert_eq!(found.len(), 1, "{report:#}");
    format!(
        "{}: {}",
        found[0]["severity"].as_str().unwrap(),
        found[0]["message"].as_str().unwrap()
    )
}

#[test]
fn auto_picks_from_evidence() {
    for (name, content, applier) in [
        ("0000_50_shop_00_ns.yaml", namespace("shop"), "cvo"),
        ("stub.yaml", stub(), "cvo"),
        (
            "openshift/99_openshift-machineconfig_99-worker-ssh.yaml",
            namespace("shop"),
            "bootstrap",
        ),
        ("manifests/ns.yaml", namespace("shop"), "sequential"),
    ] {
        assert_eq!(
            Folder::new([(name, content)]).json(&["."])["sets"][0]["applier"],
            applier,
            "{name}"
        );
    }
}

#[test]
fn an_inversion_is_judged_by_component_and_run_level() {
    let with_namespace_at = |name| {
        [
            ("0000_50_b_10_cm.yaml", plain(config_map("a"))),
            (name, plain(namespace("shop"))),
        ]
    };
    assert!(message(with_namespace_at("0000_50_b_20_ns.yaml")).starts_with("error"));
    assert!(
        message(with_namespace_at("0000_50_c_00_ns.yaml"))
            .ends_with("install and upgrade heal after a retry")
    );
    assert!(
        message(with_namespace_at("0000_60_b_00_ns.yaml"))
            .ends_with("an upgrade that first brings it stops there for good")
    );
    expect(CVO, with_namespace_at("0000_40_z_00_ns.yaml"), &[]);
}

#[test]
fn a_name_without_a_run_level_is_at_level_50() {
    expect(
        CVO,
        [
            ("0000_90_a_cm.yaml", plain(config_map("a"))),
            ("ns.yaml", plain(namespace("shop"))),
        ],
        &[],
    );
    expect(
        CVO,
        [
            ("0000_10_a_cm.yaml", plain(config_map("a"))),
            ("ns.yaml", plain(namespace("shop"))),
        ],
        &["warning namespace-order 0000_10_a_cm.yaml"],
    );
}

#[test]
fn a_job_is_a_barrier() {
    let spec =
        "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}";
    let job = object("batch/v1", "Job", "name: a, namespace: default", spec);
    let files = [
        ("0000_10_a_cm.yaml", plain(config_map("a"))),
        ("0000_20_b_job.yaml", plain(job)),
        ("0000_30_c_ns.yaml", plain(namespace("shop"))),
    ];
    assert!(message(files).ends_with("a Job lies between, so an install stops there on every try"));
}

#[test]
fn components_that_block_each_other_are_a_cycle() {
    let in_depot = || plain(config_map("b").replace("shop", "depot"));
    let folder = |first: String, second: String| {
        Folder::new([
            ("0000_50_a_1.yaml", plain(config_map("a"))),
            ("0000_50_a_2.yaml", plain(namespace("depot"))),
            ("0000_50_b_1.yaml", first),
            ("0000_50_b_2.yaml", second),
        ])
    };
    let stuck = folder(in_depot(), plain(namespace("shop"))).run(&["--format", "short", "."]);
    assert!(
        stuck.stdout.contains("error[namespace-order]: a cycle")
            && stuck.stdout.contains("\n1 error in"),
        "{}",
        stuck.stdout
    );
    assert_eq!(
        folder(plain(namespace("shop")), in_depot())
            .run(&["."])
            .status,
        0
    );
}

#[test]
fn a_gap_names_the_clusters() {
    for (narrower, clusters) in [
        (
            "capability.openshift.io/name: Console",
            "capability Console off",
        ),
        (
            "release.openshift.io/feature-gate: Shop",
            "feature gate Shop off",
        ),
        (
            "release.openshift.io/feature-set: 'OKD,TechPreviewNoUpgrade,DevPreviewNoUpgrade,CustomNoUpgrade'",
            "feature set Default",
        ),
    ] {
        let found = message([
            ("1.yaml", released(namespace("shop"), narrower)),
            ("2.yaml", plain(config_map("a"))),
        ]);
        // Only that one is certain to stop a default cluster.
        let severity = if clusters == "feature set Default" {
            "error"
        } else {
            "warning"
        };
        assert_eq!(
            found,
            format!(
                "{severity}: clusters with {clusters} get ConfigMap shop/a without Namespace shop"
            )
        );
        expect(
            CVO,
            [
                ("1.yaml", released(namespace("shop"), narrower)),
                ("2.yaml", released(config_map("a"), narrower)),
            ],
            &[],
        );
    }
}

#[test]
fn order_holds_per_profile() {
    const IBM: &str = "include.release.openshift.io/ibm-cloud-managed: 'true'";
    let late_variant =
        plain(namespace("shop")).replace("self-managed-high-availability", "ibm-cloud-managed");
    let found = message([
        ("1.yaml", plain(namespace("shop"))),
        ("2.yaml", released(config_map("a"), IBM)),
        ("3.yaml", late_variant),
    ]);
    assert!(
        found.starts_with("error") && found.ends_with("(for profile ibm-cloud-managed)"),
        "{found}"
    );
}

#[test]
fn variants_are_duplicates_only_where_a_cluster_gets_both() {
    let variants = |a, b| {
        [
            ("a.yaml", released(namespace("shop"), a)),
            ("b.yaml", released(namespace("shop"), b)),
        ]
    };
    expect(
        CVO,
        variants(
            "release.openshift.io/feature-gate: Shop",
            "release.openshift.io/feature-gate: -Shop",
        ),
        &[],
    );
    expect(
        CVO,
        variants(
            "release.openshift.io/feature-set: Default",
            "release.openshift.io/feature-set: OKD",
        ),
        &[],
    );
    expect(
        CVO,
        variants("release.openshift.io/feature-set: Default", ""),
        &["warning duplicate-object b.yaml"],
    );
    expect(
        CVO,
        [("a.yaml", plain(namespace("shop")).repeat(2))],
        &["error duplicate-object a.yaml"],
    );
}

#[test]
fn annotations_that_exclude_by_mistake() {
    for mistake in [
        "a: 1",
        "release.openshift.io/feature-set: 'Default, OKD'",
        "release.openshift.io/feature-set: Default, release.openshift.io/feature-gate: Shop",
        "release.openshift.io/major-version: '4'",
        "release.openshift.io/create-onyl: 'true'",
        "capability.openshift.io/name: 'Console,Build'",
    ] {
        expect(
            CVO,
            [("a.yaml", released(namespace("shop"), mistake))],
            &["warning release-annotation a.yaml"],
        );
    }
    expect(
        CVO,
        [("a.yaml", namespace("a")), ("b.yaml", namespace("b"))],
        &["warning release-annotation a.yaml"],
    );
}

#[test]
fn a_tombstone_provides_nothing_and_needs_only_its_kind() {
    let deleted = |manifest| released(manifest, "release.openshift.io/delete: 'true'");
    expect(
        CVO,
        [(
            "a.yaml",
            deleted(object(
                "apps/v1",
                "Deployment",
                "name: old, namespace: gone",
                "",
            )),
        )],
        &[],
    );
    expect(
        CVO,
        [
            ("a.yaml", deleted(namespace("shop"))),
            ("b.yaml", plain(config_map("a"))),
        ],
        &["error missing-namespace b.yaml"],
    );
    expect(
        CVO,
        [("a.yaml", deleted(cart()))],
        &["warning unknown-kind a.yaml"],
    );
    for (plural, severity) in [("carts", "error"), ("cartitems", "warning")] {
        let name = format!("name: {plural}.shop.example.com");
        let crd = deleted(object(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            &name,
            "",
        ));
        let files = [
            ("a.yaml", crd),
            ("b.yaml", plain(namespace("shop") + &cart())),
        ];
        expect(CVO, files, &[&format!("{severity} unknown-kind b.yaml")]);
    }
}

#[test]
fn what_the_operator_needs_must_precede_its_stub() {
    let operator = deployment("shop-operator", "envFrom: [{configMapRef: {name: a}}]", "");
    let files = |before: String, after: String| {
        [
            ("1.yaml", plain(namespace("shop") + &operator)),
            ("2.yaml", plain(before + &stub())),
            ("3.yaml", plain(after)),
        ]
    };
    let rights = |name| binding(name, "view", "default");
    expect(CVO, files(config_map("a"), config_map("unrelated")), &[]);
    expect(
        CVO,
        files(String::new(), config_map("a")),
        &["error reference-order 1.yaml"],
    );
    expect(
        CVO,
        files(config_map("a"), rights("all")),
        &["error reference-order 3.yaml"],
    );
    expect(
        CVO,
        files(config_map("a") + &rights("some"), rights("more")),
        &["warning reference-order 3.yaml"],
    );
    expect(
        CVO,
        files(config_map("a"), crd("Cluster")),
        &["warning clusteroperator-order 3.yaml"],
    );
}

#[test]
fn a_stub_at_an_earlier_run_level_hangs_upgrades() {
    let files = [
        ("0000_10_shop_stub.yaml", plain(stub())),
        (
            "0000_20_shop_app.yaml",
            plain(namespace("shop") + &deployment("api", "", "")),
        ),
    ];
    assert!(message(files).starts_with(
        "warning: ClusterOperator shop comes before Deployment shop/api: an install recovers"
    ));
}

#[test]
fn the_cvo_renders_its_own_templates_and_needs_no_stub() {
    let own = plain(namespace("shop") + &deployment("cluster-version-operator", "", ""))
        .replace("image: app", "image: {{.ReleaseImage}}");
    expect(
        CVO,
        [("0000_00_cluster-version-operator_03.yaml", own.clone())],
        &[],
    );
    expect(
        CVO,
        [("0000_00_shop_03.yaml", own)],
        &["error yaml-syntax 0000_00_shop_03.yaml"],
    );
}

#[test]
fn the_cvo_takes_no_subfolder_list_or_empty_file() {
    let list = format!(
        "{{apiVersion: v1, kind: List, items: [{}]}}",
        &plain(namespace("b"))[4..]
    );
    let files = [
        ("a.yaml", "# nothing\n".to_owned()),
        ("b.yaml", list),
        ("c/c.yaml", plain(namespace("c"))),
    ];
    expect(
        CVO,
        files,
        &[
            "error invalid-manifest a.yaml",
            "error invalid-manifest b.yaml",
            "warning never-applied c/c.yaml",
        ],
    );
}

#[test]
fn the_installer_retries_and_takes_one_document_a_file() {
    expect(
        BOOTSTRAP,
        [
            ("1.yaml", cart()),
            ("2.yaml", crd("Namespaced")),
            ("3.yaml", namespace("shop")),
        ],
        &[],
    );
    expect(
        BOOTSTRAP,
        [("1.yaml", namespace("shop") + &config_map("a"))],
        &["warning never-applied 1.yaml"],
    );
    expect(
        BOOTSTRAP,
        [("1.yaml", config_map("a") + &namespace("shop"))],
        &["error never-applied 1.yaml"],
    );
    expect(
        BOOTSTRAP,
        [("1.yaml", format!("---\n# empty\n{}", namespace("shop")))],
        &["error invalid-manifest 1.yaml"],
    );
    expect(
        BOOTSTRAP,
        [("1.yaml", namespace("shop")), ("2.yaml", namespace("shop"))],
        &["error duplicate-object 2.yaml"],
    );
}

#[test]
fn the_installers_own_files_can_clash() {
    let scheduler = || {
        object(
            "config.openshift.io/v1",
            "Scheduler",
            "name: cluster",
            "spec: {}",
        )
    };
    expect(
        BOOTSTRAP,
        [("99_mine.yaml", scheduler())],
        &["error duplicate-object 99_mine.yaml"],
    );
    expect(
        BOOTSTRAP,
        [("cluster-scheduler-02-config.yml", scheduler())],
        &[],
    );
    expect(
        BOOTSTRAP,
        [("cluster-config.yaml", namespace("shop"))],
        &["warning never-applied cluster-config.yaml"],
    );
    expect(
        "",
        [
            ("manifests/a.yaml", namespace("a")),
            ("openshift/a.yaml", namespace("b")),
        ],
        &["warning never-applied manifests/a.yaml"],
    );
}

#[test]
fn vendored_crds_check_openshift_kinds() {
    let vendored = crd("Cluster")
        .replace("shop.example.com", "config.openshift.io")
        .replace("Cart", "Network")
        .replace("carts", "networks");
    let network = object(
        "config.openshift.io/v1",
        "Network",
        "name: cluster",
        "sepc: {}",
    );
    let folder = Folder::new([("manifests/network.yaml", network)]);
    assert_eq!(folder.json(&["manifests"])["summary"]["unchecked"], 1);
    folder.write(
        "vendor/github.com/openshift/api/config/v1/0000_03_config-operator_01_networks.crd.yaml",
        vendored,
    );
    assert_eq!(
        folder.findings(&["manifests"]),
        ["warning unknown-field manifests/network.yaml"]
    );
}

#[test]
fn a_stub_must_not_reach_more_clusters_than_its_operator() {
    let operator = released(
        deployment("shop-operator", "", ""),
        "capability.openshift.io/name: Console",
    );
    let found = message([
        ("1.yaml", plain(namespace("shop")) + &operator),
        ("2.yaml", plain(stub())),
    ]);
    assert!(
        found.contains("capability Console off get ClusterOperator shop without its operator"),
        "{found}"
    );
}

#[test]
fn the_load_fails_whatever_the_filters_say() {
    let nameless = object(
        "v1",
        "ConfigMap",
        "annotations: {include.release.openshift.io/hypershift: 'false'}",
        "",
    );
    expect(
        CVO,
        [("a.yaml", plain(namespace("shop")) + &nameless)],
        &["error invalid-manifest a.yaml"],
    );
}

#[test]
fn a_resource_outlives_neither_its_crd_nor_its_major_version() {
    let with = |annotation| {
        [
            ("1.yaml", released(crd("Cluster"), annotation)),
            ("2.yaml", plain(namespace("shop") + &cart())),
        ]
    };
    expect(
        CVO,
        with("release.openshift.io/delete: 'true'"),
        &["error unknown-kind 2.yaml"],
    );
    assert!(message(with("release.openshift.io/major-version: '5'")).contains("major version 4"));
}

#[test]
fn the_installer_lets_machine_manifests_repeat_and_skips_later_documents() {
    let metadata = "name: a, labels: {machineconfiguration.openshift.io/role: worker}";
    let config = || {
        object(
            "machineconfiguration.openshift.io/v1",
            "MachineConfig",
            metadata,
            "",
        )
    };
    let second = "99_openshift-machineconfig_b.yaml";
    expect(
        BOOTSTRAP,
        [
            ("99_openshift-machineconfig_a.yaml", config()),
            (second, config()),
        ],
        &[&format!("warning duplicate-object {second}")],
    );
    expect(
        BOOTSTRAP,
        [("a.yaml", namespace("shop") + "---\na: [\n")],
        &["warning yaml-syntax a.yaml"],
    );
}

#[test]
fn a_kind_from_another_component_matters_where_it_holds_up_the_operator() {
    let monitor = || {
        plain(object(
            "monitoring.coreos.com/v1",
            "ServiceMonitor",
            "name: a, namespace: shop",
            "",
        ))
    };
    let with_monitor_in = |name| {
        [
            ("1.yaml", plain(namespace("shop"))),
            ("3.yaml", plain(deployment("api", "", "") + &stub())),
            (name, monitor()),
        ]
    };
    expect(
        CVO,
        with_monitor_in("2.yaml"),
        &["warning crd-order 2.yaml"],
    );
    expect(CVO, with_monitor_in("4.yaml"), &[]);
    expect(CVO, with_monitor_in("0000_90_shop_monitor.yaml"), &[]);
}

#[test]
fn a_stubs_name_stays_a_string() {
    let operator = namespace("shop") + &deployment("cluster-no-operator", "", "");
    let folder = crate::common::Folder::new([("0000_50_shop_00_all.yaml", released(operator, ""))]);
    let run = folder.run(&["fix", "."]);
    assert_eq!(run.status, 0, "{}", run.stdout);
    assert!(
        folder
            .read("0000_50_shop_01_clusteroperator.yaml")
            .contains("name: \"no\"\n")
    );
}
