//! Which fields the CVO copies from a manifest into the live object, and how. A field that is not
//! listed keeps its live value, whatever the manifest says.
//!
//! Follows `lib/resourcemerge` in openshift/cluster-version-operator. Each constant names its function
//! there. The kinds are those that `lib/resourcebuilder/resourcebuilder.go` registers.

use Copying::{Fields, IfSet, Items, NewItems, NewKeys, OptionalFields, Replace};

use crate::kube::kind::GroupKind;
use crate::kube::manifest::{ADMISSION, API_EXTENSIONS, CORE, OLM, RBAC};

pub type Table = &'static [(&'static str, Copying)];

#[derive(Clone, Copy)]
pub enum Copying {
    /// The manifest's value takes the place of the live one. If the manifest has none, the field is
    /// cleared.
    Replace,
    /// As `Replace`, but a field that the manifest leaves out stays.
    IfSet,
    /// The manifest's keys are set in the live mapping, and no key is ever removed.
    NewKeys,
    /// The manifest's items are added to the live list, and no item is ever removed. With a key, an
    /// item replaces the live one that has the same value there.
    NewItems { key: Option<&'static str> },
    /// These fields of a struct are copied.
    Fields(Table),
    /// As `Fields` where both sides have the struct, and as `Replace` where one lacks it.
    OptionalFields(Table),
    /// Each live item is merged with the first of the manifest's that has the same `key`, or removed
    /// if there is none. The live order stays, and new items come last.
    Items {
        key: &'static str,
        each: &'static Copying,
    },
}

/// None for a kind that the CVO has no code for.
pub fn of_kind(GroupKind { group, kind }: GroupKind) -> Option<Table> {
    Some(match (group, kind) {
        (CORE, "ConfigMap") => &[METADATA, ("data", NewKeys), ("binaryData", NewKeys)],
        (CORE, "Namespace") | ("config.openshift.io", "ClusterOperator") => &[METADATA],
        (CORE, "Service") => &[METADATA, ("spec", Fields(SERVICE))],
        (CORE, "ServiceAccount") => &[METADATA, ("automountServiceAccountToken", Replace)],
        ("apps", "DaemonSet") => &[METADATA, ("spec", Fields(DAEMON_SET))],
        ("apps", "Deployment") => &[METADATA, ("spec", Fields(DEPLOYMENT))],
        ("batch", "CronJob") => &[METADATA, ("spec", Fields(CRON_JOB))],
        ("batch", "Job") => JOB,
        (ADMISSION, "ValidatingWebhookConfiguration") => &[METADATA, ("webhooks", Replace)],
        (API_EXTENSIONS, "CustomResourceDefinition") => &[METADATA, ("spec", Replace)],
        (RBAC, "ClusterRole") => &[METADATA, ("aggregationRule", Replace), ("rules", Replace)],
        (RBAC, "Role") => &[METADATA, ("rules", Replace)],
        (RBAC, "ClusterRoleBinding" | "RoleBinding") => {
            &[METADATA, ("subjects", Replace), ("roleRef", Replace)]
        }
        (OLM, "OperatorGroup") => &[METADATA, ("spec", Fields(OPERATOR_GROUP))],
        // The server refuses no change to these two, so they are not spelt out.
        ("image.openshift.io", "ImageStream")
        | ("security.openshift.io", "SecurityContextConstraints") => &[METADATA],
        _ => return None,
    })
}

/// `EnsureObjectMeta`.
const METADATA: (&str, Copying) = (
    "metadata",
    Fields(&[
        ("labels", NewKeys),
        ("annotations", NewKeys),
        ("ownerReferences", NewItems { key: Some("uid") }),
    ]),
);

/// `ApplyServicev1`, in `lib/resourceapply`.
const SERVICE: Table = &[
    ("ports", replaced_by("name")),
    ("type", Replace),
    ("selector", Replace),
];

/// `EnsureDaemonSet`.
const DAEMON_SET: Table = &[("selector", Replace), POD_TEMPLATE];

/// `EnsureDeployment`.
const DEPLOYMENT: Table = &[
    ("replicas", Replace),
    ("selector", Replace),
    ("paused", Replace),
    ("minReadySeconds", Replace),
    ("revisionHistoryLimit", IfSet),
    ("progressDeadlineSeconds", IfSet),
    ("strategy", Replace),
    POD_TEMPLATE,
];

/// `ensureCronJobSpec`.
const CRON_JOB: Table = &[
    ("startingDeadlineSeconds", Replace),
    ("suspend", Replace),
    ("successfulJobsHistoryLimit", Replace),
    ("failedJobsHistoryLimit", Replace),
    ("schedule", Replace),
    ("timeZone", Replace),
    ("concurrencyPolicy", Replace),
    ("jobTemplate", Fields(JOB)),
];

/// `EnsureJob` and `ensureJobTemplateSpec`.
const JOB: Table = &[
    METADATA,
    (
        "spec",
        Fields(&[
            ("parallelism", Replace),
            ("completions", Replace),
            ("activeDeadlineSeconds", Replace),
            ("backoffLimit", Replace),
            ("manualSelector", Replace),
            ("ttlSecondsAfterFinished", Replace),
            ("suspend", Replace),
            ("completionMode", Replace),
            ("podFailurePolicy", Replace),
            POD_TEMPLATE,
        ]),
    ),
];

/// `EnsureOperatorGroup`.
const OPERATOR_GROUP: Table = &[
    ("selector", Replace),
    ("targetNamespaces", Replace),
    ("serviceAccountName", IfSet),
    ("staticProvidedAPIs", Replace),
    ("upgradeStrategy", Replace),
];

/// `ensurePodTemplateSpec`.
const POD_TEMPLATE: (&str, Copying) = ("template", Fields(&[METADATA, ("spec", Fields(POD))]));

/// `ensurePodSpec`.
const POD: Table = &[
    ("initContainers", CONTAINERS),
    ("containers", CONTAINERS),
    ("volumes", replaced_by("name")),
    ("restartPolicy", IfSet),
    ("automountServiceAccountToken", Replace),
    ("serviceAccountName", IfSet),
    ("hostNetwork", Replace),
    ("hostUsers", Replace),
    ("nodeSelector", NewKeys),
    ("securityContext", OptionalFields(POD_SECURITY_CONTEXT)),
    ("affinity", IfSet),
    ("tolerations", NewItems { key: None }),
    ("priorityClassName", IfSet),
    ("priority", Replace),
    ("shareProcessNamespace", Replace),
    ("dnsPolicy", Replace),
    ("terminationGracePeriodSeconds", Replace),
];

/// `ensureContainers` and `ensureContainer`.
const CONTAINERS: Copying = Items {
    key: "name",
    each: &Fields(&[
        ("image", IfSet),
        ("command", Replace),
        ("args", Replace),
        ("env", Replace),
        ("envFrom", Replace),
        ("workingDir", IfSet),
        (
            "resources",
            Fields(&[("limits", Replace), ("requests", Replace)]),
        ),
        ("ports", replaced_by("name")),
        ("volumeMounts", replaced_by("mountPath")),
        ("livenessProbe", OptionalFields(PROBE)),
        ("readinessProbe", OptionalFields(PROBE)),
        ("securityContext", OptionalFields(SECURITY_CONTEXT)),
    ]),
};

/// `ensureProbe`.
const PROBE: Table = &[
    ("initialDelaySeconds", Replace),
    ("timeoutSeconds", Replace),
    ("periodSeconds", Replace),
    ("successThreshold", Replace),
    ("failureThreshold", Replace),
    ("exec", Replace),
    ("httpGet", Replace),
    ("tcpSocket", Replace),
    ("grpc", Replace),
];

/// `ensureSecurityContext`.
const SECURITY_CONTEXT: Table = &[
    (
        "capabilities",
        OptionalFields(&[
            ("add", NewItems { key: None }),
            ("drop", NewItems { key: None }),
        ]),
    ),
    SE_LINUX_OPTIONS,
    ("privileged", Replace),
    ("runAsUser", Replace),
    ("runAsNonRoot", Replace),
    ("readOnlyRootFilesystem", Replace),
    ("allowPrivilegeEscalation", Replace),
    ("seccompProfile", Replace),
];

/// `ensurePodSecurityContext`.
const POD_SECURITY_CONTEXT: Table = &[
    SE_LINUX_OPTIONS,
    ("runAsUser", Replace),
    ("runAsGroup", Replace),
    ("runAsNonRoot", Replace),
    ("seccompProfile", Replace),
    ("supplementalGroups", NewItems { key: None }),
    ("fsGroup", Replace),
    ("sysctls", NewItems { key: Some("name") }),
];

/// `ensureSELinuxOptions`.
const SE_LINUX_OPTIONS: (&str, Copying) = (
    "seLinuxOptions",
    OptionalFields(&[
        ("user", IfSet),
        ("role", IfSet),
        ("type", IfSet),
        ("level", IfSet),
    ]),
);

/// A list whose items are paired by `key`, and replaced whole.
const fn replaced_by(key: &'static str) -> Copying {
    Items {
        key,
        each: &Replace,
    }
}
