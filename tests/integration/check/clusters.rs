//! Which cluster a set goes to, and what follows from that.

use super::CONFIG;
use crate::common::Folder;
use crate::common::gitops::{
    URL, application, findings_by_cluster, in_shop, kustomization, repository, sets_by_cluster,
    settings,
};
use crate::common::objects::{broken_service, namespace, object};

const NONE: [&str; 0] = [];

/// Both clusters run the app, and only north has its Namespace. No name is in both.
fn promoted() -> Folder {
    let north = kustomization("north-app", "app", "") + &kustomization("base", "base", "");
    let north = north.replace("path: ./app,", "path: ./app, dependsOn: [{name: base}],");
    repository(&[
        ("clusters/north/all.yaml", &north),
        (
            "clusters/south/all.yaml",
            &kustomization("south-app", "app", ""),
        ),
        ("base/namespace.yaml", &namespace("shop")),
        ("app/a.yaml", &in_shop("a")),
    ])
}

fn to_cluster(name: &str, path: &str, destination: &str) -> String {
    application(name, path, "", "").replace("name: in-cluster", destination)
}

#[test]
fn only_the_sets_of_a_cluster_provide_for_each_other() {
    let folder = promoted();
    assert_eq!(
        findings_by_cluster(&folder, &[]),
        ["warning missing-namespace south"]
    );
    let shown = folder.run(&[]).stdout;
    assert!(
        shown.contains("for: Kustomization flux-system/south-app, in cluster south"),
        "{shown}"
    );
    assert!(
        folder
            .run(&["--format", "short"])
            .stdout
            .contains("(in cluster south)")
    );
    assert_eq!(
        findings_by_cluster(&folder, &["--changed", "app/a.yaml"]),
        findings_by_cluster(&folder, &[])
    );
}

#[test]
fn a_run_can_keep_to_some_clusters() {
    let folder = promoted();
    assert_eq!(
        sets_by_cluster(&folder, &["--cluster", "north"]),
        ["app @ north", "base @ north", "clusters/north @ north"]
    );
    assert_eq!(folder.findings(&["--cluster", "north"]), NONE);
    assert_eq!(
        folder
            .findings(&["--cluster", "north", "--cluster", "south"])
            .len(),
        1
    );
    let plan = folder.run(&["plan", "--cluster", "south"]).stdout;
    assert!(
        plan.contains("in cluster south") && !plan.contains("north"),
        "{plan}"
    );
    let listed = folder.run(&["--list-sets"]).stdout;
    assert!(
        listed.contains("app (Kustomization flux-system/south-app, cluster south)"),
        "{listed}"
    );

    let mistyped = folder.run(&["--cluster", "nroth"]);
    assert_eq!(mistyped.status, 2);
    assert!(
        mistyped.stderr.contains("did you mean `north`?"),
        "{}",
        mistyped.stderr
    );
}

#[test]
fn a_destination_names_a_cluster_and_an_address_may_be_any_of_them() {
    for (destination, expected) in [
        ("name: north", &[][..]),
        ("name: south", &["warning missing-namespace south"]),
        ("server: 'https://admin:hunter2@api.example.com:6443'", &[]),
    ] {
        let owners =
            to_cluster("base", "base", "name: north") + &to_cluster("app", "app", destination);
        let folder = repository(&[
            ("argo/all.yaml", &owners),
            ("base/namespace.yaml", &namespace("shop")),
            ("app/a.yaml", &in_shop("a")),
        ]);
        assert_eq!(findings_by_cluster(&folder, &[]), expected, "{destination}");
        assert!(!folder.run(&["--list-sets"]).stdout.contains("hunter2"));
    }
}

#[test]
fn the_children_of_a_remote_application_are_in_its_cluster() {
    let folder = repository(&[
        ("argo/root.yaml", &to_cluster("edge", "edge", "name: north")),
        ("edge/app.yaml", &application("app", "app", "", "")),
        ("app/a.yaml", &settings("a")),
    ]);
    assert_eq!(
        sets_by_cluster(&folder, &[]),
        ["app @ north", "argo @ in-cluster", "edge @ north"]
    );
}

