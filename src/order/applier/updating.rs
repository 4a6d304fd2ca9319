//! What each applier does with an object that the cluster has already.
//!
//! Follows `shouldForceApply` and `shouldSkipApply` in fluxcd/pkg's `ssa/manager_apply.go`,
//! `applyObject` in argoproj/argo-cd's `gitops-engine/pkg/sync/sync_context.go`, and
//! `pkg/kube/client.go` in helm/helm.

use super::flux::is_marked;
use super::{argocd, helm, pruning};
use crate::kube::keys::{CREATE_ONLY, FLUX_RECONCILE, FLUX_SSA};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::needs::Key;
use crate::order::plan::{Member, MemberId, Merge, Plan, Sending, Updating, Withheld};
use crate::owners::flux::CrdPolicy;
use crate::set::previous::Fate;
use crate::set::reinstall::Reinstall;
use crate::set::{Applier, Set};

const FLUX_FORCE: &str = "kustomize.toolkit.fluxcd.io/force";

/// A chart is rendered as for its first install, so what a template makes of these is not what an
/// upgrade sends.
const DIFFERS_IN_UPGRADE: [&str; 4] = [
    ".Release.Revision",
    ".Release.IsInstall",
    ".Release.IsUpgrade",
    "lookup ",
];

/// None if the applier sends no update: it leaves `old` as it is, or always recreates the object.
pub fn updating(set: &Set, plan: &Plan, member: MemberId, old: &Object) -> Option<Updating> {
    let id = member;
    let member = &plan.members[id];
    let new = member.object;
    let sending = member.sending.unwrap_or(plan.behaviour.sending);
    if member.is_hook || member.is_tombstone || withheld(set, member).is_some() {
        return None;
    }
    let merge = if sending == Sending::ServerSideApply {
        Merge::ServerSide
    } else {
        Merge::ThreeWay
    };
    let plain = Updating {
        merge,
        is_forced: false,
        how_to_force: None,
        doubt: None,
    };
    match set.applier {
        Applier::Sequential | Applier::Kubectl | Applier::Kustomize => Some(plain),
        Applier::Bootstrap | Applier::Agent | Applier::Assisted => None,
        Applier::K3s => Some(Updating {
            doubt: Some("the deploy controller recreates it"),
            ..plain
        }),
        Applier::Olm if new.is_crd() => Some(Updating {
            merge: Merge::Replace,
            ..plain
        }),
        // What else OLM and ZTP send is not the manifest as it is written.
        Applier::Olm | Applier::Ztp => None,
        Applier::Cvo if follows_own_tombstone(plan, id) => None,
        Applier::Cvo => Some(Updating {
            merge: Merge::ChosenFields,
            doubt: old
                .spec()
                .get("ttlSecondsAfterFinished")
                .map(|_| "`ttlSecondsAfterFinished` has removed the old one by then"),
            ..plain
        }),
        Applier::Helm if is_reinstalled(set, member) => None,
        Applier::Helm => {
            let template = new.source.template().map_or("", |template| &template.text);
            if !DIFFERS_IN_UPGRADE
                .iter()
                .any(|word| template.contains(word))
            {
                Some(plain)
            } else if new.is(kind::JOB) || new.is(kind::POD) {
                // A Job or a Pod asks for the revision in order to get a new name at each upgrade.
                None
            } else {
                Some(Updating {
                    doubt: Some("its template gives an upgrade something else than an install"),
                    ..plain
                })
            }
        }
        Applier::ArgoCd => by_argo_cd(set, old, new, merge),
        Applier::Flux => by_flux(set, old, new),
    }
}

/// Whether an upgrade deletes the object before it gets to this manifest, which then recreates it.
fn follows_own_tombstone(plan: &Plan, member: MemberId) -> bool {
    let object = plan.object(member);
    let key = Key::new(object.group_kind(), &object.namespace, &object.name);
    plan.upgrade().is_some_and(|upgrade| {
        plan.tombstones_of(key, member)
            .any(|tombstone| upgrade.precedes(tombstone, member))
    })
}

