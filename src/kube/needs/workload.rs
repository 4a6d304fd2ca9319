//! What a Pod needs, and so what every kind that makes Pods needs.
//!
//! Follows Kubernetes' `plugin/pkg/admission/serviceaccount/admission.go` and
//! `plugin/pkg/admission/priority/admission.go` for what a Pod needs to be admitted, and
//! `pkg/kubelet/kubelet_pods.go` for what it needs to start.

use rustc_hash::FxHashSet;

use super::{AppliedObject, Key, Needs, When, matches_labels};
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::{CORE, Object};
use crate::yaml::Node;

/// The node that holds the `metadata` and `spec` of the object's Pods.
pub fn pod_template(object: &Object) -> Option<&Node> {
    let template = pod_template_path(object)?
        .iter()
        .fold(&object.root, |node, key| &node[*key]);
    if template.is_mapping() {
        Some(template)
    } else {
        None
    }
}

/// The keys that lead to the object's Pod template.
pub fn pod_template_path(object: &Object) -> Option<&'static [&'static str]> {
    template_path(object.group_kind())
}

/// Whether a Service's selector matches the Pods of the object.
pub fn selects_pods_of(selector: &Node, object: &Object) -> bool {
    pod_template(object)
        .is_some_and(|template| matches_labels(selector, &template["metadata"]["labels"]))
}

/// True for a Pod, and for a kind that has a Pod template.
pub fn is_workload(kind: GroupKind) -> bool {
    template_path(kind).is_some()
}

fn template_path(GroupKind { group, kind }: GroupKind) -> Option<&'static [&'static str]> {
    match (group, kind) {
        (CORE, "Pod") => Some(&[]),
        ("batch", "CronJob") => Some(&["spec", "jobTemplate", "spec", "template"]),
        ("apps" | "extensions", "Deployment" | "DaemonSet" | "StatefulSet" | "ReplicaSet")
        | ("batch", "Job")
        | (CORE, "ReplicationController")
        | ("apps.openshift.io", "DeploymentConfig")
        | ("argoproj.io", "Rollout") => Some(&["spec", "template"]),
        _ => None,
    }
}

pub fn containers(pod_spec: &Node) -> impl Iterator<Item = &Node> {
    pod_spec["initContainers"]
        .items()
        .iter()
        .chain(pod_spec["containers"].items())
}

/// The value that names the Pod's ServiceAccount. Absent, it is `default`.
pub fn service_account(pod_spec: &Node) -> &Node {
    pod_spec
        .get("serviceAccountName")
        .filter(|name| name.as_str() != Some(""))
        .unwrap_or(&pod_spec["serviceAccount"])
}

/// A ConfigMap or a Secret that a Pod does not mark as optional.
struct DataSource<'a> {
    when: When,
    kind: GroupKind<'static>,
    name: &'a Node,
    /// The reference itself, which may list keys.
    reference: &'a Node,
}

pub(super) fn collect<'a>(applied: AppliedObject<'a>, needs: &mut Needs<'a>) {
    let Some(template) = pod_template(applied.object) else {
        return;
    };
    let (spec, namespace) = (&template["spec"], applied.namespace);
    // A bare Pod goes through admission as it is sent. A controller retries the Pods that are
    // refused.
    let admission = if applied.object.is(kind::POD) {
        When::Request
    } else {
        When::PodAdmission
    };
    needs.add(
        admission,
        kind::SERVICE_ACCOUNT,
        namespace,
        service_account(spec),
    );
    needs.add(
        admission,
        kind::PRIORITY_CLASS,
        "",
        &spec["priorityClassName"],
    );
    needs.add(
        admission,
        kind::RUNTIME_CLASS,
        "",
        &spec["runtimeClassName"],
    );
    for volume in volumes(applied.object, spec) {
        needs.add(
            When::Start,
            kind::PERSISTENT_VOLUME_CLAIM,
            namespace,
            &volume["persistentVolumeClaim"]["claimName"],
        );
    }
    for source in sources(applied.object, spec) {
        needs.add(source.when, source.kind, namespace, source.name);
    }
}

pub(super) fn entries_read(applied: AppliedObject<'_>) -> Vec<(Key<'_>, &Node)> {
    let Some(template) = pod_template(applied.object) else {
        return Vec::new();
    };
    let mut entries = Vec::new();
    for DataSource {
        kind,
        name,
        reference,
        ..
    } in sources(applied.object, &template["spec"])
        .into_iter()
        .filter(|source| source.when == When::Start)
    {
        let keys = reference["items"]
            .items()
            .iter()
            .chain([reference])
            .filter_map(|item| item.get("key"));
        entries.extend(keys.map(|key| (Key::new(kind, applied.namespace, name.text()), key)));
    }
    entries
}

/// A StatefulSet's claim template replaces the volume of its name.
fn volumes<'a>(object: &'a Object, spec: &'a Node) -> impl Iterator<Item = &'a Node> {
    let templates = object.spec()["volumeClaimTemplates"].items();
    spec["volumes"].items().iter().filter(|volume| {
        !templates
            .iter()
            .any(|claim| claim["metadata"]["name"] == volume["name"])
    })
}

fn mounted_names(spec: &Node) -> FxHashSet<&str> {
    let uses = containers(spec).flat_map(|container| {
        container["volumeMounts"]
            .items()
            .iter()
            .chain(container["volumeDevices"].items())
    });
    uses.map(|mount| mount["name"].text()).collect()
}

fn sources<'a>(object: &'a Object, spec: &'a Node) -> Vec<DataSource<'a>> {
    let mut sources = Vec::new();
    let mut add = |when, kind, reference: &'a Node, name_key: &str| {
        if let Some(name) = reference.get(name_key)
            && !reference["optional"].is_true()
        {
            sources.push(DataSource {
                when,
                kind,
                name,
                reference,
            });
        }
    };
    let mounted = mounted_names(spec);
    for volume in volumes(object, spec) {
        // The kubelet sets up only the volumes that a container uses.
        let when = if mounted.contains(volume["name"].text()) {
            When::Start
        } else {
            When::Mount
        };
        add(when, kind::CONFIG_MAP, &volume["configMap"], "name");
        add(when, kind::SECRET, &volume["secret"], "secretName");
        for projection in volume["projected"]["sources"].items() {
            add(when, kind::CONFIG_MAP, &projection["configMap"], "name");
            add(when, kind::SECRET, &projection["secret"], "name");
        }
    }
    for container in containers(spec) {
        for variable in container["env"].items() {
            add(
                When::Start,
                kind::CONFIG_MAP,
                &variable["valueFrom"]["configMapKeyRef"],
                "name",
            );
            add(
                When::Start,
                kind::SECRET,
                &variable["valueFrom"]["secretKeyRef"],
                "name",
            );
        }
        for all in container["envFrom"].items() {
            add(When::Start, kind::CONFIG_MAP, &all["configMapRef"], "name");
            add(When::Start, kind::SECRET, &all["secretRef"], "name");
        }
    }
    sources
}
