//! `missing-reference`, for a Secret, a ConfigMap or a claim that a chart's values name.
//!
//! The chart may create the object itself. So its absence counts only where the repository has one
//! whose name was plainly meant, or writes such objects and no chart there explains the name.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::is_filled_later;
use crate::base::source::Source;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::needs::Key;
use crate::order::links::Model;
use crate::rules::references::missing_key::{keys, lacks_key};
use crate::rules::references::unseen_maker::{may_be_made_by_operator, unseen_in, writes_such};
use crate::set::values::{UnrenderedValues, ValuePath, ValueReference};
use crate::yaml::{Entry, Node};

/// What people add to an app's name for its Secret, its ConfigMap or its claim.
const SUFFIXES: [&str; 7] = [
    "-secret",
    "-secrets",
    "-config",
    "-configmap",
    "-cm",
    "-env",
    "-pvc",
];

/// `strings` are those of [`strings_in_values`], and `entry` is one of `given`.
pub fn check<'a>(
    model: &Model<'a>,
    strings: &FxHashSet<&str>,
    given: &'a UnrenderedValues,
    source: &Arc<Source>,
    path: &ValuePath,
    entry: &'a Entry,
) -> Option<Diagnostic> {
    let ValueReference {
        kind,
        name,
        is_existing,
    } = ValueReference::read(entry)?;
    let (reference, namespace) = (&entry.value, given.namespace.as_str());
    let is_elsewhere = reference
        .get("namespace")
        .is_some_and(|it| it.text() != namespace);
    if namespace.is_empty()
        || is_filled_later(model, name.text())
        || reference["optional"].is_true()
        || is_elsewhere
    {
        return None;
    }
    let key = Key::new(kind, namespace, name.text());
    let warning = |node: &Node, message: String| {
        Diagnostic::new(
            Rule::MissingReference,
            Severity::Warning,
            source.at(node.span),
            message,
        )
        .field(path.to_string())
    };
    if !model.may_be_provided(key) && !model.set.existing_names.has(key) {
        let found = warning(
            name,
            format!("the value `{path}` names {key}, which nothing here creates"),
        );
        let found = model.set.cite_unlisted(key, found);
        if let Some(meant) = meant_object(model, strings, key)
            && let Some(provider) = model.providers(meant).next()
        {
            let found = found.related(provider.location(), "this is close");
            return Some(found.help(wording::did_you_mean(meant.name)));
        }
        if may_be_made(model, key, &given.title, is_existing) {
            return None;
        }
        return Some(found.help(format!(
            "add the {} or, if something else makes it, list it as existing",
            key.kind
        )));
    }
    let wanted = reference
        .get("key")
        .filter(|it| !it.text().is_empty() && !is_filled_later(model, it.text()))?;
    let holders = model.manifests(key);
    let first = holders.first()?.object;
    if !holders.iter().all(|it| lacks_key(it.object, wanted.text())) {
        return None;
    }
    let help = match wording::nearest(wanted.text(), keys(first)) {
        Some(meant) => wording::did_you_mean(meant),
        None => "add the key, or name one that is there".to_owned(),
    };
    let found = warning(
        wanted,
        format!(
            "{key} has no key `{}`, which the value `{path}` asks for",
            wanted.text()
        ),
    );
    Some(
        found
            .related(
                model.set.position.written_place(first, first.name_span()),
                "defined here",
            )
            .help(help),
    )
}

/// `title` is that of the owner whose values name the object.
fn may_be_made<'a>(model: &Model<'a>, key: Key<'a>, title: &str, is_existing: bool) -> bool {
    for part in unseen_in(model, key.namespace) {
        let is_own = part.title == title
            || part.title.is_empty()
                && model
                    .set
                    .unseen
                    .iter()
                    .any(|it| std::ptr::eq(Arc::as_ptr(it), part));
        let may_make = if is_own && part.is_chart {
            !is_existing && part.may_make_for_itself(key.name)
        } else {
            part.may_make(key)
        };
        if may_make {
            return true;
        }
    }
    model.cluster_has(key) || !writes_such(model, key) || may_be_made_by_operator(model, key)
}

/// An object of the set that no other uses, and whose name is a slip of the pen away.
fn meant_object<'a>(model: &Model<'a>, strings: &FxHashSet<&str>, key: Key<'a>) -> Option<Key<'a>> {
    let beside = model.provided(key.group_kind()).filter(|other| {
        other.namespace == key.namespace
            && !strings.contains(other.name)
            && !model.is_needed(*other)
            && !differ_in_digits(other.name, key.name)
    });
    let name = wording::nearest(key.name, beside.clone().map(|it| it.name)).or_else(|| {
        beside
            .map(|it| it.name)
            .find(|name| stem(name) == stem(key.name))
    })?;
    Some(Key { name, ..key })
}

/// As the claims of a StatefulSet do, which is no slip.
fn differ_in_digits(one: &str, other: &str) -> bool {
    one.replace(char::is_numeric, "") == other.replace(char::is_numeric, "")
}

fn stem(name: &str) -> &str {
    SUFFIXES
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix))
        .unwrap_or(name)
}

/// Each string in the values of the set's unrendered charts.
pub fn strings_in_values<'a>(model: &Model<'a>) -> FxHashSet<&'a str> {
    let mut strings = FxHashSet::default();
    for values in model.set.all_unrendered_values().flat_map(|it| &it.values) {
        values.root.walk(&mut |node| strings.extend(node.as_str()));
    }
    strings
}
