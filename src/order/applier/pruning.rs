//! What each applier does with an object that no manifest asks for any more. What counts is the object as it was installed.
//!
//! Follows `prune` and `finalizerShouldDeleteResources` in fluxcd/kustomize-controller's `kustomization_controller.go`,
//! `pruneObject` in argoproj/argo-cd's `sync_context.go` and `shouldBeDeleted` in its `appcontroller.go`, and
//! `pkg/kube/client.go` and `pkg/action/resource_policy.go` in helm/helm.

use super::{argocd, flux, helm};
use crate::kube::kind;
use crate::kube::manifest::{Object, hooks};
use crate::order::plan::Member;
use crate::set::owner::Owner;
use crate::set::previous::{Deletion, Fate};
use crate::set::{Applier, Set};
use crate::yaml::Node;

const BY_FLUX: Deletion = Deletion {
    actor: "Flux",
    condition: None,
    keep_annotation: "kustomize.toolkit.fluxcd.io/prune: disabled",
    spares_taken_over: true,
};
const BY_ARGO_CD: Deletion = Deletion {
    actor: "Argo CD",
    keep_annotation: "argocd.argoproj.io/sync-options: Prune=false,Delete=false",
    ..BY_FLUX
};
const BY_HELM: Deletion = Deletion {
    actor: "Helm",
    condition: None,
    keep_annotation: "helm.sh/resource-policy: keep",
    spares_taken_over: false,
};

const ARGO_FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
const BY_HAND: &str = "delete it from the cluster yourself";

/// The member leaves the previous `set`, which goes on under `owner`.
pub fn on_leaving(set: &Set, member: &Member, owner: Option<&Owner>) -> Fate {
    let object = member.object;
    match (set.applier, owner) {
        // An installer's manifests are for clusters that are yet to be made.
        (Applier::Bootstrap | Applier::Agent | Applier::Assisted, _) => Fate::Kept,
        // A bundle and a library of policy sources are not tied to one cluster either.
        (Applier::Olm | Applier::Ztp, _) => Fate::Kept,
        (Applier::Sequential | Applier::Kubectl | Applier::Kustomize, _) => {
            Fate::LeftBehind { why: "`kubectl apply` deletes nothing", help: BY_HAND }
        }
        // A cluster with such a feature set is never upgraded.
        (Applier::Cvo, _) if is_for_preview_only(object) => Fate::Kept,
        (Applier::Cvo, _) => Fate::LeftBehind {
            why: "the CVO deletes only what a tombstone tells it to",
            help: "unless another component takes it over, ship a tombstone in its place",
        },
        (Applier::Helm, _) => by_helm(member),
        (Applier::Flux, _) if is_kept_from_flux(object) => Fate::Kept,
        (Applier::Flux, None) => {
            Fate::Deleted(Deletion { condition: Some("the folder's Kustomization prunes"), ..BY_FLUX })
        }
        (Applier::Flux, Some(owner)) if owner.spec["prune"].is_true() => Fate::Deleted(BY_FLUX),
        // The field is required, so a patch that is not in sight sets it.
        (Applier::Flux, Some(owner)) if owner.spec.get("prune").is_none() => on_leaving(set, member, None),
        (Applier::Flux, Some(_)) => Fate::LeftBehind {
            why: "the Kustomization has `prune: false`",
            help: "delete it from the cluster yourself, or set `prune: true` first",
        },
        (Applier::ArgoCd, _) => pruned_by_argo_cd(set, object, owner),
    }
}

/// The owner of the previous `set` is deleted.
pub fn on_uninstall(set: &Set, member: &Member) -> Fate {
    let Some(owner) = &set.owner else { return Fate::Kept };
    let object = member.object;
    match owner.applier {
        Applier::Flux if is_kept_from_flux(object) => Fate::Kept,
        Applier::Flux => match owner.spec["deletionPolicy"].text() {
            "Orphan" => Fate::Kept,
            _ if owner.spec["suspend"].is_true() => {
                Fate::LeftBehind { why: "Flux prunes nothing for a suspended Kustomization", help: BY_HAND }
            }
            "Delete" | "WaitForTermination" => Fate::Deleted(BY_FLUX),
            _ => on_leaving(set, member, Some(owner)),
        },
        Applier::ArgoCd => deleted_by_argo_cd(set, object, owner),
        _ if owner.spec["suspend"].is_true() => {
            Fate::LeftBehind { why: "Flux does not uninstall a suspended HelmRelease", help: BY_HAND }
        }
        _ => by_helm(member),
    }
}

fn is_for_preview_only(object: &Object) -> bool {
    let mut feature_sets = hooks::listed(object, "release.openshift.io/feature-set").peekable();
    feature_sets.peek().is_some() && feature_sets.all(|name| name.ends_with("NoUpgrade"))
}

fn is_kept_from_flux(object: &Object) -> bool {
    flux::is_marked(object, "kustomize.toolkit.fluxcd.io/prune", "disabled")
}

fn is_kept_from_helm(object: &Object) -> bool {
    object.annotations()["helm.sh/resource-policy"].text().trim().eq_ignore_ascii_case("keep")
}

fn by_helm(member: &Member) -> Fate {
    if is_kept_from_helm(member.object) || helm::is_never_upgraded(member) {
        Fate::Kept
    } else {
        Fate::Deleted(BY_HELM)
    }
}

fn pruned_by_argo_cd(set: &Set, object: &Object, owner: Option<&Owner>) -> Fate {
    if ["Prune=false", "Prune=confirm"].iter().any(|option| argocd::has_sync_option(set, object, option)) {
        return Fate::Kept;
    }
    let automated = owner.and_then(|owner| owner.spec["syncPolicy"].get("automated"));
    match automated.filter(|automated| automated["enabled"].as_bool() != Some(false)) {
        Some(automated) if automated["prune"].is_true() => Fate::Deleted(BY_ARGO_CD),
        Some(_) if owner.is_some_and(|owner| !owner.is_partial) => Fate::LeftBehind {
            why: "the Application does not prune, and stays OutOfSync",
            help: "sync once with pruning, or set `syncPolicy.automated.prune: true`",
        },
        _ => Fate::Deleted(Deletion { condition: Some("the sync prunes"), ..BY_ARGO_CD }),
    }
}

fn has_finalizer(metadata: &Node) -> bool {
    metadata["finalizers"].items().iter().any(|name| name.text().starts_with(ARGO_FINALIZER))
}

fn deleted_by_argo_cd(set: &Set, object: &Object, owner: &Owner) -> Fate {
    let is_kept = ["Delete=false", "Delete=confirm"].iter().any(|option| argocd::has_sync_option(set, object, option));
    let written = owner.object.spec();
    let is_generated = owner.object.is(kind::APPLICATION_SET);
    if is_kept || object.is_crd() || is_kept_from_helm(object) {
        Fate::Kept
    } else if has_finalizer(if is_generated { &written["template"]["metadata"] } else { owner.object.metadata() }) {
        Fate::Deleted(BY_ARGO_CD)
    } else if is_generated {
        // The controller adds the finalizer itself, unless it is told not to.
        if written["syncPolicy"]["preserveResourcesOnDeletion"].is_true() {
            Fate::Kept
        } else {
            Fate::Deleted(BY_ARGO_CD)
        }
    } else {
        Fate::LeftBehind {
            why: "the Application has no finalizer",
            help: "first give the Application the finalizer `resources-finalizer.argocd.argoproj.io`, and remove it in a later change",
        }
    }
}
