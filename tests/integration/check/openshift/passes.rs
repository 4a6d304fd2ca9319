//! What the CVO does on its second pass and in the next release, its stubs, and its tombstones.

use crate::common::Folder;
use crate::common::objects::*;

const DELETE: &str = "release.openshift.io/delete: 'true'";
const CREATE_ONLY: &str = "release.openshift.io/create-only: 'true'";

fn plain(manifest: impl AsRef<str>) -> String {
    released(manifest, "")
}

/// A payload with its Namespace, and the manifests in the order given.
fn payload(manifests: &[String]) -> Folder {
    let folder = Folder::new([
        ("manifests/00.yaml", plain(namespace("shop"))),
        (
            "manifests/image-references",
            "kind: ImageStream\napiVersion: image.openshift.io/v1\nspec: {tags: []}\n".to_owned(),
        ),
    ]);
    for (index, manifest) in manifests.iter().enumerate() {
        folder.write(format!("manifests/{}.yaml", index + 10), manifest);
    }
    folder
}

/// The findings of one rule, each as "severity file".
fn of_rule(folder: &Folder, rule: &str, flags: &[&str]) -> Vec<String> {
    let found = folder.findings(&[flags, &["manifests"]].concat());
    let rule = format!(" {rule} manifests/");
    let own = found.iter().filter(|it| it.contains(&rule));
    own.map(|it| it.replace(&rule, " ")).collect()
}

fn operator(container: &str, spec: &str) -> String {
    deployment("shop-operator", container, spec)
}

#[test]
fn the_release_version_may_not_stand_in_a_field_that_is_fixed() {
    let frozen = |name| {
        core(
            "ConfigMap",
            name,
            "immutable: true, data: {release: 0.0.1-snapshot}",
        )
    };
    let job = core(
        "Job",
        "migrate",
        "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a, args: [0.0.1-snapshot]}]}}}",
    )
    .replace("v1", "batch/v1");
    for (manifest, expected) in [
        (plain(frozen("versions")), &["error 10.yaml"][..]),
        (plain(&job), &["error 10.yaml"]),
        (plain(frozen("versions-0.0.1-snapshot")), &[]),
        (released(&job, CREATE_ONLY), &[]),
        (plain(operator("args: [0.0.1-snapshot]", "")), &[]),
    ] {
        let folder = payload(std::slice::from_ref(&manifest));
        assert_eq!(
            of_rule(&folder, "update-refused", &[]),
            expected,
            "{manifest}"
        );
    }
}

#[test]
fn what_the_merge_spoils_fails_on_the_second_pass() {
    let projected = |mode| {
        format!(
            "volumes: [{{name: a, projected: {{{mode} sources: [{{configMap: {{name: a, optional: true}}}}]}}}}]"
        )
    };
    for (manifest, rule, count) in [
        (
            operator(
                "ports: [{containerPort: 80}, {containerPort: 81, name: b}]",
                "",
            ),
            "update-refused",
            0,
        ),
        (pod(""), "update-refused", 1),
        (operator("", &projected("")), "invalid-value", 1),
        (
            operator("", &projected("defaultMode: 420,")),
            "invalid-value",
            0,
        ),
        (
            config_map("a").replace("namespace: shop", "namespace: shop, resourceVersion: '7'"),
            "invalid-value",
            1,
        ),
    ] {
        let found = of_rule(&payload(&[plain(&manifest)]), rule, &[]);
        assert_eq!(found, vec!["error 10.yaml"; count], "{manifest}");
    }
}

