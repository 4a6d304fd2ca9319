//! The list generator.
//!
//! Follows Argo CD's `applicationset/generators/list.go`.

use super::{Certainty, Element, Expander, Generator};
use crate::owners::STAND_IN;
use crate::owners::template::{Dict, TemplateValue, from_yaml};
use crate::yaml::Node;

pub fn elements(expander: &mut Expander, generator: Generator) -> Vec<Element> {
    let mut elements = Vec::new();
    for item in generator.spec["elements"].items() {
        expander.budget.spend(1 + item.entries().len());
        if !item.is_mapping() && !item.is_null() {
            let problem = format!("this element is {}", item.type_name());
            expander.fail(item.span, &problem, "make it a mapping of parameters");
            return generator.failed();
        }
        let parameters = if expander.is_go() {
            Dict::of_node(item)
        } else {
            flat_parameters(expander, item)
        };
        elements.push(Element::new(parameters, item.span, "this element"));
    }
    if let Some(text) = generator.spec.get("elementsYaml") {
        elements.extend(parsed_elements(expander, text));
    }
    elements
}

fn flat_parameters(expander: &mut Expander, item: &Node) -> Dict {
    let mut parameters = Dict::default();
    for entry in item.entries() {
        if entry.key != "values" {
            parameters.insert(entry.key.as_str(), string(expander, &entry.value));
        } else if !entry.value.is_mapping() {
            let problem = "the `values` of an element must be a mapping";
            expander.fail(entry.key_span, problem, "give the parameter another name");
            parameters.is_open = true;
        } else {
            for inner in entry.value.entries() {
                let value = string(expander, &inner.value);
                parameters.insert(format!("values.{}", inner.key), value);
            }
        }
    }
    parameters
}

fn string(expander: &mut Expander, value: &Node) -> TemplateValue {
    if let Some(text) = value.as_str() {
        return text.into();
    }
    let problem = format!(
        "this parameter is {}, and a plain template takes only strings",
        value.type_name()
    );
    if value.is_mapping() || value.is_sequence() {
        expander.fail(value.span, &problem, "set `goTemplate: true`");
        return TemplateValue::Unknown;
    }
    expander.fail(value.span, &problem, "put it in quotes");
    value.to_json().to_string().into()
}

/// Their values keep their types and their nesting, also for a plain template.
fn parsed_elements(expander: &mut Expander, written: &Node) -> Vec<Element> {
    let text = written.text();
    expander.budget.spend(text.len());
    let is_element = |item: &Node| item.is_mapping() || item.is_null();
    match from_yaml(text) {
        Ok(list) if list.is_null() || list.is_sequence() && list.items().iter().all(is_element) => {
            let parameters = list.items().iter().map(Dict::of_node);
            parameters
                .map(|it| Element::new(it, written.span, "an element of this list"))
                .collect()
        }
        _ if text.contains(STAND_IN) || text.contains("${") => {
            vec![Element::unknown(written.span, Certainty::Typical)]
        }
        _ => {
            let problem = "its `elementsYaml` is not a list of mappings in YAML";
            let help = "pipe a list through `toJson`, in the second generator of a matrix";
            expander.fail(written.span, problem, help);
            vec![Element::unknown(written.span, Certainty::Doubtful)]
        }
    }
}
