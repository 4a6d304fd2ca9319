//! Owners, and repositories to keep them in.

use super::Folder;
use super::objects::{cart, crd, namespace, object};

pub const URL: &str = "https://example.com/team/fleet.git";

/// A git repository with these files in its one commit.
pub fn repository(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new(files.iter().copied());
    folder.commit_as_first();
    folder
}

/// It prunes, unless `more` says otherwise.
pub fn kustomization(name: &str, path: &str, more: &str) -> String {
    let prune = if more.contains("prune:") {
        ""
    } else {
        "prune: true,"
    };
    let source = "sourceRef: {kind: GitRepository, name: flux-system}";
    let spec = format!("spec: {{path: ./{path}, interval: 10m, {prune} {source}, {more}}}");
    object(
        "kustomize.toolkit.fluxcd.io/v1",
        "Kustomization",
        &format!("name: {name}, namespace: flux-system"),
        &spec,
    )
}

pub fn application(name: &str, path: &str, metadata: &str, more: &str) -> String {
    let spec = format!(
        "spec: {{project: default, source: {{repoURL: '{URL}', path: {path}}}, \
         destination: {{name: in-cluster, namespace: default}}, {more}}}"
    );
    object(
        "argoproj.io/v1alpha1",
        "Application",
        &format!("name: {name}, namespace: argocd, {metadata}"),
        &spec,
    )
}

/// It generates an Application for each folder in `apps/`.
pub fn application_set(more: &str) -> String {
    let template = format!(
        "{{metadata: {{name: '{{{{path.basename}}}}'}}, spec: {{project: default, source: {{repoURL: '{URL}', path: '{{{{path}}}}'}}, \
         destination: {{name: in-cluster, namespace: default}}}}}}"
    );
    let generator =
        format!("{{git: {{repoURL: '{URL}', revision: HEAD, directories: [{{path: apps/*}}]}}}}");
    let spec = format!("spec: {{generators: [{generator}], template: {template}, {more}}}");
    object(
        "argoproj.io/v1alpha1",
        "ApplicationSet",
        "name: apps, namespace: argocd",
        &spec,
    )
}

/// A ConfigMap in a namespace that every cluster has.
pub fn settings(name: &str) -> String {
    object(
        "v1",
        "ConfigMap",
        &format!("name: {name}, namespace: default"),
        "",
    )
}

/// A root that holds a Namespace and two owners: one of a CRD, and one of a resource that waits for
/// it.
pub fn ordered_sets() -> Folder {
    let children = kustomization("crds", "crds", "")
        + &kustomization("shop", "shop", "dependsOn: [{name: crds}]");
    repository(&[
        ("cluster/root.yaml", &kustomization("root", "owners", "")),
        ("owners/all.yaml", &(namespace("shop") + &children)),
        ("crds/crd.yaml", &crd("Namespaced")),
        ("shop/cart.yaml", &cart()),
    ])
}

/// An Application with a source for each path. It prunes.
pub fn application_of_sources(name: &str, paths: &[&str]) -> String {
    let source = |path: &str| format!("{{repoURL: '{URL}', path: {path}}}");
    let sources: Vec<String> = paths.iter().copied().map(source).collect();
    application(name, "one", "", "syncPolicy: {automated: {prune: true}}").replace(
        &format!("source: {}", source("one")),
        &format!("sources: [{}]", sources.join(", ")),
    )
}

/// A HelmRelease in `default`, of the chart in `charts/<name>`.
pub fn helm_release(name: &str, more: &str) -> String {
    let source = "sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}";
    let spec = format!(
        "spec: {{interval: 1h, chart: {{spec: {{chart: ./charts/{name}, {source}}}}}, {more}}}"
    );
    object(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        &format!("name: {name}, namespace: default"),
        &spec,
    )
}

/// Each set of a run as "paths @ cluster", in order.
pub fn sets_by_cluster(folder: &Folder, arguments: &[&str]) -> Vec<String> {
    let report = folder.json(arguments);
    let mut sets = Vec::new();
    for set in report["sets"].as_array().unwrap() {
        let cluster = set["cluster"].as_str().unwrap_or("none");
        sets.push(format!("{} @ {cluster}", set["paths"][0].as_str().unwrap()));
    }
    sets.sort();
    sets
}

/// Each finding, notes too, as "severity rule clusters".
pub fn findings_by_cluster(folder: &Folder, arguments: &[&str]) -> Vec<String> {
    let report = folder.json(arguments);
    let mut findings = Vec::new();
    for found in report["diagnostics"].as_array().unwrap() {
        let mut words = vec![&found["severity"], &found["rule"]];
        words.extend(found["clusters"].as_array().unwrap());
        let words: Vec<&str> = words.iter().map(|word| word.as_str().unwrap()).collect();
        findings.push(words.join(" "));
    }
    findings
}

/// A ConfigMap that needs the Namespace `shop`.
pub fn in_shop(name: &str) -> String {
    settings(name).replace("namespace: default", "namespace: shop")
}

/// The owner of each set that has one, in the order of the plan.
pub fn owners(folder: &Folder) -> Vec<String> {
    let plan = folder.json(&["plan"]);
    plan["sets"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|set| set["owner"].as_str())
        .map(str::to_owned)
        .collect()
}

/// Flux applies `app/`, which has the Namespace `shop` and these manifests, as `app/all.yaml`.
pub fn flux_app(more: &str, manifests: &str) -> Folder {
    repository(&[
        ("cluster/app.yaml", &kustomization("app", "app", more)),
        ("app/namespace.yaml", &namespace("shop")),
        ("app/all.yaml", manifests),
    ])
}

/// A HelmRelease of a chart that is not fetched, with its source.
pub fn unfetched_release(name: &str, namespace: &str, more: &str) -> String {
    let metadata = format!("name: {name}, namespace: {namespace}");
    let source =
        format!("spec: {{interval: 1h, url: 'oci://example.com/{name}', ref: {{tag: 1.0.0}}}}");
    let spec =
        format!("spec: {{interval: 1h, chartRef: {{kind: OCIRepository, name: {name}}}, {more}}}");
    object(
        "source.toolkit.fluxcd.io/v1",
        "OCIRepository",
        &metadata,
        &source,
    ) + &object("helm.toolkit.fluxcd.io/v2", "HelmRelease", &metadata, &spec)
}
