//! The cache of renderings.
#![cfg(unix)]

use std::path::PathBuf;

use crate::common::Folder;
use crate::common::objects::*;

fn entries(folder: &Folder) -> Vec<PathBuf> {
    let listed = std::fs::read_dir(folder.cache().join("kubeorder/renderings"));
    listed
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .collect()
}

fn overlay() -> Folder {
    Folder::new([
        (
            "base/kustomization.yaml",
            "resources: [a.yaml]\n".to_owned(),
        ),
        ("base/a.yaml", config_map("a")),
        (
            "prod/kustomization.yaml",
            "resources: [../base]\n".to_owned(),
        ),
    ])
}

#[test]
#[ignore = "needs kustomize"]
fn a_build_runs_again_only_when_its_input_has_changed() {
    let folder = overlay();
    assert_eq!(folder.count_builds(&["--no-cache"]), 1);
    assert!(entries(&folder).is_empty());
    assert_eq!([(); 2].map(|()| folder.count_builds(&[])), [1, 0]);
    folder.write("base/unlisted.txt", "text");
    assert_eq!(
        [&[][..], &["--no-cache"]].map(|flags| folder.count_builds(flags)),
        [0, 1]
    );
    folder.replace("base/a.yaml", "EUR", "USD");
    assert_eq!(folder.count_builds(&[]), 1);
}

#[test]
#[ignore = "needs kustomize"]
fn a_damaged_or_unwritable_cache_changes_nothing() {
    let folder = overlay();
    let expected = folder.run(&[]).stdout;
    let entry = &entries(&folder)[0];
    let whole = std::fs::read(entry).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&[], &whole[..whole.len() / 2], &flipped] {
        std::fs::write(entry, damaged).unwrap();
        assert_eq!(folder.run(&[]).stdout, expected);
    }
    let output = folder
        .command(&[])
        .env("KUBEORDER_CACHE_DIR", "/dev/full")
        .output()
        .unwrap();
    assert_eq!(
        (String::from_utf8(output.stdout).unwrap(), output.stderr),
        (expected.clone(), Vec::new())
    );

    std::fs::remove_file(entry).unwrap();
    std::thread::scope(|scope| {
        (0..6).for_each(|_| _ = scope.spawn(|| assert_eq!(folder.run(&[]).stdout, expected)));
    });
    assert_eq!(entries(&folder).len(), 1);
}

#[test]
#[ignore = "needs kustomize and helm"]
fn no_secrets_value_is_kept() {
    let in_chart = |name: &str, text: &str| {
        let files = [
            ("Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}"),
            ("values.yaml", "password: hunter2\n"),
        ];
        files
            .into_iter()
            .chain([("templates/a.yaml", text)])
            .map(|(file, text)| (format!("{name}/{file}"), text.to_owned()))
            .collect::<Vec<_>>()
    };
    let head =
        |kind| format!("apiVersion: v1\nkind: {kind}\nmetadata: {{name: a}}\ndata:\n  key: ");
    let folder = Folder::new([
        (
            "listed/kustomization.yaml",
            "resources: [a.yaml]\n".to_owned(),
        ),
        (
            "listed/a.yaml",
            core("Secret", "a", "stringData: {key: hunter2}"),
        ),
        (
            "made/kustomization.yaml",
            "secretGenerator: [{name: a, literals: [key=hunter2]}]\n".to_owned(),
        ),
    ]);
    let charts = [
        ("encoded", head("Secret") + "{{ b64enc .Values.password }}"),
        ("leaked", head("ConfigMap") + "{{ .Values.password }}"),
    ];
    charts
        .iter()
        .flat_map(|(name, text)| in_chart(name, text))
        .for_each(|(path, text)| folder.write(path, text));
    assert_eq!(folder.run(&[]).stdout, folder.run(&[]).stdout);
    assert_eq!(entries(&folder).len(), 4);
    let text = folder.cached_text();
    assert!(!text.contains("hunter2") && !text.contains("aHVudGVyMg"));
}

#[test]
#[ignore = "needs kustomize"]
fn a_build_that_fails_is_kept_until_its_cause_is_gone() {
    let folder = overlay();
    folder.write("base/kustomization.yaml", "resources: [a.yaml, b.yaml]\n");
    let cold = folder.run(&["--no-cache"]);
    assert!(cold.stdout.contains("build-failed"), "{}", cold.stdout);
    assert_eq!([(); 2].map(|()| folder.count_builds(&[])), [2, 0]);
    assert_eq!(folder.run(&[]).stdout, cold.stdout);
    folder.write("base/b.yaml", config_map("b"));
    assert_eq!(folder.run(&[]).status, 0);
}

