//! Turns the documents of a file into objects, and reports those that are none.
//!
//! Follows `pkg/resource/visitor.go` in k8s.io/cli-runtime.

pub mod hooks;
mod object;
mod separator;
mod shared;
mod syntax;

use std::path::PathBuf;
use std::sync::Arc;

pub use object::{
    ADMISSION, API_EXTENSIONS, CORE, OLM, Object, RBAC, is_envelope, is_secret_kind,
    split_api_version,
};
pub use shared::SharedObject;
pub use syntax::syntax_error;

use crate::base::source::{Source, Span};
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::yaml::{self, Node, Value};

/// A file as kubectl reads it. It depends on nothing but its own text, so it can be cached.
#[derive(Debug)]
pub struct File {
    pub source: Arc<Source>,
    pub documents: Vec<DocumentOutline>,
    pub objects: Vec<Object>,
    /// Errors of syntax and structure, which are the same under every applier.
    pub problems: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug)]
pub struct DocumentOutline {
    pub span: Span,
    pub content: Content,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Empty,
    Object,
    /// With the span of the `items` key.
    List(Span),
    /// Well-formed, with neither `apiVersion` nor `kind`: some other program's YAML.
    Foreign,
    Broken,
}

/// Which documents with a top-level `items` are read as lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lists {
    /// As kubectl has it.
    WhateverHasItems,
    /// Only those of a kind such as `List` or `ConfigMapList`.
    ByKind,
}

impl File {
    pub fn read(source: impl Into<Arc<Source>>) -> Self {
        Self::read_rendered(source.into(), None)
    }

    /// A file that could not be read.
    pub fn unreadable(path: PathBuf, reason: &str) -> Self {
        let source = Arc::new(Source::new(path, ""));
        let message = format!("this file cannot be read: {reason}");
        let problems = vec![Diagnostic::new(
            Rule::InvalidManifest,
            Severity::Error,
            source.whole(),
            message,
        )];
        let documents = vec![DocumentOutline {
            span: Span::default(),
            content: Content::Broken,
        }];
        Self {
            source,
            documents,
            objects: Vec::new(),
            problems,
        }
    }

    /// True if anything in the file is, or was meant to be, a Kubernetes object.
    pub fn has_manifest(&self) -> bool {
        self.documents
            .iter()
            .any(|document| !matches!(document.content, Content::Empty | Content::Foreign))
    }

    pub fn is_empty(&self) -> bool {
        self.documents
            .iter()
            .all(|document| document.content == Content::Empty)
    }

    /// The text that yields no objects: each broken document, and any text that is dropped after
    /// the end of a document.
    pub fn unread_text(&self) -> impl Iterator<Item = &str> {
        let dropped = self
            .problems
            .iter()
            .filter(|problem| problem.rule == Rule::NeverApplied)
            .filter_map(|problem| {
                let start = problem.location.span.start;
                let document = self.documents.get(
                    self.documents
                        .partition_point(|document| document.span.end <= start),
                )?;
                Some(Span {
                    start,
                    ..document.span
                })
            });
        self.broken_texts()
            .chain(dropped.map(|span| self.source.slice(span)))
    }

    pub fn broken_texts(&self) -> impl Iterator<Item = &str> {
        let broken = self
            .documents
            .iter()
            .filter(|document| document.content == Content::Broken);
        broken.map(|document| self.source.slice(document.span))
    }

    /// Where the objects have a string for a value, in the order of the text.
    pub fn string_spans(&self) -> Vec<Span> {
        let mut spans = Vec::new();
        for object in &self.objects {
            object.root.walk(&mut |node| {
                if node.as_str().is_some() {
                    spans.push(node.span);
                }
            });
        }
        spans.sort_unstable_by_key(|span| span.start);
        spans
    }

    /// The `items` key of each list.
    pub fn lists(&self) -> impl Iterator<Item = Span> {
        self.documents
            .iter()
            .filter_map(|document| match document.content {
                Content::List(key) => Some(key),
                _ => None,
            })
    }

    /// Reads `rendered` in place of the source's own text. It must have the same length.
    pub fn read_rendered(source: Arc<Source>, rendered: Option<&str>) -> Self {
        Self::read_with(source, rendered, Lists::WhateverHasItems)
    }

    pub fn read_with(source: Arc<Source>, rendered: Option<&str>, lists: Lists) -> Self {
        let mut file = Self {
            source,
            documents: Vec::new(),
            objects: Vec::new(),
            problems: Vec::new(),
        };
        let source = Arc::clone(&file.source);
        if let Some(problem) = syntax::not_text(&source) {
            file.problems.push(problem);
            file.documents.push(DocumentOutline {
                span: Span::new(0, source.text.len()),
                content: Content::Broken,
            });
            return file;
        }
        let documents = yaml::read(rendered.unwrap_or(&source.text));
        file.documents.reserve_exact(documents.len());
        file.objects.reserve_exact(documents.len());
        for document in documents {
            file.problems.extend(syntax::problems(&source, &document));
            let content = document.root.map_or(Content::Broken, |root| {
                file.add_document(root, document.span, lists)
            });
            file.documents.push(DocumentOutline {
                span: document.span,
                content,
            });
        }
        file
    }

