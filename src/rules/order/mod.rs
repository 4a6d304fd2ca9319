//! The set has what an object needs, but the applier gets to it too late.

pub mod behind_wait;
pub mod cycle;
pub mod index_prefix;
pub mod late_provider;
pub mod late_rbac;
