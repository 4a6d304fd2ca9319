//! What the sets of a project know of each other.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Project;
use crate::kube::manifest::File;
use crate::set::Set;
use crate::set::elsewhere::{Elsewhere, Siblings};

#[derive(Default)]
pub struct Neighbours {
    siblings: Arc<Siblings>,
    /// The files of each set that another comes after.
    applied: FxHashMap<usize, Vec<Arc<File>>>,
}

impl Neighbours {
    /// `sets` are the project's, in its order, with None for one that could not be read.
    pub fn new<'a>(project: &Project, sets: impl IntoIterator<Item = Option<&'a Set>>) -> Self {
        if project.sets.len() < 2 {
            return Self::default();
        }
        let awaited: FxHashSet<usize> = project.sets.iter().flat_map(|entry| &entry.after).copied().collect();
        let (mut siblings, mut applied) = (Siblings::default(), FxHashMap::default());
        for (index, set) in sets.into_iter().enumerate().filter_map(|(index, set)| Some((index, set?))) {
            siblings.add(set);
            if awaited.contains(&index) {
                let plan = crate::order::applier::plan(set);
                applied.insert(index, plan.inputs.iter().map(|input| Arc::clone(&input.file)).collect());
            }
        }
        Self { siblings: Arc::new(siblings), applied }
    }

    /// Completes a set that `load::set` gave for `project.sets[index]`.
    pub fn introduce(&self, project: &Project, index: usize, mut set: Set) -> Set {
        let entry = &project.sets[index];
        set.existing.extend(entry.after.iter().filter_map(|earlier| self.applied.get(earlier)).flatten().cloned());
        if project.sets.len() > 1 {
            let mut seen: FxHashSet<_> = set.inputs.iter().map(|input| Arc::as_ptr(&input.file)).collect();
            let crds = set.objects().flat_map(|object| self.siblings.crds(object));
            let crds: Vec<_> = crds.filter(|file| seen.insert(Arc::as_ptr(file))).cloned().collect();
            set.vendored.extend(crds);
        }
        set.elsewhere = Elsewhere { named: entry.named.clone(), siblings: Arc::clone(&self.siblings) };
        set
    }
}
