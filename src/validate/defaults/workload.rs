//! The kinds that make Pods.
//!
//! Follows Kubernetes' `pkg/apis/apps/v1/defaults.go`, `pkg/apis/batch/v1/defaults.go` and, for a
//! ReplicationController, `pkg/apis/core/v1/defaults.go`.

use super::default;
use crate::base::source::Span;
use crate::yaml::{Node, Value};

pub fn fill(go_struct: &str, spec: &mut Node) {
    match go_struct {
        "DeploymentSpec" => {
            default(
                spec,
                [
                    ("replicas", 1.into()),
                    ("revisionHistoryLimit", 10.into()),
                    ("progressDeadlineSeconds", 600.into()),
                ],
            );
            rolling_update(
                spec.or_insert_mapping("strategy"),
                "25%".into(),
                "25%".into(),
            );
        }
        "DaemonSetSpec" => {
            default(spec, [("revisionHistoryLimit", 10.into())]);
            rolling_update(spec.or_insert_mapping("updateStrategy"), 1.into(), 0.into());
        }
        "StatefulSetSpec" => stateful_set(spec),
        "ReplicaSetSpec" => default(spec, [("replicas", 1.into())]),
        "ReplicationControllerSpec" => {
            default(spec, [("replicas", 1.into())]);
            if let Some(labels) = spec["template"]["metadata"].get("labels") {
                spec.or_insert("selector", labels.moved_to(Span::default()).value);
            }
        }
        // The template of a CronJob gets none of these.
        "Job" => job(spec.or_insert_mapping("spec")),
        "PodFailurePolicyOnPodConditionsPattern" => default(spec, [("status", "True".into())]),
        "CronJobSpec" => default(
            spec,
            [
                ("concurrencyPolicy", "Allow".into()),
                ("suspend", false.into()),
                ("successfulJobsHistoryLimit", 3.into()),
                ("failedJobsHistoryLimit", 1.into()),
            ],
        ),
        _ => {}
    }
}

fn rolling_update(strategy: &mut Node, unavailable: Value, surge: Value) {
    if strategy.or_insert("type", "RollingUpdate").text() == "RollingUpdate" {
        default(
            strategy.or_insert_mapping("rollingUpdate"),
            [("maxUnavailable", unavailable), ("maxSurge", surge)],
        );
    }
}

fn stateful_set(spec: &mut Node) {
    default(
        spec,
        [
            ("replicas", 1.into()),
            ("revisionHistoryLimit", 10.into()),
            ("podManagementPolicy", "OrderedReady".into()),
        ],
    );
    let retention = spec.or_insert_mapping("persistentVolumeClaimRetentionPolicy");
    default(
        retention,
        [
            ("whenDeleted", "Retain".into()),
            ("whenScaled", "Retain".into()),
        ],
    );
    // Unlike a Deployment, it gets a `rollingUpdate` only if it names no type.
    let strategy = spec.or_insert_mapping("updateStrategy");
    if strategy.get("type").is_none() {
        strategy.or_insert_mapping("rollingUpdate");
    }
    if strategy.or_insert("type", "RollingUpdate").text() == "RollingUpdate"
        && let Some(rolling_update) = strategy.get_mut("rollingUpdate")
    {
        default(rolling_update, [("partition", 0.into())]);
    }
    if let Some(claims) = spec.get_mut("volumeClaimTemplates") {
        for claim in claims.items_mut() {
            claim.set("apiVersion", Node::unwritten("v1"));
            claim.set("kind", Node::unwritten("PersistentVolumeClaim"));
        }
    }
}

fn job(spec: &mut Node) {
    if spec.get("parallelism").is_none() {
        default(spec, [("completions", 1.into()), ("parallelism", 1.into())]);
    }
    let backoff_limit = if spec.get("backoffLimitPerIndex").is_some() {
        i32::MAX.into()
    } else {
        6_i64
    };
    let replacement = if spec.get("podFailurePolicy").is_some() {
        "Failed"
    } else {
        "TerminatingOrFailed"
    };
    default(
        spec,
        [
            ("backoffLimit", backoff_limit.into()),
            ("completionMode", "NonIndexed".into()),
            ("suspend", false.into()),
            ("manualSelector", false.into()),
            ("podReplacementPolicy", replacement.into()),
        ],
    );
}

/// Gives a defaulted Job the selector and the labels that it gets when it is created.
///
/// Follows `generateSelector` in Kubernetes' `pkg/registry/batch/job/strategy.go`.
pub fn generate_job_selector(job: &mut Node) {
    const UID_LABEL: &str = "batch.kubernetes.io/controller-uid";
    const UID: &str = "generated";
    let name = job["metadata"]["name"].value.clone();
    let spec = job.or_insert_mapping("spec");
    if spec["manualSelector"].is_true() {
        return;
    }
    let labels = spec
        .or_insert_mapping("template")
        .or_insert_mapping("metadata")
        .or_insert_mapping("labels");
    default(
        labels,
        [
            (UID_LABEL, UID.into()),
            ("controller-uid", UID.into()),
            ("batch.kubernetes.io/job-name", name.clone()),
            ("job-name", name),
        ],
    );
    spec.or_insert_mapping("selector")
        .or_insert_mapping("matchLabels")
        .or_insert(UID_LABEL, UID);
}
