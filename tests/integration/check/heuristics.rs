//! Each heuristic that the rule pages state, with a case on either side of it.

use crate::common::objects::*;
use crate::common::{Folder, NONE, expect};

const CVO: &str = "--applier cvo";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// `field` of each finding of `rule`, notes included, on the manifests in one file.
fn found(flags: &str, manifests: &str, rule: &str, field: &str) -> Vec<String> {
    let arguments: Vec<&str> = flags.split_whitespace().chain(["."]).collect();
    let report = Folder::new([("all.yaml", manifests)]).json(&arguments);
    let of_rule = report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|found| found["rule"] == rule);
    of_rule
        .map(|found| found[field].as_str().unwrap().to_owned())
        .collect()
}

fn missing_references(manifests: impl AsRef<str>) -> Vec<String> {
    found(
        "",
        &(namespace("shop") + manifests.as_ref()),
        "missing-reference",
        "severity",
    )
}

fn in_payload(manifests: String) -> String {
    released(manifests, "")
}

fn with_profile(manifest: String, profile: &str) -> String {
    released(
        manifest,
        &format!("include.release.openshift.io/{profile}: 'true'"),
    )
}

fn may_create_secrets() -> String {
    object(
        RBAC,
        "Role",
        "name: a, namespace: shop",
        "rules: [{apiGroups: [''], resources: [secrets], verbs: [create]}]",
    )
}

fn reads_secret() -> String {
    deployment("api", "envFrom: [{secretRef: {name: tls}}]", "")
}

fn job(name: &str, container: &str) -> String {
    let pod = format!("{{restartPolicy: Never, containers: [{{name: a, image: a, {container}}}]}}");
    object(
        "batch/v1",
        "Job",
        &format!("name: {name}, namespace: shop"),
        &format!("spec: {{template: {{spec: {pod}}}}}"),
    )
}

#[test]
fn a_program_that_is_given_a_secrets_name_may_create_it() {
    let setup = job("setup", "args: [--secret=tls]");
    assert_eq!(
        missing_references(reads_secret() + &setup + &may_create_secrets()),
        ["note"]
    );
    assert_eq!(missing_references(reads_secret() + &setup), ["warning"]);
}

#[test]
fn a_job_named_for_certificates_may_create_a_secret() {
    assert_eq!(
        missing_references(reads_secret() + &job("certgen", "") + &may_create_secrets()),
        ["note"]
    );
    assert_eq!(
        missing_references(reads_secret() + &job("concert-import", "") + &may_create_secrets()),
        ["warning"]
    );
    assert_eq!(
        missing_references(reads_secret() + &job("certgen", "")),
        ["warning"]
    );
}

#[test]
fn an_injector_or_a_generator_may_add_a_key() {
    let reader = deployment(
        "api",
        "env: [{name: A, valueFrom: {secretKeyRef: {name: tls, key: added}}}]",
        "",
    );
    let with = |metadata: &str| {
        let secret = object(
            "v1",
            "Secret",
            &format!("name: tls, namespace: shop, {metadata}"),
            "stringData: {a: b}",
        );
        missing_references(secret + &reader)
    };
    assert_eq!(with("labels: {example.test/inject-bundle: 'true'}"), NONE);
    assert_eq!(
        with("annotations: {secret-generator.example.test/fields: added}"),
        NONE
    );
    assert_eq!(
        with("annotations: {example.test/owner: generator}"),
        ["warning"]
    );
}

#[test]
fn a_system_role_may_come_from_an_add_on() {
    assert_eq!(
        missing_references(binding("a", "system:add-on", "default")),
        NONE
    );
    assert_eq!(
        missing_references(binding("a", "add-on", "default")),
        ["warning"]
    );
}

#[test]
fn permissions_may_be_granted_before_the_account_exists() {
    assert_eq!(missing_references(binding("a", "view", "robot")), NONE);
    assert_eq!(
        missing_references(binding("a", "view", "robot") + &deployment("api", "", "")),
        ["warning"]
    );
}

