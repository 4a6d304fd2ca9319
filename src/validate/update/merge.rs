//! Makes the object that the server judges out of the live one and the new manifest.
//!
//! Follows `CreateThreeWayMergePatch` in k8s.io/apimachinery's `pkg/util/strategicpatch/patch.go`,
//! and `Apply` in sigs.k8s.io/structured-merge-diff's `merge/update.go`. Both remove what the last
//! manifest had and the new one lacks, and both leave alone what neither has, such as a default.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cvo;
use crate::kube::manifest::Object;
use crate::order::plan::Merge;
use crate::validate::schema::SchemaShape;
use crate::yaml::{Entry, Node, Value};

/// The structs whose patch has `$retainKeys`, which clears the fields that the new manifest does
/// not have.
const RETAIN_KEYS: [&str; 3] = ["DeploymentStrategy", "Volume", "PodResourceClaim"];

/// `last` is the manifest that was applied before `new`.
pub fn merge(how: Merge, live: &Node, last: &Node, new: &Object, shape: SchemaShape) -> Node {
    match how {
        Merge::ThreeWay => Merger {
            is_server_side: false,
        }
        .value(live, last, &new.root, shape),
        Merge::ServerSide => Merger {
            is_server_side: true,
        }
        .value(live, last, &new.root, shape),
        Merge::Replace => new.root.clone(),
        Merge::ChosenFields => cvo::merge(live, new, shape),
    }
}

#[derive(Clone, Copy)]
struct Merger {
    is_server_side: bool,
}

impl Merger {
    fn value(self, live: &Node, last: &Node, new: &Node, shape: SchemaShape) -> Node {
        let merged = match (&live.value, &new.value) {
            (Value::Mapping(_), Value::Mapping(_))
                if !(self.is_server_side && shape.is_atomic()) =>
            {
                Value::Mapping(self.entries(live, last, new, shape).into())
            }
            // The patch for a custom resource is a JSON merge patch, which replaces every list.
            (Value::Sequence(_), Value::Sequence(_))
                if shape.has_keys() && (self.is_server_side || shape.is_built_in()) =>
            {
                self.items(live, last, new, shape)
                    .unwrap_or_else(|| new.items().to_vec())
                    .into()
            }
            (Value::Sequence(_), Value::Sequence(_)) if shape.is_set() && self.is_server_side => {
                new.value.clone()
            }
            _ => return new.clone(),
        };
        let merged = Node {
            span: new.span,
            value: merged,
        };
        // Where server-side apply removes the last key of a mapping, it leaves a null. An emptied
        // list gets through.
        let is_emptied = self.is_server_side
            && merged.entries().is_empty()
            && !live.entries().is_empty()
            && !shape.is_built_in();
        if is_emptied {
            Node {
                span: new.span,
                value: Value::Null,
            }
        } else {
            merged
        }
    }

    fn entries(self, live: &Node, last: &Node, new: &Node, shape: SchemaShape) -> Vec<Entry> {
        let in_live = by_key(live);
        let in_last = by_key(last);
        let in_new = by_key(new);
        // To a patch, a null says to remove the field.
        let sent = new
            .entries()
            .iter()
            .filter(|entry| self.is_server_side || !entry.value.is_null());
        let mut merged: Vec<Entry> = sent
            .map(|entry| {
                let [live, last] =
                    [&in_live, &in_last].map(|side| or_absent(side.get(entry.key.as_str())));
                let is_atomic = self.is_server_side
                    && (shape.go_struct(), entry.key.as_str())
                        == (Some("ReplicationControllerSpec"), "selector");
                let value = if is_atomic {
                    entry.value.clone()
                } else {
                    self.value(live, last, &entry.value, shape.field(&entry.key))
                };
                Entry {
                    key: entry.key.clone(),
                    key_span: entry.key_span,
                    value,
                }
            })
            .collect();
        let clears_others = !self.is_server_side
            && !merged.is_empty()
            && shape
                .go_struct()
                .is_some_and(|name| RETAIN_KEYS.contains(&name));
        if clears_others {
            return merged;
        }
        for entry in live.entries() {
            let was_sent = in_last
                .get(entry.key.as_str())
                .is_some_and(|value| !self.is_server_side || !value.is_null());
            if !was_sent && !in_new.contains_key(entry.key.as_str()) {
                merged.push(entry.clone());
            }
        }
        merged
    }

    /// None if a key repeats, so that the items cannot be paired.
    fn items(self, live: &Node, last: &Node, new: &Node, shape: SchemaShape) -> Option<Vec<Node>> {
        let in_live = by_list_key(live, shape)?;
        let in_last = by_list_key(last, shape)?;
        let keys: Vec<String> = new.items().iter().map(|item| shape.key_of(item)).collect();
        let in_new: FxHashSet<&String> = keys.iter().collect();
        if in_new.len() < keys.len() {
            return None;
        }
        let mut sent = new.items().iter().zip(&keys).map(|(item, key)| {
            self.value(
                or_absent(in_live.get(key)),
                or_absent(in_last.get(key)),
                item,
                shape.item(),
            )
        });
        // The new manifest decides the order of its own items, and an item that others added keeps
        // its place.
        let mut merged = Vec::new();
        for item in live.items() {
            let key = shape.key_of(item);
            if in_new.contains(&key) {
                merged.extend(sent.next());
            } else if !in_last.contains_key(&key) {
                merged.push(item.clone());
            }
        }
        merged.extend(sent);
        Some(merged)
    }
}

pub fn or_absent<'a>(found: Option<&&'a Node>) -> &'a Node {
    found.copied().unwrap_or(&crate::yaml::ABSENT)
}

/// Looking up a key in a node is a scan, and a ConfigMap may have thousands.
pub fn by_key(mapping: &Node) -> FxHashMap<&str, &Node> {
    mapping
        .entries()
        .iter()
        .map(|entry| (entry.key.as_str(), &entry.value))
        .collect()
}

/// None if a key repeats.
pub fn by_list_key<'a>(list: &'a Node, shape: SchemaShape) -> Option<FxHashMap<String, &'a Node>> {
    let items: FxHashMap<_, _> = list
        .items()
        .iter()
        .map(|item| (shape.key_of(item), item))
        .collect();
    if items.len() == list.items().len() {
        Some(items)
    } else {
        None
    }
}
