//! The Argo CD Applications and Flux Kustomizations of a repository, which say how its folders are applied.

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Applier;
use crate::kube::kind::GroupKind;
use crate::kube::manifest::{File, Object};
use crate::yaml::Node;

pub const FLUX_GROUP: &str = "kustomize.toolkit.fluxcd.io";

/// An object that keeps its file alive.
#[derive(Clone, Debug)]
pub struct Held {
    file: Arc<File>,
    index: usize,
}

impl Held {
    pub fn all(file: &Arc<File>) -> impl Iterator<Item = Held> {
        (0..file.objects.len()).map(|index| Held { file: Arc::clone(file), index })
    }
}

impl Deref for Held {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.file.objects[self.index]
    }
}

/// What points at a set.
#[derive(Debug)]
pub struct Owner {
    pub object: Held,
    pub applier: Applier,
    /// For an ApplicationSet, that of its template.
    pub spec: Node,
    /// The part of `spec` that holds the path, and says how to render it.
    pub source: Node,
    /// Argo CD's destination, or Flux's target.
    pub namespace: Option<String>,
    pub repository: Arc<Repository>,
    /// The other Flux Kustomizations of its cluster.
    pub units: Vec<Unit>,
    /// The subfolders that something else applies.
    pub delegated: Vec<PathBuf>,
}

/// A Flux Kustomization, with the manifests of its folder as they are written.
#[derive(Debug)]
pub struct Unit {
    pub kustomization: Held,
    pub written: Arc<Written>,
}

#[derive(Debug)]
pub struct Written {
    pub files: Vec<Arc<File>>,
    /// Those that its kustomizations move objects to. A build renames a Namespace to match.
    pub namespaces: Vec<String>,
}

#[derive(Debug)]
pub struct Repository {
    /// Every file that speaks of an Application or a Flux Kustomization, by path.
    pub files: Vec<Arc<File>>,
    by_name: FxHashMap<String, Vec<Held>>,
}

/// A whole one. Without a source, it is a patch for one.
pub fn is_flux_kustomization(object: &Object) -> bool {
    object.is(GroupKind::new(FLUX_GROUP, "Kustomization")) && object.spec().get("sourceRef").is_some()
}

/// Whether `target` is what an item of the `dependsOn` of `from` names. A build may yet set a namespace.
pub fn is_dependency(from: &Object, item: &Node, target: &Object) -> bool {
    let namespace = item["namespace"].as_str().unwrap_or(&from.namespace);
    let is_open = |namespace: &str| namespace.is_empty() || namespace.contains("${");
    target.name == item["name"].text()
        && (namespace == target.namespace || is_open(namespace) || is_open(&target.namespace))
}

impl Repository {
    pub fn new(files: Vec<Arc<File>>) -> Self {
        let mut by_name: FxHashMap<String, Vec<Held>> = FxHashMap::default();
        for held in files.iter().flat_map(Held::all).filter(|held| is_flux_kustomization(held)) {
            by_name.entry(held.name.to_string()).or_default().push(held);
        }
        Self { files, by_name }
    }

    pub fn kustomizations(&self) -> impl Iterator<Item = &Object> {
        self.files.iter().flat_map(|file| &file.objects).filter(|object| is_flux_kustomization(object))
    }

    pub fn named(&self, name: &str) -> &[Held] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// What an item of the `dependsOn` of `from` names.
    pub fn dependency(&self, from: &Object, item: &Node) -> Option<&Held> {
        nearest(from, self.named(item["name"].text()).iter().filter(|target| is_dependency(from, item, target)))
    }

    /// The other Kustomizations that may share a cluster with `own`.
    pub fn beside(&self, own: &Object) -> Vec<&Held> {
        let mut others = Vec::new();
        for namesakes in self.by_name.values() {
            for held in namesakes.iter().filter(|held| (&held.name, &held.namespace) != (&own.name, &own.namespace)) {
                let twins = namesakes.iter().filter(|twin| twin.namespace == held.namespace);
                others.extend(nearest(own, twins).filter(|nearest| std::ptr::eq(*nearest, held)));
            }
        }
        others.sort_by_key(|held| (&held.source.path, held.document));
        others
    }

    /// Whether a patch or a replacement may set this field of a Kustomization's spec.
    pub fn may_patch(&self, field: &str) -> bool {
        let (key, pointer, path) = (format!("{field}:"), format!("spec/{field}"), format!("spec.{field}"));
        self.files.iter().any(|file| {
            let sets = |object: &&Object| object.spec().entry(field).is_some() && !is_patch(object);
            let text = &file.source.text;
            text.matches(&key).count() > file.objects.iter().filter(sets).count()
                || text.contains(&pointer)
                || text.contains(&path)
        })
    }

    /// Whether a template, or an object that embeds others, may make a Kustomization of this name.
    pub fn may_generate(&self, name: &str) -> bool {
        let is_filled_in = |own: &str| own.split_once("${").is_some_and(|(start, _)| name.starts_with(start));
        self.by_name.keys().any(|own| is_filled_in(own))
            || self.files.iter().any(|file| {
                let others =
                    file.objects.iter().filter(|object| !object.is_crd() && !object.kind.ends_with("Kustomization"));
                let mut texts = file.broken_texts().chain(others.map(|object| file.source.slice(object.document)));
                texts.any(|text| {
                    text.contains(&format!("{FLUX_GROUP}/v"))
                        && ["{{", "<<", name].iter().any(|sign| text.contains(sign))
                })
            })
    }
}

fn is_patch(object: &Object) -> bool {
    object.is(GroupKind::new(FLUX_GROUP, "Kustomization")) && !is_flux_kustomization(object)
}

/// Each cluster of a repository has its own Kustomization of a name, in a folder of its own.
fn nearest<'a>(from: &Object, candidates: impl Iterator<Item = &'a Held>) -> Option<&'a Held> {
    let shared = |held: &Held| from.source.path.iter().zip(&held.source.path).take_while(|(a, b)| a == b).count();
    candidates.min_by_key(|held| std::cmp::Reverse(shared(held)))
}
