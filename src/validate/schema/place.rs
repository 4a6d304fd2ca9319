//! A cursor into an object: a value, with its schema and its path.

use std::fmt;

use super::document::Schema;
use crate::base::source::Span;
use crate::kube::keys::MAP_KEYS;
use crate::kube::manifest::Object;
use crate::yaml;
use crate::yaml::{Entry, Node};

#[derive(Clone, Copy)]
pub struct SchemaPlace<'a> {
    pub node: &'a Node,
    pub schema: Schema<'a>,
    /// The nearest key that is written, where a finding about a mapping or a missing field points.
    pub key: Span,
    pub parent: Option<&'a SchemaPlace<'a>>,
    /// In an update, the stored value that the server pairs with this one.
    pub old: Option<&'a Node>,
    step: PlaceStep<'a>,
}

#[derive(Clone, Copy)]
enum PlaceStep<'a> {
    Root,
    Field(&'a str),
    Key(&'a str),
    Index(usize),
}

impl<'a> SchemaPlace<'a> {
    pub fn root(object: &'a Object, schema: Schema<'a>) -> Self {
        Self {
            node: &object.root,
            schema,
            key: object.kind_span(),
            parent: None,
            old: None,
            step: PlaceStep::Root,
        }
    }

    pub fn holding(self, node: &'a Node) -> Self {
        Self { node, ..self }
    }

    pub fn updating(self, old: Option<&'a Node>) -> Self {
        Self { old, ..self }
    }

    pub fn under(self, schema: Schema<'a>) -> Self {
        Self { schema, ..self }
    }

    /// The field or map value called `name`, written or not.
    pub fn get(&'a self, name: &'a str) -> Self {
        match self.node.entry(name) {
            Some(entry) => self.entry(entry),
            None => self.member(name, &yaml::ABSENT, self.key),
        }
    }

    pub fn entry(&'a self, entry: &'a Entry) -> Self {
        self.member(&entry.key, &entry.value, entry.key_span)
    }

    fn member(&'a self, name: &'a str, node: &'a Node, key: Span) -> Self {
        let property = self
            .schema
            .property(name)
            .map(|schema| (PlaceStep::Field(name), schema));
        let declared = property.or_else(|| {
            self.schema
                .values()
                .map(|schema| (PlaceStep::Key(name), schema))
        });
        let (step, schema) =
            declared.unwrap_or((PlaceStep::Field(name), self.schema.within(&yaml::ABSENT)));
        Self {
            node,
            schema,
            key,
            parent: Some(self),
            old: self.old.and_then(|old| old.get(name)),
            step,
        }
    }

    pub fn entries(&'a self) -> impl Iterator<Item = Self> {
        self.node.entries().iter().map(|entry| self.entry(entry))
    }

    pub fn item(&'a self, index: usize) -> Self {
        let node = self.node.items().get(index).unwrap_or(&yaml::ABSENT);
        let first_key = node.entries().first().map(|entry| entry.key_span);
        let key = first_key.unwrap_or(if node.span.range().is_empty() {
            self.key
        } else {
            node.span
        });
        let old = self.old_item(index, node);
        Self {
            node,
            schema: self.schema.items(),
            key,
            parent: Some(self),
            old,
            step: PlaceStep::Index(index),
        }
    }

    /// Only the items of a list with keys are paired. An item has mostly stayed where it was.
    fn old_item(&self, index: usize, item: &Node) -> Option<&'a Node> {
        let items = self.old?.items();
        let keys = self.schema.node[MAP_KEYS].items();
        if keys.is_empty() {
            return None;
        }
        let mut candidates = items.get(index).into_iter().chain(items);
        candidates.find(|old| keys.iter().all(|key| old[key.text()] == item[key.text()]))
    }

    /// Whether an update leaves this value as it is or, if it has no stored twin, the nearest value
    /// above it that has.
    pub fn is_unchanged(&self) -> bool {
        let paired = std::iter::once(self)
            .chain(self.ancestors())
            .find(|place| place.old.is_some());
        paired.is_some_and(|place| place.old == Some(place.node))
    }

    pub fn items(&'a self) -> impl Iterator<Item = Self> {
        (0..self.node.items().len()).map(|index| self.item(index))
    }

    /// Calls `visit` on the place that `steps` lead to. In a list, a step is an index.
    pub fn follow<T>(&self, steps: &[impl AsRef<str>], visit: impl FnOnce(&SchemaPlace) -> T) -> T {
        let Some((step, rest)) = steps.split_first() else {
            return visit(self);
        };
        match step.as_ref().parse() {
            Ok(index) if self.node.is_sequence() => self.item(index).follow(rest, visit),
            _ => self.get(step.as_ref()).follow(rest, visit),
        }
    }

    /// Calls `visit` here, and on every value below that has a schema.
    pub fn walk(&self, visit: &mut impl FnMut(&SchemaPlace)) {
        visit(self);
        for child in self
            .entries()
            .chain(self.items())
            .filter(SchemaPlace::is_declared)
        {
            child.walk(visit);
        }
    }

    /// The name of the field, or the key in the map.
    pub fn name(&self) -> &'a str {
        match self.step {
            PlaceStep::Field(name) | PlaceStep::Key(name) => name,
            PlaceStep::Root | PlaceStep::Index(_) => "",
        }
    }

    pub fn is_root(&self) -> bool {
        self.parent.is_none()
    }

    pub fn is_declared(&self) -> bool {
        !self.schema.node.is_null()
    }

    pub fn ancestors(&self) -> impl Iterator<Item = &'a SchemaPlace<'a>> {
        std::iter::successors(self.parent, |place| place.parent)
    }

    /// Where a finding points: at a scalar's value, or at the key of a mapping or a list.
    pub fn span(&self) -> Span {
        let is_large = self.node.is_mapping() || self.node.is_sequence();
        if is_large || self.node.span.range().is_empty() {
            self.key
        } else {
            self.node.span
        }
    }
}

/// The path, as the server writes it.
impl fmt::Display for SchemaPlace<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(parent) = self.parent else {
            return Ok(());
        };
        match self.step {
            PlaceStep::Field(name) if !parent.is_root() => write!(f, "{parent}.{name}"),
            PlaceStep::Key(key) if !parent.is_root() => write!(f, "{parent}[{key}]"),
            PlaceStep::Index(index) => write!(f, "{parent}[{index}]"),
            _ => f.write_str(self.name()),
        }
    }
}
