//! Picks the given values that a chart seems not to read, and finds what each was meant to be.

use rustc_hash::FxHashSet;

use super::known::{ChartWords, KnownValue, ValueUse, is_field_name};
use super::{LayerAuthor, ValuesLayer};
use crate::base::source::Location;
use crate::base::wording;
use crate::owners::has_unknown_part;
use crate::set::values::{ValuePath, ValueStep, WrittenValues};
use crate::yaml::{Entry, Node};

/// Each suspect is compared with all that the chart knows. Values with more are for another chart.
const MAX_SUSPECTS: usize = 200;
const MAX_EDITS: usize = 2;
/// How many levels too high or too low a key may stand, and still be taken for one elsewhere.
const MAX_LEVELS: usize = 2;
/// Two names that start with as many equal letters are taken for an old and a new one.
const SHORTEST_STEM: usize = 5;

pub struct Suspect {
    pub path: ValuePath,
    /// Its key.
    pub place: Location,
    /// The name of the chart or the subchart that it is given to.
    pub chart: String,
    pub meant: Option<Meant>,
}

pub enum Meant {
    /// A key beside it, of which it is a near miss.
    Spelling(String),
    /// The same key at another level.
    Level(ValuePath),
    /// A key beside it with a similar name.
    Successor(String),
}

/// What the chart knows of one mapping.
#[derive(Clone)]
struct KnownMapping<'a> {
    /// A mapping may be known by its key, and as an item of a `range`.
    values: Vec<&'a KnownValue>,
    /// The widest use of it, or of a mapping above it.
    how: ValueUse,
    /// The chart that it belongs to, after those above that.
    charts: Vec<&'a ChartWords>,
    path: ValuePath,
    /// Whether it is in a section with `enabled: false`, where no value changes the output.
    is_off: bool,
    /// Whether a helper may take it whole, or a mapping above it.
    is_printed: bool,
}

struct SuspectSearch<'a> {
    top: &'a KnownValue,
    written: &'a WrittenValues,
    /// See [`ValuesLayer::may_be_shared`].
    may_be_shared: bool,
    found: &'a mut Vec<Suspect>,
}

pub fn find(top: &KnownValue, layers: &[ValuesLayer]) -> Vec<Suspect> {
    let mut found = Vec::new();
    let known = KnownMapping {
        values: vec![top],
        how: top.how,
        charts: top.chart.as_deref().into_iter().collect(),
        path: ValuePath::default(),
        is_off: false,
        is_printed: false,
    };
    for layer in layers {
        if matches!(layer.author, LayerAuthor::User | LayerAuthor::OwnChart) {
            let written = &layer.written;
            SuspectSearch {
                top,
                written,
                may_be_shared: layer.may_be_shared,
                found: &mut found,
            }
            .within(&written.root, &known);
        }
    }
    // An Application may list the chart's own values.yaml once more.
    let mut seen = FxHashSet::default();
    found.retain(|it| seen.insert((it.path.clone(), it.place.path().to_owned())));
    found
}

/// The key that the chart knows beside the last one of `path`, and that this is a near miss of.
pub fn nearest_known(top: &KnownValue, path: &ValuePath) -> Option<String> {
    let keys: Vec<&str> = path.keys().collect();
    let (last, above) = keys.split_last()?;
    let (mut value, mut chart) = (Some(top), top.chart.as_deref()?);
    for key in above {
        value = value.and_then(|it| it.keys.get(*key));
        chart = value.and_then(|it| it.chart.as_deref()).unwrap_or(chart);
    }
    let beside = value
        .into_iter()
        .flat_map(|it| it.keys.keys())
        .map(String::as_str);
    let meant = wording::nearest(last, beside.clone())
        .or_else(|| wording::nearest(last, chart.in_schema.iter().map(String::as_str)))
        .or_else(|| successor(last, beside));
    meant.map(str::to_owned)
}

impl SuspectSearch<'_> {
    fn within(&mut self, given: &Node, known: &KnownMapping) {
        if !given.is_mapping() && !given.is_sequence() {
            return;
        }
        let is_off = known.is_off || given["enabled"].as_bool() == Some(false);
        let known = &KnownMapping {
            is_off,
            ..known.clone()
        };
        for (index, item) in given.items().iter().enumerate() {
            self.within(item, &known.below(ValueStep::Index(index)));
        }
        for entry in given.entries() {
            let below = known.below(ValueStep::Key(entry.key.to_string()));
            let is_known = !below.values.is_empty() || known.is_read_by_name(&entry.key);
            let suspect = if is_known
                || self.found.len() == MAX_SUSPECTS
                || !self.is_meant_for_chart(entry)
            {
                None
            } else {
                self.judge(entry, known, &below.path)
            };
            match suspect {
                Some(suspect) => self.found.push(suspect),
                None => self.within(&entry.value, &below),
            }
        }
    }

    /// False for a value that asks for nothing, and for one that is only there for its anchor.
    fn is_meant_for_chart(&self, entry: &Entry) -> bool {
        let value = &entry.value;
        let is_empty = value.is_null()
            || (value.is_mapping() || value.is_sequence())
                && value.entries().is_empty()
                && value.items().is_empty();
        let after_key = &self.written.source.text[entry.key_span.end as usize..];
        let is_anchored = after_key
            .trim_start_matches([':', ' ', '\r', '\n'])
            .starts_with('&');
        let is_set_aside = entry.key.starts_with(['_', '.']) || entry.key.starts_with("x-");
        !(is_empty || is_anchored || is_set_aside || has_unknown_part(&entry.key))
    }

    fn judge(&self, entry: &Entry, known: &KnownMapping, path: &ValuePath) -> Option<Suspect> {
        let key = entry.key.as_str();
        let beside = known.keys().filter(|it| known.is_read_by_name(it));
        let near_miss = wording::nearest(key, beside).or_else(|| known.near_miss_in_helpers(key));
        let place = self.written.place_of(path)?;
        // Such a key comes from a patch that does not name the release, and may add it to all.
        let may_be_shared = self.may_be_shared || !place.text().contains(key);
        let most_edits = if may_be_shared { 1 } else { MAX_EDITS };
        let near_miss = near_miss.filter(|it| {
            strsim::osa_distance(&it.to_lowercase(), &key.to_lowercase()) <= most_edits
        });
        let meant = match near_miss {
            Some(meant) => Some(Meant::Spelling(meant.to_owned())),
            None if may_be_shared || !known.has_fixed_keys() => return None,
            None => at_other_level(self.top, path)
                .map(Meant::Level)
                .or_else(|| successor(key, known.keys()).map(|it| Meant::Successor(it.to_owned()))),
        };
        Some(Suspect {
            path: path.clone(),
            place,
            chart: known.charts.last()?.name.clone(),
            meant,
        })
    }
}

