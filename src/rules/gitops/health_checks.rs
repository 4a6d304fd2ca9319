//! What a Flux Kustomization waits for and never gets: `missing-reference` for a `healthChecks` target
//! that nothing creates, and `never-healthy` for a release that is suspended.
//!
//! Follows `checkHealth` in fluxcd/kustomize-controller's
//! `internal/controller/kustomization_controller.go`.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::cluster::Scope;
use crate::kube::kind::{GroupKind, HELM_RELEASE};
use crate::kube::needs::{self, Key};
use crate::order::links::Model;
use crate::owners::flux::FLUX_KUSTOMIZATION;
use crate::owners::{Deployed, Owner, Reference, Waits};
use crate::rules::references::unseen_maker::{may_be_made_by_operator, unseen_in};

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let owner = model.set.owner.as_deref();
    let Some(owner) = owner.filter(|it| it.kustomization().is_some() && !it.is_suspended()) else {
        return Vec::new();
    };
    let mut findings = suspended(model, owner);
    if let Waits::Listed(checks) = &owner.waits
        && !model.set.is_unbuilt()
    {
        findings.extend(checks.iter().filter_map(|it| missing(model, owner, it)));
    }
    findings
}

fn missing<'a>(model: &Model<'a>, owner: &'a Deployed, check: &'a Reference) -> Option<Diagnostic> {
    let kind = GroupKind::new(check.group.as_deref().unwrap_or("apps"), &check.kind);
    let is_namespaced = model.kinds.scope(kind.group, kind.kind) != Some(Scope::Cluster);
    let namespace = if check.gives_namespace && is_namespaced {
        check.namespace.known()?
    } else {
        ""
    };
    let key = Key::new(kind, namespace, check.name.known()?);
    if model.cluster_has(key) || model.may_be_provided(key) {
        return None;
    }
    let of_kind = || model.of_kind(kind).map(|(member, _)| model.key(member));
    let elsewhere = of_kind().find(|it| it.name == key.name);
    let other_kind = model
        .workloads()
        .map(|(member, _)| model.key(member))
        .find(|it| {
            needs::is_workload(kind) && it.name == key.name && it.namespace == key.namespace
        });
    if elsewhere.or(other_kind).is_none() && may_be_made(model, key) {
        return None;
    }
    let names: Vec<&str> = of_kind().map(|it| it.name).collect();
    let only = if let [only] = names[..] {
        Some(only)
    } else {
        None
    };
    let help = if let Some(other) = elsewhere {
        format!("it is in namespace {}", other.namespace)
    } else if let Some(other) = other_kind {
        format!("it is a {}", other.kind)
    } else if let Some(meant) = wording::nearest(key.name, names).or(only) {
        wording::did_you_mean(meant)
    } else {
        "correct the name, or drop the check".to_owned()
    };
    let object = &*owner.object;
    let message =
        format!("{object} never gets ready: it waits for {key}, which nothing here creates");
    let found = object.warning(Rule::MissingReference, check.span, message);
    Some(found.label("not created here").help(help))
}

/// Only people write a HelmRelease. Any other kind the platform, a chart or an operator may make.
fn may_be_made<'a>(model: &Model<'a>, key: Key<'a>) -> bool {
    let mut unseen = unseen_in(model, key.namespace).into_iter();
    if unseen.any(|part| part.may_make(key)) {
        return true;
    }
    let mut alike = model.of_kind(key.group_kind());
    !key.is(HELM_RELEASE)
        && (!alike.any(|(member, _)| model.namespace(member) == key.namespace)
            || may_be_made_by_operator(model, key))
}

/// A release that was installed before it was suspended keeps its status, so this is no error.
fn suspended(model: &Model, owner: &Deployed) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for (_, object) in model.of_kinds(|kind| matches!(kind, HELM_RELEASE | FLUX_KUSTOMIZATION)) {
        let Some(wait) = owner.awaits(object) else {
            continue;
        };
        if !Owner::read(object).is_some_and(|it| it.is_suspended()) {
            continue;
        }
        let message = format!(
            "{object} is suspended, and {} waits for it: in a new cluster, that never gets ready",
            *owner.object
        );
        let found = object.warning(Rule::NeverHealthy, object.name_span(), message);
        findings.push(
            found
                .related(owner.object.at(wait), "waits for it")
                .help("resume it, or do not wait for it"),
        );
    }
    findings
}
