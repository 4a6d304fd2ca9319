//! A kind together with its API group, and the kinds that the code refers to by name.
//!
//! A kind's name alone does not identify it: Knative has a `Service`, and several operators have a
//! `Subscription`.

use crate::kube::manifest::{API_EXTENSIONS, CORE, OLM, RBAC};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupKind<'a> {
    /// Empty for the core group.
    pub group: &'a str,
    pub kind: &'a str,
}

impl<'a> GroupKind<'a> {
    pub const fn new(group: &'a str, kind: &'a str) -> Self {
        Self { group, kind }
    }
}

const APPS: &str = "apps";
const BATCH: &str = "batch";
const MACHINE_CONFIGURATION: &str = "machineconfiguration.openshift.io";
const OPENSHIFT_CONFIG: &str = "config.openshift.io";

pub const CONFIG_MAP: GroupKind = GroupKind::new(CORE, "ConfigMap");
pub const ENDPOINTS: GroupKind = GroupKind::new(CORE, "Endpoints");
pub const LIMIT_RANGE: GroupKind = GroupKind::new(CORE, "LimitRange");
pub const NAMESPACE: GroupKind = GroupKind::new(CORE, "Namespace");
pub const PERSISTENT_VOLUME: GroupKind = GroupKind::new(CORE, "PersistentVolume");
pub const PERSISTENT_VOLUME_CLAIM: GroupKind = GroupKind::new(CORE, "PersistentVolumeClaim");
pub const POD: GroupKind = GroupKind::new(CORE, "Pod");
pub const REPLICATION_CONTROLLER: GroupKind = GroupKind::new(CORE, "ReplicationController");
pub const RESOURCE_QUOTA: GroupKind = GroupKind::new(CORE, "ResourceQuota");
pub const SECRET: GroupKind = GroupKind::new(CORE, "Secret");
pub const SERVICE: GroupKind = GroupKind::new(CORE, "Service");
pub const SERVICE_ACCOUNT: GroupKind = GroupKind::new(CORE, "ServiceAccount");

pub const DAEMON_SET: GroupKind = GroupKind::new(APPS, "DaemonSet");
pub const DEPLOYMENT: GroupKind = GroupKind::new(APPS, "Deployment");
pub const STATEFUL_SET: GroupKind = GroupKind::new(APPS, "StatefulSet");
/// The workloads that keep their Pods running, and so are what usually stands behind a Service.
pub const LONG_RUNNING: [GroupKind; 3] = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET];

pub const CRON_JOB: GroupKind = GroupKind::new(BATCH, "CronJob");
pub const JOB: GroupKind = GroupKind::new(BATCH, "Job");

pub const CLUSTER_ROLE: GroupKind = GroupKind::new(RBAC, "ClusterRole");
pub const CLUSTER_ROLE_BINDING: GroupKind = GroupKind::new(RBAC, "ClusterRoleBinding");
pub const ROLE: GroupKind = GroupKind::new(RBAC, "Role");
pub const ROLE_BINDING: GroupKind = GroupKind::new(RBAC, "RoleBinding");

pub const API_SERVICE: GroupKind = GroupKind::new("apiregistration.k8s.io", "APIService");
pub const CRD: GroupKind = GroupKind::new(API_EXTENSIONS, "CustomResourceDefinition");
pub const INGRESS: GroupKind = GroupKind::new("networking.k8s.io", "Ingress");
pub const PRIORITY_CLASS: GroupKind = GroupKind::new("scheduling.k8s.io", "PriorityClass");
pub const STORAGE_CLASS: GroupKind = GroupKind::new("storage.k8s.io", "StorageClass");
pub const RUNTIME_CLASS: GroupKind = GroupKind::new("node.k8s.io", "RuntimeClass");

pub const CLUSTER_OPERATOR: GroupKind = GroupKind::new(OPENSHIFT_CONFIG, "ClusterOperator");
pub const FEATURE_GATE: GroupKind = GroupKind::new(OPENSHIFT_CONFIG, "FeatureGate");
pub const CREDENTIALS_REQUEST: GroupKind =
    GroupKind::new("cloudcredential.openshift.io", "CredentialsRequest");
pub const MACHINE_CONFIG: GroupKind = GroupKind::new(MACHINE_CONFIGURATION, "MachineConfig");
pub const MACHINE_CONFIG_POOL: GroupKind =
    GroupKind::new(MACHINE_CONFIGURATION, "MachineConfigPool");
pub const TEMPLATE: GroupKind = GroupKind::new("template.openshift.io", "Template");
pub const AGENT_CLUSTER_INSTALL: GroupKind =
    GroupKind::new("extensions.hive.openshift.io", "AgentClusterInstall");
pub const SECURITY_CONTEXT_CONSTRAINTS: GroupKind =
    GroupKind::new("security.openshift.io", "SecurityContextConstraints");
pub const ROUTE: GroupKind = GroupKind::new("route.openshift.io", "Route");

pub const CATALOG_SOURCE: GroupKind = GroupKind::new(OLM, "CatalogSource");
pub const CLUSTER_SERVICE_VERSION: GroupKind = GroupKind::new(OLM, "ClusterServiceVersion");
pub const OPERATOR_GROUP: GroupKind = GroupKind::new(OLM, "OperatorGroup");
pub const SUBSCRIPTION: GroupKind = GroupKind::new(OLM, "Subscription");

pub const APPLICATION: GroupKind = GroupKind::new("argoproj.io", "Application");
pub const APPLICATION_SET: GroupKind = GroupKind::new("argoproj.io", "ApplicationSet");
pub const HELM_RELEASE: GroupKind = GroupKind::new("helm.toolkit.fluxcd.io", "HelmRelease");
pub const PROMETHEUS_RULE: GroupKind = GroupKind::new("monitoring.coreos.com", "PrometheusRule");

// Removed from Kubernetes, but old manifests still use them.
pub const EXTENSIONS_DAEMON_SET: GroupKind = GroupKind::new("extensions", "DaemonSet");
pub const EXTENSIONS_DEPLOYMENT: GroupKind = GroupKind::new("extensions", "Deployment");
pub const EXTENSIONS_POD_SECURITY_POLICY: GroupKind =
    GroupKind::new("extensions", "PodSecurityPolicy");
pub const POD_SECURITY_POLICY: GroupKind = GroupKind::new("policy", "PodSecurityPolicy");
