//! Finds the setting behind a changed value: a Helm value, a field of `Chart.yaml`, or one of a
//! kustomization.
//!
//! A renderer does not tell where a value came from. So this looks for a setting that the change
//! has also changed, and whose new text is part of the value.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use crate::base::paths::{absolute, tidy};
use crate::base::source::{Location, Source, Span, indent};
use crate::set::source_map::Rendering;
use crate::yaml::{self, Node, Value};

pub fn behind(value: &str, old: &Rendering, new: &Rendering) -> Option<Location> {
    best(old, new, |_, text| {
        if !text.is_empty() && value.contains(text) {
            Some(text.len())
        } else {
            None
        }
    })
}

/// The value that the change turns to `false`, and that a template asks for.
pub fn switching_off(template: &Source, old: &Rendering, new: &Rendering) -> Option<Location> {
    best(old, new, |path, text| {
        let is_switch = text == "false" && template.text.contains(&format!(".Values{path}"));
        if is_switch { Some(0) } else { None }
    })
}

/// The item of a kustomization that names the file, or a folder above it, and is now a comment.
pub fn commenting_out(file: &Path, new: &Rendering) -> Option<Location> {
    let file = absolute(file);
    new.recipe
        .layers
        .iter()
        .map(|layer| &layer.source)
        .find_map(|source| {
            let folder = absolute(source.path.parent()?);
            let line = (0..source.line_count())
                .map(|index| source.line_span(index))
                .find(|line| {
                    let Some(item) = commented_item(source.slice(*line)) else {
                        return false;
                    };
                    let path = tidy(&folder.join(item));
                    file.starts_with(&path) && !folder.starts_with(&path)
                })?;
            let start = line.start as usize;
            let text = source.slice(line);
            Some(scrubbed(
                source.at(Span::new(
                    start + indent(text),
                    start + text.trim_end().len(),
                )),
                new,
            ))
        })
}

/// The `db.yaml` of a line such as `# - db.yaml`.
fn commented_item(line: &str) -> Option<&str> {
    line.trim()
        .strip_prefix('#')?
        .trim_start()
        .strip_prefix("- ")?
        .split_whitespace()
        .next()
}

/// The changed setting with the highest score. `score` is given its path, such as `.image.tag`, and
/// its text.
fn best(
    old: &Rendering,
    new: &Rendering,
    score: impl Fn(&str, &str) -> Option<usize>,
) -> Option<Location> {
    // Of equals, the last file wins, as it does in the rendering.
    let (_, place) = files(new)
        .filter_map(|source| best_in_file(old, source, &score))
        .max_by_key(|(score, _)| *score)?;
    Some(scrubbed(place, new))
}

/// The highest score of a changed setting in one file of the new rendering, and where that setting
/// is.
fn best_in_file(
    old: &Rendering,
    source: &Arc<Source>,
    score: impl Fn(&str, &str) -> Option<usize>,
) -> Option<(usize, Location)> {
    let namesakes = files(old).filter(|other| other.file_name() == source.file_name());
    let before: Vec<Node> = namesakes
        .flat_map(|other| yaml::roots(&other.text))
        .collect();
    let before: Vec<&Node> = before.iter().collect();
    let mut found = Vec::new();
    for root in yaml::roots(&source.text) {
        changed(&root, "", &before, &mut |path, setting| {
            let text = source.slice(setting.span).trim_matches(['"', '\'']);
            if let Some(score) = score(path, text) {
                found.push((score, setting.span));
            }
        });
    }
    let (score, span) = found
        .into_iter()
        .max_by_key(|&(score, span)| (score, Reverse(span)))?;
    Some((score, source.at(span)))
}

fn scrubbed(mut place: Location, rendering: &Rendering) -> Location {
    place.source = Arc::new(
        place
            .source
            .with_text(rendering.secrets.scrub(&place.source.text)),
    );
    place
}

fn files(rendering: &Rendering) -> impl Iterator<Item = &Arc<Source>> {
    rendering
        .chart_settings
        .iter()
        .chain(rendering.recipe.layers.iter().map(|layer| &layer.source))
}

/// Visits each scalar that none of the trees in `before` has at the same path.
fn changed(node: &Node, path: &str, before: &[&Node], visit: &mut impl FnMut(&str, &Node)) {
    match &node.value {
        _ if before.contains(&node) => {}
        Value::Mapping(entries) => {
            for entry in entries.iter() {
                let path = format!("{path}.{}", entry.key);
                let before: Vec<&Node> = before
                    .iter()
                    .filter_map(|old| old.get(&entry.key))
                    .collect();
                changed(&entry.value, &path, &before, visit);
            }
        }
        Value::Sequence(items) => {
            for (index, item) in items.iter().enumerate() {
                let before: Vec<&Node> = before
                    .iter()
                    .filter_map(|old| old.items().get(index))
                    .collect();
                changed(item, path, &before, visit);
            }
        }
        Value::Null => {}
        _ => visit(path, node),
    }
}
