//! The values that a chart is given, with the places at which they are written.

mod assignment;
mod references;

use std::fmt;
use std::sync::Arc;

pub use assignment::{Typing, assign, assign_at_target, set_at};
pub use references::ValueReference;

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
    /// The patches that have made `root` what it is, in their order.
    pub patches: Vec<WrittenValues>,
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
            patches: Vec::new(),
        }
    }

    /// The key of a value, in the last patch that sets it or else here.
    pub fn place_of(&self, path: &ValuePath) -> Option<Location> {
        let own = self.source.at(path.find(&self.root)?.1);
        Some(
            self.patches
                .iter()
                .rev()
                .find_map(|patch| patch.place_of(path))
                .unwrap_or(own),
        )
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
        Ok(Self::new(source, &root))
    }

    pub fn of_file(source: &Arc<Source>) -> Result<Self, Box<Diagnostic>> {
        Self::read(&source.text, &source.whole())
    }
}

/// All that Flux reads of a text of values. Helm itself merges every document.
pub fn first_document(text: &str) -> &str {
    let documents = yaml::read(text);
    let first = documents
        .iter()
        .find(|it| !it.root.as_ref().is_ok_and(Node::is_null));
    &text[..first.map_or(text.len(), |it| it.span.end as usize)]
}

/// The finding for a chart that does not render because of `fault`, which [`WrittenValues::read`] gave.
pub fn unreadable_to_helm(fault: &Diagnostic) -> Diagnostic {
    let message = format!(
        "the chart does not render, since Helm cannot read its values: {}",
        fault.message
    );
    Diagnostic {
        rule: Rule::BuildFailed,
        message,
        ..fault.clone()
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
        let (mapping, key) = self.holder_in(root)?;
        mapping.remove(key)
    }

    /// Gives the key at the end of the path another name.
    pub fn rename_in(&self, root: &mut Node, name: &str) {
        if let Some((mapping, key)) = self.holder_in(root)
            && let Some(value) = mapping.remove(key)
        {
            mapping.set(name, value);
        }
    }

    /// The mapping that has the last key, and that key.
    fn holder_in<'a>(&self, root: &'a mut Node) -> Option<(&'a mut Node, &str)> {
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
        Some((node, last))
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
