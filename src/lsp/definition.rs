//! Go to definition: from a namespace, a kind or a reference to what provides it.

use super::buffers::Buffer;
use super::written;
use crate::base::source::Location;
use crate::order::links::{Model, Resolution};

pub fn at(model: &Model, buffer: &Buffer, offset: u32) -> Vec<Location> {
    let links = model.links().filter(|link| {
        let object = model.object(link.consumer);
        object.source.path == buffer.source.path && {
            let place = written::of_object(model.set, &object.at(link.need.span));
            (place.span.start..=place.span.end).contains(&offset) && buffer.shows(&place.source)
        }
    });
    let providers = links.filter_map(|link| match link.resolution {
        Resolution::Member { provider, .. } | Resolution::Cluster(Some(provider)) => Some(provider),
        _ => link.gap.as_ref().map(|gap| gap.provider),
    });
    providers.map(|provider| written::of_object(model.set, &provider.location())).collect()
}
