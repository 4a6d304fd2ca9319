//! Cuts a file into documents by lines, before any parsing, as kubectl does.
//!
//! Follows `NewYAMLReader` in k8s.io/apimachinery's `pkg/util/yaml/decoder.go`.

use super::YamlError;
use crate::base::source::Span;

/// The pieces of `text[from..]`, with an error in place of each malformed separator.
pub fn pieces(text: &str, from: usize) -> impl Iterator<Item = Result<Span, YamlError>> {
    let mut start = from;
    // The end of the text closes the last piece, as an empty separator would.
    separator_lines(text, from)
        .chain([text.len()])
        .flat_map(move |line_start| {
            let line = text[line_start..]
                .split_inclusive('\n')
                .next()
                .unwrap_or_default();
            let piece = if start < line_start {
                Some(Ok(Span::new(start, line_start)))
            } else {
                None
            };
            start = line_start + line.len();
            [piece, separator_error(line, line_start).map(Err)]
                .into_iter()
                .flatten()
        })
}

fn separator_error(line: &str, line_start: usize) -> Option<YamlError> {
    let rest = line.get(3..).unwrap_or_default().trim();
    if rest.is_empty() || rest.starts_with('#') {
        return None;
    }
    let span = Span::new(line_start, line_start + line.trim_end().len());
    Some(YamlError::new(
        "only a comment may follow the `---` between documents",
        span,
    ))
}

fn separator_lines(text: &str, from: usize) -> impl Iterator<Item = usize> {
    let first = if text[from..].starts_with("---") {
        Some(from)
    } else {
        None
    };
    let later =
        memchr::memmem::find_iter(&text.as_bytes()[from..], "\n---").map(move |at| from + at + 1);
    first.into_iter().chain(later)
}
