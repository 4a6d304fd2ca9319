//! Finds the value that makes a template fail, by rendering without it.
//!
//! Helm names the template that stopped, which for a `fail` in a helper says nothing of the cause.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::merged;
use crate::render::helm::run::HelmRunner;
use crate::set::values::ValuePath;
use crate::yaml::Node;

struct CulpritSearch<'r, 'a> {
    runner: &'r mut HelmRunner<'a>,
    complaint: &'r str,
    /// The words of Helm's message.
    words: FxHashSet<&'r str>,
}

/// The narrowest given value without which the chart renders. Failing that, one that Helm's message
/// mentions, and without which the chart gets further.
pub fn find(runner: &mut HelmRunner, complaint: &str) -> Option<ValuePath> {
    let values = merged(runner.layers.iter().filter(|layer| layer.is_given()));
    let words = complaint.split(|it: char| !it.is_alphanumeric() && !"-_".contains(it));
    let mut search = CulpritSearch {
        runner,
        complaint,
        words: words.collect(),
    };
    let mut path = ValuePath::default();
    let mut culprit = None;
    while let Some(below) = search.narrow(&path, &values) {
        path = below;
        let Some(trial) = search.runner.try_without(&[&path]) else {
            break;
        };
        let (value, _) = path.find(&values)?;
        let is_mentioned = search.mentions(path.keys().last()?, value) > 0;
        if trial.succeeded() || is_mentioned && trial.complaint().unmasked() != complaint {
            culprit = Some(path.clone());
        }
    }
    culprit
}

impl CulpritSearch<'_, '_> {
    /// The key below `path` that the failure depends on.
    fn narrow(&mut self, path: &ValuePath, values: &Node) -> Option<ValuePath> {
        let mut entries: Vec<_> = path.find(values)?.0.entries().iter().collect();
        entries.sort_by_cached_key(|it| Reverse(self.mentions(&it.key, &it.value)));
        let mut keys: Vec<ValuePath> = entries.iter().map(|it| path.with_key(&it.key)).collect();
        if self.matter(keys.get(..1)?)? {
            return Some(keys.swap_remove(0));
        }
        if !self.matter(&keys)? {
            return None;
        }
        // The first `low` keys do not matter, and the first `high` do.
        let (mut low, mut high) = (1, keys.len());
        while low + 1 < high {
            let middle = low.midpoint(high);
            if self.matter(&keys[..middle])? {
                high = middle;
            } else {
                low = middle;
            }
        }
        Some(keys.swap_remove(high - 1))
    }

    /// Whether the chart no longer fails in the same way without these values.
    fn matter(&mut self, paths: &[ValuePath]) -> Option<bool> {
        let trial = self.runner.try_without(&paths.iter().collect::<Vec<_>>())?;
        Some(trial.succeeded() || trial.complaint().unmasked() != self.complaint)
    }

    /// How many of the keys and strings in and below an entry are words of Helm's message.
    fn mentions(&self, key: &str, value: &Node) -> usize {
        let mut found = FxHashSet::from_iter(self.words.get(key));
        value.walk(&mut |node| {
            let keys = node.entries().iter().map(|it| it.key.as_str());
            found.extend(
                keys.chain(node.as_str())
                    .filter_map(|it| self.words.get(it)),
            );
        });
        found.iter().filter(|word| word.len() > 2).count()
    }
}
