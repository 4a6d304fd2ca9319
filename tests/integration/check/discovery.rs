//! A whole repository: nothing is skipped in silence, and no more is rendered than a change needs.

use crate::common::Folder;
use crate::common::gitops::{application, kustomization, repository, settings};
use crate::common::objects::{cart, config_map, crd, namespace};

const NONE: [&str; 0] = [];
const CHART: &str = "{apiVersion: v2, name: shop, version: 1.0.0}";

fn sets(folder: &Folder) -> Vec<String> {
    let listing = folder.run(&["--list-sets"]).stdout;
    listing.lines().filter_map(|line| Some(line.strip_prefix("set ")?.trim().to_owned())).collect()
}

#[test]
fn a_folder_whose_only_manifest_is_broken_is_reported() {
    let sound = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  namespace: default\n";
    let in_utf16: Vec<u8> = sound.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let conflicted = sound.replace("  name: a\n", "<<<<<<< ours\n  name: a\n=======\n  name: b\n>>>>>>> theirs\n");
    let texts = [sound.replace("apiVersion", "apiversion"), sound.replace("kind: ConfigMap\n", ""), conflicted];
    for broken in texts.map(String::into_bytes).into_iter().chain([in_utf16]) {
        let folder = Folder::new([("good/a.yaml", sound.as_bytes()), ("bad/a.yaml", &broken)]);
        let found = folder.findings(&[]);
        assert!(found.iter().any(|it| it.starts_with("error") && it.ends_with("bad/a.yaml")), "{found:?}");
    }
}

#[cfg(unix)]
#[test]
fn an_unreadable_subfolder_is_an_error() {
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::process::CommandExt;

    let folder = Folder::new([("app/a.yaml", settings("a")), ("app/more/b.yaml", settings("b"))]);
    let set_mode =
        |name: &str, mode| std::fs::set_permissions(folder.path().join(name), PermissionsExt::from_mode(mode));
    // Root reads everything, so another user runs a copy of the binary that it can reach.
    let is_root = rustix::process::geteuid().is_root();
    let copy = std::process::Command::new("cp").arg(env!("CARGO_BIN_EXE_kubeorder")).arg(folder.path()).status();
    assert!(copy.unwrap().success());
    set_mode(".", 0o755).and(set_mode("app/more", 0)).unwrap();
    for arguments in [&["app"][..], &[], &["plan", "app"]] {
        let mut command = std::process::Command::new(folder.path().join("kubeorder"));
        if is_root {
            command.uid(65534).gid(65534);
        }
        let run = crate::common::Run::from(command.args(arguments).current_dir(folder.path()).output().unwrap());
        assert!(run.status != 0 && (run.stdout + &run.stderr).contains("app/more"), "{arguments:?}");
    }
    set_mode("app/more", 0o755).unwrap();
}

#[test]
fn a_folder_that_no_kustomization_lists_is_a_set_and_a_go_file_hides_none() {
    let folder = Folder::new([
        ("deploy/kustomization.yaml", "resources: [listed]"),
        ("deploy/embed.go", "package deploy"),
        ("deploy/listed/kustomization.yaml", "resources: [a.yaml]"),
        ("deploy/listed/a.yaml", &settings("a")),
        ("deploy/forgotten/kustomization.yaml", "resources: [b.yaml]"),
        ("deploy/forgotten/b.yaml", &settings("b")),
    ]);
    assert_eq!(sets(&folder), ["deploy", "deploy/forgotten"]);
}

#[test]
fn a_folder_that_an_owner_points_at_is_never_passed_over_and_the_others_are_counted() {
    let owners = kustomization("a", "examples/live", "") + &application("b", "tests", "", "");
    let folder = repository(&[
        ("cluster/owners.yaml", &owners),
        ("examples/live/a.yaml", &settings("a")),
        ("tests/b.yaml", &settings("b")),
        ("samples/c.yaml", &settings("c")),
    ]);
    assert_eq!(sets(&folder), ["cluster", "examples/live", "tests"]);
    assert_eq!(folder.json(&[])["summary"]["passed_over"], 1);
    assert!(folder.run(&[]).stdout.contains("1 path passed over"));
}

