//! What each applier does with an object that the cluster has already.
//!
//! Follows `shouldForceApply` and `shouldSkipApply` in fluxcd/pkg's `ssa/manager_apply.go`, `applyObject` in
//! argoproj/argo-cd's `gitops-engine/pkg/sync/sync_context.go`, and `pkg/kube/client.go` in helm/helm.

use super::{argocd, helm};
use crate::kube::manifest::Object;
use crate::order::plan::{MemberId, Merge, Plan, Sending, Updating};
use crate::set::{Applier, Set};

const FLUX_FORCE: &str = "kustomize.toolkit.fluxcd.io/force";
const FLUX_SSA: &str = "kustomize.toolkit.fluxcd.io/ssa";
const FLUX_RECONCILE: &str = "kustomize.toolkit.fluxcd.io/reconcile";

/// A chart is rendered as for its first install, so what a template makes of these is not what an upgrade sends.
const DIFFERS_IN_UPGRADE: [&str; 4] = [".Release.Revision", ".Release.IsInstall", ".Release.IsUpgrade", "lookup "];

/// None if the applier sends no update: it leaves `old` as it is, or always makes the object anew.
pub fn updating(set: &Set, plan: &Plan, member: MemberId, old: &Object) -> Option<Updating> {
    let member = &plan.members[member];
    let (new, sending) = (member.object, member.sending.unwrap_or(plan.behaviour.sending));
    if member.is_hook || member.is_tombstone {
        return None;
    }
    let merge = if sending == Sending::ServerSideApply { Merge::ServerSide } else { Merge::ThreeWay };
    let plain = Updating { merge, is_forced: false, how_to_force: None };
    match set.applier {
        Applier::Sequential | Applier::Kubectl | Applier::Kustomize => Some(plain),
        Applier::Bootstrap => None,
        Applier::Cvo => {
            let is_create_only =
                new.annotations()["release.openshift.io/create-only"].text().eq_ignore_ascii_case("true");
            (!is_create_only).then_some(Updating { merge: Merge::ChosenFields, ..plain })
        }
        Applier::Helm => {
            let template = new.source.template().map_or("", |template| &template.text);
            let is_unknown = DIFFERS_IN_UPGRADE.iter().any(|word| template.contains(word));
            (!is_unknown && !helm::is_never_upgraded(member)).then_some(plain)
        }
        Applier::ArgoCd => by_argo_cd(set, old, new, merge),
        Applier::Flux => by_flux(set, old, new),
    }
}

fn by_argo_cd(set: &Set, old: &Object, new: &Object, merge: Merge) -> Option<Updating> {
    let has = |option| [old, new].iter().any(|object| argocd::has_sync_option(set, object, option));
    // Which fields a jq expression keeps from the live object cannot be told here.
    let mut ignored = set.owner.iter().flat_map(|owner| owner.spec["ignoreDifferences"].items());
    if has("RespectIgnoreDifferences=true") && ignored.any(|rule| ["*", &new.kind].contains(&rule["kind"].text())) {
        return None;
    }
    let merge = if has("Replace=true") { Merge::Replace } else { merge };
    let can_be_forced = match merge {
        Merge::Replace => !new.is_crd() && !new.is_namespace(),
        Merge::ServerSide => false,
        Merge::ThreeWay | Merge::ChosenFields => true,
    };
    let how_to_force = Some("annotate it with `argocd.argoproj.io/sync-options: Force=true,Replace=true`");
    Some(Updating { merge, is_forced: can_be_forced && has("Force=true"), how_to_force })
}

fn by_flux(set: &Set, old: &Object, new: &Object) -> Option<Updating> {
    let says = |object: &Object, key: &str, value: &str| {
        [object.labels(), object.annotations()].iter().any(|map| map[key].text().eq_ignore_ascii_case(value))
    };
    let either_says = |key, value| says(old, key, value) || says(new, key, value);
    if either_says(FLUX_RECONCILE, "disabled") || either_says(FLUX_SSA, "Ignore") || says(new, FLUX_SSA, "IfNotPresent")
    {
        return None;
    }
    Some(Updating {
        merge: Merge::ServerSide,
        is_forced: either_says(FLUX_FORCE, "enabled") || set.owner.iter().any(|owner| owner.spec["force"].is_true()),
        how_to_force: Some("annotate it with `kustomize.toolkit.fluxcd.io/force: enabled`"),
    })
}
