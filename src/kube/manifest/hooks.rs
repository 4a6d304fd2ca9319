//! The annotations by which Helm and Argo CD order objects. Argo CD reads Helm's too.
//!
//! Follows `pkg/release/v1/util/manifest_sorter.go` in helm/helm, and
//! `gitops-engine/pkg/sync/syncwaves/waves.go` in argoproj/argo-cd.

use super::Object;
use crate::diagnostic::{Diagnostic, Rule};
use crate::yaml::Node;

pub const HELM_HOOK: &str = "helm.sh/hook";
pub const HELM_WEIGHT: &str = "helm.sh/hook-weight";
pub const HELM_DELETE_POLICY: &str = "helm.sh/hook-delete-policy";
pub const ARGO_HOOK: &str = "argocd.argoproj.io/hook";
pub const WAVE: &str = "argocd.argoproj.io/sync-wave";

/// In the order of a release's life. `test-success` is the old name of `test`.
pub const HELM_EVENTS: [&str; 10] = [
    "pre-install",
    "post-install",
    "test",
    "test-success",
    "pre-upgrade",
    "post-upgrade",
    "pre-rollback",
    "post-rollback",
    "pre-delete",
    "post-delete",
];

/// In the order of an application's life.
pub const PHASES: [&str; 6] = [
    "PreSync",
    "Sync",
    "PostSync",
    "SyncFail",
    "PreDelete",
    "PostDelete",
];

/// The items of an annotation that holds a list with commas.
pub fn listed<'a>(object: &'a Object, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    object.annotations()[key]
        .text()
        .split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

/// The event with this name. Helm ignores letter case.
pub fn helm_event(name: &str) -> Option<&'static str> {
    HELM_EVENTS
        .into_iter()
        .find(|event| event.eq_ignore_ascii_case(name))
}

/// The events at which Helm runs the object, earliest first.
pub fn helm_events(object: &Object) -> impl Iterator<Item = &'static str> {
    HELM_EVENTS
        .into_iter()
        .filter(|event| listed(object, HELM_HOOK).any(|name| name.eq_ignore_ascii_case(event)))
}

/// In lower case, since Helm ignores letter case.
pub fn helm_delete_policies(object: &Object) -> impl Iterator<Item = String> {
    listed(object, HELM_DELETE_POLICY).map(str::to_lowercase)
}

/// The annotation that has Argo CD delete a hook once the sync has succeeded.
pub fn argo_deletes_on_success(object: &Object) -> Option<&Node> {
    let policies = [
        ("argocd.argoproj.io/hook-delete-policy", "HookSucceeded"),
        (HELM_DELETE_POLICY, "hook-succeeded"),
    ];
    let (key, _) = policies
        .into_iter()
        .find(|(key, policy)| listed(object, key).any(|item| item == *policy))?;
    object.annotations().get(key)
}

pub fn integer(object: &Object, key: &str) -> Option<i64> {
    object.annotations()[key].text().parse().ok()
}

pub fn weight(object: &Object) -> i64 {
    integer(object, HELM_WEIGHT).unwrap_or(0)
}

pub fn wave(object: &Object) -> i64 {
    integer(object, WAVE).unwrap_or_else(|| weight(object))
}

pub fn is_argo_hook(object: &Object) -> bool {
    object.annotations().get(ARGO_HOOK).is_some()
        || listed(object, HELM_HOOK).any(|name| name != "crd-install")
}

/// The first phase in which Argo CD applies the object. None when it never does.
pub fn phase(object: &Object) -> Option<&'static str> {
    if !is_argo_hook(object) {
        return Some("Sync");
    }
    let own = PHASES
        .into_iter()
        .find(|phase| listed(object, ARGO_HOOK).any(|name| name == *phase));
    if own.is_some() || listed(object, ARGO_HOOK).any(|name| name == "Skip") {
        return own;
    }
    PHASES.into_iter().find(|phase| {
        listed(object, HELM_HOOK).any(|event| phase_of_helm_event(event) == Some(phase))
    })
}

/// The phase in which Argo CD runs a Helm hook. None for an event that it does not support.
fn phase_of_helm_event(event: &str) -> Option<&'static str> {
    match event {
        "pre-install" | "pre-upgrade" => Some("PreSync"),
        "post-install" | "post-upgrade" => Some("PostSync"),
        "pre-delete" => Some("PreDelete"),
        "post-delete" => Some("PostDelete"),
        _ => None,
    }
}

/// Whether a sync that succeeds applies the object. The other phases are for a failure, and for a
/// deletion.
pub fn is_part_of_sync(object: &Object) -> bool {
    matches!(phase(object), Some("PreSync" | "Sync" | "PostSync"))
}

/// Reports a weight or a wave that is not an integer, which the applier silently ignores.
pub fn not_an_integer(object: &Object, key: &str, actor: &str) -> Option<Diagnostic> {
    let value = object
        .annotations()
        .get(key)
        .filter(|value| value.as_str().is_some())?;
    if integer(object, key).is_some() {
        return None;
    }
    let message = format!("`{key}` of {object} is not a whole number, so {actor} ignores it");
    Some(
        object
            .warning(Rule::InvalidValue, value.span, message)
            .help("write it like \"-1\" or \"5\""),
    )
}
