//! Gives the sets their previous state.

use std::ptr;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::config::Settings;
use crate::kube::manifest::{Object, SharedObject};
use crate::order::applier::{self, pruning};
use crate::order::links::Model;
use crate::project::{Project, SetEntry};
use crate::set::Set;
use crate::set::graph::{Graph, GraphPosition};
use crate::set::previous::{Created, Gap, Previous, PreviousSet, PreviousState, SetChange};
use crate::system::Error;

impl Project {
    /// The set with the state that `--previous` names: its own settings and owner, over the PATHs
    /// as they were.
    pub(super) fn with_previous_paths(&self, entry: &SetEntry, set: Set) -> Result<Set, Error> {
        if self.previous_paths.is_empty() || !entry.is_selected {
            return Ok(set);
        }
        let settings = Settings {
            paths: self.previous_paths.clone(),
            ..entry.settings.clone()
        };
        let earlier_entry = SetEntry::named(settings, entry.owner.clone(), &self.files);
        let loader = self.loader();
        let before = loader.load(&earlier_entry, &[])?;
        if before.may_differ_by_chance(&set) {
            rayon::join(
                || loader.find_random_values(&earlier_entry, &[], &before),
                || loader.find_random_values(entry, &[], &set),
            );
        }
        let before = Set {
            position: set.position.clone(),
            ..self.placed(entry, before)
        };
        let id = set.position.id();
        let change = if before.is_unbuilt() {
            SetChange::Uncompared(Gap::of(&before))
        } else {
            SetChange::Changed(0)
        };
        let sets = vec![PreviousSet {
            set: before,
            successor: Some(id),
            is_selected: true,
        }];
        let objects = self.created(&sets[0], 0);
        let state = Arc::new(PreviousState::new(
            sets,
            objects,
            [id].into_iter().collect(),
        ));
        let previous = Previous {
            state,
            change,
            orphans: Vec::new(),
            unseen_removals: Vec::new(),
        };
        Ok(Set {
            previous: Some(previous),
            ..set
        })
    }

    /// For each set, its view of the state that [`Project::compare`] has loaded. Empty if no change
    /// is checked.
    pub fn previous_states(&self, graph: &Arc<Graph>) -> Vec<Previous> {
        let Some(change) = self.change.as_ref().filter(|_| !self.sets.is_empty()) else {
            return Vec::new();
        };
        let mut sets = change.sets.clone();
        // The graph tells the scope of custom kinds, which is part of an object's identity, so both
        // states ask the same one.
        for old in &mut sets {
            old.set.position = GraphPosition::new(graph, old.successor.unwrap_or_default());
        }
        let objects = sets
            .par_iter()
            .enumerate()
            .flat_map_iter(|(index, old)| self.created(old, index))
            .collect();
        let state = Arc::new(PreviousState::new(
            sets,
            objects,
            change.reached().collect(),
        ));
        let first = self.selected().next();
        let mut views = Vec::new();
        for (id, &set_change) in change.set_changes.iter().enumerate() {
            views.push(Previous {
                state: Arc::clone(&state),
                change: set_change,
                orphans: change.orphans.get(&id).cloned().unwrap_or_default(),
                unseen_removals: if Some(id) == first {
                    change.unseen_removals.clone()
                } else {
                    Vec::new()
                },
            });
        }
        views
    }

    /// What the applier of a previous set created. `index` is the set's place in the state.
    fn created(&self, previous: &PreviousSet, index: usize) -> Vec<Created> {
        let PreviousSet { set, successor, .. } = previous;
        let plan = applier::plan(set);
        let model = Model::new(set, &plan);
        let owner = if set.owner.is_some() {
            successor.and_then(|id| self.sets[id].owner.as_deref())
        } else {
            None
        };
        let all_leave = successor.is_some_and(|id| self.sets[id].is_emptied);
        let all = set
            .inputs
            .iter()
            .flat_map(|input| SharedObject::all(&input.file));
        let shared: FxHashMap<*const Object, SharedObject> = all
            .map(|object| (ptr::from_ref(&*object), object))
            .collect();
        let mut created = Vec::new();
        for (id, object) in plan.created().filter(|(_, object)| !object.name.is_empty()) {
            let Some(object) = shared.get(&ptr::from_ref(object)) else {
                continue;
            };
            let member = &plan.members[id];
            created.push(Created {
                object: object.clone(),
                namespace: model.namespace(id).to_owned(),
                set: index,
                is_hook: member.is_hook,
                on_leaving: pruning::on_leaving(set, member, owner.map(|it| &it.owner), all_leave),
                on_uninstall: pruning::on_uninstall(set, member),
            });
        }
        created
    }
}
