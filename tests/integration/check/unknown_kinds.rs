//! Kinds with no CRD at hand: slips in their names, who installs them, and what is said of them.

use crate::common::{Folder, NONE};
use serde_json::json;

const TWO_SETS: (&str, &str) = (
    ".kubeorder.yaml",
    "{version: 1, existing: [{kind: Namespace, name: shop}], sets: [{paths: [apps]}, {paths: [base]}]}",
);

fn object(api_version: &str, kind: &str, name: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {name}, namespace: default}}\nspec: {spec}\n"
    )
}

fn issuer(name: &str) -> String {
    object("cert-manager.io/v1", "Issuer", name, "{selfSigned: {}}")
}

fn cart(kind: &str) -> String {
    object("shop.example.com/v1", kind, "main", "{}")
}

fn release(chart: &str) -> String {
    let spec = format!(
        "{{interval: 1h, chart: {{spec: {{chart: {chart}, sourceRef: {{kind: HelmRepository, name: a}}}}}}}}"
    );
    object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "one", &spec)
}

/// The `unknown-kind` findings in files below `apps`.
fn in_apps(folder: &Folder, arguments: &[&str]) -> Vec<serde_json::Value> {
    let report = folder.json(arguments);
    let is_meant = |found: &&serde_json::Value| {
        found["rule"] == "unknown-kind" && found["file"].as_str().unwrap().starts_with("apps")
    };
    report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .filter(is_meant)
        .cloned()
        .collect()
}

fn messages(folder: &Folder, arguments: &[&str]) -> Vec<String> {
    in_apps(folder, arguments)
        .iter()
        .map(|found| found["message"].as_str().unwrap().to_owned())
        .collect()
}

/// What is said of an object in a cluster that has every CRD, as "severity help".
fn advice(api_version: &str, kind: &str) -> Vec<String> {
    let config = "{version: 1, existing: [{kind: CustomResourceDefinition, name: '*'}]}".to_owned();
    let folder = Folder::new([
        (".kubeorder.yaml", config),
        ("apps/a.yaml", object(api_version, kind, "a", "{}")),
    ]);
    let found = in_apps(&folder, &["apps"]);
    found
        .iter()
        .map(|found| {
            ["severity", "help"]
                .map(|key| found[key].as_str().unwrap())
                .join(" ")
        })
        .collect()
}

#[test]
fn a_slip_in_a_well_known_name_gets_a_suggestion() {
    for (api_version, kind, meant) in [
        ("helm.toolkit.fluxcd.io/v2", "HelmRelase", "HelmRelease"),
        ("cert-manager.io/v1", "Clusterissuer", "ClusterIssuer"),
        (
            "certmanager.io/v1",
            "Issuer",
            "apiVersion: cert-manager.io/v1",
        ),
        (
            "cert-manager.io/v2",
            "Issuer",
            "apiVersion: cert-manager.io/v1",
        ),
        (
            "traefik.io/v1apha1",
            "Middleware",
            "apiVersion: traefik.io/v1alpha1",
        ),
        (
            "source.toolkit.fluxcd.io/v1",
            "HelmRelease",
            "apiVersion: helm.toolkit.fluxcd.io/v2",
        ),
        (
            "routes.openshift.io/v1",
            "Route",
            "apiVersion: route.openshift.io/v1",
        ),
    ] {
        assert_eq!(
            advice(api_version, kind),
            [format!("warning did you mean `{meant}`?")]
        );
    }
}

#[test]
fn what_may_be_newer_than_the_catalog_is_no_slip() {
    assert_eq!(advice("volsync.backube/v1alpha1", "Maintenance"), NONE);
    assert_eq!(advice("shop.example.com/v1", "Certificate"), NONE);
    assert!(advice("traefik.io/v1beta1", "Middleware")[0].starts_with("note "));
}

#[test]
fn an_operator_that_another_set_installs_brings_its_kinds() {
    let source = object(
        "source.toolkit.fluxcd.io/v1",
        "OCIRepository",
        "tls",
        "{url: 'oci://example.test/cert-manager'}",
    );
    let by_reference = object(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        "one",
        "{chartRef: {kind: OCIRepository, name: tls}}",
    );
    let application = object(
        "argoproj.io/v1alpha1",
        "Application",
        "a",
        "{sources: [{chart: cert-manager}]}",
    );
    let subscription = object(
        "operators.coreos.com/v1alpha1",
        "Subscription",
        "a",
        "{name: openshift-cert-manager-operator}",
    );
    let within = "{resources: [{kind: HelmRelease, spec: {chartRef: {name: cert-manager}}}]}";
    let resource_set = object("fluxcd.controlplane.io/v1", "ResourceSet", "a", within);
    let chart = "{apiVersion: v2, name: tls, version: 1.0.0, dependencies: [{name: cert-manager, version: 1.0.0}]}";
    // Neither can be built, with or without the programs: the chart is not fetched, and `absent` is
    // not there.
    let inflated = "{resources: [absent], helmCharts: [{name: cert-manager}]}";
    let remote = "{resources: [absent, 'file://absent/jetstack/cert-manager']}";
    for (file, text) in [
        ("base/a.yaml", release("cert-manager")),
        ("base/a.yaml", source + &by_reference),
        ("base/a.yaml", application),
        ("base/a.yaml", resource_set),
        ("base/a.yaml", subscription),
        ("base/Chart.yaml", chart.into()),
        ("base/kustomization.yaml", inflated.into()),
        ("base/kustomization.yaml", remote.into()),
    ] {
        let folder = Folder::new([TWO_SETS, ("apps/a.yaml", &issuer("a")), (file, &text)]);
        for arguments in [&[][..], &["apps"]] {
            assert_eq!(messages(&folder, arguments), NONE, "{text}");
        }
        folder.write(file, text.replace("cert-manager", "podinfo"));
        assert_eq!(
            messages(&folder, &[]),
            ["nothing here defines Issuer (cert-manager.io)"],
            "{text}"
        );
    }
}

