//! Go to definition: from a namespace, a kind or a reference to what provides it, and from an owner
//! to its sets.

use std::path::Path;
use std::sync::Arc;

use super::buffers::Buffer;
use super::written;
use crate::base::source::{Location, Span};
use crate::kube::manifest::{File, Object};
use crate::order::links::{Model, Outside, Resolution};
use crate::owners::{Deployed, Owner, Setting};
use crate::project::Project;
use crate::render::{CHART, kustomization};
use crate::set::has_manifest_extension;

pub fn at(model: &Model, buffer: &Buffer, offset: u32) -> Vec<Location> {
    let links = model.links().filter(|link| {
        let object = model.object(link.consumer);
        if object.source.path != buffer.source.path {
            return false;
        }
        let place = written::of_object(model.set, &object.at(link.need.span));
        is_at(place.span, offset) && buffer.shows(&place.source)
    });
    let position = &model.set.position;
    let places = links.filter_map(|link| match link.resolution {
        Resolution::Cluster(Some(provider)) => {
            Some(position.written_place(provider.object, provider.span))
        }
        Resolution::Member { provider, .. } => Some(provider.location()),
        Resolution::Elsewhere(_, Outside::Set(found)) => Some(position.location(found.provision)),
        _ => link.gap.as_ref().map(|gap| gap.provider.location()),
    });
    places
        .map(|place| written::of_object(model.set, &place))
        .collect()
}

/// From the `path` of a Kustomization or an Application to that folder, and from a `dependsOn` to
/// that Kustomization.
pub fn of_owner(project: &Project, buffer: &Buffer, offset: u32) -> Vec<Location> {
    let file = File::read(Arc::clone(&buffer.source));
    let object = file
        .objects
        .iter()
        .find(|object| is_at(object.document, offset));
    let Some((object, written)) = object.and_then(|object| Some((object, Owner::read(object)?)))
    else {
        return Vec::new();
    };
    let mut places = Vec::new();
    if let Some(item) = written
        .depends_on
        .iter()
        .find(|item| is_at(item.span, offset))
    {
        for own in project
            .owners
            .all()
            .iter()
            .filter(|owner| is_made_from(owner, object))
        {
            let mut item = item.clone();
            if !item.gives_namespace {
                item.namespace =
                    Setting::of_optional_name(&own.object.namespace).unwrap_or(Setting::Unknown);
            }
            let target = project
                .owners
                .dependency(&own.object, Some(&own.tree), &item);
            places.extend(target.map(|target| written::shown(&target.object.at_name())));
        }
    } else if let Some(pointer) = written
        .pointers
        .iter()
        .find(|pointer| is_at(pointer.span, offset))
    {
        for owner in project
            .owners
            .all()
            .iter()
            .filter(|owner| is_made_from(owner, object))
        {
            for part in owner.parts.iter().filter(|part| !part.is_synced) {
                // A template's path is not the one that it is filled in to.
                if pointer
                    .literal_path()
                    .is_none_or(|path| part.pointer.written_path == path)
                {
                    places.extend(top_file(project, &part.folder));
                }
            }
        }
    }
    places
}

fn is_at(span: Span, offset: u32) -> bool {
    (span.start..=span.end).contains(&offset)
}

fn is_made_from(owner: &Deployed, written: &Object) -> bool {
    owner.object.source.path == written.source.path
        && owner.object.name == written.name
        && owner.object.is(written.group_kind())
}

/// An editor opens no folder, so this is the file that stands for it.
fn top_file(project: &Project, folder: &Path) -> Option<Location> {
    let files = &project.files;
    let own = kustomization::FILE_NAMES
        .into_iter()
        .chain([CHART])
        .map(|name| folder.join(name));
    let manifests = files
        .list(folder)
        .ok()?
        .into_iter()
        .map(|(path, _)| path)
        .filter(|path| has_manifest_extension(path));
    own.chain(manifests)
        .find_map(|path| files.source(&path).ok())
        .map(|source| written::shown(&source.whole()))
}
