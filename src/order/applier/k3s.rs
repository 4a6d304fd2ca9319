//! The folder that k3s, RKE2 or k0s deploys by itself. Each tries a file that fails again, for ever,
//! so the order of the files does not matter.
//!
//! Follows `pkg/deploy/controller.go` in k3s-io/k3s, and `pkg/applier` in k0sproject/k0s.

use std::path::Path;

use super::{kubectl, skipped};
use crate::diagnostic::Severity;
use crate::order::plan::{Behaviour, DefaultNamespace, Duplicates, Plan, Sending, Step};
use crate::set::Set;

/// How the path of each distribution's folder ends.
const FOLDERS: [&str; 3] = [
    "k3s/server/manifests",
    "rke2/server/manifests",
    "k0s/manifests",
];

/// The end of the path of the auto-deploy folder that `folder` is, or lies in.
pub fn auto_deploy_folder(folder: &Path) -> Option<&'static str> {
    FOLDERS
        .into_iter()
        .find(|end| folder.ancestors().any(|above| above.ends_with(end)))
}

pub fn plan(set: &Set) -> Plan<'_> {
    let mut plan = Plan::new(Behaviour {
        actor: "the deploy controller",
        retries: true,
        default_namespace: DefaultNamespace::Unknown,
        unknown_fields: Severity::Warning,
        duplicates: Duplicates::LastWins,
        sending: Sending::Plain,
        orders_by_file_name: false,
        placeholder: Some("%{"),
        ..kubectl::behaviour(set)
    });
    plan.own_groups = &[
        "helm.cattle.io",
        "k3s.cattle.io",
        "helm.k0sproject.io",
        "k0s.k0sproject.io",
        "autopilot.k0sproject.io",
    ];
    let mut members = Vec::new();
    for input in skipped::by_extension(&mut plan, set.inputs.iter()) {
        members.extend(plan.add_file(input));
    }
    // With the retries, that is the order in which they get through.
    members.sort_by_key(|&member| {
        let object = plan.object(member);
        !object.is_namespace() && !object.is_crd()
    });
    plan.schedule_in_line(vec![Step {
        title: Some("the auto-deploy folder".into()),
        members,
        ..Step::default()
    }]);
    plan
}
