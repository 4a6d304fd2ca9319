//! Two objects ask for what only one in a cluster can have: a node port, or being the default
//! PriorityClass.
//!
//! Follows Kubernetes' `pkg/registry/core/service/portallocator/allocator.go` and
//! `plugin/pkg/admission/priority/admission.go`.

use rustc_hash::FxHashMap;

use crate::base::source::Span;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::Object;
use crate::kube::needs::AppliedObject;
use crate::order::links::Model;
use crate::order::plan::MemberId;

const KINDS: [GroupKind; 2] = [kind::SERVICE, kind::PRIORITY_CLASS];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum UniqueValue {
    NodePort(i64),
    DefaultPriority,
}

fn unique_values(object: &Object) -> Vec<(UniqueValue, Span)> {
    if object.is(kind::SERVICE) {
        let spec = object.spec();
        let ports = spec["ports"]
            .items()
            .iter()
            .map(|port| &port["nodePort"])
            .chain([&spec["healthCheckNodePort"]]);
        ports
            .filter_map(|port| {
                Some((
                    UniqueValue::NodePort(port.as_int().filter(|number| *number > 0)?),
                    port.span,
                ))
            })
            .collect()
    } else if object.is(kind::PRIORITY_CLASS) && object.root["globalDefault"].is_true() {
        vec![(
            UniqueValue::DefaultPriority,
            object.root["globalDefault"].span,
        )]
    } else {
        Vec::new()
    }
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let own = model.of_kinds(|kind| KINDS.contains(&kind));
    if own
        .as_slice()
        .iter()
        .all(|(_, object)| unique_values(object).is_empty())
    {
        return Vec::new();
    }
    let existing = KINDS.into_iter().flat_map(|kind| model.earlier(kind));
    let existing = existing.map(|object| (None, model.kinds.as_applied(object, "")));
    let objects = existing.chain(own.map(|(id, _)| (Some(id), model.applied(id))));
    let mut holders = FxHashMap::default();
    let mut diagnostics = Vec::new();
    for (member, applied) in objects {
        for (value, span) in unique_values(applied.object) {
            let holder = holders.entry(value).or_insert((member, applied, span));
            let Some(id) = member.filter(|&id| is_held(model, value, holder.0, holder.1, id))
            else {
                *holder = (member, applied, span);
                continue;
            };
            let object = model.object(id);
            let owner = holder.1.object;
            let (request, help) = match value {
                UniqueValue::NodePort(number) => (
                    format!("asks for node port {number}"),
                    "pick another port, or let the server choose one",
                ),
                UniqueValue::DefaultPriority => (
                    "asks to be the global default".to_owned(),
                    "keep `globalDefault` on one class",
                ),
            };
            let diagnostic = object.error(
                Rule::DuplicateObject,
                span,
                format!("{object} {request}, which {owner} has taken"),
            );
            diagnostics.push(
                diagnostic
                    .related(owner.at(holder.2), "taken here")
                    .help(help),
            );
        }
    }
    diagnostics
}

/// Whether another object still holds the value when `member` is applied.
fn is_held<'a>(
    model: &Model<'a>,
    value: UniqueValue,
    holder_id: Option<MemberId>,
    holder: AppliedObject<'a>,
    member: MemberId,
) -> bool {
    let own = model.applied(member);
    let may_be_same = holder.object.name == own.object.name
        && (holder.namespace == own.namespace
            || holder.namespace.is_empty()
            || own.namespace.is_empty());
    // With retries, an update that frees the value may come at any time.
    let latest = if model.plan.behaviour.retries {
        model
            .members_named(holder.key())
            .last()
            .map(|id| model.object(id))
    } else {
        model.manifest_at(holder.key(), member)
    };
    !may_be_same
        && holder_id.is_none_or(|id| model.plan.coexist(id, member))
        && latest.is_none_or(|latest| {
            unique_values(latest)
                .iter()
                .any(|(other, _)| *other == value)
        })
}
