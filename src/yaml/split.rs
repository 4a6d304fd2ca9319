//! Cuts a file into documents by lines, before any parsing, as kubectl does.

use super::SyntaxError;
use crate::source::Span;

/// The pieces of `text[from..]`, with an error in place of each malformed separator.
pub fn pieces(text: &str, from: usize) -> Vec<Result<Span, SyntaxError>> {
    let mut pieces = Vec::new();
    let mut start = from;
    for line_start in separator_lines(text, from) {
        let line = text[line_start..].split_inclusive('\n').next().unwrap_or_default();
        if line_start > start {
            pieces.push(Ok(Span::new(start, line_start)));
        }
        let rest = line[3..].trim();
        if !rest.is_empty() && !rest.starts_with('#') {
            let span = Span::new(line_start, line_start + line.trim_end().len());
            pieces.push(Err(SyntaxError::new("only a comment may follow the `---` between documents", span)));
        }
        start = line_start + line.len();
    }
    if start < text.len() {
        pieces.push(Ok(Span::new(start, text.len())));
    }
    pieces
}

fn separator_lines(text: &str, from: usize) -> impl Iterator<Item = usize> {
    let first = text[from..].starts_with("---").then_some(from);
    let later = memchr::memmem::find_iter(&text.as_bytes()[from..], "\n---").map(move |at| from + at + 1);
    first.into_iter().chain(later)
}
