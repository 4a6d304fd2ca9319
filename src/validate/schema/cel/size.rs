//! The sizes from which the API server estimates a rule's cost. It assumes that a value with no
//! limit in the schema fills a whole request.
//!
//! Follows `SchemaDeclType` in k8s.io/apiserver's `pkg/cel/common/schemas.go`.

use rustc_hash::FxHashSet;

use crate::kube::keys::INT_OR_STRING;
use crate::validate::schema::document::Schema;
use crate::yaml::Node;

const REQUEST_BYTES: u64 = 3 << 20;

/// How often a value can occur in one object, from the bounds of the lists and maps around it.
#[derive(Clone, Copy)]
pub enum Cardinality {
    AtMost(u64),
    Unbounded,
}

impl Cardinality {
    pub const ONCE: Self = Self::AtMost(1);

    /// The cardinality of the items or values of `container`.
    pub fn within(self, container: Schema) -> Self {
        match (self, declared_bound(container)) {
            (Self::AtMost(outer), Some(bound)) => Self::AtMost(outer.saturating_mul(bound)),
            _ => Self::Unbounded,
        }
    }

    pub fn of(self, schema: Schema) -> u64 {
        match self {
            Self::AtMost(times) => times,
            Self::Unbounded => REQUEST_BYTES / min_serialized_size(schema.node).saturating_add(1),
        }
    }
}

fn declared_bound(schema: Schema) -> Option<u64> {
    let keyword = match schema.type_name() {
        "array" => "maxItems",
        "object" => "maxProperties",
        _ => "maxLength",
    };
    schema.node[keyword]
        .as_int()
        .map(|bound| bound.max(0).unsigned_abs())
}

/// The most bytes of a string, items of a list or entries of a map.
pub fn max_size(schema: Schema) -> u64 {
    let room = REQUEST_BYTES - 2;
    let longest_member = schema.node["enum"]
        .items()
        .iter()
        .map(|member| member.text().len() as u64)
        .max();
    match (schema.type_name(), declared_bound(schema), schema.values()) {
        ("string", Some(characters), _) => characters.saturating_mul(4),
        ("string", None, _) => longest_member.unwrap_or(room),
        ("array", bound, _) => bound
            .unwrap_or_else(|| room / min_serialized_size(schema.items().node).saturating_add(1)),
        ("object", bound, Some(values)) => {
            bound.unwrap_or_else(|| room / min_serialized_size(values.node).saturating_add(6))
        }
        _ => 0,
    }
}

/// The fewest bytes that a value takes as JSON. It may be too high, so that a count derived from it
/// is never too high.
fn min_serialized_size(schema: &Node) -> u64 {
    match (schema["type"].text(), schema["format"].text()) {
        _ if schema[INT_OR_STRING].is_true() => 1,
        ("integer" | "number", _) => 1,
        ("boolean", _) => 4,
        ("string", "date" | "date-time" | "duration") => 22,
        _ => {
            let required: FxHashSet<&str> =
                schema["required"].items().iter().map(Node::text).collect();
            let properties = schema["properties"].entries().iter();
            properties
                .filter(|property| {
                    required.contains(property.key.as_str()) && property.value["default"].is_null()
                })
                .map(|property| {
                    min_serialized_size(&property.value)
                        .saturating_add(property.key.len() as u64 + 4)
                })
                .fold(2, u64::saturating_add)
        }
    }
}
