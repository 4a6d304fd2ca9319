//! What each fuzz target asserts. `cargo test` replays the inputs under `fuzz/regressions`.

use std::sync::LazyLock;

use crate::base::source::Source;
use crate::diagnostic::Rule;
use crate::fix::memory::{MemoryFiles, changed, set_of};
use crate::kube::formats::pattern;
use crate::kube::manifest::{File, Object};
use crate::output::findings::{Format, Report};
use crate::set::{Applier, Set};
use crate::validate::schema::Catalog;
use crate::{engine, fix, yaml};

/// Any bytes are cut into documents in order, and both readers give one tree with sound spans.
pub fn split(bytes: &[u8]) {
    let file = File::read(Source::decode("a.yaml", bytes.to_vec()));
    let text = &file.source.text;
    assert!(
        file.documents
            .is_sorted_by(|a, b| a.span.end <= b.span.start)
    );
    for object in &file.objects {
        object
            .root
            .walk(&mut |node| assert!(text.get(node.span.range()).is_some()));
    }
    yaml::assert_readers_agree(text);
    let mut report = Report::default();
    report.add_findings(file.problems);
    report
        .write(Format::Pretty, false, &mut std::io::sink())
        .unwrap();
}

/// Any scalar reads as a value or an error, and a string reads the same once it is quoted.
pub fn scalar(text: &str) {
    yaml::assert_readers_agree(&format!("v: {text}\n"));
    if let Some(value) = read_scalar(text)
        && value
            .as_str()
            .is_some_and(|text| text.chars().all(|c| c.is_ascii_graphic()))
    {
        assert_eq!(read_scalar(&value.to_json().to_string()), Some(value));
    }
}

fn read_scalar(text: &str) -> Option<yaml::Node> {
    let root = yaml::read(&format!("v: {text}\n")).pop()?.root.ok()?;
    Some(root["v"].clone())
}

/// The first line is a pattern, which runs on the rest or is refused.
pub fn pattern(text: &str) {
    let (pattern, subject) = text.split_once('\n').unwrap_or((text, ""));
    let _ = pattern::is_match(&pattern::compile(pattern), subject);
}

/// Files, each under a line `=== NAME`. `fix` loses no object, and changes nothing the second time.
pub fn fix(text: &str) {
    static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
        Catalog::load(set_of(&MemoryFiles::new(), Applier::Cvo).target, &[]).unwrap()
    });
    let named = text
        .split("=== ")
        .filter_map(|part| part.split_once('\n'))
        .filter(|(name, _)| is_file_stem(name));
    let files: MemoryFiles = named
        .map(|(name, text)| (format!("{name}.yaml").into(), text.to_owned()))
        .collect();
    let applier = if text.starts_with("cvo") {
        Applier::Cvo
    } else {
        Applier::Sequential
    };

    let before = set_of(&files, applier);
    let mut report = Report::default();
    report.add(&before, engine::check(&before, &CATALOG));
    report
        .write(Format::Pretty, false, &mut std::io::sink())
        .unwrap();
    let after = set_of(
        &changed(
            files,
            &fix::plan(&before, &CATALOG, &fix::InMemory, |_| true).changes,
        ),
        applier,
    );
    // Objects that ran together are parted, so the one that they merged into is meant to go.
    let ran_together = report
        .diagnostics
        .iter()
        .any(|found| found.rule == Rule::DuplicateKey && found.edit.is_some());
    assert!(
        ran_together
            || before
                .objects()
                .all(|object| copies(&after, object) >= copies(&before, object))
    );
    assert!(
        fix::plan(&after, &CATALOG, &fix::InMemory, |_| true)
            .changes
            .is_empty()
    );
}

fn is_file_stem(name: &str) -> bool {
    (1..60).contains(&name.len())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// Counts the copies of an object. Quoting may turn a name into a string, so only names that were
/// strings are compared.
fn copies(set: &Set, of: &Object) -> usize {
    set.objects()
        .filter(|other| other.kind == of.kind && (of.name.is_empty() || other.name == of.name))
        .count()
}

#[test]
fn inputs_that_once_crashed_no_longer_do() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/regressions");
    let paths: Vec<_> = std::fs::read_dir(root)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!paths.is_empty());
    for bytes in paths.iter().map(|path| std::fs::read(path).unwrap()) {
        split(&bytes);
        let text = String::from_utf8_lossy(&bytes);
        scalar(&text);
        pattern(&text);
        fix(&text);
    }
}
