//! Loads the selected sets, and as few of the others as will give them the findings of a whole run.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::needed::Questions;
use super::{Loader, guess};
use crate::engine;
use crate::order::applier;
use crate::project::change::ProjectChange;
use crate::project::{Project, SetEntry};
use crate::set::Set;
use crate::set::graph::{Contents, Graph, GraphPosition, Lookup, Lookups, SetId};
use crate::system::{Error, Files};
use crate::validate::schema::Catalog;

/// One for each set of the project: None while it is not loaded.
type Slots = Vec<Option<Result<Set, Error>>>;

impl Project {
    /// The selected sets, ready to check. One that cannot be read does not stop the others.
    pub fn load(&self) -> Vec<(&SetEntry, Result<Set, Error>)> {
        let selected: Vec<SetId> = self.selected().collect();
        if !selected.is_empty() {
            // An object may have moved to any set that the change reaches.
            self.scheduler().build(
                selected
                    .iter()
                    .copied()
                    .chain(self.change.iter().flat_map(ProjectChange::reached)),
            );
        }
        let (mut slots, graph) = self.load_around(&selected);
        for (slot, previous) in slots.iter_mut().zip(self.previous_states(&graph)) {
            if let Some(Ok(set)) = slot {
                set.previous = Some(previous);
            }
        }
        // The config says that a selected set counts on these, so a failure of theirs must be seen.
        let required = self.order.with_earlier(selected);
        let awaited: FxHashSet<SetId> = required
            .iter()
            .flat_map(|&id| &self.sets[id].after)
            .copied()
            .collect();
        let mut shown = Vec::new();
        for (id, (entry, slot)) in self.sets.iter().zip(slots).enumerate() {
            let Some(loaded) = slot else { continue };
            let is_shown = match &loaded {
                Err(error) if entry.may_be_empty(error) => false,
                _ if entry.is_selected => true,
                _ => awaited.contains(&id) && !loaded.as_ref().is_ok_and(Set::is_checked),
            };
            if is_shown {
                shown.push((
                    entry,
                    loaded.and_then(|set| self.with_previous_paths(entry, set)),
                ));
            }
        }
        shown
    }

    /// The sets with their places in the graph, whether they are selected or not. None for one that
    /// cannot be read.
    pub(in crate::project) fn load_some(&self, ids: &[SetId]) -> Vec<Option<Set>> {
        let (mut slots, _) = self.load_around(ids);
        ids.iter().map(|&id| slots[id].take()?.ok()).collect()
    }

    /// A set that takes no time to load: it needs no program, or was built in order to follow the
    /// owners in it.
    pub fn ready_set(&self, id: SetId) -> Option<Result<Set, Error>> {
        let entry = &self.sets[id];
        let set = match (entry.built.get(), self.loader().survey(entry)) {
            (_, survey) if survey.is_complete => &survey.set,
            (Some(built), _) => &built.set,
            (None, _) => return None,
        };
        Some(set.clone().map(|set| self.placed(entry, set)))
    }

    /// One set, with no place in the graph yet. `earlier` are the sets that
    /// [`Project::render_after`] names.
    pub fn render_set(&self, id: SetId, earlier: &[&Set]) -> Result<Set, Error> {
        self.loader()
            .load(&self.sets[id], earlier)
            .map(|set| self.placed(&self.sets[id], set))
    }

    /// One set as it is built from `files`, with no place in the graph.
    pub fn render_from(&self, id: SetId, files: &Files) -> Result<Set, Error> {
        let entry = &self.sets[id];
        let earlier = self.render_after(id).into_iter();
        let earlier: Vec<&Set> = earlier.filter_map(|it| self.sets[it].built_set()).collect();
        let loader = Loader {
            files,
            ..self.loader()
        };
        Ok(self.placed(entry, loader.load(entry, &earlier)?))
    }

    /// The set in its cluster, with what only the rest of the repository can tell.
    pub(in crate::project) fn placed(&self, entry: &SetEntry, set: Set) -> Set {
        self.with_leads(Set {
            cluster: entry.cluster.clone(),
            tree_of_roots: entry.tree_of_roots.clone(),
            ci_values: entry.ci_values.clone(),
            guess: guess::of(entry, self),
            unlisted: self.unlisted_in(&set),
            ..set
        })
    }

    pub fn render_after(&self, id: SetId) -> Vec<SetId> {
        self.scheduler().render_after(id)
    }

