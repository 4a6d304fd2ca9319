//! `removed-api` and `deprecated-api`, and versions that a built-in kind never had.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::cluster::kubernetes::{self, Api};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::target::Version;
use crate::order::links::Model;
use crate::rules::groups;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let objects = model.plan.members.iter().map(|member| member.object);
    let found = objects.filter_map(|object| {
        Some((object, built_in(object, model.set.target.version).or_else(|| custom(model, object))?))
    });
    let merge = |group: Vec<(&Object, Diagnostic)>| {
        Diagnostic::merge(group.into_iter().map(|(object, found)| (found, format!("so does {object}"))))
    };
    groups(found, |(object, found)| (&object.api_version, found.rule, found.help.clone()))
        .into_iter()
        .filter_map(merge)
        .collect()
}

fn built_in(object: &Object, target: Version) -> Option<Diagnostic> {
    let apis = object.built_in_versions;
    let api = apis.iter().find(|api| api.version == object.version);
    if apis.is_empty()
        || api.is_some_and(|api| api.is_served_in(target) && api.deprecated.is_none_or(|since| target < since))
    {
        return None;
    }
    let (span, what) = (object.api_version_span(), format!("{object} uses {}, which", object.api_version));
    let diagnostic = match api {
        None => object.error(Rule::UnknownKind, span, format!("{what} has no kind {}", object.kind)),
        Some(Api { removed: Some(removed), .. }) if *removed <= target => {
            object.error(Rule::RemovedApi, span, format!("{what} was removed in Kubernetes {removed}"))
        }
        Some(Api { since: Some(since), .. }) if target < *since => {
            object.error(Rule::UnknownKind, span, format!("{what} serves that kind only from Kubernetes {since}"))
        }
        Some(Api { on_by_default: false, .. }) => object.warning(
            Rule::UnknownKind,
            span,
            format!("{what} Kubernetes {target} serves only where it is switched on"),
        ),
        Some(api) => {
            let end = api.removed.map(|removed| format!(" and is removed in {removed}")).unwrap_or_default();
            object.warning(
                Rule::DeprecatedApi,
                span,
                format!("{what} is deprecated for that kind since Kubernetes {}{end}", api.deprecated?),
            )
        }
    };
    Some(Diagnostic { help: replacement(object, api, target), ..diagnostic })
}

fn replacement(object: &Object, own: Option<&Api>, target: Version) -> Option<String> {
    let named = own.map_or("", |api| api.replacement);
    let is_candidate =
        |api: &&Api| api.kind == object.kind && (api.group == object.group || api.api_version() == named);
    let candidates = kubernetes::apis()
        .filter(is_candidate)
        .filter(|api| api.is_served_in(target) && api.api_version() != object.api_version);
    let best =
        candidates.max_by_key(|api| (api.deprecated.is_none(), std::cmp::Reverse(api.version.len()), api.version));
    match (best, object.group_kind()) {
        (Some(api), _) if own.is_none() => Some(wording::did_you_mean(api.api_version())),
        (Some(api), _) => Some(format!("use {}, whose fields may differ", api.api_version())),
        (None, kind::POD_SECURITY_POLICY | kind::EXTENSIONS_POD_SECURITY_POLICY) => {
            Some("label the Namespace with `pod-security.kubernetes.io/enforce` instead".to_owned())
        }
        (None, kind::ENDPOINTS) => Some("use an EndpointSlice of discovery.k8s.io/v1".to_owned()),
        (None, _) => None,
    }
}

/// A CRD may mark one of its versions as deprecated.
fn custom<'a>(model: &Model<'a>, object: &'a Object) -> Option<Diagnostic> {
    let crd = model.kinds.crds(&object.group, &object.kind).first()?.object;
    let versions = crd.spec()["versions"].items();
    let own = versions.iter().find(|version| {
        version["name"].text() == object.version && version["deprecated"].is_true() && version["served"].is_true()
    })?;
    let message = format!("{object} uses {}, which its CRD marks as deprecated", object.api_version);
    let diagnostic = object
        .warning(Rule::DeprecatedApi, object.api_version_span(), message)
        .related(crd.at(own["deprecated"].span), "marked here");
    let current = versions.iter().find(|version| version["served"].is_true() && !version["deprecated"].is_true());
    let help = own["deprecationWarning"]
        .as_str()
        .map(str::to_owned)
        .or(current.map(|version| format!("use {}/{}", object.group, version["name"].text())));
    Some(Diagnostic { help, ..diagnostic })
}
