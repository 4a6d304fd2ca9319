//! A fast path for plain block YAML, which most manifests are: several times as fast as libyaml.
//!
//! It never reports an error. At the first thing it is not sure of, it gives up and libyaml reads
//! the document. Tests and the fuzzer hold it to the very tree, spans and all, that libyaml gives.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use super::{Children, Entry, Node, Value, scalar};
use crate::base::names;
use crate::base::source::Span;

/// The fast path gives up at these sizes, well before libyaml or `base::limits` would refuse the
/// input.
const MAX_DEPTH: usize = 64;
const MAX_KEY_BYTES: usize = 512;
const MAX_DOCUMENT_BYTES: usize = 1 << 20;

/// The tree of a document that is a block mapping, and the number of nodes in it.
pub fn read(text: &str, span: Span) -> Option<(Node, usize)> {
    let piece = &text[span.range()];
    if piece.len() > MAX_DOCUMENT_BYTES || !has_only_ordinary_characters(piece) {
        return None;
    }
    let text = &text[..span.end as usize];
    let mut reader = PlainReader {
        text,
        at: 0,
        line_end: 0,
        column: None,
        entries: Vec::with_capacity(32),
        items: Vec::new(),
        nodes: 0,
    };
    reader.go_to_content(span.start as usize);
    let root = reader.mapping(reader.column?, 0)?;
    if reader.column.is_some() {
        return None;
    }
    Some((root, reader.nodes))
}

/// No tab, no control character, and none that YAML takes for a line break or a byte order mark.
fn has_only_ordinary_characters(text: &str) -> bool {
    // With no early exit, the compiler checks many bytes at once.
    let is_plain_ascii = text.bytes().fold(true, |plain, byte| {
        plain & matches!(byte, b' '..=b'~' | b'\n')
    });
    is_plain_ascii
        || text.chars().all(|character| {
            matches!(character, ' '..='~' | '\n' | '\u{a1}'..='\u{2027}' | '\u{2030}'..='\u{d7ff}')
        })
}

struct PlainReader<'a> {
    /// The file's text, cut off at the end of this document.
    text: &'a str,
    at: usize,
    line_end: usize,
    /// The indentation of the current line. None at the end of the document.
    column: Option<usize>,
    /// A stack of the entries of all unfinished mappings, so that a finished mapping takes a single
    /// allocation.
    entries: Vec<Entry>,
    /// A stack of the items of all unfinished sequences.
    items: Vec<Node>,
    nodes: usize,
}

