//! Loosens a kustomization that changes the objects of a chart or a base which is not fetched, so
//! that the rest still builds.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::kustomization::GENERATORS;
use super::overrides::{list, list_mut, remove};
use crate::base::source::Source;
use crate::kube::kind;
use crate::set::source_map::Recipe;
use crate::yaml;

/// The names of the objects that the repository's own files give, each with the field of a
/// kustomization that changes such an object.
pub type LocalNames = FxHashSet<(&'static str, String)>;

/// A build that failed is tried again with each of these in turn.
#[derive(Clone, Copy)]
pub(super) enum Leniency {
    PatchesMayMiss,
    /// Drops the generators and the counts of replicas that find no local object.
    NothingNeedsATarget,
    /// Drops what copies a field from one object to another, which leaves its placeholder in place.
    NothingIsCopied,
}

impl Leniency {
    pub const ALL: &[Self] = &[
        Self::PatchesMayMiss,
        Self::NothingNeedsATarget,
        Self::NothingIsCopied,
    ];
    /// The leniencies that leave no placeholder behind.
    pub const EXACT: &[Self] = &[Self::PatchesMayMiss, Self::NothingNeedsATarget];

    /// `read` gives a file that the kustomization names. What changes one of the `local` names stays.
    pub fn apply(
        self,
        kustomization: &mut Value,
        local: &LocalNames,
        read: &dyn Fn(&str) -> Option<Arc<Source>>,
    ) {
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
                for key in GENERATORS.into_iter().chain(["replicas"]) {
                    list_mut(kustomization, key).retain(|item| {
                        let name = item["name"].as_str().unwrap_or_default().to_owned();
                        key != "replicas" && !changes_another(item) || local.contains(&(key, name))
                    });
                }
            }
            Self::NothingIsCopied => remove(kustomization, &["replacements", "vars"]),
        }
    }
}

pub fn local_names(recipe: &Recipe) -> LocalNames {
    let mut names = LocalNames::default();
    for object in recipe.resources.iter().flat_map(|file| &file.objects) {
        let key = match object.group_kind() {
            kind::CONFIG_MAP => GENERATORS[0],
            kind::SECRET => GENERATORS[1],
            kind::DEPLOYMENT | kind::STATEFUL_SET => "replicas",
            _ => continue,
        };
        names.insert((key, object.name.to_string()));
    }
    for layer in &recipe.layers {
        for key in GENERATORS {
            let generators = layer.root[key].items().iter();
            for generator in generators.filter(|it| !changes_another(&it.to_json())) {
                names.insert((key, generator["name"].text().to_owned()));
            }
        }
    }
    names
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
        let mut target = json!({"kind": root["kind"].as_str()?, "name": regex::escape(root["metadata"]["name"].as_str()?)});
        if let Some(namespace) = root["metadata"]["namespace"].as_str() {
            target["namespace"] = regex::escape(namespace).into();
        }
        patches.push(json!({"patch": root.to_json().to_string(), "target": target}));
    }
    Some(patches)
}
