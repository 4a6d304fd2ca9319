//! The data of a template, with the types that it has in Go.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Halt;
use crate::owners::STAND_IN;
use crate::yaml::{Node, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum TemplateValue {
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// It is known only in part if it has a [`STAND_IN`].
    Text(Arc<str>),
    List(Arc<[TemplateValue]>),
    Map(Arc<Dict>),
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dict {
    pub entries: BTreeMap<String, TemplateValue>,
    /// Whether it may have further keys, whose values are unknown.
    pub is_open: bool,
    /// Whether it is a `map[string]string`, which Sprig's functions for dictionaries refuse.
    pub holds_only_text: bool,
}

impl Dict {
    pub fn open() -> Self {
        Self {
            is_open: true,
            ..Self::default()
        }
    }

    /// Empty for anything but a mapping.
    pub fn of_node(node: &Node) -> Self {
        let mut dict = Self::default();
        for entry in node.entries() {
            dict.insert(entry.key.as_str(), TemplateValue::of_node(&entry.value));
        }
        dict
    }

    /// None if the key is sure to be absent.
    pub fn get(&self, key: &str) -> Option<&TemplateValue> {
        match self.entries.get(key) {
            None if self.is_open => Some(&TemplateValue::Unknown),
            found => found,
        }
    }

    pub fn insert(&mut self, key: impl Into<String>, value: impl Into<TemplateValue>) {
        self.entries.insert(key.into(), value.into());
    }

    /// What Go gives for an absent key.
    pub(super) fn zero(&self) -> TemplateValue {
        if self.holds_only_text {
            "".into()
        } else {
            TemplateValue::Nil
        }
    }

    /// The key at which [`Dict::overwrite_with`] would put values of any type into a map of strings.
    /// mergo panics there.
    pub fn unmergeable_key<'a>(&self, other: &'a Self) -> Option<&'a str> {
        for (key, new) in &other.entries {
            if let (Some(TemplateValue::Map(old)), TemplateValue::Map(new)) = (self.get(key), new)
                && (old.holds_only_text && !new.holds_only_text && !new.entries.is_empty()
                    || old.unmergeable_key(new).is_some())
            {
                return Some(key);
            }
        }
        None
    }

    /// Merges maps key by key, and lets any other value of `other` win, as mergo's `WithOverride`.
    pub fn overwrite_with(&mut self, other: &Self) {
        use TemplateValue::{List, Map, Nil, Unknown};
        self.is_open |= other.is_open;
        for (key, new) in &other.entries {
            let merged = match (self.entries.get(key), new) {
                (Some(Map(old)), Map(new)) => {
                    let mut both = Self::clone(old);
                    both.overwrite_with(new);
                    both.into()
                }
                (None | Some(Nil), _) | (_, Nil) | (Some(List(_)), List(_)) => new.clone(),
                // What mergo makes of two different types depends on its version.
                (Some(Map(_) | List(_)), _) | (_, Map(_) | List(_)) => Unknown,
                _ => new.clone(),
            };
            self.entries.insert(key.clone(), merged);
        }
    }
}

impl TemplateValue {
    /// As Go decodes JSON into `any`: each number is a float.
    pub fn of_node(node: &Node) -> Self {
        match &node.value {
            Value::Null => Self::Nil,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Int(number) => Self::Float(*number as f64),
            Value::Float(number) => Self::Float(*number),
            Value::String(text) => text.as_str().into(),
            Value::Sequence(items) => items.iter().map(Self::of_node).collect(),
            Value::Mapping(_) => Dict::of_node(node).into(),
        }
    }

    /// Whether nothing in it is unknown.
    pub fn is_known(&self) -> bool {
        match self {
            Self::Unknown => false,
            Self::Text(text) => !text.contains(STAND_IN),
            Self::List(items) => items.iter().all(Self::is_known),
            Self::Map(dict) => !dict.is_open && dict.entries.values().all(Self::is_known),
            Self::Nil | Self::Bool(_) | Self::Int(_) | Self::Float(_) => true,
        }
    }

    /// Whether `if` takes it as true.
    pub(super) fn truth(&self) -> Result<bool, Halt> {
        Ok(match self {
            Self::Nil => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Text(text) if text.is_empty() => false,
            Self::Text(text) if text.split(STAND_IN).any(|part| !part.is_empty()) => true,
            Self::List(items) => !items.is_empty(),
            Self::Map(dict) if !dict.entries.is_empty() => true,
            Self::Map(dict) if !dict.is_open => false,
            Self::Text(_) | Self::Map(_) | Self::Unknown => return Err(Halt::UnknownValue),
        })
    }

    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Self::Nil => "no value",
            Self::Bool(_) => "a boolean",
            Self::Int(_) => "an integer",
            Self::Float(_) => "a float",
            Self::Text(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(dict) if dict.holds_only_text => "a map of strings",
            Self::Map(_) => "a map",
            Self::Unknown => "an unknown value",
        }
    }

    pub(super) fn is_not(&self, wanted: &str) -> Halt {
        match self {
            Self::Unknown => Halt::UnknownValue,
            _ => Halt::fails(format!("needs {wanted}, and gets {}", self.type_name())),
        }
    }

    pub(super) fn known(&self) -> Result<&Self, Halt> {
        if self.is_known() {
            Ok(self)
        } else {
            Err(Halt::UnknownValue)
        }
    }

    /// The argument of a function that takes a `string`.
    pub fn text(&self) -> Result<&str, Halt> {
        match self {
            Self::Text(text) if text.contains(STAND_IN) => Err(Halt::UnknownValue),
            Self::Text(text) => Ok(text),
            _ => Err(self.is_not("a string")),
        }
    }

    pub fn int(&self) -> Result<i64, Halt> {
        match self {
            Self::Int(number) => Ok(*number),
            // Go takes the constant `2.0` as an integer, but not a float of the data.
            Self::Float(_) => Err(Halt::UnknownValue),
            _ => Err(self.is_not("an integer")),
        }
    }

    pub fn flag(&self) -> Result<bool, Halt> {
        match self {
            Self::Bool(flag) => Ok(*flag),
            _ => Err(self.is_not("a boolean")),
        }
    }

    pub(super) fn list(&self) -> Result<&[Self], Halt> {
        match self {
            Self::List(items) => Ok(items),
            _ => Err(self.is_not("a list")),
        }
    }

    /// The argument of a function that takes a `map[string]any`.
    pub(super) fn dict(&self) -> Result<&Dict, Halt> {
        static EMPTY: Dict = Dict {
            entries: BTreeMap::new(),
            is_open: false,
            holds_only_text: false,
        };
        match self {
            Self::Map(dict) if dict.holds_only_text => Err(self
                .is_not("a map of any values")
                .help("read the key with `index`, which takes both")),
            Self::Map(dict) => Ok(dict),
            Self::Nil => Ok(&EMPTY),
            _ => Err(self.is_not("a map")),
        }
    }
}

impl From<&str> for TemplateValue {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for TemplateValue {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<bool> for TemplateValue {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<i64> for TemplateValue {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<Dict> for TemplateValue {
    fn from(dict: Dict) -> Self {
        Self::Map(Arc::new(dict))
    }
}

impl<T: Into<TemplateValue>> FromIterator<T> for TemplateValue {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
