//! What users have stored with a release opens, whole, in every later one.
//!
//! Never write these files again. For a new version of a format, add a folder.
//!
//! | In `released/` | Written by the build of commit |
//! |---|---|
//! | `accepted.json` | 7e8e366 |
//! | The baselines, the lock with its cache, and the snapshot in `4bf7dd8/` | 4bf7dd8, which also read the configs there |
//!
//! The lock's sources were served on loopback, and its addresses were then changed to
//! `example.test`.

use std::path::Path;

use crate::common::Folder;
use serde_json::{Value, json};

const BASELINE: &str = ".kubeorder-baseline.json";
const NONE: [&str; 0] = [];

/// A copy of a folder in `released/`.
fn released(name: &str) -> Folder {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/released")
        .join(name);
    let mut walk = ignore::WalkBuilder::new(&root);
    walk.standard_filters(false)
        .filter_entry(|entry| entry.file_name() != "4bf7dd8");
    let folder = Folder::empty();
    for entry in walk.build() {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            folder.write(
                path.strip_prefix(&root).unwrap(),
                std::fs::read(&path).unwrap(),
            );
        }
    }
    folder
}

/// Each finding, notes too, as "severity rule file:line".
fn findings(folder: &Folder, arguments: &[&str]) -> Vec<String> {
    let mut lines = Vec::new();
    for found in folder.json(arguments)["diagnostics"].as_array().unwrap() {
        let [severity, rule, file] =
            ["severity", "rule", "file"].map(|key| found[key].as_str().unwrap());
        lines.push(format!("{severity} {rule} {file}:{}", found["line"]));
    }
    lines
}

fn baseline(folder: &Folder) -> Value {
    serde_json::from_str(&folder.read(BASELINE)).unwrap()
}

fn entries(folder: &Folder) -> Vec<Value> {
    baseline(folder)["findings"].as_array().unwrap().clone()
}

#[track_caller]
fn assert_all_are_accepted(folder: &Folder, count: usize) {
    assert_eq!(findings(folder, &[]), NONE);
    let run = folder.run(&["--format", "short"]);
    assert!(
        run.status == 0 && run.stdout.contains(&format!("hides {count} findings")),
        "{}{}",
        run.stdout,
        run.stderr
    );
}

#[test]
fn every_finding_that_the_first_release_accepted_is_still_accepted() {
    let folder = released("");
    assert!(findings(&folder, &["--no-baseline"]).len() > 20);
    assert_eq!(findings(&folder, &[]), NONE);

    // The entries of the other folders stay in version 1, within a file of version 2.
    assert_eq!(folder.run(&["flux", "--write-baseline"]).status, 0);
    assert_eq!(findings(&folder, &[]), NONE);
}

#[test]
fn a_refusal_that_the_first_release_accepted_is_new_with_another_value() {
    let folder = released("");
    folder.replace("shop/web.yaml", "app: new", "app: newer");
    assert!(
        folder
            .findings(&[])
            .contains(&"error update-refused shop/web.yaml".to_owned())
    );
}

#[test]
fn a_warning_of_the_first_release_does_not_accept_the_loss_of_a_version_known_to_be_stored() {
    let folder = released("");
    folder.write(
        "cluster/dump.yaml",
        folder.read("cluster/dump.yaml") + "status: {storedVersions: [v1]}\n",
    );
    assert_eq!(
        folder.findings(&[]),
        ["error crd-downgrade base/99_namespace.yaml"]
    );
}

#[test]
fn a_baseline_of_version_1_accepts_all_that_it_did() {
    assert_all_are_accepted(&released("4bf7dd8/baseline"), 33);
}

#[test]
#[ignore = "needs helm, git and kustomize"]
fn a_baseline_of_version_1_accepts_the_findings_of_builds() {
    let folder = released("4bf7dd8/built");
    folder.git("init -q");
    folder.git("remote add origin https://git.example.test/fleet.git");
    assert_all_are_accepted(&folder, 6);

    let of_release = |entries: Vec<Value>| {
        entries
            .into_iter()
            .find(|entry| entry["file"] == "flux/all.yaml")
            .unwrap()
    };
    let before = of_release(entries(&folder));
    folder.run(&["--write-baseline"]);
    assert_all_are_accepted(&folder, 6);
    assert_eq!(of_release(entries(&folder)), before);
}

