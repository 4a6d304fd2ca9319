//! `clusteroperator-invalid`: a ClusterOperator stub lists no versions, or one that a release does
//! not replace.
//!
//! Follows `pkg/cvo/internal/operatorstatus.go` in openshift/cluster-version-operator.

use super::stub;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::manifest::Object;
use crate::order::links::Model;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    stub::all(model)
        .filter_map(|id| {
            without_versions(model.object(id)).or_else(|| misspelt_placeholder(model.object(id)))
        })
        .collect()
}

fn without_versions(stub: &Object) -> Option<Diagnostic> {
    let status = &stub.root["status"];
    if !status["versions"].items().is_empty() {
        return None;
    }
    let span = status
        .entry("versions")
        .or(stub.root.entry("status"))
        .map_or(stub.name_span(), |entry| entry.key_span);
    let message = format!("{stub} lists no `status.versions`, which the CVO refuses in every mode");
    let help = "add:\nstatus:\n  versions:\n  - name: operator\n    version: 0.0.1-snapshot";
    Some(
        stub.error(Rule::ClusterOperatorInvalid, span, message)
            .help(help),
    )
}

/// A version that starts like the placeholder was meant to be it. Any other may be fixed on
/// purpose.
fn misspelt_placeholder(stub: &Object) -> Option<Diagnostic> {
    let entry = stub.root["status"]["versions"]
        .items()
        .iter()
        .find(|entry| entry["name"].text() == "operator")?;
    let version = &entry["version"];
    if !version.text().starts_with("0.0.1") || version.text() == "0.0.1-snapshot" {
        return None;
    }
    let message = format!(
        "the operator version of {stub} is not replaced by the release's, so an upgrade cannot tell old from new"
    );
    Some(
        stub.warning(Rule::ClusterOperatorInvalid, version.span, message)
            .help("write exactly `0.0.1-snapshot`"),
    )
}
