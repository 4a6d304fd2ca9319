//! Finds, for a place in a program's output, something to point at in the file that the editor shows.

use super::convert;
use crate::base::source::Location;
use crate::set::Set;

/// For a place in the model, which no one has traced yet.
pub fn of_object(set: &Set, place: &Location) -> Location {
    let rendering = set.rendering.as_ref().filter(|_| place.source.is_rendered);
    shown(rendering.and_then(|rendering| rendering.source_of(set.files(), place)).as_ref().unwrap_or(place))
}

/// A file as a whole is marked on its first line, and so is one whose lines are those from before the change.
pub fn shown(place: &Location) -> Location {
    if place.is_previous {
        return place.source.whole();
    }
    let place = place.on_disk();
    let written = if place.source.is_rendered { place.source.template() } else { Some(&place.source) };
    match written.filter(|_| place.is_whole_file()) {
        Some(source) => source.at(convert::line(source, 0)),
        None => place,
    }
}