#[test]
fn a_baseline_of_version_1_does_not_depend_on_the_wording_of_messages() {
    // An entry whose hash is of no message of today's stands for one that has been reworded since.
    let folder = released("4bf7dd8/baseline");
    let mut reworded = entries(&folder);
    for (index, entry) in reworded
        .iter_mut()
        .enumerate()
        .filter(|(_, entry)| entry["object"].is_null())
    {
        entry["fingerprint"] = json!(format!("{index:032x}"));
    }
    folder.write(
        BASELINE,
        json!({"version": 1, "findings": reworded}).to_string(),
    );
    assert_all_are_accepted(&folder, 33);

    folder.write(
        "broken/syntax.yaml",
        folder.read("broken/syntax.yaml") + "---\nthird: 'open\n",
    );
    folder.write("broken/new.yaml", "first: a: b\n");
    assert_eq!(
        folder.findings(&[]),
        [
            "error yaml-syntax broken/new.yaml",
            "error yaml-syntax broken/syntax.yaml"
        ]
    );
}

#[test]
fn a_baseline_of_version_1_hides_nothing_new() {
    for (file, old, new, expected) in [
        (
            "shop/values.yaml",
            "70000",
            "80000",
            "error invalid-value shop/values.yaml:5",
        ),
        (
            "shop/updates.yaml",
            "app: new",
            "app: newer",
            "error update-refused shop/updates.yaml:6",
        ),
        (
            "shop/copies-2.yaml",
            "name: edit",
            "name: admin",
            "error duplicate-object shop/copies-2.yaml:5",
        ),
        // The two copies were accepted while they were the same.
        (
            "shop/copies-2.yaml",
            "app: api",
            "app: other",
            "error duplicate-object shop/copies-2.yaml:27",
        ),
        // The new finding comes before the accepted one, and does not take its entry.
        (
            "broken/keys.yaml",
            "data:\n",
            "data:\n  a: b\n  a: c\n",
            "warning duplicate-key broken/keys.yaml:7",
        ),
        // It was accepted as a note.
        (
            "broken/keys.yaml",
            "red\n  colour: red",
            "red\n  colour: blue",
            "warning duplicate-key broken/keys.yaml:9",
        ),
    ] {
        let folder = released("4bf7dd8/baseline");
        folder.replace(file, old, new);
        assert_eq!(findings(&folder, &[]), [expected]);
    }
}

#[test]
#[ignore = "needs helm"]
fn an_entry_for_a_missing_program_does_not_accept_another_cause() {
    let chart = "apiVersion: v2\nname: a\nversion: 1.0.0\n\
                 dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.example.test'}]\n";
    // The hash is the one that 4bf7dd8 wrote on a machine without Helm.
    let entry = json!({"file": "chart/Chart.yaml", "rule": "unchecked-set", "severity": "error", "count": 1,
                       "fingerprint": "49dc4e9c8444ff52a43a2791b9e7a00a"});
    let folder = Folder::new([("chart/Chart.yaml", chart)]);
    folder.write(
        BASELINE,
        json!({"version": 1, "findings": [entry]}).to_string(),
    );
    assert_eq!(
        folder.findings(&[]),
        ["error unchecked-set chart/Chart.yaml"]
    );
}

/// The first release did not compare this field, so its entry for the refused copy was that of a
/// repeated name.
#[test]
fn a_repeated_name_in_version_1_stands_for_a_refusal_that_was_not_seen() {
    let folder = released("4bf7dd8/baseline");
    let job = "name: export, namespace: shop}\nspec:\n  completions:";
    folder.replace(
        "shop/copies-2.yaml",
        &format!("{job} 1"),
        &format!("{job} 2"),
    );
    let refusal = "error duplicate-object shop/copies-2.yaml:19".to_owned();
    assert!(findings(&folder, &["--no-baseline"]).contains(&refusal));
    assert_eq!(findings(&folder, &[]), NONE);

    // An entry of version 2 stands only for its own finding.
    let folder = released("4bf7dd8/baseline");
    folder.run(&["--write-baseline"]);
    folder.replace(
        "shop/copies-2.yaml",
        &format!("{job} 1"),
        &format!("{job} 2"),
    );
    assert_eq!(findings(&folder, &[]), [refusal]);
}

