//! An object as validating admission sees it: after the defaults, and after the plugins that change
//! it.
//!
//! Follows `limitranger` and `serviceaccount` in Kubernetes' `plugin/pkg/admission`.

use super::pod::containers_mut;
use super::{admit_pod, defaulted};
use crate::base::source::Span;
use crate::kube::formats::quantity;
use crate::kube::keys::NAME_LABEL;
use crate::kube::manifest::Object;
use crate::kube::needs;
use crate::kube::target::Version;
use crate::validate::schema::SchemaShape;
use crate::yaml::{self, Node, Value};

/// The fields, labels and annotations that a server, a controller or an applier may set, to values
/// that are not known here.
pub const SET_ON_THE_WAY: &[&str] = &[
    "allocateLoadBalancerNodePorts",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/managed-by",
    "argocd.argoproj.io",
    "clusterIP",
    "clusterIPs",
    "controller-uid",
    "creationTimestamp",
    "externalTrafficPolicy",
    "finalizers",
    "generation",
    "imagePullSecrets",
    "ingressClassName",
    "internalTrafficPolicy",
    "ipFamilies",
    "ipFamilyPolicy",
    "job-name",
    "managedFields",
    "meta.helm.sh",
    "minReplicas",
    "nodePort",
    "ownerReferences",
    "pod-template-hash",
    "policyTypes",
    "priority",
    "resourceVersion",
    "status",
    "storageClassName",
    "toolkit.fluxcd.io",
    "uid",
];

/// A built-in object with its defaults. None for a custom kind, and for a version that the release
/// does not have.
pub fn built_in(object: &Object, version: Version) -> Option<Node> {
    let shape = SchemaShape::of_built_in(object, version)?;
    let mut value = defaulted(&object.root, shape);
    encode(&mut value, shape);
    Some(value)
}

/// What changes as Go writes the object out again: a struct that is held by value is there even if
/// it is empty, and a quantity is text.
fn encode(value: &mut Node, shape: SchemaShape) {
    let go_struct = if value.is_mapping() {
        shape.go_struct()
    } else {
        None
    };
    match go_struct {
        Some("Container" | "PersistentVolumeClaimSpec") => {
            value.or_insert_mapping("resources");
        }
        Some("PodTemplateSpec" | "JobTemplateSpec") => {
            value.or_insert_mapping("metadata");
        }
        Some("Namespace") => {
            let metadata = value.or_insert_mapping("metadata");
            let name = metadata["name"].clone();
            metadata.or_insert_mapping("labels").set(NAME_LABEL, name);
        }
        _ => {}
    }
    for entry in value.entries_mut() {
        let shape = shape.field(&entry.key);
        if shape.is_map() {
            write_quantities_as_text(&mut entry.value);
        }
        encode(&mut entry.value, shape);
    }
    for item in value.items_mut() {
        encode(item, shape.item());
    }
}

fn write_quantities_as_text(map: &mut Node) {
    for entry in map.entries_mut() {
        if entry.value.as_str().is_none()
            && let Some(amount) = quantity::of(&entry.value)
        {
            entry.value.value = quantity::text(amount).as_str().into();
        }
    }
}

/// The Pod itself, or one of those that a workload's controller asks for. `limits` are the items of
/// the defaulted LimitRanges that are in force.
pub fn pod<'a>(
    object: &Object,
    limits: impl Iterator<Item = &'a Node>,
    version: Version,
) -> Option<Node> {
    let template = needs::pod_template(object)?;
    let mut root = template.clone();
    root.set("apiVersion", Node::unwritten("v1"));
    root.set("kind", Node::unwritten("Pod"));
    if !std::ptr::eq(template, &raw const object.root) {
        let metadata = root.or_insert_mapping("metadata");
        metadata.set(
            "generateName",
            Node::unwritten(format!("{}-", object.name).as_str()),
        );
        metadata.set(
            "name",
            Node::unwritten(format!("{}-xxxxx", object.name).as_str()),
        );
    }
    let mut pod = built_in(
        &Object::new(&object.source, root, object.document, "v1", "Pod"),
        version,
    )?;
    admit_pod(&mut pod);
    let spec = pod.or_insert_mapping("spec");
    for item in limits.filter(|item| item["type"].text() == "Container") {
        for resources in
            containers_mut(spec).map(|container| container.or_insert_mapping("resources"))
        {
            for (list, defaults) in [("limits", "default"), ("requests", "defaultRequest")] {
                for default in item[defaults].entries() {
                    resources
                        .or_insert_mapping(list)
                        .or_insert(&default.key, default.value.value.clone());
                }
            }
        }
    }
    if spec["automountServiceAccountToken"].as_bool() != Some(false) {
        mount_token(spec);
    }
    Some(pod)
}

fn mount_token(spec: &mut Node) {
    const VOLUME: &str = "{name: kube-api-access-xxxxx, projected: {defaultMode: 420, sources: [{serviceAccountToken: {path: token}}]}}";
    const MOUNT: &str = "{name: kube-api-access-xxxxx, readOnly: true, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}";
    append(spec, "volumes", VOLUME);
    for container in containers_mut(spec) {
        append(container, "volumeMounts", MOUNT);
    }
}

/// Adds the YAML text `item` to the end of the list under the key `list`.
fn append(holder: &mut Node, list: &str, item: &str) {
    let added = yaml::roots(item).map(|item| item.moved_to(Span::default()));
    let items: Vec<Node> = holder[list].items().iter().cloned().chain(added).collect();
    holder.or_insert(list, Value::Null).value = items.into();
}
