//! `fix` breaks no link, and heeds the modes of files and folders.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::support::*;
use crate::common::Folder;

fn set_mode(folder: &Folder, name: &str, mode: u32) {
    fs::set_permissions(folder.path().join(name), fs::Permissions::from_mode(mode)).unwrap();
}

fn link(folder: &Folder, name: &str, target: &str) {
    let link = folder.path().join(name);
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    symlink(target, link).unwrap();
}

fn unquoted() -> String {
    format!("{NAMESPACE}  labels: {{a: 1}}\n")
}

#[test]
fn both_parts_of_a_split_file_keep_its_mode() {
    let folder = Folder::new([("a.yaml", format!("{CRD}---\n{WIDGET}"))]);
    fs::set_permissions(
        folder.path().join("a.yaml"),
        fs::Permissions::from_mode(0o640),
    )
    .unwrap();
    fix(&folder, &["."], 0);
    for name in ["a-crd.yaml", "a.yaml"] {
        assert_eq!(
            fs::metadata(folder.path().join(name))
                .unwrap()
                .permissions()
                .mode()
                & 0o777,
            0o640
        );
    }
}

#[test]
fn a_link_is_renamed_and_never_written_through() {
    let text = format!("{NAMESPACE}  labels: {{a: 1}}\n");
    let folder = Folder::new([("set/10_cm.yaml", SETTINGS), ("ns.yaml", &text)]);
    symlink("../ns.yaml", folder.path().join("set/20_ns.yaml")).unwrap();
    assert!(fix(&folder, &["set"], 1).stdout.contains("symbolic link"));
    assert!(folder.path().join("set/05_ns.yaml").is_symlink());
    assert_eq!(folder.read("ns.yaml"), text);
}

#[test]
fn the_target_of_a_link_keeps_its_name() {
    let folder = Folder::new([("10_cm.yaml", SETTINGS), ("20_ns.yaml", NAMESPACE)]);
    symlink("20_ns.yaml", folder.path().join("30_again.yaml")).unwrap();
    fix(&folder, &["."], 0);
    assert_eq!(
        names(&folder),
        ["20_ns.yaml", "25_cm.yaml", "30_again.yaml"]
    );
}

#[test]
fn a_link_from_outside_the_set_is_not_left_dangling() {
    for (name, target) in [
        ("staging/ns.yaml", "../deploy/20_ns.yaml"),
        ("docs/.hidden/namespace.txt", "../../deploy/./20_ns.yaml"),
        ("shortcut", "current/20_ns.yaml"),
    ] {
        for arguments in [&["deploy"][..], &[]] {
            let folder = Folder::new([
                ("deploy/10_cm.yaml", SETTINGS),
                ("deploy/20_ns.yaml", NAMESPACE),
            ]);
            link(&folder, "current", "deploy");
            link(&folder, name, target);
            fix(&folder, arguments, 0);
            assert_eq!(folder.read(name), NAMESPACE);
            assert_eq!(folder.read("deploy/25_cm.yaml"), SETTINGS);
        }
    }
}

#[test]
fn a_folder_is_renamed_only_if_no_link_spells_its_name() {
    let files = [
        ("set/app/cm.yaml", SETTINGS),
        ("set/setup/ns.yaml", NAMESPACE),
    ];
    let folder = Folder::new(files);
    link(&folder, "set/setup/ns.link", "ns.yaml");
    fix(&folder, &["set"], 0);
    assert_eq!(folder.read("set/00_setup/ns.link"), NAMESPACE);

    let folder = Folder::new(files);
    link(&folder, "ns.link", "set/setup/ns.yaml");
    fix(&folder, &["set"], 0);
    assert_eq!(
        names(&folder),
        ["ns.link", "set/setup/ns.yaml", "set/zz_app/cm.yaml"]
    );
}

#[test]
fn a_dangling_link_does_not_come_to_lead_to_a_renamed_file() {
    let folder = Folder::new([("set/10_cm.yaml", SETTINGS), ("set/20_ns.yaml", NAMESPACE)]);
    link(&folder, "old", "set/05_ns.yaml");
    fix(&folder, &["set"], 0);
    assert_eq!(names(&folder), ["set/04_ns.yaml", "set/10_cm.yaml"]);
}

#[test]
fn the_target_of_a_link_is_not_split() {
    let both = format!("{CRD}---\n{WIDGET}");
    let folder = Folder::new([("set/all.yaml", &both)]);
    link(&folder, "other/all.yaml", "../set/all.yaml");
    assert!(
        fix(&folder, &["set"], 1)
            .stdout
            .contains("other/all.yaml leads")
    );
    assert_eq!(folder.read("other/all.yaml"), both);
}

#[test]
fn a_set_that_is_fixed_through_a_link_is_reported_as_fixed() {
    let folder = Folder::new([("original/ns.yaml", unquoted())]);
    link(&folder, "copy/ns.yaml", "../original/ns.yaml");
    assert!(
        fix(&folder, &[], 0)
            .stdout
            .contains("Made 1 change.\nNo problems")
    );
}

#[test]
fn a_folder_that_is_two_sets_through_a_link_is_repaired_once() {
    let config = "version: 1\nsets: [{paths: [v2]}, {paths: [current]}]\n";
    let folder = Folder::new([
        ("v2/10_cm.yaml", SETTINGS),
        ("v2/20_ns.yaml", NAMESPACE),
        (".kubeorder.yaml", config),
    ]);
    link(&folder, "current", "v2");
    assert!(fix(&folder, &[], 0).stdout.contains("Made 1 change."));
}

#[test]
fn a_file_with_another_hard_link_is_not_edited() {
    let folder = Folder::new([("set/ns.yaml", unquoted())]);
    fs::hard_link(
        folder.path().join("set/ns.yaml"),
        folder.path().join("twin"),
    )
    .unwrap();
    assert!(
        fix(&folder, &["set"], 1)
            .stdout
            .contains("another hard link")
    );
    assert_eq!(folder.read("set/ns.yaml"), unquoted());
}

#[test]
fn a_read_only_file_is_not_edited() {
    let folder = Folder::new([
        ("ns.yaml", unquoted()),
        ("w.yaml", format!("{CRD}---\n{WIDGET}")),
    ]);
    for name in ["ns.yaml", "w.yaml"] {
        set_mode(&folder, name, 0o444);
    }
    let before = contents(&folder);
    let output = fix(&folder, &["."], 1).stdout;
    assert!(
        output.contains("ns.yaml is read-only") && output.contains("w.yaml is read-only"),
        "{output}"
    );
    assert_eq!(contents(&folder), before);
}

#[test]
fn nothing_changes_in_a_read_only_folder() {
    let folder = Folder::new([
        ("set/10_cm.yaml", SETTINGS),
        ("set/20_ns.yaml", &unquoted()),
    ]);
    set_mode(&folder, "set", 0o555);
    let before = contents(&folder);
    assert_eq!(
        fix(&folder, &["set"], 1)
            .stdout
            .matches("is in a read-only folder")
            .count(),
        2
    );
    assert_eq!(contents(&folder), before);
    set_mode(&folder, "set", 0o755);
}
