//! No value of a Secret is printed, however its file is damaged, and other findings stay readable.

use std::fmt::Write;
use std::path::Path;

use crate::common::Folder;
use crate::common::editor::Editor;
use crate::common::objects::{CHART, NAMESPACE, SETTINGS};
use fastrand::Rng;

const FORMATS: [&str; 8] = [
    "pretty", "short", "json", "sarif", "github", "junit", "gitlab", "markdown",
];

/// Parts of the values below: as they are, in base64, in decimal bytes, and as Go prints a large
/// number.
const TRACES: [&str; 6] = [
    "zebra",
    "emVicmE",
    "122 101 98",
    "122 0 101",
    "7351902",
    "7.351902",
];

const HEAD: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n  namespace: shop\n";
const ENV: &str = "USER=zebrauser\nPASSWORD=zebra9Xq\nKEY=\"zebra+4/kk==\"\nPIN=73519024\n";
const VALUES: &str =
    "replicas: 2\ndb:\n  host: db\n  password: zebra9Xq\napi:\n  token: 73519024\n";
const KUSTOMIZATION: &str = "resources:\n- secret.yaml\nsecretGenerator:\n- name: env\n  envs:\n  - app.env\n  \
    literals:\n  - pass=zebra9Xq\npatches:\n- target:\n    kind: Secret\n  patch: |\n    - op: add\n      \
    path: /data/extra\n      value: zebra7Lm\n";

fn manifests() -> Vec<String> {
    let pem = "  tls.key: |\n    -----BEGIN KEY-----\n    zebra+4/kk\n    zebraQ2==\n    -----END KEY-----\n";
    let block = format!(
        "{HEAD}  labels:\n    app: db\nstringData:\n  pass: zebra9Xq\n  pin: 73519024\n{pem}"
    );
    let sorted = "apiVersion: v1\ndata:\n  a: emVicmE5WHE=\n  b: zebrapass\nkind: Secret\nmetadata:\n  name: db\n";
    let item = |object: &str| format!("- {}\n", object.trim_end().replace('\n', "\n  "));
    vec![
        format!("{HEAD}type: Opaque\ndata:\n  a: emVicmE5WHE=\n  b: \"zebra 9!\"\n"),
        format!("{HEAD}stringData: {{pass: zebra9Xq, pin: 73519024}}\n---\n{NAMESPACE}"),
        format!("{SETTINGS}---\n{block}---\n{NAMESPACE}"),
        format!("apiVersion: v1\nkind: List\nitems:\n{}{}", item(sorted), item(SETTINGS)),
        "{\n \"apiVersion\": \"v1\",\n \"kind\": \"Secret\",\n \"metadata\": {\"name\": \"db\"},\n \"data\": {\n  \
         \"a\": \"zebra9Xq\"\n }\n}\n"
            .to_owned(),
        sorted.to_owned(),
        block,
    ]
}

/// One or two slips of the kind that editing, pasting and merging make.
fn damaged(text: &str, random: &mut Rng) -> Vec<u8> {
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    for _ in 0..random.usize(1..=2) {
        let at = random.usize(..lines.len());
        let (line, next) = (lines[at].clone(), (at + 1).min(lines.len() - 1));
        let mark = random
            .choice("*&!|>'\"{}[],#%@`:?-\t\u{a0}".chars().collect::<Vec<_>>())
            .unwrap();
        match random.usize(..13) {
            0 => drop(lines.remove(at)),
            1 => lines.insert(at, line),
            2 => lines.insert(
                at,
                random
                    .choice(["---", "...", "<<<<<<< HEAD"])
                    .unwrap()
                    .to_owned(),
            ),
            3 => lines.swap(at, next),
            4 => line.trim_start().clone_into(&mut lines[at]),
            5 => lines[at].insert_str(
                0,
                random
                    .choice([" ", "  ", "    ", "\t", "- ", "# "])
                    .unwrap(),
            ),
            6 => lines[at..]
                .iter_mut()
                .for_each(|line| *line = line.trim_start().to_owned()),
            7 => lines[at..]
                .iter_mut()
                .for_each(|line| line.insert_str(0, "    ")),
            8 => {
                lines[at] = line.replacen(
                    ": ",
                    random.choice([":", " ", "=", ":\n", ":\n  "]).unwrap(),
                    1,
                );
            }
            9 => {
                lines[at] = line.replacen(": ", &format!(": {mark}"), 1).replacen(
                    '=',
                    &mark.to_string(),
                    1,
                );
            }
            10 => lines[at].push(mark),
            11 => lines[at] = line.replacen(": ", ": {{", 1) + "}}",
            _ => lines[at] = format!("{line} {}", lines[next]),
        }
    }
    let text = lines.join("\n") + "\n";
    match random.usize(..20) {
        0 => format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        1 => text
            .bytes()
            .flat_map(|byte| {
                if byte == b'q' {
                    vec![byte, 0xe9]
                } else {
                    vec![byte]
                }
            })
            .collect(),
        2 => text.replace('\n', "\r\n").into(),
        _ => text.into(),
    }
}

