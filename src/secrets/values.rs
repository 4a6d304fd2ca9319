//! A whole object as it may be shown, as a tree.
//!
//! The object is written out and masked as any file is. So `render` and `diff` hide all that a
//! finding's snippet hides, however the author wrote it.

use std::ops::Range;

use super::chart_values::{Within, add_secret_values};
use super::mask::without_embedded_secrets;
use super::{PLACEHOLDER, Secrets, credentials, masked_text};
use crate::base::source::Span;
use crate::yaml::{self, Node, Value};

/// The tree with `***` for what is hidden. It keeps its shape: each entry and item is where it was,
/// and a text that is only partly hidden keeps its lines. `known` are the secret inputs of the
/// builds that may have made it.
pub fn masked_tree(root: &Node, known: &[&Secrets]) -> Node {
    mask(root, known).0
}

/// The texts that the object's own mask hides.
pub(super) fn hidden_parts(root: &Node) -> Vec<String> {
    mask(root, &[]).1
}

fn mask(root: &Node, known: &[&Secrets]) -> (Node, Vec<String>) {
    let text = yaml::block(&root.to_json());
    let masked = masked_text(&text);
    let mut masker = TreeMasker {
        text: &text,
        masked: masked.as_deref(),
        known,
        hidden_parts: Vec::new(),
    };
    let mut shown = root.clone();
    if masked.is_some() {
        // Its spans must be those of the text.
        match yaml::roots(&text).next().filter(|read| read == root) {
            Some(read) => shown = read,
            None => hide_all(&mut shown),
        }
    }
    masker.mask(&mut shown, Within::Object);
    for field in ["apiVersion", "kind"] {
        if let Some(value) = root.get(field).filter(|_| masked.is_none()) {
            shown.set(field, value.clone());
        }
    }
    (shown, masker.hidden_parts)
}

fn hide_all(node: &mut Node) {
    node.span = Span::new(0, 0);
    if !node.is_mapping() && !node.is_sequence() {
        node.value = Value::String(PLACEHOLDER.into());
    }
    for item in node.items_mut() {
        hide_all(item);
    }
    for entry in node.entries_mut() {
        entry.key_span = Span::new(0, 0);
        hide_all(&mut entry.value);
    }
}

struct TreeMasker<'a> {
    text: &'a str,
    /// None if the mask hides nothing of the text.
    masked: Option<&'a str>,
    known: &'a [&'a Secrets],
    hidden_parts: Vec<String>,
}

impl TreeMasker<'_> {
    fn mask(&mut self, node: &mut Node, within: Within) {
        for item in node.items_mut() {
            self.mask(item, within);
        }
        for entry in node.entries_mut() {
            self.mask(&mut entry.value, within.below(&entry.key));
            let mut hidden = self.hidden_by_mask(&entry.key, entry.key_span);
            for known in self.known {
                hidden.extend(known.find_in_key(&entry.key));
            }
            if !hidden.is_empty() {
                entry.key = without(&entry.key, &hidden).into();
            }
        }
        let value = match &node.value {
            Value::String(text) => text.to_string(),
            Value::Bool(_) | Value::Int(_) | Value::Float(_) => node.to_json().to_string(),
            Value::Null | Value::Sequence(_) | Value::Mapping(_) => return,
        };
        let mut hidden = self.hidden_by_mask(&value, node.span);
        // The mask does not look into a text for manifests, and escapes may keep a credential from it.
        if value.contains(['\n', '"', '\\', '{']) {
            hidden.extend(credentials::find(&value));
            if let Some(masked) = without_embedded_secrets(&value) {
                hidden.extend(differences(&value, &masked));
            }
        }
        match within {
            _ if within.hides(node) => hidden.push(0..value.len()),
            Within::ChartValues if value.contains(": ") || value.contains('\n') => {
                for values in yaml::roots(&value) {
                    add_secret_values(&values, within, &mut hidden);
                }
            }
            _ => {}
        }
        self.hidden_parts.extend(runs(&value, &hidden));
        for known in self.known {
            hidden.extend(known.find_in_value(&value));
        }
        if !hidden.is_empty() {
            node.value = Value::String(without(&value, &hidden).into());
        }
    }

    /// The characters of a scalar's `value` that the mask hides where it is written, at `span`.
    fn hidden_by_mask(&self, value: &str, span: Span) -> Vec<Range<usize>> {
        let Some(masked) = self.masked else {
            return Vec::new();
        };
        let (written, masked) = (&self.text[span.range()], &masked[span.range()]);
        if written == masked {
            return Vec::new();
        }
        let is_hidden = |at: usize| written.as_bytes()[at] != masked.as_bytes()[at];
        let mut hidden = Vec::new();
        for (character, written_at) in places(value, written) {
            if is_hidden(written_at) || is_hidden(written_at + character.len() - 1) {
                hidden.push(character);
            }
        }
        hidden
    }
}

