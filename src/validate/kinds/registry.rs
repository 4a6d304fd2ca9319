//! Which checks each kind gets, by group and kind: the format of its name, its scope, and its own
//! validation.

use super::field::FieldCursor;
use super::{
    admission_policy, autoscaling, cluster, config, device, endpoints, event, flow_control,
    ingress, job, machine_config, network_policy, persistent_volume, pod, quota, rbac, route,
    service, storage, webhook, workload,
};
use crate::kube::formats::{DNS_1035_LABEL, DNS_LABEL, DNS_SUBDOMAIN, PATH_SEGMENT, StringFormat};
use crate::kube::keys::NAME_LABEL;
use crate::kube::manifest::{ADMISSION, API_EXTENSIONS, CORE, Object, RBAC};

pub struct KindChecks {
    pub name: &'static StringFormat,
    pub is_namespaced: bool,
    /// Whether a finalizer without a domain is refused. For the other kinds, the server only warns.
    pub has_strict_finalizers: bool,
    /// A label that the server sets to the name, whatever is written there.
    pub name_label: Option<&'static str>,
    pub check: Option<fn(FieldCursor)>,
}

const CUSTOM: KindChecks = KindChecks {
    name: &DNS_SUBDOMAIN,
    is_namespaced: true,
    has_strict_finalizers: false,
    name_label: None,
    check: None,
};

const RESOURCE: &str = "resource.k8s.io";

/// The groups under `openshift.io` that aggregated API servers serve. They allow names such as
/// `app:latest`.
const OPENSHIFT_AGGREGATED: &[&str] = &[
    "authorization",
    "image",
    "oauth",
    "project",
    "security",
    "user",
];

fn namespaced(check: fn(FieldCursor)) -> KindChecks {
    KindChecks {
        has_strict_finalizers: true,
        check: Some(check),
        ..CUSTOM
    }
}

fn cluster_scoped(check: fn(FieldCursor)) -> KindChecks {
    namespaced(check).cluster_scoped()
}

impl KindChecks {
    fn named(self, name: &'static StringFormat) -> Self {
        Self { name, ..self }
    }

    fn cluster_scoped(self) -> Self {
        Self {
            is_namespaced: false,
            ..self
        }
    }

    fn with_any_finalizer(self) -> Self {
        Self {
            has_strict_finalizers: false,
            ..self
        }
    }

    pub fn of(object: &Object) -> Self {
        let kind = Self::lookup(&object.group, &object.kind);
        // Older versions have other fields and other defaults.
        let is_current = matches!(
            (object.group.as_str(), object.version.as_str()),
            (_, "v1")
                | ("autoscaling", "v2")
                | ("flowcontrol.apiserver.k8s.io", "v1beta3")
                | (RESOURCE, "v1beta1" | "v1beta2")
        );
        if is_current {
            kind
        } else {
            Self {
                check: None,
                ..kind
            }
        }
    }

