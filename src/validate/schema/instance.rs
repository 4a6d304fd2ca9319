//! Lets jsonschema read our tree in place.

use std::borrow::Cow;
use std::slice;

use jsonschema::JsonType;
use jsonschema::json::{self, Json, JsonNumber, NodeIdentity};

use super::document::SchemaDocument;
use crate::base::names::Name;
use crate::base::source::Span;
use crate::yaml::{Entry, Node, Value};

pub struct YamlTree;

#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub node: &'a Node,
    /// The document in which a `$ref` is looked up. The value carries it, since the document owns
    /// the validators.
    pub document: Option<&'a SchemaDocument>,
    /// How many references were followed at this value. It is limited, to break a cycle of
    /// references.
    pub hops: u8,
}

pub struct Number(serde_json::Number);

pub struct ChildInstances<'a, T> {
    rest: slice::Iter<'a, T>,
    document: Option<&'a SchemaDocument>,
}

impl<'a> Instance<'a> {
    pub fn new(node: &'a Node, document: Option<&'a SchemaDocument>) -> Self {
        Self {
            node,
            document,
            hops: 0,
        }
    }
}

impl Json for YamlTree {
    type Node<'a> = Instance<'a>;
    type PreparedKey = Name;
    type StringBuffer = ();

    // Looking up a key is a linear scan here, so make jsonschema iterate over the members instead.
    const MEMBERS_PER_PROPERTY: usize = 1 << 16;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> Name {
        key.into()
    }

    fn with_string_node<T>((): &mut (), text: &str, visit: impl FnOnce(Instance<'_>) -> T) -> T {
        visit(Instance::new(
            &Node {
                span: Span::default(),
                value: Value::String(text.into()),
            },
            None,
        ))
    }
}

impl<'a> json::Node<'a, YamlTree> for Instance<'a> {
    type Object = Self;
    type Array = Self;
    type Number = Number;

    fn as_object(&self) -> Option<Self> {
        if self.node.is_mapping() {
            Some(*self)
        } else {
            None
        }
    }

    fn as_array(&self) -> Option<Self> {
        if self.node.is_sequence() {
            Some(*self)
        } else {
            None
        }
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        self.node.as_str().map(Cow::Borrowed)
    }

    fn as_number(&self) -> Option<Number> {
        match self.node.value {
            Value::Int(number) => Some(Number(number.into())),
            Value::Float(number) => serde_json::Number::from_f64(number).map(Number),
            _ => None,
        }
    }

    fn as_boolean(&self) -> Option<bool> {
        self.node.as_bool()
    }

    fn is_null(&self) -> bool {
        self.node.is_null()
    }

    fn json_type(&self) -> JsonType {
        match self.node.value {
            Value::Null => JsonType::Null,
            Value::Bool(_) => JsonType::Boolean,
            Value::Int(_) | Value::Float(_) => JsonType::Number,
            Value::String(_) => JsonType::String,
            Value::Sequence(_) => JsonType::Array,
            Value::Mapping(_) => JsonType::Object,
        }
    }

    fn equals_value(&self, expected: &serde_json::Value) -> bool {
        match self.node.as_str() {
            Some(text) => expected == text,
            None => json::cmp::equal(&self.node.to_json(), expected),
        }
    }

    fn to_value(&self) -> Cow<'a, serde_json::Value> {
        Cow::Owned(self.node.to_json())
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(std::ptr::from_ref(self.node).addr()))
    }
}

impl<'a> json::Object<'a, YamlTree> for Instance<'a> {
    type Node = Self;
    type MemberName = &'a str;
    type MembersIter = ChildInstances<'a, Entry>;

    fn len(&self) -> usize {
        self.node.entries().len()
    }

    fn get(&self, key: &Name) -> Option<Self> {
        self.node
            .entry(key)
            .map(|entry| Self::new(&entry.value, self.document))
    }

    fn members(&self) -> ChildInstances<'a, Entry> {
        ChildInstances {
            rest: self.node.entries().iter(),
            document: self.document,
        }
    }
}

impl<'a> json::Array<'a, YamlTree> for Instance<'a> {
    type Node = Self;
    type ElementsIter = ChildInstances<'a, Node>;

    fn len(&self) -> usize {
        self.node.items().len()
    }

    fn elements(&self) -> ChildInstances<'a, Node> {
        ChildInstances {
            rest: self.node.items().iter(),
            document: self.document,
        }
    }
}

impl<'a> Iterator for ChildInstances<'a, Entry> {
    type Item = (&'a str, Instance<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        self.rest.next().map(|entry| {
            (
                entry.key.as_str(),
                Instance::new(&entry.value, self.document),
            )
        })
    }
}

impl<'a> Iterator for ChildInstances<'a, Node> {
    type Item = Instance<'a>;

    fn next(&mut self) -> Option<Self::Item> {
        self.rest
            .next()
            .map(|node| Instance::new(node, self.document))
    }
}

impl JsonNumber for Number {
    fn as_u64(&self) -> Option<u64> {
        self.0.as_u64()
    }

    fn as_i64(&self) -> Option<i64> {
        self.0.as_i64()
    }

    fn as_f64(&self) -> Option<f64> {
        self.0.as_f64()
    }

    fn as_str(&self) -> Cow<'_, str> {
        self.0.to_string().into()
    }

    fn to_number(&self) -> Cow<'_, serde_json::Number> {
        Cow::Borrowed(&self.0)
    }

    /// The server does not accept a whole number beyond 64 bits as an integer.
    fn is_integer(&self) -> bool {
        self.0.is_i64()
    }
}
