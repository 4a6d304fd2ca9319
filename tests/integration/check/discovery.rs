//! Which folders of a repository become sets. Nothing is skipped in silence.

use super::{CONFIG, INVALID};
use crate::common::gitops::{application, kustomization, repository, settings};
use crate::common::objects::{CHART, NAMESPACE, SETTINGS, config_map, namespace};
use crate::common::{Folder, NONE, programs};

fn sets(folder: &Folder) -> Vec<String> {
    let listing = folder.run(&["--list-sets"]).stdout;
    listing
        .lines()
        .filter_map(|line| {
            Some(
                line.strip_prefix("set ")?
                    .trim()
                    .split(" (")
                    .next()?
                    .to_owned(),
            )
        })
        .collect()
}

#[test]
fn a_folder_whose_only_manifest_is_broken_is_reported() {
    let sound = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  namespace: default\n";
    let in_utf16: Vec<u8> = sound.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let conflicted = sound.replace(
        "  name: a\n",
        "<<<<<<< ours\n  name: a\n=======\n  name: b\n>>>>>>> theirs\n",
    );
    let texts = [
        sound.replace("apiVersion", "apiversion"),
        sound.replace("kind: ConfigMap\n", ""),
        conflicted,
    ];
    for broken in texts.map(String::into_bytes).into_iter().chain([in_utf16]) {
        let folder = Folder::new([("good/a.yaml", sound.as_bytes()), ("bad/a.yaml", &broken)]);
        let found = folder.findings(&[]);
        assert!(
            found
                .iter()
                .any(|it| it.starts_with("error") && it.ends_with("bad/a.yaml")),
            "{found:?}"
        );
    }
}

