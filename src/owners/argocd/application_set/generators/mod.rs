//! Runs a generator of any kind, and then its selector.
//!
//! Follows `Transform` in Argo CD's `applicationset/generators/generator_spec_processor.go`, and
//! `value_interpolation.go` beside it.

mod clusters;
mod git;
mod list;
mod matrix;
mod merge;

use super::MAX_APPLICATIONS;
use super::element::{Certainty, Element};
use super::expander::Expander;
use super::selector::ParameterSelector;
use crate::base::source::Span;
use crate::owners::STAND_IN;
use crate::owners::argocd::ApplicationFault;
use crate::owners::template::{Dict, TemplateValue};
use crate::yaml::{Entry, Node};

/// How many levels may have a matrix or a merge.
const MAX_NESTING: usize = 2;

/// The generators in one item of `generators`, each with its kind as the key.
pub fn within(item: &Node) -> impl Iterator<Item = &Entry> {
    item.entries()
        .iter()
        .filter(|entry| entry.key != "selector" && entry.value.is_mapping())
}

/// A generator, in its place among the others.
#[derive(Clone, Copy)]
struct Generator<'a> {
    spec: &'a Node,
    /// The place of its kind.
    span: Span,
    /// 0 unless it is within a matrix or a merge.
    level: usize,
}

impl Generator<'_> {
    /// What it gives after a fault. Nothing is then said of Applications that are gone or wrong.
    fn failed(self) -> Vec<Element> {
        vec![Element::unknown(self.span, Certainty::Doubtful)]
    }
}

impl Expander<'_> {
    pub fn top_elements(&mut self, generator: &Entry, selector: &Node) -> Vec<Element> {
        self.elements(generator, &generator.value, selector, 0)
    }

    /// `spec` is that of `written`, with the parameters of an earlier generator filled in.
    fn elements(
        &mut self,
        written: &Entry,
        spec: &Node,
        selector: &Node,
        level: usize,
    ) -> Vec<Element> {
        let generator = Generator {
            spec,
            span: written.key_span,
            level,
        };
        let Some(selector) = ParameterSelector::read(selector, self) else {
            return generator.failed();
        };
        if !self.budget.spend(1) {
            return generator.failed();
        }
        let mut elements = match written.key.as_str() {
            "list" => list::elements(self, generator),
            "git" => git::elements(self, generator),
            "clusters" => clusters::elements(self, generator),
            "matrix" | "merge" if level == MAX_NESTING => {
                let problem = "a matrix or a merge can be nested only once";
                self.fail(generator.span, problem, "split the ApplicationSet up");
                generator.failed()
            }
            "matrix" => matrix::elements(self, generator),
            "merge" => merge::elements(self, generator),
            _ => self.unknown_elements(generator),
        };
        self.is_cut_short |= elements.len() > MAX_APPLICATIONS;
        elements.truncate(MAX_APPLICATIONS);
        selector.filter(elements, self)
    }

    /// The elements of one item of a matrix or a merge. The parameters of `earlier` are filled in first.
    fn child_elements(
        &mut self,
        parent: Generator,
        item: &Node,
        earlier: Option<&Element>,
    ) -> Vec<Element> {
        let [child] = within(item).collect::<Vec<_>>()[..] else {
            let problem = "this item must hold exactly one generator";
            self.fail(item.span, problem, "start each generator with a `-`");
            return parent.failed();
        };
        let filled = earlier.map(|earlier| self.fill_generator(&child.value, earlier));
        let spec = filled.as_ref().unwrap_or(&child.value);
        self.elements(child, spec, &item["selector"], parent.level + 1)
    }

    /// For a generator that asks a cluster, a service or another repository.
    fn unknown_elements(&mut self, generator: Generator) -> Vec<Element> {
        let element = Element::unknown(generator.span, Certainty::Typical);
        vec![self.with_values(generator, element)]
    }

    /// Adds the generator's `values`, which may use the element's other parameters.
    fn with_values(&mut self, generator: Generator, mut element: Element) -> Element {
        self.budget.spend(element.parameters.entries.len());
        let mut values = Dict {
            holds_only_text: true,
            ..Dict::default()
        };
        for entry in generator.spec["values"].entries() {
            let text = match entry.value.as_str() {
                Some(_) => self.fill_text(&entry.value, &element),
                None => Some(TemplateValue::of_node(&entry.value).printed()),
            };
            values.insert(entry.key.as_str(), text.as_deref().unwrap_or(STAND_IN));
        }
        if !values.entries.is_empty() {
            self.add_group(&mut element.parameters, "values", values);
        }
        element
    }

    /// Reports it if the controller cannot lay `upper` over `lower`, to give `both`.
    fn require_mergeable(&mut self, lower: &Element, upper: &Element, both: &Element) {
        if let Some(key) = lower.parameters.unmergeable_key(&upper.parameters) {
            let fault = ApplicationFault::new(
                upper.origin.0,
                format!(
                    "the controller crashes as it merges this `{key}` into that of a generator"
                ),
                "give the parameter another name, and choose between the two in the template",
            );
            self.fail_for(both, &fault);
        }
    }

    /// Go templates get a map, and plain ones a parameter `name.key` for each key.
    fn add_group(&self, parameters: &mut Dict, name: &str, group: Dict) {
        if self.is_go() {
            parameters.insert(name, group);
            return;
        }
        for (key, value) in group.entries {
            parameters.insert(format!("{name}.{key}"), value);
        }
    }
}
