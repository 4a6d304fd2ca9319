//! The API server's verdict on each object by itself: its schema, and the checks beyond that.

pub mod defaults;
mod embedded;
pub mod kinds;
mod nulls;
mod promql;
pub mod schema;
pub mod update;
mod verdicts;

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use verdicts::Verdicts;

use crate::base::source::Span;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::Scope;
use crate::kube::manifest::{Object, RBAC};
use crate::kube::target::Target;
use crate::order::links::{Model, crd_versions};
use crate::order::plan::{MemberId, Sending};
use crate::validate::schema::{Catalog, CrdOrigin, Request, Verdict};
use crate::yaml::Node;
use verdicts::Terms;

pub struct Validity {
    pub diagnostics: Vec<Diagnostic>,
    pub unchecked: Unchecked,
}

/// How many objects have no schema, by `apiVersion` and kind.
#[derive(Clone, Default)]
pub struct Unchecked(pub BTreeMap<(String, String), usize>);

impl Unchecked {
    pub fn total(&self) -> usize {
        self.0.values().sum()
    }
}

pub fn check(model: &Model, catalog: &Catalog, known: Option<&Verdicts>) -> Validity {
    let members =
        (0..model.plan.members.len()).into_par_iter().filter(|&member| !model.plan.members[member].is_tombstone);
    let verdicts = members.map(|member| (model.object(member), verdict(model, catalog, known, member)));
    let notable: Vec<_> = verdicts.filter(|(_, verdict)| !verdict.checked || !verdict.diagnostics.is_empty()).collect();
    let mut unchecked = Unchecked::default();
    for (object, _) in notable.iter().filter(|(_, verdict)| !verdict.checked) {
        *unchecked.0.entry((object.api_version.to_string(), object.kind.to_string())).or_default() += 1;
    }
    Validity { unchecked, diagnostics: notable.into_iter().flat_map(|(_, verdict)| verdict.diagnostics).collect() }
}

/// What is wrong with an object whatever a build goes on to do to it: a patch may add fields, and fill in variables.
pub fn before_build(object: &Object, catalog: &Catalog) -> Vec<Diagnostic> {
    let mut diagnostics = catalog.check(&Request::new(object, Severity::Warning)).diagnostics;
    diagnostics.retain(|found| {
        let is_written = found.field.as_deref().is_some_and(|path| is_filled(&object.root, path));
        let is_final = !found.location.text().contains(['$', '[']) && !object.is_signed_by_sops();
        is_final && (found.rule == Rule::UnknownField || found.rule == Rule::Schema && is_written)
    });
    diagnostics
}

fn verdict(model: &Model, catalog: &Catalog, known: Option<&Verdicts>, member: MemberId) -> Verdict {
    let (object, (crds, origin)) = (model.object(member), crds(model, member));
    let terms = terms(model, member, origin);
    let judge = || judge_as_sent(object, &crds, terms, model.set.target, catalog);
    let mut verdict = known.map_or_else(judge, |known| known.get(object, &crds, terms, judge));
    drop_unfounded(model, member, object, &mut verdict);
    update::ratchet(model, member, catalog, &mut verdict);
    add_embedded(&mut verdict, embedded::check(model, catalog, object));
    verdict
}

/// Adds the findings about embedded objects. The outer object's schema may cover the same fields, so its findings at
/// the same spans are dropped.
fn add_embedded(verdict: &mut Verdict, more: Vec<Diagnostic>) {
    if !more.is_empty() {
        let spans: FxHashSet<Span> = more.iter().map(|found| found.location.span).collect();
        verdict.diagnostics.retain(|known| !spans.contains(&known.location.span));
        verdict.diagnostics.extend(more);
    }
}

fn terms(model: &Model, member: MemberId, crds: CrdOrigin) -> Terms {
    let behaviour = &model.plan.behaviour;
    let sending = model.plan.members[member].sending.unwrap_or(behaviour.sending);
    let unknown_fields = model.plan.unknown_fields(member);
    Terms { unknown_fields, sending, crds }
}

/// Drops the findings about what the server never sees as it is written. `object` is a manifest of `member`.
fn drop_unfounded(model: &Model, member: MemberId, object: &Object, verdict: &mut Verdict) {
    if !verdict.diagnostics.is_empty() {
        let unknown = unknown_values(model, object);
        verdict.diagnostics.retain(|found| {
            (found.rule == Rule::UnknownField || !unknown.contains(&found.location.span))
                && !never_reaches_server(model, member, found)
                && !may_be_patched(model, object, found)
        });
    }
}

