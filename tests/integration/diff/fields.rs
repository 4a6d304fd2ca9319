//! Which fields of one object differ.

use super::{changes, written};
use crate::common::Folder;
use crate::common::gitops::repository;
use crate::common::objects::object;

fn edited(before: &str, after: &str) -> Folder {
    let folder = repository(&[("app/a.yaml", before)]);
    folder.write("app/a.yaml", after);
    folder
}

fn named(api_version: &str, kind: &str, rest: &str) -> String {
    object(api_version, kind, "name: a, namespace: default", rest)
}

/// The fields that differ between two objects that have these after their metadata.
fn fields(api_version: &str, kind: &str, before: &str, after: &str) -> Vec<String> {
    let [before, after] = [before, after].map(|rest| named(api_version, kind, rest));
    let all = changes(&edited(&before, &after)).into_iter();
    all.map(|it| it.split_once(": ").unwrap().1.to_owned())
        .collect()
}

#[test]
fn how_an_object_is_written_is_no_change() {
    let before = named("v1", "ConfigMap", "data: {a: 'x', b: y1}");
    let after = "# A comment\nkind: ConfigMap\napiVersion: v1\nimmutable: null\ndata:\n  b: \"y1\"\n  a: x\n\
                 metadata:\n  namespace: default\n  name: a\n  labels: {}\n";
    let folder = edited(&before, after);
    assert_eq!(changes(&folder), [""; 0]);
    assert_eq!(
        folder.json(&["--since", "HEAD"])["summary"]["changes"]["change"],
        0
    );
}

#[test]
fn a_null_in_a_custom_kind_counts() {
    let found = fields("example.com/v1", "Cart", "spec: {}", "spec: {limit: null}");
    assert_eq!(found, ["spec.limit: null -> null"]);
}

#[test]
fn the_items_of_a_built_in_list_pair_by_their_merge_keys() {
    let found = fields(
        "v1",
        "Service",
        "spec: {ports: [{port: 80, name: web}, {port: 53, name: dns}]}",
        "spec: {ports: [{port: 9, name: new}, {port: 80, name: http}, {port: 53, name: dns}]}",
    );
    let expected = [
        r#"spec.ports[port=9]: null -> {"port":9,"name":"new"}"#,
        r#"spec.ports[port=80].name: "web" -> "http""#,
    ];
    assert_eq!(found, expected);
}

#[test]
fn the_items_of_a_custom_list_pair_by_the_keys_of_its_crd() {
    let list = "{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [sku], \
                items: {type: object, required: [sku], properties: {sku: {type: string}, n1: {type: integer}}}}";
    let spec = format!(
        "spec: {{group: example.com, scope: Namespaced, names: {{kind: Cart, plural: carts}}, versions: [{{name: v1, \
         served: true, storage: true, schema: {{openAPIV3Schema: {{type: object, properties: {{lines: {list}}}}}}}}}]}}"
    );
    let crd = object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "name: carts.example.com",
        &spec,
    );
    let cart =
        |lines: &str| crd.clone() + &named("example.com/v1", "Cart", &format!("lines: [{lines}]"));
    let folder = edited(
        &cart("{sku: tea, n1: 1}, {sku: jam, n1: 1}"),
        &cart("{sku: jam, n1: 2}"),
    );
    let expected = [
        r#"change Cart a: lines[sku=tea]: {"sku":"tea","n1":1} -> null"#,
        "change Cart a: lines[sku=jam].n1: 1 -> 2",
    ];
    assert_eq!(changes(&folder), expected);
}

