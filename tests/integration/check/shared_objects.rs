//! Two owners that apply one object, and an owner that may not apply one.

use crate::common::Folder;
use crate::common::gitops::{
    application, helm_release, in_shop, kustomization, repository, settings,
};
use crate::common::objects::{chart, namespace, object};

const NONE: [&str; 0] = [];
const FIGHT: [&str; 1] = ["warning duplicate-object cluster/all.yaml"];

fn two_sets(owners: &str, blue: &str, red: &str) -> Folder {
    repository(&[
        ("cluster/all.yaml", owners),
        ("blue/a.yaml", blue),
        ("red/a.yaml", red),
    ])
}

fn kustomizations() -> String {
    kustomization("blue", "blue", "") + &kustomization("red", "red", "")
}

#[test]
fn two_owners_fight_over_their_objects_in_one_finding() {
    let both = settings("a") + &settings("b");
    let folder = two_sets(&kustomizations(), &both, &both);
    assert_eq!(folder.findings(&[]), FIGHT);
    assert!(
        folder
            .run(&[])
            .stdout
            .contains("ConfigMap a and 1 other object")
    );
    assert_eq!(folder.findings(&["blue"]), FIGHT);
}

#[test]
fn the_hook_sees_a_fight_with_a_set_that_did_not_change() {
    let folder = two_sets(&kustomizations(), &settings("a"), &settings("b"));
    folder.write("red/a.yaml", settings("a"));
    assert_eq!(folder.findings(&["--changed", "red/a.yaml"]), FIGHT);
}

#[test]
fn a_namespace_may_be_shared_as_long_as_it_is_the_same() {
    let shop = namespace("shop");
    assert_eq!(
        two_sets(&kustomizations(), &shop, &shop).findings(&[]),
        NONE
    );
    let other = shop.replace("name: shop", "name: shop, labels: {team: red}");
    assert_eq!(
        two_sets(&kustomizations(), &shop, &other).findings(&[]),
        FIGHT
    );
}

#[test]
fn there_is_no_fight_across_clusters_or_with_an_owner_that_yields() {
    let remote = application("red", "red", "", "").replace("in-cluster", "north");
    let owners = application("blue", "blue", "", "") + &remote;
    assert_eq!(
        two_sets(&owners, &settings("a"), &settings("a")).findings(&[]),
        NONE
    );

    let yielding = settings("a, annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}");
    assert_eq!(
        two_sets(&kustomizations(), &settings("a"), &yielding).findings(&[]),
        NONE
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn helm_refuses_the_second_release_unless_flux_takes_the_object_over() {
    for (more, severity) in [
        ("", "warning"),
        ("install: {disableTakeOwnership: true}", "error"),
    ] {
        let blue = helm_release("blue", more);
        let releases = blue.replace("name: blue,", "name: red,") + &blue;
        let folder = repository(&[
            ("cluster/apps.yaml", &kustomization("apps", "apps", "")),
            ("apps/all.yaml", &releases),
            ("charts/blue/Chart.yaml", &chart("blue")),
            ("charts/blue/templates/a.yaml", &settings("a")),
        ]);
        assert_eq!(
            folder.findings(&[]),
            [format!("{severity} duplicate-object apps/all.yaml")]
        );
    }
}

#[test]
fn a_deployer_needs_the_right_to_each_object() {
    let rbac = |kind: &str, metadata: &str, rest: &str| {
        object("rbac.authorization.k8s.io/v1", kind, metadata, rest)
    };
    let subjects = "subjects: [{kind: ServiceAccount, name: tenant, namespace: flux-system}]";
    let all = "apiGroups: [''], resources: ['*'], verbs: ['*']";
    let lacks = ["warning missing-permission app/a.yaml"];
    for (kind, rule, manifest, expected) in [
        ("RoleBinding", all, in_shop("a"), &[][..]),
        ("RoleBinding", all, namespace("shop"), &[]),
        ("RoleBinding", all, namespace("other"), &lacks),
        ("RoleBinding", all, settings("a"), &lacks),
        ("ClusterRoleBinding", all, settings("a"), &[]),
        (
            "ClusterRoleBinding",
            "apiGroups: [''], resources: [secrets], verbs: ['*']",
            settings("a"),
            &lacks,
        ),
        (
            "ClusterRoleBinding",
            "apiGroups: [''], resources: ['*'], verbs: [get, patch]",
            settings("a"),
            &lacks,
        ),
    ] {
        let metadata = if kind == "RoleBinding" {
            "name: tenant, namespace: shop"
        } else {
            "name: tenant"
        };
        let role =
            "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenant}";
        let tenant = namespace("shop")
            + &object(
                "v1",
                "ServiceAccount",
                "name: tenant, namespace: flux-system",
                "",
            )
            + &rbac(
                "ClusterRole",
                "name: tenant",
                &format!("rules: [{{{rule}}}]"),
            );
        let owner = kustomization("app", "app", "serviceAccountName: tenant");
        let folder = repository(&[
            ("cluster/all.yaml", &(tenant + &owner)),
            ("app/a.yaml", &manifest),
        ]);
        // With no binding in sight, its rights come from elsewhere.
        assert_eq!(folder.findings(&[]), NONE);
        folder.write(
            "cluster/binding.yaml",
            rbac(kind, metadata, &format!("{role}, {subjects}")),
        );
        assert_eq!(folder.findings(&[]), expected, "{kind} {rule} {manifest}");
    }
}
