//! A change that has Flux uninstall a release.

use super::{RELEASE, assert_one, released, remote_release};
use crate::common::gitops::{kustomization, repository, settings};
use crate::common::objects::{deployment, object};
use crate::common::{Folder, NONE};

const SINCE: [&str; 2] = ["--since", "HEAD"];

fn with_claim(annotations: &str) -> Folder {
    let spec = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    let claim = object(
        "v1",
        "PersistentVolumeClaim",
        &format!("name: data, annotations: {{{annotations}}}"),
        spec,
    );
    let web = deployment("web", "", "")
        .replace(", namespace: shop", "")
        .replace("app: web", "app: '{{ .Release.Name }}'");
    released(
        "suspend: false",
        &[("charts/shop/templates/a.yaml", &(claim + &web))],
    )
}

#[test]
#[ignore = "needs helm"]
fn another_name_or_namespace_deletes_the_claims_and_refuses_no_update() {
    for field in [
        "releaseName: till",
        "storageNamespace: kube-public",
        "targetNamespace: kube-public",
    ] {
        let folder = with_claim("");
        folder.replace(RELEASE, "suspend: false", field);
        assert_eq!(
            folder.findings(&SINCE),
            [format!("warning data-loss {RELEASE}")],
            "{field}"
        );

        let kept = with_claim("helm.sh/resource-policy: keep");
        kept.replace(RELEASE, "suspend: false", field);
        assert_eq!(kept.findings(&SINCE), NONE, "{field}");
    }
}

#[test]
#[ignore = "needs helm"]
fn the_same_release_under_other_words_is_upgraded() {
    let folder = with_claim("");
    folder.replace(
        RELEASE,
        "suspend: false",
        "releaseName: shop, storageNamespace: default",
    );
    assert_eq!(folder.findings(&SINCE), NONE);
}

#[test]
#[ignore = "needs helm"]
fn another_chart_name_reinstalls_unless_the_release_says_otherwise() {
    let folder = with_claim("");
    folder.replace("charts/shop/Chart.yaml", "name: shop", "name: till");
    assert_eq!(
        folder.findings(&SINCE),
        ["warning data-loss charts/shop/Chart.yaml"]
    );
    assert_eq!(
        folder.json(&SINCE)["summary"]["changes"],
        serde_json::json!({"create": 0, "change": 0, "recreate": 2, "delete": 0})
    );
    folder.replace(
        RELEASE,
        "suspend: false",
        "upgrade: {chartNameChangeStrategy: InPlaceUpdate}",
    );
    assert_eq!(folder.findings(&SINCE), NONE);
}

#[test]
#[ignore = "needs git"]
fn a_chart_that_is_not_fetched_is_judged_by_its_values() {
    for (persistence, is_lost) in [
        ("{enabled: true}", true),
        ("{config: {size: 1Gi}}", true),
        ("{enabled: false, size: 1Gi}", false),
        ("{enabled: true, existingClaim: data}", false),
        ("{cache: {type: emptyDir, size: 1Gi}}", false),
    ] {
        let release = remote_release("queue", &format!("values: {{persistence: {persistence}}}"));
        for after in [
            settings("a"),
            release.replace("values:", "releaseName: other, values:"),
            release.replace("values:", "releaseName: other, suspend: true, values:"),
            release.replace("chart: queue", "chart: other"),
        ] {
            let folder = repository(&[
                ("cluster/apps.yaml", &kustomization("apps", "apps", "")),
                (RELEASE, &release),
            ]);
            folder.write(RELEASE, &after);
            let mut found = folder.findings(&SINCE);
            found.retain(|it| it.contains("data-loss"));
            if is_lost {
                assert_one(&found, &format!("warning data-loss {RELEASE}"));
            } else {
                assert_eq!(found, NONE, "{persistence}");
            }
        }
    }
}

#[test]
#[ignore = "needs git"]
fn the_values_may_be_in_a_config_map_and_the_charts_name_in_its_source() {
    let metadata = "name: queue, namespace: default";
    let values = object(
        "v1",
        "ConfigMap",
        metadata,
        "data: {values.yaml: 'persistence: {enabled: true}'}",
    );
    let source = "spec: {interval: 1h, url: 'oci://registry.example.com/queue', ref: {tag: 1.0.0}}";
    let source = object(
        "source.toolkit.fluxcd.io/v1",
        "OCIRepository",
        metadata,
        source,
    );
    let release = "spec: {interval: 1h, chartRef: {kind: OCIRepository, name: queue}, valuesFrom: [{kind: ConfigMap, name: queue}]}";
    let folder = repository(&[
        ("cluster/apps.yaml", &kustomization("apps", "apps", "")),
        ("apps/source.yaml", &source),
        ("apps/values.yaml", &values),
        (
            RELEASE,
            &object(
                "helm.toolkit.fluxcd.io/v2",
                "HelmRelease",
                metadata,
                release,
            ),
        ),
    ]);
    folder.replace("apps/source.yaml", "com/queue", "com/other");
    let mut found = folder.findings(&SINCE);
    found.retain(|it| it.contains("data-loss"));
    assert_one(&found, &format!("warning data-loss {RELEASE}"));
}
