//! The files of a kustomize build, as their authors wrote them.

use std::sync::Arc;

use regex::Regex;

use crate::base::source::{Location, Source, Span};
use crate::kube::manifest::{File, Object};
use crate::yaml::{self, Node};

/// Layers and patches are in the order in which they take effect.
#[derive(Debug, Default)]
pub struct Recipe {
    pub layers: Vec<RecipeLayer>,
    pub resources: Vec<Arc<File>>,
    pub patches: Vec<Patch>,
}

/// A kustomization, or the part of an Application or a Flux Kustomization that acts as one.
#[derive(Clone, Debug)]
pub struct RecipeLayer {
    pub source: Arc<Source>,
    pub root: Arc<Node>,
}

impl RecipeLayer {
    /// The namespace that it moves objects to.
    pub fn namespace(&self) -> Option<&str> {
        self.root["targetNamespace"]
            .as_str()
            .or(self.root["namespace"].as_str())
    }

    /// A generator may be kustomize's built-in one for charts.
    pub fn may_inflate_chart(&self) -> bool {
        self.root.get("helmCharts").is_some() || self.root.get("generators").is_some()
    }
}

/// Whether an item of `resources` is an address rather than a path.
pub fn is_remote(resource: &str) -> bool {
    let has_user = resource
        .split_once([':', '/'])
        .is_some_and(|(host, _)| host.contains('@'));
    resource.contains("://") || has_user || resource.to_lowercase().starts_with("github.com")
}

impl Recipe {
    /// Where a kustomization lists something whose name ends like this.
    pub fn place_of(&self, name: &str) -> Option<Location> {
        let mut found = None;
        for layer in &self.layers {
            layer.root.walk(&mut |node| {
                if found.is_none() && node.text().ends_with(name) {
                    found = Some(layer.source.at(node.span));
                }
            });
        }
        found
    }
}

#[derive(Debug)]
pub struct Patch {
    pub source: Arc<Source>,
    /// A part of an object, or a list of JSON Patch operations.
    pub root: Node,
    pub target: Node,
    within: Within,
}

/// Where the spans of a patch's tree lie in its file.
#[derive(Clone, Copy, Debug)]
enum Within {
    Offset(u32),
    /// A quoted or folded string, whose text is not the file's.
    String(Span),
}

impl Patch {
    pub fn in_file(source: &Arc<Source>, target: &Node) -> Vec<Patch> {
        Self::read(source, &source.text, Within::Offset(0), target)
    }

    pub fn inline(source: &Arc<Source>, string: &Node, target: &Node) -> Vec<Patch> {
        // A literal block is YAML as it stands in the file, only indented.
        match source
            .slice(string.span)
            .split_once('\n')
            .filter(|(header, _)| header.starts_with('|'))
        {
            Some((header, body)) => Self::read(
                source,
                body,
                Within::Offset(string.span.start + header.len() as u32 + 1),
                target,
            ),
            None => Self::read(source, string.text(), Within::String(string.span), target),
        }
    }

    fn read(source: &Arc<Source>, text: &str, within: Within, target: &Node) -> Vec<Patch> {
        let roots = yaml::roots(text);
        roots
            .map(|root| Patch {
                source: Arc::clone(source),
                root,
                target: target.clone(),
                within,
            })
            .collect()
    }

    pub fn at(&self, span: Span) -> Location {
        self.source.at(match self.within {
            Within::Offset(offset) => Span {
                start: span.start + offset,
                end: span.end + offset,
            },
            Within::String(whole) => whole,
        })
    }

    /// Whether the patch may change the object, judged by kind and name alone. `written` is the
    /// object's name before any prefix or suffix.
    pub fn may_target(&self, object: &Object, written: &str) -> bool {
        if !self.target.is_mapping() {
            let name = self.root["metadata"]["name"].text();
            return self.root["kind"].text() == object.kind
                && name.contains(written)
                && object.name.contains(name);
        }
        self.target_matches("kind", &object.kind)
            && (self.target_matches("name", written) || self.target_matches("name", &object.name))
    }

    /// Whether the pattern under this key of the patch's `target` matches all of `text`. An absent
    /// one always does.
    fn target_matches(&self, key: &str, text: &str) -> bool {
        let pattern = self.target[key].text();
        pattern.is_empty()
            || Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|pattern| pattern.is_match(text))
    }
}
