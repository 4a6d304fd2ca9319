//! Fills an element's parameters into a template, or into the second generator of a matrix.
//!
//! Follows `RenderTemplateParams`, `RenderGeneratorParams` and `Replace` in Argo CD's
//! `applicationset/utils/utils.go`.

use std::sync::LazyLock;

use regex::Regex;

use super::element::Element;
use super::expander::Expander;
use crate::base::pattern::pattern;
use crate::base::source::Span;
use crate::owners::STAND_IN;
use crate::owners::argocd::ApplicationFault;
use crate::owners::template::{
    Expansion, MissingKey, StepBudget, TemplateDialect, TemplateFailure, TemplateValue,
};
use crate::yaml::{Entry, Node, Value};

/// The fields that hold YAML as text. Nothing can stand in for that.
const BLOCKS: [&str; 2] = ["values", "patch"];
/// What a copied value costs of the budget beside its text, which so bounds the memory of all Applications.
const STEPS_PER_NODE: usize = 1;

pub struct FilledTree {
    pub node: Node,
    /// Whether an unknown value was left out.
    pub has_gap: bool,
}

impl Expander<'_> {
    /// Each text that fails is reported, and counts as unknown.
    pub fn fill(&mut self, template: &Node, element: &Element) -> FilledTree {
        let mut filling = Filling::new(self, element);
        let node = filling.node(template, "");
        let has_gap = filling.has_gap;
        FilledTree { node, has_gap }
    }

    /// None if the text fails, which is reported, or is unknown.
    pub fn fill_text(&mut self, text: &Node, element: &Element) -> Option<String> {
        Filling::new(self, element).text(text.text(), text.span)
    }

    /// A value in the `values` of a generator stays as it is if it asks for a parameter that
    /// `element` lacks. The generator then fills in its own.
    pub fn fill_generator(&mut self, generator: &Node, element: &Element) -> Node {
        let mut rest = generator.clone();
        rest.remove("template");
        let values = rest.remove("values");
        let mut filling = Filling::new(self, element);
        let mut filled = filling.node(&rest, "");
        if let Some(mut values) = values {
            if let Some(dialect) = &mut filling.dialect {
                dialect.missing_key = MissingKey::Error;
            }
            for entry in values.entries_mut() {
                if let Some(written) = entry.value.as_str()
                    && let Expansion::Text(text) = filling.expand(written)
                {
                    entry.value.value = text.as_str().into();
                }
            }
            filled.set("values", values);
        }
        filled
    }
}

struct Filling<'e, 'a> {
    expander: &'e mut Expander<'a>,
    element: &'e Element,
    dialect: Option<TemplateDialect<'static>>,
    data: TemplateValue,
    has_gap: bool,
    /// Argo CD stops at the first failure, and the others mostly have the same cause.
    has_failed: bool,
}

impl<'e, 'a> Filling<'e, 'a> {
    fn new(expander: &'e mut Expander<'a>, element: &'e Element) -> Self {
        let mut parameters = element.parameters.clone();
        expander.budget.spend(parameters.entries.len());
        parameters.is_open |= expander.may_add_parameters;
        Self {
            dialect: expander.dialect,
            expander,
            element,
            data: parameters.into(),
            has_gap: false,
            has_failed: false,
        }
    }

    fn node(&mut self, node: &Node, key: &str) -> Node {
        self.expander.budget.spend(STEPS_PER_NODE);
        self.expander.budget.spend_on_text(node.text());
        let value = match &node.value {
            Value::String(written) if written.contains("{{") && self.element.has_parameters() => {
                match self.text(written, node.span) {
                    Some(text) => Value::String(text.into()),
                    None if BLOCKS.contains(&key) => {
                        self.has_gap = true;
                        Value::Null
                    }
                    None => STAND_IN.into(),
                }
            }
            Value::Sequence(items) => {
                Value::Sequence(items.iter().map(|item| self.node(item, "")).collect())
            }
            Value::Mapping(entries) => {
                let mut filled = Vec::new();
                // Argo CD drops each null as it copies a map.
                for entry in entries.iter().filter(|entry| !entry.value.is_null()) {
                    filled.push(self.entry(entry));
                }
                Value::Mapping(filled.into())
            }
            other => other.clone(),
        };
        Node {
            span: node.span,
            value,
        }
    }

