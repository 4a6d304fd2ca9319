//! Which sets install the operator of an API group.

use rustc_hash::FxHashMap;

use super::SetId;
use crate::kube::installers::{Package, Sign, signs_of};

/// A number beyond the last set stands for the cluster's bootstrap.
#[derive(Debug, Default)]
pub struct Installers(FxHashMap<Sign, Vec<SetId>>);

impl Installers {
    pub fn add(&mut self, set: SetId, package: Package) {
        for sign in package.signs() {
            let sets = self.0.entry(sign).or_default();
            if sets.last() != Some(&set) {
                sets.push(set);
            }
        }
    }

    pub fn of(&self, group: &str) -> impl Iterator<Item = SetId> {
        signs_of(group)
            .filter_map(|sign| self.0.get(&sign))
            .flatten()
            .copied()
    }
}
