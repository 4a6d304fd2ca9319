//! `clusteroperator-invalid`: a ClusterOperator stub waits for what its operator can never report.
//!
//! Follows `checkOperatorHealth` in openshift/cluster-version-operator's
//! `pkg/cvo/internal/operatorstatus.go`.

use rustc_hash::FxHashMap;

use super::stub::{self, RELEASE_VERSION};
use crate::base::source::Span;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::keys::CREATE_ONLY;
use crate::kube::manifest::Object;
use crate::kube::needs;
use crate::order::applier::is_named_after_stub;
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::yaml::Node;

/// The entry of `status.versions` that every operator reports.
const OPERATOR: &str = "operator";

/// The variables by which OpenShift's operators learn the version that they report.
const VERSION_VARIABLES: [&str; 3] = [
    "RELEASE_VERSION",
    "OPERATOR_IMAGE_VERSION",
    "OPERATOR_VERSION",
];

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for id in stub::all(model) {
        let stub = model.object(id);
        let of_entries = without_versions(stub)
            .or_else(|| incomplete_entry(stub))
            .or_else(|| repeated_entry(stub))
            .or_else(|| without_operator_entry(stub))
            .or_else(|| misspelt_placeholder(stub))
            .or_else(|| told_another_version(model, id));
        diagnostics.extend(of_entries);
        diagnostics.extend(deleted_operator(model, id).or_else(|| idle_operator(model, id)));
    }
    diagnostics
}

fn entries(stub: &Object) -> &[Node] {
    stub.root["status"]["versions"].items()
}

fn operator_version(stub: &Object) -> Option<&Node> {
    let mut entries = entries(stub).iter();
    let entry = entries.find(|entry| entry["name"].text() == OPERATOR)?;
    entry.get("version")
}

