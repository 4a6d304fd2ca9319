//! What may be shown of a Secret that parses, and where a Secret can be nested in another document.

use super::classify::{declares_secret, is_data_field, is_secret_name};
use super::lines::{self, is_safe_key};
use super::mask::Hidden;
use crate::base::source::Span;
use crate::kube::manifest::{is_envelope, is_secret_kind};
use crate::yaml::{Document, Entry, Node};

/// The fields of a `secretGenerator` item that name things.
const GENERATOR_FIELDS: [&str; 8] = [
    "name",
    "namespace",
    "type",
    "behavior",
    "env",
    "envs",
    "files",
    "options",
];

/// A longer annotation may be a copy of the whole object, as kubectl's last applied configuration
/// is.
const MAX_ANNOTATION_LEN: usize = 128;

/// In a Secret that is hidden as a whole, shows its structure, its valid keys, its type and its
/// names.
pub fn show_safe_parts(hidden: &mut Hidden, secret: &Node) {
    show_structure(hidden, secret);
    for entry in written_entries(secret) {
        match entry.key.as_str() {
            "apiVersion" | "kind" | "type" | "immutable" if !entry.value.text().contains(' ') => {
                show_name(hidden, entry);
            }
            "metadata" => show_metadata(hidden, secret, &entry.value),
            "items" => {
                for item in written_items(&entry.value) {
                    show_safe_parts(hidden, item);
                }
            }
            _ => {}
        }
    }
}

/// The entries that are written within the mapping. Those of an alias stand elsewhere, and are
/// judged there.
fn written_entries(node: &Node) -> impl Iterator<Item = &Entry> {
    node.entries()
        .iter()
        .filter(|entry| node.span.contains(entry.key_span))
}

fn written_items(node: &Node) -> impl Iterator<Item = &Node> {
    node.items()
        .iter()
        .filter(|item| node.span.contains(item.span))
}

fn is_collection(node: &Node) -> bool {
    node.is_mapping() || node.is_sequence()
}

/// Shows brackets, dashes and valid keys, down to where a value starts.
fn show_structure(hidden: &mut Hidden, node: &Node) {
    show_brackets(hidden, node);
    for item in written_items(node) {
        let before = hidden.text[..item.span.start as usize].trim_end_matches(' ');
        if before.ends_with('-') {
            hidden.show(Span::new(before.len() - 1, before.len()));
        }
        show_structure(hidden, item);
    }
    for entry in written_entries(node) {
        if !show_key(hidden, entry) {
            continue;
        }
        if is_data_field(&entry.key) {
            // A value may be JSON or YAML itself, so the keys below these are part of it.
            show_brackets(hidden, &entry.value);
            show_keys(hidden, &entry.value);
        } else if !is_secret_name(&entry.key) && entry.key != "literals" {
            show_structure(hidden, &entry.value);
        }
    }
}

fn show_brackets(hidden: &mut Hidden, node: &Node) {
    let Span { start, end } = node.span;
    let text = hidden.slice(node.span);
    if is_collection(node) && text.starts_with(['{', '[']) && text.ends_with(['}', ']']) {
        hidden.show(Span {
            start,
            end: start + 1,
        });
        hidden.show(Span {
            start: end - 1,
            end,
        });
    }
}

/// Shows the safe keys of a mapping, and nothing below them.
fn show_keys(hidden: &mut Hidden, mapping: &Node) {
    for entry in written_entries(mapping) {
        show_key(hidden, entry);
    }
}

/// Shows a key with its colon if it is safe, and tells whether it was.
fn show_key(hidden: &mut Hidden, entry: &Entry) -> bool {
    // In `{password: a,b}`, the end of the value is read as a key with no colon.
    let has_colon = hidden.text[entry.key_span.end as usize..].starts_with(':');
    let is_safe = has_colon && is_safe_key(&entry.key, !entry.value.is_null());
    if is_safe {
        hidden.show(Span {
            end: entry.key_span.end + 1,
            ..entry.key_span
        });
        let end = entry.value.span.end;
        if hidden.text[end as usize..].starts_with(", ")
            || hidden.text[end as usize..].starts_with(",\n")
        {
            hidden.show(Span {
                start: end,
                end: end + 1,
            });
        }
    }
    is_safe
}

