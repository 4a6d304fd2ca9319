//! Checks a CustomResourceDefinition as the server does on create.
//!
//! Follows k8s.io/apiextensions-apiserver's `pkg/apis/apiextensions/validation/validation.go`.

mod conversion;
mod keywords;
mod rules;
mod structure;
mod versions;

use rustc_hash::FxHashSet;

use super::decode;
use super::findings::Findings;
use super::place::SchemaPlace;
use crate::base::wording;
use crate::diagnostic::Rule;
use crate::kube::formats::url::Url;
use crate::kube::formats::{DNS_1035_LABEL, DNS_SUBDOMAIN};

const APPROVAL: &str = "api-approved.kubernetes.io";

/// `root` carries the bundled schema of CustomResourceDefinition.
/// Follows `ValidateCustomResourceDefinition`.
pub fn check(root: &SchemaPlace, findings: &mut Findings) {
    decode::check_typed(root, findings);
    // Stop at a value of the wrong type, which the checks below would report again as missing.
    let is_mistyped = findings
        .diagnostics
        .iter()
        .any(|found| found.rule == Rule::Schema);
    let spec = root.get("spec");
    if is_mistyped || !require(&spec, findings) {
        return;
    }
    let before = findings.diagnostics.len();
    check_group(&spec.get("group"), findings);
    check_names(&spec.get("names"), findings);
    if findings.diagnostics.len() == before {
        check_identity(root, findings);
    }
    let scope = spec.get("scope");
    if require(&scope, findings) {
        one_of(&scope, &["Cluster", "Namespaced"], findings);
    }
    let preserve = spec.get("preserveUnknownFields");
    if preserve.node.is_true() {
        findings.invalid(
            &preserve,
            "cannot be true; set x-kubernetes-preserve-unknown-fields in the schema",
        );
    }
    versions::check(&spec.get("versions"), findings);
    conversion::check(&spec.get("conversion"), findings);
}

fn check_group(group: &SchemaPlace, findings: &mut Findings) {
    let text = group.node.text();
    if require(group, findings) && !(DNS_SUBDOMAIN.accepts(text) && text.contains('.')) {
        findings.invalid(
            group,
            "must be a lowercase domain name with a dot, such as example.com",
        );
    }
}

/// Follows `ValidateCustomResourceDefinitionNames`.
fn check_names(names: &SchemaPlace, findings: &mut Findings) {
    if !require(names, findings) {
        return;
    }
    let plural = names.get("plural");
    let singular = names.get("singular");
    let kind = names.get("kind");
    let list_kind = names.get("listKind");
    let short_names = names.get("shortNames");
    let categories = names.get("categories");
    require(&plural, findings);
    require(&kind, findings);
    for name in [plural, singular]
        .into_iter()
        .filter(has_text)
        .chain(short_names.items())
        .chain(categories.items())
    {
        label(&name, findings);
    }
    for name in [kind, list_kind].into_iter().filter(has_text) {
        if !DNS_1035_LABEL.accepts(&name.node.text().to_lowercase()) {
            findings.invalid(
                &name,
                "must be at most 63 letters, digits and inner dashes, starting with a letter",
            );
        }
    }
    if has_text(&kind) && kind.node == list_kind.node {
        findings.invalid(&list_kind, "must differ from the kind");
    } else if !has_text(&list_kind)
        && !DNS_1035_LABEL.accepts(&format!("{}list", kind.node.text().to_lowercase()))
    {
        findings.invalid(&kind, "is too long to have List appended for its listKind");
    }
}

fn has_text(name: &SchemaPlace) -> bool {
    !name.node.text().is_empty()
}

/// Checks `metadata.name` and the API approval annotation. Both depend on the group, which must be
/// valid.
fn check_identity(root: &SchemaPlace, findings: &mut Findings) {
    let spec = &root.node["spec"];
    let metadata = root.get("metadata");
    let group = spec["group"].text();
    let plural = spec["names"]["plural"].text();
    let name = metadata.get("name");
    let expected = format!("{plural}.{group}");
    if !name.node.text().is_empty()
        && !group.is_empty()
        && !plural.is_empty()
        && name.node.text() != expected
    {
        findings.invalid(
            &name,
            format!("must be {expected}: the plural, a dot and the group"),
        );
    }
    let annotations = metadata.get("annotations");
    let approval = annotations.get(APPROVAL);
    let is_protected = [".k8s.io", ".kubernetes.io"]
        .iter()
        .any(|domain| format!(".{group}").ends_with(domain));
    let text = approval.node.text();
    let is_approved =
        text.starts_with("unapproved") || Url::parse(text).is_some_and(|url| !url.host.is_empty());
    if is_protected && !is_approved {
        let problem =
            format!("must link to the approval of the group {group}, or start with \"unapproved\"");
        findings.invalid(&approval, problem);
    }
}

fn label(name: &SchemaPlace, findings: &mut Findings) {
    if !DNS_1035_LABEL.accepts(name.node.text()) {
        findings.invalid(
            name,
            "must be at most 63 lowercase letters, digits and inner dashes, starting with a letter",
        );
    }
}

/// Whether Go decodes the value to something other than zero. An empty mapping counts, as it gives
/// a non-nil pointer.
fn is_set(place: &SchemaPlace) -> bool {
    let node = place.node;
    let is_empty_list = node.is_sequence() && node.items().is_empty();
    !(node.is_null() || is_empty_list || node.as_str() == Some("") || node.as_bool() == Some(false))
}

fn require(place: &SchemaPlace, findings: &mut Findings) -> bool {
    if !is_set(place) {
        findings.invalid(place, "is required");
    }
    is_set(place)
}

fn forbid(place: &SchemaPlace, reason: &str, findings: &mut Findings) {
    if is_set(place) {
        findings.invalid(place, reason);
    }
}

fn one_of(place: &SchemaPlace, members: &[&str], findings: &mut Findings) {
    if place
        .node
        .as_str()
        .is_some_and(|text| !members.contains(&text))
    {
        findings.invalid(
            place,
            format!(
                "must be {}{}",
                wording::list(members, "or"),
                findings.not_this(place)
            ),
        );
    }
}

/// No two items of `list` have the same text at `path`.
fn distinct(list: &SchemaPlace, path: &[&str], findings: &mut Findings) {
    let mut seen = FxHashSet::default();
    for item in list.items() {
        item.follow(path, |name| {
            if is_set(name) && !seen.insert(name.node.text().to_owned()) {
                findings.invalid(name, format!("repeats {}", name.node.text()));
            }
        });
    }
}
