//! Turns the YAML reader's errors into findings, and names the usual cause where there is one.

use std::sync::Arc;

use super::separator;
use crate::base::source::{Location, Source, Span};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::yaml::{self, Document, DuplicateKey, Node, YamlError};

/// Why the file cannot be read as text at all, if so.
pub fn not_text(source: &Arc<Source>) -> Option<Diagnostic> {
    if memchr::memchr(0, source.text.as_bytes()).is_some() {
        let help = "if it is UTF-16, save it with a byte-order mark or as UTF-8; if it is no manifest, move it";
        return Some(
            invalid_yaml(source.whole(), "this file is binary: it holds NUL bytes").help(help),
        );
    }
    let at = source.undecodable_at? as usize;
    // Go's JSON decoder replaces such bytes and goes on.
    if yaml::looks_like_json(&source.text) {
        return None;
    }
    let span = Span::new(at, at + char::REPLACEMENT_CHARACTER.len_utf8());
    Some(
        invalid_yaml(source.at(span), "this file is not valid UTF-8")
            .label("the first bad byte")
            .help("save the file as UTF-8"),
    )
}

pub fn problems(source: &Arc<Source>, document: &Document) -> Vec<Diagnostic> {
    let mut problems = match &document.root {
        Ok(root) => duplicate_keys(source, document, root),
        Err(error) => return vec![syntax_error(source, document.span, error)],
    };
    if let Some(span) = document.dropped {
        let diagnostic = Diagnostic::new(
            Rule::NeverApplied,
            Severity::Warning,
            source.at(span),
            "the document ends above this line, and the rest is dropped",
        )
        .label("never read")
        .help("a `...` line, or a line indented less than the first, ends a document: use `---` to start another");
        problems.push(diagnostic);
    }
    problems
}

/// The part of `span` that is on its first line.
pub fn first_line(source: &Source, span: Span) -> Span {
    Span {
        end: span.start + source.slice(span).lines().next().unwrap_or_default().len() as u32,
        ..span
    }
}

fn invalid_yaml(location: Location, message: &str) -> Diagnostic {
    Diagnostic::new(Rule::YamlSyntax, Severity::Error, location, message)
}

pub fn syntax_error(source: &Arc<Source>, document: Span, error: &YamlError) -> Diagnostic {
    let line = source.line_index(error.span.start);
    if let Some(marker) = conflict_marker(source, document) {
        return invalid_yaml(
            source.at(first_line(source, marker)),
            "a merge conflict was left in this file",
        )
        .label("conflict marker")
        .help("keep one side, and delete the `<<<<<<<`, `=======` and `>>>>>>>` lines");
    }
    let context_line = error
        .context
        .as_ref()
        .map_or(line, |(_, span)| source.line_index(span.start));
    if let Some(action) = [line, context_line]
        .into_iter()
        .find_map(|line| template_action(source, source.line_span(line)))
    {
        return invalid_yaml(source.at(action), "this template was never rendered")
            .label("not valid YAML")
            .help("render the file first, or quote the value if the braces are meant as text");
    }
    if source.slice(error.span) == "\t" || error.problem.contains("tab character") {
        return invalid_yaml(source.at(error.span), "a tab is used for indentation")
            .label("tab")
            .help("YAML indents with spaces only: replace the tab");
    }
    if let Some(pasted) = no_break_space(source, document) {
        return pasted;
    }
    let mut diagnostic = invalid_yaml(source.at(error.span), &error.problem);
    if let Some((what, span)) = &error.context
        && context_line != line
    {
        diagnostic = diagnostic.related(source.at(*span), format!("{what} that starts here"));
    }
    Diagnostic {
        help: advice(&error.problem).map(str::to_owned),
        ..diagnostic
    }
}

/// The first line of the document that opens or closes a merge conflict.
fn conflict_marker(source: &Source, document: Span) -> Option<Span> {
    let indices = source.line_index(document.start)..=source.line_index(document.end);
    let mut lines = indices.map(|index| source.line_span(index));
    lines.find(|line| {
        ["<<<<<<< ", ">>>>>>> "]
            .iter()
            .any(|marker| source.slice(*line).starts_with(marker))
    })
}

/// Text pasted from a web page has no-break spaces in place of the spaces that YAML needs.
pub fn no_break_space(source: &Arc<Source>, document: Span) -> Option<Diagnostic> {
    const SPACE: char = '\u{a0}';
    let text = source.slice(document);
    let mut offsets = text.match_indices(SPACE).map(|(at, _)| at);
    let structural = offsets.find(|&at| at == 0 || text[..at].ends_with([':', '-', '\n']))?;
    let start = document.start as usize + structural;
    let location = source.at(Span::new(start, start + SPACE.len_utf8()));
    let diagnostic = invalid_yaml(location, "a no-break space stands where YAML needs a space");
    Some(
        diagnostic
            .label("U+00A0")
            .help("replace each with an ordinary space"),
    )
}

