//! Reads from Helm's message which values the chart's schema refuses.

use std::sync::LazyLock;

use regex::Regex;

use super::known::KnownValue;
use super::{ValuesLayer, merged, place_of};
use crate::base::source::Location;
use crate::render::helm::pattern;
use crate::set::values::{ValuePath, ValueStep};
use crate::yaml::Node;

const MAX_REFUSALS: usize = 20;

pub struct SchemaRefusal {
    pub path: ValuePath,
    pub place: Location,
    /// The part of Helm's message that is about it. It may hold a Secret's value.
    pub said: String,
    /// Whether the schema has no such key, whatever the other values are.
    pub is_unknown_key: bool,
}

/// The refused values that the user has written.
pub fn find(complaint: &str, known: &KnownValue, layers: &[ValuesLayer]) -> Vec<SchemaRefusal> {
    // A chart's name comes before its first item. An item has a JSON pointer, or before Helm 3.18.5
    // keys joined by dots.
    static ITEM: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?: (?<chart>[\w.-]+):)? - (?<place>at '(?<pointer>[^']*)'|(?<dotted>\(root\)|[\w.-]+)): ",
        )
    });
    let has_alternatives = ["oneOf", "anyOf"].iter().any(|it| complaint.contains(it));
    let values = merged(layers);
    let mut refusals: Vec<SchemaRefusal> = Vec::new();
    let mut charts = Vec::new();
    for (item, reason) in ITEM
        .captures_iter(complaint)
        .zip(ITEM.split(complaint).skip(1))
    {
        if let Some(name) = item.name("chart") {
            charts = charts_named(known, name.as_str());
        }
        let parts: Vec<String> = match (item.name("pointer"), item.name("dotted")) {
            (Some(pointer), _) => pointer
                .as_str()
                .split('/')
                .skip(1)
                .map(|it| it.replace("~1", "/").replace("~0", "~"))
                .collect(),
            (_, Some(dotted)) if dotted.as_str() != "(root)" => {
                dotted.as_str().split('.').map(str::to_owned).collect()
            }
            _ => Vec::new(),
        };
        for key in extra_keys(reason) {
            let found = charts.iter().find_map(|(start, chart)| {
                let path = resolve(start, parts.iter().map(String::as_str).chain(key), &values)?;
                Some((place_of(layers, &path)?, path, chart.chart.as_ref()?))
            });
            if let Some((place, path, chart)) = found
                && refusals.len() < MAX_REFUSALS
                && refusals.iter().all(|other| other.path != path)
            {
                // Each alternative that does not fit finds fault with the keys of the others.
                let is_unknown_key =
                    key.is_some_and(|key| !has_alternatives || !chart.in_schema.contains(key));
                let said = format!("{}: {reason}", &item["place"]);
                refusals.push(SchemaRefusal {
                    path,
                    place,
                    said,
                    is_unknown_key,
                });
            }
        }
    }
    if !has_alternatives {
        return refusals;
    }
    if refusals.iter().any(|it| it.is_unknown_key) {
        refusals.retain(|it| it.is_unknown_key);
        return refusals;
    }
    refusals
        .into_iter()
        .rev()
        .max_by_key(|it| it.path.0.len())
        .into_iter()
        .collect()
}

/// Each key that the reason says is not allowed. A single None if it is about the value itself.
fn extra_keys(reason: &str) -> Vec<Option<&str>> {
    if let Some(quoted) = reason.strip_prefix("additional properties ") {
        return quoted.split('\'').skip(1).step_by(2).map(Some).collect();
    }
    let key = reason.strip_prefix("Additional property ");
    vec![key.and_then(|rest| rest.strip_suffix(" is not allowed"))]
}

/// The charts that Helm may mean by a name, each with the path of its values. A chart often has the
/// name of the one that it wraps, so subcharts come first.
fn charts_named<'a>(top: &'a KnownValue, name: &str) -> Vec<(ValuePath, &'a KnownValue)> {
    let mut all = vec![(ValuePath::default(), top)];
    let mut next = 0;
    while let Some((path, chart)) = all.get(next).cloned() {
        let subcharts = chart.keys.iter().filter(|(_, value)| value.chart.is_some());
        all.extend(subcharts.map(|(key, value)| (path.with_key(key), value)));
        next += 1;
    }
    all.retain(|(path, chart)| match path.keys().last() {
        Some(key) => key == name,
        None => chart.chart.as_ref().is_some_and(|it| it.name == name),
    });
    all.reverse();
    all
}

/// Only the values tell whether a part such as `0` is a key or an index.
fn resolve<'p>(
    start: &ValuePath,
    parts: impl Iterator<Item = &'p str>,
    values: &Node,
) -> Option<ValuePath> {
    let mut path = start.clone();
    for part in parts {
        path = if path.find(values)?.0.is_sequence() {
            path.with(ValueStep::Index(part.parse().ok()?))
        } else {
            path.with_key(part)
        };
    }
    Some(path)
}
