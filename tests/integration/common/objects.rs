//! Small manifests to build folders from. Each function gives one line of flow YAML and a
//! separator.

pub const NAMESPACE: &str = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n";
pub const SETTINGS: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n  namespace: shop\n";
/// A Chart.yaml.
pub const CHART: &str = "apiVersion: v2\nname: shop\nversion: 1.0.0\n";

pub fn object(api_version: &str, kind: &str, metadata: &str, rest: &str) -> String {
    format!("---\n{{apiVersion: {api_version}, kind: {kind}, metadata: {{{metadata}}}, {rest}}}\n")
}

pub fn namespace(name: &str) -> String {
    object("v1", "Namespace", &format!("name: {name}"), "")
}

/// An object of the core group in the namespace `shop`.
pub fn core(kind: &str, name: &str, rest: &str) -> String {
    object("v1", kind, &format!("name: {name}, namespace: shop"), rest)
}

pub fn config_map(name: &str) -> String {
    core("ConfigMap", name, "data: {currency: EUR}")
}

pub fn crd(scope: &str) -> String {
    let version =
        "{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}";
    let spec = format!(
        "spec: {{group: shop.example.com, scope: {scope}, names: {{kind: Cart, plural: carts}}, versions: [{version}]}}"
    );
    object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "name: carts.shop.example.com",
        &spec,
    )
}

pub fn cart() -> String {
    object(
        "shop.example.com/v1",
        "Cart",
        "name: main, namespace: shop",
        "",
    )
}

/// `container` is added to the one container, and `spec` to the Pod spec.
pub fn deployment(name: &str, container: &str, spec: &str) -> String {
    let pod = format!("{{containers: [{{name: main, image: app, {container}}}], {spec}}}");
    let rest = format!(
        "spec: {{selector: {{matchLabels: {{app: {name}}}}}, template: {{metadata: {{labels: {{app: {name}}}}}, spec: {pod}}}}}"
    );
    object(
        "apps/v1",
        "Deployment",
        &format!("name: {name}, namespace: shop"),
        &rest,
    )
}

pub fn pod(spec: &str) -> String {
    core(
        "Pod",
        "probe",
        &format!("spec: {{containers: [{{name: main, image: app}}], {spec}}}"),
    )
}

pub fn service(name: &str) -> String {
    core(
        "Service",
        name,
        &format!("spec: {{selector: {{app: {name}}}, ports: [{{port: 443}}]}}"),
    )
}

pub fn binding(name: &str, role: &str, account: &str) -> String {
    let rest = format!(
        "roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {role}}}, \
         subjects: [{{kind: ServiceAccount, name: {account}, namespace: shop}}]"
    );
    object(
        "rbac.authorization.k8s.io/v1",
        "ClusterRoleBinding",
        &format!("name: {name}"),
        &rest,
    )
}

/// A webhook on the creation of `resource`, served by the Service `shop/guard`.
pub fn webhook(resource: &str, rest: &str) -> String {
    let hook = format!(
        "webhooks: [{{name: guard.shop.example.com, admissionReviewVersions: [v1], sideEffects: None, \
         clientConfig: {{service: {{name: guard, namespace: shop}}}}, \
         rules: [{{apiGroups: ['*'], apiVersions: ['*'], operations: [CREATE], resources: [{resource}]}}], {rest}}}]"
    );
    object(
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
        "name: guard",
        &hook,
    )
}

pub fn stub() -> String {
    let rest = "spec: {}, status: {versions: [{name: operator, version: 0.0.1-snapshot}]}";
    object(
        "config.openshift.io/v1",
        "ClusterOperator",
        "name: shop",
        rest,
    )
}

/// Adds the default cluster profile, and `more` annotations, to a manifest.
pub fn released(manifest: impl AsRef<str>, more: &str) -> String {
    let annotations = format!(
        "annotations: {{include.release.openshift.io/self-managed-high-availability: 'true', {more}}}"
    );
    manifest.as_ref().replace(
        "metadata: {name:",
        &format!("metadata: {{{annotations}, name:"),
    )
}

/// Adds annotations to a manifest in block YAML.
pub fn annotated(manifest: &str, annotations: &str) -> String {
    manifest.replacen(
        "metadata:\n",
        &format!("metadata:\n  annotations: {{{annotations}}}\n"),
        1,
    )
}

/// The Chart.yaml of a chart with this name.
pub fn chart(name: &str) -> String {
    format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n")
}

/// A Service whose port the server refuses.
pub fn broken_service(name: &str) -> String {
    object(
        "v1",
        "Service",
        &format!("name: {name}, namespace: default"),
        "spec: {ports: [{port: 70000}]}",
    )
}
