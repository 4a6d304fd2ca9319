//! The merge generator: later generators override the elements of the first that have the same
//! merge keys.
//!
//! Follows Argo CD's `applicationset/generators/merge.go`. Where an unknown key may or may not be
//! the same, both outcomes become elements.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Certainty, Element, Expander, Generator, MAX_APPLICATIONS};
use crate::owners::argocd::application_set::element::Marker;
use crate::owners::argocd::application_set::functions::{MAX_NAME_LENGTH, normalize};
use crate::owners::argocd::{ApplicationFault, RegisteredCluster};
use crate::owners::template::TemplateValue;
use crate::owners::{Setting, has_unknown_part};
use crate::yaml::Node;

/// The value of each merge key, with its type. None for one that is unknown.
type MergeKey = Vec<Option<String>>;

pub fn elements(expander: &mut Expander, generator: Generator) -> Vec<Element> {
    let keys = generator.spec["mergeKeys"].items();
    let keys: Vec<&str> = keys.iter().map(Node::text).collect();
    let items = generator.spec["generators"].items();
    if items.len() < 2 || keys.is_empty() {
        let problem = "a merge takes two generators or more, and at least one merge key";
        expander.fail(
            generator.span,
            problem,
            "list them in `generators` and `mergeKeys`",
        );
        return generator.failed();
    }
    let mut merged = Vec::new();
    for (position, item) in items.iter().enumerate() {
        let elements = expander.child_elements(generator, item, None);
        require_unique(expander, &keys, &elements);
        if position == 0 {
            merged = elements;
        } else {
            merged = override_with(expander, &keys, merged, &elements);
        }
    }
    merged
}

/// A key is looked up as it is, so with Go templates one with dots is null for every element.
fn key_of(element: &Element, keys: &[&str]) -> MergeKey {
    let mut values = Vec::new();
    for key in keys {
        let value = element.revealed(element.get(key).unwrap_or(&TemplateValue::Nil));
        let text = format!("{value:?}");
        values.push(Some(text).filter(|text| value.is_known() && !has_unknown_part(text)));
    }
    values
}

fn is_known(key: &MergeKey) -> bool {
    key.iter().all(Option::is_some)
}

fn may_be_same(one: &MergeKey, other: &MergeKey) -> bool {
    (one.iter().zip(other)).all(|(one, other)| one.is_none() || other.is_none() || one == other)
}

fn require_unique(expander: &mut Expander, keys: &[&str], elements: &[Element]) {
    let mut seen = FxHashMap::<MergeKey, Certainty>::default();
    for element in elements {
        expander.budget.spend(keys.len());
        let key = key_of(element, keys);
        if is_known(&key)
            && element.certainty.is_single()
            && let Some(certainty) = seen.insert(key, element.certainty)
        {
            let help = match keys.iter().find(|key| element.get(key).is_none()) {
                Some(key) if expander.is_go() && key.contains('.') => {
                    format!("with Go templates, a merge key cannot be nested as `{key}` is")
                }
                Some(key) => format!("they have no parameter `{key}`"),
                None => "remove one, or add a merge key that tells them apart".to_owned(),
            };
            let (span, words) = &element.origin;
            let problem = format!("{words} has the same merge keys as another of its generator");
            let fault = ApplicationFault::new(*span, problem, help);
            expander.fail_for(&element.clone().at_most(certainty), &fault);
            return;
        }
    }
}

