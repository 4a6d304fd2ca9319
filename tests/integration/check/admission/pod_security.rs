//! The Pod Security level that a Namespace enforces.

use crate::common::expect;
use crate::common::objects::{deployment, namespace, object, pod, service, webhook};

fn enforcing(name: &str) -> String {
    object(
        "v1",
        "Namespace",
        &format!("name: {name}, labels: {{pod-security.kubernetes.io/enforce: baseline}}"),
        "",
    )
}

#[test]
fn a_sysctl_is_safe_from_the_version_that_allows_it() {
    let sets = pod("securityContext: {sysctls: [{name: net.ipv4.tcp_rmem, value: '1'}]}");
    let files = || [("a.yaml", enforcing("shop") + &sets)];
    expect(
        "--kubernetes-version 1.31",
        files(),
        &["error pod-security a.yaml"],
    );
    expect("--kubernetes-version 1.32", files(), &[]);
}

#[test]
fn a_label_that_comes_after_the_pod_does_not_refuse_it() {
    let on_host = pod("hostPID: true").replace("shop", "default");
    expect(
        "",
        [("a.yaml", on_host.clone() + &enforcing("default"))],
        &[],
    );
    expect(
        "",
        [("a.yaml", enforcing("default") + &on_host)],
        &["error pod-security a.yaml"],
    );
}

#[test]
fn a_pod_that_a_webhook_may_change_gets_a_warning() {
    let mutating = (webhook("pods", "").replace("Validating", "Mutating")).replace(
        "service: {name: guard, namespace: shop}",
        "url: 'https://guard.example.com'",
    );
    expect(
        "",
        [(
            "a.yaml",
            enforcing("shop") + &mutating + &pod("hostPID: true"),
        )],
        &["warning pod-security a.yaml"],
    );
}

#[test]
fn a_webhook_blocks_no_pods_of_a_workload_that_has_none() {
    let idle =
        deployment("idle", "", "").replace("spec: {selector", "spec: {replicas: 0, selector");
    let broken = namespace("shop") + &service("guard").replace("443", "80") + &webhook("pods", "");
    expect(
        "",
        [("a.yaml", broken.clone() + &idle)],
        &["warning webhook-backend a.yaml"],
    );
    expect(
        "",
        [("a.yaml", broken + &deployment("busy", "", ""))],
        &["error webhook-backend a.yaml"],
    );
}
