//! Findings, as plain data.

mod fingerprint;
mod group;
mod prerequisite;
mod rule;

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use fingerprint::Fingerprint;
pub use group::{merge_hindered, merge_shared_causes, retain};
pub use prerequisite::merge_prerequisites;
pub use rule::Rule;

use crate::base::source::{Location, Source, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Advice, or something that went unchecked.
    Note,
    /// It races, heals on retry, is silently dropped, or depends on what the files do not show.
    Warning,
    /// From these files alone, the applier fails or hangs.
    Error,
}

impl Severity {
    pub const ALL: [Severity; 3] = [Self::Error, Self::Warning, Self::Note];

    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
    pub location: Location,
    /// A few words to show under the location.
    pub label: Option<String>,
    pub object: Option<ObjectName>,
    /// The path to the field at fault, as the server writes it: `spec.containers[0].name`.
    pub field: Option<String>,
    pub related: Vec<Related>,
    pub help: Option<String>,
    /// An edit to the file at `location` that fixes the finding and keeps the author's meaning.
    pub edit: Option<Edit>,
    /// A manifest that fixes the finding, to be added in the folder of `location`.
    pub new_manifest: Option<Box<str>>,
    /// The orderings that fix the finding, if all of them hold.
    pub precedences: Vec<Precedence>,
    /// Names a cause that findings in other sets may have too. A report shows one finding for all
    /// of them.
    pub shared_cause: Option<Box<str>>,
    /// For `unchecked-set`, what stands in the way, if that is not the files themselves.
    pub hindrance: Option<Hindrance>,
    /// For `unknown-kind`, the well-known operator that the cluster is taken to have.
    pub prerequisite: Option<&'static str>,
    /// The sets that it was found in, without those of its peers.
    pub sets: Vec<Arc<SetLabel>>,
}

/// Who applies a set, and to which cluster.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct SetLabel {
    /// Such as "HelmRelease shop/till".
    pub owner: Option<String>,
    pub cluster: Option<Arc<str>>,
    /// The test values of a chart, such as "ci/ingress-values.yaml".
    pub values: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hindrance {
    /// This machine lacks a program, or room for temporary files.
    Machine,
    /// Something is in neither the repository nor the cache. `kubeorder sync` fetches it. The text
    /// says what, and why.
    NotFetched(String),
}

