//! Finds which values a template reads, without evaluating it.
//!
//! It follows `.Values` through `with`, `range` and variables. Where a value is given to a function,
//! or a field is taken of something unknown, it notes just that.

use std::sync::LazyLock;

use regex::Regex;

use super::known::{KnownChart, KnownStep, QUOTES, ValueUse};
use crate::render::helm::pattern;
use crate::render::lookup::ACTION;

/// A string, a variable or the dot with its fields, an assignment, or a function.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#""(?:[^"\\]|\\.)*"|`[^`]*`|[$.][[:word:].]*|:?=|[[:alpha:]_][[:word:]]*"#)
});

/// The functions that ask no more of a mapping than whether it is there.
const TESTS: [&str; 12] = [
    "and", "or", "not", "eq", "ne", "empty", "kindIs", "typeIs", "kindOf", "true", "false", "nil",
];

/// The functions that leave the keys of a mapping to be read by name: here, or in a named template.
const PASSING: [&str; 20] = [
    "include",
    "template",
    "dict",
    "list",
    "index",
    "get",
    "dig",
    "hasKey",
    "default",
    "coalesce",
    "ternary",
    "required",
    "indent",
    "nindent",
    "trim",
    "quote",
    "printf",
    "toString",
    "sha256sum",
    "set",
];

/// The steps from `.Values`. None for anything else.
type Reached = Option<Vec<KnownStep>>;

struct TemplateBlock<'a> {
    /// The dot around the block.
    outer_dot: Reached,
    /// How many variables there were at its start.
    variables: usize,
    /// The name of the helper that it defines.
    defines: Option<&'a str>,
}

struct TemplateReader<'a> {
    chart: &'a mut KnownChart,
    dot: Reached,
    variables: Vec<(&'a str, Reached)>,
    blocks: Vec<TemplateBlock<'a>>,
}

pub fn read(text: &str, chart: &mut KnownChart) {
    let mut reader = TemplateReader {
        chart,
        dot: None,
        variables: Vec::new(),
        blocks: Vec::new(),
    };
    for action in ACTION.captures_iter(text).filter_map(|it| it.get(1)) {
        if !action.as_str().starts_with("/*") {
            let tokens = TOKEN.find_iter(action.as_str()).map(|it| it.as_str());
            reader.action(&tokens.collect::<Vec<_>>());
        }
    }
}

