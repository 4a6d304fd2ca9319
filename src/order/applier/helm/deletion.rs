//! When Helm has deleted an object, or has never made it, at a time when another needs it.
//!
//! Follows `pkg/action/hooks.go` and `pkg/action/uninstall.go` in helm/helm.

use crate::diagnostic::Severity;
use crate::kube::keys::HELM_RESOURCE_POLICY;
use crate::kube::manifest::Object;
use crate::kube::manifest::hooks::{self, HELM_DELETE_POLICY, HELM_HOOK};
use crate::order::plan::{Absence, Member};

const INSTALL_EVENTS: [&str; 2] = ["pre-install", "post-install"];

pub fn absence<'a>(copies: &[&Member<'a>], consumer: &Member<'a>) -> Option<Absence<'a>> {
    if consumer.is_hook {
        hooks::helm_events(consumer.object)
            .find_map(|event| absence_at(event, copies, consumer.object))
    } else {
        absence_after_install(copies, consumer.object)
    }
}

/// An ordinary object lasts as long as the release does, so it needs what the install leaves
/// behind.
fn absence_after_install<'a>(copies: &[&Member<'a>], consumer: &Object) -> Option<Absence<'a>> {
    if copies.iter().any(|copy| {
        !copy.is_hook || runs_on_install(copy.object) && !is_deleted_on_success(copy.object)
    }) {
        return None;
    }
    let hook = copies.first()?.object;
    if !runs_on_install(hook) {
        return Some(Absence {
            object: hook,
            span: hook.annotations()[HELM_HOOK].span,
            reason: "is a hook that an install does not run".to_owned(),
            help: format!(
                "add `pre-install` to its `{HELM_HOOK}`, or make it an ordinary template"
            ),
            severity: Severity::Error,
        });
    }
    // A post-install hook overlaps with the consumer for a moment, in which a Pod may start.
    let overlaps = copies
        .iter()
        .any(|copy| runs_at(copy.object, "post-install"));
    Some(deleted_hook(
        hook,
        consumer,
        if overlaps {
            Severity::Warning
        } else {
            Severity::Error
        },
    ))
}

/// For a hook that runs at `event`. The order within one event is the plan's to judge.
fn absence_at<'a>(event: &str, copies: &[&Member<'a>], consumer: &Object) -> Option<Absence<'a>> {
    if !copies.iter().all(|copy| is_gone_at(event, copy)) {
        return None;
    }
    let Some(ordinary) = copies.iter().find(|copy| !copy.is_hook) else {
        let severity = if INSTALL_EVENTS.contains(&event) {
            Severity::Error
        } else {
            Severity::Warning
        };
        let absence = deleted_hook(copies.first()?.object, consumer, severity);
        return Some(Absence {
            help: format!("add `{event}` to its `{HELM_HOOK}`, with a lower weight"),
            ..absence
        });
    };
    Some(Absence {
        object: ordinary.object,
        span: ordinary.object.name_span(),
        reason: "Helm deletes before it runs the post-delete hooks, so the uninstall fails"
            .to_owned(),
        help: format!(
            "run {consumer} at `pre-delete`, or give it a copy that is a post-delete hook of a lower weight"
        ),
        severity: Severity::Warning,
    })
}

/// True if Helm has deleted this copy by the time that the hooks of `event` run.
fn is_gone_at(event: &str, copy: &Member) -> bool {
    if copy.is_hook {
        is_deleted_on_success(copy.object) && !runs_at(copy.object, event)
    } else {
        event == "post-delete" && !is_kept(copy.object)
    }
}

fn deleted_hook<'a>(hook: &'a Object, consumer: &Object, severity: Severity) -> Absence<'a> {
    Absence {
        object: hook,
        span: hook.annotations()[HELM_DELETE_POLICY].span,
        reason: "Helm deletes as soon as the hooks of its event have run".to_owned(),
        help: format!(
            "drop `hook-succeeded` from its `{HELM_DELETE_POLICY}`, so that it is there for {consumer}"
        ),
        severity,
    }
}

fn runs_on_install(hook: &Object) -> bool {
    INSTALL_EVENTS.iter().any(|event| runs_at(hook, event))
}

fn runs_at(hook: &Object, event: &str) -> bool {
    hooks::helm_events(hook).any(|own| own == event)
}

/// Helm spares a CRD, since deleting it would delete all its resources.
pub fn is_deleted_on_success(hook: &Object) -> bool {
    !hook.is_crd() && hooks::helm_delete_policies(hook).any(|policy| policy == "hook-succeeded")
}

/// A CRD is taken to be one of `crds/`, which an uninstall leaves.
fn is_kept(object: &Object) -> bool {
    object.is_crd() || has_keep_policy(object)
}

pub fn has_keep_policy(object: &Object) -> bool {
    let policy = object.annotations()[HELM_RESOURCE_POLICY].text();
    policy.trim().eq_ignore_ascii_case("keep")
}
