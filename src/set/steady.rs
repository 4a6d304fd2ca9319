//! A set's objects as they are compared across a change: without what differs from one rendering to
//! the next, and without what the server does not keep.

use std::sync::{Arc, LazyLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::Regex;
use rustc_hash::FxHashMap;

use super::Set;
use crate::base::encoding::text_of_base64;
use crate::base::pattern::pattern;
use crate::kube::manifest::Object;
use crate::yaml::{Node, Value};

/// What stands for a part of a value that a template makes differently each time.
const RANDOM: &str = "<random>";

/// How a rendering may differ from the next one of the same files, going by its templates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variation {
    #[default]
    None,
    AtRandom,
    WithClock,
}

/// The objects that differ between two renderings of one set, with [`RANDOM`] where they do.
#[derive(Debug, Default)]
pub struct SteadyObjects(FxHashMap<ObjectPlace, Node>);

/// The address of an object's file, which its set keeps alive, and its offset there.
type ObjectPlace = (usize, u32);

fn place(object: &Object) -> ObjectPlace {
    (Arc::as_ptr(&object.source).addr(), object.root.span.start)
}

impl SteadyObjects {
    pub fn of(first: &Set, second: &Set) -> Self {
        let mut steady = FxHashMap::default();
        for (object, again) in first.objects().zip(second.objects()) {
            if object.kind == again.kind && object.root != again.root {
                let mut root = object.root.clone();
                mark_random(&mut root, &again.root);
                steady.insert(place(object), root);
            }
        }
        Self(steady)
    }
}

impl Set {
    pub fn variation(&self) -> Variation {
        let rendering = self.rendering.as_ref();
        rendering.map_or(Variation::None, |it| it.variation)
    }

    /// Whether the two differ, and both have templates that may be the cause of it.
    pub fn may_differ_by_chance(&self, other: &Self) -> bool {
        let [roots, others] = [self, other].map(|set| set.objects().map(|object| &object.root));
        self.variation().min(other.variation()) != Variation::None && !roots.eq(others)
    }

    /// One of the set's objects with [`RANDOM`] in it. None unless it is known to have such a value.
    pub fn with_random_marked(&self, object: &Object) -> Option<&Node> {
        self.rendering.as_ref()?.steady.get()?.0.get(&place(object))
    }

    pub fn is_named_at_random(&self, object: &Object) -> bool {
        let marked = self.with_random_marked(object);
        marked.is_some_and(|it| it["metadata"]["name"].text().contains(RANDOM))
    }

    /// One of the set's objects, as it is compared with the one of the same name and namespace.
    pub fn steady(&self, object: &Object) -> Node {
        let mut root = self
            .with_random_marked(object)
            .unwrap_or(&object.root)
            .clone();
        // It is no change to write out what the applier supplies.
        if let Some(metadata) = root.get_mut("metadata").filter(|it| it.is_mapping()) {
            metadata.remove("namespace");
        }
        // In a custom kind a null may count: in a chart's values, it removes a default.
        if !object.built_in_versions.is_empty() {
            remove_empty(&mut root, "");
        }
        root
    }
}

/// `key` is that of the node, and empty for the root.
fn remove_empty(node: &mut Node, key: &str) {
    for item in node.items_mut() {
        remove_empty(item, key);
    }
    // The keys of these are the user's, and one with no value is still there.
    if !node.is_mapping() || matches!(key, "data" | "stringData") {
        return;
    }
    node.edit_entries(|entries| {
        entries.retain_mut(|entry| {
            remove_empty(&mut entry.value, &entry.key);
            let is_map = matches!(
                (key, entry.key.as_str()),
                ("metadata", "labels" | "annotations") | ("", "data")
            );
            let is_empty = entry.value.is_mapping() && entry.value.entries().is_empty();
            !(entry.value.is_null() || is_map && is_empty)
        });
    });
}

fn mark_random(node: &mut Node, again: &Node) {
    let is_same_mapping = node.is_mapping() && keys(node).eq(keys(again));
    if is_same_mapping {
        for (entry, other) in node.entries_mut().iter_mut().zip(again.entries()) {
            mark_random(&mut entry.value, &other.value);
        }
    } else if node.is_sequence() && node.items().len() == again.items().len() {
        for (item, other) in node.items_mut().iter_mut().zip(again.items()) {
            mark_random(item, other);
        }
    } else if *node != *again && !node.is_mapping() && !node.is_sequence() {
        node.value = Value::String(steady_text(node.text(), again.text()).into());
    }
}

fn keys(node: &Node) -> impl Iterator<Item = &str> {
    node.entries().iter().map(|entry| entry.key.as_str())
}

/// A file with one random word in it may also have a line that a change edits, so only the words
/// that differ are marked.
fn steady_text(text: &str, again: &str) -> String {
    // A certificate is one word, and so is each separator.
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?s)-----BEGIN .*?-----END [A-Z0-9 ]*-----|[^\s"',@?&]+|."#));
    let decoded = |it| text_of_base64(it).filter(|text| !text.is_empty());
    if let (Some(text), Some(again)) = (decoded(text), decoded(again)) {
        let steady = steady_text(&text, &again);
        return if steady == RANDOM {
            steady
        } else {
            STANDARD.encode(steady)
        };
    }
    let [words, others] = [text, again].map(|it| {
        WORD.find_iter(it)
            .map(|word| word.as_str())
            .collect::<Vec<_>>()
    });
    if words.is_empty() || words.len() != others.len() {
        return RANDOM.to_owned();
    }
    let pairs = words.into_iter().zip(others);
    pairs
        .map(|(word, other)| if word == other { word } else { RANDOM })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_words_that_differ_are_random() {
        assert_eq!(
            steady_text("port: 80\nid: \"a1\"\n", "port: 80\nid: \"b22\"\n"),
            "port: 80\nid: \"<random>\"\n"
        );
        assert_eq!(steady_text("a b", "abc"), RANDOM);

        let file = |body: &str| format!("port: 80\n-----BEGIN X-----\n{body}\n-----END X-----\n");
        let [one, other] = ["a\nb", "c"].map(file);
        assert_eq!(steady_text(&one, &other), "port: 80\n<random>\n");
        let [one, other] = [one, other].map(|text| STANDARD.encode(text));
        assert_eq!(
            steady_text(&one, &other),
            STANDARD.encode("port: 80\n<random>\n")
        );
    }
}
