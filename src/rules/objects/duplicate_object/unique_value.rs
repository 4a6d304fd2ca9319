//! Two objects ask for what only one in a cluster can have: a node port, being the default
//! PriorityClass, or a name within the API group of a CRD.
//!
//! Follows Kubernetes' `pkg/registry/core/service/portallocator/allocator.go` and
//! `plugin/pkg/admission/priority/admission.go`, and k8s.io/apiextensions-apiserver's
//! `pkg/controller/status/naming_controller.go`.

use rustc_hash::FxHashMap;

use crate::base::source::{Location, Span};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::Object;
use crate::kube::needs::AppliedObject;
use crate::order::links::Model;
use crate::order::plan::MemberId;

const KINDS: [GroupKind; 3] = [kind::SERVICE, kind::PRIORITY_CLASS, kind::CRD];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum UniqueValue<'a> {
    NodePort(i64),
    DefaultPriority,
    /// A kind or a list kind.
    Kind {
        group: &'a str,
        name: &'a str,
    },
    /// A plural, a singular or a short name.
    Resource {
        group: &'a str,
        name: &'a str,
    },
}

fn names_of_crd(crd: &Object) -> Vec<(UniqueValue<'_>, Span)> {
    let group = crd.spec()["group"].text();
    let names = &crd.spec()["names"];
    let mut values = Vec::new();
    for written in [&names["kind"], &names["listKind"]] {
        if let Some(name) = written.as_str().filter(|name| !name.is_empty()) {
            values.push((UniqueValue::Kind { group, name }, written.span));
        }
    }
    let resources = [&names["plural"], &names["singular"]];
    for written in resources.into_iter().chain(names["shortNames"].items()) {
        if let Some(name) = written.as_str().filter(|name| !name.is_empty()) {
            values.push((UniqueValue::Resource { group, name }, written.span));
        }
    }
    values
}

fn unique_values(object: &Object) -> Vec<(UniqueValue<'_>, Span)> {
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
    } else if object.is_crd() {
        names_of_crd(object)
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
    // A cluster may have thousands of CRDs, and one that is replaced here is not told from one that
    // stays. So only the set's own are compared.
    let kinds_in_cluster = KINDS.into_iter().filter(|kind| *kind != kind::CRD);
    let existing = kinds_in_cluster.flat_map(|kind| model.earlier(kind));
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
            diagnostics.push(report(
                model,
                id,
                (value, span),
                holder.1.object.at(holder.2),
                holder.1.object,
            ));
            // One name that is taken is enough to keep all of a CRD from being served.
            if applied.object.is_crd() {
                break;
            }
        }
    }
    diagnostics
}

fn report(
    model: &Model,
    member: MemberId,
    (value, span): (UniqueValue, Span),
    taken_at: Location,
    holder: &Object,
) -> Diagnostic {
    let object = model.object(member);
    let (request, help) = match value {
        UniqueValue::NodePort(number) => (
            format!("asks for node port {number}"),
            "pick another port, or let the server choose one",
        ),
        UniqueValue::DefaultPriority => (
            "asks to be the global default".to_owned(),
            "keep `globalDefault` on one class",
        ),
        UniqueValue::Kind { name, .. } | UniqueValue::Resource { name, .. } => (
            format!("is never served, since it asks for the name `{name}`"),
            "give each CRD of an API group names of its own",
        ),
    };
    // The server stores such a CRD, so it stops only an applier that waits for it.
    let severity = if object.is_crd() && !model.plan.behaviour.awaits_crds {
        Severity::Warning
    } else {
        Severity::Error
    };
    let message = format!("{object} {request}, which {holder} has taken");
    object
        .diagnostic(Rule::DuplicateObject, severity, span, message)
        .related(taken_at, "taken here")
        .help(help)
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
