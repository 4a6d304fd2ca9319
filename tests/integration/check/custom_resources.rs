//! Custom resources with no CRD at hand, through the command.

use crate::common::Folder;

const RELEASE: &str = "helm.toolkit.fluxcd.io/v2 HelmRelease";
const SCC: &str = "{apiVersion: security.openshift.io/v1, kind: SecurityContextConstraints, metadata: {name: shop}";

fn manifest(api_version_and_kind: &str, spec: &str) -> String {
    let (api_version, kind) = api_version_and_kind.split_once(' ').unwrap();
    format!(
        "apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: web, namespace: default}}\nspec: {spec}\n"
    )
}

fn crd(group: &str, kind: &str, version: &str, schema: &str) -> String {
    let plural = kind.to_lowercase() + "s";
    format!(
        "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: {plural}.{group}}}
spec:
  group: {group}
  scope: Cluster
  names: {{kind: {kind}, plural: {plural}}}
  versions: [{{name: {version}, served: true, storage: true, schema: {{openAPIV3Schema: {schema}}}}}]
"
    )
}

/// Each finding about a field, as "severity rule field".
fn faults(folder: &Folder, arguments: &[&str]) -> Vec<String> {
    let report = folder.json(&[&["a.yaml"], arguments].concat());
    let about_fields = report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|found| found["field"].is_string());
    about_fields
        .map(|found| {
            ["severity", "rule", "field"]
                .map(|key| found[key].as_str().unwrap())
                .join(" ")
        })
        .collect()
}

fn faults_of(text: &str) -> Vec<String> {
    faults(&Folder::new([("a.yaml", text)]), &[])
}

#[test]
fn a_mistake_in_a_well_known_kind_is_a_warning() {
    for (kind, spec, expected) in [
        (
            RELEASE,
            "{interval: 1h, timeuot: 5m}",
            "unknown-field spec.timeuot",
        ),
        (
            RELEASE,
            "{interval: 1h, replicaCount: 2}",
            "unknown-field spec.replicaCount",
        ),
        (RELEASE, "{interval: hourly}", "schema spec.interval"),
        (RELEASE, "{}", "schema spec.interval"),
        (
            "cilium.io/v2 CiliumNetworkPolicy",
            "{endpointSelectr: {}}",
            "unknown-field spec.endpointSelectr",
        ),
        (
            "argoproj.io/v1alpha1 Rollout",
            "{replicas: two}",
            "schema spec.replicas",
        ),
        (
            "operators.coreos.com/v1 OperatorGroup",
            "{targetNamespaces: shop}",
            "schema spec.targetNamespaces",
        ),
    ] {
        assert_eq!(
            faults_of(&manifest(kind, spec)),
            [format!("warning {expected}")],
            "{spec}"
        );
    }
}

#[test]
fn what_a_package_loses_draws_no_warning() {
    for (kind, spec) in [
        // It is required, but has a default.
        ("postgresql.cnpg.io/v1 Cluster", "{storage: {size: 1Gi}}"),
        (
            RELEASE,
            "{interval: 1h, timeout: null, values: {any: [thing]}}",
        ),
        (
            "route.openshift.io/v1 Route",
            "{to: {name: web}, port: {targetPort: 8080}}",
        ),
        (
            "kyverno.io/v1 Policy",
            "{rules: [{name: a, match: {}, preconditions: {all: [{key: a, value: [b]}]}}]}",
        ),
        (
            "argoproj.io/v1alpha1 WorkflowTemplate",
            "{templates: [{steps: [[{name: a}]]}]}",
        ),
    ] {
        assert_eq!(faults_of(&manifest(kind, spec)), [""; 0], "{spec}");
    }
}

#[test]
fn a_schema_that_was_made_from_a_crates_types_requires_no_field() {
    let config = |spec| faults_of(&manifest("operator.tekton.dev/v1alpha1 TektonConfig", spec));
    assert_eq!(config("{profile: all, pruner: {keep: 3}}"), [""; 0]);
    assert_eq!(config("{profile: all, pruner: {keep: three}}").len(), 1);
}

#[test]
fn a_placeholder_may_stand_for_any_value() {
    for value in [
        "${TIME}",
        "{{ time }}",
        "$(TIME)",
        "<path:shop#time>",
        "ENC[AES256_GCM,data:AA==]",
    ] {
        let spec = format!(
            "{{interval: '{value}', suspend: '{value}', dependsOn: '{value}', timeuot: '{value}'}}"
        );
        assert_eq!(
            faults_of(&manifest(RELEASE, &spec)),
            ["warning unknown-field spec.timeuot"],
            "{value}"
        );
    }
}

