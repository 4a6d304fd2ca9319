//! Where a pod may run: affinity, tolerations and spread.
//!
//! Follows Kubernetes' `pkg/apis/core/validation/validation.go`.

use crate::kube::formats::{DNS_LABEL, LABEL_VALUE, QUALIFIED_NAME};
use crate::validate::kinds::checks::unique_by;
use crate::validate::kinds::field::FieldCursor;
use crate::validate::kinds::metadata;
use crate::validate::kinds::selector::{label_selector, node_selector, node_selector_term};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
pub const TAINT_EFFECTS: &[&str] = &["NoSchedule", "PreferNoSchedule", "NoExecute"];
pub const PREEMPTION_POLICIES: &[&str] = &["PreemptLowerPriority", "Never"];

pub fn pod(spec: FieldCursor) {
    spec.with("nodeSelector", metadata::labels);
    spec.with("affinity", affinity);
    for item in spec.list("tolerations") {
        toleration(item);
    }
    spec.with("topologySpreadConstraints", spread_constraints);
    spec.at("preemptionPolicy")
        .not_empty()
        .one_of(PREEMPTION_POLICIES);
    for gate in spec.at("schedulingGates").distinct_by("name").items() {
        gate.at("name").required().matches(&QUALIFIED_NAME);
    }
}

/// Follows `validateAffinity`.
fn affinity(affinity: FieldCursor) {
    affinity.at("nodeAffinity").with(REQUIRED, node_selector);
    for preference in affinity.at("nodeAffinity").list(PREFERRED) {
        preference.at("weight").required().between(1, 100);
        node_selector_term(preference.at("preference"));
    }
    for (_, rules) in affinity.among(&["podAffinity", "podAntiAffinity"]) {
        for term in rules.list(REQUIRED) {
            pod_affinity_term(term);
        }
        for preference in rules.list(PREFERRED) {
            preference.at("weight").required().between(1, 100);
            pod_affinity_term(preference.at("podAffinityTerm"));
        }
    }
}

/// Follows `validatePodAffinityTerm`.
fn pod_affinity_term(term: FieldCursor) {
    term.with("labelSelector", label_selector);
    term.with("namespaceSelector", label_selector);
    term.at("namespaces").all_match(&DNS_LABEL);
    term.at("topologyKey").required().matches(&QUALIFIED_NAME);
    let same = term.at("matchLabelKeys").gated(31);
    let different = term.at("mismatchLabelKeys").gated(31);
    label_keys(same, term);
    label_keys(different, term);
    for key in same.items() {
        key.fail_if(
            key.non_empty_text()
                .is_some_and(|key| different.contains(key)),
            "is in mismatchLabelKeys too",
        );
    }
}

fn label_keys(keys: FieldCursor, owner: FieldCursor) {
    keys.all_match(&QUALIFIED_NAME);
    if !owner.has("labelSelector") {
        keys.must_be_empty("without a labelSelector");
    }
}

/// Follows `ValidateTolerations`.
pub fn toleration(toleration: FieldCursor) {
    let key = toleration.at("key").matches(&QUALIFIED_NAME);
    let operator = toleration.at("operator").one_of(&["Equal", "Exists"]);
    let effect = toleration.at("effect").one_of(TAINT_EFFECTS);
    match operator.text_or("Equal") {
        Some("Exists") => toleration
            .at("value")
            .must_be_empty("when operator is Exists"),
        Some("Equal") => {
            operator.fail_if(key.is_empty(), "must be Exists when there is no key");
            toleration.at("value").matches(&LABEL_VALUE);
        }
        _ => {}
    }
    let is_timed = toleration.has("tolerationSeconds");
    effect.fail_if(
        is_timed && effect.is_not("NoExecute"),
        "must be NoExecute when tolerationSeconds is set",
    );
}

/// Follows `validateTopologySpreadConstraints`.
fn spread_constraints(constraints: FieldCursor) {
    for constraint in constraints.items() {
        constraint.at("maxSkew").required().at_least(1);
        constraint.at("topologyKey").required();
        let action = constraint
            .at("whenUnsatisfiable")
            .required_one_of(&["DoNotSchedule", "ScheduleAnyway"]);
        let domains = constraint.at("minDomains").at_least(1);
        domains
            .only_if(action.is("ScheduleAnyway"))
            .forbidden("when whenUnsatisfiable is ScheduleAnyway");
        for (_, policy) in constraint.among(&["nodeAffinityPolicy", "nodeTaintsPolicy"]) {
            policy.not_empty().one_of(&["Honor", "Ignore"]);
        }
        constraint.with("labelSelector", label_selector);
        label_keys(constraint.at("matchLabelKeys"), constraint);
        for key in constraint
            .list("matchLabelKeys")
            .filter(|key| !key.since(34))
        {
            let is_selected = key
                .non_empty_text()
                .is_some_and(|key| selects_on(constraint.at("labelSelector"), key));
            key.fail_if(is_selected, "is a key of labelSelector too");
        }
    }
    let keyed = constraints.items().filter_map(|item| {
        Some((
            (
                item.at("topologyKey").non_empty_text()?,
                item.at("whenUnsatisfiable").non_empty_text()?,
            ),
            item,
        ))
    });
    unique_by(keyed, "topologyKey and whenUnsatisfiable");
}

fn selects_on(selector: FieldCursor, key: &str) -> bool {
    selector.at("matchLabels").has_key(key)
        || selector.at("matchExpressions").find("key", key).is_some()
}
