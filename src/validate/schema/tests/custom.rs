use super::*;

#[test]
fn values_are_held_to_their_schema() {
    const KEYED: &str = "{type: array, x-list-type: map, x-list-map-keys: [a], \
        items: {type: object, properties: {a: {type: integer, default: 1}}}}";
    const EMBEDDED: &str =
        "{type: object, x-embedded-resource: true, x-preserve-unknown-fields: true}";
    const PRESERVING: &str =
        "{type: object, x-preserve-unknown-fields: true, properties: {a: {type: object}}}";
    let cases = [
        (
            "{type: object, required: [a], properties: {a: {type: string, default: b}}}",
            "{a: null}",
            "",
        ),
        (
            "{type: object, required: [a], properties: {a: {type: string}}}",
            "{a: null}",
            "schema spec.a",
        ),
        (
            "{type: object, required: [a], properties: {a: {type: string, nullable: true}}}",
            "{a: null}",
            "",
        ),
        (
            "{type: string, nullable: true, enum: [a, null]}",
            "null",
            "schema spec",
        ),
        (
            "{type: array, items: {type: string}}",
            "[null]",
            "schema spec[0]",
        ),
        ("{type: object}", "{a: 1}", "unknown-field spec.a"),
        (
            "{type: object, additionalProperties: true}",
            "{a: [{b: 1}]}",
            "unknown-field spec[a][0].b",
        ),
        (PRESERVING, "{b: {c: 1}}", ""),
        (PRESERVING, "{a: {c: 1}}", "unknown-field spec.a.c"),
        (
            "{x-int-or-string: true, anyOf: [{type: integer}, {type: string}]}",
            "1.5",
            "schema spec",
        ),
        ("{type: integer}", "1e30", "schema spec"),
        (
            "{type: integer, minimum: 1, exclusiveMinimum: true}",
            "1",
            "schema spec",
        ),
        ("{type: string, pattern: '^(?i)[^][]+$'}", "A", ""),
        (
            "{type: string, pattern: '^(?i)[^][]+$'}",
            "'['",
            "schema spec",
        ),
        (
            "{type: string, pattern: '(\\pL{999}){999}'}",
            "a",
            "note schema spec",
        ),
        (
            "{type: array, x-list-type: set, items: {type: string}}",
            "[a, b, a]",
            "schema spec[2]",
        ),
        (KEYED, "[{}, {a: 2}]", ""),
        (KEYED, "[{}, {a: 1}]", "schema spec[1]"),
        (EMBEDDED, "{apiVersion: v1, kind: Pod, a: 1}", ""),
        (EMBEDDED, "{apiVersion: v1}", "schema spec.kind"),
        (
            EMBEDDED,
            "{apiVersion: v1, kind: Pod, metadata: {a: 1}}",
            "unknown-field spec.metadata.a",
        ),
        (
            EMBEDDED,
            "{apiVersion: v1, kind: Pod, metadata: {labels: {a: b c}}}",
            "invalid-value spec.metadata.labels[a]",
        ),
    ];
    for (schema, spec, expected) in cases {
        assert_eq!(
            brief(&check_widget(schema, spec)),
            expected,
            "{spec} under {schema}"
        );
    }
}

#[test]
fn formats_are_the_server_s() {
    let cases = [
        ("byte", "YQ==", ""),
        ("cidr", "1.2.3.4/08", "1.2.3.4/33"),
        ("date", "2020-02-03", "2020-02-30"),
        ("date-time", "2020-02-03t01:02:03z", "2020-02-03T01:02:03"),
        ("duration", "1 day", "1"),
        ("email", "A <a@b.c>", "a b@c"),
        ("hostname", "my-host.example.com", "a_b.cd"),
        ("ipv4", "01.2.3.4", "1.2.3"),
        ("mac", "0011.2233.4455", "00:11"),
        ("uri", "/a", "http://a b"),
    ];
    for (format, good, bad) in cases {
        let check = |text| {
            brief(&check_widget(
                &format!("{{type: string, format: {format}}}"),
                &format!("'{text}'"),
            ))
        };
        assert_eq!(
            (check(good).as_str(), check(bad).as_str()),
            ("", "schema spec"),
            "{format}"
        );
    }
}

#[test]
fn the_constraint_is_a_related_location() {
    let found = check_widget("{type: string, pattern: '^a$'}", "b");
    assert_eq!(
        (
            found[0].location.text(),
            found[0].related[0].location.text()
        ),
        ("b", "pattern")
    );
}

#[test]
fn subresources_change_what_is_checked() {
    fn check(version: &str, spec: &str) -> String {
        let crd = object(&crd_text(
            "{type: object, properties: {size: {type: integer}}}",
            version,
        ));
        brief(&findings(
            &format!("{}status: {{}}", widget(spec)),
            Some(&crd),
        ))
    }
    let scaled = "subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.a}}";
    assert_eq!(check("", "{size: -1}"), "schema status.phase");
    assert_eq!(check(scaled, "{size: 1}"), "");
    assert_eq!(check(scaled, "{size: -1}"), "schema spec.size");
}

#[test]
fn a_broken_crd_does_not_cascade() {
    let crd = object(&crd_text(
        "{type: object, propertis: {a: {type: string}}}",
        "",
    ));
    let verdict = verdict(&catalog(34, &[]).unwrap(), &widget("{a: b}"), Some(&crd));
    assert_eq!(
        (brief(&verdict.diagnostics).as_str(), verdict.checked),
        ("", false)
    );
}

#[test]
fn a_v1beta1_crd_keeps_unknown_fields() {
    let crd = object(
        "apiVersion: apiextensions.k8s.io/v1beta1\nkind: CustomResourceDefinition\nspec:\n  version: v1\n  \
         validation: {openAPIV3Schema: {properties: {spec: {properties: {a: {type: string}}}}}}",
    );
    assert_eq!(
        brief(&findings(&widget("{a: 1, b: 1}"), Some(&crd))),
        "schema spec.a"
    );
}

#[test]
fn an_edited_crd_takes_effect_and_the_old_one_is_let_go() {
    let catalog = catalog(34, &[]).unwrap();
    for (kind, expected) in [("string", ""), ("object", "schema spec")].repeat(3) {
        let crd = object(&crd_text(&format!("{{type: {kind}}}"), ""));
        assert_eq!(
            brief(&verdict(&catalog, &widget("a"), Some(&crd)).diagnostics),
            expected
        );
        assert_eq!(catalog.served.len(), 1);
    }
}
