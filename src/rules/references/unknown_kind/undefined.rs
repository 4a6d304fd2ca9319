//! An API group for which no CRD is known. One operator that is not installed accounts for all of
//! its kinds.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::installers;
use crate::kube::manifest::OLM;
use crate::order::links::{Link, Model};
use crate::rules::group_by;
use crate::set::installations::Installation;

/// `first` is the set's first object of the group, and `links` are those that no schema accounts
/// for. The finding stays at `first` even if that is not among them, so that it does not move when
/// one of the kinds gains a schema.
pub fn finding<'a>(
    model: &Model<'a>,
    first: &Link,
    links: &[&Link<'a>],
    installed: &[Installation],
) -> Diagnostic {
    let object = model.object(first.consumer);
    let kinds = group_by(links, |link| link.need.requirement);
    let kinds = wording::list(
        kinds
            .iter()
            .map(|links| &model.object(links[0].consumer).kind),
        "or",
    );
    let message = format!("nothing here defines {kinds} ({})", object.group);
    let label = if links[0].consumer == first.consumer {
        "no CRD for this kind"
    } else {
        "the first use of the group"
    };
    let is_proven = links.iter().any(|link| model.is_proven_absent(link));
    let severity = if is_proven {
        Severity::Error
    } else {
        Severity::Warning
    };
    let diagnostic = object
        .diagnostic(Rule::UnknownKind, severity, object.kind_span(), message)
        .label(label);

    let diagnostic = match operator_of(&object.group, installed) {
        _ if model.plan.is_whole_platform
            || model
                .kinds
                .of_platform(&object.group, &object.kind)
                .is_some() =>
        {
            diagnostic.help("add the CRD: OpenShift expects these manifests to create it")
        }
        _ if object.group == OLM => diagnostic
            .help("these need OLM: pass --platform openshift, or list its CRDs as existing")
            .shared_cause(OLM),
        Some(operator) => {
            let mut diagnostic = diagnostic;
            // A script that installs an operator and then uses it waits in between.
            if model.set.may_be_scripted() && !is_proven {
                diagnostic.severity = Severity::Note;
            }
            diagnostic
                .related(operator.location.clone(), "its operator may bring the CRD")
                .help(beside_operator(model, first))
        }
        None if !is_proven
            && !model.is_cluster_described()
            && let Some(name) = installers::operator_name(&object.group) =>
        {
            diagnostic.into_prerequisite(name)
        }
        None => without_operator(model, diagnostic, &object.group),
    };
    let others = links.iter().filter(|link| link.consumer != first.consumer);
    diagnostic.related_all(others.map(|link| {
        let other = model.object(link.consumer);
        (other.at(link.need.span), format!("nor for {other}"))
    }))
}

fn without_operator(model: &Model, diagnostic: Diagnostic, group: &str) -> Diagnostic {
    let diagnostic = diagnostic.shared_cause(group);
    match model.set.position.rendered_installer(group) {
        Some(owner) => diagnostic
            .related(owner.object.at_name(), "its chart renders no such CRD")
            .help(format!("switch the CRDs on in the values of {}, or add them yourself", owner.title)),
        None => diagnostic.help("add its operator or its CRDs; or, if the cluster has them, pass the CRDs with --existing"),
    }
}

/// The chart or package whose name matches the group. Failing that, the set's only operator is a
/// fair guess.
fn operator_of<'a>(group: &str, installed: &'a [Installation]) -> Option<&'a Installation> {
    let mut operators = installed.iter().filter(|found| found.is_operator());
    let only = operators
        .next()
        .filter(|found| operators.next().is_none() && found.may_bring(group));
    installed
        .iter()
        .find(|found| found.package().brings(group))
        .or(only)
}

fn beside_operator(model: &Model, link: &Link) -> String {
    if model.plan.retries_unknown_kind(link.consumer) {
        return "if that operator installs the CRD, a retry succeeds once it is running".to_owned();
    }
    let behaviour = &model.plan.behaviour;
    let actor = behaviour.actor;
    let advice = behaviour.advice.wait_for_operator();
    format!("if that operator brings it, {actor} will not wait for it: {advice}")
}
