//! The `metadata` that every object has.
//!
//! Follows k8s.io/apimachinery's `pkg/api/validation/objectmeta.go`.

use super::field::FieldCursor;
use super::registry::KindChecks;
use super::report::Quoted;
use crate::kube::formats::{
    DNS_LABEL, LABEL_VALUE, QUALIFIED_ANY_CASE, QUALIFIED_NAME, StringFormat,
};
use crate::yaml::Node;

pub const ANNOTATION_BYTES: usize = 256 * 1024;

/// Follows `ValidateObjectMetaAccessor`.
pub fn object(metadata: FieldCursor, kind: &KindChecks) {
    metadata.at("name").matches(kind.name);
    metadata.with("generateName", |prefix| name_prefix(prefix, kind.name));
    metadata
        .at("namespace")
        .only_if(kind.is_namespaced)
        .matches(&DNS_LABEL);
    for (key, value) in metadata.at("labels").entries() {
        let is_overwritten = kind.name_label == Some(key) && !metadata.at("name").is_empty();
        if !is_overwritten {
            label(key, value);
        }
    }
    metadata.with("annotations", annotations);
    metadata.with("finalizers", |list| {
        finalizers(list, kind.has_strict_finalizers);
    });
    metadata.with("ownerReferences", owner_references);
}

/// The server appends random characters, so a prefix may end in `-`.
pub fn name_prefix(prefix: FieldCursor, format: &StringFormat) {
    let Some(text) = prefix.non_empty_text() else {
        return;
    };
    let completed = text
        .strip_suffix('-')
        .filter(|stem| !stem.is_empty())
        .map(|stem| format!("{stem}a"));
    prefix
        .only_if(!completed.is_some_and(|name| format.accepts(&name)))
        .matches(format);
}

pub fn labels_and_annotations(metadata: FieldCursor) {
    metadata.with("labels", labels);
    metadata.with("annotations", annotations);
}

/// The metadata in a claim template. The controller names the claim, so only labels and annotations
/// are allowed.
pub fn of_claim_template(metadata: FieldCursor) {
    labels_and_annotations(metadata);
    for (_, field) in metadata.among(&[
        "name",
        "generateName",
        "namespace",
        "uid",
        "finalizers",
        "ownerReferences",
    ]) {
        field.must_be_empty("here: only labels and annotations are");
    }
}

pub fn labels(labels: FieldCursor) {
    for (key, value) in labels.entries() {
        label(key, value);
    }
}

fn label(key: &str, value: FieldCursor) {
    value
        .key_matches(key, &QUALIFIED_NAME)
        .matches(&LABEL_VALUE);
}

/// Follows `ValidateAnnotations`.
fn annotations(annotations: FieldCursor) {
    for (key, value) in annotations.entries() {
        value.key_matches(key, &QUALIFIED_ANY_CASE);
    }
    let size = annotations.node().map_or(0, annotation_bytes);
    annotations
        .fail_if(
            size > ANNOTATION_BYTES,
            format_args!("hold {size} bytes, and the limit is {ANNOTATION_BYTES}"),
        )
        .help("move large values to a ConfigMap");
}

pub fn annotation_bytes(annotations: &Node) -> usize {
    annotations
        .entries()
        .iter()
        .map(|entry| entry.key.len() + entry.value.text().len())
        .sum()
}

/// Follows `ValidateFinalizers`.
pub fn finalizers(list: FieldCursor, is_strict: bool) {
    list.all_match(&QUALIFIED_NAME);
    for item in list.items() {
        if is_strict
            && let Some(name) = item.non_empty_text()
            && !name.contains('/')
            && !matches!(name, "kubernetes" | "orphan" | "foregroundDeletion")
        {
            item.fail(format_args!("{} needs a domain", Quoted(name)))
                .help("write it like example.com/cleanup");
        }
    }
    list.fail_if(
        list.contains("orphan") && list.contains("foregroundDeletion"),
        "cannot hold both orphan and foregroundDeletion",
    );
}

/// Follows `ValidateOwnerReferences`.
fn owner_references(owners: FieldCursor) {
    for owner in owners.items() {
        owner.requires(&["apiVersion", "kind", "name"]);
        let uid = owner.at("uid");
        uid.fail_if(uid.is_empty(), "is required")
            .help("an owner's uid is only known once it exists in the cluster");
        let version = owner.at("apiVersion");
        let is_malformed = version
            .non_empty_text()
            .is_some_and(|text| text.ends_with('/') || text.matches('/').count() > 1);
        version.fail_if(
            is_malformed,
            "must be a version, or a group and a version such as apps/v1",
        );
        owner.fail_if(
            version.is("v1") && owner.at("kind").is("Event"),
            "is an Event, which cannot own anything",
        );
    }
    let mut controllers = owners
        .items()
        .filter(|owner| owner.at("controller").is_true());
    // The server drops an owner reference that repeats another exactly.
    let first = controllers.next().and_then(FieldCursor::node);
    for extra in controllers.filter(|owner| owner.node() != first) {
        extra
            .at("controller")
            .fail("can be true for only one owner");
    }
}