/// Takes no `Model` on purpose: the verdict then depends only on these arguments, so `Verdicts` can cache it.
fn judge_as_sent(object: &Object, crds: &[&Object], terms: Terms, target: Target, catalog: &Catalog) -> Verdict {
    let mut verdict = judge(object, crds, terms, target, catalog);
    add_new(&mut verdict, promql::check(object));
    match terms.sending {
        Sending::Plain => {}
        Sending::ClientSideApply => {
            if let Some(pruned) = nulls::without(object) {
                nulls::reconcile(&mut verdict.diagnostics, judge(&pruned, crds, terms, target, catalog).diagnostics);
            }
            verdict.diagnostics.extend(kinds::too_large_for_client_side_apply(object));
        }
        Sending::ServerSideApply => add_new(&mut verdict, kinds::unfit_for_server_side_apply(object, target)),
    }
    verdict
}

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
    let against = |crd| {
        catalog.check(&Request {
            crd,
            crd_origin: terms.crds,
            keeps_nulls: terms.sending == Sending::ServerSideApply,
            ..Request::new(object, terms.unknown_fields)
        })
    };
    // Of a CRD's variants, the object is held to the one that it fits best.
    let by_crd = crds.iter().copied().map(|crd| against(Some(crd))).min_by_key(|verdict| verdict.diagnostics.len());
    let mut verdict = by_crd.unwrap_or_else(|| against(None));
    add_new(&mut verdict, kinds::check(object, target));
    verdict
}

/// Adds the findings about fields that have none yet, or only a milder one.
fn add_new(verdict: &mut Verdict, mut more: Vec<Diagnostic>) {
    let is_repeat = |found: &Diagnostic| {
        verdict.diagnostics.iter().any(|known| {
            known.severity >= found.severity
                && (same_field(known, found) || crate::validate::schema::was_meant_as(known, found))
        })
    };
    more.retain(|found| !is_repeat(found));
    let is_outranked = |known: &Diagnostic| {
        known.rule == Rule::Schema
            && more.iter().any(|found| found.severity > known.severity && found.field == known.field)
    };
    verdict.diagnostics.retain(|known| !is_outranked(known));
    verdict.diagnostics.extend(more);
}

/// The object as a `v1`, for the kinds whose fields did not change on the way there.
fn in_successor_version(object: &Object) -> Option<Object> {
    let is_unchanged =
        object.group == RBAC || matches!(object.kind.as_str(), "CronJob" | "PodDisruptionBudget" | "PriorityClass");
    (is_unchanged && object.version == "v1beta1").then(|| object.in_version("v1"))
}

/// The CRDs that the server may hold when the object arrives.
fn crds<'a>(model: &Model<'a>, member: MemberId) -> (Vec<&'a Object>, CrdOrigin) {
    let object = model.object(member);
    if !object.built_in_versions.is_empty() {
        return (Vec::new(), CrdOrigin::Set);
    }
    let serves = |crd: &Object| crd_versions(crd).any(|version| version == object.version);
    let known = || model.kinds.crds(&object.group, &object.kind).iter().filter(|crd| serves(crd.object));
    let meets = |id: MemberId| model.plan.coexist(id, member);
    let earlier: Vec<&Object> = known()
        .filter(|crd| crd.member().is_some_and(|id| meets(id) && model.plan.install().precedes(id, member)))
        .map(|crd| crd.object)
        .collect();
    if !earlier.is_empty() {
        return (earlier, CrdOrigin::Set);
    }
    let defines = |crd: &&Object| crd.defined_kind() == (&*object.group, &*object.kind) && serves(crd);
    let of_release: Vec<&Object> =
        model.set.openshift_api.iter().flat_map(|file| &file.objects).filter(defines).collect();
    if model.kinds.crds(&object.group, &object.kind).is_empty() && !of_release.is_empty() {
        return (of_release, CrdOrigin::Release);
    }
    let vendored = model.kinds.vendored(&object.group, &object.kind);
    if model.kinds.crds(&object.group, &object.kind).is_empty() && !vendored.is_empty() {
        return (vendored.iter().copied().filter(|crd| serves(crd)).collect(), CrdOrigin::Vendored);
    }
    let origin = if known().any(|crd| crd.member().is_some()) { CrdOrigin::Set } else { CrdOrigin::Cluster };
    (known().map(|crd| crd.object).collect(), origin)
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
        Some("sops") => model.object(member).is_signed_by_sops(),
        Some("metadata.namespace") => found.rule == Rule::InvalidValue && model.scope(member) == Some(Scope::Cluster),
        _ => false,
    }
}

/// Whether a patch may yet set the field at fault.
///
/// Flux users often leave required fields to the patches of a parent Kustomization. Where a set's parent is not known, a
/// warning about a field that such a patch names is more likely wrong than right.
fn may_be_patched(model: &Model, object: &Object, found: &Diagnostic) -> bool {
    if model.plan.is_patched_later {
        return found.field.as_deref().is_some_and(|path| !is_filled(&object.root, path));
    }
    let name = found.field.as_deref().and_then(|path| path.rsplit('.').next());
    (found.rule, found.severity) == (Rule::Schema, Severity::Warning)
        && model.set.owner.is_none()
        && name.is_some_and(|name| model.set.kustomizations.may_set(&object.kind, name))
}

/// Whether there is a value at a path such as `spec.ports[0].name` or `data[a.b]`.
fn is_filled(node: &Node, path: &str) -> bool {
    let (step, rest) = match path.strip_prefix('[') {
        Some(path) => path.split_once(']').unwrap_or((path, "")),
        None if path.is_empty() => return !node.is_null() && node.as_str() != Some(""),
        None => path.split_at(path.find(['.', '[']).unwrap_or(path.len())),
    };
    let item = step.parse().ok().and_then(|index: usize| node.items().get(index));
    is_filled(item.unwrap_or(&node[step]), rest.strip_prefix('.').unwrap_or(rest))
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