#[track_caller]
fn assert_no_trace(what: &str, output: &str) {
    let lines: Vec<&str> = output.lines().collect();
    if let Some(at) = lines
        .iter()
        .position(|line| TRACES.iter().any(|trace| line.contains(trace)))
    {
        panic!(
            "{what} shows a value:\n{}",
            lines[at.saturating_sub(6)..=at].join("\n")
        );
    }
}

#[track_caller]
fn run_safely(folder: &Folder, arguments: &[&str]) -> String {
    let run = folder.run(arguments);
    let output = run.stdout + &run.stderr;
    assert!(run.status <= 2, "{output}");
    assert_no_trace(&arguments.join(" "), &output);
    output
}

/// A config with a set for each of the folders `case0`, `case1` and so on.
fn config_of_cases(count: usize) -> String {
    let mut config = "version: 1\nsets:\n".to_owned();
    for case in 0..count {
        writeln!(config, "- paths: [case{case}]").unwrap();
    }
    config
}

fn assert_baseline_is_safe(folder: &Folder, paths: &[&str]) {
    run_safely(folder, &[&["--write-baseline"], paths].concat());
    assert_no_trace("the baseline", &folder.read(".kubeorder-baseline.json"));
    assert!(
        folder.json(paths)["diagnostics"]
            .as_array()
            .unwrap()
            .is_empty()
    );
    std::fs::remove_file(folder.path().join(".kubeorder-baseline.json")).unwrap();
}

/// A folder for each damaged file, so that one's fault does not keep the others from `plan` and
/// `fix`.
fn damaged_manifests(seed: u64, count: usize) -> (Folder, Vec<String>) {
    let (mut random, mut texts) = (Rng::with_seed(seed), manifests());
    texts.extend([ENV, VALUES].map(str::to_owned));
    let names: Vec<String> = (0..count)
        .map(|case| format!("case{case}/1_secret.yaml"))
        .collect();
    let folder = Folder::new(
        names
            .iter()
            .zip(texts.iter().cycle())
            .map(|(name, text)| (name, damaged(text, &mut random))),
    );
    (0..count).for_each(|case| folder.write(format!("case{case}/2_namespace.yaml"), NAMESPACE));
    folder.write(".kubeorder.yaml", config_of_cases(count));
    (folder, names)
}

#[test]
fn no_command_shows_a_value_of_a_damaged_file() {
    let (folder, _) = damaged_manifests(1, 180);
    for format in FORMATS {
        assert!(run_safely(&folder, &["--format", format]).contains("yaml-syntax"));
    }
    for format in ["text", "json", "mermaid", "dot"] {
        assert!(run_safely(&folder, &["plan", "--format", format]).contains("Secret"));
    }
    run_safely(&folder, &["plan", "--delete"]);
    assert_baseline_is_safe(&folder, &[]);
    assert!(run_safely(&folder, &["fix", "--diff"]).contains("\n@@"));
    assert!(run_safely(&folder, &["fix"]).contains("edited"));
}

#[test]
fn the_language_server_sends_no_value_of_a_damaged_file() {
    let (folder, names) = damaged_manifests(2, 36);
    let mut editor = Editor::start(&folder);
    let mut answers = Vec::new();
    for name in &names {
        let Ok(text) = std::fs::read_to_string(folder.path().join(name)) else {
            continue;
        };
        editor.open(name);
        for line in 0..text.lines().count() {
            answers.extend(["hover", "codeAction"].map(|method| editor.ask(method, name, line, 0)));
        }
    }
    let sent = serde_json::to_string_pretty(&(&editor.heard, answers)).unwrap();
    assert!(sent.contains("yaml-syntax") && sent.contains("newText"));
    assert_no_trace("the language server", &sent);
}

