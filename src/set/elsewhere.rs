//! What a set may count on without holding its manifest.

use std::sync::Arc;

use compact_str::CompactString;
use globset::GlobMatcher;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Set;
use crate::kube::manifest::{API_EXTENSIONS, File, Object};
use crate::kube::needs::{AppliedObject, Key};

#[derive(Clone, Debug, Default)]
pub struct Elsewhere {
    /// What the user says the cluster has.
    pub named: Vec<Named>,
    /// Nothing is known of when these are applied, or where: they only keep a need from being called unmet.
    pub siblings: Arc<Siblings>,
}

impl Elsewhere {
    pub fn cluster_has(&self, key: Key) -> bool {
        self.named.iter().any(|named| named.matches(key) || key.is_namespace() && named.lives_in(key.name))
    }

    /// Whether the name of a CRD spells the plural of this kind.
    pub fn cluster_serves(&self, group: &str, kind: &str) -> bool {
        if self.named.is_empty() {
            return false;
        }
        let kind = kind.to_lowercase();
        let stem = kind.strip_suffix('y').unwrap_or(&kind);
        [(&*kind, ""), (&kind, "s"), (&kind, "es"), (stem, "ies")].iter().any(|(stem, ending)| {
            let name = &format!("{stem}{ending}.{group}");
            self.cluster_has(Key { group: API_EXTENSIONS, kind: "CustomResourceDefinition", namespace: "", name })
        })
    }
}

/// Objects by name. A part that is left out matches anything.
#[derive(Clone, Debug)]
pub struct Named {
    pub group: Option<String>,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: GlobMatcher,
}

impl Named {
    fn matches(&self, key: Key) -> bool {
        self.kind == key.kind
            && self.group.as_ref().is_none_or(|group| group == key.group)
            && (self.namespace.is_none() || key.namespace.is_empty() || self.lives_in(key.namespace))
            && self.name.is_match(key.name)
    }

    fn lives_in(&self, namespace: &str) -> bool {
        self.namespace.as_deref() == Some(namespace)
    }
}

/// One index of what all the sets of a project provide, which each of them shares.
#[derive(Debug, Default)]
pub struct Siblings {
    /// The namespaces of each group, kind and name.
    objects: FxHashMap<[CompactString; 3], FxHashSet<CompactString>>,
    /// The files that define each group and kind.
    crds: FxHashMap<[CompactString; 2], Vec<Arc<File>>>,
}

/// Each copy of a CRD is tried on each of its objects, and every overlay may bring one.
const MOST_COPIES: usize = 4;

impl Siblings {
    pub fn add(&mut self, set: &Set) {
        for file in set.inputs.iter().map(|input| &input.file) {
            for object in &file.objects {
                let written = Some(object.namespace.as_str()).filter(|namespace| !namespace.is_empty());
                let placed =
                    AppliedObject { object, namespace: written.or(set.namespace.as_deref()).unwrap_or_default() };
                for key in placed.generates(&set.declarations).iter().map(|made| made.key).chain([placed.key()]) {
                    let namespaces = self.objects.entry([key.group, key.kind, key.name].map(Into::into));
                    namespaces.or_default().insert(key.namespace.into());
                }
                if object.is_crd() {
                    let (group, kind) = object.defined_kind();
                    let copies = self.crds.entry([group.into(), kind.into()]).or_default();
                    copies.extend((copies.len() < MOST_COPIES).then(|| Arc::clone(file)));
                }
            }
        }
    }

    pub fn provide(&self, key: Key) -> bool {
        self.objects.get(&[key.group, key.kind, key.name].map(Into::into)).is_some_and(|namespaces| {
            key.namespace.is_empty() || namespaces.contains(key.namespace) || namespaces.contains("")
        })
    }

    /// The files that hold a CRD for the object's kind.
    pub fn crds(&self, object: &Object) -> &[Arc<File>] {
        self.crds.get(&[object.group.clone(), object.kind.clone()]).map_or(&[], Vec::as_slice)
    }
}
