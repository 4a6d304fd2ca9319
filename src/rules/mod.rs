//! The rules that need more than one object. Each is a question put to the [`Model`].

mod advice;
mod api_version;
mod cluster_operator;
mod cycle;
mod duplicate_object;
mod identity;
mod index_prefix;
mod late;
mod missing_namespace;
mod release_gap;
mod unknown_kind;

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::diagnostic::Diagnostic;
use crate::model::{Link, Model};

pub const CHECKS: &[fn(&Model) -> Vec<Diagnostic>] = &[
    api_version::check,
    cluster_operator::check,
    cycle::check,
    duplicate_object::check,
    identity::check,
    index_prefix::check,
    late::check,
    missing_namespace::check,
    release_gap::check,
    unknown_kind::check,
];

/// The items that share a key, in the order of each group's first item. One cause, one finding.
fn groups<T, K: Hash + Eq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut groups, mut positions) = (Vec::<Vec<T>>::new(), FxHashMap::default());
    for item in items {
        let position = *positions.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(item);
    }
    groups
}

/// Adds the other consumers of a group as related locations.
fn with_others(model: &Model, diagnostic: Diagnostic, others: &[&Link]) -> Diagnostic {
    others.iter().fold(diagnostic, |all, link| {
        let object = model.object(link.consumer);
        all.related(object.at(link.need.span), format!("{object} needs it too"))
    })
}
