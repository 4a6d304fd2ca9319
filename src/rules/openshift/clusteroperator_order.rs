//! The ClusterOperator stub, at which the CVO waits until the operator reports that it is up.

use super::stub;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::Object;
use crate::order::links::Model;
use crate::order::plan::{MemberId, Order, Schedule};
use crate::rules::advice::Move;
use crate::rules::with_cure;
use crate::set::Applier;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    if model.set.applier != Applier::Cvo {
        return Vec::new();
    }
    let stubs = || model.plan.created().filter(|(_, object)| object.is_cluster_operator());
    let misplaced = stubs().filter_map(|(id, _)| too_early(model, id));
    misplaced
        .chain(stubs().flat_map(|(_, stub)| invalid(stub)))
        .chain(stubs().filter_map(|(id, _)| without_operator(model, id)))
        .chain(missing(model))
        .collect()
}

fn missing(model: &Model) -> Option<Diagnostic> {
    let operator = stub::operator_without_stub(model).filter(|_| !model.is_in_broken_document("ClusterOperator"))?;
    let object = model.object(operator);
    let message = format!("{object} has no ClusterOperator stub, so installs and upgrades do not wait for it");
    let (file, text) = (stub::file_name(model.plan, operator), stub::text(object));
    let help = format!("add this as {file}, and have the operator report its status to it:\n{}", text.trim_end());
    Some(
        object
            .error(Rule::ClusterOperatorMissing, object.name_span(), message)
            .label("nothing waits for this operator")
            .help(help),
    )
}

fn too_early(model: &Model, stub: MemberId) -> Option<Diagnostic> {
    let (object, install) = (model.object(stub), model.plan.install());
    let awaited = &install.step(install.place(stub)).awaits;
    let is_behind =
        |schedule: &Schedule, operator| schedule.before_gate(operator, schedule.place(stub)) == Order::Fails;
    let operator =
        *awaited.iter().rfind(|&&operator| model.plan.schedules().any(|schedule| is_behind(schedule, operator)))?;
    // Any one of several Deployments may be the one that reports.
    let meets = |other: &&MemberId| model.plan.coexist(**other, operator);
    let is_only_hope = awaited.iter().filter(meets).all(|&other| is_behind(install, other));
    let (severity, outcome) = match (is_behind(install, operator), is_only_hope) {
        (true, true) => (Severity::Error, "the CVO waits there for good"),
        (true, false) => (Severity::Warning, "if that is what reports to it, the CVO waits there for good"),
        (false, _) => (Severity::Warning, "an install heals, but every upgrade waits there for good"),
    };
    let deployment = model.object(operator);
    let diagnostic = object.diagnostic(
        Rule::ClusterOperatorOrder,
        severity,
        object.name_span(),
        format!("{object} comes before {deployment}: {outcome}"),
    );
    let diagnostic = diagnostic.label("waits for the operator").related(deployment.at_name(), "never reached");
    Some(with_cure(model, diagnostic, operator, stub, Move::Second))
}

/// Clusters that get the stub and none of the Deployments that could report to it.
fn without_operator(model: &Model, stub: MemberId) -> Option<Diagnostic> {
    let members = &model.plan.members;
    let operators: Vec<MemberId> =
        model.plan.created().filter(|(_, object)| stub::may_be_operator(object)).map(|(id, _)| id).collect();
    // With a hosted control plane, the operator runs outside the cluster.
    let variants = members[stub]
        .condition
        .as_ref()?
        .variants()
        .into_iter()
        .filter(|variant| variant.profile.is_none_or(|profile| profile.starts_with("self-managed")));
    let obstacles = |variant| {
        operators.iter().map(|&id| members[id].condition.as_ref()?.obstacle(&variant)).collect::<Option<Vec<_>>>()
    };
    let obstacle = variants.filter_map(obstacles).find_map(|obstacles| obstacles.into_iter().next())?;
    let object = model.object(stub);
    let message =
        format!("clusters with {obstacle} get {object} without its operator, so the CVO waits there for good");
    let diagnostic = object.warning(Rule::ReleaseAnnotation, object.name_span(), message);
    Some(
        diagnostic
            .related(model.object(operators[0]).at_name(), "left out there")
            .help("give both the same annotations"),
    )
}

fn invalid(stub: &Object) -> Vec<Diagnostic> {
    let status = &stub.root["status"];
    let versions = status["versions"].items();
    if versions.is_empty() {
        let span =
            status.entry("versions").or(stub.root.entry("status")).map_or(stub.name_span(), |entry| entry.key_span);
        let message = format!("{stub} lists no `status.versions`, which the CVO refuses in every mode");
        let help = "add:\nstatus:\n  versions:\n  - name: operator\n    version: 0.0.1-snapshot";
        return vec![stub.error(Rule::ClusterOperatorInvalid, span, message).help(help)];
    }
    let fixed = versions.iter().find(|entry| entry["name"].text() == "operator").map(|entry| &entry["version"]);
    let fixed = fixed
        .filter(|version| version.as_str().is_some_and(|text| text.starts_with("0.0.1") && text != "0.0.1-snapshot"));
    let report = |version: &crate::yaml::Node| {
        let message = format!(
            "the operator version of {stub} is not replaced by the release's, so an upgrade cannot tell old from new"
        );
        stub.warning(Rule::ClusterOperatorInvalid, version.span, message).help("write exactly `0.0.1-snapshot`")
    };
    fixed.map(report).into_iter().collect()
}
