//! An object refers to something that nothing provides, or nothing refers to it.

pub mod broken_route;
pub mod missing_class;
pub mod missing_key;
pub mod missing_namespace;
pub mod missing_reference;
mod near_miss;
pub mod unknown_kind;
pub mod unused_object;
