//! `update-refused`: the cluster has the object, and the server refuses the change to it.

use super::setting;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::{Object, is_secret_kind};
use crate::kube::{kind, stored_data};
use crate::order::links::Model;
use crate::order::plan::{MemberId, Merge};
use crate::rules::objects::crd_downgrade;
use crate::validate::update::{
    Old, OldOrigin, RefusalCause, Refused, Side, UpdateRefusal, Updates,
};

/// How many more refused values a finding points at.
const MAX_RELATED: usize = 3;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    if model.set.previous.is_none() && model.set.existing.is_empty() {
        return Vec::new();
    }
    let updates = Updates::new(model);
    let of_member = |(member, _)| {
        let refused = Old::all(model, member).find_map(|old| updates.refused(member, old))?;
        let is_reported = matches!(refused.refusals[0].cause, RefusalCause::StoredVersion)
            && crd_downgrade::drops_stored_version(model, member);
        // The applier gets a forced update through by recreating the object.
        (!refused.updating.is_forced && !is_reported).then(|| report(model, member, &refused))
    };
    model.plan.created().filter_map(of_member).collect()
}

fn report(model: &Model, member: MemberId, refused: &Refused) -> Diagnostic {
    let (new, old, first) = (model.object(member), &refused.old, &refused.refusals[0]);
    let doubt = match old.origin {
        OldOrigin::Moved(..) => first
            .doubt
            .or(Some("the set that it has left deletes it first")),
        _ => first.doubt,
    };
    let unless = doubt
        .map(|doubt| format!(", unless {doubt}"))
        .unwrap_or_default();
    let message = old.scrub(&format!(
        "{new} cannot be updated{unless}: {}",
        explain(new, first)
    ));
    let severity = if doubt.is_some() {
        Severity::Warning
    } else {
        Severity::Error
    };
    let was = if matches!(old.origin, OldOrigin::Existing) {
        "in the cluster"
    } else {
        "before the change"
    };
    let mut found = (new.diagnostic(Rule::UpdateRefused, severity, first.new.place, message))
        .field(&first.field)
        .label("refused")
        .help(help(new, refused));
    if let OldOrigin::Previous(state, created) = old.origin
        && let (Some(before), Some(after)) =
            (&state.set(created.set).rendering, &model.set.rendering)
        && let Some(value) = shown(new, &first.new)
    {
        found = found.related_all(
            setting::behind(value, before, after).map(|place| (place, "the value comes from here")),
        );
    }
    found = found.related(old.location(first.old.place), was);
    if let RefusalCause::Rule(Some(rule)) = &first.cause {
        found = found.citing(rule.clone(), "declared here");
    }
    let mut places = vec![first.new.place];
    for other in &refused.refusals[1..] {
        if places.len() <= MAX_RELATED && !places.contains(&other.new.place) {
            places.push(other.new.place);
            found = found.related(
                new.at(other.new.place),
                format!("{} is refused too", other.field),
            );
        }
    }
    found
}

/// "spec.selector.matchLabels[app] changes from `a` to `b`".
pub fn describe_change(new: &Object, refusal: &UpdateRefusal) -> String {
    let field = &refusal.field;
    let field = if field.is_empty() {
        "the object"
    } else {
        field
    };
    let [from, to] = [&refusal.old, &refusal.new].map(|side| shown(new, side));
    match (refusal.old.is_set, refusal.new.is_set, from, to) {
        (true, true, Some(from), Some(to)) if from != to => {
            format!("{field} changes from `{from}` to `{to}`")
        }
        (false, true, _, Some(to)) => format!("{field} is set to `{to}`"),
        (false, true, ..) => format!("{field} is added"),
        (true, false, Some(from), _) => format!("{field}, which was `{from}`, is removed"),
        (true, false, ..) => format!("{field} is removed"),
        _ => format!("{field} changes"),
    }
}

/// "spec.selector.matchLabels[app] changes from `a` to `b`, and spec.selector is immutable".
pub fn explain(new: &Object, refusal: &UpdateRefusal) -> String {
    let (change, reason) = (describe_change(new, refusal), &refusal.reason);
    match &refusal.cause {
        RefusalCause::Transition | RefusalCause::Rule(_) => format!("{change}, and {reason}"),
        RefusalCause::LeftBehind(_) => {
            format!("{change}, but the live object keeps what the update leaves out, and {reason}")
        }
        RefusalCause::Emptied => {
            let field = &refusal.field;
            format!("server-side apply turns the emptied {field} into a null, and {reason}")
        }
        RefusalCause::StoredVersion => format!("it drops a version, and {reason}"),
    }
}

fn shown<'a>(object: &Object, side: &'a Side) -> Option<&'a str> {
    side.text
        .as_deref()
        .filter(|_| !is_secret_kind(&object.kind))
}

fn help(new: &Object, refused: &Refused) -> String {
    match &refused.refusals[0].cause {
        RefusalCause::LeftBehind(field) if refused.updating.merge == Merge::ServerSide => format!(
            "set {field} to a value that fits. To remove it, first apply it with the value that it has in the \
             cluster, and then remove it with this change"
        ),
        RefusalCause::LeftBehind(field) if refused.updating.merge == Merge::ChosenFields => {
            format!(
                "an update copies only some fields, and they do not fit the rest at {field}: undo the change, or give \
             the object a new name and have the old one deleted"
            )
        }
        RefusalCause::LeftBehind(field) => {
            format!("set {field} to a value that fits, or to `null` to clear it")
        }
        RefusalCause::Emptied => "remove the empty field too, or keep something in it".to_owned(),
        RefusalCause::StoredVersion => {
            "keep the version with `served: false` and `storage: false` until the stored objects \
                                 are migrated, and it is taken out of `status.storedVersions`"
                .to_owned()
        }
        RefusalCause::Transition | RefusalCause::Rule(_) => {
            way_through(new, refused.updating.how_to_force)
        }
    }
}

fn way_through(new: &Object, how_to_force: Option<&str>) -> String {
    if stored_data::lost_with(new).is_some() {
        return "undo the change, or move the data to a new object: deleting this one can delete its data".to_owned();
    }
    let by_hand = match new.group_kind() {
        kind::STATEFUL_SET => {
            "delete it first with `kubectl delete --cascade=orphan`, which keeps its Pods and claims"
        }
        kind::JOB if new.spec().get("ttlSecondsAfterFinished").is_some() => {
            "apply this only once `ttlSecondsAfterFinished` has removed the old Job"
        }
        _ => "delete it before this is applied",
    };
    let by_force = how_to_force
        .map(|how| format!("; to have it deleted and recreated, {how}"))
        .unwrap_or_default();
    format!("undo the change, give the object a new name, or {by_hand}{by_force}")
}
