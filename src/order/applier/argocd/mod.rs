//! An Argo CD sync: a dry run of everything, then wave after wave, each awaited until it is
//! healthy.
//!
//! Follows, in argoproj/argo-cd, `gitops-engine/pkg/sync/sync_tasks.go` (order),
//! `gitops-engine/pkg/sync/sync_context.go` (the dry run and the waits) and
//! `reposerver/repository/repository.go` (which files are read).

mod health;

use rustc_hash::FxHashMap;

pub use health::{HealthCheck, Unhealthy};

use super::kind_order::KINDS;
use super::skipped::{self, never_applied};
use crate::base::wording;
use crate::diagnostic::{Rule, Severity};
use crate::kube::kind;
use crate::kube::manifest::hooks::{self, ARGO_HOOK, PHASES, WAVE};
use crate::kube::manifest::{Content, File, Object};
use crate::kube::needs::Key;
use crate::order::plan::{
    Absence, Advice, Behaviour, DefaultNamespace, Duplicates, Member, MemberId, Plan, Reordering,
    Sending, Step, UnknownKind,
};
use crate::owners::argocd::{CREATE_NAMESPACE, includes, recurses, uses_plugin};
use crate::set::installations::{self, ChartSources};
use crate::set::{Input, Set};

const BEHAVIOUR: Behaviour = Behaviour {
    actor: "Argo CD",
    retries: true,
    default_namespace: DefaultNamespace::Unknown,
    unknown_fields: Severity::Warning,
    duplicates: Duplicates::LastWins,
    advice: &ArgoCdAdvice,
    // Argo CD accepts it only on a hook. `add_member` reports the other objects.
    accepts_generate_name: true,
    sending: Sending::ClientSideApply,
    is_platform_component: false,
    awaits_crds: false,
    orders_by_file_name: false,
    placeholder: None,
};

const SERVER_SIDE: &str = "ServerSideApply=true";
const REPLACE: &str = "Replace=true";

/// The index of a phase, and a wave.
type SyncWave = (usize, i64);

pub fn plan(set: &Set) -> Plan<'_> {
    let owner = set.owner.as_deref();
    let namespace = set
        .namespace
        .as_deref()
        .or_else(|| owner?.known_namespace());
    let has_plugin = owner.is_some_and(|owner| owner.pointers.iter().any(uses_plugin));
    let default_namespace = match (namespace, owner) {
        (Some(namespace), _) => DefaultNamespace::Named(namespace),
        // Argo CD supplies no namespace where the Application has none, but a plugin may.
        (None, Some(owner)) if owner.namespace.is_none() && !has_plugin => DefaultNamespace::None,
        (None, _) => DefaultNamespace::Unknown,
    };
    // Plugins such as argocd-vault-plugin replace `<placeholder>` with a secret.
    let placeholder = if has_plugin { Some("<") } else { None };
    let mut plan = Plan::new(Behaviour {
        default_namespace,
        placeholder,
        ..BEHAVIOUR
    });
    plan.own_groups = &["argoproj.io"];
    plan.find_absence = Some(absence);
    if let Some(namespace) = namespace
        && application_has(set, CREATE_NAMESPACE)
    {
        plan.own_namespaces.push(namespace);
    }
    plan.own_namespaces
        .extend(owner.map(|owner| owner.object.namespace.as_str()));

    let mut inputs = Vec::new();
    for source in set
        .inputs
        .chunk_by(|one, next| one.argument == next.argument)
    {
        if set.is_plain(&source[0]) {
            inputs.extend(directory(&mut plan, set, source));
        } else {
            inputs.extend(source);
        }
    }
    let last_sources = last_sources(set, &inputs, namespace);
    let mut tasks = Vec::new();
    for input in inputs {
        plan.read(input);
        for object in &input.file.objects {
            if last_sources
                .get(&key_of(object, namespace))
                .is_some_and(|&last| last > input.argument)
            {
                plan.dropped.push(object);
            } else {
                tasks.extend(add_member(&mut plan, set, object, input));
            }
        }
    }
    tasks.sort_by_cached_key(|&(wave, member)| {
        let object = plan.object(member);
        // Argo CD ranks by the kind's name alone, whatever its group.
        (
            wave,
            KINDS
                .iter()
                .position(|kind| *kind == object.kind)
                .unwrap_or(KINDS.len()),
            &object.name,
        )
    });
    let tasks = move_providers_up(&plan, &tasks, defined_namespace, |object| {
        ("", namespace_of(object, namespace))
    });
    let tasks = move_providers_up(&plan, &tasks, defined_kind, |object| {
        (&object.group, &object.kind)
    });
    fail_resources_before_operators(&mut plan, &tasks);
    let steps = tasks
        .chunk_by(|(a, _), (b, _)| a == b)
        .map(|tasks| step(&plan, tasks))
        .collect();
    plan.schedule_in_line(steps);
    plan
}

