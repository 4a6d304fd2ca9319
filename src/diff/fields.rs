//! The fields in which two versions of an object differ.

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::lines::{self, Line, Sign};
use super::lists;
use crate::validate::schema::SchemaShape;
use crate::yaml::{ABSENT, Node};

/// Maps whose entries are each a field, also where the whole map comes or goes.
const MAPS: [&str; 5] = ["labels", "annotations", "data", "stringData", "binaryData"];

/// What SOPS notes in a file that it has encrypted. It changes with any value.
const SOPS: &str = "sops";

#[derive(Debug, Serialize)]
pub struct Field {
    /// Such as `spec.containers[name=main].image`.
    pub path: String,
    /// Null where the field is absent.
    pub old: Value,
    pub new: Value,
    /// The path of what `lines` are a part of.
    #[serde(skip)]
    pub heading: String,
    #[serde(skip)]
    pub lines: Vec<Line>,
}

/// A value as it is, and as it may be shown. The two have the same shape.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub real: &'a Node,
    pub shown: &'a Node,
}

impl<'a> View<'a> {
    pub fn new(real: &'a Node, shown: &'a Node) -> Self {
        Self { real, shown }
    }

    pub fn items(self) -> Vec<Self> {
        let items = self.real.items().iter().zip(self.shown.items());
        items.map(|(real, shown)| Self::new(real, shown)).collect()
    }

    /// Each key as it is, and as it may be shown, with its value.
    fn entries(self) -> impl Iterator<Item = (&'a str, &'a str, Self)> {
        let entries = self.real.entries().iter().zip(self.shown.entries());
        entries.map(|(real, shown)| {
            let value = Self::new(&real.value, &shown.value);
            (real.key.as_str(), shown.key.as_str(), value)
        })
    }
}

/// How a value is reached from its parent.
#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    /// `name=main`, or an index.
    Item(&'a str),
}

impl Step<'_> {
    fn path_from(self, parent: &str) -> String {
        let is_word = |key: &str| {
            key.chars()
                .all(|it| it.is_alphanumeric() || "-_".contains(it))
        };
        match self {
            Self::Key(key) if is_word(key) && parent.is_empty() => key.to_owned(),
            Self::Key(key) if is_word(key) => format!("{parent}.{key}"),
            Self::Key(name) | Self::Item(name) => format!("{parent}[{name}]"),
        }
    }

    /// The value as it stands in its parent.
    fn holding(self, value: &Value) -> Value {
        match self {
            Self::Key(key) => json!({ key: value }),
            Self::Item(_) => json!([value]),
        }
    }
}

pub fn compare(old: View, new: View, shape: Option<SchemaShape>) -> Vec<Field> {
    let mut found = Vec::new();
    compare_mappings("", old, new, shape, &mut found);
    let is_of_sops = |field: &Field| field.path.split(['.', '[']).next() == Some(SOPS);
    if !found.iter().all(is_of_sops) {
        found.retain(|field| !is_of_sops(field));
    }
    found
}

fn compare_values(
    parent: &str,
    step: Step,
    [old, new]: [Option<View>; 2],
    shape: Option<SchemaShape>,
    found: &mut Vec<Field>,
) {
    if old.map(|it| it.real) == new.map(|it| it.real) {
        return;
    }
    let path = step.path_from(parent);
    let absent = View::new(&ABSENT, &ABSENT);
    match (old, new) {
        (Some(old), Some(new)) if old.real.is_mapping() && new.real.is_mapping() => {
            compare_mappings(&path, old, new, shape, found);
        }
        (Some(old), Some(new)) if old.real.is_sequence() && new.real.is_sequence() => {
            compare_lists(&path, old, new, shape, found);
        }
        (Some(only), None) | (None, Some(only))
            if matches!(step, Step::Key(key) if MAPS.contains(&key))
                && !only.real.entries().is_empty() =>
        {
            let [old, new] = [old, new].map(|side| side.unwrap_or(absent));
            compare_mappings(&path, old, new, shape, found);
        }
        _ => found.push(field(parent, step, old, new)),
    }
}

fn compare_mappings(
    path: &str,
    old: View,
    new: View,
    shape: Option<SchemaShape>,
    found: &mut Vec<Field>,
) {
    let mut unpaired: FxHashMap<&str, View> =
        old.entries().map(|(key, _, value)| (key, value)).collect();
    for (key, shown_key, value) in new.entries() {
        let sides = [unpaired.remove(key), Some(value)];
        let shape = shape.map(|shape| shape.field(key));
        compare_values(path, Step::Key(shown_key), sides, shape, found);
    }
    for (key, shown_key, value) in old.entries() {
        if unpaired.contains_key(key) {
            compare_values(path, Step::Key(shown_key), [Some(value), None], None, found);
        }
    }
}

fn compare_lists(
    path: &str,
    old: View,
    new: View,
    shape: Option<SchemaShape>,
    found: &mut Vec<Field>,
) {
    let pairing = lists::pair(&old.items(), &new.items(), shape);
    for pair in &pairing.pairs {
        let shape = shape.map(SchemaShape::item);
        compare_values(path, Step::Item(&pair.label), pair.sides, shape, found);
    }
    if let Some([before, after]) = pairing.reordering {
        let line =
            |sign, labels: &[String]| Line::new(sign, &format!("# order: {}", labels.join(", ")));
        found.push(Field {
            path: path.to_owned(),
            heading: path.to_owned(),
            lines: vec![line(Sign::Removed, &before), line(Sign::Added, &after)],
            old: before.into(),
            new: after.into(),
        });
    }
}

fn field(parent: &str, step: Step, old: Option<View>, new: Option<View>) -> Field {
    let [old_value, new_value] = [old, new].map(|side| side.map(|it| it.shown.to_json()));
    let path = step.path_from(parent);
    let of_file = old
        .zip(new)
        .and_then(|(old, new)| lines::of_texts(old, new));
    let (heading, lines) = match (of_file, &old_value, &new_value) {
        (Some(lines), ..) => (path.clone(), lines),
        (None, Some(old), Some(new)) if old == new => (
            parent.to_owned(),
            Line::all_of(Sign::Hidden, &step.holding(new)),
        ),
        (None, old, new) => {
            let [old, new] = [old, new].map(|it| it.as_ref().map(|value| step.holding(value)));
            (
                parent.to_owned(),
                lines::of_values(old.as_ref(), new.as_ref()),
            )
        }
    };
    Field {
        path,
        old: old_value.unwrap_or_default(),
        new: new_value.unwrap_or_default(),
        heading,
        lines,
    }
}
