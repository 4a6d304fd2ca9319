//! A sorted table of what sets provide, which is searched by any leading part of a key.

use std::cmp::Ordering;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::names::{self, Name};
use crate::base::source::Span;
use crate::kube::cluster::Scope;
use crate::kube::kind::GroupKind;
use crate::kube::manifest::SharedObject;
use crate::kube::needs::{AppliedObject, Declaration, Key};

/// An object, or a kind, that one node of the graph provides.
#[derive(Debug)]
pub struct Provision {
    /// The group, kind, name and namespace. A kind that a CRD defines has no name and no namespace.
    key: [Name; 4],
    pub(super) node: usize,
    pub object: SharedObject,
    /// The value that names what is provided.
    pub span: Span,
    pub manner: Manner,
}

/// How an object provides something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    /// The object is itself what is provided, or is the CRD of the provided kind.
    Itself,
    /// A controller generates it from the object, as cert-manager does a Secret from a Certificate.
    Generated,
    /// What is provided is the Namespace that the object is in, which must exist once the object
    /// does.
    Implied,
    /// A snapshot lists it by name, so nothing is known of its contents.
    NameOnly,
}

impl Provision {
    pub(super) fn new(
        key: Key,
        node: usize,
        object: &SharedObject,
        span: Span,
        manner: Manner,
    ) -> Self {
        let key = [key.group, key.kind, key.name, key.namespace].map(names::shared);
        Self {
            key,
            node,
            object: object.clone(),
            span,
            manner,
        }
    }

    pub fn key(&self) -> Key<'_> {
        let [group, kind, name, namespace] = &self.key;
        Key {
            group,
            kind,
            namespace,
            name,
        }
    }

    /// Compares the key's leading parts, as many as `prefix` has.
    fn cmp_to_prefix(&self, prefix: &[&str]) -> Ordering {
        self.key
            .iter()
            .map(Name::as_str)
            .take(prefix.len())
            .cmp(prefix.iter().copied())
    }

    /// The object itself, and what controllers generate from it. One that names no namespace is in
    /// `default_namespace`.
    pub(super) fn of_object(
        node: usize,
        object: &SharedObject,
        default_namespace: &str,
        declarations: &[Declaration],
    ) -> Vec<Self> {
        let namespace = match object.built_in_versions.first().and_then(|api| api.scope) {
            Some(Scope::Cluster) => "",
            Some(Scope::Namespaced) if object.namespace.is_empty() => default_namespace,
            _ => &object.namespace,
        };
        let applied = AppliedObject { object, namespace };
        let mut provisions = Vec::new();
        if !object.name.is_empty() {
            provisions.push(Self::new(
                applied.key(),
                node,
                object,
                object.name_span(),
                Manner::Itself,
            ));
        }
        for made in applied.generates(declarations) {
            provisions.push(Self::new(
                made.key,
                node,
                object,
                made.span,
                Manner::Generated,
            ));
        }
        provisions
    }

    pub(super) fn implied_namespaces(provisions: &[Self]) -> Vec<Self> {
        let written = provisions.iter().map(Self::key).filter(Key::is_namespace);
        let mut known: FxHashSet<&str> = written.map(|key| key.name).chain([""]).collect();
        let mut implied = Vec::new();
        for found in provisions {
            if found.manner != Manner::Generated && known.insert(found.key().namespace) {
                let key = Key::of_namespace(found.key().namespace);
                implied.push(Self::new(
                    key,
                    found.node,
                    &found.object,
                    found.object.namespace_span(),
                    Manner::Implied,
                ));
            }
        }
        implied
    }

    pub(super) fn of_crd(node: usize, crd: &SharedObject) -> Self {
        let (group, kind) = crd.defined_kind();
        let span = crd.spec()["names"]
            .get("kind")
            .map_or(crd.name_span(), |kind| kind.span);
        Self::new(
            Key::new(GroupKind::new(group, kind), "", ""),
            node,
            crd,
            span,
            Manner::Itself,
        )
    }
}

#[derive(Debug, Default)]
pub struct Table {
    by_key: Vec<Provision>,
    /// Indices into `by_key`, by group, kind and namespace. Few runs need it.
    by_namespace: OnceLock<Vec<usize>>,
    /// Indices into `by_key` for the objects of custom kinds, by their namespace alone.
    custom: OnceLock<FxHashMap<Name, Vec<usize>>>,
}

impl Table {
    /// Provisions with one key stay in the order given.
    pub fn new(mut provisions: Vec<Provision>) -> Self {
        provisions.sort_by(|a, b| a.key.cmp(&b.key));
        Self {
            by_key: provisions,
            ..Self::default()
        }
    }

    /// `prefix` is the start of a group, a kind, a name and a namespace.
    pub fn starting_with(&self, prefix: &[&str]) -> &[Provision] {
        let rest = &self.by_key[self
            .by_key
            .partition_point(|found| found.cmp_to_prefix(prefix).is_lt())..];
        &rest[..rest.partition_point(|found| found.cmp_to_prefix(prefix).is_eq())]
    }

    pub fn in_namespace(
        &self,
        kind: GroupKind,
        namespace: &str,
    ) -> impl Iterator<Item = &Provision> + use<'_> {
        let sorted = self.by_namespace.get_or_init(|| {
            let mut indices: Vec<usize> = (0..self.by_key.len()).collect();
            indices.sort_by_key(|&index| self.namespace_key(index));
            indices
        });
        let wanted = (kind.group, kind.kind, namespace);
        let rest = &sorted[sorted.partition_point(|&index| self.namespace_key(index) < wanted)..];
        let matching = &rest[..rest.partition_point(|&index| self.namespace_key(index) == wanted)];
        matching.iter().map(|&index| &self.by_key[index])
    }

    pub fn custom_in(&self, namespace: &str) -> impl Iterator<Item = &Provision> + use<'_> {
        let custom = self.custom.get_or_init(|| {
            let mut custom = FxHashMap::<Name, Vec<usize>>::default();
            for (index, found) in self.by_key.iter().enumerate() {
                if found.manner == Manner::Itself && found.object.built_in_versions.is_empty() {
                    let [.., namespace] = &found.key;
                    custom.entry(namespace.clone()).or_default().push(index);
                }
            }
            custom
        });
        let indices = custom.get(namespace).into_iter().flatten();
        indices.map(|&index| &self.by_key[index])
    }

    /// What `by_namespace` is sorted by: the group, the kind and the namespace of a provision.
    fn namespace_key(&self, index: usize) -> (&str, &str, &str) {
        let key = self.by_key[index].key();
        (key.group, key.kind, key.namespace)
    }
}
