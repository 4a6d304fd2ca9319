//! One Kubernetes object, over its tree.

use std::fmt;
use std::sync::Arc;

use crate::base::names::{self, Name};
use crate::base::source::{Location, Source, Span};
use crate::base::wording;
use crate::diagnostic::{Diagnostic, ObjectName, Rule, Severity};
use crate::kube::cluster::kubernetes::{self, Api};
use crate::kube::kind::{self, GroupKind};
use crate::yaml::Node;

pub const CORE: &str = "";
pub const RBAC: &str = "rbac.authorization.k8s.io";
pub const API_EXTENSIONS: &str = "apiextensions.k8s.io";
pub const ADMISSION: &str = "admissionregistration.k8s.io";
pub const OLM: &str = "operators.coreos.com";

#[derive(Clone, Debug)]
pub struct Object {
    pub source: Arc<Source>,
    pub root: Node,
    /// The document that holds it, with its comments.
    pub document: Span,
    /// True if the object is an item of a list, rather than a document of its own.
    pub in_list: bool,
    pub api_version: Name,
    pub group: Name,
    pub version: Name,
    pub kind: Name,
    /// Empty when the object has none.
    pub name: Name,
    /// As written: empty when absent, and not cleared for a cluster-scoped kind.
    pub namespace: Name,
    /// Every version that Kubernetes has had of this kind. Empty for a custom kind.
    pub built_in_versions: &'static [Api],
    name_span: Span,
}

impl Object {
    pub fn new(
        source: &Arc<Source>,
        root: Node,
        document: Span,
        api_version: &str,
        kind: &str,
    ) -> Self {
        let (group, version) = split_api_version(api_version);
        let metadata = &root["metadata"];
        let name_span = first_written(&root, [&metadata["name"], &root["kind"]]);
        Self {
            source: Arc::clone(source),
            document,
            in_list: false,
            api_version: names::shared(api_version),
            group: names::shared(group),
            version: names::shared(version),
            kind: names::shared(kind),
            name: names::shared(metadata["name"].text()),
            namespace: names::shared(metadata["namespace"].text()),
            built_in_versions: kubernetes::versions(group, kind),
            name_span,
            root,
        }
    }

