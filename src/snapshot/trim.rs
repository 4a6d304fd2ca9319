//! Cuts an object down to what the rules read. What goes is large, changes by itself, or may hold a
//! credential.

use serde_json::{Map, Value};

use super::resources::Held;
use crate::kube::keys::{DEFAULT_STORAGE_CLASS, EXCLUDE_GLOBAL};
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::{is_envelope, split_api_version};

/// The annotations that admission, Helm and OLM act on, by the start of their key. Any other may
/// hold anything, such as the copy of a whole object in `last-applied-configuration`.
const ANNOTATIONS: &[&str] = &[
    "ingressclass.kubernetes.io/is-default-class",
    "meta.helm.sh/release-",
    EXCLUDE_GLOBAL,
    "openshift.io/node-selector",
    "openshift.io/sa.scc.",
    "scheduler.alpha.kubernetes.io/",
    DEFAULT_STORAGE_CLASS,
];

/// None for an object that is being deleted, and for the APIService that the server makes for each
/// of its own groups.
pub fn object(mut object: Value, held: &Held) -> Option<Value> {
    let api_version = object["apiVersion"].as_str()?.to_owned();
    let kind = object["kind"].as_str()?.to_owned();
    let kind = GroupKind::new(split_api_version(&api_version).0, &kind);
    let is_local_api = kind == kind::API_SERVICE && object["spec"]["service"].is_null();
    if is_local_api || !object["metadata"]["deletionTimestamp"].is_null() {
        return None;
    }
    retain(&mut object, "", |key| match held {
        Held::Fields(fields) => is_envelope(key) || fields.contains(&key),
        Held::AllFields => key != "status",
        Held::NameOnly(_) => is_envelope(key),
    });
    // Selectors read the labels of a Namespace. Those of other objects mostly tell which chart
    // version made them.
    retain(&mut object, "/metadata", |key| {
        matches!(key, "name" | "namespace" | "annotations")
            || key == "labels" && kind == kind::NAMESPACE
    });
    retain(&mut object, "/metadata/annotations", |key| {
        ANNOTATIONS.iter().any(|start| key.starts_with(start))
    });
    if object["metadata"]["annotations"]
        .as_object()
        .is_some_and(Map::is_empty)
    {
        retain(&mut object, "/metadata", |key| key != "annotations");
    }
    // A `caBundle` is renewed now and then, and a `url` may have a token in it.
    for webhook in items(&mut object, "/webhooks") {
        retain(webhook, "/clientConfig", |key| key == "service");
    }
    match kind {
        kind::API_SERVICE => retain(&mut object, "/spec", |key| key != "caBundle"),
        kind::CRD => crd(&mut object),
        _ => {}
    }
    object.sort_all_objects();
    Some(object)
}

fn crd(crd: &mut Value) {
    retain(crd, "/status", |key| key == "storedVersions");
    retain(crd, "/spec/conversion/webhook/clientConfig", |key| {
        key == "service"
    });
    for version in items(crd, "/spec/versions") {
        retain(version, "", |key| key != "additionalPrinterColumns");
        if let Some(schema) = version.pointer_mut("/schema/openAPIV3Schema") {
            drop_prose(schema);
        }
    }
}

/// Descriptions are most of a CRD. Only keywords go: a property, or a key in a default, may be
/// named `description` too.
fn drop_prose(schema: &mut Value) {
    retain(schema, "", |key| {
        !matches!(key, "description" | "example" | "externalDocs" | "title")
    });
    let Value::Object(keywords) = schema else {
        return;
    };
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => {
                for property in properties.values_mut() {
                    drop_prose(property);
                }
            }
            ("allOf" | "anyOf" | "oneOf", Value::Array(schemas)) => {
                for schema in schemas {
                    drop_prose(schema);
                }
            }
            ("items" | "additionalProperties" | "not", schema) => drop_prose(schema),
            _ => {}
        }
    }
}

/// Filters the keys of the mapping at a JSON pointer, if there is one.
fn retain(value: &mut Value, pointer: &str, is_kept: impl Fn(&str) -> bool) {
    if let Some(Value::Object(entries)) = value.pointer_mut(pointer) {
        entries.retain(|key, _| is_kept(key));
    }
}

fn items<'a>(value: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    value
        .pointer_mut(pointer)
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
}
