//! The OpenShift installer's `manifests/` and `openshift/`. They are merged into one folder, and
//! the first document of each file is created, over and over, until all exist. `assisted.rs` has
//! what the agent-based installer and the assisted service do before that.
//!
//! Follows `pkg/asset/ignition/bootstrap/cvoignore.go` (duplicates) and
//! `data/data/bootstrap/files/usr/local/bin/bootkube.sh.template` (the merge) in
//! openshift/installer, and `pkg/assets/create/creater.go` (loading and retries) in
//! openshift/library-go.

use std::collections::BTreeMap;
use std::fmt::Write;

use globset::Glob;
use rustc_hash::FxHashMap;

use super::skipped::{self, never_applied};
use super::{assisted, install_folder};
use crate::base::source::Span;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::openshift::{self, GeneratedFile};
use crate::kube::kind::GroupKind;
use crate::kube::manifest::{Content, Object};
use crate::kube::needs::Key;
use crate::order::plan::{
    Advice, Behaviour, DefaultNamespace, Duplicates, Member, Plan, Reordering, Sending, Step,
};
use crate::set::{Applier, Input, Set};

const BEHAVIOUR: Behaviour = Behaviour {
    actor: "the installer",
    retries: true,
    default_namespace: DefaultNamespace::None,
    unknown_fields: Severity::Warning,
    duplicates: Duplicates::Refuse,
    advice: &InstallerAdvice,
    accepts_generate_name: false,
    sending: Sending::Plain,
    is_platform_component: false,
    awaits_crds: false,
    orders_by_file_name: false,
    placeholder: None,
};

const LOAD_FAILS: &str = "loading stops, and nothing is created";

fn folder(input: &Input) -> Option<&str> {
    Some(input.folder_name()).filter(|name| install_folder::FOLDERS.contains(name))
}

/// True if the file is in one of the installer's folders, and that folder is directly below the
/// PATH.
fn is_in_subfolder(input: &Input) -> bool {
    input.depth == 2 && folder(input).is_some()
}

pub fn plan(set: &Set) -> Plan<'_> {
    let mut plan = Plan::new(BEHAVIOUR);
    let generated: Vec<GeneratedFile> = openshift::generated_files().collect();
    let (inputs, mut members) = assisted::select(set, merge_folders(&mut plan, set), &mut plan);
    let mut objects = Vec::new();
    for &input in &inputs {
        if set.applier == Applier::Bootstrap {
            read_first_document(&mut plan, input);
            skipped::refuse_lists_and_empty_files(&mut plan, input, LOAD_FAILS);
            if let Some(object) = first_object(&mut plan, input) {
                objects.push((input, object));
            }
        } else {
            objects.extend(
                assisted::split(&mut plan, input, LOAD_FAILS).map(|object| (input, object)),
            );
        }
    }
    let mut machines = FxHashMap::default();
    for (input, object) in objects {
        // The installer does not check machine manifests for duplicates. Only the first is created,
        // since it never updates an object.
        let first = if is_machine_manifest(input) {
            *machines
                .entry((object.group_kind(), &object.namespace, &object.name))
                .or_insert(object)
        } else {
            object
        };
        if !std::ptr::eq(first, object) {
            let diagnostic = object.warning(
                Rule::DuplicateObject,
                object.name_span(),
                format!("{object} is defined twice: only the first is created"),
            );
            plan.diagnostics.push(
                diagnostic
                    .related(first.at_name(), "first defined here")
                    .help("merge the two, or rename one"),
            );
            continue;
        }
        plan.diagnostics
            .extend(clash(set.applier, input, object, &generated, &inputs));
        members.push(plan.add(Member::new(object, input)));
    }
    escalate_needed_drops(&mut plan);
    let title = Some("create every file, and retry until all exist".into());
    plan.schedule_in_line(vec![Step {
        title,
        members,
        ..Step::default()
    }]);
    plan
}

fn is_machine_manifest(input: &Input) -> bool {
    [
        "99_openshift-machineconfig_",
        "99_openshift-cluster-api_",
        "99_openshift-machine-api_",
    ]
    .iter()
    .any(|start| input.name().starts_with(start))
}

