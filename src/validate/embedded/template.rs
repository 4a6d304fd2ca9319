//! The objects of an OpenShift Template, with its parameters filled in as `oc process --local`
//! does. Also `template-parameter`.
//!
//! Follows `pkg/template/templateprocessing/template.go` in openshift/library-go.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::pattern::pattern;
use crate::base::source::Span;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::Object;
use crate::yaml::{self, Node, Value};

/// `${NAME}` stands for text, and `${{NAME}}` for a value of any type.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\$\{\{([a-zA-Z0-9_]+)\}\}|\$\{([a-zA-Z0-9_]+)\}"));

/// Below these keys, `${NAME}` is as likely meant for a shell or for a program's own config.
const FREE_TEXT: [&str; 8] = [
    "args",
    "command",
    "data",
    "stringData",
    "annotations",
    "script",
    "dockerfile",
    "jenkinsfile",
];

/// A longer default is taken as unknown, so that many references to it cannot fill the memory.
const MAX_DEFAULT_BYTES: usize = 4096;

pub fn check(template: &Object, judge: impl Fn(Node) -> Vec<Diagnostic>) -> Vec<Diagnostic> {
    let declared = template.root["parameters"].items().iter();
    let parameters = declared
        .map(|parameter| (parameter["name"].text(), usable_default(parameter)))
        .collect();
    let mut processor = Processor {
        template,
        parameters,
        spans: FxHashMap::default(),
        reported: FxHashSet::default(),
        diagnostics: Vec::new(),
    };
    for written in template.root["objects"].items() {
        let mut object = written.clone();
        processor.spans.clear();
        processor.fill(&mut object, false);
        for mut found in judge(object) {
            let touched = processor
                .spans
                .iter()
                .filter(|(span, _)| found.locations().any(|it| it.span.contains(**span)));
            match touched.map(|(_, filling)| *filling).max() {
                Some(_) if found.rule == Rule::UnknownField => {}
                Some(Filling::Unknown) => continue,
                // Whoever processes the Template may give another value.
                Some(Filling::Default) => {
                    found.severity = found.severity.min(Severity::Warning);
                    found.edit = None;
                }
                None => {}
            }
            processor.diagnostics.push(found);
        }
    }
    processor.diagnostics
}

/// A parameter's default, unless that is empty or too long.
fn usable_default(parameter: &Node) -> Option<&str> {
    parameter["value"]
        .as_str()
        .filter(|value| (1..=MAX_DEFAULT_BYTES).contains(&value.len()))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Filling {
    Default,
    Unknown,
}

struct Processor<'a> {
    template: &'a Object,
    /// The declared parameters, each with its default if it has one.
    parameters: FxHashMap<&'a str, Option<&'a str>>,
    /// The keys and values of the present object that refer to a parameter.
    spans: FxHashMap<Span, Filling>,
    reported: FxHashSet<String>,
    diagnostics: Vec<Diagnostic>,
}

impl Processor<'_> {
    fn fill(&mut self, node: &mut Node, is_free_text: bool) {
        if let Some(value) = self.substitute(node.text(), node.span, is_free_text) {
            node.value = value;
        }
        for item in node.items_mut() {
            self.fill(item, is_free_text);
        }
        for entry in node.entries_mut() {
            if let Some(Value::String(key)) =
                self.substitute(&entry.key, entry.key_span, is_free_text)
            {
                entry.key = key.as_str().into();
            }
            self.fill(
                &mut entry.value,
                is_free_text || FREE_TEXT.contains(&entry.key.as_str()),
            );
            // A finding about a value may point at its key.
            if let Some(&filling) = self.spans.get(&entry.value.span) {
                self.spans.entry(entry.key_span).or_insert(filling);
            }
        }
    }

    /// None if the text refers to no parameter.
    fn substitute(&mut self, text: &str, span: Span, is_free_text: bool) -> Option<Value> {
        if !text.contains("${") {
            return None;
        }
        let first = REFERENCE.captures(text)?;
        let mut filling = Filling::Default;
        let filled = REFERENCE.replace_all(text, |found: &Captures| {
            let name = found
                .get(1)
                .or(found.get(2))
                .map_or("", |name| name.as_str());
            let default = self.parameters.get(name).copied();
            if default.is_none() {
                self.report_undeclared(name, span, is_free_text || text.contains('\n'));
            }
            if default.flatten().is_none() {
                filling = Filling::Unknown;
            }
            default.flatten().unwrap_or(&found[0]).to_owned()
        });
        self.spans.insert(span, filling);
        let is_typed =
            first.get(1).is_some() && first[0].len() == text.len() && filling == Filling::Default;
        let is_json = is_typed && serde_json::from_str::<serde::de::IgnoredAny>(&filled).is_ok();
        if is_json && let Some(typed) = yaml::roots(&filled).next() {
            return Some(typed.moved_to(span).value);
        }
        Some(filled.as_ref().into())
    }

    fn report_undeclared(&mut self, name: &str, span: Span, is_free_text: bool) {
        let meant = wording::nearest(name, self.parameters.keys().copied());
        // A script's own variable is often a parameter's name in lower case.
        let is_typo = meant.is_some_and(|meant| !meant.eq_ignore_ascii_case(name));
        if is_free_text && !is_typo || !self.reported.insert(name.to_owned()) {
            return;
        }
        let message = format!(
            "{} declares no parameter {name}, so `${{{name}}}` stays as it is",
            self.template
        );
        let help = meant.map_or_else(
            || "add it to `parameters`".to_owned(),
            wording::did_you_mean,
        );
        self.diagnostics.push(
            self.template
                .warning(Rule::TemplateParameter, span, message)
                .help(help),
        );
    }
}
