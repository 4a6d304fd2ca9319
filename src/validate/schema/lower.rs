//! Turns a Kubernetes schema into JSON Schema, keeping its layout so that an error leads back to
//! the original.
//!
//! Follows `ConvertJSONSchemaProps` in k8s.io/apiextensions-apiserver's
//! `pkg/apiserver/validation/validation.go`.

use std::sync::{Arc, LazyLock, OnceLock};

use jsonschema::{Draft, Keyword, Retrieve, ValidationError, ValidationOptions, Validator};
use serde_json::{Map, Value as Json, json};

use super::document::{Dialect, Schema};
use super::instance::{Instance, YamlTree};
use crate::kube::formats::openapi::{self, FORMATS};
use crate::kube::formats::pattern::{self, CompiledPattern};
use crate::kube::keys::INT_OR_STRING;
use crate::yaml::Node;

/// A custom keyword that replaces `$ref`, so that a definition is only compiled when a value needs
/// it.
pub const REFERENCE: &str = "x-reference";
/// A custom keyword that replaces `pattern`, which jsonschema would read as JavaScript syntax
/// rather than RE2.
pub const PATTERN: &str = "x-pattern";

static OPTIONS: LazyLock<ValidationOptions<'static, Arc<dyn Retrieve>, YamlTree>> =
    LazyLock::new(|| {
        let options = jsonschema::options_for::<YamlTree>()
            .offline()
            .with_draft(Draft::Draft7)
            .should_validate_formats(true)
            .with_keyword(REFERENCE, |_, index, _| {
                Ok(Box::new(SchemaReference(
                    index.as_u64().unwrap_or_default() as usize,
                )))
            })
            .with_keyword(PATTERN, |_, text, _| {
                Ok(Box::new(PatternKeyword {
                    text: text.as_str().unwrap_or_default().into(),
                    compiled: OnceLock::new(),
                }))
            });
        FORMATS.iter().fold(options, |options, format| {
            options.with_format(format.name, format.accepts)
        })
    });

pub fn compile(schema: Schema) -> Result<Validator<YamlTree>, String> {
    OPTIONS
        .build(&lower(schema)?)
        .map_err(|error| format!("it is malformed at {}", error.instance_path()))
}

fn lower(schema: Schema) -> Result<Json, String> {
    let node = schema.node;
    if !node.is_mapping() {
        return Ok(node.as_bool().unwrap_or(true).into());
    }
    if let Some(reference) = node["$ref"].as_str() {
        let index = schema.document.index_of(reference);
        let index = index.ok_or_else(|| {
            format!("it refers to {reference}, which is not among its definitions")
        })?;
        return Ok(json!({ REFERENCE: index }));
    }
    let child = |node| lower(Schema { node, ..schema });
    let mut lowered = Map::new();
    for entry in node.entries().iter().filter(|entry| !entry.value.is_null()) {
        let value = &entry.value;
        let keyword = match entry.key.as_str() {
            "properties" | "patternProperties" => {
                let members = value
                    .entries()
                    .iter()
                    .map(|entry| Ok((entry.key.to_string(), child(&entry.value)?)));
                Json::Object(members.collect::<Result<_, String>>()?)
            }
            "allOf" | "anyOf" | "oneOf" | "enum" if value.items().is_empty() => continue,
            "allOf" | "anyOf" | "oneOf" => {
                value.items().iter().map(child).collect::<Result<_, _>>()?
            }
            "items"
            | "additionalProperties"
            | "not"
            | "if"
            | "then"
            | "else"
            | "contains"
            | "propertyNames" => child(value)?,
            // On the server, a null never matches a CRD's enum, even one that lists null.
            "required" | "enum" => distinct(value, schema.dialect() == Dialect::Open),
            "type" if value.as_str() == Some("") => continue,
            "exclusiveMinimum" | "exclusiveMaximum" if value.as_bool().is_some() => continue,
            "minLength" | "minItems" | "minProperties" if value.as_int() <= Some(0) => continue,
            "type" | "const" | "multipleOf" | "uniqueItems" | "minimum" | "maximum"
            | "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" | "exclusiveMinimum" | "exclusiveMaximum" => value.to_json(),
            _ => continue,
        };
        lowered.insert(entry.key.to_string(), keyword);
    }
    for (bound, exclusive) in [
        ("minimum", "exclusiveMinimum"),
        ("maximum", "exclusiveMaximum"),
    ] {
        if node[exclusive].is_true()
            && let Some(limit) = lowered.remove(bound)
        {
            lowered.insert(exclusive.into(), limit);
        }
    }
    lower_type(schema, &mut lowered);
    Ok(lowered.into())
}