fn override_with(
    expander: &mut Expander,
    keys: &[&str],
    bases: Vec<Element>,
    overrides: &[Element],
) -> Vec<Element> {
    let overrides: Vec<_> = overrides.iter().map(|it| (key_of(it, keys), it)).collect();
    let (known, unknown): (Vec<_>, Vec<_>) = overrides.iter().partition(|(key, _)| is_known(key));
    let by_key: FxHashMap<_, _> = known.iter().map(|(key, it)| (key, *it)).collect();
    let base_keys: Vec<MergeKey> = bases.iter().map(|base| key_of(base, keys)).collect();
    let taken: FxHashSet<&MergeKey> = base_keys.iter().filter(|key| is_known(key)).collect();
    let mut merged = Vec::new();
    for (base, key) in bases.into_iter().zip(&base_keys) {
        let candidates = match by_key.get(key) {
            Some(other) if other.certainty.is_single() => {
                let both = overridden(expander, &base, other);
                expander.require_mergeable(&base, other, &both);
                merged.push(both);
                continue;
            }
            None if is_known(key) => unknown.clone(),
            _ => overrides.iter().collect::<Vec<_>>(),
        };
        if !expander.budget.spend(1 + candidates.len() * keys.len()) {
            break;
        }
        let count = merged.len();
        for (other_key, other) in candidates {
            // Another element of the base is sure to have that key.
            let is_taken = !is_known(key) && taken.contains(other_key);
            if may_be_same(key, other_key) && !is_taken && merged.len() <= MAX_APPLICATIONS {
                let both = perhaps_overridden(expander, keys, &base, other);
                expander.require_mergeable(&base, other, &both);
                merged.push(both);
            }
        }
        // It is then not known whether any element is left as it was.
        let has_alternative = merged.len() > count;
        merged.push(if has_alternative {
            base.at_most(Certainty::Doubtful)
        } else {
            base
        });
    }
    merged
}

fn overridden(expander: &Expander, base: &Element, other: &Element) -> Element {
    let mut both = base.clone().at_most(other.certainty);
    let size = base.parameters.entries.len() + other.parameters.entries.len();
    expander.budget.spend(size);
    if expander.is_go() {
        both.parameters.overwrite_with(&other.parameters);
    } else {
        both.parameters.is_open |= other.parameters.is_open;
        both.parameters
            .entries
            .extend(other.parameters.entries.clone());
    }
    if both.cluster.is_none() {
        both.cluster.clone_from(&other.cluster);
    }
    // An address that is only compared stays out of the parameters.
    let server = Marker::Server.parameter();
    if let (Some(own), Some(new)) = (base.get(server), other.get(server))
        && base.revealed(own) == other.revealed(new)
    {
        both.parameters.insert(server, own.clone());
    }
    both
}

/// The element that results if the keys of the two are the same.
fn perhaps_overridden(
    expander: &Expander,
    keys: &[&str],
    base: &Element,
    other: &Element,
) -> Element {
    let mut both = overridden(expander, base, other);
    both.certainty = Certainty::Doubtful;
    both.origin = other.origin.clone();
    let mut names_cluster = base.cluster.is_some() && other.certainty >= Certainty::Likely;
    for key in keys {
        let known = [base, other]
            .into_iter()
            .find_map(|it| it.get(key).filter(|it| it.is_known()));
        if let Some(value) = known {
            both.parameters.insert(*key, value.clone());
        }
        match (Marker::of_parameter(key), known) {
            (Some(marker), Some(TemplateValue::Text(text))) if text.len() <= MAX_NAME_LENGTH => {
                name_cluster(&mut both, marker, text);
            }
            _ => names_cluster = false,
        }
        names_cluster &= other.get(key).is_some_and(TemplateValue::is_known);
    }
    if names_cluster {
        both.certainty = Certainty::Presumed;
    }
    both
}

fn name_cluster(element: &mut Element, marker: Marker, text: &str) {
    let Some(cluster) = &mut element.cluster else {
        return;
    };
    let cluster: &mut RegisteredCluster = Arc::make_mut(cluster);
    marker.resolve(&mut element.parameters, text);
    match marker {
        Marker::Server => cluster.server = Setting::of_name(text),
        Marker::Name => {
            Marker::NormalizedName.resolve(&mut element.parameters, &normalize(text));
            cluster.name = Setting::of_name(text);
        }
        // Most names are their own normal form.
        Marker::NormalizedName if cluster.name == Setting::Unknown => {
            cluster.name = Setting::of_name(text);
        }
        Marker::NormalizedName => {}
    }
}
