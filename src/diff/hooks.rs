//! What an applier runs, and keeps no track of: hooks, and objects that the server names. The
//! rules pass over their removal, and a reviewer must not.

use std::collections::VecDeque;

use indexmap::IndexMap;

use super::Action;
use super::pair::{OldSide, Pair};
use crate::kube::manifest::Object;
use crate::order::applier;
use crate::order::links::Model;
use crate::set::previous::PreviousState;

/// `own` is the previous set that the model's continues.
pub fn pairs<'a>(model: &Model<'a>, state: &'a PreviousState, own: usize) -> Vec<Pair<'a>> {
    let old_set = state.set(own);
    let orphan = |old| Pair {
        action: Action::Orphan,
        old: Some(old),
        new: None,
    };
    let mut pairs = Vec::new();
    for created in state.objects_of(own).filter(|it| it.is_hook) {
        let is_gone = model.members_named(created.key()).next().is_none();
        if is_gone && !old_set.is_named_at_random(&created.object) {
            pairs.push(orphan(OldSide::of(state, created)));
        }
    }
    let mut unnamed = IndexMap::<_, VecDeque<_>>::new();
    for member in applier::plan(old_set).members {
        if member.object.name.is_empty() {
            let old = OldSide {
                set: old_set,
                object: member.object,
                namespace: "",
                is_hook: member.is_hook,
            };
            unnamed
                .entry(stem(member.object))
                .or_default()
                .push_back(old);
        }
    }
    for (member, object) in model.plan.created().filter(|(_, it)| it.name.is_empty()) {
        let old = unnamed.get_mut(&stem(object)).and_then(VecDeque::pop_front);
        if old.is_none_or(|old| old_set.steady(old.object) != model.set.steady(object)) {
            pairs.push(Pair {
                action: if old.is_some() {
                    Action::Change
                } else {
                    Action::Create
                },
                old,
                new: Some(member),
            });
        }
    }
    pairs.extend(unnamed.into_values().flatten().map(orphan));
    pairs
}

fn stem(object: &Object) -> (&str, &str, &str) {
    let prefix = object.metadata()["generateName"].text();
    (&object.kind, &object.namespace, prefix)
}