#[test]
fn a_quick_fix_quotes_a_value_without_sending_it() {
    let folder = Folder::new([(
        "a.yaml",
        format!("{NAMESPACE}---\n{HEAD}stringData:\n  pin: 73519024\n"),
    )]);
    let mut editor = Editor::start(&folder);
    editor.open("a.yaml");
    let actions = editor.ask("codeAction", "a.yaml", 11, 0);
    let edits = actions[0]["edit"]["documentChanges"][0]["edits"]
        .as_array()
        .unwrap();
    let quote_at = |character| {
        let at = serde_json::json!({"line": 11, "character": character});
        serde_json::json!({"range": {"start": at, "end": at}, "newText": "\""})
    };
    assert_eq!(*edits, [quote_at(7), quote_at(15)]);
}

#[test]
fn the_usual_slips_show_no_value() {
    for text in [
        format!(
            "{HEAD}stringData:\n  id.pem: |\n-----BEGIN KEY-----\nzebra9Xq\n-----END KEY-----\n"
        ),
        format!("{HEAD}---\ndata:\n  a: zebra9Xq\n"),
        format!("{HEAD}  annotations:\n    note: hello\n    data:\n      a: zebra9Xq\n"),
        format!("{HEAD}    zebra9Xq\n"),
        format!("{HEAD}stringData:\n  zebra+4/kk: x\n"),
        "apiVersion: v1\nkind: Secret\nmetadata:\nname: db\npass: zebra9Xq\n".to_owned(),
    ] {
        let folder = Folder::new([("a.yaml", &text)]);
        assert!(
            FORMATS
                .iter()
                .all(|format| run_safely(&folder, &[".", "--format", format]).contains("a.yaml"))
        );
        run_safely(&folder, &["plan", "."]);
        assert_baseline_is_safe(&folder, &["."]);
    }
}

#[test]
fn findings_beside_a_secret_stay_readable() {
    let secret = format!("{HEAD}stringData:\n  user: settings\n  word: before\n  port: 73519024\n");
    let text = format!("{SETTINGS}data:\n  retries: 3 # at most\n---\n{secret}---\n{NAMESPACE}");
    let shown = run_safely(&Folder::new([("a.yaml", text)]), &["."]);
    for words in [
        "retries: 3 # at most",
        "ConfigMap shop/settings is applied before",
        "stringData[port]",
        "port: ****",
    ] {
        assert!(shown.contains(words), "{words} is not in {shown}");
    }
}

/// The fingerprint is the one that the first release wrote for this file.
#[test]
fn a_masked_finding_keeps_its_fingerprint() {
    let folder = Folder::new([(
        "a.yaml",
        format!("{NAMESPACE}---\n{HEAD}stringData:\n  zebra+4/kk: x\n"),
    )]);
    run_safely(&folder, &[".", "--write-baseline"]);
    assert!(
        folder
            .read(".kubeorder-baseline.json")
            .contains("a3178d768a24a044d7274e2c246393ac")
    );
    assert!(
        run_safely(&folder, &[".", "--no-baseline", "--format", "gitlab"])
            .contains("a3178d768a24a044d7274e2c246393ac")
    );
}

/// The types make a report, a plan and the editor's diagnostics pass the gate. This keeps other
/// ways out closed.
#[test]
fn only_the_front_ends_write_and_only_the_renderers_read_a_programs_message() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let allowed: [(&str, &[&str]); 6] = [
        // It is only asked whether to use colour.
        ("anstream::stdout()", &["cli/args.rs"]),
        ("io::stdout()", &["cli/mod.rs", "lsp/transport.rs"]),
        ("io::stderr()", &["cli/mod.rs"]),
        ("println!", &[]),
        ("dbg!", &[]),
        // A fetch is given no manifest, and takes its address's credentials out of the message.
        (".unmasked()", &["render", "sync/fetch"]),
    ];
    let files = ignore::Walk::new(&source).map(|entry| entry.unwrap().into_path());
    let mut uses = 0;
    for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "rs")) {
        let (text, below) = (
            std::fs::read_to_string(&file).unwrap(),
            file.strip_prefix(&source).unwrap(),
        );
        let code = text
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap()
            .replace("io::stdout().is_terminal()", "");
        let is_test = below.with_extension("").iter().any(|part| part == "tests");
        for (call, homes) in allowed
            .iter()
            .filter(|(call, _)| !is_test && code.contains(call))
        {
            assert!(
                homes.iter().any(|home| below.starts_with(home)),
                "{} has {call}",
                below.display()
            );
            uses += 1;
        }
    }
    assert!(uses > 5, "the search finds nothing");
}

