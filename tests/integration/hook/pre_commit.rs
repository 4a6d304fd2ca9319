//! The hooks, through the real pre-commit, on a scratch repository.

use std::path::Path;

use crate::common::objects::{NAMESPACE, SETTINGS};
use crate::common::programs::{self, succeed};
use crate::common::{Folder, Run};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

struct Repository {
    folder: Folder,
    /// Holds the hooks' repository and pre-commit's cache.
    outside: Folder,
}

impl Repository {
    /// The hook comes from a repository of the checkout's `published` files. `files` are committed
    /// unchecked.
    fn new(hook: &str, published: &[&str], files: &[(&str, &str)]) -> Self {
        let this = Self {
            folder: Folder::new(files.iter().copied()),
            outside: Folder::empty(),
        };
        for name in published {
            this.outside.write(
                Path::new("hooks").join(name),
                std::fs::read(Path::new(CHECKOUT).join(name)).unwrap(),
            );
        }
        let hooks = this.outside.path().join("hooks").display().to_string();
        let config =
            format!("repos:\n- repo: file://{hooks}\n  rev: v0\n  hooks:\n  - id: {hook}\n");
        this.folder.write(".pre-commit-config.yaml", config);
        for folder in [hooks.as_str(), "."] {
            for step in [
                &["init"][..],
                &["add", "-A"],
                &["commit", "-m", "Start"],
                &["tag", "v0"],
            ] {
                this.must("git", &[&["-C", folder], step].concat());
            }
        }
        this.must("pre-commit", &["install"]);
        this
    }

