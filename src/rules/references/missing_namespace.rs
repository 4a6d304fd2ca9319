//! `missing-namespace`: nothing creates a Namespace that objects live in.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::{kubernetes, openshift};
use crate::kube::kind;
use crate::kube::needs::{Key, Requirement};
use crate::kube::target::Platform;
use crate::order::links::{Link, Model, Resolution};
use crate::rules::{MOST_SUGGESTIONS, group_by, with_other_consumers};

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let absent =
        model.unsettled_links().filter(|link| matches!(link.resolution, Resolution::Absent)).filter_map(|link| {
            match link.need.requirement {
                Requirement::Object(key) if key.is_namespace() => Some((key.name, link)),
                _ => None,
            }
        });
    let groups = group_by(absent, |(name, _)| *name);
    let should_suggest = groups.len() <= MOST_SUGGESTIONS;
    let report = |group: Vec<(&str, &Link)>| {
        let ((name, link), others) = (group[0], group[1..].iter().map(|(_, link)| *link));
        let object = model.object(link.consumer);
        let is_deleted = || model.plan.tombstones().any(|tombstone| tombstone.is_namespace() && tombstone.name == name);
        let help = match should_suggest.then(|| similar_namespace(model, name)).flatten() {
            _ if should_suggest && is_deleted() => {
                "that Namespace is marked for deletion: remove or move what lives in it".to_owned()
            }
            _ if model.platform_object(Key::of_namespace(name)).is_some() => {
                "add the Namespace: OpenShift expects these manifests to create it".to_owned()
            }
            Some(meant) => wording::did_you_mean(meant),
            None if model.plan.is_whole_platform => "add the Namespace to the component that owns it".to_owned(),
            None => "add the Namespace; or, if the cluster has it, pass its manifest with --existing".to_owned(),
        };
        let message = format!("nothing here creates Namespace {name}, which {} {} lives in", object.kind, object.name);
        let severity = if model.is_proven_absent(link) { Severity::Error } else { Severity::Warning };
        with_other_consumers(
            model,
            object
                .diagnostic(Rule::MissingNamespace, severity, link.need.span, message)
                .label("not created here")
                .help(help)
                .shared_cause(name),
            others,
        )
    };
    groups.into_iter().map(report).collect()
}

/// A known namespace that `name` may stand for: one that it is a typo of, or one of the set's own that adds a prefix to
/// it, as kustomize's `namePrefix` does.
pub fn similar_namespace<'a>(model: &Model<'a>, name: &str) -> Option<&'a str> {
    let own = || model.provided(kind::NAMESPACE).map(|key| key.name);
    let platform = (model.set.target.platform == Platform::OpenShift).then(openshift::objects).into_iter().flatten();
    let known = kubernetes::objects().chain(platform).filter(|key| key.is_namespace()).map(|key| key.name);
    let is_affixed = |long: &str, short: &str| long.strip_suffix(short).is_some_and(|prefix| prefix.ends_with('-'));
    wording::nearest(name, own().chain(known.map(|name| -> &'a str { name })))
        .or_else(|| own().find(|own| is_affixed(own, name)))
}
