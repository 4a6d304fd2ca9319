use super::*;

const FIELDS: &str = "s: {type: string}, i: {type: integer, default: 3}, f: {type: number}, q: {x-int-or-string: true}, \
    a-b: {type: string}, d: {type: string, format: duration}, unset: {type: string}, \
    m: {type: object, additionalProperties: {type: string}}, \
    w: {type: array, items: {type: object, properties: {a: {type: integer}}}}, \
    num: {x-int-or-string: true}, t: {type: string, format: date-time}, days: {type: string, format: duration}, \
    none: {type: array, items: {type: string, format: duration}}, \
    sets: {type: array, items: {type: array, x-list-type: set, items: {type: integer}}}";
const SPEC: &str = "{s: héllo, f: 2, q: 5%, a-b: c, d: 90s, m: {a.b: c}, w: [{}, {a: 1}], num: 5, days: -1.5d, \
    t: '2024-03-01T01:00:00.120+02:00', none: [], sets: [[1, 2], [2, 1]]}";

fn run(rule: &str, settings: &str) -> Vec<Diagnostic> {
    let rule = serde_json::Value::from(rule);
    check_widget(
        &format!(
            "{{type: object, properties: {{{FIELDS}}}, x-validations: [{{rule: {rule}, {settings}}}]}}"
        ),
        SPEC,
    )
}

#[test]
fn rules_mean_what_they_do_on_the_server() {
    let true_rules = [
        "self.s.size() == 5 && self.s.substring(1, 3) == 'él'",
        "self.i == 3 && self.f / 4.0 == 0.5 && self.a__dash__b == 'c'",
        "self.w.exists(x, x.a == 1)",
        "self.w.map(x, has(x.a), x.a) == [1]",
        "self.unset == 'a' || true",
        "self.?unset.orValue('a') == 'a' && self.m[?'a.b'].hasValue() && !has(self.m.z)",
        "type(self.q) == string ? self.q.endsWith('%') : self.q > 0",
        "self.d > duration('1m')",
        "self.m.all(k, v, k == 'a.b' && v == 'c')",
        "!!true && --self.i == 3 && 1--1 == 2",
        r#"'a\"b'.size() == 3 && r'a\\b'.size() == 4 && """a"b""".size() == 3"#,
        r"!self.s.matches('^\\w+$') && 'a.b'.findAll('[a-z]') == ['a', 'b']",
        "isCIDR('10.0.0.1/8') && !isCIDR('10.0.0.0/08') && cidr('10.0.0.0/8').containsIP('10.1.1.1')",
        "quantity('1Gi').isGreaterThan(quantity('1G')) && !isQuantity(' 1')",
        "!isURL('a') && url('https://a').getEscapedPath() == '' && url('https://a:443').getPort() == '443'",
        "format.dns1123Label().validate('A').hasValue() && !format.uri().validate('/a').hasValue()",
        "'aac'.replace('a', 'b', -1) == 'bbc' && 'aac'.replace('a', 'b', 1) == 'bac'",
        "'éb'.split('') == ['é', 'b'] && 'abc'.split('', 2) == ['a', 'bc'] && ''.split('') == []",
        "self.t.getHours() == 23 && self.t.getDate() == 29 && int(timestamp('1970-01-01T00:01:00Z')) == 60",
        "string(self.t) == '2024-03-01T01:00:00.12+02:00'",
        "string(timestamp('2024-03-01T10:00:00+00:00')) == '2024-03-01T10:00:00Z'",
        "string(self.d) == '90s' && string(duration('-1500ms')) == '-1.5s' && self.days == duration('120h')",
        "duration('1µs') == duration('1000ns') && duration('-.5h1m') == duration('-31m')",
        "string(self.f * 1e6) == '2e+06' && string(123456.0) == '123456' && string(0.00001) == '1e-05'",
        "'%s %s %d%%'.format([self.f, self.d, self.i]) == '2 90s 3%'",
        "semver('1.0.0+a') == semver('1.0.0+b') && semver('1.0.0+a').compareTo(semver('1.0.0')) == 0",
        "self.none.sum() == duration('0s') && self.none.sum() < self.d && [self.d, self.d].sum() == duration('3m')",
        "(self.sets[0] + [1, 3, 3] + [3]).size() == 3 && ([1] + self.sets[0]).size() == 3",
        "self.sets[0] == [2, 1] && [2, 1] != self.sets[0] && self.sets == [[2, 1], [1, 2]]",
        "!has(self.m.a__dot__b) && url('https://a/#b') != url('https://a/#c')",
        r"b'''a''' == b'\x61' && br'\n'.size() == 2",
    ];
    for rule in true_rules {
        assert_eq!(brief(&run(rule, "")), "", "{rule}");
        assert_eq!(
            brief(&run(&format!("!({rule})"), "")),
            "cel-rule spec",
            "not {rule}"
        );
    }
}

