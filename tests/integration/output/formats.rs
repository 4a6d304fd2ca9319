//! The formats for CI services, each read back with a parser of its own; completions; man pages.

use crate::common::objects::NAMESPACE;
use crate::common::{Folder, programs, snapshot};
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

const FORMATS: [&str; 5] = ["sarif", "github", "junit", "gitlab", "markdown"];
const SETTINGS: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {annotations: {a: 𝄞}, name: a, namespace: shop}\n";

fn config_map(name: &str, namespace: &str) -> String {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}}).to_string()
}

/// An error with a related place, and a warning.
fn shop() -> Folder {
    let elsewhere = config_map("b", "depot");
    Folder::new([
        ("deploy/a.yaml", SETTINGS),
        ("deploy/b.yaml", NAMESPACE),
        ("deploy/c.json", &elsewhere),
    ])
}

fn report(folder: &Folder, format: &str) -> String {
    folder.run(&[".", "--format", format]).stdout
}

fn parsed(folder: &Folder, format: &str) -> Value {
    serde_json::from_str(&report(folder, format)).unwrap()
}

#[test]
fn each_format_reads_as_recorded() {
    let folder = shop();
    for format in ["github", "junit", "gitlab", "markdown"] {
        snapshot(&format!("format-{format}"), &report(&folder, format));
    }
    snapshot(
        "format-sarif-results",
        &format!("{:#}", parsed(&folder, "sarif")["runs"][0]["results"]),
    );
}

#[test]
fn the_exit_status_is_the_same_in_every_format() {
    let (broken, clean) = (shop(), Folder::new([("a.yaml", NAMESPACE)]));
    for format in FORMATS {
        let statuses = [(&broken, "."), (&clean, "."), (&clean, "absent")];
        assert_eq!(
            statuses.map(|(folder, path)| folder.run(&[path, "--format", format]).status),
            [1, 0, 2]
        );
    }
    assert_eq!(parsed(&clean, "gitlab"), json!([]));
    assert_eq!(parsed(&clean, "sarif")["runs"][0]["results"], json!([]));
    assert_eq!(report(&clean, "junit").matches("<testcase").count(), 1);
}

#[test]
fn sarif_has_the_page_of_each_rule_and_counts_code_points() {
    let folder = shop();
    let run = &parsed(&folder, "sarif")["runs"][0];
    for result in run["results"].as_array().unwrap() {
        let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
        assert_eq!(
            rule["help"]["markdown"],
            folder
                .run(&["explain", result["ruleId"].as_str().unwrap()])
                .stdout
        );
    }
    let before = SETTINGS
        .lines()
        .nth(2)
        .unwrap()
        .split("shop")
        .next()
        .unwrap();
    assert_eq!(run["columnKind"], "unicodeCodePoints");
    assert_eq!(
        run["results"][0]["locations"][0]["physicalLocation"]["region"]["startColumn"],
        before.chars().count() + 1
    );
}

#[test]
fn a_finding_keeps_its_path_and_fingerprint_when_lines_move_and_the_folder_changes() {
    let folder = shop();
    let before = parsed(&folder, "gitlab");
    folder.write(".git/HEAD", "");
    folder.write("deploy/a.yaml", format!("# moved\n{SETTINGS}"));
    let inside = folder
        .command(&[".", "--format", "gitlab"])
        .current_dir(folder.path().join("deploy"))
        .output();
    let after: Value = serde_json::from_slice(&inside.unwrap().stdout).unwrap();
    assert_eq!(
        after[0]["location"],
        json!({"path": "deploy/a.yaml", "lines": {"begin": 4, "end": 4}})
    );
    assert_eq!(after[0]["fingerprint"], before[0]["fingerprint"]);
}

