//! The Flux Kustomizations of a repository, as they are written, and what their `dependsOn` names.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::kube::kind::GroupKind;
use crate::kube::manifest::{File, Object, SharedObject};
use crate::yaml::Node;

pub const FLUX_GROUP: &str = "kustomize.toolkit.fluxcd.io";
pub const FLUX_KUSTOMIZATION: GroupKind = GroupKind::new(FLUX_GROUP, "Kustomization");

/// Whether it is a whole Flux Kustomization. Without a source, it is a patch for one.
pub fn is_flux_kustomization(object: &Object) -> bool {
    object.is(FLUX_KUSTOMIZATION) && object.spec().get("sourceRef").is_some()
}

/// Whether `target` is what an item of the `dependsOn` of `from` names. A build may yet set either namespace.
pub fn is_dependency(from: &Object, item: &Node, target: &Object) -> bool {
    let namespace = item["namespace"].as_str().unwrap_or(&from.namespace);
    let is_open = |namespace: &str| namespace.is_empty() || namespace.contains("${");
    target.name == item["name"].text()
        && (namespace == target.namespace || is_open(namespace) || is_open(&target.namespace))
}

#[derive(Debug, Default)]
pub struct FluxKustomizations {
    by_name: FxHashMap<String, Vec<SharedObject>>,
    /// Whether a patch or a replacement anywhere may give a Kustomization a `targetNamespace`.
    pub may_gain_target_namespace: bool,
    /// The same, for `postBuild`.
    pub may_gain_post_build: bool,
    /// The text of each template, and of each other object, that has a Kustomization within it.
    generators: Vec<String>,
}

impl FluxKustomizations {
    pub fn new(files: &[Arc<File>]) -> Self {
        let mut by_name: FxHashMap<String, Vec<SharedObject>> = FxHashMap::default();
        for object in files.iter().flat_map(SharedObject::all).filter(|object| is_flux_kustomization(object)) {
            by_name.entry(object.name.to_string()).or_default().push(object);
        }
        Self {
            by_name,
            may_gain_target_namespace: files.iter().any(|file| may_patch(file, "targetNamespace")),
            may_gain_post_build: files.iter().any(|file| may_patch(file, "postBuild")),
            generators: files.iter().flat_map(|file| generators(file)).collect(),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Object> {
        self.by_name.values().flatten().map(|object| &**object)
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Object> + use<'_> {
        self.by_name.get(name).into_iter().flatten().map(|object| &**object)
    }

    /// What an item of the `dependsOn` of `from` names.
    pub fn dependency(&self, from: &Object, item: &Node) -> Option<&Object> {
        nearest(from, self.named(item["name"].text()).filter(|target| is_dependency(from, item, target)))
    }

    /// Whether `other` is the Kustomization of its name that the cluster of `own` has.
    pub fn share_cluster(&self, own: &Object, other: &Object) -> bool {
        let twins = self.named(&other.name).filter(|twin| twin.namespace == other.namespace);
        (&own.name, &own.namespace) != (&other.name, &other.namespace)
            && nearest(own, twins).is_some_and(|twin| twin.place() == other.place())
    }

    /// Whether a template, or an object that embeds others, may make a Kustomization of this name.
    pub fn may_generate(&self, name: &str) -> bool {
        let may_become_name = |own: &str| own.split_once("${").is_some_and(|(start, _)| name.starts_with(start));
        self.by_name.keys().any(|own| may_become_name(own))
            || self.generators.iter().any(|text| ["{{", "<<", name].iter().any(|sign| text.contains(sign)))
    }
}

/// Whether the file names this field of a spec anywhere but in the whole objects that set it.
fn may_patch(file: &File, field: &str) -> bool {
    let is_patch = |object: &Object| object.is(FLUX_KUSTOMIZATION) && !is_flux_kustomization(object);
    let setters = file.objects.iter().filter(|object| object.spec().entry(field).is_some() && !is_patch(object));
    let text = &file.source.text;
    text.matches(&format!("{field}:")).count() > setters.count()
        || text.contains(&format!("spec/{field}"))
        || text.contains(&format!("spec.{field}"))
}

fn generators(file: &File) -> impl Iterator<Item = String> {
    let is_other = |object: &&Object| !object.is_crd() && !object.is(FLUX_KUSTOMIZATION) && !object.is_tool_config();
    let others = file.objects.iter().filter(is_other).map(|object| file.source.slice(object.document));
    file.broken_texts().chain(others).filter(|text| text.contains(&format!("{FLUX_GROUP}/v"))).map(str::to_owned)
}

/// A repository with several clusters has a Kustomization of one name for each, in that cluster's folder. So the one
/// that is meant is the one whose path has most in common with that of `from`.
fn nearest<'a>(from: &Object, candidates: impl Iterator<Item = &'a Object>) -> Option<&'a Object> {
    let shared = |other: &Object| from.source.path.iter().zip(&other.source.path).take_while(|(a, b)| a == b).count();
    candidates.min_by_key(|other| Reverse(shared(other)))
}
