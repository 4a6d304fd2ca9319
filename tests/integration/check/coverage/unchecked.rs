//! Sets that cannot be rendered here, and errors that must not hide each other.

use super::gaps;
use crate::common::gitops::{URL, application, kustomization, repository, settings};
use crate::common::objects::{broken_service, chart, object};
use crate::common::{Folder, Run};

#[test]
#[ignore = "needs helm"]
fn thirty_sets_that_wait_for_sync_are_one_message() {
    let folder = Folder::empty();
    for n in 0..30 {
        let dependency =
            format!("{{name: web, version: 1.0.{n}, repository: 'https://charts.example.com'}}");
        folder.write(
            format!("apps/a{n}/Chart.yaml"),
            format!("{}dependencies: [{dependency}]\n", chart("a")),
        );
    }
    let run = folder.run(&[]);
    let all = run.stdout + &run.stderr;
    assert_eq!(
        (run.status, all.matches("run `kubeorder sync`").count()),
        (2, 1),
        "{all}"
    );
    assert!(all.lines().count() < 40, "{all}");
    assert_eq!(gaps(&folder, &[]).len(), 30);
}

#[test]
fn a_missing_program_cannot_be_baselined() {
    let folder = Folder::new([
        ("kiln/Chart.yaml", chart("kiln")),
        ("deploy/settings.yaml", settings("a")),
    ]);
    let without_programs =
        |arguments| Run::from(folder.command(arguments).env("PATH", "").output().unwrap());
    let run = without_programs(&["--write-baseline"]);
    assert!(
        run.status == 2 && run.stderr.contains("helm"),
        "{}",
        run.stderr
    );
    assert_eq!(without_programs(&[]).status, 2);
}

#[test]
#[ignore = "needs kustomize"]
fn a_change_to_a_set_that_the_baseline_accepts_as_unchecked_is_a_warning() {
    let plugin = object("plugins.example.com/v1", "Unseal", "name: keys", "");
    let folder = repository(&[
        ("argo/till.yaml", &application("till", "till", "", "")),
        (
            "till/kustomization.yaml",
            "resources: [a.yaml]\ngenerators: [vault.yaml]\n",
        ),
        ("till/vault.yaml", &plugin),
        ("till/a.yaml", &settings("a")),
    ]);
    folder.run(&["--write-baseline"]);
    folder.git("add --all");
    folder.git("commit -qm baseline");
    let is_about_change = |found: &String| found.contains("unchecked-change");
    assert!(
        !folder
            .findings(&["--since", "HEAD"])
            .iter()
            .any(is_about_change)
    );

    folder.write("till/a.yaml", broken_service("till"));
    let report = folder.json(&["--since", "HEAD"]);
    let found = &report["diagnostics"][0];
    assert_eq!(
        (&found["rule"], &found["severity"]),
        (&"unchecked-change".into(), &"warning".into())
    );
    assert!(
        found["message"]
            .as_str()
            .unwrap()
            .contains("Application argocd/till"),
        "{found}"
    );
}

#[test]
#[ignore = "needs kustomize"]
fn two_overlays_that_break_one_line_in_two_ways_give_two_errors() {
    let template = format!(
        "{{metadata: {{name: till}}, spec: {{project: default, source: {{repoURL: '{URL}', path: '{{{{path}}}}'}}, \
         destination: {{name: in-cluster, namespace: default}}}}}}"
    );
    let spec = format!(
        "spec: {{generators: [{{list: {{elements: [{{path: apps/till}}]}}}}], template: {template}}}"
    );
    let folder = repository(&[
        ("apps/till/a.yaml", &settings("a")),
        ("base/kustomization.yaml", "resources: [set.yaml]\n"),
        (
            "base/set.yaml",
            &object(
                "argoproj.io/v1alpha1",
                "ApplicationSet",
                "name: shops, namespace: argocd",
                &spec,
            ),
        ),
    ]);
    for side in ["north", "south"] {
        let patch = format!(
            "- {{op: replace, path: /spec/generators/0/list/elements/0/path, value: apps/{side}}}"
        );
        let overlay = format!(
            "resources: [../../base]\npatches: [{{target: {{name: shops}}, patch: '{patch}'}}]\n"
        );
        folder.write(format!("clusters/{side}/kustomization.yaml"), overlay);
        folder.write(
            format!("roots/{side}/root.yaml"),
            application("root", &format!("clusters/{side}"), "", ""),
        );
    }
    let shown = folder.run(&["--format", "short"]).stdout;
    for path in ["apps/north", "apps/south"] {
        assert!(
            shown
                .lines()
                .any(|line| line.contains("error[") && line.contains(path)),
            "{shown}"
        );
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_generators_file_that_is_out_of_reach_is_no_error() {
    // Nothing listens on port 1.
    let generator =
        "configMapGenerator: [{name: board, files: ['http://127.0.0.1:1/board.json']}]\n";
    let folder = Folder::new([("shop/kustomization.yaml", generator)]);
    let found = folder.findings(&[]);
    assert!(
        matches!(&found[..], [found] if found.contains("unchecked-set")),
        "{found:?}"
    );
}

#[test]
#[cfg(unix)]
#[ignore = "needs kustomize"]
fn a_controllers_build_reads_nothing_outside_the_repository() {
    let outside = Folder::new([("private.txt", "login me: hunter2x: y\n")]);
    let name = outside.path().file_name().unwrap().to_str().unwrap();
    let folder = repository(&[("cluster/apps.yaml", &kustomization("apps", "apps", ""))]);
    folder.write("apps/kustomization.yaml", "");
    std::os::unix::fs::symlink(
        outside.path().join("private.txt"),
        folder.path().join("apps/link.txt"),
    )
    .unwrap();
    let absolute = outside.path().join("private.txt").display().to_string();
    for path in [
        format!("../../{name}/private.txt"),
        absolute,
        "link.txt".to_owned(),
    ] {
        let generator =
            format!("configMapGenerator: [{{name: a, namespace: default, files: ['{path}']}}]");
        for listing in [format!("resources: ['{path}']"), generator] {
            folder.write("apps/kustomization.yaml", &listing);
            let run = folder.run(&[]);
            assert!(
                run.status == 1 && run.stdout.contains("leads out of the repository"),
                "{listing}: {}",
                run.stdout
            );
            assert!(
                !(run.stdout + &run.stderr + &folder.cached_text()).contains("hunter2x"),
                "{listing}"
            );
        }
    }
}
