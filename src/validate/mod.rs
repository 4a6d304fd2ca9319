//! The API server's verdict on each object by itself: its schema, and the checks beyond that.

mod crd_choice;
pub mod defaults;
mod embedded;
pub mod kinds;
mod nulls;
mod promql;
pub mod schema;
mod unfounded;
pub mod update;
mod verdicts;

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use embedded::{deployments as deployments_of_csv, object as embedded_object};
pub use verdicts::Verdicts;

use crate::base::source::Span;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::{Object, RBAC};
use crate::kube::target::Target;
use crate::order::links::Model;
use crate::order::plan::{MemberId, Sending};
use crate::validate::schema::{Catalog, CrdOrigin, ObjectVerdict, Request};
pub use crd_choice::crds;
use unfounded::{drop_unfounded, is_filled};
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
    let members = (0..model.plan.members.len())
        .into_par_iter()
        .filter(|&member| !model.plan.members[member].is_tombstone);
    let verdicts =
        members.map(|member| (model.object(member), verdict(model, catalog, known, member)));
    let notable: Vec<_> = verdicts
        .filter(|(_, verdict)| !verdict.checked || !verdict.diagnostics.is_empty())
        .collect();
    let mut unchecked = Unchecked::default();
    for (object, _) in notable.iter().filter(|(_, verdict)| !verdict.checked) {
        *unchecked
            .0
            .entry((object.api_version.to_string(), object.kind.to_string()))
            .or_default() += 1;
    }
    Validity {
        unchecked,
        diagnostics: notable
            .into_iter()
            .flat_map(|(_, verdict)| verdict.diagnostics)
            .collect(),
    }
}

/// What is wrong with an object whatever a build goes on to do to it: a patch may add fields, and
/// fill in variables.
pub fn before_build(object: &Object, catalog: &Catalog) -> Vec<Diagnostic> {
    let mut diagnostics = catalog
        .check(&Request::new(object, Severity::Warning))
        .diagnostics;
    diagnostics.retain(|found| {
        let is_written = found
            .field
            .as_deref()
            .is_some_and(|path| is_filled(&object.root, path));
        let is_final = !found.location.text().contains(['$', '[']) && !object.is_signed_by_sops();
        is_final && (found.rule == Rule::UnknownField || found.rule == Rule::Schema && is_written)
    });
    diagnostics
}

fn verdict(
    model: &Model,
    catalog: &Catalog,
    known: Option<&Verdicts>,
    member: MemberId,
) -> ObjectVerdict {
    let (object, (crds, origin)) = (model.object(member), crds(model, member));
    let terms = terms(model, member, origin);
    let judge = || judge_as_sent(object, &crds, terms, model.set.target, catalog);
    let mut verdict = known.map_or_else(judge, |known| known.get(object, &crds, terms, judge));
    drop_unfounded(model, member, object, &mut verdict);
    update::ratchet(model, member, catalog, &mut verdict);
    add_embedded(&mut verdict, embedded::check(model, catalog, object));
    verdict
}

/// Adds the findings about embedded objects. The outer object's schema may cover the same fields,
/// so its findings at the same spans are dropped.
fn add_embedded(verdict: &mut ObjectVerdict, more: Vec<Diagnostic>) {
    if !more.is_empty() {
        let spans: FxHashSet<Span> = more.iter().map(|found| found.location.span).collect();
        verdict
            .diagnostics
            .retain(|known| !spans.contains(&known.location.span));
        verdict.diagnostics.extend(more);
    }
}

fn terms(model: &Model, member: MemberId, crds: CrdOrigin) -> Terms {
    let behaviour = &model.plan.behaviour;
    let sending = model.plan.members[member]
        .sending
        .unwrap_or(behaviour.sending);
    let unknown_fields = model.plan.unknown_fields(member);
    Terms {
        unknown_fields,
        sending,
        crds,
    }
}

