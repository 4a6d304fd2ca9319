//! The owners that an object of the set makes, with what the rest of the repository tells of them.

use crate::kube::manifest::Object;
use crate::order::links::Model;
use crate::owners::Deployed;

/// The owners that were followed from this very object. Empty if none were, as in a run on one file.
pub fn deployed_from<'a>(model: &Model<'a>, object: &Object) -> Vec<&'a Deployed> {
    let mut owners = (model.set.owners).named(object.group_kind(), &object.name, None);
    // Each overlay of a base makes other Applications of the same file.
    owners.retain(|owner| {
        owner.object.source.path == object.source.path && owner.object.root == object.root
    });
    owners
}
