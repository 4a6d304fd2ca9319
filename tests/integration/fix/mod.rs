//! `kubeorder fix`, run on scratch folders.

mod advice;
#[cfg(unix)]
mod links_and_modes;
mod new_names;
mod support;

use std::fs;

use crate::common::{Folder, Run, snapshot};
use support::*;

#[test]
fn a_new_name_is_in_the_folders_style() {
    for (settings, namespace, renamed) in [
        ("10_cm.yaml", "20_ns.yaml", "05_ns.yaml"),
        ("003-cm.yml", "004-ns.yml", "002-ns.yml"),
        ("00_cm.yaml", "01_ns.yaml", "00_0_ns.yaml"),
        ("2.cm.yaml", "3.ns.yaml", "1.ns.yaml"),
        ("02.yaml", "03.yaml", "01.yaml"),
        ("cm.yaml", "ns.yaml", "00_ns.yaml"),
        ("110_cm.yaml", "99_ns.yaml", "099_ns.yaml"),
        ("app/cm.yaml", "setup/ns.yaml", "00_setup/ns.yaml"),
        ("10_app/cm.yaml", "2_setup/ns.yaml", "02_setup/ns.yaml"),
    ] {
        let folder = Folder::new([(settings, SETTINGS), (namespace, NAMESPACE)]);
        fix(&folder, &["."], 0);
        assert_eq!(names(&folder), [renamed, settings]);
    }
}

#[test]
fn payload_names_are_repaired_and_renumbered() {
    let files = [
        ("0000_50_shop_03_cm.yaml", SETTINGS),
        ("0000_50-shop_04_ns.yaml", NAMESPACE),
    ];
    let folder = Folder::new(files.map(|(name, text)| (name, in_release(text))));
    fix(&folder, &["."], 0);
    assert_eq!(
        names(&folder),
        ["0000_50_shop_02_ns.yaml", "0000_50_shop_03_cm.yaml"]
    );
}

#[test]
fn a_file_joins_another_component_only_to_cure_an_error() {
    let files = [
        ("0000_50_audit_01_cm.yaml", SETTINGS),
        ("0000_50_shop_00_ns.yaml", NAMESPACE),
    ];
    let folder = Folder::new(files.map(|(name, text)| (name, in_release(text))));
    assert!(fix(&folder, &["."], 0).stdout.contains("not fixed"));
    assert_eq!(names(&folder), files.map(|(name, _)| name));

    let pod = "{restartPolicy: Never, containers: [{name: a, image: a}]}";
    let job = format!(
        "apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: a\n  namespace: default\nspec: {{template: {{spec: {pod}}}}}\n"
    );
    folder.write("0000_50_job_01_job.yaml", in_release(&job));
    assert!(fix(&folder, &["."], 0).stdout.contains("review"));
    assert_eq!(
        names(&folder)[1..],
        ["0000_50_shop_00_ns.yaml", "0000_50_shop_01_cm.yaml"]
    );
}

#[test]
fn a_missing_stub_is_written() {
    let files = [
        ("0000_50_shop_01_ns.yaml", NAMESPACE),
        ("0000_50_shop_02_operator.yaml", OPERATOR),
    ];
    let folder =
        Folder::new(files.map(|(name, text)| (name, in_release(text).replace('\n', "\r\n"))));
    assert!(
        fix(&folder, &["."], 0)
            .stdout
            .contains("must now report its status")
    );
    assert!(
        folder
            .read("0000_50_shop_03_clusteroperator.yaml")
            .contains("kind: ClusterOperator\r\n")
    );
}

#[test]
fn encoding_line_ends_and_comments_are_kept() {
    let stored = |text: String| {
        let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>()
    };
    let before = format!(
        "# Licence\n\n# é\n{WIDGET}---\n{SETTINGS}data: {{a: 1}} # one\n---\n# crd\n{CRD}---\n# ns\n{NAMESPACE}"
    );
    let folder = Folder::new([("10_all.yaml", stored(before))]);
    fix(&folder, &["."], 0);
    let rest = format!(
        "# Licence\n\n# é\n{WIDGET}---\n# ns\n{NAMESPACE}---\n{SETTINGS}data: {{a: \"1\"}} # one\n"
    );
    let expected = [
        (
            "05_all-crd.yaml".to_owned(),
            stored(format!("# crd\n{CRD}")),
        ),
        ("10_all.yaml".to_owned(), stored(rest)),
    ];
    assert_eq!(contents(&folder), expected.into());
}

