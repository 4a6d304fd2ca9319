//! Follows `ValidatePodUpdate` in Kubernetes' `pkg/apis/core/validation/validation.go`.

use crate::validate::update::change::FieldChange;
use crate::yaml::Node;

/// The fields of `spec` that may change, or have rules of their own below.
const MUTABLE: [&str; 5] = [
    "containers[].image",
    "initContainers[].image",
    "activeDeadlineSeconds",
    "tolerations",
    "schedulingGates",
];

const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";

pub fn pod(root: &FieldChange) {
    let spec = root.at("spec");
    let mut mutable = MUTABLE.to_vec();
    // The server sets these from the PriorityClass and the RuntimeClass.
    for field in ["priority", "overhead", "preemptionPolicy"] {
        if spec.old.get(field).is_none() {
            mutable.push(field);
        }
    }
    if spec.old.get("schedulingGates").is_some() {
        mutable.extend(["nodeSelector", "affinity.nodeAffinity"]);
        for label in spec.old["nodeSelector"].entries() {
            spec.at("nodeSelector")
                .key(&label.key)
                .refuse("a Pod's node selector may only gain labels");
        }
    }
    spec.immutable_except(&mutable);

    let deadline = spec.at("activeDeadlineSeconds");
    if deadline
        .old
        .as_int()
        .is_some_and(|old| deadline.new.as_int().is_none_or(|new| new > old))
    {
        deadline.refuse("a Pod's deadline may only get shorter");
    }
    let tolerations = spec.at("tolerations");
    if !tolerations
        .old
        .items()
        .iter()
        .all(|old| has_toleration(tolerations.new, old))
    {
        tolerations.refuse("a Pod must keep every toleration that it has");
    }
    let gates = spec.at("schedulingGates");
    if !gates
        .new
        .items()
        .iter()
        .all(|gate| gates.old.items().contains(gate))
    {
        gates.refuse("a Pod's scheduling gates may only be removed");
    }
    let annotations = root.at("metadata.annotations");
    for entry in annotations
        .old
        .entries()
        .iter()
        .filter(|entry| entry.key.starts_with(APP_ARMOR))
    {
        annotations.key(&entry.key).immutable();
    }
}

/// Whether the list has this toleration, whatever its `tolerationSeconds`.
fn has_toleration(list: &Node, wanted: &Node) -> bool {
    list.items().iter().any(|item| {
        ["key", "operator", "value", "effect"]
            .iter()
            .all(|field| wanted[field] == item[field])
    })
}
