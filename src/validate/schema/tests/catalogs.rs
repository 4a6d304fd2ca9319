use std::fs;

use serde_json::json;

use super::*;

fn with_file(name: &str, text: &str, spec: &str) -> ObjectVerdict {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    verdict(
        &catalog(34, &[folder.path().into()]).unwrap(),
        &widget(spec),
        None,
    )
}

#[test]
fn both_layouts_of_kubeconform_are_read() {
    let spec = json!({"additionalProperties": false, "properties": {"size": {"type": "integer"}}});
    let schema =
        json!({"definitions": {"a": spec}, "properties": {"spec": {"$ref": "#/definitions/a"}}})
            .to_string();
    for name in [
        "widget-example-v1.json",
        "widget-example.com-v1.json",
        "example.com/widget_v1.json",
    ] {
        let found = with_file(name, &schema, "{size: a, colour: b}").diagnostics;
        assert_eq!(
            brief(&found),
            "unknown-field spec.colour; schema spec.size",
            "{name}"
        );
    }
    assert!(!with_file("widget-other-v1.json", &schema, "{}").checked);
}

#[test]
fn only_openapi_3_proves_that_a_field_is_required() {
    let definitions = json!({"com.example.v1.Widget": {
        "type": "object",
        "x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Widget"}],
        "properties": {
            "apiVersion": {}, "kind": {}, "metadata": {},
            "spec": {"type": "object", "required": ["size"], "properties": {"size": {"type": "integer"}}},
        },
    }});
    let check = |dump: serde_json::Value| {
        brief(&with_file("dump.json", &dump.to_string(), "{}").diagnostics)
    };
    assert_eq!(
        check(json!({"openapi": "3.0.0", "components": {"schemas": definitions}})),
        "schema spec.size"
    );
    assert_eq!(
        check(json!({"swagger": "2.0", "definitions": definitions})),
        "warning schema spec.size"
    );
}

#[test]
fn a_bad_schema_is_named_with_its_cause() {
    let cases = [
        ("{\"type\":\n", "invalid JSON"),
        (r#"{"$ref": "other.json"}"#, "it refers to other.json"),
        (r#"{"type": "text"}"#, "it is malformed at /type"),
    ];
    for (text, cause) in cases {
        let verdict = with_file("widget-example-v1.json", text, "{}");
        let message = &verdict.diagnostics[0].message;
        assert!(
            !verdict.checked && message.contains(&format!("widget-example-v1.json: {cause}")),
            "{message}"
        );
    }
}

#[test]
fn a_schema_that_refers_to_itself_ends() {
    for text in [
        r##"{"allOf": [{"$ref": "#"}, {"$ref": "#"}]}"##,
        r##"{"default": {}, "properties": {"a": {"$ref": "#"}}}"##,
    ] {
        assert_eq!(
            brief(&with_file("widget-example-v1.json", text, "{}").diagnostics),
            ""
        );
    }
}

#[test]
fn a_path_without_schemas_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("notes.txt");
    fs::write(&file, "{}").unwrap();
    let cause = |path: PathBuf| catalog(34, &[path]).err().unwrap();
    assert!(cause(folder.path().into()).ends_with("it holds no .json file"));
    assert!(cause(file).contains("it is not an OpenAPI document"));
    assert!(cause(folder.path().join("absent")).contains("absent: "));
}