impl<'a> TemplateReader<'a> {
    fn action(&mut self, tokens: &[&'a str]) {
        match tokens {
            ["end", ..] => {
                if let Some(block) = self.blocks.pop() {
                    self.dot = block.outer_dot;
                    self.variables.truncate(block.variables);
                }
            }
            ["else", rest @ ..] => {
                self.dot = self.blocks.last().and_then(|it| it.outer_dot.clone());
                self.head_of_block(rest);
            }
            [keyword @ ("if" | "with" | "range" | "define" | "block"), ..] => {
                self.blocks.push(TemplateBlock {
                    outer_dot: self.dot.clone(),
                    variables: self.variables.len(),
                    defines: tokens
                        .get(1)
                        .copied()
                        .filter(|_| matches!(*keyword, "define" | "block")),
                });
                self.head_of_block(tokens);
            }
            [variable, ":=", rest @ ..] => {
                let reached = self.bound(rest);
                self.variables.push((variable, reached));
            }
            [variable, "=", rest @ ..] => {
                // From here on it is one of two things, and its fields are those of either.
                self.pipeline(&[variable], ValueUse::Passed);
                self.pipeline(rest, ValueUse::Passed);
                if let Some(known) = self.variables.iter_mut().rfind(|it| it.0 == *variable) {
                    known.1 = None;
                }
            }
            _ => self.pipeline(
                tokens,
                if tokens.len() == 1 {
                    ValueUse::Whole
                } else {
                    ValueUse::Passed
                },
            ),
        }
    }

    fn head_of_block(&mut self, tokens: &[&'a str]) {
        let Some((keyword, rest)) = tokens.split_first() else {
            return;
        };
        let (variables, pipeline) = match rest.iter().position(|token| *token == ":=") {
            Some(at) => (&rest[..at], &rest[at + 1..]),
            None => (&[][..], rest),
        };
        let reached = match *keyword {
            "with" => self.bound(pipeline),
            "range" => self.item_of(pipeline),
            "if" if variables.is_empty()
                && pipeline
                    .iter()
                    .all(|it| !is_function(it) || TESTS.contains(it)) =>
            {
                // A parenthesis may be followed by a field, as in `(.Values.a).b`.
                let has_stray_field = pipeline.windows(2).any(|pair| {
                    is_chain(pair[0]) && pair[1].starts_with('.') && !pair[1].contains(".Values")
                });
                self.pipeline(
                    pipeline,
                    if has_stray_field {
                        ValueUse::Passed
                    } else {
                        ValueUse::Named
                    },
                );
                return;
            }
            _ => {
                self.pipeline(pipeline, ValueUse::Passed);
                None
            }
        };
        if let Some((last, others)) = variables.split_last() {
            self.variables.extend(others.iter().map(|key| (*key, None)));
            self.variables.push((last, reached.clone()));
        }
        if *keyword != "if" {
            self.dot = reached;
        }
    }

    /// What a pipeline gives a variable or the dot.
    fn bound(&mut self, pipeline: &[&str]) -> Reached {
        match pipeline {
            [chain] | [chain, "default", "dict" | "list"] | ["default", "dict" | "list", chain]
                if is_chain(chain) =>
            {
                self.chain(chain, ValueUse::Named)
            }
            _ => {
                self.pipeline(pipeline, ValueUse::Passed);
                None
            }
        }
    }

    /// What a `range` over the pipeline gives the dot.
    fn item_of(&mut self, pipeline: &[&str]) -> Reached {
        if pipeline.len() > 1 {
            self.pipeline(pipeline, ValueUse::Whole);
            return None;
        }
        let Some(mut steps) = self.bound(pipeline) else {
            self.note_printed(pipeline.first()?);
            return None;
        };
        steps.push(KnownStep::Each);
        self.chart.values.note(&steps, ValueUse::Named);
        Some(steps)
    }

    /// `least` is the use of its values, unless it has a function that takes them whole.
    fn pipeline(&mut self, tokens: &[&str], least: ValueUse) {
        let takes_whole = tokens
            .iter()
            .any(|it| is_function(it) && !TESTS.contains(it) && !PASSING.contains(it));
        let mut string_before = None;
        for token in tokens {
            if token.starts_with(QUOTES) {
                self.chart.add_loose_words(token);
                string_before = Some(token.trim_matches(QUOTES));
            } else if is_chain(token) {
                let how = if takes_whole { ValueUse::Whole } else { least };
                let name = string_before.take();
                match self.chain(token, how) {
                    Some(steps) => self
                        .chart
                        .values
                        .note(&steps, how)
                        .handed_as
                        .extend(name.map(str::to_owned)),
                    None if takes_whole => self.note_printed(token),
                    None => {}
                }
            }
        }
        // As in `index $values "web" | toYaml`.
        if takes_whole
            && tokens.iter().any(|it| ["index", "get", "dig"].contains(it))
            && let Some(last) = tokens.iter().rfind(|it| it.starts_with(QUOTES))
        {
            self.chart.add_printed(last);
        }
    }

    /// Notes a chain that is taken whole, and starts at something unknown.
    fn note_printed(&mut self, chain: &str) {
        let name = match chain.rsplit_once('.') {
            Some((_, field)) if !field.is_empty() => Some(field),
            _ if matches!(chain, "." | "$") => self.helper(),
            _ => None,
        };
        if let Some(name) = name {
            self.chart.add_printed(name);
        }
    }

    /// The name of the helper that is being defined.
    fn helper(&self) -> Option<&'a str> {
        self.blocks.first()?.defines
    }

    /// Notes a token such as `$item.image.tag`.
    fn chain(&mut self, token: &str, how: ValueUse) -> Reached {
        let mut parts = token.split('.');
        let variable = parts.next().unwrap_or_default();
        let fields: Vec<&str> = parts.filter(|field| !field.is_empty()).collect();
        let (start, fields) = match fields.iter().position(|field| *field == "Values") {
            Some(at) => (Some(Vec::new()), &fields[at + 1..]),
            None if variable.is_empty() => (self.dot.clone(), &fields[..]),
            None => {
                let known = self.variables.iter().rfind(|it| it.0 == variable);
                (known.and_then(|it| it.1.clone()), &fields[..])
            }
        };
        // A named template may be handed anything as its `.Values`.
        if start.is_none() || self.helper().is_some() || token.contains(".Subcharts") {
            for field in fields {
                self.chart.add_loose_words(field);
            }
        }
        let mut steps = start?;
        steps.extend(
            fields
                .iter()
                .map(|field| KnownStep::Key((*field).to_owned())),
        );
        steps.truncate(super::known::MAX_DEPTH);
        self.chart.values.note(&steps, how);
        Some(steps)
    }
}

fn is_chain(token: &str) -> bool {
    token.starts_with(['$', '.'])
}

fn is_function(token: &str) -> bool {
    token.starts_with(char::is_alphabetic)
}
