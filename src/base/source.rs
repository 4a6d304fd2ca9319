//! The text of one input file, and places in it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";

/// A range of bytes in [`Source::text`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub const fn new(start: usize, end: usize) -> Self {
        // `limits::FILE_BYTES` keeps every offset within a u32.
        Self {
            start: start as u32,
            end: end as u32,
        }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn contains(self, other: Span) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

/// How the file is stored, so that an edit can be written back the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf8Bom,
    Utf16Le,
    Utf16Be,
}

impl Encoding {
    pub fn encode(self, text: &str) -> Vec<u8> {
        let units = std::iter::once(0xfeff).chain(text.encode_utf16());
        match self {
            Self::Utf8 => text.as_bytes().to_vec(),
            Self::Utf8Bom => [UTF8_BOM, text.as_bytes()].concat(),
            Self::Utf16Le => units.flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => units.flat_map(u16::to_be_bytes).collect(),
        }
    }
}

/// A line and a column in characters, both counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

#[derive(Debug)]
pub struct Source {
    /// As shown to the user: relative to the current folder when the argument was.
    pub path: PathBuf,
    /// Decoded, and without its byte-order mark.
    pub text: String,
    pub encoding: Encoding,
    /// Where the first byte that could not be decoded was replaced by U+FFFD.
    pub undecodable_at: Option<u32>,
    /// Whether `text` is what a program made of the file, so that no span holds for the file on
    /// disk.
    pub is_rendered: bool,
    /// For rendered text, the file on disk.
    template: Option<Arc<Source>>,
    /// Computed on first use: most files have no finding, and so need no line numbers.
    lines: OnceLock<Box<Lines>>,
    /// A text without the word `kubeorder` holds no ignore, and need not be searched for one.
    pub mentions_kubeorder: bool,
}

#[derive(Debug)]
struct Lines {
    starts: Box<[u32]>,
    are_ascii: bool,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        let text: String = text.into();
        Self {
            path: path.into(),
            mentions_kubeorder: text.contains("kubeorder"),
            text,
            encoding: Encoding::Utf8,
            undecodable_at: None,
            is_rendered: false,
            template: None,
            lines: OnceLock::new(),
        }
    }

    /// A program's output, under the name of the file that it was made from.
    pub fn rendered(
        path: impl Into<PathBuf>,
        text: impl Into<String>,
        template: Option<Arc<Source>>,
    ) -> Self {
        Self {
            is_rendered: true,
            template,
            ..Self::new(path, text)
        }
    }

    /// A copy of this source with another text of the same length, such as a masked one.
    pub fn with_text(&self, text: String) -> Self {
        Self {
            is_rendered: self.is_rendered,
            template: self.template.clone(),
            ..Self::new(&self.path, text)
        }
    }

    /// A copy of this source under another name.
    pub fn with_path(&self, path: PathBuf) -> Self {
        Self {
            path,
            ..self.with_text(self.text.clone())
        }
    }

    pub fn template(&self) -> Option<&Arc<Source>> {
        self.template.as_ref()
    }

    /// Decodes as kubectl does: UTF-8, unless a byte-order mark says otherwise.
    pub fn decode(path: impl Into<PathBuf>, bytes: Vec<u8>) -> Self {
        // Nearly every file is valid UTF-8 with no mark. Its bytes are kept, where the decoder
        // would copy them.
        let has_utf8_bom = bytes.starts_with(UTF8_BOM);
        let bytes = match String::from_utf8(bytes) {
            Ok(text) if !has_utf8_bom => return Self::new(path, text),
            Ok(text) => text.into_bytes(),
            Err(error) => error.into_bytes(),
        };
        let (text, detected, has_errors) = UTF_8.decode(&bytes);
        let encoding = if detected == UTF_16LE {
            Encoding::Utf16Le
        } else if detected == UTF_16BE {
            Encoding::Utf16Be
        } else if has_utf8_bom {
            Encoding::Utf8Bom
        } else {
            Encoding::Utf8
        };
        let undecodable_at = if has_errors {
            Some(decodable_length(&bytes) as u32)
        } else {
            None
        };
        Self {
            encoding,
            undecodable_at,
            ..Self::new(path, text)
        }
    }

    pub fn file_name(&self) -> &str {
        file_name(&self.path)
    }

    pub fn slice(&self, span: Span) -> &str {
        self.text.get(span.range()).unwrap_or_default()
    }

    pub fn at(self: &Arc<Self>, span: Span) -> Location {
        Location {
            source: Arc::clone(self),
            span,
            is_previous: false,
        }
    }

    /// The place for a finding about the file as a whole, such as its name.
    pub fn whole(self: &Arc<Self>) -> Location {
        self.at(Span::default())
    }

    pub fn line_count(&self) -> usize {
        self.lines().starts.len()
    }

    /// The line that holds `offset`, counted from 0.
    pub fn line_index(&self, offset: u32) -> usize {
        self.lines()
            .starts
            .partition_point(|&start| start <= offset)
            - 1
    }

    /// A line with its line end. Past the last line, the empty span at the end of the text.
    pub fn line_span(&self, index: usize) -> Span {
        Span::new(self.line_start(index), self.line_start(index + 1))
    }

    fn line_start(&self, index: usize) -> usize {
        self.lines()
            .starts
            .get(index)
            .map_or(self.text.len(), |&start| start as usize)
    }

    pub fn position(&self, offset: u32) -> Position {
        let index = self.line_index(offset);
        let before = self.slice(Span {
            start: self.line_span(index).start,
            end: offset,
        });
        // Minified JSON is one long line, which would be counted again for each finding.
        let width = if self.lines().are_ascii {
            before.len()
        } else {
            before.chars().count()
        };
        Position {
            line: index + 1,
            column: width + 1,
        }
    }

    /// The line end that the file uses.
    pub fn newline(&self) -> &'static str {
        if self.slice(self.line_span(0)).ends_with("\r\n") {
            "\r\n"
        } else {
            "\n"
        }
    }

    fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| {
            let breaks = memchr::memchr_iter(b'\n', self.text.as_bytes());
            let starts = std::iter::once(0)
                .chain(breaks.map(|at| at as u32 + 1))
                .collect();
            Box::new(Lines {
                starts,
                are_ascii: self.text.is_ascii(),
            })
        })
    }
}

