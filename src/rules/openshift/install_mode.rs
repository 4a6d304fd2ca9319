//! `olm-subscription`, for an OperatorGroup whose target namespaces the operator does not support.
//!
//! Follows `InstallModeSet.Supports` in operator-framework/api's `pkg/operators/v1alpha1/clusterserviceversion.go`.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::Object;
use crate::kube::needs::Key;
use crate::order::links::Model;
use crate::yaml::Node;

const PACKAGE_MANIFEST: GroupKind = GroupKind::new("packages.operators.coreos.com", "PackageManifest");
const GLOBAL_GROUP: &str = "global-operators";

/// `operator` is a Subscription or a ClusterServiceVersion, and `group` the only OperatorGroup in its namespace.
pub fn check<'a>(model: &Model<'a>, operator: &'a Object, group: Key<'a>) -> Option<Diagnostic> {
    let manifest = model.manifest(group);
    let wanted = match manifest {
        Some(manifest) => mode(model, manifest, group.namespace)?,
        None => (group.name == GLOBAL_GROUP).then_some("AllNamespaces")?,
    };
    let (source, modes, severity) = declared_modes(model, operator)?;
    let supported = || modes.items().iter().filter(|mode| mode["supported"].is_true()).map(|mode| mode["type"].text());
    if modes.items().is_empty() || supported().any(|mode| mode == wanted) {
        return None;
    }
    let message = format!(
        "{operator} installs nothing: {group} asks for the install mode {wanted}, which the operator does not support"
    );
    let change = match supported().next() {
        _ if supported().any(|mode| mode == "AllNamespaces") => "leave out the OperatorGroup's `targetNamespaces`",
        Some("OwnNamespace") => "give it an OperatorGroup that targets its own namespace",
        _ => "change the OperatorGroup's `targetNamespaces`",
    };
    let place = |object, span| model.set.position.written_place(object, span);
    let diagnostic = (operator.diagnostic(Rule::OlmSubscription, severity, operator.name_span(), message))
        .related_all(manifest.map(|group| (place(group, group.name_span()), format!("asks for {wanted}"))))
        .citing(place(source, modes.items()[0].span), "the operator's install modes");
    Some(diagnostic.help(format!("it supports {}: {change}", wording::list(supported(), "and"))))
}

/// None where a selector or a placeholder picks the namespaces.
fn mode(model: &Model, group: &Object, namespace: &str) -> Option<&'static str> {
    let targets = &group.spec()["targetNamespaces"];
    match targets.items() {
        _ if namespace.is_empty() || model.is_unknown(group, targets.span) => None,
        [] => group.spec()["selector"].entries().is_empty().then_some("AllNamespaces"),
        [only] if only.text().is_empty() => Some("AllNamespaces"),
        [only] if only.text() == namespace => Some("OwnNamespace"),
        [_] => Some("SingleNamespace"),
        _ => Some("MultiNamespace"),
    }
}

/// The object that lists the operator's modes, the list, and how sure it is that the cluster installs that version.
fn declared_modes<'a>(model: &Model<'a>, operator: &'a Object) -> Option<(&'a Object, &'a Node, Severity)> {
    if operator.is(kind::CLUSTER_SERVICE_VERSION) {
        return Some((operator, &operator.spec()["installModes"], Severity::Error));
    }
    let spec = operator.spec();
    let package = spec["name"].as_str()?;
    let from_catalog = model.anywhere(PACKAGE_MANIFEST).find_map(|found| {
        let status = &found.object.root["status"];
        let channel = spec.get("channel").unwrap_or(&status["defaultChannel"]);
        let head = status["channels"].items().iter().find(|known| known["name"] == *channel)?;
        let is_meant = found.object.name == package && status["catalogSource"] == spec["source"];
        let is_head = spec.get("startingCSV").is_none_or(|start| *start == head["currentCSV"]);
        let severity = if is_head { Severity::Error } else { Severity::Warning };
        is_meant.then_some((found.object, &head["currentCSVDesc"]["installModes"], severity))
    });
    from_catalog.or_else(|| {
        let is_meant = |csv: &&Object| match spec["startingCSV"].as_str() {
            Some(start) => csv.name == start,
            None => csv.name.strip_prefix(package).is_some_and(|version| version.starts_with('.')),
        };
        let versions = model.anywhere(kind::CLUSTER_SERVICE_VERSION).map(|found| found.object).filter(is_meant);
        let numbers =
            |csv: &&Object| -> Vec<u64> { csv.name.split(['.', 'v']).filter_map(|it| it.parse().ok()).collect() };
        versions.max_by_key(numbers).map(|csv| (csv, &csv.spec()["installModes"], Severity::Warning))
    })
}
