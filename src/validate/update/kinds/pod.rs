//! Follows `ValidatePodUpdate` in Kubernetes' `pkg/apis/core/validation/validation.go`.

use crate::validate::update::change::Change;
use crate::yaml::Node;

/// These may change, or have rules of their own below.
const MUTABLE: [&str; 5] =
    ["containers[].image", "initContainers[].image", "activeDeadlineSeconds", "tolerations", "schedulingGates"];

const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";

pub fn pod(root: &Change) {
    let spec = root.at("spec");
    let mut mutable = MUTABLE.to_vec();
    // The server sets these from the PriorityClass and the RuntimeClass.
    mutable.extend(["priority", "overhead"].iter().filter(|field| spec.old.get(field).is_none()));
    mutable.extend(["preemptionPolicy"].iter().filter(|field| spec.old.get(field).is_none()));
    if spec.old.get("schedulingGates").is_some() {
        mutable.extend(["nodeSelector", "affinity.nodeAffinity"]);
        for label in spec.old["nodeSelector"].entries() {
            spec.at("nodeSelector").key(&label.key).refuse("a Pod's node selector may only gain labels");
        }
    }
    spec.immutable_except(&mutable);

    let deadline = spec.at("activeDeadlineSeconds");
    if deadline.old.as_int().is_some_and(|old| deadline.new.as_int().is_none_or(|new| new > old)) {
        deadline.refuse("a Pod's deadline may only get shorter");
    }
    let tolerations = spec.at("tolerations");
    let is_kept = |old: &Node| {
        let is_same = |new: &Node| ["key", "operator", "value", "effect"].iter().all(|field| old[field] == new[field]);
        tolerations.new.items().iter().any(is_same)
    };
    if !tolerations.old.items().iter().all(is_kept) {
        tolerations.refuse("a Pod must keep every toleration that it has");
    }
    let gates = spec.at("schedulingGates");
    if !gates.new.items().iter().all(|gate| gates.old.items().contains(gate)) {
        gates.refuse("a Pod's scheduling gates may only be removed");
    }
    let annotations = root.at("metadata.annotations");
    for entry in annotations.old.entries().iter().filter(|entry| entry.key.starts_with(APP_ARMOR)) {
        annotations.key(&entry.key).immutable();
    }
}
