//! Indexes what the sets provide.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::installers;
use super::provisions::{Manner, Provision, Table};
use super::{Graph, ProvisionIndex, SetId, SetNode, SetOrder};
use crate::kube::installers::Package;
use crate::kube::manifest::{File, Object, SharedObject};
use crate::kube::needs::{Declaration, Key};
use crate::owners::{Owner, OwnerId, Owners};
use crate::set::Set;
use crate::set::existing::ExistingManifests;
use crate::set::source_map::{Recipe, RecipeLayer};

/// A set, and those of its files that reach the cluster.
pub struct Contents<'a> {
    pub set: &'a Set,
    pub files: Vec<&'a Arc<File>>,
}

/// What a new cluster is given ahead of every set.
#[derive(Default)]
pub struct Bootstrap {
    pub charts: Vec<String>,
    pub namespaces: FxHashSet<String>,
}

impl Graph {
    /// `sets` has one item for each set of `order`, which is None for a set that was not read.
    pub fn new(
        order: Arc<SetOrder>,
        owners: Arc<Owners>,
        sets: &[Option<Contents>],
        bootstrap: &Bootstrap,
    ) -> Self {
        let mut loaded: Vec<(SetId, &Contents)> = Vec::new();
        let mut nodes: Vec<SetNode> = sets.iter().map(|_| SetNode::default()).collect();
        let mut unseen = FxHashMap::<String, Vec<_>>::default();
        let mut existing = IndexMap::<&Path, Provided>::new();
        for (id, contents) in sets.iter().enumerate() {
            let Some(contents @ Contents { set, .. }) = contents else {
                continue;
            };
            for manifests in &set.existing {
                let entry = existing.entry(&manifests.path);
                let node = sets.len() + entry.index();
                entry.or_insert_with(|| Provided::by_existing(node, manifests, &set.declarations));
                nodes[id].existing.push(node);
            }
            nodes[id].owner.clone_from(&set.owner);
            nodes[id].cluster.clone_from(&set.cluster);
            nodes[id].tree = match &set.owner {
                Some(owner) => Some(owner.tree.clone()),
                None => set.tree_of_roots.clone(),
            };
            nodes[id].tested_chart = set.ci_values.as_ref().and(set.paths.first()).cloned();
            nodes[id].is_unused_base = set.guess.is_unused_base;
            nodes[id].rendering.clone_from(&set.rendering);
            nodes[id].is_unbuilt = set.is_unbuilt();
            for (namespace, part) in set.unseen_by_namespace() {
                let parts = unseen.entry(namespace.to_owned()).or_default();
                parts.push((id, Arc::clone(part)));
            }
            // A set that stands alone has no one to provide for.
            if sets.len() > 1 {
                loaded.push((id, contents));
            }
        }
        let by_owner: FxHashMap<OwnerId, SetId> = nodes
            .iter()
            .zip(0..)
            .filter_map(|(node, id)| Some((node.owner.as_ref()?.id, id)))
            .collect();
        for node in &mut nodes {
            let parent = node.owner.as_ref().and_then(|owner| owner.parent);
            node.parent = parent.and_then(|parent| by_owner.get(&parent).copied());
        }
        let (mut installers, rendered_installers) = installers::index(&order, &loaded, &mut nodes);
        for chart in &bootstrap.charts {
            installers.add(sets.len(), Package(chart));
        }

        let (leading, others): (Vec<_>, Vec<_>) = loaded
            .into_par_iter()
            .partition(|(id, _)| order.has_followers(*id));
        let leading = leading
            .into_par_iter()
            .map(|(id, contents)| contents.provided(id).in_cluster());
        // The first copy of an object counts, and an earlier set's has replaced the one that the
        // cluster had.
        let leading = leading
            .collect::<Vec<_>>()
            .into_iter()
            .chain(existing.into_values())
            .collect();
        let others = others
            .into_par_iter()
            .map(|(id, contents)| contents.provided(id))
            .collect();
        Self {
            order,
            owners,
            sets: nodes,
            leading: index(leading),
            others: index(others),
            installers,
            rendered_installers,
            unseen,
            bootstrapped: bootstrap.namespaces.clone(),
        }
    }
}