#[test]
fn a_service_named_for_webhooks_is_suggested() {
    let help = |name| {
        found(
            "",
            &(namespace("shop") + &service(name) + &webhook("pods", "")),
            "webhook-backend",
            "help",
        )
    };
    assert_eq!(
        help("shop-webhook-service"),
        ["did you mean `shop-webhook-service`?"]
    );
    assert!(help("shop-metrics-service")[0].starts_with("add the Service"));
}

#[test]
fn a_namespace_with_a_prefix_is_suggested() {
    let help = |name| {
        found(
            "",
            &(namespace(name) + &config_map("a")),
            "missing-namespace",
            "help",
        )
    };
    assert_eq!(help("staging-shop"), ["did you mean `staging-shop`?"]);
    assert!(help("stagingshop")[0].starts_with("add the Namespace"));
}

#[test]
fn a_file_for_hypershift_needs_no_profile() {
    let files = |name| {
        [
            ("1.yaml", in_payload(namespace("shop"))),
            (name, config_map("a")),
        ]
    };
    expect(CVO, files("2-hypershift.yaml"), &[]);
    expect(CVO, files("2.yaml"), &["warning release-annotation 2.yaml"]);
}

#[test]
fn a_typo_in_the_profiles_key_is_one_finding() {
    for typo in ["includ.release", "inlude.release"] {
        let misspelt = in_payload(config_map("a")).replace("include.release", typo);
        let messages = found(
            CVO,
            &(in_payload(namespace("shop")) + &misspelt),
            "release-annotation",
            "message",
        );
        assert!(
            matches!(&messages[..], [only] if only.ends_with("which the CVO does not know")),
            "{messages:?}"
        );
    }
}

#[test]
fn where_most_objects_name_no_profile_they_are_checked_anyway() {
    let late_namespace =
        |others: String| config_map("a") + &namespace("shop") + &in_payload(others);
    let order = |others| found(CVO, &late_namespace(others), "namespace-order", "severity");
    assert_eq!(order(namespace("one")), ["error"]);
    assert_eq!(order(namespace("one") + &namespace("two")), NONE);
}

#[test]
fn a_gap_in_a_profile_that_no_cvo_runs_is_a_note() {
    let gap = |profile| {
        let manifests = in_payload(namespace("shop")) + &with_profile(config_map("a"), profile);
        found(CVO, &manifests, "release-annotation", "severity")
    };
    assert_eq!(gap("hypershift"), ["note"]);
    assert_eq!(gap("single-node-developer"), ["note"]);
    assert_eq!(gap("ibm-cloud-managed"), ["warning"]);
}

#[test]
fn a_hosted_cluster_may_get_a_stub_without_its_operator() {
    let gap = |profile| {
        let manifests = in_payload(namespace("shop") + &deployment("api", "", ""))
            + &with_profile(stub(), profile);
        found(CVO, &manifests, "release-annotation", "severity")
    };
    assert_eq!(gap("ibm-cloud-managed"), NONE);
    assert_eq!(gap("self-managed-edge"), ["warning"]);
}

#[test]
fn only_what_operands_may_need_must_precede_the_stub() {
    let is_reported = |late: &String| {
        let before = namespace("shop")
            + &namespace("operand")
            + &deployment("shop-operator", "", "")
            + &stub();
        found(
            CVO,
            &in_payload(before + late),
            "clusteroperator-order",
            "severity",
        ) == ["warning"]
    };
    let of_operand =
        |api_version, kind| object(api_version, kind, "name: a, namespace: operand", "");
    let credentials = |namespace: &str| {
        let spec = format!("spec: {{secretRef: {{name: a, namespace: {namespace}}}}}");
        object(
            "cloudcredential.openshift.io/v1",
            "CredentialsRequest",
            "name: a, namespace: shop",
            &spec,
        )
    };
    for late in [
        crd("Cluster"),
        deployment("agent", "", ""),
        of_operand("apps/v1", "DaemonSet"),
        credentials("operand"),
        of_operand("v1", "ConfigMap"),
        of_operand("v1", "Secret"),
        of_operand("v1", "Service"),
        of_operand("route.openshift.io/v1", "Route"),
        object(RBAC, "ClusterRole", "name: a", ""),
    ] {
        assert!(is_reported(&late), "{late}");
    }
    for late in [
        config_map("in-the-operators-namespace"),
        credentials("elsewhere"),
        of_operand("networking.k8s.io/v1", "NetworkPolicy"),
        of_operand("serving.knative.dev/v1", "Service"),
        object(
            RBAC,
            "ClusterRole",
            "name: a, labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}",
            "",
        ),
    ] {
        assert!(!is_reported(&late), "{late}");
    }
}