impl<'a> PlainReader<'a> {
    /// What is left of the current line.
    fn rest(&self) -> &'a str {
        &self.text[self.at..self.line_end]
    }

    /// Like `rest`, but without the check for a character boundary.
    fn rest_bytes(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..self.line_end]
    }

    fn skip_spaces(&mut self) {
        self.at += self
            .rest_bytes()
            .iter()
            .take_while(|&&byte| byte == b' ')
            .count();
    }

    fn go_to_line(&mut self, start: usize) {
        let length = memchr::memchr(b'\n', &self.text.as_bytes()[start..]);
        self.at = start;
        self.line_end = length.map_or(self.text.len(), |length| start + length);
        self.skip_spaces();
    }

    fn go_to_content(&mut self, mut line_start: usize) {
        self.column = None;
        while line_start < self.text.len() {
            self.go_to_line(line_start);
            if !self.is_at_line_end() {
                self.column = Some(self.at - line_start);
                return;
            }
            line_start = self.line_end + 1;
        }
    }

    fn is_at_line_end(&self) -> bool {
        matches!(self.rest_bytes(), [] | [b'#', ..])
    }

    fn is_at_item(&self, column: usize) -> bool {
        self.column == Some(column) && self.rest_bytes().starts_with(b"- ")
    }

    fn node(&mut self, start: usize, end: usize, value: Value) -> Node {
        self.nodes += 1;
        Node {
            span: Span::new(start, end),
            value,
        }
    }

    /// The length of the plain key that the rest of the line starts with.
    fn key_length(&self) -> Option<usize> {
        let rest = self.rest_bytes();
        let length = rest.iter().position(|&byte| matches!(byte, b':' | b' '))?;
        let is_key = rest[length] == b':' && matches!(rest.get(length + 1), None | Some(b' '));
        if is_key && (rest[0].is_ascii_alphabetic() || rest[0] == b'$') && length <= MAX_KEY_BYTES {
            Some(length)
        } else {
            None
        }
    }

    fn mapping(&mut self, column: usize, depth: usize) -> Option<Node> {
        if depth >= MAX_DEPTH {
            return None;
        }
        let start = self.at;
        let first = self.entries.len();
        loop {
            let length = self.key_length()?;
            let key = &self.rest()[..length];
            if scalar::keyword(key).is_some() {
                return None;
            }
            let key_span = Span::new(self.at, self.at + length);
            self.at += length + 1;
            self.nodes += 1;
            let value = self.value(column, depth)?;
            self.entries.push(Entry {
                key: names::shared(key),
                key_span,
                value,
            });
            if self.column != Some(column) {
                break;
            }
        }
        let entries: Children<Entry> = self.entries.split_off(first).into();
        let end = entries.last()?.value.span.end as usize;
        if self.column >= Some(column) || !are_unique(&entries) {
            return None;
        }
        Some(self.node(start, end, Value::Mapping(entries)))
    }

    /// Reads the value after the colon of a key that is indented to `column`.
    fn value(&mut self, column: usize, depth: usize) -> Option<Node> {
        let after_colon = self.at;
        self.skip_spaces();
        if !self.is_at_line_end() {
            return self.inline(column);
        }
        self.go_to_content(self.line_end + 1);
        match self.column {
            Some(next) if next >= column && self.is_at_item(next) => self.sequence(next, depth + 1),
            Some(next) if next > column => self.mapping(next, depth + 1),
            _ => Some(self.node(after_colon, after_colon, Value::Null)),
        }
    }

    fn sequence(&mut self, column: usize, depth: usize) -> Option<Node> {
        let start = self.at;
        let first = self.items.len();
        while self.is_at_item(column) {
            let dash = self.at;
            self.at += 1;
            self.skip_spaces();
            let is_mapping = self.key_length().is_some();
            let item = if is_mapping {
                self.mapping(column + self.at - dash, depth + 1)?
            } else {
                self.inline(column)?
            };
            self.items.push(item);
        }
        let items: Children<Node> = self.items.split_off(first).into();
        let end = items.last()?.span.end as usize;
        if self.column > Some(column) {
            return None;
        }
        Some(self.node(start, end, Value::Sequence(items)))
    }

    /// Reads a value that starts on the current line, within a collection that is indented to
    /// `column`.
    fn inline(&mut self, column: usize) -> Option<Node> {
        let start = self.at;
        let node = match self.rest() {
            header @ ("|" | "|-") => return self.literal(column, header == "|"),
            "{}" => {
                self.at += 2;
                self.node(start, self.at, Value::Mapping(Children::default()))
            }
            rest if rest.starts_with('[') => self.flow_sequence()?,
            rest if rest.starts_with(['"', '\'']) => self.quoted(column)?,
            _ => self.plain(column)?,
        };
        let end = self.at;
        self.skip_spaces();
        if !self.is_at_line_end() || self.at == end && end < self.line_end {
            return None;
        }
        self.go_to_content(self.line_end + 1);
        if self.column > Some(column) {
            return None;
        }
        Some(node)
    }

    /// Goes to the next line, if that continues a scalar within a collection at `column`. kustomize
    /// and most generators fold long texts in this way. A blank line is left to libyaml.
    fn go_to_continuation(&mut self, column: usize) -> bool {
        let line_start = self.line_end + 1;
        let line = self.text.as_bytes().get(line_start..).unwrap_or_default();
        let indent = line.iter().take_while(|&&byte| byte == b' ').count();
        let continues = indent > column && !matches!(line.get(indent), None | Some(b'\n' | b'#'));
        if continues {
            self.go_to_line(line_start);
        }
        continues
    }

    /// Reads as much of a plain scalar as the current line has.
    fn plain_line(&mut self, in_flow: bool) -> Option<&'a str> {
        let rest = self.rest();
        let text = rest[..plain_length(rest.as_bytes(), in_flow)?].trim_ascii_end();
        self.at += text.len();
        Some(text)
    }

    fn plain(&mut self, column: usize) -> Option<Node> {
        let start = self.at;
        if !starts_plain(self.rest_bytes()) {
            return None;
        }
        let mut text = Cow::Borrowed(self.plain_line(false)?);
        while self.at == self.line_end && self.go_to_continuation(column) {
            let more = self.plain_line(false)?;
            text.to_mut().extend([" ", more]);
        }
        let value = scalar::resolve(&text, None, true).ok()?;
        Some(self.node(start, self.at, value))
    }

    fn quoted(&mut self, column: usize) -> Option<Node> {
        let start = self.at;
        let quote = self.rest_bytes()[0];
        let escape = if quote == b'"' { b'\\' } else { quote };
        self.at += 1;
        let mut text = String::new();
        loop {
            let rest = self.rest();
            let Some(length) = memchr::memchr2(quote, escape, rest.as_bytes()) else {
                text.extend([rest.trim_ascii_end(), " "]);
                if !self.go_to_continuation(column) {
                    return None;
                }
                continue;
            };
            text += &rest[..length];
            self.at += length;
            let escaped = match *self.rest_bytes() {
                [b'\'', b'\'', ..] => '\'',
                [b'\\', b'n', ..] => '\n',
                [b'\\', b't', ..] => '\t',
                [b'\\', byte @ (b'"' | b'\\' | b' '), ..] => char::from(byte),
                [b'\\'] if self.go_to_continuation(column) => continue,
                [b'\\', ..] => return None,
                _ => break,
            };
            text.push(escaped);
            self.at += 2;
        }
        self.at += 1;
        Some(self.node(start, self.at, Value::String(names::shared(&text))))
    }

    fn flow_item(&mut self) -> Option<Node> {
        let start = self.at;
        let rest = self.rest();
        let value = match *rest.as_bytes() {
            [quote @ (b'"' | b'\''), ..] => {
                let inner = &rest[1..][..memchr::memchr(quote, &rest.as_bytes()[1..])?];
                if inner.contains('\\') {
                    return None;
                }
                self.at += inner.len() + 2;
                Value::String(names::shared(inner))
            }
            _ if starts_plain(rest.as_bytes()) => {
                scalar::resolve(self.plain_line(true)?, None, true).ok()?
            }
            _ => return None,
        };
        Some(self.node(start, self.at, value))
    }

    fn flow_sequence(&mut self) -> Option<Node> {
        let start = self.at;
        let mut items = Vec::new();
        self.at += 1;
        while !self.rest().starts_with(']') {
            if !items.is_empty() {
                if !self.rest().starts_with(',') {
                    return None;
                }
                self.at += 1;
            }
            self.skip_spaces();
            items.push(self.flow_item()?);
            self.skip_spaces();
        }
        self.at += 1;
        Some(self.node(start, self.at, Value::Sequence(items.into())))
    }

    fn literal(&mut self, column: usize, keeps_line_end: bool) -> Option<Node> {
        let start = self.at;
        let mut line_start = self.line_end + 1;
        let mut text = String::new();
        let mut indent = None;
        let mut end = start;
        while line_start < self.text.len() {
            self.go_to_line(line_start);
            let spaces = self.at - line_start;
            let is_blank = self.at == self.line_end;
            let indent = *indent.get_or_insert(spaces);
            if is_blank && (spaces > 0 || text.is_empty()) || indent <= column {
                return None;
            } else if !is_blank && spaces < indent {
                break;
            } else if !is_blank {
                text += &self.text[line_start + indent..self.line_end];
                end = self.at + self.rest().trim_ascii_end().len();
            }
            text.push('\n');
            line_start = self.line_end + 1;
        }
        // A block with no lines is left to libyaml.
        indent?;
        let kept = text.trim_end_matches('\n').len() + usize::from(keeps_line_end);
        let value = Value::String(names::shared(text.get(..kept)?));
        self.go_to_content(line_start);
        if self.column > Some(column) {
            return None;
        }
        Some(self.node(start, end, value))
    }
}

fn starts_plain(text: &[u8]) -> bool {
    let first = text.iter().find(|&&byte| byte != b'-');
    first.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"/._$(~+=<^\\".contains(byte))
}

/// The length of a plain scalar, up to a comment or the end of the item. `None` if a colon or a
/// bracket in it might be syntax.
fn plain_length(text: &[u8], in_flow: bool) -> Option<usize> {
    for (at, &byte) in text.iter().enumerate() {
        match byte {
            b'#' if text[at - 1] == b' ' => return Some(at),
            b',' | b']' if in_flow => return Some(at),
            b'?' | b'[' | b'{' | b'}' if in_flow => return None,
            b':' if in_flow && matches!(text.get(at + 1), Some(b',' | b']')) => return None,
            b':' if matches!(text.get(at + 1), None | Some(b' ')) => return None,
            _ => {}
        }
    }
    Some(text.len())
}

fn are_unique(entries: &[Entry]) -> bool {
    if entries.len() > 16 {
        return entries
            .iter()
            .map(|entry| &entry.key)
            .collect::<FxHashSet<_>>()
            .len()
            == entries.len();
    }
    entries
        .iter()
        .enumerate()
        .all(|(at, entry)| entries[..at].iter().all(|earlier| earlier.key != entry.key))
}
