//! What becomes of an object that leaves the files.

use super::{CHART, claim, deployment, message};
use crate::common::gitops::{application, application_set, kustomization, repository, settings};
use crate::common::objects::{cart, config_map, crd, namespace, object, released};
use crate::common::{Folder, NONE};

const LOST: [&str; 1] = ["warning data-loss app/gone.yaml"];
const LEFT: [&str; 1] = ["warning left-behind app/gone.yaml"];
const PRUNES: &str = "syncPolicy: {automated: {prune: true}}";
const FINALIZER: &str = "finalizers: [resources-finalizer.argocd.argoproj.io]";

/// Less what a root Application draws in a repository that does not install Argo CD.
fn findings(folder: &Folder) -> Vec<String> {
    let is_of_root = |found: &String| {
        found.starts_with("warning")
            && found.contains(" cluster/")
            && !found.contains("data-loss")
            && !found.contains("left-behind")
    };
    super::findings(folder)
        .into_iter()
        .filter(|found| !is_of_root(found))
        .collect()
}

fn removing(manifest: &str, owner: &str) -> Vec<String> {
    let folder = repository(&[
        ("cluster/app.yaml", owner),
        ("app/kept.yaml", &settings("kept")),
        ("app/gone.yaml", manifest),
    ]);
    folder.remove("app/gone.yaml");
    findings(&folder)
}

#[test]
fn flux_deletes_what_it_prunes_and_leaves_the_rest() {
    let [prunes, keeps] = ["", "prune: false"].map(|more| kustomization("app", "app", more));
    assert_eq!(removing(&deployment(), &prunes), NONE);
    for holder in [claim(""), namespace("shop"), crd("Cluster")] {
        assert_eq!(removing(&holder, &prunes), LOST);
    }
    assert_eq!(
        removing(
            &claim("labels: {kustomize.toolkit.fluxcd.io/prune: disabled}"),
            &prunes
        ),
        NONE
    );
    assert_eq!(removing(&deployment(), &keeps), LEFT);
}

#[test]
fn a_stateful_set_loses_data_only_if_its_claims_go_with_it() {
    let (owner, set) = (
        kustomization("app", "app", ""),
        deployment().replace("Deployment", "StatefulSet"),
    );
    assert_eq!(removing(&set, &owner), NONE);
    let policy = "spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}, selector";
    assert_eq!(
        removing(&set.replace("spec: {selector", policy), &owner),
        LOST
    );
}

#[test]
fn argo_cd_goes_by_its_sync_policy() {
    let [prunes, keeps, by_hand] =
        [PRUNES, "syncPolicy: {automated: {}}", ""].map(|more| application("app", "app", "", more));
    assert_eq!(removing(&claim(""), &prunes), LOST);
    assert_eq!(
        removing(
            &claim("annotations: {argocd.argoproj.io/sync-options: Prune=false}"),
            &prunes
        ),
        NONE
    );
    assert_eq!(removing(&deployment(), &keeps), LEFT);
    assert_eq!(
        (
            removing(&deployment(), &by_hand),
            removing(&claim(""), &by_hand)
        ),
        (Vec::new(), LOST.map(String::from).into())
    );
}

#[test]
fn a_file_that_no_longer_parses_removes_nothing() {
    let folder = repository(&[
        ("cluster/app.yaml", &kustomization("app", "app", "")),
        ("app/a.yaml", &claim("")),
    ]);
    folder.replace("app/a.yaml", "1Gi}", "1Gi");
    assert_eq!(findings(&folder), ["error yaml-syntax app/a.yaml"]);
}

#[test]
fn an_object_that_moves_is_safe_only_in_a_set_that_comes_first() {
    let moving = |more| {
        let owners = kustomization("app", "app", more) + &kustomization("data", "data", "");
        let files = [
            ("cluster/all.yaml", &*owners),
            ("app/a.yaml", &settings("a")),
            ("data/b.yaml", &settings("b")),
            ("app/gone.yaml", &claim("")),
        ];
        let folder = repository(&files);
        folder.git("mv app/gone.yaml data/claim.yaml");
        findings(&folder)
    };
    assert_eq!(moving("dependsOn: [{name: data}]"), NONE);
    assert_eq!(moving(""), LOST);
}

#[test]
fn an_object_that_another_overlay_has_too_has_not_moved() {
    let folder = repository(&[
        ("app/kept.yaml", &settings("a")),
        ("app/gone.yaml", &deployment()),
        ("test/web.yaml", &deployment()),
    ]);
    folder.remove("app/gone.yaml");
    assert_eq!(findings(&folder), LEFT);
}

