//! The orders of kinds that several appliers share.
//!
//! These are bare names, with no group, because that is what the real appliers compare: to them,
//! Knative's `Service` sorts as a Service. See `pkg/release/v1/util/kind_sorter.go` in helm/helm
//! and `gitops-engine/pkg/sync/sync_tasks.go` in argoproj/argo-cd.

/// The kinds that Helm 3 and Argo CD both order, and in the same way.
pub const KINDS: [&str; 30] = [
    "Namespace",
    "NetworkPolicy",
    "ResourceQuota",
    "LimitRange",
    "PodSecurityPolicy",
    "PodDisruptionBudget",
    "ServiceAccount",
    "Secret",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleBinding",
    "Role",
    "RoleBinding",
    "Service",
    "DaemonSet",
    "Pod",
    "ReplicationController",
    "ReplicaSet",
    "Deployment",
    "HorizontalPodAutoscaler",
    "StatefulSet",
    "Job",
    "CronJob",
    "IngressClass",
    "Ingress",
    "APIService",
];

pub const WEBHOOK_KINDS: [&str; 2] = [
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];