    pub fn group_kind(&self) -> GroupKind<'_> {
        GroupKind::new(&self.group, &self.kind)
    }

    pub fn is(&self, kind: GroupKind) -> bool {
        self.kind == kind.kind && self.group == kind.group
    }

    /// In `apps`, or in the `extensions` group that came before it.
    pub fn is_deployment(&self) -> bool {
        self.is(kind::DEPLOYMENT) || self.is(kind::EXTENSIONS_DEPLOYMENT)
    }

    /// In `apps`, or in the `extensions` group that came before it.
    pub fn is_daemon_set(&self) -> bool {
        self.is(kind::DAEMON_SET) || self.is(kind::EXTENSIONS_DAEMON_SET)
    }

    pub fn is_role_binding(&self) -> bool {
        self.is(kind::ROLE_BINDING) || self.is(kind::CLUSTER_ROLE_BINDING)
    }

    /// True for the config file of a command-line tool, which looks like a manifest but is never
    /// sent to a cluster.
    pub fn is_tool_config(&self) -> bool {
        matches!(
            self.group.as_str(),
            "kustomize.config.k8s.io" | "kind.x-k8s.io" | "kubeadm.k8s.io" | "skaffold"
        )
    }

    pub fn is_namespace(&self) -> bool {
        self.is(kind::NAMESPACE)
    }

    /// True for a Secret that a controller fills with a ServiceAccount's token.
    pub fn is_token_secret(&self) -> bool {
        self.is(kind::SECRET) && self.root["type"].text() == "kubernetes.io/service-account-token"
    }

    /// True if SOPS has signed the object, so that any change to its text would break the
    /// signature.
    pub fn is_signed_by_sops(&self) -> bool {
        self.root["sops"].get("mac").is_some()
    }

    pub fn is_crd(&self) -> bool {
        self.is(kind::CRD)
    }

    pub fn is_cluster_operator(&self) -> bool {
        self.is(kind::CLUSTER_OPERATOR)
    }

    pub fn metadata(&self) -> &Node {
        &self.root["metadata"]
    }

    pub fn spec(&self) -> &Node {
        &self.root["spec"]
    }

    pub fn labels(&self) -> &Node {
        &self.metadata()["labels"]
    }

    pub fn annotations(&self) -> &Node {
        &self.metadata()["annotations"]
    }

    /// For a CRD, the group and the kind that it defines.
    pub fn defined_kind(&self) -> (&str, &str) {
        (
            self.spec()["group"].text(),
            self.spec()["names"]["kind"].text(),
        )
    }

    pub fn name_span(&self) -> Span {
        self.name_span
    }

    /// The span of the namespace, or of the name if no namespace is written.
    pub fn namespace_span(&self) -> Span {
        self.metadata()
            .get("namespace")
            .map_or(self.name_span, |namespace| namespace.span)
    }

    pub fn kind_span(&self) -> Span {
        first_written(&self.root, [&self.root["kind"], &self.metadata()["name"]])
    }

    pub fn api_version_span(&self) -> Span {
        first_written(
            &self.root,
            [&self.root["apiVersion"], &self.metadata()["name"]],
        )
    }

    /// A copy of this object, said to be of another version of its group.
    pub fn in_version(&self, version: &str) -> Self {
        Self {
            api_version: format!("{}/{version}", self.group).into(),
            version: version.into(),
            ..self.clone()
        }
    }

    /// A copy of this object with other content, which must keep its type and its name.
    pub fn with_root(&self, root: Node) -> Self {
        Self {
            root,
            ..self.clone()
        }
    }

    /// The same object where `holder` is written. `root` is its tree, with spans in that file.
    pub fn moved_to(&self, holder: &Self, root: Node) -> Self {
        Self {
            in_list: holder.in_list,
            ..Self::new(
                &holder.source,
                root,
                holder.document,
                &self.api_version,
                &self.kind,
            )
        }
    }

    pub fn at(&self, span: Span) -> Location {
        self.source.at(span)
    }

    pub fn at_name(&self) -> Location {
        self.at(self.name_span())
    }

    /// The text under a key of a ConfigMap.
    pub fn at_data(&self, key: &str) -> Location {
        self.at(self.root["data"][key].span)
    }

    pub fn identity(&self) -> ObjectName {
        ObjectName {
            api_version: self.api_version.to_string(),
            kind: self.kind.to_string(),
            namespace: if self.namespace.is_empty() {
                None
            } else {
                Some(self.namespace.to_string())
            },
            name: self.name.to_string(),
        }
    }

    /// A finding about this object.
    pub fn diagnostic(
        &self,
        rule: Rule,
        severity: Severity,
        span: Span,
        message: impl Into<String>,
    ) -> Diagnostic {
        Diagnostic {
            object: Some(self.identity()),
            ..Diagnostic::new(rule, severity, self.at(span), message)
        }
    }

    pub fn error(&self, rule: Rule, span: Span, message: impl Into<String>) -> Diagnostic {
        self.diagnostic(rule, Severity::Error, span, message)
    }

    pub fn warning(&self, rule: Rule, span: Span, message: impl Into<String>) -> Diagnostic {
        self.diagnostic(rule, Severity::Warning, span, message)
    }
}

/// The span of the first of these nodes that is written, or else of the object's first key.
fn first_written(root: &Node, nodes: [&Node; 2]) -> Span {
    let written = nodes
        .into_iter()
        .find(|node| !node.is_null())
        .map(|node| node.span);
    written
        .or(root.entries().first().map(|entry| entry.key_span))
        .unwrap_or(root.span)
}

/// "ConfigMap shop/settings".
impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.namespace.as_str(), self.name.as_str()) {
            (_, "") => write!(f, "{}", self.kind),
            ("", name) => write!(f, "{} {name}", self.kind),
            (namespace, name) => write!(f, "{} {namespace}/{name}", self.kind),
        }
    }
}

/// The group and the version. The core group is empty.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or((CORE, api_version))
}

/// Whether an object of this kind is a Secret, or was meant to be one. Its values are then never
/// shown.
pub fn is_secret_kind(kind: &str) -> bool {
    kind == "Secret"
        || kind.eq_ignore_ascii_case("SecretList")
        || wording::nearest(kind, ["Secret"]).is_some()
}

/// True if `field` is one of the top-level fields that every object has, whatever its schema.
pub fn is_envelope(field: &str) -> bool {
    matches!(field, "apiVersion" | "kind" | "metadata")
}
