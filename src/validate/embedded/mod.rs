//! Objects that are written inside another, and are made from it later: those of a Template, and of
//! a ClusterServiceVersion. Each is judged by itself. They provide nothing and need nothing, since
//! it is not known where or when they are made.

mod service_version;
mod template;

use std::sync::Arc;

pub use service_version::deployments;

use super::schema::{Catalog, CrdOrigin};
use super::verdicts::Terms;
use crate::base::source::{Source, Span};
use crate::diagnostic::{Diagnostic, Severity};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::order::links::{Model, crd_versions};
use crate::order::plan::Sending;
use crate::yaml::Node;

pub fn check(model: &Model, catalog: &Catalog, holder: &Object) -> Vec<Diagnostic> {
    let judge = |root: Node| judge(model, catalog, &holder.source, holder.document, root);
    match holder.group_kind() {
        kind::TEMPLATE => template::check(holder, judge),
        kind::CLUSTER_SERVICE_VERSION => service_version::check(model, holder, judge),
        _ => Vec::new(),
    }
}

/// Judges an object that is made of parts of the file `source`.
pub fn object(
    model: &Model,
    catalog: &Catalog,
    source: &Arc<Source>,
    root: Node,
) -> Vec<Diagnostic> {
    judge(
        model,
        catalog,
        source,
        Span::new(0, source.text.len()),
        root,
    )
}

/// `root` has the spans of a `document` of `source`.
fn judge(
    model: &Model,
    catalog: &Catalog,
    source: &Arc<Source>,
    document: Span,
    root: Node,
) -> Vec<Diagnostic> {
    let api_version = root["apiVersion"].text().to_owned();
    let kind = root["kind"].text().to_owned();
    if api_version.is_empty() || kind.is_empty() {
        return Vec::new();
    }
    let object = Object::new(source, root, document, &api_version, &kind);
    let known = model
        .kinds
        .crds(&object.group, &object.kind)
        .iter()
        .map(|crd| crd.object);
    let crds: Vec<&Object> = known
        .filter(|crd| crd_versions(crd).any(|version| version == object.version))
        .collect();
    let terms = Terms {
        unknown_fields: Severity::Warning,
        sending: Sending::Plain,
        crds: CrdOrigin::Cluster,
    };
    let mut diagnostics =
        super::judge(&object, &crds, terms, model.set.target, catalog).diagnostics;
    if !diagnostics.is_empty() {
        let unknown = super::unfounded::unknown_values(model, &object);
        diagnostics.retain(|found| !unknown.contains(&found.location.span));
    }
    diagnostics
}
