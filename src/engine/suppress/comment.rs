//! `# kubeorder: ignore[rule, rule]`, at the end of a line or on a line above it.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::Ignores;
use crate::base::source::{Source, Span, indent};
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Edit};
use crate::yaml::{self, Document};

static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)(?:^|[ \t])(#[ \t]*kubeorder(:?)[ \t]*([\w-]+)[ \t]*(?:\[([^\]\r\n]*)\])?)")
        .expect("a valid pattern")
});

pub fn collect(source: &Arc<Source>, documents: &[Document], ignores: &mut Ignores) {
    let scalars = Scalars::of(source, documents);
    for found in DIRECTIVE.captures_iter(&source.text) {
        let Some(whole) = found.get(1) else { continue };
        let span = Span::new(whole.start(), whole.end());
        let verb = &found[3];
        let line = source.line_index(span.start);
        let before = source
            .slice(Span {
                start: source.line_span(line).start,
                end: span.start,
            })
            .trim();
        if before.starts_with('#') || scalars.around(span.start).is_some() {
            continue;
        }
        match (&found[2], verb, found.get(4)) {
            (":", "ignore", Some(names)) => {
                let (scope, covers_file) = scope(source, line, is_content(before));
                ignores.add(names.as_str(), &source.at(span), scope, covers_file);
            }
            (colon, _, names) if names.is_some() || !colon.is_empty() && means_ignore(verb) => {
                ignores.report_invalid(
                    source.at(span),
                    "this comment ignores nothing",
                    "write `# kubeorder: ignore[RULE]`",
                );
            }
            _ => {}
        }
    }
}

/// Whether the verb is `ignore`, a misspelling of it, or another tool's word for it.
fn means_ignore(verb: &str) -> bool {
    matches!(verb, "ignore" | "disable" | "skip") || wording::nearest(verb, ["ignore"]).is_some()
}

/// The edit that adds a comment to silence the finding. None for JSON, which has no comments.
pub fn edit(diagnostic: &Diagnostic) -> Option<Edit> {
    let source = &diagnostic.location.source;
    if yaml::looks_like_json(&source.text) || source.file_name().ends_with(".json") {
        return None;
    }
    let documents = yaml::read(&source.text);
    let scalars = Scalars::of(source, &documents);
    let mut line = source.line_span(source.line_index(diagnostic.location.span.start));
    while let Some(scalar) = scalars.around(line.start) {
        line = source.line_span(source.line_index(scalar.start));
    }
    let indent = " ".repeat(indent(source.slice(line)));
    let text = format!(
        "{indent}# kubeorder: ignore[{}]{}",
        diagnostic.rule,
        source.newline()
    );
    Some(Edit {
        span: Span {
            start: line.start,
            end: line.start,
        },
        text,
    })
}

/// The spans in which a `#` is text, in order.
struct Scalars(Vec<Span>);

impl Scalars {
    fn of(source: &Source, documents: &[Document]) -> Self {
        let mut spans = Vec::new();
        for root in documents
            .iter()
            .filter_map(|document| document.root.as_ref().ok())
        {
            root.walk(&mut |node| {
                spans.extend(node.entries().iter().map(|entry| entry.key_span));
                if node.as_str().is_some() {
                    spans.push(node.span);
                }
            });
        }
        spans.sort_unstable();
        // A comment may follow the `|` or `>` that opens a block.
        for span in &mut spans {
            if source.slice(*span).starts_with(['|', '>']) {
                span.start =
                    (source.line_span(source.line_index(span.start)).end - 1).min(span.end);
            }
        }
        Self(spans)
    }

    /// The scalar that starts before `offset` and ends after it.
    fn around(&self, offset: u32) -> Option<Span> {
        self.0[..self.0.partition_point(|span| span.start < offset)]
            .last()
            .copied()
            .filter(|span| offset < span.end)
    }
}

fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#') && !line.starts_with("---")
}

fn is_item(line: &str) -> bool {
    line.trim_start().starts_with("- ") || line.trim() == "-"
}

