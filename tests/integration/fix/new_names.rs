//! Under its new name, a file is treated as before by git, SOPS and the config.

use super::support::*;
use crate::common::Folder;

fn repository<const N: usize>(files: [(&str, &str); N]) -> Folder {
    let folder = Folder::new(files);
    folder.git("init --quiet");
    folder
}

/// The names of the files in the folder `set`.
fn in_set(folder: &Folder) -> Vec<String> {
    names(folder)
        .iter()
        .filter_map(|name| name.strip_prefix("set/"))
        .map(str::to_owned)
        .collect()
}

/// Repairs a Namespace that comes after its ConfigMap, with `rules` in the file `rules_file`.
fn names_under(folder: &Folder, rules_file: &str, rules: &str) -> Vec<String> {
    folder.write(rules_file, rules);
    folder.write("set/10_cm.yaml", SETTINGS);
    folder.write("set/private-ns.yaml", NAMESPACE);
    fix(folder, &["set"], 0);
    in_set(folder)
}

const NAMESPACE_STAYS: [&str; 2] = ["private-ns.yaml", "zz_cm.yaml"];
const NAMESPACE_MOVES: [&str; 2] = ["05_private-ns.yaml", "10_cm.yaml"];
const NEXT_NUMBER: [&str; 2] = ["04_private-ns.yaml", "10_cm.yaml"];

#[test]
fn a_new_name_is_treated_alike_by_the_config() {
    for (config, expected) in [
        ("exclude: ['05_*']", NEXT_NUMBER),
        ("exclude: ['0*', '1?_*-ns.yaml']", NAMESPACE_STAYS),
        (
            "overrides: [{paths: ['05_*'], rules: {duplicate-key: 'off'}}]",
            NEXT_NUMBER,
        ),
        (
            "overrides: [{paths: ['private-*'], rules: {duplicate-key: 'off'}}]",
            NAMESPACE_STAYS,
        ),
        (
            "overrides: [{paths: [set], rules: {duplicate-key: 'off'}}]",
            NAMESPACE_MOVES,
        ),
        ("sets: [{paths: [set/private-ns.yaml]}]", NAMESPACE_STAYS),
    ] {
        let config = format!("version: 1\n{config}\n");
        assert_eq!(
            names_under(&Folder::empty(), ".kubeorder.yaml", &config),
            expected,
            "{config}"
        );
    }
}

#[test]
fn a_new_name_keeps_its_sops_rule() {
    let rules =
        |pattern| format!("creation_rules:\n- {{path_regex: '{pattern}', age: a}}\n- {{age: b}}\n");
    assert_eq!(
        names_under(&Folder::empty(), ".sops.yaml", &rules("^set/private-")),
        NAMESPACE_STAYS
    );
    assert_eq!(
        names_under(&Folder::empty(), ".sops.yaml", &rules("private-")),
        NAMESPACE_MOVES
    );
}

#[test]
fn a_file_that_a_kustomization_lists_keeps_its_name() {
    let kustomization = "resources: [../set/private-ns.yaml]\n";
    assert_eq!(
        names_under(
            &Folder::empty(),
            "overlay/kustomization.yaml",
            kustomization
        ),
        NAMESPACE_STAYS
    );
}

#[test]
fn an_excluded_file_stays_excluded_when_folders_are_reordered() {
    let config = "version: 1\nexclude: [set/setup/draft.yaml]\n";
    let files = [
        ("set/app/cm.yaml", SETTINGS),
        ("set/setup/ns.yaml", NAMESPACE),
        ("set/setup/draft.yaml", "kind: ["),
    ];
    let folder = Folder::new(files.into_iter().chain([(".kubeorder.yaml", config)]));
    fix(&folder, &["set"], 0);
    assert_eq!(
        in_set(&folder),
        ["setup/draft.yaml", "setup/ns.yaml", "zz_app/cm.yaml"]
    );
}

#[test]
fn the_file_that_holds_a_folder_back_is_named() {
    let config = "version: 1\nexclude: [set/app/draft.txt, set/setup/draft.txt]\n";
    let folder = Folder::new([
        ("set/app/cm.yaml", SETTINGS),
        ("set/setup/ns.yaml", NAMESPACE),
        (".kubeorder.yaml", config),
    ]);
    for name in ["set/app/draft.txt", "set/setup/draft.txt"] {
        folder.write(name, "notes");
    }
    assert!(
        fix(&folder, &["set"], 1)
            .stdout
            .contains("set/setup holds draft.txt, which cannot become")
    );
}

#[test]
fn no_new_file_is_excluded() {
    let config = "version: 1\nexclude: ['*-crd.yaml', '*clusteroperator.yaml']\n";
    let folder = Folder::new([
        (".kubeorder.yaml", config.to_owned()),
        ("split/all.yaml", format!("{CRD}---\n{WIDGET}")),
        ("stub/0000_50_shop_01_ns.yaml", in_release(NAMESPACE)),
        ("stub/0000_50_shop_02_operator.yaml", in_release(OPERATOR)),
    ]);
    let before = contents(&folder);
    assert_eq!(fix(&folder, &[], 1).stdout.matches("not fixed").count(), 2);
    assert_eq!(contents(&folder), before);
}

