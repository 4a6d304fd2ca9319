//! The files that the editor has open, with their text as typed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gen_lsp_types::{Position, TextDocumentContentChangeEvent as Change, TextDocumentItem, Uri};

use super::convert;
use crate::base::limits;
use crate::base::source::Source;
use crate::system::Files;

const MARK: &str = "\u{feff}";

pub type Buffers = BTreeMap<PathBuf, Buffer>;

pub struct Buffer {
    /// As the editor spells it.
    pub uri: Uri,
    pub version: i32,
    pub source: Arc<Source>,
    /// Whether the editor's text starts with a byte-order mark, which then counts as a column.
    pub has_mark: bool,
    pub is_unsaved: bool,
}

impl Buffer {
    pub fn open(path: &Path, item: TextDocumentItem) -> Self {
        let (source, has_mark) = source(path, item.text);
        // An editor restores unsaved text when it starts, and a user may type before the server is
        // up.
        let saved = Files::default().source(path);
        let is_unsaved = !saved.is_ok_and(|saved| {
            saved
                .text
                .trim_end()
                .lines()
                .eq(source.text.trim_end().lines())
        });
        Self {
            uri: item.uri,
            version: item.version,
            source,
            has_mark,
            is_unsaved,
        }
    }

    pub fn change(&mut self, version: i32, changes: Vec<Change>) {
        for change in changes {
            let text = match change {
                Change::TextDocumentContentChangeWholeDocument(whole) => whole.text,
                Change::TextDocumentContentChangePartial(part) => {
                    let [start, end] =
                        [part.range.start, part.range.end].map(|at| self.offset(at) as usize);
                    let mark = if self.has_mark { MARK } else { "" };
                    let text = &self.source.text;
                    [mark, &text[..start], &part.text, &text[end.max(start)..]].concat()
                }
            };
            (self.source, self.has_mark) = source(&self.source.path, text);
        }
        self.version = version;
        self.is_unsaved = true;
    }

    pub fn offset(&self, position: Position) -> u32 {
        let mark = u32::from(self.has_mark && position.line == 0);
        convert::offset(
            &self.source,
            Position {
                character: position.character.saturating_sub(mark),
                ..position
            },
        )
    }

    /// Whether places in `source` hold for the buffer. Editors add a last line end of their own.
    pub fn shows(&self, source: &Source) -> bool {
        !source.is_rendered
            && source.path == self.source.path
            && source.text.trim_end() == self.source.text.trim_end()
    }
}

fn source(path: &Path, mut text: String) -> (Arc<Source>, bool) {
    let has_mark = text.starts_with(MARK);
    if has_mark {
        text.drain(..MARK.len());
    }
    // One character past the limit is enough to have it refused.
    text.truncate(text.ceil_char_boundary(limits::FILE_BYTES as usize + 1));
    (Arc::new(Source::new(path, text)), has_mark)
}
