//! Which chart an object names. Nothing here reads a file or runs a program.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::{Address, RemoteSource, Usage};
use crate::base::pattern::pattern;
use crate::base::source::file_name;
use crate::owners::flux::{FluxSource, SourceKind};
use crate::owners::{Pointer, has_unknown_part, version_text};
use crate::yaml::Node;

/// A chart that lies outside the repository. Each way to make one gives None where the files do not
/// name such a chart in full: it is local, its source is not found, or a variable stands in its
/// address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChartReference {
    pub source: RemoteSource,
    /// Where the chart is within a git repository. Empty for a packaged chart.
    pub path: PathBuf,
    /// True if the applier pulls the chart as an OCI artifact, and not through Helm. Any tag will
    /// then do, and any content.
    pub is_artifact: bool,
}

impl ChartReference {
    /// The chart that a HelmRelease or a HelmChart points at, in the Flux source that it names.
    pub fn in_flux_source(pointer: &Pointer, source: &FluxSource) -> Option<Self> {
        let url = source.url.known()?;
        let revision = match &source.revision {
            Some(revision) => Some(revision.known()?),
            None => None,
        };
        match source.kind {
            SourceKind::Oci => {
                Self::artifact(url, revision.unwrap_or("latest"), source.is_insecure)
            }
            SourceKind::HelmRepository => Self::packaged(
                url,
                pointer.literal_path()?,
                pointer.version.known()?,
                source.is_insecure,
            ),
            SourceKind::Git => Self::in_git(
                url,
                revision.unwrap_or("master"),
                source.has_submodules,
                pointer.literal_path()?,
            ),
            SourceKind::Bucket
            | SourceKind::HelmChart
            | SourceKind::ExternalArtifact
            | SourceKind::Other => None,
        }
    }

    /// What to call the chart in place of its folder in the cache: `NAME@VERSION`.
    pub fn short_name(&self) -> String {
        let (name, version) = match &self.source {
            RemoteSource::Chart { name, version, .. } => (name.as_str(), version),
            RemoteSource::Git { reference, .. } => match file_name(&self.path) {
                "" => ("chart", reference),
                name => (name, reference),
            },
            _ => return self.to_string(),
        };
        if version.is_empty() {
            format!("{name}@latest")
        } else {
            format!("{name}@{version}")
        }
    }

    /// The chart that a source of an Argo CD Application names by its address.
    pub fn at_url(pointer: &Pointer) -> Option<Self> {
        let url = pointer.url()?;
        let path = pointer.literal_path()?;
        let version = pointer.version.known()?;
        if url.starts_with("oci://") {
            // Such a URL names the artifact itself. With a path into it, the artifact is a folder
            // of manifests.
            let is_whole = pointer.is_chart || matches!(path, "" | "." | "./");
            return if is_whole {
                Self::artifact(url, version, false)
            } else {
                None
            };
        }
        if !pointer.is_chart {
            return None;
        }
        // Argo CD takes an address with no scheme for an OCI registry.
        let scheme = if url.contains("://") { "" } else { "oci://" };
        Self::packaged(&format!("{scheme}{url}"), path, version, false)
    }

    /// The chart of an item of a kustomization's `helmCharts`.
    pub fn of_helm_charts_item(item: &Node) -> Option<Self> {
        Self::packaged(
            item["repo"].text(),
            item["name"].as_str()?,
            &version_text(&item["version"]),
            false,
        )
    }

    /// The chart of an item of `dependencies` in Chart.yaml, or in Chart.lock.
    pub fn of_dependency(item: &Node) -> Option<Self> {
        // Both name a repository that the user has added to Helm.
        let url = item["repository"].text();
        let url = url
            .strip_prefix("alias:")
            .map_or_else(|| url.to_owned(), |alias| format!("@{alias}"));
        Self::packaged(
            &url,
            item["name"].as_str()?,
            &version_text(&item["version"]),
            false,
        )
    }

    pub fn usage(&self) -> Usage {
        if self.is_artifact {
            Usage::Artifact
        } else {
            Usage::Plain
        }
    }

    fn artifact(url: &str, version: &str, is_insecure: bool) -> Option<Self> {
        Some(Self {
            is_artifact: true,
            ..Self::packaged(url, "", version, is_insecure)?
        })
    }

    fn packaged(url: &str, name: &str, version: &str, is_insecure: bool) -> Option<Self> {
        let is_remote = ["https://", "http://", "oci://", "@"]
            .iter()
            .any(|start| url.starts_with(start));
        if !is_remote || [url, name, version].into_iter().any(has_unknown_part) {
            return None;
        }
        // An OCI chart is the same one, wherever its address is cut into a repository and a name.
        let whole = format!("{}/{name}", url.trim_end_matches('/'));
        let (url, name) = if url.starts_with("oci://") {
            whole.trim_end_matches('/').rsplit_once('/')?
        } else {
            (url, name)
        };
        let mut repository = Address::new(url);
        repository.is_insecure = is_insecure;
        let version = if version == "*" { "" } else { version };
        let source = RemoteSource::Chart {
            repository,
            name: name.to_owned(),
            version: version.to_owned(),
        };
        let is_whole = !name.is_empty() && url.contains("://") != url.starts_with('@');
        if is_whole {
            Some(Self {
                source,
                path: PathBuf::new(),
                is_artifact: false,
            })
        } else {
            None
        }
    }

    fn in_git(url: &str, reference: &str, submodules: bool, path: &str) -> Option<Self> {
        let parts = Path::new(path).components();
        if !url.contains("://") || parts.clone().any(|part| part == Component::ParentDir) {
            return None;
        }
        Some(Self {
            source: RemoteSource::Git {
                repository: Address::new(url),
                reference: reference.to_owned(),
                submodules,
            },
            path: parts
                .filter(|part| matches!(part, Component::Normal(_)))
                .collect(),
            is_artifact: false,
        })
    }
}

impl fmt::Display for ChartReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.source {
            RemoteSource::Git { .. } => {
                write!(
                    f,
                    "chart {} of {}",
                    Path::new(".").join(&self.path).display(),
                    self.source
                )
            }
            _ => self.source.fmt(f),
        }
    }
}

/// True if the text is one version, rather than a range. Helm takes `1.2` for `1.2.x`. Unlike
/// strict SemVer, it also takes `2024.01.5`, and a registry's tag has `_` for `+`.
pub fn is_exact(version: &str) -> bool {
    static EXACT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^v?\d+\.\d+\.\d+([-+_][\w.+-]*)?$"));
    EXACT.is_match(version)
}
