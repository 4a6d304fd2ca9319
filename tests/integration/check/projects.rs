//! First contact with a project that ships manifests: no config, and nothing that describes a cluster.

use crate::common::Folder;
use crate::common::objects::*;

const NONE: [&str; 0] = [];

fn notes(folder: &Folder) -> Vec<String> {
    let report = folder.json(&[]);
    let all = report["diagnostics"].as_array().unwrap().iter();
    all.filter(|it| it["severity"] == "note")
        .map(|it| it["message"].as_str().unwrap().to_owned())
        .collect()
}

fn set_paths(folder: &Folder) -> Vec<String> {
    let report = folder.json(&[]);
    let sets = report["sets"].as_array().unwrap().iter();
    sets.map(|it| it["paths"][0].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn well_known_operators_are_named_once_as_prerequisites() {
    let metadata = "name: a, namespace: default";
    let issuer = object(
        "cert-manager.io/v1",
        "Issuer",
        metadata,
        "spec: {selfSigned: {}}",
    );
    let rule = object(
        "monitoring.coreos.com/v1",
        "PrometheusRule",
        metadata,
        "spec: {}",
    );
    let folder = Folder::new([("a/a.yaml", issuer.clone()), ("b/a.yaml", issuer + &rule)]);
    assert_eq!(folder.told(&[]), NONE);
    assert_eq!(
        notes(&folder),
        ["the cluster needs cert-manager and the Prometheus operator"]
    );

    folder.write(
        ".kubeorder.yaml",
        "version: 1\nexisting: [{kind: Namespace, name: shop}]\n",
    );
    assert_eq!(
        folder.findings(&[]),
        [
            "warning unknown-kind a/a.yaml",
            "warning unknown-kind b/a.yaml"
        ]
    );
}

#[test]
fn server_side_apply_is_taken_from_the_config_or_a_script() {
    let large = core(
        "ConfigMap",
        "a",
        &format!("data: {{a: {}}}", "x".repeat(300_000)),
    );
    for (file, text, count) in [
        ("Makefile", "", 1),
        (".kubeorder.yaml", "version: 1\nserver-side: true\n", 0),
        (
            ".kubeorder.yaml",
            "version: 1\nsets: [{paths: [deploy], server-side: true}]\n",
            0,
        ),
        (
            "Makefile",
            "install:\n\t$(KUBECTL) apply --server-side -f deploy\n",
            0,
        ),
        ("hack/up.sh", "kubectl create -f deploy/a.yaml\n", 0),
        (
            "README.md",
            "kubectl apply --server-side -f deploy\nkubectl apply -f deploy\n",
            1,
        ),
        ("README.md", "kubectl apply --server-side -f hack\n", 1),
    ] {
        let folder = Folder::new([
            ("deploy/a.yaml", namespace("shop") + &large),
            (file, text.to_owned()),
        ]);
        assert_eq!(folder.told(&[]).len(), count, "{text}");
    }
}

#[test]
fn crds_that_the_instructions_apply_first_are_in_time() {
    let labelled = crd("Namespaced").replace("metadata: {", "metadata: {labels: {first: 'true'}, ");
    let in_default = cart().replace("namespace: shop", "namespace: default");
    let (crds, all) = (
        "kubectl apply -l first=true -f deploy\n",
        "kubectl apply -f deploy\n",
    );
    for (script, expected) in [
        (format!("{crds}{all}"), &[][..]),
        (crds.to_owned(), &["error crd-order deploy/a.yaml"]),
        (format!("{all}{crds}"), &["error crd-order deploy/a.yaml"]),
    ] {
        let folder = Folder::new([
            ("deploy/a.yaml", &in_default),
            ("deploy/b.yaml", &labelled),
            ("README.md", &script),
        ]);
        assert_eq!(folder.findings(&[]), expected, "{script}");
    }
}

#[test]
fn samples_are_checked_one_by_one_against_the_crds_beside_them() {
    let schema = "{type: object, properties: {size: {type: integer}}}";
    let sample = |size| cart().replace(", }", &format!(", size: {size}}}"));
    let folder = Folder::new([
        (
            "config/crd/bases/carts.yaml",
            crd("Namespaced").replace("{type: object}", schema),
        ),
        (
            "config/samples/kustomization.yaml",
            "resources: [a.yaml]\n".to_owned(),
        ),
        ("config/samples/a.yaml", sample("1")),
        ("config/samples/b.yaml", sample("large")),
    ]);
    assert_eq!(
        folder.findings(&[]),
        ["warning schema config/samples/b.yaml"]
    );
    assert!(!folder.run(&["--list-sets"]).stdout.contains("passed over"));
}

#[test]
fn the_files_of_other_tools_are_passed_over() {
    let scorecard = "apiVersion: scorecard.operatorframework.io/v1alpha3\nkind: Configuration\nmetadata: {name: a}\n";
    let carrier =
        format!("{NAMESPACE}  annotations:\n    template: |\n      name: #@ data.values.name\n");
    let folder = Folder::new([
        (
            "scorecard/kustomization.yaml",
            "resources: [bases/config.yaml]\n",
        ),
        ("scorecard/bases/config.yaml", scorecard),
        (
            "ytt/a.yaml",
            &NAMESPACE.replace("shop", "#@ data.values.name"),
        ),
        ("sed/a.yaml", &NAMESPACE.replace("shop", "{PREFIX}-shop")),
        ("inttest/a.yaml", NAMESPACE),
        ("deploy/a.yaml", &carrier),
    ]);
    assert_eq!(set_paths(&folder), ["deploy"]);
}

#[test]
fn a_declared_placeholder_may_stand_anywhere() {
    let config = "version: 1\nplaceholders: ['%?\\{[A-Z_]+\\}%?']\n";
    let service = |spec: &str| {
        format!("apiVersion: v1\nkind: Service\nmetadata:\n  name: a\nspec:\n  {spec}\n")
    };
    for (spec, count) in [
        ("clusterIP: {RANGE}.7\n  ports: [{port: 80}]", 0),
        ("ports:\n  - port: %{PORT}%", 0),
        ("ports:\n  - port: {PORT}\n    {KEY}: a", 0),
        ("type: NodePort\n  {PORTS}", 0),
        ("clusterIP: {RANGE}.7\n  ports: [{port: 80000}]", 1),
    ] {
        let folder = Folder::new([
            (".kubeorder.yaml", config),
            ("deploy/a.yaml", &service(spec)),
        ]);
        assert_eq!(folder.told(&[]).len(), count, "{spec}");
        assert_eq!(folder.json(&[])["summary"]["objects"], 1, "{spec}");
    }
}

#[test]
#[ignore = "needs git and kustomize"]
fn a_generators_file_that_git_ignores_is_unknown() {
    let reader = "env: [{name: A, valueFrom: {secretKeyRef: {name: login, key: USER}}}]";
    let kustomization = "resources: [a.yaml]\nsecretGenerator: [{name: login, namespace: shop, envs: [login.env], files: [a=key.json]}]\n";
    let folder = Folder::new([
        ("deploy/kustomization.yaml", kustomization.to_owned()),
        (
            "deploy/a.yaml",
            namespace("shop") + &deployment("web", reader, ""),
        ),
        (".gitignore", "*.env\nkey.json\n".to_owned()),
    ]);
    folder.commit_as_first();
    assert_eq!(folder.told(&[]), NONE);
    assert_eq!(folder.json(&[])["summary"]["objects"], 3);

    // A controller has only what git has.
    assert_eq!(folder.run(&["--applier", "flux", "deploy"]).status, 1);
    folder.write(".gitignore", "*.env\n");
    folder.expect_told(&["build-failed", "key.json"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_base_that_a_script_clones_leaves_the_set_unchecked() {
    let folder = Folder::new([
        (
            "overlay/kustomization.yaml",
            "resources: [../upstream/config]\n",
        ),
        ("install.sh", "git clone \"$UPSTREAM\"\ncd upstream\n"),
    ]);
    assert_eq!(folder.told(&[]), NONE);
    assert!(notes(&folder)[0].contains("a script makes"));
    folder.write("install.sh", "true\n");
    folder.expect_told(&["build-failed"]);
}

#[test]
fn an_auto_deploy_folder_is_retried() {
    let chart = object(
        "helm.cattle.io/v1",
        "HelmChart",
        "name: a, namespace: kube-system",
        "spec: {chart: a}",
    );
    for top in ["k3s/server/manifests", "var/lib/k0s/manifests/shop"] {
        let folder = Folder::new([
            (format!("{top}/a.yaml"), config_map("a") + &chart),
            (format!("{top}/b.yaml"), namespace("shop")),
        ]);
        assert_eq!(folder.json(&[])["sets"][0]["applier"], "k3s");
        assert_eq!(folder.told(&[]), NONE);
    }
}