/// The last part of a path. A name that is not Unicode is cut at its first odd byte.
pub fn file_name(path: &Path) -> &str {
    let bytes = path.file_name().unwrap_or_default().as_encoded_bytes();
    bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

/// Whether one of the `spans`, which are sorted and do not overlap, holds all of `range`.
pub fn is_within(spans: &[Span], range: Range<usize>) -> bool {
    let after = spans.partition_point(|span| span.range().start <= range.start);
    after > 0 && range.end <= spans[after - 1].range().end
}

/// The spaces that a line starts with.
pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// The length of the decoded text before the first bad byte. Searching for U+FFFD could find one
/// that the file holds.
fn decodable_length(bytes: &[u8]) -> usize {
    let mut decoder = UTF_8.new_decoder();
    let capacity = decoder
        .max_utf8_buffer_length_without_replacement(bytes.len())
        .unwrap_or_default();
    let mut text = String::with_capacity(capacity);
    let _ = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    text.len()
}

#[derive(Clone, Debug)]
pub struct Location {
    pub source: Arc<Source>,
    pub span: Span,
    /// True if the span is in the file as it was before the change. That file may be gone, or hold
    /// another text now.
    pub is_previous: bool,
}

impl Location {
    /// A file or a folder as a whole, for a finding that shows none of its text.
    pub fn of_path(path: impl Into<PathBuf>) -> Self {
        Arc::new(Source::new(path, "")).whole()
    }

    pub fn into_previous(self) -> Self {
        Self {
            is_previous: true,
            ..self
        }
    }

    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// Equal for two locations that point at the same text of the same file.
    pub fn key(&self) -> (PathBuf, Span) {
        (self.path().to_owned(), self.span)
    }

    pub fn text(&self) -> &str {
        self.source.slice(self.span)
    }

    pub fn start(&self) -> Position {
        self.source.position(self.span.start)
    }

    pub fn end(&self) -> Position {
        self.source.position(self.span.end)
    }

    /// The line of the last character: a block of text ends at the start of the next.
    pub fn last_line(&self) -> usize {
        self.source
            .line_index(self.span.end.saturating_sub(1).max(self.span.start))
            + 1
    }

    pub fn is_whole_file(&self) -> bool {
        self.span == Span::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_round_trips() {
        for encoding in [
            Encoding::Utf8,
            Encoding::Utf8Bom,
            Encoding::Utf16Le,
            Encoding::Utf16Be,
        ] {
            let source = Source::decode("a", encoding.encode("é: 𝄞\r\n"));
            assert_eq!(
                (source.text.as_str(), source.encoding, source.newline()),
                ("é: 𝄞\r\n", encoding, "\r\n")
            );
        }
    }

    #[test]
    fn columns_count_characters() {
        assert_eq!(
            Source::new("a", "x\né: b").position(6),
            Position { line: 2, column: 4 }
        );
    }

    #[test]
    fn bad_bytes_are_located() {
        let cases: [(&[u8], &str, u32); 7] = [
            (b"ab\xe9c", "ab\u{fffd}c", 2),
            (b"\xef\xbb\xbfab\xe9", "ab\u{fffd}", 2),
            (b"\xef\xbf\xbd\xe9", "\u{fffd}\u{fffd}", 3),
            (b"\xef\xbb", "\u{fffd}", 0),
            (b"\xff\xfea\0b", "a\u{fffd}", 1),
            (b"\xff\xfe\xfd\xff\0\xd8b\0", "\u{fffd}\u{fffd}b", 3),
            (b"\xfe\xff\0\xe9\xdc\0\0b", "é\u{fffd}b", 2),
        ];
        for (bytes, text, offset) in cases {
            let source = Source::decode("a", bytes.to_vec());
            assert_eq!(
                (source.text.as_str(), source.undecodable_at),
                (text, Some(offset)),
                "{bytes:x?}"
            );
        }
    }
}
