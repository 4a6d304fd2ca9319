//! All the owners of a repository, and what their `dependsOn` names.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::flux::{FLUX_GROUP, FLUX_KUSTOMIZATION, is_flux_kustomization};
use super::{
    Deployed, Owner, OwnerId, OwnerKind, OwnerTree, OwnerTrees, Reference, Setting, takes_inputs,
};
use crate::base::wording;
use crate::kube::kind::GroupKind;
use crate::kube::manifest::{File, Object};

/// Where Argo CD is mostly installed.
const USUAL_NAMESPACES: [&str; 3] = ["argocd", "argo-cd", "openshift-gitops"];

/// What tells an owner from the others of its cluster, both in a build's output and as it is
/// written.
pub fn identity(object: &Object) -> (&Path, &str, &str, &str) {
    (
        &object.source.path,
        &object.kind,
        &object.namespace,
        &object.name,
    )
}

#[derive(Debug, Default)]
pub struct Owners {
    /// By their ids.
    all: Vec<Arc<Deployed>>,
    by_name: FxHashMap<String, Vec<OwnerId>>,
    children: FxHashMap<OwnerId, Vec<OwnerId>>,
    pub trees: OwnerTrees,
    /// The text of each template, and of each other object, that may have a Flux Kustomization
    /// within it.
    generators: Vec<String>,
    /// The names of the Flux Kustomizations in the files that the user has excluded.
    excluded: FxHashSet<String>,
    /// For each kind that the `patches` of a Kustomization target, the words of those patches.
    patched: FxHashMap<String, FxHashSet<String>>,
}

impl Owners {
    /// `files` are those that may hold or patch an owner.
    pub fn new(files: &[Arc<File>], all: Vec<Arc<Deployed>>) -> Self {
        let mut owners = Self {
            trees: OwnerTrees::new(&all),
            ..Self::default()
        };
        for owner in &all {
            owners
                .by_name
                .entry(owner.object.name.to_string())
                .or_default()
                .push(owner.id);
            if let Some(parent) = owner.parent {
                owners.children.entry(parent).or_default().push(owner.id);
            }
            for (kind, patch) in owner
                .kustomization()
                .iter()
                .flat_map(|kustomization| kustomization.patches())
            {
                let words = patch
                    .split(|next: char| !next.is_alphanumeric())
                    .map(str::to_owned);
                owners
                    .patched
                    .entry(kind.to_owned())
                    .or_default()
                    .extend(words);
            }
        }
        owners.generators = files.iter().flat_map(|file| generators(file)).collect();
        owners.all = all;
        owners
    }

    /// Notes a file that the user has excluded. Its owners are not followed, but Flux may well
    /// apply them.
    pub fn add_excluded(&mut self, file: &File) {
        let kustomizations = file
            .objects
            .iter()
            .filter(|object| is_flux_kustomization(object));
        self.excluded
            .extend(kustomizations.map(|object| object.name.to_string()));
    }

    pub fn is_excluded(&self, name: &str) -> bool {
        self.excluded.contains(name)
    }

    pub fn all(&self) -> &[Arc<Deployed>] {
        &self.all
    }

    /// The namespaces of the root Applications. Argo CD heeds only those in a namespace that it runs
    /// in or watches, so each must exist already, unless it is a slip for another.
    pub fn namespaces_of_argocd(&self) -> Vec<String> {
        let mut counts = FxHashMap::<&str, usize>::default();
        for root in self
            .all
            .iter()
            .filter(|it| it.parent.is_none() && it.application().is_some())
        {
            *counts.entry(&root.object.namespace).or_default() += 1;
        }
        let mut namespaces = Vec::new();
        for (&name, &count) in &counts {
            let commoner = counts.iter().filter(|(_, other)| **other > count);
            let likelier = commoner.map(|(other, _)| *other).chain(USUAL_NAMESPACES);
            if USUAL_NAMESPACES.contains(&name) || wording::nearest(name, likelier).is_none() {
                namespaces.push(name.to_owned());
            }
        }
        namespaces
    }

    pub fn children(&self, parent: OwnerId) -> impl Iterator<Item = &Deployed> {
        self.children
            .get(&parent)
            .into_iter()
            .flatten()
            .map(|&id| &*self.all[id])
    }

