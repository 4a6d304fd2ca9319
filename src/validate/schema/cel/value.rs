//! A value as a rule sees it, typed by its schema.

use std::collections::HashMap;
use std::sync::Arc;

use chrono::{DateTime, Duration};
use kube_cel::cel::Value;

use crate::cel::escape::field_name;
use crate::cel::eval::{Subject, Unordered};
use crate::kube::formats::decode_base64;
use crate::kube::formats::openapi;
use crate::kube::formats::time;
use crate::validate::schema::document::{LIST_TYPE, Schema};
use crate::yaml::{self, Node};

pub fn subject(node: &Node, schema: Schema) -> Subject {
    let mut unordered = Unordered::default();
    Subject { value: typed(node, schema, &mut unordered), unordered }
}

fn typed(node: &Node, schema: Schema, unordered: &mut Unordered) -> Value {
    match &node.value {
        yaml::Value::Null => Value::Null,
        yaml::Value::Bool(flag) => Value::Bool(*flag),
        yaml::Value::Int(number) if schema.type_name() == "number" => Value::Float(*number as f64),
        yaml::Value::Int(number) => Value::Int(*number),
        yaml::Value::Float(number) => Value::Float(*number),
        yaml::Value::String(text) => formatted(text, schema).unwrap_or_else(|| text.as_str().into()),
        yaml::Value::Sequence(items) => {
            let items = Arc::new(items.iter().map(|item| typed(item, schema.items(), unordered)).collect());
            if matches!(schema.node[LIST_TYPE].text(), "set" | "map") {
                unordered.insert(&items);
            }
            Value::List(items)
        }
        yaml::Value::Mapping(entries) => {
            let members = entries.iter().filter_map(|entry| {
                let (name, schema) = match schema.property(&entry.key) {
                    Some(_) if entry.value.is_null() => return None,
                    Some(property) => (field_name(&entry.key), property),
                    None => (entry.key.to_string(), schema.within(&schema.node["additionalProperties"])),
                };
                Some((name, typed(&entry.value, schema, unordered)))
            });
            members.collect::<HashMap<_, _>>().into()
        }
    }
}

fn formatted(text: &str, schema: Schema) -> Option<Value> {
    match schema.node["format"].text() {
        "byte" => decode_base64(text).map(Value::from),
        "date" => DateTime::parse_from_rfc3339(&format!("{text}T00:00:00Z")).ok().map(Value::Timestamp),
        "date-time" => DateTime::parse_from_rfc3339(text).ok().map(Value::Timestamp),
        "duration" => time::duration(text).or_else(|| spelt_out_duration(text)).map(Value::Duration),
        _ => None,
    }
}

/// The server passes over signs and points here: `-1.5d` is five days.
fn spelt_out_duration(text: &str) -> Option<Duration> {
    let seconds = openapi::duration_seconds(&text.replace(['-', '.'], "_"))?;
    Some(Duration::nanoseconds((seconds * 1e9).round() as i64))
}
