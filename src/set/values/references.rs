//! The keys by which the values of most charts name a Secret, a ConfigMap or a claim.

use crate::kube::kind::{CONFIG_MAP, GroupKind, PERSISTENT_VOLUME_CLAIM, SECRET};
use crate::yaml::{Entry, Node};

/// The key of a reference, the kind that it names, and the field that has the name.
const REFERENCES: [(&str, GroupKind, &str); 9] = [
    ("secretKeyRef", SECRET, "name"),
    ("secretRef", SECRET, "name"),
    ("secret", SECRET, "secretName"),
    ("existingSecret", SECRET, "name"),
    ("configMapKeyRef", CONFIG_MAP, "name"),
    ("configMapRef", CONFIG_MAP, "name"),
    ("configMap", CONFIG_MAP, "name"),
    (
        "persistentVolumeClaim",
        PERSISTENT_VOLUME_CLAIM,
        "claimName",
    ),
    ("existingClaim", PERSISTENT_VOLUME_CLAIM, "name"),
];

pub struct ValueReference<'a> {
    pub kind: GroupKind<'static>,
    pub name: &'a Node,
    /// Whether its key says that the chart does not make the object.
    pub is_existing: bool,
}

impl<'a> ValueReference<'a> {
    pub fn read(entry: &'a Entry) -> Option<Self> {
        let &(_, kind, name_field) = REFERENCES.iter().find(|(key, ..)| entry.key == *key)?;
        let is_existing = entry.key.starts_with("existing");
        let name = if is_existing && !entry.value.is_mapping() {
            &entry.value
        } else {
            &entry.value[name_field]
        };
        // With `create`, the name is that of an object which the chart is to make.
        if name.text().is_empty() || entry.value["create"].is_true() {
            return None;
        }
        Some(Self {
            kind,
            name,
            is_existing,
        })
    }
}
