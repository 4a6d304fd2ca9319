//! ClusterOperator stubs: finding them, and writing the one that an operator lacks, for the help
//! and for `fix`.
//!
//! A stub is a ClusterOperator manifest in the payload. The CVO waits there until the operator has
//! filled in its status.

use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::order::applier;
use crate::order::links::Model;
use crate::order::plan::{MemberId, Plan};
use crate::set::Applier;
use crate::set::naming::{self, PayloadName};
use crate::yaml;

/// What the release build replaces by the release's version.
pub const RELEASE_VERSION: &str = "0.0.1-snapshot";

/// The set's ClusterOperator stubs.
pub fn all<'m>(model: &'m Model) -> impl Iterator<Item = MemberId> + 'm {
    model.of_kind(kind::CLUSTER_OPERATOR).map(|(id, _)| id)
}

/// The Deployments of which one is taken to report to the stub.
pub fn operators<'m>(model: &'m Model, stub: MemberId) -> &'m [MemberId] {
    let install = model.plan.install();
    &install.step(install.place(stub)).awaits
}

/// The operator of a release component that ships no stub at all. Of several workloads, one with
/// `operator` in its name is preferred, since OpenShift names its operators so.
pub fn operator_without_stub(model: &Model) -> Option<MemberId> {
    let plan = model.plan;
    let mut objects = plan
        .members
        .iter()
        .map(|member| member.object)
        .chain(plan.dropped.iter().copied());
    if model.set.applier != Applier::Cvo || objects.any(Object::is_cluster_operator) {
        return None;
    }
    // The CVO reports through ClusterVersion instead.
    let deployments = plan
        .created()
        .filter(|(_, object)| may_be_operator(object) && object.name != "cluster-version-operator");
    deployments
        .min_by_key(|(_, object)| !object.name.contains("operator"))
        .map(|(id, _)| id)
}

/// A heuristic: a DaemonSet is usually an agent on each node, so it counts only if its name says
/// otherwise.
pub fn may_be_operator(object: &Object) -> bool {
    object.is_deployment() || object.is_daemon_set() && object.name.contains("operator")
}

/// A name that sorts last in the operator's component.
pub fn file_name(plan: &Plan, operator: MemberId) -> String {
    let component = |name| PayloadName::parse(name).map(|name| (name.level, name.component));
    let own = plan.members[operator].input.name();
    let last = plan
        .inputs
        .iter()
        .map(|input| input.name())
        .filter(|name| component(name) == component(own))
        .max();
    naming::name_after("clusteroperator.yaml", last.unwrap_or(own))
        .unwrap_or_else(|| "zzz_clusteroperator.yaml".to_owned())
}

pub fn text(deployment: &Object) -> String {
    let name = yaml::string(
        deployment
            .name
            .trim_start_matches("cluster-")
            .trim_end_matches("-operator"),
    );
    let mut text = format!(
        "apiVersion: config.openshift.io/v1\nkind: ClusterOperator\nmetadata:\n  name: {name}\n"
    );
    let filters = applier::filter_annotations(deployment);
    if !filters.is_empty() {
        text += "  annotations:\n";
        text += &filters;
    }
    text += "spec: {}\nstatus:\n  versions:\n  - name: operator\n    version: 0.0.1-snapshot\n";
    if !deployment.namespace.is_empty() {
        text += "  relatedObjects:\n  - group: \"\"\n    resource: namespaces\n    name: ";
        text += &yaml::string(&deployment.namespace);
        text += "\n";
    }
    text
}