    /// The owners of a kind that may be in `cluster`. With None, that is all of them.
    pub fn of_kind<'a>(
        &'a self,
        kind: GroupKind<'a>,
        tree: Option<&'a OwnerTree>,
    ) -> impl Iterator<Item = &'a Deployed> {
        self.all
            .iter()
            .map(Arc::as_ref)
            .filter(move |other| other.object.is(kind) && self.may_be_in(tree, other))
    }

    /// As [`Owners::of_kind`], for one name.
    pub fn named<'a>(
        &'a self,
        kind: GroupKind,
        name: &str,
        tree: Option<&OwnerTree>,
    ) -> Vec<&'a Deployed> {
        let namesakes = self
            .by_name
            .get(name)
            .into_iter()
            .flatten()
            .map(|&id| &*self.all[id]);
        namesakes
            .filter(|other| other.object.is(kind) && self.may_be_in(tree, other))
            .collect()
    }

    /// What an item of the `dependsOn` of `from` names. Of several, the one in its own cluster, or
    /// else the one whose path has most in common with that of `from`.
    pub fn dependency(
        &self,
        from: &Object,
        tree: Option<&OwnerTree>,
        item: &Reference,
    ) -> Option<&Deployed> {
        let namesakes = self.named(from.group_kind(), item.name.known()?, tree);
        namesakes
            .into_iter()
            .filter(|target| item.may_name(&target.object))
            .min_by_key(|target| {
                let shared = from
                    .source
                    .path
                    .iter()
                    .zip(&target.object.source.path)
                    .take_while(|(a, b)| a == b)
                    .count();
                (Some(&target.tree) != tree, Reverse(shared))
            })
    }

    fn may_be_in(&self, tree: Option<&OwnerTree>, other: &Deployed) -> bool {
        tree.is_none_or(|tree| self.trees.may_see(tree, &other.tree))
    }

    /// Whether some Kustomization's patches may set a field of this name, in the objects of a kind
    /// that it applies.
    pub fn may_set(&self, kind: &str, field: &str) -> bool {
        [kind, ""]
            .iter()
            .filter_map(|target| self.patched.get(*target))
            .any(|words| words.contains(field))
    }

    /// Whether a variable, a template, or an object that embeds others may make a Kustomization of
    /// this name.
    pub fn may_generate(&self, name: &str) -> bool {
        for other in self
            .all
            .iter()
            .filter(|other| other.object.is(FLUX_KUSTOMIZATION))
        {
            if other
                .object
                .name
                .split_once("${")
                .is_some_and(|(start, _)| name.starts_with(start))
            {
                return true;
            }
        }
        self.generators
            .iter()
            .any(|text| ["{{", "<<", name].iter().any(|sign| text.contains(sign)))
    }
}

/// The fields that a patch or a replacement anywhere in the repository may give to a Flux
/// Kustomization.
#[derive(Clone, Copy)]
pub struct Patchable {
    target_namespace: bool,
    post_build: bool,
}

impl Patchable {
    /// For an owner that is built with patches which are not in the repository.
    pub const ALL: Self = Self {
        target_namespace: true,
        post_build: true,
    };

    pub fn find(files: &[Arc<File>]) -> Self {
        Self {
            target_namespace: files.iter().any(|file| may_patch(file, "targetNamespace")),
            post_build: files.iter().any(|file| may_patch(file, "postBuild")),
        }
    }

    /// Makes those fields unknown, in an owner that was read as it is written.
    pub fn allow_for(self, owner: &mut Owner) {
        let OwnerKind::Kustomization(kustomization) = &mut owner.kind else {
            return;
        };
        kustomization.may_gain_variables = self.post_build;
        if self.target_namespace {
            owner.namespace.get_or_insert(Setting::Unknown);
        }
    }
}

/// Whether the file names this field of a spec anywhere but in the whole objects that set it.
fn may_patch(file: &File, field: &str) -> bool {
    let whole = file
        .objects
        .iter()
        .filter(|object| !object.is(FLUX_KUSTOMIZATION) || is_flux_kustomization(object));
    let setters = whole.filter(|object| object.spec().entry(field).is_some());
    let text = &file.source.text;
    text.matches(&format!("{field}:")).count() > setters.count()
        || text.contains(&format!("spec/{field}"))
        || text.contains(&format!("spec.{field}"))
}

fn generators(file: &File) -> Vec<String> {
    let mut texts: Vec<&str> = file.broken_texts().collect();
    for object in &file.objects {
        if !(object.is_crd()
            || object.is_tool_config()
            || object.is(FLUX_KUSTOMIZATION)
            || takes_inputs(object))
        {
            texts.push(file.source.slice(object.document));
        }
    }
    texts.retain(|text| text.contains(&format!("{FLUX_GROUP}/v")));
    texts.into_iter().map(str::to_owned).collect()
}
