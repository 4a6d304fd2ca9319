//! An embedded resource: a whole Kubernetes object within a custom resource.
//!
//! Follows `validateEmbeddedResource` in k8s.io/apiextensions-apiserver's
//! `pkg/apiserver/schema/objectmeta/validation.go`.

use super::bundle;
use super::findings::Findings;
use super::place::SchemaPlace;
use crate::diagnostic::Rule;
use crate::kube::formats::{
    DNS_1035_LABEL, DNS_LABEL, LABEL_VALUE, PATH_SEGMENT, QUALIFIED_ANY_CASE, QUALIFIED_NAME,
    StringFormat,
};
use crate::kube::keys::EMBEDDED;

pub fn check(resource: &SchemaPlace, findings: &mut Findings) {
    for field in ["apiVersion", "kind"].map(|name| resource.get(name)) {
        let text = field.node.text();
        let problem = match field.name() {
            _ if text.is_empty() => "must be set, as a string, since this is an embedded object",
            "apiVersion" if text.matches('/').count() > 1 => {
                "must be a version, or a group and a version"
            }
            "kind" if !DNS_1035_LABEL.accepts(&text.to_lowercase()) => {
                "must be letters, digits and dashes"
            }
            _ => continue,
        };
        if !findings.is_explained(&field) {
            let found = findings.about(Rule::Schema, &field, problem);
            findings.add(findings.citing(found, resource.schema.node[EMBEDDED].span));
        }
    }
    check_metadata(
        &resource
            .get("metadata")
            .under(bundle::object_meta(findings.version)),
        findings,
    );
}

fn check_metadata(metadata: &SchemaPlace, findings: &mut Findings) {
    for (field, format) in [
        (metadata.get("name"), &PATH_SEGMENT),
        (metadata.get("namespace"), &DNS_LABEL),
    ] {
        check_format(&field, field.node.text(), format, findings);
    }
    for label in metadata.get("labels").entries() {
        check_format(&label, label.name(), &QUALIFIED_NAME, findings);
        check_format(&label, label.node.text(), &LABEL_VALUE, findings);
    }
    for annotation in metadata.get("annotations").entries() {
        check_format(
            &annotation,
            annotation.name(),
            &QUALIFIED_ANY_CASE,
            findings,
        );
    }
}

/// `text` is the key or the value at `place`.
fn check_format(place: &SchemaPlace, text: &str, format: &StringFormat, findings: &mut Findings) {
    if !text.is_empty() && !format.accepts(text) {
        findings.invalid(place, format.problem(text));
    }
}
