//! Findings that do not hold, because the field is filled in, patched or taken out before the
//! server sees it.

use rustc_hash::FxHashSet;

use super::schema::ObjectVerdict;
use crate::base::source::Span;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::Scope;
use crate::kube::manifest::Object;
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::yaml::Node;

/// Drops the findings about what the server never sees as it is written. `object` is a manifest of
/// `member`.
pub fn drop_unfounded(
    model: &Model,
    member: MemberId,
    object: &Object,
    verdict: &mut ObjectVerdict,
) {
    if !verdict.diagnostics.is_empty() {
        let unknown = unknown_values(model, object);
        verdict.diagnostics.retain(|found| {
            let is_unknown = match found.rule {
                Rule::UnknownField => model.set.placeholders.is_match(found.location.text()),
                _ => unknown.contains(&found.location.span),
            };
            !is_unknown
                && !never_reaches_server(model, member, found)
                && !may_be_patched(model, object, found)
        });
    }
}

/// Whether the field at fault is taken out before the object is sent.
fn never_reaches_server(model: &Model, member: MemberId, found: &Diagnostic) -> bool {
    match found.field.as_deref() {
        Some("sops") => model.object(member).is_signed_by_sops(),
        Some("metadata.namespace") => {
            found.rule == Rule::InvalidValue && model.scope(member) == Some(Scope::Cluster)
        }
        _ => false,
    }
}

/// Whether a patch may yet set the field at fault.
///
/// Flux users often leave required fields to the patches of a parent Kustomization. Where a set's
/// parent is not known, a warning about a field that such a patch names is more likely wrong than
/// right.
fn may_be_patched(model: &Model, object: &Object, found: &Diagnostic) -> bool {
    if model.plan.is_patched_later || model.may_gain_fields(object) {
        return found
            .field
            .as_deref()
            .is_some_and(|path| !is_filled(&object.root, path));
    }
    let name = found
        .field
        .as_deref()
        .and_then(|path| path.rsplit('.').next());
    (found.rule, found.severity) == (Rule::Schema, Severity::Warning)
        && model.set.owner.is_none()
        && name.is_some_and(|name| model.set.owners.may_set(&object.kind, name))
}

/// Whether there is a value at a path such as `spec.ports[0].name` or `data[a.b]`.
pub fn is_filled(node: &Node, path: &str) -> bool {
    let (step, rest) = match path.strip_prefix('[') {
        Some(path) => path.split_once(']').unwrap_or((path, "")),
        None if path.is_empty() => return !node.is_null() && node.as_str() != Some(""),
        None => path.split_at(path.find(['.', '[']).unwrap_or(path.len())),
    };
    let item = step
        .parse()
        .ok()
        .and_then(|index: usize| node.items().get(index));
    is_filled(
        item.unwrap_or(&node[step]),
        rest.strip_prefix('.').unwrap_or(rest),
    )
}

/// The spans of the values that are filled in later, and of the keys above them.
pub fn unknown_values(model: &Model, object: &Object) -> FxHashSet<Span> {
    let mut spans = FxHashSet::default();
    object.root.walk(&mut |node| {
        if is_unknown_text(model, object, node) {
            spans.insert(node.span);
        }
        for entry in node.entries() {
            if is_unknown_text(model, object, &entry.value)
                || model.is_unknown(object, entry.key_span)
            {
                spans.insert(entry.key_span);
            }
        }
    });
    spans
}

fn is_unknown_text(model: &Model, object: &Object, node: &Node) -> bool {
    node.as_str().is_some() && model.is_unknown(object, node.span)
}
