//! The Deployments, roles and examples in a ClusterServiceVersion.
//!
//! Follows `pkg/controller/install/deployment.go` and `pkg/controller/registry/resolver/rbac.go` in
//! operator-framework/operator-lifecycle-manager.

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::{Object, split_api_version};
use crate::order::links::{Model, crd_versions};
use crate::yaml::{self, Node};

const RBAC_V1: &str = "rbac.authorization.k8s.io/v1";

pub fn check(
    model: &Model,
    csv: &Object,
    judge: impl Fn(Node) -> Vec<Diagnostic>,
) -> Vec<Diagnostic> {
    let install = &csv.spec()["install"]["spec"];
    let lists = [
        ("deployments", "apps/v1", "Deployment", "name", "spec"),
        (
            "permissions",
            RBAC_V1,
            "Role",
            "serviceAccountName",
            "rules",
        ),
        (
            "clusterPermissions",
            RBAC_V1,
            "ClusterRole",
            "serviceAccountName",
            "rules",
        ),
    ];
    let mut diagnostics = Vec::new();
    for (list, api_version, kind, name_key, body) in lists {
        for item in install[list].items() {
            if let Some(name) = item.get(name_key)
                && let Some(made) = manifest(api_version, kind, name, item, body)
            {
                diagnostics.extend(judge(made));
            }
        }
    }
    diagnostics.extend(examples(model, csv, judge));
    diagnostics
}

/// The Deployments that OLM makes of the ClusterServiceVersion.
pub fn deployments(csv: &Object) -> Vec<Object> {
    let mut deployments = Vec::new();
    for item in csv.spec()["install"]["spec"]["deployments"].items() {
        if let Some(name) = item.get("name")
            && let Some(root) = manifest("apps/v1", "Deployment", name, item, "spec")
        {
            deployments.push(Object::new(
                &csv.source,
                root,
                csv.document,
                "apps/v1",
                "Deployment",
            ));
        }
    }
    deployments
}

/// The manifest that OLM makes of an item, whose field `body` it takes over.
fn manifest(api_version: &str, kind: &str, name: &Node, item: &Node, body: &str) -> Option<Node> {
    let mut root = yaml::ABSENT.clone();
    root.or_insert("apiVersion", api_version);
    root.or_insert("kind", kind);
    root.or_insert_mapping("metadata").set("name", name.clone());
    let mut root = root.moved_to(name.span);
    let body = item.entry(body)?.clone();
    root.edit_entries(|entries| entries.push(body));
    Some(root)
}

/// The console offers these to the operator's users. Nothing applies them as they are, so a fault
/// is only a warning.
fn examples(
    model: &Model,
    csv: &Object,
    judge: impl Fn(Node) -> Vec<Diagnostic>,
) -> Vec<Diagnostic> {
    let annotation = &csv.annotations()["alm-examples"];
    if annotation.text().trim().is_empty() {
        return Vec::new();
    }
    // The examples have no spans of their own in the file, and may fill a page.
    let span = csv
        .annotations()
        .entry("alm-examples")
        .map_or(annotation.span, |entry| entry.key_span);
    let warning = |problem: String| {
        csv.warning(
            Rule::OlmBundle,
            span,
            format!("the alm-examples of {csv} {problem}"),
        )
    };
    if let Err(error) = serde_json::from_str::<Vec<serde::de::IgnoredAny>>(annotation.text()) {
        return vec![warning(format!(
            "are not a JSON list, from line {} of them",
            error.line()
        ))];
    }
    let lists: Vec<Node> = yaml::roots(annotation.text()).collect();
    let mut diagnostics = Vec::new();
    for example in lists.iter().flat_map(Node::items) {
        let (group, version) = split_api_version(example["apiVersion"].text());
        let kind = example["kind"].text();
        if let Some(crd) = model.kinds.crds(group, kind).first()
            && crd_versions(crd.object).all(|served| served != version)
        {
            diagnostics.push(warning(format!(
                "have a {kind} of version {version}, which its CRD does not serve"
            )));
        } else {
            diagnostics.extend(judge(example.moved_to(span)));
        }
    }
    diagnostics.retain(|found| found.severity > Severity::Note);
    for found in diagnostics
        .iter_mut()
        .filter(|found| found.rule != Rule::OlmBundle)
    {
        found.severity = Severity::Warning;
        found.edit = None;
        found.message.insert_str(0, "in alm-examples, ");
    }
    diagnostics
}