fn with_child(root: &str, child: &str) -> Folder {
    repository(&[
        ("cluster/root.yaml", root),
        ("owners/a.yaml", &settings("a")),
        ("owners/app.yaml", child),
        ("app/claim.yaml", &claim("")),
    ])
}

#[test]
fn a_removed_owner_takes_its_set_with_it() {
    let (flux, argo) = (
        kustomization("root", "owners", ""),
        application("root", "owners", "", PRUNES),
    );
    let (lost, left) = (
        ["warning data-loss owners/app.yaml"],
        ["warning left-behind owners/app.yaml"],
    );
    for (root, child, expected) in [
        (&flux, kustomization("app", "app", ""), &lost[..]),
        (&flux, kustomization("app", "app", "prune: false"), &left),
        (
            &flux,
            kustomization("app", "app", "prune: false, deletionPolicy: Delete"),
            &lost,
        ),
        (
            &flux,
            kustomization("app", "app", "deletionPolicy: Orphan"),
            &[],
        ),
        (&argo, application("app", "app", FINALIZER, ""), &lost),
        (&argo, application("app", "app", "", ""), &left),
    ] {
        let folder = with_child(root, &child);
        // Its folder stays, and nothing applies it.
        folder.remove("owners/app.yaml");
        assert_eq!(findings(&folder), expected, "{child}");
    }
}

#[test]
fn renaming_an_owner_removes_it_and_moving_its_folder_does_not() {
    let folder = with_child(
        &kustomization("root", "owners", ""),
        &kustomization("app", "app", ""),
    );
    folder.git("mv app shop");
    folder.replace("owners/app.yaml", "./app", "./shop");
    assert_eq!(findings(&folder), NONE);
    folder.replace("owners/app.yaml", "name: app", "name: shop");
    assert!(
        message(&folder).starts_with("renaming Kustomization flux-system/app has Flux delete"),
        "{}",
        message(&folder)
    );
    assert_eq!(
        folder.json(&["--since", "HEAD"])["diagnostics"][0].get("previous"),
        None
    );
}

#[test]
fn a_renamed_application_without_a_finalizer_hands_its_objects_over() {
    let folder = with_child(
        &application("root", "owners", "", PRUNES),
        &application("app", "app", "", ""),
    );
    folder.replace("owners/app.yaml", "name: app", "name: shop");
    assert_eq!(findings(&folder), NONE);
}

#[test]
fn a_deleted_folder_deletes_the_application_that_was_generated_for_it() {
    let removing_folder = |more| {
        let folder = repository(&[
            ("cluster/set.yaml", &application_set(more)),
            ("apps/a/a.yaml", &settings("a")),
            ("apps/b/claim.yaml", &claim("")),
        ]);
        folder.git("rm -rq apps/b");
        let in_hook = folder
            .findings(&["--since", "HEAD", "--changed"])
            .iter()
            .any(|found| found.contains("data-loss"));
        (findings(&folder), in_hook)
    };
    assert_eq!(
        removing_folder(""),
        (vec!["warning data-loss cluster/set.yaml".to_owned()], true)
    );
    assert_eq!(
        removing_folder("syncPolicy: {preserveResourcesOnDeletion: true}"),
        (Vec::new(), false)
    );
}

#[test]
fn removing_what_a_remaining_object_needs_is_an_error_where_it_is_pruned() {
    for (provider, consumer, rule) in [
        (namespace("shop"), config_map("a"), "missing-namespace"),
        (
            crd("Cluster"),
            cart().replace(", namespace: shop", ""),
            "unknown-kind",
        ),
    ] {
        for (more, severity) in [("", "error"), ("prune: false", "warning")] {
            let owner = kustomization("app", "app", more);
            let folder = repository(&[
                ("cluster/app.yaml", &owner),
                ("app/gone.yaml", &provider),
                ("app/user.yaml", &consumer),
            ]);
            folder.remove("app/gone.yaml");
            assert_eq!(
                findings(&folder)[1..],
                [format!("{severity} {rule} app/user.yaml")]
            );
        }
    }
}

#[test]
fn fix_writes_a_tombstone_but_none_that_deletes_data() {
    let [web, data] = ["m/0000_50_shop_10_web.yaml", "m/0000_50_shop_20_claim.yaml"];
    let [kept, workload, volume] =
        [settings("a"), settings("web"), claim("")].map(|it| released(it, ""));
    let folder = repository(&[
        ("m/0000_50_shop_00_kept.yaml", &kept),
        (web, &workload),
        (data, &volume),
    ]);
    folder.remove(web);
    folder.remove(data);
    let help = folder.json(&["--since", "HEAD"])["diagnostics"][0]["help"].to_string();
    assert!(help.contains("release.openshift.io/delete"), "{help}");

    assert_eq!(folder.run(&["fix", "--since", "HEAD"]).status, 0);
    assert!(
        folder
            .read(web)
            .ends_with("availability: \"true\"\n    release.openshift.io/delete: \"true\"\n")
    );
    assert_eq!(findings(&folder), [format!("warning left-behind {data}")]);
}

