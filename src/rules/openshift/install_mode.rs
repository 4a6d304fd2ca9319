//! `olm-subscription`, for an OperatorGroup whose target namespaces the operator does not support.
//!
//! Follows `InstallModeSet.Supports` in operator-framework/api's
//! `pkg/operators/v1alpha1/clusterserviceversion.go`.

use super::olm_package;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::needs::Key;
use crate::order::links::Model;
use crate::yaml::Node;

const GLOBAL_GROUP: &str = "global-operators";

/// `operator` is a Subscription or a ClusterServiceVersion, and `group` the only OperatorGroup in
/// its namespace.
pub fn check<'a>(model: &Model<'a>, operator: &'a Object, group: Key<'a>) -> Option<Diagnostic> {
    let manifest = model.manifest(group);
    let wanted = match manifest {
        Some(manifest) => mode(model, manifest, group.namespace)?,
        None if group.name == GLOBAL_GROUP => "AllNamespaces",
        None => return None,
    };
    let (source, modes, severity) = declared_modes(model, operator)?;
    let supported = modes
        .items()
        .iter()
        .filter(|mode| mode["supported"].is_true())
        .map(|mode| mode["type"].text());
    if modes.items().is_empty() || supported.clone().any(|mode| mode == wanted) {
        return None;
    }
    let message = format!(
        "{operator} installs nothing: {group} asks for the install mode {wanted}, which the operator does not support"
    );
    let supported: Vec<&str> = supported.collect();
    let change = if supported.contains(&"AllNamespaces") {
        "leave out the OperatorGroup's `targetNamespaces`"
    } else if supported.first() == Some(&"OwnNamespace") {
        "give it an OperatorGroup that targets its own namespace"
    } else {
        "change the OperatorGroup's `targetNamespaces`"
    };
    let position = &model.set.position;
    let mut diagnostic = operator.diagnostic(
        Rule::OlmSubscription,
        severity,
        operator.name_span(),
        message,
    );
    if let Some(group) = manifest {
        diagnostic = diagnostic.related(
            position.written_place(group, group.name_span()),
            format!("asks for {wanted}"),
        );
    }
    let diagnostic = diagnostic.citing(
        position.written_place(source, modes.items()[0].span),
        "the operator's install modes",
    );
    Some(diagnostic.help(format!(
        "it supports {}: {change}",
        wording::list(supported, "and")
    )))
}

/// The install mode that an OperatorGroup asks for. None where a selector or a placeholder picks
/// the namespaces.
fn mode(model: &Model, group: &Object, namespace: &str) -> Option<&'static str> {
    let targets = &group.spec()["targetNamespaces"];
    match targets.items() {
        _ if namespace.is_empty() || model.is_unknown(group, targets.span) => None,
        [] if group.spec()["selector"].entries().is_empty() => Some("AllNamespaces"),
        [] => None,
        [only] if only.text().is_empty() => Some("AllNamespaces"),
        [only] if only.text() == namespace => Some("OwnNamespace"),
        [_] => Some("SingleNamespace"),
        _ => Some("MultiNamespace"),
    }
}

/// The object that lists the operator's modes, the list, and how sure it is that the cluster
/// installs that version.
fn declared_modes<'a>(
    model: &Model<'a>,
    operator: &'a Object,
) -> Option<(&'a Object, &'a Node, Severity)> {
    if operator.is(kind::CLUSTER_SERVICE_VERSION) {
        return Some((operator, &operator.spec()["installModes"], Severity::Error));
    }
    let spec = operator.spec();
    let package = spec["name"].as_str()?;
    for found in olm_package::in_catalog(model, operator) {
        let status = &found.root["status"];
        if found.name != package {
            continue;
        }
        let channel = spec.get("channel").unwrap_or(&status["defaultChannel"]);
        if let Some(head) = status["channels"]
            .items()
            .iter()
            .find(|known| known["name"] == *channel)
        {
            let is_head = spec
                .get("startingCSV")
                .is_none_or(|start| *start == head["currentCSV"]);
            let severity = if is_head {
                Severity::Error
            } else {
                Severity::Warning
            };
            return Some((found, &head["currentCSVDesc"]["installModes"], severity));
        }
    }
    let all = model
        .anywhere(kind::CLUSTER_SERVICE_VERSION)
        .map(|found| found.object);
    let versions = all.filter(|csv| match spec["startingCSV"].as_str() {
        Some(start) => csv.name == start,
        None => csv
            .name
            .strip_prefix(package)
            .is_some_and(|version| version.starts_with('.')),
    });
    let newest = versions.max_by_key(|csv| version_numbers(&csv.name))?;
    Some((newest, &newest.spec()["installModes"], Severity::Warning))
}

/// The numbers in a name such as `etcd.v0.9.4`.
fn version_numbers(name: &str) -> Vec<u64> {
    name.split(['.', 'v'])
        .filter_map(|part| part.parse().ok())
        .collect()
}