#[test]
#[ignore = "needs kustomize"]
fn a_failure_that_the_machine_caused_is_not_kept() {
    for fault in [
        "echo 'Error: open a.yaml: too many open files' >&2; exit 1",
        "echo 'fatal error: out of memory' >&2; exit 2",
        "kill -9 $$",
    ] {
        let folder = overlay();
        let script = format!(r#"[ "$1" != build ] || {{ {fault}; }}"#);
        assert_ne!(folder.run_wrapped("kustomize", &script, &[]).0.status, 0);
        assert_eq!(folder.run(&[]).status, 0, "{fault}");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn the_failures_of_two_like_folders_each_name_their_own() {
    let broken = "resources: [gone.yaml]\n";
    let folder = Folder::new([
        ("north/kustomization.yaml", broken),
        ("south/kustomization.yaml", broken),
    ]);
    folder.run(&["north"]);
    assert_eq!(
        folder.run(&["south"]).stdout,
        folder.run(&["south", "--no-cache"]).stdout
    );
}

#[test]
#[ignore = "needs kustomize and git"]
fn a_host_that_is_out_of_reach_is_tried_once_in_each_run() {
    let remote = overlay();
    remote.commit_as_first();
    let folder = Folder::new(["a", "b", "c"].map(|name| {
        let base = format!("file://{}//base", remote.path().display());
        (
            format!("{name}/kustomization.yaml"),
            format!("namePrefix: {name}\nresources: ['{base}']\n"),
        )
    }));
    let offline = r#"[ "$1" != fetch ] || {
        echo >> "$here/fetches"; echo 'fatal: Could not resolve host: git.example.test' >&2; exit 128
    }"#;
    let [first, second] = [(); 2].map(|()| folder.run_wrapped("git", offline, &[]));
    for (run, _) in [&first, &second] {
        let reported = run.stdout.matches("Could not resolve host").count();
        assert_eq!((run.status, reported), (2, 3), "{}", run.stdout);
    }
    assert_eq!(
        [first, second].map(|(_, programs)| programs.read("fetches").lines().count()),
        [3, 1]
    );
    assert_eq!(folder.json(&[])["summary"]["objects"], 3);
}

#[test]
#[ignore = "needs kustomize and git"]
fn what_comes_from_an_unpinned_remote_is_not_kept() {
    let remote = overlay();
    remote.commit_as_first();
    let folder = Folder::new([(
        "kustomization.yaml",
        format!("resources: ['file://{}//base']\n", remote.path().display()),
    )]);
    assert_eq!(folder.json(&[])["summary"]["objects"], 1);
    assert!(entries(&folder).is_empty());
}

/// A chart with one Namespace, which is named by the template `name`.
fn chart(name: &str) -> Folder {
    Folder::new([
        (
            "Chart.yaml",
            "{apiVersion: v2, name: a, version: 1.0.0}".to_owned(),
        ),
        ("values.yaml", "name: Not_Valid\n".to_owned()),
        (
            "templates/a.yaml",
            format!("apiVersion: v1\nkind: Namespace\nmetadata:\n  name: {name}\n"),
        ),
    ])
}

#[test]
#[ignore = "needs helm"]
fn a_file_that_is_saved_while_helm_starts_is_not_rendered_under_the_old_key() {
    let folder = chart("{{ .Values.name }}");
    let save = format!(
        r#"[ "$1" != template ] || echo 'name: valid' > {}/values.yaml"#,
        folder.path().display()
    );
    assert_eq!(folder.run_wrapped("helm", &save, &[]).0.status, 1);
    assert_eq!(folder.run(&[]).status, 0);
    folder.write("values.yaml", "name: Not_Valid\n");
    assert_eq!(folder.run(&[]).status, 1);
}

#[test]
#[ignore = "needs helm"]
fn a_chart_that_reads_the_disk_or_the_clock_is_not_kept() {
    let (with_schema, outside) = (chart("valid"), Folder::new([("common.json", "{}")]));
    with_schema.write(
        "values.schema.json",
        format!(
            r#"{{"$ref": "file://{}/common.json"}}"#,
            outside.path().display()
        ),
    );
    assert_eq!(with_schema.run(&[]).status, 0);
    outside.write(
        "common.json",
        r#"{"properties": {"name": {"type": "integer"}}}"#,
    );
    assert_eq!(with_schema.run(&[]).status, 1);

    let with_clock = chart("{{ tpl .Values.name . }}");
    let values = Folder::new([("values.yaml", "name: 'a{{ now | unixEpoch }}'\n")]);
    let run = with_clock.run(&[
        ".",
        "--values",
        values.path().join("values.yaml").to_str().unwrap(),
    ]);
    assert_eq!(
        (run.status, entries(&with_clock).len()),
        (0, 0),
        "{}",
        run.stdout
    );
}

#[test]
#[ignore = "needs helm"]
fn a_chart_with_a_random_value_is_kept() {
    let folder = chart("a{{ randNumeric 9 }}");
    assert_eq!((folder.run(&[]).status, entries(&folder).len()), (0, 1));
}

/// Helm ignores a write that fails, so its output must not go to a file, which a full disk would
/// cut short.
#[test]
#[ignore = "needs helm"]
fn helm_writes_to_a_pipe() {
    let folder = chart("valid");
    let (run, _) = folder.run_wrapped("helm", "[ -p /dev/stdout ] || exit 1", &[]);
    assert_eq!(run.status, 0, "{}", run.stdout);
}

#[test]
#[ignore = "needs helm"]
fn a_chart_that_cannot_be_copied_is_unchecked() {
    let folder = chart("valid");
    let run = crate::common::Run::from(
        folder
            .command(&[])
            .env("TMPDIR", "/dev/full")
            .output()
            .unwrap(),
    );
    assert!(
        run.status == 2 && run.stdout.contains("unchecked-set"),
        "{}",
        run.stdout
    );
    assert!(entries(&folder).is_empty());
}

#[test]
#[ignore = "needs helm"]
fn what_helmignore_names_is_not_read() {
    let folder = chart("valid");
    folder.write(".helmignore", "build/\n");
    folder.write("build/image.tar", "");
    // It takes no room, and is past the limit on the size of a file.
    std::fs::File::create(folder.path().join("build/image.tar"))
        .unwrap()
        .set_len(1 << 30)
        .unwrap();
    assert_eq!(folder.run(&[]).status, 0);
    folder.write("build/image.tar", "other");
    assert_eq!((folder.run(&[]).status, entries(&folder).len()), (0, 1));
}

/// Each file, and the texts that it may have. Some of them break the build, and any file may also
/// be absent.
const VARIANTS: [(&str, &[&str]); 11] = [
    (
        "base/kustomization.yaml",
        &[
            "resources: [a.yaml]",
            "resources: [a.yaml, b.yaml]",
            "resources: [b.yaml]\nnamespace: x",
        ],
    ),
    ("base/kustomization.yml", &["resources: [b.yaml]"]),
    (
        "base/a.yaml",
        &[
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: 1}}",
            "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {k: not-base64}}",
        ],
    ),
    (
        "base/b.yaml",
        &[
            "{apiVersion: v1, kind: Namespace, metadata: {name: x}}",
            "{apiVersion: v1, kind: Namespace, metadata: {name: X}}",
        ],
    ),
    (
        "prod/kustomization.yaml",
        &[
            "resources: [../base]",
            "resources: [../base]\npatches: [{path: p.yaml, target: {name: a}}]",
            "resources: [../base]\nconfigMapGenerator: [{name: c, envs: [c.env]}]",
        ],
    ),
    (
        "prod/p.yaml",
        &[
            "[{op: add, path: /extra, value: 1}]",
            "[{op: remove, path: /data}]",
        ],
    ),
    ("prod/c.env", &["a=b", "a=c"]),
    (
        "chart/Chart.yaml",
        &["{apiVersion: v2, name: a, version: 1.0.0}"],
    ),
    ("chart/values.yaml", &["name: a", "name: A"]),
    ("chart/.helmignore", &["values.yaml", "other"]),
    (
        "chart/templates/a.yaml",
        &[
            "apiVersion: v1\nkind: Namespace\nmetadata: {name: {{ .Values.name }}}",
            "apiVersion: v1\nkind: Namespace\nmetadata: {name: {{ .Values.name }}-}",
        ],
    ),
];

