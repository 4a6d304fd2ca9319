//! The in-tree storage drivers, which a pod's volume and a PersistentVolume can both name.
//!
//! Follows `validateVolumeSource` and `ValidatePersistentVolumeSpec` in Kubernetes'
//! `pkg/apis/core/validation/validation.go`.

use super::field::FieldCursor;
use crate::kube::formats::{ABSOLUTE_PATH, DNS_LABEL, NO_BACKSTEPS, StringFormat, is_made_of};

const SOURCES: &[&str] = &[
    "hostPath",
    "csi",
    "nfs",
    "awsElasticBlockStore",
    "azureDisk",
    "azureFile",
    "cephfs",
    "cinder",
    "fc",
    "flexVolume",
    "flocker",
    "gcePersistentDisk",
    "glusterfs",
    "iscsi",
    "photonPersistentDisk",
    "portworxVolume",
    "quobyte",
    "rbd",
    "scaleIO",
    "storageos",
    "vsphereVolume",
];

const HOST_PATH_TYPES: &[&str] = &[
    "Directory",
    "DirectoryOrCreate",
    "File",
    "FileOrCreate",
    "Socket",
    "CharDevice",
    "BlockDevice",
];

const ISCSI_NAME: StringFormat = StringFormat::new(
    "a valid iSCSI name",
    is_iscsi_name,
    "write it like iqn.2001-04.com.example:disk, or as `eui.` with 16 characters or `naa.` with 32",
);

const REGISTRY: StringFormat = StringFormat::new(
    "a list of host:port pairs",
    |text| text.split(',').all(is_host_and_port),
    "separate the pairs with commas, and put an IPv6 address in brackets",
);

/// Returns the key and the settings of a volume's source, which is a driver or one of `others`.
/// Reports a second source.
pub fn sole_source<'a>(
    volume: FieldCursor<'a>,
    others: &[&str],
) -> Option<(&'a str, FieldCursor<'a>)> {
    let mut sources = volume.among(others).chain(volume.among(SOURCES));
    let (kind, source) = sources.next()?;
    if let Some((_, second)) = sources.next() {
        second.forbidden(format_args!(
            "together with {kind}: a volume has one source"
        ));
    }
    Some((kind, source))
}

/// `name` is the volume's name. A CSI source has other fields in a pod than in a PersistentVolume,
/// so the caller checks it.
pub fn source<'a>(kind: &str, source: FieldCursor<'a>, name: FieldCursor<'a>) {
    let source = source.only_if(source.is_map());
    source.requires(required_fields(kind));
    match kind {
        "hostPath" => {
            source.at("path").matches(&NO_BACKSTEPS);
            source.at("type").one_of(HOST_PATH_TYPES);
        }
        "nfs" => {
            source.at("path").matches(&ABSOLUTE_PATH);
        }
        "awsElasticBlockStore" | "gcePersistentDisk" => {
            source.at("partition").between(0, 255);
        }
        "azureDisk" => azure_disk(source),
        "azureFile" => {
            source.at("secretNamespace").not_empty();
        }
        "glusterfs" => {
            source.at("endpointsNamespace").not_empty();
        }
        "cinder" => source.with("secretRef", |secret| secret.requires(&["name"])),
        "fc" => fibre_channel(source),
        "flexVolume" => flex_options(source.at("options")),
        "flocker" => {
            let dataset = source.at("datasetName");
            let uuid = source.at("datasetUUID");
            source.fail_if(
                dataset.is_empty() == uuid.is_empty(),
                "must set one of datasetName or datasetUUID",
            );
            dataset.fail_if(
                dataset
                    .non_empty_text()
                    .is_some_and(|text| text.contains('/')),
                "cannot hold `/`",
            );
        }
        "iscsi" => iscsi(source, name),
        "quobyte" => {
            source.at("registry").matches(&REGISTRY);
            source.at("tenant").max_bytes(64);
        }
        "storageos" => {
            for (_, name) in source.among(&["volumeName", "volumeNamespace"]) {
                name.matches(&DNS_LABEL);
            }
            source.with("secretRef", |secret| secret.requires(&["name"]));
        }
        _ => {}
    }
}

fn required_fields(kind: &str) -> &'static [&'static str] {
    match kind {
        "hostPath" => &["path"],
        "nfs" => &["server", "path"],
        "awsElasticBlockStore" | "cinder" | "portworxVolume" => &["volumeID"],
        "azureDisk" => &["diskName", "diskURI"],
        "azureFile" => &["secretName", "shareName"],
        "cephfs" => &["monitors"],
        "flexVolume" => &["driver"],
        "gcePersistentDisk" => &["pdName"],
        "glusterfs" => &["endpoints", "path"],
        "iscsi" => &["targetPortal", "iqn"],
        "photonPersistentDisk" => &["pdID"],
        "quobyte" => &["registry", "volume"],
        "rbd" => &["monitors", "image"],
        "scaleIO" => &["gateway", "system", "volumeName"],
        "storageos" => &["volumeName"],
        "vsphereVolume" => &["volumePath"],
        _ => &[],
    }
}

