//! Finds, for a place in a program's output, something to point at in the file that the editor
//! shows.

use super::convert;
use crate::base::source::Location;
use crate::set::Set;

/// As [`shown`], for a place in the model, which has yet to be traced from a renderer's output to
/// its file.
pub fn of_object(set: &Set, place: &Location) -> Location {
    if place.source.is_rendered
        && let Some(rendering) = &set.rendering
        && let Some(traced) = rendering.source_of(set.files(), place)
    {
        return shown(&traced);
    }
    shown(place)
}

/// A file as a whole is marked on its first line, and so is one whose lines are those from before
/// the change.
pub fn shown(place: &Location) -> Location {
    if place.is_previous {
        return place.source.whole();
    }
    let place = place.on_disk();
    let written = if place.source.is_rendered {
        place.source.template()
    } else {
        Some(&place.source)
    };
    match written {
        Some(source) if place.is_whole_file() => source.at(convert::line(source, 0)),
        _ => place,
    }
}
