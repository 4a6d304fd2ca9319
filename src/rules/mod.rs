//! The rules that need more than one object. Each is a question put to the [`Model`].

mod admission;
mod advice;
mod gitops;
mod objects;
mod openshift;
mod order;
mod references;

use std::hash::Hash;

use rustc_hash::FxHashMap;

pub use openshift::stub;
pub use order::index_prefix::drop_explained_prefixes;

use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::needs::Requirement;
use crate::order::links::{Link, Model};
use crate::order::plan::MemberId;

pub const CHECKS: &[fn(&Model) -> Vec<Diagnostic>] = &[
    admission::pod_security::check,
    admission::webhook::check,
    gitops::depends_on::check,
    gitops::neighbour::check,
    objects::crd_downgrade::check,
    objects::duplicate_object::check,
    objects::duplicate_object::unique_value::check,
    objects::namespace_required::check,
    objects::removed_api::check,
    openshift::clusteroperator_order::check,
    openshift::image_references::check,
    openshift::olm_subscription::check,
    openshift::release_annotation::check,
    order::behind_wait::check,
    order::cycle::check,
    order::index_prefix::check,
    order::late_provider::check,
    references::missing_namespace::check,
    references::missing_reference::check,
    references::unknown_kind::check,
    references::unused_object::check,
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
