//! `helm install` creates `crds/`, looks up the kind of every object that is not a hook, runs the
//! pre-install hooks, creates the objects in order of kind, and runs the post-install hooks. The
//! plan puts the hooks of later events, such as an upgrade, after those.
//!
//! Follows `pkg/action/install.go`, `pkg/action/hooks.go` and `pkg/release/v1/util/kind_sorter.go`
//! in helm/helm. What a HelmRelease does otherwise is in `flux.rs`.

mod deletion;
mod flux;
mod ownership;

use std::path::Path;

use rustc_hash::FxHashMap;

use self::flux::FluxRelease;
use super::kind_order::{KINDS, WEBHOOK_KINDS};
use crate::base::source::Span;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::manifest::hooks::{self, HELM_EVENTS, HELM_HOOK, HELM_WEIGHT};
use crate::kube::needs::Key;
use crate::order::plan::{
    Advice, Behaviour, DefaultNamespace, Duplicates, Member, MemberId, Plan, Reordering, Sending,
    Step,
};
use crate::set::source_map::{SOURCE_COMMENT, unknown_hook};
use crate::set::{Input, Set};
pub use deletion::has_keep_policy;

const BEHAVIOUR: Behaviour = Behaviour {
    actor: "Helm",
    retries: false,
    default_namespace: DefaultNamespace::Unknown,
    unknown_fields: Severity::Error,
    duplicates: Duplicates::Update,
    advice: &HelmAdvice,
    // Nearly always it does not. `generated_name` reports those objects.
    accepts_generate_name: true,
    sending: Sending::Plain,
    is_platform_component: false,
    awaits_crds: false,
    orders_by_file_name: false,
    placeholder: None,
};

pub fn plan(set: &Set) -> Plan<'_> {
    let rendering = set.rendering.as_deref();
    let is_helm_3 = rendering.is_some_and(|rendering| rendering.is_by_helm_3);
    let namespace = set
        .namespace
        .as_deref()
        .or(rendering.and_then(|rendering| rendering.namespace.as_deref()));
    let mut plan = Plan::new(Behaviour {
        default_namespace: namespace.map_or(DefaultNamespace::Unknown, DefaultNamespace::Named),
        // Helm 4 applies on the server's side, which admits no unknown field.
        unknown_fields: if is_helm_3 {
            Severity::Warning
        } else {
            Severity::Error
        },
        // Saved output of `helm template` does not show which version of Helm will install it.
        sending: if set.has_chart() && !is_helm_3 {
            Sending::ServerSideApply
        } else {
            Sending::Plain
        },
        ..BEHAVIOUR
    });
    let by_flux = FluxRelease::of(set);
    // Helm cannot start without the namespace that it stores the release in, so either that exists
    // or `--create-namespace` creates it.
    let has_namespace = by_flux.is_none_or(|flux| flux.has_namespace(namespace));
    if has_namespace {
        plan.own_namespaces.extend(namespace);
    }
    plan.find_absence = Some(deletion::absence);
    let mut steps = Vec::new();
    for release in set.inputs.chunk_by(|a, b| a.argument == b.argument) {
        install(&mut plan, set, release, &mut steps);
    }
    plan.schedule_in_line(steps);
    match (by_flux, namespace) {
        (Some(flux), _) => flux.post_render(&mut plan),
        (None, Some(namespace)) => plan
            .diagnostics
            .extend(templated_namespace(set, &plan, namespace)),
        (None, None) => {}
    }
    plan
}

fn install<'a>(plan: &mut Plan<'a>, set: &'a Set, inputs: &'a [Input], steps: &mut Vec<Step>) {
    let is_helm_3 = set
        .rendering
        .as_ref()
        .is_some_and(|rendering| rendering.is_by_helm_3);
    let by_flux = FluxRelease::of(set);
    let ChartMembers {
        crds,
        mut ordinary,
        mut hooked,
    } = add_members(plan, inputs, by_flux);
    let templates = ordinary
        .iter()
        .chain(hooked.iter().map(|(_, member)| member));
    let badly_named: Vec<_> = templates
        .filter_map(|&member| generated_name(&plan.members[member], set))
        .collect();
    plan.diagnostics.extend(badly_named);
    plan.diagnostics
        .extend(conflicts(plan, set, &ordinary, &hooked));
    ordinary.sort_by_cached_key(|&member| kind_rank(&plan.object(member).kind, is_helm_3));
    hooked.sort_by_cached_key(|&(event, member)| {
        let object = plan.object(member);
        let event_rank = HELM_EVENTS.iter().position(|known| *known == event);
        (
            event_rank,
            hooks::weight(object),
            &object.name,
            kind_rank(&object.kind, is_helm_3),
        )
    });
    if !crds.is_empty() {
        steps.push(Step {
            title: Some("crds/".into()),
            members: crds,
            ..Step::default()
        });
    }
    let kinds_resolved_at = Some(steps.len() as u32);
    let (before, after) =
        hooked.split_at(hooked.partition_point(|(event, _)| *event == "pre-install"));
    steps.extend(
        before
            .iter()
            .map(|&(event, member)| hook_step(plan, event, member)),
    );
    if !ordinary.is_empty() {
        let title = Some("templates, by kind".into());
        let awaited = by_flux.and_then(|flux| flux.awaited(plan, &ordinary));
        steps.push(Step {
            title,
            may_wait: awaited.is_none(),
            awaits: awaited.unwrap_or_default(),
            members: ordinary,
            kinds_resolved_at,
            ..Step::default()
        });
    }
    steps.extend(
        after
            .iter()
            .map(|&(event, member)| hook_step(plan, event, member)),
    );
}

