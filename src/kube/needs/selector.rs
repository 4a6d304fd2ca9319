//! Label selectors.
//!
//! Follows Kubernetes' `staging/src/k8s.io/apimachinery/pkg/labels/selector.go`.

use crate::yaml::Node;

/// Whether a `LabelSelector` matches. An absent or empty one matches everything.
pub fn selects<'a>(selector: &Node, label: impl Fn(&str) -> Option<&'a str>) -> bool {
    selector["matchLabels"]
        .entries()
        .iter()
        .all(|entry| label(&entry.key) == Some(entry.value.text()))
        && selector["matchExpressions"]
            .items()
            .iter()
            .all(|expression| holds(expression, label(expression["key"].text())))
}

/// True if an item of `matchExpressions` accepts `value`, which is that of the label that it names.
fn holds(expression: &Node, value: Option<&str>) -> bool {
    let is_listed = value.is_some_and(|value| {
        expression["values"]
            .items()
            .iter()
            .any(|item| item.text() == value)
    });
    match expression["operator"].text() {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => value.is_some(),
        "DoesNotExist" => value.is_none(),
        _ => false,
    }
}

/// Whether a Service's plain selector matches. An empty one matches nothing.
pub fn matches_labels(selector: &Node, labels: &Node) -> bool {
    !selector.entries().is_empty()
        && selector
            .entries()
            .iter()
            .all(|entry| labels[&entry.key] == entry.value)
}
