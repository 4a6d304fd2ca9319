//! From kubectl 1.31, client-side apply drops the keys whose value is null. The version of kubectl is not known here,
//! so an error that only occurs with the nulls, or only without them, becomes a warning.

use crate::diagnostic::{Diagnostic, Severity};
use crate::kube::manifest::Object;
use crate::yaml::{Entry, Node, Value};

/// The object as a newer kubectl sends it. None where that makes no difference.
pub fn without(object: &Object) -> Option<Object> {
    // Go writes a null `creationTimestamp` into every manifest that it generates.
    let counts = |entry: &Entry| entry.value.is_null() && entry.key != "creationTimestamp";
    let mut has_null = false;
    let sent = object.root.entries().iter().filter(|entry| entry.key != "status");
    for entry in sent {
        has_null |= counts(entry);
        entry.value.walk(&mut |node| has_null |= node.entries().iter().any(counts));
    }
    has_null.then(|| object.with_root(pruned(&object.root)))
}

fn pruned(node: &Node) -> Node {
    let value = match &node.value {
        Value::Sequence(items) => Value::Sequence(items.iter().map(pruned).collect()),
        Value::Mapping(entries) => {
            let kept = entries.iter().filter(|entry| !entry.value.is_null());
            let prune =
                |entry: &Entry| Entry { key: entry.key.clone(), key_span: entry.key_span, value: pruned(&entry.value) };
            Value::Mapping(kept.map(prune).collect())
        }
        scalar => scalar.clone(),
    };
    Node { span: node.span, value }
}

/// Keeps the errors in `found` only if the object fails with either kubectl. `when_pruned` holds the findings for the
/// object without its nulls.
pub fn reconcile(found: &mut Vec<Diagnostic>, mut when_pruned: Vec<Diagnostic>) {
    let is_error = |found: &Diagnostic| found.severity == Severity::Error;
    when_pruned.retain(is_error);
    if !found.iter().any(is_error) {
        found.extend(
            when_pruned.into_iter().map(|error| as_warning(error, "once kubectl 1.31 or later drops the nulls")),
        );
    } else if when_pruned.is_empty() {
        let downgrade = |error| {
            if is_error(&error) { as_warning(error, "unless kubectl 1.31 or later drops the nulls") } else { error }
        };
        *found = std::mem::take(found).into_iter().map(downgrade).collect();
    }
}

fn as_warning(error: Diagnostic, condition: &str) -> Diagnostic {
    Diagnostic { severity: Severity::Warning, message: format!("{}, {condition}", error.message), ..error }
}
