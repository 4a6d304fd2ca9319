//! What a user sees: output, exit status, and answers to bad input.

use std::io::Write;
use std::process::Stdio;

use crate::common::objects::*;
use crate::common::{Folder, Run, programs, snapshot};

fn example(arguments: &[&str]) -> Run {
    Folder::empty()
        .command(arguments)
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap()
        .into()
}

#[test]
fn the_example_in_each_format() {
    for format in ["pretty", "short", "json"] {
        let run = example(&[
            "--format",
            format,
            "--kubernetes-version",
            "1.34",
            "examples/shop",
        ]);
        assert_eq!(run.status, 1);
        snapshot(&format!("example-{format}"), &run.stdout);
    }
    assert_eq!(example(&["check", "examples/shop-fixed"]).status, 0);
}

#[test]
fn syntax_errors_name_their_cause() {
    let head = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n";
    let folder = Folder::new([
        (
            "conflict.yaml",
            format!("{head}<<<<<<< ours\ndata: {{}}\n=======\n>>>>>>> theirs\n"),
        ),
        (
            "json.json",
            "{\"kind\": \"ConfigMap\"\n \"data\": {}}".to_owned(),
        ),
        ("quote.yaml", format!("{head}data:\n  a: \"open\n  b: c\n")),
        (
            "run-together.yaml",
            format!("{head}{}", head.replace("ConfigMap", "Namespace")),
        ),
        ("tab.yaml", format!("{head}data:\n\ta: b\n")),
        (
            "template.yaml",
            format!("{head}data:\n  a: {{{{ .Values.a }}}}\n"),
        ),
    ]);
    snapshot("syntax-errors", &folder.run(&["."]).stdout);
}

#[test]
fn a_missing_stub_is_shown_in_the_help() {
    let folder = Folder::new([(
        "0000_50_shop_04_operator.yaml",
        released(namespace("shop") + &deployment("shop-operator", "", ""), ""),
    )]);
    snapshot(
        "missing-stub",
        folder.json(&["."])["diagnostics"][0]["help"]
            .as_str()
            .unwrap(),
    );
}

#[test]
fn a_run_that_cannot_be_done_exits_2_with_the_reason() {
    let folder = Folder::new([
        ("empty/notes.md", "notes"),
        ("values/values.yaml", "replicas: 2"),
        ("ns.yaml", &namespace("a")),
        ("config.yaml", "{version: 1, exclude: [values]}"),
    ]);
    for (arguments, reason) in [
        (&["nowhere"][..], "cannot read nowhere: "),
        (&["empty"], "no manifests in empty: found no .yaml"),
        (
            &["values"],
            "no manifests in values: no document has an apiVersion",
        ),
        (
            &["ns.yaml", "--existing", "nowhere"],
            "cannot read nowhere: ",
        ),
        (
            &["ns.yaml", "--kubernetes-version", "1.12"],
            "the bundled versions are 1.29, 1.30",
        ),
        (
            &["ns.yaml", "--values", "values/values.yaml"],
            "there is no Chart.yaml",
        ),
        (
            &["ns.yaml", "--namespace", "Bad Name"],
            "is not a valid DNS label",
        ),
        (
            &["--format", "json", "plan", "ns.yaml"],
            "`plan` must come before the flags",
        ),
        (
            &["plan", "ns.yaml", "--upgrade"],
            "--upgrade is for the CVO",
        ),
        (
            &["plan", "ns.yaml", "values"],
            "cannot plan: values/values.yaml:1",
        ),
        (
            &["values", "--config", "config.yaml"],
            "`exclude` in the config leaves it out",
        ),
        (&["explain", "crd-ordre"], "did you mean `crd-order`?"),
    ] {
        let run = folder.run(arguments);
        assert!(
            run.status == 2 && run.stdout.is_empty() && run.stderr.contains(reason),
            "{arguments:?}: {}",
            run.stderr
        );
    }
}

