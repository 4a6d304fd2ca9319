//! Checks a custom resource, in the server's order: decode, drop the status, validate, run the
//! rules.
//!
//! Follows `Validate` in k8s.io/apiextensions-apiserver's
//! `pkg/registry/customresource/validator.go`.

use rustc_hash::FxHashMap;

use super::document::Schema;
use super::findings::Findings;
use super::place::SchemaPlace;
use super::{cel, decode, embedded, validate};
use crate::base::wording;
use crate::diagnostic::Rule;
use crate::kube::formats::pattern;
use crate::kube::keys::{EMBEDDED, LIST_TYPE, MAP_KEYS, VALIDATIONS};
use crate::yaml::{Entry, Node, Value};

const MAX_NAME_PREFIX_BYTES: usize = 58;

/// `subresources` comes from the CRD's version. With no CRD, `status` is assumed to be a
/// subresource, as it usually is.
pub fn check(schema: Schema, subresources: Option<&Node>, findings: &mut Findings) {
    let object = findings.object;
    let mut decoded = decode(schema, subresources, findings);
    let is_named = !object.name.is_empty() || generate_name(&mut decoded);
    let root = SchemaPlace::root(object, schema)
        .holding(&decoded)
        .updating(findings.old);
    validate::report(&root, findings);
    // Like the server, skip the CEL rules if the object has errors already. They would only repeat
    // the finding.
    let is_well_formed = is_named && !findings.has_errors();
    let mut has_rules = false;
    root.walk(&mut |place| {
        has_rules |= place.schema.node[VALIDATIONS].is_sequence();
        check_extensions(place, findings);
    });
    if let Some(known) = subresources {
        check_scale(&root, &known["scale"], findings);
    }
    if has_rules && is_well_formed {
        cel::report(&root, findings);
    }
}

/// The object once it is pruned and defaulted, and without a status that is a subresource.
pub fn decode(schema: Schema, subresources: Option<&Node>, findings: &mut Findings) -> Node {
    let mut decoded = decode::decode(&SchemaPlace::root(findings.object, schema), findings);
    if subresources.map_or(!schema.requires("status"), |known| {
        known.get("status").is_some()
    }) {
        decoded.remove("status");
    }
    decoded
}

/// Names the object after its `generateName`, if it has one, as the server does before it
/// validates.
fn generate_name(root: &mut Node) -> bool {
    let prefix = root["metadata"]["generateName"].clone();
    let Some(text) = prefix.as_str().filter(|text| !text.is_empty()) else {
        return false;
    };
    let name = format!(
        "{}bcdfg",
        &text[..text.floor_char_boundary(MAX_NAME_PREFIX_BYTES)]
    );
    let value = Node {
        span: prefix.span,
        value: Value::String(name.into()),
    };
    root.or_insert_mapping("metadata").edit_entries(|entries| {
        entries.retain(|entry| entry.key != "name");
        entries.push(Entry {
            key: "name".into(),
            key_span: prefix.span,
            value,
        });
    });
    true
}

/// Checks the `x-kubernetes-*` extensions, and notes a pattern that could not be run.
fn check_extensions(place: &SchemaPlace, findings: &mut Findings) {
    let schema = place.schema.node;
    match &place.node.value {
        Value::String(text) => {
            if let Some(entry) = schema.entry("pattern")
                && let Err(problem) = pattern::runnable(&pattern::compile(entry.value.text()), text)
            {
                findings.unchecked(
                    Rule::Schema,
                    place,
                    &format!("its pattern {problem}"),
                    entry.key_span,
                );
            }
        }
        Value::Sequence(items) if items.len() > 1 && !findings.is_ratcheted(place) => {
            check_repeats(place, findings);
        }
        Value::Mapping(_) if schema[EMBEDDED].is_true() && !place.is_root() => {
            embedded::check(place, findings);
        }
        _ => {}
    }
}

/// Follows `ValidateListSetsAndMaps` in `pkg/apiserver/schema/listtype/validation.go`.
fn check_repeats(list: &SchemaPlace, findings: &mut Findings) {
    let Some(list_type) = list.schema.node.entry(LIST_TYPE) else {
        return;
    };
    let keys: Vec<&str> = list.schema.node[MAP_KEYS]
        .items()
        .iter()
        .map(Node::text)
        .collect();
    let mut firsts = FxHashMap::default();
    for item in list.items() {
        let (mut identity, what) = match list_type.value.text() {
            "set" => (item.node.to_json(), "value".into()),
            "map" if keys.iter().all(|key| item.node.get(key).is_none()) => continue,
            "map" => (
                keys.iter().map(|key| item.node[key].to_json()).collect(),
                wording::list(&keys, "and"),
            ),
            _ => return,
        };
        identity.sort_all_objects();
        let Some(first) = firsts.get(&identity) else {
            firsts.insert(identity, item);
            continue;
        };
        let found = findings.about(
            Rule::Schema,
            &item,
            format!("has the same {what} as an earlier item"),
        );
        let found = found.related(findings.object.at(first.span()), "the earlier item");
        findings.add(findings.citing(found, list_type.key_span));
    }
}

/// Follows `ValidateScaleSpec`.
fn check_scale(root: &SchemaPlace, scale: &Node, findings: &mut Findings) {
    for setting in scale.entries() {
        let Some(steps) = cel::field_path(setting.value.text()).filter(|steps| !steps.is_empty())
        else {
            continue;
        };
        root.follow(&steps, |place| {
            if let Some(problem) = scale_problem(&setting.key, place.node) {
                let found = findings.about(Rule::Schema, place, problem);
                findings.add(findings.citing(found, setting.key_span));
            }
        });
    }
}

/// What is wrong with the value that a setting of the scale subresource, such as
/// `specReplicasPath`, leads to.
fn scale_problem(setting: &str, value: &Node) -> Option<&'static str> {
    if value.is_null() {
        return None;
    }
    let (is_valid, problem) = if setting == "labelSelectorPath" {
        (
            value.as_str().is_some(),
            "must be a string, as the scale's selector",
        )
    } else {
        let is_count = value
            .as_int()
            .is_some_and(|count| (0..=i32::MAX.into()).contains(&count));
        (
            is_count,
            "must be a count of replicas, from 0 to 2147483647",
        )
    };
    if is_valid { None } else { Some(problem) }
}
