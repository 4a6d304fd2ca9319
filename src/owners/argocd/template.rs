//! Fills an ApplicationSet's parameters into its template.
//!
//! Follows `RenderTemplateParams` in Argo CD's `applicationset/utils/utils.go`. Of Go's template
//! language it knows fields, `index` and the commonest functions. What it cannot work out is
//! unknown, and never wrong.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value as Json;

use crate::owners::STAND_IN;
use crate::yaml::{Entry, Node, Value};

pub struct Template<'a> {
    /// Nested, as Go templates see them.
    pub parameters: &'a Json,
    pub is_go: bool,
}

impl Template<'_> {
    pub fn fill(&self, node: &Node) -> Node {
        let value = match &node.value {
            Value::String(text) => self
                .fill_text(text)
                .map_or(Value::Null, |text| Value::String(text.into())),
            Value::Sequence(items) => {
                Value::Sequence(items.iter().map(|item| self.fill(item)).collect())
            }
            Value::Mapping(entries) => {
                Value::Mapping(entries.iter().map(|entry| self.fill_entry(entry)).collect())
            }
            other => other.clone(),
        };
        Node {
            span: node.span,
            value,
        }
    }

    fn fill_entry(&self, entry: &Entry) -> Entry {
        let key = self
            .fill_text(&entry.key)
            .unwrap_or_else(|| STAND_IN.to_owned());
        let mut value = self.fill(&entry.value);
        // A values file whose name is unknown cannot be read, and is not missing either.
        if key == "valueFiles" {
            value.value = Value::Sequence(
                value
                    .items()
                    .iter()
                    .filter(|name| !name.text().contains(STAND_IN))
                    .cloned()
                    .collect(),
            );
        }
        Entry {
            key: key.into(),
            key_span: entry.key_span,
            value,
        }
    }

    /// None for several lines with an `if` or a `range`, since nothing can stand in for an unknown
    /// block of YAML.
    fn fill_text(&self, text: &str) -> Option<String> {
        static ACTION: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?s)\{\{-?\s*(.*?)\s*-?\}\}").expect("the pattern is valid")
        });
        if self.is_go && ACTION.captures_iter(text).any(|action| &action[1] == "end") {
            return if text.contains('\n') {
                None
            } else {
                Some(STAND_IN.to_owned())
            };
        }
        Some(
            ACTION
                .replace_all(text, |action: &Captures| {
                    self.fill_action(&action[0], &action[1])
                })
                .into_owned(),
        )
    }

    /// `expression` is what stands between the braces of `action`.
    fn fill_action(&self, action: &str, expression: &str) -> String {
        let value = if self.is_go {
            self.pipeline(expression)
        } else {
            self.flat(expression)
        };
        // Argo CD leaves a Helm or Go expression within a plain template as it is.
        let is_foreign =
            !self.is_go && (expression.contains([' ', '$']) || expression.starts_with('.'));
        value.unwrap_or_else(|| if is_foreign { action } else { STAND_IN }.to_owned())
    }

    /// A parameter of a plain template, where nested keys are joined by dots.
    fn flat(&self, name: &str) -> Option<String> {
        let name = match name
            .strip_prefix("path[")
            .and_then(|rest| rest.strip_suffix(']'))
        {
            Some(position) => format!("path.segments.{position}"),
            None if name == "path" && self.parameters["path"].is_object() => "path.path".to_owned(),
            None => name.to_owned(),
        };
        text_of(
            self.parameters
                .get(&name)
                .or_else(|| descend(self.parameters, name.split('.')))?,
        )
    }

    fn pipeline(&self, pipeline: &str) -> Option<String> {
        let mut piped = None;
        for command in pipeline.split('|') {
            let words: Vec<&str> = command.split_whitespace().collect();
            piped = Some(self.command(&words, piped)?);
        }
        text_of(&piped?)
    }

    fn command(&self, words: &[&str], piped: Option<Json>) -> Option<Json> {
        let (name, operands) = words.split_first()?;
        if operands.is_empty() && piped.is_none() {
            return self.operand(name);
        }
        let arguments: Vec<Json> = operands
            .iter()
            .map(|word| self.operand(word))
            .chain(piped.map(Some))
            .collect::<Option<_>>()?;
        let text = |position: usize| text_of(arguments.get(position)?);
        Some(Json::from(match (*name, arguments.as_slice()) {
            ("index", [holder, ..]) => {
                let keys: Vec<String> = (1..arguments.len()).map(text).collect::<Option<_>>()?;
                return descend(holder, keys.iter().map(String::as_str)).cloned();
            }
            ("default", [fallback, value]) => {
                return Some(
                    if value.is_null() || value == "" {
                        fallback
                    } else {
                        value
                    }
                    .clone(),
                );
            }
            ("lower", [_]) => text(0)?.to_lowercase(),
            ("upper", [_]) => text(0)?.to_uppercase(),
            ("quote", [_]) => Json::from(text(0)?).to_string(),
            ("normalize", [_]) => normalize(&text(0)?),
            ("base", [_]) => text(0)?.rsplit('/').next()?.to_owned(),
            ("replace", [_, _, _]) => text(2)?.replace(&text(0)?, &text(1)?),
            ("trimPrefix", [_, _]) => text(1)?
                .strip_prefix(&text(0)?)
                .map(str::to_owned)
                .or(text(1))?,
            ("trimSuffix", [_, _]) => text(1)?
                .strip_suffix(&text(0)?)
                .map(str::to_owned)
                .or(text(1))?,
            _ => return None,
        }))
    }

    /// A field that is not there is null only where every generator is known. Otherwise a cluster
    /// may supply it.
    fn operand(&self, word: &str) -> Option<Json> {
        let Some(field) = word.strip_prefix('.') else {
            return serde_json::from_str(word).ok();
        };
        let found = descend(
            self.parameters,
            field.split('.').filter(|key| !key.is_empty()),
        )
        .cloned();
        if self.parameters.get(STAND_IN).is_some() {
            found
        } else {
            Some(found.unwrap_or_default())
        }
    }
}