#[cfg(unix)]
#[test]
fn an_unreadable_subfolder_is_an_error() {
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::process::CommandExt;

    let folder = Folder::new([
        ("app/a.yaml", settings("a")),
        ("app/more/b.yaml", settings("b")),
    ]);
    let set_mode = |name: &str, mode| {
        std::fs::set_permissions(folder.path().join(name), PermissionsExt::from_mode(mode))
    };
    // Root reads everything, so another user runs a copy of the binary that it can reach.
    let is_root = rustix::process::geteuid().is_root();
    let copy = programs::command("cp")
        .arg(env!("CARGO_BIN_EXE_kubeorder"))
        .arg(folder.path())
        .status();
    assert!(copy.unwrap().success());
    set_mode(".", 0o755).and(set_mode("app/more", 0)).unwrap();
    for arguments in [&["app"][..], &[], &["plan", "app"]] {
        let mut command = programs::command(folder.path().join("kubeorder"));
        if is_root {
            command.uid(65534).gid(65534);
        }
        let run = crate::common::Run::from(
            command
                .args(arguments)
                .current_dir(folder.path())
                .output()
                .unwrap(),
        );
        assert!(
            run.status != 0 && (run.stdout + &run.stderr).contains("app/more"),
            "{arguments:?}"
        );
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
    let folder = Folder::new([
        ("chart/Chart.yaml", CHART),
        ("plain/a.yaml", &settings("a")),
    ]);
    let without_helm = |arguments: &[&str]| {
        crate::common::Run::from(folder.command(arguments).env("PATH", "").output().unwrap())
    };
    for format in [
        "pretty", "short", "json", "sarif", "github", "junit", "gitlab", "markdown",
    ] {
        let run = without_helm(&["--format", format]);
        assert!(
            run.status == 2 && run.stdout.contains("this set is not checked"),
            "{format}: {}",
            run.stdout
        );
    }
    folder.write(
        ".kubeorder.yaml",
        "version: 1\nrules: {unchecked-set: warning}",
    );
    assert_eq!(without_helm(&[]).status, 0);
    folder.remove(".kubeorder.yaml");
    let run = without_helm(&["--write-baseline"]);
    assert!(
        run.status == 2 && run.stderr.contains("no baseline was written"),
        "{}",
        run.stderr
    );
    // A baseline could hold it once.
    let entry = r#"{"file": "chart/Chart.yaml", "rule": "unchecked-set", "severity": "error", "count": 1,
                    "fingerprint": "49dc4e9c8444ff52a43a2791b9e7a00a"}"#;
    folder.write(
        ".kubeorder-baseline.json",
        format!(r#"{{"version": 1, "findings": [{entry}]}}"#),
    );
    assert_eq!(without_helm(&[]).status, 2);
}

#[test]
fn a_worktree_and_a_submodule_get_the_verdict_of_a_checkout() {
    let elsewhere = application("other", "plain", "", "").replace("fleet", "charts");
    let in_disorder = config_map("a") + &namespace("shop");
    let folder = repository(&[
        (
            "owners/all.yaml",
            &(application("own", "synced", "", "") + &elsewhere),
        ),
        ("synced/a.yaml", &in_disorder),
        ("plain/a.yaml", &in_disorder),
    ]);
    let holder = repository(&[("README.md", "")]);
    folder.git(&format!(
        "worktree add -q {}",
        holder.path().join("tree").display()
    ));
    holder.git(&format!(
        "submodule add -q {} module",
        folder.path().display()
    ));
    holder.git(&format!(
        "-C module remote set-url origin {}",
        crate::common::gitops::URL
    ));
    for place in [
        folder.path().to_owned(),
        holder.path().join("tree"),
        holder.path().join("module"),
    ] {
        let status = |set| {
            folder
                .command(&[set])
                .current_dir(&place)
                .output()
                .unwrap()
                .status
                .code()
        };
        assert_eq!(
            [status("synced"), status("plain")],
            [Some(0), Some(1)],
            "{}",
            place.display()
        );
    }
}

#[test]
fn a_manifest_that_is_commented_out_is_listed_as_passed_over() {
    let folder = Folder::new([
        (
            "app/kustomization.yaml",
            "resources:\n- a.yaml\n# - more/b.yaml\n",
        ),
        ("app/a.yaml", &settings("a")),
        ("app/more/b.yaml", &settings("b")),
    ]);
    assert!(
        folder
            .run(&["--list-sets"])
            .stdout
            .contains("app/more/b.yaml (commented out of a kustomization)")
    );
}

#[test]
fn a_served_group_is_not_taken_for_a_tools_settings() {
    let of =
        |api_version: &str| format!("apiVersion: {api_version}\nkind: Any\nmetadata:\n  name: a\n");
    let folder = Folder::new([
        ("flow/a.yaml", of("flowcontrol.apiserver.k8s.io/v1")),
        ("kapp-controller/a.yaml", of("kappctrl.k14s.io/v1alpha1")),
        ("settings/kapp.yaml", of("kapp.k14s.io/v1alpha1")),
        ("settings/kubelet.yaml", of("kubelet.config.k8s.io/v1beta1")),
        ("settings/server.yaml", of("apiserver.k8s.io/v1alpha1")),
    ]);
    assert_eq!(sets(&folder), ["flow", "kapp-controller"]);
}

#[test]
fn discovery_passes_over_what_nothing_applies() {
    let template = SETTINGS.replace("shop", "{{ .Namespace }}");
    let folder = Folder::new([
        ("deploy/namespace.yaml", NAMESPACE),
        ("deploy/notes.yaml", "owner: shop\n"),
        (".gitignore", "/out\n"),
        ("go.mod", ""),
        ("out/a.yaml", INVALID),
        ("vendor/x/a.yaml", INVALID),
        ("pkg/testdata/a.yaml", INVALID),
        ("bindata/a.yaml", INVALID),
        ("operand/a.yaml", INVALID),
        ("operand/b.yaml", &template),
        (".github/workflows/a.yaml", "on: push\n"),
        (
            "kind.yaml",
            "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n",
        ),
    ]);
    assert_eq!(sets(&folder), ["deploy"]);
    assert_eq!(folder.findings(&[]), NONE);
}

#[test]
fn within_a_set_gitignore_hides_nothing() {
    let folder = Folder::new([
        (".gitignore", "b.yaml\n"),
        ("app/a.yaml", NAMESPACE),
        ("app/b.yaml", INVALID),
    ]);
    assert_eq!(folder.findings(&[]), ["error invalid-value app/b.yaml"]);
}

#[test]
fn charts_and_overlays_are_sets_and_their_parts_are_not() {
    let folder = Folder::new([
        ("chart/Chart.yaml", "name: a\n"),
        ("chart/templates/a.yaml", SETTINGS),
        ("base/kustomization.yaml", "resources: [a.yaml]\n"),
        ("base/a.yaml", SETTINGS),
        (
            "overlays/test/kustomization.yaml",
            "resources: [../../base]\npatches:\n- path: ../../patches/a.yaml\n",
        ),
        ("patches/a.yaml", SETTINGS),
    ]);
    assert_eq!(sets(&folder), ["chart", "overlays/test"]);
}

#[test]
fn numbered_folders_are_one_set() {
    let folder = Folder::new([
        ("deploy/10-app/a.yaml", SETTINGS),
        ("deploy/20-base/a.yaml", NAMESPACE),
    ]);
    assert_eq!(
        folder.findings(&[]),
        ["error namespace-order deploy/10-app/a.yaml"]
    );
}

#[test]
fn a_sibling_provides_but_hides_no_fault_and_is_no_cluster() {
    let locked = |value| format!("{SETTINGS}immutable: true\ndata: {{a: {value}}}\n");
    let folder = Folder::new([
        ("base/a.yaml", NAMESPACE),
        ("one/a.yaml", &locked("x")),
        ("two/a.yaml", &locked("z")),
    ]);
    assert_eq!(folder.findings(&[]), NONE);
    assert_eq!(
        folder.findings(&["one"]),
        ["warning missing-namespace one/a.yaml"]
    );
    folder.write("one/b.yaml", NAMESPACE);
    assert_eq!(folder.findings(&[]), ["error namespace-order one/a.yaml"]);
}

#[test]
fn a_set_that_cannot_be_read_hides_no_other_and_is_no_pass() {
    let config = "version: 1\nsets:\n- paths: [empty]\n- paths: [app]\n";
    let folder = Folder::new([
        (CONFIG, config),
        ("empty/README", ""),
        ("app/a.yaml", INVALID),
    ]);
    let run = folder.run(&[]);
    assert!(
        run.status == 2
            && run.stdout.contains("invalid-value")
            && run.stderr.contains("no manifests in empty")
    );
    assert_eq!(folder.run(&["--write-baseline"]).status, 2);
    assert_eq!(Folder::empty().run(&[]).status, 2);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn discovery_passes_over_subcharts_and_what_renders_to_nothing() {
    let folder = Folder::new([
        (
            "placeholder/kustomization.yaml",
            "kind: Kustomization\nresources: []\n",
        ),
        ("library/Chart.yaml", &format!("{CHART}type: library\n")),
        ("optional/Chart.yaml", CHART),
        (
            "optional/templates/a.yaml",
            &format!("{{{{ if .Values.on }}}}\n{NAMESPACE}{{{{ end }}}}\n"),
        ),
    ]);
    let run = folder.run(&[]);
    assert!(
        run.status == 2 && run.stderr.contains("every set renders to nothing"),
        "{}",
        run.stderr
    );
    assert_eq!(
        folder
            .run(&["--changed", "placeholder/kustomization.yaml"])
            .status,
        0
    );

    // Only its parent has the value that the subchart needs.
    folder.write("shop/Chart.yaml", CHART);
    folder.write("shop/values.yaml", "global: {name: shop}\n");
    folder.write("shop/charts/part/Chart.yaml", CHART.replace("shop", "part"));
    folder.write(
        "shop/charts/part/templates/a.yaml",
        NAMESPACE.replace("shop", "{{ .Values.global.name }}"),
    );
    for arguments in [
        &[][..],
        &["plan"],
        &["fix"],
        &["--changed", "shop/charts/part/Chart.yaml"],
    ] {
        let run = folder.run(arguments);
        assert_eq!((run.status, run.stderr.as_str()), (0, ""), "{arguments:?}");
    }
    assert_eq!(folder.json(&[])["summary"]["objects"], 1);
    folder.write("notes/README", "");
    for arguments in [
        &["placeholder"][..],
        &["library"],
        &["optional"],
        &["--existing", "notes"],
    ] {
        assert_eq!(folder.run(arguments).status, 2, "{arguments:?}");
    }
}
