//! `crd-downgrade`: a stale copy of a CRD takes versions or fields away from the cluster's.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::order::links::{Model, ProviderOrigin, crd_versions};
use crate::order::plan::MemberId;
use crate::rules::change::schema_changes::{self, Harm, version};
use crate::validate::update::dropped_stored_version;

const HELP: &str = "update this copy to the CRD that the cluster has, or stop shipping it";

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let crds = model.of_kind(kind::CRD);
    let compare = |(member, new): (_, &Object)| {
        let old = in_cluster(model, member)?;
        lost_stored_version(model, member)
            .or_else(|| lost_version(old, new))
            .or_else(|| lost_fields(old, new))
    };
    crds.filter_map(compare).collect()
}

/// The copy of a CRD that is in `existing`, or that an earlier set applies.
pub fn in_cluster<'a>(model: &Model<'a>, member: MemberId) -> Option<&'a Object> {
    Some(
        model
            .providers(model.key(member))
            .find(|provider| provider.origin == ProviderOrigin::Earlier)?
            .object,
    )
}

pub fn drops_stored_version(model: &Model, member: MemberId) -> bool {
    model.object(member).is_crd() && lost_stored_version(model, member).is_some()
}

fn lost_stored_version(model: &Model, member: MemberId) -> Option<Diagnostic> {
    let (old, new) = (in_cluster(model, member)?, model.object(member));
    // An applier that sends no update is not refused.
    model.updating(member, old)?;
    let refusal = dropped_stored_version(old, new)?;
    let lost = refusal.old.text.unwrap_or_default();
    let message = format!(
        "this copy of {new} drops version {lost}, in which the cluster has stored objects, so the server refuses it"
    );
    let found = new.error(Rule::CrdDowngrade, refusal.new.place, message);
    Some(
        found
            .related(old.at(refusal.old.place), "in the cluster")
            .help(HELP),
    )
}

fn lost_version(old: &Object, new: &Object) -> Option<Diagnostic> {
    let span = new.spec().entry("versions")?.key_span;
    let name = crd_versions(old).find(|name| !crd_versions(new).any(|own| own == *name))?;
    let found = new.warning(
        Rule::CrdDowngrade,
        span,
        format!("this copy of {new} drops version {name}, which the cluster serves now"),
    );
    Some(
        found
            .related(old.at(version(old, name)?["name"].span), "in the cluster")
            .help(HELP),
    )
}

fn lost_fields(old: &Object, new: &Object) -> Option<Diagnostic> {
    new.spec()["versions"].items().iter().find_map(|own| {
        let mut lost = schema_changes::between(version(old, own["name"].text())?, own);
        lost.retain(|found| found.effect == Harm::Dropped);
        let first = lost.first()?;
        let names = wording::some_of(lost.iter().map(|lost| format!("`{}`", lost.path)));
        let message = format!(
            "this copy of {new} drops {names}, and the server will prune what objects hold there"
        );
        Some(
            new.warning(Rule::CrdDowngrade, own["name"].span, message)
                .related(old.at(first.old), "in the cluster")
                .help(HELP),
        )
    })
}