#[test]
fn the_stub_waits_for_the_deployment_named_after_it_or_called_an_operator() {
    let around_stub = |before, after| {
        let manifests =
            namespace("shop") + &deployment(before, "", "") + &stub() + &deployment(after, "", "");
        found(
            CVO,
            &in_payload(manifests),
            "clusteroperator-order",
            "severity",
        )
    };
    assert_eq!(around_stub("other-operator", "shop-controller"), ["error"]);
    assert_eq!(around_stub("agent", "the-operator"), ["error"]);
    assert_eq!(around_stub("agent", "controller"), ["warning"]);
}

#[test]
fn a_missing_stub_is_reported_on_the_workload_called_an_operator() {
    let missing = |workloads: String| {
        found(
            CVO,
            &in_payload(namespace("shop") + &workloads),
            "clusteroperator-missing",
            "message",
        )
    };
    let daemon_set = |name| deployment(name, "", "").replace("Deployment", "DaemonSet");
    let deployments = deployment("agent", "", "") + &deployment("the-operator", "", "");
    assert!(missing(deployments)[0].starts_with("Deployment shop/the-operator "));
    assert!(missing(daemon_set("the-operator"))[0].starts_with("DaemonSet shop/the-operator "));
    assert_eq!(missing(daemon_set("agent")), NONE);
}

#[test]
fn at_the_run_level_of_its_crd_a_resource_is_judged_by_its_group() {
    let early = |api_version, kind| {
        let manifests =
            namespace("shop") + &object(api_version, kind, "name: a, namespace: shop", "");
        found(CVO, &in_payload(manifests), "crd-order", "severity")
    };
    assert_eq!(
        early("operators.coreos.com/v1", "OperatorGroup"),
        ["warning"]
    );
    assert_eq!(
        early("monitoring.coreos.com/v1", "ServiceMonitor"),
        ["note"]
    );
    assert_eq!(
        early("autoscaling.openshift.io/v1beta1", "MachineAutoscaler"),
        NONE
    );
}

#[test]
fn an_image_outside_a_container_counts_if_it_resembles_an_unused_tag() {
    let tags =
        "spec: {tags: [{name: shop, from: {kind: DockerImage, name: registry.example.test/a/b}}]}";
    let files = |image: &str| {
        let settings = core("ConfigMap", "a", &format!("data: {{image: '{image}'}}"));
        [
            ("1.yaml", in_payload(namespace("shop") + &settings)),
            (
                "image-references",
                object("image.openshift.io/v1", "ImageStream", "", tags),
            ),
        ]
    };
    expect(
        CVO,
        files("registry.example.test/okd/origin-shop:latest"),
        &["warning image-references 1.yaml"],
    );
    expect(
        CVO,
        files("registry.example.test/okd/origin-depot:latest"),
        &[],
    );
}

#[test]
fn an_operator_names_a_secret_after_its_resource() {
    let reader = deployment("web", "envFrom: [{secretRef: {name: db-app}}]", "");
    let database = |name| {
        object(
            "postgresql.cnpg.io/v1",
            "Cluster",
            &format!("name: {name}, namespace: shop"),
            "spec: {instances: 1}",
        )
    };
    assert!(missing_references(reader.clone() + &database("db")).is_empty());
    assert_eq!(missing_references(reader + &database("other")).len(), 1);
}

#[test]
fn a_group_that_only_resembles_a_built_in_one_may_be_another_projects() {
    for (group, severity) in [
        ("networking.gke.io", "warning"),
        ("networking.k8.io", "error"),
    ] {
        let ingress = object(&format!("{group}/v1"), "Ingress", "name: a", "");
        expect(
            "",
            [("a.yaml", ingress)],
            &[&format!("{severity} unknown-kind a.yaml")],
        );
    }
}
