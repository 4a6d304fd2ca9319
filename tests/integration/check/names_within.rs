//! Names within strings and fields, which the server takes whatever they are.

use crate::common::gitops::{
    URL, application, flux_app, kustomization, repository, settings, unfetched_release,
};
use crate::common::objects::*;
use crate::common::{Folder, NONE};

fn app(manifests: &str) -> Folder {
    flux_app("", manifests)
}

fn with_file(key: &str, text: &str) -> Folder {
    let lines: Vec<String> = text.lines().map(|line| format!("    {line}\n")).collect();
    let head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: shop}\ndata:\n";
    app(&format!("{head}  {key}: |\n{}", lines.concat()))
}

#[test]
fn a_file_in_a_config_map_is_read_by_its_extension() {
    with_file("a.yml", "a: 1\nb: c: d\ne: 2").expect_told(&["embedded-syntax app/all.yaml:7:"]);
    with_file("a.json", "{\n  \"a\": 1\n  \"b\": 2\n}")
        .expect_told(&["embedded-syntax app/all.yaml:8:"]);
    with_file("a.json", "{\"é\": [1,").expect_told(&["embedded-syntax app/all.yaml:6:"]);
    for (key, text) in [
        ("a.conf", "b: c: d"),
        ("a.yaml", "a: !secret b\n? [c]\n: .inf"),
        ("a.yaml", "%YAML 1.2\n---\na: 1"),
        ("a.yaml", "{% for a in b %}\n- {{ a }}: ["),
        ("a.yaml", "a: [${B}, ${C}]"),
        ("a.json", "{\"port\": ${PORT}}"),
        ("a.json", "{\n  // why\n  \"a\": 1,\n}"),
        ("a.json", "{\"a\": 1}\n{\"a\": 2}"),
        ("a.json", ""),
    ] {
        assert_eq!(with_file(key, text).findings(&[]), NONE, "{text}");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_generators_file_is_reported_in_that_file() {
    let folder = Folder::new([
        (
            "kustomization.yaml",
            "configMapGenerator: [{name: a, files: [routes.yaml]}]",
        ),
        ("routes.yaml", "a: 1\nb: c: d\n"),
    ]);
    folder.expect_told(&["embedded-syntax routes.yaml:2:"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_broken_file_that_may_be_secret_is_not_shown() {
    let both = "configMapGenerator: [{name: a, files: [a.json]}]\nsecretGenerator: [{name: b, files: [a.json]}]";
    let generated = Folder::new([
        ("kustomization.yaml", both),
        ("a.json", "{\n\"pin\": \"zebra9Xq\",\n}"),
    ]);
    let embedded = with_file(
        "a.yaml",
        "kind: Secret\nstringData:\n  pin: zebra9Xq\n x: y",
    );
    for folder in [generated, embedded] {
        let shown = folder.run(&[]).stdout;
        assert!(
            shown.contains("embedded-syntax") && !shown.contains("zebra9Xq"),
            "{shown}"
        );
    }
}

fn calls(address: &str) -> String {
    deployment("db", &format!("env: [{{name: A, value: '{address}'}}]"), "") + &service("db")
}

#[test]
fn an_address_needs_its_service() {
    for address in [
        "db.shop.svc",
        "postgres://me@db.shop.svc.cluster.local:5432/a",
        "db-0.db.shop.svc.cluster.local.",
        "https://kubernetes.default.svc",
        "$(NAME)-db.shop.svc",
        "api.elsewhere.svc",
        "db.shop.svc.clusterb.local",
        "other.shop.svc.${DOMAIN}",
        "other.shop.svc.clusterset.local",
    ] {
        assert_eq!(app(&calls(address)).findings(&[]), NONE, "{address}");
    }
    app(&calls("db.shop.svc,queue.shop.svc?a=b"))
        .expect_told(&["the address of Service shop/queue"]);
    app(&calls("db.shop.svc.cluster.lcoal")).expect_told(&["did you mean `cluster.local`?"]);
    let in_default = service("web").replace("shop", "default");
    app(&(calls("db.default.svc") + &in_default)).expect_told(&["Service db is in namespace shop"]);
}

#[test]
fn a_chart_or_an_operator_may_make_the_service() {
    let operated = crd("Namespaced") + &cart();
    let name = cart()
        .split("name: ")
        .nth(1)
        .unwrap()
        .split([',', '}'])
        .next()
        .unwrap()
        .to_owned();
    let folder = app(&(operated + &calls(&format!("{name}-rw.shop.svc"))));
    assert_eq!(folder.findings(&[]), NONE);
    let release = unfetched_release("ledger", "shop", "");
    assert_eq!(
        app(&(calls("ledger-primary.shop.svc") + &release)).findings(&[]),
        NONE
    );
    let stack = unfetched_release("kube-prometheus-stack", "shop", "");
    assert_eq!(
        app(&(calls("alertmanager-operated.shop.svc") + &stack)).findings(&[]),
        NONE
    );
    let values = unfetched_release("wiki", "shop", "values: {host: ledger.shop.svc}");
    app(&values).expect_told(&["the address of Service shop/ledger"]);
}

#[test]
fn an_address_is_reported_without_the_password_beside_it() {
    let run = app(&calls("postgres://me:zebra9Xq@queue.shop.svc/a")).run(&[]);
    assert!(
        run.stdout.contains("shop/queue") && !run.stdout.contains("zebra9Xq"),
        "{}",
        run.stdout
    );
}

fn mounts(path: &str, items: &str) -> Folder {
    let mount = format!("volumeMounts: [{{name: v, mountPath: /a, subPath: {path}}}]");
    let volume = format!("volumes: [{{name: v, configMap: {{name: files, {items}}}}}]");
    app(&(deployment("till", &mount, &volume)
        + &core("ConfigMap", "files", "data: {till.conf: a}")))
}

#[test]
fn a_sub_path_is_a_key_or_an_item() {
    let items = "items: [{key: till.conf, path: etc/main.conf}]";
    assert_eq!(mounts("till.conf", "").findings(&[]), NONE);
    assert_eq!(mounts("etc", items).findings(&[]), NONE);
    mounts("til.conf", "").expect_told(&["has no key `til.conf`", "did you mean `till.conf`?"]);
    mounts("till.conf", items).expect_told(&["no item of its volume"]);
}

#[test]
fn a_sub_path_may_come_from_any_source_of_a_projected_volume() {
    let projects = |path: &str, more: &str| {
        let mount = format!("volumeMounts: [{{name: v, mountPath: /a, subPath: {path}}}]");
        let sources = format!("{{configMap: {{name: files}}}}, {{secret: {{name: keys}}}}, {more}");
        let volume = format!("volumes: [{{name: v, projected: {{sources: [{sources}]}}}}]");
        app(&(deployment("till", &mount, &volume)
            + &core("ConfigMap", "files", "data: {till.conf: a}")
            + &core("Secret", "keys", "stringData: {till.key: a}")))
    };
    assert_eq!(projects("till.conf", "").findings(&[]), NONE);
    assert_eq!(projects("till.key", "").findings(&[]), NONE);
    let token = "{serviceAccountToken: {path: token}}";
    assert_eq!(projects("token", token).findings(&[]), NONE);
    projects("till.con", "").expect_told(&["has no key `till.con`", "did you mean `till.conf`?"]);
}

#[test]
fn a_probe_names_a_port_of_its_own_container() {
    let probes = |port: &str| {
        let probe = format!("{{httpGet: {{port: {port}}}}}");
        let container = format!(
            "ports: [{{name: web, containerPort: 80}}], readinessProbe: {probe}, livenessProbe: {probe}"
        );
        app(&deployment("till", &container, ""))
    };
    assert_eq!(probes("web").findings(&[]), NONE);
    assert_eq!(probes("8080").findings(&[]), NONE);
    probes("http").expect_told(&["never get ready", "use `web`, or a number"]);
}

#[test]
fn a_role_names_a_resource_of_its_groups() {
    let role = |rules: &str| {
        let rules = format!("rules: [{}]", rules.replace('}', ", verbs: [get]}"));
        app(&object(
            "rbac.authorization.k8s.io/v1",
            "ClusterRole",
            "name: a",
            &rules,
        ))
    };
    role("{apiGroups: [''], resources: [ingresses]}")
        .expect_told(&["rbac-resource", "`networking.k8s.io`"]);
    role("{apiGroups: [''], resources: [pods, pod/exec]}").expect_told(&["did you mean `pods`?"]);
    role("{apiGroups: [apps/v1], resources: [deployments]}").expect_told(&["the group `apps`"]);
    role("{apiGroups: [''], resources: [pods, pods/logs]}")
        .expect_told(&["nothing on `pods/logs`", "did you mean `pods/log`?"]);
    for rules in [
        "{apiGroups: [''], resources: [pods/logs, pods/log]}",
        "{apiGroups: [''], resources: [nodes/stats, nodes/metrics, pods/finalizers, 'pods/*']}",
        "{apiGroups: ['', apps], resources: [pods/log, deployments, '*']}",
        "{apiGroups: ['*'], resources: [jobs]}",
        "{apiGroups: [extensions], resources: [deployments]}",
        "{apiGroups: [example.com], resources: [jobs]}",
        "{apiGroups: [''], resources: [users, routes]}",
        "{apiGroups: [''], resources: [jobs]}, {apiGroups: [batch], resources: [jobs]}",
    ] {
        assert_eq!(role(rules).findings(&[]), NONE, "{rules}");
    }
}

#[test]
fn a_health_check_needs_its_target() {
    let checks = |kind: &str, name: &str, namespace: &str, more: &str| {
        let api = if kind == "HelmRelease" {
            "helm.toolkit.fluxcd.io/v2"
        } else {
            "apps/v1"
        };
        let check = format!(
            "healthChecks: [{{apiVersion: {api}, kind: {kind}, name: {name}, namespace: {namespace}}}], {more}"
        );
        flux_app(
            &check,
            &(unfetched_release("ledger", "shop", "") + &deployment("web", "", "")),
        )
    };
    assert_eq!(
        checks("HelmRelease", "ledger", "shop", "").findings(&[]),
        NONE
    );
    assert_eq!(
        checks("Deployment", "ledger-web", "shop", "").findings(&[]),
        NONE
    );
    assert_eq!(
        checks("HelmRelease", "books", "shop", "wait: true").findings(&[]),
        NONE
    );
    checks("HelmRelease", "books", "shop", "")
        .expect_told(&["cluster/app.yaml", "did you mean `ledger`?"]);
    assert_eq!(
        checks("Deployment", "coredns", "kube-system", "").findings(&[]),
        NONE
    );
    checks("StatefulSet", "web", "shop", "").expect_told(&["it is a Deployment"]);
    checks("HelmRelease", "ledger", "default", "").expect_told(&["it is in namespace shop"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_variable_is_reported_where_it_was_meant_for_another() {
    let sets = |variables: &str| {
        let manifest = core("ConfigMap", "a", "data: {size: '${CLAIM_SIZE:=1Gi}'}");
        flux_app(
            &format!("postBuild: {{substitute: {{{variables}}}}}"),
            &manifest,
        )
    };
    sets("DISK_SIZE: 4Gi").expect_told(&[
        "unset-variable cluster/app.yaml",
        "did you mean `CLAIM_SIZE`?",
    ]);
    assert_eq!(sets("APP: till, APP_SIZE: big").findings(&[]), NONE);
    assert_eq!(sets("DISK_SIZE: 4Gi, CLAIM_SIZE: 4Gi").findings(&[]), NONE);
}

#[test]
fn a_variable_that_nothing_fills_in_leads_to_the_kustomization() {
    let image =
        deployment("till", "args: ['${HOME}']", "").replace("image: app", "image: 'app:${TAG}'");
    app(&image).expect_told(&["the variable `TAG` in Deployment shop/till is never filled in"]);
    let report = app(&core("ConfigMap", "'${APP}'", "")).json(&[]);
    assert_eq!(
        report["diagnostics"][0]["related"][0]["file"],
        "cluster/app.yaml"
    );
}

#[test]
fn a_slip_in_this_repositorys_address_is_reported() {
    let points_at = |url: &str, path: &str| {
        let owner = application("app", path, "", "").replace(URL, url);
        repository(&[("cluster/app.yaml", &owner), ("app/a.yaml", &settings("a"))])
    };
    points_at("https://example.com/taem/fleet.git", "app")
        .expect_told(&["did you mean `team/fleet`?"]);
    points_at("git@example.com:team/flet", "app").expect_told(&["did you mean `team/fleet`?"]);
    for (url, path) in [
        ("https://example.com/team/fleet2.git", "app"),
        ("https://example.com/fork/fleet.git", "app"),
        ("https://example.com/team/fleets.git", "elsewhere"),
    ] {
        assert_eq!(points_at(url, path).findings(&[]), NONE, "{url}");
    }
}

#[test]
fn the_one_object_in_an_unknown_version_is_a_warning() {
    let rule = |version: &str, name: &str| {
        let api = format!("operator.victoriametrics.com/{version}");
        object(
            &api,
            "VMRule",
            &format!("name: {name}, namespace: default"),
            "spec: {groups: []}",
        )
    };
    for (others, is_reported) in [("v1beta1", true), ("v1", false)] {
        let folder = repository(&[
            ("cluster/app.yaml", &kustomization("app", "app", "")),
            ("app/a.yaml", &rule(others, "a")),
            ("app/b.yaml", &rule("v1", "b")),
        ]);
        let told = folder.told(&[]).concat();
        assert_eq!(told.contains("has no known kind"), is_reported, "{told}");
    }
}
