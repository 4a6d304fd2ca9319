//! Loosens a kustomization that changes the objects of a chart which is not fetched, so that the
//! rest still builds.

use std::sync::Arc;

use serde_json::{Value, json};

use super::overrides::{list, list_mut, remove};
use crate::base::source::Source;
use crate::yaml;

/// A build that failed is tried again with each of these in turn.
#[derive(Clone, Copy)]
pub(super) enum Leniency {
    PatchesMayMiss,
    /// Drops the other fields that fail when they find no object.
    NothingNeedsATarget,
}

impl Leniency {
    /// `read` gives a file that the kustomization names.
    pub fn apply(self, kustomization: &mut Value, read: &dyn Fn(&str) -> Option<Arc<Source>>) {
        match self {
            Self::PatchesMayMiss => {
                let legacy = list(&kustomization["patchesStrategicMerge"])
                    .iter()
                    .map(|item| {
                        let is_inline = item.as_str().is_some_and(|text| text.contains('\n'));
                        if is_inline {
                            json!({"patch": item})
                        } else {
                            json!({"path": item})
                        }
                    });
                let patches = legacy.chain(list(&kustomization["patches"]).iter().cloned());
                kustomization["patches"] = patches
                    .flat_map(|patch| with_targets(&patch, read).unwrap_or_else(|| vec![patch]))
                    .collect();
                remove(kustomization, &["patchesStrategicMerge"]);
            }
            Self::NothingNeedsATarget => {
                for key in ["configMapGenerator", "secretGenerator"] {
                    list_mut(kustomization, key).retain(|generator| !changes_another(generator));
                }
                remove(kustomization, &["replicas", "replacements", "vars"]);
            }
        }
    }
}

fn changes_another(generator: &Value) -> bool {
    generator["behavior"] == "merge" || generator["behavior"] == "replace"
}

/// One patch for each document of `patch`, each with a `target`, since such a patch may match
/// nothing. None if it has a target already, or is no strategic merge patch.
fn with_targets(patch: &Value, read: &dyn Fn(&str) -> Option<Arc<Source>>) -> Option<Vec<Value>> {
    let text = match patch["patch"].as_str() {
        Some(inline) => inline.to_owned(),
        None => read(patch["path"].as_str()?)?.text.clone(),
    };
    if !patch["target"].is_null() {
        return None;
    }
    let mut patches = Vec::new();
    for document in yaml::read(&text) {
        let root = document.root.ok()?;
        if root.is_null() {
            continue;
        }
        let target = json!({"kind": root["kind"].as_str()?, "name": regex::escape(root["metadata"]["name"].as_str()?)});
        patches.push(json!({"patch": root.to_json().to_string(), "target": target}));
    }
    Some(patches)
}
