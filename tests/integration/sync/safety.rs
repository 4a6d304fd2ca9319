//! What a sync must withstand: a source that fails or has changed, a bad archive, a credential, a
//! kill and a twin.

use std::fs;
use std::process::Stdio;

use super::project::{Project, chart, config_map, depending_on};
use super::servers::{CREDENTIALS, Web};
use crate::common::Folder;
use crate::common::programs::{self, succeed};

/// A project whose chart depends on each of these, at version 1.0.0 in the repository `charts`.
fn needing(web: &Web, names: &[&str]) -> Project {
    let url = format!("{}/charts", web.url);
    let dependencies: Vec<_> = names
        .iter()
        .map(|name| (*name, "1.0.0", url.as_str()))
        .collect();
    Project::new(web, &[("app/Chart.yaml", &depending_on(&dependencies))])
}

fn publishing(names: &[&str]) -> Web {
    let web = Web::start();
    for name in names {
        web.publish("charts", &chart(name, "1.0.0", &config_map(name)));
    }
    web
}

fn paths_below(folder: &Folder) -> Vec<std::path::PathBuf> {
    let walk = ignore::WalkBuilder::new(folder.path())
        .standard_filters(false)
        .build();
    walk.map(|entry| entry.unwrap().into_path()).collect()
}

#[test]
#[ignore = "needs helm and git"]
fn one_source_that_fails_does_not_stop_the_others() {
    let web = publishing(&["db", "web"]);
    let project = needing(&web, &["db", "absent", "web"]);
    let run = project.run("sync");
    assert_eq!(run.status, 2);
    let expected = format!(
        "kubeorder: app/Chart.yaml: cannot fetch chart {}/charts/absent 1.0.0: helm says:",
        web.url
    );
    assert!(run.stderr.contains(&expected), "{}", run.stderr);
    assert_eq!(project.locked("name"), ["db", "web"]);

    // Nor does a failed update lose what the lock had.
    let lock = project.lock();
    fs::remove_dir_all(web.root.path().join("charts")).unwrap();
    assert_eq!(
        (project.run("sync --update").status, project.lock()),
        (2, lock)
    );
}

#[test]
#[ignore = "needs helm and git"]
fn a_digest_that_differs_from_the_lock_is_refused() {
    let web = publishing(&["db"]);
    let project = needing(&web, &["db"]);
    project.succeed("sync");
    let (lock, template) = (
        project.lock(),
        project.first_cached().join("templates/object.yaml"),
    );
    fs::write(&template, "edited").unwrap();
    project.succeed("sync");
    assert_eq!(fs::read_to_string(&template).unwrap(), config_map("db"));

    web.publish("charts", &chart("db", "1.0.0", &config_map("replaced")));
    project.empty_cache();
    let run = project.run("sync");
    assert!(
        run.status == 2 && run.stderr.contains("but .kubeorder.lock has sha256:"),
        "{}",
        run.stderr
    );
    assert_eq!(project.lock(), lock);
    project.expect_one("check", &["unchecked-set", "is not in the cache"]);

    project.succeed("sync --update");
    assert_ne!(project.lock(), lock);
    project.succeed("check");
}

#[test]
#[ignore = "needs helm, git, kustomize and GNU tar"]
fn nothing_fetched_leads_out_of_the_cache() {
    let web = publishing(&["db"]);
    let contents = chart("db", "1.0.0", "");
    contents.write("escaped", "text");
    let mut tar = programs::command("tar");
    tar.current_dir(contents.path()).args([
        "-P",
        "--transform=s,^escaped,../../../../../escaped,;s,^,db/,",
        "-czf",
    ]);
    succeed(
        tar.arg(web.root.path().join("charts/db-1.0.0.tgz"))
            .args(["Chart.yaml", "escaped"]),
    );
    let project = needing(&web, &["db"]);
    let run = project.run("sync");
    assert!(
        run.status == 2 && run.stderr.contains("parent directory"),
        "{}",
        run.stderr
    );
    assert!(
        !paths_below(&project.home)
            .iter()
            .any(|path| path.ends_with("escaped"))
    );

    let outside = Folder::new([
        ("a.yaml", config_map("a").as_str()),
        ("kustomization.yaml", "resources: [a.yaml]"),
    ]);
    let repository = web.root.path().join("git/team/base");
    fs::create_dir_all(&repository).unwrap();
    std::os::unix::fs::symlink(outside.path(), repository.join("outside")).unwrap();
    std::os::unix::fs::symlink("kustomization.yaml", repository.join("inside")).unwrap();
    let listing = format!(
        "resources: ['{}{}']",
        "../".repeat(20),
        outside.path().display()
    );
    web.commit("team/base", "main", &[("kustomization.yaml", &listing)]);
    let project = Project::new(
        &web,
        &[(
            "app/kustomization.yaml",
            "resources: [github.com/team/base]",
        )],
    );
    project.succeed("sync");
    let is_kept = |name| project.first_cached().join(name).symlink_metadata().is_ok();
    assert_eq!(
        ["inside", "outside", ".git"].map(is_kept),
        [true, false, false]
    );
    project.expect_one("check", &["build-failed", "outside its repository"]);
}