#[test]
fn a_stub_that_nothing_can_satisfy_is_reported() {
    let with_entry = |entry: &str| plain(stub().replace("}]", &format!("}}, {entry}]")));
    let sound = plain(operator("", ""));
    for (workload, stub, expected) in [
        (sound.clone(), plain(stub()), &[][..]),
        (
            sound.clone(),
            with_entry("{name: operator, version: 1.0.0}"),
            &["error 11.yaml"],
        ),
        (
            sound.clone(),
            with_entry("{name: '', version: 1.0.0}"),
            &["error 11.yaml"],
        ),
        (
            sound.clone(),
            plain(stub().replace("name: operator", "name: operater")),
            &["warning 11.yaml"],
        ),
        (
            sound.replace("spec: {selector", "spec: {replicas: 0, selector"),
            plain(stub()),
            &["error 10.yaml"],
        ),
        (
            released(operator("", ""), CREATE_ONLY),
            plain(stub()),
            &["error 10.yaml"],
        ),
        (
            released(operator("", ""), DELETE),
            plain(stub()),
            &["error 11.yaml"],
        ),
        (
            plain(operator("env: [{name: RELEASE_VERSION, value: 4.1.0}]", "")),
            plain(stub()),
            &["warning 10.yaml"],
        ),
    ] {
        let manifests = [workload, stub];
        let found = of_rule(&payload(&manifests), "clusteroperator-invalid", &[]);
        assert_eq!(found, expected, "{manifests:?}");
    }
}

#[test]
fn a_tombstone_is_decoded_and_takes_its_object_away() {
    let mistyped = released(
        operator("", "").replace("spec: {selector", "spec: {replicas: two, selector"),
        DELETE,
    );
    assert_eq!(
        of_rule(&payload(&[mistyped]), "schema", &[]),
        ["error 10.yaml"]
    );

    let account = released(core("ServiceAccount", "runner", ""), DELETE);
    let folder = payload(&[account, plain(operator("", "serviceAccountName: runner"))]);
    assert_eq!(
        of_rule(&folder, "missing-reference", &[]),
        ["error 11.yaml"]
    );
}

#[test]
fn annotations_that_keep_a_namespace_out_of_a_default_cluster_are_an_error() {
    let folder = payload(&[plain(config_map("a"))]);
    let preview = "release.openshift.io/feature-set: TechPreviewNoUpgrade";
    folder.write("manifests/00.yaml", released(namespace("shop"), preview));
    let found = of_rule(&folder, "release-annotation", &[]);
    assert!(
        found.len() == 1 && found[0].starts_with("error"),
        "{found:?}"
    );
}

#[test]
#[ignore = "needs git"]
fn an_edit_that_the_merge_does_not_copy_is_left_behind() {
    let folder = payload(&[plain(operator("", "nodeSelector: {disk: fast}"))]);
    folder.commit_as_first();
    folder.write(
        "manifests/10.yaml",
        plain(operator("", "nodeSelector: {zone: north}")),
    );
    assert_eq!(
        of_rule(&folder, "left-behind", &["--since", "HEAD"]),
        ["warning 10.yaml"]
    );
}

fn globbed() -> Folder {
    Folder::new([
        (
            "Dockerfile",
            "FROM a\nCOPY manifests/0* /manifests/\nLABEL io.openshift.release.operator=true\n"
                .to_owned(),
        ),
        ("manifests/01-namespace.yaml", plain(namespace("shop"))),
        ("manifests/02-a.yaml", plain(config_map("a"))),
    ])
}

#[test]
fn a_file_that_the_dockerfiles_glob_misses_is_reported() {
    let folder = globbed();
    assert_eq!(super::sets(&folder), ["cvo [manifests]"]);
    folder.write("manifests/10-b.yaml", plain(config_map("b")));
    folder.expect_told(&[
        "never-applied manifests/10-b.yaml",
        "Dockerfile does not copy it",
    ]);
}

#[test]
#[ignore = "needs git"]
fn a_removal_from_a_globbed_folder_needs_its_tombstone() {
    let folder = globbed();
    folder.commit_as_first();
    folder.remove("manifests/02-a.yaml");
    let told = folder.told(&["--since", "HEAD"]);
    assert!(
        told.len() == 1 && told[0].contains("ship a tombstone"),
        "{told:?}"
    );
}

#[test]
fn fix_keeps_a_file_within_the_glob() {
    let folder = globbed();
    folder.remove("manifests/01-namespace.yaml");
    folder.write("manifests/03-namespace.yaml", plain(namespace("shop")));
    assert_eq!(folder.run(&["fix"]).status, 0);
    assert_eq!(folder.told(&[]), [""; 0]);
}
