//! A Flux Kustomization is applied in three stages. Each must pass a dry run as a whole, and is
//! retried until it does.
//!
//! Follows `ssa/manager_apply.go` (stages), `ssa/sort.go` (order) and
//! `kustomize/kustomize_generator.go` (which files are read) in fluxcd/pkg, and
//! `internal/controller/kustomization_controller.go` in fluxcd/kustomize-controller.

use super::kind_order::WEBHOOK_KINDS;
use super::skipped::{self, never_applied};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::keys::{FLUX_RECONCILE, FLUX_SSA};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::order::plan::{
    Advice, Behaviour, DefaultNamespace, Duplicates, Member, MemberId, Plan, Reordering, Sending,
    Step,
};
use crate::owners::Setting;
use crate::owners::flux::{FLUX_GROUP, FluxKustomization};
use crate::set::{Input, Set};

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
    awaits_crds: true,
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
    }
    let mut members = Vec::new();
    for input in skipped::by_extension(&mut plan, set.inputs.iter()) {
        if input.depth == 0 || input.file.source.is_rendered || !input.name().ends_with(".json") {
            plan.read(input);
            members.extend(
                input
                    .file
                    .objects
                    .iter()
                    .filter_map(|object| add_member(&mut plan, set, object, input)),
            );
        } else if !input.file.objects.is_empty() {
            let message = format!(
                "{} is never applied: Flux collects only .yaml and .yml",
                input.name()
            );
            plan.diagnostics.push(
                never_applied(input, message).help("rename it, or list it in a kustomization.yaml"),
            );
            plan.dropped.extend(&input.file.objects);
        }
    }
    // Flux reads the files with kustomize, which refuses what kubectl lets pass.
    for repeat in plan
        .diagnostics
        .iter_mut()
        .filter(|diagnostic| diagnostic.rule == Rule::DuplicateKey)
    {
        repeat.severity = Severity::Error;
        repeat.message.push_str("; Flux refuses such a file");
    }
    members.sort_by_cached_key(|&member| {
        let object = plan.object(member);
        (
            stage(object),
            kind_rank(&object.kind),
            &object.group,
            &object.kind,
            &object.namespace,
            &object.name,
        )
    });
    let mut steps = Vec::new();
    for members in members.chunk_by(|&a, &b| stage(plan.object(a)) == stage(plan.object(b))) {
        let title = Some(STAGES[stage(plan.object(members[0]))].into());
        steps.push(Step {
            title,
            members: members.to_vec(),
            dry_run: true,
            ..Step::default()
        });
    }
    plan.schedule_in_line(steps);
    plan
}

fn add_member<'a>(
    plan: &mut Plan<'a>,
    set: &Set,
    object: &'a Object,
    input: &'a Input,
) -> Option<MemberId> {
    if is_never_sent(object) {
        plan.dropped.push(object);
        return None;
    }
    plan.diagnostics.extend(left_encrypted(set, object));
    Some(plan.add(Member {
        loses_unknown_fields: has_go_type(object),
        ..Member::new(object, input)
    }))
}

/// Flux takes its switches from labels and annotations alike.
pub(super) fn is_marked(object: &Object, key: &str, value: &str) -> bool {
    [object.labels(), object.annotations()]
        .iter()
        .any(|marks| marks[key].text().eq_ignore_ascii_case(value))
}

/// Whether the author has asked Flux, or the kustomize within it, to leave the object out.
fn is_never_sent(object: &Object) -> bool {
    let local = object
        .annotations()
        .get("config.kubernetes.io/local-config");
    is_marked(object, FLUX_SSA, "Ignore")
        || is_marked(object, FLUX_RECONCILE, "disabled")
        || local.is_some_and(|value| value.text() != "false")
}

/// True if Flux reads the object into client-go's type for it and serialises it again, as
/// `ssa/normalize` does. client-go has no type for a CRD or an APIService, and Flux exempts Roles
/// and ClusterRoles.
fn has_go_type(object: &Object) -> bool {
    !object.built_in_versions.is_empty()
        && !matches!(
            object.group_kind(),
            kind::CRD | kind::API_SERVICE | kind::ROLE | kind::CLUSTER_ROLE
        )
}

fn left_encrypted(set: &Set, object: &Object) -> Option<Diagnostic> {
    let sops = object.root.entry("sops")?;
    if !object.is_signed_by_sops() {
        return None;
    }
    let owner = set
        .owner
        .as_ref()
        .filter(|owner| owner.kustomization().is_some_and(|it| !it.decrypts))?;
    if object.annotations()["kustomize.toolkit.fluxcd.io/decrypt"]
        .text()
        .eq_ignore_ascii_case("disabled")
    {
        return None;
    }
    // Other kinds may have a `sops` field for their own operator to read, as a SopsSecret does.
    let severity = match object.group_kind() {
        kind::SECRET => Severity::Error,
        _ if has_go_type(object) => Severity::Warning,
        _ => return None,
    };
    let message = format!(
        "{object} is encrypted with SOPS, and {} has no `decryption`: Flux refuses it, or stores it encrypted",
        *owner.object
    );
    Some(
        (object.diagnostic(Rule::InvalidManifest, severity, sops.key_span, message))
            .related(owner.object.at_name(), "this applies it")
            .help("add `decryption: {provider: sops, secretRef: {name: ...}}` to the Kustomization's spec"),
    )
}

fn behaviour(set: &Set) -> Behaviour<'_> {
    let owner = set.owner.as_deref();
    let default_namespace = match (
        &set.namespace,
        owner.and_then(|owner| owner.namespace.as_ref()),
    ) {
        (Some(namespace), _) | (None, Some(Setting::Known(namespace))) => {
            DefaultNamespace::Named(namespace)
        }
        (None, Some(Setting::Unknown)) => DefaultNamespace::Unknown,
        (None, None) => DefaultNamespace::None,
    };
    let may_substitute = owner
        .and_then(|owner| owner.kustomization())
        .is_none_or(FluxKustomization::may_substitute);
    let placeholder = if may_substitute {
        BEHAVIOUR.placeholder
    } else {
        None
    };
    Behaviour {
        default_namespace,
        placeholder,
        ..BEHAVIOUR
    }
}

/// The index into [`STAGES`]. Flux takes every kind whose name ends in `Class` for a class,
/// whatever its group.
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
    FIRST_KINDS
        .iter()
        .position(|first| *first == kind)
        .unwrap_or(unlisted)
}

struct FluxAdvice;

impl Advice for FluxAdvice {
    fn reorder(&self, change: &Reordering) -> String {
        let (first, second) = (change.first.object, change.second.object);
        format!(
            "move {second} to a Kustomization of its own, whose `dependsOn` names the one with {first}"
        )
    }

    fn wait_for_operator(&self) -> &'static str {
        "move this to a Kustomization of its own, whose `dependsOn` names the operator's"
    }
}
