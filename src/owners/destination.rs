//! The cluster that an owner names for its objects.

use url::Url;

use super::argocd::IN_CLUSTER_NAME;
use super::{Cluster, ClusterNaming, Setting};

/// Where a controller sends an owner's objects. A cluster has both a name and an address, and only
/// the controller knows which goes with which.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// The owner names none, so it is the controller's own cluster.
    Own,
    Name(String),
    Server(String),
    /// The Secret or the ConfigMap that holds its kubeconfig, by kind and name.
    KubeConfig(&'static str, String),
    Unknown,
}

impl Destination {
    pub(super) fn read(text: &str, known: impl FnOnce(String) -> Self) -> Self {
        match Setting::of_name(text) {
            Setting::Known(text) => known(text),
            Setting::Unknown => Self::Unknown,
        }
    }

    /// The cluster that it names. `home` is the one that the controller runs in.
    pub fn cluster(&self, home: Option<&Cluster>) -> Option<Cluster> {
        match self {
            _ if self.is_own() => home.cloned(),
            Self::Name(name) => Some(Cluster::new(name.as_str(), ClusterNaming::Destination)),
            // Cluster API names the Secret of a cluster so.
            Self::KubeConfig(_, name) => Some(Cluster::new(
                name.trim_end_matches("-kubeconfig"),
                ClusterNaming::Destination,
            )),
            Self::Server(server) => Some(Cluster::new(address(server)?, ClusterNaming::Address)),
            Self::Own | Self::Unknown => None,
        }
    }

    fn is_own(&self) -> bool {
        match self {
            Self::Own => true,
            Self::Name(name) => name == IN_CLUSTER_NAME,
            Self::Server(server) => server.contains("//kubernetes.default"),
            Self::KubeConfig(..) | Self::Unknown => false,
        }
    }

    /// Whether it is sure to be another cluster than the one that the controller runs in.
    pub fn is_remote(&self) -> bool {
        *self != Self::Unknown && !self.is_own()
    }

    /// Whether the two are sure to be different clusters.
    pub fn differs_from(&self, other: &Self) -> bool {
        match (self, other) {
            _ if self.is_own() => other.is_remote(),
            _ if other.is_own() => self.is_remote(),
            (Self::Name(own), Self::Name(other)) | (Self::Server(own), Self::Server(other)) => {
                own != other
            }
            (Self::KubeConfig(kind, own), Self::KubeConfig(other_kind, other)) => {
                kind == other_kind && own != other
            }
            _ => false,
        }
    }
}

/// A server without its scheme, and without any password. The port and the path stay, since one
/// host may serve several clusters.
fn address(server: &str) -> Option<String> {
    let url = Url::parse(server).ok()?;
    let port = url
        .port()
        .map(|port| format!(":{port}"))
        .unwrap_or_default();
    let path = url.path().trim_end_matches('/');
    Some(format!("{}{port}{path}", url.host_str()?))
}
