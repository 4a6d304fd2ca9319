//! An object's own name, namespace and API version, and other copies of it.

pub mod crd_downgrade;
pub mod deprecated_api;
pub mod duplicate_object;
pub mod embedded_syntax;
pub mod invalid_manifest;
pub mod merge_key;
pub mod namespace_required;
pub mod removed_api;
pub mod single_pod_claim;