/// An error in a later document is only a warning, since the installer never parses that document.
fn read_first_document<'a>(plan: &mut Plan<'a>, input: &'a Input) {
    let known = plan.diagnostics.len();
    plan.read(input);
    let Some(first) = input
        .file
        .documents
        .iter()
        .find(|document| document.content != Content::Empty)
    else {
        return;
    };
    for found in &mut plan.diagnostics[known..] {
        if found.location.span.start > first.span.end {
            found.severity = found.severity.min(Severity::Warning);
        }
    }
}

/// The files that reach the bootstrap host, by name.
fn merge_folders<'a>(plan: &mut Plan<'a>, set: &'a Set) -> Vec<&'a Input> {
    // A PATH is either the install folder, which holds the two, or a folder of manifests.
    let mut is_install_folder = vec![false; set.paths.len()];
    for input in set.inputs.iter() {
        if is_in_subfolder(input) {
            is_install_folder[input.argument] = true;
        }
    }
    let (near, far): (Vec<_>, Vec<_>) = set.inputs.iter().partition(|input| {
        if is_install_folder[input.argument] {
            is_in_subfolder(input)
        } else {
            input.depth <= 1
        }
    });
    let far = far.into_iter().filter(|input| input.depth > 1);
    skipped::too_deep(
        plan,
        far,
        "move them directly into manifests/ or openshift/",
    );

    let mut inputs = skipped::by_extension(plan, near);
    inputs.sort_by_key(|input| folder(input) == Some("openshift"));
    let mut merged = BTreeMap::new();
    for input in inputs {
        if input.name().starts_with('.') && folder(input) == Some("openshift") {
            let message = format!(
                "{} is never applied: dot files in openshift/ are not copied",
                input.name()
            );
            plan.diagnostics
                .push(never_applied(input, message).help("drop the leading dot"));
            plan.dropped.extend(&input.file.objects);
        } else if let Some(lost) = merged.insert(input.name(), input) {
            let message = format!(
                "{} is never applied: {} is copied over it",
                lost.path().display(),
                input.path().display()
            );
            let diagnostic =
                never_applied(lost, message).related(input.file.source.whole(), "this one wins");
            plan.diagnostics
                .push(diagnostic.help("rename one of the two"));
            plan.dropped.extend(&lost.file.objects);
        }
    }
    merged.into_values().collect()
}

/// The one object that the installer takes from a file. The others are reported.
fn first_object<'a>(plan: &mut Plan<'a>, input: &'a Input) -> Option<&'a Object> {
    let file = &input.file;
    // The installer does not split the file at `---` lines as kubectl does, so comments above the
    // first `---` are not a document.
    let first = file
        .documents
        .iter()
        .find(|document| document.content != Content::Empty)?;
    let before = file.source.slice(Span {
        start: 0,
        end: first.span.start,
    });
    if before
        .lines()
        .filter(|line| line.starts_with("---"))
        .count()
        > 1
    {
        let message = format!(
            "the first document of {} is empty: {LOAD_FAILS}",
            input.name()
        );
        let diagnostic = Diagnostic::new(
            Rule::InvalidManifest,
            Severity::Error,
            file.source.whole(),
            message,
        );
        plan.diagnostics
            .push(diagnostic.help("delete all but one of the `---` lines above the object"));
    }
    let (taken, rest): (Vec<_>, Vec<_>) = file
        .objects
        .iter()
        .partition(|object| object.document == first.span && !object.in_list);
    let mut later = rest.iter().filter(|object| object.document != first.span);
    if let Some(second) = later.next() {
        let message = format!(
            "{second} is never applied: the installer takes only the first document of a file"
        );
        let diagnostic = second
            .warning(Rule::NeverApplied, second.kind_span(), message)
            .label("dropped");
        let diagnostic = diagnostic
            .related_all(later.map(|object| (object.at(object.kind_span()), "also dropped")));
        plan.diagnostics
            .push(diagnostic.help("give each object a file of its own"));
    }
    plan.dropped.extend(rest);
    taken.first().copied()
}

