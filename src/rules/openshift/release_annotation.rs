//! Faults that show only against the rest of a release: clusters that get an object without what it
//! needs, and objects that run ahead of another component's CRD or Namespace.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::openshift::{Arrival, Presence};
use crate::kube::needs::When;
use crate::order::links::{Link, Model, Resolution};
use crate::order::plan::{MemberId, Obstacle};
use crate::rules::{as_one, groups, ordering_rule};
use crate::set::Applier;
use crate::set::naming::PayloadName;

/// Manifests name these profiles, but openshift/api ships no CRDs for them, so no CVO can run with one.
const DORMANT: [Obstacle; 2] = [Obstacle::Profile("hypershift"), Obstacle::Profile("single-node-developer")];

pub fn check(model: &Model) -> Vec<Diagnostic> {
    if model.set.applier != Applier::Cvo {
        return Vec::new();
    }
    // What only points at an absent object does no harm.
    let binding = || model.links().filter(|link| link.need.when <= When::Start);
    let filtered =
        groups(binding().filter_map(|link| Some((link, obstacles(model, link)?))), |(_, obstacles)| obstacles.clone());
    let early = groups(binding().filter_map(|link| Some((link, later_level(model, link)?))), |(link, level)| {
        (*level, ordering_rule(link.need.requirement))
    });
    let filtered = filtered.iter().map(|group| {
        Diagnostic::merge(group.iter().map(|(link, obstacles)| {
            let note = format!("{} lacks {} there too", model.object(link.consumer), link.need.requirement);
            (filtered_out(model, link, obstacles), note)
        }))
    });
    filtered.chain(early.iter().map(|group| too_early(model, group))).flatten().collect()
}

/// What marks the clusters that get the consumer and not the provider.
fn obstacles<'a>(model: &Model, link: &Link<'a>) -> Option<Vec<Obstacle<'a>>> {
    if let Some(gap) = &link.gap {
        return Some(gap.obstacles.clone());
    }
    let Resolution::Release(Presence { capability, .. }) = link.resolution else { return None };
    let condition = model.plan.members[link.consumer].condition.as_ref()?;
    let is_missing =
        !capability.is_empty() && !condition.capabilities.contains(&capability) && !condition.profiles.is_empty();
    is_missing.then(|| vec![Obstacle::CapabilityOff(capability)])
}

fn filtered_out(model: &Model, link: &Link, obstacles: &[Obstacle]) -> Diagnostic {
    let object = model.object(link.consumer);
    let message =
        format!("clusters with {} get {object} without {}", wording::list(obstacles, "or"), link.need.requirement);
    let is_dormant = obstacles.iter().all(|obstacle| DORMANT.contains(obstacle));
    let severity = if is_dormant { Severity::Note } else { Severity::Warning };
    let diagnostic = object.diagnostic(Rule::ReleaseAnnotation, severity, link.need.span, message).label("needed here");
    match (&link.gap, &link.resolution) {
        (Some(gap), _) => {
            diagnostic.related(gap.provider.location(), "left out there").help("give both the same annotations")
        }
        (None, Resolution::Release(Presence { capability, .. })) => {
            diagnostic.help(format!("add {capability} to its `capability.openshift.io/name` annotation, joined by `+`"))
        }
        _ => diagnostic,
    }
}

/// The run level at which another component supplies the need, if that is not below the consumer's.
fn later_level(model: &Model, link: &Link) -> Option<&'static str> {
    let Resolution::Release(Presence { arrives: Arrival::RunLevel(level), .. }) = link.resolution else { return None };
    let member = &model.plan.members[link.consumer];
    let own = PayloadName::parse(member.input.name()).map_or("50", |name| name.level);
    // What arrives at the object's own level from openshift/api is, as a rule, part of the same image.
    let is_foreign = link.need.when == When::Lookup && !member.object.group.ends_with(".openshift.io");
    let is_ahead = level > own || level == own && is_foreign;
    (link.need.when <= When::Request && is_ahead && !member.is_tombstone).then_some(level)
}

fn holds_up_operator(model: &Model, member: MemberId) -> bool {
    let (install, place) = (model.plan.install(), model.plan.install().place(member));
    install.lane(place).steps[place.step as usize..].iter().any(|step| !step.awaits.is_empty())
}

fn too_early(model: &Model, group: &[(&Link, &str)]) -> Option<Diagnostic> {
    // Monitoring that comes a little late harms nobody, unless the operator is queued behind it.
    let matters = |(link, _): &(&Link, &str)| {
        model.object(link.consumer).group != "monitoring.coreos.com" || holds_up_operator(model, link.consumer)
    };
    let severity = if group.iter().any(matters) { Severity::Warning } else { Severity::Note };
    as_one(model, group.iter().map(|&(link, level)| (link, ahead_of_level(model, link, level, severity))))
}

fn ahead_of_level(model: &Model, link: &Link, level: &str, severity: Severity) -> Diagnostic {
    let object = model.object(link.consumer);
    let message = format!(
        "{object} needs {}, which another component brings only at run level {level}: an install stalls here until a retry succeeds",
        link.need.requirement
    );
    (object.diagnostic(ordering_rule(link.need.requirement), severity, link.need.span, message).label("needed here"))
        .help(format!("move it to a file above run level {level}, such as 0000_90_<component>_…"))
}
