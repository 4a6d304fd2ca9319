//! What a controller or the server derives for a Pod, and then refuses.
//!
//! Follows `ControllerRevisionName` in Kubernetes' `pkg/controller/history`, and
//! `plugin/pkg/admission/priority`.

use super::context::{AdmissionRefusal, Context, Present, pod_count};
use crate::kube::kind;
use crate::kube::needs::{self, Key};
use crate::order::plan::MemberId;

/// A label's value holds 63 characters, of which a dash and the revision's hash take up to 11.
const MAX_STATEFUL_SET_NAME_LEN: usize = 52;
/// The hash is a 32-bit number in decimal, so it is rarely shorter than eight digits.
const SURELY_TOO_LONG: usize = 55;

const SYSTEM_PRIORITIES: [(&str, i64); 2] = [
    ("system-cluster-critical", 2_000_000_000),
    ("system-node-critical", 2_000_001_000),
];

pub fn check(context: &Context) -> Vec<AdmissionRefusal> {
    let members = context.model.workloads().map(|(member, _)| member);
    members
        .filter_map(|member| revision_label(context, member).or_else(|| priority(context, member)))
        .collect()
}

fn revision_label(context: &Context, member: MemberId) -> Option<AdmissionRefusal> {
    let object = context.model.object(member);
    let length = object.name.len();
    // A name of more than 63 characters is invalid in itself.
    if !(MAX_STATEFUL_SET_NAME_LEN + 1..=63).contains(&length)
        || !object.is(kind::STATEFUL_SET)
        || pod_count(object) == 0
        || context.model.is_unknown(object, object.name_span())
    {
        return None;
    }
    let why = format!(
        ": with a name of {length} characters, their controller-revision-hash label is too long"
    );
    let refusal = context.refusal(
        member,
        true,
        length >= SURELY_TOO_LONG,
        object.name_span(),
        &why,
    );
    Some(refusal.with(|found| {
        found.help(format!(
            "shorten the name to {MAX_STATEFUL_SET_NAME_LEN} characters"
        ))
    }))
}

fn priority(context: &Context, member: MemberId) -> Option<AdmissionRefusal> {
    let model = context.model;
    let object = model.object(member);
    let spec = &needs::pod_template(object)?["spec"];
    let written = spec.get("priority")?;
    let name = spec["priorityClassName"].text();
    let class = match name {
        "" => {
            let classes = Present::all(model, kind::PRIORITY_CLASS).into_iter();
            let defaults = classes.filter(|it| {
                it.object.root["globalDefault"].is_true() && it.precedes(model, member)
            });
            defaults
                .map(|class| class.object)
                .min_by_key(|class| class.root["value"].as_int())
        }
        _ => model.manifest_at(Key::new(kind::PRIORITY_CLASS, "", name), member),
    };
    let (given, source) = match (
        class,
        SYSTEM_PRIORITIES.iter().find(|(known, _)| *known == name),
    ) {
        (_, Some((_, value))) => (*value, format!("PriorityClass {name} gives")),
        (Some(class), _) => (class.root["value"].as_int()?, format!("{class} gives")),
        (None, _) if name.is_empty() => (0, "a Pod with no priorityClassName gets".to_owned()),
        (None, _) => return None,
    };
    let number = written
        .as_int()
        .filter(|number| *number != given && pod_count(object) > 0)?;
    let refusal = context.refusal(
        member,
        true,
        true,
        written.span,
        &format!(": its priority is {number}, and {source} {given}"),
    );
    Some(refusal.with(|found| {
        found.help("leave `priority` out, and name a PriorityClass in `priorityClassName`")
    }))
}