fn lower_type(schema: Schema, lowered: &mut Map<String, Json>) {
    let node = schema.node;
    let is_go = schema.dialect() == Dialect::Go;
    let name = node["format"].text();
    if node[INT_OR_STRING].is_true() || name == "int-or-string" {
        lowered.insert("type".into(), json!(["integer", "string"]));
    }
    if let Some(format) = openapi::named(name, is_go) {
        lowered.insert("format".into(), format.name.into());
    }
    if let Some(pattern) = node["pattern"].as_str() {
        lowered.insert(PATTERN.into(), pattern.into());
    }
    if is_go && schema.is_closed() {
        lowered.insert("additionalProperties".into(), false.into());
    }
    if is_go && name == "int32" {
        lowered.insert("minimum".into(), i32::MIN.into());
        lowered.insert("maximum".into(), i32::MAX.into());
    }
    if node["nullable"].is_true() {
        match lowered.get_mut("type") {
            Some(Json::Array(types)) if !types.contains(&json!("null")) => {
                types.push("null".into());
            }
            Some(only) if only.is_string() => *only = json!([only.take(), "null"]),
            _ => {}
        }
    }
}

/// Removes duplicates, which the server allows in `required` and `enum` but JSON Schema does not.
fn distinct(list: &Node, keeps_null: bool) -> Json {
    let mut seen = rustc_hash::FxHashSet::default();
    list.items()
        .iter()
        .map(Node::to_json)
        .filter(|item| (keeps_null || !item.is_null()) && seen.insert(item.clone()))
        .collect()
}

struct SchemaReference(usize);

impl<'i> Keyword<'i, YamlTree> for SchemaReference {
    fn is_valid(&self, instance: Instance<'i>) -> bool {
        if instance.hops >= Schema::MAX_HOPS {
            return true;
        }
        let Some(document) = instance.document else {
            return true;
        };
        let instance = Instance {
            hops: instance.hops + 1,
            ..instance
        };
        document
            .at(self.0)
            .validator()
            .is_ok_and(|validator| validator.is_valid(instance))
    }

    /// The error's message is the index of the definition. The caller validates against that to get
    /// the detailed errors.
    fn validate(&self, instance: Instance<'i>) -> Result<(), ValidationError<'i>> {
        if self.is_valid(instance) {
            Ok(())
        } else {
            Err(ValidationError::custom(self.0.to_string()))
        }
    }
}

struct PatternKeyword {
    text: Box<str>,
    compiled: OnceLock<Arc<CompiledPattern>>,
}

impl<'i> Keyword<'i, YamlTree> for PatternKeyword {
    /// A pattern that cannot be run accepts everything here. `custom.rs` adds a note that it went
    /// unchecked.
    fn is_valid(&self, instance: Instance<'i>) -> bool {
        let Some(text) = instance.node.as_str() else {
            return true;
        };
        pattern::is_match(
            self.compiled.get_or_init(|| pattern::compile(&self.text)),
            text,
        )
        .unwrap_or(true)
    }

    fn validate(&self, instance: Instance<'i>) -> Result<(), ValidationError<'i>> {
        if self.is_valid(instance) {
            Ok(())
        } else {
            Err(ValidationError::custom(&*self.text))
        }
    }
}
