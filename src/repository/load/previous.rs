//! Gives the sets their previous state.

use std::ptr;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Programs;
use crate::kube::manifest::{Object, SharedObject};
use crate::order::applier;
use crate::order::links::Model;
use crate::repository::{Entry, Error, Repository, Settings};
use crate::set::Set;
use crate::set::previous::{Created, Previous, PreviousState};

impl Repository {
    /// The set with the state that `--previous` names: its own settings and owner, over the PATHs as they were.
    pub(super) fn with_previous_paths(&self, entry: &Entry, set: Set) -> Result<Set, Error> {
        if self.previous_paths.is_empty() || !entry.is_selected {
            return Ok(set);
        }
        let mut before = Entry::new(Settings { paths: self.previous_paths.clone(), ..entry.settings.clone() });
        before.owner.clone_from(&entry.owner);
        let mut before = self.loader().load(&before, &[], Programs::Run)?;
        // The rest of the graph tells the scope of custom kinds, which is part of an object's identity.
        before.position = set.position.clone();
        Ok(Set { previous: Some(Previous { state: index(vec![before]), own: Some(0) }), ..set })
    }
}

/// Indexes what the appliers of the previous sets created.
pub fn index(sets: Vec<Set>) -> Arc<PreviousState> {
    let objects = sets.par_iter().enumerate().flat_map_iter(|(number, set)| created(set, number)).collect();
    Arc::new(PreviousState::new(sets, objects))
}

fn created(set: &Set, number: usize) -> Vec<Created> {
    let plan = applier::plan(set);
    let model = Model::new(set, &plan);
    let all = set.inputs.iter().flat_map(|input| SharedObject::all(&input.file));
    let shared: FxHashMap<*const Object, SharedObject> = all.map(|object| (ptr::from_ref(&*object), object)).collect();
    let named = plan.created().filter(|(_, object)| !object.name.is_empty());
    let each = named.filter_map(|(member, object)| {
        Some(Created {
            object: shared.get(&ptr::from_ref(object))?.clone(),
            namespace: model.namespace(member).to_owned(),
            set: number,
            is_hook: plan.members[member].is_hook,
        })
    });
    each.collect()
}