#[test]
#[ignore = "needs helm"]
fn a_finding_points_at_the_value_that_drops_a_claim() {
    let template = format!(
        "{{{{ if .Values.storage.enabled }}}}\n{}{{{{ end }}}}\n",
        claim("")
    );
    let values = ("chart/values.yaml", "storage: {enabled: true}");
    let folder = repository(&[
        CHART,
        values,
        ("chart/templates/claim.yaml", &template),
        ("chart/templates/a.yaml", &settings("a")),
    ]);
    folder.replace(values.0, "true", "false");
    assert_eq!(findings(&folder), ["warning data-loss chart/values.yaml"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_finding_points_at_the_line_that_comments_an_owner_out() {
    let folder = with_child(
        &kustomization("root", "owners", ""),
        &kustomization("app", "app", ""),
    );
    folder.write(
        "owners/kustomization.yaml",
        "resources:\n- a.yaml\n- app.yaml\n",
    );
    folder.git("add --all");
    folder.git("commit -qm listed");
    folder.replace("owners/kustomization.yaml", "- app.yaml", "# - app.yaml");
    assert_eq!(
        findings(&folder),
        ["warning data-loss owners/kustomization.yaml"]
    );
    folder.replace("owners/kustomization.yaml", "# - app.yaml\n", "");
    assert_eq!(
        findings(&folder),
        [
            "warning data-loss owners/app.yaml",
            "warning unlisted-file owners/kustomization.yaml"
        ]
    );
}

#[test]
fn the_plan_deletes_an_object_for_a_new_tombstone_alone() {
    let [live, tombstone] =
        ["", "release.openshift.io/delete: 'true'"].map(|more| released(settings("a"), more));
    let for_other_profile =
        tombstone.replace("self-managed-high-availability", "ibm-cloud-managed");
    let folder = repository(&[
        ("0000_50_shop_00.yaml", &live),
        ("0000_50_shop_01.yaml", &for_other_profile),
    ]);
    let deleted = || folder.json(&["--since", "HEAD"])["summary"]["changes"]["delete"].clone();
    folder.write("0000_50_shop_02.yaml", released(settings("b"), ""));
    assert_eq!(deleted(), 0);
    folder.write("0000_50_shop_00.yaml", tombstone);
    assert_eq!(deleted(), 1);
}

#[test]
fn a_folder_that_outlives_its_owner_is_not_created_again() {
    let folder = repository(&[
        ("cluster/app.yaml", &kustomization("app", "app", "")),
        ("cluster/other.yaml", &kustomization("other", "other", "")),
        ("app/claim.yaml", &claim("")),
        ("other/a.yaml", &settings("a")),
    ]);
    folder.remove("cluster/app.yaml");
    folder.write("by-hand/b.yaml", settings("b"));
    let plan = folder.run(&["plan", "--since", "HEAD"]).stdout;
    assert!(plan.contains("create   ConfigMap default/b\n"), "{plan}");
    assert!(
        plan.ends_with("Objects: 1 to create, 0 to change, 0 to recreate, 2 to delete.\n"),
        "{plan}"
    );
}

#[test]
fn removing_a_release_whose_chart_was_never_fetched_is_a_warning() {
    let named = "name: db, namespace: default";
    let source = "spec: {interval: 1h, url: 'https://charts.example.com'}";
    let spec = "spec: {interval: 1h, chart: {spec: {chart: db, sourceRef: {kind: HelmRepository, name: db}}}}";
    let folder = repository(&[
        ("cluster/apps.yaml", &kustomization("apps", "apps", "")),
        (
            "apps/source.yaml",
            &object(
                "source.toolkit.fluxcd.io/v1",
                "HelmRepository",
                named,
                source,
            ),
        ),
        (
            "apps/db.yaml",
            &object("helm.toolkit.fluxcd.io/v2", "HelmRelease", named, spec),
        ),
    ]);
    folder.replace("apps/source.yaml", "1h", "2h");
    assert_eq!(findings(&folder), NONE);
    folder.remove("apps/db.yaml");
    assert_eq!(findings(&folder), ["warning unchecked-change apps/db.yaml"]);
}