/// The object at `first` must be applied before the object at `then`. Any span within an object
/// will do.
#[derive(Clone, Debug)]
pub struct Precedence {
    pub first: Location,
    pub then: Location,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectName {
    pub api_version: String,
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
}

/// "Deployment shop/till".
impl fmt::Display for ObjectName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (&self.namespace, self.name.as_str()) {
            (_, "") => write!(out, "{}", self.kind),
            (Some(namespace), name) => write!(out, "{} {namespace}/{name}", self.kind),
            (None, name) => write!(out, "{} {name}", self.kind),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Related {
    pub location: Location,
    pub message: String,
    pub role: Role,
}

/// How a related place relates to its finding.
#[derive(Clone, Debug)]
pub enum Role {
    /// Another place that takes part in the problem. An ignore there silences the finding too.
    Involved,
    /// Where the fault is, if the finding was moved to a file that the user can change, as from a
    /// chart to its HelmRelease. An ignore there silences the finding too.
    Origin,
    /// The part of a schema that the object violates. Nothing is wrong there, so an ignore there
    /// has no effect.
    Citation,
    /// Another object with the same cause, and the finding that it would get by itself.
    Peer(Box<Diagnostic>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Edit {
    /// Puts quotes around a bare number or boolean. None for an alias, or a value with an anchor or
    /// a tag, which the quotes would turn into text.
    pub fn quoting(source: &Source, span: Span) -> Option<Self> {
        let written = source.slice(span);
        let is_bare = written
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+-._".contains(&byte));
        if written.is_empty() || !is_bare {
            return None;
        }
        Some(Self {
            span,
            text: format!("\"{written}\""),
        })
    }
}

impl Related {
    pub fn new(location: Location, message: impl Into<String>) -> Self {
        Self {
            location,
            message: message.into(),
            role: Role::Involved,
        }
    }
}

impl Diagnostic {
    pub fn new(
        rule: Rule,
        severity: Severity,
        location: Location,
        message: impl Into<String>,
    ) -> Self {
        Self {
            rule,
            severity,
            message: message.into(),
            location,
            label: None,
            object: None,
            field: None,
            related: Vec::new(),
            help: None,
            edit: None,
            new_manifest: None,
            precedences: Vec::new(),
            shared_cause: None,
            hindrance: None,
            prerequisite: None,
            sets: Vec::new(),
        }
    }

    pub fn label(self, label: impl Into<String>) -> Self {
        Self {
            label: Some(label.into()),
            ..self
        }
    }

    pub fn field(self, path: impl Into<String>) -> Self {
        Self {
            field: Some(path.into()),
            ..self
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    pub fn edit(self, span: Span, text: impl Into<String>) -> Self {
        Self {
            edit: Some(Edit {
                span,
                text: text.into(),
            }),
            ..self
        }
    }

    pub fn fixed_by_order(mut self, first: Location, then: Location) -> Self {
        self.precedences.push(Precedence { first, then });
        self
    }

    pub fn shared_cause(self, cause: impl Into<Box<str>>) -> Self {
        Self {
            shared_cause: Some(cause.into()),
            ..self
        }
    }

    pub fn related(self, location: Location, message: impl Into<String>) -> Self {
        self.related_all([(location, message)])
    }

    pub fn related_all(
        mut self,
        places: impl IntoIterator<Item = (Location, impl Into<String>)>,
    ) -> Self {
        self.related.extend(
            places
                .into_iter()
                .map(|(location, message)| Related::new(location, message)),
        );
        self
    }

    pub fn citing(mut self, location: Location, message: impl Into<String>) -> Self {
        self.related.push(Related {
            role: Role::Citation,
            ..Related::new(location, message)
        });
        self
    }

    /// Points the finding at a place that the user of a chart can change, and keeps its place in the
    /// chart as its origin.
    pub fn move_out_of_chart(&mut self, place: Location) {
        let origin = Related {
            location: std::mem::replace(&mut self.location, place),
            message: self
                .label
                .take()
                .unwrap_or_else(|| "in the chart".to_owned()),
            role: Role::Origin,
        };
        self.related.insert(0, origin);
        self.edit = None;
    }

    /// True if a baseline may hold the finding. A baseline is for every machine and every later
    /// change, so a fault of one machine or one change would stay hidden wherever it came back.
    pub fn can_be_accepted(&self) -> bool {
        self.hindrance != Some(Hindrance::Machine) && self.rule != Rule::UncheckedChange
    }

    /// The message, and the help on a line below it.
    pub fn in_words(&self) -> String {
        self.help.as_ref().map_or_else(
            || self.message.clone(),
            |help| format!("{}\nhelp: {help}", self.message),
        )
    }

    /// What identifies the finding within its set. The severity is left out, since a config may
    /// change it.
    pub fn identity(&self) -> (Rule, &Path, Span, &str) {
        (
            self.rule,
            self.location.path(),
            self.location.span,
            &self.message,
        )
    }

    /// Every text of the finding, without those of its peers.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let own = [&mut self.message]
            .into_iter()
            .chain(&mut self.label)
            .chain(&mut self.help)
            .chain(&mut self.field);
        own.chain(self.related.iter_mut().map(|related| &mut related.message))
    }

    /// The names of the clusters that it, or any of its peers, was found in.
    pub fn clusters(&self) -> BTreeSet<&str> {
        let sets = self.with_peers().flat_map(|found| &found.sets);
        sets.filter_map(|set| set.cluster.as_deref()).collect()
    }

    /// The owners of the sets that it, or any of its peers, was found in.
    pub fn owners(&self) -> BTreeSet<&str> {
        let sets = self.with_peers().flat_map(|found| &found.sets);
        sets.filter_map(|set| set.owner.as_deref()).collect()
    }

    /// The test values of the charts that it, or any of its peers, was found in.
    pub fn ci_values(&self) -> BTreeSet<&str> {
        let sets = self.with_peers().flat_map(|found| &found.sets);
        sets.filter_map(|set| set.values.as_deref()).collect()
    }

    /// The main location, then the related ones.
    pub fn locations(&self) -> impl Iterator<Item = &Location> {
        std::iter::once(&self.location).chain(self.related.iter().map(|related| &related.location))
    }
}
