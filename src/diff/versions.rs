//! The images and charts that a change brings, or moves to another version.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use serde::Serialize;

use super::ObjectChange;
use crate::base::source::file_name;
use crate::secrets::without_url_credentials;
use crate::set::Set;
use crate::yaml::{self, Node, Value};

/// The mappings that pin something: what it is, the key of its name, and the way to its version.
const PINS: [(Versioned, &str, &[&str]); 5] = [
    (Versioned::Image, "repository", &["tag"]),
    (Versioned::Chart, "chart", &["version"]),
    (Versioned::Chart, "chart", &["targetRevision"]),
    (Versioned::Source, "url", &["ref", "tag"]),
    (Versioned::Source, "url", &["ref", "semver"]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Versioned {
    Chart,
    /// What a controller fetches, which may be a chart or manifests.
    Source,
    Image,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct VersionChange {
    pub kind: Versioned,
    pub name: String,
    /// None if it is new there.
    pub old: Option<String>,
    pub new: String,
}

impl Versioned {
    pub fn name(self) -> &'static str {
        match self {
            Self::Chart => "chart",
            Self::Source => "source",
            Self::Image => "image",
        }
    }
}

/// What it is, its name and its version.
type Pin = (Versioned, String, String);

/// The two trees must be masked.
pub fn of_object(old: Option<&Node>, new: &Node) -> Vec<VersionChange> {
    compare(&old.map(pins_in).unwrap_or_default(), &pins_in(new))
}

/// An image is not new where another object of the set had it before.
pub fn drop_known(set: &Set, changes: &mut [ObjectChange]) {
    let Some(previous) = &set.previous else {
        return;
    };
    let known = LazyCell::new(|| {
        let objects = previous
            .own()
            .into_iter()
            .flat_map(|own| previous.state.objects_of(own));
        objects
            .flat_map(|old| pins_in(&old.object.root))
            .collect::<BTreeSet<Pin>>()
    });
    for change in changes {
        change.versions.retain(|it| {
            it.old.is_some() || !known.contains(&(it.kind, it.name.clone(), it.new.clone()))
        });
    }
}

/// The charts that the set is rendered from. A new set has none to compare with.
pub fn of_set(set: &Set) -> Vec<VersionChange> {
    let Some(previous) = &set.previous else {
        return Vec::new();
    };
    match previous.own() {
        Some(own) => compare(&charts_of(previous.state.set(own)), &charts_of(set)),
        None => Vec::new(),
    }
}

fn compare(old: &BTreeSet<Pin>, new: &BTreeSet<Pin>) -> Vec<VersionChange> {
    let gone: BTreeSet<&Pin> = old.difference(new).collect();
    let mut changes = Vec::new();
    for (kind, name, version) in new.difference(old) {
        let lowest = (*kind, name.clone(), String::new());
        let was = gone.range::<&Pin, _>(&lowest..).next();
        let was = was.filter(|(old_kind, old_name, _)| old_kind == kind && old_name == name);
        changes.push(VersionChange {
            kind: *kind,
            name: name.clone(),
            old: was.map(|(.., version)| version.clone()),
            new: version.clone(),
        });
    }
    changes
}

fn pins_in(root: &Node) -> BTreeSet<Pin> {
    let mut pins = BTreeSet::new();
    root.walk(&mut |node| {
        pins.extend(node["image"].as_str().and_then(image));
        for (kind, name_key, way) in PINS {
            let version = way.iter().fold(node, |node, key| &node[*key]);
            pins.extend(pin(kind, &node[name_key], version));
        }
    });
    pins
}

fn pin(kind: Versioned, name: &Node, version: &Node) -> Option<Pin> {
    let version = match &version.value {
        Value::String(text) if !text.is_empty() => text.to_string(),
        Value::Int(_) | Value::Float(_) => version.to_json().to_string(),
        _ => return None,
    };
    let name = without_url_credentials(name.as_str()?).into_owned();
    Some((kind, name, version))
}

/// Splits `host:5000/till:1.0@sha256:…` before its tag, or else before its digest.
fn image(reference: &str) -> Option<Pin> {
    if reference.contains("://") || reference.contains(char::is_whitespace) {
        return None;
    }
    let last_part = reference.rfind('/').map_or(0, |slash| slash + 1);
    let end = last_part + reference[last_part..].find([':', '@'])?;
    let (name, version) = (&reference[..end], &reference[end + 1..]);
    Some((Versioned::Image, name.to_owned(), version.to_owned()))
}

fn charts_of(set: &Set) -> BTreeSet<Pin> {
    let mut pins = BTreeSet::new();
    let Some(rendering) = &set.rendering else {
        return pins;
    };
    let mut add =
        |chart: &Node| pins.extend(pin(Versioned::Chart, &chart["name"], &chart["version"]));
    for source in &rendering.chart_settings {
        if file_name(&source.path) == "Chart.yaml" {
            for chart in yaml::roots(&source.text) {
                add(&chart);
                chart["dependencies"].items().iter().for_each(&mut add);
            }
        }
    }
    for layer in &rendering.recipe.layers {
        layer.root["helmCharts"].items().iter().for_each(&mut add);
    }
    pins
}
