//! The volumes of a pod.
//!
//! Follows Kubernetes' `pkg/apis/core/validation/validation.go`.

use super::env;
use crate::kube::formats::{CSI_DRIVER, DNS_LABEL, DNS_SUBDOMAIN, RELATIVE_PATH, StringFormat};
use crate::validate::kinds::checks::unique;
use crate::validate::kinds::field::FieldCursor;
use crate::validate::kinds::{metadata, persistent_volume, volume_driver};

/// The volume sources that only a pod can have.
const POD_SOURCES: &[&str] = &[
    "configMap",
    "secret",
    "emptyDir",
    "projected",
    "downwardAPI",
    "persistentVolumeClaim",
    "ephemeral",
    "gitRepo",
    "image",
];

const POD_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.labels",
    "metadata.annotations",
    "metadata.uid",
];

const FILE_PATH: StringFormat = StringFormat::new(
    "a path inside the volume",
    |text| RELATIVE_PATH.accepts(text) && !text.starts_with(".."),
    "use a relative path that has no `..` part and does not start with `..`",
);

/// Whether the server keeps the volume. Before 1.35 it drops an image volume entirely.
pub fn is_kept(volume: FieldCursor) -> bool {
    volume.since(35) || !volume.has("image")
}

/// Follows `validateVolumeSource`.
pub fn volume(volume: FieldCursor) {
    let name = volume.at("name").required().matches(&DNS_LABEL);
    // With no source at all it is an emptyDir.
    let Some((kind, source)) = volume_driver::sole_source(volume, POD_SOURCES) else {
        return;
    };
    match kind {
        "configMap" => keyed_files(source, "name"),
        "secret" => keyed_files(source, "secretName"),
        "downwardAPI" => {
            for item in source.list("items") {
                downward_file(item);
            }
        }
        "projected" => projected(source),
        "emptyDir" => {
            source.at("sizeLimit").amount_not_negative();
        }
        "persistentVolumeClaim" => source.requires(&["claimName"]),
        "ephemeral" => claim_template(source.at("volumeClaimTemplate").present()),
        "image" => {
            source
                .at("pullPolicy")
                .one_of(&["Always", "IfNotPresent", "Never"]);
        }
        "gitRepo" => {
            source.at("repository").required();
            source.at("directory").matches(&FILE_PATH);
        }
        "csi" => {
            source.at("driver").required().matches(&CSI_DRIVER);
            if let Some(secret) = source.get("nodePublishSecretRef") {
                secret.at("name").required().matches(&DNS_SUBDOMAIN);
            }
        }
        _ => volume_driver::source(kind, source, name),
    }
    source.with("defaultMode", mode);
}

fn mode(mode: FieldCursor) {
    mode.fail_if(
        mode.int().is_some_and(|bits| !(0..=0o777).contains(&bits)),
        "must be from 0 to 0777 (511 in decimal)",
    )
    .help("a mode is read as octal only with a leading zero, as in 0644; in JSON write 420");
}

fn file(file: FieldCursor) {
    file.at("path").required().matches(&FILE_PATH);
    file.with("mode", mode);
}

fn keyed_files<'a>(source: FieldCursor<'a>, name_key: &'a str) {
    source.at(name_key).required();
    for item in source.list("items") {
        item.at("key").required();
        file(item);
    }
}

fn downward_file(item: FieldCursor) {
    file(item);
    item.exactly_one_of(&["fieldRef", "resourceFieldRef"]);
    item.with("fieldRef", |reference| {
        env::field_ref(reference, POD_FIELDS);
    });
    item.with("resourceFieldRef", |reference| {
        reference.at("containerName").required();
        env::resource_field_ref(reference);
    });
}

/// Follows `validateProjectedVolumeSource`.
fn projected(projected: FieldCursor) {
    const WITH_ITEMS: &[&str] = &["configMap", "secret", "downwardAPI"];
    for source in projected.list("sources") {
        source.at_most_one_of(&["configMap", "secret", "downwardAPI", "serviceAccountToken"]);
        for (_, files) in source.among(&["configMap", "secret"]) {
            keyed_files(files, "name");
        }
        for item in source.at("downwardAPI").list("items") {
            downward_file(item);
        }
        source.with("serviceAccountToken", |token| {
            token.at("expirationSeconds").between(600, 1 << 32);
            token.at("path").required().matches(&FILE_PATH);
        });
    }
    let sources = projected
        .list("sources")
        .flat_map(|source| source.among(WITH_ITEMS));
    unique(
        sources
            .flat_map(|(_, source)| source.list("items"))
            .map(|item| item.at("path")),
    );
}

/// Follows `ValidatePersistentVolumeClaimTemplate`.
fn claim_template(template: FieldCursor) {
    metadata::of_claim_template(template.at("metadata"));
    persistent_volume::claim_spec(template.at("spec").only_if(template.is_set()));
}