/// A chart's objects, by when Helm sends them.
struct ChartMembers {
    crds: Vec<MemberId>,
    ordinary: Vec<MemberId>,
    /// Each with its first event.
    hooked: Vec<(&'static str, MemberId)>,
}

fn add_members<'a>(
    plan: &mut Plan<'a>,
    inputs: &'a [Input],
    by_flux: Option<FluxRelease>,
) -> ChartMembers {
    let mut crds = Vec::new();
    let mut ordinary = Vec::new();
    let mut hooked = Vec::new();
    for input in inputs
        .iter()
        .filter(|input| input.has_manifest_extension() || input.file.source.is_rendered)
    {
        plan.read(input);
        if by_flux.is_none() {
            plan.diagnostics.extend(empty_crd_file(input));
        }
        let mut source = None;
        for object in &input.file.objects {
            // Helm writes `# Source:` only above the first document of a file in `crds/`.
            source = source_comment(object).or(source);
            let member = Member::new(object, input);
            let unknown =
                hooks::listed(object, HELM_HOOK).find(|name| hooks::helm_event(name).is_none());
            let is_from_crds = is_in_crds(source, input);
            if is_from_crds && by_flux.is_some() && !object.is_crd() {
                plan.diagnostics.push(flux::not_a_crd(object));
                plan.dropped.push(object);
            } else if is_from_crds {
                crds.push(plan.add(member));
            } else if let Some(name) = unknown {
                plan.diagnostics.push(unknown_hook(
                    object.at(object.annotations()[HELM_HOOK].span),
                    name,
                ));
                plan.dropped.push(object);
            } else if hooks::helm_events(object).next().is_some() {
                let mut events = hooks::helm_events(object);
                let Some(event) = events.find(|event| by_flux.is_none_or(|it| it.runs(event)))
                else {
                    continue;
                };
                plan.diagnostics
                    .extend(hooks::not_an_integer(object, HELM_WEIGHT, "Helm"));
                hooked.push((
                    event,
                    plan.add(Member {
                        is_hook: true,
                        ..member
                    }),
                ));
            } else {
                ordinary.push(plan.add(member));
            }
        }
    }
    ChartMembers {
        crds,
        ordinary,
        hooked,
    }
}

/// Helm runs one hook at a time, and waits for a Job or a Pod to finish.
fn hook_step(plan: &Plan, event: &str, member: MemberId) -> Step {
    let object = plan.object(member);
    let is_awaited = object.is(kind::JOB) || object.is(kind::POD);
    Step {
        title: Some(format!("{event} hook, weight {}", hooks::weight(object)).into()),
        members: vec![member],
        awaits: if is_awaited {
            Box::new([member])
        } else {
            Box::default()
        },
        ..Step::default()
    }
}

fn empty_crd_file(input: &Input) -> Option<Diagnostic> {
    if !input.file.is_empty() || !is_in_crds(None, input) {
        return None;
    }
    let message = format!(
        "{} holds no object, and Helm fails to install such a file of crds/",
        input.name()
    );
    let diagnostic = Diagnostic::new(
        Rule::InvalidManifest,
        Severity::Error,
        input.file.source.whole(),
        message,
    );
    Some(
        diagnostic
            .help("delete the file, or give it an extension other than .yaml, .yml and .json"),
    )
}

/// Helm gets, applies and deletes objects by name. Only Helm 3 can do without one, for a hook that
/// it never deletes.
fn generated_name(member: &Member, set: &Set) -> Option<Diagnostic> {
    let object = member.object;
    let prefix = object
        .metadata()
        .entry("generateName")
        .filter(|entry| !entry.value.text().is_empty())?;
    let is_helm_4 = set.has_chart()
        && set
            .rendering
            .as_ref()
            .is_some_and(|rendering| !rendering.is_by_helm_3);
    if !object.name.is_empty() {
        if !is_helm_4 || member.is_hook {
            return None;
        }
        let message =
            format!("{object} has both a name and a `generateName`, which Helm 4 refuses");
        return Some(
            object
                .error(Rule::InvalidManifest, prefix.key_span, message)
                .help("drop `generateName`"),
        );
    }
    let policies: Vec<String> = hooks::helm_delete_policies(object).collect();
    if member.is_hook && !is_helm_4 && policies == ["hook-failed"] {
        return None;
    }
    let is_installed =
        !member.is_hook || hooks::helm_events(object).any(|event| event.ends_with("-install"));
    let severity = if is_installed {
        Severity::Error
    } else {
        Severity::Warning
    };
    let message = format!("this {object} has no name, and Helm cannot apply by generateName");
    let finding = object.diagnostic(Rule::InvalidManifest, severity, prefix.key_span, message);
    Some(
        finding.help(
            "set `metadata.name`; `{{ .Release.Revision }}` in it makes it new for each upgrade",
        ),
    )
}

