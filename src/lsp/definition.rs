//! Go to definition: from a namespace, a kind or a reference to what provides it, and from an owner to its sets.

use std::path::Path;
use std::sync::Arc;

use super::buffers::Buffer;
use super::written;
use crate::base::source::Location;
use crate::kube::manifest::File;
use crate::order::links::{Model, Outside, Resolution};
use crate::project::{Entry, Project};
use crate::render::{CHART, kustomization};
use crate::set::has_manifest_extension;
use crate::yaml::Node;

pub fn at(model: &Model, buffer: &Buffer, offset: u32) -> Vec<Location> {
    let links = model.links().filter(|link| {
        let object = model.object(link.consumer);
        object.source.path == buffer.source.path && {
            let place = written::of_object(model.set, &object.at(link.need.span));
            (place.span.start..=place.span.end).contains(&offset) && buffer.shows(&place.source)
        }
    });
    let position = &model.set.position;
    let places = links.filter_map(|link| match link.resolution {
        Resolution::Cluster(Some(provider)) => Some(position.written_place(provider.object, provider.span)),
        Resolution::Member { provider, .. } => Some(provider.location()),
        Resolution::Elsewhere(_, Outside::Set(found)) => Some(position.location(found.provision)),
        _ => link.gap.as_ref().map(|gap| gap.provider.location()),
    });
    places.map(|place| written::of_object(model.set, &place)).collect()
}

/// From the `path` of a Kustomization or an Application to that folder, and from a `dependsOn` to that Kustomization.
pub fn of_owner(repository: &Project, buffer: &Buffer, offset: u32) -> Vec<Location> {
    let is_at = |node: &Node| node.as_str().is_some() && (node.span.start..=node.span.end).contains(&offset);
    let file = File::read(Arc::clone(&buffer.source));
    let Some(object) = file.objects.iter().find(|it| (it.document.start..=it.document.end).contains(&offset)) else {
        return Vec::new();
    };
    let owned = || repository.sets.iter().filter_map(|entry| Some((entry, entry.owner.as_deref()?)));
    let own = || {
        owned().filter(|(_, owner)| owner.object.source.path == buffer.source.path && owner.object.name == object.name)
    };
    if let Some(wanted) = object.spec()["dependsOn"].items().iter().find(|item| is_at(&item["name"])) {
        let meant = own().flat_map(|(_, own)| {
            let namespace = wanted["namespace"].as_str().unwrap_or(&own.object.namespace);
            owned().map(|(_, other)| other).filter(move |other| {
                (other.cluster, other.applier) == (own.cluster, own.applier)
                    && (other.object.namespace.as_str(), other.name.as_str()) == (namespace, wanted["name"].text())
            })
        });
        return meant.map(|owner| written::shown(&owner.object.at_name())).collect();
    }
    let mut path = None;
    object.spec().walk(&mut |node| path = path.or(node.get("path").filter(|path| is_at(path))));
    let Some(path) = path else { return Vec::new() };
    // A template's path is not the one that it is filled in to.
    let is_meant = |written: &str| written == path.text() || path.text().contains(['{', '$']);
    own()
        .filter(|(_, owner)| is_meant(owner.source["path"].text()))
        .filter_map(|(entry, _)| top_file(repository, entry))
        .collect()
}

/// An editor opens no folder, so this is the file that stands for it.
fn top_file(repository: &Project, entry: &Entry) -> Option<Location> {
    let (folder, files): (&Path, _) = (entry.settings.paths.first()?, &repository.files);
    let own = kustomization::FILE_NAMES.into_iter().chain([CHART]).map(|name| folder.join(name));
    let manifests =
        files.list(folder).ok()?.into_iter().map(|(path, _)| path).filter(|path| has_manifest_extension(path));
    own.chain(manifests).find_map(|path| files.source(&path).ok()).map(|source| written::shown(&source.whole()))
}
