//! An object's own identity and API version, and other copies of it.

pub mod crd_downgrade;
pub mod duplicate_object;
pub mod namespace_required;
pub mod removed_api;
