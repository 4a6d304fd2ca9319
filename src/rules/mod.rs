//! The rules that need more than one object. Each reads the [`Model`], and returns its findings.
//!
//! A rule is in the file of its name. `gitops` and `openshift` are about one controller or
//! platform. The other folders hold general rules, which never ask which applier made the plan.

mod admission;
mod change;
mod gitops;
mod objects;
mod openshift;
mod order;
mod references;

use std::hash::Hash;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub use change::{effects, unchecked_change};
pub use gitops::unlisted_file::drop_explained_references;
pub use openshift::run_level_order::later_level;
pub use openshift::stub;
pub use order::index_prefix::drop_explained_prefixes;

use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::needs::Requirement;
use crate::order::links::{Link, Model};
use crate::order::plan::{MemberId, Reordering, WhichToMove};
use crate::validate::schema::Catalog;

const CHECKS: &[fn(&Model) -> Vec<Diagnostic>] = &[
    admission::webhook::check,
    gitops::app_project::check,
    gitops::depends_on::check,
    gitops::health_checks::check,
    gitops::invalid_application::check,
    gitops::missing_permission::check,
    gitops::never_healthy::check,
    gitops::other_set::check,
    gitops::release_inputs::check,
    gitops::shared_object::check,
    gitops::unfilled_variable::check,
    gitops::unlisted_file::check,
    objects::crd_downgrade::check,
    objects::deprecated_api::check,
    objects::duplicate_object::check,
    objects::embedded_syntax::check,
    objects::invalid_manifest::check,
    objects::merge_key::check,
    objects::namespace_required::check,
    objects::removed_api::check,
    objects::single_pod_claim::check,
    openshift::machine_config::check,
    openshift::olm_bundle::check,
    openshift::olm_subscription::check,
    openshift::olm_upgrade::check,
    openshift::scc::check,
    openshift::check_payload,
    order::cycle::check,
    order::deleted_provider::check,
    order::index_prefix::check,
    order::late_provider::check,
    order::late_rbac::check,
    references::broken_route::check,
    references::missing_class::check,
    references::missing_namespace::check,
    references::missing_reference::check,
    references::probe_port::check,
    references::rbac_resource::check,
    references::service_address::check,
    references::sub_path::check,
    references::unused_object::check,
];

/// The findings of every rule.
pub fn check(model: &Model, schemas: &Catalog) -> Vec<Diagnostic> {
    let mut diagnostics: Vec<_> = CHECKS
        .par_iter()
        .flat_map_iter(|check| check(model))
        .collect();
    // These ask the schemas.
    diagnostics.extend(gitops::chart_values::check(model, schemas));
    diagnostics.extend(admission::check(model, schemas));
    diagnostics.extend(references::unknown_kind::check(model, schemas));
    replace_with_proven(&mut diagnostics, openshift::tombstone::deleted_needs(model));
    let removed = change::removal::find(model);
    diagnostics.extend(gitops::unrendered_claims::check(model, &removed));
    // This runs last because it replaces some findings above: the previous state can prove that an
    // object is gone.
    change::check(model, &removed, &mut diagnostics);
    diagnostics
}

/// Each of the `proven` takes the place of the finding that the same rule gives at the same place.
fn replace_with_proven(diagnostics: &mut Vec<Diagnostic>, proven: Vec<Diagnostic>) {
    if proven.is_empty() {
        return;
    }
    let replaced: FxHashSet<_> = proven
        .iter()
        .map(|found| (found.rule, found.location.key()))
        .collect();
    diagnostics.retain(|found| !replaced.contains(&(found.rule, found.location.key())));
    diagnostics.extend(proven);
}

/// A "did you mean" scans every name in the set, so a rule with more findings than this makes no
/// suggestions.
const MAX_SUGGESTIONS: usize = 200;

/// Groups the items by key, keeping their order. Rules use it to give one finding for each cause.
fn group_by<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    let mut positions = FxHashMap::default();
    for item in items {
        let position = *positions.entry(key(&item)).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Vec::new());
        }
        groups[position].push(item);
    }
    groups
}

/// Merges the findings of several consumers that fail for one cause. Each can still be ignored by
/// itself.
fn merge_consumers<'l, 'a: 'l>(
    model: &Model,
    findings: impl IntoIterator<Item = (&'l Link<'a>, Diagnostic)>,
) -> Option<Diagnostic> {
    Diagnostic::merge(
        findings
            .into_iter()
            .map(|(link, found)| (found, same_for(model, link))),
    )
}

/// Lists the other consumers of a missing object as related places. An ignore at any of them
/// silences the finding.
fn with_other_consumers<'l, 'a: 'l>(
    model: &Model,
    diagnostic: Diagnostic,
    others: impl IntoIterator<Item = &'l Link<'a>>,
) -> Diagnostic {
    let places = others.into_iter().map(|link| {
        (
            model.object(link.consumer).at(link.need.span),
            same_for(model, link),
        )
    });
    diagnostic.related_all(places)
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

fn reordering<'a>(
    model: &Model<'a>,
    first: MemberId,
    second: MemberId,
    moved: WhichToMove,
) -> Reordering<'a> {
    Reordering {
        set: model.set,
        first: &model.plan.members[first],
        second: &model.plan.members[second],
        moved,
    }
}

/// The applier's advice on how to get `first` applied before `second`.
fn reorder_help(model: &Model, first: MemberId, second: MemberId, moved: WhichToMove) -> String {
    model
        .plan
        .behaviour
        .advice
        .reorder(&reordering(model, first, second, moved))
}

/// Says that `first` must be applied before `second`: as help for the reader, and as data for
/// `fix`.
fn with_reordering(
    model: &Model,
    diagnostic: Diagnostic,
    first: MemberId,
    second: MemberId,
    moved: WhichToMove,
) -> Diagnostic {
    diagnostic
        .help(reorder_help(model, first, second, moved))
        .fixed_by_order(
            model.object(first).at_name(),
            model.object(second).at_name(),
        )
}
