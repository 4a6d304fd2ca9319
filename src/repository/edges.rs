//! The edges of the graph of sets: everything that puts one set before another.

use rustc_hash::FxHashMap;

use super::Entry;
use super::reach::{Reach, Use};
use crate::base::paths::absolute;
use crate::set::Applier;
use crate::set::graph::{Edge, SetId, SetOrder};

pub fn order(entries: &[Entry], reach: &Reach) -> SetOrder {
    let owned = || entries.iter().enumerate().filter_map(|(id, entry)| Some((id, entry.owner.as_deref()?)));
    let mut edges = Vec::new();
    for (id, entry) in entries.iter().enumerate() {
        edges.extend(entry.after.iter().map(|&earlier| (earlier, id, Edge::Awaits)));
    }

    let by_owner: FxHashMap<_, SetId> = owned().map(|(id, owner)| (owner.object.place(), id)).collect();
    for (id, owner) in owned().filter(|(_, owner)| owner.applier == Applier::Flux) {
        let items = owner.spec["dependsOn"].items().iter();
        let dependencies = items.filter_map(|item| owner.kustomizations.dependency(&owner.object, item));
        edges.extend(dependencies.filter_map(|target| Some((*by_owner.get(&target.place())?, id, Edge::Awaits))));
    }

    for (id, owner) in owned() {
        let holders = reach.sets_of(entries, &absolute(&owner.object.source.path), |usage| usage == Use::Manifests);
        // Only a controller is known to apply an owner together with the objects around it.
        let parents = holders.into_iter().filter(|&holder| entries[holder].owner.is_some());
        edges.extend(parents.map(|parent| (parent, id, Edge::Creates)));
    }
    SetOrder::new(entries.len(), edges)
}
