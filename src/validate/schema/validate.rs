//! Runs jsonschema on a decoded value, and puts each of its errors into words.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value as Json;

use super::document::{Dialect, Schema};
use super::findings::Findings;
use super::lower::{PATTERN, REFERENCE};
use super::place::SchemaPlace;
use super::unknown;
use crate::base::source::Span;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Edit, Rule};
use crate::kube::formats::openapi;
use crate::kube::keys::INT_OR_STRING;
use crate::kube::manifest;
use crate::yaml::{Node, Value};

/// Reports where the value breaks its schema. `place.schema` must be the root of a definition.
pub fn report(place: &SchemaPlace, findings: &mut Findings) {
    report_within(place.schema, place, 0, findings);
}

fn report_within(definition: Schema, place: &SchemaPlace, hops: u8, findings: &mut Findings) {
    let validator = match definition.validator() {
        Ok(validator) => validator,
        Err(why) => {
            let why = format!("its schema cannot be used, as {why}");
            return findings.unchecked(Rule::Schema, place, &why, definition.node.span);
        }
    };
    let instance = definition.instance(place.node);
    if hops > Schema::MAX_HOPS || validator.is_valid(instance) {
        return;
    }
    let mut errors: Vec<ValidationError> = validator
        .iter_errors(instance)
        .take(crate::base::limits::SCHEMA_ERRORS)
        .collect();
    // Only the first error of a field is kept. Put type errors first, since they cause the others.
    errors.sort_by_key(|error| !matches!(error.kind(), Kind::Type { .. }));
    for error in &errors {
        let path = steps(error.instance_path().as_str());
        place.follow(&path, |at| match error.kind() {
            Kind::Custom { keyword, message } if keyword == REFERENCE => {
                let target = definition.document.at(message.parse().unwrap_or_default());
                report_within(
                    target,
                    at,
                    if path.is_empty() { hops + 1 } else { 0 },
                    findings,
                );
            }
            _ if findings.is_ratcheted(at) => {}
            kind => explain(kind, at, &constraint(definition.node, error), findings),
        });
    }
}

/// The keyword that an error is about, in the schema as it was written.
struct Constraint<'a> {
    schema: &'a Node,
    value: &'a Node,
    span: Span,
}

fn constraint<'a>(root: &'a Node, error: &ValidationError) -> Constraint<'a> {
    let mut found = Constraint {
        schema: root,
        value: root,
        span: root.span,
    };
    for step in steps(error.schema_path().as_str()) {
        let schema = found.value;
        let item = step
            .parse()
            .ok()
            .and_then(|index: usize| schema.items().get(index));
        match (
            schema.entry(if step == PATTERN { "pattern" } else { &step }),
            item,
        ) {
            (Some(entry), _) => {
                found = Constraint {
                    schema,
                    value: &entry.value,
                    span: entry.key_span,
                }
            }
            (None, Some(value)) => {
                found = Constraint {
                    schema,
                    value,
                    ..found
                }
            }
            (None, None) => return Constraint { schema, ..found },
        }
    }
    found
}

fn steps(pointer: &str) -> Vec<String> {
    pointer
        .split('/')
        .skip(1)
        .map(|step| step.replace("~1", "/").replace("~0", "~"))
        .collect()
}

fn explain(kind: &Kind, place: &SchemaPlace, constraint: &Constraint, findings: &mut Findings) {
    let found = match kind {
        Kind::Required { property } => {
            return missing(
                place,
                property.as_str().unwrap_or_default(),
                constraint,
                findings,
            );
        }
        Kind::AdditionalProperties { unexpected } => {
            let names = unexpected
                .iter()
                .filter(|name| !(place.is_root() && manifest::is_envelope(name)));
            for name in names.take(crate::base::limits::SCHEMA_ERRORS) {
                unknown::report(place, &place.get(name), findings);
            }
            return;
        }
        Kind::MinProperties { .. } | Kind::AnyOf { .. } | Kind::OneOfNotValid { .. }
            if findings.is_pruned(place) =>
        {
            return;
        }
        Kind::Type { .. } => wrong_type(place, constraint.schema, findings),
        Kind::Enum { options } => not_a_member(place, options, findings),
        // The server checks a null only against `type` and `enum`.
        _ if place.node.is_null() => return,
        _ => findings.about(
            Rule::Schema,
            place,
            problem(kind, place, constraint, findings),
        ),
    };
    findings.add(findings.citing(found, constraint.span));
}

