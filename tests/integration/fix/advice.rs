//! The name in the help of a finding is the one that `fix` picks.

use super::support::*;
use crate::common::Folder;
use crate::common::editor::Editor;

fn helps(folder: &Folder) -> Vec<String> {
    let report = folder.json(&["."]);
    report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found["help"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn the_help_takes_the_other_findings_into_account() {
    let (both, bank) = (
        format!("{SETTINGS}---\n{}", SETTINGS.replace("shop", "bank")),
        NAMESPACE.replace("shop", "bank"),
    );
    let folder = Folder::new([
        ("10_cm.yaml", both.as_str()),
        ("20_shop.yaml", NAMESPACE),
        ("30_bank.yaml", &bank),
    ]);
    assert_eq!(
        helps(&folder),
        [
            "rename 10_cm.yaml to 35_cm.yaml, so that it sorts after 20_shop.yaml",
            "rename 10_cm.yaml to 35_cm.yaml, so that it sorts after 30_bank.yaml"
        ]
    );
    fix(&folder, &["."], 0);
    assert_eq!(
        names(&folder),
        ["20_shop.yaml", "30_bank.yaml", "35_cm.yaml"]
    );
}

#[test]
fn the_help_avoids_a_name_that_is_taken_or_excluded() {
    let files = [
        ("10_cm.yaml", SETTINGS),
        ("20_ns.yaml", NAMESPACE),
        ("05_ns.yaml/notes.md", "mine"),
    ];
    let folder = Folder::new(files);
    folder.write(".kubeorder.yaml", "version: 1\nexclude: ['04_*']\n");
    assert_eq!(
        helps(&folder),
        ["rename 20_ns.yaml to 06_ns.yaml, so that it sorts before 10_cm.yaml"]
    );
    fix(&folder, &["."], 0);
    assert_eq!(folder.read("06_ns.yaml"), NAMESPACE);
}

#[test]
fn the_help_names_no_name_where_fix_would_rename_nothing() {
    let config = "version: 1\noverrides: [{paths: [10_cm.yaml, 20_ns.yaml], rules: {duplicate-key: 'off'}}]\n";
    let folder = Folder::new([
        ("10_cm.yaml", SETTINGS),
        ("20_ns.yaml", NAMESPACE),
        (".kubeorder.yaml", config),
    ]);
    assert_eq!(
        helps(&folder),
        ["rename 20_ns.yaml so that it is applied before 10_cm.yaml"]
    );
    assert!(
        fix(&folder, &["."], 1)
            .stdout
            .contains("`overrides` in the config")
    );
}

#[test]
fn the_help_for_mixed_widths_lists_the_renames_that_fix_makes() {
    let folder = |names: [&str; 3]| {
        Folder::new(names.map(|name| (format!("{name}.yaml"), NAMESPACE.replace("shop", name))))
    };
    let reason = "names sort as text, so numbers need one width";
    assert_eq!(
        helps(&folder(["01-a", "02-b", "010-c"])),
        [format!("{reason}: rename 010-c.yaml to 10-c.yaml")]
    );
    assert_eq!(
        helps(&folder(["1-a", "2-b", "10-c"])),
        [format!(
            "{reason}: rename these:\n  1-a.yaml → 01-a.yaml\n  2-b.yaml → 02-b.yaml"
        )]
    );
}

#[test]
fn the_help_for_a_malformed_payload_name_has_its_final_number() {
    let files = [
        ("0000_50_shop_03_cm.yaml", SETTINGS),
        ("0000_50-shop_04_ns.yaml", NAMESPACE),
    ];
    let folder = Folder::new(files.map(|(name, text)| (name, in_release(text))));
    let helps = helps(&folder).concat();
    assert!(
        helps.contains("to 0000_50_shop_02_ns.yaml") && !helps.contains("0000_50_shop_04_ns.yaml"),
        "{helps}"
    );
}

#[test]
fn the_editor_shows_the_same_name_and_its_quick_fix_takes_it() {
    let (both, bank) = (
        format!("{SETTINGS}---\n{}", SETTINGS.replace("shop", "bank")),
        NAMESPACE.replace("shop", "bank"),
    );
    let folder = Folder::new([
        ("10_cm.yaml", both.as_str()),
        ("20_shop.yaml", NAMESPACE),
        ("30_bank.yaml", &bank),
    ]);
    let mut editor = Editor::start(&folder);
    editor.open("10_cm.yaml");
    editor.findings();
    let published = format!("{:?}", editor.heard_of("textDocument/publishDiagnostics"));
    assert!(
        published.contains("rename 10_cm.yaml to 35_cm.yaml"),
        "{published}"
    );
    assert_eq!(
        editor.ask("codeAction", "10_cm.yaml", 4, 0)[0]["title"],
        "Rename 10_cm.yaml to 35_cm.yaml"
    );
}
