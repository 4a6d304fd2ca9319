//! A few lines of a file with labels under them, drawn by miette.
//!
//! miette scans its source from the top for every label, so it is handed only the lines to show.

use std::fmt;
use std::ops::Range;

use miette::{
    GraphicalReportHandler, LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan,
    SpanContents,
};

use super::{is_unprintable, printable, printable_path};
use crate::base::source::{Location, Source};

/// A longer line, such as minified JSON, is cut to about this many bytes around the label.
const WIDEST: usize = 160;

#[derive(Debug)]
pub struct Snippet {
    name: String,
    text: String,
    first_line: usize,
    first_column: usize,
    label: LabeledSpan,
}

/// Says so where the lines are not those of the file on disk.
fn qualifier(location: &Location) -> &'static str {
    match (location.source.is_rendered, location.is_previous) {
        (false, false) => "",
        (true, false) => " (rendered)",
        (false, true) => " (before the change)",
        (true, true) => " (rendered, before the change)",
    }
}

/// Where a line is in the text, without the white space at its end.
fn line_content(source: &Source, line: usize) -> Range<usize> {
    let span = source.line_span(line);
    let start = span.start as usize;
    start..start + source.slice(span).trim_end().len()
}

/// The content of a line that can be shown as context: one that exists, and is neither blank nor
/// too wide.
fn context_line(source: &Source, line: usize) -> Option<Range<usize>> {
    if line >= source.line_count() {
        return None;
    }
    let content = line_content(source, line);
    if (1..=WIDEST).contains(&content.len()) {
        Some(content)
    } else {
        None
    }
}

impl Snippet {
    pub fn new(location: &Location, label: Option<&str>) -> Self {
        let source = &location.source;
        let span = location.span;
        let text = &source.text;
        let line = source.line_index(span.start);
        let own = line_content(source, line);
        let start = span.start as usize;
        let shown = if own.len() > WIDEST {
            let from = text.floor_char_boundary(start.saturating_sub(WIDEST / 2).max(own.start));
            from..text
                .floor_char_boundary((from + WIDEST).min(own.end))
                .max(start)
        } else {
            let above = line
                .checked_sub(1)
                .and_then(|above| context_line(source, above));
            let below = context_line(source, line + 1);
            above.map_or(own.start, |above| above.start)
                ..below.map_or(own.end, |below| below.end).max(start)
        };
        // A value of many lines is marked on its first.
        let end = (span.end as usize).min(own.end).min(shown.end).max(start);
        let position = source.position(shown.start as u32);
        Self {
            name: printable_path(&source.path) + qualifier(location),
            text: text[shown.clone()]
                .chars()
                .map(harmless)
                .chain(['\n'])
                .collect(),
            first_line: position.line - 1,
            first_column: position.column - 1,
            label: LabeledSpan::new_primary_with_span(
                label.map(|label| printable(label).into_owned()),
                start - shown.start..end - shown.start,
            ),
        }
    }

    pub fn render(&self, handler: &GraphicalReportHandler) -> String {
        let mut drawn = String::new();
        // Writing to a string cannot fail, and the label lies within the text.
        let _ = handler.render_report(&mut drawn, self);
        // Drop miette's heading: the caller writes one for all the snippets of a finding.
        drawn
            .lines()
            .skip_while(|line| !line.contains(&self.name))
            .flat_map(|line| [line.trim_end(), "\n"])
            .collect()
    }
}

/// A stand-in of the same length in bytes for a character that a terminal would act on.
fn harmless(character: char) -> char {
    match character {
        '\n' | '\t' => character,
        '\r' => ' ',
        _ if is_unprintable(character) => {
            ['?', '¿', char::REPLACEMENT_CHARACTER][character.len_utf8() - 1]
        }
        _ => character,
    }
}

impl fmt::Display for Snippet {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

impl std::error::Error for Snippet {}

impl miette::Diagnostic for Snippet {
    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(std::iter::once(self.label.clone())))
    }
}

impl SourceCode for Snippet {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        before: usize,
        after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let part = self.text.read_span(span, before, after)?;
        // miette counts a column in bytes, and every other format counts characters.
        let start = part.span().offset();
        let column = self
            .text
            .get(start - part.column()..start)
            .map_or(0, |before| before.chars().count())
            + self.first_column;
        let line = part.line() + self.first_line;
        Ok(Box::new(MietteSpanContents::new_named(
            self.name.clone(),
            part.data(),
            *part.span(),
            line,
            column,
            part.line_count(),
        )))
    }
}