/// For each object of an Application with several sources, the last source that has it. That one
/// overrides the others.
fn last_sources<'a>(
    set: &Set,
    inputs: &[&'a Input],
    namespace: Option<&'a str>,
) -> FxHashMap<Key<'a>, usize> {
    let mut last = FxHashMap::default();
    if set
        .owner
        .as_ref()
        .is_some_and(|owner| owner.parts.len() > 1)
    {
        for input in inputs {
            for object in input
                .file
                .objects
                .iter()
                .filter(|object| !object.name.is_empty())
            {
                last.insert(key_of(object, namespace), input.argument);
            }
        }
    }
    last
}

fn key_of<'a>(object: &'a Object, default_namespace: Option<&'a str>) -> Key<'a> {
    Key::new(
        object.group_kind(),
        namespace_of(object, default_namespace),
        &object.name,
    )
}

pub fn application_has(set: &Set, option: &str) -> bool {
    let application = set.owner.as_ref().and_then(|owner| owner.application());
    application.is_some_and(|application| application.sync_option(option).is_some())
}

/// Whether a sync option holds for the object. Its own annotation overrides the Application's
/// setting.
pub(super) fn has_sync_option(set: &Set, object: &Object, option: &str) -> bool {
    let mut is_turned_off = false;
    for item in hooks::listed(object, "argocd.argoproj.io/sync-options") {
        if item == option {
            return true;
        }
        is_turned_off |= item
            .strip_suffix("false")
            .is_some_and(|name| option.strip_suffix("true") == Some(name));
    }
    application_has(set, option) && !is_turned_off
}

/// The files that a directory source reads. If the Application is not in sight, the source is
/// assumed to recurse.
fn directory<'a>(plan: &mut Plan<'a>, set: &'a Set, source: &'a [Input]) -> Vec<&'a Input> {
    let mut inputs: Vec<&Input> = source.iter().collect();
    if let (Some(owner), Some(part)) = (&set.owner, set.part_of(&source[0])) {
        inputs.retain(|input| includes(&part.pointer, &input.below()));
        if !recurses(&part.pointer) {
            let deeper = inputs.extract_if(.., |input| input.depth > 1);
            let deeper = deeper.filter(|input| {
                !part
                    .delegated
                    .iter()
                    .any(|folder| input.path().starts_with(folder))
            });
            skipped::too_deep(
                plan,
                deeper,
                &format!("set `directory.recurse: true` in {}", *owner.object),
            );
        }
    }
    inputs.retain(|input| {
        !input
            .file
            .source
            .text
            .contains("+argocd:skip-file-rendering")
    });
    let mut inputs = skipped::by_extension(plan, inputs);
    inputs.retain(|input| {
        if !is_taken_for_other_yaml(&input.file) {
            return true;
        }
        let text = &input.file.source.text;
        if text.contains("metadata:") && (text.contains("kind:") || text.contains("apiVersion:")) {
            let message = format!(
                "{} is never applied: Argo CD takes it for some other YAML",
                input.name()
            );
            plan.diagnostics
                .push(never_applied(input, message).help("give it an `apiVersion` and a `kind`"));
        }
        false
    });
    inputs
}

