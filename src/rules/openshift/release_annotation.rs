//! `release-annotation`: some clusters get an object without what it needs, because the two are
//! annotated for different profiles, feature sets or capabilities. Annotations that are wrong in
//! themselves are found as the payload is loaded, in `order/applier/cvo/annotations.rs`, and are
//! reported here. Either is an error if it stops the install of a default cluster.

use rustc_hash::FxHashMap;

use super::stub;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::openshift::Presence;
use crate::kube::manifest::Object;
use crate::kube::needs::{Requirement, When};
use crate::order::applier::is_named_after_stub;
use crate::order::links::{Link, Model, Outside, Provider, ProviderOrigin, Resolution};
use crate::order::plan::{ClusterObstacle, MemberId, Order};
use crate::rules::group_by;

/// Manifests name these profiles, but openshift/api ships no CRDs for them, so no CVO can run with
/// one.
const UNUSED_PROFILES: [ClusterObstacle; 2] = [
    ClusterObstacle::Profile("hypershift"),
    ClusterObstacle::Profile("single-node-developer"),
];

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let mut diagnostics = wrong_annotations(model);
    // Only these needs keep an object from being created, or its Pods from starting.
    let required = model.links().filter(|link| link.need.when <= When::Start);
    let gaps =
        required.filter_map(|link| obstacles(model, &link).map(|obstacles| (link, obstacles)));
    let by_obstacles = group_by(gaps, |(_, obstacles)| obstacles.clone());
    for group in by_obstacles {
        diagnostics.extend(report_gaps(model, &group));
    }
    diagnostics.extend(stub::all(model).filter_map(|stub| without_operator(model, stub)));
    diagnostics
}

fn wrong_annotations(model: &Model) -> Vec<Diagnostic> {
    if model.plan.annotation_faults.is_empty() {
        return Vec::new();
    }
    let stopped = stopped_by_dropped(model);
    let mut findings = Vec::new();
    for (index, fault) in model.plan.annotation_faults.iter().enumerate() {
        let mut found = fault.finding.clone();
        if fault.keeps_out
            && let Some(&stopped) = stopped.get(&std::ptr::from_ref(fault.object))
        {
            let stopped = model.object(stopped);
            found.severity = Severity::Error;
            found = found.related(
                stopped.at_name(),
                format!("so the install stops at {stopped}"),
            );
        }
        // A finding carries one edit, so each that can be repaired stands alone.
        let alone = found.edit.as_ref().map(|_| index);
        let cause = (&fault.problem, found.severity, alone);
        findings.push((cause, found, format!("so does {}", fault.object)));
    }
    let groups = group_by(findings, |(cause, ..)| *cause).into_iter();
    groups
        .filter_map(|group| {
            Diagnostic::merge(group.into_iter().map(|(_, found, note)| (found, note)))
        })
        .collect()
}

/// For each object that no cluster gets, the first member at which a default install stops without it.
fn stopped_by_dropped(model: &Model) -> FxHashMap<*const Object, MemberId> {
    let mut stopped = FxHashMap::default();
    for link in model.links() {
        if stops_default_install(model, &link) {
            for provider in providers(model, &link) {
                let object = std::ptr::from_ref(provider.object);
                stopped.entry(object).or_insert(link.consumer);
            }
        }
    }
    for stub in stub::all(model) {
        if lacks_operator_by_default(model, stub) {
            for &object in &model.plan.dropped {
                if is_operator_of(object, model.object(stub)) {
                    stopped.entry(std::ptr::from_ref(object)).or_insert(stub);
                }
            }
        }
    }
    stopped
}

fn providers<'a>(model: &Model<'a>, link: &Link<'a>) -> Vec<Provider<'a>> {
    match link.need.requirement {
        Requirement::Kind { group, kind } => model.kinds.crds(group, kind).to_vec(),
        Requirement::Object(key) => model.providers(key).collect(),
    }
}

