//! Walks a CRD's schema, which must be structural: it gives every field one type, outside any
//! `anyOf` and the like.
//!
//! Follows `ValidateStructural` in k8s.io/apiextensions-apiserver's
//! `pkg/apiserver/schema/validation.go`.

use super::{forbid, is_set, keywords, rules};
use crate::kube::keys::{
    EMBEDDED, INT_OR_STRING, LIST_TYPE, MAP_KEYS, MAP_TYPE, PRESERVE, VALIDATIONS,
};
use crate::kube::manifest;
use crate::validate::schema::cel::Cardinality;
use crate::validate::schema::document::{Dialect, Schema, SchemaDocument};
use crate::validate::schema::findings::Findings;
use crate::validate::schema::place::SchemaPlace;
use crate::yaml;
use crate::yaml::Node;

const ONLY_IN_STRUCTURE: [&str; 13] = [
    "type",
    "additionalProperties",
    "default",
    "description",
    "nullable",
    "title",
    EMBEDDED,
    INT_OR_STRING,
    LIST_TYPE,
    MAP_KEYS,
    MAP_TYPE,
    PRESERVE,
    VALIDATIONS,
];
const NOT_BESIDE_STATUS: [&str; 10] = [
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "default",
    "enum",
    "maxProperties",
    "minProperties",
    EMBEDDED,
    MAP_TYPE,
];

/// Where a nested schema is within the CRD's whole schema.
#[derive(Clone, Copy)]
pub struct SchemaPosition<'a> {
    /// The nested schema itself, in the form that values are checked against.
    pub schema: Schema<'a>,
    pub is_root: bool,
    /// Under `apiVersion`, `kind` or `metadata` of the object itself.
    pub in_envelope: bool,
    pub in_map: bool,
    /// Whether an update can correlate a new value with the old one, which `oldSelf` needs.
    pub has_old_value: bool,
    pub cardinality: Cardinality,
}

pub fn check(root: &SchemaPlace, has_status: bool, findings: &mut Findings) {
    let before = findings.diagnostics.len();
    check_root(root, has_status, findings);
    let document = SchemaDocument::of(yaml::ABSENT.clone(), Dialect::Structural);
    let start = SchemaPosition {
        schema: document.root().within(root.node),
        is_root: true,
        in_envelope: false,
        in_map: false,
        has_old_value: true,
        cardinality: Cardinality::ONCE,
    };
    walk(root, start, &mut |place, position| {
        keywords::check(place, findings);
        check_shape(place, position, findings);
        let structure = if position.is_root {
            Some(place.node)
        } else {
            None
        };
        check_alternatives(place, structure, true, findings);
    });
    // Rules and defaults can only be checked against a schema that is structural.
    if findings.diagnostics.len() == before
        && !(findings.has_errors() && findings.has_unknown_within(root))
    {
        walk(root, start, &mut |place, position| {
            rules::check(place, position, findings);
            rules::check_default(place, position, findings);
        });
    }
}

fn walk(
    place: &SchemaPlace,
    position: SchemaPosition,
    visit: &mut impl FnMut(&SchemaPlace, SchemaPosition),
) {
    visit(place, position);
    let node = place.node;
    let schema = position.schema;
    let inner = SchemaPosition {
        is_root: false,
        ..position
    };
    if let Some(entry) = node.entry("properties") {
        for property in place.entry(entry).entries() {
            let is_envelope = position.is_root && manifest::is_envelope(property.name());
            let in_envelope = position.in_envelope || is_envelope;
            let schema = schema.within(property.node);
            walk(
                &property,
                SchemaPosition {
                    schema,
                    in_envelope,
                    ..inner
                },
                visit,
            );
        }
    }
    let members = SchemaPosition {
        cardinality: position.cardinality.within(schema),
        ..inner
    };
    if node["items"].is_mapping() {
        let has_old_value = position.has_old_value && node[LIST_TYPE].text() == "map";
        walk(
            &place.get("items"),
            SchemaPosition {
                schema: schema.items(),
                has_old_value,
                ..members
            },
            visit,
        );
    }
    if let Some(schema) = schema.values().filter(|values| values.node.is_mapping()) {
        walk(
            &place.get("additionalProperties"),
            SchemaPosition {
                schema,
                in_map: true,
                ..members
            },
            visit,
        );
    }
}

fn check_root(root: &SchemaPlace, has_status: bool, findings: &mut Findings) {
    forbid(
        &root.get("nullable"),
        "cannot be true at the root",
        findings,
    );
    if has_status {
        for keyword in NOT_BESIDE_STATUS {
            forbid(
                &root.get(keyword),
                "cannot be at the root when there is a status subresource",
                findings,
            );
        }
    }
    if !matches!(root.node["type"].text(), "" | "object") {
        findings.invalid(&root.get("type"), "must be object at the root");
    }
    root.follow(&["properties", "metadata"], |metadata| {
        const PROBLEM: &str =
            "cannot be declared: of metadata, a schema may only constrain name and generateName";
        for keyword in metadata
            .entries()
            .filter(|keyword| !is_allowed_on_metadata(keyword.name()) && keyword.is_declared())
        {
            forbid(&keyword, PROBLEM, findings);
        }
        for field in metadata.get("properties").entries() {
            if !matches!(field.name(), "name" | "generateName") {
                findings.invalid(&field, PROBLEM);
            }
        }
    });
}