/// The ordinary objects that exist by the time that Helm creates them.
fn conflicts<'a>(
    plan: &Plan<'a>,
    set: &'a Set,
    ordinary: &[MemberId],
    hooked: &[(&str, MemberId)],
) -> Vec<Diagnostic> {
    // A controller that installs the chart adopts what exists.
    if set.owner.is_some() {
        return Vec::new();
    }
    let release = ownership::Release {
        set,
        namespace: set.default_namespace(),
    };
    let is_helm_3 = set
        .rendering
        .as_ref()
        .is_some_and(|rendering| rendering.is_by_helm_3);
    let hooks = hooked
        .iter()
        .map(|&(_, member)| plan.object(member))
        .filter(|hook| is_helm_3 && !hook.name.is_empty());
    let repeated = hooks.clone().filter_map(ownership::left_by_first_run);
    let hooks: FxHashMap<_, _> = hooks
        .rev()
        .map(|hook| ((&hook.kind, &hook.name), hook))
        .collect();
    let mut diagnostics = Vec::new();
    for &member in ordinary {
        let object = plan.object(member);
        if let Some(conflict) = release.conflict(object) {
            diagnostics.push(conflict);
        } else if let Some(hook) = hooks.get(&(&object.kind, &object.name)) {
            diagnostics.extend(release.left_by_hook(object, hook));
        }
    }
    diagnostics.extend(repeated);
    diagnostics
}

/// Helm ranks by the kind's name alone, whatever its group.
fn kind_rank(kind: &str, is_helm_3: bool) -> (usize, &str) {
    let webhooks = if is_helm_3 {
        &[]
    } else {
        WEBHOOK_KINDS.as_slice()
    };
    let mut listed = std::iter::once("PriorityClass")
        .chain(KINDS)
        .chain(webhooks.iter().copied());
    (
        listed.position(|known| known == kind).unwrap_or(usize::MAX),
        kind,
    )
}

/// The template named by the `# Source:` comment that `helm template` writes above the object.
fn source_comment(object: &Object) -> Option<&str> {
    let above = object.source.slice(Span {
        end: object.root.span.start,
        ..object.document
    });
    above
        .lines()
        .rev()
        .find_map(|line| line.strip_prefix(SOURCE_COMMENT))
}

/// True if the member is a CRD in `crds/`, which only an install reads.
pub(super) fn is_never_upgraded(member: &Member) -> bool {
    let up_to_it = member
        .input
        .file
        .objects
        .iter()
        .take_while(|other| other.root.span <= member.object.root.span);
    member.object.is_crd() && is_in_crds(up_to_it.filter_map(source_comment).last(), member.input)
}

/// Whether the template, or else the file, is in the `crds/` of the chart or of a subchart.
fn is_in_crds(source: Option<&str>, input: &Input) -> bool {
    let below = match source {
        Some(name) if input.depth <= 1 => Path::new(name).iter().skip(1).collect(),
        _ => input.below(),
    };
    let mut parts: Vec<_> = below.iter().collect();
    while parts.len() > 2 && parts[0] == "charts" {
        parts.drain(..2);
    }
    parts.first().is_some_and(|folder| *folder == "crds")
}

fn templated_namespace(set: &Set, plan: &Plan, name: &str) -> Option<Diagnostic> {
    let (_, object) = plan
        .created()
        .find(|(_, object)| object.is_namespace() && object.name == name)?;
    if set
        .position
        .earlier(Key::of_namespace(name))
        .next()
        .is_some()
    {
        return None;
    }
    // With no namespace given, the chart may be meant for a release in another one.
    let severity = if set.namespace.is_some() {
        Severity::Error
    } else {
        Severity::Warning
    };
    let message = format!(
        "{object} comes too late: without --create-namespace, Helm fails to store the release there first"
    );
    let diagnostic = object.diagnostic(Rule::NamespaceOrder, severity, object.name_span(), message);
    Some(
        diagnostic
            .label("the release's own namespace")
            .help("drop this template, and install with --create-namespace"),
    )
}

struct HelmAdvice;

impl Advice for HelmAdvice {
    fn reorder(&self, change: &Reordering) -> String {
        let (first, second) = (change.first.object, change.second.object);
        if first.is_crd() {
            return format!("move {first} to the chart's crds/ folder, which Helm installs first");
        }
        let Some(event) = hooks::helm_events(second).next() else {
            if change.first.is_hook {
                return format!(
                    "make {first} an ordinary template or a `pre-install` hook; or have {second} do without it"
                );
            }
            return format!(
                "Helm sorts by kind: annotate {second} with `{HELM_HOOK}: post-install`, so that it comes after"
            );
        };
        let weight = hooks::weight(second).saturating_sub(1);
        format!(
            "annotate {first} with `{HELM_HOOK}: {event}` and `{HELM_WEIGHT}: \"{weight}\"`, or run {second} later"
        )
    }
}