/// Whether the object is deleted with its old release, and then created for the new one.
pub fn is_reinstalled(set: &Set, member: &Member) -> bool {
    Reinstall::of_set(set).is_some()
        && matches!(pruning::on_uninstall(set, member), Fate::Deleted(_))
}

/// Set where the applier leaves the live object as it is, whatever the manifest says.
pub fn withheld(set: &Set, member: &Member) -> Option<Withheld> {
    let object = member.object;
    match set.applier {
        Applier::Cvo
            if object.annotations()[CREATE_ONLY]
                .text()
                .eq_ignore_ascii_case("true") =>
        {
            Some(only_created("it is marked `create-only`"))
        }
        Applier::Flux if is_marked(object, FLUX_SSA, "IfNotPresent") => {
            Some(only_created("it is marked `IfNotPresent`"))
        }
        Applier::Helm if helm::is_never_upgraded(member) => {
            let why = "an upgrade leaves `crds/` alone";
            let Some(owner) = &set.owner else {
                let help = "apply crds/ with kubectl before the upgrade, and say so in the chart's release notes";
                return Some(Withheld {
                    why,
                    help,
                    is_created: false,
                });
            };
            let policy = owner.helm_release()?.upgrade_crds;
            let may_be_patched = policy.is_none()
                && !owner.is_built
                && set.owners.may_set(&owner.object.kind, "crds");
            if policy == Some(CrdPolicy::CreateReplace) || may_be_patched {
                return None;
            }
            let help = "set `upgrade.crds: CreateReplace` in the HelmRelease";
            Some(Withheld {
                why,
                help,
                is_created: policy == Some(CrdPolicy::Create),
            })
        }
        _ => None,
    }
}

/// For an object whose annotation has the applier create it, and never update it.
fn only_created(why: &'static str) -> Withheld {
    let help = "have the edit made in each cluster in another way, or drop that annotation";
    Withheld {
        why,
        help,
        is_created: true,
    }
}

fn by_argo_cd(set: &Set, old: &Object, new: &Object, merge: Merge) -> Option<Updating> {
    let has = |option| {
        [old, new]
            .iter()
            .any(|object| argocd::has_sync_option(set, object, option))
    };
    // Which fields a jq expression keeps from the live object cannot be told here.
    let application = set.owner.as_ref().and_then(|owner| owner.application());
    let mut ignored = application
        .iter()
        .flat_map(|application| &application.kinds_with_ignored_fields);
    if has("RespectIgnoreDifferences=true") && ignored.any(|kind| kind == "*" || *kind == *new.kind)
    {
        return None;
    }
    let merge = if has("Replace=true") {
        Merge::Replace
    } else {
        merge
    };
    let can_be_forced = match merge {
        Merge::Replace => !new.is_crd() && !new.is_namespace(),
        Merge::ServerSide => false,
        Merge::ThreeWay | Merge::ChosenFields => true,
    };
    let how_to_force =
        Some("annotate it with `argocd.argoproj.io/sync-options: Force=true,Replace=true`");
    Some(Updating {
        merge,
        is_forced: can_be_forced && has("Force=true"),
        how_to_force,
        doubt: None,
    })
}

fn by_flux(set: &Set, old: &Object, new: &Object) -> Option<Updating> {
    let either_says = |key, value| is_marked(old, key, value) || is_marked(new, key, value);
    if either_says(FLUX_RECONCILE, "disabled") || either_says(FLUX_SSA, "Ignore") {
        return None;
    }
    Some(Updating {
        merge: Merge::ServerSide,
        is_forced: either_says(FLUX_FORCE, "enabled")
            || set
                .owner
                .as_ref()
                .and_then(|owner| owner.kustomization())
                .is_some_and(|it| it.is_forced),
        how_to_force: Some("annotate it with `kustomize.toolkit.fluxcd.io/force: enabled`"),
        doubt: None,
    })
}
