//! The CVO copies only some fields into an object that exists, and removes little. So an upgraded
//! cluster may keep what the manifest no longer says.

use super::tombstone;
use crate::base::source::Span;
use crate::base::wording::MAX_NAMED;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::manifest::Object;
use crate::kube::needs::{AppliedObject, Requirement};
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::rules::change::update_refused::describe_change;
use crate::validate::update::{Applied, Old, UpdateRefusal, Updates, is_typed_by_cvo};

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let updates = Updates::new(model);
    let mut diagnostics = Vec::new();
    for (member, object) in model.plan.created() {
        if is_typed_by_cvo(object)
            && let Some(old) = Old::previous(model, member)
            && old.object.root != object.root
            && updates.refused(member, old).is_none()
            && let Some(applied) = updates.applied_over(member, old)
        {
            diagnostics.extend(
                kept_need(model, member, &applied).or_else(|| lost_edits(object, old, &applied)),
            );
        }
    }
    diagnostics
}

/// The live object still needs what the manifest no longer names, and a tombstone deletes that.
fn kept_need(model: &Model, member: MemberId, applied: &Applied) -> Option<Diagnostic> {
    let object = model.object(member);
    let live = AppliedObject {
        object: &applied.live,
        namespace: model.namespace(member),
    };
    for need in live.references(&[]) {
        if need.span == Span::default()
            && let Requirement::Object(key) = need.requirement
            && let Some(deleted) = tombstone::that_deletes(model, key, member)
        {
            let message = format!(
                "{object} no longer names {key}, but the CVO never clears that field, so an upgraded \
                 cluster still needs what the tombstone deletes"
            );
            let severity = tombstone::severity(model, member, need.when);
            let found = object.diagnostic(
                Rule::MissingReference,
                severity,
                object.name_span(),
                message,
            );
            return Some(
                found
                    .related(model.object(deleted).at_name(), "deleted here")
                    .help(format!("name another {} in its place", key.kind)),
            );
        }
    }
    None
}

fn lost_edits(object: &Object, old: Old, applied: &Applied) -> Option<Diagnostic> {
    // A label or an annotation that stays seldom matters.
    let is_of_metadata = |edit: &&UpdateRefusal| edit.field.contains("metadata");
    let mut edits = applied.lost_edits.iter().filter(|it| !is_of_metadata(it));
    let first = edits.next()?;
    let (what, help) = if first.new.is_set {
        (
            "does not copy that field",
            "have the operator make the edit, or give the object a new name and the old one a tombstone",
        )
    } else {
        (
            "never removes that",
            "give it a harmless value instead, or give the object a new name and the old one a tombstone",
        )
    };
    let message = old.scrub(&format!(
        "this edit to {object} never reaches a cluster that has it: {}, and the CVO {what}",
        describe_change(object, first)
    ));
    let others = edits.take(MAX_NAMED).map(|edit| {
        let note = format!("nor does the edit to {}", edit.field);
        (object.at(edit.new.place), note)
    });
    Some(
        object
            .warning(Rule::LeftBehind, first.new.place, message)
            .field(&first.field)
            .label("edited")
            .related(old.location(first.old.place), "it stays as it was")
            .related_all(others)
            .help(help),
    )
}
