//! The CVO's merge of a manifest into the live object, which it makes on every pass.
//!
//! For the kinds that it has code for, [`table`] says what it copies. For the others, this follows
//! `applyUnstructured` in openshift/cluster-version-operator's `pkg/cvo/internal/generic.go`.

mod table;

use rustc_hash::{FxHashMap, FxHashSet};

use super::merge::by_key;
use crate::kube::manifest::Object;
use crate::kube::needs;
use crate::validate::defaults;
use crate::validate::schema::SchemaShape;
use crate::yaml::{self, Node};
use table::{Copying, Table};

/// Whether the CVO reads the manifest into a Go type, and merges it field by field.
pub fn is_typed(object: &Object) -> bool {
    table::of_kind(object.group_kind()).is_some()
}

pub fn merge(live: &Node, new: &Object, shape: SchemaShape) -> Node {
    let Some(table) = table::of_kind(new.group_kind()) else {
        return replace_top_level(live, &new.root);
    };
    // To Go, an empty string or list is the same as none.
    let mut manifest = defaults::decode(&new.root, shape);
    if let Some(path) = needs::pod_template_path(new) {
        let template = path
            .iter()
            .fold(&mut manifest, |node, key| node.or_insert_mapping(key));
        // The server does this only for a Pod. `ensureContainerPortDefaults` does it for a template.
        defaults::bind_host_ports(template.or_insert_mapping("spec"));
    }
    copy_fields(table, live, &manifest)
}

fn replace_top_level(live: &Node, new: &Node) -> Node {
    let mut merged = live.clone();
    let written = by_key(new);
    merged.edit_entries(|entries| {
        entries.retain(|entry| entry.key == "status" || !written.contains_key(entry.key.as_str()));
        let copied = new.entries().iter().filter(|entry| entry.key != "status");
        entries.extend(copied.cloned());
    });
    merged
}

fn copy_fields(table: Table, live: &Node, new: &Node) -> Node {
    let mut merged = live.clone();
    for &(field, copying) in table {
        let value = copy(copying, &live[field], &new[field]);
        merged.remove(field);
        if value.is_null() {
            continue;
        }
        // The manifest's own key, so that a finding can point at it.
        let key_span = new.entry(field).map(|it| it.key_span).unwrap_or_default();
        merged.edit_entries(|entries| {
            entries.push(yaml::Entry {
                key: field.into(),
                key_span,
                value,
            });
        });
    }
    merged
}

/// What the field holds afterwards. A null stands for an absent field.
fn copy(copying: Copying, live: &Node, new: &Node) -> Node {
    match copying {
        Copying::Replace => new.clone(),
        Copying::IfSet | Copying::NewKeys | Copying::NewItems { .. } if new.is_null() => {
            live.clone()
        }
        Copying::OptionalFields(_) | Copying::Items { .. } if live.is_null() || new.is_null() => {
            new.clone()
        }
        Copying::IfSet => new.clone(),
        Copying::NewKeys => add_keys(live, new),
        Copying::NewItems { key } => with_items(new, add_items(key, live.items(), new.items())),
        Copying::Fields(table) | Copying::OptionalFields(table) => copy_fields(table, live, new),
        Copying::Items { key, each } => {
            with_items(new, pair_items(key, *each, live.items(), new.items()))
        }
    }
}

fn with_items(list: &Node, items: Vec<Node>) -> Node {
    Node {
        span: list.span,
        value: items.into(),
    }
}

fn add_keys(live: &Node, new: &Node) -> Node {
    let written = by_key(new);
    let mut merged = live.clone();
    merged.edit_entries(|entries| {
        entries.retain(|entry| !written.contains_key(entry.key.as_str()));
        entries.extend_from_slice(new.entries());
    });
    merged
}

fn add_items(key: Option<&str>, live: &[Node], new: &[Node]) -> Vec<Node> {
    let mut merged = live.to_vec();
    let mut positions: FxHashMap<String, usize> = live
        .iter()
        .map(|item| identity(item, key))
        .zip(0..)
        .collect();
    for item in new {
        let position = *positions.entry(identity(item, key)).or_insert(merged.len());
        match merged.get_mut(position) {
            Some(twin) => twin.clone_from(item),
            None => merged.push(item.clone()),
        }
    }
    merged
}

/// What tells an item from the others: its value under `key`, or else all of it.
fn identity(item: &Node, key: Option<&str>) -> String {
    let mut value = key.map_or(item, |key| &item[key]).to_json();
    value.sort_all_objects();
    value.to_string()
}

/// Items with no key all pair with the first such item of the manifest. That is how two ports with
/// no name become two copies of the first.
fn pair_items(key: &str, each: Copying, live: &[Node], new: &[Node]) -> Vec<Node> {
    let mut first_with_key: FxHashMap<&str, &Node> = FxHashMap::default();
    for item in new {
        first_with_key.entry(item[key].text()).or_insert(item);
    }
    let mut merged = Vec::new();
    let mut present = FxHashSet::default();
    for item in live {
        if let Some(wanted) = first_with_key.get(item[key].text()) {
            present.insert(item[key].text());
            merged.push(copy(each, item, wanted));
        }
    }
    for item in new {
        if present.insert(item[key].text()) {
            merged.push(item.clone());
        }
    }
    merged
}