    fn add_document(&mut self, mut root: Node, document: Span, lists: Lists) -> Content {
        if root.is_null() {
            return Content::Empty;
        }
        let is_meant_as_manifest = root.text().contains("apiVersion");
        if is_meant_as_manifest && let Some(pasted) = syntax::no_break_space(&self.source, document)
        {
            self.problems.push(pasted);
            return Content::Broken;
        }
        let Some((api_version, kind)) = self.type_of(&root, None) else {
            let is_foreign = root.entry("apiVersion").is_none() && root.entry("kind").is_none();
            return if is_foreign {
                Content::Foreign
            } else {
                Content::Broken
            };
        };
        let may_be_list = lists == Lists::WhateverHasItems || kind.ends_with("List");
        let Some(items_key) = list_key(&root).filter(|_| may_be_list) else {
            self.objects.push(Object::new(
                &self.source,
                root,
                document,
                &api_version,
                &kind,
            ));
            return Content::Object;
        };
        // The items of a typed list, such as ConfigMapList, may leave out their type.
        let implied = kind
            .strip_suffix("List")
            .filter(|kind| !kind.is_empty())
            .map(|kind| (api_version.as_str(), kind));
        for item in take_items(&mut root) {
            let Some((api_version, kind)) = self.type_of(&item, implied) else {
                continue;
            };
            if let Some(key) = list_key(&item) {
                self.problems.push(
                    self.invalid(key, "a list cannot hold another list")
                        .help("move its items into the outer list"),
                );
                continue;
            }
            let mut object = Object::new(&self.source, item, document, &api_version, &kind);
            object.in_list = true;
            self.objects.push(object);
        }
        Content::List(items_key)
    }

    /// The apiVersion and the kind. Where there is none, the reason is reported.
    fn type_of(&mut self, node: &Node, implied: Option<(&str, &str)>) -> Option<(String, String)> {
        let (api_version, kind) = match (node["apiVersion"].text(), node["kind"].text()) {
            ("", "") if node.is_mapping() => implied.unwrap_or_default(),
            written => written,
        };
        if api_version.is_empty() || kind.is_empty() {
            self.problems.push(self.why_untyped(node));
            return None;
        }
        Some((api_version.to_owned(), kind.to_owned()))
    }

    fn why_untyped(&self, node: &Node) -> Diagnostic {
        let start = node.entries().first().map_or_else(
            || syntax::first_line(&self.source, node.span),
            |entry| entry.key_span,
        );
        if !node.is_mapping() {
            let help = if node.is_sequence() {
                "separate objects with `---`, or put them under `items` of a `kind: List`"
            } else {
                "a manifest starts with `apiVersion:` and `kind:`; start a comment with `#`"
            };
            return self
                .invalid(
                    start,
                    format!("this is {}, not a Kubernetes object", node.type_name()),
                )
                .help(help);
        }
        let missing: Vec<&str> = ["apiVersion", "kind"]
            .into_iter()
            .filter(|key| node[*key].text().is_empty())
            .collect();
        if let Some(wrong) = missing.iter().find_map(|key| node.entry(key)) {
            return self.invalid(
                wrong.key_span,
                format!("`{}` must be a string that is not empty", wrong.key),
            );
        }
        let message = format!(
            "this document has no {}",
            wording::list(missing.iter().map(|key| format!("`{key}`")), "and no")
        );
        let keys = node.entries().iter().map(|entry| entry.key.as_str());
        match missing
            .iter()
            .find_map(|key| Some((key, node.entry(wording::nearest(key, keys.clone())?)?)))
        {
            Some((key, typo)) => self
                .invalid(typo.key_span, message)
                .help(wording::did_you_mean(key)),
            None if missing.len() == 2 => self
                .invalid(start, message)
                .help("if it is not a manifest, move it out of the folder or exclude it"),
            None => self
                .invalid(start, message)
                .help(format!("add `{}:` at the top level", missing[0])),
        }
    }

    fn invalid(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(
            Rule::InvalidManifest,
            Severity::Error,
            self.source.at(span),
            message,
        )
    }
}

/// Whatever its kind, kubectl takes an object with a top-level `items` for a list.
fn list_key(node: &Node) -> Option<Span> {
    node.entry("items")
        .filter(|items| items.value.is_sequence() || items.value.is_null())
        .map(|items| items.key_span)
}

fn take_items(list: &mut Node) -> Vec<Node> {
    let Value::Mapping(entries) = &mut list.value else {
        return Vec::new();
    };
    match entries
        .iter_mut()
        .find(|entry| entry.key == "items")
        .map(|entry| &mut entry.value.value)
    {
        Some(Value::Sequence(items)) => std::mem::take(items).into_vec(),
        _ => Vec::new(),
    }
}

/// The one object in `yaml`.
#[cfg(test)]
pub fn object(yaml: &str) -> Object {
    let mut file = File::read(Source::new("test.yaml", yaml));
    assert!(
        file.problems.is_empty() && file.objects.len() == 1,
        "not one object: {:?}",
        file.problems
    );
    file.objects.remove(0)
}
