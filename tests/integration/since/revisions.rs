//! Finding the earlier revision, and reporting on the change as a whole.

use super::{claim, deployment, findings};
use crate::common::gitops::{kustomization, repository, settings};
use crate::common::{self, Folder, NONE};

const REFUSED: [&str; 1] = ["error update-refused app/web.yaml"];

fn with_changed_selector() -> Folder {
    let folder = repository(&[("app/web.yaml", &deployment())]);
    folder.replace("app/web.yaml", "app: web", "app: shop");
    folder
}

#[test]
fn the_change_starts_at_the_merge_base() {
    let folder = with_changed_selector();
    folder.git("switch -qc topic");
    folder.git("commit -qam selector");
    assert_eq!(findings(&folder), NONE);
    assert_eq!(folder.findings(&["--since", "main"]), REFUSED);
    // What main has gained since is not the topic's change.
    folder.git("switch -q main");
    folder.write("app/more.yaml", settings("more"));
    for command in ["add --all", "commit -qm more", "switch -q topic"] {
        folder.git(command);
    }
    assert_eq!(folder.findings(&["--since", "main"]), REFUSED);
}

#[test]
fn neither_the_work_tree_nor_the_index_is_touched() {
    let folder = with_changed_selector();
    let everything = || {
        let files = ignore::WalkBuilder::new(folder.path())
            .standard_filters(false)
            .sort_by_file_path(Ord::cmp)
            .build();
        files
            .map(|file| file.unwrap().into_path())
            .map(|path| (std::fs::read(&path).ok(), path))
            .collect::<Vec<_>>()
    };
    let before = everything();
    assert_eq!(findings(&folder), REFUSED);
    assert!(everything() == before);
}

#[test]
fn it_works_from_a_subfolder_with_a_path_and_in_the_hook() {
    let folder = with_changed_selector();
    assert_eq!(folder.findings(&["--since", "HEAD", "app"]), REFUSED);
    let output = folder
        .command(&["--since", "HEAD", "--format", "json"])
        .current_dir(folder.path().join("app"))
        .output();
    let report: serde_json::Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    let related = &report["diagnostics"][0]["related"][0];
    assert_eq!(
        (&related["file"], &related["previous"]),
        (&"web.yaml".into(), &true.into())
    );

    folder.write(".kubeorder.yaml", "version: 1\nsince: HEAD");
    assert_eq!(folder.findings(&["--changed", "app/web.yaml"]), REFUSED);
}

#[test]
fn a_revision_that_is_missing_ends_the_run_and_says_how_to_fetch_it() {
    let folder = with_changed_selector();
    let run = folder.run(&["--since", "origin/release"]);
    assert!(
        run.status == 2
            && run
                .stderr
                .contains("`git fetch origin release:refs/remotes/origin/release`"),
        "{}",
        run.stderr
    );
    assert_eq!(folder.run(&["--since=--output=x"]).status, 2);

    folder.git("commit -qam second");
    let clone = Folder::empty();
    clone.git(&format!(
        "clone -q --depth 1 file://{} .",
        folder.path().display()
    ));
    let run = clone.run(&["--since", "HEAD~1"]);
    assert!(
        run.status == 2 && run.stderr.contains("`git fetch --unshallow`"),
        "{}",
        run.stderr
    );

    let run = Folder::new([("a.yaml", settings("a"))]).run(&["--since", "HEAD"]);
    assert!(
        run.status == 2 && run.stderr.contains("no git repository"),
        "{}",
        run.stderr
    );
}

#[test]
fn the_first_commit_has_nothing_to_compare_with() {
    let folder = Folder::new([("a.yaml", settings("a"))]);
    folder.git("init -q");
    assert_eq!(folder.run(&["--since", "HEAD"]).status, 0);
}

#[test]
#[ignore = "needs kustomize"]
fn an_earlier_revision_that_does_not_build_is_a_warning_that_names_the_set() {
    let folder = repository(&[
        ("app/kustomization.yaml", "resources: [a.yaml, absent.yaml]"),
        ("app/a.yaml", &settings("a")),
    ]);
    folder.replace("app/kustomization.yaml", ", absent.yaml", "");
    let run = folder.run(&["--since", "HEAD", "--format", "short"]);
    assert!(
        run.status == 0
            && run
                .stdout
                .contains("warning[unchecked-change]: the change to app is not checked"),
        "{}",
        run.stdout
    );
}

#[cfg(unix)]
#[test]
#[ignore = "needs kustomize"]
fn only_the_sets_that_the_change_reaches_are_built_twice() {
    let manifest = settings("a");
    let files = ["a", "b", "c"].map(|name| {
        [
            (format!("{name}/kustomization.yaml"), "resources: [a.yaml]"),
            (format!("{name}/a.yaml"), &manifest),
        ]
    });
    let folder = repository(
        &files
            .as_flattened()
            .iter()
            .map(|(name, text)| (name.as_str(), *text))
            .collect::<Vec<_>>(),
    );
    // Touched, and no different.
    folder.write("a/a.yaml", &manifest);
    assert_eq!(folder.count_builds(&["--no-cache", "--since", "HEAD"]), 3);
    folder.write("b/a.yaml", settings("b"));
    assert_eq!(folder.count_builds(&["--no-cache", "--since", "HEAD"]), 4);
}

