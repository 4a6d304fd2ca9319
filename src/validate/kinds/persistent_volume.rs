//! PersistentVolumes and their claims.
//!
//! Follows Kubernetes' `pkg/apis/core/validation/validation.go`.

use super::field::FieldCursor;
use super::selector::{label_selector, node_selector};
use super::volume_driver;
use crate::kube::formats::{CSI_DRIVER, DNS_LABEL, DNS_SUBDOMAIN, NO_BACKSTEPS};

const CSI_SECRETS: &[&str] = &[
    "controllerPublishSecretRef",
    "controllerExpandSecretRef",
    "nodePublishSecretRef",
    "nodeExpandSecretRef",
];

/// Follows `ValidatePersistentVolume`.
pub fn volume(root: FieldCursor) {
    let spec = root.at("spec");
    shared(spec);
    let capacity = spec.at("capacity");
    capacity.key("storage").present().amount_positive();
    for (_, other) in capacity
        .entries()
        .filter(|(name, _)| *name != "storage" && capacity.has_key("storage"))
    {
        other.fail_key("is not allowed: a volume's only capacity is storage");
    }
    let policy = spec
        .at("persistentVolumeReclaimPolicy")
        .one_of(&["Retain", "Delete", "Recycle"]);
    let is_root = spec
        .at("hostPath")
        .at("path")
        .non_empty_text()
        .is_some_and(|path| {
            path.split('/').all(|part| matches!(part, "" | ".")) && path.starts_with('/')
        });
    policy.fail_if(
        is_root && policy.is("Recycle"),
        "cannot be Recycle for the host's root folder",
    );
    spec.with("nodeAffinity", |affinity| {
        node_selector(affinity.at("required"));
    });
    let class = spec.at("volumeAttributesClassName").gated(34).not_empty();
    class.only_if(!spec.has("csi")).forbidden("without csi");
    source(spec, root.at("metadata").at("name"));
}

fn source<'a>(spec: FieldCursor<'a>, name: FieldCursor<'a>) {
    let Some((kind, source)) = volume_driver::sole_source(spec, &["local"]) else {
        spec.fail_if(spec.is_map(), "names no storage")
            .help("add a source such as csi, nfs, local or hostPath");
        return;
    };
    match kind {
        "local" => {
            source.at("path").required().matches(&NO_BACKSTEPS);
            spec.at("nodeAffinity")
                .fail_if(!spec.has("nodeAffinity"), "is required for a local volume");
        }
        "csi" => {
            source.at("driver").required().matches(&CSI_DRIVER);
            source.at("volumeHandle").required();
            for (_, secret) in source.among(CSI_SECRETS) {
                secret.at("name").required().matches(&DNS_SUBDOMAIN);
                secret.at("namespace").required().matches(&DNS_LABEL);
            }
        }
        "cinder" | "storageos" => {
            source.with("secretRef", |secret| secret.requires(&["namespace"]));
        }
        "iscsi" => source.with("secretRef", |secret| secret.requires(&["name"])),
        _ => {}
    }
    volume_driver::source(kind, source, name);
}

/// What the specs of a volume and of a claim have in common.
fn shared(spec: FieldCursor) {
    let modes = spec.at("accessModes").required();
    modes.all_one_of(&[
        "ReadWriteOnce",
        "ReadOnlyMany",
        "ReadWriteMany",
        "ReadWriteOncePod",
    ]);
    let is_mixed = modes.contains("ReadWriteOncePod")
        && modes.items().any(|mode| mode.is_not("ReadWriteOncePod"));
    modes.fail_if(
        is_mixed,
        "cannot hold ReadWriteOncePod together with other modes",
    );
    spec.at("storageClassName").matches(&DNS_SUBDOMAIN);
    spec.at("volumeAttributesClassName")
        .gated(34)
        .matches(&DNS_SUBDOMAIN);
    spec.at("volumeMode")
        .not_empty()
        .one_of(&["Filesystem", "Block"]);
}

/// Follows `ValidatePersistentVolumeClaim`.
pub fn claim(root: FieldCursor) {
    let spec = root.at("spec");
    let source = spec.at("dataSource");
    // If there is no `dataSourceRef`, the server drops a `dataSource` of a kind that it does not
    // know.
    let is_known = source.at("kind").is("PersistentVolumeClaim") && source.at("apiGroup").is("")
        || source.at("kind").is("VolumeSnapshot")
            && source.at("apiGroup").is("snapshot.storage.k8s.io");
    claim_with_source(spec, source.only_if(is_known || spec.has("dataSourceRef")));
}

/// Follows `ValidatePersistentVolumeClaimSpec`.
pub fn claim_spec(spec: FieldCursor) {
    claim_with_source(spec, spec.at("dataSource"));
}

fn claim_with_source<'a>(spec: FieldCursor<'a>, source: FieldCursor<'a>) {
    shared(spec);
    spec.with("selector", label_selector);
    spec.at("resources")
        .at("requests")
        .key("storage")
        .present()
        .amount_positive();
    let reference = spec.at("dataSourceRef");
    // A reference to another namespace needs a feature gate that is off by default, so the server
    // drops it.
    let reference = reference.only_if(reference.at("namespace").is_empty());
    for origin in [source, reference]
        .into_iter()
        .filter(|origin| origin.is_set())
    {
        origin.requires(&["name", "kind"]);
        if origin.at("apiGroup").matches(&DNS_SUBDOMAIN).is_empty() {
            origin.at("kind").one_of(&["PersistentVolumeClaim"]);
        }
    }
    if source.is_set() && reference.is_set() && sources_differ(source, reference) {
        source
            .fail("must be the same as dataSourceRef")
            .related(reference, "the other source");
    }
}

/// Whether two data sources are known to name different objects.
fn sources_differ(source: FieldCursor, reference: FieldCursor) -> bool {
    ["apiGroup", "kind", "name"].into_iter().any(|key| {
        source
            .at(key)
            .text()
            .zip(reference.at(key).text())
            .is_some_and(|(a, b)| a != b)
    })
}