#[test]
fn standard_input_is_a_file() {
    let folder = Folder::empty();
    let mut child = folder
        .command(&["--format", "short", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all((config_map("a") + &namespace("shop")).as_bytes())
        .unwrap();
    let run = Run::from(child.wait_with_output().unwrap());
    assert!(
        run.status == 1 && run.stdout.starts_with("<stdin>:2:"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_closed_pipe_ends_quietly_with_the_usual_status() {
    let folder = Folder::new([("a.yaml", config_map("a") + &namespace("shop"))]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = Run::from(folder.command(&["."]).stdout(writer).output().unwrap());
    assert_eq!((run.status, run.stderr.as_str()), (1, ""));
}

#[test]
fn colour_is_only_for_those_who_ask() {
    assert!(!example(&["examples/shop"]).stdout.contains('\x1b'));
    assert!(
        example(&["--color", "always", "examples/shop"])
            .stdout
            .contains('\x1b')
    );
}

#[test]
fn a_secrets_values_are_never_printed() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db, namespace: gone}\ndata:\n  a: hunter2!\n  a: hunter3!\n  b: 271828\nstringdata: {c: hunter4}\n";
    let folder = Folder::new([
        ("a.yaml", secret.to_owned()),
        ("b.yaml", secret.replace("  b:", "\tb:")),
        ("c.yaml", secret.replace('\n', " ")),
        ("d.yaml", secret.replace("Secret", "Secert")),
        (
            "e.yaml",
            secret
                .replace("stringdata: {c: ", "stringData: {c: a,")
                .replace("hunter4", "hunter4!"),
        ),
    ]);
    for format in [
        "pretty", "short", "json", "sarif", "github", "junit", "gitlab", "markdown",
    ] {
        let run = folder.run(&["--format", format, "."]);
        assert!(
            run.status == 1 && !run.stdout.contains("hunter") && !run.stdout.contains("271828"),
            "{}",
            run.stdout
        );
    }
}

#[test]
fn encodings_and_line_ends_give_the_same_findings_at_the_same_places() {
    let text = "apiVersion: v1\nkind: ConfigMap\nmetadata: {annotations: {note: é𝄞}, name: a, namespace: gone}\ndata:\n  a: on\n";
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(bytes)
            .collect::<Vec<u8>>()
    };
    let report =
        |bytes: Vec<u8>| Folder::new([("a.yaml", bytes)]).json(&["."])["diagnostics"].clone();
    let expected = report(text.into());
    assert_eq!(
        (&expected[0]["line"], &expected[0]["column"]),
        (&3.into(), &57.into())
    );
    let windows = text.replace('\n', "\r\n");
    for variant in [
        windows.clone().into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        text.replace('\n', "  \n").into_bytes(),
        text.trim_end().into(),
        utf16(&windows, u16::to_le_bytes),
        utf16(text, u16::to_be_bytes),
    ] {
        assert_eq!(report(variant), expected);
    }
}

#[test]
fn files_that_are_not_text_are_named_and_hide_nothing() {
    let folder = Folder::new([
        ("a.yaml", &b"\x7fELF\0\0"[..]),
        ("b.yaml", b"kind: caf\xe9\n"),
        ("c.yaml", config_map("a").as_bytes()),
    ]);
    assert_eq!(
        folder.findings(&["."]),
        [
            "error yaml-syntax a.yaml",
            "error yaml-syntax b.yaml",
            "warning missing-namespace c.yaml"
        ]
    );
}

#[test]
fn a_file_past_the_size_limit_is_refused_by_name() {
    let folder = Folder::new([("a.yaml", namespace("a"))]);
    std::fs::File::create(folder.path().join("huge.yaml"))
        .unwrap()
        .set_len(65 << 20)
        .unwrap();
    assert!(folder.run(&["--format", "short", "."]).stdout.starts_with(
        "huge.yaml:1:1: error[invalid-manifest]: this file cannot be read: it is larger than the limit of 64 MiB"
    ));
}

#[cfg(unix)]
#[test]
fn odd_directory_entries_neither_hang_nor_pass() {
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::symlink;

    let folder = Folder::new([("ns.yaml", namespace("a"))]);
    symlink("nowhere", folder.path().join("broken.yaml")).unwrap();
    symlink("loop.yaml", folder.path().join("loop.yaml")).unwrap();
    symlink(".", folder.path().join("self")).unwrap();
    assert!(
        programs::command("mkfifo")
            .arg(folder.path().join("pipe.yaml"))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(
        folder.findings(&["."]),
        ["broken", "loop", "pipe"].map(|name| format!("error invalid-manifest {name}.yaml"))
    );
    assert_eq!(folder.run(&["pipe.yaml"]).status, 2);

    let folder = Folder::new([(
        std::ffi::OsStr::from_bytes(b"\x1b[2J\n\xc3\xa9.yaml"),
        core("ConfigMap", "\"\\e[31m\"", "a: \u{202e}b"),
    )]);
    for command in [
        &["--format", "pretty"][..],
        &["--format", "short"],
        &["plan"],
    ] {
        let output = folder.run(&[command, &["."]].concat()).stdout;
        assert!(
            output.contains("\\u{1b}[2J\\né.yaml") && !output.contains(['\x1b', '\u{202e}']),
            "{output}"
        );
    }
}

#[test]
fn spaces_pasted_from_a_web_page_are_named() {
    for text in [
        "apiVersion:\u{a0}v1\nkind:\u{a0}Namespace\n",
        "apiVersion: v1\nkind:\u{a0}Namespace\nmetadata: {}\n",
    ] {
        let run = Folder::new([("a.yaml", text)]).run(&["--format", "short", "."]);
        assert!(
            run.status == 1 && run.stdout.contains("a no-break space"),
            "{}",
            run.stdout
        );
    }
}