#[test]
fn the_plan_and_the_summary_tell_what_the_change_does() {
    let folder = repository(&[
        (
            "cluster/app.yaml",
            &kustomization("app", "app", "force: true"),
        ),
        ("app/web.yaml", &deployment()),
        ("app/claim.yaml", &claim("")),
        (
            "app/settings.yaml",
            &(settings("kept") + &settings("edited")),
        ),
    ]);
    folder.replace("app/web.yaml", "app: web", "app: shop");
    folder.replace(
        "app/settings.yaml",
        "name: edited,",
        "name: edited, labels: {a: b},",
    );
    folder.write("app/new.yaml", settings("new"));
    folder.remove("app/claim.yaml");
    common::snapshot(
        "plan_of_change",
        &folder.run(&["plan", "--since", "HEAD"]).stdout,
    );
    common::snapshot("data_loss", &folder.run(&["--since", "HEAD"]).stdout);

    let markdown = folder
        .run(&["--since", "HEAD", "--format", "markdown"])
        .stdout;
    assert!(
        markdown.contains("**Objects: 1 to create, 1 to change, 1 to recreate, 1 to delete.**")
    );
    assert_eq!(
        folder.json(&["--since", "HEAD"])["summary"]["changes"]["recreate"],
        1
    );
    let deleted = &folder.json(&["plan", "--since", "HEAD"])["sets"][0]["changes"][3];
    assert_eq!(
        (&deleted["action"], &deleted["file"]),
        (&"delete".into(), &"app/claim.yaml".into())
    );
}

#[test]
fn the_values_of_a_secret_that_is_gone_or_changed_are_not_printed() {
    let secret = |value: &str| {
        format!(
            "apiVersion: v1\nkind: Secret\nmetadata: {{name: db, namespace: default}}\nimmutable: true\nstringData: {{password: {value}}}\n"
        )
    };
    let folder = repository(&[
        ("app/secret.yaml", &secret("hunter2old")),
        ("app/a.yaml", &settings("a")),
    ]);
    let is_silent = |rule: &str| {
        for format in ["pretty", "json", "sarif", "markdown"] {
            let shown = folder.run(&["--since", "HEAD", "--format", format]).stdout;
            assert!(
                shown.contains(rule) && !shown.contains("hunter2"),
                "{shown}"
            );
        }
    };
    folder.write("app/secret.yaml", secret("hunter2new"));
    is_silent("update-refused");
    folder.remove("app/secret.yaml");
    is_silent("left-behind");
}

#[test]
fn a_bump_of_a_submodule_is_compared() {
    let shared = repository(&[("web.yaml", &deployment())]);
    let folder = repository(&[("cluster/app.yaml", &kustomization("app", "app", ""))]);
    folder.git(&format!("submodule add -q {} app", shared.path().display()));
    folder.git("commit -qm submodule");
    assert_eq!(findings(&folder), NONE);
    folder.replace("app/web.yaml", "app: web", "app: shop");
    folder.git("-C app commit -qam selector");
    assert_eq!(findings(&folder), REFUSED);
}

#[test]
fn an_existing_file_that_git_ignores_serves_both_revisions() {
    let folder = repository(&[
        (".gitignore", "/local/"),
        (
            ".kubeorder.yaml",
            "version: 1\nexisting: [{path: local/cluster.yaml}]",
        ),
        ("local/cluster.yaml", &settings("live")),
        ("app/web.yaml", &deployment()),
    ]);
    folder.replace("app/web.yaml", "app: web", "app: shop");
    assert_eq!(findings(&folder), REFUSED);
}

#[test]
fn what_a_merge_under_way_brings_is_no_part_of_the_change() {
    let folder = with_changed_selector();
    for command in ["branch topic", "commit -qam selector", "switch -q topic"] {
        folder.git(command);
    }
    folder.write("app/more.yaml", settings("more"));
    for command in ["add --all", "commit -qm more", "merge -q --no-commit main"] {
        folder.git(command);
    }
    assert_eq!(folder.findings(&["--since", "main"]), NONE);
    folder.replace("app/web.yaml", "app: shop", "app: store");
    assert_eq!(folder.findings(&["--since", "main"]), REFUSED);
}

#[test]
fn each_branch_of_an_octopus_merge_counts() {
    let folder = with_changed_selector();
    for command in ["branch topic", "branch other", "commit -qam selector"] {
        folder.git(command);
    }
    for branch in ["other", "topic"] {
        folder.git(&format!("switch -q {branch}"));
        folder.write(format!("app/{branch}.yaml"), settings(branch));
        folder.git("add --all");
        folder.git("commit -qm more");
    }
    folder.git("merge -q --no-commit other main");
    assert_eq!(folder.findings(&["--since", "main"]), NONE);
}

/// A clone that has the contents of only the last of two commits, which changes a selector and a
/// picture.
fn partial_clone() -> (Folder, Folder) {
    let origin = repository(&[("app/web.yaml", &deployment()), ("art/logo.png", "round")]);
    origin.replace("app/web.yaml", "app: web", "app: shop");
    origin.write("art/logo.png", "square");
    origin.git("commit -qam second");
    origin.git("config uploadpack.allowFilter true");
    let clone = Folder::empty();
    clone.git(&format!(
        "clone -q --filter=blob:none file://{} .",
        origin.path().display()
    ));
    (origin, clone)
}

#[test]
fn the_old_contents_of_a_file_that_no_set_reads_are_not_needed() {
    let (_origin, clone) = partial_clone();
    // This fetches that one file.
    clone.git("show HEAD~1:app/web.yaml");
    assert_eq!(clone.findings(&["--since", "HEAD~1"]), REFUSED);
}

#[test]
fn a_partial_clone_is_told_how_to_fetch_what_it_lacks() {
    let (_origin, clone) = partial_clone();
    let run = clone.run(&["--since", "HEAD~1"]);
    assert!(
        run.status == 2 && run.stderr.contains("`git diff --stat HEAD~1...`"),
        "{}{}",
        run.stdout,
        run.stderr
    );
    clone.git("diff --stat HEAD~1...");
    assert_eq!(clone.findings(&["--since", "HEAD~1"]), REFUSED);
}
