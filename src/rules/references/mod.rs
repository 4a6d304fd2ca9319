//! An object refers to something that nothing provides, or nothing refers to it.

pub mod broken_route;
pub mod missing_class;
pub mod missing_key;
pub mod missing_namespace;
pub mod missing_reference;
pub mod near_miss;
pub mod probe_port;
pub mod rbac_resource;
pub mod service_address;
pub mod sub_path;
pub mod unknown_kind;
pub mod unseen_maker;
pub mod unused_object;
