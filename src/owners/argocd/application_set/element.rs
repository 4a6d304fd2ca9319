//! The parameters of one Application, and how sure it is that the ApplicationSet has them.

use std::sync::Arc;

use crate::base::source::Span;
use crate::owners::STAND_IN;
use crate::owners::argocd::RegisteredCluster;
use crate::owners::template::{Dict, TemplateValue};
use crate::yaml::{Node, Value};

/// Whether an ApplicationSet really generates an Application.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// It may as well not: the one for "any other cluster", or one that a selector may drop.
    Doubtful,
    /// It is for a cluster that the files name, and that none of them registers.
    Presumed,
    /// It does, unless another branch or a Secret that is out of sight says otherwise.
    Likely,
    /// It stands for each that a cluster or a service gives, however many those are.
    Typical,
    Sure,
}

impl Certainty {
    /// Whether it is about one Application that the files show, and no guess at a cluster.
    pub(super) fn is_single(self) -> bool {
        matches!(self, Self::Likely | Self::Sure)
    }
}

#[derive(Clone)]
pub struct Element {
    /// For a plain template they are flat, with dots in their keys.
    pub parameters: Dict,
    pub certainty: Certainty,
    /// The cluster that its markers are about.
    pub cluster: Option<Arc<RegisteredCluster>>,
    /// The place that it comes from, and words for it such as "the folder apps/shop".
    pub origin: (Span, Arc<str>),
}

impl Element {
    pub fn new(parameters: Dict, span: Span, words: &str) -> Self {
        Self {
            parameters,
            certainty: Certainty::Sure,
            cluster: None,
            origin: (span, words.into()),
        }
    }

    /// One whose parameters are all unknown.
    pub fn unknown(span: Span, certainty: Certainty) -> Self {
        Self::new(Dict::open(), span, "what this gives").at_most(certainty)
    }

    pub fn at_most(mut self, certainty: Certainty) -> Self {
        self.certainty = self.certainty.min(certainty);
        self
    }

    pub fn has_parameters(&self) -> bool {
        self.parameters.is_open || !self.parameters.entries.is_empty()
    }

    /// None if it is sure to have no such parameter.
    pub fn get(&self, name: &str) -> Option<&TemplateValue> {
        let is_open_metadata = self.cluster.as_ref().is_some_and(|cluster| {
            cluster.labels.is_open && name.starts_with("metadata.labels.")
                || cluster.annotations.is_open && name.starts_with("metadata.annotations.")
        });
        match self.parameters.get(name) {
            // Only the flat parameters have such keys.
            None if is_open_metadata && self.parameters.get("metadata").is_none() => {
                Some(&TemplateValue::Unknown)
            }
            found => found,
        }
    }

    /// A parameter as a selector or a merge key compares it: with the address that no template gets.
    pub fn revealed(&self, value: &TemplateValue) -> TemplateValue {
        match self.cluster.as_ref().and_then(|it| it.server.known()) {
            Some(server) if *value == Marker::Server.text().into() => server.into(),
            _ => value.clone(),
        }
    }
}

/// The [`STAND_IN`] for one parameter of a cluster. Unlike the plain one it is sure not to be empty,
/// shows that a destination is the element's cluster, and can be filled in once a merge names that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Marker {
    Name,
    NormalizedName,
    Server,
}

impl Marker {
    const ALL: [Self; 3] = [Self::Name, Self::NormalizedName, Self::Server];

    pub fn parameter(self) -> &'static str {
        match self {
            Self::Name => "name",
            Self::NormalizedName => "nameNormalized",
            Self::Server => "server",
        }
    }

    pub fn of_parameter(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.parameter() == name)
    }

    pub fn text(self) -> String {
        format!("{STAND_IN}0{}0", self.parameter())
    }

    pub fn is_whole(text: &str) -> bool {
        Self::ALL.iter().any(|marker| marker.text() == text)
    }

    /// The text with a plain stand-in for each marker.
    pub fn erased(text: &str) -> String {
        let mut text = text.to_owned();
        if text.contains(STAND_IN) {
            for marker in Self::ALL {
                text = text.replace(&marker.text(), STAND_IN);
            }
        }
        text
    }

    pub fn erase(node: &mut Node) {
        if node.text().contains(STAND_IN) {
            node.value = Value::from(Self::erased(node.text()).as_str());
        }
        for item in node.items_mut() {
            Self::erase(item);
        }
        for entry in node.entries_mut() {
            if entry.key.contains(STAND_IN) {
                entry.key = Self::erased(&entry.key).into();
            }
            Self::erase(&mut entry.value);
        }
    }

    /// Puts `known` in the place of this marker, also in the `values` that were made with it.
    pub fn resolve(self, parameters: &mut Dict, known: &str) {
        let marker = self.text();
        for value in parameters.entries.values_mut() {
            match value {
                TemplateValue::Text(text) if text.contains(&marker) => {
                    *value = text.replace(&marker, known).into();
                }
                TemplateValue::Map(dict) => self.resolve(Arc::make_mut(dict), known),
                _ => {}
            }
        }
    }
}
