//! Values as JSON and as YAML.
//!
//! Follows Go's `encoding/json` and sigs.k8s.io/yaml. The YAML reads back as Go's does, but a long
//! or unusual string may be quoted in another way.

use serde_json::Value as Json;

use super::budget::admit_text;
use super::print::shortest_float;
use super::{Halt, TemplateValue};
use crate::owners::STAND_IN;
use crate::yaml::{self, Node, YamlError};

/// Nothing can stand in for a whole block, so its shape must be known.
pub(super) fn to_json(value: &TemplateValue) -> Result<Json, Halt> {
    match value {
        TemplateValue::Unknown => Err(Halt::UnknownOutput),
        _ => json_within(value),
    }
}

fn json_within(value: &TemplateValue) -> Result<Json, Halt> {
    Ok(match value {
        TemplateValue::Nil => Json::Null,
        TemplateValue::Bool(flag) => (*flag).into(),
        TemplateValue::Int(number) => (*number).into(),
        TemplateValue::Float(number) if number.fract() == 0.0 && number.abs() < 1e18 => {
            (*number as i64).into()
        }
        TemplateValue::Float(number) => (*number).into(),
        TemplateValue::Text(text) => (**text).into(),
        TemplateValue::List(items) => items.iter().map(json_within).collect::<Result<_, _>>()?,
        TemplateValue::Map(dict) if dict.is_open => return Err(Halt::UnknownOutput),
        TemplateValue::Map(dict) => {
            let mut fields = serde_json::Map::new();
            for (key, item) in &dict.entries {
                fields.insert(key.clone(), json_within(item)?);
            }
            fields.into()
        }
        TemplateValue::Unknown => STAND_IN.into(),
    })
}

/// It ends with a line break.
pub fn to_yaml(value: &TemplateValue) -> Result<String, Halt> {
    let mut text = String::new();
    write_yaml(&to_json(value)?, 0, &mut text)?;
    Ok(text)
}

/// The first line is already indented.
fn write_yaml(value: &Json, indent: usize, text: &mut String) -> Result<(), Halt> {
    admit_text(text.len())?;
    match value {
        Json::Array(items) if !items.is_empty() => {
            for item in items {
                indent_new_line(indent, text);
                text.push_str("- ");
                write_yaml(item, indent + 2, text)?;
            }
            return Ok(());
        }
        Json::Object(fields) if !fields.is_empty() => {
            for (key, item) in fields {
                indent_new_line(indent, text);
                text.push_str(&yaml_string(key));
                let (separator, inner) = match item {
                    Json::Array(items) if !items.is_empty() => (":\n", indent),
                    Json::Object(fields) if !fields.is_empty() => (":\n", indent + 2),
                    _ => (": ", indent),
                };
                text.push_str(separator);
                write_yaml(item, inner, text)?;
            }
            return Ok(());
        }
        Json::String(string) => text.push_str(&yaml_string(string)),
        Json::Number(number) if number.is_f64() => {
            text.push_str(&shortest_float(number.as_f64().unwrap_or_default()));
        }
        other => text.push_str(&other.to_string()),
    }
    text.push('\n');
    Ok(())
}

fn indent_new_line(indent: usize, text: &mut String) {
    if text.ends_with('\n') {
        text.push_str(&" ".repeat(indent));
    }
}

fn yaml_string(text: &str) -> String {
    let is_plain = text
        .starts_with(|first: char| first.is_alphanumeric() || "/._$".contains(first))
        && !text.contains(char::is_control)
        && yaml::roots(&format!("key: {text}")).any(|root| root["key"].as_str() == Some(text));
    if is_plain {
        text.to_owned()
    } else {
        Json::from(text).to_string()
    }
}

/// The first document, which is all that Go reads. Null if there is none.
pub fn from_yaml(text: &str) -> Result<Node, YamlError> {
    let mut roots = yaml::read(text).into_iter().map(|document| document.root);
    roots
        .find(|root| !root.as_ref().is_ok_and(Node::is_null))
        .unwrap_or_else(|| Ok(yaml::ABSENT.clone()))
}
