//! Converts a value for a rule. Its schema decides what is a double, a timestamp or a set, and
//! which names are escaped.
//!
//! Follows `UnstructuredToVal` in k8s.io/apiserver's `pkg/cel/common/valuesunstructured.go`.

use std::collections::HashMap;
use std::sync::Arc;

use chrono::DateTime;
use kube_cel::cel::Value;

use crate::cel::escape::field_name;
use crate::cel::eval::{Activation, untyped_value};
use crate::kube::formats::{decode_base64, duration};
use crate::kube::keys::LIST_TYPE;
use crate::validate::schema::document::Schema;
use crate::yaml::{self, Node};

/// `activation` is told which of the lists in it have no order.
pub fn typed(node: &Node, schema: Schema, activation: &mut Activation) -> Value {
    match &node.value {
        yaml::Value::Int(number) if schema.type_name() == "number" => Value::Float(*number as f64),
        yaml::Value::String(text) if let Some(value) = formatted(text, schema) => value,
        yaml::Value::Sequence(items) => {
            let items = Arc::new(
                items
                    .iter()
                    .map(|item| typed(item, schema.items(), activation))
                    .collect(),
            );
            if matches!(schema.node[LIST_TYPE].text(), "set" | "map") {
                activation.mark_unordered(&items);
            }
            Value::List(items)
        }
        yaml::Value::Mapping(entries) => {
            let members = entries.iter().filter_map(|entry| {
                let (name, schema) = match schema.property(&entry.key) {
                    Some(_) if entry.value.is_null() => return None,
                    Some(property) => (field_name(&entry.key), property),
                    None => (
                        entry.key.to_string(),
                        schema.within(&schema.node["additionalProperties"]),
                    ),
                };
                Some((name, typed(&entry.value, schema, activation)))
            });
            members.collect::<HashMap<_, _>>().into()
        }
        _ => untyped_value(node),
    }
}

fn formatted(text: &str, schema: Schema) -> Option<Value> {
    match schema.node["format"].text() {
        "byte" => decode_base64(text).map(Value::from),
        "date" => DateTime::parse_from_rfc3339(&format!("{text}T00:00:00Z"))
            .ok()
            .map(Value::Timestamp),
        "date-time" => DateTime::parse_from_rfc3339(text)
            .ok()
            .map(Value::Timestamp),
        "duration" => duration::parse_openapi(text).map(Value::Duration),
        _ => None,
    }
}