impl<'a> KnownMapping<'a> {
    fn below(&self, step: ValueStep) -> Self {
        let mut below = Self {
            values: Vec::new(),
            path: self.path.with(step),
            ..self.clone()
        };
        for value in &self.values {
            if let Some(ValueStep::Key(key)) = below.path.0.last() {
                below.values.extend(value.keys.get(key));
            }
            below.values.extend(value.each.as_deref());
        }
        for value in &below.values {
            below.how = below.how.max(value.how);
            below.charts.extend(value.chart.as_deref());
        }
        below.is_printed = self.is_printed || below.has_printed_name();
        below
    }

    /// Whether a helper takes something whole by its key, or by a name that it is handed on under.
    fn has_printed_name(&self) -> bool {
        let handed_as = self
            .values
            .iter()
            .flat_map(|it| &it.handed_as)
            .map(String::as_str);
        let mut names = handed_as.chain(self.path.keys().last());
        names.any(|name| self.charts.iter().any(|chart| chart.printed.contains(name)))
    }

    fn keys(&self) -> impl Iterator<Item = &'a str> + Clone {
        self.values
            .iter()
            .flat_map(|it| it.keys.keys())
            .map(String::as_str)
    }

    fn is_loose(&self, key: &str) -> bool {
        self.charts.iter().any(|chart| chart.loose.contains(key))
    }

    fn is_read_by_name(&self, key: &str) -> bool {
        let mut values = self.values.iter().filter_map(|it| it.keys.get(key));
        values.any(|it| it.how > ValueUse::None)
            || self.how >= ValueUse::Passed && self.is_loose(key)
    }

    /// For a mapping that only helpers read: a key that the chart documents somewhere, that they read,
    /// and that `key` is a near miss of.
    fn near_miss_in_helpers(&self, key: &str) -> Option<&'a str> {
        let ChartWords {
            in_schema,
            documented,
            ..
        } = self.charts.last()?;
        let is_documented = in_schema.contains(key) || documented.contains(key);
        if self.how < ValueUse::Passed || self.is_off || is_documented || !is_field_name(key) {
            return None;
        }
        let read = in_schema
            .iter()
            .chain(documented)
            .filter(|name| self.is_loose(name));
        wording::nearest(key, read.map(String::as_str))
    }

    /// Whether the chart reads the mapping key by key, so that a key which it does not name is lost.
    /// If the mapping is handed on, the sign of that is that the chart names most of those it has.
    fn has_fixed_keys(&self) -> bool {
        let named = self.keys().filter(|key| self.is_read_by_name(key)).count();
        match self.how {
            ValueUse::None | ValueUse::Whole => false,
            ValueUse::Named => named > 0,
            ValueUse::Passed => {
                named > 1 && 3 * named >= 2 * self.keys().count() && !self.is_printed
            }
        }
    }
}

/// The nearest place at which the chart has the last key of `path`: below its mapping, above it, or
/// below one above.
fn at_other_level(top: &KnownValue, path: &ValuePath) -> Option<ValuePath> {
    let keys: Vec<&str> = path.keys().collect();
    let (key, above) = keys.split_last()?;
    for levels in 1..=MAX_LEVELS {
        for up in 0..=levels.min(above.len()) {
            let start = &above[..above.len() - up];
            let Some(value) = start
                .iter()
                .try_fold(top, |value, key| value.keys.get(*key))
            else {
                continue;
            };
            let mut found = Vec::new();
            let start = start
                .iter()
                .fold(ValuePath::default(), |path, key| path.with_key(key));
            collect_at_depth(value, &start, levels - up, key, &mut found);
            // A key such as `enabled` is everywhere, and any guess would mislead.
            match found.len() {
                0 => {}
                1 => return found.pop(),
                _ => return None,
            }
        }
    }
    None
}

fn collect_at_depth(
    value: &KnownValue,
    path: &ValuePath,
    depth: usize,
    key: &str,
    found: &mut Vec<ValuePath>,
) {
    if depth == 0 {
        found.extend(value.keys.get(key).map(|_| path.with_key(key)));
        return;
    }
    for (name, below) in &value.keys {
        collect_at_depth(below, &path.with_key(name), depth - 1, key, found);
    }
}

/// The candidate that starts most like `key`, if they share all of the shorter one but its last
/// letter, as `replicas` and `replicaCount` do.
fn successor<'a>(key: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let stem = |candidate: &str| {
        key.bytes()
            .zip(candidate.bytes())
            .take_while(|(a, b)| a == b)
            .count()
    };
    candidates
        .filter(|it| stem(it) >= SHORTEST_STEM && stem(it) + 1 >= it.len().min(key.len()))
        .max_by_key(|it| stem(it))
}
