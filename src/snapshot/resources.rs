//! Which resources a snapshot holds, and how much of each.

use Held::NameOnly;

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
    /// Only the names. This is the kind, without its group.
    NameOnly(&'static str),
}

pub const NAMESPACES: &str = "namespaces";
pub const SECRETS: &str = "secrets";
pub const SERVICES: &str = "services";
/// A cluster that serves this is OpenShift. Other groups of OpenShift's are often installed by
/// themselves.
pub const CLUSTER_VERSIONS: &str = "clusterversions.config.openshift.io";

const SPEC: Held = Held::Fields(&["spec"]);
const WEBHOOKS: Held = Held::Fields(&["webhooks"]);

const fn cluster(name: &'static str, held: Held) -> Resource {
    Resource {
        name,
        is_namespaced: false,
        held,
    }
}

const fn namespaced(name: &'static str, held: Held) -> Resource {
    Resource {
        name,
        is_namespaced: true,
        held,
    }
}

/// Every resource, in the order of the file. A resource that the cluster does not serve is passed
/// over.
pub const ALL: &[Resource] = &[
    cluster(NAMESPACES, Held::Fields(&[])),
    // Classes. A StorageClass may have a password in `parameters` or `mountOptions`.
    cluster("ingressclasses.networking.k8s.io", SPEC),
    cluster(
        "priorityclasses.scheduling.k8s.io",
        Held::Fields(&["value", "globalDefault", "preemptionPolicy"]),
    ),
    cluster(
        "runtimeclasses.node.k8s.io",
        Held::Fields(&["handler", "overhead", "scheduling"]),
    ),
    cluster(
        "storageclasses.storage.k8s.io",
        Held::Fields(&[
            "provisioner",
            "reclaimPolicy",
            "volumeBindingMode",
            "allowVolumeExpansion",
        ]),
    ),
    // Admission.
    cluster(
        "mutatingwebhookconfigurations.admissionregistration.k8s.io",
        WEBHOOKS,
    ),
    cluster(
        "validatingwebhookconfigurations.admissionregistration.k8s.io",
        WEBHOOKS,
    ),
    cluster(
        "mutatingadmissionpolicies.admissionregistration.k8s.io",
        SPEC,
    ),
    cluster(
        "mutatingadmissionpolicybindings.admissionregistration.k8s.io",
        SPEC,
    ),
    cluster(
        "validatingadmissionpolicies.admissionregistration.k8s.io",
        SPEC,
    ),
    cluster(
        "validatingadmissionpolicybindings.admissionregistration.k8s.io",
        SPEC,
    ),
    cluster(
        "securitycontextconstraints.security.openshift.io",
        Held::AllFields,
    ),
    namespaced("limitranges", SPEC),
    namespaced("resourcequotas", SPEC),
    namespaced("operatorgroups.operators.coreos.com", SPEC),
    // Kinds.
    cluster("apiservices.apiregistration.k8s.io", SPEC),
    cluster(
        "customresourcedefinitions.apiextensions.k8s.io",
        Held::Fields(&["spec", "status"]),
    ),
    // What other objects refer to.
    namespaced("configmaps", NameOnly("ConfigMap")),
    namespaced("persistentvolumeclaims", NameOnly("PersistentVolumeClaim")),
    namespaced(SECRETS, NameOnly("Secret")),
    namespaced("serviceaccounts", NameOnly("ServiceAccount")),
    namespaced(SERVICES, NameOnly("Service")),
    namespaced("daemonsets.apps", NameOnly("DaemonSet")),
    namespaced("deployments.apps", NameOnly("Deployment")),
    namespaced("statefulsets.apps", NameOnly("StatefulSet")),
    cluster(
        "clusterroles.rbac.authorization.k8s.io",
        NameOnly("ClusterRole"),
    ),
    namespaced("roles.rbac.authorization.k8s.io", NameOnly("Role")),
    namespaced(
        "catalogsources.operators.coreos.com",
        NameOnly("CatalogSource"),
    ),
    cluster(
        "gatewayclasses.gateway.networking.k8s.io",
        NameOnly("GatewayClass"),
    ),
    cluster(
        "volumeattributesclasses.storage.k8s.io",
        NameOnly("VolumeAttributesClass"),
    ),
    cluster(
        "volumesnapshotclasses.snapshot.storage.k8s.io",
        NameOnly("VolumeSnapshotClass"),
    ),
    // What custom resources refer to, by `schemas/references.yaml`.
    namespaced("appprojects.argoproj.io", NameOnly("AppProject")),
    cluster("clusterissuers.cert-manager.io", NameOnly("ClusterIssuer")),
    namespaced("issuers.cert-manager.io", NameOnly("Issuer")),
    cluster(
        "clustersecretstores.external-secrets.io",
        NameOnly("ClusterSecretStore"),
    ),
    namespaced("secretstores.external-secrets.io", NameOnly("SecretStore")),
    namespaced("gateways.gateway.networking.k8s.io", NameOnly("Gateway")),
    namespaced(
        "helmreleases.helm.toolkit.fluxcd.io",
        NameOnly("HelmRelease"),
    ),
    namespaced(
        "imagerepositories.image.toolkit.fluxcd.io",
        NameOnly("ImageRepository"),
    ),
    namespaced(
        "kustomizations.kustomize.toolkit.fluxcd.io",
        NameOnly("Kustomization"),
    ),
    namespaced(
        "providers.notification.toolkit.fluxcd.io",
        NameOnly("Provider"),
    ),
    namespaced("buckets.source.toolkit.fluxcd.io", NameOnly("Bucket")),
    namespaced(
        "externalartifacts.source.toolkit.fluxcd.io",
        NameOnly("ExternalArtifact"),
    ),
    namespaced(
        "gitrepositories.source.toolkit.fluxcd.io",
        NameOnly("GitRepository"),
    ),
    namespaced("helmcharts.source.toolkit.fluxcd.io", NameOnly("HelmChart")),
    namespaced(
        "helmrepositories.source.toolkit.fluxcd.io",
        NameOnly("HelmRepository"),
    ),
    namespaced(
        "ocirepositories.source.toolkit.fluxcd.io",
        NameOnly("OCIRepository"),
    ),
];
