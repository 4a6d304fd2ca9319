//! What the server makes of a built-in object before it validates and stores it: it reads the manifest into Go types,
//! and fills in the defaults. A custom resource gets its defaults from its schema, in `schema/decode.rs`.
//!
//! Each file names the upstream defaulting that it follows. A value that is filled in has the empty span.

pub mod admitted;
mod decode;
mod others;
mod pod;
mod storage;
mod workload;

pub use pod::admit_pod;
pub use storage::normalise_data_source;
pub use workload::generate_job_selector;

use super::schema::Shape;
use crate::yaml::{Node, Value};

/// The value as the server holds it after decoding and defaulting. What admission adds is not in it.
pub fn defaulted(written: &Node, shape: Shape) -> Node {
    let mut value = decode::decode(written, shape);
    fill(&mut value, shape);
    value
}

/// As upstream, defaults belong to a Go type, wherever it occurs. A type's own come before those of its fields.
fn fill(value: &mut Node, shape: Shape) {
    if let Some(name) = shape.go_struct().filter(|_| value.is_mapping()) {
        [pod::fill, workload::fill, storage::fill, others::fill].iter().for_each(|fill| fill(name, value));
    }
    value.entries_mut().iter_mut().for_each(|entry| fill(&mut entry.value, shape.field(&entry.key)));
    value.items_mut().iter_mut().for_each(|item| fill(item, shape.item()));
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
