//! Every rule's page is its test: the bad example draws the rule, and the good one draws nothing.

use std::fmt::Write;

use crate::common::Folder;

fn rule_names() -> Vec<String> {
    let list = Folder::empty().run(&["explain"]).stdout;
    list.lines()
        .map(|line| line.split(' ').next().unwrap().to_owned())
        .collect()
}

/// The findings on the files of one section. The first line of each block is a comment that names
/// its file.
fn run_example(page: &str, heading: &str) -> Vec<String> {
    let section = page
        .split("\n## ")
        .find(|section| section.starts_with(heading))
        .unwrap();
    let blocks = section
        .split("```yaml\n# ")
        .skip(1)
        .map(|block| block.split("```").next().unwrap());
    let folder = Folder::new(blocks.map(|block| block.split_once('\n').unwrap()));
    let flags = section
        .split_once("Run with `")
        .map_or("", |(_, rest)| rest.split('`').next().unwrap());
    let mut arguments: Vec<&str> = flags.split_whitespace().collect();
    let names_path = flags.ends_with(".yaml") || flags.starts_with(char::is_alphabetic);
    if !names_path {
        arguments.push(".");
    }
    let report = folder.json(&arguments);
    let found = report["diagnostics"].as_array().unwrap().iter();
    found
        .map(|found| format!("{} {}", found["rule"].as_str().unwrap(), found["message"]))
        .collect()
}

const NEED_PROGRAMS: [&str; 6] = [
    "build-failed",
    "unchecked-change",
    "unchecked-set",
    "unlisted-file",
    "unread-value",
    "unset-variable",
];

#[test]
fn examples_do_what_their_pages_say() {
    check_pages(
        rule_names()
            .into_iter()
            .filter(|rule| !NEED_PROGRAMS.contains(&rule.as_str())),
    );
}

#[test]
#[ignore = "needs kustomize and helm"]
fn the_examples_that_are_built_do_too() {
    check_pages(NEED_PROGRAMS.map(str::to_owned));
}

fn check_pages(rules: impl IntoIterator<Item = String>) {
    let mut faults = Vec::new();
    for rule in rules {
        let page = Folder::empty().run(&["explain", &rule]).stdout;
        if !page.starts_with(&format!("# {rule}\n\n")) || !page.contains("\n## Why\n") {
            faults.push(format!("{rule}: the page is not whole"));
            continue;
        }
        let (bad, good) = (run_example(&page, "Bad"), run_example(&page, "Good"));
        if !bad
            .iter()
            .any(|found| found.starts_with(&format!("{rule} ")))
            || !good.is_empty()
        {
            faults.push(format!("{rule}: bad drew {bad:?}, good drew {good:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Run with `UPDATE_DOCS=1` to write the index again.
#[test]
fn the_index_lists_every_page() {
    let mut index =
        "# Rules\n\n`kubeorder explain RULE` shows the same pages.\n\n| Rule | Finds |\n|---|---|\n".to_owned();
    for line in Folder::empty().run(&["explain"]).stdout.lines() {
        let (rule, summary) = line.split_once(' ').unwrap();
        writeln!(index, "| [`{rule}`]({rule}.md) | {} |", summary.trim()).unwrap();
    }
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/rules");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(folder.join("README.md"), &index).unwrap();
    }
    assert_eq!(
        std::fs::read_to_string(folder.join("README.md")).unwrap(),
        index
    );
    assert_eq!(
        std::fs::read_dir(folder).unwrap().count(),
        rule_names().len() + 1
    );
}
