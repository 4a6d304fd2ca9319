//! What a change breaks, given the state before it.

pub mod crd_change;
pub mod schema_changes;
mod setting;
pub mod update_refused;