#[test]
fn sarif_keeps_to_githubs_limit_on_locations_and_says_so() {
    let maps: Vec<String> = (0..1_010)
        .map(|number| config_map(&format!("a{number}"), "gone"))
        .collect();
    let result =
        &parsed(&Folder::new([("a.json", maps.join("\n"))]), "sarif")["runs"][0]["results"][0];
    assert_eq!(result["relatedLocations"].as_array().unwrap().len(), 999);
    assert!(
        result["message"]["text"]
            .as_str()
            .unwrap()
            .contains("Left out 10 more locations")
    );
}

#[test]
fn completions_know_the_commands_and_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = Folder::empty().run(&["completions", shell]).stdout;
        assert!(
            script.contains("explain") && script.contains("kubernetes-version"),
            "{shell}"
        );
    }
}

#[test]
fn man_pages_are_printed_or_written() {
    let folder = Folder::new([("taken", "")]);
    assert!(folder.run(&["man"]).stdout.contains(".TH kubeorder 1"));
    assert_eq!(folder.run(&["man", "--into", "man/man1"]).status, 0);
    assert!(
        folder
            .read("man/man1/kubeorder-check.1")
            .contains(r"\-\-format")
    );
    let refused = folder.run(&["man", "--into", "taken"]);
    assert!(refused.status == 2 && refused.stderr.contains("taken"));
}

/// Windows allows no such file names.
#[cfg(unix)]
mod hostile {
    use super::*;

    const FILE: &str = "a,line=9::%0A\n::error::é \"<b>&#?`|\u{1b}[31m.json";
    const VALUE: &str =
        "]]><img src=x> [link](1) {0} @team `` ##[error]\r\n::stop-commands::x\u{1}\u{ffff}";
    const PRINTABLE_FILE: &str = "a,line=9::%0A\\n::error::é \"<b>&#?`|\\u{1b}[31m.json";

    fn folder() -> Folder {
        Folder::new([
            (FILE, config_map(VALUE, "shop")),
            ("b.yaml", NAMESPACE.into()),
        ])
    }

    #[test]
    fn no_format_holds_a_control_character() {
        for format in FORMATS {
            let text = report(&folder(), format);
            assert!(
                text.contains("img src=x") && !text.contains(|c: char| c.is_control() && c != '\n'),
                "{text}"
            );
        }
    }

    #[test]
    fn a_line_break_in_a_file_name_is_escaped_in_the_help() {
        let files = [
            ("10_a\nforged.yaml", SETTINGS),
            ("11_b.yaml", SETTINGS),
            ("9_c\nforged.yaml", NAMESPACE),
        ];
        for (folder, format) in [
            (Folder::new(files), "pretty"),
            (Folder::new(files), "junit"),
        ] {
            let text = report(&folder, format);
            assert!(text.contains("09_c\\nforged.yaml"), "{text}");
            assert!(
                !text
                    .lines()
                    .any(|line| line.trim_start().starts_with("forged")),
                "{text}"
            );
        }
    }

    #[test]
    fn github_gets_one_command_for_each_finding() {
        let text = report(&folder(), "github");
        let lines: Vec<&str> = text.lines().collect();
        let (summary, commands) = lines.split_last().unwrap();
        assert_eq!(
            commands.len(),
            parsed(&folder(), "json")["diagnostics"]
                .as_array()
                .unwrap()
                .len()
        );
        assert!(!summary.starts_with("::"));
        for command in commands {
            let properties: Vec<&str> = command.split("::").nth(1).unwrap().split(',').collect();
            assert!(
                properties[1].starts_with("file=a%2Cline=9%3A%3A%250A%0A%3A%3Aerror"),
                "{command}"
            );
            assert_eq!(properties[2], "line=1");
        }
    }

    #[test]
    fn junit_gains_no_element() {
        let text = report(&folder(), "junit");
        let document = roxmltree::Document::parse(&text).unwrap();
        let failure = document
            .descendants()
            .find(|node| node.has_tag_name("failure"))
            .unwrap();
        assert_eq!(
            failure.parent().unwrap().attribute("file"),
            Some(PRINTABLE_FILE)
        );
        assert!(
            failure.text().unwrap().contains("]]><img src=x>") && failure.children().count() == 1
        );
    }

