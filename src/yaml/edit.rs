//! Changes a tree in memory, as the server does when it fills in defaults or merges a patch.
//!
//! What is added here is written in no file, and so has the empty span.

use rustc_hash::FxHashMap;

use super::{Children, Entry, Node, Value};
use crate::base::source::Span;

impl Node {
    pub fn unwritten(value: impl Into<Value>) -> Self {
        Self {
            span: Span::default(),
            value: value.into(),
        }
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.entries_mut()
            .iter_mut()
            .find(|entry| entry.key == key)
            .map(|entry| &mut entry.value)
    }

    /// Empty for anything but a mapping.
    pub fn entries_mut(&mut self) -> &mut [Entry] {
        match &mut self.value {
            Value::Mapping(entries) => entries,
            _ => &mut [],
        }
    }

    /// Empty for anything but a sequence.
    pub fn items_mut(&mut self) -> &mut [Node] {
        match &mut self.value {
            Value::Sequence(items) => items,
            _ => &mut [],
        }
    }

    /// The value under `key`, which is set to `default` first if it is absent. Anything else
    /// becomes a mapping.
    pub fn or_insert(&mut self, key: &str, default: impl Into<Value>) -> &mut Node {
        if self.get(key).is_none() {
            self.set(key, Self::unwritten(default));
        }
        self.get_mut(key).expect("it has just been set")
    }

    /// The mapping under `key`, which is made if it is absent.
    pub fn or_insert_mapping(&mut self, key: &str) -> &mut Node {
        self.or_insert(key, Value::Mapping(Children::default()))
    }

    pub fn set(&mut self, key: &str, value: Node) {
        match self.get_mut(key) {
            Some(present) => *present = value,
            None => self.edit_entries(|entries| {
                entries.push(Entry {
                    key: key.into(),
                    key_span: Span::default(),
                    value,
                });
            }),
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        let index = self.entries().iter().position(|entry| entry.key == key)?;
        Some(self.edit_entries(|entries| entries.remove(index).value))
    }

    /// Anything but a mapping starts as an empty one.
    pub fn edit_entries<T>(&mut self, edit: impl FnOnce(&mut Vec<Entry>) -> T) -> T {
        let mut entries = match std::mem::replace(&mut self.value, Value::Null) {
            Value::Mapping(entries) => entries.into_vec(),
            _ => Vec::new(),
        };
        let outcome = edit(&mut entries);
        self.value = Value::Mapping(entries.into());
        outcome
    }

    /// Merges `stronger` in, as Helm does one values file into another: mappings are merged, and
    /// anything else is replaced.
    pub fn merge(&mut self, stronger: &Node) {
        if !self.is_mapping() || !stronger.is_mapping() {
            return self.clone_from(stronger);
        }
        self.edit_entries(|entries| {
            let keys = entries.iter().map(|entry| entry.key.clone());
            let positions: FxHashMap<_, usize> = keys.zip(0..).collect();
            for entry in stronger.entries() {
                match positions.get(&entry.key) {
                    Some(&position) => entries[position].value.merge(&entry.value),
                    None => entries.push(entry.clone()),
                }
            }
        });
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<Vec<Node>> for Value {
    fn from(items: Vec<Node>) -> Self {
        Self::Sequence(items.into())
    }
}