#[test]
fn a_rule_that_fails_to_evaluate_refuses() {
    for rule in [
        "self.unset == 'a'",
        "self.w.all(x, x.a == 1)",
        "self.w[5].a == 1",
        "1 / 0 == 1",
        "self.q > 0",
        "isQuantity(self.num)",
        "self.num.endsWith('%')",
        "duration('1s' + self.s) > self.d",
        "timestamp('2024-03-01 10:00:00' + 'Z') > self.t",
        "self.none.min() < self.d",
    ] {
        let found = run(rule, "");
        assert_eq!(brief(&found), "cel-rule spec", "{rule}");
        assert!(
            found[0]
                .help
                .as_ref()
                .unwrap()
                .contains("cannot be evaluated")
        );
    }
}

#[test]
fn a_rule_gives_its_own_message_and_field() {
    let message = |settings| run("false", settings).remove(0).message;
    assert_eq!(message(""), "Widget a: spec breaks a rule: false");
    assert_eq!(
        message("message: a, fieldPath: \".m['a.b']\""),
        "Widget a: spec.m[a.b] breaks a rule: a"
    );
    assert_eq!(
        message("message: a, messageExpression: self.s"),
        "Widget a: spec breaks a rule: héllo"
    );
    assert_eq!(
        message("message: a, messageExpression: self.unset"),
        "Widget a: spec breaks a rule: a"
    );
}

#[test]
fn a_transition_rule_runs_only_with_an_optional_old_self() {
    assert_eq!(brief(&run("self != oldSelf && false", "")), "");
    assert_eq!(
        brief(&run("oldSelf.hasValue()", "optionalOldSelf: true")),
        "cel-rule spec"
    );
}

#[test]
fn what_cannot_be_run_is_a_note() {
    let doubling = format!("['ab']{}.size() == 0", ".map(x, x + x)".repeat(40));
    let rules = [
        "self.s.novel()",
        "self.i >",
        "lists.range(9000000000).size() == 0",
        "lists.range(9999).all(a, lists.range(9999).all(b, true))",
        "'%.99999999999f'.format([1.0]) == ''",
        "'%s'.format([[1]]) == ''",
        "string(self.none.sum()) == '0s'",
        "self.s.lastIndexOf('o', 5) == -1",
        "quantity('0.1n') == quantity('1n')",
        "quantity('300m').asApproximateFloat() <= 0.3",
        &doubling,
        &format!("{}false", "1?1:".repeat(2040)),
        &format!("{}false{}", "(".repeat(2000), ")".repeat(2000)),
        &format!("{}1 == 0", "1+".repeat(4000)),
    ];
    for rule in rules {
        assert_eq!(brief(&run(rule, "")), "note cel-rule spec", "{rule:.60}");
    }
}

/// What is said of a CRD with this schema for its `spec`.
fn refusal(spec_schema: &str, minor: u8) -> String {
    let found = verdict(
        &catalog(minor, &[]).unwrap(),
        &crd_text(spec_schema, ""),
        None,
    )
    .diagnostics;
    found.into_iter().map(|finding| finding.message).collect()
}

