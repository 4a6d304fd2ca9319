//! The selector of a generator, which sees the parameters flattened and as text, and that of the
//! clusters generator, which sees labels.
//!
//! Follows `selector.go` in Argo CD's `applicationset/utils`, and `flattenParameters` in
//! `applicationset/generators/generator_spec_processor.go`.

use super::element::{Certainty, Element};
use super::expander::Expander;
use crate::kube::formats::QUALIFIED_NAME;
use crate::owners::has_unknown_part;
use crate::owners::template::{Dict, TemplateValue};
use crate::yaml::Node;

/// One item of `matchLabels` or of `matchExpressions`.
struct SelectorTerm<'a> {
    key: &'a str,
    operator: &'a str,
    values: &'a [Node],
    place: &'a Node,
}

pub struct ParameterSelector<'a>(Vec<SelectorTerm<'a>>);

impl<'a> ParameterSelector<'a> {
    /// None if Argo CD refuses it, which is reported.
    pub fn read(selector: &'a Node, expander: &mut Expander) -> Option<Self> {
        let mut terms = Vec::new();
        for entry in selector["matchLabels"].entries() {
            terms.push(SelectorTerm {
                key: &entry.key,
                operator: "In",
                values: std::slice::from_ref(&entry.value),
                place: &entry.value,
            });
        }
        for expression in selector["matchExpressions"].items() {
            terms.push(SelectorTerm {
                key: expression["key"].text(),
                operator: expression["operator"].text(),
                values: expression["values"].items(),
                place: expression,
            });
        }
        for term in &terms {
            if let Some(help) = term.fault() {
                expander.fail(
                    term.place.span,
                    "this term of a selector is not valid",
                    &help,
                );
                return None;
            }
        }
        Some(Self(terms))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The values that whatever it selects must have.
    pub fn required(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|term| match term.values {
            [value] if term.operator == "In" => Some((term.key, value.as_str()?)),
            _ => None,
        })
    }

    /// None if that depends on an unknown value.
    pub fn selects(&self, get: impl Fn(&str) -> Option<TemplateValue>) -> Option<bool> {
        let mut verdict = Some(true);
        for term in &self.0 {
            match term.holds(get(term.key).as_ref()) {
                Some(false) => return Some(false),
                Some(true) => {}
                None => verdict = None,
            }
        }
        verdict
    }

    pub fn filter(&self, elements: Vec<Element>, expander: &Expander) -> Vec<Element> {
        if self.is_empty() {
            return elements;
        }
        let mut kept = Vec::new();
        for element in elements {
            let whole = TemplateValue::from(element.parameters.clone());
            if !expander.budget.spend_on_value(&whole) || !expander.budget.spend(self.0.len()) {
                break;
            }
            match self.selects(|key| flat_value(&element, key)) {
                Some(true) => kept.push(element),
                Some(false) => {}
                None => kept.push(element.at_most(Certainty::Doubtful)),
            }
        }
        kept
    }
}

impl SelectorTerm<'_> {
    /// How to put it right, if it is not valid.
    fn fault(&self) -> Option<String> {
        if !has_unknown_part(self.key) && !QUALIFIED_NAME.accepts(self.key) {
            return Some(format!("its key {}", QUALIFIED_NAME.problem(self.key)));
        }
        match (self.operator, self.values.is_empty()) {
            ("In" | "NotIn", false) | ("Exists" | "DoesNotExist", true) => None,
            ("In" | "NotIn", true) => Some("give it at least one value".to_owned()),
            ("Exists" | "DoesNotExist", false) => Some("remove its `values`".to_owned()),
            (operator, _) if has_unknown_part(operator) => None,
            _ => Some("its operator must be In, NotIn, Exists or DoesNotExist".to_owned()),
        }
    }

    fn holds(&self, value: Option<&TemplateValue>) -> Option<bool> {
        if has_unknown_part(self.key) || value == Some(&TemplateValue::Unknown) {
            return None;
        }
        match self.operator {
            "Exists" => Some(value.is_some()),
            "DoesNotExist" => Some(value.is_none()),
            "In" => self.lists(value),
            "NotIn" => Some(!self.lists(value)?),
            _ => None,
        }
    }

    fn lists(&self, value: Option<&TemplateValue>) -> Option<bool> {
        let Some(value) = value else {
            return Some(false);
        };
        let text = value.printed();
        let mut is_listed = Some(false);
        for listed in self.values {
            let listed = TemplateValue::of_node(listed).printed();
            if has_unknown_part(&text) || has_unknown_part(&listed) {
                is_listed = None;
            } else if listed == text {
                return Some(true);
            }
        }
        is_listed
    }
}

fn flat_value(element: &Element, key: &str) -> Option<TemplateValue> {
    let found = leaf_in(&element.parameters, key).or_else(|| {
        element
            .get(key)
            .filter(|value| **value == TemplateValue::Unknown)
    });
    found.map(|value| element.revealed(value))
}

/// The scalar whose keys, joined by dots, are `path`. A key may have dots of its own.
fn leaf_in<'a>(dict: &'a Dict, path: &str) -> Option<&'a TemplateValue> {
    for (key, value) in &dict.entries {
        if let Some(rest) = path.strip_prefix(key.as_str())
            && let Some(found) = leaf_below(value, rest)
        {
            return Some(found);
        }
    }
    if dict.is_open {
        Some(&TemplateValue::Unknown)
    } else {
        None
    }
}

/// `rest` is empty, or starts with a dot if it goes on below the value.
fn leaf_below<'a>(value: &'a TemplateValue, rest: &str) -> Option<&'a TemplateValue> {
    match (value, rest.strip_prefix('.')) {
        (TemplateValue::Map(dict), Some(path)) => leaf_in(dict, path),
        (TemplateValue::List(items), Some(path)) => {
            let (position, rest) = path.split_at(path.find('.').unwrap_or(path.len()));
            leaf_below(items.get(position.parse::<usize>().ok()?)?, rest)
        }
        (TemplateValue::Map(_) | TemplateValue::List(_), None) => None,
        (TemplateValue::Unknown, Some(_)) => Some(value),
        _ if rest.is_empty() => Some(value),
        _ => None,
    }
}
