//! Follows a place in kustomize's output back to the resource, patch or kustomization that put it
//! there.

use super::{Patch, Recipe, RecipeLayer};
use crate::base::source::{Location, Span};
use crate::kube::kind;
use crate::kube::manifest::{Object, is_secret_kind};
use crate::yaml::Node;

/// The keys that identify an item of a list, wherever a patch moves it.
const ITEM_KEYS: [&str; 5] = ["mountPath", "name", "containerPort", "port", "key"];

pub struct Trace {
    pub location: Location,
    pub setter: Setter,
    /// Whether the location holds the very key or value that is in the output.
    pub is_exact: bool,
    /// The name of the object, where it is first written.
    pub object: Location,
}

impl Trace {
    fn exact(location: Location, setter: Setter, written: &Object) -> Self {
        Self {
            location,
            setter,
            is_exact: true,
            object: written.at_name(),
        }
    }

    fn inexact(location: Location, setter: Setter, written: &Object) -> Self {
        Self {
            location,
            setter,
            is_exact: false,
            object: written.at_name(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setter {
    Resource,
    Patch,
    Kustomization,
}

#[derive(Clone, Copy)]
enum TraceStep<'a> {
    Key(&'a str),
    Item(usize, &'a Node),
}

/// A key or a value in the output.
struct OutputPlace<'a> {
    steps: Vec<TraceStep<'a>>,
    value: &'a Node,
    is_key: bool,
}

/// The deepest node of another tree that a path reaches, and whether that is the end of the path.
struct Reached<'a> {
    node: &'a Node,
    key: Option<Span>,
    is_whole: bool,
}

pub fn follow(recipe: &Recipe, object: &Object, span: Span) -> Option<Trace> {
    let place = OutputPlace::of(&object.root, span);
    let Some(written) = resource(recipe, object) else {
        let name = generator(recipe, object)?;
        return Some(Trace {
            location: name.clone(),
            setter: Setter::Resource,
            is_exact: false,
            object: name,
        });
    };
    let reached = descend(&written.root, &place.steps);
    if let Some(span) = place.span_in(&reached) {
        return Some(Trace::exact(written.at(span), Setter::Resource, written));
    }
    if let Some(trace) = follow_to_patch(recipe, &place, object, written) {
        return Some(trace);
    }
    if let Some(location) = recipe
        .layers
        .iter()
        .rev()
        .find_map(|layer| place.in_layer(layer))
    {
        return Some(Trace::inexact(location, Setter::Kustomization, written));
    }
    let nearest = if reached.is_whole && !place.is_key {
        Some(reached.node.span)
    } else {
        reached.key
    };
    Some(Trace::inexact(
        written.at(nearest.unwrap_or(written.name_span())),
        Setter::Resource,
        written,
    ))
}

/// The last patch that sets this place of the object. `written` is the object as its resource has
/// it.
fn follow_to_patch(
    recipe: &Recipe,
    place: &OutputPlace,
    object: &Object,
    written: &Object,
) -> Option<Trace> {
    let mut patches = recipe
        .patches
        .iter()
        .rev()
        .filter(|patch| patch.may_target(object, &written.name));
    let (patch, span) = patches.find_map(|patch| Some((patch, place.span_in_patch(patch)?)))?;
    // A JSON patch does not say that its values are a Secret's, so none of its lines may be shown.
    // A near miss of the kind counts too.
    if is_secret_kind(&object.kind) && patch.root.is_sequence() {
        return Some(Trace::inexact(patch.source.whole(), Setter::Patch, written));
    }
    Some(Trace::exact(patch.at(span), Setter::Patch, written))
}

/// The object as it is written. The build may have changed its name and its namespace.
fn resource<'a>(recipe: &'a Recipe, object: &Object) -> Option<&'a Object> {
    let file = recipe
        .resources
        .iter()
        .find(|file| file.source.path == object.source.path)?;
    file.objects
        .iter()
        .filter(|written| written.kind == object.kind && written.group == object.group)
        .max_by_key(|written| likeness(written, object))
}

/// Ranks a written object as the origin of a built one: by the length of its name, if the built
/// name holds that, and then by having the same namespace.
fn likeness(written: &Object, built: &Object) -> (Option<usize>, bool) {
    let shared_name = if built.name.contains(written.name.as_str()) {
        Some(written.name.len())
    } else {
        None
    };
    (shared_name, written.namespace == built.namespace)
}

/// The name of the generator that made the object.
fn generator(recipe: &Recipe, object: &Object) -> Option<Location> {
    let layer = recipe
        .layers
        .iter()
        .find(|layer| layer.source.path == object.source.path)?;
    let generators = [
        (kind::SECRET, "secretGenerator"),
        (kind::CONFIG_MAP, "configMapGenerator"),
    ];
    let (_, key) = generators.into_iter().find(|(kind, _)| object.is(*kind))?;
    let names = layer.root[key]
        .items()
        .iter()
        .filter_map(|generator| generator.get("name"));
    let name = names
        .filter(|name| object.name.contains(name.text()))
        .max_by_key(|name| name.text().len())?;
    Some(layer.source.at(name.span))
}

impl<'a> OutputPlace<'a> {
    fn of(root: &'a Node, span: Span) -> Self {
        let mut place = Self {
            steps: Vec::new(),
            value: root,
            is_key: false,
        };
        while !place.is_key {
            let node = place.value;
            if let Some(entry) = node
                .entries()
                .iter()
                .find(|entry| entry.key_span.contains(span) || entry.value.span.contains(span))
            {
                place.steps.push(TraceStep::Key(&entry.key));
                place.value = &entry.value;
                place.is_key = entry.key_span.contains(span);
            } else if let Some((index, item)) = node
                .items()
                .iter()
                .enumerate()
                .find(|(_, item)| item.span.contains(span))
            {
                place.steps.push(TraceStep::Item(index, item));
                place.value = item;
            } else {
                break;
            }
        }
        place
    }