/// Argo CD ignores a file that does not start with an object, unless its text has all three keys of
/// a manifest.
fn is_taken_for_other_yaml(file: &File) -> bool {
    let text = &file.source.text;
    let first = file
        .documents
        .iter()
        .find(|document| document.content != Content::Empty);
    first.is_some_and(|first| matches!(first.content, Content::Foreign | Content::Broken))
        && !text.is_empty()
        && !["apiVersion:", "kind:", "metadata:"]
            .iter()
            .all(|key| text.contains(key))
        && !["\"apiVersion\"", "\"kind\"", "\"metadata\""]
            .iter()
            .all(|key| text.contains(key))
}

fn add_member<'a>(
    plan: &mut Plan<'a>,
    set: &Set,
    object: &'a Object,
    input: &'a Input,
) -> Option<(SyncWave, MemberId)> {
    let Some(phase) = hooks::phase(object) else {
        if let Some(name) = hooks::listed(object, ARGO_HOOK)
            .next()
            .filter(|name| *name != "Skip")
        {
            let message = format!("{object} is never applied: Argo CD has no hook `{name}`");
            let help = wording::nearest(name, PHASES).map_or_else(
                || format!("use {}", wording::list(PHASES, "or")),
                wording::did_you_mean,
            );
            let span = object.annotations()[ARGO_HOOK].span;
            plan.diagnostics
                .push(object.warning(Rule::NeverApplied, span, message).help(help));
        }
        plan.dropped.push(object);
        return None;
    };
    plan.diagnostics
        .extend(hooks::not_an_integer(object, WAVE, "Argo CD"));
    let is_hook = hooks::is_argo_hook(object);
    if let Some(prefix) = object.metadata().get("generateName")
        && object.name.is_empty()
        && !is_hook
        && !has_sync_option(set, object, REPLACE)
    {
        let message =
            format!("this {object} has no name, and Argo CD generates one only for a hook");
        let help = format!("set `metadata.name`, or annotate it with `{ARGO_HOOK}: Sync`");
        plan.diagnostics.push(
            object
                .error(Rule::InvalidManifest, prefix.span, message)
                .help(help),
        );
    }
    let is_expected = has_sync_option(set, object, "SkipDryRunOnMissingResource=true");
    let unknown_kind = if is_expected {
        UnknownKind::Expected
    } else {
        UnknownKind::FailsAtOnce
    };
    let wave = (
        PHASES.iter().position(|known| *known == phase)?,
        hooks::wave(object),
    );
    let options = [
        (REPLACE, Sending::Plain),
        (SERVER_SIDE, Sending::ServerSideApply),
    ];
    let sending = options
        .into_iter()
        .find(|(option, _)| has_sync_option(set, object, option))
        .map(|(_, sending)| sending);
    Some((
        wave,
        plan.add(Member {
            is_hook,
            unknown_kind,
            sending,
            ..Member::new(object, input)
        }),
    ))
}

fn namespace_of<'a>(object: &'a Object, default: Option<&'a str>) -> &'a str {
    if object.namespace.is_empty() && !object.is_crd() {
        default.unwrap_or_default()
    } else {
        &object.namespace
    }
}

fn defined_kind(object: &Object) -> Option<(&str, &str)> {
    if object.is_crd() {
        Some(object.defined_kind())
    } else {
        None
    }
}

/// The name of a Namespace, after an empty group so that it has the shape of [`defined_kind`].
fn defined_namespace(object: &Object) -> Option<(&str, &str)> {
    if object.is_namespace() {
        Some(("", &object.name))
    } else {
        None
    }
}

