//! What a change breaks, given the state before it.

mod crd_change;
mod data_loss;
pub mod effects;
mod left_behind;
mod pruned_provider;
mod removal;
mod removal_finding;
pub mod schema_changes;
mod setting;
mod unchecked_change;
pub mod update_refused;

use rustc_hash::FxHashSet;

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
pub fn check(model: &Model, diagnostics: &mut Vec<Diagnostic>) {
    let proven = pruned_provider::check(model);
    let place = |found: &Diagnostic| (found.rule, found.location.path().to_owned(), found.location.span);
    let replaced: FxHashSet<_> = proven.iter().map(place).collect();
    diagnostics.retain(|found| replaced.is_empty() || !replaced.contains(&place(found)));
    diagnostics.extend(proven);

    let removed = removal::find(model);
    diagnostics.extend(data_loss::check(model, &removed));
    diagnostics.extend(left_behind::check(model, &removed));
    diagnostics.extend(crd_change::check(model));
    diagnostics.extend(update_refused::check(model));
    diagnostics.extend(unchecked_change::check(model));
}
