//! `release-annotation`: some clusters get an object without what it needs, because the two are
//! annotated for different profiles, feature sets or capabilities. Annotations that are wrong in
//! themselves are found as the payload is loaded, in `order/applier/cvo/annotations.rs`.

use super::stub;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::openshift::Presence;
use crate::kube::needs::When;
use crate::order::links::{Link, Model, Outside, Resolution};
use crate::order::plan::{ClusterObstacle, MemberId};
use crate::rules::group_by;

/// Manifests name these profiles, but openshift/api ships no CRDs for them, so no CVO can run with
/// one.
const UNUSED_PROFILES: [ClusterObstacle; 2] = [
    ClusterObstacle::Profile("hypershift"),
    ClusterObstacle::Profile("single-node-developer"),
];

pub fn check(model: &Model) -> Vec<Diagnostic> {
    // Only these needs keep an object from being created, or its Pods from starting.
    let required = model.links().filter(|link| link.need.when <= When::Start);
    let gaps =
        required.filter_map(|link| obstacles(model, &link).map(|obstacles| (link, obstacles)));
    let by_obstacles = group_by(gaps, |(_, obstacles)| obstacles.clone());
    let gaps = by_obstacles
        .iter()
        .filter_map(|group| report_gaps(model, group));
    gaps.chain(stub::all(model).filter_map(|stub| without_operator(model, stub)))
        .collect()
}

/// One finding for all the needs that go unmet in the same clusters.
fn report_gaps(model: &Model, group: &[(Link, Vec<ClusterObstacle>)]) -> Option<Diagnostic> {
    Diagnostic::merge(group.iter().map(|(link, obstacles)| {
        let note = format!(
            "{} lacks {} there too",
            model.object(link.consumer),
            link.need.requirement
        );
        (filtered_out(model, link, obstacles), note)
    }))
}

/// The settings under which a cluster gets the consumer but not the provider. None if there is no
/// such cluster.
fn obstacles<'a>(model: &Model, link: &Link<'a>) -> Option<Vec<ClusterObstacle<'a>>> {
    if let Some(gap) = &link.gap {
        return Some(gap.obstacles.clone());
    }
    let Resolution::Elsewhere(_, Outside::Component(Presence { capability, .. })) = link.resolution
    else {
        return None;
    };
    let condition = model.plan.members[link.consumer].condition.as_ref()?;
    let is_missing = !capability.is_empty()
        && !condition.capabilities.contains(&capability)
        && !condition.profiles.is_empty();
    if is_missing {
        Some(vec![ClusterObstacle::CapabilityOff(capability)])
    } else {
        None
    }
}

fn filtered_out(model: &Model, link: &Link, obstacles: &[ClusterObstacle]) -> Diagnostic {
    let object = model.object(link.consumer);
    let message = format!(
        "clusters with {} get {object} without {}",
        wording::list(obstacles, "or"),
        link.need.requirement
    );
    let is_hypothetical = obstacles
        .iter()
        .all(|obstacle| UNUSED_PROFILES.contains(obstacle));
    let severity = if is_hypothetical {
        Severity::Note
    } else {
        Severity::Warning
    };
    let diagnostic = object
        .diagnostic(Rule::ReleaseAnnotation, severity, link.need.span, message)
        .label("needed here");
    match (&link.gap, &link.resolution) {
        (Some(gap), _) => diagnostic
            .related(gap.provider.location(), "left out there")
            .help("give both the same annotations"),
        (None, Resolution::Elsewhere(_, Outside::Component(Presence { capability, .. }))) => {
            diagnostic.help(format!(
                "add {capability} to its `capability.openshift.io/name` annotation, joined by `+`"
            ))
        }
        _ => diagnostic,
    }
}

/// Reports a stub that some cluster gets without any of the workloads that could report to it.
fn without_operator(model: &Model, stub: MemberId) -> Option<Diagnostic> {
    let members = &model.plan.members;
    let operators: Vec<MemberId> = model
        .plan
        .created()
        .filter(|(_, object)| stub::may_be_operator(object))
        .map(|(id, _)| id)
        .collect();
    // Under the other profiles the control plane is hosted, and the operator may run there instead
    // of in the cluster.
    let mut variants = members[stub]
        .condition
        .as_ref()?
        .variants()
        .into_iter()
        .filter(|variant| {
            variant
                .profile
                .is_none_or(|profile| profile.starts_with("self-managed"))
        });
    let obstacle = variants.find_map(|variant| {
        // None if this variant gets any of the operators.
        let obstacles: Option<Vec<_>> = operators
            .iter()
            .map(|&id| members[id].condition.as_ref()?.obstacle(&variant))
            .collect();
        obstacles?.into_iter().next()
    })?;
    let object = model.object(stub);
    let message = format!(
        "clusters with {obstacle} get {object} without its operator, so the CVO waits there for good"
    );
    let diagnostic = object.warning(Rule::ReleaseAnnotation, object.name_span(), message);
    Some(
        diagnostic
            .related(model.object(operators[0]).at_name(), "left out there")
            .help("give both the same annotations"),
    )
}
