//! A value as a rule sees it, typed by its schema.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use chrono::{DateTime, Duration};
use kube_cel::cel::Value;
use kube_cel::cel::objects::OptionalValue;

use super::lists::Unordered;
use crate::kube::formats::decode_base64;
use crate::kube::formats::openapi;
use crate::kube::formats::time;
use crate::validate::schema::document::{LIST_TYPE, Schema};
use crate::yaml::{self, Node};

/// The value that a rule calls `self`.
pub struct Subject {
    pub value: Value,
    pub unordered: Unordered,
}

impl Subject {
    pub fn of(node: &Node, schema: Schema) -> Self {
        let mut unordered = Unordered::default();
        Self { value: typed(node, schema, &mut unordered), unordered }
    }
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

pub fn optional(value: Option<Value>) -> Value {
    Value::Opaque(Arc::new(value.map_or_else(OptionalValue::none, OptionalValue::of)))
}

/// The content of an optional, or `None` for any other value.
pub fn as_optional(value: &Value) -> Option<Option<&Value>> {
    let Value::Opaque(opaque) = value else { return None };
    opaque.downcast_ref::<OptionalValue>().map(OptionalValue::value)
}

const ESCAPES: [(&str, &str); 4] = [("__dash__", "-"), ("__dot__", "."), ("__slash__", "/"), ("__underscores__", "__")];

/// How a rule spells a property. The keys of a map are not escaped.
fn field_name(property: &str) -> String {
    let escapes = ESCAPES.iter().rev().filter(|(_, text)| property.contains(text));
    escapes.fold(property.to_owned(), |name, (escape, text)| name.replace(text, escape))
}

/// The keyword in a field such as `__if__`.
pub fn escaped_keyword(field: &str) -> Option<&str> {
    field.strip_prefix("__")?.strip_suffix("__")
}

/// The property that a rule means by `field`: `max__dash__age` is `max-age`, and `__if__` is `if`.
pub fn property_name(field: &str) -> Cow<'_, str> {
    if !field.contains("__") {
        return field.into();
    }
    let name = ESCAPES.iter().fold(field.to_owned(), |name, (escape, text)| name.replace(escape, text));
    let keyword = escaped_keyword(field).filter(|_| name == field);
    keyword.map_or(name.into(), Cow::Borrowed)
}
