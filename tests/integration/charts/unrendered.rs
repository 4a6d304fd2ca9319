//! The values of a chart that is not fetched.

use super::{RELEASE, assert_one, pointed, remote_release};
use crate::common::gitops::{URL, application, kustomization, repository};
use crate::common::objects::{chart, object};
use crate::common::{Folder, NONE};

fn with_values(values: &str) -> Folder {
    let secret = object(
        "v1",
        "Secret",
        "name: queue-secret, namespace: default",
        "stringData: {TOKEN: a}",
    );
    let release = remote_release("queue", &format!("values: {{{values}}}"));
    repository(&[
        ("cluster/apps.yaml", &kustomization("apps", "apps", "")),
        (RELEASE, &release),
        ("apps/secret.yaml", &secret),
    ])
}

#[test]
#[ignore = "needs git"]
fn a_shape_of_kubernetes_is_held_to_it() {
    for (values, rule, text) in [
        (
            "server: {resources: {limits: {memory: 96mi}}}",
            "schema",
            "96mi",
        ),
        ("resources: {limit: {cpu: 1}}", "unknown-field", "limit"),
        (
            "resources: {requests: {cpu: 2}, limits: {cpu: 1}}",
            "invalid-value",
            "2",
        ),
        (
            "podSecurityContext: {fsGruop: 1}",
            "unknown-field",
            "fsGruop",
        ),
        (
            "securityContext: {capabilities: {drop: ALL}}",
            "schema",
            "ALL",
        ),
        ("tolerations: [{operator: Exist}]", "invalid-value", "Exist"),
        (
            "extraVolumes: [{name: a, configmap: {name: a}}]",
            "unknown-field",
            "configmap",
        ),
        (
            "env: {A: {valueFrom: {secretKeyRef: {name: queue-secret, key: token}}}}",
            "missing-reference",
            "token",
        ),
        (
            "envFrom: [{secretRef: {name: queue-secrets}}]",
            "missing-reference",
            "queue-secrets",
        ),
        (
            "auth: {existingSecret: queue}",
            "missing-reference",
            "queue",
        ),
    ] {
        assert_one(
            &pointed(&with_values(values), &[]),
            &format!("warning {rule} {RELEASE} `{text}`"),
        );
    }
}

#[test]
#[ignore = "needs git"]
fn what_a_chart_may_make_something_else_of_is_left_alone() {
    for values in [
        "resources: {requests: {cpu: 2}, limits: {cpu: null}}",
        "resources: {limits: {memory: '${MEMORY}', cpu: '{{ .Values.cpu }}'}}",
        "resources: {preset: small}, limits: {connections: many}",
        "securityContext: {enabled: true, runAsUser: '1000', fsGroup: auto, readOnlyRootFilesystem: true}",
        "affinity: {podAntiAffinity: soft}",
        "extraVolumeMounts: [{name: data, mountPath: /data}]",
        "envFrom: [{secret: own}, {secretRef: {name: queue-login}}], secrets: {login: {}}",
        "sidecar: {enabled: false, resources: {limits: {memory: 96mi}}}",
        "env: [{valueFrom: {secretKeyRef: {name: queue-secret, key: other, optional: true}}}]",
    ] {
        assert_eq!(with_values(values).findings(&[]), NONE, "{values}");
    }
}

const FAULTY: [(&str, &str); 2] = [
    ("resources:\n  limits: {memory: 96mi}\n", "warning schema"),
    ("banner: \"open\n", "error yaml-syntax"),
];

#[track_caller]
fn expect_each_fault_in(folder: &Folder, file: &str) {
    for (text, expected) in FAULTY {
        folder.write(file, text);
        for arguments in [&[][..], &["--changed", file]] {
            let mut found = folder.findings(arguments);
            found.retain(|it| it.ends_with(file));
            assert_one(&found, &format!("{expected} {file}"));
        }
    }
}

#[test]
#[ignore = "needs git"]
fn the_values_file_of_an_application_is_checked_and_must_be_there() {
    let sources = format!(
        "sources: [{{repoURL: 'https://charts.example.com', chart: queue, targetRevision: 1.0.0, helm: {{valueFiles: [$own/values/queue.yaml]}}}}, {{repoURL: '{URL}', ref: own}}]"
    );
    let owner = application("queue", "queue", "", "").replace(
        &format!("source: {{repoURL: '{URL}', path: queue}}"),
        &sources,
    );
    let folder = repository(&[
        ("cluster/queue.yaml", &owner),
        ("values/queue.yaml", "a: 1"),
    ]);
    let before = folder.findings(&[]);
    expect_each_fault_in(&folder, "values/queue.yaml");
    folder.write("values/queue.yaml", "\0GITCRYPT\0\x01");
    assert_eq!(folder.findings(&[]), before);
    folder.remove("values/queue.yaml");
    let mut found = folder.findings(&[]);
    found.retain(|it| !before.contains(it));
    assert_eq!(found, ["warning missing-reference cluster/queue.yaml"]);
    folder.replace(
        "cluster/queue.yaml",
        "ref: own",
        "ref: own, targetRevision: v1",
    );
    assert_eq!(folder.findings(&[]), before);
}

#[test]
#[ignore = "needs kustomize"]
fn so_are_those_of_a_generator_and_of_helm_charts() {
    let generator = "{resources: [release.yaml], configMapGenerator: [{name: own, namespace: default, files: [values.yaml], options: {disableNameSuffixHash: true}}]}";
    let inflater = "{helmCharts: [{name: queue, repo: 'https://charts.example.com', version: 1.0.0, valuesFile: values.yaml}]}";
    for built in [generator, inflater] {
        let folder = repository(&[
            ("cluster/apps.yaml", &kustomization("apps", "apps", "")),
            (
                RELEASE,
                &remote_release("queue", "valuesFrom: [{kind: ConfigMap, name: own}]"),
            ),
            ("apps/kustomization.yaml", built),
            ("apps/values.yaml", "a: 1"),
        ]);
        // Flux inflates no chart.
        if built == inflater {
            folder.remove("cluster/apps.yaml");
            folder.remove(RELEASE);
        }
        expect_each_fault_in(&folder, "apps/values.yaml");
    }
}

#[test]
#[ignore = "needs git"]
fn so_are_those_of_a_chart_that_lacks_a_dependency() {
    let wrapper = chart("queue")
        + "dependencies: [{name: queue, version: 2.0.0, repository: 'https://charts.example.com'}]";
    let folder = repository(&[
        ("queue/Chart.yaml", &wrapper),
        ("queue/values.yaml", "a: 1"),
    ]);
    expect_each_fault_in(&folder, "queue/values.yaml");
}