/// Follows `validateAzureDisk`.
fn azure_disk(disk: FieldCursor) {
    disk.at("cachingMode")
        .not_empty()
        .one_of(&["None", "ReadOnly", "ReadWrite"]);
    let (kind, start) = match disk
        .at("kind")
        .not_empty()
        .one_of(&["Shared", "Dedicated", "Managed"])
        .text_or("Shared")
    {
        Some(kind @ "Managed") => (kind, "/subscriptions/"),
        Some(kind @ ("Shared" | "Dedicated")) => (kind, "https://"),
        _ => return,
    };
    let uri = disk.at("diskURI");
    uri.fail_if(
        uri.non_empty_text()
            .is_some_and(|uri| !uri.starts_with(start)),
        format_args!("must start with {start} when kind is {kind}"),
    );
}

/// Follows `validateFCVolumeSource`.
fn fibre_channel(source: FieldCursor) {
    let targets = source.at("targetWWNs");
    let ids = source.at("wwids");
    source.fail_if(
        targets.is_empty() == ids.is_empty(),
        "must set one of targetWWNs or wwids",
    );
    source
        .at("lun")
        .only_if(targets.is_filled())
        .required()
        .between(0, 255);
}

fn flex_options(options: FieldCursor) {
    for (key, option) in options.entries() {
        let domain = format!(
            ".{}",
            key.split('/').next().unwrap_or_default().to_lowercase()
        );
        if domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io") {
            option.fail_key("is in a domain that Kubernetes reserves");
        }
    }
}

/// Follows `validateISCSIVolumeSource`.
fn iscsi<'a>(source: FieldCursor<'a>, name: FieldCursor<'a>) {
    source.at("iqn").matches(&ISCSI_NAME);
    source.at("lun").between(0, 255);
    let uses_chap =
        source.at("chapAuthDiscovery").is_true() || source.at("chapAuthSession").is_true();
    source.at("secretRef").fail_if(
        uses_chap && !source.has("secretRef"),
        "is required for CHAP authentication",
    );
    let initiator = source.at("initiatorName").not_empty().matches(&ISCSI_NAME);
    let length: usize = [name, source.at("targetPortal")]
        .iter()
        .filter_map(|part| part.text())
        .map(str::len)
        .sum();
    initiator.fail_if(
        initiator.is_set() && length > 63,
        "needs the volume's name and targetPortal to fit in 63 characters",
    );
}

fn is_host_and_port(text: &str) -> bool {
    let Some((host, port)) = text.rsplit_once(':') else {
        return false;
    };
    let bracketed = host
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    (bracketed.is_some() || !host.contains(':'))
        && !has_brackets(bracketed.unwrap_or(host))
        && !has_brackets(port)
}

fn has_brackets(text: &str) -> bool {
    text.contains(['[', ']'])
}

fn is_iscsi_name(text: &str) -> bool {
    match text.get(..3) {
        Some("eui") => has_iscsi_id(text, 16),
        Some("naa") => has_iscsi_id(text, 32),
        Some("iqn") => is_iqn(text),
        _ => false,
    }
}

/// Whether `length` letters and digits follow the prefix, which is `eui.` or `naa.`.
fn has_iscsi_id(text: &str, length: usize) -> bool {
    text.get(4..)
        .is_some_and(|id| id.len() == length && is_made_of(id, b""))
}

/// An iSCSI qualified name, such as `iqn.2001-04.com.example:disk`.
fn is_iqn(text: &str) -> bool {
    let Some((authority, id)) = text
        .strip_prefix("iqn.")
        .and_then(|rest| rest.split_once(':'))
    else {
        return false;
    };
    let Some((date, domain)) = authority.split_once('.') else {
        return false;
    };
    is_year_and_month(date)
        && is_made_of(domain, b"-.")
        && !id.is_empty()
        && !id.contains(|next: char| ",;*&$|".contains(next) || next.is_ascii_whitespace())
}

fn is_year_and_month(date: &str) -> bool {
    date.len() == 7
        && date.bytes().enumerate().all(|(at, byte)| {
            if at == 4 {
                byte == b'-'
            } else {
                byte.is_ascii_digit()
            }
        })
}
