//! Which resources a snapshot holds, and how much of each.

pub struct Resource {
    /// As `kubectl api-resources -o name` prints it.
    pub name: &'static str,
    pub is_namespaced: bool,
    pub held: Held,
}

pub enum Held {
    /// These top-level fields. One that is not listed may hold a credential, or change by itself.
    Fields(&'static [&'static str]),
    /// Every field, for a kind that has its settings at the top level.
    AllFields,
    NameOnly {
        api_version: &'static str,
        kind: &'static str,
    },
}

pub const NAMESPACES: &str = "namespaces";
pub const SECRETS: &str = "secrets";
pub const SERVICES: &str = "services";
/// A cluster that serves this is OpenShift. Other groups of OpenShift's are often installed by themselves.
pub const CLUSTER_VERSIONS: &str = "clusterversions.config.openshift.io";

const SPEC: Held = Held::Fields(&["spec"]);
const WEBHOOKS: Held = Held::Fields(&["webhooks"]);

const fn cluster(name: &'static str, held: Held) -> Resource {
    Resource { name, is_namespaced: false, held }
}

const fn namespaced(name: &'static str, held: Held) -> Resource {
    Resource { name, is_namespaced: true, held }
}

const fn names(api_version: &'static str, kind: &'static str) -> Held {
    Held::NameOnly { api_version, kind }
}

/// In the order of the file. Those that a cluster does not serve are passed over.
pub const ALL: &[Resource] = &[
    cluster(NAMESPACES, Held::Fields(&[])),
    // Classes. A StorageClass may have a password in `parameters` or `mountOptions`.
    cluster("ingressclasses.networking.k8s.io", SPEC),
    cluster("priorityclasses.scheduling.k8s.io", Held::Fields(&["value", "globalDefault", "preemptionPolicy"])),
    cluster("runtimeclasses.node.k8s.io", Held::Fields(&["handler", "overhead", "scheduling"])),
    cluster(
        "storageclasses.storage.k8s.io",
        Held::Fields(&["provisioner", "reclaimPolicy", "volumeBindingMode", "allowVolumeExpansion"]),
    ),
    // Admission.
    cluster("mutatingwebhookconfigurations.admissionregistration.k8s.io", WEBHOOKS),
    cluster("validatingwebhookconfigurations.admissionregistration.k8s.io", WEBHOOKS),
    cluster("mutatingadmissionpolicies.admissionregistration.k8s.io", SPEC),
    cluster("mutatingadmissionpolicybindings.admissionregistration.k8s.io", SPEC),
    cluster("validatingadmissionpolicies.admissionregistration.k8s.io", SPEC),
    cluster("validatingadmissionpolicybindings.admissionregistration.k8s.io", SPEC),
    cluster("securitycontextconstraints.security.openshift.io", Held::AllFields),
    namespaced("limitranges", SPEC),
    namespaced("resourcequotas", SPEC),
    namespaced("operatorgroups.operators.coreos.com", SPEC),
    // Kinds.
    cluster("apiservices.apiregistration.k8s.io", SPEC),
    cluster("customresourcedefinitions.apiextensions.k8s.io", Held::Fields(&["spec", "status"])),
    // What other objects refer to.
    namespaced("configmaps", names("v1", "ConfigMap")),
    namespaced("persistentvolumeclaims", names("v1", "PersistentVolumeClaim")),
    namespaced(SECRETS, names("v1", "Secret")),
    namespaced("serviceaccounts", names("v1", "ServiceAccount")),
    namespaced(SERVICES, names("v1", "Service")),
    namespaced("daemonsets.apps", names("apps/v1", "DaemonSet")),
    namespaced("deployments.apps", names("apps/v1", "Deployment")),
    namespaced("statefulsets.apps", names("apps/v1", "StatefulSet")),
    cluster("clusterroles.rbac.authorization.k8s.io", names("rbac.authorization.k8s.io/v1", "ClusterRole")),
    namespaced("roles.rbac.authorization.k8s.io", names("rbac.authorization.k8s.io/v1", "Role")),
    namespaced("catalogsources.operators.coreos.com", names("operators.coreos.com/v1alpha1", "CatalogSource")),
    cluster("gatewayclasses.gateway.networking.k8s.io", names("gateway.networking.k8s.io/v1", "GatewayClass")),
    cluster("volumeattributesclasses.storage.k8s.io", names("storage.k8s.io/v1", "VolumeAttributesClass")),
    cluster(
        "volumesnapshotclasses.snapshot.storage.k8s.io",
        names("snapshot.storage.k8s.io/v1", "VolumeSnapshotClass"),
    ),
];