    /// Where the other tree sets this key or value. A scalar must be equal, or else something later
    /// changed it.
    fn span_in(&self, reached: &Reached) -> Option<Span> {
        if !reached.is_whole {
            return None;
        }
        if self.is_key {
            return reached.key.or(Some(reached.node.span));
        }
        let is_container = self.value.is_mapping() || self.value.is_sequence();
        if is_container || reached.node == self.value {
            Some(reached.node.span)
        } else {
            None
        }
    }

    fn span_in_patch(&self, patch: &Patch) -> Option<Span> {
        if !patch.root.is_sequence() {
            return self.span_in(&descend(&patch.root, &self.steps));
        }
        patch.root.items().iter().rev().find_map(|operation| {
            let pointer: Vec<&str> = operation["path"].text().split('/').skip(1).collect();
            let (above, below) = self.steps.split_at_checked(pointer.len())?;
            let is_on_the_way = above.iter().zip(&pointer).all(|(step, part)| match step {
                TraceStep::Key(key) => *key == part.replace("~1", "/").replace("~0", "~"),
                TraceStep::Item(index, _) => *part == "-" || part.parse() == Ok(*index),
            });
            if !is_on_the_way {
                return None;
            }
            let mut reached = descend(operation.get("value")?, below);
            if below.is_empty() {
                reached.key = Some(operation["path"].span);
            }
            self.span_in(&reached)
        })
    }

    /// The field of a kustomization that sets this: a namespace, a count of replicas, a label.
    fn in_layer(&self, layer: &RecipeLayer) -> Option<Location> {
        let Some(&TraceStep::Key(key)) = self.steps.last() else {
            return None;
        };
        let root = &layer.root;
        let common = &root["commonMetadata"];
        let maps = [
            &root["commonLabels"],
            &root["commonAnnotations"],
            &common["labels"],
            &common["annotations"],
        ];
        let maps = maps
            .into_iter()
            .chain(root["labels"].items().iter().map(|labels| &labels["pairs"]));
        let mut entries = maps.filter_map(|map| map.entry(key));
        if self.is_key {
            return Some(layer.source.at(entries.next()?.key_span));
        }
        let span = match key {
            "namespace" => {
                ["namespace", "targetNamespace"]
                    .iter()
                    .map(|key| &root[*key])
                    .find(|set| *set == self.value)?
                    .span
            }
            "replicas" => {
                root["replicas"]
                    .items()
                    .iter()
                    .map(|item| &item["count"])
                    .find(|count| *count == self.value)?
                    .span
            }
            _ => entries.find(|entry| entry.value == *self.value)?.value.span,
        };
        Some(layer.source.at(span))
    }
}

fn descend<'a>(root: &'a Node, steps: &[TraceStep]) -> Reached<'a> {
    let mut reached = Reached {
        node: root,
        key: None,
        is_whole: false,
    };
    for step in steps {
        let next = match *step {
            TraceStep::Key(key) => reached
                .node
                .entry(key)
                .map(|entry| (&entry.value, Some(entry.key_span))),
            TraceStep::Item(index, item) => {
                counterpart(reached.node.items(), index, item).map(|item| (item, reached.key))
            }
        };
        let Some(next) = next else { return reached };
        (reached.node, reached.key) = next;
    }
    Reached {
        is_whole: true,
        ..reached
    }
}

fn counterpart<'a>(items: &'a [Node], index: usize, item: &Node) -> Option<&'a Node> {
    // Among equal items, prefer the one at the same index.
    let mut candidates = items.get(index).into_iter().chain(items);
    let Some(key) = ITEM_KEYS.into_iter().find(|key| item.get(key).is_some()) else {
        return candidates.find(|other| *other == item).or(items.get(index));
    };
    // The name of a reference gains the prefix and the suffix of what it refers to.
    let renamed = items.get(index).filter(|other| {
        other[key]
            .as_str()
            .is_some_and(|name| item[key].text().contains(name))
    });
    candidates.find(|other| other[key] == item[key]).or(renamed)
}
