//! Works out which bytes of a file to hide, and which texts a message about it must not quote.

use std::cmp::Reverse;

use super::classify::{self, Class};
use super::{SHORTEST_VALUE, credentials, lines, tree};
use crate::base::source::Span;
use crate::yaml::{self, Document, Node, Value};

/// No message quotes a longer text whole. Its lines and words are still listed.
const MAX_QUOTED_LEN: usize = 512;

pub struct Mask {
    /// The file with a placeholder for each hidden character. Every offset, line and column stays
    /// the same.
    pub text: String,
    /// The documents in which something is hidden, in order.
    pub documents: Vec<MaskedDocument>,
    /// Whether the file is a JSON patch, which does not say what kind of object it changes.
    pub is_json_patch: bool,
}

pub struct MaskedDocument {
    pub span: Span,
    /// The hidden keys and values as the parser reads them, which is how a message would quote
    /// them.
    pub values: Vec<String>,
}

/// Which bytes of a text are hidden.
pub struct Hidden<'a> {
    pub text: &'a str,
    bytes: Vec<bool>,
}

impl<'a> Hidden<'a> {
    fn nothing(text: &'a str) -> Self {
        Self {
            text,
            bytes: vec![false; text.len()],
        }
    }

    pub fn hide(&mut self, span: Span) {
        self.bytes[span.range()].fill(true);
    }

    pub fn show(&mut self, span: Span) {
        self.bytes[span.range()].fill(false);
    }

