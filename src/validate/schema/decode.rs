//! Prepares a value as the API server does before it validates: prunes unknown fields and nulls,
//! and sets defaults.
//!
//! Follows `Prune` in k8s.io/apiextensions-apiserver's `pkg/apiserver/schema/pruning/algorithm.go`,
//! and `Default` in k8s.io/apiextensions-apiserver's
//! `pkg/apiserver/schema/defaulting/algorithm.go`.

use super::document::{Dialect, Schema};
use super::findings::Findings;
use super::place::SchemaPlace;
use super::{bundle, unknown, validate};
use crate::base::limits;
use crate::kube::keys::EMBEDDED;
use crate::kube::manifest;
use crate::yaml::{Children, Entry, Node, Value};

/// The limit on defaults set in one object. Nested defaults multiply, and a recursive schema could
/// add them forever.
const MAX_DEFAULTS: usize = 100_000;

/// Checks a value that the server reads into a Go type.
pub fn check_typed(place: &SchemaPlace, findings: &mut Findings) {
    if !place
        .schema
        .validator()
        .is_ok_and(|validator| validator.is_valid(place.schema.instance(place.node)))
    {
        let decoded = decode(place, findings);
        validate::report(&place.holding(&decoded), findings);
    }
}

pub fn check_metadata(metadata: &SchemaPlace, findings: &mut Findings) {
    if !metadata.node.is_null() {
        let origin = findings.origin.take();
        check_typed(
            &metadata.under(bundle::object_meta(findings.version)),
            findings,
        );
        findings.origin = origin;
    }
}

/// Returns the pruned and defaulted value, and reports the unknown fields that were pruned.
pub fn decode(place: &SchemaPlace, findings: &mut Findings) -> Node {
    Decoder {
        findings,
        defaults_left: MAX_DEFAULTS,
    }
    .value(place, false)
}

struct Decoder<'a, 'b> {
    findings: &'a mut Findings<'b>,
    defaults_left: usize,
}

impl Decoder<'_, '_> {
    /// `is_preserved` is set for the items of a list that preserves unknown fields.
    fn value(&mut self, place: &SchemaPlace, is_preserved: bool) -> Node {
        let is_preserved = is_preserved || place.schema.preserves_unknown_fields();
        if !place.is_declared() {
            return place.node.clone();
        }
        let value = match &place.node.value {
            Value::Mapping(_) => Value::Mapping(self.entries(place, is_preserved)),
            Value::Sequence(_) if is_byte_list(place) => Value::String("".into()),
            Value::Sequence(_) => Value::Sequence(
                place
                    .items()
                    .map(|item| self.item(&item, is_preserved))
                    .collect(),
            ),
            scalar => scalar.clone(),
        };
        Node {
            span: place.node.span,
            value,
        }
    }

    fn item(&mut self, item: &SchemaPlace, is_preserved: bool) -> Node {
        if !is_stray_null(item) {
            return self.value(item, is_preserved);
        }
        if item.schema.dialect() == Dialect::Go {
            return Node {
                span: item.node.span,
                value: zero(item.schema),
            };
        }
        self.default(item).unwrap_or_else(|| item.node.clone())
    }

    fn entries(&mut self, place: &SchemaPlace, is_preserved: bool) -> Children<Entry> {
        let schema = place.schema;
        let is_custom = schema.dialect() != Dialect::Go;
        let is_resource = is_custom && (place.is_root() || schema.node[EMBEDDED].is_true());
        let is_closed = !is_preserved && schema.is_closed();
        let mut entries = Vec::with_capacity(place.node.entries().len());
        for member in place.entries() {
            if is_resource && manifest::is_envelope(member.name()) {
                if member.name() == "metadata" {
                    check_metadata(&member, self.findings);
                }
                if !member.node.is_null() {
                    entries.push(entry(&member, without_nulls(member.node)));
                }
            } else if is_closed && !member.is_declared() {
                unknown::report(place, &member, self.findings);
            } else if is_stray_null(&member) {
                let is_kept = self.findings.keeps_nulls
                    && schema.dialect() == Dialect::Structural
                    && !member.schema.type_name().is_empty();
                if let Some(default) = self.default(&member) {
                    entries.push(entry(&member, default));
                } else if is_kept {
                    entries.push(entry(&member, member.node.clone()));
                }
            } else {
                entries.push(entry(&member, self.value(&member, false)));
            }
        }
        if is_custom {
            self.add_defaults(place, &mut entries);
        }
        entries.into()
    }

    /// Adds the default of each property that the mapping at `place` lacks.
    fn add_defaults(&mut self, place: &SchemaPlace, entries: &mut Vec<Entry>) {
        for property in place.schema.node["properties"].entries() {
            if property.value.get("default").is_some() && place.node.entry(&property.key).is_none()
            {
                let member = place.get(&property.key);
                if let Some(default) = self.default(&member) {
                    entries.push(entry(&member, default));
                }
            }
        }
    }

    fn default(&mut self, place: &SchemaPlace) -> Option<Node> {
        if place.schema.dialect() == Dialect::Go {
            return None;
        }
        let default = place.schema.node.get("default")?;
        let mut size = 0;
        default.walk(&mut |_| size += 1);
        self.defaults_left = self.defaults_left.checked_sub(size)?;
        if place.ancestors().count() >= limits::NESTING {
            return None;
        }
        Some(self.value(&place.holding(&default.moved_to(place.key)), false))
    }
}

fn entry(member: &SchemaPlace, value: Node) -> Entry {
    Entry {
        key: member.name().into(),
        key_span: member.key,
        value,
    }
}

fn is_stray_null(place: &SchemaPlace) -> bool {
    let schema = place.schema.node;
    let allows_null = schema["nullable"].is_true()
        || schema["type"]
            .items()
            .iter()
            .any(|name| name.text() == "null");
    place.node.is_null() && schema.is_mapping() && !allows_null
}

/// Go reads bytes from a list of numbers as well as from base64.
fn is_byte_list(place: &SchemaPlace) -> bool {
    place.schema.dialect() == Dialect::Go
        && place.schema.node["format"].text() == "byte"
        && place.node.items().iter().all(is_byte)
}

fn is_byte(item: &Node) -> bool {
    item.as_int()
        .is_some_and(|number| u8::try_from(number).is_ok())
}

fn zero(schema: Schema) -> Value {
    match schema.node["type"]
        .items()
        .first()
        .map_or(schema.type_name(), Node::text)
    {
        "string" => Value::String("".into()),
        "integer" | "number" => Value::Int(0),
        "boolean" => Value::Bool(false),
        "array" => Value::Sequence(Children::default()),
        _ => Value::Mapping(Children::default()),
    }
}

fn without_nulls(node: &Node) -> Node {
    let Value::Mapping(entries) = &node.value else {
        return node.clone();
    };
    let kept = entries
        .iter()
        .filter(|entry| !entry.value.is_null())
        .cloned();
    Node {
        span: node.span,
        value: Value::Mapping(kept.collect()),
    }
}