    fn installed(hook: &str, files: &[(&str, &str)]) -> Self {
        Self::new(hook, &[".pre-commit-hooks.yaml"], files)
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Run {
        let mut command = programs::with_kubeorder_on_path(program);
        command.args(arguments).current_dir(self.folder.path());
        command.env("XDG_CACHE_HOME", self.outside.cache());
        command.env("PRE_COMMIT_HOME", self.outside.path().join("cache"));
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        command
            .output()
            .unwrap_or_else(|error| panic!("cannot run {program}: {error}"))
            .into()
    }

    fn must(&self, program: &str, arguments: &[&str]) {
        let run = self.run(program, arguments);
        assert_eq!(
            run.status, 0,
            "{program} {arguments:?}: {}{}",
            run.stdout, run.stderr
        );
    }

    /// What the hook said, if it stopped the commit.
    fn commit(&self) -> Result<(), String> {
        self.must("git", &["add", "-A"]);
        let run = self.run("git", &["commit", "-m", "Change"]);
        if run.status == 0 {
            Ok(())
        } else {
            Err(run.stdout + &run.stderr)
        }
    }

    #[track_caller]
    fn is_stopped_by(&self, words: &str) {
        let said = self.commit().unwrap_err();
        assert!(said.contains(words), "{said}");
    }
}

#[test]
#[ignore = "needs pre-commit"]
fn a_change_checks_its_whole_set_and_no_other() {
    let repository = Repository::installed(
        "kubeorder-system",
        &[("app/1.yaml", SETTINGS), ("app/2.yaml", NAMESPACE)],
    );
    repository.folder.write("other/a.yaml", NAMESPACE);
    assert_eq!(repository.commit(), Ok(()));
    assert_eq!(
        repository.run("pre-commit", &["run", "--all-files"]).status,
        1
    );
    repository
        .folder
        .write("app/3.yaml", NAMESPACE.replace("shop", "till"));
    repository.is_stopped_by("namespace-order");
}

#[test]
#[ignore = "needs pre-commit"]
fn a_deletion_or_a_rename_checks_the_set_that_lost_the_file() {
    let files = [
        ("app/0.yaml", NAMESPACE),
        ("app/1.yaml", SETTINGS),
        ("app/2.yaml", NAMESPACE),
    ];
    let repository = Repository::installed("kubeorder-system", &files);
    for change in [&["mv", "app/0.yaml", "0.txt"][..], &["rm", "app/0.yaml"]] {
        repository.must("git", &["reset", "--hard"]);
        repository.must("git", change);
        repository.is_stopped_by("namespace-order");
    }
    repository.must("git", &["commit", "--no-verify", "-m", "Delete"]);
    let pushed = repository.run(
        "pre-commit",
        &["run", "--from-ref", "v0", "--to-ref", "HEAD"],
    );
    assert!(
        pushed.status == 1 && pushed.stdout.contains("namespace-order"),
        "{}",
        pushed.stdout
    );
}

#[test]
#[ignore = "needs pre-commit"]
fn a_repository_without_manifests_passes() {
    for hook in ["kubeorder-system", "kubeorder-fix-system"] {
        let repository = Repository::installed(hook, &[]);
        repository.folder.write("mkdocs.yml", "site_name: shop\n");
        assert_eq!(repository.commit(), Ok(()));
    }
}

#[test]
#[ignore = "needs pre-commit"]
fn the_fix_hook_repairs_and_the_next_commit_passes() {
    let repository = Repository::installed("kubeorder-fix-system", &[]);
    repository.folder.write("app/110_settings.yaml", SETTINGS);
    repository.folder.write("app/99_namespace.yaml", NAMESPACE);
    repository.is_stopped_by("files were modified by this hook");
    assert_eq!(repository.commit(), Ok(()));
    assert_eq!(repository.folder.run(&["--fail-on", "warning"]).status, 0);
}

#[test]
#[ignore = "needs pre-commit, and minutes for a release build"]
fn the_hook_builds_from_source() {
    let mut git = programs::command("git");
    let tracked = succeed(
        git.args(["-c", "safe.directory=*", "ls-files", "-z"])
            .current_dir(CHECKOUT),
    );
    let repository = Repository::new(
        "kubeorder",
        &tracked.split_terminator('\0').collect::<Vec<_>>(),
        &[],
    );
    repository.folder.write("app/1.yaml", SETTINGS);
    repository.folder.write("app/2.yaml", NAMESPACE);
    repository.is_stopped_by("namespace-order");
}

/// A Flux repository, in which the change since HEAD is checked too.
fn gitops() -> Repository {
    let owner = |name: &str| {
        let spec = format!(
            "spec: {{path: ./apps/{name}, prune: true, interval: 1h, sourceRef: {{kind: GitRepository, name: flux-system}}}}"
        );
        crate::common::objects::object(
            "kustomize.toolkit.fluxcd.io/v1",
            "Kustomization",
            &format!("name: {name}, namespace: flux-system"),
            &spec,
        )
    };
    let files = [
        (".kubeorder.yaml", "version: 1\nsince: HEAD\n"),
        ("cluster/apps.yaml", &(owner("shop") + &owner("till"))),
        (
            "apps/shop/kustomization.yaml",
            "resources: [namespace.yaml, web.yaml]\n",
        ),
        ("apps/shop/namespace.yaml", NAMESPACE),
        (
            "apps/shop/web.yaml",
            &crate::common::objects::deployment("web", "", ""),
        ),
        (
            "apps/till/namespace.yaml",
            &NAMESPACE.replace("shop", "till"),
        ),
    ];
    Repository::installed("kubeorder-system", &files)
}

#[test]
#[ignore = "needs pre-commit and kustomize"]
fn in_a_gitops_repository_it_stops_a_lost_folder_a_new_selector_and_a_set_that_it_cannot_render() {
    let repository = gitops();
    let folder = &repository.folder;
    let changes: [(&dyn Fn(), &str); 3] = [
        (&|| folder.remove("apps/till"), "points at ./apps/till"),
        (
            &|| {
                folder.write(
                    "apps/shop/web.yaml",
                    folder
                        .read("apps/shop/web.yaml")
                        .replace("app: web", "app: www"),
                );
            },
            "update-refused",
        ),
        (
            &|| {
                folder.write(
                    "apps/shop/kustomization.yaml",
                    "resources: [namespace.yaml, web.yaml, 'file:///absent//base']\n",
                );
            },
            "unchecked-set",
        ),
    ];
    for (change, words) in changes {
        change();
        repository.is_stopped_by(words);
        repository.must("git", &["reset", "--hard"]);
    }
    folder.replace("apps/shop/web.yaml", "image: app", "image: 'app:2'");
    assert_eq!(repository.commit(), Ok(()));
}
