//! Loads the selected sets, and as few of the others as will tell whether their needs are met.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::needed::{Search, Unmet};
use crate::config::Programs;
use crate::order::applier;
use crate::project::since::Change;
use crate::project::{Entry, Project};
use crate::set::Set;
use crate::set::graph::{Contents, Graph, Position, SetId};
use crate::system::Error;

/// One for each set of the repository: None while it is not loaded.
type Slots = Vec<Option<Result<Set, Error>>>;

impl Project {
    /// The selected sets, ready to check. One that cannot be read does not stop the others.
    pub fn load(&self) -> Vec<(&Entry, Result<Set, Error>)> {
        let mut slots: Slots = self.sets.iter().map(|_| None).collect();
        let required = self.order.with_earlier(self.selected());
        // An object may have moved to any set that the change reaches.
        let reached = self.change.iter().flat_map(Change::reached).filter(|_| !required.is_empty());
        self.load_in_order(&mut slots, self.with_render_needs(required.iter().copied().chain(reached)));
        let mut graph = self.connect(&mut slots);
        for search in [Search::ByName, Search::Around] {
            if slots.iter().any(Option::is_none) && self.load_providers(&mut slots, search) {
                graph = self.connect(&mut slots);
            }
        }
        for (slot, previous) in slots.iter_mut().zip(self.previous_states(&graph)) {
            slot.iter_mut().flatten().for_each(|set| set.previous = Some(previous.clone()));
        }
        // The config says that a selected set counts on these, so a failure of theirs must be seen.
        let awaited: FxHashSet<SetId> = required.iter().flat_map(|&id| &self.sets[id].after).copied().collect();
        let is_shown = |id: SetId, loaded: &Result<Set, Error>| match loaded {
            Err(error) if self.sets[id].may_be_empty(error) => false,
            _ if self.sets[id].is_selected => true,
            _ => awaited.contains(&id) && !loaded.as_ref().is_ok_and(Set::is_checked),
        };
        for (entry, slot) in self.sets.iter().zip(&slots) {
            if let Some(Err(error)) = slot {
                entry.failure.get_or_init(|| error.clone());
            }
        }
        let loaded = slots.into_iter().enumerate().filter_map(|(id, slot)| Some((id, slot?)));
        let shown = loaded.filter(|(id, loaded)| is_shown(*id, loaded)).map(|(id, loaded)| (&self.sets[id], loaded));
        shown.map(|(entry, loaded)| (entry, loaded.and_then(|set| self.with_previous_paths(entry, set)))).collect()
    }

    /// These sets, with no place in the graph. No others are rendered, but those that their rendering needs.
    pub fn load_only(&self, ids: Vec<SetId>) -> Vec<(SetId, Result<Set, Error>)> {
        let mut slots: Slots = self.sets.iter().map(|_| None).collect();
        self.load_in_order(&mut slots, self.with_render_needs(ids.iter().copied()));
        ids.into_iter().filter_map(|id| Some((id, slots[id].take()?))).collect()
    }

    /// The graph of `sets`, which has one item for each set of the repository.
    pub fn graph(&self, sets: &[Option<&Set>]) -> Arc<Graph> {
        let contents = sets.par_iter().enumerate().map(|(id, set)| {
            let set = (*set)?;
            // What a later set counts on must really be applied, so the files that the applier skips are left out.
            let inputs =
                if self.order.has_followers(id) { applier::plan(set).inputs } else { set.inputs.iter().collect() };
            Some(Contents { set, files: inputs.into_iter().map(|input| &input.file).collect() })
        });
        Arc::new(Graph::new(Arc::clone(&self.order), &contents.collect::<Vec<_>>(), &self.bootstrap))
    }

    /// The sets whose output this one needs in order to be rendered: a chart's `.Capabilities` lists their CRDs,
    /// and Flux takes values and variables from their ConfigMaps.
    pub fn render_after(&self, id: SetId) -> Vec<SetId> {
        let mut earlier = if self.sets[id].reads_cluster() { self.order.before(id) } else { Vec::new() };
        // Within a cycle, no set can come first.
        earlier.retain(|&other| !self.order.is_earlier(id, other));
        earlier
    }

    /// These sets, and all that must be rendered ahead of them.
    fn with_render_needs(&self, ids: impl Iterator<Item = SetId>) -> Vec<SetId> {
        let mut all: Vec<SetId> = ids.collect();
        all.extend(self.order.with_earlier(all.iter().copied().filter(|&id| self.sets[id].reads_cluster())));
        all.sort_unstable();
        all.dedup();
        all
    }

    fn load_in_order(&self, slots: &mut Slots, ids: Vec<SetId>) {
        let mut waiting: Vec<(SetId, Vec<SetId>)> = ids.into_iter().map(|id| (id, self.render_after(id))).collect();
        while !waiting.is_empty() {
            let is_ready = |(_, earlier): &mut (SetId, Vec<SetId>)| earlier.iter().all(|&other| slots[other].is_some());
            let ready: Vec<_> = waiting.extract_if(.., is_ready).collect();
            let load = |(id, earlier): &(SetId, Vec<SetId>)| {
                let earlier: Vec<&Set> = earlier.iter().filter_map(|&other| loaded(&slots[other])).collect();
                (*id, self.load_set(*id, &earlier, Programs::Run))
            };
            let done: Vec<_> = ready.par_iter().map(load).collect();
            done.into_iter().for_each(|(id, set)| slots[id] = Some(set));
        }
    }

    /// Loads the sets that may provide what the selected ones still lack, and tells whether there were any.
    fn load_providers(&self, slots: &mut Slots, search: Search) -> bool {
        let unmet = Unmet::of(self.selected().filter_map(|id| loaded(&slots[id])).collect(), search);
        let unloaded = (0..slots.len()).into_par_iter().filter(|&id| slots[id].is_none());
        let providers: Vec<SetId> = unloaded.filter(|&id| unmet.may_be_met_by(&self.sets[id], &self.files)).collect();
        let mut needed = self.with_render_needs(providers.into_iter());
        needed.retain(|&id| slots[id].is_none());
        let has_any = !needed.is_empty();
        self.load_in_order(slots, needed);
        has_any
    }

    fn connect(&self, slots: &mut Slots) -> Arc<Graph> {
        let graph = self.graph(&slots.iter().map(loaded).collect::<Vec<_>>());
        for (id, slot) in slots.iter_mut().enumerate() {
            slot.iter_mut().flatten().for_each(|set| set.position = Position::new(&graph, id));
        }
        graph
    }
}

impl Entry {
    /// Discovery can pick a folder that turns out to have no objects. That is not an error.
    pub fn may_be_empty(&self, error: &Error) -> bool {
        self.is_discovered && matches!(error, Error::RendersNothing { .. } | Error::NoManifests(..))
    }
}

fn loaded(slot: &Option<Result<Set, Error>>) -> Option<&Set> {
    slot.as_ref()?.as_ref().ok()
}
