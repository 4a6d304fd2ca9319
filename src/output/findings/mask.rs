//! Hides the values of Secrets in snippets.
//!
//! It works from a list of what may be shown, so a value is hidden even where it is misplaced,
//! overridden, commented out or in a document that does not parse.

use crate::base::source::Span;
use crate::kube::manifest::is_secret_kind;
use crate::yaml::{self, Node};

const PATCH_TEXT: [&str; 2] = ["patch", "patchesStrategicMerge"];

/// The text with each byte of a secret replaced by `*`, so that spans hold. None when it has no secret.
pub fn mask(text: &str) -> Option<String> {
    if !declares_secret(text) {
        return None;
    }
    let mut hidden = vec![false; text.len()];
    for document in yaml::read(text).iter().filter(|document| declares_secret(&text[document.span.range()])) {
        let is_run_together = document.duplicates.iter().any(|duplicate| duplicate.key == "kind");
        let mut shown: Vec<Span> = document.duplicates.iter().map(|duplicate| duplicate.first).collect();
        match &document.root {
            Ok(root) if is_run_together || has_secret(root) => show(text, root, is_run_together, &mut shown),
            Ok(_) => continue,
            Err(_) => show_keys_by_line(text, document.span, &mut shown),
        }
        hidden[document.span.range()].fill(true);
        shown.iter().for_each(|span| hidden[span.range()].fill(false));
    }
    let mut masked = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        if hidden[at] && !matches!(character, ' ' | '\t' | '\r' | '\n') {
            masked.extend(std::iter::repeat_n('*', character.len_utf8()));
        } else {
            masked.push(character);
        }
    }
    Some(masked)
}

/// Whether the text has `kind: Secret`, however written, or a key that only secrets have.
fn declares_secret(text: &str) -> bool {
    let is_kind = |(at, key): (usize, &str)| {
        let value = text[at + key.len()..].trim_start_matches(['"', '\'', ' ', '\t']).strip_prefix(':');
        let mut words = value.unwrap_or_default().split(|c: char| c.is_whitespace() || "\"',}".contains(c));
        // An anchor, a tag or the head of a block may come first.
        words.find(|word| !word.is_empty() && !word.starts_with(['&', '!', '|', '>'])).is_some_and(is_secret_kind)
    };
    text.contains("stringData")
        || text.contains("secretGenerator")
        || ["kind", "Kind"].iter().any(|key| text.match_indices(key).any(is_kind))
}

/// A reference to a Secret has a kind too, but a name of its own beside it.
fn is_secret(node: &Node) -> bool {
    let kind = node.get("kind").unwrap_or(&node["Kind"]).text();
    let is_reference = node.entry("name").is_some() && node.entry("data").is_none();
    is_secret_kind(kind) && !is_reference || node.entry("stringData").is_some()
}

fn has_secret(root: &Node) -> bool {
    // A kustomization that speaks of a Secret may hold its values in the text of a patch.
    let mut found = root.entry("secretGenerator").is_some();
    root.walk(&mut |node| found |= is_secret(node) || PATCH_TEXT.iter().any(|key| node.entry(key).is_some()));
    found
}

fn show(text: &str, node: &Node, in_secret: bool, shown: &mut Vec<Span>) {
    let in_secret = in_secret || is_secret(node);
    // An anchored value may be aliased into a Secret.
    let is_anchored = text[node.span.range()].starts_with('&');
    if !node.is_mapping() && !node.is_sequence() && !in_secret && !is_anchored {
        shown.push(node.span);
    }
    for item in node.items() {
        let dash = text[..item.span.start as usize].trim_end_matches(' ').len();
        shown.extend(text[..dash].ends_with('-').then(|| Span::new(dash - 1, dash)));
        show(text, item, in_secret || is_anchored, shown);
    }
    for entry in node.entries() {
        let has_colon = text[entry.key_span.end as usize..].starts_with(':');
        // In `{password: a,b}`, the end of the value is read as a key.
        if !in_secret || !entry.value.is_null() || has_colon {
            shown.push(Span { end: entry.key_span.end + u32::from(has_colon), ..entry.key_span });
        }
        let is_hidden = match entry.key.as_str() {
            "data" | "stringData" if in_secret || entry.key == "stringData" => true,
            key if PATCH_TEXT.contains(&key) => true,
            "literals" | "kubectl.kubernetes.io/last-applied-configuration" => true,
            "apiVersion" | "kind" | "type" | "immutable" if is_secret(node) => false,
            "metadata" if is_secret(node) || node.entry("kind").is_some() => {
                show_metadata(text, &entry.value, shown);
                continue;
            }
            _ => in_secret || is_anchored,
        };
        show(text, &entry.value, is_hidden, shown);
    }
}