/// Moves each provider that follows its first user to just before that user, and into its wave.
fn move_providers_up<'a>(
    plan: &Plan<'a>,
    tasks: &[(SyncWave, MemberId)],
    provides: impl Fn(&'a Object) -> Option<(&'a str, &'a str)>,
    uses: impl Fn(&'a Object) -> (&'a str, &'a str),
) -> Vec<(SyncWave, MemberId)> {
    let mut first_users = FxHashMap::default();
    let mut moved = Vec::new();
    for (place, &(_, member)) in tasks.iter().enumerate() {
        let object = plan.object(member);
        let user = provides(object).and_then(|requirement| first_users.get(&requirement).copied());
        if provides(object).is_none() {
            first_users.entry(uses(object)).or_insert(place);
        }
        moved.push((user.unwrap_or(place), user.is_none(), member));
    }
    moved.sort_by_key(|&(place, stays, _)| (place, stays));
    moved
        .into_iter()
        .map(|(place, _, member)| (tasks[place].0, member))
        .collect()
}

/// A resource in a wave before its operator can never get its CRD, since the sync does not move on
/// until the resource is applied. Skipping its dry run does not help.
fn fail_resources_before_operators(plan: &mut Plan, tasks: &[(SyncWave, MemberId)]) {
    let sources = ChartSources::new(tasks.iter().map(|&(_, member)| plan.object(member)));
    let mut installed = Vec::new();
    for &(wave, member) in tasks {
        for found in installations::by_object(plan.object(member), &sources) {
            installed.push((wave, found));
        }
    }
    let mut operator_waves = FxHashMap::default();
    for &(wave, member) in tasks {
        let group = plan.object(member).group.as_str();
        let operator_wave = operator_waves.entry(group).or_insert_with(|| {
            installed
                .iter()
                .find(|(_, found)| found.may_bring(group))
                .map(|(wave, _)| *wave)
        });
        if operator_wave.is_some_and(|operator| wave < operator) {
            plan.members[member].unknown_kind = UnknownKind::FailsAtOnce;
        }
    }
}

fn step(plan: &Plan, tasks: &[(SyncWave, MemberId)]) -> Step {
    let (phase, wave) = tasks[0].0;
    let members: Vec<MemberId> = tasks.iter().map(|&(_, member)| member).collect();
    let awaits = members
        .iter()
        .copied()
        .filter(|&member| health::is_awaited(plan.object(member)))
        .collect();
    Step {
        title: Some(format!("{}, wave {wave}", PHASES[phase]).into()),
        members,
        awaits,
        ..Step::default()
    }
}

/// A hook with `HookSucceeded` is deleted when the sync ends, and what Argo CD manages before its
/// PostDelete hooks run.
fn absence<'a>(copies: &[&Member<'a>], consumer: &Member<'a>) -> Option<Absence<'a>> {
    let object = copies.first()?.object;
    let (span, reason, help) = if hooks::phase(consumer.object) == Some("PostDelete") {
        if copies
            .iter()
            .any(|copy| copy.is_hook || copy.object.is_namespace())
        {
            return None;
        }
        let help = "make it a PostDelete hook too, in an earlier wave";
        (
            object.name_span(),
            "Argo CD deletes before it runs the PostDelete hooks",
            help,
        )
    } else {
        let is_short_lived = consumer.is_hook || consumer.object.is(kind::JOB);
        if is_short_lived
            || !copies
                .iter()
                .all(|copy| copy.is_hook && hooks::argo_deletes_on_success(copy.object).is_some())
        {
            return None;
        }
        let policy = hooks::argo_deletes_on_success(object)?;
        let help = "drop that deletion policy, or make it an ordinary object in an earlier wave";
        (
            policy.span,
            "Argo CD deletes when the sync ends, so that no new Pod starts",
            help,
        )
    };
    Some(Absence {
        object,
        span,
        reason: reason.to_owned(),
        help: help.to_owned(),
        severity: Severity::Warning,
    })
}

struct ArgoCdAdvice;

impl Advice for ArgoCdAdvice {
    fn reorder(&self, change: &Reordering) -> String {
        let (first, second) = (change.first.object, change.second.object);
        let wave = format!("`{WAVE}: \"{}\"`", hooks::wave(second).saturating_sub(1));
        match hooks::phase(second) {
            Some(phase) if hooks::phase(first) != Some(phase) && phase != "Sync" => {
                format!(
                    "annotate {first} with `{ARGO_HOOK}: {phase}` and {wave}, or run {second} in a later phase"
                )
            }
            phase if hooks::phase(first) != phase => {
                format!("drop the hook from {first}, and annotate it with {wave}")
            }
            _ => format!("annotate {first} with {wave}, or move {second} to a later wave"),
        }
    }

    fn wait_for_operator(&self) -> &'static str {
        "put this in a later wave, with `argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true`"
    }
}
