//! A tombstone is a manifest that has the CVO delete its object in an upgrade.

use std::fmt::Write;

use crate::kube::manifest::Object;
use crate::yaml;

pub fn text(object: &Object) -> String {
    let [api_version, kind, name] =
        [&*object.api_version, &object.kind, &object.name].map(yaml::string);
    let mut text = format!("apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n");
    if !object.namespace.is_empty() {
        let _ = writeln!(text, "  namespace: {}", yaml::string(&object.namespace));
    }
    format!(
        "{text}  annotations:\n{}    release.openshift.io/delete: \"true\"\n",
        filter_annotations(object)
    )
}

/// The lines under `annotations:` that make a manifest reach the same clusters as `object`.
pub fn filter_annotations(object: &Object) -> String {
    const STARTS: [&str; 4] = [
        "include.release.",
        "exclude.release.",
        "capability.",
        "release.openshift.io/feature-",
    ];
    let mut lines = String::new();
    for entry in object.annotations().entries() {
        if STARTS.iter().any(|start| entry.key.starts_with(start)) {
            let _ = writeln!(
                lines,
                "    {}: {}",
                yaml::string(&entry.key),
                entry.value.to_json()
            );
        }
    }
    lines
}
