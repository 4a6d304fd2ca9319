//! The things that `sync` fetches, as the repository asks for them.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Address;

/// The lock stores these, so the names of the variants and of their fields must stay.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum RemoteSource {
    /// A chart in a chart repository or an OCI registry.
    Chart {
        repository: Address,
        name: String,
        /// A version, a range, or the `sha256:` digest of an OCI manifest. Empty for the newest.
        version: String,
    },
    /// The files of one commit, for a remote base or a chart.
    Git {
        repository: Address,
        /// A branch, a tag or a commit. Empty for the default branch.
        #[serde(rename = "ref")]
        reference: String,
        /// Whether its submodules are checked out too.
        submodules: bool,
    },
    /// A file that a kustomization lists by its URL.
    File { url: Address },
    /// The CRDs of an OpenShift release, such as `4.20`.
    OpenshiftApi { release: String },
    /// Files of the public catalog, such as `example.com/widget_v1.json`. It need not have them
    /// all.
    Catalog { schemas: BTreeSet<String> },
}

impl RemoteSource {
    pub fn address_mut(&mut self) -> Option<&mut Address> {
        match self {
            Self::Chart { repository, .. } | Self::Git { repository, .. } => Some(repository),
            Self::File { url } => Some(url),
            Self::OpenshiftApi { .. } | Self::Catalog { .. } => None,
        }
    }
}

/// What is known of a source from the place that names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Usage {
    #[default]
    Plain,
    /// A file that has to hold objects.
    Manifests,
    /// An OCI artifact, which may have any tag, and need not be a chart.
    Artifact,
}

impl fmt::Display for RemoteSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chart {
                repository,
                name,
                version,
            } if version.is_empty() => write!(f, "chart {repository}/{name}"),
            Self::Chart {
                repository,
                name,
                version,
            } => write!(f, "chart {repository}/{name} {version}"),
            Self::Git {
                repository,
                reference,
                ..
            } if reference.is_empty() => write!(f, "repository {repository}"),
            Self::Git {
                repository,
                reference,
                ..
            } => write!(f, "repository {repository} at {reference}"),
            Self::File { url } => write!(f, "file {url}"),
            Self::OpenshiftApi { release } => write!(f, "openshift/api {release}"),
            Self::Catalog { .. } => write!(f, "the CRD catalog"),
        }
    }
}