/// Whether a default cluster gets the consumer, and none of the manifests of what the CVO cannot get
/// past it without. Nothing else brings that either.
fn stops_default_install<'a>(model: &Model<'a>, link: &Link<'a>) -> bool {
    let is_blocking = match link.need.when {
        When::Lookup => true,
        When::Request => model.scope(link.consumer).is_some(),
        When::PodAdmission => model.plan.install().wait_for(link.consumer).is_some(),
        When::Survival | When::Start | When::Mount | When::Eventually => false,
    };
    if !is_blocking || link.is_settled() || reaches_default(model, link.consumer) != Some(true) {
        return false;
    }
    let providers = providers(model, link);
    let are_all_out = providers.iter().all(|provider| match provider.origin {
        ProviderOrigin::Member(id) => reaches_default(model, id) == Some(false),
        ProviderOrigin::Dropped => true,
        ProviderOrigin::Earlier => false,
    });
    if providers.is_empty() || !are_all_out || !model.is_left_to_set(link) {
        return false;
    }
    // Real clusters have what the platform's tables list, so the operator may create it as it runs.
    model.presence(link.need.requirement).is_none() || holds_up_operators(model, link.consumer)
}

fn holds_up_operators(model: &Model, consumer: MemberId) -> bool {
    let install = model.plan.install();
    let mut operators = model
        .plan
        .created()
        .filter(|(_, it)| stub::may_be_operator(it));
    operators.all(|(id, _)| install.before_gate(id, install.place(consumer)) == Order::Fails)
}

fn reaches_default(model: &Model, member: MemberId) -> Option<bool> {
    let condition = model.plan.members[member].condition.as_ref()?;
    condition.reaches_default_cluster()
}

fn is_operator_of(object: &Object, stub: &Object) -> bool {
    stub::may_be_operator(object) && is_named_after_stub(object, stub)
}

/// Whether a default cluster gets the stub, and no workload that could report to it.
fn lacks_operator_by_default(model: &Model, stub: MemberId) -> bool {
    let stubs: Vec<&Object> = stub::all(model).map(|id| model.object(id)).collect();
    let own = model.object(stub);
    let mut candidates = model.plan.created().filter(|(_, object)| {
        let is_of_another = stubs.iter().any(|other| is_operator_of(object, other));
        is_operator_of(object, own) || stub::may_be_operator(object) && !is_of_another
    });
    reaches_default(model, stub) == Some(true)
        && candidates.all(|(id, _)| reaches_default(model, id) == Some(false))
}

/// One finding for all the needs that go unmet in the same clusters.
fn report_gaps<'a>(
    model: &Model<'a>,
    group: &[(Link<'a>, Vec<ClusterObstacle>)],
) -> Option<Diagnostic> {
    let mut findings = Vec::new();
    for (link, obstacles) in group {
        let note = format!(
            "{} lacks {} there too",
            model.object(link.consumer),
            link.need.requirement
        );
        findings.push((filtered_out(model, link, obstacles), note));
    }
    findings.sort_by_key(|(found, _)| std::cmp::Reverse(found.severity));
    Diagnostic::merge(findings)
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

fn filtered_out<'a>(
    model: &Model<'a>,
    link: &Link<'a>,
    obstacles: &[ClusterObstacle],
) -> Diagnostic {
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
    } else if stops_default_install(model, link) {
        Severity::Error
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
    let object = model.object(stub);
    let mut operators: Vec<MemberId> = model
        .plan
        .created()
        .filter(|(_, object)| stub::may_be_operator(object))
        .map(|(id, _)| id)
        .collect();
    let is_named = |id: &MemberId| is_named_after_stub(model.object(*id), object);
    let has_named = operators.iter().any(is_named);
    if has_named {
        operators.retain(is_named);
    }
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
    let message = format!(
        "clusters with {obstacle} get {object} without its operator, so the CVO waits there for good"
    );
    let severity = if has_named && lacks_operator_by_default(model, stub) {
        Severity::Error
    } else {
        Severity::Warning
    };
    let diagnostic = object.diagnostic(
        Rule::ReleaseAnnotation,
        severity,
        object.name_span(),
        message,
    );
    Some(
        diagnostic
            .related(model.object(operators[0]).at_name(), "left out there")
            .help("give both the same annotations"),
    )
}
