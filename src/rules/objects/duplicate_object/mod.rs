//! `duplicate-object`: one identity in two manifests.

pub mod immutable_field;
mod unique_value;

use std::path::Path;

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::order::links::Model;
use crate::order::plan::{Duplicates, MemberId};
use crate::rules::group_by;
use crate::rules::objects::crd_downgrade;
use crate::validate::update::{Old, Updates};

pub fn check(model: &Model) -> Vec<Diagnostic> {
    if model.plan.behaviour.duplicates == Duplicates::Alternatives {
        return Vec::new();
    }
    let mut diagnostics = against_tombstones(model);
    let mut repeats = Vec::new();
    let updates = Updates::new(model);
    let is_updated = model.plan.behaviour.duplicates == Duplicates::Update;
    for (member, _) in model
        .plan
        .created()
        .filter(|(member, _)| !model.plan.members[*member].is_hook)
    {
        let Some(first) = model
            .earlier_copy(member)
            .filter(|&first| !model.plan.members[first].is_hook)
        else {
            if is_updated {
                diagnostics.extend(against_earlier_set(model, &updates, member));
            }
            continue;
        };
        let old = Old::duplicate(model.object(first));
        if (is_updated || model.plan.behaviour.duplicates == Duplicates::Overwrite)
            && let Some(change) =
                immutable_field::change(model, &updates, member, old, Severity::Error)
        {
            diagnostics.push(change);
        } else {
            repeats.push((first, member));
        }
    }
    for group in group_by(repeats, |&(first, second)| {
        cause_of_repeat(model, first, second)
    }) {
        let findings = group.into_iter().map(|(first, second)| {
            (
                repeat(model, first, second),
                format!("so is {}", model.object(second)),
            )
        });
        diagnostics.extend(Diagnostic::merge(findings));
    }
    diagnostics.extend(unique_value::check(model));
    diagnostics
}

/// A folder that repeats another, such as an older version of it, is one cause. Within a folder,
/// each repeat is its own.
fn cause_of_repeat<'a>(
    model: &Model<'a>,
    first: MemberId,
    second: MemberId,
) -> (Option<&'a Path>, Option<MemberId>) {
    let folder = model.object(second).source.path.parent();
    if model.object(first).source.path.parent() == folder {
        (folder, Some(second))
    } else {
        (folder, None)
    }
}

fn repeat(model: &Model, first: MemberId, second: MemberId) -> Diagnostic {
    let behaviour = &model.plan.behaviour;
    let (first, second) = (&model.plan.members[first], &model.plan.members[second]);
    let object = second.object;
    let is_same = first.object.root == second.object.root;
    let (severity, outcome) = match behaviour.duplicates {
        Duplicates::Refuse => (Severity::Error, format!("{} refuses that", behaviour.actor)),
        _ if is_same => (
            Severity::Warning,
            "a change to only one copy will be lost".to_owned(),
        ),
        Duplicates::Update | Duplicates::LastWins | Duplicates::Alternatives => (
            Severity::Warning,
            "this copy silently replaces the first".to_owned(),
        ),
        Duplicates::Overwrite => (
            Severity::Warning,
            "each copy overwrites the other on every pass".to_owned(),
        ),
    };
    let conditions = first.condition.as_ref().zip(second.condition.as_ref());
    let clusters = conditions
        .and_then(|(a, b)| a.describe_overlap(b))
        .map(|clusters| format!(" for {clusters}"));
    let help = match (is_same, &clusters) {
        _ if first.input.path().parent() != second.input.path().parent()
            && behaviour.duplicates == Duplicates::Update =>
        {
            "keep one copy; if the two folders are alternatives, check them one at a time"
        }
        (true, _) => "the two are the same: delete one",
        (false, Some(_)) => "delete or rename one, or annotate them so that no cluster gets both",
        (false, None) => "merge the two, or rename one",
    };
    let message = format!(
        "{object} is defined twice{}: {outcome}",
        clusters.unwrap_or_default()
    );
    let diagnostic =
        object.diagnostic(Rule::DuplicateObject, severity, object.name_span(), message);
    diagnostic
        .related(first.object.at_name(), "first defined here")
        .help(help)
}

/// Reports a refused update to an earlier set's copy. It is only a warning, since that copy may be
/// deleted or replaced first.
fn against_earlier_set<'a>(
    model: &Model<'a>,
    updates: &Updates<'_, 'a>,
    member: MemberId,
) -> Option<Diagnostic> {
    let old = Old::in_earlier_set(model, member)?;
    // A CRD that loses a stored version to this copy is a `crd-downgrade`.
    if crd_downgrade::drops_stored_version(model, member) {
        return None;
    }
    immutable_field::change(model, updates, member, old, Severity::Warning)
}

fn against_tombstones(model: &Model) -> Vec<Diagnostic> {
    let tombstones = model
        .plan
        .members
        .iter()
        .enumerate()
        .filter(|(_, member)| member.is_tombstone);
    let mut diagnostics = Vec::new();
    for (id, member) in tombstones {
        let Some(live) = model
            .members_named(model.key(id))
            .find(|&live| model.plan.coexist(live, id))
        else {
            continue;
        };
        let is_recreated = model.plan.upgrade().is_some_and(|it| it.precedes(id, live));
        let (outcome, help) = if is_recreated {
            (
                "every upgrade deletes and recreates it",
                "once a release has recreated it, delete this manifest",
            )
        } else {
            (
                "an upgrade may end without it",
                "delete one of the two manifests; or, to recreate it, have this one sort first",
            )
        };
        let message = format!(
            "{} is both created and marked for deletion: {outcome}",
            member.object
        );
        let diagnostic =
            member
                .object
                .warning(Rule::DuplicateObject, member.object.name_span(), message);
        diagnostics.push(
            diagnostic
                .related(model.object(live).at_name(), "created here")
                .help(help),
        );
    }
    diagnostics
}
