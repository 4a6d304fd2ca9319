//! Finds the setting behind a changed value: a Helm value, a field of `Chart.yaml`, or one of a kustomization.
//!
//! A renderer does not tell where a value came from. So this looks for a setting that the change has also changed, and
//! whose new text is part of the value.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::base::source::{Location, Source};
use crate::set::source_map::Rendering;
use crate::yaml::{self, Node, Value};

pub fn behind(value: &str, old: &Rendering, new: &Rendering) -> Option<Location> {
    let in_file = |source: &Arc<Source>| {
        let namesakes = files(old).filter(|other| other.file_name() == source.file_name());
        let before: Vec<Node> = namesakes.flat_map(|other| yaml::roots(&other.text)).collect();
        let mut found = Vec::new();
        for root in yaml::roots(&source.text) {
            changed(&root, before.iter().collect(), &mut |setting| {
                let text = source.slice(setting.span).trim_matches(['"', '\'']);
                found.extend((!text.is_empty() && value.contains(text)).then_some((text.len(), setting.span)));
            });
        }
        found
            .into_iter()
            .max_by_key(|&(length, span)| (length, Reverse(span)))
            .map(|(length, span)| (length, source.at(span)))
    };
    // Of equals, the last file wins, as it does in the rendering.
    let (_, mut place) = files(new).filter_map(in_file).max_by_key(|(length, _)| *length)?;
    place.source = Arc::new(place.source.with_text(new.secrets.scrub(&place.source.text)));
    Some(place)
}

fn files(rendering: &Rendering) -> impl Iterator<Item = &Arc<Source>> {
    rendering.chart_settings.iter().chain(rendering.recipe.layers.iter().map(|layer| &layer.source))
}

/// Visits each scalar that none of the trees in `before` has at the same path.
fn changed(node: &Node, before: Vec<&Node>, visit: &mut impl FnMut(&Node)) {
    match &node.value {
        _ if before.contains(&node) => {}
        Value::Mapping(entries) => {
            for entry in entries {
                changed(&entry.value, before.iter().filter_map(|old| old.get(&entry.key)).collect(), visit);
            }
        }
        Value::Sequence(items) => {
            for (index, item) in items.iter().enumerate() {
                changed(item, before.iter().filter_map(|old| old.items().get(index)).collect(), visit);
            }
        }
        Value::Null => {}
        _ => visit(node),
    }
}
