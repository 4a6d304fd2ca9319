//! The set has what an object needs, but the applier gets to it too late.

pub mod behind_wait;
mod crd_order;
pub mod cycle;
pub mod deleted_provider;
pub mod index_prefix;
pub mod late_provider;
pub mod late_rbac;
mod namespace_order;
mod reference_order;