#[test]
fn writing_a_part_of_a_baseline_keeps_the_other_entries_whole() {
    let folder = released("4bf7dd8/baseline");
    let is_payload = |entry: &Value| entry["file"].as_str().unwrap().starts_with("payload/");
    let mut kept = entries(&folder);
    kept.retain(|entry| !is_payload(entry));
    for entry in &mut kept {
        entry["version"] = json!(1);
    }
    // The second write reads a file that has entries of both versions.
    for _ in 0..2 {
        assert_eq!(folder.run(&["payload", "--write-baseline"]).status, 0);
        let (renewed, others): (Vec<_>, Vec<_>) =
            entries(&folder).into_iter().partition(is_payload);
        assert_eq!((&baseline(&folder)["version"], &others), (&json!(2), &kept));
        assert!(renewed.len() == 3 && renewed.iter().all(|entry| entry["version"].is_null()));
        assert_all_are_accepted(&folder, 33);
    }
    folder.run(&["--write-baseline"]);
    assert!(
        entries(&folder)
            .iter()
            .all(|entry| entry["version"].is_null())
    );
    assert_all_are_accepted(&folder, 33);
}

#[test]
fn version_2_keeps_the_fingerprints_of_findings_with_an_object() {
    let folder = released("4bf7dd8/baseline");
    let before = entries(&folder);
    folder.run(&["--write-baseline"]);
    let mut changed = entries(&folder);
    changed.retain(|entry| !entry["object"].is_null() && !before.contains(entry));
    // Version 1 hashed the password in its `env`.
    assert_eq!(
        changed
            .iter()
            .map(|entry| &entry["object"])
            .collect::<Vec<_>>(),
        ["Deployment worker"]
    );
}

#[test]
fn version_2_tells_findings_without_an_object_apart() {
    let folder = released("4bf7dd8/baseline");
    folder.run(&["--write-baseline"]);
    folder.replace("broken/keys.yaml", "size:", "shape:");
    folder.replace("broken/syntax.yaml", "first: a: b", "other: c: d");
    folder.replace("broken/untyped.yaml", "kind:", "# moved\nkind:");
    let new = [
        "warning duplicate-key broken/keys.yaml:7",
        "error yaml-syntax broken/syntax.yaml:1",
    ];
    assert_eq!(findings(&folder, &[]), new);
}

#[test]
fn no_stored_hash_depends_on_a_secret_value() {
    let stored = |value: &str| {
        let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:";
        let container =
            format!("{{name: a, image: a, env: [{{name: DB_PASSWORD, value: {value}}}]}}");
        let folder = Folder::new([
            ("syntax.yaml", format!("{secret}\n  pin: {value}: x\n")),
            ("alias.yaml", format!("{secret}\n  pin: *pin{value}\n")),
            ("dropped.yaml", format!("{secret} {{}}\n...\n{value}\n")),
            (
                "pod.yaml",
                format!(
                    "apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nspec: {{containers: [{container}]}}\n"
                ),
            ),
        ]);
        let report: Value =
            serde_json::from_str(&folder.run(&[".", "--format", "gitlab"]).stdout).unwrap();
        let printed: Vec<Value> = report
            .as_array()
            .unwrap()
            .iter()
            .map(|found| found["fingerprint"].clone())
            .collect();
        folder.run(&[".", "--write-baseline"]);
        assert_eq!(entries(&folder).len(), 4);
        (folder.read(BASELINE), printed)
    };
    assert_eq!(stored("246801"), stored("13579135"));
}

#[test]
fn a_baseline_or_an_entry_of_a_later_version_is_refused() {
    let folder = released("4bf7dd8/baseline");
    let mut entry = entries(&folder).remove(0);
    entry["version"] = json!(3);
    for later in [
        json!({"version": 3, "findings": {}}),
        json!({"version": 2, "findings": [entry]}),
    ] {
        folder.write(BASELINE, later.to_string());
        let run = folder.run(&[]);
        assert!(
            run.status == 2 && run.stderr.contains("it is of version 3"),
            "{}",
            run.stderr
        );
    }
}

/// The config has `since: HEAD`.
fn configured() -> Folder {
    let folder = released("4bf7dd8/config");
    for command in ["init -q", "add -A", "commit -qm first"] {
        folder.git(command);
    }
    folder
}

