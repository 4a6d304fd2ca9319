//! A Flux Kustomization is applied in three stages. Each must pass a dry run as a whole, and is retried until it does.
//!
//! Follows `ssa/manager_apply.go` (stages), `ssa/sort.go` (order) and `kustomize/kustomize_generator.go` (which files
//! are read) in fluxcd/pkg.

use std::ptr;

use rustc_hash::FxHashSet;

use super::kind_order::WEBHOOK_KINDS;
use super::skipped::{self, never_applied};
use crate::diagnostic::{Rule, Severity};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::order::plan::{
    Advice, Behaviour, DefaultNamespace, Duplicates, MemberId, Neighbour, Order, Plan, Reordering, Sending, Step,
    UnknownKind,
};
use crate::set::Set;
use crate::set::owner::{FLUX_GROUP, Owner, Unit};

const BEHAVIOUR: Behaviour = Behaviour {
    actor: "Flux",
    retries: true,
    default_namespace: DefaultNamespace::None,
    unknown_fields: Severity::Error,
    duplicates: Duplicates::Refuse,
    advice: &FluxAdvice,
    accepts_generate_name: false,
    sending: Sending::ServerSideApply,
    is_platform_component: false,
    orders_by_file_name: false,
    placeholder: Some("${"),
};

const GROUPS: &[&str] = &[
    FLUX_GROUP,
    "source.toolkit.fluxcd.io",
    "helm.toolkit.fluxcd.io",
    "notification.toolkit.fluxcd.io",
    "image.toolkit.fluxcd.io",
    "source.extensions.fluxcd.io",
];

const STAGES: [&str; 3] = ["CRDs, Namespaces and ClusterRoles", "classes", "the rest"];

const FIRST_KINDS: [&str; 13] = [
    "ClusterRoleBinding",
    "ResourceQuota",
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "ConfigMap",
    "Secret",
    "Service",
    "LimitRange",
    "Deployment",
    "StatefulSet",
    "CronJob",
    "PodDisruptionBudget",
];

pub fn plan(set: &Set) -> Plan<'_> {
    let mut plan = Plan::new(behaviour(set));
    plan.own_groups = GROUPS;
    plan.own_namespaces.push("flux-system");
    if let Some(owner) = &set.owner {
        plan.own_namespaces.push(&owner.object.namespace);
        plan.own_namespaces.extend(owner.units.iter().flat_map(renamed_namespaces));
        plan.neighbours = neighbours(owner);
    }
    let mut members = Vec::new();
    for input in skipped::by_extension(&mut plan, &set.inputs) {
        if input.depth == 0 || input.file.source.is_rendered || !input.name().ends_with(".json") {
            members.extend(plan.add_file(input));
        } else if !input.file.objects.is_empty() {
            let message = format!("{} is never applied: Flux collects only .yaml and .yml", input.name());
            plan.diagnostics.push(never_applied(input, message).help("rename it, or list it in a kustomization.yaml"));
            plan.dropped.extend(&input.file.objects);
        }
    }
    // Flux reads the files with kustomize, which refuses what kubectl lets pass.
    for repeat in plan.diagnostics.iter_mut().filter(|diagnostic| diagnostic.rule == Rule::DuplicateKey) {
        repeat.severity = Severity::Error;
        repeat.message.push_str("; Flux refuses such a file");
    }
    let mut earlier = plan.neighbours.iter().filter(|unit| unit.order == Order::Met).flat_map(|unit| &unit.objects);
    if earlier.any(|object| object.installs_crds()) {
        plan.members.iter_mut().for_each(|member| member.unknown_kind = UnknownKind::Expected);
    }
    members.sort_by_cached_key(|&member| {
        let object = plan.object(member);
        (stage(object), kind_rank(&object.kind), &object.group, &object.kind, &object.namespace, &object.name)
    });
    let stage_of = |member: MemberId| stage(plan.object(member));
    let steps = members.chunk_by(|&a, &b| stage_of(a) == stage_of(b)).map(|members| Step {
        title: Some(STAGES[stage_of(members[0])].to_owned()),
        members: members.to_vec(),
        dry_run: true,
        ..Step::default()
    });
    plan.schedule_in_line(steps.collect());
    plan
}

