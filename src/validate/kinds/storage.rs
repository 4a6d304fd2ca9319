//! The kinds of `storage.k8s.io`.
//!
//! Follows Kubernetes' `pkg/apis/storage/validation/validation.go`.

use super::checks::unique_by;
use super::field::FieldCursor;
use super::selector::label_selector;
use crate::kube::formats::{CSI_DRIVER, DNS_SUBDOMAIN, QUALIFIED_ANY_CASE, QUALIFIED_NAME};

/// Follows `ValidateStorageClass`.
pub fn storage_class(root: FieldCursor) {
    root.at("provisioner")
        .required()
        .matches(&QUALIFIED_ANY_CASE);
    parameters(root.at("parameters"));
    root.at("reclaimPolicy").one_of(&["Delete", "Retain"]);
    root.at("volumeBindingMode")
        .not_empty()
        .one_of(&["Immediate", "WaitForFirstConsumer"]);
    let terms = root.at("allowedTopologies");
    for (index, term) in terms.items().enumerate() {
        for expression in term
            .at("matchLabelExpressions")
            .required()
            .distinct_by("key")
            .items()
        {
            expression.at("key").required().matches(&QUALIFIED_NAME);
            expression.at("values").required().distinct();
        }
        term.fail_if(
            terms.node().is_some_and(|list| {
                list.items()[..index]
                    .iter()
                    .take(100)
                    .any(|earlier| Some(earlier) == term.node())
            }),
            "repeats an earlier term",
        );
    }
}

fn parameters(parameters: FieldCursor) {
    let mut count = 0;
    let mut bytes = 0;
    for (key, value) in parameters.entries() {
        value.fail_if(key.is_empty(), "has an empty key");
        count += 1;
        bytes += key.len() + value.text().map_or(0, str::len);
    }
    parameters.fail_if(
        count > 512 || bytes > 256 * 1024,
        "must fit in 512 entries and 256 KiB",
    );
}

/// Follows `ValidateVolumeAttributesClass`.
pub fn volume_attributes_class(root: FieldCursor) {
    root.at("driverName")
        .required()
        .matches(&QUALIFIED_ANY_CASE);
    parameters(root.at("parameters").required());
}

/// Follows `ValidateCSIDriver`.
pub fn csi_driver(root: FieldCursor) {
    let spec = root.at("spec");
    spec.at("fsGroupPolicy")
        .not_empty()
        .one_of(&["ReadWriteOnceWithFSType", "File", "None"]);
    spec.at("volumeLifecycleModes")
        .all_one_of(&["Persistent", "Ephemeral"]);
    spec.at("nodeAllocatableUpdatePeriodSeconds")
        .gated(35)
        .at_least(10);
    let audiences = spec
        .list("tokenRequests")
        .map(|request| request.at("audience"));
    unique_by(
        audiences.filter_map(|audience| Some((audience.text()?, audience))),
        "audience",
    );
    for request in spec.list("tokenRequests") {
        request.at("expirationSeconds").between(600, 1 << 32);
    }
}

/// Follows `ValidateCSINode`.
pub fn csi_node(root: FieldCursor) {
    for driver in root.at("spec").at("drivers").distinct_by("name").items() {
        driver.at("name").required().matches(&CSI_DRIVER);
        driver.at("nodeID").required().max_bytes(256);
        driver.at("allocatable").at("count").at_least(0);
        driver
            .at("topologyKeys")
            .all_match(&QUALIFIED_NAME)
            .distinct();
    }
}

/// Follows `ValidateCSIStorageCapacity`.
pub fn csi_storage_capacity(root: FieldCursor) {
    root.at("storageClassName")
        .required()
        .matches(&DNS_SUBDOMAIN);
    root.with("nodeTopology", label_selector);
    root.at("capacity").amount_not_negative();
}

/// Follows `ValidateVolumeAttachment`.
pub fn volume_attachment(root: FieldCursor) {
    let spec = root.at("spec");
    spec.at("attacher").required().matches(&CSI_DRIVER);
    spec.at("nodeName").required().matches(&DNS_SUBDOMAIN);
    spec.at("source")
        .exactly_one_of(&["persistentVolumeName", "inlineVolumeSpec"]);
    spec.at("source")
        .at("persistentVolumeName")
        .not_empty()
        .matches(&DNS_SUBDOMAIN);
}