/// Whether the schema of `metadata` may have this keyword.
fn is_allowed_on_metadata(name: &str) -> bool {
    matches!(
        name,
        "type" | "default" | "properties" | "example" | "externalDocs"
    )
}

/// Follows `validateStructuralInvariants`.
fn check_shape(place: &SchemaPlace, position: SchemaPosition, findings: &mut Findings) {
    let node = place.node;
    let kind = node["type"].text();
    let is_embedded = node[EMBEDDED].is_true();
    let preserves = node[PRESERVE].is_true();
    let mut refuse = |keyword: &str, problem: &str| findings.invalid(&place.get(keyword), problem);
    if is_embedded && kind != "object" {
        refuse("type", "must be object for an embedded resource");
    } else if kind.is_empty() && !preserves && !node[INT_OR_STRING].is_true() {
        refuse(
            "type",
            "is required: a structural schema gives every field a type",
        );
    } else if kind == "array" && node["items"].is_null() {
        refuse("items", "is required for an array");
    }
    if node[INT_OR_STRING].is_true() && (preserves || is_embedded) {
        refuse(
            if preserves { PRESERVE } else { EMBEDDED },
            "cannot be true for an int-or-string",
        );
    }
    if is_embedded && !preserves && node["properties"].entries().is_empty() {
        refuse(
            "properties",
            "is required for an embedded resource, unless it preserves unknown fields",
        );
    }
    if is_embedded && position.in_envelope {
        refuse(EMBEDDED, "cannot be true within metadata");
    }
    if !(position.is_root || is_embedded) {
        return;
    }
    if !node["additionalProperties"].is_null() {
        refuse("additionalProperties", "cannot be set on a whole resource");
    }
    for (name, expected) in [
        ("apiVersion", "string"),
        ("kind", "string"),
        ("metadata", "object"),
    ] {
        if node["properties"]
            .get(name)
            .is_some_and(|field| field["type"].text() != expected)
        {
            place.follow(&["properties", name, "type"], |kind| {
                findings.invalid(kind, format!("must be {expected}"));
            });
        }
    }
}

/// Checks the schemas under `allOf`, `anyOf`, `oneOf` and `not`. At the root, they may only mention
/// what `structure` declares.
fn check_alternatives(
    place: &SchemaPlace,
    structure: Option<&Node>,
    is_structural: bool,
    findings: &mut Findings,
) {
    for entry in place
        .node
        .entries()
        .iter()
        .filter(|entry| matches!(&*entry.key, "allOf" | "anyOf" | "oneOf" | "not"))
    {
        let keyword = place.entry(entry);
        if entry.key == "anyOf"
            && is_int_or_string(keyword.node)
            && (is_structural || is_first_of_all_of(place))
        {
            continue;
        }
        if keyword.node.is_mapping() {
            check_alternative(&keyword, structure, findings);
        }
        for alternative in keyword.items() {
            check_alternative(&alternative, structure, findings);
        }
    }
}

/// Whether this schema is the first item of an `allOf`.
fn is_first_of_all_of(place: &SchemaPlace) -> bool {
    let list = place.parent.filter(|list| list.name() == "allOf");
    list.is_some_and(|list| {
        list.node
            .items()
            .first()
            .is_some_and(|first| std::ptr::eq(first, place.node))
    })
}

fn is_int_or_string(choices: &Node) -> bool {
    let types = choices
        .items()
        .iter()
        .map(|choice| (choice.entries().len(), choice["type"].text()));
    types.eq([(1, "integer"), (1, "string")])
}

/// Follows `validateNestedValueValidation`.
fn check_alternative(place: &SchemaPlace, structure: Option<&Node>, findings: &mut Findings) {
    keywords::check(place, findings);
    for keyword in place
        .entries()
        .filter(|keyword| ONLY_IN_STRUCTURE.contains(&keyword.name()))
    {
        if is_set(&keyword) || (keyword.name() == "default" && !keyword.node.is_null()) {
            findings.invalid(&keyword, "cannot be set within allOf, anyOf, oneOf or not");
        }
    }
    check_alternatives(place, structure, false, findings);
    for field in place.get("properties").entries() {
        check_alternative_member(
            &field,
            structure.map(|outer| &outer["properties"][field.name()]),
            findings,
        );
    }
    let items = place.get("items");
    if items.node.is_mapping() {
        check_alternative_member(&items, structure.map(|outer| &outer["items"]), findings);
    }
}

/// Checks a property or the items of an alternative. `declared` is the same member in the
/// structure.
fn check_alternative_member(
    member: &SchemaPlace,
    declared: Option<&Node>,
    findings: &mut Findings,
) {
    if member.name() == "metadata" {
        findings.invalid(
            member,
            "cannot be constrained within allOf, anyOf, oneOf or not",
        );
    } else if declared.is_some_and(Node::is_null) {
        findings.invalid(
            member,
            "must also be declared outside allOf, anyOf, oneOf and not",
        );
    } else {
        check_alternative(member, declared, findings);
    }
}
