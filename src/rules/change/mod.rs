//! What a change breaks, given the state before it.

mod crd_change;
mod data_loss;
pub mod effects;
mod left_behind;
mod pruned_provider;
pub(super) mod removal;
pub(super) mod removal_finding;
pub mod schema_changes;
mod setting;
mod unchecked_change;
pub mod update_refused;

use std::path::PathBuf;

use rustc_hash::FxHashSet;

use crate::base::source::Span;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::needs::Key;
use crate::order::links::Model;

/// Whether the change adds the object to a set that clusters have already.
pub fn is_added(model: &Model, key: Key) -> bool {
    model
        .set
        .previous
        .as_ref()
        .is_some_and(|previous| previous.own().is_some() && previous.state.copies(key).is_empty())
}

/// Adds the findings of the rules here to those that the set has by itself.
pub(super) fn check(
    model: &Model,
    removed: &[removal::Removed],
    diagnostics: &mut Vec<Diagnostic>,
) {
    let proven = pruned_provider::check(model);
    let replaced: FxHashSet<_> = proven.iter().map(rule_and_place).collect();
    diagnostics.retain(|found| replaced.is_empty() || !replaced.contains(&rule_and_place(found)));
    diagnostics.extend(proven);

    diagnostics.extend(data_loss::check(model, removed));
    diagnostics.extend(left_behind::check(model, removed));
    diagnostics.extend(crd_change::check(model));
    diagnostics.extend(update_refused::check(model));
    diagnostics.extend(unchecked_change::check(model));
}

fn rule_and_place(found: &Diagnostic) -> (Rule, PathBuf, Span) {
    (
        found.rule,
        found.location.path().to_owned(),
        found.location.span,
    )
}
