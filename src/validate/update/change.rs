//! A cursor into two objects at once: a field as it is stored, and as the update would leave it.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::merge::{by_key, by_list_key, or_absent};
use super::refusal::{Side, UpdateRefusal};
use crate::base::source::Span;
use crate::kube::formats::{decode_base64, quantity};
use crate::validate::schema::SchemaShape;
use crate::yaml::{self, Entry, Node, Value};

/// A finding names a few, and one Job can differ in thousands of places.
const MAX_DIFFERENCES: usize = 64;

#[derive(Clone)]
pub struct FieldChange<'a> {
    pub old: &'a Node,
    pub new: &'a Node,
    shape: SchemaShape<'a>,
    /// The field's path, as the server writes it.
    path: String,
    /// For the old and the new object, the nearest place that is written.
    places: [Span; 2],
    refusals: &'a RefCell<Vec<UpdateRefusal>>,
}

impl<'a> FieldChange<'a> {
    /// `places` has where a finding points if nothing nearer is written.
    pub fn root(
        [old, new]: [&'a Node; 2],
        places: [Span; 2],
        shape: SchemaShape<'a>,
        refusals: &'a RefCell<Vec<UpdateRefusal>>,
    ) -> Self {
        Self {
            old,
            new,
            shape,
            path: String::new(),
            places,
            refusals,
        }
    }

    /// The field at a dotted path.
    pub fn at(&self, path: &str) -> Self {
        path.split('.')
            .fold(self.clone(), |change, key| change.key(key))
    }

    pub fn key(&self, key: &str) -> Self {
        self.member(key, [self.old.entry(key), self.new.entry(key)])
    }

    pub fn index(&self, index: usize) -> Self {
        self.item(
            index,
            [self.old, self.new].map(|list| or_absent(list.items().get(index).as_ref())),
        )
    }

    /// The items that both lists have, paired by their keys.
    pub fn kept_items(&self) -> Vec<Self> {
        let pairs = self.paired_items().unwrap_or_default();
        pairs
            .into_iter()
            .filter(|item| !item.old.is_null() && !item.new.is_null())
            .collect()
    }

    pub fn immutable(&self) {
        self.immutable_except(&[]);
    }

    /// `mutable` holds paths below this field, with `[]` for any item of a list.
    pub fn immutable_except(&self, mutable: &[&str]) {
        for difference in self.differences(mutable) {
            let subject = if difference.path == self.path {
                "it"
            } else {
                &self.path
            };
            self.add(difference.refusal(format!("{subject} is immutable")));
        }
    }

    /// Refuses any change within this field. `reason` is a clause: "a claim cannot shrink".
    pub fn refuse(&self, reason: &str) {
        self.refuse_unless(reason, None);
    }

    /// Refuses any change within this field unless `doubt` holds, which the files do not show: "the
    /// claim has that class already".
    pub fn refuse_unless(&self, reason: &str, doubt: Option<&'static str>) {
        for difference in self.differences(&[]) {
            self.add(UpdateRefusal {
                doubt,
                ..difference.refusal(reason.to_owned())
            });
        }
    }

    /// The first difference within this field that the new manifest spells out.
    pub fn first_written_difference(&self, reason: String) -> Option<UpdateRefusal> {
        let differences = self.differences(&[]);
        let written = differences
            .iter()
            .find(|difference| difference.new.span != Span::default());
        Some(written.or(differences.first())?.refusal(reason))
    }

    fn add(&self, refusal: UpdateRefusal) {
        let mut is_old_written = false;
        self.old
            .walk(&mut |node| is_old_written |= node.span != Span::default());
        self.refusals.borrow_mut().push(UpdateRefusal {
            is_old_written,
            ..refusal
        });
    }

    fn refusal(&self, reason: String) -> UpdateRefusal {
        let [old, new] = [(self.old, self.places[0]), (self.new, self.places[1])]
            .map(|(node, at)| Side::new(node, at));
        UpdateRefusal::new(self.path.clone(), old, new, reason)
    }

    fn member(&self, key: &str, entries: [Option<&'a Entry>; 2]) -> Self {
        let path = match self.path.as_str() {
            "" => key.to_owned(),
            path if self.shape.is_map() => format!("{path}[{key}]"),
            path => format!("{path}.{key}"),
        };
        let keys = entries.map(|entry| entry.map(|entry| entry.key_span).unwrap_or_default());
        let nodes = entries.map(|entry| entry.map_or(&yaml::ABSENT, |entry| &entry.value));
        self.child(path, self.shape.field(key), nodes, keys)
    }

    fn item(&self, index: usize, nodes: [&'a Node; 2]) -> Self {
        let first_keys = nodes.map(|node| {
            node.entries()
                .first()
                .map(|entry| entry.key_span)
                .unwrap_or_default()
        });
        self.child(
            format!("{}[{index}]", self.path),
            self.shape.item(),
            nodes,
            first_keys,
        )
    }

    fn child(
        &self,
        path: String,
        shape: SchemaShape<'a>,
        nodes: [&'a Node; 2],
        keys: [Span; 2],
    ) -> Self {
        let places =
            [0, 1].map(|side| written_place(nodes[side], keys[side]).unwrap_or(self.places[side]));
        Self {
            old: nodes[0],
            new: nodes[1],
            shape,
            path,
            places,
            refusals: self.refusals,
        }
    }

    fn differences(&self, ignored: &[&str]) -> Vec<Self> {
        let mut found = Vec::new();
        self.collect("", ignored, &mut found);
        found
    }

    /// Follows `Semantic.DeepEqual` in k8s.io/apimachinery's `pkg/api/equality`. `route` is the way
    /// here from where the comparison began.
    fn collect(&self, route: &str, ignored: &[&str], found: &mut Vec<Self>) {
        if found.len() >= MAX_DIFFERENCES || ignored.contains(&route) {
            return;
        }
        let has_entries = !(self.old.entries().is_empty() && self.new.entries().is_empty());
        if has_entries && self.are_both(Node::is_mapping) {
            for (key, member) in self.members() {
                let route = if route.is_empty() {
                    key.to_owned()
                } else {
                    format!("{route}.{key}")
                };
                member.collect(&route, ignored, found);
            }
        } else if self.are_both(Node::is_sequence) {
            self.collect_items(&format!("{route}[]"), ignored, found);
        } else if !self.is_same_scalar() {
            found.push(self.clone());
        }
    }

    /// Whether the old and the new value each pass `has_type` or are absent.
    fn are_both(&self, has_type: fn(&Node) -> bool) -> bool {
        [self.old, self.new]
            .iter()
            .all(|node| has_type(node) || node.is_null())
    }

    fn collect_items(&self, route: &str, ignored: &[&str], found: &mut Vec<Self>) {
        let (old, new) = (self.old.items(), self.new.items());
        let items = match self.paired_items() {
            Some(items) => items,
            None if old.len() == new.len() => {
                (0..new.len()).map(|index| self.index(index)).collect()
            }
            None => return found.push(self.clone()),
        };
        let before = found.len();
        for item in items {
            if item.old.is_null() == item.new.is_null() {
                item.collect(route, ignored, found);
            } else if found.len() < MAX_DIFFERENCES {
                found.push(item);
            }
        }
        let old_keys = old.iter().map(|item| self.shape.key_of(item));
        let new_keys = new.iter().map(|item| self.shape.key_of(item));
        if found.len() == before && !old_keys.eq(new_keys) {
            found.push(self.clone());
        }
    }

    /// The entries of the new mapping, then those that only the old one has.
    fn members(&self) -> Vec<(&'a str, Self)> {
        let in_old: FxHashMap<&str, &Entry> = self
            .old
            .entries()
            .iter()
            .map(|entry| (&*entry.key, entry))
            .collect();
        let in_new = by_key(self.new);
        let kept = self
            .new
            .entries()
            .iter()
            .map(|entry| (&*entry.key, [in_old.get(&*entry.key).copied(), Some(entry)]));
        let removed = self
            .old
            .entries()
            .iter()
            .filter(|entry| !in_new.contains_key(&*entry.key));
        let all = kept.chain(removed.map(|entry| (&*entry.key, [Some(entry), None])));
        all.map(|(key, entries)| (key, self.member(key, entries)))
            .collect()
    }

    /// The items of the new list, then those that only the old one has. None unless keys tell the
    /// items apart.
    fn paired_items(&self) -> Option<Vec<Self>> {
        let shape = self.shape;
        if !shape.has_keys() {
            return None;
        }
        let in_old = by_list_key(self.old, shape)?;
        let in_new = by_list_key(self.new, shape)?;
        let kept = self.new.items().iter().enumerate();
        let kept = kept.map(|(index, item)| {
            self.item(index, [or_absent(in_old.get(&shape.key_of(item))), item])
        });
        let removed = self
            .old
            .items()
            .iter()
            .enumerate()
            .filter(|(_, item)| !in_new.contains_key(&shape.key_of(item)));
        Some(
            kept.chain(removed.map(|(index, item)| self.item(index, [item, &yaml::ABSENT])))
                .collect(),
        )
    }

    fn is_same_scalar(&self) -> bool {
        let are_set = !self.old.is_null() && !self.new.is_null();
        match self.shape.format() {
            "quantity" if are_set => amount(self.old) == amount(self.new),
            "byte" if are_set => decode_base64(self.old.text()) == decode_base64(self.new.text()),
            _ => self.old == self.new,
        }
    }
}

/// Where a finding about `node` points: at a scalar's value, or else at its key. `None` if that is
/// not in the file.
fn written_place(node: &Node, key: Span) -> Option<Span> {
    let is_scalar = !node.is_mapping() && !node.is_sequence();
    if is_scalar && !node.span.range().is_empty() {
        return Some(node.span);
    }
    if key.range().is_empty() {
        None
    } else {
        Some(key)
    }
}

/// A quantity in thousandths, whether it is written as a string or as a number.
pub fn amount(node: &Node) -> Option<i128> {
    match &node.value {
        Value::String(text) => quantity::thousandths(text.trim()),
        Value::Int(number) => quantity::thousandths(&number.to_string()),
        Value::Float(number) => quantity::thousandths(&number.to_string()),
        _ => None,
    }
}
