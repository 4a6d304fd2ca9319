//! Which of a chart's values within an object are secret, going by the keys above them.

use std::ops::Range;

use super::classify::{is_data_field, is_secret_name};
use super::{SHORTEST_VALUE, credentials};
use crate::yaml::{Node, Value};

/// `secrets.db.url` is one. Further down, the name is more likely that of an app, such as `onepassword`.
const MAX_SECRET_DEPTH: u8 = 2;

/// Where in an object a value is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Within {
    Object,
    ChartValues,
    /// So many keys below one of a chart's values that is named like a secret.
    SecretValue(u8),
}

impl Within {
    pub fn below(self, key: &str) -> Self {
        const OF_VALUES: [&str; 5] = [
            "values",
            "valuesObject",
            "valuesInline",
            "values.yaml",
            "values.yml",
        ];
        const OF_REFERENCES: [&str; 5] = ["name", "secretName", "namespace", "key", "enabled"];
        let is_reference = OF_REFERENCES.contains(&key) || key.starts_with("existing");
        match self {
            Self::Object if OF_VALUES.contains(&key) => Self::ChartValues,
            Self::Object => self,
            _ if is_secret_name(key) => Self::SecretValue(0),
            Self::SecretValue(_) if is_data_field(key) => Self::SecretValue(0),
            Self::SecretValue(depth) if depth < MAX_SECRET_DEPTH && !is_reference => {
                Self::SecretValue(depth + 1)
            }
            _ => Self::ChartValues,
        }
    }

    pub fn hides(self, scalar: &Node) -> bool {
        let Self::SecretValue(_) = self else {
            return false;
        };
        match &scalar.value {
            Value::String(text) => !text.is_empty() && !credentials::is_reference(text),
            Value::Int(number) => number.to_string().len() >= SHORTEST_VALUE,
            _ => false,
        }
    }
}

/// Adds the places of the secret values in a chart's values that are written as a text.
pub fn add_secret_values(node: &Node, within: Within, found: &mut Vec<Range<usize>>) {
    for item in node.items() {
        add_secret_values(item, within, found);
    }
    for entry in node.entries() {
        add_secret_values(&entry.value, within.below(&entry.key), found);
    }
    if within.hides(node) {
        found.push(node.span.range());
    }
}
