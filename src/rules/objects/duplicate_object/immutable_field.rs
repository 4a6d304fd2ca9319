//! A second copy of an object is sent as an update, which is refused if it changes an immutable field.
//!
//! Follows the `Validate…Update` functions under Kubernetes' `pkg/apis`, such as those in
//! `apps/validation/validation.go`.

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind;
use crate::kube::manifest::{CORE, Object, RBAC};
use crate::yaml::Node;

/// Fields of a Pod spec that are not compared: they may change, or the server normalises their values.
const MAY_DIFFER: [&str; 6] =
    ["resources", "sizeLimit", "divisor", "tolerations", "activeDeadlineSeconds", "terminationGracePeriodSeconds"];

fn fields(first: &Object) -> &'static [&'static str] {
    match (first.group.as_str(), first.kind.as_str()) {
        ("apps", "Deployment" | "DaemonSet" | "ReplicaSet") => &["spec.selector"],
        ("apps", "StatefulSet") => &["spec.selector", "spec.serviceName", "spec.podManagementPolicy"],
        ("batch", "Job") => &["spec.template.spec", "spec.completionMode"],
        (RBAC, "RoleBinding" | "ClusterRoleBinding") => &["roleRef.kind", "roleRef.name"],
        (CORE, "Pod") => &["spec"],
        (CORE, "Service") => &["spec.clusterIP"],
        (CORE, "ConfigMap" | "Secret") if first.root["immutable"].is_true() => {
            &["data", "binaryData", "stringData", "type", "immutable"]
        }
        (CORE, "Secret") => &["type"],
        (CORE, "PersistentVolumeClaim") => {
            &["spec.accessModes", "spec.storageClassName", "spec.volumeMode", "spec.volumeName"]
        }
        ("storage.k8s.io", "StorageClass") => &["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"],
        ("scheduling.k8s.io", "PriorityClass") => &["value", "preemptionPolicy"],
        ("node.k8s.io", "RuntimeClass") => &["handler"],
        ("networking.k8s.io", "IngressClass") => &["spec.controller"],
        _ if first.is_crd() => &["spec.scope", "spec.names.kind"],
        _ => &[],
    }
}

fn default(path: &str) -> Option<&'static str> {
    Some(match path {
        "type" => "Opaque",
        "reclaimPolicy" => "Delete",
        "volumeBindingMode" => "Immediate",
        "preemptionPolicy" => "PreemptLowerPriority",
        "spec.podManagementPolicy" => "OrderedReady",
        "spec.completionMode" => "NonIndexed",
        "spec.volumeMode" => "Filesystem",
        _ => return None,
    })
}

pub fn change(first: &Object, second: &Object, severity: Severity) -> Option<Diagnostic> {
    fn at<'a>(object: &'a Object, path: &str) -> Option<&'a Node> {
        path.split('.').try_fold(&object.root, |node, key| node.get(key)).filter(|node| node.as_str() != Some(""))
    }
    fields(first).iter().find_map(|&path| {
        let new = at(second, path)?;
        let (old, new) = match at(first, path) {
            None => default(path).filter(|default| *default != new.text()).map(|_| (first.name_span(), new))?,
            Some(old) if path.ends_with("spec") => {
                pod_conflict(old, new, second.is(kind::POD)).map(|(old, new)| (old.span, new))?
            }
            Some(old) => (!is_same(old, new)).then_some((old.span, new))?,
        };
        let message = format!("{second} exists by then, and this copy changes `{path}`, which is immutable");
        let diagnostic =
            second.diagnostic(Rule::DuplicateObject, severity, new.span, message).field(path).label("refused");
        Some(
            diagnostic
                .related(first.at(old), "first created here")
                .help("make the two agree, or give this object another name"),
        )
    })
}

/// Whether the two are equal, counting an empty collection as absent.
fn is_same(old: &Node, new: &Node) -> bool {
    let is_empty = |node: &Node| {
        node.is_null()
            || (node.is_mapping() || node.is_sequence()) && node.entries().is_empty() && node.items().is_empty()
    };
    if old.is_mapping() && new.is_mapping() && old != new {
        return old.entries().iter().chain(new.entries()).all(|entry| is_same(&old[&entry.key], &new[&entry.key]));
    }
    old == new || is_empty(old) && is_empty(new)
}

/// The first pair of values that differ. The server fills in many defaults, so a value that only one copy sets proves
/// nothing, unless its field has no default.
fn pod_conflict<'a>(old: &'a Node, new: &'a Node, may_change_image: bool) -> Option<(&'a Node, &'a Node)> {
    if old.is_mapping() {
        let mut without_default = ["command", "args", "env"].into_iter().filter(|key| old.get(key).is_none());
        if let Some(added) = without_default.find_map(|key| new.get(key).filter(|added| !added.items().is_empty())) {
            return Some((old, added));
        }
        let mut compared = old
            .entries()
            .iter()
            .filter(|entry| !(MAY_DIFFER.contains(&entry.key.as_str()) || may_change_image && entry.key == "image"));
        return compared.find_map(|entry| pod_conflict(&entry.value, new.get(&entry.key)?, may_change_image));
    }
    // Admission may add to a list of mappings, so those are paired by name.
    if old.items().iter().any(Node::is_mapping) {
        let twin =
            |item: &Node| new.items().iter().find(|other| item.get("name").is_some() && other["name"] == item["name"]);
        return old.items().iter().find_map(|item| pod_conflict(item, twin(item)?, may_change_image));
    }
    let is_set = |node: &Node| !node.is_null() && node.as_str() != Some("");
    (is_set(old) && is_set(new) && old != new && (!old.is_sequence() || !old.items().is_empty())).then_some((old, new))
}