/// The Kustomization that applies this one may patch it, so a field that is not written may still be set.
fn behaviour(set: &Set) -> Behaviour<'_> {
    let may_have =
        |field| set.owner.as_ref().map(|owner| owner.spec.get(field).is_some() || owner.repository.may_patch(field));
    let default_namespace = match &set.namespace {
        Some(namespace) => DefaultNamespace::Named(namespace),
        None if may_have("targetNamespace") == Some(true) => DefaultNamespace::Unknown,
        None => DefaultNamespace::None,
    };
    let placeholder = BEHAVIOUR.placeholder.filter(|_| may_have("postBuild") != Some(false));
    Behaviour { default_namespace, placeholder, ..BEHAVIOUR }
}

/// The index into [`STAGES`]. Flux takes every kind whose name ends in `Class` for a class, whatever its group.
fn stage(object: &Object) -> usize {
    if object.is_crd() || object.is_namespace() || object.is(kind::CLUSTER_ROLE) {
        0
    } else if object.kind.ends_with("Class") {
        1
    } else {
        2
    }
}

/// Flux ranks by the kind's name alone, whatever its group.
fn kind_rank(kind: &str) -> usize {
    let unlisted = FIRST_KINDS.len() + usize::from(WEBHOOK_KINDS.contains(&kind));
    FIRST_KINDS.iter().position(|first| *first == kind).unwrap_or(unlisted)
}

fn neighbours(owner: &Owner) -> Vec<Neighbour<'_>> {
    let own: &Object = &owner.object;
    let earlier = ancestors(owner, own, true);
    let is_earlier = |unit: &Unit| earlier.contains(&ptr::from_ref(&*unit.kustomization));
    // A chart that is installed earlier may make a Namespace or a CRD that the manifests do not show.
    let is_all_known =
        !owner.units.iter().filter(|unit| is_earlier(unit)).flat_map(objects_of).any(Object::installs_crds);
    let mut neighbours = Vec::new();
    for unit in &owner.units {
        let is_met = is_earlier(unit);
        let objects: Vec<_> = objects_of(unit).filter(|object| is_met || stage(object) == 0).collect();
        let waits_for_own = || ancestors(owner, &unit.kustomization, false).contains(&ptr::from_ref(own));
        let order = match is_met {
            true => Order::Met,
            false if !objects.is_empty() && is_all_known && waits_for_own() => Order::Fails,
            false => Order::Heals,
        };
        neighbours.push(Neighbour { owner: &unit.kustomization, objects, order });
    }
    neighbours
}

/// The names that a build may give to the unit's Namespaces, other than those that are written.
fn renamed_namespaces(unit: &Unit) -> impl Iterator<Item = &str> {
    let written: Vec<&Object> = objects_of(unit).filter(|object| object.is_namespace()).collect();
    let target = unit.kustomization.spec()["targetNamespace"].as_str();
    let set = unit.written.namespaces.iter().map(String::as_str).chain(target);
    set.filter(move |name| !written.is_empty() && written.iter().all(|object| object.name != *name))
}

fn objects_of(unit: &Unit) -> impl Iterator<Item = &Object> {
    unit.written.files.iter().flat_map(|file| &file.objects)
}

/// What `start` depends on, directly or not. With `parents`, also the Kustomizations that create those.
fn ancestors<'a>(owner: &'a Owner, start: &'a Object, parents: bool) -> FxHashSet<*const Object> {
    let (mut found, mut open) = (FxHashSet::default(), vec![start]);
    while let Some(from) = open.pop() {
        let named = from.spec()["dependsOn"].items().iter().filter_map(|item| owner.repository.dependency(from, item));
        let holds =
            |unit: &&Unit| parents && unit.written.files.iter().any(|file| file.source.path == from.source.path);
        let next = named.chain(owner.units.iter().filter(holds).map(|unit| &unit.kustomization)).map(|held| &**held);
        open.extend(next.filter(|object| found.insert(ptr::from_ref(*object))));
    }
    found
}

struct FluxAdvice;

impl Advice for FluxAdvice {
    fn reorder(&self, change: &Reordering) -> String {
        let (first, second) = (change.first.object, change.second.object);
        format!("move {second} to a Kustomization of its own, whose `dependsOn` names the one with {first}")
    }

    fn wait_for_operator(&self) -> &'static str {
        "move this to a Kustomization of its own, whose `dependsOn` names the operator's"
    }
}
