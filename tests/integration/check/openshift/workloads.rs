//! Security context constraints, and Routes.

use crate::common::objects::*;
use crate::common::{Folder, expect};

const OPENSHIFT: &str = "--platform openshift";

fn workload(container: &str, spec: &str) -> (&'static str, String) {
    ("app/b.yaml", deployment("web", container, spec))
}

#[test]
fn the_default_scc_refuses_fixed_ids_and_the_host() {
    let home = || ("app/a.yaml", namespace("shop"));
    for (container, spec) in [
        ("securityContext: {runAsUser: 1001}", ""),
        ("securityContext: {capabilities: {add: [NET_ADMIN]}}", ""),
        ("", "securityContext: {fsGroup: 2000}"),
        ("", "hostNetwork: true"),
        ("", "volumes: [{name: a, hostPath: {path: /a}}]"),
    ] {
        expect(
            OPENSHIFT,
            [home(), workload(container, spec)],
            &["warning admission app/b.yaml"],
        );
        expect("", [home(), workload(container, spec)], &[]);
    }
    expect(
        OPENSHIFT,
        [
            home(),
            workload(
                "securityContext: {runAsUser: 1000660000, runAsNonRoot: true}",
                "",
            ),
        ],
        &[],
    );
}

#[test]
fn a_grant_in_any_set_lifts_it() {
    let rules = "rules: [{apiGroups: [security.openshift.io], resources: [securitycontextconstraints], verbs: [use]}]";
    let role = object(
        "rbac.authorization.k8s.io/v1",
        "ClusterRole",
        "name: own",
        rules,
    );
    let users = "users: ['system:serviceaccount:shop:default'], runAsUser: {type: RunAsAny}, seLinuxContext: {type: RunAsAny}";
    for (grant, is_lifted) in [
        (binding("a", "system:openshift:scc:anyuid", "default"), true),
        (role + &binding("a", "own", "default"), true),
        (
            object(
                "security.openshift.io/v1",
                "SecurityContextConstraints",
                "name: own",
                users,
            ),
            true,
        ),
        (binding("a", "view", "default"), false),
        (
            binding("a", "system:openshift:scc:anyuid", "builder"),
            false,
        ),
    ] {
        let files = [
            ("app/a.yaml", namespace("shop")),
            workload("securityContext: {runAsUser: 0}", ""),
            ("rbac/a.yaml", grant.clone()),
        ];
        let found = Folder::new(files).findings(&["--platform", "openshift"]);
        assert_eq!(
            !found.contains(&"warning admission app/b.yaml".into()),
            is_lifted,
            "{grant}"
        );
    }
}

#[test]
fn a_routes_number_is_that_of_the_pods() {
    let with = |port: &str| {
        let spec = format!("spec: {{to: {{name: web}}, port: {{targetPort: {port}}}}}");
        let route = object(
            "route.openshift.io/v1",
            "Route",
            "name: web, namespace: shop",
            &spec,
        );
        [
            (
                "a.yaml",
                namespace("shop")
                    + &core(
                        "Service",
                        "web",
                        "spec: {ports: [{name: http, port: 80, targetPort: 8080}]}",
                    ),
            ),
            ("b.yaml", route),
        ]
    };
    for port in ["8080", "http"] {
        expect("", with(port), &[]);
    }
    for port in ["80", "https"] {
        expect("", with(port), &["warning broken-route b.yaml"]);
    }
}
