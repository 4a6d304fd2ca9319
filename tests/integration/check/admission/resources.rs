//! LimitRanges, ResourceQuotas, and what a controller derives.

use super::applied;
use crate::common::objects::*;
use crate::common::{Folder, NONE};

fn limits(item: &str) -> String {
    core(
        "LimitRange",
        "limits",
        &format!("spec: {{limits: [{{{item}}}]}}"),
    )
}

fn quota(hard: &str, rest: &str) -> String {
    core(
        "ResourceQuota",
        "budget",
        &format!("spec: {{hard: {{{hard}}}, {rest}}}"),
    )
}

fn pod_with(resources: &str) -> String {
    pod("").replace(
        "image: app",
        &format!("image: app, resources: {{{resources}}}"),
    )
}

fn replicated(replicas: u8, resources: &str) -> String {
    deployment("web", &format!("resources: {{{resources}}}"), "")
        .replace("{selector", &format!("{{replicas: {replicas}, selector"))
}

fn claim(name: &str, size: &str) -> String {
    let spec = format!(
        "spec: {{accessModes: [ReadWriteOnce], storageClassName: fast, resources: {{requests: {{storage: {size}}}}}}}"
    );
    core("PersistentVolumeClaim", name, &spec)
}

#[test]
fn a_limit_range_gives_its_defaults_and_then_its_bounds() {
    for (item, resources, is_refused) in [
        ("type: Container, max: {cpu: 1}", "", false),
        (
            "type: Container, max: {cpu: 1}",
            "limits: {cpu: 1000m}",
            false,
        ),
        (
            "type: Container, max: {cpu: 1}",
            "limits: {cpu: 1.001}",
            true,
        ),
        (
            "type: Container, min: {memory: 1Mi}",
            "limits: {memory: 1M}",
            true,
        ),
        (
            "type: Container, default: {cpu: 1}",
            "requests: {cpu: 2}",
            true,
        ),
        (
            "type: Container, maxLimitRequestRatio: {cpu: 2}",
            "requests: {cpu: 1}, limits: {cpu: 2}",
            false,
        ),
        (
            "type: Container, maxLimitRequestRatio: {cpu: 2}",
            "requests: {cpu: 1}, limits: {cpu: 3}",
            true,
        ),
        ("type: Pod, max: {cpu: 1}", "", true),
    ] {
        let expected = if is_refused {
            &["error admission 2"][..]
        } else {
            &[]
        };
        assert_eq!(
            applied(&[&limits(item), &pod_with(resources)]),
            expected,
            "{item}; {resources}"
        );
        assert_eq!(applied(&[&pod_with(resources), &limits(item)]), NONE);
    }
    assert_eq!(
        applied(&[
            &limits("type: PersistentVolumeClaim, max: {storage: 1Gi}"),
            &claim("a", "2Gi")
        ]),
        ["error admission 2"]
    );
    let small = limits("type: Container, max: {cpu: 1}");
    assert_eq!(
        applied(&[&small, &replicated(1, "limits: {cpu: 2}")]),
        ["warning admission 2"]
    );
    assert_eq!(applied(&[&small, &replicated(0, "limits: {cpu: 2}")]), NONE);
}

#[test]
fn a_quota_demands_amounts_of_every_container() {
    let (budget, set) = (quota("limits.cpu: 4", ""), "resources: {limits: {cpu: 1}}");
    let with_init = deployment("web", set, "initContainers: [{name: init, image: app}]");
    assert_eq!(applied(&[&budget, &deployment("web", set, "")]), NONE);
    assert_eq!(applied(&[&budget, &with_init]), ["warning admission 2"]);
    assert_eq!(
        applied(&[
            &budget,
            &limits("type: Container, default: {cpu: 1}"),
            &with_init
        ]),
        NONE
    );
}

