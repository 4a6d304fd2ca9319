//! `namespace-order`: an object is applied before its Namespace. [`super::late_provider`] finds the
//! cases.

use crate::order::links::{Link, Model};

/// Without its CRD, a custom kind might be cluster-scoped, and the server would then ignore its
/// namespace.
pub fn is_proven(model: &Model, link: &Link) -> bool {
    model.scope(link.consumer).is_some()
}

pub fn problem(model: &Model, link: &Link) -> String {
    format!(
        "{} is applied before its Namespace",
        model.object(link.consumer)
    )
}
