//! `webhook-backend`: the Service that a webhook calls is absent, lacks the port, or selects no
//! Pods.

use super::requests::{AdmissionRequest, Requests};
use super::webhook::{MAX_LISTED, Webhook};
use crate::base::source::Location;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::needs::{self, Key};
use crate::order::links::Model;
use crate::order::plan::MemberId;

pub enum Backend<'a> {
    /// Running already, or beyond what the files show.
    Elsewhere,
    Broken(BackendProblem<'a>),
    InSet(BackendMembers),
}

pub struct BackendMembers {
    pub service: MemberId,
    /// The first workload whose Pods the Service selects.
    pub workload: MemberId,
}

pub enum BackendProblem<'a> {
    Absent,
    WrongPort(&'a Object),
    NoPods(&'a Object),
}

pub fn find<'a>(model: &Model<'a>, requests: &Requests<'a>, webhook: &Webhook<'a>) -> Backend<'a> {
    let key = webhook.service_key();
    let coexists = |&id: &MemberId| webhook.member.is_none_or(|own| model.plan.coexist(own, id));
    if model.cluster_has(key) {
        return Backend::Elsewhere;
    }
    let Some(service) = model.members_named(key).find(coexists) else {
        return if model.may_be_provided(key) {
            Backend::Elsewhere
        } else {
            Backend::Broken(BackendProblem::Absent)
        };
    };
    // If the Service is in the set twice, the first copy creates it and the last decides its spec.
    let object = model.object(
        model
            .members_named(key)
            .filter(coexists)
            .last()
            .unwrap_or(service),
    );
    let spec = object.spec();
    if spec["type"].text() == "ExternalName" {
        return Backend::Elsewhere;
    }
    let ports = spec["ports"].items();
    if !ports.iter().any(|port| {
        port["port"]
            .as_int()
            .is_none_or(|number| number == webhook.port())
    }) {
        return Backend::Broken(BackendProblem::WrongPort(object));
    }
    let is_selected = |object| needs::selects_pods_of(&spec["selector"], object);
    let candidates = requests
        .workloads_in(key.namespace)
        .iter()
        .chain(requests.workloads_in(""))
        .copied()
        .filter(coexists);
    match candidates
        .filter(|&id| is_selected(model.object(id)))
        .min_by_key(|&id| model.plan.install().place(id))
    {
        Some(workload) => Backend::InSet(BackendMembers { service, workload }),
        None if spec["selector"].entries().is_empty()
            || model.may_be_in_unread_part("containers") =>
        {
            Backend::Elsewhere
        }
        None if earlier_workloads(model)
            .chain(model.plan.dropped.iter().copied())
            .any(is_selected) =>
        {
            Backend::Elsewhere
        }
        None => Backend::Broken(BackendProblem::NoPods(object)),
    }
}

fn earlier_workloads<'a>(model: &Model<'a>) -> impl Iterator<Item = &'a Object> {
    kind::LONG_RUNNING
        .into_iter()
        .chain([kind::POD])
        .flat_map(|kind| model.earlier(kind))
}

/// The requests that fail if the webhook does not answer.
fn blocked_by<'a>(
    model: &Model<'a>,
    requests: &Requests<'a>,
    webhook: &Webhook<'a>,
) -> Vec<AdmissionRequest<'a>> {
    if !webhook.fails_closed() {
        return Vec::new();
    }
    let mut matched = requests.matching(model, webhook);
    matched.retain(|request| {
        webhook
            .member
            .is_none_or(|id| model.plan.install().precedes(id, request.member))
    });
    matched
}

