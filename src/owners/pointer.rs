//! Where an owner says that its files are, and the other objects that it names.

use super::setting::{STAND_IN, Setting};
use crate::base::source::Span;
use crate::kube::manifest::{Object, split_api_version};
use crate::yaml::Node;

/// One source of one owner.
#[derive(Clone, Debug)]
pub struct Pointer {
    pub source: SourceRef,
    /// Within the source. For a chart of a chart repository, its name.
    pub path: FolderPath,
    /// The path for a message, and its place.
    pub written_path: String,
    pub span: Span,
    /// Whether it asks for a chart, rather than for whatever is in a folder.
    pub is_chart: bool,
    /// The version of a chart, or Argo CD's `targetRevision`. Empty for the newest.
    pub version: Setting<String>,
    /// The `valuesFiles` of a Flux chart.
    pub values_files: Vec<String>,
    pub ignores_missing_values_files: bool,
    /// An Argo CD source as it is written. Files in its folder add to it, so it is the renderer
    /// that reads its options.
    pub options: Node,
}

#[derive(Clone, Debug)]
pub enum SourceRef {
    /// A GitRepository, a HelmChart or the like.
    Object(Reference),
    Url(Setting<String>),
    /// The manifests are within the owner. Where the path is unknown, so are their inputs.
    Inline,
}

#[derive(Clone, Debug)]
pub enum FolderPath {
    Literal(String),
    /// Only a cluster knows some part, such as its own name. `*` stands for that.
    Pattern(String),
    Unknown,
}

/// Another object, as an owner names it.
#[derive(Clone, Debug)]
pub struct Reference {
    /// None if it gives no `apiVersion`.
    pub group: Option<String>,
    pub kind: String,
    pub name: Setting<String>,
    /// The place of the name.
    pub span: Span,
    /// The one that is given, or else that of the owner. Unknown where a build may yet set it.
    pub namespace: Setting<String>,
    pub gives_namespace: bool,
}

impl Pointer {
    pub(super) fn new(source: SourceRef, path: &Node) -> Self {
        let pattern = path.text().replace(STAND_IN, "*");
        let folder_path = match Setting::of_name(&pattern) {
            Setting::Known(literal) if literal == path.text() => FolderPath::Literal(literal),
            Setting::Known(pattern) => FolderPath::Pattern(pattern),
            Setting::Unknown => FolderPath::Unknown,
        };
        Self {
            source,
            path: folder_path,
            written_path: pattern,
            span: path.span,
            is_chart: false,
            version: Setting::Known(String::new()),
            values_files: Vec::new(),
            ignores_missing_values_files: false,
            options: crate::yaml::ABSENT.clone(),
        }
    }

    pub fn literal_path(&self) -> Option<&str> {
        if let FolderPath::Literal(path) = &self.path
            && !self.is_inline()
        {
            Some(path)
        } else {
            None
        }
    }

    pub fn is_inline(&self) -> bool {
        matches!(self.source, SourceRef::Inline)
    }

    pub fn source_object(&self) -> Option<&Reference> {
        if let SourceRef::Object(reference) = &self.source {
            Some(reference)
        } else {
            None
        }
    }

    pub fn url(&self) -> Option<&str> {
        if let SourceRef::Url(url) = &self.source {
            url.known()
        } else {
            None
        }
    }
}

impl Reference {
    /// `item` has a `name`, and may have a `kind` and a `namespace`. `own_namespace` is that of the
    /// object that holds it.
    pub(super) fn read(item: &Node, own_namespace: &str) -> Self {
        let given = item["namespace"].as_str();
        Self {
            group: item["apiVersion"]
                .as_str()
                .map(|it| split_api_version(it).0.to_owned()),
            kind: item["kind"].text().to_owned(),
            name: item["name"]
                .as_str()
                .map_or(Setting::Unknown, Setting::of_name),
            span: item["name"].span,
            namespace: Setting::of_optional_name(given.unwrap_or(own_namespace))
                .unwrap_or(Setting::Unknown),
            gives_namespace: given.is_some(),
        }
    }

    /// Whether it may mean an object of the right kind. A build may yet set the namespace on either
    /// side.
    pub fn may_name(&self, target: &Object) -> bool {
        let is_in_namespace = match (
            &self.namespace,
            Setting::of_optional_name(&target.namespace),
        ) {
            (Setting::Known(wanted), Some(Setting::Known(actual))) => *wanted == actual,
            _ => true,
        };
        self.name.is(&target.name) && is_in_namespace
    }
}

/// A version as text, also where YAML reads it as a number.
pub fn version_text(node: &Node) -> String {
    match node.to_json() {
        serde_json::Value::Number(number) => number.to_string(),
        _ => node.text().trim().to_owned(),
    }
}
