//! The workloads that keep pods running.
//!
//! Follows Kubernetes' `pkg/apis/apps/validation/validation.go`.

use super::field::FieldCursor;
use super::selector::{labels_match, owning_selector, template_labels};
use super::{persistent_volume, pod};
use crate::kube::formats::DNS_LABEL;

/// Follows `ValidateDeploymentSpec`.
pub fn deployment(root: FieldCursor) {
    let spec = root.at("spec");
    replica_set(root);
    spec.none_negative(&["revisionHistoryLimit", "progressDeadlineSeconds"]);
    let ready = spec.at("minReadySeconds");
    let deadline = spec.at("progressDeadlineSeconds");
    if let (Some(seconds), Some(limit)) = (ready.int_or(0), deadline.int_or(600)) {
        deadline.fail_if(
            limit <= seconds,
            format_args!("is {limit}, and must be above minReadySeconds ({seconds})"),
        );
    }
    let strategy = spec.at("strategy");
    let rolling = strategy.at("rollingUpdate");
    match strategy
        .at("type")
        .one_of(&["RollingUpdate", "Recreate"])
        .text_or("RollingUpdate")
    {
        Some("Recreate") => rolling.forbidden("when type is Recreate"),
        Some("RollingUpdate") => {
            let unavailable = rolling.at("maxUnavailable").count_or_percent(100);
            let surge = rolling.at("maxSurge").count_or_percent(i64::MAX);
            rolling.fail_if(
                unavailable == Some(0) && surge == Some(0),
                "cannot have both maxUnavailable and maxSurge at 0",
            );
        }
        _ => {}
    }
}

/// Follows `ValidateReplicaSetSpec`.
pub fn replica_set(root: FieldCursor) {
    let spec = root.at("spec");
    owning_selector(spec);
    keeps_running(spec);
    pod::template(spec.at("template"));
}

/// Follows `ValidateReplicationControllerSpec` in `pkg/apis/core/validation/validation.go`.
pub fn replication_controller(root: FieldCursor) {
    let spec = root.at("spec");
    keeps_running(spec);
    pod::template(spec.at("template"));
    // The selector defaults to the template's labels.
    let selector = spec.at("selector");
    let labels = template_labels(spec);
    selector.fail_if(
        selector.is_empty() && labels.is_empty(),
        "is required when the pod template has no labels",
    );
    labels_match(selector, labels);
}

fn keeps_running(spec: FieldCursor) {
    spec.none_negative(&["replicas", "minReadySeconds"]);
    let pod = spec.at("template").required().at("spec");
    pod.at("restartPolicy").one_of(&["Always"]);
    pod.at("activeDeadlineSeconds")
        .forbidden("in a workload that keeps its pods running");
}

/// Follows `ValidateDaemonSetSpec`.
pub fn daemon_set(root: FieldCursor) {
    let spec = root.at("spec");
    replica_set(root);
    spec.at("revisionHistoryLimit").at_least(0);
    let strategy = spec.at("updateStrategy");
    if strategy
        .at("type")
        .one_of(&["RollingUpdate", "OnDelete"])
        .text_or("RollingUpdate")
        != Some("RollingUpdate")
    {
        return;
    }
    let rolling = strategy.at("rollingUpdate");
    let unavailable = count_or_default(rolling.at("maxUnavailable"), 1);
    let surge = count_or_default(rolling.at("maxSurge"), 0);
    if let (Some(unavailable), Some(surge)) = (unavailable, surge) {
        rolling
            .fail_if(
                (unavailable == 0) == (surge == 0),
                "must have exactly one of maxUnavailable and maxSurge above 0",
            )
            .help("maxUnavailable defaults to 1, and maxSurge to 0");
    }
}

/// Checks a count or a percentage, and returns its number after the server's defaulting.
fn count_or_default(field: FieldCursor, default: i64) -> Option<i64> {
    if field.is_absent() {
        Some(default)
    } else {
        field.count_or_percent(100)
    }
}

/// Follows `ValidateStatefulSetSpec`.
pub fn stateful_set(root: FieldCursor) {
    let spec = root.at("spec");
    owning_selector(spec);
    keeps_running(spec);
    let claims = spec.at("volumeClaimTemplates");
    pod::stateful_template(spec.at("template"), claims);
    for claim in claims.deferred_if(!spec.since(34)).items() {
        claim
            .at("metadata")
            .at("name")
            .required()
            .matches(&DNS_LABEL);
        persistent_volume::claim_spec(claim.at("spec"));
    }
    spec.at("serviceName").gated(33).matches(&DNS_LABEL);
    spec.at("podManagementPolicy")
        .one_of(&["OrderedReady", "Parallel"]);
    spec.at("ordinals").at("start").at_least(0);
    for (_, policy) in spec
        .at("persistentVolumeClaimRetentionPolicy")
        .among(&["whenDeleted", "whenScaled"])
    {
        policy.one_of(&["Retain", "Delete"]);
    }
    let strategy = spec.at("updateStrategy");
    if strategy
        .at("type")
        .one_of(&["RollingUpdate", "OnDelete"])
        .is("OnDelete")
    {
        strategy
            .at("rollingUpdate")
            .forbidden("when type is OnDelete");
    }
    strategy.at("rollingUpdate").at("partition").at_least(0);
}

/// Follows `ValidateControllerRevisionCreate`.
pub fn controller_revision(root: FieldCursor) {
    root.at("data").present();
    root.at("revision").at_least(0);
}
