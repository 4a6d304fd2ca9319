//! Which chart an object names. Nothing here reads a file or runs a program.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::address::Address;
use super::source::Source;
use crate::kube::manifest::Object;
use crate::yaml::Node;

/// The API group of Flux's HelmRepository, OCIRepository, GitRepository and HelmChart.
pub const FLUX_SOURCES: &str = "source.toolkit.fluxcd.io";

/// A chart that lies outside the repository. Each way to make one gives None where the files do not name such a
/// chart in full: it is local, its source is not at hand, or a variable stands in its address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChartReference {
    pub source: Source,
    /// Where the chart is within a git repository. Empty for a packaged chart.
    pub path: PathBuf,
    /// Whether its applier pulls it as an OCI artifact, and not through Helm. Any tag will then do, and any content.
    pub is_artifact: bool,
}

/// The object of the group [`FLUX_SOURCES`] that a reference asks for.
#[derive(Clone, Copy)]
pub struct SourceName<'a> {
    pub kind: &'a str,
    /// That of the reference, or else of the object that holds it. Empty if neither is written.
    pub namespace: &'a str,
    pub name: &'a str,
}

impl ChartReference {
    /// The chart of a Flux HelmRelease, by its `chartRef` or its `chart.spec`.
    pub fn of_helm_release<'a>(release: &Object, find: impl Fn(SourceName) -> Option<&'a Object>) -> Option<Self> {
        let follow = |from: &Object, reference: &Node| {
            let namespace = reference["namespace"].as_str().unwrap_or(&from.namespace);
            find(SourceName { kind: reference["kind"].text(), namespace, name: reference["name"].text() })
        };
        let (holder, spec) = match release.spec().get("chartRef") {
            None => (release, &release.spec()["chart"]["spec"]),
            Some(reference) => match follow(release, reference)? {
                source if source.kind == "OCIRepository" => return Self::of_oci_repository(source.spec()),
                source => (source, source.spec()),
            },
        };
        let source = follow(holder, &spec["sourceRef"])?;
        let (url, chart) = (source.spec()["url"].text(), spec["chart"].text());
        match source.kind.as_str() {
            "HelmRepository" => {
                Self::packaged(url, chart, &scalar(&spec["version"]), source.spec()["insecure"].is_true())
            }
            "GitRepository" => Self::in_git(source.spec(), chart),
            _ => None,
        }
    }

    /// The chart of `spec.source`, or of an item of `spec.sources`, of an Argo CD Application.
    pub fn of_argo_source(source: &Node) -> Option<Self> {
        let (url, version) = (source["repoURL"].text(), scalar(&source["targetRevision"]));
        if url.starts_with("oci://") {
            // Such a URL names the artifact itself. With a path into it, the artifact is a folder of manifests.
            let is_whole = matches!(source["path"].text(), "" | "." | "./");
            return Self::artifact(url, &version, false).filter(|_| is_whole);
        }
        let chart = source["chart"].as_str().filter(|chart| !chart.is_empty())?;
        // Argo CD takes an address with no scheme for an OCI registry.
        let scheme = if url.contains("://") { "" } else { "oci://" };
        Self::packaged(&format!("{scheme}{url}"), chart, &version, false)
    }

    /// The chart of an item of a kustomization's `helmCharts`.
    pub fn of_helm_charts_item(item: &Node) -> Option<Self> {
        Self::packaged(item["repo"].text(), item["name"].as_str()?, &scalar(&item["version"]), false)
    }

    /// The chart of an item of `dependencies` in Chart.yaml, or in Chart.lock.
    pub fn of_dependency(item: &Node) -> Option<Self> {
        // Both name a repository that the user has added to Helm.
        let url = item["repository"].text();
        let url = url.strip_prefix("alias:").map_or_else(|| url.to_owned(), |alias| format!("@{alias}"));
        Self::packaged(&url, item["name"].as_str()?, &scalar(&item["version"]), false)
    }

    fn of_oci_repository(spec: &Node) -> Option<Self> {
        // In Flux's order of precedence. A filter picks among tags in a way that Helm cannot.
        let reference = &spec["ref"];
        let (key, version) =
            ["digest", "semver", "tag"].into_iter().find_map(|key| Some((key, reference.get(key)?))).unzip();
        if key == Some("semver") && reference.get("semverFilter").is_some() {
            return None;
        }
        let version = version.map_or_else(|| "latest".to_owned(), scalar);
        Self::artifact(spec["url"].text(), &version, spec["insecure"].is_true())
    }

    fn artifact(url: &str, version: &str, is_insecure: bool) -> Option<Self> {
        Some(Self { is_artifact: true, ..Self::packaged(url, "", version, is_insecure)? })
    }

    fn packaged(url: &str, name: &str, version: &str, is_insecure: bool) -> Option<Self> {
        let is_remote = ["https://", "http://", "oci://", "@"].iter().any(|start| url.starts_with(start));
        if !is_remote || [url, name, version].into_iter().any(has_variable) {
            return None;
        }
        // An OCI chart is the same one, wherever its address is cut into a repository and a name.
        let whole = format!("{}/{name}", url.trim_end_matches('/'));
        let (url, name) =
            if url.starts_with("oci://") { whole.trim_end_matches('/').rsplit_once('/')? } else { (url, name) };
        let mut repository = Address::new(url);
        repository.is_insecure = is_insecure;
        let version = if version == "*" { "" } else { version };
        let source = Source::Chart { repository, name: name.to_owned(), version: version.to_owned() };
        let is_whole = !name.is_empty() && url.contains("://") != url.starts_with('@');
        is_whole.then_some(Self { source, path: PathBuf::new(), is_artifact: false })
    }

    fn in_git(spec: &Node, path: &str) -> Option<Self> {
        let (url, reference, submodules) = (spec["url"].text(), &spec["ref"], spec["recurseSubmodules"].is_true());
        // In Flux's order of precedence. A range of tags is not resolved.
        let keys = ["commit", "name", "semver", "tag", "branch"];
        let reference = match keys.into_iter().find_map(|key| Some((key, reference.get(key)?))) {
            Some(("semver", _)) => return None,
            Some((_, value)) => scalar(value),
            None => "master".to_owned(),
        };
        let parts = Path::new(path).components();
        let is_usable = url.contains("://")
            && ![url, &reference, path].into_iter().any(has_variable)
            && !parts.clone().any(|part| part == Component::ParentDir);
        let path = parts.filter(|part| matches!(part, Component::Normal(_))).collect();
        let source = Source::Git { repository: Address::new(url), reference, submodules };
        is_usable.then_some(Self { source, path, is_artifact: false })
    }
}

impl fmt::Display for ChartReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.source {
            Source::Git { .. } => write!(f, "chart {} of {}", Path::new(".").join(&self.path).display(), self.source),
            _ => self.source.fmt(f),
        }
    }
}

/// Whether it is one version, rather than a range. Helm takes `1.2` for `1.2.x`.
pub fn is_exact(version: &str) -> bool {
    static EXACT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^v?\d+\.\d+\.\d+([-+_][\w.+-]*)?$").expect("the pattern is valid"));
    EXACT.is_match(version)
}

/// Whether Flux or an ApplicationSet fills something in.
pub fn has_variable(text: &str) -> bool {
    text.contains("${") || text.contains("{{")
}

/// A version as text, also where YAML reads it as a number.
pub fn scalar(node: &Node) -> String {
    match node.to_json() {
        serde_json::Value::Number(number) => number.to_string(),
        _ => node.text().trim().to_owned(),
    }
}
