//! What each applier does with an object that no manifest asks for any more. What counts is the
//! object as it was installed.
//!
//! Follows `prune` and `finalizerShouldDeleteResources` in fluxcd/kustomize-controller's
//! `kustomization_controller.go`, `pruneObject` in argoproj/argo-cd's `sync_context.go` and
//! `shouldBeDeleted` in its `appcontroller.go`, and `pkg/kube/client.go` and
//! `pkg/action/resource_policy.go` in helm/helm.

use super::{argocd, flux, helm};
use crate::kube::keys::FEATURE_SET;
use crate::kube::manifest::{Object, hooks};
use crate::order::plan::Member;
use crate::owners::argocd::Application;
use crate::owners::flux::DeletionPolicy;
use crate::owners::{Owner, OwnerKind, Setting};
use crate::set::previous::{Deletion, Fate};
use crate::set::{Applier, Set};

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

const BY_HAND: &str = "delete it from the cluster yourself";

/// The member leaves the previous `set`, which goes on under `owner`. `all_leave` if no object stays.
pub fn on_leaving(set: &Set, member: &Member, owner: Option<&Owner>, all_leave: bool) -> Fate {
    let object = member.object;
    match set.applier {
        // An installer's manifests are for clusters that are yet to be made. A bundle and a library
        // of policy sources are not tied to one cluster either.
        Applier::Bootstrap | Applier::Agent | Applier::Assisted | Applier::Olm | Applier::Ztp => {
            Fate::Kept
        }
        // k3s prunes what leaves a file, and keeps what was in a file that is deleted.
        Applier::K3s => Fate::Kept,
        Applier::Sequential | Applier::Kubectl | Applier::Kustomize => Fate::LeftBehind {
            why: "`kubectl apply` deletes nothing",
            help: BY_HAND,
        },
        // A cluster with such a feature set is never upgraded.
        Applier::Cvo if is_for_preview_only(object) => Fate::Kept,
        Applier::Cvo => Fate::LeftBehind {
            why: "the CVO deletes only what a tombstone tells it to",
            help: "unless another component takes it over, ship a tombstone in its place",
        },
        Applier::Helm => by_helm(member),
        Applier::Flux if is_kept_from_flux(object) => Fate::Kept,
        Applier::Flux => pruned_by_flux(
            owner
                .and_then(Owner::kustomization)
                .map_or(Setting::Unknown, |it| it.prunes),
        ),
        Applier::ArgoCd => pruned_by_argo_cd(set, object, owner, all_leave),
    }
}

/// The owner of the previous `set` is deleted.
pub fn on_uninstall(set: &Set, member: &Member) -> Fate {
    let Some(owner) = &set.owner else {
        return Fate::Kept;
    };
    let object = member.object;
    match &owner.kind {
        OwnerKind::Kustomization(_) if is_kept_from_flux(object) => Fate::Kept,
        OwnerKind::Kustomization(kustomization) => match kustomization.deletion_policy {
            DeletionPolicy::Orphan => Fate::Kept,
            _ if kustomization.is_suspended => Fate::LeftBehind {
                why: "Flux prunes nothing for a suspended Kustomization",
                help: BY_HAND,
            },
            DeletionPolicy::Delete => Fate::Deleted(BY_FLUX),
            DeletionPolicy::MirrorPrune => pruned_by_flux(kustomization.prunes),
        },
        OwnerKind::Application(application) => deleted_by_argo_cd(set, object, application),
        OwnerKind::HelmRelease(release) if release.is_suspended => Fate::LeftBehind {
            why: "Flux does not uninstall a suspended HelmRelease",
            help: BY_HAND,
        },
        OwnerKind::HelmRelease(_) => by_helm(member),
    }
}

fn pruned_by_flux(prunes: Setting<bool>) -> Fate {
    match prunes {
        Setting::Known(true) => Fate::Deleted(BY_FLUX),
        Setting::Known(false) => Fate::LeftBehind {
            why: "the Kustomization has `prune: false`",
            help: "delete it from the cluster yourself, or set `prune: true` first",
        },
        Setting::Unknown => Fate::Deleted(Deletion {
            condition: Some("the folder's Kustomization prunes"),
            ..BY_FLUX
        }),
    }
}

fn is_for_preview_only(object: &Object) -> bool {
    let mut feature_sets = hooks::listed(object, FEATURE_SET).peekable();
    feature_sets.peek().is_some() && feature_sets.all(|name| name.ends_with("NoUpgrade"))
}

fn is_kept_from_flux(object: &Object) -> bool {
    flux::is_marked(object, "kustomize.toolkit.fluxcd.io/prune", "disabled")
}

fn by_helm(member: &Member) -> Fate {
    if helm::has_keep_policy(member.object) || helm::is_never_upgraded(member) {
        Fate::Kept
    } else {
        Fate::Deleted(BY_HELM)
    }
}

fn pruned_by_argo_cd(set: &Set, object: &Object, owner: Option<&Owner>, all_leave: bool) -> Fate {
    if ["Prune=false", "Prune=confirm"]
        .iter()
        .any(|option| argocd::has_sync_option(set, object, option))
    {
        return Fate::Kept;
    }
    let application = owner.and_then(Owner::application);
    match application.and_then(|it| it.automated_prune) {
        // Without `allowEmpty`, `autoSync` skips a sync that would prune every object.
        Some(true) if all_leave && application.is_some_and(|it| !it.allows_empty) => {
            Fate::Deleted(Deletion {
                condition: Some("the Application is synced by hand, or it has an object again"),
                ..BY_ARGO_CD
            })
        }
        Some(true) => Fate::Deleted(BY_ARGO_CD),
        Some(false) if owner.is_some_and(|owner| !owner.is_partial) => Fate::LeftBehind {
            why: "the Application does not prune, and stays OutOfSync",
            help: "sync once with pruning, or set `syncPolicy.automated.prune: true`",
        },
        _ => Fate::Deleted(Deletion {
            condition: Some("the sync prunes"),
            ..BY_ARGO_CD
        }),
    }
}

fn deleted_by_argo_cd(set: &Set, object: &Object, application: &Application) -> Fate {
    let is_kept = ["Delete=false", "Delete=confirm"]
        .iter()
        .any(|option| argocd::has_sync_option(set, object, option));
    if is_kept || object.is_crd() || helm::has_keep_policy(object) {
        Fate::Kept
    } else if application.has_finalizer {
        Fate::Deleted(BY_ARGO_CD)
    } else if let Some(generation) = application.generation {
        if generation.preserves_resources {
            Fate::Kept
        } else if generation.may_change_template {
            Fate::Deleted(BY_ARGO_CD)
        } else {
            Fate::LeftBehind {
                why: "Argo CD adds its finalizer only to a template that has no other",
                help: "first add the finalizer `resources-finalizer.argocd.argoproj.io` to the template, and remove the Application in a later change",
            }
        }
    } else {
        Fate::LeftBehind {
            why: "the Application has no finalizer",
            help: "first give the Application the finalizer `resources-finalizer.argocd.argoproj.io`, and remove it in a later change",
        }
    }
}
