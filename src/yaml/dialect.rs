//! Bridges the few places where libyaml and kubectl's Go port of it disagree.
//!
//! Where only libyaml refuses a text, the offending bytes are swapped for harmless ones of the
//! same length, so that spans hold, and the scalar gets them back afterwards.

use std::borrow::Cow;

use libyaml_safer::ScalarStyle;

use super::{YamlError, character_at};
use crate::base::source::Span;

/// Each work-around parses the document again. This limits the total.
const MAX_REPARSED_BYTES: usize = 32 << 20;

pub struct PatchedInput<'a> {
    original: &'a str,
    start: usize,
    bytes: Cow<'a, [u8]>,
    /// Offsets in `original` of the bytes that were swapped, ascending.
    swapped: Vec<usize>,
    attempts: usize,
}

impl<'a> PatchedInput<'a> {
    pub fn new(original: &'a str, span: Span) -> Self {
        let piece = &original[span.range()];
        let mut bytes = Cow::Borrowed(piece.as_bytes());
        // kubectl adds a missing final newline. Without one, libyaml-safer panics on a block
        // scalar.
        if !piece.ends_with('\n') {
            bytes.to_mut().push(b'\n');
        }
        Self {
            original,
            start: span.start as usize,
            bytes,
            swapped: Vec::new(),
            attempts: 0,
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// If kubectl accepts what libyaml refused here, patches the input and returns true. The caller
    /// then parses again.
    pub fn work_around(&mut self, error: &YamlError) -> bool {
        self.attempts += 1;
        let at = error.span.start as usize - self.start;
        if self.attempts * self.bytes.len() > MAX_REPARSED_BYTES {
            return false;
        }
        let (offset, stand_in) = match (
            error.problem.as_str(),
            self.bytes.get(at..).unwrap_or_default(),
        ) {
            ("found unknown escape character", [b'\\', b'\'', ..]) => (at + 1, b'a'),
            ("found unexpected ':'", [b':', ..]) => (at, b'_'),
            _ => return false,
        };
        self.bytes.to_mut()[offset] = stand_in;
        self.swapped.push(self.start + offset);
        true
    }

    /// Undoes the swaps in a scalar, and refuses what only libyaml accepts.
    pub fn restore(
        &self,
        value: String,
        style: ScalarStyle,
        in_flow: bool,
        span: Span,
    ) -> Result<String, YamlError> {
        let written = self.original.get(span.range()).unwrap_or_default();
        let was_swapped = self.swapped.iter().any(|at| span.range().contains(at));
        match style {
            ScalarStyle::DoubleQuoted => match escaped_slash(written) {
                Some(at) => Err(self.error_in(span, at, "found unknown escape character")),
                None if was_swapped => Ok(value.replace('\x07', "'")),
                None => Ok(value),
            },
            ScalarStyle::Plain if in_flow => match written.find('?') {
                Some(at) => Err(self.error_in(
                    span,
                    at,
                    "an unquoted value inside brackets cannot hold `?`",
                )),
                None if was_swapped => Ok(written.to_owned()),
                None => Ok(value),
            },
            _ => Ok(value),
        }
    }

    /// An error at `offset` bytes into the scalar at `span`.
    fn error_in(&self, span: Span, offset: usize, problem: &str) -> YamlError {
        YamlError::new(
            problem,
            character_at(self.original, span.start as usize + offset),
        )
    }
}

fn escaped_slash(written: &str) -> Option<usize> {
    written
        .match_indices("\\/")
        .map(|(at, _)| at)
        .find(|&at| !ends_in_open_escape(&written[..at]))
}

/// Whether `text` ends in a backslash that is not itself escaped.
fn ends_in_open_escape(text: &str) -> bool {
    text.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1
}

/// The error for a document that libyaml-safer panics on. The only known cause is `[!tag, …]`.
pub fn unreadable(text: &str, span: Span) -> YamlError {
    let at = span.start as usize + text[span.range()].find('!').unwrap_or_default();
    YamlError::new(
        "this document cannot be read: quote any value in brackets that starts with `!`",
        character_at(text, at),
    )
}

/// Finds a character that YAML forbids. libyaml refuses it too, but does not say where it is.
pub fn forbidden_character(text: &str, span: Span) -> Option<YamlError> {
    let piece = &text[span.range()];
    if piece.bytes().fold(true, |plain, byte| {
        plain & matches!(byte, b' '..=b'~' | b'\n' | b'\r')
    }) {
        return None;
    }
    let at = span.start as usize + piece.find(is_forbidden)?;
    Some(YamlError::new(
        "control characters are not allowed",
        character_at(text, at),
    ))
}

fn is_forbidden(c: char) -> bool {
    c.is_control() && !matches!(c, '\t' | '\n' | '\r' | '\u{85}')
        || matches!(c, '\u{fffe}' | '\u{ffff}')
}
