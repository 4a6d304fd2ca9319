//! The hook judges the commit, which lacks the files that were never added.

use crate::common::NONE;
use crate::common::gitops::{kustomization, repository, settings};
use crate::common::objects::broken_service;

#[test]
#[ignore = "needs kustomize"]
fn a_listed_file_that_was_never_added_fails_the_commit() {
    let folder = repository(&[
        ("app/kustomization.yaml", "resources: [a.yaml]\n"),
        ("app/a.yaml", &settings("a")),
    ]);
    folder.write("app/forgotten.yaml", settings("b"));
    folder.write(
        "app/kustomization.yaml",
        "resources: [a.yaml, forgotten.yaml]\n",
    );
    folder.git("add app/kustomization.yaml");
    let hook = ["check", "--changed", "app/kustomization.yaml"];

    let run = folder.run(&hook);
    assert!(
        run.status == 1 && run.stdout.contains("git add app/forgotten.yaml"),
        "{}",
        run.stdout
    );
    assert_eq!(
        folder.findings(&[]),
        NONE,
        "a run by hand is about the work tree"
    );
    folder.git("add --all");
    assert_eq!(folder.findings(&hook), NONE);
}

#[test]
fn an_owners_folder_that_was_never_added_fails_the_commit() {
    let folder = repository(&[
        ("cluster/a.yaml", &kustomization("a", "a", "")),
        ("a/a.yaml", &settings("a")),
    ]);
    folder.write("cluster/b.yaml", kustomization("b", "b", ""));
    folder.write("b/b.yaml", settings("b"));
    folder.git("add cluster");
    let hook = ["check", "--changed", "cluster/b.yaml"];

    assert_eq!(
        folder.findings(&hook),
        ["error missing-reference cluster/b.yaml"]
    );
    folder.git("add --all");
    assert_eq!(folder.findings(&hook), NONE);
}

#[test]
fn a_draft_that_was_never_added_does_not_fail_the_commit() {
    let folder = repository(&[("app/a.yaml", &settings("a"))]);
    folder.write("app/draft.yaml", broken_service("till"));
    assert_eq!(folder.findings(&["check", "--changed", "app/a.yaml"]), NONE);
    assert_eq!(
        folder.findings(&["check", "--changed", "app/draft.yaml"]),
        ["error invalid-value app/draft.yaml"]
    );
}
