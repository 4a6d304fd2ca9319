use super::*;

const FIELDS: &str = "s: {type: string}, i: {type: integer, default: 3}, f: {type: number}, q: {x-int-or-string: true}, \
    a-b: {type: string}, d: {type: string, format: duration}, unset: {type: string}, \
    m: {type: object, additionalProperties: {type: string}}, \
    w: {type: array, items: {type: object, properties: {a: {type: integer}}}}";
const SPEC: &str = "{s: héllo, f: 2, q: 5%, a-b: c, d: 90s, m: {a.b: c}, w: [{}, {a: 1}]}";

fn run(rule: &str, settings: &str) -> Vec<Diagnostic> {
    let rule = serde_json::Value::from(rule);
    check_widget(
        &format!("{{type: object, properties: {{{FIELDS}}}, x-validations: [{{rule: {rule}, {settings}}}]}}"),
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
    ];
    for rule in true_rules {
        assert_eq!(brief(&run(rule, "")), "", "{rule}");
        assert_eq!(brief(&run(&format!("!({rule})"), "")), "cel-rule spec", "not {rule}");
    }
}

#[test]
fn a_rule_that_fails_to_evaluate_refuses() {
    for rule in ["self.unset == 'a'", "self.w.all(x, x.a == 1)", "self.w[5].a == 1", "1 / 0 == 1", "self.q > 0"] {
        let found = run(rule, "");
        assert_eq!(brief(&found), "cel-rule spec", "{rule}");
        assert!(found[0].help.as_ref().unwrap().contains("cannot be evaluated"));
    }
}

#[test]
fn a_rule_gives_its_own_message_and_field() {
    let message = |settings| run("false", settings).remove(0).message;
    assert_eq!(message(""), "Widget a: spec breaks a rule: false");
    assert_eq!(message("message: a, fieldPath: \".m['a.b']\""), "Widget a: spec.m[a.b] breaks a rule: a");
    assert_eq!(message("message: a, messageExpression: self.s"), "Widget a: spec breaks a rule: héllo");
    assert_eq!(message("message: a, messageExpression: self.unset"), "Widget a: spec breaks a rule: a");
}

#[test]
fn a_transition_rule_runs_only_with_an_optional_old_self() {
    assert_eq!(brief(&run("self != oldSelf && false", "")), "");
    assert_eq!(brief(&run("oldSelf.hasValue()", "optionalOldSelf: true")), "cel-rule spec");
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
        &doubling,
        &format!("{}false{}", "(".repeat(2000), ")".repeat(2000)),
        &format!("{}1 == 0", "1+".repeat(4000)),
    ];
    for rule in rules {
        assert_eq!(brief(&run(rule, "")), "note cel-rule spec", "{rule:.60}");
    }
}