#[test]
fn a_schema_that_is_behind_warns_only_of_slips() {
    let policy = |spec| {
        faults_of(&manifest(
            "gateway.envoyproxy.io/v1alpha1 BackendTrafficPolicy",
            spec,
        ))
    };
    assert_eq!(
        policy("{teleport: {}}"),
        ["note unknown-field spec.teleport"]
    );
    assert_eq!(
        policy("{timeuot: {}}"),
        ["warning unknown-field spec.timeuot"]
    );
    assert_eq!(
        policy("{loadBalancer: {type: Lottery}}"),
        ["note schema spec.loadBalancer.type"]
    );
    assert_eq!(
        policy("{loadBalancer: {type: Roundrobin}}"),
        ["warning schema spec.loadBalancer.type"]
    );
}

#[test]
fn what_holds_in_every_release_stays_one_error() {
    let labelled =
        manifest(RELEASE, "{interval: 1h}").replace("name: web", "name: web, lables: {}");
    assert_eq!(
        faults_of(&labelled),
        ["error unknown-field metadata.lables"]
    );
    let route = manifest(
        "route.openshift.io/v1 Route",
        "{to: {name: web, weight: 300}}",
    );
    assert_eq!(faults_of(&route), ["error invalid-value spec.to.weight"]);
}

#[test]
fn the_clusters_crd_and_the_users_schemas_come_first() {
    let schema = r#"{"type": "object", "properties": {"spec": {"type": "object", "additionalProperties": false,
        "properties": {"timeuot": {"type": "string"}}}}}"#;
    let folder = Folder::new([
        ("a.yaml", manifest(RELEASE, "{interval: 1h, timeuot: 5m}")),
        (
            "cluster/crd.yaml",
            crd("helm.toolkit.fluxcd.io", "HelmRelease", "v2", schema),
        ),
        ("schemas/helmrelease-helm-v2.json", schema.to_owned()),
    ]);
    for source in [["--existing", "cluster"], ["--schemas", "schemas"]] {
        assert_eq!(
            faults(&folder, &source),
            ["error unknown-field spec.interval"],
            "{source:?}"
        );
    }
}

#[test]
fn admission_fills_in_the_required_fields_of_an_scc() {
    let schema = "{type: object, required: [allowHostPID, priority, other], properties: \
        {allowHostPID: {type: boolean}, priority: {type: integer, nullable: true}, other: {type: string}}}";
    let definition = crd(
        "security.openshift.io",
        "SecurityContextConstraints",
        "v1",
        schema,
    );
    let faults = |fields: &str| {
        let folder = Folder::new([
            ("a.yaml", format!("{SCC}{fields}}}")),
            ("crd.yaml", definition.clone()),
        ]);
        faults(&folder, &["--existing", "crd.yaml"])
    };
    assert_eq!(faults(""), ["error schema other"]);
    assert_eq!(
        faults(", other: a, allowHostPID: 1"),
        ["error schema allowHostPID"]
    );
}

#[test]
fn the_expressions_of_a_prometheus_rule_are_parsed() {
    let spec = "{groups: [{name: web, rules: [{alert: A, expr: up == 0}, {record: b, expr: 1}, {alert: C, expr: sum(up}]}]}";
    let found = faults_of(&manifest("monitoring.coreos.com/v1 PrometheusRule", spec));
    assert_eq!(
        found,
        ["warning invalid-value spec.groups[0].rules[2].expr"]
    );
}

#[test]
fn a_required_field_may_come_from_the_patches_of_an_unknown_parent() {
    let parent = |target: &str| {
        let patches =
            format!("patches: [{{target: {{kind: {target}}}, patch: 'spec: {{interval: 1h}}'}}]");
        let spec = format!(
            "{{interval: 1h, prune: true, path: ./far, sourceRef: {{kind: Bucket, name: a}}, {patches}}}"
        );
        manifest("kustomize.toolkit.fluxcd.io/v1 Kustomization", &spec)
    };
    let is_reported = |target| {
        let folder = Folder::new([
            ("a.yaml", manifest(RELEASE, "{}")),
            ("b.yaml", parent(target)),
        ]);
        folder
            .findings(&["."])
            .contains(&"warning schema a.yaml".to_owned())
    };
    assert!(!is_reported("HelmRelease") && is_reported("Receiver"));
}
