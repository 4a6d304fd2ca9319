//! Cuts a file into documents by lines, before any parsing, as kubectl does.
//!
//! Follows `NewYAMLReader` in k8s.io/apimachinery's `pkg/util/yaml/decoder.go`.

use super::SyntaxError;
use crate::base::source::Span;

/// The pieces of `text[from..]`, with an error in place of each malformed separator.
pub fn pieces(text: &str, from: usize) -> impl Iterator<Item = Result<Span, SyntaxError>> {
    let mut start = from;
    // The end of the text closes the last piece, as an empty separator would.
    separator_lines(text, from).chain([text.len()]).flat_map(move |line_start| {
        let line = text[line_start..].split_inclusive('\n').next().unwrap_or_default();
        let piece = (start < line_start).then(|| Ok(Span::new(start, line_start)));
        start = line_start + line.len();
        let rest = line.get(3..).unwrap_or_default().trim();
        let span = Span::new(line_start, line_start + line.trim_end().len());
        let problem = (!rest.is_empty() && !rest.starts_with('#'))
            .then(|| Err(SyntaxError::new("only a comment may follow the `---` between documents", span)));
        piece.into_iter().chain(problem)
    })
}

fn separator_lines(text: &str, from: usize) -> impl Iterator<Item = usize> {
    let first = text[from..].starts_with("---").then_some(from);
    let later = memchr::memmem::find_iter(&text.as_bytes()[from..], "\n---").map(move |at| from + at + 1);
    first.into_iter().chain(later)
}
