//! What the YAML and JSON readers share: limits, and mappings in which the last duplicate wins.

use rustc_hash::FxHashMap;

use super::{DuplicateKey, Entry, Node, Value, YamlError};
use crate::base::limits;
use crate::base::names::Name;
use crate::base::source::Span;

/// How much of the limits in `base::limits` one file has used.
#[derive(Clone, Default)]
pub struct FileBudget {
    documents: usize,
    nodes: usize,
    aliased_nodes: usize,
    aliased_bytes: usize,
}

impl FileBudget {
    pub fn admit_node(&mut self, depth: usize, span: Span) -> Result<(), YamlError> {
        self.nodes += 1;
        self.check(depth, span)
    }

    /// Counts the nodes of a whole tree, if they fit within the limit. Otherwise counts nothing and
    /// returns false.
    pub fn admit_nodes(&mut self, nodes: usize) -> bool {
        let fits = self.nodes + nodes <= limits::NODES;
        if fits {
            self.nodes += nodes;
        }
        fits
    }

    pub fn admit_copy(&mut self, node: &Node, depth: usize, span: Span) -> Result<(), YamlError> {
        node.walk(&mut |part| {
            self.aliased_nodes += 1;
            self.aliased_bytes += part.text().len()
                + part
                    .entries()
                    .iter()
                    .map(|entry| entry.key.len())
                    .sum::<usize>();
        });
        self.check(depth + height(node), span)
    }

    /// Counts a document, and tells whether the file is past a limit by now.
    pub fn admit_document(&mut self, span: Span) -> Result<(), YamlError> {
        self.documents += 1;
        self.check(0, span)
    }

    fn check(&self, depth: usize, span: Span) -> Result<(), YamlError> {
        let problem = if depth > limits::NESTING {
            format!(
                "nesting is deeper than the limit of {} levels",
                limits::NESTING
            )
        } else if self.documents > limits::DOCUMENTS {
            format!(
                "the file holds more than the limit of {} documents",
                limits::DOCUMENTS
            )
        } else if self.nodes > limits::NODES {
            format!(
                "the file holds more than the limit of {} keys and values",
                limits::NODES
            )
        } else if self.aliased_nodes > limits::ALIASED_NODES
            || self.aliased_bytes > limits::ALIASED_BYTES
        {
            let nodes = limits::ALIASED_NODES;
            let mebibytes = limits::ALIASED_BYTES >> 20;
            format!("aliases expand past the limit of {nodes} values or {mebibytes} MiB")
        } else {
            return Ok(());
        };
        Err(YamlError::new(problem, span))
    }
}

fn height(node: &Node) -> usize {
    let children = node
        .items()
        .iter()
        .chain(node.entries().iter().map(|entry| &entry.value));
    children.map(|child| height(child) + 1).max().unwrap_or(0)
}

/// Up to this size a search beats a hash table.
const SMALL_MAPPING: usize = 32;

#[derive(Default)]
pub struct MappingBuilder {
    entries: Vec<Entry>,
    positions: FxHashMap<Name, usize>,
}

impl MappingBuilder {
    /// Sets a key, and returns the entry that it displaces.
    pub fn set(&mut self, entry: Entry) -> Option<(Entry, &Entry)> {
        if let Some(at) = self.position(&entry.key) {
            let displaced = std::mem::replace(&mut self.entries[at], entry);
            return Some((displaced, &self.entries[at]));
        }
        self.entries.push(entry);
        None
    }

    pub fn finish(self) -> Value {
        Value::Mapping(self.entries.into())
    }

    fn position(&mut self, key: &str) -> Option<usize> {
        if self.entries.len() <= SMALL_MAPPING {
            return self.entries.iter().position(|entry| entry.key == key);
        }
        let unindexed = self.entries.iter().enumerate().skip(self.positions.len());
        self.positions
            .extend(unindexed.map(|(at, entry)| (entry.key.clone(), at)));
        self.positions.get(key).copied()
    }
}

impl DuplicateKey {
    pub(super) fn new(first: &Entry, second: &Entry, depth: usize) -> Self {
        Self {
            key: second.key.to_string(),
            first: first.key_span,
            second: second.key_span,
            at_top_level: depth == 0,
            same_value: first.value == second.value,
        }
    }
}
