//! In what order objects reach the cluster, and whether what each needs is there by then.

pub mod applier;
pub mod links;
pub mod plan;