#[test]
fn other_items_pair_by_name_or_else_by_content() {
    let cart = |before, after| fields("example.com/v1", "Cart", before, after);
    assert_eq!(
        cart("l: [{name: a}, {name: b}]", "l: [{name: b}, {name: a}]"),
        [r#"l: ["name=a","name=b"] -> ["name=b","name=a"]"#]
    );
    assert_eq!(
        cart("l: [a, b, c]", "l: [z, a, b, c]"),
        [r#"l[0]: null -> "z""#]
    );
    assert_eq!(
        cart("l: [{a: 1, b: 2, c: 3}]", "l: [{d: 4}, {a: 1, b: 2, c: 5}]"),
        [r#"l[0]: null -> {"d":4}"#, "l[1].c: 3 -> 5"]
    );
}

#[test]
fn a_file_in_a_config_map_is_compared_by_lines() {
    let lines: Vec<String> = (1..=9).map(|number| format!("line {number}")).collect();
    let file = format!(
        "data: {{app.conf: \"{}\\npassword = hunter2\\n\"}}",
        lines.join("\\n")
    );
    let before = named("v1", "ConfigMap", &file);
    let after = before
        .replace("line 2", "line two")
        .replace("hunter2", "hunter3");
    let expected = "@@ data[app.conf] @@\n  line 1\n- line 2\n+ line two\n  line 3\n  line 4\n  …\n  \
                    line 8\n  line 9\n! password = ***\n```";
    let text = written(&edited(&before, &after), "markdown");
    assert!(text.contains(expected), "{text}");
}

#[test]
fn a_long_line_is_shown_where_it_changes() {
    let map = |end: &str| {
        named(
            "v1",
            "ConfigMap",
            &format!("data: {{a: {}{end}}}", "x".repeat(5000)),
        )
    };
    let text = written(&edited(&map("old"), &map("new")), "pretty");
    assert!(text.contains("xnew\n") && text.len() < 600, "{text}");
}

#[test]
fn a_secret_shows_which_keys_change_and_no_value() {
    let [before, after] = [
        "stringData: {same: hunter1, edited: hunter2, gone: hunter3}",
        "stringData: {same: hunter1, edited: \"hunter4\\nhunter5\", added: hunter6}",
    ];
    let expected = [
        r#"stringData.edited: "***" -> "***""#,
        r#"stringData.added: null -> "***""#,
        r#"stringData.gone: "***" -> null"#,
    ];
    assert_eq!(fields("v1", "Secret", before, after), expected);

    let before = named("v1", "Secret", before);
    let other = object("v1", "Secret", "name: b, namespace: default", after);
    for after in [named("v1", "Secret", after), other] {
        let folder = edited(&before, &after);
        for format in ["pretty", "markdown", "json"] {
            let text = written(&folder, format);
            assert!(
                text.contains("edited") && !text.contains("hunter"),
                "{text}"
            );
        }
    }
}

#[test]
fn what_one_side_or_one_object_hides_shows_nowhere() {
    let release = |values: &str| {
        named(
            "helm.toolkit.fluxcd.io/v2",
            "HelmRelease",
            &format!("spec: {{values: {values}}}"),
        )
    };
    let map = |data: &str| named("v1", "ConfigMap", &format!("data: {data}"));
    let secret = |data: &str| named("v1", "Secret", data);
    let pod = |args: &str| {
        named(
            "v1",
            "Pod",
            &format!("spec: {{containers: [{{name: a, image: a, args: {args}}}]}}"),
        )
    };
    let cases = [
        (map("{login: hunter2}"), map("{password: hunter2}")),
        (map("{password: hunter2}"), map("{login: hunter2}")),
        (map("{pin: hunter2}"), secret("data: {pin: aHVudGVyMg==}")),
        (
            release("{pin: hunter2}"),
            release("{}") + &secret("stringData: {values.yaml: \"a: b\\npin: hunter2\"}"),
        ),
        (
            release("{}"),
            release("{secrets: {stripe: hunter}, auth: {password: [hunter]}}"),
        ),
        (
            map("{}"),
            map("{values.yaml: \"credentials:\\n  pin: hunter\\n\"}"),
        ),
        (
            map("{}"),
            map("{a: '{apiVersion: v1, kind: Secret, stringData: {pin: hunter}}'}"),
        ),
        (
            pod("[]"),
            pod("[--password, hunter, --requirepass, 'hunter, too']"),
        ),
    ];
    for (before, after) in cases {
        let folder = edited(&before, &after);
        let rendered = folder.run(&["render"]).stdout;
        for text in [written(&folder, "pretty"), written(&folder, "json")] {
            assert!(text.contains("***") || text.contains("Secret"), "{text}");
            assert!(!text.contains("hunter"), "{text}");
        }
        assert!(
            after.contains("login") || !rendered.contains("hunter"),
            "{rendered}"
        );
    }
}

#[test]
fn a_common_word_in_a_secret_stays_visible_elsewhere() {
    let secret = named("v1", "Secret", "stringData: {user: postgres, port: '5432'}");
    let after = secret.clone() + &named("v1", "ConfigMap", "data: {a: 'postgres:5432'}");
    assert!(written(&edited(&secret, &after), "pretty").contains("a: postgres:5432"));
}

#[test]
fn a_key_with_no_value_is_data() {
    let found = fields(
        "v1",
        "ConfigMap",
        "data: {a: b}",
        "data: {a: b, flag: null}",
    );
    assert_eq!(found, ["data.flag: null -> null"]);
}

#[test]
fn removing_the_later_copy_of_an_object_brings_back_the_earlier() {
    let [first, second] = ["data: {a: b}", "data: {a: c}"].map(|it| named("v1", "ConfigMap", it));
    let folder = edited(&(first.clone() + &second), &first);
    assert_eq!(
        changes(&folder),
        [r#"change ConfigMap a: data.a: "c" -> "b""#]
    );
}

#[test]
fn a_file_that_cannot_be_read_on_either_side_is_listed_as_not_compared() {
    let whole = named("v1", "ConfigMap", "data: {a: b}");
    let broken = whole.replace("b}", "b");
    for (before, after) in [(&whole, &broken), (&broken, &whole)] {
        let text = written(&edited(before, after), "pretty");
        assert!(
            text.contains("Not compared\n  the change to app: a file of it"),
            "{text}"
        );
    }
}
