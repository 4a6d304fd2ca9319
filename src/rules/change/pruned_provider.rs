//! The change deletes an object that a remaining one needs. Without the previous state such a need
//! is only a guess, since the cluster may have the object. Here the deletion is known.

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::needs::{Requirement, When};
use crate::order::links::{Link, Model, Resolution};
use crate::rules::{group_by, with_other_consumers};
use crate::set::previous::{Created, Deletion, Fate, PreviousState};

/// Each finding takes the place of the one that the same rule gives at the same place.
pub fn check(model: &Model) -> Vec<Diagnostic> {
    let Some(previous) = &model.set.previous else {
        return Vec::new();
    };
    let absent = model
        .unsettled_links()
        .filter(|link| matches!(link.resolution, Resolution::Absent));
    let needed = absent.filter(|link| !model.plan.members[link.consumer].is_tombstone);
    let groups = group_by(needed, |link| link.need.requirement);
    groups
        .into_iter()
        .filter_map(|group| report(model, &previous.state, group))
        .collect()
}

fn report(model: &Model, state: &PreviousState, mut group: Vec<&Link>) -> Option<Diagnostic> {
    group.sort_by_key(|link| link.need.when);
    let need = group[0].need;
    let position = &model.set.position;
    let deleted = |created| Some((created, deletion(model, state, created)?));
    let (
        rule,
        (
            provider,
            Deletion {
                actor, condition, ..
            },
        ),
    ) = match need.requirement {
        // A chart that is not rendered here may now create the deleted CRD or object.
        Requirement::Kind { group, .. } if position.may_be_installed(group) => return None,
        Requirement::Object(key)
            if !key.is_namespace() && !position.unseen_in(key.namespace).is_empty() =>
        {
            return None;
        }
        Requirement::Kind { group, kind } if model.kinds.crds(group, kind).is_empty() => (
            Rule::UnknownKind,
            state
                .crds()
                .filter(|crd| crd.object.defined_kind() == (group, kind))
                .find_map(deleted)?,
        ),
        Requirement::Kind { .. } => return None,
        Requirement::Object(key) => {
            let rule = if key.is_namespace() {
                Rule::MissingNamespace
            } else {
                Rule::MissingReference
            };
            (rule, state.copies(key).iter().find_map(deleted)?)
        }
    };
    let severity = if need.when <= When::Request && condition.is_none() {
        Severity::Error
    } else {
        Severity::Warning
    };
    let object = model.object(group[0].consumer);
    let condition = condition.map(|it| format!(" if {it}")).unwrap_or_default();
    let message = format!(
        "{object} needs {}, which this change has {actor} delete{condition}",
        *provider.object
    );
    let found = (object
        .diagnostic(rule, severity, need.span, message)
        .label("needed here"))
    .related(
        state.location(provider, provider.object.name_span()),
        "removed",
    )
    .help("restore it, or remove what needs it too");
    Some(with_other_consumers(
        model,
        found,
        group[1..].iter().copied(),
    ))
}

/// How a provider that is gone from the files is deleted, if it was in this set's cluster.
fn deletion(model: &Model, state: &PreviousState, created: &Created) -> Option<Deletion> {
    let successor = state.successor(created.set)?;
    let position = &model.set.position;
    let are_owned = model.set.owner.is_some() && state.set(created.set).owner.is_some();
    let is_same_cluster =
        successor == position.id() || are_owned && position.shares_cluster(successor);
    match created.on_leaving {
        Fate::Deleted(deletion) if is_same_cluster && !created.is_hook => Some(deletion),
        _ => None,
    }
}