    fn lookup(group: &str, kind: &str) -> Self {
        match (group, kind) {
            (CORE, "ConfigMap") => namespaced(config::config_map),
            (CORE, "Endpoints") => namespaced(endpoints::endpoints),
            (CORE, "Event") => namespaced(event::core)
                .named(&PATH_SEGMENT)
                .with_any_finalizer(),
            (CORE, "LimitRange") => namespaced(quota::limit_range),
            (CORE, "Namespace") => Self {
                name_label: Some(NAME_LABEL),
                ..cluster_scoped(cluster::namespace).named(&DNS_LABEL)
            },
            (CORE, "Node") => cluster_scoped(cluster::node),
            (CORE, "PersistentVolume") => cluster_scoped(persistent_volume::volume),
            (CORE, "PersistentVolumeClaim") => namespaced(persistent_volume::claim),
            (CORE, "Pod") => namespaced(pod::pod),
            (CORE, "PodTemplate") => namespaced(pod::pod_template),
            (CORE, "ReplicationController") => namespaced(workload::replication_controller),
            (CORE, "ResourceQuota") => namespaced(quota::resource_quota),
            (CORE, "Secret") => namespaced(config::secret),
            (CORE, "Service") => namespaced(service::service).named(&DNS_1035_LABEL),
            (CORE, "ServiceAccount") => Self {
                has_strict_finalizers: true,
                ..CUSTOM
            },
            (CORE, _) => CUSTOM.named(&PATH_SEGMENT),
            ("apps", "ControllerRevision") => namespaced(workload::controller_revision),
            ("apps", "DaemonSet") => namespaced(workload::daemon_set),
            ("apps", "Deployment") => namespaced(workload::deployment),
            ("apps", "ReplicaSet") => namespaced(workload::replica_set),
            ("apps", "StatefulSet") => namespaced(workload::stateful_set).named(&DNS_LABEL),
            ("batch", "CronJob") => namespaced(job::cron_job),
            ("batch", "Job") => namespaced(job::job),
            ("autoscaling", "HorizontalPodAutoscaler") => namespaced(autoscaling::autoscaler),
            ("policy", "PodDisruptionBudget") => namespaced(quota::disruption_budget)
                .named(&PATH_SEGMENT)
                .with_any_finalizer(),
            (RBAC, "ClusterRole") => cluster_scoped(rbac::cluster_role).named(&PATH_SEGMENT),
            (RBAC, "ClusterRoleBinding") => {
                cluster_scoped(rbac::cluster_role_binding).named(&PATH_SEGMENT)
            }
            (RBAC, "Role") => namespaced(rbac::role).named(&PATH_SEGMENT),
            (RBAC, "RoleBinding") => namespaced(rbac::role_binding).named(&PATH_SEGMENT),
            ("discovery.k8s.io", "EndpointSlice") => namespaced(endpoints::endpoint_slice),
            ("networking.k8s.io", "IPAddress") => {
                cluster_scoped(cluster::ip_address).named(&cluster::CANONICAL_IP)
            }
            ("networking.k8s.io", "Ingress") => namespaced(ingress::ingress),
            ("networking.k8s.io", "IngressClass") => cluster_scoped(ingress::ingress_class),
            ("networking.k8s.io", "NetworkPolicy") => namespaced(network_policy::network_policy),
            ("networking.k8s.io", "ServiceCIDR") => cluster_scoped(cluster::service_cidr),
            ("storage.k8s.io", "CSIDriver") => cluster_scoped(storage::csi_driver),
            ("storage.k8s.io", "CSINode") => cluster_scoped(storage::csi_node),
            ("storage.k8s.io", "CSIStorageCapacity") => namespaced(storage::csi_storage_capacity),
            ("storage.k8s.io", "StorageClass") => cluster_scoped(storage::storage_class),
            ("storage.k8s.io", "VolumeAttachment") => cluster_scoped(storage::volume_attachment),
            ("storage.k8s.io", "VolumeAttributesClass") => {
                cluster_scoped(storage::volume_attributes_class)
            }
            (ADMISSION, "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration") => {
                cluster_scoped(webhook::configuration).with_any_finalizer()
            }
            (ADMISSION, "ValidatingAdmissionPolicy") => {
                cluster_scoped(admission_policy::policy).with_any_finalizer()
            }
            (ADMISSION, "ValidatingAdmissionPolicyBinding") => {
                cluster_scoped(admission_policy::binding).with_any_finalizer()
            }
            (ADMISSION | API_EXTENSIONS, _) => CUSTOM.cluster_scoped(),
            ("apiregistration.k8s.io", "APIService") => cluster_scoped(cluster::api_service)
                .named(&PATH_SEGMENT)
                .with_any_finalizer(),
            ("certificates.k8s.io", "CertificateSigningRequest") => {
                cluster_scoped(cluster::signing_request).named(&PATH_SEGMENT)
            }
            ("certificates.k8s.io", "ClusterTrustBundle") => {
                CUSTOM.cluster_scoped().named(&PATH_SEGMENT)
            }
            ("coordination.k8s.io", "Lease") => namespaced(cluster::lease).with_any_finalizer(),
            ("events.k8s.io", "Event") => namespaced(event::event),
            ("flowcontrol.apiserver.k8s.io", "FlowSchema") => {
                cluster_scoped(flow_control::flow_schema)
            }
            ("flowcontrol.apiserver.k8s.io", "PriorityLevelConfiguration") => {
                cluster_scoped(flow_control::priority_level)
            }
            ("node.k8s.io", "RuntimeClass") => {
                cluster_scoped(cluster::runtime_class).with_any_finalizer()
            }
            (RESOURCE, "DeviceClass") => cluster_scoped(device::class),
            (RESOURCE, "DeviceTaintRule") => cluster_scoped(device::taint::rule),
            (RESOURCE, "ResourceClaim") => namespaced(device::claim::claim),
            (RESOURCE, "ResourceClaimTemplate") => namespaced(device::claim::template),
            (RESOURCE, "ResourceSlice") => cluster_scoped(device::slice::slice),
            ("scheduling.k8s.io", "PriorityClass") => cluster_scoped(cluster::priority_class),
            ("route.openshift.io", "Route") => namespaced(route::route).with_any_finalizer(),
            ("machineconfiguration.openshift.io", "MachineConfig") => {
                cluster_scoped(machine_config::machine_config).with_any_finalizer()
            }
            ("project.openshift.io", "Project" | "ProjectRequest") => {
                CUSTOM.cluster_scoped().named(&DNS_LABEL)
            }
            _ if group
                .strip_suffix(".openshift.io")
                .is_some_and(|area| OPENSHIFT_AGGREGATED.contains(&area)) =>
            {
                CUSTOM.named(&PATH_SEGMENT)
            }
            _ => CUSTOM,
        }
    }
}