/// Shows a scalar, unless the next line or a `key=value` may have run into it.
fn show_name(hidden: &mut Hidden, entry: &Entry) {
    let written = &hidden.text
        [entry.key_span.end.min(entry.value.span.end) as usize..entry.value.span.end as usize];
    if !is_collection(&entry.value) && !written.contains(['\n', '=']) {
        hidden.show(entry.value.span);
    }
}

/// Data that is indented too far lands in the metadata, so only the well-known fields are shown.
fn show_metadata(hidden: &mut Hidden, secret: &Node, metadata: &Node) {
    let has_data = secret
        .entries()
        .iter()
        .any(|entry| is_data_field(&entry.key) && entry.value.is_mapping());
    for field in written_entries(metadata) {
        match field.key.as_str() {
            "name" | "generateName" | "namespace" => show_name(hidden, field),
            "labels" | "annotations" => {
                let has_stray_data = !has_data
                    || field
                        .value
                        .entries()
                        .iter()
                        .any(|entry| is_data_field(&entry.key));
                for entry in written_entries(&field.value) {
                    show_label(hidden, entry, has_stray_data);
                }
            }
            _ => {}
        }
    }
}

/// A key with a prefix is a label or an annotation for certain: no key of a Secret's data has a
/// slash.
fn show_label(hidden: &mut Hidden, entry: &Entry, has_stray_data: bool) {
    let text = hidden.slice(entry.value.span);
    let names_secret = entry
        .key
        .split(['/', '.'])
        .skip(usize::from(entry.key.contains('/')))
        .any(is_secret_name);
    let may_be_data =
        has_stray_data && !entry.key.contains('/') || is_data_field(&entry.key) || names_secret;
    let may_be_copy = entry.key.contains("applied")
        || text.len() > MAX_ANNOTATION_LEN
        || text.contains(['{', '\n']);
    if is_safe_key(&entry.key, true) && !is_collection(&entry.value) && !may_be_data && !may_be_copy
    {
        hidden.show(entry.value.span);
    }
}

/// In a document that is shown as a whole, hides the Secrets in lists and templates, generators,
/// and patches.
pub fn hide_nested_secrets(hidden: &mut Hidden, root: &Node, document: &Document) {
    let mut search = NestedSecretSearch {
        hidden,
        has_found: false,
        has_generator: root.entry("secretGenerator").is_some(),
    };
    search.visit(root);
    if !search.has_found {
        return;
    }
    // A repeated key drops its first value from the tree, and that value may be a Secret too.
    for duplicate in &document.duplicates {
        if matches!(
            duplicate.key.as_str(),
            "secretGenerator" | "patches" | "items" | "objects"
        ) {
            let dropped = Span {
                start: duplicate.first.start,
                end: duplicate.second.start.max(duplicate.first.start),
            };
            search.hidden.hide(dropped);
            lines::show_safe_parts(search.hidden, dropped);
        }
    }
    // What has slipped out of a Secret in a list, and a value that may be aliased into one.
    let is_list = root["kind"].text().ends_with("List");
    for Entry { key, value, .. } in written_entries(root) {
        let is_stray = is_list && !is_envelope(key) && key.as_str() != "items";
        if is_stray || is_secret_name(key) {
            hidden.hide(value.span);
        }
    }
    hide_anchors(hidden, root);
}

fn hide_anchors(hidden: &mut Hidden, node: &Node) {
    if hidden.slice(node.span).starts_with('&') {
        return hidden.hide(node.span);
    }
    for item in written_items(node) {
        hide_anchors(hidden, item);
    }
    for entry in written_entries(node) {
        hide_anchors(hidden, &entry.value);
    }
}

struct NestedSecretSearch<'a, 'b> {
    hidden: &'a mut Hidden<'b>,
    has_found: bool,
    has_generator: bool,
}

