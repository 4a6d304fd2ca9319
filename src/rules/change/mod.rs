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
pub mod unchecked_change;
pub mod update_refused;

use super::replace_with_proven;
use crate::diagnostic::Diagnostic;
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
    replace_with_proven(diagnostics, pruned_provider::check(model));
    diagnostics.extend(data_loss::check(model, removed));
    diagnostics.extend(left_behind::check(model, removed));
    diagnostics.extend(crd_change::check(model));
    diagnostics.extend(update_refused::check(model));
    diagnostics.extend(unchecked_change::check(model));
}