fn overlays(names: &[(&str, &str)]) -> Folder {
    let folder = Folder::empty();
    for (path, manifest) in names {
        folder.write(format!("{path}/kustomization.yaml"), "resources: [a.yaml]");
        folder.write(format!("{path}/a.yaml"), manifest);
    }
    folder.commit_as_first();
    folder
}

#[test]
#[ignore = "needs kustomize"]
fn overlays_are_clusters_only_where_the_apps_agree_on_their_names() {
    for (second, expected) in [
        ("south", &["warning missing-namespace south"][..]),
        ("ha", &[]),
    ] {
        let folder = overlays(&[
            ("platform/overlays/north", &namespace("shop")),
            (&format!("platform/overlays/{second}"), &namespace("other")),
            ("till/overlays/north", &in_shop("a")),
            ("till/overlays/south", &in_shop("a")),
        ]);
        assert_eq!(findings_by_cluster(&folder, &[]), expected, "{second}");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_base_that_no_overlay_lists_provides_for_no_cluster() {
    let folder = overlays(&[
        ("platform/base/shop", &namespace("shop")),
        ("clusters/north", &in_shop("a")),
    ]);
    assert_eq!(
        findings_by_cluster(&folder, &[]),
        ["warning missing-namespace north"]
    );
}

#[test]
fn one_sign_of_openshift_holds_for_its_cluster_alone() {
    let route = object(
        "route.openshift.io/v1",
        "Route",
        "name: a, namespace: default",
        "spec: {to: {kind: Service, name: kubernetes}}",
    );
    let owners = to_cluster("route", "route", "name: north")
        + &to_cluster("a", "north", "name: north")
        + &to_cluster("b", "south", "name: south");
    let folder = repository(&[
        ("argo/all.yaml", &owners),
        ("route/a.yaml", &route),
        ("north/a.yaml", &settings("a")),
        ("south/a.yaml", &settings("a")),
    ]);
    for (path, platform) in [("north", "openshift"), ("south", "kubernetes")] {
        assert_eq!(folder.json(&[path])["sets"][0]["platform"], platform);
    }
}

#[test]
fn the_config_gives_a_cluster_its_settings_and_a_flag_beats_them() {
    let folder = promoted();
    folder.write(
        CONFIG,
        "version: 1\nkubernetes-version: 1.30\nclusters:\n\
         - {name: south, kubernetes-version: 1.32, existing: [{kind: Namespace, name: shop}]}\n\
         - {name: arctic, roots: ['clusters/n*']}",
    );
    assert_eq!(folder.findings(&[]), NONE);
    let version =
        |arguments: &[&str]| folder.json(arguments)["sets"][0]["kubernetes_version"].clone();
    assert_eq!(version(&["--cluster", "arctic"]), "1.30");
    assert_eq!(version(&["--cluster", "south"]), "1.32");
    assert_eq!(
        version(&["--cluster", "south", "--kubernetes-version", "1.31"]),
        "1.31"
    );
}

#[test]
fn a_folder_that_two_clusters_list_is_checked_for_each() {
    let config =
        "version: 1\nclusters:\n- {name: north, roots: [app, base]}\n- {name: south, roots: [app]}";
    let folder = repository(&[
        (CONFIG, config),
        ("base/namespace.yaml", &namespace("shop")),
        ("app/a.yaml", &in_shop("a")),
    ]);
    assert_eq!(
        sets_by_cluster(&folder, &[]),
        ["app @ north", "app @ south", "base @ north"]
    );
    assert_eq!(
        findings_by_cluster(&folder, &[]),
        ["warning missing-namespace south"]
    );
}

#[test]
#[ignore = "needs kustomize"]
fn the_config_gives_the_variables_that_only_a_cluster_has() {
    let more = "postBuild: {substituteFrom: [{kind: Secret, name: site, optional: true}]}";
    let owner = kustomization("app", "app", &more.replace("]}", "], substitute: {A: b}}"));
    let folder = repository(&[
        ("clusters/north/all.yaml", &owner),
        (
            "app/a.yaml",
            "apiVersion: v1\nkind: Service\nmetadata: {name: a, namespace: default}\nspec:\n  ports:\n  - port: ${PORT}\n",
        ),
    ]);
    assert_eq!(folder.findings(&[]), NONE);
    folder.write(
        CONFIG,
        "version: 1\nclusters: [{name: north, variables: {PORT: 70000}}]",
    );
    assert_eq!(
        findings_by_cluster(&folder, &[]),
        ["error invalid-value north"]
    );
}

#[test]
fn sets_add_to_discovery_or_the_summary_says_what_they_leave_out() {
    let unplaced = settings("a").replace(", namespace: default", "");
    let folder = repository(&[
        (
            CONFIG,
            "version: 1\nsets: [{paths: ['apps/*'], namespace: shop}]",
        ),
        ("apps/one/a.yaml", &unplaced),
        ("apps/two/a.yaml", &unplaced),
        ("apps/docs/README.md", "None here"),
        ("base/namespace.yaml", &namespace("shop")),
        ("depot/a.yaml", &broken_service("a")),
    ]);
    let shown = folder.run(&[]).stdout;
    assert!(shown.contains("The config leaves out 2 sets"), "{shown}");
    assert_eq!(
        folder.findings(&[]),
        ["warning missing-namespace apps/one/a.yaml"]
    );

    folder.replace(CONFIG, "sets:", "discover: true\nsets:");
    assert_eq!(folder.findings(&[]), ["error invalid-value depot/a.yaml"]);
    assert_eq!(sets_by_cluster(&folder, &[]).len(), 4);
    assert_eq!(folder.json(&[])["summary"]["left_out_sets"], 0);
}

#[test]
fn a_default_pod_security_level_holds_where_no_label_does() {
    let admission = "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\nplugins:\n\
         - name: PodSecurity\n  configuration:\n    kind: PodSecurityConfiguration\n    \
         defaults: {enforce: baseline}\n    exemptions: {namespaces: [agents]}\n";
    let label = "shop, labels: {pod-security.kubernetes.io/enforce: privileged}";
    for (metadata, name, expected) in [
        ("shop", "shop", &["error pod-security app/a.yaml"][..]),
        (label, "shop", &[]),
        ("agents", "agents", &[]),
    ] {
        let spec = "spec: {hostNetwork: true, containers: [{name: a, image: a}]}";
        let pod = object("v1", "Pod", &format!("name: a, namespace: {name}"), spec);
        let manifests = object("v1", "Namespace", &format!("name: {metadata}"), "") + &pod;
        let folder = Folder::new([("app/a.yaml", &*manifests), ("admission.yaml", admission)]);
        assert_eq!(
            folder.findings(&["app", "--existing", "admission.yaml"]),
            expected,
            "{metadata}"
        );
    }
}

#[test]
fn a_cluster_generator_sees_the_labels_of_the_config() {
    let template = format!(
        "{{metadata: {{name: 'app-{{{{name}}}}'}}, spec: {{project: default, destination: {{server: '{{{{server}}}}'}}, \
         source: {{repoURL: '{URL}', path: 'app/{{{{metadata.labels.stage}}}}'}}}}}}"
    );
    let generator = "{clusters: {selector: {matchLabels: {tier: edge}}}}";
    let spec = format!("spec: {{generators: [{generator}], template: {template}}}");
    let config = "version: 1\nclusters:\n- {name: north, labels: {tier: edge, stage: live}}\n\
                  - {name: south, labels: {tier: core, stage: live}}";
    let folder = repository(&[
        (CONFIG, config),
        (
            "argo/all.yaml",
            &object(
                "argoproj.io/v1alpha1",
                "ApplicationSet",
                "name: app, namespace: argocd",
                &spec,
            ),
        ),
        ("app/live/a.yaml", &broken_service("a")),
    ]);
    assert_eq!(
        findings_by_cluster(&folder, &[]),
        ["error invalid-value north"]
    );
}
