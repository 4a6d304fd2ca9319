//! Tells whether a line of a chart's template depends on `lookup`, which finds nothing without a
//! cluster.
//!
//! It follows the result through variables, blocks and named templates, without evaluating
//! anything.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use rustc_hash::FxHashSet;

use crate::base::pattern::pattern;
use crate::base::source::{Location, Source};

pub(super) static ACTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)\{\{-?\s*(.*?)\}\}"));

/// A string, a variable, an assignment, or a word with its fields.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*"|\$\w*|:?=|[\w.]+"#));

/// Whether a `lookup` decides what `line` does. The line is in one of the `templates`.
pub(super) fn decides<'a>(
    line: &Location,
    templates: &(impl Iterator<Item = &'a Arc<Source>> + Clone),
) -> bool {
    // The function itself, and then the quoted names of the templates that call it, directly or
    // not.
    let mut callers = FxHashSet::from_iter(["lookup"]);
    loop {
        let known = callers.len();
        for template in templates.clone() {
            let found = dependent_actions(&template.text, &callers);
            callers.extend(found.into_iter().filter_map(|action| action.definition));
        }
        if callers.len() == known {
            break;
        }
    }
    let actions = dependent_actions(&line.source.text, &callers);
    actions.iter().any(|action| {
        action.start < line.span.end as usize && action.end > line.span.start as usize
    })
}

struct TemplateAction<'a> {
    start: usize,
    end: usize,
    /// The quoted name of the `define` that it is in.
    definition: Option<&'a str>,
}

/// The actions that use one of `callers` or a variable set from one, or that are in a block whose
/// condition does.
fn dependent_actions<'a>(text: &'a str, callers: &FxHashSet<&str>) -> Vec<TemplateAction<'a>> {
    let mut found = Vec::new();
    let mut variables = FxHashSet::default();
    let mut definition = None;
    // For each open block, whether it depends on a lookup.
    let mut blocks: Vec<bool> = Vec::new();
    for action in ACTION
        .captures_iter(text)
        .filter_map(|action| action.get(1))
    {
        if action.as_str().starts_with("/*") {
            continue;
        }
        let tokens: Vec<&str> = TOKEN
            .find_iter(action.as_str())
            .map(|token| token.as_str())
            .collect();
        let is_dependent = blocks.last() == Some(&true)
            || tokens
                .iter()
                .any(|token| callers.contains(token) || variables.contains(token));
        match tokens.as_slice() {
            ["define", name, ..] => {
                blocks = vec![false];
                definition = Some(*name);
                variables.clear();
                continue;
            }
            ["if" | "with" | "range" | "block", ..] => blocks.push(is_dependent),
            ["else", ..] => {
                if let Some(block) = blocks.last_mut() {
                    *block = is_dependent;
                }
            }
            ["end", ..] => {
                blocks.pop();
                if blocks.is_empty() {
                    definition = None;
                }
                continue;
            }
            _ => {}
        }
        if is_dependent {
            let assigned = &tokens[..tokens
                .iter()
                .position(|token| [":=", "="].contains(token))
                .unwrap_or(0)];
            variables.extend(
                assigned
                    .iter()
                    .copied()
                    .filter(|token| token.starts_with('$')),
            );
            found.push(TemplateAction {
                start: action.start(),
                end: action.end(),
                definition,
            });
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lookup_is_followed_through_variables_blocks_and_named_templates() {
        let helpers = "{{ define \"uid\" }}{{ (lookup \"v1\" \"Namespace\" \"\" \"a\").metadata.uid }}{{ end }}\n\
                       {{ define \"outer\" }}{{ include \"uid\" . }}{{ end }}{{ define \"name\" }}a{{ end }}\n";
        let lines = [
            (
                "{{- $found := lookup \"v1\" \"Secret\" \"a\" \"b\" }}",
                true,
            ),
            ("a: {{ $found.data.key }}", true),
            (
                "b: {{ required \"no lookup\" .Values.lookup }} {{/* lookup */}}",
                false,
            ),
            ("{{ if not $found }}", true),
            ("{{ fail \"make the Secret first\" }}", true),
            ("{{ end }}", false),
            ("c: {{ include \"outer\" . }}", true),
            ("d: {{ include \"name\" . }}", false),
        ];
        let template = lines.map(|(line, _)| line).join("\n");
        let sources = [template.as_str(), helpers].map(|text| Arc::new(Source::new("a", text)));
        for (index, (line, expected)) in lines.into_iter().enumerate() {
            assert_eq!(
                decides(&sources[0].at(sources[0].line_span(index)), &sources.iter()),
                expected,
                "{line}"
            );
        }
    }
}
