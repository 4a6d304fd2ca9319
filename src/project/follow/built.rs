//! An owner as its parent's build leaves it, but with the places of the file that it is written in.
//!
//! Its values decide how its set is rendered, and its places are where findings about it must
//! point.

use std::sync::Arc;

use crate::base::paths::absolute;
use crate::base::source::Span;
use crate::kube::manifest::{File, Object, SharedObject};
use crate::lock::Synced;
use crate::owners::ValuesPatch;
use crate::set::Set;
use crate::yaml::Node;

pub fn with_written_places(built: &SharedObject, parent: &Set, synced: &Synced) -> SharedObject {
    let mut resources = parent
        .rendering
        .iter()
        .flat_map(|rendering| &rendering.recipe.resources);
    let file =
        resources.find(|file| built.source.is_rendered && file.source.path == built.source.path);
    match file.and_then(|file| written_twin(built, &file.objects)) {
        Some(written) => in_place_of(written, built, Some(&written.root), written.root.span),
        None => outside_synced_chart(built, parent, synced),
    }
}

pub fn values_patches(parent: &Set) -> Vec<ValuesPatch> {
    let mut found = Vec::new();
    for patch in parent.rendering.iter().flat_map(|it| &it.recipe.patches) {
        let target = if patch.target.is_mapping() {
            &patch.target
        } else {
            &patch.root["metadata"]
        };
        let values = &patch.root["spec"]["values"];
        if values.is_mapping() {
            found.push(ValuesPatch {
                name: target["name"].text().to_owned(),
                namespace: target["namespace"].text().to_owned(),
                source: Arc::clone(&patch.source),
                values: values.clone(),
            });
        }
    }
    found
}

/// A synced chart is nothing that the user can edit, nor is it in their repository. So its owner
/// stands for it, and for what it renders.
pub fn outside_synced_chart(built: &SharedObject, parent: &Set, synced: &Synced) -> SharedObject {
    let file = absolute(&built.source.path);
    match &parent.owner {
        Some(owner) if synced.folder_holding(&file).is_some() => {
            in_place_of(&owner.object, built, None, owner.object.name_span())
        }
        _ => built.clone(),
    }
}

fn in_place_of(
    holder: &Object,
    built: &SharedObject,
    twin: Option<&Node>,
    nearest: Span,
) -> SharedObject {
    let object = built.moved_to(holder, built.root.with_spans_of(twin, nearest));
    let file = File {
        source: Arc::clone(&object.source),
        documents: Vec::new(),
        objects: vec![object],
        problems: Vec::new(),
    };
    SharedObject::all(&Arc::new(file))
        .next()
        .unwrap_or_else(|| built.clone())
}

/// The object among `written` that a build made this one from. It may have added to the name, or
/// filled a variable in.
fn written_twin<'a>(built: &Object, written: &'a [Object]) -> Option<&'a Object> {
    written
        .iter()
        .filter(|object| object.group_kind() == built.group_kind())
        .max_by_key(|object| {
            let shared_name = if built.name.contains(object.name.as_str()) {
                Some(object.name.len())
            } else {
                None
            };
            (shared_name, object.namespace == built.namespace)
        })
}
