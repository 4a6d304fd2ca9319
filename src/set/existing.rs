//! What the user says that the cluster has already.

use std::path::PathBuf;
use std::sync::Arc;

use globset::GlobMatcher;

use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::File;
use crate::kube::needs::Key;

/// The manifests at one path of `existing`. They provide, and are not checked.
#[derive(Clone, Debug, Default)]
pub struct ExistingManifests {
    pub path: PathBuf,
    pub files: Vec<Arc<File>>,
    /// The objects that a snapshot holds by name only. They exist, and nothing is known of their
    /// contents.
    pub name_only: Vec<Arc<File>>,
    /// Whether any of the manifests shows that the cluster runs OpenShift.
    pub is_of_openshift: bool,
    /// The cluster's version, which only a snapshot tells. It need not be a bundled one.
    pub kubernetes_version: Option<String>,
}

/// The objects that `existing` gives by name alone.
#[derive(Clone, Debug, Default)]
pub struct ExistingNames(pub Vec<NamePattern>);

impl ExistingNames {
    pub fn has(&self, key: Key) -> bool {
        self.0
            .iter()
            .any(|pattern| pattern.matches(key) || key.is_namespace() && pattern.is_in(key.name))
    }

    /// Whether a CRD is listed whose name is a plural of this kind.
    pub fn has_crd(&self, GroupKind { group, kind }: GroupKind) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let kind = kind.to_lowercase();
        let stem = kind.strip_suffix('y').unwrap_or(&kind);
        let plurals = [(&*kind, ""), (&kind, "s"), (&kind, "es"), (stem, "ies")];
        plurals.iter().any(|(stem, ending)| {
            self.has(Key::new(kind::CRD, "", &format!("{stem}{ending}.{group}")))
        })
    }
}

/// A part that is left out matches anything.
#[derive(Clone, Debug)]
pub struct NamePattern {
    pub group: Option<String>,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: GlobMatcher,
}

impl NamePattern {
    fn matches(&self, key: Key) -> bool {
        self.kind == key.kind
            && self.group.as_ref().is_none_or(|group| group == key.group)
            && (self.namespace.is_none() || key.namespace.is_empty() || self.is_in(key.namespace))
            && self.name.is_match(key.name)
    }

    fn is_in(&self, namespace: &str) -> bool {
        self.namespace.as_deref() == Some(namespace)
    }
}