/// Whether `line` goes on with the block that `parent` opens. The items of a list may stand level
/// with its key.
fn is_nested(line: &str, parent: &str) -> bool {
    !is_content(line)
        || indent(line) > indent(parent)
        || indent(line) == indent(parent) && is_item(line) && !is_item(parent)
}

/// What a comment on line `index` covers, and whether it heads the file.
///
/// That is its line, or else the next, with all that is nested under it. Above a document, it is
/// the document.
fn scope(source: &Source, index: usize, is_trailing: bool) -> (Span, bool) {
    let first = (index..source.line_count())
        .find(|&index| is_content(line_text(source, index)))
        .unwrap_or(index);
    let mut above = (0..first).map(|index| line_text(source, index));
    let mut above_in_document = above
        .clone()
        .rev()
        .take_while(|line| !line.starts_with("---"));
    let heads_document = !is_trailing && !above_in_document.any(is_content);
    let mut end = first + 1;
    while end < source.line_count() {
        let line = line_text(source, end);
        if line.starts_with("---") || !heads_document && !is_nested(line, line_text(source, first))
        {
            break;
        }
        end += 1;
    }
    let span = Span {
        start: source.line_span(index).start,
        end: source.line_span(end).start,
    };
    (span, heads_document && !above.any(is_content))
}

fn line_text(source: &Source, index: usize) -> &str {
    source.slice(source.line_span(index))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::{Rule, Severity};

    /// Whether a finding at `HERE` is silenced. `@` stands for the comment.
    fn is_silenced(text: &str) -> bool {
        let source = Arc::new(Source::new(
            "a.yaml",
            text.replace('@', "# kubeorder: ignore[schema]"),
        ));
        let at = source.text.find("HERE").unwrap();
        Ignores::of(&source).silence(Rule::Schema, &source.at(Span::new(at, at + 4)))
    }

    #[test]
    fn a_comment_covers_its_line_and_what_is_nested_under_it() {
        for text in [
            "a: 1\nb: HERE @ since it is so\n",
            "a: 1\n@\n# more\n\nb: HERE\n",
            "a: 1\nb: @\n- c\n- HERE\n",
            "a: 1\nb: | @\n  HERE\n",
            "a: |\n  text\n@\nb: HERE\n",
            "a: 1\r\n@\r\nb: HERE\r\n",
            "@\n---\na: 1\nb: HERE\n",
            "a: 1\n--- @\na: 1\nb: HERE\n",
            "a: 1\n@\nb: [HERE\n",
        ] {
            assert!(is_silenced(text), "{text}");
        }
    }

    #[test]
    fn a_comment_covers_no_more() {
        for text in [
            "a: 1 @\nb: HERE\n",
            "a:\n- b @\n- HERE\n",
            "@\na: 1\n---\nb: HERE\n",
            "a: 1\n# b: 2 @\nc: HERE\n",
            "a: 'HERE @'\n",
            "a: |\n  @\nb: HERE\n",
            "a: \"HERE\n  @\n  \"\n",
        ] {
            assert!(!is_silenced(text), "{text}");
        }
    }

    #[test]
    fn the_edit_silences_the_finding_and_keeps_the_data() {
        for text in [
            "HERE: 1\n",
            "a:\n  - b: HERE\r\n",
            "a: |\n  one\n  HERE\n",
            "a: 'one\n  HERE'\n",
            "a: |\n  x\nb: HERE",
        ] {
            let at = text.find("HERE").unwrap();
            let place = Arc::new(Source::new("a.yaml", text)).at(Span::new(at, at + 4));
            let edit = edit(&Diagnostic::new(Rule::Schema, Severity::Error, place, "")).unwrap();
            let mut edited = text.to_owned();
            edited.replace_range(edit.span.range(), &edit.text);
            assert!(is_silenced(&edited), "{edited}");
            assert_eq!(
                yaml::roots(&edited).next().unwrap(),
                yaml::roots(text).next().unwrap()
            );
        }
    }
}
