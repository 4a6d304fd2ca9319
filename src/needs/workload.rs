//! What a Pod needs, and so what every kind that makes Pods needs.

use super::{CONFIG_MAP, Key, Needs, Placed, SECRET, SERVICE_ACCOUNT, When};
use crate::manifest::{CORE, Object};
use crate::yaml::Node;

/// The node that holds the `metadata` and `spec` of the object's Pods.
pub fn pod_template(object: &Object) -> Option<&Node> {
    let template = match (object.group.as_str(), object.kind.as_str()) {
        (CORE, "Pod") => &object.root,
        ("batch", "CronJob") => &object.spec()["jobTemplate"]["spec"]["template"],
        ("apps" | "extensions", "Deployment" | "DaemonSet" | "StatefulSet" | "ReplicaSet")
        | ("batch", "Job")
        | (CORE, "ReplicationController")
        | ("apps.openshift.io", "DeploymentConfig")
        | ("argoproj.io", "Rollout") => &object.spec()["template"],
        _ => return None,
    };
    template.is_mapping().then_some(template)
}

pub fn containers(pod_spec: &Node) -> impl Iterator<Item = &Node> {
    pod_spec["initContainers"].items().iter().chain(pod_spec["containers"].items())
}

/// The value that names the Pod's ServiceAccount. Absent, it is `default`.
pub fn service_account(pod_spec: &Node) -> &Node {
    pod_spec.get("serviceAccountName").unwrap_or(&pod_spec["serviceAccount"])
}

/// A ConfigMap or a Secret that a Pod cannot start without.
struct Source<'a> {
    kind: (&'static str, &'static str),
    name: &'a Node,
    /// The reference itself, which may list keys.
    reference: &'a Node,
}

pub(super) fn collect<'a>(placed: Placed<'a>, needs: &mut Needs<'a>) {
    let Some(template) = pod_template(placed.object) else { return };
    let (spec, namespace) = (&template["spec"], placed.namespace);
    // A bare Pod meets admission at once. A controller's Pods are tried again.
    let admission = if placed.object.kind == "Pod" { When::Request } else { When::PodAdmission };
    needs.add(admission, SERVICE_ACCOUNT, namespace, service_account(spec));
    needs.add(admission, ("scheduling.k8s.io", "PriorityClass"), "", &spec["priorityClassName"]);
    needs.add(admission, ("node.k8s.io", "RuntimeClass"), "", &spec["runtimeClassName"]);
    for volume in mounted_volumes(placed.object, spec, false) {
        needs.add(
            When::Start,
            (CORE, "PersistentVolumeClaim"),
            namespace,
            &volume["persistentVolumeClaim"]["claimName"],
        );
    }
    for source in sources(placed.object, spec) {
        needs.add(When::Start, source.kind, namespace, source.name);
    }
}

pub(super) fn entries_read(placed: Placed<'_>) -> Vec<(Key<'_>, &Node)> {
    let Some(template) = pod_template(placed.object) else { return Vec::new() };
    let mut entries = Vec::new();
    for Source { kind: (_, kind), name, reference } in sources(placed.object, &template["spec"]) {
        let keys = reference["items"].items().iter().chain([reference]).filter_map(|item| item.get("key"));
        entries.extend(keys.map(|key| (Key::core(kind, placed.namespace, name.text()), key)));
    }
    entries
}

/// The kubelet sets up only the volumes that a container uses, though the scheduler looks at every
/// claim. A StatefulSet's claim template replaces the volume of its name.
fn mounted_volumes<'a>(object: &'a Object, spec: &'a Node, only_used: bool) -> impl Iterator<Item = &'a Node> {
    let is_used = move |name: &str| {
        let mut uses = containers(spec)
            .flat_map(|container| container["volumeMounts"].items().iter().chain(container["volumeDevices"].items()));
        uses.any(|mount| mount["name"].text() == name)
    };
    let is_replaced = |name: &str| {
        object.spec()["volumeClaimTemplates"].items().iter().any(|claim| claim["metadata"]["name"].text() == name)
    };
    spec["volumes"].items().iter().filter(move |volume| {
        let name = volume["name"].text();
        !is_replaced(name) && (!only_used || is_used(name))
    })
}

fn sources<'a>(object: &'a Object, spec: &'a Node) -> Vec<Source<'a>> {
    let mut sources = Vec::new();
    let mut add = |kind, reference: &'a Node, name_key: &str| {
        if let Some(name) = reference.get(name_key).filter(|_| !reference["optional"].is_true()) {
            sources.push(Source { kind, name, reference });
        }
    };
    for volume in mounted_volumes(object, spec, true) {
        add(CONFIG_MAP, &volume["configMap"], "name");
        add(SECRET, &volume["secret"], "secretName");
        for projection in volume["projected"]["sources"].items() {
            add(CONFIG_MAP, &projection["configMap"], "name");
            add(SECRET, &projection["secret"], "name");
        }
    }
    for container in containers(spec) {
        for variable in container["env"].items() {
            add(CONFIG_MAP, &variable["valueFrom"]["configMapKeyRef"], "name");
            add(SECRET, &variable["valueFrom"]["secretKeyRef"], "name");
        }
        for all in container["envFrom"].items() {
            add(CONFIG_MAP, &all["configMapRef"], "name");
            add(SECRET, &all["secretRef"], "name");
        }
    }
    sources
}
