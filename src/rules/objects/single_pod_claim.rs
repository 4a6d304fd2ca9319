//! `never-healthy`, for a Deployment that needs two Pods at once on a claim that only one may hold.
//!
//! Follows `ResolveFenceposts` in Kubernetes' `pkg/controller/deployment/util/deployment_util.go`,
//! and the scheduler's `volumerestrictions` plugin.

use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind::{DEPLOYMENT, PERSISTENT_VOLUME_CLAIM};
use crate::kube::needs::Key;
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::yaml::Node;

const SINGLE_POD: &str = "ReadWriteOncePod";

/// Of both `maxSurge` and `maxUnavailable`.
const DEFAULT_PERCENT: i64 = 25;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let deployments = model.of_kind(DEPLOYMENT);
    deployments
        .filter_map(|(member, _)| of_deployment(model, member))
        .collect()
}

fn of_deployment(model: &Model, member: MemberId) -> Option<Diagnostic> {
    let object = model.object(member);
    let spec = object.spec();
    let replicas = spec.get("replicas").map_or(Some(1), Node::as_int)?;
    let (outcome, help) = match replicas {
        2.. => (
            "never gets all its replicas",
            "run one replica, or use another access mode",
        ),
        1 if keeps_old_pod(&spec["strategy"])? => (
            "never finishes an update, since its new Pod waits for the old one to end",
            "set `strategy: {type: Recreate}`",
        ),
        _ => return None,
    };
    for volume in spec["template"]["spec"]["volumes"].items() {
        let Some(name) = volume["persistentVolumeClaim"].get("claimName") else {
            continue;
        };
        let key = Key::new(
            PERSISTENT_VOLUME_CLAIM,
            model.namespace(member),
            name.text(),
        );
        let claims = model.manifests(key);
        let modes: Option<Vec<&Node>> = claims
            .iter()
            .map(|claim| claim.object.spec()["accessModes"].items().first())
            .collect();
        if let Some(modes) = modes
            && let Some((claim, mode)) = claims.first().zip(modes.first())
            && modes.iter().all(|it| it.text() == SINGLE_POD)
        {
            let message = format!("{object} {outcome}: only one Pod may hold {key}");
            let place = model.set.position.written_place(claim.object, mode.span);
            let found = object.warning(Rule::NeverHealthy, name.span, message);
            return Some(found.related(place, "for one Pod").help(help));
        }
    }
    None
}

/// Whether an update of one replica starts the new Pod before it ends the old. None if that is not
/// known.
fn keeps_old_pod(strategy: &Node) -> Option<bool> {
    if !matches!(strategy["type"].text(), "" | "RollingUpdate") {
        return Some(false);
    }
    let surge = hundredths(&strategy["rollingUpdate"]["maxSurge"])?;
    let unavailable = hundredths(&strategy["rollingUpdate"]["maxUnavailable"])?;
    // The surge is rounded up and the other down. If both come to nothing, one Pod may be down.
    Some(surge > 0 && unavailable < 100)
}

/// A number of Pods or a percentage of one replica, in hundredths of a Pod.
fn hundredths(amount: &Node) -> Option<i64> {
    if amount.is_null() {
        return Some(DEFAULT_PERCENT);
    }
    match amount.as_int() {
        Some(pods) => pods.checked_mul(100),
        None => amount.text().strip_suffix('%')?.parse().ok(),
    }
}