#[test]
fn a_quota_adds_up_what_is_in_the_namespace() {
    let cpu = quota("cpu: 1", "");
    assert_eq!(
        applied(&[&cpu, &replicated(4, "limits: {cpu: 250m}")]),
        NONE
    );
    assert_eq!(
        applied(&[&cpu, &replicated(5, "limits: {cpu: 250m}")]),
        ["warning admission 2"]
    );
    assert_eq!(
        applied(&[
            &claim("a", "6Gi"),
            &quota("requests.storage: 10Gi", ""),
            &claim("b", "6Gi")
        ]),
        ["error admission 3"]
    );
    let of_class = |class: &str| {
        quota(
            &format!("{class}.storageclass.storage.k8s.io/persistentvolumeclaims: 0"),
            "",
        )
    };
    assert_eq!(
        applied(&[&of_class("fast"), &claim("a", "1Gi")]),
        ["error admission 2"]
    );
    assert_eq!(applied(&[&of_class("slow"), &claim("a", "1Gi")]), NONE);
    let exposed = core(
        "Service",
        "a",
        "spec: {type: NodePort, ports: [{name: a, port: 1}, {name: b, port: 2}]}",
    );
    assert_eq!(
        applied(&[&quota("services.nodeports: 1", ""), &exposed]),
        ["error admission 2"]
    );
    assert_eq!(
        applied(&[&quota("configmaps: 1", ""), &config_map("a")]),
        ["warning admission 2"],
        "it races kube-root-ca.crt"
    );
    assert_eq!(
        applied(&[
            &crd("Namespaced"),
            &quota("count/carts.shop.example.com: 0", ""),
            &cart()
        ]),
        ["error admission 3"]
    );

    let cluster = namespace("shop") + &quota("persistentvolumeclaims: 1", "") + &claim("a", "1Gi");
    let folder = Folder::new([
        ("cluster.yaml", cluster),
        ("a.yaml", claim("a", "1Gi")),
        ("b.yaml", claim("b", "1Gi")),
    ]);
    assert_eq!(
        folder.findings(&["a.yaml", "--existing", "cluster.yaml"]),
        NONE
    );
    assert_eq!(
        folder.findings(&["b.yaml", "--existing", "cluster.yaml"]),
        ["error admission b.yaml"]
    );
}

#[test]
fn a_scope_narrows_a_quota() {
    let best_effort = quota("pods: 0", "scopes: [BestEffort]");
    assert_eq!(
        applied(&[&best_effort, &pod_with("")]),
        ["error admission 2"]
    );
    assert_eq!(
        applied(&[&best_effort, &pod_with("limits: {cpu: 1}")]),
        NONE
    );
}

#[test]
fn what_is_derived_for_a_pod_must_fit() {
    let named =
        |length| deployment(&"a".repeat(length), "", "").replace("Deployment", "StatefulSet");
    assert_eq!(applied(&[&named(52)]), NONE);
    assert_eq!(applied(&[&named(53)]), ["warning admission 1"]);
    let class = object(
        "scheduling.k8s.io/v1",
        "PriorityClass",
        "name: high",
        "value: 5",
    );
    assert_eq!(
        applied(&[&class, &pod("priority: 5, priorityClassName: high")]),
        NONE
    );
    assert_eq!(
        applied(&[&class, &pod("priority: 5")]),
        ["error admission 2"]
    );
    assert_eq!(
        applied(&[
            &class.replace("value", "globalDefault: true, value"),
            &pod("priority: 5")
        ]),
        NONE
    );
}

#[test]
fn a_class_is_missed_only_where_the_clusters_are_known() {
    let class = |name: &str| {
        object(
            "storage.k8s.io/v1",
            "StorageClass",
            &format!("name: {name}"),
            "provisioner: a.example/b",
        )
    };
    for (cluster, expected) in [
        (String::new(), &[][..]),
        (class("fast"), &[]),
        (class("slow"), &["warning missing-reference a.yaml"]),
    ] {
        let folder = Folder::new([
            ("cluster.yaml", namespace("shop") + &cluster),
            ("a.yaml", claim("a", "1Gi")),
        ]);
        assert_eq!(
            folder.findings(&["a.yaml", "--existing", "cluster.yaml"]),
            expected
        );
    }
}

#[test]
fn a_workload_counts_against_a_quota_even_if_its_pods_are_refused() {
    let (limits, quota) = (
        limits("type: Container, max: {cpu: 1}"),
        quota("count/deployments.apps: 1", ""),
    );
    let greedy = deployment("greedy", "resources: {limits: {cpu: 2}}", "");
    let found = applied(&[&limits, &quota, &greedy, &deployment("second", "", "")]);
    assert_eq!(found, ["warning admission 3", "error admission 4"]);
}

#[test]
fn what_comes_before_a_quota_may_exceed_it() {
    let (large, small) = (
        pod_with("requests: {cpu: 3}").replace("probe", "large"),
        pod_with("requests: {cpu: 1}"),
    );
    assert_eq!(
        applied(&[&large, &quota("cpu: 2", ""), &small]),
        ["error admission 3"]
    );
}