#[test]
fn every_key_of_a_config_of_version_1_has_its_effect() {
    let folder = configured();
    // `sound.yaml` has no finding thanks to `after`, `existing`, `placeholders` and `kinds`.
    assert_eq!(
        findings(&folder, &["shop"]),
        [
            "error schema shop/cart.yaml:5",
            "warning missing-reference shop/database.yaml:5",
            "warning removed-api shop/legacy.yaml:2",
            "note deprecated-api shop/legacy.yaml:6",
            "error schema shop/till.yaml:5",
        ]
    );
    assert!(
        folder
            .findings(&["shop", "--no-baseline"])
            .contains(&"error invalid-value shop/accepted.yaml".to_owned())
    );

    let target = |path| {
        let report = folder.json(&[path]);
        ["applier", "platform", "kubernetes_version"]
            .map(|key| report["sets"][0][key].as_str().unwrap().to_owned())
    };
    assert_eq!(target("shop"), ["kubectl", "kubernetes", "1.33"]);
    assert_eq!(target("console"), ["sequential", "openshift", "1.32"]);

    // Its one finding is a warning, which fails the run through `fail-on`.
    let run = folder.run(&["console", "--format", "short"]);
    assert!(
        run.status == 1
            && run
                .stdout
                .contains("nothing here creates Namespace console"),
        "{}",
        run.stdout
    );

    folder.replace(
        "shop/sound.yaml",
        "kind: Role, name: reader",
        "kind: Role, name: reads",
    );
    assert!(
        folder
            .findings(&["shop"])
            .contains(&"error update-refused shop/sound.yaml".to_owned())
    );

    // With a lock, the release of `openshift-version` must be in it.
    folder.write(".kubeorder.lock", r#"{"version": 1, "sources": []}"#);
    assert!(
        folder
            .run(&["console"])
            .stdout
            .contains("openshift/api 4.19")
    );
}

#[test]
#[ignore = "needs helm"]
fn the_keys_for_charts_have_their_effect() {
    let shown = configured().run(&["--format", "short"]).stdout;
    assert!(
        shown.contains("ConfigMap till_large") && shown.contains("ConfigMap everywhere_small"),
        "{shown}"
    );
}

#[test]
fn a_lock_of_version_1_provides_its_schemas() {
    let mut found = findings(&released("4bf7dd8/lock"), &["custom"]);
    found.retain(|found| !found.contains("unknown-kind"));
    assert_eq!(
        found,
        [
            "warning schema custom/cart.yaml:5",
            "error schema custom/console.yaml:5"
        ]
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_lock_of_version_1_provides_its_chart_its_base_and_its_file() {
    let run = released("4bf7dd8/lock").run(&["--format", "short"]);
    assert_eq!(run.status, 1, "{}", run.stderr);
    for name in ["From_Chart", "From_Base", "From_File"] {
        assert!(
            run.stdout
                .contains(&format!("\"{name}\" is not a valid DNS name")),
            "{}",
            run.stdout
        );
    }
}

#[test]
fn a_snapshot_of_version_1_provides_all_that_it_holds() {
    let folder = released("4bf7dd8/snapshot");
    let arguments = ["app", "--existing", "cluster.yaml"];
    assert_eq!(
        findings(&folder, &arguments),
        [
            "warning webhook-backend app/account.yaml:4",
            "error schema app/cart.yaml:5",
            "error admission app/claim.yaml:5",
            "error pod-security app/pod.yaml:5",
        ]
    );
    let set = &folder.json(&arguments)["sets"][0];
    assert_eq!(
        [&set["kubernetes_version"], &set["platform"]],
        ["1.32", "openshift"]
    );
    let unmet = findings(&folder, &["app"])
        .into_iter()
        .filter(|found| found.contains("app/provided.yaml"));
    assert_eq!(unmet.count(), 5);
}

#[test]
fn a_refused_update_is_silenced_only_under_its_own_name() {
    let folder = released("4bf7dd8/baseline");
    let is_reported = || {
        folder
            .findings(&["--no-baseline"])
            .contains(&"error update-refused shop/updates.yaml".to_owned())
    };
    folder.write(
        ".kubeorder.yaml",
        folder.read(".kubeorder.yaml") + "rules: {duplicate-object: off}\n",
    );
    folder.replace(
        "shop/updates.yaml",
        "  selector:",
        "  # kubeorder: ignore[duplicate-object]\n  selector:",
    );
    assert!(is_reported());
    folder.replace("shop/updates.yaml", "duplicate-object", "update-refused");
    assert!(!is_reported());
}