fn kustomization() -> [(&'static str, String); 3] {
    let secret = format!("{HEAD}data:\n  a: emVicmE5WHE=\nstringData:\n  pass: zebra9Xq\n");
    [
        ("kustomization.yaml", KUSTOMIZATION.into()),
        ("app.env", ENV.into()),
        ("secret.yaml", secret),
    ]
}

fn chart() -> [(&'static str, String); 4] {
    let secret =
        format!("{HEAD}stringData:\n  pass: {{{{ .Values.db.password }}}}\n  fixed: zebra7Lm\n");
    let settings = format!(
        "{SETTINGS}data:\n  url: db://{{{{ .Values.db.password }}}}\n  token: {{{{ .Values.api.token }}}}\n"
    );
    [
        ("values.yaml", VALUES.into()),
        ("templates/secret.yaml", secret),
        ("templates/settings.yaml", settings),
        ("Chart.yaml", CHART.into()),
    ]
}

/// Damages each of the first `targets` files in turn, in a copy of its own.
fn assert_renderings_are_safe(files: &[(&str, String)], targets: usize, count: usize) {
    let (folder, mut random) = (Folder::empty(), Rng::with_seed(3));
    for case in 0..count {
        for (index, (name, text)) in files.iter().enumerate() {
            let bytes = if index == case % targets {
                damaged(text, &mut random)
            } else {
                text.clone().into()
            };
            folder.write(format!("case{case}/{name}"), bytes);
        }
    }
    folder.write(".kubeorder.yaml", config_of_cases(count));
    assert!(run_safely(&folder, &[]).contains("build-failed"));
    run_safely(&folder, &["--format", "json"]);
    run_safely(&folder, &["plan"]);
}

#[test]
#[ignore = "needs kustomize"]
fn kustomize_shows_no_value_of_a_damaged_file() {
    assert_renderings_are_safe(&kustomization(), 3, 60);
}

#[test]
#[ignore = "needs helm"]
fn helm_shows_no_value_of_a_damaged_file() {
    assert_renderings_are_safe(&chart(), 2, 40);
}

/// Replaces one file, and expects `words` in every place where the finding is shown.
#[track_caller]
fn assert_says_only(files: &[(&str, String)], name: &str, content: impl AsRef<[u8]>, words: &str) {
    let folder = Folder::new(files.iter().cloned());
    folder.write(name, content);
    for format in ["pretty", "json"] {
        let shown = run_safely(&folder, &[".", "--format", format]);
        assert!(shown.contains(words), "{words} is not in {shown}");
    }
    assert_baseline_is_safe(&folder, &["."]);
}

#[test]
#[ignore = "needs kustomize"]
fn kustomizes_message_keeps_its_cause_and_loses_the_value() {
    let files = kustomization();
    let utf16: Vec<u8> = "\u{feff}a=zebra9Xq\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_says_only(
        &files,
        "app.env",
        utf16,
        "[app.env]: line [***] has invalid utf8 bytes",
    );
    assert_says_only(
        &files,
        "app.env",
        b"a=zebra9Xq\xe9\n",
        "has invalid utf8 bytes",
    );
    assert_says_only(
        &files,
        "app.env",
        "KEY=\"-----BEGIN\nzebra+4/kk\n",
        "has a key that is not a valid key",
    );
    assert_says_only(
        &files,
        "kustomization.yaml",
        KUSTOMIZATION.replace("  path:", " path:"),
        "unable to parse",
    );
}

#[test]
#[ignore = "needs helm"]
fn helms_message_keeps_its_cause_and_loses_the_value() {
    let (files, template) = (chart(), "templates/secret.yaml");
    assert_says_only(
        &files,
        template,
        format!("{HEAD}stringData:\n  a: *zebra9Xq\n"),
        "unknown anchor '***'",
    );
    assert_says_only(
        &files,
        "values.yaml",
        "password: *zebra9Xq\n",
        "cannot read its values: unknown anchor",
    );
    assert_says_only(&files, "values.yaml", VALUES, "data[token]");
    let required =
        format!("{HEAD}stringData:\n  a: {{{{ required \"give a mailbox\" .Values.mail }}}}\n");
    assert_says_only(
        &files,
        template,
        required,
        "templates/secret.yaml:7:8): give a mailbox",
    );
}
