//! Loosens a kustomization that changes the objects of a chart which is not at hand, so that the rest still builds.

use std::sync::Arc;

use serde_json::{Value, json};

use super::overrides::{list, list_mut, remove};
use crate::base::source::Source;
use crate::yaml::{self, Node};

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
                let legacy = list(&kustomization["patchesStrategicMerge"]).iter().map(|item| {
                    let is_inline = item.as_str().is_some_and(|text| text.contains('\n'));
                    if is_inline { json!({"patch": item}) } else { json!({"path": item}) }
                });
                let with_targets = |patch: Value| {
                    let in_file = || Some(read(patch["path"].as_str()?)?.text.clone());
                    let text = patch["patch"].as_str().map(str::to_owned).or_else(in_file);
                    text.filter(|_| patch["target"].is_null()).and_then(|text| targeted(&text)).unwrap_or(vec![patch])
                };
                let patches = legacy.chain(list(&kustomization["patches"]).iter().cloned());
                kustomization["patches"] = patches.flat_map(with_targets).collect();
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

/// A patch with a `target` may match nothing. None if the text is no strategic merge patch.
fn targeted(text: &str) -> Option<Vec<Value>> {
    let documents = yaml::read(text).into_iter().map(|document| document.root.ok());
    let with_target = |root: Option<Node>| {
        let root = root?;
        let target = json!({"kind": root["kind"].as_str()?, "name": regex::escape(root["metadata"]["name"].as_str()?)});
        Some(json!({"patch": root.to_json().to_string(), "target": target}))
    };
    documents.filter(|root| !root.as_ref().is_some_and(Node::is_null)).map(with_target).collect()
}
