//! Which objects a sync wave waits for, and what keeps them from being healthy.
//!
//! Follows `gitops-engine/pkg/health/` and `resource_customizations/` in argoproj/argo-cd.

use std::sync::LazyLock;

use crate::diagnostic::Severity;
use crate::kube::cluster::rows;
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::Object;
use crate::kube::needs::pod_template;
use crate::yaml::Entry;

/// A row of `schemas/argocd/health.tsv`.
pub struct HealthCheck {
    kind: GroupKind<'static>,
    /// None for a workload, whose health is that of its Pods.
    pub while_lacking: Option<Unhealthy>,
    /// The severity of a finding about something that an object of this kind lacks.
    pub severity: Severity,
    suspended_by: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unhealthy {
    /// The sync waits for good.
    Progressing,
    /// The sync fails.
    Degraded,
}

static CHECKS: LazyLock<Vec<HealthCheck>> = LazyLock::new(|| {
    rows(include_str!("../../../../schemas/argocd/health.tsv"))
        .map(HealthCheck::from_row)
        .collect()
});

impl HealthCheck {
    fn from_row([group, kind, while_lacking, severity, suspended_by]: [&'static str; 5]) -> Self {
        Self {
            kind: GroupKind::new(group, kind),
            while_lacking: match while_lacking {
                "progressing" => Some(Unhealthy::Progressing),
                "degraded" => Some(Unhealthy::Degraded),
                _ => None,
            },
            severity: if severity == "error" {
                Severity::Error
            } else {
                Severity::Warning
            },
            suspended_by,
        }
    }

    pub fn of(object: &Object) -> Option<&'static Self> {
        CHECKS.iter().find(|check| object.is(check.kind))
    }

    /// The field that makes the object Suspended, if it is set.
    pub fn suspension<'a>(&self, object: &'a Object) -> Option<&'a Entry> {
        object
            .spec()
            .entry(self.suspended_by)
            .filter(|entry| entry.value.is_true())
    }
}

/// Whether the object stays unhealthy until its Pods, its operator or what it refers to are there.
pub fn is_awaited(object: &Object) -> bool {
    let has_no_check = matches!(
        object.group_kind(),
        kind::CRON_JOB | kind::REPLICATION_CONTROLLER
    );
    let spec = object.spec();
    let is_idle = spec["replicas"].as_int() == Some(0)
        || spec["paused"].is_true()
        || spec["suspend"].is_true()
        || object.is_daemon_set() && spec["updateStrategy"]["type"].text() == "OnDelete";
    object.is(kind::SUBSCRIPTION)
        || pod_template(object).is_some() && !is_idle && !has_no_check
        || HealthCheck::of(object).is_some_and(|check| check.while_lacking.is_some())
}
