//! `crd-change`: the server accepts a new CRD that breaks the objects which are already stored, or
//! their clients.

use super::schema_changes::{self, Breakage, Harm, version};
use crate::base::wording::{MAX_NAMED, some_of};
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::order::links::{Model, crd_versions};
use crate::order::plan::MemberId;
use crate::rules::objects::crd_downgrade;
use crate::validate::update::{Old, OldOrigin, dropped_stored_version};

pub fn check(model: &Model) -> Vec<Diagnostic> {
    if model.set.previous.is_none() && model.set.existing.is_empty() {
        return Vec::new();
    }
    let mut diagnostics = Vec::new();
    for (member, _) in model.of_kind(kind::CRD) {
        let mut by_old_copy = Old::all(model, member).map(|old| compare(model, member, old));
        if let Some(found) = by_old_copy.find(|found| !found.is_empty()) {
            diagnostics.extend(found);
        }
    }
    diagnostics
}

fn compare(model: &Model, member: MemberId, old: Old) -> Vec<Diagnostic> {
    let new = model.object(member);
    let arrives = model.updating(member, old.object).is_some();
    if !arrives
        || old.object.spec() == new.spec()
        || dropped_stored_version(old.object, new).is_some()
    {
        return Vec::new();
    }
    // What the new CRD drops of the cluster's own copy is a `crd-downgrade`.
    let reports_drops = crd_downgrade::in_cluster(model, member).is_none();
    let mut diagnostics = Vec::new();
    if reports_drops {
        diagnostics.extend(unserved_version(old, new));
    }
    diagnostics.extend(broken_schema(old, new, reports_drops));
    diagnostics
}

fn was(old: Old) -> &'static str {
    if matches!(old.origin, OldOrigin::Existing) {
        "in the cluster"
    } else {
        "before the change"
    }
}

fn unserved_version(old: Old, new: &Object) -> Option<Diagnostic> {
    let name = crd_versions(old.object).find(|name| !crd_versions(new).any(|own| own == *name))?;
    let span = match version(new, name) {
        Some(kept) => kept["served"].span,
        None => new.spec().entry("versions")?.key_span,
    };
    let message =
        format!("{new} no longer serves version {name}, so whatever still uses that version fails");
    let found = new
        .warning(Rule::CrdChange, span, message)
        .field("spec.versions");
    let help = "move every client and manifest to another version first; until then, keep it with `deprecated: true`";
    Some(
        found
            .related(
                old.location(version(old.object, name)?["name"].span),
                was(old),
            )
            .help(help),
    )
}

/// One finding, for the first version that has any: the versions of a CRD mostly change alike.
fn broken_schema(old: Old, new: &Object, reports_drops: bool) -> Option<Diagnostic> {
    new.spec()["versions"].items().iter().find_map(|own| {
        let before = version(old.object, own["name"].text())?;
        if !before["served"].is_true() && !before["storage"].is_true() {
            return None;
        }
        let mut broken = schema_changes::between(before, own);
        broken.retain(|found| {
            !is_of_status(found) && (reports_drops || found.effect != Harm::Dropped)
        });
        broken.sort_by_key(|found| found.effect == Harm::Tightened);
        let first = broken.first()?;

        let named = some_of(broken.iter().map(describe));
        let (outcome, help) = match first.effect {
            Harm::Dropped | Harm::Closed => (
                "stored objects lose data",
                "keep the field until no object uses it, or make the change in a new version",
            ),
            Harm::Tightened => (
                "stored objects may no longer be valid",
                "bring the stored objects into line first, or make the change in a new version",
            ),
        };
        let message = old.scrub(&format!(
            "{new} changes version {}, and {outcome}: {named}",
            own["name"].text()
        ));
        let others = broken[1..]
            .iter()
            .take(MAX_NAMED - 1)
            .filter(|other| other.new != first.new);
        let found = new
            .warning(Rule::CrdChange, first.new, message)
            .field(&first.path)
            .help(help);
        let found = found.related(old.location(first.old), was(old));
        Some(
            found.related_all(others.map(|other| (new.at(other.new), old.scrub(&describe(other))))),
        )
    })
}

/// The status is written by the controller that comes with the CRD, so a change to it is not
/// reported.
fn is_of_status(found: &Breakage) -> bool {
    found.path.split(['.', '[']).next() == Some("status")
}

fn describe(found: &Breakage) -> String {
    match found.path.as_str() {
        "" => format!("the object {}", found.what),
        path => format!("`{path}` {}", found.what),
    }
}
