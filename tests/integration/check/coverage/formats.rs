//! The account in each format.

use crate::common::gitops::{repository, settings};
use crate::common::objects::{broken_service, chart};

#[test]
fn every_format_names_what_was_not_checked_and_why() {
    let folder = repository(&[
        ("deploy/settings.yaml", &settings("a")),
        ("monitoring/main.jsonnet", "{}"),
        ("testdata/till.yaml", &broken_service("till")),
    ]);
    for format in [
        "pretty", "short", "json", "sarif", "github", "junit", "gitlab", "markdown",
    ] {
        let run = folder.run(&["--format", format]);
        assert_eq!(run.status, 0, "{format}: {}", run.stderr);
        for words in [
            "monitoring/main.jsonnet",
            "Jsonnet that no Application points at is not evaluated",
            "testdata",
            "test data",
        ] {
            assert!(
                run.stdout.contains(words),
                "{format} lacks `{words}`:\n{}",
                run.stdout
            );
        }
    }
}

#[test]
#[cfg(unix)]
fn a_name_in_the_account_starts_no_line() {
    let folder = repository(&[
        ("deploy/settings.yaml", &settings("a")),
        ("x\n::error::boom.jsonnet", "{}"),
    ]);
    for arguments in [
        &["--format=pretty"],
        &["--format=short"],
        &["--format=github"],
        &["--list-sets"],
    ] {
        let shown = folder.run(arguments).stdout;
        assert!(
            shown.contains("boom") && !shown.contains("\n::error::boom"),
            "{shown}"
        );
    }
}

#[test]
#[ignore = "needs helm"]
fn a_name_on_standard_error_starts_no_line() {
    let dependency =
        r#"{name: "x\n::error::boom", version: 1.0.0, repository: "https://charts.example.com"}"#;
    let folder = repository(&[(
        "kiln/Chart.yaml",
        &format!("{}dependencies: [{dependency}]\n", chart("kiln")),
    )]);
    for format in ["github", "short", "json"] {
        let run = folder.run(&["--format", format]);
        let all = format!("\n{}\n{}", run.stdout, run.stderr);
        assert!(
            run.status == 2 && all.contains("boom") && !all.contains("\n::error::boom"),
            "{all}"
        );
    }
}