/// A dropped Namespace or CRD that another file needs keeps the bootstrap from ever finishing.
fn escalate_needed_drops(plan: &mut Plan) {
    let needed: Vec<&Object> = plan
        .dropped
        .iter()
        .copied()
        .filter(|dropped| is_missed(plan, dropped))
        .collect();
    for diagnostic in plan
        .diagnostics
        .iter_mut()
        .filter(|diagnostic| diagnostic.rule == Rule::NeverApplied)
    {
        if let Some(object) = needed.iter().find(|object| {
            diagnostic
                .locations()
                .any(|location| location.path() == object.source.path)
        }) {
            diagnostic.severity = Severity::Error;
            let _ = write!(
                diagnostic.message,
                "; other files need {object}, so the bootstrap never finishes"
            );
        }
    }
}

/// True if `dropped` is a Namespace or a CRD that some member needs, and that no member replaces.
fn is_missed(plan: &Plan, dropped: &Object) -> bool {
    (dropped.is_namespace() || dropped.is_crd())
        && plan.created().any(|(_, object)| needs(object, dropped))
        && !plan
            .created()
            .any(|(_, other)| other.is(dropped.group_kind()) && other.name == dropped.name)
}

/// True if `object` cannot be created without `provider`, which is a Namespace or a CRD.
fn needs(object: &Object, provider: &Object) -> bool {
    if provider.is_namespace() {
        object.namespace == provider.name
            && openshift::object(Key::of_namespace(&provider.name)).is_none()
    } else {
        provider.defined_kind() == (&object.group, &object.kind)
    }
}

fn has_name_of(input: &Input, generated: &GeneratedFile) -> bool {
    if generated.file.contains('*') {
        Glob::new(generated.file).is_ok_and(|glob| glob.compile_matcher().is_match(input.name()))
    } else {
        generated.file == input.name()
    }
}

fn has_kind_of(object: &Object, generated: &GeneratedFile) -> bool {
    object.is(GroupKind::new(generated.group, generated.kind))
}

/// Compares a file with those that the installer generates.
fn clash(
    applier: Applier,
    input: &Input,
    object: &Object,
    generated: &[GeneratedFile],
    inputs: &[&Input],
) -> Option<Diagnostic> {
    // The agent-based installer renames every file.
    let keeps_name = applier != Applier::Agent;
    if keeps_name
        && let Some(replaced) = generated
            .iter()
            .find(|generated| generated.file == input.name())
    {
        // An edited copy of the generated file is the usual way to change it.
        if generated
            .iter()
            .any(|generated| has_name_of(input, generated) && has_kind_of(object, generated))
        {
            return None;
        }
        let message = format!(
            "{} has the name of a generated file, and displaces the installer's {}",
            input.name(),
            replaced.kind
        );
        return Some(
            never_applied(input, message).help("rename the file, unless that is the intent"),
        );
    }
    let twin = generated.iter().find(|generated| {
        has_kind_of(object, generated)
            && !generated.name.is_empty()
            && object.name == generated.name
            && object.namespace == generated.namespace
    })?;
    // Where the generated file is in the set, it is compared like any other.
    if keeps_name && inputs.iter().any(|input| has_name_of(input, twin)) {
        return None;
    }
    let path = format!("{}/{}", twin.folder, twin.file);
    let (severity, when) = if twin.always {
        (Severity::Error, "")
    } else {
        (Severity::Warning, " for some installs")
    };
    let message =
        format!("the installer generates {object}{when}, in {path}, and refuses a second copy");
    let diagnostic =
        object.diagnostic(Rule::DuplicateObject, severity, object.name_span(), message);
    let help = if keeps_name {
        format!("edit {path} instead, or give this file that name to replace it")
    } else {
        "set this in install-config.yaml instead, or apply it after the install".to_owned()
    };
    Some(diagnostic.help(help))
}

struct InstallerAdvice;

impl Advice for InstallerAdvice {
    /// No order of the files makes a difference, so the object has to come from somewhere else.
    fn reorder(&self, change: &Reordering) -> String {
        format!("apply {} beforehand", change.first.object)
    }
}
