//! The values that each keyword of a CRD's schema may have, at any depth.
//!
//! Follows `ValidateCustomResourceDefinitionOpenAPISchema` in k8s.io/apiextensions-apiserver's
//! `pkg/apis/apiextensions/validation/validation.go`.

use super::{distinct, forbid, is_set, one_of};
use crate::kube::formats::pattern::{self, PatternError};
use crate::kube::keys::{LIST_TYPE, MAP_KEYS, MAP_TYPE, PRESERVE};
use crate::validate::schema::findings::Findings;
use crate::validate::schema::place::SchemaPlace;

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];

pub fn check(schema: &SchemaPlace, findings: &mut Findings) {
    let node = schema.node;
    for entry in node.entries().iter().filter(|entry| !entry.value.is_null()) {
        let value = &entry.value;
        // Most keywords are valid, so the place of one is only made when it is needed.
        let keyword = || schema.entry(entry);
        match entry.key.as_str() {
            "type" if !value.text().is_empty() && !TYPES.contains(&value.text()) => {
                one_of(&keyword(), &TYPES, findings);
            }
            "definitions" | "patternProperties" if value.entries().is_empty() => {}
            "$ref" | "$schema" | "id" | "additionalItems" | "definitions" | "dependencies"
            | "patternProperties"
                if is_set(&keyword()) || value.as_bool().is_some() =>
            {
                findings.invalid(&keyword(), "is not supported in a CRD");
            }
            "uniqueItems" => forbid(
                &keyword(),
                "cannot be true; use x-kubernetes-list-type: set",
                findings,
            ),
            "additionalProperties"
                if !value.is_true() && !node["properties"].entries().is_empty() =>
            {
                findings.invalid(&keyword(), "cannot be set beside properties");
            }
            "pattern" => {
                if let Err(problem @ PatternError::Invalid(_)) = pattern::translate(value.text()) {
                    findings.invalid(&keyword(), problem.to_string());
                }
            }
            PRESERVE if !value.is_true() => {
                findings.invalid(&keyword(), "must be true, or left out");
            }
            MAP_TYPE if node["type"].text() != "object" => {
                findings.invalid(&keyword(), "needs type: object");
            }
            MAP_TYPE => one_of(&keyword(), &["atomic", "granular"], findings),
            LIST_TYPE if node["type"].text() != "array" => {
                findings.invalid(&keyword(), "needs type: array");
            }
            LIST_TYPE => check_list_type(schema, &keyword(), findings),
            MAP_KEYS if node[LIST_TYPE].text() != "map" => {
                forbid(&keyword(), "needs x-kubernetes-list-type: map", findings);
            }
            _ => {}
        }
    }
}

fn check_list_type(list: &SchemaPlace, list_type: &SchemaPlace, findings: &mut Findings) {
    let items = list.get("items");
    match (list_type.node.text(), items.node["type"].text()) {
        ("set", "object") if items.node[MAP_TYPE].text() != "atomic" => {
            findings.invalid(
                &items.get(MAP_TYPE),
                "must be atomic for the items of a set",
            );
        }
        ("set", "array") if !matches!(items.node[LIST_TYPE].text(), "" | "atomic") => {
            findings.invalid(
                &items.get(LIST_TYPE),
                "must be atomic for the items of a set",
            );
        }
        ("map", "object") => check_map_keys(&list.get(MAP_KEYS), &items, findings),
        ("map", _) if is_set(&items) => {
            findings.invalid(&items.get("type"), "must be object in a list of type map");
        }
        _ => one_of(list_type, &["atomic", "map", "set"], findings),
    }
    if matches!(list_type.node.text(), "map" | "set") {
        forbid(
            &items.get("nullable"),
            "cannot be true in a list of type map or set",
            findings,
        );
    }
}

fn check_map_keys(keys: &SchemaPlace, items: &SchemaPlace, findings: &mut Findings) {
    if !is_set(keys) {
        findings.invalid(keys, "is required for a list of type map");
    }
    distinct(keys, &[], findings);
    for key in keys.items() {
        let field = &items.node["properties"][key.node.text()];
        let problem = match field["type"].text() {
            _ if field.is_null() => "must name a property of the items",
            "array" | "object" => "must name a scalar property",
            _ if field["nullable"].is_true() => "must name a property that is not nullable",
            _ if field["default"].is_null()
                && !items.node["required"].items().contains(key.node) =>
            {
                "must name a property that is required or has a default"
            }
            _ => continue,
        };
        findings.invalid(&key, problem);
    }
}