fn problem(
    kind: &Kind,
    place: &SchemaPlace,
    constraint: &Constraint,
    findings: &Findings,
) -> String {
    let not_this = findings.not_this(place);
    match kind {
        Kind::Minimum { limit } => format!("must be at least {limit}{not_this}"),
        Kind::Maximum { limit } => format!("must be at most {limit}{not_this}"),
        Kind::ExclusiveMinimum { limit } => format!("must be more than {limit}{not_this}"),
        Kind::ExclusiveMaximum { limit } => format!("must be less than {limit}{not_this}"),
        Kind::MultipleOf { multiple_of } => {
            format!("must be a multiple of {multiple_of}{not_this}")
        }
        Kind::MinLength { limit } => wrong_size(place.node, "least", *limit, "character"),
        Kind::MaxLength { limit } => wrong_size(place.node, "most", *limit, "character"),
        Kind::MinItems { limit } => wrong_size(place.node, "least", *limit, "item"),
        Kind::MaxItems { limit } => wrong_size(place.node, "most", *limit, "item"),
        Kind::MinProperties { limit } => wrong_size(place.node, "least", *limit, "field"),
        Kind::MaxProperties { limit } => wrong_size(place.node, "most", *limit, "field"),
        Kind::Constant { expected_value } => format!("must be {expected_value}{not_this}"),
        Kind::Custom {
            message: pattern, ..
        } => format!("must match {pattern}{not_this}"),
        Kind::Format { format } => format!("must be {}{not_this}", openapi::description(format)),
        Kind::UniqueItems => "must not repeat an item".into(),
        Kind::FalseSchema => "is not allowed".into(),
        Kind::AnyOf { .. } => alternatives("at least one", constraint.value),
        Kind::OneOfNotValid { .. } | Kind::OneOfMultipleValid { .. } => {
            alternatives("exactly one", constraint.value)
        }
        Kind::Not { .. } => "has a form that its schema rules out".into(),
        other => format!("does not satisfy {} in its schema", other.keyword()),
    }
}

/// Words a broken limit on the size of a string, a list or a mapping. `bound` is "least" or "most".
fn wrong_size(node: &Node, bound: &str, limit: u64, noun: &str) -> String {
    let length = node.text().chars().count() + node.items().len() + node.entries().len();
    format!(
        "must have at {bound} {}, and has {length}",
        wording::count(limit as usize, noun)
    )
}

/// Words a failed `anyOf` or `oneOf`. Most are a choice between required fields, so the message can
/// name those.
fn alternatives(how_many: &str, choices: &Node) -> String {
    match choices
        .items()
        .iter()
        .map(sole_required_field)
        .collect::<Option<Vec<&str>>>()
    {
        Some(fields) => format!("must set {how_many} of {}", wording::list(fields, "and")),
        None => format!("must fit {how_many} of the forms that its schema allows"),
    }
}

/// The field that a schema requires, if the schema says nothing else.
fn sole_required_field(choice: &Node) -> Option<&str> {
    match (choice.entries(), choice["required"].items()) {
        ([_], [only]) => only.as_str(),
        _ => None,
    }
}

fn missing(parent: &SchemaPlace, name: &str, constraint: &Constraint, findings: &mut Findings) {
    let place = parent.get(name);
    if !findings.is_explained(&place) {
        let found = findings
            .about(Rule::Schema, &place, "is required")
            .label(format!("has no {name}"));
        let entry = constraint
            .value
            .items()
            .iter()
            .find(|item| item.text() == name);
        let found = findings.citing(found, entry.map_or(constraint.span, |item| item.span));
        let is_unproven = findings.origin.is_some();
        let severity = if is_unproven {
            findings.missing_fields
        } else {
            found.severity
        };
        findings.add(Diagnostic { severity, ..found });
    }
}

