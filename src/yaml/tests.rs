//! The expected values are what kubectl 1.34 reads.

use std::fmt::Write;

use serde_json::json;

use super::*;

fn values(text: &str) -> Result<Vec<serde_json::Value>, String> {
    let roots = read(text)
        .into_iter()
        .map(|document| document.root.map_err(|error| error.problem));
    roots
        .map(|root| root.map(|node| node.to_json()))
        .filter(|root| !root.as_ref().is_ok_and(serde_json::Value::is_null))
        .collect()
}

#[track_caller]
fn value(yaml: &str) -> serde_json::Value {
    values(&format!("v: {yaml}")).unwrap()[0]["v"].clone()
}

#[test]
fn scalars_follow_yaml_1_1() {
    let cases = [
        ("ON", json!(true)),
        ("N", json!(false)),
        ("oN", json!("oN")),
        ("0755", json!(493)),
        ("0o10", json!(8)),
        ("098", json!(98)),
        ("-0x10", json!(-16)),
        ("2_500", json!(2500)),
        ("2e2", json!(200)),
        ("3.0", json!(3)),
        ("1.20", json!(1.2)),
        ("-inf", json!("-inf")),
        ("22:22", json!("22:22")),
        ("2030-01-02", json!("2030-01-02")),
        ("1e999", json!("1e999")),
        ("!!str 7", json!("7")),
        ("!!binary aGk=", json!("hi")),
        ("!mine 7", json!("7")),
        ("{on: 1, 010: 2}", json!({"true": 1, "8": 2})),
        ("|\n  last", json!("last\n")),
    ];
    for (text, expected) in cases {
        assert_eq!(value(text), expected, "{text}");
    }
}

