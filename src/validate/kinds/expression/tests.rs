use crate::kube::manifest::object;
use crate::kube::target::{Platform, Target, Version};
use crate::validate::kinds::check;

/// What is said of a policy with this variable.
fn said(expression: &str) -> String {
    let policy = object(&format!(
        "apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{name: a}}
spec:
  matchConstraints: {{resourceRules: [{{operations: [CREATE], apiGroups: [''], apiVersions: [v1], resources: [pods]}}]}}
  variables: [{{name: a, expression: {}}}]
  validations: [{{expression: 'true'}}]
",
        serde_json::Value::from(expression)
    ));
    let found = check(
        &policy,
        Target {
            version: Version::NEWEST,
            platform: Platform::Kubernetes,
        },
    );
    found
        .into_iter()
        .flat_map(|finding| [Some(finding.message), finding.help])
        .flatten()
        .collect::<Vec<_>>()
        .join("; ")
}

#[test]
fn what_some_server_may_take_is_no_error() {
    for expression in [
        "Object{spec: Object.spec{?replicas: object.?spec.replicas}}",
        "[JSONPatch{op: 'add', path: '/' + jsonpatch.escapeKey('a/b')}]",
        "object.a.transformMapEntry(key, value, {value: key})",
        "object.a.sortBy(item, item.rank).first().optMap(best, best.name)",
        "[?object.?a] + [{?'b': object.b[?0]}]",
        "object.`a-b//c` + request.`name`",
        "cel.bind(x, math.abs(-1), x + x) == base64.decode('').size()",
        &format!("{}1{}", "[".repeat(40), "]".repeat(40)),
    ] {
        assert_eq!(said(expression), "", "{expression}");
    }
}

#[test]
fn an_error_is_named() {
    for (expression, ending) in [
        ("object.a == == 1", "a value is missing before `==`"),
        ("object.a = 1", "`=` is not an operator, though `==` is"),
        ("object.a and true", "mismatched input 'and'"),
        (
            r"'a\.b'",
            r"`\.` is not an escape: double the backslash, or use a raw string, r'...'",
        ),
        ("has(object['a'])", "for a key, write 'b' in a"),
        (
            "len(object.a)",
            "there is no function `len`; did you mean `size`?",
        ),
        (
            "request.?operaton",
            "`request` has no field `operaton`; did you mean `operation`?",
        ),
        (
            "object.a.matches('(')",
            "its pattern is not valid RE2: a group is not closed",
        ),
        (
            "object.a.findAll('(?=a)')",
            "there is no lookahead or lookbehind",
        ),
        (
            "Object{a: objct.a}",
            "`objct` is not declared; did you mean `object`?",
        ),
    ] {
        let said = said(expression);
        assert!(said.ends_with(ending), "{expression}: {said}");
    }
}
