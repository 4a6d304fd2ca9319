//! Pods, and the Pod templates of workloads.
//!
//! Follows Kubernetes' `pkg/apis/core/v1/defaults.go` and `conversion.go`.

use super::{default, default_from};
use crate::base::source::Span;
use crate::yaml::{Node, Value};

const FILE_MODE: i64 = 0o644;

pub fn fill(go_struct: &str, value: &mut Node) {
    match go_struct {
        "Pod" => pod(value.or_insert_mapping("spec")),
        "PodSpec" => pod_spec(value),
        "Container" | "EphemeralContainer" => {
            let pull_policy = pull_policy(value["image"].text());
            default(
                value,
                [
                    ("imagePullPolicy", pull_policy.into()),
                    ("terminationMessagePath", "/dev/termination-log".into()),
                    ("terminationMessagePolicy", "File".into()),
                ],
            );
        }
        "ContainerPort" => default(value, [("protocol", "TCP".into())]),
        "Probe" => default(
            value,
            [
                ("timeoutSeconds", 1.into()),
                ("periodSeconds", 10.into()),
                ("successThreshold", 1.into()),
                ("failureThreshold", 3.into()),
            ],
        ),
        "HTTPGetAction" => default(value, [("path", "/".into()), ("scheme", "HTTP".into())]),
        "ObjectFieldSelector" => default(value, [("apiVersion", "v1".into())]),
        "Volume" if value.entries().iter().all(|entry| entry.key == "name") => {
            value.or_insert_mapping("emptyDir");
        }
        "SecretVolumeSource"
        | "ConfigMapVolumeSource"
        | "DownwardAPIVolumeSource"
        | "ProjectedVolumeSource" => {
            default(value, [("defaultMode", FILE_MODE.into())]);
        }
        "ServiceAccountTokenProjection" => default(value, [("expirationSeconds", 3600.into())]),
        "ImageVolumeSource" => {
            let pull_policy = pull_policy(value["reference"].text());
            default(value, [("pullPolicy", pull_policy.into())]);
        }
        _ => {}
    }
}

fn pod_spec(spec: &mut Node) {
    default(
        spec,
        [
            ("dnsPolicy", "ClusterFirst".into()),
            ("restartPolicy", "Always".into()),
            ("terminationGracePeriodSeconds", 30.into()),
            ("schedulerName", "default-scheduler".into()),
        ],
    );
    spec.or_insert_mapping("securityContext");
    // The server keeps the deprecated alias equal to the field. So it brings back a name that an
    // update removes.
    default_from(spec, "serviceAccountName", "serviceAccount");
    spec.remove("serviceAccount");
    default_from(spec, "serviceAccount", "serviceAccountName");
}

/// A Pod gets these, and a template does not.
fn pod(spec: &mut Node) {
    default(spec, [("enableServiceLinks", true.into())]);
    bind_host_ports(spec);
    for container in containers_mut(spec) {
        if let Some(resources) = container.get_mut("resources") {
            for limit in resources["limits"].clone().entries() {
                resources
                    .or_insert_mapping("requests")
                    .or_insert(&limit.key, limit.value.value.clone());
            }
        }
    }
}

/// Under `hostNetwork`, a port with no `hostPort` binds its `containerPort`.
pub fn bind_host_ports(spec: &mut Node) {
    if !spec["hostNetwork"].is_true() {
        return;
    }
    for ports in containers_mut(spec).filter_map(|container| container.get_mut("ports")) {
        for port in ports.items_mut() {
            default_from(port, "hostPort", "containerPort");
        }
    }
}

pub(super) fn containers_mut(spec: &mut Node) -> impl Iterator<Item = &mut Node> {
    let lists = spec
        .entries_mut()
        .iter_mut()
        .filter(|list| matches!(&*list.key, "containers" | "initContainers"));
    lists.flat_map(|list| list.value.items_mut())
}

/// An image with neither a tag nor a digest is `latest`.
fn pull_policy(image: &str) -> &'static str {
    let (name, digest) = image
        .split_once('@')
        .map_or((image, None), |(name, digest)| (name, Some(digest)));
    let tag = name
        .rsplit('/')
        .next()
        .and_then(|last| last.split_once(':'))
        .map(|(_, tag)| tag);
    let is_latest = tag.map_or(digest.is_none() && !image.is_empty(), |tag| tag == "latest");
    if is_latest { "Always" } else { "IfNotPresent" }
}

/// Adds to a defaulted Pod what the default admission plugins add, as far as that is the same on
/// every cluster.
///
/// Follows `serviceaccount`, `priority` and `defaulttolerationseconds` in Kubernetes'
/// `plugin/pkg/admission`.
pub fn admit_pod(pod: &mut Node) {
    let spec = pod.or_insert_mapping("spec");
    default(
        spec,
        [
            ("serviceAccountName", "default".into()),
            ("serviceAccount", "default".into()),
        ],
    );
    if spec.get("priorityClassName").is_none() {
        default(spec, [("preemptionPolicy", "PreemptLowerPriority".into())]);
    }
    let mut tolerations = spec["tolerations"].items().to_vec();
    for taint in [
        "node.kubernetes.io/not-ready",
        "node.kubernetes.io/unreachable",
    ] {
        if !tolerations
            .iter()
            .any(|toleration| covers(toleration, taint))
        {
            let mut toleration = Node::unwritten(Value::Null);
            default(
                &mut toleration,
                [
                    ("key", taint.into()),
                    ("operator", "Exists".into()),
                    ("effect", "NoExecute".into()),
                    ("tolerationSeconds", 300.into()),
                ],
            );
            tolerations.push(toleration);
        }
    }
    let span = spec
        .get("tolerations")
        .map_or(Span::default(), |list| list.span);
    spec.set(
        "tolerations",
        Node {
            span,
            value: tolerations.into(),
        },
    );
}

/// Whether a toleration applies to the `NoExecute` taint that has this key.
fn covers(toleration: &Node, taint: &str) -> bool {
    ["", taint].contains(&toleration["key"].text())
        && ["", "NoExecute"].contains(&toleration["effect"].text())
}
