//! Schemas that refer to each other by name, each parsed and compiled on first use.

use std::borrow::Cow;
use std::sync::OnceLock;

use jsonschema::Validator;
use rustc_hash::FxHashMap;

use super::instance::{Instance, YamlTree};
use super::lower;
use crate::kube::keys::PRESERVE;
use crate::yaml::{self, Node, Value};

/// The conventions that apply where a schema says nothing, such as whether unknown fields are
/// allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// The schema of a built-in kind, which describes a Go type. A null is the zero value, and a
    /// struct has no other fields.
    Go,
    /// The schema of a CRD. Defaults apply, and undeclared fields are unknown unless the schema
    /// preserves them.
    Structural,
    /// Like `Structural`, but undeclared fields are allowed unless the schema forbids them.
    Open,
}

pub struct Definition {
    pub name: Cow<'static, str>,
    pub dialect: Dialect,
    json: &'static str,
    tree: OnceLock<Node>,
    validator: OnceLock<Result<Box<Validator<YamlTree>>, String>>,
}

#[derive(Default)]
pub struct SchemaDocument {
    definitions: Vec<Definition>,
    by_name: FxHashMap<Cow<'static, str>, usize>,
}

/// A schema within a definition, with its references followed.
#[derive(Clone, Copy)]
pub struct Schema<'a> {
    /// Null where nothing is declared.
    pub node: &'a Node,
    pub definition: &'a Definition,
    pub document: &'a SchemaDocument,
}

impl SchemaDocument {
    pub fn of(tree: Node, dialect: Dialect) -> Self {
        let mut document = Self::default();
        document.add("#", tree, dialect);
        document
    }

    pub fn add(&mut self, name: &str, tree: Node, dialect: Dialect) {
        self.push(name.to_owned().into(), dialect, "", tree.into());
    }

    pub fn add_unparsed(&mut self, name: &'static str, json: &'static str, dialect: Dialect) {
        self.push(name.into(), dialect, json, OnceLock::new());
    }

    /// Gives the definition that was added last another name.
    pub fn alias_last(&mut self, name: String) {
        self.by_name.insert(name.into(), self.definitions.len() - 1);
    }

    fn push(
        &mut self,
        name: Cow<'static, str>,
        dialect: Dialect,
        json: &'static str,
        tree: OnceLock<Node>,
    ) {
        self.by_name.insert(name.clone(), self.definitions.len());
        self.definitions.push(Definition {
            name,
            dialect,
            json,
            tree,
            validator: OnceLock::new(),
        });
    }

    /// The definition that a `$ref` or a name stands for.
    pub fn index_of(&self, reference: &str) -> Option<usize> {
        let containers = ["#/definitions/", "#/$defs/", "#/components/schemas/"];
        let name = containers
            .iter()
            .find_map(|prefix| reference.strip_prefix(prefix));
        self.by_name.get(name.unwrap_or(reference)).copied()
    }

    pub fn at(&self, index: usize) -> Schema<'_> {
        let definition = &self.definitions[index];
        let node = definition.tree.get_or_init(|| {
            yaml::roots(definition.json)
                .next()
                .unwrap_or_else(|| yaml::ABSENT.clone())
        });
        Schema {
            node,
            definition,
            document: self,
        }
    }

    pub fn get(&self, name: &str) -> Option<Schema<'_>> {
        self.index_of(name).map(|index| self.at(index).resolved())
    }

    /// The first definition.
    pub fn root(&self) -> Schema<'_> {
        self.at(0).resolved()
    }
}

impl<'a> Schema<'a> {
    pub const MAX_HOPS: u8 = 8;

    pub fn dialect(self) -> Dialect {
        self.definition.dialect
    }

    pub fn within(self, node: &'a Node) -> Self {
        Self { node, ..self }.resolved()
    }

    fn resolved(mut self) -> Self {
        for _ in 0..Self::MAX_HOPS {
            // OpenAPI 3 wraps a reference in `allOf` to put a description beside it.
            let holder = match self.node["allOf"].items() {
                [only] if self.node["properties"].is_null() => only,
                _ => self.node,
            };
            match holder["$ref"]
                .as_str()
                .and_then(|reference| self.document.index_of(reference))
            {
                Some(index) => self = self.document.at(index),
                None => break,
            }
        }
        self
    }

    pub fn property(self, name: &str) -> Option<Self> {
        self.node["properties"]
            .entry(name)
            .map(|entry| self.within(&entry.value))
    }

    pub fn property_names(self) -> impl Iterator<Item = &'a str> {
        self.node["properties"]
            .entries()
            .iter()
            .map(|entry| entry.key.as_str())
    }

    pub fn items(self) -> Self {
        if self.node.is_true() {
            self
        } else {
            self.within(&self.node["items"])
        }
    }

    /// The schema of the values, if this is a map.
    pub fn values(self) -> Option<Self> {
        let values = &self.node["additionalProperties"];
        if values.is_mapping() || values.is_true() {
            Some(self.within(values))
        } else {
            None
        }
    }

    pub fn type_name(self) -> &'a str {
        self.node["type"].text()
    }

    pub fn requires(self, name: &str) -> bool {
        self.node["required"]
            .items()
            .iter()
            .any(|required| required.text() == name)
    }

    pub fn preserves_unknown_fields(self) -> bool {
        self.node[PRESERVE].is_true()
    }

    /// Whether a field that is not among the properties is unknown.
    pub fn is_closed(self) -> bool {
        match self.node["additionalProperties"].value {
            Value::Bool(false) => self.node["patternProperties"].is_null(),
            Value::Null if !self.preserves_unknown_fields() => match self.dialect() {
                Dialect::Go => self.node["properties"].is_mapping(),
                // Below `additionalProperties: true` nothing is declared, so nothing is kept.
                Dialect::Structural => self.type_name() == "object" || self.node.is_true(),
                Dialect::Open => false,
            },
            _ => false,
        }
    }

    /// The validator of the whole definition.
    pub fn validator(self) -> Result<&'a Validator<YamlTree>, &'a str> {
        let compiled = self.definition.validator.get_or_init(|| {
            let root = self.definition.tree.get().unwrap_or(&yaml::ABSENT);
            lower::compile(Self { node: root, ..self }).map(Box::new)
        });
        compiled.as_deref().map_err(String::as_str)
    }

    pub fn instance(self, node: &'a Node) -> Instance<'a> {
        Instance::new(node, Some(self.document))
    }
}
