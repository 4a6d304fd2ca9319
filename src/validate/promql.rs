//! The expressions of a PrometheusRule. The operator's webhook refuses one that does not parse;
//! where that webhook is not installed, the operator leaves out the whole object.

use std::borrow::Cow;
use std::sync::{LazyLock, Once};

use promql_parser::parser::value::ValueType;
use promql_parser::parser::{self, Function};
use regex::{Captures, Regex};

use crate::base::panics;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::formats::pattern::{self, PatternError};
use crate::kube::kind::PROMETHEUS_RULE;
use crate::kube::manifest::Object;

/// The parser recurses, and copies its tree at each level. An expression that could nest deeper is
/// not parsed.
const MAX_NESTING: usize = 200;

/// A comment or a string. `matcher` is set for the string of a regular expression.
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"#.*|(?<matcher>~\s*)?(?<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`)"#)
        .expect("it is valid")
});

/// Outside of strings, these show a language that the parser does not know.
static OTHER_LANGUAGE: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        // Loki's rules are kept in PrometheusRules too.
        r#"\||\}\s*![=~]\s*"""#,
        // A placeholder, or a value that SOPS has encrypted.
        r"\$|\{\{|<path:|ENC\[",
        // Prometheus 3's experiments: arithmetic on durations, extended ranges, and trimmed
        // histograms.
        r"\[[^\]]*[-+*/%^(]|(?i:\boffset\s*[-+]?[(a-z])|\b(?:anchored|smoothed)\b|[<>]/",
    ];
    Regex::new(&signs.join("|")).expect("it is valid")
});

pub fn check(object: &Object) -> Vec<Diagnostic> {
    if !object.is(PROMETHEUS_RULE) {
        return Vec::new();
    }
    let mut diagnostics = Vec::new();
    for (group_index, group) in object.spec()["groups"].items().iter().enumerate() {
        for (rule_index, rule) in group["rules"].items().iter().enumerate() {
            let Some(entry) = rule.entry("expr") else {
                continue;
            };
            let Some(fault) = entry.value.as_str().and_then(fault) else {
                continue;
            };
            let field = format!("spec.groups[{group_index}].rules[{rule_index}].expr");
            let message = format!("{object}: {field} cannot be parsed: {fault}");
            let found = object
                .warning(Rule::InvalidValue, entry.value.span, message)
                .field(field)
                .label("not valid PromQL");
            diagnostics.push(
                found.help(
                    "the Prometheus operator loads none of this object's rules until it parses",
                ),
            );
        }
    }
    diagnostics
}

/// None if the expression parses, or if the parser cannot tell.
fn fault(expression: &str) -> Option<String> {
    let bare = QUOTED.replace_all(expression, |found: &Captures| {
        if found.name("string").is_some() {
            "\"\""
        } else {
            ""
        }
    });
    if nesting(&bare) > MAX_NESTING {
        return None;
    }
    register_other_functions();
    let parsed = panics::catch_panic(|| parse(expression))?;
    let fault = parsed
        .err()
        .or_else(|| invalid_regular_expression(expression))?;
    if OTHER_LANGUAGE.is_match(&bare) {
        None
    } else {
        Some(fault)
    }
}

fn parse(expression: &str) -> Result<parser::Expr, String> {
    // The lexer looks for escapes in a raw string, which has none.
    let expression = blanked(expression, |found| found[0].ends_with('`'));
    parser::lexer(&expression)?;
    // The parser would hold regular expressions to Rust's syntax.
    parser::parse(&blanked(&expression, |found| {
        found.name("matcher").is_some()
    }))
}

/// An upper bound on the depth of the expression's tree.
fn nesting(bare: &str) -> usize {
    let symbols = bare
        .bytes()
        .filter(|byte| b"([+-*/%^<>=".contains(byte))
        .count();
    symbols
        + bare
            .split(|next: char| !next.is_ascii_alphanumeric())
            .filter(|word| is_operator(word))
            .count()
}

