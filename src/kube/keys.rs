//! The annotations, labels and schema keywords that more than one module reads.

pub const DEFAULT_STORAGE_CLASS: &str = "storageclass.kubernetes.io/is-default-class";
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub const FLUX_RECONCILE: &str = "kustomize.toolkit.fluxcd.io/reconcile";
pub const FLUX_SSA: &str = "kustomize.toolkit.fluxcd.io/ssa";
pub const HELM_RESOURCE_POLICY: &str = "helm.sh/resource-policy";

pub const CREATE_ONLY: &str = "release.openshift.io/create-only";
pub const FEATURE_SET: &str = "release.openshift.io/feature-set";
pub const EXCLUDE_GLOBAL: &str = "olm.operatorframework.io/exclude-global-namespace-resolution";

pub const EMBEDDED: &str = "x-kubernetes-embedded-resource";
pub const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
pub const LIST_TYPE: &str = "x-kubernetes-list-type";
pub const MAP_KEYS: &str = "x-kubernetes-list-map-keys";
pub const MAP_TYPE: &str = "x-kubernetes-map-type";
pub const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
pub const VALIDATIONS: &str = "x-kubernetes-validations";
