//! Reads a stream of JSON values. Spans come from the raw slices that serde_json lends.

use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::build::{FileBudget, MappingBuilder};
use super::{Document, DuplicateKey, Entry, Node, Value, YamlError, character_at, scalar};
use crate::base::names;
use crate::base::source::Span;

pub struct Stream {
    /// The values that parse.
    pub documents: Vec<Document>,
    /// The offset of what is left, and why it is not JSON.
    pub failure: Option<(usize, YamlError)>,
}

/// Fails only past a limit.
pub fn read(text: &str, budget: &mut FileBudget) -> Result<Stream, YamlError> {
    let mut documents: Vec<Document> = Vec::new();
    for raw in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let raw = match raw {
            Ok(raw) => raw,
            Err(error) => {
                let rest = documents.last().map_or(0, |last| last.span.end as usize);
                return Ok(Stream {
                    documents,
                    failure: Some((rest, locate(text, &error))),
                });
            }
        };
        let mut reader = JsonReader {
            text,
            budget,
            duplicates: Vec::new(),
        };
        let span = reader.span(raw);
        // Each level scans its text again, so a deep tree is refused before any is built.
        reader
            .budget
            .admit_node(depth(raw.get()), character_at(text, span.start as usize))?;
        let document = Document {
            span,
            root: reader.node(raw, 0),
            duplicates: reader.duplicates,
            dropped: None,
        };
        budget.admit_document(document.error_or_start(text))?;
        documents.push(document);
    }
    Ok(Stream {
        documents,
        failure: None,
    })
}

/// The deepest nesting in valid JSON.
fn depth(json: &str) -> usize {
    let mut depth = 0;
    let mut deepest = 0;
    let mut in_string = false;
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => {
                bytes.next();
            }
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => {
                deepest = deepest.max(depth);
                depth += 1;
            }
            b']' | b'}' if !in_string => depth -= 1,
            _ => {}
        }
    }
    deepest
}

/// Why the text is no stream of JSON values, if it is none.
pub fn syntax_error(text: &str) -> Option<YamlError> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
    let error = values.find_map(Result::err)?;
    Some(locate(text, &error))
}

fn locate(text: &str, error: &serde_json::Error) -> YamlError {
    let line_start: usize = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1))
        .map(str::len)
        .sum();
    YamlError::new(
        problem(error),
        character_at(text, line_start + error.column().saturating_sub(1)),
    )
}

fn problem(error: &serde_json::Error) -> String {
    let message = error.to_string();
    format!(
        "invalid JSON: {}",
        message.split(" at line ").next().unwrap_or_default()
    )
}

struct JsonReader<'a> {
    text: &'a str,
    budget: &'a mut FileBudget,
    duplicates: Vec<DuplicateKey>,
}

impl JsonReader<'_> {
    fn span(&self, raw: &RawValue) -> Span {
        let start = raw.get().as_ptr().addr() - self.text.as_ptr().addr();
        Span::new(start, start + raw.get().len())
    }

    fn node(&mut self, raw: &RawValue, depth: usize) -> Result<Node, YamlError> {
        let span = self.span(raw);
        let json = raw.get();
        self.budget
            .admit_node(depth, character_at(self.text, span.start as usize))?;
        let invalid = |error| YamlError::new(problem(&error), span);
        let value = match json.as_bytes()[0] {
            b'{' => {
                let members = serde_json::Deserializer::from_str(json)
                    .deserialize_map(Members)
                    .map_err(invalid)?;
                self.mapping(members, depth)?
            }
            b'[' => {
                let items: Vec<&RawValue> = serde_json::from_str(json).map_err(invalid)?;
                Value::Sequence(
                    items
                        .into_iter()
                        .map(|item| self.node(item, depth + 1))
                        .collect::<Result<_, _>>()?,
                )
            }
            b'"' => Value::String(names::shared(&string(json))),
            b't' | b'f' => Value::Bool(json == "true"),
            b'n' => Value::Null,
            _ => (json
                .parse()
                .ok()
                .map(Value::Int)
                .or_else(|| scalar::decimal(json)))
            .ok_or_else(|| YamlError::new("invalid JSON: number out of range", span))?,
        };
        Ok(Node { span, value })
    }

    fn mapping(
        &mut self,
        members: Vec<(&RawValue, &RawValue)>,
        depth: usize,
    ) -> Result<Value, YamlError> {
        let mut mapping = MappingBuilder::default();
        for (key, value) in members {
            let entry = Entry {
                key: names::shared(&string(key.get())),
                key_span: self.span(key),
                value: self.node(value, depth + 1)?,
            };
            if let Some((first, second)) = mapping.set(entry) {
                self.duplicates
                    .push(DuplicateKey::new(&first, second, depth));
            }
        }
        Ok(mapping.finish())
    }
}

/// Go accepts a lone surrogate, which serde_json does not: such a string stays as written.
fn string(json: &str) -> String {
    serde_json::from_str(json).unwrap_or_else(|_| json[1..json.len() - 1].to_owned())
}

/// Collects the members of an object in order, duplicates included.
struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(&'de RawValue, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
