//! Follows `ValidatePersistentVolumeUpdate` and `ValidatePersistentVolumeClaimUpdate` in
//! Kubernetes' `pkg/apis/core/validation/validation.go`, and
//! `plugin/pkg/admission/storage/persistentvolume/resize/admission.go`.

use super::ClusterFacts;
use crate::validate::update::change::{FieldChange, amount};

const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

/// From this release a claim may shrink again, while it asks for more than its volume has.
const RECOVERS_SINCE: u8 = 32;

pub fn volume(spec: &FieldChange) {
    let mut mutable = vec![
        "accessModes",
        "capacity",
        "claimRef",
        "mountOptions",
        "persistentVolumeReclaimPolicy",
        "storageClassName",
        "volumeAttributesClassName",
    ];
    if spec.old["csi"].get("controllerExpandSecretRef").is_none() {
        mutable.push("csi.controllerExpandSecretRef");
    }
    // A beta label may give way to its successor.
    let mut has_beta_label = false;
    spec.old["nodeAffinity"]
        .walk(&mut |node| has_beta_label |= node.text().contains("beta.kubernetes.io/"));
    if spec.old.get("nodeAffinity").is_none() || has_beta_label {
        mutable.push("nodeAffinity");
    }
    spec.immutable_except(&mutable);
}

/// The claim is taken to be bound, as it is once a Pod has used it. Before that, not even its size
/// may change.
pub fn claim(root: &FieldChange, cluster: &ClusterFacts) {
    let spec = root.at("spec");
    let mut mutable = vec!["resources.requests.storage", "volumeAttributesClassName"];
    let set_later = [
        (
            "storageClassName",
            "a claim keeps its class",
            "it has that class by default, or has none yet",
        ),
        (
            "volumeName",
            "a claim keeps its volume",
            "it is bound to that volume, or to none yet",
        ),
    ];
    let annotation = root.at("metadata.annotations").key(CLASS_ANNOTATION);
    let is_promoted = !annotation.old.is_null() && *annotation.old == spec.new["storageClassName"];
    for (field, reason, doubt) in set_later
        .into_iter()
        .filter(|(field, ..)| spec.old.get(field).is_none())
    {
        mutable.push(field);
        if !is_promoted {
            spec.at(field).refuse_unless(reason, Some(doubt));
        }
    }
    spec.immutable_except(&mutable);
    if !is_promoted {
        annotation.immutable();
    }

    let size = spec.at("resources.requests.storage");
    let (Some(old), Some(new)) = (amount(size.old), amount(size.new)) else {
        return;
    };
    let capacity = amount(&root.old["status"]["capacity"]["storage"]);
    let recovers =
        cluster.version.minor >= RECOVERS_SINCE && capacity.is_some_and(|capacity| new > capacity);
    if new < old && !recovers {
        size.refuse("a claim cannot shrink");
    } else if new > old
        && cluster
            .storage_class
            .is_some_and(|class| !class.root["allowVolumeExpansion"].is_true())
    {
        size.refuse("its StorageClass does not have `allowVolumeExpansion: true`");
    }
}
