//! One failure of a build does not hide the rest.

use crate::common::Folder;
use crate::common::gitops::{application, kustomization, repository, settings};
use crate::common::objects::*;

/// With this lock, no remote base is fetched.
const LOCK: (&str, &str) = (".kubeorder.lock", r#"{"version": 1, "sources": []}"#);
const REMOTE: &str = "https://example.com/vendor/base.git//deploy?ref=v1";

#[test]
#[ignore = "needs kustomize"]
fn each_fault_of_the_lists_has_its_finding() {
    let own = "resources:\n- setings.yaml\n- gone.yaml\n- bare\n- tabs\n- broken.yaml\n\
               configMapGenerator:\n- {name: a, files: [a=gone.conf]}\n";
    let folder = Folder::new([
        ("app/kustomization.yaml", own),
        ("app/settings.yaml", &settings("a")),
        ("app/bare/notes.txt", "a"),
        ("app/tabs/kustomization.yaml", "resources:\n\t- a.yaml\n"),
        ("app/broken.yaml", "a: [\n"),
    ]);
    let told = folder.told(&["app"]);
    let expected = [
        "app/broken.yaml",
        "app/kustomization.yaml:2: the build fails: setings.yaml is listed, and does not exist; did you mean `settings.yaml`?",
        "app/kustomization.yaml:3: the build fails: gone.yaml",
        "app/kustomization.yaml:4: the build fails: bare has no kustomization.yaml",
        "app/kustomization.yaml:8: the build fails: gone.conf",
        "app/tabs/kustomization.yaml:2: the build fails: a tab",
    ];
    assert_eq!(told.len(), expected.len(), "{told:#?}");
    for (told, expected) in told.iter().zip(expected) {
        assert!(
            told.starts_with(&format!("build-failed {expected}")),
            "{told}"
        );
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_plugin_may_make_a_missing_file() {
    let owner = application("app", "app", "", "").replace("path: app", "path: app, plugin: {}");
    let folder = repository(&[
        ("cluster/app.yaml", &owner),
        ("app/kustomization.yaml", "resources: [gone.yaml]"),
    ]);
    assert_eq!(
        folder.findings(&[]),
        [
            "error unchecked-set app/kustomization.yaml",
            "warning build-failed app/kustomization.yaml"
        ]
    );
}

fn beside_remote(own: &str, manifest: &str) -> Vec<String> {
    let own = own.replace("REMOTE", &format!("'{REMOTE}'"));
    let folder = Folder::new([
        LOCK,
        ("app/kustomization.yaml", &own),
        ("app/a.yaml", manifest),
    ]);
    assert_eq!(folder.run(&["app"]).status, 2);
    let mut found = folder.findings(&["app"]);
    found.retain(|it| it != "error unchecked-set app/kustomization.yaml");
    found
}

#[test]
#[ignore = "needs kustomize"]
fn the_local_files_beside_a_remote_base_are_checked() {
    let invalid = settings("Not_Valid");
    let patch = "patches: [{patch: '{apiVersion: v1, kind: Secret, metadata: {name: theirs}}'}]";
    let board = "configMapGenerator: [{name: b, files: ['b.json=https://example.com/b.json']}]";
    for own in [
        "resources: [a.yaml, REMOTE]".to_owned(),
        format!("resources: [a.yaml, REMOTE]\n{patch}"),
        format!("resources: [a.yaml]\n{board}"),
    ] {
        assert_eq!(
            beside_remote(&own, &invalid),
            ["error invalid-value app/a.yaml"],
            "{own}"
        );
    }
    assert_eq!(
        beside_remote("resources: [a.yaml, gone.yaml, REMOTE]", &settings("a")),
        ["error build-failed app/kustomization.yaml"]
    );
}

#[test]
#[ignore = "needs kustomize"]
fn what_the_remote_part_may_settle_is_no_error() {
    let needs_much = cart() + &deployment("till", "", "serviceAccountName: theirs");
    assert!(beside_remote("resources: [a.yaml, REMOTE]", &needs_much).is_empty());
    let invalid = settings("Not_Valid");
    assert_eq!(
        beside_remote("resources: [a.yaml]\ncomponents: [REMOTE]", &invalid),
        ["warning invalid-value app/a.yaml"]
    );
    let copied = "resources: [a.yaml, REMOTE]\nreplacements: [{source: {kind: Secret}, \
                  targets: [{select: {kind: ConfigMap}, fieldPaths: [metadata.name]}]}]";
    assert!(beside_remote(copied, &invalid).is_empty());
}

#[test]
#[ignore = "needs kustomize"]
fn a_generator_that_merges_into_an_unfetched_chart_needs_its_file() {
    let own = "helmCharts: [{name: disks, repo: 'https://charts.example.com', version: 1.0.0}]\n\
               configMapGenerator: [{name: disks, behavior: merge, files: [gone.conf]}]\n";
    Folder::new([("app/kustomization.yaml", own)])
        .expect_told(&["gone.conf is listed, and does not exist"]);
}

#[test]
#[ignore = "needs kustomize"]
fn the_finding_leads_to_the_file_to_edit() {
    let related = |listed: &str| {
        let folder = Folder::new([
            ("app/kustomization.yaml", format!("resources: [{listed}]")),
            ("app/settings.yaml", settings("a")),
            ("app/empty/kustomization.yaml", String::new()),
            (
                "app/blank/kustomization.yaml",
                "kind: Kustomization\nresources:\n".to_owned(),
            ),
            (
                "app/schema/kustomization.yaml",
                "openapi: {path: gone.json}".to_owned(),
            ),
        ]);
        folder.json(&["app"])["diagnostics"][0]["related"][0]["file"].clone()
    };
    assert_eq!(related("setting.yaml"), "app/settings.yaml");
    for base in ["empty", "blank", "schema"] {
        assert_eq!(
            related(&format!("settings.yaml, {base}")),
            format!("app/{base}/kustomization.yaml")
        );
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_fault_of_the_local_files_is_not_put_down_to_the_remote_base() {
    let failed = ["error build-failed app/kustomization.yaml"];
    assert_eq!(
        beside_remote(
            "resources: [a.yaml, REMOTE]\ntransformers: [gone.yaml]",
            &settings("a")
        ),
        failed
    );
    let twice = settings("a") + &settings("a");
    assert!(
        beside_remote("resources: [a.yaml, REMOTE]", &twice)[0].starts_with("error build-failed")
    );
}

#[test]
#[ignore = "needs kustomize"]
fn only_what_is_meant_for_a_remote_object_is_dropped() {
    let reads = "env: [{name: A, valueFrom: {configMapKeyRef: {name: own, key: b}}}]";
    let local = deployment("web", reads, "") + &core("ConfigMap", "own", "data: {a: one}");
    let own = "resources: [a.yaml, REMOTE]\nreplicas: [{name: theirs, count: 2}]\n\
               configMapGenerator: [{name: own, namespace: shop, behavior: merge, literals: [b=two]}]\n\
               patches: [{patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: theirs}, \
               spec: {template: {spec: {containers: [{name: other}]}}}}'}]";
    assert!(beside_remote(own, &local).is_empty());
    let without_merge = own.replace("literals: [b=two]", "literals: [c=two]");
    assert_eq!(
        beside_remote(&without_merge, &local),
        ["warning missing-reference app/a.yaml"]
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_change_to_the_local_objects_is_compared() {
    let spec = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    let web = deployment("web", "", "");
    let folder = repository(&[
        LOCK,
        ("cluster/app.yaml", &kustomization("app", "app", "")),
        (
            "app/kustomization.yaml",
            &format!("resources: [a.yaml, '{REMOTE}']"),
        ),
        (
            "app/a.yaml",
            &(core("PersistentVolumeClaim", "data", spec) + &web),
        ),
    ]);
    folder.write("app/a.yaml", web.replace("app: web", "app: site"));
    let found = folder.findings(&["--since", "HEAD"]).concat();
    assert!(
        found.contains("error update-refused") && found.contains("data-loss"),
        "{found}"
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_component_that_cannot_be_fetched_is_no_fault_of_the_files() {
    // Nothing listens on this port of the loopback.
    let own = "resources: [a.yaml]\ncomponents: ['https://127.0.0.1:1/acme/base//deploy?ref=v1']";
    let folder = Folder::new([("kustomization.yaml", own), ("a.yaml", &settings("a"))]);
    assert_eq!(
        folder.findings(&[]),
        ["error unchecked-set kustomization.yaml"]
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_remote_component_may_give_an_owner_its_namespace() {
    let below = |key: &str| {
        let own = format!("resources: [app.yaml{key}'{REMOTE}']");
        let folder = repository(&[
            LOCK,
            ("cluster/root.yaml", &kustomization("root", "owners", "")),
            ("owners/kustomization.yaml", &own),
            ("owners/app.yaml", &kustomization("app", "app", "")),
            ("app/a.yaml", &object("v1", "ConfigMap", "name: a", "")),
        ]);
        let mut found = folder.findings(&[]);
        found.retain(|it| it.contains(" app/"));
        found
    };
    assert_eq!(below(", "), ["error namespace-required app/a.yaml"]);
    assert!(below("]\ncomponents: [").is_empty());
}

#[test]
#[ignore = "needs kustomize"]
fn a_remote_component_excuses_only_the_owners_that_are_built_with_it() {
    let component = format!("kind: Component\ncomponents: ['{REMOTE}']");
    let findings_with = |own: &str| {
        let folder = repository(&[
            LOCK,
            ("cluster/kustomization.yaml", own),
            ("cluster/app.yaml", &kustomization("app", "app", "")),
            ("shared/kustomization.yaml", &component),
            ("app/a.yaml", &object("v1", "ConfigMap", "name: a", "")),
        ]);
        let mut found = folder.findings(&[]);
        found.retain(|it| it.contains(" app/"));
        found
    };
    // The missing file stops the build, so the owner counts as it is written.
    assert_eq!(
        findings_with("resources: [app.yaml, gone.yaml]"),
        ["error namespace-required app/a.yaml"]
    );
    assert!(findings_with("resources: [app.yaml]\ncomponents: [../shared]").is_empty());
}