/// Data that is indented too far lands here, so only the well-known fields are shown.
fn show_metadata(text: &str, metadata: &Node, shown: &mut Vec<Span>) {
    show(text, metadata, true, shown);
    for key in ["name", "generateName", "namespace", "labels", "annotations"] {
        if let Some(value) = metadata.get(key) {
            show(text, value, false, shown);
        }
    }
}

/// For a document with no tree: what looks like a key at the start of a line.
fn show_keys_by_line(text: &str, document: Span, shown: &mut Vec<Span>) {
    let mut start = document.start as usize;
    for line in text[document.range()].split_inclusive('\n') {
        let is_key = |key: &str| {
            key.trim_start_matches([' ', '\t', '-']).chars().all(|c| c.is_ascii_alphanumeric() || "._-/\"".contains(c))
        };
        let key = line.split_once(':').filter(|(key, rest)| is_key(key) && rest.starts_with(char::is_whitespace));
        let length = match key {
            // Only one word: the line ends may have been lost.
            Some(("apiVersion" | "kind", rest)) => {
                line.len() - rest.trim_start().trim_start_matches(|c: char| !c.is_whitespace()).len()
            }
            Some((key, _)) => key.len() + 1,
            None => 0,
        };
        shown.push(Span::new(start, start + length));
        start += line.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secrets_values_are_hidden_wherever_they_are() {
        for text in [
            "kind: Secret\nmetadata: {name: db}\ndata:\n  key: hunter2\n  key: x # was hunter2\n",
            "kind: Secret\nmetadata:\n  name: db\n  data:\n    key: hunter2\n",
            "kind: Secret\nmetadata: {name: db}\nstringdata:\n  key: |\n    hunter2é\n",
            "kind: Secret\nmetadata: {name: db}\ndata: {key: hunter2}\nkind: ConfigMap\nmetadata: {name: db}\n",
            "{\"kind\": \"Secret\", \"metadata\": {\"name\": \"db\"}, \"data\": {\"name\": \"hunter2\"}}",
            "kind: List\nitems:\n- {kind: ConfigMap, metadata: {name: db}, data: {a: &x hunter2}}\n- {kind: Secret, data: {b: *x}}\n",
            "kind: Secret\nmetadata:\n  name: db\n  annotations:\n    kubectl.kubernetes.io/last-applied-configuration: hunter2\n",
            "kind: Secret\ndb:\n\tkey: hunter2\n  hunter2\n",
            "db:\napiVersion: v1 kind: Secret data: key: hunter2\n",
            "kind: &k !!str Secret\nmetadata: {name: db}\ndata: {key: hunter2}\n",
            "kind: Secert\nmetadata: {name: db}\ndata: {key: hunter2}\n",
            "kind: Secret\nmetadata: {name: db}\nstringData: {key: abc,hunter2}\n",
            "secretGenerator:\n- name: db\n  literals: [key=hunter2]\n",
            "patches:\n- target: {kind: Secret, name: db}\n  patch: |\n    - {op: add, path: /data/a, value: hunter2}\n",
        ] {
            let masked = mask(text).unwrap();
            assert!(masked.len() == text.len() && masked.contains("db") && !masked.contains("hunter"), "{masked}");
        }
    }

    #[test]
    fn other_documents_are_left_alone() {
        let plain = "kind: Pod # keep\nspec: {ref: {kind: Secret, name: db}}\n---\n";
        assert!(mask(&format!("{plain}kind: Secret\ndata: {{a: b}}\n")).unwrap().starts_with(plain));
    }
}