fn not_a_member(place: &SchemaPlace, members: &Json, findings: &Findings) -> Diagnostic {
    let members = members.as_array().map_or(&[][..], Vec::as_slice);
    // In a built-in kind, the empty string only means the default, so it is not offered as a
    // choice.
    let shown = members
        .iter()
        .filter(|member| place.schema.dialect() != Dialect::Go || *member != "");
    let problem = format!(
        "must be {}{}",
        wording::list(shown, "or"),
        findings.not_this(place)
    );
    let found = findings.about(Rule::Schema, place, problem);
    let meant = place
        .node
        .as_str()
        .and_then(|text| wording::nearest(text, members.iter().filter_map(Json::as_str)));
    match meant.filter(|meant| !meant.is_empty()) {
        Some(meant) => found.help(wording::did_you_mean(meant)),
        None if findings.schema_is_behind => findings.maybe_newer(Rule::Schema, place),
        None => found,
    }
}

fn wrong_type(place: &SchemaPlace, schema: &Node, findings: &Findings) -> Diagnostic {
    let mut types: Vec<&str> = schema["type"]
        .items()
        .iter()
        .map(Node::text)
        .chain(schema["type"].as_str())
        .collect();
    if schema[INT_OR_STRING].is_true() || schema["format"].text() == "int-or-string" {
        types = vec!["integer", "string"];
    }
    let expected = wording::list(types.iter().map(|name| type_in_words(name)), "or");
    let found = findings.about(
        Rule::Schema,
        place,
        format!("must be {expected}, not {}", place.node.type_name()),
    );
    match &place.node.value {
        Value::Bool(_) | Value::Int(_) | Value::Float(_) if types.contains(&"string") => {
            quoted(found, place, findings)
        }
        Value::String(text) if types == ["integer"] && text.parse::<i64>().is_ok() => {
            found.help("remove the quotes")
        }
        Value::String(text) if types == ["boolean"] && text.parse::<bool>().is_ok() => {
            found.help("remove the quotes")
        }
        Value::Null if findings.keeps_nulls => {
            found.help("server-side apply does not drop a null: remove it, or give a value")
        }
        Value::Mapping(_) | Value::String(_) if types == ["array"] => {
            found.help("start each item with a dash")
        }
        Value::Sequence(_) if types == ["object"] => {
            found.help("write its fields as key: value, with no dash")
        }
        _ => found,
    }
}

/// Advises quoting a plain scalar that YAML did not read as text.
fn quoted(found: Diagnostic, place: &SchemaPlace, findings: &Findings) -> Diagnostic {
    let span = place.node.span;
    let is_default = place
        .ancestors()
        .next()
        .is_some_and(|parent| parent.key == span);
    if is_default {
        return found;
    }
    let Some(edit) = Edit::quoting(&findings.object.source, span) else {
        return found;
    };
    let found = Diagnostic {
        edit: Some(edit),
        ..found
    };
    let written = findings.object.source.slice(span);
    if findings.is_secret(place) {
        return found.help("put the value in quotes");
    }
    let noun = if place.node.as_bool().is_some() {
        "boolean"
    } else {
        "number"
    };
    let reading = format!("{written} is read as the {noun} {}", place.node.to_json());
    found
        .label(format!("read as the {noun} {}", place.node.to_json()))
        .help(format!("{reading}: quote it, as \"{written}\""))
}

fn type_in_words(name: &str) -> &str {
    match name {
        "array" => "a list",
        "boolean" => "a boolean",
        "integer" => "an integer",
        "number" => "a number",
        "object" => "a mapping",
        "string" => "a string",
        other => other,
    }
}
