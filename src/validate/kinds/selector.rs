//! Selectors of labels and of nodes.
//!
//! Follows k8s.io/apimachinery's `pkg/apis/meta/v1/validation/validation.go`, and Kubernetes'
//! `pkg/apis/core/validation/validation.go`.

use super::field::FieldCursor;
use super::metadata;
use super::report::Quoted;
use crate::kube::formats::{DNS_SUBDOMAIN, LABEL_VALUE, QUALIFIED_NAME};

/// Follows `ValidateLabelSelector`.
pub fn label_selector(selector: FieldCursor) {
    selector.with("matchLabels", metadata::labels);
    for expression in selector.list("matchExpressions") {
        requirement(expression, &["In", "NotIn", "Exists", "DoesNotExist"]);
        label_values(expression);
    }
}

fn label_values(expression: FieldCursor) {
    for value in expression.list("values") {
        value.matches(&LABEL_VALUE);
    }
}

fn requirement(expression: FieldCursor, operators: &[&str]) {
    expression.at("key").required().matches(&QUALIFIED_NAME);
    operator_and_values(expression, operators);
}

pub fn operator_and_values(expression: FieldCursor, operators: &[&str]) {
    let values = expression.at("values");
    match expression
        .at("operator")
        .required_one_of(operators)
        .non_empty_text()
        .filter(|name| operators.contains(name))
    {
        Some(name @ ("In" | "NotIn")) => {
            values.fail_if(
                values.is_empty(),
                format_args!("needs a value when operator is {name}"),
            );
        }
        Some(name @ ("Gt" | "Lt")) => {
            values.fail_if(
                values.is_list() && values.count() != 1,
                format_args!("needs exactly one value when operator is {name}"),
            );
        }
        Some(name) => values.must_be_empty(format_args!("when operator is {name}")),
        None => {}
    }
}

/// Follows `ValidateNodeSelector`.
pub fn node_selector(selector: FieldCursor) {
    for term in selector.at("nodeSelectorTerms").required().items() {
        node_selector_term(term);
        if term.since(33) {
            for expression in term.list("matchExpressions") {
                label_values(expression);
            }
        }
    }
}

/// Follows `ValidateNodeSelectorTerm`.
pub fn node_selector_term(term: FieldCursor) {
    for expression in term.list("matchExpressions") {
        requirement(
            expression,
            &["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"],
        );
    }
    for expression in term.list("matchFields") {
        expression.at("key").required_one_of(&["metadata.name"]);
        expression.at("operator").required_one_of(&["In", "NotIn"]);
        expression
            .at("values")
            .required()
            .max_items(1)
            .all_match(&DNS_SUBDOMAIN);
    }
}

/// A workload's selector must not be empty, and must match the labels of its own pod template.
pub fn owning_selector(spec: FieldCursor) {
    let selector = spec.at("selector").present();
    let is_blank =
        selector.at("matchLabels").is_empty() && selector.at("matchExpressions").is_empty();
    selector
        .fail_if(is_blank, "must not be empty")
        .help("list the template's labels under matchLabels");
    selects_template(selector, spec);
}

pub fn selects_template<'a>(selector: FieldCursor<'a>, spec: FieldCursor<'a>) {
    label_selector(selector);
    let labels = template_labels(spec);
    labels_match(selector.at("matchLabels"), labels);
    if !labels.is_map() {
        return;
    }
    for expression in selector.list("matchExpressions") {
        expression
            .fail_if(
                is_met(expression, labels) == Some(false),
                "is not met by the labels of the pod template",
            )
            .related(labels, "the template's labels");
    }
}

/// The labels of the pod template. They are unknown if the template is missing, so that only that
/// is reported.
pub fn template_labels(spec: FieldCursor) -> FieldCursor {
    spec.at("template")
        .at("metadata")
        .at("labels")
        .only_if(spec.at("template").is_filled())
}

/// Reports the first of `wanted` that `labels` lacks. A malformed label has its own finding.
pub fn labels_match<'a>(wanted: FieldCursor<'a>, labels: FieldCursor<'a>) {
    if !labels.is_map() {
        return;
    }
    for (key, value) in wanted.entries() {
        let label = labels.key(key);
        let (Some(want), Some(have)) = (value.text(), label.text()) else {
            continue;
        };
        let finding = if !labels.has_key(key) {
            value.fail_key("is not among the labels of the pod template")
        } else if want != have && LABEL_VALUE.accepts(have) {
            value.fail(format_args!(
                "is {}, but the pod template's label is {}",
                Quoted(want),
                Quoted(have)
            ))
        } else {
            continue;
        };
        finding
            .related(label, "in the template")
            .help("the selector must match spec.template.metadata.labels");
        return;
    }
}

/// `None` when the expression is malformed.
fn is_met<'a>(expression: FieldCursor<'a>, labels: FieldCursor<'a>) -> Option<bool> {
    let key = expression
        .at("key")
        .non_empty_text()
        .filter(|key| QUALIFIED_NAME.accepts(key))?;
    let values = expression.at("values");
    let exists = labels.has_key(key);
    let listed: Vec<&str> = values
        .items()
        .map(FieldCursor::text)
        .collect::<Option<_>>()?;
    let is_listed = exists && listed.contains(&labels.key(key).text()?);
    match (
        expression.at("operator").non_empty_text()?,
        listed.is_empty(),
    ) {
        ("In", false) => Some(is_listed),
        ("NotIn", false) => Some(!is_listed),
        ("Exists", true) => Some(exists),
        ("DoesNotExist", true) => Some(!exists),
        _ => None,
    }
}
