//! `webhook-order`: a webhook that fails closed refuses what it matches until its backend is up.

use super::requests::{AdmissionRequest, Requests};
use super::webhook::{MAX_LISTED, Webhook};
use super::webhook_backend::BackendMembers;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::needs::When;
use crate::order::links::Model;
use crate::order::plan::{MemberId, Order, Schedule, WhichToMove};
use crate::rules::with_reordering;

/// From least to most serious.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Conflict {
    /// The backend is applied first, but nothing waits for it to be ready.
    Race,
    /// The webhook matches its own Pods. The first ones get through, since they are created before
    /// it takes effect.
    MatchesOwnPods,
    BackendLater,
    BlocksBackend,
}

pub fn check<'a>(
    model: &Model<'a>,
    requests: &Requests<'a>,
    webhooks: &[&Webhook<'a>],
    parts: &BackendMembers,
) -> Option<Diagnostic> {
    let backend = members(model, parts);
    let mut conflicts = Vec::new();
    for &webhook in webhooks.iter().filter(|webhook| webhook.fails_closed()) {
        for request in requests.matching(model, webhook) {
            if let Some(conflict) = conflict(model, webhook, &request, parts, &backend) {
                conflicts.push((conflict, webhook, request));
            }
        }
    }
    // Only the most serious kind of conflict is reported, since it must be fixed first.
    let worst = conflicts.iter().map(|(conflict, ..)| *conflict).max()?;
    conflicts.retain(|(conflict, ..)| *conflict == worst);
    conflicts.sort_by_key(|(_, _, request)| {
        (
            !request.is_certain,
            model.plan.install().place(request.member),
        )
    });
    conflicts.dedup_by_key(|(_, _, request)| request.member);
    Diagnostic::merge(
        conflicts
            .iter()
            .take(1 + MAX_LISTED)
            .map(|(_, webhook, request)| {
                (
                    report(model, worst, webhook, request, parts, &backend),
                    format!("it matches {} too", request.subject(model)),
                )
            }),
    )
}

/// The Service, the workload, and what the workload cannot start without.
fn members(model: &Model, parts: &BackendMembers) -> Vec<MemberId> {
    let needed = model
        .links_of(parts.workload)
        .filter(|link| link.need.when <= When::Start);
    let needed = needed.filter_map(|link| link.member()).map(|(id, _)| id);
    [parts.service, parts.workload]
        .into_iter()
        .chain(needed)
        .collect()
}

fn conflict(
    model: &Model,
    webhook: &Webhook,
    request: &AdmissionRequest,
    parts: &BackendMembers,
    backend: &[MemberId],
) -> Option<Conflict> {
    let install = model.plan.install();
    let is_active = webhook
        .member
        .is_none_or(|id| install.precedes(id, request.member));
    if request.is_for_pods && request.member == parts.workload {
        return Some(if is_active {
            Conflict::BlocksBackend
        } else {
            Conflict::MatchesOwnPods
        });
    }
    // A controller keeps asking for Pods, so a refusal only delays them, unless the applier is
    // waiting for them.
    if !is_active || request.is_for_pods && install.wait_for(request.member).is_none() {
        return None;
    }
    if backend.contains(&request.member) {
        return Some(Conflict::BlocksBackend);
    }
    if backend
        .iter()
        .any(|&part| is_too_late(install, part, request))
    {
        return Some(Conflict::BackendLater);
    }
    if model.plan.behaviour.retries || request.is_for_pods {
        return None;
    }
    let was_awaited = install
        .wait_for(parts.workload)
        .is_some_and(|wait| wait.precedes(install.place(request.member)));
    if was_awaited {
        None
    } else {
        Some(Conflict::Race)
    }
}

/// Whether a part of the backend is applied only after the request has failed.
fn is_too_late(install: &Schedule, part: MemberId, request: &AdmissionRequest) -> bool {
    if request.is_for_pods
        && let Some(wait) = install.wait_for(request.member)
    {
        install.before_gate(part, wait) == Order::Fails
    } else {
        install.before_request(part, request.member) == Order::Fails
    }
}

fn report(
    model: &Model,
    conflict: Conflict,
    webhook: &Webhook,
    request: &AdmissionRequest,
    parts: &BackendMembers,
    backend: &[MemberId],
) -> Diagnostic {
    let title = webhook.title();
    let subject = request.subject(model);
    let actor = model.plan.behaviour.actor;
    let matched = model.object(request.member);
    let workload = model.object(parts.workload);
    let at_webhook = webhook
        .admission
        .map_or(webhook.service.span, |entry| entry["name"].span);
    let severity = if request.is_certain && webhook.member.is_some() {
        Severity::Error
    } else {
        Severity::Warning
    };
    let exempt = format!(
        "exempt namespace {} with a namespaceSelector on `kubernetes.io/metadata.name`",
        model.namespace(parts.service)
    );
    let on_matched = |severity, message: String| {
        matched
            .diagnostic(Rule::WebhookOrder, severity, matched.name_span(), message)
            .related(webhook.object.at(at_webhook), "this webhook fails closed")
    };
    let last = backend
        .iter()
        .copied()
        .max_by_key(|&part| model.plan.install().place(part))
        .unwrap_or(parts.workload);
    match (conflict, webhook.member) {
        (Conflict::BlocksBackend, Some(id))
            if !request.is_for_pods && webhook.admission.is_some() =>
        {
            let diagnostic = on_matched(
                severity,
                format!("a cycle: {title} blocks {subject}, which it needs in order to answer"),
            );
            with_reordering(model, diagnostic, last, id, WhichToMove::Second)
        }
        (Conflict::BlocksBackend, Some(_)) => on_matched(
            severity,
            format!("a cycle: {title} blocks {subject}, which would serve it"),
        )
        .help(exempt),
        (Conflict::BlocksBackend | Conflict::BackendLater, None) => on_matched(
            severity,
            format!(
                "the cluster's {title} blocks {subject}, unless its backend is running already"
            ),
        )
        .help(webhook.removal_help()),
        (Conflict::MatchesOwnPods, _) => {
            let message = format!(
                "{title} matches the Pods that serve it: once none is running, none can be created"
            );
            webhook
                .object
                .warning(Rule::WebhookOrder, at_webhook, message)
                .related(workload.at_name(), "its backend")
                .help(exempt)
        }
        (Conflict::BackendLater, Some(id)) => {
            let diagnostic = on_matched(
                severity,
                format!(
                    "{title} refuses {subject}: {} comes later, so nothing answers",
                    model.object(last)
                ),
            );
            let diagnostic = diagnostic.related(model.object(last).at_name(), "applied too late");
            match webhook.admission {
                Some(_) => {
                    with_reordering(model, diagnostic, request.member, id, WhichToMove::Second)
                }
                None => {
                    with_reordering(model, diagnostic, last, request.member, WhichToMove::Second)
                }
            }
        }
        (Conflict::Race, _) => on_matched(
            Severity::Warning,
            format!("{subject} races {title}: {actor} does not wait for its backend to be ready"),
        )
        .related(workload.at_name(), "the backend")
        .help(format!(
            "apply it in a later run, after `kubectl rollout status` on {workload}"
        )),
    }
}