fn without_versions(stub: &Object) -> Option<Diagnostic> {
    if !entries(stub).is_empty() {
        return None;
    }
    let span = stub.root["status"]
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

fn incomplete_entry(stub: &Object) -> Option<Diagnostic> {
    for entry in entries(stub) {
        let (name, version) = (&entry["name"], &entry["version"]);
        // A value of another type breaks the schema, and is reported for that.
        let is_empty = |value: &Node| value.is_null() || value.as_str() == Some("");
        let (severity, problem) = match (is_empty(name), is_empty(version)) {
            (true, false) => (
                Severity::Error,
                "has no name: every upgrade waits there for good".to_owned(),
            ),
            (false, true) if name.text() == OPERATOR => (
                Severity::Error,
                "has no version: every upgrade waits for an empty one, for good".to_owned(),
            ),
            (false, true) => (
                Severity::Warning,
                format!(
                    "has no version: if the operator reports one for `{}`, every upgrade waits there for good",
                    name.text()
                ),
            ),
            _ => continue,
        };
        let span = entry.entries().first().map_or(entry.span, |it| it.key_span);
        let message = format!("an entry in the versions of {stub} {problem}");
        let found = stub.diagnostic(Rule::ClusterOperatorInvalid, severity, span, message);
        return Some(found.help(format!(
            "give it a `name`, and `version: {RELEASE_VERSION}`; or remove it"
        )));
    }
    None
}

fn repeated_entry(stub: &Object) -> Option<Diagnostic> {
    let mut versions: FxHashMap<&str, &Node> = FxHashMap::default();
    for entry in entries(stub) {
        let (name, version) = (entry["name"].text(), &entry["version"]);
        let first = *versions.entry(name).or_insert(version);
        if first != version {
            let message = format!(
                "{stub} waits for two versions of `{name}`, and only one can be reported: every upgrade waits there for good"
            );
            let found = stub.error(Rule::ClusterOperatorInvalid, version.span, message);
            return Some(
                found
                    .related(stub.at(first.span), "the other")
                    .help("rename one of the two entries, or remove it"),
            );
        }
    }
    None
}

fn without_operator_entry(stub: &Object) -> Option<Diagnostic> {
    let names = entries(stub).iter().map(|entry| &entry["name"]);
    if names.clone().any(|name| name.text() == OPERATOR) {
        return None;
    }
    let mut typos = names.clone();
    let typo = typos.find(|name| wording::nearest(name.text(), [OPERATOR]).is_some());
    let (name, help) = match typo {
        Some(typo) => (typo, wording::did_you_mean(OPERATOR)),
        None => (
            names.clone().next()?,
            format!("add `- {{name: operator, version: {RELEASE_VERSION}}}`"),
        ),
    };
    let message = format!(
        "{stub} has no version named `operator`: unless its operator reports `{}`, every upgrade waits there for good",
        name.text()
    );
    let found = stub.warning(Rule::ClusterOperatorInvalid, name.span, message);
    Some(found.help(help))
}

/// A version that starts like the placeholder was meant to be it. Any other may be fixed on
/// purpose.
fn misspelt_placeholder(stub: &Object) -> Option<Diagnostic> {
    let version = operator_version(stub)?;
    if !version.text().starts_with("0.0.1") || version.text() == RELEASE_VERSION {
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

/// A heuristic: an operator reports the version that a variable tells it.
fn told_another_version(model: &Model, id: MemberId) -> Option<Diagnostic> {
    let stub = model.object(id);
    let awaited = operator_version(stub)?;
    let mut told = None;
    for &operator in stub::operators(model, id) {
        let object = model.object(operator);
        if object
            .source
            .slice(object.document)
            .contains(awaited.text())
        {
            return None;
        }
        told = told.or(version_variable(object).map(|value| (object, value)));
    }
    let (operator, value) = told.filter(|(object, value)| !model.is_unknown(object, value.span))?;
    let message = format!(
        "{operator} is told the version `{}`, and {stub} waits for another: if that is what it reports, every upgrade waits there for good",
        value.text()
    );
    let found = operator.warning(Rule::ClusterOperatorInvalid, value.span, message);
    Some(
        found
            .related(stub.at(awaited.span), "the CVO waits for this")
            .help(format!("write `{RELEASE_VERSION}` in both places")),
    )
}

fn version_variable(operator: &Object) -> Option<&Node> {
    let template = needs::pod_template(operator)?;
    needs::containers(&template["spec"])
        .flat_map(|container| container["env"].items())
        .filter(|variable| VERSION_VARIABLES.contains(&variable["name"].text()))
        .find_map(|variable| variable.get("value"))
}

fn deleted_operator(model: &Model, id: MemberId) -> Option<Diagnostic> {
    let stub = model.object(id);
    let operators = stub::operators(model, id).iter();
    let mut workloads = model
        .plan
        .created()
        .filter(|(_, it)| stub::may_be_operator(it));
    // Under its old name, an operator that was renamed has a tombstone too.
    let has_operator = operators
        .map(|&operator| model.object(operator))
        .chain(
            workloads
                .clone()
                .map(|(_, it)| it)
                .filter(|it| it.is_daemon_set()),
        )
        .any(|it| it.name.contains("operator") || it.name.contains(stub.name.as_str()));
    if has_operator {
        return None;
    }
    let is_any_left = workloads.next().is_some();
    let deleted = model
        .plan
        .tombstones()
        .find(|it| stub::may_be_operator(it) && (is_named_after_stub(it, stub) || !is_any_left))?;
    let severity = if is_named_after_stub(deleted, stub) && stub::operators(model, id).is_empty() {
        Severity::Error
    } else {
        Severity::Warning
    };
    let message = format!(
        "{stub} waits for {deleted}, which a tombstone deletes: with nothing else to report to it, the CVO waits there for good"
    );
    let found = stub.diagnostic(
        Rule::ClusterOperatorInvalid,
        severity,
        stub.name_span(),
        message,
    );
    Some(
        found
            .related(deleted.at_name(), "deleted here")
            .help("remove the stub's manifest: the CVO ignores a tombstone on it"),
    )
}

/// Reports a stub whose operators all either never run, or never run a new release.
fn idle_operator(model: &Model, id: MemberId) -> Option<Diagnostic> {
    let stub = model.object(id);
    let operators = stub::operators(model, id);
    let causes: Option<Vec<_>> = operators.iter().map(|&it| why_idle(model, it)).collect();
    let (span, problem, help) = *causes?.first()?;
    let operator = model.object(operators[0]);
    let (severity, unless) = if is_named_after_stub(operator, stub) {
        (Severity::Error, "")
    } else {
        (Severity::Warning, ", unless something else reports to it")
    };
    let message = format!("{operator} {problem} at {stub} for good{unless}");
    let found = operator.diagnostic(Rule::ClusterOperatorInvalid, severity, span, message);
    Some(
        found
            .related(stub.at_name(), "the CVO waits here")
            .help(help),
    )
}

/// The value at fault, the problem and the help.
fn why_idle(model: &Model, operator: MemberId) -> Option<(Span, &'static str, &'static str)> {
    let object = model.object(operator);
    let replicas = &object.spec()["replicas"];
    if replicas.as_int() == Some(0) {
        let problem = "has no replicas, so the CVO waits";
        return Some((replicas.span, problem, "give it a replica"));
    }
    model.withheld(operator)?;
    Some((
        object.annotations()[CREATE_ONLY].span,
        "is never updated, and so never reports a new version: every upgrade waits",
        "remove the `create-only` annotation",
    ))
}
