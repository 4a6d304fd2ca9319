//! Objects too large for client-side apply, which stores a copy of each in one of its annotations.

use super::metadata::{ANNOTATION_BYTES, annotation_bytes};
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::keys::LAST_APPLIED;
use crate::kube::manifest::Object;
use crate::yaml::Node;

pub fn too_large_for_client_side_apply(object: &Object) -> Option<Diagnostic> {
    if max_bytes(&object.root) < ANNOTATION_BYTES {
        return None;
    }
    let own = annotation_bytes(object.annotations());
    let previous = object
        .annotations()
        .entry(LAST_APPLIED)
        .map_or(0, |entry| LAST_APPLIED.len() + entry.value.text().len());
    let size = own - previous + LAST_APPLIED.len() + copy_bytes(object);
    // Annotations that are too large by themselves are an error already.
    if size <= ANNOTATION_BYTES || own > ANNOTATION_BYTES {
        return None;
    }
    let message = format!(
        "{object} is too large for client-side apply: with a copy of it, its annotations hold {size} bytes, \
         and the limit is {ANNOTATION_BYTES}"
    );
    let warning = object
        .warning(Rule::InvalidValue, object.name_span(), message)
        .field("metadata.annotations")
        .shared_cause(LAST_APPLIED)
        .help(
            "apply it with `kubectl apply --server-side`, and say so with `server-side: true` in .kubeorder.yaml; \
             or set ServerSideApply=true in Argo CD",
        );
    Some(warning)
}

/// An upper bound, which spares small objects the copy. Escaping makes a text at most six times as
/// long, and an annotation counts once more for itself.
fn max_bytes(root: &Node) -> usize {
    const NUMBER_AND_PUNCTUATION: usize = 32;
    let mut bytes = LAST_APPLIED.len();
    root.walk(&mut |node| {
        let keys: usize = node.entries().iter().map(|entry| entry.key.len()).sum();
        bytes += 7 * (node.text().len() + keys) + NUMBER_AND_PUNCTUATION;
    });
    bytes
}

fn copy_bytes(object: &Object) -> usize {
    let mut copy = object.root.to_json();
    if let Some(annotations) = copy
        .pointer_mut("/metadata/annotations")
        .and_then(|value| value.as_object_mut())
    {
        annotations.remove(LAST_APPLIED);
    }
    // kubectl writes each of these three as a six-character escape, and ends with a newline.
    let json = copy.to_string();
    json.len() + 5 * memchr::memchr3_iter(b'<', b'>', b'&', json.as_bytes()).count() + 1
}
