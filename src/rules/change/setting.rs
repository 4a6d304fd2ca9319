//! Finds the setting behind a changed value: a Helm value, a field of `Chart.yaml`, or one of a kustomization.
//!
//! A renderer does not tell where a value came from. So this looks for a setting that the change has also changed, and
//! whose new text is part of the value.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use crate::base::paths::{absolute, tidy};
use crate::base::source::{Location, Source, Span, indent};
use crate::set::source_map::Rendering;
use crate::yaml::{self, Node, Value};

pub fn behind(value: &str, old: &Rendering, new: &Rendering) -> Option<Location> {
    best(old, new, |_, text| (!text.is_empty() && value.contains(text)).then_some(text.len()))
}

/// The value that the change turns to `false`, and that a template asks for.
pub fn switching_off(template: &Source, old: &Rendering, new: &Rendering) -> Option<Location> {
    best(old, new, |path, text| (text == "false" && template.text.contains(&format!(".Values{path}"))).then_some(0))
}

/// The item of a kustomization that names the file, or a folder above it, and is now a comment.
pub fn commenting_out(file: &Path, new: &Rendering) -> Option<Location> {
    let file = absolute(file);
    new.recipe.layers.iter().map(|layer| &layer.source).find_map(|source| {
        let folder = absolute(source.path.parent()?);
        let names_file = |line: &Span| {
            let item =
                source.slice(*line).trim().strip_prefix('#').and_then(|rest| rest.trim_start().strip_prefix("- "));
            let path = item.and_then(|item| item.split_whitespace().next()).map(|item| tidy(&folder.join(item)));
            path.is_some_and(|path| file.starts_with(&path) && !folder.starts_with(&path))
        };
        let line = (0..source.line_count()).map(|index| source.line_span(index)).find(names_file)?;
        let (start, text) = (line.start as usize, source.slice(line));
        Some(scrubbed(source.at(Span::new(start + indent(text), start + text.trim_end().len())), new))
    })
}

/// The changed setting with the highest score. `score` is given its path, such as `.image.tag`, and its text.
fn best(old: &Rendering, new: &Rendering, score: impl Fn(&str, &str) -> Option<usize>) -> Option<Location> {
    let in_file = |source: &Arc<Source>| {
        let namesakes = files(old).filter(|other| other.file_name() == source.file_name());
        let before: Vec<Node> = namesakes.flat_map(|other| yaml::roots(&other.text)).collect();
        let mut found = Vec::new();
        for root in yaml::roots(&source.text) {
            changed(&root, "", before.iter().collect(), &mut |path, setting| {
                let text = source.slice(setting.span).trim_matches(['"', '\'']);
                found.extend(score(path, text).map(|score| (score, setting.span)));
            });
        }
        let (score, span) = found.into_iter().max_by_key(|&(score, span)| (score, Reverse(span)))?;
        Some((score, source.at(span)))
    };
    // Of equals, the last file wins, as it does in the rendering.
    let (_, place) = files(new).filter_map(in_file).max_by_key(|(score, _)| *score)?;
    Some(scrubbed(place, new))
}

fn scrubbed(mut place: Location, rendering: &Rendering) -> Location {
    place.source = Arc::new(place.source.with_text(rendering.secrets.scrub(&place.source.text)));
    place
}

fn files(rendering: &Rendering) -> impl Iterator<Item = &Arc<Source>> {
    rendering.chart_settings.iter().chain(rendering.recipe.layers.iter().map(|layer| &layer.source))
}

/// Visits each scalar that none of the trees in `before` has at the same path.
fn changed(node: &Node, path: &str, before: Vec<&Node>, visit: &mut impl FnMut(&str, &Node)) {
    match &node.value {
        _ if before.contains(&node) => {}
        Value::Mapping(entries) => {
            for entry in entries.iter() {
                let path = format!("{path}.{}", entry.key);
                changed(&entry.value, &path, before.iter().filter_map(|old| old.get(&entry.key)).collect(), visit);
            }
        }
        Value::Sequence(items) => {
            for (index, item) in items.iter().enumerate() {
                changed(item, path, before.iter().filter_map(|old| old.items().get(index)).collect(), visit);
            }
        }
        Value::Null => {}
        _ => visit(path, node),
    }
}
