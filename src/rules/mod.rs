//! The rules that need more than one object. Each is a question put to the [`Model`].

mod advice;
mod api_version;
mod behind_wait;
mod cluster_operator;
mod crd_downgrade;
mod cycle;
mod depends_on;
mod duplicate_object;
mod identity;
mod image_references;
mod immutable;
mod index_prefix;
mod late;
mod missing_namespace;
mod missing_reference;
mod neighbour;
mod olm_subscription;
mod pod_security;
mod release_gap;
pub mod stub;
mod taken;
mod unknown_kind;
mod unused_object;
mod webhook;

pub use index_prefix::drop_explained_prefixes;

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::diagnostic::Diagnostic;
use crate::model::{Link, Model};
use crate::plan::MemberId;

pub const CHECKS: &[fn(&Model) -> Vec<Diagnostic>] = &[
    api_version::check,
    behind_wait::check,
    cluster_operator::check,
    crd_downgrade::check,
    cycle::check,
    depends_on::check,
    duplicate_object::check,
    identity::check,
    image_references::check,
    index_prefix::check,
    late::check,
    missing_namespace::check,
    missing_reference::check,
    olm_subscription::check,
    pod_security::check,
    neighbour::check,
    release_gap::check,
    taken::check,
    unknown_kind::check,
    unused_object::check,
    webhook::check,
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
        all.related(object.at(link.need.span), format!("the same for {object}"))
    })
}

/// Says, in words and as data for `fix`, that `first` must be applied before `then`.
fn with_cure(
    model: &Model,
    diagnostic: Diagnostic,
    first: MemberId,
    then: MemberId,
    which: advice::Move,
) -> Diagnostic {
    diagnostic
        .help(advice::reorder(model, first, then, which))
        .cure(model.object(first).at_name(), model.object(then).at_name())
}
