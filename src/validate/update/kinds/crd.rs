//! Follows `ValidateCustomResourceDefinitionStoredVersions` in k8s.io/apiextensions-apiserver's
//! `pkg/apis/apiextensions/validation/validation.go`.

use crate::kube::manifest::Object;
use crate::validate::update::refusal::{RefusalCause, Side, UpdateRefusal};
use crate::yaml;

/// The server lists a version in `status.storedVersions` as soon as it is the storage version, even
/// if no object is ever written.
pub fn dropped_stored_version(old: &Object, new: &Object) -> Option<UpdateRefusal> {
    let versions = new.spec().entry("versions")?;
    let storage = old.spec()["versions"]
        .items()
        .iter()
        .filter(|version| version["storage"].is_true());
    let mut stored = old.root["status"]["storedVersions"]
        .items()
        .iter()
        .chain(storage.map(|version| &version["name"]));
    let dropped = stored.find(|stored| {
        versions
            .value
            .items()
            .iter()
            .all(|version| version["name"] != **stored)
    })?;
    let old = Side::new(dropped, dropped.span);
    let new = Side::new(&yaml::ABSENT, versions.key_span);
    let reason = format!("{} is still in `status.storedVersions`", dropped.text());
    Some(UpdateRefusal {
        cause: RefusalCause::StoredVersion,
        ..UpdateRefusal::new("spec.versions".to_owned(), old, new, reason)
    })
}
