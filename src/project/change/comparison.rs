//! Which sets a change reaches. The hook and `--since` both ask here, and only what was recorded
//! decides.
//!
//! A set is reached if it read a changed file, if its owner or its settings differ, or if it read
//! an object of an earlier set that differs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::pairing;
use crate::kube::manifest::Object;
use crate::project::Project;
use crate::set::Set;
use crate::set::graph::SetId;
use crate::system::Reads;

pub struct Comparison<'a> {
    pub previous: &'a Project,
    pub present: &'a Project,
    /// For each previous set, the present one that continues it.
    pub successors: Vec<Option<SetId>>,
    pub predecessors: Vec<Option<SetId>>,
    /// The present sets that the change reaches or adds.
    pub reached: BTreeSet<SetId>,
    /// The previous sets that it removes.
    pub removed: Vec<SetId>,
}

/// An object that a change adds, edits or removes.
pub struct SetDifference<'a> {
    pub object: &'a Object,
    /// Where it lands. Empty if that is not known.
    pub namespace: &'a str,
    pub is_removed: bool,
}

impl<'a> Comparison<'a> {
    /// `changed` are the files that differ between the two.
    pub fn new(previous: &'a Project, present: &'a Project, changed: &[PathBuf]) -> Self {
        let successors = pairing::successors(previous, present);
        let mut predecessors = vec![None; present.sets.len()];
        for (old, successor) in successors.iter().enumerate() {
            if let Some(new) = successor {
                predecessors[*new] = Some(old);
            }
        }
        let mut comparison = Self {
            previous,
            present,
            successors,
            predecessors,
            reached: BTreeSet::new(),
            removed: Vec::new(),
        };
        comparison.reached = changed
            .iter()
            .flat_map(|file| present.sets_reading(file))
            .collect();
        let otherwise: Vec<SetId> = (0..present.sets.len())
            .filter(|&id| comparison.is_rendered_otherwise(id))
            .collect();
        comparison.reached.extend(otherwise);
        comparison.removed = comparison.find_removed(changed);
        loop {
            let takers = comparison.find_takers();
            if takers.is_empty() {
                return comparison;
            }
            comparison.reached.extend(takers);
        }
    }

    fn is_rendered_otherwise(&self, id: SetId) -> bool {
        let (previous, present) = (self.previous, self.present);
        let Some(old) = self.predecessors[id] else {
            return present.sets[id].is_deployed();
        };
        !present.sets[id].renders_like(&previous.sets[old])
            || present
                .reads(id)
                .sources
                .keys()
                .any(|source| present.synced.pins_otherwise(&previous.synced, source))
    }

    /// A folder with no owner that is gone from the sets, with none of its files changed, has
    /// become a part of another.
    fn find_removed(&self, changed: &[PathBuf]) -> Vec<SetId> {
        let sets = &self.previous.sets;
        let mut removed: Vec<SetId> = (0..sets.len())
            .filter(|&id| sets[id].is_deployed() && self.successors[id].is_none())
            .collect();
        if removed.iter().any(|&id| sets[id].owner.is_none()) {
            let touched: BTreeSet<SetId> = changed
                .iter()
                .flat_map(|file| self.previous.sets_reading(file))
                .collect();
            removed.retain(|id| sets[*id].owner.is_some() || touched.contains(id));
        }
        removed
    }

    /// The further sets that take values, variables or CRDs from what the change has altered so
    /// far.
    fn find_takers(&self) -> Vec<SetId> {
        let (previous, present) = (self.previous, self.present);
        let mut takers = present.order.after(self.reached.iter().copied());
        takers.extend(
            previous
                .order
                .after(self.removed.iter().copied())
                .into_iter()
                .filter_map(|old| self.successors[old]),
        );
        takers.retain(|id| !self.reached.contains(id) && present.reads(*id).include_earlier_sets());
        if takers.is_empty() {
            return takers;
        }
        let differences = self.differences();
        takers.retain(|&id| {
            let has_other_earlier_sets = self.predecessors[id].is_none_or(|old| {
                previous.render_after(old).len() != present.render_after(id).len()
            });
            has_other_earlier_sets
                || differences
                    .iter()
                    .any(|difference| is_read(difference.object, present.reads(id)))
        });
        takers
    }

    /// The objects that differ in the sets that are reached or removed. Both sides of those are
    /// rendered for it.
    pub fn differences(&self) -> Vec<SetDifference<'a>> {
        let (old_sets, new_sets) = (self.previous.scheduler(), self.present.scheduler());
        let predecessors = self.reached.iter().filter_map(|&id| self.predecessors[id]);
        rayon::join(
            || new_sets.build(self.reached.iter().copied()),
            || old_sets.build(predecessors.chain(self.removed.iter().copied())),
        );
        let mut differences = Vec::new();
        for &id in &self.reached {
            add_differences(
                self.predecessors[id].and_then(|old| old_sets.built(old)),
                new_sets.built(id),
                &mut differences,
            );
        }
        for &old in &self.removed {
            add_differences(old_sets.built(old), None, &mut differences);
        }
        differences
    }
}

fn is_read(object: &Object, reads: &Reads) -> bool {
    reads.lists_crds && object.is_crd()
        || reads
            .objects
            .iter()
            .any(|(kind, name)| object.kind == **kind && object.name == **name)
}

fn add_differences<'a>(
    old: Option<&'a Set>,
    new: Option<&'a Set>,
    differences: &mut Vec<SetDifference<'a>>,
) {
    let mut left = FxHashMap::default();
    for (object, namespace) in placed_objects(old) {
        left.insert((object.group_kind(), namespace, &object.name), object);
    }
    for (object, namespace) in placed_objects(new) {
        if left
            .remove(&(object.group_kind(), namespace, &object.name))
            .is_none_or(|old| old.root != object.root)
        {
            differences.push(SetDifference {
                object,
                namespace,
                is_removed: false,
            });
        }
    }
    differences.extend(
        left.into_iter()
            .map(|((_, namespace, _), object)| SetDifference {
                object,
                namespace,
                is_removed: true,
            }),
    );
}

fn placed_objects(set: Option<&Set>) -> Vec<(&Object, &str)> {
    let Some(set) = set else { return Vec::new() };
    let mut placed = Vec::new();
    for object in set.objects() {
        placed.push((
            object,
            if object.namespace.is_empty() {
                set.default_namespace()
            } else {
                &object.namespace
            },
        ));
    }
    placed
}
