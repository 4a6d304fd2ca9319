//! The CVO's merge. For the kinds that it has code for, it copies some fields of the manifest into
//! the live object, and passes over a change to any other. Only the fields that the server may
//! refuse to change are copied here.
//!
//! Follows `lib/resourcemerge` and, for the other kinds, `pkg/cvo/internal/generic.go` in
//! openshift/cluster-version-operator.

use crate::kube::manifest::{ADMISSION, API_EXTENSIONS, CORE, OLM, Object, RBAC};
use crate::yaml::Node;

const OF_POD: [&str; 4] = [
    "restartPolicy",
    "serviceAccountName",
    "priorityClassName",
    "automountServiceAccountToken",
];
const OF_CONTAINER: [&str; 5] = ["image", "command", "args", "env", "workingDir"];

pub fn merge(live: &Node, new: &Object) -> Node {
    let mut merged = live.clone();
    match (new.group.as_str(), new.kind.as_str()) {
        ("apps", "Deployment" | "DaemonSet") => {
            copy(
                merged.or_insert_mapping("spec"),
                new.spec(),
                &["selector", "template"],
            );
        }
        ("batch", "Job") => job(merged.or_insert_mapping("spec"), new.spec()),
        (CORE, "ConfigMap") => {
            for field in new
                .root
                .entries()
                .iter()
                .filter(|field| matches!(&*field.key, "data" | "binaryData"))
            {
                overlay(merged.or_insert_mapping(&field.key), &field.value);
            }
        }
        (RBAC, _) => copy(&mut merged, &new.root, &["roleRef"]),
        (API_EXTENSIONS, _) => copy(&mut merged, &new.root, &["spec"]),
        (CORE, "Namespace" | "Service" | "ServiceAccount")
        | ("batch", "CronJob")
        | (ADMISSION, "ValidatingWebhookConfiguration")
        | (OLM, "OperatorGroup")
        | ("image.openshift.io", "ImageStream")
        | ("security.openshift.io", "SecurityContextConstraints")
        | ("config.openshift.io", "ClusterOperator") => {}
        _ => overlay(&mut merged, &new.root),
    }
    merged
}

fn job(live: &mut Node, new: &Node) {
    copy(
        live,
        new,
        &[
            "parallelism",
            "completions",
            "completionMode",
            "podFailurePolicy",
        ],
    );
    let template = live.or_insert_mapping("template");
    let new = &new["template"];
    for map in new["metadata"]
        .entries()
        .iter()
        .filter(|map| matches!(&*map.key, "labels" | "annotations"))
    {
        overlay(
            template
                .or_insert_mapping("metadata")
                .or_insert_mapping(&map.key),
            &map.value,
        );
    }
    let spec = template.or_insert_mapping("spec");
    let new = &new["spec"];
    copy(spec, new, &OF_POD);
    for list in ["initContainers", "containers"] {
        let containers = merge_containers(spec[list].items(), new[list].items());
        spec.set(list, Node::unwritten(containers));
    }
}

fn merge_containers(live: &[Node], new: &[Node]) -> Vec<Node> {
    let mut merged = Vec::with_capacity(new.len());
    for wanted in new {
        let twin = live
            .iter()
            .find(|container| container["name"] == wanted["name"]);
        let mut container = twin.unwrap_or(wanted).clone();
        copy(&mut container, wanted, &OF_CONTAINER);
        merged.push(container);
    }
    // The live order stays, and a new container comes last.
    merged.sort_by_cached_key(|container| {
        live.iter()
            .position(|twin| twin["name"] == container["name"])
            .unwrap_or(usize::MAX)
    });
    merged
}

/// Copies those of the fields that the manifest sets.
fn copy(live: &mut Node, new: &Node, fields: &[&str]) {
    for &field in fields {
        if let Some(value) = new.get(field) {
            live.set(field, value.clone());
        }
    }
}

/// Copies every entry, and keeps those that only the live mapping has.
fn overlay(live: &mut Node, new: &Node) {
    let keys = super::merge::by_key(new);
    live.edit_entries(|entries| {
        entries.retain(|entry| !keys.contains_key(entry.key.as_str()));
        entries.extend_from_slice(new.entries());
    });
}
