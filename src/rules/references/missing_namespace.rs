//! `missing-namespace`: nothing creates a Namespace that objects live in.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::{kubernetes, openshift};
use crate::kube::installers::Package;
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::needs::{Key, Requirement};
use crate::kube::target::Platform;
use crate::order::links::{Link, Model, Resolution};
use crate::rules::{MAX_SUGGESTIONS, group_by, with_other_consumers};

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let absent = model
        .unsettled_links()
        .filter(|link| matches!(link.resolution, Resolution::Absent))
        .filter_map(|link| match link.need.requirement {
            Requirement::Object(key) if key.is_namespace() => Some((key.name, link)),
            _ => None,
        });
    let groups = group_by(absent, |(name, _)| *name);
    let should_suggest = groups.len() <= MAX_SUGGESTIONS;
    groups
        .iter()
        .map(|group| report(model, group, should_suggest))
        .collect()
}

/// One finding for all the objects that live in one missing Namespace.
fn report(model: &Model, group: &[(&str, &Link)], should_suggest: bool) -> Diagnostic {
    let (name, link) = group[0];
    let object = model.object(link.consumer);
    let message = format!(
        "nothing here creates Namespace {name}, which {} {} lives in",
        object.kind, object.name
    );
    let severity = if model.is_proven_absent(link) {
        Severity::Error
    } else if model.set.guess.is_of_applier
        && !model.is_cluster_described()
        && is_of_operator(name, object)
    {
        Severity::Note
    } else {
        Severity::Warning
    };
    let diagnostic = object
        .diagnostic(Rule::MissingNamespace, severity, link.need.span, message)
        .label("not created here")
        .help(help(model, name, should_suggest))
        .shared_cause(name);
    with_other_consumers(model, diagnostic, group[1..].iter().map(|(_, link)| *link))
}

/// Whether the namespace is one that an operator is installed in, as `metallb-system` is. It then
/// comes with that prerequisite.
fn is_of_operator(namespace: &str, resident: &Object) -> bool {
    let package = Package(namespace.trim_end_matches("-system"));
    package.is_listed() && package.is_operator()
        || resident.built_in_versions.is_empty() && package.brings(&resident.group)
}

fn help(model: &Model, name: &str, should_suggest: bool) -> String {
    if model.platform_object(Key::of_namespace(name)).is_some() {
        "add the Namespace: OpenShift expects these manifests to create it".to_owned()
    } else if should_suggest && let Some(meant) = similar_namespace(model, name) {
        wording::did_you_mean(meant)
    } else if model.plan.is_whole_platform {
        "add the Namespace to the component that owns it".to_owned()
    } else {
        "add the Namespace; or, if the cluster has it, pass its manifest with --existing".to_owned()
    }
}

/// A known namespace that `name` may stand for: one that it is a typo of, or one of the set's own
/// that adds a prefix to it, as kustomize's `namePrefix` does.
pub fn similar_namespace<'a>(model: &Model<'a>, name: &str) -> Option<&'a str> {
    let mut own = model.provided(kind::NAMESPACE).map(|key| key.name);
    let platform = if model.set.target.platform == Platform::OpenShift {
        Some(openshift::objects())
    } else {
        None
    };
    let shipped = kubernetes::objects().chain(platform.into_iter().flatten());
    let known = shipped
        .filter(Key::is_namespace)
        .map(|key| -> &'a str { key.name });
    wording::nearest(name, own.clone().chain(known)).or_else(|| {
        own.find(|own| {
            own.strip_suffix(name)
                .is_some_and(|prefix| prefix.ends_with('-'))
        })
    })
}