/// Pairs each character of a value with its offset in the scalar that [`yaml::block`] wrote for it.
fn places(value: &str, written: &str) -> Vec<(Range<usize>, usize)> {
    let characters = value
        .char_indices()
        .map(|(at, character)| (at..at + character.len_utf8(), character));
    if written.starts_with('"') {
        let mut places = Vec::new();
        let mut at = 1;
        for (range, _) in characters {
            let width = match written.as_bytes()[at..] {
                [b'\\', b'u', ..] => 6,
                [b'\\', ..] => 2,
                _ => range.len(),
            };
            places.push((range, at));
            at += width;
        }
        return places;
    }
    // Any other form has the characters as they are, and only adds to the start and the layout.
    let end = written.len() - usize::from(written.starts_with('\''));
    let in_text = written[..end].char_indices().rev();
    let in_text = in_text.filter(|(_, character)| !character.is_ascii_whitespace());
    characters
        .rev()
        .filter(|(_, character)| !character.is_ascii_whitespace())
        .zip(in_text)
        .map(|((range, _), (at, _))| (range, at))
        .collect()
}

/// The characters for which a masked text has a placeholder.
fn differences(text: &str, masked: &str) -> Vec<Range<usize>> {
    text.char_indices()
        .zip(masked.chars())
        .filter(|((_, character), shown)| character != shown)
        .map(|((at, character), _)| at..at + character.len_utf8())
        .collect()
}

/// The hidden words of a text.
fn runs(text: &str, hidden: &[Range<usize>]) -> Vec<String> {
    let mut sorted = hidden.to_vec();
    sorted.sort_unstable_by_key(|range| range.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for range in sorted {
        match merged.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => merged.push(range),
        }
    }
    merged
        .into_iter()
        .map(|range| text[range].to_owned())
        .collect()
}

/// The text with one placeholder for each run of hidden words on a line, so that no length shows.
fn without(text: &str, hidden: &[Range<usize>]) -> String {
    let mut is_hidden = vec![false; text.len()];
    for range in hidden {
        is_hidden[range.clone()].fill(true);
    }
    // A mask has a `*` for a `*`, so one beside a hidden character is hidden too.
    let is_shown = |(at, character): (usize, char)| {
        !is_hidden[at] && !character.is_ascii_whitespace() && character != '*'
    };
    if !text.char_indices().any(is_shown) {
        return PLACEHOLDER.to_owned();
    }
    let mut shown = String::new();
    let mut last_placeholder_end = None;
    for (at, character) in text.char_indices() {
        let follows_hidden = last_placeholder_end == Some(shown.len());
        if character.is_ascii_whitespace() || !is_hidden[at] {
            if !(follows_hidden && character == '*') {
                shown.push(character);
            }
            continue;
        }
        shown.truncate(match last_placeholder_end {
            Some(end) if shown[end..].bytes().all(|byte| byte == b' ') => end - PLACEHOLDER.len(),
            _ => shown.len(),
        });
        shown.push_str(PLACEHOLDER);
        last_placeholder_end = Some(shown.len());
    }
    shown
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shown(object: &serde_json::Value, known: &[&Secrets]) -> serde_json::Value {
        let root = yaml::roots(&object.to_string()).next().unwrap();
        masked_tree(&root, known).to_json()
    }

    fn object(kind: &str, field: &str, value: &serde_json::Value) -> serde_json::Value {
        json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "db"}, field: {"a": value}})
    }

    #[test]
    fn a_secret_shows_its_keys_and_nothing_of_any_value() {
        let pieces = [
            "x", "é", "😀", "\n", " ", "\"", "'", "\\", "\t", ": ", "\u{7f}", "*", "#",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let mut value: String = (0..random.usize(..6))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            value.push('q');
            assert_eq!(
                shown(&object("Secret", "stringData", &json!(value)), &[]),
                object("Secret", "stringData", &json!("***")),
                "{value:?}"
            );
        }
    }

    #[test]
    fn a_file_loses_its_password_and_keeps_its_lines() {
        for end in ["\n", " \n"] {
            let file = format!("user: \"é\"{end}password: two words\nurl: db://u:hunter2@db\n");
            let expected = format!("user: \"é\"{end}password: ***\nurl: db://u:***@db\n");
            assert_eq!(
                shown(&object("ConfigMap", "data", &json!(file)), &[]),
                object("ConfigMap", "data", &json!(expected))
            );
        }
    }

    #[test]
    fn a_text_loses_the_secrets_in_it_and_nothing_else() {
        let secret = "kind: Secret\n  stringData:\n    pin: hunter2\n";
        let values = format!("tag: v1\ntokenTtl: 5\nextraObjects:\n- {secret}");
        assert_eq!(
            shown(&object("ConfigMap", "data", &json!(values)), &[]),
            object(
                "ConfigMap",
                "data",
                &json!(values.replace("hunter2", "***"))
            )
        );
    }

    #[test]
    fn what_a_build_was_given_in_secret_is_hidden_in_any_object() {
        let mut known = Secrets::default();
        for value in ["hunter2", "admin", "data", "123456"] {
            known.add(value);
        }
        let values = json!(["--auth=hunter2", "admin", "administer", 123_456]);
        let expected = json!(["--auth=***", "***", "administer", "***"]);
        assert_eq!(
            shown(&object("ConfigMap", "data", &values), &[&known]),
            object("ConfigMap", "data", &expected)
        );
    }
}
