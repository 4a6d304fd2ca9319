//! The files of a kustomize build, as their authors wrote them.

use std::path::Path;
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
    pub data_files: Vec<DataFile>,
}

/// A YAML or JSON file that a `configMapGenerator` puts under a key.
#[derive(Debug)]
pub struct DataFile {
    /// The name of the ConfigMap, before any prefix or suffix.
    pub generator: String,
    pub key: String,
    pub source: Arc<Source>,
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

    /// The items that list a base or a component by its address.
    pub fn remote_bases(&self) -> impl Iterator<Item = &Node> {
        let lists = ["resources", "bases", "components"].into_iter();
        let items = lists.flat_map(|key| self.root[key].items());
        items.filter(|item| is_remote(item.text()))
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
    /// The file that a generator took the text under this key of a ConfigMap from. Of several, it is
    /// one with the very text, or else the last.
    pub fn data_file(&self, holder: &Object, key: &str) -> Option<&Arc<Source>> {
        let text = holder.root["data"][key]
            .text()
            .trim_start_matches('\u{feff}');
        let found = self
            .data_files
            .iter()
            .filter(|file| file.key == key && holder.name.contains(&file.generator))
            .max_by_key(|file| (file.source.text == text, file.generator.len()))?;
        let may_be_filled_in = found.source.text.contains('$');
        if found.source.text == text || may_be_filled_in {
            Some(&found.source)
        } else {
            None
        }
    }

    /// The `resources` key of the kustomization in the folder of a manifest.
    pub fn listing_of(&self, manifest: &Path) -> Option<Location> {
        let mut layers = self.layers.iter();
        let layer = layers.find(|it| it.source.path.parent() == manifest.parent())?;
        Some(layer.source.at(layer.root.entry("resources")?.key_span))
    }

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
}

impl Patch {
    pub fn in_file(source: &Arc<Source>, target: &Node) -> Vec<Patch> {
        Self::all(source, yaml::roots(&source.text), target)
    }

    pub fn inline(source: &Arc<Source>, string: &Node, target: &Node) -> Vec<Patch> {
        let documents = yaml::read_embedded(string.text(), &source.at(string.span));
        Self::all(source, documents.into_iter().flatten(), target)
    }

    fn all(source: &Arc<Source>, roots: impl Iterator<Item = Node>, target: &Node) -> Vec<Patch> {
        roots
            .map(|root| Patch {
                source: Arc::clone(source),
                root,
                target: target.clone(),
            })
            .collect()
    }

    pub fn at(&self, span: Span) -> Location {
        self.source.at(span)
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
