//! What the server makes of a built-in object before it validates and stores it: it reads the
//! manifest into Go types, and fills in the defaults. A custom resource gets its defaults from its
//! schema, in `schema/decode.rs`.
//!
//! Each file names the upstream defaulting that it follows. A value that is filled in has the empty
//! span.

pub mod admitted;
mod decode;
mod others;
mod pod;
mod storage;
mod workload;

pub use decode::decode;
pub use pod::{admit_pod, bind_host_ports};
pub use storage::normalise_data_source;
pub use workload::generate_job_selector;

use super::schema::SchemaShape;
use crate::yaml::{Node, Value};

/// The value as the server holds it after decoding and defaulting. What admission adds is not in
/// it.
pub fn defaulted(written: &Node, shape: SchemaShape) -> Node {
    let mut value = decode(written, shape);
    fill(&mut value, shape);
    value
}

/// As upstream, defaults belong to a Go type, wherever it occurs. A type's own come before those of
/// its fields.
fn fill(value: &mut Node, shape: SchemaShape) {
    if value.is_mapping()
        && let Some(name) = shape.go_struct()
    {
        pod::fill(name, value);
        workload::fill(name, value);
        storage::fill(name, value);
        others::fill(name, value);
    }
    for entry in value.entries_mut() {
        fill(&mut entry.value, shape.field(&entry.key));
    }
    for item in value.items_mut() {
        fill(item, shape.item());
    }
}

/// Sets each field that is absent.
fn default<const N: usize>(value: &mut Node, fields: [(&str, Value); N]) {
    for (name, default) in fields {
        value.or_insert(name, default);
    }
}

/// Gives the field `to`, if it is absent, the value of the field `from`.
fn default_from(value: &mut Node, to: &str, from: &str) {
    if let (None, Some(source)) = (value.get(to), value.get(from).cloned()) {
        value.set(to, source);
    }
}
