//! A generator names a ConfigMap or a Secret after its content, so an edit makes a new object and
//! drops the old one. To a reviewer the two are one object that changes.

use rustc_hash::FxHashMap;

use super::Action;
use super::pair::Pair;
use crate::kube::kind;
use crate::kube::needs::Key;
use crate::order::links::Model;
use crate::set::Set;

/// The characters of the ten that kustomize appends.
const HASH_CHARACTERS: &str = "2456789bcdfghkmt";

/// `old_set` is the previous set that the model's continues.
pub fn join_generated<'a>(model: &Model<'a>, old_set: &Set, pairs: &mut Vec<Pair<'a>>) {
    let mut dropped = FxHashMap::default();
    for (index, pair) in pairs.iter().enumerate() {
        if let (Some(old), None) = (pair.old, pair.new)
            && std::ptr::eq(old.set, old_set)
            && let Some(key) = without_hash(Key::new(
                old.object.group_kind(),
                old.namespace,
                &old.object.name,
            ))
        {
            dropped.insert(key, index);
        }
    }
    for index in 0..pairs.len() {
        if let (None, Some(new)) = (pairs[index].old, pairs[index].new)
            && let Some(old) = without_hash(model.key(new)).and_then(|key| dropped.remove(&key))
        {
            pairs[index].old = pairs[old].old.take();
            pairs[index].action = Action::Change;
        }
    }
    pairs.retain(|pair| pair.old.is_some() || pair.new.is_some());
}

fn without_hash(key: Key) -> Option<Key> {
    let (stem, hash) = key.name.rsplit_once('-')?;
    let is_generated = [kind::CONFIG_MAP, kind::SECRET].contains(&key.group_kind())
        && hash.len() == 10
        && hash.chars().all(|it| HASH_CHARACTERS.contains(it));
    is_generated.then(|| Key::new(key.group_kind(), key.namespace, stem))
}