#[test]
fn a_missing_separator_is_added_and_what_it_uncovers_is_fixed() {
    let folder = Folder::new([("a.yaml", format!("{SETTINGS}{NAMESPACE}"))]);
    fix(&folder, &["."], 0);
    assert_eq!(folder.read("a.yaml"), format!("{NAMESPACE}---\n{SETTINGS}"));
}

#[test]
fn json_stays_json() {
    let json = |text| serde_yaml::from_str::<serde_json::Value>(text).unwrap();
    let list = |items: &[&'static str]| {
        let items: Vec<_> = items.iter().copied().map(json).collect();
        format!(
            "{:#}\n",
            serde_json::json!({"apiVersion": "v1", "kind": "List", "items": items})
        )
    };
    let folder = Folder::new([("all.json", list(&[SETTINGS, WIDGET, CRD, NAMESPACE]))]);
    fix(&folder, &["."], 0);
    assert_eq!(folder.read("all-crd.json"), list(&[CRD]));
    assert_eq!(
        folder.read("all.json"),
        list(&[NAMESPACE, SETTINGS, WIDGET])
    );
}

#[test]
fn the_later_of_two_copies_still_wins() {
    let copy = |value| format!("{SETTINGS}data: {{a: {value}}}\n");
    let folder = Folder::new([
        ("0_ns.yaml", NAMESPACE.to_owned()),
        ("10_a.yaml", copy("old")),
        ("9_b.yaml", copy("new")),
    ]);
    assert!(fix(&folder, &["."], 0).stdout.contains("which copy"));
    assert_eq!(names(&folder), ["0_ns.yaml", "10_a.yaml", "9_b.yaml"]);
}

#[test]
fn a_name_that_is_taken_is_left_to_its_owner() {
    let folder = Folder::new([
        ("10_cm.yaml", SETTINGS),
        ("20_ns.yaml", NAMESPACE),
        ("05_ns.yaml/notes.md", "mine"),
    ]);
    fix(&folder, &["."], 0);
    assert_eq!(
        names(&folder),
        ["04_ns.yaml", "05_ns.yaml/notes.md", "10_cm.yaml"]
    );
}

#[test]
fn what_has_no_cure_is_told_and_left_alone() {
    let both = format!("{CRD}---\n{WIDGET}");
    let folder = Folder::new([
        ("a/cm.yaml", SETTINGS),
        ("b/ns.yaml", NAMESPACE),
        ("c/all.yaml", &both),
    ]);
    let before = contents(&folder);
    assert!(
        fix(&folder, &["a", "b"], 1)
            .stdout
            .contains("order of the PATHs")
    );
    assert!(
        fix(&folder, &["c", "--applier", "kubectl"], 1)
            .stdout
            .contains("not fixed: no order")
    );
    assert!(
        fix(&folder, &["c/all.yaml"], 1)
            .stdout
            .contains("a PATH of its own")
    );
    folder.run(&["fix", ".", "--applier", "argocd"]);
    assert_eq!(contents(&folder), before);
    fix(&folder, &["absent"], 2);
}

#[test]
fn standard_input_is_never_edited() {
    let text = format!("{SETTINGS}data: {{a: 1}}\n");
    let folder = Folder::new([("input", &text)]);
    let input = fs::File::open(folder.path().join("input")).unwrap();
    let run = Run::from(folder.command(&["fix", "-"]).stdin(input).output().unwrap());
    assert!(
        run.status == 1 && run.stdout.contains("is not a file"),
        "{}",
        run.stdout
    );
    assert_eq!(
        contents(&folder),
        [("input".to_owned(), text.into_bytes())].into()
    );
}

#[test]
fn the_diff_shows_no_secret_and_no_control_character() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db, namespace: shop}\nstringData: {pin: 8675309, b: hunter2}\n";
    let folder = Folder::new([("a.yaml", format!("{secret}---\n# \u{202e}\n{NAMESPACE}"))]);
    let diff = folder.run(&["fix", "--diff", "."]);
    assert!(
        diff.status == 1 && diff.stdout.contains("+stringData"),
        "{}",
        diff.stdout
    );
    for output in [diff.stdout, fix(&folder, &["."], 0).stdout] {
        assert!(
            !["8675309", "hunter2", "\u{202e}"]
                .iter()
                .any(|text| output.contains(text)),
            "{output}"
        );
    }
}

