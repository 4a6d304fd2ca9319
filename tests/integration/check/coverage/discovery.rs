//! Manifests that look as if nothing applied them, and are applied.

use super::gaps;
use crate::common::gitops::{URL, application, kustomization, repository, settings};
use crate::common::objects::{broken_service, chart, object};
use crate::common::{Folder, NONE};

#[test]
fn a_go_file_with_no_declaration_hides_no_folder() {
    let folder = Folder::new([
        ("go.mod", "module example.com/kiln\n".to_owned()),
        (
            "config/stub.go",
            "// Package config is here for `go mod vendor`.\npackage config\n".to_owned(),
        ),
        (
            "config/config_test.go",
            "package config\n\nfunc TestFiles() {}\n".to_owned(),
        ),
        ("config/core/till.yaml", broken_service("till")),
        ("deploy/settings.yaml", settings("a")),
    ]);
    assert_eq!(
        folder.findings(&[]),
        ["error invalid-value config/core/till.yaml"]
    );

    folder.write(
        "config/stub.go",
        "package config\n\n//go:embed core\nvar files embed.FS\n",
    );
    assert_eq!(folder.findings(&[]), NONE);
    assert_eq!(
        gaps(&folder, &[]),
        ["passed-over config/core: a program's assets"]
    );
}

#[test]
fn what_git_tracks_is_checked_though_it_is_ignored() {
    let folder = repository(&[
        ("deploy/settings.yaml", &settings("a")),
        (".gitignore", "kiln\n"),
    ]);
    folder.write("apps/kiln/till.yaml", broken_service("till"));
    assert_eq!(folder.findings(&[]), NONE);
    folder.git("add --force apps");
    assert_eq!(
        folder.findings(&[]),
        ["error invalid-value apps/kiln/till.yaml"]
    );
}

#[test]
fn jsonnet_that_nothing_points_at_is_counted_as_unchecked() {
    let folder = repository(&[
        ("argo/till.yaml", &application("till", "till", "", "")),
        ("till/a.yaml", &settings("a")),
        ("loose/main.jsonnet", "{}"),
    ]);
    let cause = "Jsonnet that no Application points at is not evaluated";
    assert_eq!(
        gaps(&folder, &[]),
        [format!("unchecked loose/main.jsonnet: {cause}")]
    );
    assert!(folder.run(&["--list-sets"]).stdout.contains(cause));
}

#[test]
fn each_release_of_a_helmfile_is_counted_as_unchecked() {
    let releases = "releases:\n- name: dns\n  chart: team/dns\n- name: mesh\n  chart: team/mesh\n";
    let folder = repository(&[
        ("deploy/settings.yaml", &settings("a")),
        ("bootstrap/helmfile.yaml", releases),
    ]);
    let expected = [
        "unchecked bootstrap/helmfile.yaml [release dns]: helmfile is not run",
        "unchecked bootstrap/helmfile.yaml [release mesh]: helmfile is not run",
    ];
    assert_eq!(gaps(&folder, &[]), expected);
}

#[test]
fn what_the_config_leaves_out_is_named() {
    let folder = Folder::new([
        (
            ".kubeorder.yaml",
            "version: 1\nexclude: [drafts]\nsets: [{paths: [deploy]}]\n".to_owned(),
        ),
        ("deploy/settings.yaml", settings("a")),
        ("deploy/drafts/till.yaml", broken_service("till")),
        ("other/till.yaml", broken_service("till")),
    ]);
    let expected = [
        "passed-over deploy/drafts: excluded by the config",
        "passed-over other/till.yaml: in no set of the config",
    ];
    assert_eq!(gaps(&folder, &[]), expected);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn what_a_build_leaves_out_is_named() {
    let folder = Folder::new([
        (
            "app/kustomization.yaml",
            "resources: [settings.yaml]\n".to_owned(),
        ),
        ("app/settings.yaml", settings("a")),
        ("app/till.yaml", broken_service("till")),
        ("kiln/Chart.yaml", chart("kiln")),
        ("kiln/templates/settings.yaml", settings("b")),
        (
            "kiln/templates/till.yaml",
            format!(
                "{{{{ if .Values.till }}}}\n{}{{{{ end }}}}\n",
                in_block_style()
            ),
        ),
    ]);
    let expected = [
        "passed-over app/till.yaml: no kustomization lists it",
        "passed-over kiln/templates/till.yaml: its chart does not render it with these values",
    ];
    assert_eq!(gaps(&folder, &[]), expected);
}

fn in_block_style() -> &'static str {
    "apiVersion: v1\nkind: Service\nmetadata:\n  name: till\n"
}

/// source-controller adds its default patterns only where a GitRepository has none of its own.
#[test]
fn a_first_sourceignore_ends_fluxs_default_exclusions_and_is_not_advised() {
    let spec = format!("spec: {{url: '{URL}', interval: 1m}}");
    let source = object(
        "source.toolkit.fluxcd.io/v1",
        "GitRepository",
        "name: flux-system, namespace: flux-system",
        &spec,
    );
    let folder = repository(&[
        ("flux.yaml", &(source + &kustomization("all", "", ""))),
        ("settings.yaml", &settings("a")),
        (".sops.yaml", "creation_rules: []\n"),
    ]);
    assert_eq!(folder.findings(&[]), NONE);

    folder.write(".kubeorder.yaml", "version: 1\n");
    let help = folder.json(&[])["diagnostics"][0]["help"].to_string();
    assert!(help.contains("add a kustomization.yaml"), "{help}");

    folder.write(".sourceignore", ".kubeorder.yaml\n");
    assert_eq!(folder.findings(&[]), ["error invalid-manifest .sops.yaml"]);
    folder.write(".sourceignore", ".kubeorder.yaml\n.sops.yaml\n");
    assert_eq!(folder.findings(&[]), NONE);
}

#[test]
fn a_generated_name_is_no_error_where_kubectl_create_may_send_it() {
    let folder = Folder::new([(
        "post-install/a.yaml",
        settings("a").replace("name:", "generateName:"),
    )]);
    assert_eq!(folder.json(&[])["diagnostics"][0]["severity"], "note");
    assert_eq!(
        folder.findings(&["post-install"]),
        ["error invalid-manifest post-install/a.yaml"]
    );
}

#[test]
#[ignore = "needs kustomize"]
fn what_no_applier_would_read_is_named() {
    let folder = Folder::new([
        (
            "base/kustomization.yaml",
            "resources: [a.yaml]\n".to_owned(),
        ),
        ("base/a.yaml", settings("a")),
        (
            "lists/all.yaml",
            "- apiVersion: v1\n  kind: Service\n  metadata: {name: till}\n".to_owned(),
        ),
        (
            "metrics/kustomization.yaml",
            "resources: [b.yaml]\n".to_owned(),
        ),
        ("metrics/b.yaml", settings("b")),
        (
            "prod/kustomization.yaml",
            "resources:\n- ../base\n# - ../metrics\n".to_owned(),
        ),
        ("qa/kustomisation.yaml", "resources: [../base]\n".to_owned()),
    ]);
    let expected = [
        "passed-over metrics: commented out of a kustomization",
        "passed-over lists/all.yaml: no applier reads it",
        "passed-over qa/kustomisation.yaml: kustomize reads only a file named kustomization.yaml",
    ];
    assert_eq!(gaps(&folder, &[]), expected);
}
