//! What an ApplicationSet generates from its repository, and what Argo CD refuses of it.

use crate::common::gitops::{URL, application, application_set, owners, repository, settings};
use crate::common::objects::{broken_service, namespace, object};
use crate::common::{Folder, NONE};

const API: &str = "argoproj.io/v1alpha1";
const SERVER: &str = "https://hidden-address.test";

/// It has plain templates. `destination` is a field of the destination.
fn fleet(name: &str, generator: &str, path: &str, destination: &str) -> String {
    let template = format!(
        "{{metadata: {{name: 'shop-{{{{name}}}}'}}, spec: {{project: default, \
         source: {{repoURL: '{URL}', path: '{path}'}}, destination: {{{destination}, namespace: default}}}}}}"
    );
    let spec = format!("spec: {{generators: [{generator}], template: {template}}}");
    object(
        API,
        "ApplicationSet",
        &format!("name: {name}, namespace: argocd"),
        &spec,
    )
}

fn cluster_secret(stage: &str) -> String {
    let metadata = format!(
        "name: lab, namespace: argocd, annotations: {{example.com/token: hidden-token}}, \
         labels: {{argocd.argoproj.io/secret-type: cluster, stage: {stage}}}"
    );
    object(
        "v1",
        "Secret",
        &metadata,
        &format!("data: {{name: bGFi}}, stringData: {{server: '{SERVER}'}}"),
    )
}

fn with_registered_cluster(path: &str) -> Folder {
    let generator = "{clusters: {selector: {matchExpressions: [{key: stage, operator: Exists}]}}}";
    let owner = namespace("argocd") + &fleet("shops", generator, path, "server: '{{server}}'");
    repository(&[
        ("hub/shops.yaml", &owner),
        ("hub/target.yaml", &cluster_secret("test")),
        ("stages/test/a.yaml", &settings("a")),
    ])
}

#[test]
fn a_cluster_secret_gives_its_name_and_its_labels() {
    let folder = with_registered_cluster("stages/{{metadata.labels.stage}}");
    assert_eq!(owners(&folder), ["Application shop-lab"]);
    assert_eq!(folder.findings(&[]), NONE);
    folder.write("hub/target.yaml", cluster_secret("live"));
    let missing = "error missing-reference hub/shops.yaml".to_owned();
    assert!(folder.findings(&[]).contains(&missing));
    assert!(
        folder
            .findings(&["--changed", "hub/target.yaml"])
            .contains(&missing)
    );
}

#[test]
fn no_template_gets_what_a_cluster_secret_hides() {
    for parameter in ["server", "metadata.annotations.example.com/token"] {
        let folder = with_registered_cluster(&format!("stages/{{{{{parameter}}}}}"));
        for command in ["check", "plan"] {
            let shown = folder.json(&[command]).to_string();
            assert!(
                shown.contains("stages/test") && !shown.contains("hidden-"),
                "{shown}"
            );
        }
    }
}

