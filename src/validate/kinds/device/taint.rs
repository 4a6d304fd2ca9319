//! The taints of devices, the rules that add them, and tolerations of them.
//!
//! Follows Kubernetes' `pkg/apis/resource/validation/validation.go`.

use super::slice::POOL;
use crate::kube::formats::{CSI_DRIVER, DNS_LABEL, LABEL_VALUE, QUALIFIED_NAME};
use crate::validate::kinds::field::FieldCursor;

/// Follows `ValidateDeviceTaintRule`.
pub fn rule(root: FieldCursor) {
    let selector = root.at("spec").at("deviceSelector");
    for (key, format) in [
        ("driver", &CSI_DRIVER),
        ("pool", &POOL),
        ("device", &DNS_LABEL),
    ] {
        selector.at(key).not_empty().matches(format);
    }
    taint(root.at("spec").at("taint").present());
}

pub(super) fn taint(taint: FieldCursor) {
    taint.at("key").required().matches(&QUALIFIED_NAME);
    taint.at("value").matches(&LABEL_VALUE);
    taint
        .at("effect")
        .required_one_of(&["NoSchedule", "NoExecute", "None"]);
}

/// Unlike a pod's toleration, this may have a value without a key.
/// Follows `validateDeviceToleration`.
pub(super) fn toleration(toleration: FieldCursor) {
    toleration.at("key").matches(&QUALIFIED_NAME);
    let operator = toleration.at("operator").one_of(&["Equal", "Exists"]);
    toleration
        .at("value")
        .only_if(operator.is("Exists"))
        .must_be_empty("when operator is Exists");
    toleration.at("value").matches(&LABEL_VALUE);
}
