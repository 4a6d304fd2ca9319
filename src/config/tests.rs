use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::*;
use crate::kube::target::Platform;
use crate::set::Applier;

fn schema() -> Json {
    serde_json::from_str(include_str!("../../schemas/config.schema.json")).unwrap()
}

fn read(text: &str) -> Result<Config, Error> {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
    let spelling = &Spelling::like(Path::new("/"));
    ConfigReader {
        files: &Files::default(),
        source: Arc::new(Source::new(CONFIG_FILE, text)),
        folder,
        spelling,
    }
    .config()
}

fn words(list: &Json) -> BTreeSet<&str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|word| word.as_str().unwrap())
        .collect()
}

/// Gives each mapping of the schema a stray key, at which the reader lists the keys that it knows.
fn compare_keys(root: &Json, schema: &Json, place: &dyn Fn(Json) -> Json) -> usize {
    let schema = schema["$ref"]
        .as_str()
        .map_or(schema, |target| root.pointer(&target[1..]).unwrap());
    if let Some(items) = schema.get("items") {
        return compare_keys(root, items, &|item| place(json!([item])));
    }
    let Some(keys) = schema["properties"].as_object() else {
        return 0;
    };
    let help = format::parse(&place(json!({"?": 0})).to_string())
        .err()
        .unwrap()
        .help
        .unwrap();
    let known: BTreeSet<&str> = help.split('`').skip(1).step_by(2).collect();
    assert_eq!(known, keys.keys().map(String::as_str).collect());
    1 + keys
        .iter()
        .map(|(key, inner)| compare_keys(root, inner, &|value| place(json!({key: value}))))
        .sum::<usize>()
}

#[test]
fn the_schema_has_the_readers_keys_and_words() {
    let schema = schema();
    assert_eq!(compare_keys(&schema, &schema, &|root| root), 10);
    let defined = &schema["definitions"];
    let appliers = Applier::ALL.iter().map(|applier| applier.name());
    assert_eq!(
        words(&defined["applier"]["enum"]),
        appliers.chain(["auto"]).collect()
    );
    let platforms = Platform::ALL.iter().map(|platform| platform.name());
    assert_eq!(
        words(&defined["platform"]["enum"]),
        platforms.chain(["auto"]).collect()
    );
    let rules = Rule::ALL
        .iter()
        .filter(|rule| **rule != Rule::InvalidConfig)
        .map(|rule| rule.name());
    assert_eq!(
        words(&defined["rules"]["propertyNames"]["enum"]),
        rules.collect()
    );
}

#[test]
fn the_schema_and_the_reader_give_one_verdict() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    for (rest, is_valid) in [
        ("", true),
        ("kubernetes-version: 1.30", true),
        ("openshift-version: 4.20", true),
        (
            "rules: {schema: 'off', unused-object: 'on', crd-order: note}\nfail-on: warning",
            true,
        ),
        (
            "sets: [{name: a, paths: [src]}, {paths: [docs], after: [a], applier: auto}]",
            true,
        ),
        ("existing: [{path: src}, {kind: Secret, name: 'a-*'}]", true),
        (
            "kinds: [{group: a.b, kind: C, provides: [{kind: Secret, name-field: spec.a}]}]",
            true,
        ),
        ("discover: true\nsets: [{paths: ['s*']}]", true),
        (
            "clusters: [{name: a, roots: [src], labels: {b: c}, variables: {D: 1}, platform: openshift}]",
            true,
        ),
        ("clusters: [{roots: [src]}]", false),
        ("clusters: [{name: ''}]", false),
        ("rules: {schema: loud}", false),
        ("rules: {invalid-config: 'off'}", false),
        ("sets: [{paths: []}]", false),
        ("sets: [{name: a}]", false),
        ("existing: [{path: src, kind: Secret, name: a}]", false),
        ("existing: [{kind: Secret}]", false),
        ("overrides: [{paths: [a]}]", false),
        (
            "kinds: [{group: a.b, kind: C, references: [{kind: Secret}]}]",
            false,
        ),
    ] {
        let text = format!("version: 1\n{rest}\n");
        let data = yaml::read(&text).remove(0).root.unwrap().to_json();
        assert_eq!(
            (read(&text).is_ok(), validator.is_valid(&data)),
            (is_valid, is_valid),
            "{rest}"
        );
    }
}

#[test]
fn a_fault_has_its_place_and_its_advice() {
    for (rest, place, advice) in [
        ("# é\nexlude: [a]", "exlude", "`exclude`"),
        ("sets:\n- path: [src]", "path", "`paths`"),
        ("sets:\n- paths: src", "src", "brackets"),
        ("sets:\n- paths: [scr]", "scr", "`src`"),
        ("sets:\n- paths: ['x*']", "'x*'", "matches"),
        ("clusters:\n- name: a\n- name: a", "a", "two clusters"),
        (
            "clusters:\n- {name: a, roots: [src], values: [docs]}",
            "[docs]",
            "chart",
        ),
        ("applier: kubctl", "kubctl", "`kubectl`"),
        ("kubernetes-version: 1.3", "1.3", "1.30"),
        ("rules:\n  shema: off", "shema", "`schema`"),
        ("rules:\n  schema: warn", "warn", "`warning`"),
        ("rules:\n  schema: note\n  schema: off", "schema", "twice"),
        (
            "overrides:\n- {paths: [a], rules: {invalid-config: note}}",
            "invalid-config",
            "no level",
        ),
        ("exclude: ['a[']", "'a['", "no glob"),
        ("existing:\n- {kind: Secrte, name: a}", "Secrte", "`Secret`"),
        (
            "sets:\n- {name: base, paths: [src], after: [bsae]}",
            "bsae",
            "`base`",
        ),
        (
            "sets:\n- {name: a, paths: [src], after: [b]}\n- {name: b, paths: [src], after: [a]}",
            "[b]",
            "itself",
        ),
        ("kinds:\n- {group: a.b/v1, kind: C}", "a.b/v1", "`a.b`"),
    ] {
        let Err(Error::Config(fault)) = read(&format!("version: 1\n{rest}\n")) else {
            panic!("accepted: {rest}")
        };
        let said = format!("{} {}", fault.message, fault.help.unwrap_or_default());
        assert!(
            fault.location.text() == place && said.contains(advice),
            "{rest}: {said} at {}",
            fault.location.text()
        );
    }
}
