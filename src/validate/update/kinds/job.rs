//! Follows `ValidateJobSpecUpdate` in Kubernetes' `pkg/apis/batch/validation/validation.go`.

use crate::kube::target::Version;
use crate::validate::update::change::FieldChange;

/// What may change in the template of a suspended Job.
const SCHEDULING: [&str; 6] = [
    "metadata.labels",
    "metadata.annotations",
    "spec.affinity.nodeAffinity",
    "spec.nodeSelector",
    "spec.schedulingGates",
    "spec.tolerations",
];

/// What else may change in that template, from the release that turns on
/// `MutablePodResourcesForSuspendedJobs`.
const RESOURCES: [&str; 2] = [
    "spec.containers[].resources",
    "spec.initContainers[].resources",
];
const RESOURCES_SINCE: u8 = 36;

pub fn job(spec: &FieldChange, version: Version) {
    let mut mutable = Vec::new();
    if spec.old["suspend"].is_true() {
        mutable.extend(SCHEDULING);
        if version.minor >= RESOURCES_SINCE {
            mutable.extend(RESOURCES);
        }
    }
    spec.at("template").immutable_except(&mutable);
    for field in [
        "selector",
        "completionMode",
        "podFailurePolicy",
        "backoffLimitPerIndex",
        "managedBy",
        "successPolicy",
    ] {
        spec.at(field).immutable();
    }
    let completions = spec.at("completions");
    if spec.new["completionMode"].text() != "Indexed" {
        completions.immutable();
    } else if *completions.new != spec.new["parallelism"] {
        completions.refuse("it may only change together with spec.parallelism, to the same number");
    }
}
