//! A reference across namespaces that no ReferenceGrant allows.
//!
//! Follows the documentation of `ReferenceGrant` in kubernetes-sigs/gateway-api's `apis`.

use rustc_hash::FxHashMap;

use super::{GATEWAY_API, is_gateway_route};
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind::GroupKind;
use crate::kube::manifest::Object;
use crate::kube::needs::{AppliedObject, Key};
use crate::order::links::Model;
use crate::yaml::Node;

const REFERENCE_GRANT: GroupKind = GroupKind::new(GATEWAY_API, "ReferenceGrant");

/// The references of routes to backends, and of Gateways to certificates, that leave their
/// namespace.
fn crossings<'a>(model: &Model<'a>) -> Vec<(AppliedObject<'a>, Key<'a>, &'a Node)> {
    let mut found = Vec::new();
    for (member, object) in model.of_kinds(|kind| kind.group == GATEWAY_API) {
        let from = model.applied(member);
        let spec = object.spec();
        let backends = spec["rules"]
            .items()
            .iter()
            .flat_map(|rule| rule["backendRefs"].items());
        let certificates = spec["listeners"]
            .items()
            .iter()
            .flat_map(|listener| listener["tls"]["certificateRefs"].items());
        let default_kind = if is_gateway_route(object.group_kind()) {
            "Service"
        } else {
            "Secret"
        };
        for reference in backends.chain(certificates) {
            let kind = GroupKind::new(
                reference["group"].text(),
                reference["kind"].as_str().unwrap_or(default_kind),
            );
            let to = Key::new(
                kind,
                reference["namespace"].text(),
                reference["name"].text(),
            );
            if ![from.namespace, ""].contains(&to.namespace) && !from.namespace.is_empty() {
                found.push((from, to, &reference["namespace"]));
            }
        }
    }
    found
}

pub fn ungranted(model: &Model) -> Vec<Diagnostic> {
    let crossings = crossings(model);
    if crossings.is_empty() {
        return Vec::new();
    }
    let mut grants = FxHashMap::<&str, Vec<&Object>>::default();
    for grant in model.anywhere(REFERENCE_GRANT) {
        grants
            .entry(grant.namespace)
            .or_default()
            .push(grant.object);
    }
    let mut diagnostics = Vec::new();
    for (from, to, namespace) in crossings {
        // A ReferenceGrant is in its target's namespace, and is usually shipped with the target. So
        // report a missing one only if these files create the target.
        let is_made_here = model.providers(to).any(|it| it.member().is_some())
            || model.set.position.other_copies(to).next().is_some();
        let mut in_reach = [to.namespace, ""]
            .into_iter()
            .filter_map(|name| grants.get(name))
            .flatten();
        if !is_made_here
            || in_reach.any(|grant| may_allow(model, grant, from, to))
            || model
                .set
                .existing_names
                .has(Key::new(REFERENCE_GRANT, to.namespace, ""))
        {
            continue;
        }
        let message = format!(
            "{} cannot use {to}: no ReferenceGrant here allows that",
            from.object
        );
        let help = format!(
            "add a ReferenceGrant to namespace {}, from the kind {} in {} to the kind {}",
            to.namespace, from.object.kind, from.namespace, to.kind
        );
        diagnostics.push(
            from.object
                .warning(Rule::BrokenRoute, namespace.span, message)
                .help(help),
        );
    }
    diagnostics
}

fn may_allow(model: &Model, grant: &Object, from: AppliedObject, to: Key) -> bool {
    let spec = grant.spec();
    if model.is_unknown(grant, spec.span) {
        return true;
    }
    let mut sources = spec["from"]
        .items()
        .iter()
        .filter(|item| names_kind(item, from.object.group_kind()));
    let mut targets = spec["to"]
        .items()
        .iter()
        .filter(|item| names_kind(item, to.group_kind()));
    sources.any(|source| source["namespace"].text() == from.namespace)
        && targets.any(|target| target["name"].as_str().is_none_or(|name| name == to.name))
}

fn names_kind(item: &Node, kind: GroupKind) -> bool {
    GroupKind::new(item["group"].text(), item["kind"].text()) == kind
}
