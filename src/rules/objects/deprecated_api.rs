//! `deprecated-api`: a version that is still served, but that Kubernetes or the kind's CRD marks as
//! deprecated.

use super::removed_api::{by_api_version, replacement};
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::manifest::Object;
use crate::kube::target::Version;
use crate::order::links::Model;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    by_api_version(model, |object| {
        built_in(object, model.set.target.version).or_else(|| custom(model, object))
    })
}

fn built_in(object: &Object, target: Version) -> Option<Diagnostic> {
    let api = object
        .built_in_versions
        .iter()
        .find(|api| api.version == object.version)?;
    let since = api
        .deprecated
        .filter(|since| *since <= target && api.is_served_in(target))?;
    let end = api
        .removed
        .map(|removed| format!(" and is removed in {removed}"))
        .unwrap_or_default();
    let message = format!(
        "{object} uses {}, which is deprecated for that kind since Kubernetes {since}{end}",
        object.api_version
    );
    let diagnostic = object.warning(Rule::DeprecatedApi, object.api_version_span(), message);
    Some(Diagnostic {
        help: replacement(object, Some(api), target),
        ..diagnostic
    })
}

fn custom<'a>(model: &Model<'a>, object: &'a Object) -> Option<Diagnostic> {
    let crd = model
        .kinds
        .crds(&object.group, &object.kind)
        .first()?
        .object;
    let versions = crd.spec()["versions"].items();
    let own = versions.iter().find(|version| {
        version["name"].text() == object.version
            && version["deprecated"].is_true()
            && version["served"].is_true()
    })?;
    let message = format!(
        "{object} uses {}, which its CRD marks as deprecated",
        object.api_version
    );
    let diagnostic = object
        .warning(Rule::DeprecatedApi, object.api_version_span(), message)
        .related(crd.at(own["deprecated"].span), "marked here");
    let current = versions
        .iter()
        .find(|version| version["served"].is_true() && !version["deprecated"].is_true());
    let help = own["deprecationWarning"]
        .as_str()
        .map(str::to_owned)
        .or(current.map(|version| format!("use {}/{}", object.group, version["name"].text())));
    Some(Diagnostic { help, ..diagnostic })
}
