//! `removed-api`: a built-in kind is written in a version that Kubernetes no longer serves. A
//! version that it never had, does not have yet, or has switched off is reported here too, as
//! `unknown-kind`.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::kubernetes::{self, Api};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::target::Version;
use crate::order::links::Model;
use crate::rules::group_by;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let removed = if model.plan.is_for_older_clusters {
        Severity::Warning
    } else {
        Severity::Error
    };
    by_api_version(model, |object| {
        not_served(object, model.set.target.version, removed)
    })
}

/// Runs `check` on each object, and merges the findings that call for the same change of
/// apiVersion.
pub fn by_api_version<'a>(
    model: &Model<'a>,
    check: impl Fn(&'a Object) -> Option<Diagnostic>,
) -> Vec<Diagnostic> {
    let found = model
        .plan
        .members
        .iter()
        .filter_map(|member| Some((member.object, check(member.object)?)));
    let groups = group_by(found, |(object, found)| {
        (&object.api_version, found.rule, found.help.clone())
    });
    let mut diagnostics = Vec::new();
    for group in groups {
        let findings = group
            .into_iter()
            .map(|(object, found)| (found, format!("so does {object}")));
        diagnostics.extend(Diagnostic::merge(findings));
    }
    diagnostics
}

fn not_served(object: &Object, target: Version, if_removed: Severity) -> Option<Diagnostic> {
    let api = object
        .built_in_versions
        .iter()
        .find(|api| api.version == object.version);
    if object.built_in_versions.is_empty() || api.is_some_and(|api| api.is_served_in(target)) {
        return None;
    }
    let span = object.api_version_span();
    let what = format!("{object} uses {}, which", object.api_version);
    let diagnostic = match api {
        None => object.error(
            Rule::UnknownKind,
            span,
            format!("{what} has no kind {}", object.kind),
        ),
        Some(Api {
            removed: Some(removed),
            ..
        }) if *removed <= target => object.diagnostic(
            Rule::RemovedApi,
            if_removed,
            span,
            format!("{what} was removed in Kubernetes {removed}"),
        ),
        Some(Api {
            since: Some(since), ..
        }) if target < *since => object.error(
            Rule::UnknownKind,
            span,
            format!("{what} serves that kind only from Kubernetes {since}"),
        ),
        Some(_) => object
            .warning(
                Rule::UnknownKind,
                span,
                format!("{what} Kubernetes {target} serves only where it is switched on"),
            )
            .shared_cause(&*object.api_version),
    };
    Some(Diagnostic {
        help: replacement(object, api, target),
        ..diagnostic
    })
}

/// What to use instead of the object's version, `own`. That is None if the kind never had such a
/// version.
pub fn replacement(object: &Object, own: Option<&Api>, target: Version) -> Option<String> {
    let named = own.map_or("", |api| api.replacement);
    let candidates = kubernetes::apis()
        .filter(|api| {
            api.kind == object.kind && (api.group == object.group || api.api_version() == named)
        })
        .filter(|api| api.is_served_in(target) && api.api_version() != object.api_version);
    // The shortest name is the most stable: `v1` before `v1beta1`.
    let best = candidates.max_by_key(|api| {
        (
            api.deprecated.is_none(),
            std::cmp::Reverse(api.version.len()),
            api.version,
        )
    });
    match (best, object.group_kind()) {
        (Some(api), _) if own.is_none() => Some(wording::did_you_mean(api.api_version())),
        (Some(api), _) => Some(format!(
            "use {}, whose fields may differ",
            api.api_version()
        )),
        (None, kind::POD_SECURITY_POLICY | kind::EXTENSIONS_POD_SECURITY_POLICY) => {
            Some("label the Namespace with `pod-security.kubernetes.io/enforce` instead".to_owned())
        }
        (None, kind::ENDPOINTS) => Some("use an EndpointSlice of discovery.k8s.io/v1".to_owned()),
        (None, _) => None,
    }
}
