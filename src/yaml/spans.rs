//! Gives a tree the spans of the file in which it is written, where it was read from other text.

use rustc_hash::FxHashMap;

use super::{Entry, Node, Value, YamlError};
use crate::base::source::{Location, Span};

/// The documents of `text`, which is the string at `place`, or the whole file there. A build may
/// have filled variables in since. A quoted or folded string is not the file's own text, so each
/// part of it gets the span of the whole.
pub fn read_embedded(text: &str, place: &Location) -> Vec<Result<Node, YamlError>> {
    let (written, offset) = written_text(place);
    if place.is_whole_file() && written == text {
        return super::read(text).into_iter().map(|it| it.root).collect();
    }
    let mut twins = super::read(written).into_iter();
    let mut documents = Vec::new();
    for document in super::read(text) {
        documents.push(match (document.root, twins.next().map(|twin| twin.root)) {
            (Ok(root), Some(Ok(mut twin))) => {
                twin.shift(offset);
                Ok(root.with_spans_of(Some(&twin), place.span))
            }
            (Ok(root), _) => Ok(root.moved_to(place.span)),
            (Err(error), Some(Err(twin))) => Err(YamlError {
                span: shifted(twin.span, offset),
                context: twin.context.map(|(what, at)| (what, shifted(at, offset))),
                ..error
            }),
            (Err(error), _) => Err(YamlError {
                span: place.span,
                context: None,
                ..error
            }),
        });
    }
    documents
}

/// The YAML at a place, and where it starts. A literal block is YAML as it stands, only indented.
fn written_text(place: &Location) -> (&str, u32) {
    if place.is_whole_file() {
        return (&place.source.text, 0);
    }
    match place.text().split_once('\n') {
        Some((header, body)) if header.starts_with('|') => {
            (body, place.span.start + header.len() as u32 + 1)
        }
        _ => ("", 0),
    }
}

fn shifted(span: Span, offset: u32) -> Span {
    Span {
        start: span.start + offset,
        end: span.end + offset,
    }
}

impl Node {
    /// A copy in which every key and value has `span`, for a tree that moves into another file's.
    pub fn moved_to(&self, span: Span) -> Node {
        self.with_spans_of(None, span)
    }

    /// A copy with the spans of `written`, which a build made this tree from. A node that the build
    /// added gets the span of the nearest written key.
    pub fn with_spans_of(&self, written: Option<&Node>, nearest: Span) -> Node {
        let value = match &self.value {
            Value::Mapping(entries) => {
                let twins = written.map(Node::entries).unwrap_or_default().iter();
                let twins: FxHashMap<&str, &Entry> = twins.map(|it| (&*it.key, it)).collect();
                let moved = entries
                    .iter()
                    .map(|entry| entry.with_spans_of(twins.get(&*entry.key).copied(), nearest));
                Value::Mapping(moved.collect())
            }
            Value::Sequence(items) => {
                let twins = written
                    .map(Node::items)
                    .filter(|twins| twins.len() == items.len())
                    .unwrap_or_default();
                let moved = items
                    .iter()
                    .enumerate()
                    .map(|(at, item)| item.with_spans_of(twins.get(at), nearest));
                Value::Sequence(moved.collect())
            }
            scalar => scalar.clone(),
        };
        Node {
            span: written.map_or(nearest, |twin| twin.span),
            value,
        }
    }

    fn shift(&mut self, offset: u32) {
        self.span = shifted(self.span, offset);
        for item in self.items_mut() {
            item.shift(offset);
        }
        for entry in self.entries_mut() {
            entry.key_span = shifted(entry.key_span, offset);
            entry.value.shift(offset);
        }
    }
}

impl Entry {
    fn with_spans_of(&self, written: Option<&Entry>, nearest: Span) -> Entry {
        let key_span = written.map_or(nearest, |twin| twin.key_span);
        Entry {
            key: self.key.clone(),
            key_span,
            value: self
                .value
                .with_spans_of(written.map(|twin| &twin.value), key_span),
        }
    }
}
