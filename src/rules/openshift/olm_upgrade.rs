//! `update-refused`, for a Deployment within a ClusterServiceVersion. OLM updates the Deployment of
//! the version before, if that has the same name.
//!
//! Follows `CreateOrUpdateDeployment` in operator-framework/operator-lifecycle-manager's
//! `pkg/api/wrappers/deployment_install_client.go`.

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::order::links::Model;
use crate::rules::change::update_refused::explain;
use crate::set::previous::{Created, PreviousState};
use crate::validate::deployments_of_csv;
use crate::validate::update::refusals_of_replacing;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    let Some(previous) = &model.set.previous else {
        return diagnostics;
    };
    let Some(own) = previous.own() else {
        return diagnostics;
    };
    for (_, csv) in model.of_kind(kind::CLUSTER_SERVICE_VERSION) {
        if let Some(old) = predecessor(&previous.state, own, csv) {
            diagnostics.extend(refused_deployments(model, &previous.state, old, csv));
        }
    }
    diagnostics
}

/// The version that `csv` was, or that it replaces, among those of the previous set.
fn predecessor<'a>(state: &'a PreviousState, set: usize, csv: &Object) -> Option<&'a Created> {
    let mut versions: Vec<&Created> = state.objects_of(set).collect();
    versions.retain(|old| old.object.is(kind::CLUSTER_SERVICE_VERSION));
    for name in [csv.name.as_str(), csv.spec()["replaces"].text()] {
        if let Some(old) = versions.iter().find(|old| old.object.name == name) {
            return Some(old);
        }
    }
    match versions.as_slice() {
        [only] if package(&only.object) == package(csv) => Some(only),
        _ => None,
    }
}

/// `etcd`, for `etcd.v0.9.4`.
fn package(csv: &Object) -> &str {
    csv.name.split('.').next().unwrap_or_default()
}

fn refused_deployments(
    model: &Model,
    state: &PreviousState,
    old_csv: &Created,
    csv: &Object,
) -> Vec<Diagnostic> {
    let olds = deployments_of_csv(&old_csv.object);
    let mut diagnostics = Vec::new();
    for new in deployments_of_csv(csv) {
        let Some(old) = olds.iter().find(|old| old.name == new.name) else {
            continue;
        };
        let refusals = refusals_of_replacing(old, &new, model.set.target);
        let Some(refusal) = refusals
            .iter()
            .find(|it| !model.is_unknown(old, it.old.span) && !model.is_unknown(&new, it.new.span))
        else {
            continue;
        };
        // A bundle is often edited under one version until that is released.
        let (severity, unless) = if old_csv.object.name == csv.name {
            (Severity::Warning, ", unless no cluster has it yet")
        } else {
            (Severity::Error, "")
        };
        let message = format!(
            "OLM cannot upgrade {new} from {}{unless}: {}",
            old_csv.object.name,
            explain(&new, refusal)
        );
        diagnostics.push(
            csv.diagnostic(Rule::UpdateRefused, severity, refusal.new.place, message)
                .field(&refusal.field)
                .label("refused")
                .related(state.location(old_csv, refusal.old.place), "before the change")
                .help("undo the change, or give the Deployment a new name: OLM then deletes the old one"),
        );
    }
    diagnostics
}
