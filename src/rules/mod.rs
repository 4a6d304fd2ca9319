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

use std::hash::Hash;

use rustc_hash::FxHashMap;

pub use index_prefix::drop_explained_prefixes;

use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::needs::Requirement;
use crate::order::links::{Link, Model};
use crate::order::plan::MemberId;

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

/// Each suggestion scans every name, so a run with more findings than this goes without.
const MOST_SUGGESTIONS: usize = 200;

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

/// One finding for needs that fail for one cause.
fn as_one<'l, 'a: 'l>(model: &Model, each: impl IntoIterator<Item = (&'l Link<'a>, Diagnostic)>) -> Option<Diagnostic> {
    Diagnostic::merge(each.into_iter().map(|(link, found)| (found, same_for(model, link))))
}

/// Adds the others that need the same absent thing. To accept its absence once is to accept it for all.
fn with_others<'l, 'a: 'l>(
    model: &Model,
    diagnostic: Diagnostic,
    others: impl IntoIterator<Item = &'l Link<'a>>,
) -> Diagnostic {
    let place = |link: &Link| (model.object(link.consumer).at(link.need.span), same_for(model, link));
    diagnostic.related_all(others.into_iter().map(place))
}

fn same_for(model: &Model, link: &Link) -> String {
    format!("the same for {}", model.object(link.consumer))
}

fn ordering_rule(requirement: Requirement) -> Rule {
    match requirement {
        Requirement::Kind { .. } => Rule::CrdOrder,
        Requirement::Object(key) if key.is_namespace() => Rule::NamespaceOrder,
        Requirement::Object(_) => Rule::ReferenceOrder,
    }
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
