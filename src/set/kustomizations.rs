//! The Flux Kustomizations of a repository, and what their `dependsOn` names.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::clusters::{ClusterId, Clusters, Deployed};
use crate::kube::kind::GroupKind;
use crate::kube::manifest::{File, Object};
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

/// The value that makes a Kustomization with this spec wait for one of its objects to be healthy, if any does.
pub fn awaits<'a>(spec: &'a Node, object: &Object) -> Option<&'a Node> {
    let names_it = |check: &&Node| check["kind"].text() == object.kind && check["name"].text() == object.name;
    let check = || spec["healthChecks"].items().iter().find(names_it).map(|check| &check["name"]);
    spec.get("wait").filter(|wait| wait.is_true()).or_else(check)
}

/// What tells a Kustomization from the others of its cluster, both in a build's output and as it is written.
pub fn identity(object: &Object) -> (&Path, &str, &str) {
    (&object.source.path, &object.namespace, &object.name)
}

#[derive(Debug, Default)]
pub struct FluxKustomizations {
    by_name: FxHashMap<String, Vec<Deployed>>,
    /// By the name of their parent.
    children: FxHashMap<String, Vec<Deployed>>,
    pub clusters: Arc<Clusters>,
    /// Whether a patch or a replacement anywhere may give a Kustomization a `targetNamespace`.
    pub may_gain_target_namespace: bool,
    /// The same, for `postBuild`.
    pub may_gain_post_build: bool,
    /// The text of each template, and of each other object, that has a Kustomization within it.
    generators: Vec<String>,
    /// For each kind that their `patches` target, the words of those patches.
    patched: FxHashMap<String, FxHashSet<String>>,
}

impl FluxKustomizations {
    /// `files` are those that may hold or patch a Kustomization.
    pub fn new(files: &[Arc<File>], owners: &[Deployed]) -> Self {
        let (mut by_name, mut children) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
        for deployed in owners.iter().filter(|deployed| is_flux_kustomization(&deployed.object)) {
            by_name.entry(deployed.object.name.to_string()).or_default().push(deployed.clone());
            deployed
                .parent
                .iter()
                .for_each(|parent| children.entry(parent.name.to_string()).or_default().push(deployed.clone()));
        }
        let mut patched: FxHashMap<String, FxHashSet<String>> = FxHashMap::default();
        for patch in by_name.values().flatten().flat_map(|deployed| deployed.object.spec()["patches"].items()) {
            let words = patch["patch"].text().split(|next: char| !next.is_alphanumeric()).map(str::to_owned);
            patched.entry(patch["target"]["kind"].text().to_owned()).or_default().extend(words);
        }
        Self {
            by_name,
            children,
            clusters: Arc::new(Clusters::new(owners)),
            patched,
            may_gain_target_namespace: files.iter().any(|file| may_patch(file, "targetNamespace")),
            may_gain_post_build: files.iter().any(|file| may_patch(file, "postBuild")),
            generators: files.iter().flat_map(|file| generators(file)).collect(),
        }
    }

    /// Those that may be in `cluster`. With None, that is all of them.
    pub fn all(&self, cluster: Option<ClusterId>) -> impl Iterator<Item = &Deployed> {
        self.by_name.values().flatten().filter(move |other| self.may_be_in(cluster, other))
    }

    pub fn named(&self, name: &str, cluster: Option<ClusterId>) -> impl Iterator<Item = &Deployed> + use<'_> {
        self.by_name.get(name).into_iter().flatten().filter(move |other| self.may_be_in(cluster, other))
    }

    /// What an item of the `dependsOn` of `from` names. Of several, the one in its own cluster, or else the one whose
    /// path has most in common with that of `from`.
    pub fn dependency(&self, from: &Object, cluster: Option<ClusterId>, item: &Node) -> Option<&Deployed> {
        let targets =
            self.named(item["name"].text(), cluster).filter(|target| is_dependency(from, item, &target.object));
        targets.min_by_key(|target| {
            let shared = from.source.path.iter().zip(&target.object.source.path).take_while(|(a, b)| a == b).count();
            (Some(target.cluster) != cluster, Reverse(shared))
        })
    }

    /// Those that the set of `parent` holds.
    pub fn children(&self, parent: &Object, cluster: Option<ClusterId>) -> impl Iterator<Item = &Deployed> {
        let is_own = move |child: &&Deployed| {
            child.parent.as_ref().is_some_and(|own| identity(own) == identity(parent)) && self.may_be_in(cluster, child)
        };
        self.children.get(parent.name.as_str()).into_iter().flatten().filter(is_own)
    }

    fn may_be_in(&self, cluster: Option<ClusterId>, other: &Deployed) -> bool {
        cluster.is_none_or(|cluster| self.clusters.may_see(cluster, other.cluster))
    }

    /// Whether some Kustomization's patches may set a field of this name, in the objects of a kind that it applies.
    pub fn may_set(&self, kind: &str, field: &str) -> bool {
        [kind, ""].iter().filter_map(|target| self.patched.get(*target)).any(|words| words.contains(field))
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