impl NestedSecretSearch<'_, '_> {
    fn visit(&mut self, node: &Node) {
        // A reference to a Secret has a kind too, but neither metadata nor data.
        let has_body = node
            .entries()
            .iter()
            .any(|entry| entry.key == "metadata" || is_data_field(&entry.key));
        let has_lost_kind = node.entry("kind").is_none() && node["apiVersion"].text() == "v1";
        if has_body && (is_secret_kind(node["kind"].text()) || has_lost_kind) {
            self.hide(node.span);
            return show_safe_parts(self.hidden, node);
        }
        // A literal that has slipped out of its list.
        if self.has_generator
            && node
                .text()
                .split_once('=')
                .is_some_and(|(key, _)| is_bare_key(key))
        {
            return self.hide(node.span);
        }
        for item in written_items(node) {
            self.visit(item);
        }
        for Entry { key, value, .. } in written_entries(node) {
            match key.as_str() {
                "configMapGenerator" => {}
                "stringData" | "literals" => {
                    self.hide(value.span);
                    show_keys(self.hidden, value);
                }
                "value"
                    if node["path"]
                        .text()
                        .split('/')
                        .nth(1)
                        .is_some_and(is_data_field) =>
                {
                    self.hide(value.span);
                }
                "patch" => self.patch(value, &node["target"]),
                "patchesStrategicMerge" => {
                    for patch in written_items(value) {
                        self.patch(patch, &node["target"]);
                    }
                }
                _ if key.eq_ignore_ascii_case("secretGenerator") => self.generators(value),
                _ => self.visit(value),
            }
        }
    }

    /// Hides `span`, and a comment after it.
    fn hide(&mut self, span: Span) {
        let rest = &self.hidden.text[span.end as usize..];
        let has_comment = rest.trim_start_matches([' ', '\t']).starts_with('#');
        let comment = if has_comment {
            rest.find('\n').unwrap_or(rest.len())
        } else {
            0
        };
        self.hidden.hide(Span {
            end: span.end + comment as u32,
            ..span
        });
        self.has_found = true;
    }

    fn generators(&mut self, generators: &Node) {
        self.hide(generators.span);
        show_structure(self.hidden, generators);
        let fields = written_items(generators).flat_map(written_entries);
        for field in fields.filter(|field| GENERATOR_FIELDS.contains(&field.key.as_str())) {
            show_name(self.hidden, field);
            show_brackets(self.hidden, &field.value);
            for option in written_entries(&field.value) {
                show_label(self.hidden, option, false);
            }
            for item in written_items(&field.value) {
                let is_path = is_safe_key(item.text(), true)
                    || field.key == "files" && is_keyed_file(item.text());
                if is_path && !is_collection(item) {
                    self.hidden.show(item.span);
                }
            }
        }
    }

    fn patch(&mut self, patch: &Node, target: &Node) {
        let text = self.hidden.slice(patch.span);
        let kind = target["kind"].text();
        // The target's kind is a regular expression, and without one the patch may change any
        // object.
        let may_reach_secret = kind.is_empty() || kind.contains(['*', '|']);
        let sets_data = declares_secret(text) || text.contains("/data");
        if is_secret_kind(kind) || may_reach_secret && sets_data || text.contains("stringData") {
            self.hide(patch.span);
            lines::show_safe_parts(self.hidden, patch.span);
        }
    }
}

/// An item of `files` may be `key=path`. Only a file's extension tells that from a misplaced
/// literal.
fn is_keyed_file(text: &str) -> bool {
    const EXTENSIONS: [&str; 12] = [
        ".conf",
        ".crt",
        ".env",
        ".ini",
        ".json",
        ".key",
        ".pem",
        ".properties",
        ".toml",
        ".txt",
        ".yaml",
        ".yml",
    ];
    text.split_once('=').is_some_and(|(key, path)| {
        is_bare_key(key)
            && is_safe_key(path, true)
            && EXTENSIONS.iter().any(|extension| path.ends_with(extension))
    })
}

/// Whether the text before a `=` is the start of a literal, rather than of a flag or a URL.
fn is_bare_key(key: &str) -> bool {
    !key.starts_with('-') && !key.contains('/') && is_safe_key(key, true)
}