    fn entry(&mut self, entry: &Entry) -> Entry {
        let mut key = entry.key.clone();
        if key.contains("{{") && self.element.has_parameters() {
            let filled = self.text(&entry.key, entry.key_span);
            key = filled.as_deref().unwrap_or(STAND_IN).into();
        }
        Entry {
            value: self.node(&entry.value, &key),
            key,
            key_span: entry.key_span,
        }
    }

    fn expand(&self, template: &str) -> Expansion {
        let budget = &self.expander.budget;
        match &self.dialect {
            Some(dialect) => dialect.expand(template, &self.data, budget),
            None => expand_plain(template, self.element, budget),
        }
    }

    fn text(&mut self, template: &str, span: Span) -> Option<String> {
        match self.expand(template) {
            Expansion::Text(text) => return Some(text),
            // Flux has yet to fill something in.
            Expansion::Fails(failure) if template[failure.action.clone()].contains("${") => {}
            Expansion::Fails(failure) if !self.has_failed => {
                self.has_failed = true;
                let fault = ApplicationFault::new(
                    self.place_of(&template[failure.action], span),
                    failure.message,
                    failure.help.unwrap_or_default(),
                );
                self.expander.fail_for(self.element, &fault);
            }
            Expansion::Fails(_) | Expansion::Unknown => {}
        }
        None
    }

    /// The action within a block of several lines, if it is written there just once.
    fn place_of(&self, action: &str, value: Span) -> Span {
        let source = &self.expander.object.source;
        let written = source.slice(value);
        let mut found = written.match_indices(action);
        match (found.next(), found.next()) {
            (Some((at, _)), None) if !source.is_rendered && written.contains('\n') => {
                let start = value.start as usize + at;
                Span::new(start, start + action.len())
            }
            _ => value,
        }
    }
}

/// Whether any template below `spec` changes the map of parameters, with `set` or `merge`.
pub fn changes_parameters(spec: &Node) -> bool {
    static CHANGE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\b(set|merge|mergeOverwrite)\s+(\.|\$[\s.])"));
    let mut changes = false;
    spec.walk(&mut |node| changes |= node.text().contains("{{") && CHANGE.is_match(node.text()));
    changes
}

/// As valyala/fasttemplate: a tag that names no string stays as it is.
fn expand_plain(template: &str, element: &Element, budget: &StepBudget) -> Expansion {
    let has_tag = |line: &str| line.split_once("{{").is_some_and(|it| it.1.contains("}}"));
    if !template.split('\n').any(has_tag) {
        return Expansion::Text(template.to_owned());
    }
    let mut text = String::new();
    let mut rest = template;
    while let Some((before, inside)) = rest.split_once("{{") {
        let Some((tag, after)) = inside.split_once("}}") else {
            let start = template.len() - inside.len() - 2;
            return Expansion::Fails(TemplateFailure {
                message: "a `{{` is not closed".to_owned(),
                help: Some("end it with `}}`".to_owned()),
                action: start..start + 2,
            });
        };
        let name = tag.trim();
        // No generator has such a parameter. It is meant for Helm, or for an alert.
        let is_foreign = name.contains([' ', '$']) || name.starts_with('.');
        let replacement = match element.get(name) {
            Some(TemplateValue::Text(value)) => value,
            Some(TemplateValue::Unknown) if !is_foreign => STAND_IN,
            _ => &rest[before.len()..rest.len() - after.len()],
        };
        if !budget.spend_on_text(before) || !budget.spend_on_text(replacement) {
            return Expansion::Unknown;
        }
        text.extend([before, replacement]);
        rest = after;
    }
    budget.spend_on_text(rest);
    Expansion::Text(text + rest)
}