#[test]
#[ignore = "needs helm, git, curl and kustomize"]
fn credentials_are_used_and_reach_neither_the_lock_nor_the_output() {
    let web = Web::start();
    web.publish("private", &chart("db", "1.0.0", &config_map("db")));
    web.root.write("private/map.yaml", config_map("a"));
    web.commit(
        "team/base",
        "main",
        &[
            ("kustomization.yaml", "resources: [b.yaml]"),
            ("b.yaml", &config_map("b")),
        ],
    );
    let url = web.url.replace("://", &format!("://{CREDENTIALS}@"));
    let files = |chart, file, base| {
        let resources = format!(
            "resources: ['{url}/private/{file}?token=hunter2', '{url}/git/team/{base}//?ref=main']"
        );
        (
            depending_on(&[(chart, "1.0.0", &format!("{url}/private"))]),
            resources,
        )
    };
    for ((about, resources), status) in [
        (files("db", "map.yaml", "base"), 0),
        (files("no", "no.yaml", "no"), 2),
    ] {
        let project = Project::new(
            &web,
            &[
                ("app/Chart.yaml", &about),
                ("web/kustomization.yaml", &resources),
            ],
        );
        project
            .files
            .write(".kubeorder.lock", r#"{"version": 1, "sources": []}"#);
        let (sync, check) = (project.run("sync"), project.run("check --format short"));
        let all = [
            sync.stdout,
            sync.stderr,
            check.stdout,
            check.stderr,
            project.lock(),
        ]
        .concat();
        assert!(
            [sync.status, check.status] == [status; 2] && !all.contains("hunter2"),
            "{all}"
        );
        let in_cache = paths_below(&project.home)
            .into_iter()
            .filter(|path| path.starts_with(project.cache()));
        assert!(
            in_cache
                .filter_map(|path| fs::read_to_string(path).ok())
                .all(|text| !text.contains("hunter2"))
        );
    }

    // Those that Helm has stored serve too, by the repository's address and by its name.
    let url = format!("{}/private", web.url);
    for repository in [url.as_str(), "@team"] {
        let project = Project::new(
            &web,
            &[(
                "app/Chart.yaml",
                &depending_on(&[("db", "1.0.0", repository)]),
            )],
        );
        assert_eq!(project.run("sync").status, 2);
        let mut helm = project.at_home(programs::command("helm"));
        succeed(helm.args([
            "repo",
            "add",
            "team",
            &url,
            "--username=reader",
            "--password=hunter2",
        ]));
        project.succeed("sync");
        project.succeed("check");
    }
}

#[test]
#[ignore = "needs helm and git"]
fn a_killed_run_leaves_no_lock_and_the_next_one_clears_up() {
    let web = publishing(&["db"]);
    let project = needing(&web, &["db"]);
    let stalled = web.stall();
    let mut killed = project
        .command("sync")
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    web.wait_for_requests(1);
    killed.kill().and_then(|()| killed.wait()).unwrap();
    let leftovers = || {
        fs::read_dir(project.cache().join("unfinished"))
            .unwrap()
            .flatten()
            .filter(|entry| entry.path().is_dir())
            .count()
    };
    assert_eq!(
        (
            project.files.path().join(".kubeorder.lock").exists(),
            leftovers()
        ),
        (false, 1)
    );

    let run: crate::common::Run = project
        .command("sync")
        .env("KUBEORDER_SYNC_TIMEOUT", "1")
        .output()
        .unwrap()
        .into();
    assert!(
        run.status == 2 && run.stderr.contains("helm was stopped after 1 s"),
        "{}",
        run.stderr
    );
    drop(stalled);
    project.succeed("sync");
    project.succeed("check");
    assert_eq!(leftovers(), 0);
}

#[test]
#[ignore = "needs helm and git"]
fn two_runs_at_once_each_fetch_in_parallel_and_agree() {
    let names = ["cache", "db", "web"];
    let web = publishing(&names);
    let project = needing(&web, &names);
    let stalled = web.stall();
    let start = |_| {
        project
            .command("sync")
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let runs = [0, 1].map(start);
    // Nothing has been answered, so all six fetches are under way at once.
    web.wait_for_requests(2 * names.len());
    drop(stalled);
    for output in runs.map(|run| run.wait_with_output().unwrap()) {
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
    assert_eq!(project.locked("name"), names);
    project.succeed("check");
}
