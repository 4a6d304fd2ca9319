//! Builds sets, each after the sets that its rendering reads.

use rayon::prelude::*;

use super::{BuiltSet, Loader};
use crate::project::SetEntry;
use crate::set::Set;
use crate::set::graph::{SetId, SetOrder};

#[derive(Clone, Copy)]
pub struct Scheduler<'a> {
    pub loader: Loader<'a>,
    pub entries: &'a [SetEntry],
    pub order: &'a SetOrder,
}

impl<'a> Scheduler<'a> {
    /// The sets whose output this one needs in order to be rendered.
    pub fn render_after(&self, id: SetId) -> Vec<SetId> {
        if !self.order.has_earlier(id)
            || !self
                .loader
                .survey(&self.entries[id])
                .reads
                .include_earlier_sets()
        {
            return Vec::new();
        }
        let mut earlier = self.order.before(id);
        // Within a cycle, no set can come first.
        earlier.retain(|&other| !self.order.is_earlier(id, other));
        earlier
    }

    /// Builds those of the sets that are not built yet, and all that must be rendered ahead of
    /// them.
    pub fn build(&self, ids: impl IntoIterator<Item = SetId>) {
        self.build_with(ids, &|_| None);
    }

    /// `first` gives a set that is no entry, and that comes ahead of an entry's earlier sets.
    pub fn build_with<'s>(
        &self,
        ids: impl IntoIterator<Item = SetId>,
        first: &(dyn Fn(&SetEntry) -> Option<&'s Set> + Sync),
    ) {
        let mut is_planned = vec![false; self.entries.len()];
        let mut waiting: Vec<(SetId, Vec<SetId>)> = Vec::new();
        let mut wanted: Vec<SetId> = ids.into_iter().collect();
        while !wanted.is_empty() {
            wanted
                .retain(|&id| !self.is_built(id) && !std::mem::replace(&mut is_planned[id], true));
            let planned: Vec<_> = wanted
                .par_iter()
                .map(|&id| (id, self.render_after(id)))
                .collect();
            wanted = planned
                .iter()
                .flat_map(|(_, earlier)| earlier)
                .copied()
                .filter(|&id| !is_planned[id])
                .collect();
            waiting.extend(planned);
        }
        while !waiting.is_empty() {
            let ready = waiting.extract_if(.., |(_, earlier)| {
                earlier.iter().all(|&other| self.is_built(other))
            });
            ready
                .collect::<Vec<_>>()
                .into_par_iter()
                .for_each(|(id, earlier)| {
                    let entry = &self.entries[id];
                    let mut sets: Vec<&Set> = first(entry).into_iter().collect();
                    sets.extend(earlier.iter().filter_map(|&other| self.built(other)));
                    let _ = entry.built.set(BuiltSet {
                        set: self.loader.load(entry, &sets),
                        earlier_count: earlier.len(),
                    });
                });
        }
    }

    /// As [`Loader::find_random_values`], for a set that is built.
    pub fn find_random_values(&self, id: SetId) {
        let earlier = self.render_after(id);
        let earlier: Vec<&Set> = earlier.iter().filter_map(|&it| self.built(it)).collect();
        if let Some(first) = self.built(id) {
            self.loader
                .find_random_values(&self.entries[id], &earlier, first);
        }
    }

    pub fn is_built(&self, id: SetId) -> bool {
        self.entries[id].built.get().is_some()
    }

    /// None also for a set that could not be read.
    pub fn built(&self, id: SetId) -> Option<&'a Set> {
        self.entries[id].built.get()?.set.as_ref().ok()
    }
}
