//! What is lost when an object is deleted.

use crate::kube::cluster::rows;
use crate::kube::kind::GroupKind;
use crate::kube::manifest::Object;

/// "the data on its volume". None for an object that applying its manifest again would restore.
pub fn lost_with(object: &Object) -> Option<&'static str> {
    let mut table = rows::<5>(include_str!("../../schemas/stored_data.tsv"));
    let [_, _, loss, field, wanted] =
        table.find(|[group, kind, ..]| object.is(GroupKind::new(group, kind)))?;
    let value = field
        .split('.')
        .fold(object.spec(), |node, key| &node[key])
        .text();
    let holds = wanted
        .strip_prefix('!')
        .map_or(value == wanted, |other| value != other);
    if field.is_empty() || holds {
        Some(loss)
    } else {
        None
    }
}
