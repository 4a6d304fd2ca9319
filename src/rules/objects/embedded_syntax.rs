//! `embedded-syntax`: a key of a ConfigMap is named as YAML or JSON, and its text is neither.

use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;

use crate::base::pattern::pattern;
use crate::base::source::{Location, Span};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind::CONFIG_MAP;
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::owners::takes_inputs;
use crate::yaml::{self, Entry, YamlError};

/// How the usual template languages start an action, which may stand for any number of lines.
const ACTIONS: [&str; 6] = ["{{", "{%", "<%", "[[", "%{", "#@"];

/// How a variable starts. It spoils only its own line.
const VARIABLES: [&str; 5] = ["$", "%", "@", "<", "__"];

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let holders: Vec<_> = model.of_kind(CONFIG_MAP).collect();
    let each = holders.into_par_iter().flat_map_iter(|(member, holder)| {
        let entries = holder.root["data"].entries().iter();
        entries.filter_map(move |entry| of_key(model, member, entry))
    });
    each.collect()
}

fn of_key(model: &Model, member: MemberId, entry: &Entry) -> Option<Diagnostic> {
    let holder = model.object(member);
    let text = entry.value.text().trim_start_matches('\u{feff}');
    let (language, error) = match entry.key.rsplit_once('.')?.1 {
        "yaml" | "yml" => ("YAML", yaml_error(text)?),
        "json" => ("JSON", json_error(text)?),
        _ => return None,
    };
    if model.is_unknown(holder, entry.key_span)
        || model.set.placeholders.is_match(text)
        || text.starts_with("ENC[")
        || has_variable_near(text, &error)
        || is_input(model, member)
    {
        return None;
    }
    let whole = model.set.data_place(holder, &entry.key);
    let whole = whole.unwrap_or_else(|| holder.at(entry.value.span));
    let line = text[..error.span.start as usize].matches('\n').count();
    let problem = error.problem.trim_start_matches("invalid JSON: ");
    let message = format!("`{}` of {holder} is not {language}: {problem}", entry.key);
    let on_line = format!("{message}, on line {} of the text", line + 1);
    let (place, message) = match line_within(&whole, text, line) {
        _ if may_be_secret(model, text) => (holder.at_name(), on_line),
        Some(place) => (place, message),
        None => (whole, on_line),
    };
    let found = Diagnostic {
        object: Some(holder.identity()),
        ..Diagnostic::new(Rule::EmbeddedSyntax, Severity::Warning, place, message)
    };
    let help = "the ConfigMap applies, and the program that reads it fails: correct the text";
    Some(found.field(format!("data[{}]", entry.key)).help(help))
}

/// Whether the text holds a Secret, or goes into one too. No line of it is then to be shown.
fn may_be_secret(model: &Model, text: &str) -> bool {
    let mut known = model.set.rendering.iter().map(|it| &it.secrets);
    text.contains("kind: Secret") || known.any(|secrets| secrets.scrub(text) != text)
}

/// Whether an owner takes its values from the ConfigMap. Those have a rule of their own.
fn is_input(model: &Model, holder: MemberId) -> bool {
    if !model.is_used(holder) {
        return false;
    }
    let owners = model.of_kinds(|kind| kind.group.contains('.'));
    let owners = owners.filter(|(_, object)| takes_inputs(object));
    let mut links = owners.flat_map(|(member, _)| model.links_of(member));
    links.any(|link| link.member().is_some_and(|(it, _)| it == holder))
}

fn yaml_error(text: &str) -> Option<YamlError> {
    // kubectl's way of splitting documents parts a directive from its own.
    if text.starts_with('%') || text.contains("\n%") || ACTIONS.iter().any(|it| text.contains(it)) {
        return None;
    }
    let mut errors = yaml::read(text).into_iter().filter_map(|it| it.root.err());
    errors.find(|error| error.is_of_grammar)
}

/// Many programs read JSON with comments and trailing commas, so a text with a comment is taken to be
/// for one of those.
fn json_error(text: &str) -> Option<YamlError> {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)(^|\s)(//|/\*)|^\s*#"));
    let error = yaml::json_syntax_error(text)?;
    let is_template = ACTIONS
        .iter()
        .any(|it| line_at(text, error.span).contains(it));
    if is_template || COMMENT.is_match(text) {
        return None;
    }
    Some(error)
}

/// Whether the text has a variable where the reader stumbles, or where what it was reading began.
fn has_variable_near(text: &str, error: &YamlError) -> bool {
    let spans = error
        .context
        .iter()
        .map(|(_, span)| *span)
        .chain([error.span]);
    let mut lines = spans.map(|span| line_at(text, span));
    lines.any(|line| VARIABLES.iter().any(|start| line.contains(start)))
}

fn line_at(text: &str, span: Span) -> &str {
    let start = text[..span.start as usize]
        .rfind('\n')
        .map_or(0, |at| at + 1);
    text[start..].lines().next().unwrap_or_default()
}

/// A line of the text, in the file or the literal block at `whole`. Past the end, it is the last.
fn line_within(whole: &Location, text: &str, line: usize) -> Option<Location> {
    let source = &whole.source;
    let line = line.min(text.trim_end().lines().count().checked_sub(1)?);
    let first = if whole.is_whole_file() {
        0
    } else if whole.text().starts_with('|') && !source.is_rendered {
        source.line_index(whole.span.start) + 1
    } else {
        return None;
    };
    if first + line >= source.line_count() {
        return None;
    }
    let span = source.line_span(first + line);
    let written = source.slice(span);
    let start = span.start as usize + written.len() - written.trim_start().len();
    let is_same = Some(written.trim()) == text.lines().nth(line).map(str::trim);
    if !is_same {
        return None;
    }
    Some(source.at(Span::new(start, start + written.trim().len())))
}
