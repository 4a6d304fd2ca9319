//! OpenShift's Cluster Version Operator, applying a release payload or one operator's part of it.
//!
//! Follows `pkg/payload/payload.go` in openshift/cluster-version-operator.

mod advice;
mod annotations;
mod graph;
mod names;
mod operators;
pub mod release;
mod template;
mod tombstone;

use rustc_hash::FxHashMap;

pub use names::{better_payload_names, name_in_payload};
pub use operators::is_named_after_stub;
pub use template::render as render_template;
pub use tombstone::filter_annotations;

use super::skipped;
use crate::diagnostic::{Rule, Severity};
use crate::kube::manifest::Object;
use crate::order::plan::{Behaviour, DefaultNamespace, Duplicates, Plan, Sending};
use crate::set::{Input, Set};

const BEHAVIOUR: Behaviour = Behaviour {
    actor: "the CVO",
    retries: true,
    default_namespace: DefaultNamespace::None,
    unknown_fields: Severity::Warning,
    duplicates: Duplicates::Overwrite,
    advice: &advice::CvoAdvice,
    accepts_generate_name: false,
    sending: Sending::Plain,
    is_platform_component: true,
    awaits_crds: true,
    orders_by_file_name: true,
    placeholder: None,
};

const LOAD_FAILS: &str = "the whole payload fails to load";

pub fn plan(set: &Set) -> Plan<'_> {
    let is_own = set
        .inputs
        .iter()
        .any(|input| template::is_the_cvos_own(input.name()));
    let placeholder = if is_own { Some("{{") } else { None };
    let mut plan = Plan::new(Behaviour {
        placeholder,
        ..BEHAVIOUR
    });
    plan.is_whole_platform = release::is_whole(&set.inputs);
    let stubs = set
        .objects()
        .filter(|object| object.is_cluster_operator())
        .map(|stub| stub.name.as_str());
    plan.components = stubs.filter(|name| !name.is_empty()).collect();
    if is_own {
        plan.components.push("version");
    }
    let copied = skipped::not_copied(&mut plan, set);
    let (near, far): (Vec<_>, Vec<_>) = copied.into_iter().partition(|input| {
        input.depth <= 1 || plan.is_whole_platform && release::is_below_root(input)
    });
    skipped::too_deep(&mut plan, far, "move them up, beside the other manifests");
    let near = near
        .into_iter()
        .filter(|input| !input.is_image_references());
    let mut inputs = skipped::by_extension(&mut plan, near);
    // The CVO reads its own folder first, and does not merge the two lists.
    inputs.sort_by_cached_key(|input| {
        (
            input.folder_name() == release::RELEASE_MANIFESTS,
            names::in_payload(input),
        )
    });
    plan.diagnostics.extend(names::check(&inputs));

    for &input in &inputs {
        plan.read(input);
        skipped::refuse_lists_and_empty_files(&mut plan, input, LOAD_FAILS);
    }
    let objects = inputs
        .iter()
        .flat_map(|&input| load(&mut plan, input))
        .collect::<Vec<_>>();
    let after_skipped_job = annotations::select(&mut plan, &objects);
    graph::schedule(&mut plan, &after_skipped_job);
    plan
}

/// The objects of a file, less those that are refused before any filter is looked at.
fn load<'a>(plan: &mut Plan<'a>, input: &'a Input) -> Vec<(&'a Object, &'a Input)> {
    let mut seen: FxHashMap<_, &Object> = FxHashMap::default();
    let mut objects = Vec::new();
    for object in &input.file.objects {
        if object.name.is_empty() {
            let message = format!("this {object} has no name: {LOAD_FAILS}");
            plan.diagnostics.push(
                object
                    .error(Rule::InvalidManifest, object.kind_span(), message)
                    .help("set `metadata.name`"),
            );
            plan.dropped.push(object);
            continue;
        }
        let first = *seen
            .entry((&object.group, &object.kind, &object.namespace, &object.name))
            .or_insert(object);
        if std::ptr::eq(first, object) {
            objects.push((object, input));
            continue;
        }
        let message = format!("{object} is in this file twice: {LOAD_FAILS}");
        let diagnostic = object
            .error(Rule::DuplicateObject, object.name_span(), message)
            .related(first.at_name(), "first here");
        plan.diagnostics
            .push(diagnostic.help("give each variant a file of its own, or delete one"));
        plan.dropped.push(object);
    }
    objects
}
