//! The CEL rules and the defaults of a CRD's schema.
//!
//! Follows `ValidateCustomResourceDefinitionOpenAPISchema` in k8s.io/apiextensions-apiserver's
//! `pkg/apis/apiextensions/validation/validation.go`, and `ValidateDefaults` in
//! k8s.io/apiextensions-apiserver's `pkg/apiserver/schema/defaulting/validation.go`.

use super::structure::SchemaPosition;
use super::versions::declared_at;
use super::{is_set, one_of};
use crate::cel::{self, CelParseError, CompileError, Type, parse};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::keys::VALIDATIONS;
use crate::kube::target::Version;
use crate::validate::schema::document::{Dialect, SchemaDocument};
use crate::validate::schema::findings::Findings;
use crate::validate::schema::place::SchemaPlace;
use crate::validate::schema::{cel as crd_cel, decode, validate};

const MAX_RULE_COST: u64 = 10_000_000;
/// Before this release the server drops `optionalOldSelf`.
const OPTIONAL_OLD_SELF_SINCE: Version = Version { minor: 30 };
const REASONS: [&str; 4] = [
    "FieldValueDuplicate",
    "FieldValueForbidden",
    "FieldValueInvalid",
    "FieldValueRequired",
];

pub fn check(schema: &SchemaPlace, position: SchemaPosition, findings: &mut Findings) {
    let Some(entry) = schema.node.entry(VALIDATIONS) else {
        return;
    };
    for rule in schema.entry(entry).items() {
        let text = rule.get("rule");
        let message = rule.get("message");
        let expression = rule.get("messageExpression");
        let reason = rule.get("reason");
        let path = rule.get("fieldPath");
        let optional = rule.get("optionalOldSelf");
        if is_blank(&text) {
            findings.invalid(&text, "is required");
            continue;
        }
        if is_set(&message) && (is_blank(&message) || has_lines(&message)) {
            findings.invalid(&message, "must be one line of text");
        } else if has_lines(&text) && !is_set(&message) {
            findings.invalid(&message, "is required for a rule of several lines");
        }
        one_of(&reason, &REASONS, findings);
        if is_set(&path) && declared_at(schema.node, path.node.text()).is_none() {
            findings.invalid(
                &path,
                "must lead to a field below this schema, as .size or ['a.b'] do",
            );
        }
        let old_is_optional = optional.node.is_true();
        compile(&text, Type::Bool, position, old_is_optional, findings);
        if is_set(&expression) {
            compile(
                &expression,
                Type::String,
                position,
                old_is_optional,
                findings,
            );
        }
        match parse(text.node.text())
            .as_ref()
            .as_ref()
            .map(|program| program.is_transition)
        {
            Ok(true) if !position.has_old_value => {
                findings.invalid(
                    &text,
                    "cannot use oldSelf within a list that is not of type map",
                );
            }
            Ok(false)
                if !optional.node.is_null() && findings.version >= OPTIONAL_OLD_SELF_SINCE =>
            {
                findings.invalid(&optional, "needs a rule that uses oldSelf");
            }
            _ => {}
        }
    }
}

fn is_blank(place: &SchemaPlace) -> bool {
    place.node.text().trim().is_empty()
}

fn has_lines(place: &SchemaPlace) -> bool {
    place.node.text().trim().contains(['\n', '\r'])
}

fn compile(
    expression: &SchemaPlace,
    result: Type,
    position: SchemaPosition,
    old_is_optional: bool,
    findings: &mut Findings,
) {
    let parsed = parse(expression.node.text());
    let environment = crd_cel::environment(
        position.schema,
        position.is_root,
        old_is_optional,
        findings.version,
    );
    let checked = match &*parsed {
        Ok(program) => cel::check(program, &environment),
        Err(CelParseError::Syntax(error)) => Err(CompileError::new(error)),
        Err(CelParseError::Unsupported) => return,
    };
    let times = if result == Type::Bool {
        position.cardinality.of(position.schema)
    } else {
        1
    };
    let problem = match checked {
        Err(error) => format!("does not compile: {error}"),
        Ok(checked) if ![result, Type::Unknown].contains(&checked.result_type) => {
            format!(
                "must give {}, not {}",
                result.in_words(),
                checked.result_type.in_words()
            )
        }
        Ok(checked) if checked.min_cost.saturating_mul(times) > MAX_RULE_COST => {
            let remedy = if checked.scans_unbounded_string {
                "it takes what string() gives to be endless, so use '%s'.format([...]) instead"
            } else {
                "bound its lists, maps and strings, and those around it, with maxItems, maxProperties and maxLength"
            };
            format!("may cost more than the server allows: {remedy}")
        }
        Ok(_) => return,
    };
    findings.invalid(expression, problem);
}

/// A default must be valid exactly as written: the defaults of its own fields are not filled in
/// first.
pub fn check_default(schema: &SchemaPlace, position: SchemaPosition, findings: &mut Findings) {
    let Some(entry) = schema
        .node
        .entry("default")
        .filter(|entry| !entry.value.is_null())
    else {
        return;
    };
    let default = schema.entry(entry);
    if position.in_envelope {
        return findings.invalid(
            &default,
            "cannot be set within apiVersion, kind or metadata",
        );
    }
    if position.in_map {
        return;
    }
    let document = SchemaDocument::of(schema.node.clone(), Dialect::Structural);
    let default = default.under(document.root());
    let mut inner = findings.empty_and_strict();
    decode::decode(&default, &mut inner);
    if !inner.has_errors() {
        validate::report(&default, &mut inner);
    }
    if !inner.has_errors() {
        crd_cel::report(&default, &mut inner);
    }
    for error in inner
        .diagnostics
        .into_iter()
        .filter(|found| found.severity == Severity::Error)
    {
        findings.add(Diagnostic {
            rule: Rule::InvalidValue,
            ..error
        });
    }
}
