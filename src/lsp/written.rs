//! Finds, for a place in a program's output, something to point at in the file that the editor shows.

use std::sync::Arc;

use super::convert;
use crate::set::Set;
use crate::source::{Location, Source, Span};

/// For a place in the model, which no one has traced yet.
pub fn of_object(set: &Set, place: &Location) -> Location {
    let rendering = set.rendering.as_ref().filter(|_| place.source.is_rendered);
    shown(rendering.and_then(|rendering| rendering.source_of(set, place)).as_ref().unwrap_or(place))
}

/// The place itself, or its line in the template, or else the file's first line.
pub fn shown(place: &Location) -> Location {
    let first_line = |source: &Arc<Source>| source.at(convert::line(source, 0));
    match place.source.template() {
        Some(template) => in_template(place, template).unwrap_or_else(|| first_line(template)),
        None if place.source.is_rendered => Arc::new(Source::new(place.path(), "")).whole(),
        None if place.is_whole_file() => first_line(&place.source),
        None => place.clone(),
    }
}

/// The template's only line that reads the same, or else its only one with the same key at the same depth.
fn in_template(place: &Location, template: &Arc<Source>) -> Option<Location> {
    let line = convert::line(&place.source, place.source.line_index(place.span.start));
    let text = Some(place.source.slice(line)).filter(|text| !text.trim().is_empty() && !place.is_whole_file())?;
    let only = |fits: &dyn Fn(&str) -> bool| {
        let lines = (0..template.line_count()).map(|index| convert::line(template, index));
        let mut fitting = lines.filter(|line| fits(template.slice(*line)));
        fitting.next().filter(|_| fitting.next().is_none())
    };
    if let Some(same) = only(&|other| other == text) {
        let moved = |offset: u32| same.start + offset.min(line.end) - line.start;
        return Some(template.at(Span { start: moved(place.span.start), end: moved(place.span.end) }));
    }
    let key = &text[..=text.find(':')?];
    let alike = only(&|other| other.starts_with(key))?;
    let indent = key.len() - key.trim_start().len();
    Some(template.at(Span { start: alike.start + indent as u32, ..alike }))
}
