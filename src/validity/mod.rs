//! The API server's verdict on each object by itself: its schema, and the checks beyond that.

mod verdicts;

pub use verdicts::Verdicts;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::builtin;
use crate::cluster::Scope;
use crate::diagnostic::{Diagnostic, Severity};
use crate::manifest::{Object, RBAC};
use crate::model::{Model, crd_versions};
use crate::plan::MemberId;
use crate::rule::Rule;
use crate::schema::{Catalog, Request, Verdict};
use crate::source::Span;
use crate::target::Target;

use crate::yaml::Node;
use verdicts::Terms;

pub struct Validity {
    pub diagnostics: Vec<Diagnostic>,
    /// The members whose kind has no schema.
    pub unchecked: Vec<MemberId>,
}

pub fn check(model: &Model, catalog: &Catalog, known: Option<&Verdicts>) -> Validity {
    let members =
        (0..model.plan.members.len()).into_par_iter().filter(|&member| !model.plan.members[member].is_tombstone);
    let verdicts = members.map(|member| (member, verdict(model, catalog, known, member)));
    let notable: Vec<_> = verdicts.filter(|(_, verdict)| !verdict.checked || !verdict.diagnostics.is_empty()).collect();
    Validity {
        unchecked: notable.iter().filter(|(_, verdict)| !verdict.checked).map(|(member, _)| *member).collect(),
        diagnostics: notable.into_iter().flat_map(|(_, verdict)| verdict.diagnostics).collect(),
    }
}

fn verdict(model: &Model, catalog: &Catalog, known: Option<&Verdicts>, member: MemberId) -> Verdict {
    let (object, crds) = (model.object(member), crds(model, member));
    let terms = Terms {
        unknown_fields: model.plan.conduct.unknown_fields,
        applies_client_side: model.plan.conduct.applies_client_side,
        crds_are_vendored: crds_are_vendored(model, object),
    };
    let judge = || judge(object, &crds, terms, model.set.target, catalog);
    let mut verdict = known.map_or_else(judge, |known| known.get(object, &crds, terms, judge));
    if !verdict.diagnostics.is_empty() {
        let unknown = unknown_values(model, object);
        verdict.diagnostics.retain(|found| {
            (found.rule == Rule::UnknownField || !unknown.contains(&found.location.span))
                && !never_reaches_server(model, member, found)
        });
    }
    verdict
}

/// It is given no model, so that its verdict holds for as long as its arguments do.
fn judge(object: &Object, crds: &[&Object], terms: Terms, target: Target, catalog: &Catalog) -> Verdict {
    let apis = object.built_in_versions;
    let is_gone =
        !apis.is_empty() && !apis.iter().any(|api| api.version == object.version && api.exists_in(target.version));
    let successor = is_gone.then(|| in_successor_version(object));
    let object = match &successor {
        None => object,
        Some(Some(successor)) => successor,
        // Its fields belong to another version, and the version itself is reported.
        Some(None) => return Verdict { diagnostics: Vec::new(), checked: false },
    };
    let against = |crd| catalog.check(&Request { object, crd, unknown_fields: terms.unknown_fields });
    // Of a CRD's variants, the object is held to the one that it fits best.
    let by_crd = crds.iter().copied().map(|crd| against(Some(crd))).min_by_key(|verdict| verdict.diagnostics.len());
    let mut verdict = by_crd.unwrap_or_else(|| against(None));

    if terms.crds_are_vendored {
        // The vendored API may be older than the one that the cluster serves.
        verdict.diagnostics.iter_mut().for_each(|found| found.severity = found.severity.min(Severity::Warning));
    }

    let beyond_schema = builtin::check(object, target);
    let is_repeat = |found: &Diagnostic| {
        verdict.diagnostics.iter().any(|known| {
            known.severity >= found.severity && (same_field(known, found) || crate::schema::was_meant_as(known, found))
        })
    };
    let beyond_schema: Vec<Diagnostic> = beyond_schema.into_iter().filter(|found| !is_repeat(found)).collect();
    verdict.diagnostics.extend(beyond_schema);
    if terms.applies_client_side {
        verdict.diagnostics.extend(builtin::too_large_for_client_side_apply(object));
    }
    verdict
}

/// The object as a `v1`, for the kinds whose fields did not change on the way there.
fn in_successor_version(object: &Object) -> Option<Object> {
    let is_unchanged =
        object.group == RBAC || matches!(object.kind.as_str(), "CronJob" | "PodDisruptionBudget" | "PriorityClass");
    (is_unchanged && object.version == "v1beta1").then(|| object.in_version("v1"))
}

/// The CRDs that the server may hold when the object arrives.
fn crds<'a>(model: &Model<'a>, member: MemberId) -> Vec<&'a Object> {
    let object = model.object(member);
    if !object.built_in_versions.is_empty() {
        return Vec::new();
    }
    let serves = |crd: &Object| crd_versions(crd).any(|version| version == object.version);
    let known = || model.kinds.crds(&object.group, &object.kind).iter().filter(|crd| serves(crd.object));
    let meets = |id: MemberId| model.plan.members[id].meets(&model.plan.members[member]);
    let earlier: Vec<&Object> = known()
        .filter(|crd| crd.member().is_some_and(|id| meets(id) && model.plan.install().precedes(id, member)))
        .map(|crd| crd.object)
        .collect();
    if !earlier.is_empty() {
        return earlier;
    }
    let any: Vec<&Object> = known().map(|crd| crd.object).collect();
    if any.is_empty() {
        model.kinds.vendored(&object.group, &object.kind).iter().copied().filter(|crd| serves(crd)).collect()
    } else {
        any
    }
}

fn crds_are_vendored<'a>(model: &Model<'a>, object: &'a Object) -> bool {
    !model.set.vendored.is_empty()
        && model.kinds.crds(&object.group, &object.kind).is_empty()
        && !model.kinds.vendored(&object.group, &object.kind).is_empty()
}

/// Whether `inner` is about the field of `outer`, or about one within it.
fn same_field(outer: &Diagnostic, inner: &Diagnostic) -> bool {
    let below =
        outer.field.as_ref().zip(inner.field.as_ref()).and_then(|(outer, inner)| inner.strip_prefix(outer.as_str()));
    below.is_some_and(|below| below.is_empty() || below.starts_with(['.', '[']))
}

/// Whether the field at fault is taken out before the object is sent.
fn never_reaches_server(model: &Model, member: MemberId, found: &Diagnostic) -> bool {
    match found.field.as_deref() {
        Some("sops") => model.object(member).root["sops"].get("mac").is_some(),
        Some("metadata.namespace") => found.rule == Rule::InvalidValue && model.scope(member) == Some(Scope::Cluster),
        _ => false,
    }
}

/// The spans of the values that are filled in later, and of the keys above them.
fn unknown_values(model: &Model, object: &Object) -> FxHashSet<Span> {
    let is_unknown = |node: &Node| node.as_str().is_some() && model.is_unknown(object, node.span);
    let mut spans = FxHashSet::default();
    object.root.walk(&mut |node| {
        spans.extend(is_unknown(node).then_some(node.span));
        let entries =
            node.entries().iter().filter(|entry| is_unknown(&entry.value) || model.is_unknown(object, entry.key_span));
        spans.extend(entries.map(|entry| entry.key_span));
    });
    spans
}