impl Contents<'_> {
    pub(super) fn objects(&self) -> impl Iterator<Item = &Object> {
        self.files().flat_map(|file| &file.objects)
    }

    /// The set's files. If it could not be rendered, also the manifests that its build would have
    /// started from.
    fn files(&self) -> impl Iterator<Item = &Arc<File>> {
        let resources = self
            .unbuilt_recipe()
            .map(|recipe| recipe.resources.as_slice())
            .unwrap_or_default();
        self.files.iter().copied().chain(resources)
    }

    /// What the build would have started from, if the set could not be rendered.
    fn unbuilt_recipe(&self) -> Option<&Recipe> {
        let rendering = self.set.rendering.as_ref()?;
        if self.set.is_unbuilt() && !rendering.lacks_remotes {
            Some(&rendering.recipe)
        } else {
            None
        }
    }

    fn provided(&self, node: usize) -> Provided {
        let mut provided = Provided::by(
            node,
            self.files(),
            self.set.default_namespace(),
            &self.set.declarations,
        );
        // A build moves every object to its `namespace`, and renames a Namespace to match.
        let layers = self
            .unbuilt_recipe()
            .map(|recipe| recipe.layers.as_slice())
            .unwrap_or_default();
        let mut moved = Vec::new();
        for namespace in layers.iter().filter_map(RecipeLayer::namespace) {
            moved.extend(provided.objects.iter().map(|found| {
                let key = found.key();
                let key = if key.is_namespace() {
                    Key::of_namespace(namespace)
                } else {
                    Key { namespace, ..key }
                };
                Provision::new(key, node, &found.object, found.span, Manner::Generated)
            }));
        }
        provided.objects.extend(moved);
        provided.objects.extend(self.created_namespaces(node));
        provided
    }

    /// The Namespaces that a controller creates for the set's own owner, and for the owners within
    /// it.
    fn created_namespaces(&self, node: usize) -> Vec<Provision> {
        let mut provisions = Vec::new();
        for object in self
            .files()
            .flat_map(SharedObject::all)
            .filter(|object| object.built_in_versions.is_empty())
        {
            // An owner cannot exist before its own namespace does.
            if let Some(owner) = Owner::read(&object)
                && let Some(name) = owner
                    .created_namespace()
                    .filter(|name| *name != object.namespace)
            {
                provisions.push(created_namespace(name, node, &object));
            }
        }
        if let Some(owner) = &self.set.owner
            && let Some(name) = owner.created_namespace()
        {
            provisions.push(created_namespace(name, node, &owner.object));
        }
        provisions
    }
}

fn created_namespace(name: &str, node: usize, owner: &SharedObject) -> Provision {
    Provision::new(
        Key::of_namespace(name),
        node,
        owner,
        owner.name_span(),
        Manner::Generated,
    )
}

/// What one node provides.
#[derive(Default)]
struct Provided {
    objects: Vec<Provision>,
    kinds: Vec<Provision>,
}

impl Provided {
    fn by<'a>(
        node: usize,
        files: impl IntoIterator<Item = &'a Arc<File>>,
        default_namespace: &str,
        declarations: &[Declaration],
    ) -> Self {
        let mut provided = Self::default();
        for object in files.into_iter().flat_map(SharedObject::all) {
            provided.objects.extend(Provision::of_object(
                node,
                &object,
                default_namespace,
                declarations,
            ));
            if object.is_crd() {
                provided.kinds.push(Provision::of_crd(node, &object));
            }
        }
        provided
    }

    fn by_existing(
        node: usize,
        existing: &ExistingManifests,
        declarations: &[Declaration],
    ) -> Self {
        let mut provided = Self::by(node, &existing.files, "", declarations);
        provided
            .objects
            .extend(
                existing
                    .name_only
                    .iter()
                    .flat_map(SharedObject::all)
                    .map(|object| {
                        let key = Key::new(object.group_kind(), &object.namespace, &object.name);
                        Provision::new(key, node, &object, object.name_span(), Manner::NameOnly)
                    }),
            );
        provided.in_cluster()
    }

    /// Adds what follows from the objects being in the cluster.
    fn in_cluster(mut self) -> Self {
        self.objects
            .extend(Provision::implied_namespaces(&self.objects));
        self
    }
}

fn index(nodes: Vec<Provided>) -> ProvisionIndex {
    let mut all = Provided::default();
    for Provided { objects, kinds } in nodes {
        all.objects.extend(objects);
        all.kinds.extend(kinds);
    }
    ProvisionIndex {
        objects: Table::new(all.objects),
        kinds: Table::new(all.kinds),
    }
}
