//! A value as a rule sees it, typed by its schema.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use chrono::{DateTime, Duration};
use kube_cel::cel::Value;
use kube_cel::cel::objects::OptionalValue;

use crate::schema::document::Schema;
use crate::schema::format;
use crate::yaml::{self, Node};

pub fn of(node: &Node, schema: Schema) -> Value {
    match &node.value {
        yaml::Value::Null => Value::Null,
        yaml::Value::Bool(flag) => Value::Bool(*flag),
        yaml::Value::Int(number) if schema.type_name() == "number" => Value::Float(*number as f64),
        yaml::Value::Int(number) => Value::Int(*number),
        yaml::Value::Float(number) => Value::Float(*number),
        yaml::Value::String(text) => formatted(text, schema).unwrap_or_else(|| text.as_str().into()),
        yaml::Value::Sequence(items) => items.iter().map(|item| of(item, schema.items())).collect::<Vec<_>>().into(),
        yaml::Value::Mapping(entries) => {
            let members = entries.iter().filter_map(|entry| {
                let schema = match schema.property(&entry.key) {
                    Some(_) if entry.value.is_null() => return None,
                    Some(property) => property,
                    None => schema.within(&schema.node["additionalProperties"]),
                };
                Some((entry.key.as_str(), of(&entry.value, schema)))
            });
            members.collect::<HashMap<_, _>>().into()
        }
    }
}

fn formatted(text: &str, schema: Schema) -> Option<Value> {
    match schema.node["format"].text() {
        "byte" => format::decode_base64(text).map(Value::from),
        "date" => DateTime::parse_from_rfc3339(&format!("{text}T00:00:00Z")).ok().map(Value::Timestamp),
        "date-time" => DateTime::parse_from_rfc3339(text).ok().map(Value::Timestamp),
        "duration" => {
            let nanoseconds = (format::duration_seconds(text)? * 1e9).round();
            Some(Value::Duration(Duration::nanoseconds(nanoseconds as i64)))
        }
        _ => None,
    }
}

pub fn optional(value: Option<Value>) -> Value {
    Value::Opaque(Arc::new(value.map_or_else(OptionalValue::none, OptionalValue::of)))
}

/// The content of an optional, or `None` for any other value.
pub fn as_optional(value: &Value) -> Option<Option<&Value>> {
    let Value::Opaque(opaque) = value else { return None };
    opaque.downcast_ref::<OptionalValue>().map(OptionalValue::value)
}

/// The property that a rule means by `field`: `max__dash__age` is `max-age`, and `__if__` is `if`.
pub fn property_name(field: &str) -> Cow<'_, str> {
    const ESCAPES: [(&str, &str); 4] =
        [("__dash__", "-"), ("__dot__", "."), ("__slash__", "/"), ("__underscores__", "__")];
    if !field.contains("__") {
        return field.into();
    }
    let name = ESCAPES.iter().fold(field.to_owned(), |name, (escape, text)| name.replace(escape, text));
    let keyword = field.strip_prefix("__").and_then(|rest| rest.strip_suffix("__")).filter(|_| name == field);
    keyword.map_or(name.into(), Cow::Borrowed)
}