    /// The schemas for a set. Sets with the same target and the same `schemas` share them.
    pub fn catalog(&self, entry: &SetEntry, set: &Set) -> Result<Arc<Catalog>, Error> {
        self.shared
            .catalog(&entry.settings, set.target, &self.synced)
    }

    /// The graph of `sets`, which has one item for each set of the project.
    pub fn graph(&self, sets: &[Option<&Set>]) -> Arc<Graph> {
        let contents = sets.par_iter().enumerate().map(|(id, set)| {
            let set = (*set)?;
            // What a later set counts on must really be applied, so the files that the applier
            // skips are left out.
            let inputs = if self.order.has_followers(id) {
                applier::plan(set).inputs
            } else {
                set.inputs.iter().collect()
            };
            Some(Contents {
                set,
                files: inputs.into_iter().map(|input| &input.file).collect(),
            })
        });
        let contents: Vec<_> = contents.collect();
        Arc::new(Graph::new(
            Arc::clone(&self.order),
            Arc::clone(&self.owners),
            &contents,
            &self.bootstrap,
        ))
    }

    /// Loads the `wanted` sets and those before them. Then it checks them, and loads the sets that
    /// may answer what the rules have looked up, until there are no more.
    fn load_around(&self, wanted: &[SetId]) -> (Slots, Arc<Graph>) {
        let scheduler = self.scheduler();
        let mut slots: Slots = self.sets.iter().map(|_| None).collect();
        let mut next = self.order.with_earlier(wanted.iter().copied());
        loop {
            scheduler.build(next);
            let graph = self.connect(&mut slots);
            let unloaded: Vec<SetId> = (0..slots.len()).filter(|&id| slots[id].is_none()).collect();
            if unloaded.is_empty() || wanted.is_empty() {
                return (slots, graph);
            }
            next = self.able_to_answer(&self.lookups_of(wanted, &slots), wanted, &unloaded);
            if next.is_empty() {
                return (slots, graph);
            }
        }
    }

    /// Puts the sets that are built into their slots, and gives each its place in a new graph.
    fn connect(&self, slots: &mut Slots) -> Arc<Graph> {
        slots
            .par_iter_mut()
            .zip(&self.sets)
            .filter(|(slot, _)| slot.is_none())
            .for_each(|(slot, entry)| {
                *slot = entry
                    .built
                    .get()
                    .map(|built| built.set.clone().map(|set| self.placed(entry, set)));
            });
        let graph = self.graph(
            &slots
                .iter()
                .map(|slot| slot.as_ref()?.as_ref().ok())
                .collect::<Vec<_>>(),
        );
        for (id, slot) in slots.iter_mut().enumerate() {
            if let Some(Ok(set)) = slot {
                set.position = GraphPosition::new(&graph, id);
            }
        }
        graph
    }

    fn lookups_of(&self, wanted: &[SetId], slots: &Slots) -> FxHashSet<Lookup> {
        let lookups = Lookups::default();
        wanted.par_iter().for_each(|&id| {
            if let Some(Ok(set)) = &slots[id]
                && let Ok(catalog) = self.catalog(&self.sets[id], set)
            {
                engine::check(
                    &Set {
                        position: set.position.recording(&lookups),
                        ..set.clone()
                    },
                    &catalog,
                );
            }
        });
        lookups.take()
    }

    /// A rule asks a broad question only where a precise one had no answer. So those come first,
    /// and may spare the others.
    fn able_to_answer(
        &self,
        lookups: &FxHashSet<Lookup>,
        wanted: &[SetId],
        unloaded: &[SetId],
    ) -> Vec<SetId> {
        let asking: FxHashSet<_> = wanted.iter().map(|&id| self.sets[id].place()).collect();
        let (precise, broad): (Vec<&Lookup>, Vec<&Lookup>) = lookups
            .iter()
            .partition(|lookup| matches!(lookup, Lookup::Object { .. } | Lookup::Crds { .. }));
        for lookups in [precise, broad] {
            let mut of_any_cluster = lookups.clone();
            of_any_cluster.retain(|lookup| lookup.is_of_any_cluster());
            let (all, of_any_cluster) = (Questions(lookups), Questions(of_any_cluster));
            let able = unloaded.par_iter().filter(|&&id| {
                let entry = &self.sets[id];
                let is_seen = asking
                    .iter()
                    .any(|own| own.may_see(entry.place(), &self.owners.trees));
                let questions = if is_seen { &all } else { &of_any_cluster };
                questions.may_be_answered_by(entry, &self.loader())
            });
            let able: Vec<SetId> = able.copied().collect();
            if !able.is_empty() {
                return able;
            }
        }
        Vec::new()
    }
}
