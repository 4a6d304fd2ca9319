//! `namespace-order`, `crd-order` and `reference-order` against the rest of the release: another
//! component provides what an object needs, but only at a later run level.

use crate::diagnostic::{Diagnostic, Severity};
use crate::kube::cluster::openshift::Arrival;
use crate::kube::needs::When;
use crate::order::links::{Link, Model, Outside, Resolution};
use crate::order::plan::MemberId;
use crate::rules::{group_by, merge_consumers, ordering_rule};
use crate::set::graph::Relation;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let early = model
        .unsettled_links()
        .filter_map(|link| Some((link, later_level(model, link)?)));
    let groups = group_by(early, |(link, level)| {
        (*level, ordering_rule(link.need.requirement))
    });
    groups
        .iter()
        .filter_map(|group| report(model, group))
        .collect()
}

/// The run level at which another component provides what is needed, if that is too late for the
/// consumer.
pub fn later_level(model: &Model, link: &Link) -> Option<&'static str> {
    let Resolution::Elsewhere(relation, Outside::Component(presence)) = link.resolution else {
        return None;
    };
    let Arrival::RunLevel(level) = presence.arrives else {
        return None;
    };
    let member = &model.plan.members[link.consumer];
    // A heuristic. An operator copies the CRDs of its own `openshift.io` kinds from openshift/api
    // as its image is built. So such a CRD at the consumer's run level is most likely in the same
    // component, though not in the folder.
    let is_other_components_crd =
        link.need.when == When::Lookup && !member.object.group.ends_with(".openshift.io");
    let is_too_late =
        relation == Relation::Later || relation == Relation::Unordered && is_other_components_crd;
    if link.need.when <= When::Request && is_too_late && !member.is_tombstone {
        Some(level)
    } else {
        None
    }
}

fn report(model: &Model, group: &[(&Link, &str)]) -> Option<Diagnostic> {
    // A heuristic. Many operators ship a ServiceMonitor at the run level of its CRD. That it is
    // created a little late does no harm, unless the operator's stub is queued behind it.
    let does_harm = group.iter().any(|(link, _)| {
        model.object(link.consumer).group != "monitoring.coreos.com"
            || precedes_stub(model, link.consumer)
    });
    let severity = if does_harm {
        Severity::Warning
    } else {
        Severity::Note
    };
    merge_consumers(
        model,
        group
            .iter()
            .map(|&(link, level)| (link, finding(model, link, level, severity))),
    )
}

fn precedes_stub(model: &Model, member: MemberId) -> bool {
    let install = model.plan.install();
    let place = install.place(member);
    install.lane(place).steps[place.step as usize..]
        .iter()
        .any(|step| !step.awaits.is_empty())
}

fn finding(model: &Model, link: &Link, level: &str, severity: Severity) -> Diagnostic {
    let object = model.object(link.consumer);
    let requirement = link.need.requirement;
    let message = format!(
        "{object} needs {requirement}, which another component brings only at run level {level}: \
         an install stalls here until a retry succeeds"
    );
    (object
        .diagnostic(
            ordering_rule(requirement),
            severity,
            link.need.span,
            message,
        )
        .label("needed here"))
    .help(format!(
        "move it to a file above run level {level}, such as 0000_90_<component>_…"
    ))
}
