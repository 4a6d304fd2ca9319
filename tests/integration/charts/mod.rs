//! Helm as people use it: values, the releases of Flux, and the repositories of chart authors.

mod authors;
mod failures;
mod flux;
mod installers;
mod reinstalls;
mod unread;
mod unrendered;

use crate::common::Folder;
use crate::common::gitops::{URL, helm_release, kustomization, repository};
use crate::common::objects::{chart, object};

const RELEASE: &str = "apps/release.yaml";

/// A repository in which Flux installs `charts/shop`. `more` are further fields of the HelmRelease,
/// and `files` further files.
fn released(more: &str, files: &[(&str, &str)]) -> Folder {
    let (apps, release, chart) = (
        kustomization("apps", "apps", ""),
        helm_release("shop", more),
        chart("shop"),
    );
    let source = object(
        "source.toolkit.fluxcd.io/v1",
        "GitRepository",
        "name: flux-system, namespace: flux-system",
        &format!("spec: {{interval: 1m, url: '{URL}'}}"),
    );
    let own = [
        ("cluster/apps.yaml", &*apps),
        ("cluster/source.yaml", &source),
        (RELEASE, &release),
        ("charts/shop/Chart.yaml", &chart),
    ];
    repository(&[&own, files].concat())
}

/// A HelmRelease, with its source, for a chart that is not fetched.
fn remote_release(name: &str, more: &str) -> String {
    let metadata = format!("name: {name}, namespace: default");
    let source = "spec: {interval: 1h, url: 'https://charts.example.com'}";
    let chart = format!(
        "chart: {{spec: {{chart: {name}, sourceRef: {{kind: HelmRepository, name: {name}}}}}}}"
    );
    object(
        "source.toolkit.fluxcd.io/v1",
        "HelmRepository",
        &metadata,
        source,
    ) + &object(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        &metadata,
        &format!("spec: {{interval: 1h, {chart}, {more}}}"),
    )
}

/// A template of a ConfigMap with these lines of data.
fn template(data: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: shop\ndata:\n  fixed: a\n{data}\n")
}

/// Each error and warning as "severity rule file `the text that it points at`: help".
fn pointed(folder: &Folder, arguments: &[&str]) -> Vec<String> {
    let report = folder.json(arguments);
    let mut all = Vec::new();
    for found in report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["severity"] != "note")
    {
        let [severity, rule, file] =
            ["severity", "rule", "file"].map(|key| found[key].as_str().unwrap());
        let [line, column] =
            ["line", "column"].map(|key| found[key].as_u64().unwrap() as usize - 1);
        let text = folder.read(file);
        let rest = text
            .lines()
            .nth(line)
            .and_then(|it| it.get(column..))
            .unwrap_or_default();
        let word = rest.split([':', ',', '}', ']']).next().unwrap();
        all.push(format!(
            "{severity} {rule} {file} `{word}`: {}",
            found["help"].as_str().unwrap_or_default()
        ));
    }
    all
}

#[track_caller]
fn assert_one(found: &[String], start: &str) {
    assert!(
        found.len() == 1 && found[0].starts_with(start),
        "{found:#?}\nis not {start}"
    );
}