#[test]
fn it_says_what_it_did_and_who_mentions_an_old_name() {
    let folder = Folder::new([
        (
            "deploy/10_settings.yaml",
            format!("{SETTINGS}data:\n  debug: true\n"),
        ),
        ("deploy/20_namespace.yaml", NAMESPACE.to_owned()),
        ("deploy/30_widgets.yaml", format!("{CRD}---\n{WIDGET}")),
        (
            "Makefile",
            "up:\n\tkubectl apply -f deploy/20_namespace.yaml\n".to_owned(),
        ),
        (
            "README.md",
            "Not other/20_namespace.yaml, 120_namespace.yaml or 20_namespace.yaml.in.\n".to_owned(),
        ),
        (".git/index", "deploy/20_namespace.yaml".to_owned()),
    ]);
    snapshot("fix-diff", &folder.run(&["fix", "--diff", "deploy"]).stdout);
    snapshot("fix", &fix(&folder, &["deploy"], 0).stdout);
}

#[test]
fn with_no_path_every_set_is_repaired() {
    let typed = format!("{NAMESPACE}  labels: {{a: 1}}\n");
    let config = "version: 1\nsets:\n- paths: [common, a]\n- paths: [common, b]\n";
    let both = format!("{CRD}---\n{WIDGET}");
    let files = [
        (".kubeorder.yaml", config),
        ("common/ns.yaml", &typed),
        ("a/w.yaml", &both),
        ("b/w.yaml", &both),
    ];
    let folder = Folder::new(files);
    fix(&folder, &[], 0);
    assert_eq!(
        names(&folder)[1..],
        [
            "a/w-crd.yaml",
            "a/w.yaml",
            "b/w-crd.yaml",
            "b/w.yaml",
            "common/ns.yaml"
        ]
    );
}

#[test]
fn a_rule_that_is_off_is_left_alone() {
    let config = "version: 1\nrules: {namespace-order: \"off\"}\n";
    let folder = Folder::new([
        (".kubeorder.yaml", config),
        ("10_cm.yaml", SETTINGS),
        ("20_ns.yaml", NAMESPACE),
    ]);
    fix(&folder, &["."], 0);
    assert_eq!(names(&folder)[1..], ["10_cm.yaml", "20_ns.yaml"]);
}

#[test]
fn what_the_baseline_accepts_stays_accepted() {
    let typed = format!("{NAMESPACE}  labels: {{a: 1}}\n");
    let folder = Folder::new([("20_ns.yaml", &typed)]);
    folder.run(&[".", "--write-baseline"]);
    folder.write("10_cm.yaml", SETTINGS);
    fix(&folder, &["."], 0);
    assert_eq!(names(&folder)[1..], ["20_ns.yaml", "25_cm.yaml"]);
    assert_eq!(folder.read("20_ns.yaml"), typed);
}

#[test]
fn numbers_get_the_width_that_takes_the_fewest_renames() {
    let files = |names: &[&str]| {
        Folder::new(
            names
                .iter()
                .zip(0..)
                .map(|(name, n)| (name, NAMESPACE.replace("shop", &format!("n{n}")))),
        )
    };
    for (before, after) in [
        (
            ["01-a.yaml", "02-b.yaml", "03-c.yaml", "010-d.yaml"],
            ["01-a.yaml", "02-b.yaml", "03-c.yaml", "10-d.yaml"],
        ),
        (
            ["1-a.yaml", "2-b.yaml", "3-c.yaml", "04-d.yaml"],
            ["1-a.yaml", "2-b.yaml", "3-c.yaml", "4-d.yaml"],
        ),
        (
            ["1-a.yaml", "2-b.yaml", "3-c.yaml", "10-d.yaml"],
            ["01-a.yaml", "02-b.yaml", "03-c.yaml", "10-d.yaml"],
        ),
        (
            ["01-a.yaml", "2-b.yaml", "10-c.yaml", "2024-d.yaml"],
            ["01-a.yaml", "02-b.yaml", "10-c.yaml", "2024-d.yaml"],
        ),
    ] {
        let folder = files(&before);
        fix(&folder, &["."], 0);
        assert_eq!(names(&folder), after);
    }
}

#[test]
fn a_separator_goes_above_the_comments_of_the_new_object() {
    let folder = Folder::new([("a.yaml", format!("{NAMESPACE}\n# The settings\n{SETTINGS}"))]);
    fix(&folder, &["."], 0);
    assert_eq!(
        folder.read("a.yaml"),
        format!("{NAMESPACE}\n---\n# The settings\n{SETTINGS}")
    );
}

#[test]
fn a_separator_whose_place_is_ambiguous_is_not_added() {
    let prices = SETTINGS.replace("settings", "prices");
    let text = format!("{NAMESPACE}---\n{SETTINGS}\n# Prices\ndata:\n  tea: cheap\n{prices}");
    let folder = Folder::new([("a.yaml", &text)]);
    assert!(fix(&folder, &["."], 0).stdout.contains("ambiguous"));
    assert_eq!(folder.read("a.yaml"), text);
}
