//! From kubectl 1.31, client-side apply drops the keys whose value is null. The version of kubectl
//! is not known here, so an error that only occurs with the nulls, or only without them, becomes a
//! warning.

use crate::diagnostic::{Diagnostic, Severity};
use crate::kube::manifest::Object;
use crate::yaml::{Entry, Node, Value};

/// The object as a newer kubectl sends it. None where that makes no difference.
pub fn without(object: &Object) -> Option<Object> {
    let mut has_null = false;
    let sent = object
        .root
        .entries()
        .iter()
        .filter(|entry| entry.key != "status");
    for entry in sent {
        has_null |= is_dropped_null(entry);
        entry
            .value
            .walk(&mut |node| has_null |= node.entries().iter().any(is_dropped_null));
    }
    if has_null {
        Some(object.with_root(pruned(&object.root)))
    } else {
        None
    }
}

fn is_dropped_null(entry: &Entry) -> bool {
    // Go writes a null `creationTimestamp` into every manifest that it generates.
    entry.value.is_null() && entry.key != "creationTimestamp"
}

fn pruned(node: &Node) -> Node {
    let value = match &node.value {
        Value::Sequence(items) => Value::Sequence(items.iter().map(pruned).collect()),
        Value::Mapping(entries) => {
            let kept = entries.iter().filter(|entry| !entry.value.is_null());
            Value::Mapping(kept.map(pruned_entry).collect())
        }
        scalar => scalar.clone(),
    };
    Node {
        span: node.span,
        value,
    }
}

fn pruned_entry(entry: &Entry) -> Entry {
    Entry {
        key: entry.key.clone(),
        key_span: entry.key_span,
        value: pruned(&entry.value),
    }
}

/// Keeps the errors in `found` only if the object fails with either kubectl. `when_pruned` holds
/// the findings for the object without its nulls.
pub fn reconcile(found: &mut Vec<Diagnostic>, mut when_pruned: Vec<Diagnostic>) {
    when_pruned.retain(is_error);
    if !found.iter().any(is_error) {
        for mut error in when_pruned {
            make_warning(&mut error, "once kubectl 1.31 or later drops the nulls");
            found.push(error);
        }
    } else if when_pruned.is_empty() {
        for error in found.iter_mut().filter(|found| is_error(found)) {
            make_warning(error, "unless kubectl 1.31 or later drops the nulls");
        }
    }
}

fn is_error(found: &Diagnostic) -> bool {
    found.severity == Severity::Error
}

fn make_warning(error: &mut Diagnostic, condition: &str) {
    error.severity = Severity::Warning;
    error.message = format!("{}, {condition}", error.message);
}