#[test]
fn go_and_libyaml_differences_go_kubectls_way() {
    assert_eq!(value(r#""it\'s \'x\'""#), json!("it's 'x'"));
    assert_eq!(value("{port:}"), json!({"port:": null}));
    assert_eq!(value(r#""a\\/b""#), json!("a\\/b"));
    for refused in [
        r#"v: "a\/b""#,
        "v: [a?b]",
        "v: [!a, b, ?]",
        "v: -.inf",
        "v: {~: 1}",
        "v: *nowhere",
        "v: \u{7}",
        "a: 1\n--- x\n",
    ] {
        assert!(values(refused).is_err(), "{refused}");
    }
}

#[test]
fn a_merge_overrides_what_is_above_it_and_is_no_duplicate() {
    let text = "base: &b {x: 1, z: 1}\nv:\n  x: 2\n  <<: *b\n  z: 2\n";
    assert_eq!(values(text).unwrap()[0]["v"], json!({"x": 1, "z": 2}));
    assert!(read(text)[0].duplicates.is_empty());
}

#[test]
fn a_key_that_is_tagged_as_a_merge_merges() {
    for key in [
        "!!merge <<",
        "!!merge '<<'",
        "!<tag:yaml.org,2002:merge> <<",
    ] {
        let text = format!("base: &b {{x: 1}}\nv:\n  {key}: *b\n");
        assert_eq!(values(&text).unwrap()[0]["v"], json!({"x": 1}), "{key}");
    }
    for key in ["'<<'", "!!str <<"] {
        assert_eq!(
            values(&format!("{key}: 1\n")).unwrap()[0],
            json!({"<<": 1}),
            "{key}"
        );
    }
}

#[test]
fn duplicates_are_found_in_mappings_of_any_size() {
    let mut many = String::new();
    for n in 0..100 {
        writeln!(many, "k{n}: {n}").unwrap();
    }
    let documents = read(&format!("{many}k70: again\n"));
    assert_eq!(
        documents[0]
            .duplicates
            .iter()
            .map(|d| d.key.as_str())
            .collect::<Vec<_>>(),
        ["k70"]
    );
    assert_eq!(documents[0].root.as_ref().unwrap()["k70"].text(), "again");
    assert_eq!(read(r#"{"a": 1, "a": 2}"#)[0].duplicates.len(), 1);
}

#[test]
fn json_streams_fall_back_to_yaml() {
    assert_eq!(
        values("{\"a\": \"\\/\"}\n{\"b\": 1.0}").unwrap(),
        [json!({"a": "/"}), json!({"b": 1})]
    );
    assert_eq!(
        values("{a: 1}\n---\nb: 2").unwrap(),
        [json!({"a": 1}), json!({"b": 2})]
    );
    assert_eq!(
        values("{\"a\": 1}\n---\nb: 2").unwrap(),
        [json!({"a": 1}), json!({"b": 2})]
    );
    assert!(values("{}\n{}\n{a: 1}").is_err());
}

#[test]
fn spans_are_byte_ranges_of_the_whole_text() {
    for text in [
        "a: é\r\n---\r\nkéy: [1, 'two']\r\n",
        "{} {\"kéy\": [1, \"two\"]}",
    ] {
        let root = read(text).pop().unwrap().root.unwrap();
        let entry = root.entry("kéy").unwrap();
        assert_eq!(text[entry.key_span.range()].trim_matches('"'), "kéy");
        assert_eq!(
            text[entry.value.span.range()].replace('"', "'"),
            "[1, 'two']"
        );
    }
}

#[test]
fn text_after_the_end_of_a_document_is_noticed() {
    for text in ["a: 1\n...\nlost: 2\n", "  a: 1\nlost: 2\n"] {
        assert_eq!(&text[read(text)[0].dropped.unwrap().range()], "lost: 2");
    }
    assert!(read("a: 1\n...\n# end\n")[0].dropped.is_none());
}

#[test]
fn a_broken_document_does_not_hide_the_next() {
    let documents = read("a: [\n---\nb: 1\n");
    assert_eq!(
        documents
            .iter()
            .map(|document| document.root.is_ok())
            .collect::<Vec<_>>(),
        [false, true]
    );
}

#[test]
fn limits_are_refused_by_name() {
    let mut bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n".to_owned();
    for level in 1..12 {
        writeln!(
            bomb,
            "a{level}: &a{level} [{}]",
            format!("*a{},", level - 1).repeat(9)
        )
        .unwrap();
    }
    assert!(
        values(&"----\n".repeat(200_001))
            .unwrap_err()
            .contains("200000 documents")
    );
    assert!(values(&bomb).unwrap_err().contains("aliases expand"));
    assert!(
        values(&format!("a: {}", "[".repeat(300) + &"]".repeat(300)))
            .unwrap_err()
            .contains("nesting")
    );
    assert!(
        values(&format!(
            "{{\"a\": {}}}",
            "[".repeat(300) + &"]".repeat(300)
        ))
        .unwrap_err()
        .contains("nesting")
    );
}

#[test]
fn the_fast_path_agrees_with_libyaml() {
    const MANIFEST: &str = "# top\nkind: Pod\nspec:\n  empty:\n  a: {}\n  list:\n  - name: x # note\n    args: [--a=b, --listen=:80, a:b, 'c', \"\", 0x1F]\n  -  --flag\n  - \"on\"\n  deep:\n    - k:\n        url: http://a/b#c\n  text: |\n    one\n\n      two \n  cut: |-\n   x\n  $ref: one – two\n    - three\n    four\n  single: 'it''s  \n    so'\n  double:\n  - \"a\\n\\\"b\\\n    \\ c\n    d\"\nlast: 1.0";
    const SCRAPS: [&str; 24] = [
        " ", "  ", "\n", "\n\n", "#", " #", ":", ": ", "-", "- ", "'", "\"", "[", "]", ",", "|",
        "?", "&a ", "\\", "a", "y", "...", "~", "<<",
    ];
    assert_eq!(assert_readers_agree(MANIFEST), 1);
    let mut random = fastrand::Rng::with_seed(1);
    let mut taken = 0;
    for _ in 0..5000 {
        let mut text = MANIFEST.to_owned();
        for _ in 0..random.usize(1..3) {
            let at = text.floor_char_boundary(random.usize(..text.len()));
            let end = text.floor_char_boundary(at + random.usize(..4));
            text.replace_range(
                at..end,
                if random.bool() {
                    ""
                } else {
                    SCRAPS[random.usize(..SCRAPS.len())]
                },
            );
        }
        taken += assert_readers_agree(&text);
    }
    assert!(taken > 1000, "{taken}");
}
