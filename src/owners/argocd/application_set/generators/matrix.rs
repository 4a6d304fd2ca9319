//! The matrix generator: each element of one generator with each of another.
//!
//! Follows Argo CD's `applicationset/generators/matrix.go`.

use std::sync::Arc;

use super::{Element, Expander, Generator, MAX_APPLICATIONS};
use crate::owners::argocd::{ApplicationFault, RegisteredCluster};
use crate::owners::has_unknown_part;
use crate::owners::template::{Dict, TemplateValue};

pub fn elements(expander: &mut Expander, generator: Generator) -> Vec<Element> {
    let [first, second] = generator.spec["generators"].items() else {
        let problem = "a matrix takes exactly two generators";
        expander.fail(
            generator.span,
            problem,
            "for three, put a matrix into the matrix",
        );
        return generator.failed();
    };
    let outer_certainty = expander.certainty;
    let mut elements = Vec::new();
    for own in expander.child_elements(generator, first, None) {
        expander.certainty = outer_certainty.min(own.certainty);
        let earlier = Some(&own).filter(|own| own.has_parameters());
        for other in expander.child_elements(generator, second, earlier) {
            let size = own.parameters.entries.len() + other.parameters.entries.len();
            if expander.budget.spend(size) {
                elements.push(combine(expander, generator, &own, other));
            }
        }
        if elements.len() > MAX_APPLICATIONS || expander.budget.is_spent() {
            break;
        }
    }
    expander.certainty = outer_certainty;
    elements
}

fn combine(
    expander: &mut Expander,
    matrix: Generator,
    first: &Element,
    second: Element,
) -> Element {
    let mut both = second.at_most(first.certainty);
    both.origin.1 = format!("{}, with {}", both.origin.1, first_words(first)).into();
    both.cluster = match (&first.cluster, both.cluster.take()) {
        // A marker could then be about either.
        (Some(one), Some(other)) if *one != other => Some(Arc::new(RegisteredCluster::unknown())),
        (one, other) => other.or(one.clone()),
    };
    if expander.is_go() {
        expander.require_mergeable(&both, first, &both);
        both.parameters.overwrite_with(&first.parameters);
    } else if let Some(key) = unite(&mut both.parameters, &first.parameters) {
        let problem = format!("the generators of this matrix give `{key}` different values");
        let help = "rename one of them; a git generator has `pathParamPrefix` for that";
        expander.fail_for(&both, &ApplicationFault::new(matrix.span, problem, help));
    }
    both
}

/// The message points at the second element, so "this" cannot mean the first.
fn first_words(first: &Element) -> &str {
    if first.origin.1.contains("this ") {
        "an element of the first generator"
    } else {
        &first.origin.1
    }
}

/// Gives the parameters of both as text, and returns a key on which they are sure to differ.
fn unite(parameters: &mut Dict, first: &Dict) -> Option<String> {
    let mut conflict = None;
    parameters.is_open |= first.is_open;
    for value in parameters.entries.values_mut() {
        *value = as_text(value);
    }
    for (key, value) in &first.entries {
        let value = as_text(value);
        if let Some(present) = parameters.entries.get(key)
            && !has_unknown_part(&present.printed())
        {
            if *present != value && !has_unknown_part(&value.printed()) {
                conflict.get_or_insert(key.clone());
            }
        } else {
            parameters.insert(key, value);
        }
    }
    conflict
}

fn as_text(value: &TemplateValue) -> TemplateValue {
    match value {
        TemplateValue::Text(_) | TemplateValue::Unknown => value.clone(),
        _ => value.printed().into(),
    }
}
