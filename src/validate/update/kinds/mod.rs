//! What the API server checks when a built-in object changes. Both objects have their defaults by
//! now.
//!
//! The kinds with only immutable fields are listed here. They follow the `Validate…Update` function
//! of the kind in Kubernetes' `pkg/apis/GROUP/validation/validation.go`. A kind that is not named
//! takes any valid change.

mod crd;
mod job;
mod pod;
mod service;
mod storage;

use super::change::FieldChange;
use crate::kube::manifest::{API_EXTENSIONS, CORE, Object, RBAC};
use crate::kube::target::Version;

/// What else the verdict depends on.
pub struct ClusterFacts<'a> {
    pub version: Version,
    /// For a claim, its StorageClass, if that is known.
    pub storage_class: Option<&'a Object>,
}

pub use crd::dropped_stored_version;
pub use service::drop_fields_of_old_type;

pub fn check(object: &Object, root: &FieldChange, cluster: &ClusterFacts) {
    match (object.group.as_str(), object.kind.as_str()) {
        (CORE, "ConfigMap") => frozen(root, &["data", "binaryData"]),
        (CORE, "Node") => {
            for path in ["spec.podCIDR", "spec.providerID"] {
                let field = root.at(path);
                if !field.old.is_null() {
                    field.immutable();
                }
            }
        }
        (CORE, "PersistentVolume") => storage::volume(&root.at("spec")),
        (CORE, "PersistentVolumeClaim") => storage::claim(root, cluster),
        (CORE, "Pod") => pod::pod(root),
        (CORE, "ResourceQuota") => quota_scopes(&root.at("spec.scopes")),
        (CORE, "Secret") => {
            immutable(root, &["type"]);
            frozen(root, &["data"]);
        }
        (CORE, "Service") => service::service(&root.at("spec")),
        ("apps", "ControllerRevision") => immutable(root, &["data"]),
        ("apps", "DaemonSet" | "Deployment" | "ReplicaSet") => immutable(root, &["spec.selector"]),
        ("apps", "StatefulSet") => {
            immutable(
                root,
                &[
                    "spec.selector",
                    "spec.serviceName",
                    "spec.podManagementPolicy",
                    "spec.volumeClaimTemplates",
                ],
            );
        }
        ("batch", "Job") => job::job(&root.at("spec"), cluster.version),
        (API_EXTENSIONS, "CustomResourceDefinition") => {
            immutable(root, &["spec.scope", "spec.names.kind"]);
        }
        (RBAC, "RoleBinding" | "ClusterRoleBinding") => immutable(root, &["roleRef"]),
        ("certificates.k8s.io", "ClusterTrustBundle") => immutable(root, &["spec.signerName"]),
        ("coordination.k8s.io", "LeaseCandidate") => immutable(root, &["spec.leaseName"]),
        ("discovery.k8s.io", "EndpointSlice") => immutable(root, &["addressType"]),
        ("events.k8s.io", "Event") => {
            immutable(
                root,
                &["regarding", "related", "reason", "note", "type", "action"],
            );
            immutable(root, &["reportingController", "reportingInstance"]);
        }
        ("networking.k8s.io", "IPAddress") => immutable(root, &["spec.parentRef"]),
        ("networking.k8s.io", "IngressClass") => immutable(root, &["spec.controller"]),
        ("networking.k8s.io", "ServiceCIDR") => {
            // A second family may be added.
            let ranges = root.at("spec.cidrs");
            for index in 0..ranges.old.items().len() {
                ranges.index(index).immutable();
            }
        }
        ("node.k8s.io", "RuntimeClass") => immutable(root, &["handler"]),
        ("resource.k8s.io", "ResourceClaim" | "ResourceClaimTemplate") => {
            immutable(root, &["spec"]);
        }
        ("resource.k8s.io", "ResourceSlice") => {
            immutable(root, &["spec.driver", "spec.nodeName", "spec.pool.name"]);
        }
        ("scheduling.k8s.io", "PriorityClass") => immutable(root, &["value", "preemptionPolicy"]),
        ("storage.k8s.io", "CSIDriver") => {
            immutable(root, &["spec.attachRequired", "spec.volumeLifecycleModes"]);
        }
        ("storage.k8s.io", "CSINode") => {
            for driver in root.at("spec.drivers").kept_items() {
                driver.immutable_except(&["allocatable.count"]);
            }
        }
        ("storage.k8s.io", "CSIStorageCapacity") => {
            immutable(root, &["nodeTopology", "storageClassName"]);
        }
        ("storage.k8s.io", "StorageClass") => {
            immutable(
                root,
                &[
                    "provisioner",
                    "parameters",
                    "reclaimPolicy",
                    "volumeBindingMode",
                ],
            );
        }
        ("storage.k8s.io", "VolumeAttachment") => immutable(root, &["spec"]),
        ("storage.k8s.io", "VolumeAttributesClass") => {
            immutable(root, &["driverName", "parameters"]);
        }
        _ => {}
    }
}

/// Refuses any change to the fields at these dotted paths.
fn immutable(root: &FieldChange, paths: &[&str]) {
    for path in paths {
        root.at(path).immutable();
    }
}

/// A ConfigMap or a Secret with `immutable: true`.
fn frozen(root: &FieldChange, data: &[&str]) {
    if root.old["immutable"].is_true() {
        for path in data.iter().chain(&["immutable"]) {
            root.at(path).refuse("the object has `immutable: true`");
        }
    }
}

/// A quota's scopes are compared as a set.
fn quota_scopes(scopes: &FieldChange) {
    let (old, new) = (scopes.old.items(), scopes.new.items());
    if !(old.iter().all(|scope| new.contains(scope)) && new.iter().all(|scope| old.contains(scope)))
    {
        scopes.immutable();
    }
}