fn with_rule(rule: &str, settings: &str) -> String {
    let fields = format!("{FIELDS}, l: {{type: array, items: {{type: string}}}}");
    format!(
        "{{type: object, properties: {{{fields}}}, x-validations: [{{rule: \"{rule}\", {settings}}}]}}"
    )
}

#[test]
fn a_rule_that_does_not_compile_says_what_to_write() {
    for (rule, ending) in [
        (
            "self.l.contains('a')",
            "it calls `contains` on a list; write `item in list`",
        ),
        ("self.d < duration('1d')", "with no unit above the hour"),
        (
            "self.t < timestamp('2024-01-01')",
            "write it like 2025-01-31T12:00:00Z",
        ),
        ("self.s.startswith('a')", "did you mean `startsWith`?"),
        (
            "self.l.all(i, x, x != self.unsett)",
            "did you mean `unset`?",
        ),
        ("self.num", "must give a boolean, not a value of any type"),
        ("self.num.a", "must give a boolean, not a value of any type"),
        (
            "self.num[0]",
            "must give a boolean, not a value of any type",
        ),
        ("self.?unsett.hasValue()", "did you mean `unset`?"),
        ("self.s.?a.hasValue()", "it asks a string for a field, `a`"),
        ("slef.i > 0", "did you mean `self`?"),
        ("spec.i > 0", "the value is called `self`"),
        ("self.l.all(x, isCIDR(x))", "maxProperties and maxLength"),
        (
            "self.l.all(x, x + 'a' != '')",
            "maxProperties and maxLength",
        ),
    ] {
        let said = refusal(&with_rule(rule, ""), 34);
        assert!(said.ends_with(ending), "{rule}: {said}");
    }
}

#[test]
fn optional_fields_and_values_of_any_type_compile() {
    for rule in [
        "self.?a__dash__b.hasValue()",
        "self.m.?a.hasValue()",
        "self.num.a == 1",
        "dyn(self.w).all(x, x.b)",
    ] {
        assert_eq!(refusal(&with_rule(rule, ""), 34), "", "{rule}");
    }
}

#[test]
fn a_message_cannot_afford_to_join_what_string_gives() {
    let said = |expression| {
        refusal(
            &with_rule("true", &format!("messageExpression: \"{expression}\"")),
            34,
        )
    };
    assert!(said("'is ' + string(self.i)").ends_with("use '%s'.format([...]) instead"));
    for affordable in [
        "string(self.i)",
        "'is %s'.format([self.i])",
        "'is ' + self.s",
    ] {
        assert_eq!(said(affordable), "");
    }
}

#[test]
fn matches_costs_nothing_as_a_plain_function() {
    assert_eq!(
        refusal(&with_rule("self.l.all(x, matches(x, '^a$'))", ""), 34),
        ""
    );
}

#[test]
fn a_function_is_refused_until_its_release() {
    for (rule, since) in [
        ("isIP(self.s)", 31),
        ("[1].all(i, x, x > i)", 33),
        ("[1].distinct().size() > 0", 35),
    ] {
        let schema = with_rule(rule, "");
        assert!(
            refusal(&schema, since - 1).ends_with(&format!("needs Kubernetes 1.{since} or later")),
            "{rule}"
        );
        assert_eq!(refusal(&schema, since), "", "{rule}");
    }
}

#[test]
fn a_field_that_is_required_twice_is_sized_once() {
    let mut items = "{type: string}".to_owned();
    for _ in 0..25 {
        items = format!("{{type: object, required: [a, a, a, a], properties: {{a: {items}}}}}");
    }
    assert_eq!(
        refusal(
            &format!("{{type: array, items: {items}, x-validations: [{{rule: size(self) > 0}}]}}"),
            34
        ),
        ""
    );
}
