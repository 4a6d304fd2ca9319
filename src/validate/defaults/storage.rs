//! Volumes, claims and their classes.
//!
//! Follows Kubernetes' `pkg/apis/core/v1/defaults.go` and `pkg/apis/storage/v1/defaults.go`, and
//! `NormalizeDataSources` in `pkg/api/persistentvolumeclaim/util.go`.

use super::{default, default_from};
use crate::yaml::Node;

pub fn fill(go_struct: &str, value: &mut Node) {
    match go_struct {
        "PersistentVolumeSpec" => {
            default(
                value,
                [
                    ("persistentVolumeReclaimPolicy", "Retain".into()),
                    ("volumeMode", "Filesystem".into()),
                ],
            );
        }
        "PersistentVolumeClaim" => default(
            value.or_insert_mapping("status"),
            [("phase", "Pending".into())],
        ),
        "PersistentVolumeClaimSpec" => default(value, [("volumeMode", "Filesystem".into())]),
        "ISCSIVolumeSource" | "ISCSIPersistentVolumeSource" => {
            default(value, [("iscsiInterface", "default".into())]);
        }
        "RBDVolumeSource" | "RBDPersistentVolumeSource" => {
            default(
                value,
                [
                    ("pool", "rbd".into()),
                    ("user", "admin".into()),
                    ("keyring", "/etc/ceph/keyring".into()),
                ],
            );
        }
        "AzureDiskVolumeSource" => {
            default(
                value,
                [
                    ("cachingMode", "ReadWrite".into()),
                    ("kind", "Shared".into()),
                    ("fsType", "ext4".into()),
                ],
            );
        }
        "ScaleIOVolumeSource" | "ScaleIOPersistentVolumeSource" => {
            default(
                value,
                [
                    ("storageMode", "ThinProvisioned".into()),
                    ("fsType", "xfs".into()),
                ],
            );
        }
        "StorageClass" => {
            default(
                value,
                [
                    ("reclaimPolicy", "Delete".into()),
                    ("volumeBindingMode", "Immediate".into()),
                ],
            );
        }
        "CSIDriver" => default(
            value.or_insert_mapping("spec"),
            [
                ("attachRequired", true.into()),
                ("podInfoOnMount", false.into()),
                ("storageCapacity", false.into()),
                ("requiresRepublish", false.into()),
                ("fsGroupPolicy", "ReadWriteOnceWithFSType".into()),
                (
                    "volumeLifecycleModes",
                    vec![Node::unwritten("Persistent")].into(),
                ),
            ],
        ),
        _ => {}
    }
}

/// Makes the two fields for a claim's data source agree. That is done for a claim, and not for a
/// template of one.
pub fn normalise_data_source(claim: &mut Node) {
    let spec = claim.or_insert_mapping("spec");
    let source = (
        spec["dataSource"]["apiGroup"].text(),
        spec["dataSource"]["kind"].text(),
    );
    let is_supported = matches!(
        source,
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    if !is_supported && spec.get("dataSourceRef").is_none() {
        spec.remove("dataSource");
    }
    default_from(spec, "dataSourceRef", "dataSource");
    if spec["dataSourceRef"].get("namespace").is_none() {
        default_from(spec, "dataSource", "dataSourceRef");
    }
}
