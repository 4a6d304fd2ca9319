//! OLM, installing a bundle. It puts every namespaced object into the namespace of the
//! Subscription, orders them itself, and retries.
//!
//! Follows `pkg/controller/registry/resolver/steps.go` in
//! operator-framework/operator-lifecycle-manager.

use super::{kubectl, skipped};
use crate::diagnostic::Severity;
use crate::kube::kind;
use crate::kube::manifest::OLM;
use crate::order::plan::{Behaviour, Duplicates, Plan, Sending, Step, UnknownKind};
use crate::set::Set;

pub fn plan(set: &Set) -> Plan<'_> {
    let mut plan = Plan::new(Behaviour {
        actor: "OLM",
        retries: true,
        unknown_fields: Severity::Warning,
        duplicates: Duplicates::LastWins,
        sending: Sending::Plain,
        orders_by_file_name: false,
        ..kubectl::behaviour(set)
    });
    plan.own_groups = &[OLM];
    // A catalog keeps the bundle of every release.
    plan.is_for_older_clusters = true;
    plan.replaces_conversion_services = true;
    // The folder of the ClusterServiceVersion is the bundle's manifests. `metadata/` and `tests/`
    // lie beside it.
    let csv = set
        .objects()
        .find(|object| object.is(kind::CLUSTER_SERVICE_VERSION));
    let manifests = set.inputs.iter().filter(|input| match csv {
        Some(csv) => input.path().parent() == csv.source.path.parent(),
        None => !matches!(input.folder_name(), "metadata" | "scorecard"),
    });
    let inputs = skipped::by_extension(&mut plan, manifests);
    let mut members: Vec<_> = inputs
        .into_iter()
        .flat_map(|input| plan.add_file(input))
        .collect();
    members.sort_by_key(|&member| !plan.object(member).is_crd());
    // A bundle may count on the kinds of the operators that it depends on.
    for member in &mut plan.members {
        member.unknown_kind = UnknownKind::Expected;
    }
    plan.own_namespaces = plan
        .members
        .iter()
        .map(|member| member.object.namespace.as_str())
        .collect();
    plan.schedule_in_line(vec![Step {
        title: Some("the InstallPlan".into()),
        members,
        ..Step::default()
    }]);
    plan
}
