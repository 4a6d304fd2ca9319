//! `data-loss`: the change deletes an object that holds data, or has it recreated.

use super::removal::{RemovalCause, Removed};
use super::removal_finding::Reporter;
use super::update_refused;
use crate::base::wording::some_of;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::stored_data::lost_with;
use crate::order::links::Model;
use crate::order::plan::{MemberId, Merge};
use crate::rules::group_by;
use crate::set::previous::{Deletion, Fate};
use crate::validate::update::{Old, Updates};

pub fn check(model: &Model, removed: &[Removed]) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    if let Some(previous) = &model.set.previous
        && !removed.is_empty()
    {
        let mut reporter = Reporter::new(model, &previous.state, Rule::DataLoss);
        let lost = removed
            .iter()
            .filter(|it| deletion(it).is_some() && lost_with(&it.created.object).is_some());
        let groups = group_by(lost, |removed| removed.cause.id());
        diagnostics.extend(
            groups
                .iter()
                .filter_map(|group| report(&mut reporter, group)),
        );
    }
    if model.set.previous.is_some() || !model.set.existing.is_empty() {
        let updates = Updates::new(model);
        diagnostics.extend(
            model
                .plan
                .created()
                .filter_map(|(member, _)| recreated(model, &updates, member)),
        );
    }
    diagnostics
}

fn deletion(removed: &Removed) -> Option<Deletion> {
    if let Fate::Deleted(deletion) = removed.fate {
        Some(deletion)
    } else {
        None
    }
}

fn report(reporter: &mut Reporter, group: &[&Removed]) -> Option<Diagnostic> {
    if matches!(group[0].cause, RemovalCause::Left) {
        let each = group.iter().filter_map(|removed| {
            Some((
                of_object(reporter, removed)?,
                format!("and {}", *removed.created.object),
            ))
        });
        return Diagnostic::merge(each);
    }
    let Deletion {
        actor,
        keep_annotation,
        ..
    } = deletion(group[0])?;
    let first = &group[0].created.object;
    let names = some_of(
        group
            .iter()
            .map(|removed| removed.created.object.to_string()),
    );
    let loss = if group.len() == 1 {
        lost_with(first)?
    } else {
        "what they hold"
    };
    let outcome = match group[0].moved_to {
        Some(_) => format!(
            "has {actor} delete {names}, with {loss}, unless the set that takes over is applied first"
        ),
        None => format!("has {actor} delete {names}, with {loss}"),
    };
    let found = reporter.of_owner(group, &outcome)?;
    Some(found.help(how_to_keep(keep_annotation)))
}

fn of_object(reporter: &mut Reporter, removed: &Removed) -> Option<Diagnostic> {
    let object = &*removed.created.object;
    let position = &reporter.model.set.position;
    let Deletion {
        actor,
        condition,
        keep_annotation,
        ..
    } = deletion(removed)?;
    let loss = lost_with(object)?;
    let condition = condition
        .map(|condition| format!(", if {condition}"))
        .unwrap_or_default();
    let message = match removed.moved_to {
        Some(_) => format!(
            "{object} moves to a set that is not applied first, so {actor} may delete it, with {loss}{condition}"
        ),
        None => format!("{actor} deletes {object}, with {loss}{condition}"),
    };
    let found = reporter.of_object(removed.created, message);
    let moved_to = removed
        .moved_to
        .map(|copy| (position.location(copy), "it moves here"));
    Some(
        found
            .related_all(moved_to)
            .help(how_to_keep(keep_annotation)),
    )
}

fn how_to_keep(annotation: &str) -> String {
    format!(
        "to keep the data, first apply a revision that adds the annotation `{annotation}`, and then this change"
    )
}

fn recreated<'a>(
    model: &Model<'a>,
    updates: &Updates<'_, 'a>,
    member: MemberId,
) -> Option<Diagnostic> {
    let new = model.object(member);
    Old::all(model, member).filter(|old| old.object.root != new.root).find_map(|old| {
        let updating = model.updating(member, old.object).filter(|updating| updating.is_forced)?;
        let loss = lost_with(old.object)?;
        let (span, old_span, why) = match updates.refused(member, old) {
            Some(refused) => {
                let refusal = &refused.refusals[0];
                (refusal.new.place, refusal.old.place, update_refused::explain(new, refusal))
            }
            None if updating.merge == Merge::Replace => {
                (new.name_span(), old.object.name_span(), "it is replaced by force at any change".to_owned())
            }
            None => return None,
        };
        let message = format!("{} deletes {new}, with {loss}, and recreates it: {why}", model.plan.behaviour.actor);
        let found = new.warning(Rule::DataLoss, span, old.scrub(&message)).related(old.location(old_span), "as it was");
        Some(found.help("undo the change; or add a new object, move the data to it, and then remove this one"))
    })
}