fn template_action(source: &Source, line: Span) -> Option<Span> {
    let text = source.slice(line);
    let open = text.find("{{").or_else(|| text.find("{%"))?;
    let close = text[open..]
        .find("}}")
        .or_else(|| text[open..].find("%}"))?
        + open
        + 2;
    let is_quoted = text[..open].contains(['"', '\'']);
    if is_quoted {
        return None;
    }
    Some(Span::new(
        line.start as usize + open,
        line.start as usize + close,
    ))
}

fn advice(problem: &str) -> Option<&'static str> {
    const ADVICE: &[(&str, &str)] = &[
        (
            "mapping values are not allowed",
            "check the indentation of this line and the one above; quote a value that holds `: `",
        ),
        (
            "did not find expected key",
            "indent this line like the other keys of its mapping; check the line above for a stray quote",
        ),
        (
            "did not find expected '-'",
            "indent this line like the other items of its list",
        ),
        (
            "block sequence entries are not allowed",
            "start the list on a line of its own, or quote the value",
        ),
        (
            "could not find expected ':'",
            "a key needs `: ` after it, with the space; the next line of a value must be indented",
        ),
        (
            "did not find expected ','",
            "close the bracket, or quote the value that holds `,`, `:` or a bracket",
        ),
        ("found unexpected end of stream", "close the quote"),
        (
            "found unknown escape",
            "double the backslash, or use single quotes",
        ),
        (
            "cannot start any token",
            "quote a value that starts with `@`, `%` or a backtick",
        ),
        (
            "expected <document start>",
            "kubectl takes no `%YAML` directive: delete the line",
        ),
        (
            "expected alphabetic or numeric",
            "quote a value that starts with `*` or `&`",
        ),
        (
            "unknown anchor",
            "define the anchor above, in this same document; quote a value that starts with `*`",
        ),
        ("cannot hold `?`", "quote the value"),
        ("no infinity", "quote the value"),
        (
            "only a comment may follow",
            "write exactly `---` on a line of its own; as it is, the document above is lost too",
        ),
    ];
    ADVICE
        .iter()
        .find(|(part, _)| problem.contains(part))
        .map(|(_, advice)| *advice)
}

fn duplicate_keys(source: &Arc<Source>, document: &Document, root: &Node) -> Vec<Diagnostic> {
    let duplicates = &document.duplicates;
    let two_objects =
        repeats_at_top_level(duplicates, "kind") && repeats_at_top_level(duplicates, "metadata");
    let (run_together, others): (Vec<_>, Vec<_>) = duplicates
        .iter()
        .partition(|duplicate| two_objects && duplicate.at_top_level);

    let places = if two_objects {
        separator::places(source, document.span, root, duplicates)
    } else {
        None
    };
    // The first key to repeat does so once in every object after the first.
    let repeats = run_together
        .iter()
        .filter(|duplicate| duplicate.key == run_together[0].key);
    let mut diagnostics: Vec<_> = repeats
        .map(|repeat| missing_separator(source, repeat, places.as_deref()))
        .collect();
    for duplicate in others {
        let (severity, outcome, help) = if duplicate.same_value {
            (
                Severity::Note,
                "with the same value",
                "delete one of the two",
            )
        } else {
            (
                Severity::Warning,
                "and the first value is dropped",
                "merge the two, or rename one",
            )
        };
        let message = format!("key `{}` is set twice, {outcome}", duplicate.key);
        let diagnostic = Diagnostic::new(
            Rule::DuplicateKey,
            severity,
            source.at(duplicate.second),
            message,
        )
        .label("this one wins")
        .related(source.at(duplicate.first), "first set here")
        .help(help);
        diagnostics.push(diagnostic);
    }
    diagnostics
}

fn repeats_at_top_level(duplicates: &[DuplicateKey], key: &str) -> bool {
    duplicates
        .iter()
        .any(|duplicate| duplicate.at_top_level && duplicate.key == key)
}

/// `places` are the offsets at which the document lacks a `---`, if they are clear.
fn missing_separator(
    source: &Arc<Source>,
    repeat: &DuplicateKey,
    places: Option<&[u32]>,
) -> Diagnostic {
    let message = "a `---` is missing, so two objects merge and the first is lost";
    let diagnostic = Diagnostic::new(
        Rule::DuplicateKey,
        Severity::Warning,
        source.at(repeat.second),
        message,
    )
    .related(source.at(repeat.first), "this object is overwritten");
    let place = places.and_then(|places| {
        places[..places.partition_point(|&at| at <= repeat.second.start)].last()
    });
    match place {
        Some(&start) => diagnostic
            .label("a new object starts here")
            .help("add a `---` line above the new object")
            .edit(Span { start, end: start }, format!("---{}", source.newline())),
        None => diagnostic
            .label("a new object starts here, or further up")
            .help("add a `---` line above the new object by hand: it is ambiguous which keys belong to which object"),
    }
}