    #[test]
    fn gitlab_gets_the_exact_path() {
        assert_eq!(parsed(&folder(), "gitlab")[0]["location"]["path"], FILE);
    }

    #[test]
    fn sarif_gains_no_link_and_no_placeholder() {
        let result = &parsed(&folder(), "sarif")["runs"][0]["results"][0];
        let uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
            .as_str()
            .unwrap();
        assert!(
            uri.chars()
                .all(|c| c.is_ascii_alphanumeric() || "%.".contains(c)),
            "{uri}"
        );
        assert_eq!(
            percent_encoding::percent_decode_str(uri)
                .decode_utf8()
                .unwrap(),
            FILE
        );
        assert!(
            result["message"]["text"]
                .as_str()
                .unwrap()
                .contains(r"\[link\](1) {{0}}"),
            "{result}"
        );
    }

    #[test]
    fn markdown_keeps_user_text_in_code_spans() {
        let (text, mut code) = (report(&folder(), "markdown"), String::new());
        for event in Parser::new_ext(&text, Options::all()) {
            match event {
                Event::Code(span) => code.push_str(&span),
                Event::Text(own) => {
                    assert!(
                        own.chars()
                            .all(|c| c.is_ascii_alphanumeric() || " -:.()".contains(c)),
                        "{own}"
                    );
                }
                Event::Start(
                    Tag::Heading { .. } | Tag::Paragraph | Tag::List(_) | Tag::Item | Tag::Strong,
                ) => {}
                other => assert!(matches!(other, Event::End(_)), "{other:?}"),
            }
        }
        assert!(
            code.contains(PRINTABLE_FILE) && code.contains("[link](1) {0} @team ``"),
            "{code}"
        );
    }

    /// The schema as the serde-sarif crate ships it.
    fn sarif_schema() -> Value {
        let manifest =
            "[package]\nname = 'fetch'\nedition = '2024'\n[dependencies]\nserde-sarif = '=0.8.0'\n";
        let project = Folder::new([("Cargo.toml", manifest), ("src/lib.rs", "")]);
        let mut cargo = programs::command(env!("CARGO"));
        let output = cargo
            .args(["metadata", "--format-version=1"])
            .current_dir(project.path())
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
        let package = metadata["packages"]
            .as_array()
            .unwrap()
            .iter()
            .find(|package| package["name"] == "serde-sarif");
        let path = package.unwrap()["manifest_path"]
            .as_str()
            .unwrap()
            .replace("Cargo.toml", "src/schema.json");
        // Its pattern for a language has a stray bracket, which is no valid regex.
        serde_json::from_str(
            &std::fs::read_to_string(path)
                .unwrap()
                .replace("{2}]?$", "{2}$"),
        )
        .unwrap()
    }

    #[test]
    #[ignore = "needs the crate registry"]
    fn sarif_meets_its_schema() {
        let validator = jsonschema::options()
            .should_validate_formats(true)
            .build(&sarif_schema())
            .unwrap();
        let (clean, outside) = (
            Folder::new([("a.yaml", NAMESPACE), ("b.txt", NAMESPACE)]),
            folder(),
        );
        let absolute = clean
            .run(&[outside.path().to_str().unwrap(), "--format", "sarif"])
            .stdout;
        assert!(absolute.contains("\"file:///"));
        for text in [
            report(&shop(), "sarif"),
            report(&outside, "sarif"),
            report(&clean, "sarif"),
            absolute,
        ] {
            let mut log: Value = serde_json::from_str(&text).unwrap();
            validator.validate(&log).unwrap();
            log["runs"][0]["columnKind"] = "bytes".into();
            assert!(!validator.is_valid(&log));
        }
    }
}