#[test]
fn the_folder_of_a_presumed_cluster_is_checked_and_may_be_missing() {
    let merge = "{merge: {mergeKeys: [name], generators: [{clusters: {values: {folder: base}}}, \
                 {list: {elements: [{name: a, values.folder: own}, {name: b, values.folder: gone}]}}]}}";
    let owner = fleet("shops", merge, "shop/{{values.folder}}", "name: '{{name}}'");
    let folder = repository(&[
        ("hub/shops.yaml", &(namespace("argocd") + &owner)),
        ("shop/base/a.yaml", &settings("a")),
        ("shop/own/a.yaml", &broken_service("door")),
    ]);
    assert_eq!(
        folder.findings(&[]),
        [
            "warning missing-reference hub/shops.yaml",
            "error invalid-value shop/own/a.yaml"
        ]
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_presumed_cluster_needs_its_folder_under_one_hub_only() {
    let merge = "{merge: {mergeKeys: [name], generators: [{clusters: {}}, \
                 {list: {elements: [{name: a}, {name: b}]}}]}}";
    let owner = fleet("shops", merge, "STAGE/{{name}}", "name: '{{name}}'");
    let hub = |stage: &str| {
        let patch = format!(
            "- {{op: replace, path: /spec/template/spec/source/path, value: \"{stage}/{{{{name}}}}\"}}"
        );
        format!(
            "resources: [../../base]\npatches: [{{target: {{kind: ApplicationSet}}, patch: '{patch}'}}]"
        )
    };
    let folder = repository(&[
        ("base/kustomization.yaml", "resources: [shops.yaml]"),
        ("base/shops.yaml", &(namespace("argocd") + &owner)),
        ("hubs/trial/kustomization.yaml", &hub("trial")),
        ("hubs/live/kustomization.yaml", &hub("live")),
        ("trial/a/a.yaml", &settings("a")),
        ("live/b/a.yaml", &settings("b")),
    ]);
    assert_eq!(folder.findings(&[]), NONE);
    folder.git("mv live/b live/c");
    let found = folder.findings(&[]);
    assert!(
        found[0].starts_with("warning missing-reference"),
        "{found:?}"
    );
}

#[test]
fn a_failure_in_a_patch_points_at_its_action() {
    let patch = "goTemplate: true, templatePatch: \"spec:\n  {{ .name | lowr }}\"";
    let owner = fleet(
        "shops",
        "{list: {elements: [{name: a}]}}",
        "shop",
        "name: in-cluster",
    )
    .replace("{{name}}", "{{.name}}")
    .replace("generators:", &format!("{patch}, generators:"));
    let folder = Folder::new([("shops.yaml", owner)]);
    let shown = folder.run(&["shops.yaml"]).stdout;
    assert!(
        shown.contains("generates nothing: there is no function `lowr`"),
        "{shown}"
    );
    assert!(shown.contains("did you mean `lower`"), "{shown}");
    let report = folder.json(&["shops.yaml"]);
    let found = report["diagnostics"].as_array().unwrap().last().unwrap();
    assert_eq!([&found["column"], &found["end_column"]], [3, 21], "{found}");
}

#[test]
fn two_application_sets_clash_only_within_one_argo_cd() {
    let shops = |name| {
        fleet(
            name,
            "{list: {elements: [{name: a}]}}",
            "shop",
            "name: in-cluster",
        )
    };
    let findings = |second_root: String| {
        let roots = namespace("argocd") + &application("one", "one", "", "") + &second_root;
        let folder = repository(&[
            ("hub/roots.yaml", &roots),
            ("one/set.yaml", &shops("first")),
            ("two/set.yaml", &shops("second")),
            ("shop/a.yaml", &settings("a")),
        ]);
        let mut findings = folder.findings(&[]);
        findings.retain(|found| found.contains("invalid-application"));
        findings
    };
    let second_root = application("two", "two", "", "");
    assert_eq!(findings(second_root.replace("in-cluster", "edge")), NONE);
    assert_eq!(
        findings(second_root),
        ["error invalid-application two/set.yaml"]
    );
}

#[test]
fn an_application_names_its_cluster_in_exactly_one_way() {
    let findings = |destination: &str| {
        let owner = application("shop", "shop", "", "").replace("name: in-cluster,", destination);
        repository(&[
            ("hub/shop.yaml", &(namespace("argocd") + &owner)),
            ("shop/a.yaml", &settings("a")),
        ])
        .findings(&[])
    };
    let refused = ["error invalid-application hub/shop.yaml"];
    assert_eq!(findings("name: lab, server: 'https://lab.test',"), refused);
    assert_eq!(findings(""), refused);
    assert_eq!(findings("name: in-cluster, server: '',"), NONE);
}

#[test]
fn a_template_with_another_finalizer_leaves_its_objects_behind() {
    let owner =
        application_set("").replace("basename}}'", "basename}}', finalizers: [example.com/a]");
    let folder = repository(&[
        ("hub/set.yaml", &(namespace("argocd") + &owner)),
        ("apps/a/a.yaml", &settings("a")),
        ("apps/b/b.yaml", &settings("b")),
    ]);
    folder.git("rm -rq apps/b");
    assert_eq!(
        folder.findings(&["--since", "HEAD"]),
        ["warning left-behind hub/set.yaml"]
    );
}

fn project(metadata: &str, spec: &str) -> String {
    object(
        API,
        "AppProject",
        &format!("namespace: argocd, {metadata}"),
        &format!("spec: {{{spec}}}"),
    )
}

#[test]
fn a_generated_application_with_no_set_is_held_to_its_project() {
    let list = "{list: {elements: [{name: edge}, {name: core}]}}";
    let owner = fleet("shops", list, "shop", "name: '{{name}}'")
        .replace(URL, "https://example.com/other/one");
    let limits = "sourceRepos: ['*'], destinations: [{name: edge, namespace: '*'}]";
    let all = namespace("argocd") + &project("name: default", limits) + &owner;
    let folder = repository(&[("hub/all.yaml", &all)]);
    assert!(
        folder
            .findings(&[])
            .contains(&"error app-project hub/all.yaml".to_owned())
    );
    assert!(folder.run(&[]).stdout.contains("in Application shop-core"));
}

#[test]
fn a_project_has_the_lists_of_the_global_projects_that_select_it() {
    let findings = |team: &str, global: &str, own_list: &str| {
        let data = "data: {globalProjects: '[{projectName: common, labelSelector: {matchLabels: {team: a}}}]'}";
        let open = "sourceRepos: ['*'], destinations: [{name: '*', namespace: '*'}]";
        let all = namespace("argocd")
            + &object(
                "v1",
                "ConfigMap",
                "name: argocd-cm, namespace: argocd",
                data,
            )
            + &project(
                &format!("name: default, labels: {{team: {team}}}"),
                &format!("{open}, {own_list}"),
            )
            + global
            + &application("shop", "shop", "", "");
        repository(&[("hub/all.yaml", &all), ("shop/a.yaml", &settings("a"))]).findings(&[])
    };
    let only = |kind| format!("namespaceResourceWhitelist: [{{group: '', kind: {kind}}}]");
    let common = |kind| project("name: common", &only(kind));
    let refused = ["error app-project shop/a.yaml"];
    assert_eq!(findings("a", &common("ConfigMap"), &only("Pod")), NONE);
    assert_eq!(findings("b", &common("ConfigMap"), &only("Pod")), refused);
    assert_eq!(findings("a", &common("Pod"), ""), refused);
    assert_eq!(
        findings("a", "", &only("Pod")),
        ["warning app-project shop/a.yaml"]
    );
}

#[test]
#[ignore = "needs kustomize"]
fn global_projects_permit_also_where_argocd_cm_cannot_be_built() {
    let open = "sourceRepos: ['*'], destinations: [{name: '*', namespace: '*'}]";
    let only = |kind| format!("namespaceResourceWhitelist: [{{group: '', kind: {kind}}}]");
    let all = namespace("argocd")
        + &project(
            "name: default, labels: {team: a}",
            &format!("{open}, {}", only("Pod")),
        )
        + &project("name: common", &only("ConfigMap"))
        + &application("shop", "shop", "", "");
    let folder = repository(&[
        ("hub/all.yaml", &all),
        ("shop/a.yaml", &settings("a")),
        (
            "install/kustomization.yaml",
            "resources: [absent]\nconfigMapGenerator: [{name: argocd-cm, files: [globalProjects=cm/all]}]",
        ),
        (
            "install/cm/all",
            "[{projectName: common, labelSelector: {matchLabels: {team: a}}}]",
        ),
    ]);
    let is_refused = || {
        folder
            .findings(&[])
            .iter()
            .any(|found| found.contains("app-project"))
    };
    assert!(!is_refused());
    folder.replace("install/cm/all", "team: a", "team: b");
    assert!(is_refused());
}

#[test]
fn a_star_of_include_crosses_folders_and_needs_the_slash_after_it() {
    let findings = |include: &str| {
        let source = format!("path: shop, directory: {{recurse: true, include: '{include}'}}");
        let owner = application("shop", "shop", "", "").replace("path: shop", &source);
        let folder = repository(&[
            ("hub/shop.yaml", &(namespace("argocd") + &owner)),
            ("shop/top.yaml", &settings("a")),
            ("shop/deep/down/a.yaml", &settings("b")),
        ]);
        let plan = folder.json(&["plan"]);
        let sets = plan["sets"].as_array().unwrap();
        let owned = sets
            .iter()
            .find(|set| set["owner"].is_string())
            .unwrap()
            .to_string();
        ["top.yaml", "down/a.yaml"].map(|file| owned.contains(file))
    };
    assert_eq!(findings("*.yaml"), [true, true]);
    assert_eq!(findings("**/*.yaml"), [false, true]);
}