#[test]
#[ignore = "needs kustomize and helm"]
fn no_sequence_of_edits_makes_a_cached_run_differ_from_a_cold_one() {
    let mut rng = fastrand::Rng::with_seed(1);
    let folder = Folder::new(
        VARIANTS
            .iter()
            .filter(|(name, _)| !name.ends_with(".yml"))
            .map(|(name, texts)| (name, texts[0])),
    );
    let mut outputs = std::collections::BTreeSet::new();
    for step in 0..40 {
        let (name, texts) = VARIANTS[rng.usize(..VARIANTS.len())];
        let is_deleted = rng.u8(..4) == 0 || name.ends_with(".yml") && rng.bool();
        let before = std::fs::read(folder.path().join(name));
        folder.write(name, texts[rng.usize(..texts.len())]);
        if is_deleted {
            folder.remove(name);
        }
        let [cached, cold] = [&["--format=json"][..], &["--format=json", "--no-cache"]]
            .map(|flags| folder.run(flags));
        assert_eq!(
            (cached.status, &cached.stdout),
            (cold.status, &cold.stdout),
            "step {step}: {name}"
        );
        // One broken file would hide all later edits, so each step starts from a sound build.
        if cold.stdout.contains("build-failed") {
            before.map_or_else(|_| folder.remove(name), |text| folder.write(name, text));
        }
        outputs.insert(cold.stdout);
    }
    assert!(
        outputs.len() > 8 && entries(&folder).len() > 4,
        "the edits change too little"
    );
}