pub fn report<'a>(
    model: &Model<'a>,
    requests: &Requests<'a>,
    webhooks: &[&Webhook<'a>],
    problem: &BackendProblem,
) -> Option<Diagnostic> {
    let blocking = webhooks
        .iter()
        .map(|webhook| (*webhook, blocked_by(model, requests, webhook)))
        .find(|(_, blocked)| !blocked.is_empty());
    let (webhook, blocked) = blocking.unwrap_or((webhooks[0], Vec::new()));
    if webhook.member.is_none() {
        return left_behind(model, webhook, &blocked);
    }
    let key = webhook.service_key();
    let (cause, is_proven) = match problem {
        // An operator in the set may create the Service, which helps only where the applier
        // retries.
        BackendProblem::Absent => (
            "which nothing here creates".to_owned(),
            model.creates_namespace(key.namespace) && !model.plan.behaviour.retries,
        ),
        BackendProblem::WrongPort(_) => (format!("which has no port {}", webhook.port()), true),
        BackendProblem::NoPods(_) => ("which selects no Pods here".to_owned(), false),
    };
    let severity = if is_proven && blocked.iter().any(|request| request.is_certain) {
        Severity::Error
    } else {
        Severity::Warning
    };
    let outcome = blocked
        .first()
        .map(|request| format!(", so it blocks {}", request.subject(model)))
        .unwrap_or_default();
    let message = format!("{} calls {key}, {cause}{outcome}", webhook.title());
    let diagnostic = advise(
        model,
        webhook.object.diagnostic(
            Rule::WebhookBackend,
            severity,
            webhook.service["name"].span,
            message,
        ),
        key,
        problem,
    );
    let others = webhooks
        .iter()
        .filter(|other| !std::ptr::eq(**other, webhook));
    let others = others.map(|other| {
        (
            other.object.at(other.service["name"].span),
            format!("{} calls it too", other.title()),
        )
    });
    Some(
        diagnostic
            .related_all(listed(model, &blocked, "blocked"))
            .related_all(others),
    )
}

fn listed<'n>(
    model: &Model,
    requests: &[AdmissionRequest],
    note: &'n str,
) -> Vec<(Location, &'n str)> {
    requests
        .iter()
        .take(MAX_LISTED)
        .map(|request| (model.object(request.member).at_name(), note))
        .collect()
}

fn advise<'a>(
    model: &Model<'a>,
    diagnostic: Diagnostic,
    key: Key<'a>,
    problem: &BackendProblem,
) -> Diagnostic {
    match problem {
        BackendProblem::Absent => {
            let mut in_same_namespace = model
                .provided(key.group_kind())
                .filter(|other| other.namespace == key.namespace)
                .map(|other| other.name);
            // A heuristic, used only for the help: scaffolds name this Service `webhook-service`
            // and add a prefix as they build, so a stale name can be far from the right one.
            let meant = wording::nearest(key.name, in_same_namespace.clone())
                .or_else(|| in_same_namespace.find(|name| name.contains("webhook")));
            diagnostic.help(match (model.namesakes(key).next(), meant) {
                (Some(other), _) => format!("did you mean the namespace `{}`?", other.namespace),
                (None, Some(meant)) => wording::did_you_mean(meant),
                (None, None) => {
                    "add the Service or, if something else makes it, list it as existing".to_owned()
                }
            })
        }
        BackendProblem::WrongPort(service) => {
            let ports = service.spec()["ports"]
                .items()
                .iter()
                .filter_map(|port| port["port"].as_int());
            let help = format!(
                "set `port` in the webhook's `service` to {}, or add the port to the Service",
                wording::list(ports, "or")
            );
            diagnostic
                .related(service.at_name(), "the Service")
                .help(help)
        }
        BackendProblem::NoPods(service) => diagnostic
            .related(
                service.at(service.spec()["selector"].span),
                "matches no Pod template",
            )
            .help("make the selector match the labels of the Pods that serve the webhook"),
    }
}

/// Reports a webhook that the cluster has already. It is only a warning: `--existing` need not be
/// the whole cluster, so the Service may be there after all.
fn left_behind(
    model: &Model,
    webhook: &Webhook,
    blocked: &[AdmissionRequest],
) -> Option<Diagnostic> {
    let (first, others) = blocked.split_first()?;
    let object = model.object(first.member);
    let key = webhook.service_key();
    let message = format!(
        "the cluster's {} will block {}: it calls {key}, which is missing or broken here and in --existing",
        webhook.title(),
        first.subject(model)
    );
    let diagnostic = (object.warning(Rule::WebhookBackend, object.name_span(), message))
        .related(
            webhook.object.at(webhook.service["name"].span),
            "left without its backend",
        )
        .help(webhook.removal_help());
    Some(diagnostic.related_all(listed(model, others, "also blocked")))
}
