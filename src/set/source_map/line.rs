//! Finds the line of a template that a line of its output most likely came from.

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

use crate::base::source::{Location, Source, Span};

impl Location {
    /// The place to mark in the file on disk. For rendered text it is a guess, or else the whole
    /// file.
    pub fn on_disk(&self) -> Location {
        let place = if !self.source.is_rendered {
            self.clone()
        } else if let Some(template) = self.source.template()
            && !self.is_whole_file()
        {
            template.at(in_template(self, template).unwrap_or_default())
        } else {
            self.source.whole()
        };
        Location {
            is_previous: self.is_previous,
            ..place
        }
    }
}

fn in_template(location: &Location, template: &Source) -> Option<Span> {
    let output: Vec<_> = location.source.text.lines().map(outline).collect();
    let line = location.start().line - 1;
    // Helm sorts the documents of a template, so only the one that holds the line is compared.
    let start = output
        .get(..line)?
        .iter()
        .rposition(|line| *line == "---")
        .map_or(0, |above| above + 1);
    let document = output[start..].split(|line| *line == "---").next()?;
    let written: Vec<_> = template.text.lines().map(outline).collect();
    let changes = capture_diff_slices(Algorithm::Patience, document, &written);
    let mut changes = changes.iter().map(DiffOp::as_tag_tuple);
    let (tag, from, to) = changes.find(|(_, from, _)| from.contains(&(line - start)))?;
    let index = match tag {
        DiffTag::Equal => to.start + (line - start - from.start),
        DiffTag::Delete => to.start.saturating_sub(1),
        DiffTag::Insert | DiffTag::Replace => to.start,
    };
    let whole_line = template.line_span(index);
    let text = template.slice(whole_line);
    let span = Span::new(
        whole_line.end as usize - text.trim_start().len(),
        whole_line.start as usize + text.trim_end().len(),
    );
    if span.start < span.end {
        Some(span)
    } else {
        None
    }
}

/// The part of a line that rendering leaves alone, which is its key. A `kind` line is kept whole to
/// tell documents apart.
fn outline(line: &str) -> &str {
    line.split_once(':')
        .filter(|(key, _)| *key != "kind")
        .map_or(line.trim_end(), |(key, _)| key)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn a_value_is_found_below_an_expanded_block() {
        let template = "{{- if .on }}\nkind: Pod\nlabels:\n  {{- include \"l\" . }}\nspec:\n  port: {{ .port }}\n{{- end }}\n";
        let text = "kind: Pod\nlabels:\n  a: b\n  c: d\n  e: f\nspec:\n  port: 0\n";
        let output = Arc::new(Source::rendered(
            "a",
            text,
            Some(Arc::new(Source::new("a", template))),
        ));
        let found = |needle| {
            output
                .at(text.find(needle).map(|at| Span::new(at, at + 1)).unwrap())
                .on_disk()
        };
        assert_eq!(found("0").text(), "port: {{ .port }}");
        assert_eq!(found("c: d").start().line, 4);
    }
}
