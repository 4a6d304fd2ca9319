//! An object's own name, namespace and API version, and other copies of it.

pub mod crd_downgrade;
pub mod deprecated_api;
pub mod duplicate_object;
pub mod invalid_manifest;
pub mod namespace_required;
pub mod removed_api;