fn descend<'a, 'k>(root: &'a Json, mut keys: impl Iterator<Item = &'k str>) -> Option<&'a Json> {
    keys.try_fold(root, |value, key| {
        value
            .get(key)
            .or_else(|| value.get(key.parse::<usize>().ok()?))
    })
}

fn text_of(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.clone()),
        Json::Bool(_) | Json::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

/// A text made fit for an object's name, as Argo CD's `SanitizeName` does.
pub fn normalize(text: &str) -> String {
    let name = text.to_lowercase().replace(
        |letter: char| !letter.is_ascii_alphanumeric() && letter != '.',
        "-",
    );
    name.trim_matches(['-', '.']).to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_cannot_be_worked_out_is_unknown() {
        let parameters =
            &json!({"env": "Prod", "path": {"path": "apps/a_b", "segments": ["apps", "a_b"]}});
        let fill = |is_go, text| Template { parameters, is_go }.fill_text(text);
        assert_eq!(
            fill(false, "{{path}}/{{ env }}/{{path[1]}}").unwrap(),
            "apps/a_b/Prod/a_b"
        );
        assert_eq!(
            fill(
                true,
                "{{ index .path.segments 1 | normalize }}-{{ .env | lower }}"
            )
            .unwrap(),
            "a-b-prod"
        );
        assert_eq!(fill(true, r#"{{ .tier | default "web" }}"#).unwrap(), "web");
        assert_eq!(fill(false, "{{name}}").unwrap(), STAND_IN);
        assert_eq!(fill(true, "{{ sha1sum .env }}").unwrap(), STAND_IN);
        assert_eq!(fill(true, "{{ if .env }}\na: b\n{{ end }}"), None);
    }
}