#[test]
fn a_missing_program_is_in_every_format_and_only_a_level_accepts_it() {
    let folder = Folder::new([("chart/Chart.yaml", CHART), ("plain/a.yaml", &settings("a"))]);
    let without_helm =
        |arguments: &[&str]| crate::common::Run::from(folder.command(arguments).env("PATH", "").output().unwrap());
    for format in ["pretty", "short", "json", "sarif", "github", "junit", "gitlab", "markdown"] {
        let run = without_helm(&["--format", format]);
        assert!(run.status == 2 && run.stdout.contains("this set is not checked"), "{format}: {}", run.stdout);
    }
    folder.write(".kubeorder.yaml", "version: 1\nrules: {unchecked-set: warning}");
    assert_eq!(without_helm(&[]).status, 0);
    folder.remove(".kubeorder.yaml");
    let run = without_helm(&["--write-baseline"]);
    assert!(run.status == 2 && run.stderr.contains("no baseline was written"), "{}", run.stderr);
    // A baseline could hold it once.
    let entry = r#"{"file": "chart/Chart.yaml", "rule": "unchecked-set", "severity": "error", "count": 1,
                    "fingerprint": "49dc4e9c8444ff52a43a2791b9e7a00a"}"#;
    folder.write(".kubeorder-baseline.json", format!(r#"{{"version": 1, "findings": [{entry}]}}"#));
    assert_eq!(without_helm(&[]).status, 2);
}

#[test]
fn a_worktree_and_a_submodule_get_the_verdict_of_a_checkout() {
    let elsewhere = application("other", "plain", "", "").replace("fleet", "charts");
    let in_disorder = config_map("a") + &namespace("shop");
    let folder = repository(&[
        ("owners/all.yaml", &(application("own", "synced", "", "") + &elsewhere)),
        ("synced/a.yaml", &in_disorder),
        ("plain/a.yaml", &in_disorder),
    ]);
    let holder = repository(&[("README.md", "")]);
    folder.git(&format!("worktree add -q {}", holder.path().join("tree").display()));
    holder.git(&format!("submodule add -q {} module", folder.path().display()));
    holder.git(&format!("-C module remote set-url origin {}", crate::common::gitops::URL));
    for place in [folder.path().to_owned(), holder.path().join("tree"), holder.path().join("module")] {
        let status = |set| folder.command(&[set]).current_dir(&place).output().unwrap().status.code();
        assert_eq!([status("synced"), status("plain")], [Some(0), Some(1)], "{}", place.display());
    }
}

#[cfg(unix)]
#[test]
#[ignore = "needs kustomize"]
fn only_the_sets_that_a_change_reaches_are_built() {
    let folder = repository(&[("base/kustomization.yaml", "resources: [a.yaml]"), ("base/a.yaml", &settings("a"))]);
    for name in ["a", "b", "c", "d"] {
        folder.write(
            format!("overlays/{name}/kustomization.yaml"),
            format!("resources: [../../base]\nnamePrefix: {name}-"),
        );
    }
    folder.git("add --all");
    assert_eq!(folder.count_builds(&["--no-cache", "--changed", "overlays/b/kustomization.yaml"]), 1);
    assert_eq!(folder.count_builds(&["--no-cache", "--changed", "base/a.yaml"]), 4);
}

#[test]
#[ignore = "needs helm"]
fn a_chart_sees_the_crds_of_the_set_before_it() {
    let template =
        format!("{{{{ if .Capabilities.APIVersions.Has \"shop.example.com/v1\" }}}}\n{}{{{{ end }}}}\n", cart());
    let folder = Folder::new([
        (".kubeorder.yaml", "version: 1\nsets: [{name: crds, paths: [crds]}, {paths: [chart], after: [crds]}]"),
        ("crds/all.yaml", &(namespace("shop") + &crd("Namespaced"))),
        ("chart/Chart.yaml", CHART),
        ("chart/templates/cart.yaml", &template),
        ("chart/templates/settings.yaml", &settings("a")),
    ]);
    assert_eq!(folder.findings(&[]), NONE);
    assert_eq!(folder.json(&[])["summary"]["objects"], 4);
    folder.replace(".kubeorder.yaml", ", after: [crds]", "");
    assert_eq!(folder.json(&[])["summary"]["objects"], 3);
}

#[test]
fn a_manifest_that_is_commented_out_is_listed_as_passed_over() {
    let folder = Folder::new([
        ("app/kustomization.yaml", "resources:\n- a.yaml\n# - more/b.yaml\n"),
        ("app/a.yaml", &settings("a")),
        ("app/more/b.yaml", &settings("b")),
    ]);
    assert!(folder.run(&["--list-sets"]).stdout.contains("app/more/b.yaml (commented out of a kustomization)"));
}

#[test]
fn a_served_group_is_not_taken_for_a_tools_settings() {
    let of = |api_version: &str| format!("apiVersion: {api_version}\nkind: Any\nmetadata:\n  name: a\n");
    let folder = Folder::new([
        ("flow/a.yaml", of("flowcontrol.apiserver.k8s.io/v1")),
        ("kapp-controller/a.yaml", of("kappctrl.k14s.io/v1alpha1")),
        ("settings/kapp.yaml", of("kapp.k14s.io/v1alpha1")),
        ("settings/kubelet.yaml", of("kubelet.config.k8s.io/v1beta1")),
        ("settings/server.yaml", of("apiserver.k8s.io/v1alpha1")),
    ]);
    assert_eq!(sets(&folder), ["flow", "kapp-controller"]);
}