#[test]
fn a_helmfile_installs_its_charts_ahead_of_every_set() {
    let folder = Folder::new([("apps/a.yaml", issuer("a") + &release("cert-manager"))]);
    assert!(
        messages(&folder, &[])
            .contains(&"nothing here defines Issuer (cert-manager.io)".to_owned())
    );
    folder.write(
        "start/helmfile.d/a.yaml.gotmpl",
        "releases:\n- name: {{ .a }}\n  chart: jetstack/cert-manager\n",
    );
    assert_eq!(
        messages(&folder, &[]),
        ["nothing here defines HelmRelease (helm.toolkit.fluxcd.io)"]
    );
}

#[test]
fn only_an_operators_release_is_taken_for_the_source_of_what_lies_beside_it() {
    for (resource, chart, is_operator) in [
        (issuer("a"), "cert-manager", true),
        (issuer("a"), "podinfo", false),
        (issuer("a"), "mail-operator", false),
        (cart("Cart"), "mail-operator", true),
        (cart("Cart"), "podinfo", false),
    ] {
        let folder = Folder::new([("apps/a.yaml", resource), ("apps/b.yaml", release(chart))]);
        let found = in_apps(&folder, &["apps"]).remove(0);
        assert_eq!(
            found["related"][0]["file"] == "apps/b.yaml",
            is_operator,
            "{chart}: {found}"
        );
    }
}

#[test]
fn a_group_draws_one_warning_across_sets_and_each_set_keeps_its_place_in_the_baseline() {
    let folder = Folder::new([
        TWO_SETS,
        ("apps/a.yaml", &issuer("a")),
        ("base/a.yaml", &issuer("b")),
    ]);
    assert_eq!(folder.findings(&[]), ["warning unknown-kind apps/a.yaml"]);
    assert_eq!(
        folder.json(&[])["diagnostics"][0]["related"][0]["file"],
        "base/a.yaml"
    );
    assert_eq!(folder.run(&["--write-baseline"]).status, 0);
    folder.write("apps/a.yaml", issuer("renamed"));
    let found = folder.json(&[])["diagnostics"].clone();
    assert_eq!(
        (&found[0]["file"], &found[0]["related"], found.get(1)),
        (&json!("apps/a.yaml"), &json!([]), None)
    );
}

/// The first release gave one warning for each group of a set, at the kind of its first object.
#[test]
fn a_baseline_of_the_first_release_still_accepts_its_findings() {
    let folder = Folder::new([
        (
            "apps/a.yaml",
            object("cert-manager.io/v2", "Issuer", "a", "{}") + &issuer("b"),
        ),
        ("apps/b.yaml", cart("Cart") + &cart("Till")),
        ("schemas/cart-shop-v1.json", "{}".into()),
    ]);
    let arguments = ["apps", "--schemas", "schemas"];
    assert_eq!(folder.findings(&arguments).len(), 2);
    let accepted = |file, fingerprint| json!({"file": file, "rule": "unknown-kind", "severity": "warning", "fingerprint": fingerprint, "count": 1});
    let findings = [
        accepted("apps/a.yaml", "127dcc2bc14e46fe94b9caf7d3f8539d"),
        accepted("apps/b.yaml", "a087e505636548d66ba2d27b19048843"),
    ];
    folder.write(
        ".kubeorder-baseline.json",
        json!({"version": 1, "findings": findings}).to_string(),
    );
    assert_eq!(folder.findings(&arguments), NONE);
}

#[test]
fn a_kind_that_the_users_schemas_describe_needs_no_crd() {
    let folder = Folder::new([
        ("apps/a.yaml", cart("Cart")),
        ("schemas/cart-shop-v1.json", "{}".into()),
    ]);
    assert_eq!(
        messages(&folder, &["apps"]),
        ["nothing here defines Cart (shop.example.com)"]
    );
    assert_eq!(messages(&folder, &["apps", "--schemas", "schemas"]), NONE);
}

#[test]
fn the_catalog_tells_which_kinds_need_no_namespace() {
    let in_shop = |kind| {
        issuer("a")
            .replace("Issuer", kind)
            .replace("default", "shop")
    };
    let misses_namespace = |kind| {
        let found = Folder::new([("apps/a.yaml", in_shop(kind))]).findings(&["apps"]);
        found
            .iter()
            .any(|found| found.contains("missing-namespace"))
    };
    assert!(misses_namespace("Issuer") && !misses_namespace("ClusterIssuer"));
}

#[test]
fn the_summary_names_the_commonest_unchecked_kinds() {
    let others = ["Aisle", "Bag", "Cart", "Door", "Till"].map(cart).concat() + &issuer("a");
    let folder = Folder::new([
        TWO_SETS,
        ("apps/a.yaml", &others),
        ("base/a.yaml", &cart("Till")),
    ]);
    let summary = folder.run(&["--format", "short"]).stdout;
    assert!(
        summary.contains("Unchecked: 2 Till, 1 Aisle, 1 Bag and 2 other kinds; pass "),
        "{summary}"
    );
    let kinds = &folder.json(&[])["summary"]["unchecked_kinds"];
    assert_eq!(
        kinds[0],
        json!({"apiVersion": "shop.example.com/v1", "kind": "Till", "count": 2})
    );
    assert_eq!(kinds.as_array().unwrap().len(), 5);
}