    pub fn slice(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    fn any_in(&self, span: Span) -> bool {
        self.bytes[span.range()].contains(&true)
    }

    fn apply(&self) -> String {
        let characters = self.text.char_indices();
        characters
            .map(|(at, c)| {
                if self.bytes[at] && !is_layout(c) {
                    placeholder(c)
                } else {
                    c
                }
            })
            .collect()
    }
}

fn is_layout(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\r' | '\n')
}

/// A stand-in with the length of `character` in UTF-8 and in UTF-16, so that spans and columns
/// hold.
fn placeholder(character: char) -> char {
    ['*', '·', '•', '\u{1f7b0}'][character.len_utf8() - 1]
}

/// The text of a file as it may be shown. None when all of it may.
pub fn masked_text(text: &str) -> Option<String> {
    Mask::of(text).map(|mask| mask.text)
}

/// A text within an object, such as a chart's values, without the Secrets that it has as manifests.
/// None if it has none. Unlike a file, such a text is no Secret merely because it has no kind.
pub fn without_embedded_secrets(text: &str) -> Option<String> {
    if !classify::declares_secret(text) {
        return None;
    }
    let mut hidden = Hidden::nothing(text);
    for document in &yaml::read(text) {
        let is_values = document.root.as_ref().is_ok_and(|root| {
            root.is_mapping() && ["kind", "data", "stringData"].map(|it| root.get(it)) == [None; 3]
        });
        if !is_values && classify::classify(hidden.slice(document.span), document) == Class::Secret
        {
            hidden.hide(document.span);
            show_safe_parts(&mut hidden, document);
        } else {
            hide_nested_secrets(&mut hidden, document);
        }
    }
    Some(hidden.apply())
}

/// The keys of a file in which any value may feed a Secret, such as a chart's values.
pub fn keys_only(text: &str) -> String {
    let mut hidden = Hidden::nothing(text);
    hidden.hide(Span::new(0, text.len()));
    for document in &yaml::read(text) {
        show_safe_parts(&mut hidden, document);
    }
    hidden.apply()
}

impl Mask {
    /// None when there is nothing to hide.
    pub fn of(text: &str) -> Option<Self> {
        if classify::is_unedited_snapshot(text) {
            return None;
        }
        let mut credentials = credentials::find(text);
        if credentials.is_empty() && classify::is_plainly_ordinary(text) {
            return None;
        }
        credentials.sort_unstable_by_key(|range| Reverse(range.start));
        let documents = yaml::read(text);
        let mut hidden = Hidden::nothing(text);
        let classes: Vec<Class> = documents
            .iter()
            .map(|document| classify::classify(hidden.slice(parsed_part(document)), document))
            .collect();
        let has_secret = classes.contains(&Class::Secret);
        let mut masked = Vec::new();
        let mut follows_secret = false;
        for (document, class) in documents.iter().zip(classes) {
            let is_secret = match class {
                Class::Secret => true,
                Class::Fragment => has_secret,
                Class::Ordinary => {
                    follows_secret && !classify::starts_as_object(hidden.slice(document.span))
                }
            };
            if is_secret {
                hidden.hide(document.span);
                show_safe_parts(&mut hidden, document);
            } else {
                hide_nested_secrets(&mut hidden, document);
            }
            let mut values = hidden_values(&hidden, document);
            while let Some(range) =
                credentials.pop_if(|range| range.start < document.span.end as usize)
            {
                // A Secret's mask knows better what to show of it, but takes a URL in an annotation
                // for harmless.
                if !is_secret || text[range.end..].starts_with('@') {
                    hidden.hide(Span::new(range.start, range.end));
                    add_credential(&text[range], &mut values);
                }
            }
            if hidden.any_in(document.span) {
                masked.push(MaskedDocument {
                    span: document.span,
                    values,
                });
            }
            follows_secret = is_secret;
        }
        if masked.is_empty() {
            return None;
        }
        let is_json_patch = documents
            .iter()
            .all(|document| document.root.as_ref().is_ok_and(classify::is_json_patch));
        Some(Self {
            text: hidden.apply(),
            documents: masked,
            is_json_patch,
        })
    }
}

/// The document without the text that the parser drops after its end.
fn parsed_part(document: &Document) -> Span {
    Span {
        end: document
            .dropped
            .map_or(document.span.end, |dropped| dropped.start),
        ..document.span
    }
}

fn dropped_part(document: &Document) -> Option<Span> {
    document.dropped.map(|dropped| Span {
        start: dropped.start,
        ..document.span
    })
}

fn show_safe_parts(hidden: &mut Hidden, document: &Document) {
    // Of a repeated field, the tree has only the last.
    let has_repeats = document
        .duplicates
        .iter()
        .any(|duplicate| duplicate.at_top_level);
    if document.root.is_err() || has_repeats || document.dropped.is_some() {
        lines::show_safe_parts(hidden, document.span);
    }
    if let Ok(root) = &document.root {
        tree::show_safe_parts(hidden, root);
        for duplicate in &document.duplicates {
            if !hidden.any_in(duplicate.second) {
                hidden.show(duplicate.first);
            }
        }
    }
}

fn hide_nested_secrets(hidden: &mut Hidden, document: &Document) {
    if classify::has_nested_sign(hidden.slice(document.span)) {
        if let Ok(root) = &document.root {
            tree::hide_nested_secrets(hidden, root, document);
        }
        lines::hide_commented_secrets(hidden, document.span);
        lines::hide_inline_chart_values(hidden, document.span);
    }
    let dropped = dropped_part(document)
        .filter(|span| classify::without_tree(hidden.slice(*span)) == Class::Secret);
    if let Some(span) = dropped {
        hidden.hide(span);
        lines::show_safe_parts(hidden, span);
    }
}

/// A credential is often a part of a scalar, such as a URL, whose other parts a message may show.
fn add_credential(written: &str, values: &mut Vec<String>) {
    add_quotable(written, values);
    for root in yaml::roots(written) {
        add_quotable(root.text(), values);
    }
}

/// Adds each part of the text that a message might quote.
fn add_quotable(text: &str, values: &mut Vec<String>) {
    let parts = [text.trim()]
        .into_iter()
        .chain(text.lines().map(str::trim))
        .chain(text.split_whitespace());
    values.extend(
        parts
            .filter(|part| (SHORTEST_VALUE..=MAX_QUOTED_LEN).contains(&part.len()))
            .map(str::to_owned),
    );
}

fn hidden_values(hidden: &Hidden, document: &Document) -> Vec<String> {
    let mut values = Vec::new();
    if !hidden.any_in(document.span) {
        return values;
    }

    // The messages for a document with no tree are the parser's own, and quote nothing.
    if let Ok(root) = &document.root {
        root.walk(&mut |node: &Node| {
            for entry in node.entries() {
                if hidden.any_in(entry.key_span) {
                    add_quotable(&entry.key, &mut values);
                }
            }
            match &node.value {
                Value::String(text) if hidden.any_in(node.span) => add_quotable(text, &mut values),
                Value::Int(number) if hidden.any_in(node.span) => {
                    add_quotable(&number.to_string(), &mut values);
                }
                Value::Float(number) if hidden.any_in(node.span) => {
                    add_quotable(&number.to_string(), &mut values);
                }
                _ => {}
            }
        });
    }
    for duplicate in &document.duplicates {
        if hidden.any_in(duplicate.second) {
            add_quotable(&duplicate.key, &mut values);
        }
    }
    values
}
