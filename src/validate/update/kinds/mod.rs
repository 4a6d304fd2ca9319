//! What the API server checks when a built-in object changes. Both objects have their defaults by now.
//!
//! The kinds with only immutable fields are listed here. They follow the `Validate…Update` function of the kind in
//! Kubernetes' `pkg/apis/GROUP/validation/validation.go`. A kind that is not named takes any valid change.

mod crd;
mod job;
mod pod;
mod service;
mod storage;

use super::change::Change;
use crate::kube::manifest::{API_EXTENSIONS, CORE, Object, RBAC};
use crate::kube::target::Version;

/// What else the verdict depends on.
pub struct Cluster<'a> {
    pub version: Version,
    /// For a claim, its StorageClass, if that is at hand.
    pub storage_class: Option<&'a Object>,
}

pub use crd::dropped_stored_version;

pub fn check(object: &Object, root: &Change, cluster: &Cluster) {
    let immutable = |paths: &[&str]| paths.iter().for_each(|path| root.at(path).immutable());
    match (object.group.as_str(), object.kind.as_str()) {
        (CORE, "ConfigMap") => frozen(root, &["data", "binaryData"]),
        (CORE, "Node") => {
            let fields = ["spec.podCIDR", "spec.providerID"].map(|path| root.at(path));
            fields.iter().filter(|field| !field.old.is_null()).for_each(Change::immutable);
        }
        (CORE, "PersistentVolume") => storage::volume(&root.at("spec")),
        (CORE, "PersistentVolumeClaim") => storage::claim(root, cluster),
        (CORE, "Pod") => pod::pod(root),
        (CORE, "ResourceQuota") => quota_scopes(&root.at("spec.scopes")),
        (CORE, "Secret") => {
            immutable(&["type"]);
            frozen(root, &["data"]);
        }
        (CORE, "Service") => service::service(&root.at("spec")),
        ("apps", "ControllerRevision") => immutable(&["data"]),
        ("apps", "DaemonSet" | "Deployment" | "ReplicaSet") => immutable(&["spec.selector"]),
        ("apps", "StatefulSet") => {
            immutable(&["spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"]);
        }
        ("batch", "Job") => job::job(&root.at("spec"), cluster.version),
        (API_EXTENSIONS, "CustomResourceDefinition") => immutable(&["spec.scope", "spec.names.kind"]),
        (RBAC, "RoleBinding" | "ClusterRoleBinding") => immutable(&["roleRef"]),
        ("certificates.k8s.io", "ClusterTrustBundle") => immutable(&["spec.signerName"]),
        ("coordination.k8s.io", "LeaseCandidate") => immutable(&["spec.leaseName"]),
        ("discovery.k8s.io", "EndpointSlice") => immutable(&["addressType"]),
        ("events.k8s.io", "Event") => {
            immutable(&["regarding", "related", "reason", "note", "type", "action"]);
            immutable(&["reportingController", "reportingInstance"]);
        }
        ("networking.k8s.io", "IPAddress") => immutable(&["spec.parentRef"]),
        ("networking.k8s.io", "IngressClass") => immutable(&["spec.controller"]),
        ("networking.k8s.io", "ServiceCIDR") => {
            // A second family may be added.
            let ranges = root.at("spec.cidrs");
            (0..ranges.old.items().len()).for_each(|index| ranges.index(index).immutable());
        }
        ("node.k8s.io", "RuntimeClass") => immutable(&["handler"]),
        ("resource.k8s.io", "ResourceClaim" | "ResourceClaimTemplate") => immutable(&["spec"]),
        ("resource.k8s.io", "ResourceSlice") => immutable(&["spec.driver", "spec.nodeName", "spec.pool.name"]),
        ("scheduling.k8s.io", "PriorityClass") => immutable(&["value", "preemptionPolicy"]),
        ("storage.k8s.io", "CSIDriver") => immutable(&["spec.attachRequired", "spec.volumeLifecycleModes"]),
        ("storage.k8s.io", "CSINode") => {
            root.at("spec.drivers")
                .kept_items()
                .iter()
                .for_each(|driver| driver.immutable_except(&["allocatable.count"]));
        }
        ("storage.k8s.io", "CSIStorageCapacity") => immutable(&["nodeTopology", "storageClassName"]),
        ("storage.k8s.io", "StorageClass") => {
            immutable(&["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"]);
        }
        ("storage.k8s.io", "VolumeAttachment") => immutable(&["spec"]),
        ("storage.k8s.io", "VolumeAttributesClass") => immutable(&["driverName", "parameters"]),
        _ => {}
    }
}

/// A ConfigMap or a Secret with `immutable: true`.
fn frozen(root: &Change, data: &[&str]) {
    if root.old["immutable"].is_true() {
        data.iter().chain(&["immutable"]).for_each(|path| root.at(path).refuse("the object has `immutable: true`"));
    }
}

/// They are compared as a set.
fn quota_scopes(scopes: &Change) {
    let (old, new) = (scopes.old.items(), scopes.new.items());
    if !(old.iter().all(|scope| new.contains(scope)) && new.iter().all(|scope| old.contains(scope))) {
        scopes.immutable();
    }
}
