//! The versions of a CRD, and what each has beside its schema.
//!
//! Follows `validateCustomResourceDefinitionVersion` in k8s.io/apiextensions-apiserver's
//! `pkg/apis/apiextensions/validation/validation.go`.

use super::{distinct, forbid, is_set, label, one_of, require, structure};
use crate::kube::target::Version;
use crate::validate::schema::cel;
use crate::validate::schema::findings::Findings;
use crate::validate::schema::place::SchemaPlace;
use crate::yaml::Node;

const MAX_SELECTABLE_FIELDS: usize = 8;
/// Before this release the server drops `selectableFields`.
const SELECTABLE_SINCE: Version = Version { minor: 31 };

pub fn check(versions: &SchemaPlace, findings: &mut Findings) {
    if !require(versions, findings) {
        return;
    }
    distinct(versions, &["name"], findings);
    let stored = versions
        .items()
        .filter(|version| version.node["storage"].is_true())
        .count();
    let is_misspelt = stored == 0
        && versions
            .items()
            .any(|version| findings.is_explained(&version.get("storage")));
    if stored != 1 && !is_misspelt {
        findings.invalid(
            versions,
            format!("must have exactly one version with storage: true, and has {stored}"),
        );
    }
    for version in versions.items() {
        let name = version.get("name");
        if require(&name, findings) {
            label(&name, findings);
        }
        check_deprecation(&version, findings);
        for column in version.get("additionalPrinterColumns").items() {
            check_column(&column, findings);
        }
        version.follow(&["subresources", "scale"], |scale| {
            check_scale(scale, findings);
        });
        let holder = version.get("schema");
        let schema = holder.get("openAPIV3Schema");
        if require(&holder, findings) && require(&schema, findings) {
            structure::check(
                &schema,
                version.node["subresources"].get("status").is_some(),
                findings,
            );
            if findings.version >= SELECTABLE_SINCE {
                check_selectable(&version.get("selectableFields"), schema.node, findings);
            }
        }
    }
}

fn check_deprecation(version: &SchemaPlace, findings: &mut Findings) {
    let warning = version.get("deprecationWarning");
    let Some(text) = warning.node.as_str() else {
        return;
    };
    if !version.node["deprecated"].is_true() {
        findings.invalid(&warning, "needs deprecated: true");
    } else if !(1..=256).contains(&text.len()) || text.contains(char::is_control) {
        findings.invalid(&warning, "must be one line of 1 to 256 bytes");
    }
}

/// Follows `ValidateCustomResourceColumnDefinition`.
fn check_column(column: &SchemaPlace, findings: &mut Findings) {
    let name = column.get("name");
    let kind = column.get("type");
    let format = column.get("format");
    let path = column.get("jsonPath");
    require(&name, findings);
    if require(&kind, findings) {
        one_of(
            &kind,
            &["boolean", "date", "integer", "number", "string"],
            findings,
        );
    }
    if is_set(&format) {
        one_of(
            &format,
            &[
                "byte",
                "date",
                "date-time",
                "double",
                "float",
                "int32",
                "int64",
                "password",
            ],
            findings,
        );
    }
    if require(&path, findings) {
        starts_with(&path, &["."], findings);
    }
}

/// Follows `ValidateCustomResourceDefinitionSubresources`.
fn check_scale(scale: &SchemaPlace, findings: &mut Findings) {
    if !is_set(scale) {
        return;
    }
    for (name, prefix) in [
        ("specReplicasPath", ".spec."),
        ("statusReplicasPath", ".status."),
    ] {
        if require(&scale.get(name), findings) {
            starts_with(&scale.get(name), &[prefix], findings);
        }
    }
    starts_with(
        &scale.get("labelSelectorPath"),
        &[".spec.", ".status."],
        findings,
    );
}

fn starts_with(path: &SchemaPlace, prefixes: &[&str], findings: &mut Findings) {
    if !prefixes
        .iter()
        .any(|prefix| path.node.text().starts_with(prefix))
    {
        forbid(
            path,
            &format!("must start with \"{}\"", prefixes.join("\" or \"")),
            findings,
        );
    }
}

/// Follows `ValidateCustomResourceSelectableFields`.
fn check_selectable(fields: &SchemaPlace, schema: &Node, findings: &mut Findings) {
    distinct(fields, &["jsonPath"], findings);
    if fields.node.items().len() > MAX_SELECTABLE_FIELDS {
        findings.invalid(
            fields,
            format!("must have at most {MAX_SELECTABLE_FIELDS} items"),
        );
    }
    for field in fields.items() {
        let path = field.get("jsonPath");
        let text = path.node.text();
        if !require(&path, findings) {
            continue;
        }
        if text.split('.').nth(1) == Some("metadata") {
            findings.invalid(&path, "cannot lead into metadata");
            continue;
        }
        let target = if text.contains('[') {
            None
        } else {
            declared_at(schema, text)
        };
        match target {
            Some(target) if matches!(target["type"].text(), "boolean" | "integer" | "string") => {}
            Some(_) => findings.invalid(&path, "must lead to a string, a boolean or an integer"),
            None => findings.invalid(
                &path,
                "must lead to a field of the schema, as .spec.colour does",
            ),
        }
    }
}

/// The schema of the field that `path` leads to.
pub fn declared_at<'a>(schema: &'a Node, path: &str) -> Option<&'a Node> {
    cel::field_path(path)?
        .iter()
        .try_fold(schema, |schema, name| {
            schema["properties"].get(name).or(schema
                .get("additionalProperties")
                .filter(|values| values.is_mapping()))
        })
}
