//! The edges of the graph of sets: everything that puts one set before another.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Entry;
use super::reach::{Reach, Use};
use crate::base::paths::absolute;
use crate::discover::index::Index;
use crate::kube::kind::APPLICATION_SET;
use crate::kube::manifest::hooks;
use crate::set::Applier;
use crate::set::graph::{Edge, SetId, SetOrder};
use crate::set::kustomizations::{FluxKustomizations, identity};
use crate::set::owner::{Owner, OwnerId};

type Edges = Vec<(SetId, SetId, Edge)>;

pub fn order(entries: &[Entry], reach: &Reach, index: &Index, kustomizations: &FluxKustomizations) -> SetOrder {
    let owned: Vec<(SetId, &Owner)> =
        entries.iter().enumerate().filter_map(|(id, entry)| Some((id, entry.owner.as_deref()?))).collect();
    let mut edges = Edges::new();
    for (id, entry) in entries.iter().enumerate() {
        edges.extend(entry.after.iter().map(|&earlier| (earlier, id, Edge::Awaits)));
    }
    edges.extend(depends_on(&owned, kustomizations));
    edges.extend(parents(&owned, entries, reach));
    if index.gitops.parents_await_applications {
        edges.extend(waves(&owned, entries.len()));
    }
    SetOrder::new(entries.len(), edges, kustomizations.clusters.clone())
}

fn depends_on(owned: &[(SetId, &Owner)], kustomizations: &FluxKustomizations) -> Edges {
    let of_flux = || owned.iter().filter(|(_, owner)| owner.applier == Applier::Flux);
    let sets: FxHashMap<_, SetId> =
        of_flux().map(|(id, owner)| ((owner.cluster, identity(&owner.object)), *id)).collect();
    let mut edges = Edges::new();
    for (id, owner) in of_flux() {
        let items = owner.spec["dependsOn"].items().iter();
        let targets = items.filter_map(|item| kustomizations.dependency(&owner.object, Some(owner.cluster), item));
        let earlier = targets.filter_map(|target| sets.get(&(target.cluster, identity(&target.object))));
        edges.extend(earlier.map(|&earlier| (earlier, *id, Edge::Awaits)));
    }
    edges
}

/// An owner exists only once the set that holds it has been applied.
fn parents(owned: &[(SetId, &Owner)], entries: &[Entry], reach: &Reach) -> Edges {
    let sets: FxHashMap<OwnerId, (SetId, &Owner)> = owned.iter().map(|&(id, owner)| (owner.id, (id, owner))).collect();
    let mut edges = Edges::new();
    for &(id, owner) in owned {
        let holders = match owner.parent.and_then(|parent| sets.get(&parent)) {
            // The parent deploys to another cluster than this owner does, so its objects cannot meet this set's needs.
            Some((_, parent)) if owner.applier != Applier::Helm && parent.has_other_destination(owner) => Vec::new(),
            Some((parent, _)) => vec![*parent],
            None if owner.is_remote() => Vec::new(),
            None => {
                let holders =
                    reach.sets_of(entries, &absolute(&owner.object.source.path), |usage| usage == Use::Manifests);
                holders.into_iter().filter(|&holder| entries[holder].owner.is_none()).collect()
            }
        };
        edges.extend(holders.into_iter().map(|holder| (holder, id, Edge::Creates)));
    }
    edges
}

/// Where a parent waits for its Applications to be healthy, each wave of them comes after the one before. The end of a
/// wave is a node of its own, numbered from `first_free` on, so that two large waves need few edges.
fn waves(owned: &[(SetId, &Owner)], first_free: usize) -> Edges {
    let mut waves = BTreeMap::<(OwnerId, i64), Vec<(SetId, &Owner)>>::new();
    for &(id, owner) in owned.iter().filter(|(_, owner)| owner.applier == Applier::ArgoCd && !owner.is_remote()) {
        owner
            .parent
            .inspect(|parent| waves.entry((*parent, hooks::wave(&owner.object))).or_default().push((id, owner)));
    }
    let (mut edges, mut previous) = (Edges::new(), None);
    for (((parent, _), sets), end) in waves.into_iter().zip(first_free..) {
        if let Some((_, start)) = previous.filter(|(own, _)| *own == parent) {
            edges.extend(sets.iter().map(|(id, _)| *id).chain([end]).map(|next| (start, next, Edge::Awaits)));
        }
        // An ApplicationSet is healthy as soon as its Applications exist.
        let awaited = sets.iter().filter(|(_, owner)| !owner.object.is(APPLICATION_SET));
        edges.extend(awaited.map(|(id, _)| (*id, end, Edge::Awaits)));
        previous = Some((parent, end));
    }
    edges
}
