//! Which item of a list is which, before and after a change.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use similar::DiffTag;

use super::fields::View;
use super::lines;
use crate::validate::schema::SchemaShape;
use crate::yaml::Node;

/// What names an item where no schema says so. The first that tells all items apart is taken.
const USUAL_KEYS: [&str; 3] = ["name", "alert", "record"];

/// How many new items may stand before the one that an edited item has become.
const MAX_LOOKAHEAD: usize = 8;

#[derive(Default)]
pub struct Pairing<'a> {
    pub pairs: Vec<ItemPair<'a>>,
    /// The labels of the items that stay, before and after, if their order changes.
    pub reordering: Option<[Vec<String>; 2]>,
}

pub struct ItemPair<'a> {
    /// `name=main`, or an index.
    pub label: String,
    pub sides: [Option<View<'a>>; 2],
}

pub fn pair<'a>(old: &[View<'a>], new: &[View<'a>], shape: Option<SchemaShape>) -> Pairing<'a> {
    let by_schema = shape
        .filter(|shape| shape.has_keys())
        .and_then(|shape| by_keys(old, new, &shape.keys(), |item| Some(shape.key_of(item))));
    let by_usual_key = |key| {
        by_keys(old, new, &[key], |item| {
            item[key].as_str().map(str::to_owned)
        })
    };
    by_schema
        .or_else(|| USUAL_KEYS.into_iter().find_map(by_usual_key))
        .unwrap_or_else(|| by_content(old, new))
}

/// None unless each item has an identity of its own.
fn by_keys<'a>(
    old: &[View<'a>],
    new: &[View<'a>],
    keys: &[&str],
    identity: impl Fn(&Node) -> Option<String>,
) -> Option<Pairing<'a>> {
    let identities = |items: &[View]| -> Option<Vec<String>> {
        let all: Vec<String> = items
            .iter()
            .map(|it| identity(it.real))
            .collect::<Option<_>>()?;
        let distinct: FxHashSet<&String> = all.iter().collect();
        (distinct.len() == all.len()).then_some(all)
    };
    let (old_identities, new_identities) = (identities(old)?, identities(new)?);
    let mut unpaired: FxHashMap<&String, usize> = old_identities.iter().zip(0..).collect();
    let mut pairs = Vec::new();
    let mut staying = Vec::new();
    for (item, identity) in new.iter().zip(&new_identities) {
        let was = unpaired.remove(identity);
        staying.extend(was);
        pairs.push(ItemPair {
            label: label(*item, keys),
            sides: [was.map(|index| old[index]), Some(*item)],
        });
    }
    let gone = old.iter().zip(&old_identities);
    let gone = gone.filter(|(_, identity)| unpaired.contains_key(identity));
    let gone = gone.map(|(item, _)| ItemPair {
        label: label(*item, keys),
        sides: [Some(*item), None],
    });
    pairs.splice(..0, gone);

    let labels = |order: &[usize]| order.iter().map(|&it| label(old[it], keys)).collect();
    let mut before = staying.clone();
    before.sort_unstable();
    let reordering = (before != staying).then(|| [labels(&before), labels(&staying)]);
    Some(Pairing { pairs, reordering })
}

fn label(item: View, keys: &[&str]) -> String {
    let mut parts = Vec::new();
    for key in keys {
        match item.shown.get(key) {
            Some(value) if value.as_str().is_some() => {
                parts.push(format!("{key}={}", value.text()));
            }
            Some(value) => parts.push(format!("{key}={}", value.to_json())),
            None => {}
        }
    }
    parts.join(",")
}

fn by_content<'a>(old: &[View<'a>], new: &[View<'a>]) -> Pairing<'a> {
    let [old_texts, new_texts] =
        [old, new].map(|items| items.iter().map(content).collect::<Vec<_>>());
    let [old_texts, new_texts] =
        [&old_texts, &new_texts].map(|texts| texts.iter().map(String::as_str).collect::<Vec<_>>());
    let mut pairing = Pairing::default();
    for operation in lines::align(&old_texts, &new_texts) {
        let (tag, old_run, new_run) = operation.as_tag_tuple();
        if tag != DiffTag::Equal {
            for (was, is) in pair_run(old, new, old_run, new_run) {
                pairing.pairs.push(ItemPair {
                    label: is.or(was).unwrap_or_default().to_string(),
                    sides: [was.map(|it| old[it]), is.map(|it| new[it])],
                });
            }
        }
    }
    pairing
}

/// The same for items that differ only in the order of their keys.
fn content(item: &View) -> String {
    let mut value = item.real.to_json();
    value.sort_all_objects();
    value.to_string()
}

/// Pairs the indices of a run of items with those of the run that replaces it.
fn pair_run(
    old: &[View],
    new: &[View],
    old_run: Range<usize>,
    mut new_run: Range<usize>,
) -> Vec<(Option<usize>, Option<usize>)> {
    if old_run.len() == new_run.len() {
        return old_run.map(Some).zip(new_run.map(Some)).collect();
    }
    let mut pairs = Vec::new();
    for was in old_run {
        let mut candidates = new_run.clone().take(MAX_LOOKAHEAD);
        let is = candidates.find(|&is| resembles(old[was].real, new[is].real));
        if let Some(is) = is {
            pairs.extend((new_run.start..is).map(|added| (None, Some(added))));
            new_run.start = is + 1;
        }
        pairs.push((Some(was), is));
    }
    pairs.extend(new_run.map(|added| (None, Some(added))));
    pairs
}

/// Whether more than half of a mapping's entries are unchanged.
fn resembles(old: &Node, new: &Node) -> bool {
    let kept: FxHashMap<&str, &Node> = new
        .entries()
        .iter()
        .map(|it| (&*it.key, &it.value))
        .collect();
    let entries = old.entries().iter();
    let same = entries.filter(|it| kept.get(&*it.key) == Some(&&it.value));
    2 * same.count() > old.entries().len()
}
