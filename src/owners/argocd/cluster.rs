//! A cluster that is registered with Argo CD.
//!
//! Follows `SecretToCluster` in Argo CD's `util/db/cluster.go`.

use crate::base::encoding::text_of_base64;
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::owners::template::{Dict, TemplateValue};
use crate::owners::{Destination, Setting};
use crate::yaml::Node;

pub const SECRET_TYPE: &str = "argocd.argoproj.io/secret-type";
/// Argo CD's name for the cluster that it runs in.
pub const IN_CLUSTER_NAME: &str = "in-cluster";
pub const IN_CLUSTER_SERVER: &str = "https://kubernetes.default.svc";

#[derive(Clone, Debug, PartialEq)]
pub struct RegisteredCluster {
    pub name: Setting<String>,
    /// It may be a value of a Secret, so it is only ever compared. No template gets to see it.
    pub server: Setting<String>,
    /// Open if it may have more. A selector sees only those that are listed.
    pub labels: Dict,
    pub annotations: Dict,
    /// Empty if it is for every project.
    pub project: Setting<String>,
}

impl RegisteredCluster {
    pub fn unknown() -> Self {
        Self {
            name: Setting::Unknown,
            server: Setting::Unknown,
            labels: Dict::open(),
            annotations: Dict::open(),
            project: Setting::Unknown,
        }
    }

    /// The cluster that Argo CD runs in, where no Secret registers it.
    pub(super) fn local() -> Self {
        Self {
            name: Setting::Known(IN_CLUSTER_NAME.to_owned()),
            server: Setting::Known(IN_CLUSTER_SERVER.to_owned()),
            labels: Dict::default(),
            annotations: Dict::default(),
            project: Setting::Known(String::new()),
        }
    }

    /// None unless the Secret registers a cluster. Its labels and annotations are unknown unless
    /// `may_be_shown`, since a template may put them into any object.
    pub fn of_secret(secret: &Object, may_be_shown: &dyn Fn(&Node) -> bool) -> Option<Self> {
        if !secret.is(kind::SECRET) || secret.labels()[SECRET_TYPE].text() != "cluster" {
            return None;
        }
        Some(Self {
            name: secret_value(secret, "name").unwrap_or(Setting::Unknown),
            server: secret_value(secret, "server").unwrap_or(Setting::Unknown),
            labels: shown_values(secret.labels(), may_be_shown),
            annotations: shown_values(secret.annotations(), may_be_shown),
            project: match secret_value(secret, "project") {
                Some(_) => Setting::Unknown,
                None => Setting::Known(String::new()),
            },
        })
    }

    pub(super) fn is_named_by(&self, destination: &Destination) -> bool {
        match (destination, self.server.known()) {
            (Destination::Name(name), _) => self.name.is(name),
            (Destination::Server(server), Some(own)) => {
                own.trim_end_matches('/') == server.trim_end_matches('/')
            }
            _ => false,
        }
    }

    /// The one form of it that all its Applications have. None if its name is unknown.
    pub(super) fn destination(&self) -> Option<Destination> {
        if self.server.is(IN_CLUSTER_SERVER) {
            return Some(Destination::Name(IN_CLUSTER_NAME.to_owned()));
        }
        Some(Destination::Name(self.name.known()?.to_owned()))
    }
}

fn secret_value(secret: &Object, key: &str) -> Option<Setting<String>> {
    let text = if let Some(plain) = secret.root["stringData"].get(key) {
        plain.text().to_owned()
    } else {
        text_of_base64(secret.root["data"].get(key)?.text()).unwrap_or_default()
    };
    if text.is_empty() || text.starts_with("ENC[") {
        Some(Setting::Unknown)
    } else {
        Some(Setting::of_name(&text))
    }
}

fn shown_values(mapping: &Node, may_be_shown: &dyn Fn(&Node) -> bool) -> Dict {
    let mut values = Dict::default();
    for entry in mapping.entries() {
        let value = match entry.value.as_str().map(Setting::of_name) {
            Some(Setting::Known(text))
                if may_be_shown(&entry.value) && !text.starts_with("ENC[") =>
            {
                text.into()
            }
            _ => TemplateValue::Unknown,
        };
        values.insert(entry.key.as_str(), value);
    }
    values
}
