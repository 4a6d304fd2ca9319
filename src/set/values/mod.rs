//! The values that a chart is given, with the places at which they are written.

mod assignment;

use std::fmt;
use std::sync::Arc;

pub use assignment::{Typing, assign, assign_at_target, set_at};

use crate::base::source::{Location, Source, Span};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::syntax_error;
use crate::yaml::{self, Children, Node, Value};

/// One values file, or the values within an owner.
#[derive(Clone, Debug)]
pub struct WrittenValues {
    pub source: Arc<Source>,
    /// A mapping, whose spans are in `source`.
    pub root: Node,
}

/// Values for a chart that is not rendered, which can be checked only by themselves.
#[derive(Clone, Debug)]
pub struct UnrenderedValues {
    /// Whose they are: "HelmRelease shop/till".
    pub title: String,
    /// That of the release. Empty if it is not known.
    pub namespace: String,
    pub values: Result<WrittenValues, Box<Diagnostic>>,
}

impl UnrenderedValues {
    pub fn new(
        title: &str,
        namespace: Option<&str>,
        values: Result<WrittenValues, Box<Diagnostic>>,
    ) -> Self {
        Self {
            title: title.to_owned(),
            namespace: namespace.unwrap_or_default().to_owned(),
            values,
        }
    }
}

/// The way to one value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ValuePath(pub Vec<ValueStep>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ValueStep {
    Key(String),
    Index(usize),
}

impl WrittenValues {
    pub fn new(source: &Arc<Source>, root: &Node) -> Self {
        Self {
            source: Arc::clone(source),
            root: root.clone(),
        }
    }

    /// Reads `text`, which is written at `place`. The error says why Helm cannot read it.
    pub fn read(text: &str, place: &Location) -> Result<Self, Box<Diagnostic>> {
        let source = &place.source;
        let mut root = no_values();
        for document in yaml::read_embedded(text, place) {
            let document = document.map_err(|error| {
                let whole = if place.is_whole_file() {
                    Span::new(0, source.text.len())
                } else {
                    place.span
                };
                syntax_error(source, whole, &error)
            })?;
            if document.is_mapping() {
                root.merge(&document);
            } else if !document.is_null() {
                let message = format!(
                    "a chart's values are a mapping, and this is {}",
                    document.type_name()
                );
                let finding = Diagnostic::new(
                    Rule::YamlSyntax,
                    Severity::Error,
                    source.at(document.span),
                    message,
                );
                return Err(Box::new(finding.help(
                    "write each value as `key: value`, with a space after the colon",
                )));
            }
        }
        Ok(Self {
            source: Arc::clone(source),
            root,
        })
    }

    pub fn of_file(source: &Arc<Source>) -> Result<Self, Box<Diagnostic>> {
        Self::read(&source.text, &source.whole())
    }
}

pub fn no_values() -> Node {
    Node::unwritten(Value::Mapping(Children::default()))
}

impl ValuePath {
    pub fn with_key(&self, key: &str) -> Self {
        self.with(ValueStep::Key(key.to_owned()))
    }

    pub fn with(&self, step: ValueStep) -> Self {
        let mut longer = self.clone();
        longer.0.push(step);
        longer
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|step| match step {
            ValueStep::Key(key) => Some(key.as_str()),
            ValueStep::Index(_) => None,
        })
    }

    /// The value, and the span of its key. An item of a list has its own span for that.
    pub fn find<'a>(&self, root: &'a Node) -> Option<(&'a Node, Span)> {
        let mut found = (root, root.span);
        for step in &self.0 {
            found = match step {
                ValueStep::Key(key) => found.0.entry(key).map(|it| (&it.value, it.key_span))?,
                ValueStep::Index(index) => found.0.items().get(*index).map(|it| (it, it.span))?,
            };
        }
        Some(found)
    }

    /// Takes the key at the end of the path out of a tree that has it.
    pub fn remove_from(&self, root: &mut Node) -> Option<Node> {
        let (ValueStep::Key(last), above) = self.0.split_last()? else {
            return None;
        };
        let mut node = root;
        for step in above {
            node = match step {
                ValueStep::Key(key) => node.get_mut(key)?,
                ValueStep::Index(index) => node.items_mut().get_mut(*index)?,
            };
        }
        node.remove(last)
    }
}

/// As in `ingress.hosts[0].name`.
impl fmt::Display for ValuePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                ValueStep::Key(key) if position == 0 => f.write_str(key)?,
                ValueStep::Key(key) => write!(f, ".{key}")?,
                ValueStep::Index(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}