fn is_operator(word: &str) -> bool {
    ["and", "or", "unless", "atan2"]
        .iter()
        .any(|name| word.eq_ignore_ascii_case(name))
}

/// The expression with a plain word in place of each string that `is_meant`.
fn blanked(expression: &str, is_meant: impl Fn(&Captures) -> bool) -> Cow<'_, str> {
    QUOTED.replace_all(expression, |found: &Captures| match found.name("string") {
        Some(_) if is_meant(found) => format!(
            "{}\"x\"",
            found.name("matcher").map_or("", |tilde| tilde.as_str())
        ),
        _ => found[0].to_owned(),
    })
}

fn invalid_regular_expression(expression: &str) -> Option<String> {
    QUOTED
        .captures_iter(expression)
        .filter(|found| found.name("matcher").is_some())
        .find_map(
            |found| match pattern::translate(&unquoted(&found["string"])?) {
                Err(error @ PatternError::Invalid(_)) => {
                    Some(format!("{} {error}", &found["string"]))
                }
                _ => None,
            },
        )
}

/// None for a string with escapes that JSON lacks.
fn unquoted(string: &str) -> Option<String> {
    let inner = &string[1..string.len() - 1];
    if string.starts_with('`') {
        Some(inner.to_owned())
    } else {
        serde_json::from_str(&format!("\"{inner}\"")).ok()
    }
}

/// Prometheus 2 has `holt_winters`, and Thanos has the other three.
fn register_other_functions() {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        let functions = [
            ("holt_winters", 2),
            ("xdelta", 0),
            ("xincrease", 0),
            ("xrate", 0),
        ];
        parser::register_extra_functions(
            functions
                .map(|(name, scalars)| over_range(name, scalars))
                .into(),
        )
        .expect("the parser has none of these");
    });
}

/// A function that takes a range vector and then this many scalars.
fn over_range(name: &'static str, scalars: usize) -> Function {
    let arguments = [vec![ValueType::Matrix], vec![ValueType::Scalar; scalars]].concat();
    Function::new(name, arguments, 0, ValueType::Vector, false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_expression_has_a_fault() {
        for (expression, says) in [
            ("sum(up{job='web' == 0", "inside braces"),
            ("sum(up", "unclosed left parenthesis"),
            ("rat(requests[5m])", "unknown function with name 'rat'"),
            ("rate(requests)", "expected type matrix"),
            (r#"up{host=~"a\.b"}"#, "escape"),
            (r#"up{host=~"(a|b"}"#, "a group is not closed"),
            ("", "no expression"),
        ] {
            let fault = fault(expression).unwrap_or_default();
            assert!(fault.contains(says), "{expression}: {fault}");
        }
    }

    #[test]
    fn what_some_ruler_accepts_has_none() {
        for expression in [
            "sum by (job) (rate(requests{code=~\"5..\"}[5m])) > 0 # isn't ~\"(\"\n",
            r#"up{host=~"[\\w-.]+|\\Qa.b\\E|{}", path!~`\d`, note="~'('"}"#,
            r#"{"http.requests", "service.name"="web"}"#,
            "holt_winters(load[1h], 0.5, 0.5) > xrate(load[1h])",
            "rate(requests[5m * 2] offset (1h / 2))",
            "increase(requests[5m] anchored)",
            r#"sum(count_over_time({app="web"} |= "error" [5m])) > 0"#,
            r#"sum(count_over_time({app="web"} != "debug" [5m])) > 0"#,
            "load > ${LIMIT}",
        ] {
            assert_eq!(fault(expression), None, "{expression}");
        }
    }

    #[test]
    fn deep_nesting_does_not_overflow_the_stack() {
        for depth in [MAX_NESTING, 100_000] {
            for expression in [
                "(".repeat(depth) + "up" + &")".repeat(depth),
                "up or ".repeat(depth) + "up",
            ] {
                assert_eq!(fault(&expression), None);
            }
        }
    }
}
