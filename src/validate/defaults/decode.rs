//! Drops from a manifest what its Go type cannot hold, so that two spellings of one value become
//! equal.
//!
//! Go tells an absent field from a zero one only where the field is a pointer, and the schemas do
//! not say which are. A pointer that is missing from the lists here makes `false` equal to absent:
//! a change is then missed, and none is made up.

use crate::kube::formats::quantity;
use crate::validate::schema::SchemaShape;
use crate::yaml::{Entry, Node, Value};

/// The structs in which every scalar is a pointer.
const STRUCTS_OF_POINTERS: [&str; 5] = [
    "SecurityContext",
    "PodSecurityContext",
    "JobSpec",
    "CSIDriverSpec",
    "CSIVolumeSource",
];

/// Scalars that are pointers wherever a zero is a valid value for them.
const POINTERS: [&str; 17] = [
    "allocateLoadBalancerNodePorts",
    "automountServiceAccountToken",
    "defaultMode",
    "enableServiceLinks",
    "hostUsers",
    "maxSurge",
    "maxUnavailable",
    "mode",
    "optional",
    "replicas",
    "revisionHistoryLimit",
    "setHostnameAsFQDN",
    "shareProcessNamespace",
    "successfulJobsHistoryLimit",
    "failedJobsHistoryLimit",
    "terminationGracePeriodSeconds",
    "tolerationSeconds",
];

/// The fields that hold a struct by value, so that `{}` is the same as none. Most structs are held
/// by a pointer.
const STRUCTS_BY_VALUE: [&str; 9] = [
    "devices",
    "metadata",
    "podAffinityTerm",
    "preference",
    "resources",
    "source",
    "spec",
    "status",
    "template",
];

pub fn decode(written: &Node, shape: SchemaShape) -> Node {
    let value = match &written.value {
        Value::Mapping(entries) if shape.go_struct().is_some() || shape.is_map() => Value::Mapping(
            entries
                .iter()
                .filter_map(|entry| member(entry, shape))
                .collect(),
        ),
        Value::Sequence(items) => Value::Sequence(
            items
                .iter()
                .map(|item| decode(item, shape.item()))
                .collect(),
        ),
        other => other.clone(),
    };
    Node {
        span: written.span,
        value,
    }
}

fn member(entry: &Entry, parent: SchemaShape) -> Option<Entry> {
    let shape = parent.field(&entry.key);
    let value = decode(&entry.value, shape);
    let is_dropped = value.is_null()
        || !shape.is_declared()
        || parent
            .go_struct()
            .is_some_and(|holder| is_as_if_absent(holder, &entry.key, &value, shape));
    if is_dropped {
        return None;
    }
    Some(Entry {
        key: entry.key.clone(),
        key_span: entry.key_span,
        value,
    })
}

fn is_as_if_absent(holder: &str, name: &str, value: &Node, shape: SchemaShape) -> bool {
    match &value.value {
        Value::Mapping(entries) => {
            entries.is_empty() && (shape.is_map() || STRUCTS_BY_VALUE.contains(&name))
        }
        Value::Sequence(items) => items.is_empty(),
        Value::String(text) if name == "divisor" => quantity::thousandths(text) == Some(0),
        // On a claim, the empty class asks for a volume with no class, and none asks for the
        // default class.
        Value::String(text) => {
            text.is_empty() && (holder, name) != ("PersistentVolumeClaimSpec", "storageClassName")
        }
        Value::Int(0) | Value::Bool(false) => !is_pointer(holder, name),
        _ => false,
    }
}

fn is_pointer(holder: &str, name: &str) -> bool {
    STRUCTS_OF_POINTERS.contains(&holder) || POINTERS.contains(&name)
}
