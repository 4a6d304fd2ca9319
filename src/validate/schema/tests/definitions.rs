use super::*;

const SPEC_SCHEMA: &str = "invalid-value spec.versions[0].schema.openAPIV3Schema.properties[spec].";

/// The field of each finding, below the schema of `spec`.
fn faults(spec_schema: &str) -> String {
    brief(&findings(&crd_text(spec_schema, ""), None))
        .replace(SPEC_SCHEMA, "")
        .replace("x-kubernetes-", "x-")
}

#[test]
fn a_crd_is_refused_for_its_settings() {
    let sound = crd_text("{type: string}", "");
    let cases = [
        ("", "", ""),
        ("name: widgets.", "name: widget.", "metadata.name"),
        ("group: example.com", "group: example", "spec.group"),
        (
            "example.com",
            "a.k8s.io",
            "metadata.annotations[api-approved.kubernetes.io]",
        ),
        ("plural: widgets", "plural: Widgets", "spec.names.plural"),
        (
            "kind: Widget",
            "kind: Widget, listKind: Widget",
            "spec.names.listKind",
        ),
        ("scope: Cluster", "scope: cluster", "spec.scope"),
        ("storage: true", "storage: false", "spec.versions"),
        ("name: v1", "name: V1", "spec.versions[0].name"),
        (
            "served: true",
            "deprecationWarning: a",
            "spec.versions[0].deprecationWarning",
        ),
        (
            "served: true",
            "selectableFields: [{jsonPath: .status}]",
            "spec.versions[0].selectableFields[0].jsonPath",
        ),
        (
            "served: true",
            "additionalPrinterColumns: [{name: a, type: string, jsonPath: a}]",
            "spec.versions[0].additionalPrinterColumns[0].jsonPath",
        ),
        (
            "  scope:",
            "  conversion: {strategy: Webhook}\n  scope:",
            "spec.conversion.webhook",
        ),
    ];
    for (old, new, field) in cases {
        let found = brief(&findings(&sound.replace(old, new), None));
        assert_eq!(found.trim_start_matches("invalid-value "), field, "{new}");
    }
}

#[test]
fn a_schema_must_be_structural() {
    let cases = [
        ("{}", "type"),
        ("{x-preserve-unknown-fields: true}", ""),
        ("{type: array}", "items"),
        ("{type: array, items: {type: string, misspelt: 1}}", ""),
        ("{type: string, $ref: a}", "$ref"),
        ("{type: string, pattern: '(?!a)'}", "pattern"),
        (
            "{type: object, properties: {a: {type: string}}, additionalProperties: false}",
            "additionalProperties",
        ),
        ("{type: object, oneOf: [{type: object}]}", "oneOf[0].type"),
        (
            "{x-int-or-string: true, allOf: [{anyOf: [{type: integer}, {type: string}]}]}",
            "",
        ),
        ("{type: object, x-embedded-resource: true}", "properties"),
        (
            "{type: array, items: {type: object}, x-list-type: set}",
            "items.x-map-type",
        ),
        (
            "{type: array, items: {type: object, properties: {a: {type: string}}}, x-list-type: map, x-list-map-keys: [a]}",
            "x-list-map-keys[0]",
        ),
        ("{type: string, enum: [a], default: b}", "default"),
        (
            "{type: object, default: {}, required: [a], properties: {a: {type: string, default: b}}}",
            "default.a",
        ),
    ];
    for (schema, expected) in cases {
        assert_eq!(faults(schema), expected, "{schema}");
    }
}

#[test]
fn a_rule_is_refused_only_if_it_cannot_compile() {
    let fields = "i: {type: integer}, s: {type: string, maxLength: 9}, l: {type: array, items: {type: string}}";
    let with = |rule| {
        faults(&format!(
            "{{type: object, properties: {{{fields}}}, x-validations: [{{rule: \"{rule}\"}}]}}"
        ))
    };
    for rule in [
        "self.i < 1.0",
        "self.l.all(x, x.size() > 1)",
        "quantity(self.s).isInteger()",
        "self.?s.hasValue()",
    ] {
        assert_eq!(with(rule), "", "{rule}");
    }
    let refused = [
        "self.i >",
        "self.j > 1",
        "i > 1",
        "self.i",
        "self.s == 1",
        "self.s == null",
        "self.s.startswith('a')",
        "self.s.matches('(?!a)')",
        "self.l.all(x, x.matches('^a$'))",
        "self.l.all(x, self.l.exists_one(y, x == y))",
    ];
    for rule in refused {
        assert_eq!(with(rule), "x-validations[0].rule", "{rule}");
    }
    let in_list = "{type: array, items: {type: integer, x-validations: [{rule: self == oldSelf}]}}";
    assert_eq!(faults(in_list), "items.x-validations[0].rule");
}

#[test]
fn optional_old_self_needs_old_self_where_the_server_keeps_it() {
    let text = crd_text(
        "{type: string, x-validations: [{rule: 'true', optionalOldSelf: true}]}",
        "",
    );
    let count = |minor| {
        verdict(&catalog(minor, &[]).unwrap(), &text, None)
            .diagnostics
            .len()
    };
    assert_eq!((count(29), count(34)), (0, 1));
}