/// Takes no `Model` on purpose: the verdict then depends only on these arguments, so `Verdicts` can
/// cache it.
fn judge_as_sent(
    object: &Object,
    crds: &[&Object],
    terms: Terms,
    target: Target,
    catalog: &Catalog,
) -> ObjectVerdict {
    let mut verdict = judge(object, crds, terms, target, catalog);
    add_new(&mut verdict, promql::check(object));
    match terms.sending {
        Sending::Plain => {}
        Sending::ClientSideApply => {
            if let Some(pruned) = nulls::without(object) {
                nulls::reconcile(
                    &mut verdict.diagnostics,
                    judge(&pruned, crds, terms, target, catalog).diagnostics,
                );
            }
            verdict
                .diagnostics
                .extend(kinds::too_large_for_client_side_apply(object));
        }
        Sending::ServerSideApply => add_new(
            &mut verdict,
            kinds::unfit_for_server_side_apply(object, target),
        ),
    }
    verdict
}

fn judge(
    object: &Object,
    crds: &[&Object],
    terms: Terms,
    target: Target,
    catalog: &Catalog,
) -> ObjectVerdict {
    let apis = object.built_in_versions;
    let is_gone = !apis.is_empty()
        && !apis
            .iter()
            .any(|api| api.version == object.version && api.exists_in(target.version));
    let successor = if is_gone {
        in_successor_version(object)
    } else {
        None
    };
    if is_gone && successor.is_none() {
        // The object's fields belong to another version, and the version itself is reported.
        return ObjectVerdict {
            diagnostics: Vec::new(),
            checked: false,
        };
    }
    let object = successor.as_ref().unwrap_or(object);
    let request = Request {
        crd_origin: terms.crds,
        keeps_nulls: terms.sending == Sending::ServerSideApply,
        ..Request::new(object, terms.unknown_fields)
    };
    // Of a CRD's variants, the object is held to the one that it fits best.
    let by_crd = crds.iter().map(|&crd| {
        catalog.check(&Request {
            crd: Some(crd),
            ..request
        })
    });
    let best = by_crd.min_by_key(|verdict| verdict.diagnostics.len());
    let mut verdict = best.unwrap_or_else(|| catalog.check(&request));
    add_new(&mut verdict, kinds::check(object, target));
    verdict
}

/// Adds the findings about fields that have none yet, or only a milder one.
fn add_new(verdict: &mut ObjectVerdict, mut more: Vec<Diagnostic>) {
    more.retain(|found| {
        !verdict
            .diagnostics
            .iter()
            .any(|known| repeats(found, known))
    });
    verdict
        .diagnostics
        .retain(|known| !more.iter().any(|found| outranks(found, known)));
    verdict.diagnostics.extend(more);
}

/// Whether `found` adds nothing to `known`, which has the same cause and is at least as severe.
fn repeats(found: &Diagnostic, known: &Diagnostic) -> bool {
    known.severity >= found.severity
        && (same_field(known, found) || schema::was_meant_as(known, found))
}

/// Whether `found` replaces `known`, a milder finding of the schema about the same field.
fn outranks(found: &Diagnostic, known: &Diagnostic) -> bool {
    known.rule == Rule::Schema && found.severity > known.severity && found.field == known.field
}

/// The object as a `v1`, for the kinds whose fields did not change on the way there.
fn in_successor_version(object: &Object) -> Option<Object> {
    let is_unchanged = object.group == RBAC
        || matches!(
            object.kind.as_str(),
            "CronJob" | "PodDisruptionBudget" | "PriorityClass"
        );
    if is_unchanged && object.version == "v1beta1" {
        Some(object.in_version("v1"))
    } else {
        None
    }
}

/// Whether `inner` is about the field of `outer`, or about one within it.
fn same_field(outer: &Diagnostic, inner: &Diagnostic) -> bool {
    let below = outer
        .field
        .as_ref()
        .zip(inner.field.as_ref())
        .and_then(|(outer, inner)| inner.strip_prefix(outer.as_str()));
    below.is_some_and(|below| below.is_empty() || below.starts_with(['.', '[']))
}
