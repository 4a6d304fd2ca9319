//! Paths to URIs, and bytes to lines and UTF-16 columns.

use std::path::{Path, PathBuf};

use gen_lsp_types::{self as lsp, Position, Range, Uri};

use super::buffers::Buffers;
use crate::base::source::{Location, Source, Span};

/// None for what is no file, such as a buffer without a name or one side of a diff.
pub fn path(uri: &Uri) -> Option<PathBuf> {
    if uri.scheme() != "file" {
        return None;
    }
    uri.to_file_path()
        .ok()
        .map(|path| crate::base::paths::absolute(&path))
}

pub fn uri(path: &Path, buffers: &Buffers) -> Option<Uri> {
    buffers
        .get(path)
        .map(|buffer| buffer.uri.clone())
        .or_else(|| Uri::from_file_path(path).ok())
}

pub fn location(place: &Location, buffers: &Buffers) -> Option<lsp::Location> {
    Some(lsp::Location {
        uri: uri(place.path(), buffers)?,
        range: range(place, buffers),
    })
}

pub fn range(place: &Location, buffers: &Buffers) -> Range {
    let has_mark = buffers
        .get(place.path())
        .is_some_and(|buffer| buffer.has_mark);
    Range {
        start: position(&place.source, place.span.start, has_mark),
        end: position(&place.source, place.span.end, has_mark),
    }
}

/// With `has_mark`, the editor counts a byte-order mark as the first column of the first line.
fn position(source: &Source, offset: u32, has_mark: bool) -> Position {
    let line = source.line_index(offset);
    let before = source.slice(Span {
        start: source.line_span(line).start,
        end: offset,
    });
    let units = before.encode_utf16().count() + usize::from(has_mark && line == 0);
    Position {
        line: line as u32,
        character: units as u32,
    }
}

/// A position past the end of its line, or of the text, stands for that end.
pub fn offset(source: &Source, position: Position) -> u32 {
    let line = line(source, position.line as usize);
    let mut units = 0;
    let before = source.slice(line).chars().take_while(|character| {
        units += character.len_utf16();
        units <= position.character as usize
    });
    line.start + before.map(char::len_utf8).sum::<usize>() as u32
}

/// A line without its line end.
pub fn line(source: &Source, index: usize) -> Span {
    let line = source.line_span(index);
    Span {
        end: line.start + source.slice(line).trim_end_matches(['\r', '\n']).len() as u32,
        ..line
    }
}
