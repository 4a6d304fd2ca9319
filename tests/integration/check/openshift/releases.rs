//! A whole release, and what each operator must bring to it.

use super::sets;
use crate::common::objects::*;
use crate::common::{Folder, expect, programs};

const IMAGES: &str = "{kind: ImageStream, apiVersion: image.openshift.io/v1, spec: {tags: []}}";

fn plain(manifest: String) -> String {
    released(manifest, "")
}

fn map_in(namespace: &str) -> String {
    plain(object(
        "v1",
        "ConfigMap",
        &format!("name: a, namespace: {namespace}"),
        "",
    ))
}

fn release(files: &[(&str, String)]) -> Folder {
    let folder = Folder::new([("release-manifests/image-references", IMAGES.to_owned())]);
    folder.write(
        "manifests/0000_00_cluster-version-operator_00_ns.yaml",
        plain(namespace("openshift-cluster-version")),
    );
    for (name, text) in files {
        folder.write(format!("release-manifests/{name}"), text);
    }
    folder
}

#[test]
fn a_release_is_one_set_whether_it_is_found_or_named() {
    let folder = release(&[("0000_50_shop_00.yaml", map_in("openshift-cluster-version"))]);
    assert_eq!(sets(&folder), ["cvo [.]"]);
    for arguments in [&[][..], &["."], &["manifests", "release-manifests"]] {
        let report = folder.json(arguments);
        assert_eq!(
            (&report["summary"]["objects"], &report["diagnostics"]),
            (&2.into(), &serde_json::json!([]))
        );
    }
}

#[test]
fn what_nothing_in_a_release_provides_is_an_error() {
    let findings = |manifest| release(&[("0000_50_shop_00.yaml", manifest)]).findings(&["."]);
    let error = |rule| {
        [format!(
            "error {rule} release-manifests/0000_50_shop_00.yaml"
        )]
    };
    assert_eq!(findings(map_in("shop")), error("missing-namespace"));
    assert_eq!(
        findings(map_in("openshift-monitoring")),
        error("missing-namespace")
    );
    assert_eq!(
        findings(plain(object("shop.example.com/v1", "Cart", "name: a", ""))),
        error("unknown-kind")
    );
    assert_eq!(
        findings(map_in("openshift-config")),
        [""; 0],
        "the bootstrap makes it"
    );
}

#[test]
fn an_upgrade_is_checked_against_another_release() {
    let [old, new] = ["web", "www"]
        .map(|app| plain(deployment("web", "", "").replace("app: web", &format!("app: {app}"))));
    let files = |deployment| {
        [
            ("0000_50_shop_0.yaml", plain(namespace("shop"))),
            ("0000_50_shop_1.yaml", deployment),
            ("0000_50_shop_2.yaml", plain(stub())),
        ]
    };
    let mut before = files(old).to_vec();
    before.push(("0000_50_shop_0a.yaml", map_in("shop")));
    let before = release(&before);
    let found =
        release(&files(new)).findings(&[".", "--previous", before.path().to_str().unwrap()]);
    assert!(
        found
            .iter()
            .any(|found| found.starts_with("warning left-behind")),
        "{found:?}"
    );
}

#[test]
fn the_tables_do_not_stand_in_for_the_operator_that_makes_a_namespace_or_a_kind() {
    let stub_of = |name: &str| plain(stub().replace("name: shop", &format!("name: {name}")));
    let with = |manifest, name| {
        [
            ("0000_90_a_1.yaml", manifest),
            ("0000_90_a_2.yaml", stub_of(name)),
        ]
    };
    expect("", with(map_in("openshift-dns-operator"), "shop"), &[]);
    expect(
        "",
        with(map_in("openshift-dns-operator"), "dns"),
        &["warning missing-namespace 0000_90_a_1.yaml"],
    );
    let dns = || {
        plain(object(
            "operator.openshift.io/v1",
            "DNS",
            "name: default",
            "",
        ))
    };
    expect("", with(dns(), "shop"), &[]);
    expect(
        "",
        with(dns(), "dns"),
        &["warning unknown-kind 0000_90_a_1.yaml"],
    );
}

#[test]
fn no_profile_lacks_a_kind_that_the_bootstrap_serves() {
    let crd = crd("Cluster")
        .replace("shop.example.com", "config.openshift.io")
        .replace("carts", "clusteroperators");
    let hosted = released(
        stub(),
        "include.release.openshift.io/ibm-cloud-managed: 'true'",
    );
    expect(
        "",
        [
            (
                "0000_00_a_1.yaml",
                plain(crd.replace("Cart", "ClusterOperator")),
            ),
            ("0000_50_b_1.yaml", hosted),
        ],
        &[],
    );
}

#[test]
fn the_plan_agrees_that_a_kind_of_a_later_run_level_is_late() {
    let rule = object(
        "monitoring.coreos.com/v1",
        "PrometheusRule",
        "name: a, namespace: default",
        "spec: {}",
    );
    let folder = Folder::new([("0000_10_a_1.yaml", plain(rule))]);
    assert!(folder.run(&["."]).stdout.contains("only at run level 50"));
    assert!(
        folder
            .run(&["plan", "."])
            .stdout
            .contains("another component, which heals on retry")
    );
    assert!(
        folder
            .run(&["plan", "--upgrade", "."])
            .stdout
            .contains("another component, TOO LATE")
    );
}

#[test]
fn all_that_a_dockerfile_ships_is_one_payload() {
    let copies = "COPY install /manifests/\nCOPY --from=builder /src/shop/vendor/api/*_ns.yaml /manifests/\n";
    let folder = Folder::new([
        (
            "Dockerfile",
            format!("FROM scratch\n{copies}LABEL io.openshift.release.operator=true\n"),
        ),
        ("install/10_map.yaml", map_in("shop")),
        ("vendor/api/20_ns.yaml", plain(namespace("shop"))),
        ("vendor/api/other.yaml", map_in("other")),
    ]);
    assert_eq!(sets(&folder), ["cvo [install,vendor/api/20_ns.yaml]"]);
    assert_eq!(
        folder.findings(&[]),
        ["error namespace-order install/10_map.yaml"]
    );
    folder.write("Dockerfile", format!("FROM scratch\n{copies}"));
    assert_eq!(
        sets(&folder),
        ["sequential [install]"],
        "an image without the label is in no release"
    );
}

#[test]
#[ignore = "needs oc"]
fn files_are_applied_in_the_order_that_oc_gives_them() {
    let names = [
        "01_a.yaml",
        "0000_20_shop_b.yaml",
        "c.yaml",
        "0000_90_shop_d.yaml",
        "0000_49_x_e.yaml",
        "0001_f.yaml",
    ];
    let folder = Folder::new([("in/shop/image-references", IMAGES)]);
    for (index, name) in names.iter().enumerate() {
        folder.write(
            format!("in/shop/{name}"),
            map_in("default").replace("name: a", &format!("name: n{index}")),
        );
    }
    let mut oc = programs::command("oc");
    oc.args("adm release new --from-dir in --to-dir out --name 4.20.0".split(' '))
        .current_dir(folder.path());
    assert!(oc.output().unwrap().status.success());
    let order = |path| {
        let plan = folder.run(&["plan", "--upgrade", path]).stdout;
        plan.lines()
            .filter(|line| line.contains("ConfigMap"))
            .map(|line| line.trim().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(order("in/shop").len(), names.len());
    assert_eq!(order("in/shop"), order("out"));
    assert_eq!(
        folder.json(&["out"])["sets"][0]["evidence"],
        "found a whole release"
    );
}