#[test]
fn numbers_get_another_width_if_the_best_is_excluded() {
    let config = "version: 1\nexclude: ['10-*']\n";
    let files = ["01-a", "02-b", "010-c"]
        .map(|name| (format!("set/{name}.yaml"), NAMESPACE.replace("shop", name)));
    let folder = Folder::new(files);
    folder.write(".kubeorder.yaml", config);
    fix(&folder, &["set"], 0);
    assert_eq!(in_set(&folder), ["001-a.yaml", "002-b.yaml", "010-c.yaml"]);
}

#[test]
fn an_accepted_finding_is_not_split_off_into_a_file_that_the_baseline_does_not_know() {
    let crd = CRD.replace("metadata:\n", "metadata:\n  labels: {a: 1}\n");
    let folder = Folder::new([("all.yaml", &crd)]);
    folder.run(&[".", "--write-baseline"]);
    folder.write("all.yaml", format!("{crd}---\n{WIDGET}"));
    assert!(
        fix(&folder, &["."], 1)
            .stdout
            .contains("has findings in the baseline")
    );
    assert_eq!(names(&folder)[1..], ["all.yaml"]);
}

#[test]
#[ignore = "needs git"]
fn a_new_name_is_treated_alike_by_git() {
    for (file, rules, expected) in [
        (".gitignore", "private-*.yaml", NAMESPACE_STAYS),
        ("set/.gitignore", "/private-ns.yaml", NAMESPACE_STAYS),
        (".git/info/exclude", "private-*", NAMESPACE_STAYS),
        (".gitignore", "*private*", NAMESPACE_MOVES),
        (".gitignore", "05_*", NEXT_NUMBER),
        (".gitignore", "05_*\n!*-ns.yaml", NAMESPACE_MOVES),
        (
            ".gitattributes",
            "private-* filter=git-crypt diff=git-crypt",
            NAMESPACE_STAYS,
        ),
        (".gitattributes", "05_* export-ignore", NEXT_NUMBER),
        (".gitattributes", "*.yaml text eol=lf", NAMESPACE_MOVES),
    ] {
        let mut names = names_under(&repository([]), file, rules);
        names.retain(|name| name != ".gitignore");
        assert_eq!(names, expected, "{file}: {rules}");
    }
}

#[test]
#[ignore = "needs git"]
fn a_file_that_is_tracked_despite_a_pattern_stays_in_git() {
    let folder = repository([
        (".gitignore", "*ns.yaml"),
        ("set/10_cm.yaml", SETTINGS),
        ("set/20_ns.yaml", NAMESPACE),
    ]);
    folder.git("add --force set");
    fix(&folder, &["set"], 0);
    folder.git("add --all");
    assert_eq!(
        folder.git("ls-files set"),
        "set/20_ns.yaml\nset/25_cm.yaml\n"
    );
}

#[test]
#[ignore = "needs git"]
fn an_ignored_file_of_any_sort_stays_ignored_when_folders_are_reordered() {
    let folder = repository([
        (".gitignore", "/set/setup/keys/"),
        ("set/app/cm.yaml", SETTINGS),
        ("set/setup/ns.yaml", NAMESPACE),
        ("set/setup/keys/tls.key", "private"),
    ]);
    fix(&folder, &["set"], 0);
    folder.git("add --all");
    assert_eq!(
        folder.git("ls-files set"),
        "set/setup/ns.yaml\nset/zz_app/cm.yaml\n"
    );
}

#[test]
#[ignore = "needs git"]
fn what_is_split_off_an_ignored_file_is_ignored_too() {
    let both = format!("{CRD}---\n{WIDGET}");
    let folder = repository([(".gitignore", "local.yaml"), ("set/local.yaml", &both)]);
    assert!(
        fix(&folder, &["set"], 1)
            .stdout
            .contains("git would no longer ignore")
    );
    assert_eq!(in_set(&folder), ["local.yaml"]);

    folder.write(".gitignore", "local*");
    fix(&folder, &["set"], 0);
    assert_eq!(in_set(&folder), ["local-crd.yaml", "local.yaml"]);
}

#[test]
fn nothing_is_renamed_in_a_repository_when_git_cannot_be_asked() {
    let files = [
        (".git/HEAD", "ref: refs/heads/main\n"),
        ("set/10_cm.yaml", SETTINGS),
        ("set/20_ns.yaml", NAMESPACE),
    ];
    let folder = Folder::new(files);
    let run = crate::common::Run::from(
        folder
            .command(&["fix", "set"])
            .env("PATH", "/absent")
            .output()
            .unwrap(),
    );
    assert!(
        run.status == 1 && run.stdout.contains("git could not say"),
        "{}",
        run.stdout
    );
    assert_eq!(in_set(&folder), ["10_cm.yaml", "20_ns.yaml"]);
}
