//! The manifests that the parts are made of.

use crate::common::gitops::URL;
use crate::common::objects::object;

/// A Deployment whose selector is `label`. It also serves as a patch that sets that label.
///
/// It reads a ConfigMap that is named after the label, and that nothing creates. So each run that
/// checks it gives a warning which tells the label that the run saw.
pub fn workload(name: &str, label: &str) -> String {
    format!(
        "---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {name}
  namespace: default
spec:
  selector:
    matchLabels:
      app: {label}
  template:
    metadata:
      labels:
        app: {label}
    spec:
      containers:
        - name: main
          image: example.com/{name}:1
          envFrom:
            - configMapRef:
                name: {label}-extras
"
    )
}

/// A HelmRelease of a chart in this repository. `chart_fields` go beside the chart's path, and
/// `more` into the spec.
pub fn helm_release(name: &str, chart: &str, chart_fields: &str, more: &str) -> String {
    let source = "sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}";
    let spec = format!(
        "spec: {{interval: 1h, chart: {{spec: {{chart: ./{chart}, {source}, {chart_fields}}}}}, {more}}}"
    );
    object(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        &format!("name: {name}, namespace: default"),
        &spec,
    )
}

/// An Argo CD source in this repository.
pub fn source(fields: &str) -> String {
    format!("{{repoURL: '{URL}', targetRevision: HEAD, {fields}}}")
}

/// The spec of an Application. `sources` is its field `source` or `sources`, with the key.
pub fn application_spec(project: &str, sources: &str) -> String {
    format!(
        "spec: {{project: {project}, {sources}, destination: {{name: in-cluster, namespace: default}}}}"
    )
}

pub fn argo_object(kind: &str, name: &str, spec: &str) -> String {
    object(
        "argoproj.io/v1alpha1",
        kind,
        &format!("name: {name}, namespace: argocd"),
        spec,
    )
}

/// An Application of the default project, whose one source has these fields.
pub fn application(name: &str, fields: &str) -> String {
    argo_object(
        "Application",
        name,
        &application_spec("default", &format!("source: {}", source(fields))),
    )
}

/// The path from a folder to the top of the repository, such as `../../`.
pub fn to_top(folder: &str) -> String {
    "../".repeat(folder.split('/').count())
}
