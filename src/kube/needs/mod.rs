//! What each object provides, and what it needs. Nothing here knows of order or of other objects.

mod declared;
mod generated;
mod references;
mod selector;
mod workload;

use std::fmt;
use std::hash::{Hash, Hasher};

pub use declared::{Declaration, installed_names, may_make_others, name_prefix_kinds};
pub use selector::{matches_labels, selects};
pub use workload::{
    containers, is_workload, pod_template, pod_template_path, selects_pods_of, service_account,
};

use crate::base::source::Span;
use crate::kube::cluster::kubernetes;
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::Object;
use crate::yaml::Node;

/// The identity of an object. The version is no part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    /// Empty for a cluster-scoped object, and for one left to a default that is not known here.
    pub namespace: &'a str,
    pub name: &'a str,
}

impl<'a> Key<'a> {
    pub const fn new(
        GroupKind { group, kind }: GroupKind<'a>,
        namespace: &'a str,
        name: &'a str,
    ) -> Self {
        Self {
            group,
            kind,
            namespace,
            name,
        }
    }

    pub fn group_kind(&self) -> GroupKind<'a> {
        GroupKind::new(self.group, self.kind)
    }

    pub fn is(&self, kind: GroupKind) -> bool {
        self.group_kind() == kind
    }

    pub fn of_namespace(name: &'a str) -> Self {
        Self::new(kind::NAMESPACE, "", name)
    }

    pub fn is_namespace(&self) -> bool {
        self.is(kind::NAMESPACE)
    }

    /// Whether its kind is not one of Kubernetes' own.
    pub fn is_custom(&self) -> bool {
        kubernetes::versions(self.group, self.kind).is_empty()
    }
}

/// The group is left out for speed: it seldom tells two keys apart, and every need is looked up.
impl Hash for Key<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.kind, self.namespace, self.name).hash(state);
    }
}

impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Requirement<'a> {
    Kind { group: &'a str, kind: &'a str },
    Object(Key<'a>),
}

impl fmt::Display for Requirement<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kind { kind, .. } => write!(f, "kind {kind}"),
            Self::Object(key) => key.fmt(f),
        }
    }
}

/// The moment by which a need must be met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum When {
    /// When the applier looks up the object's kind.
    Lookup,
    /// When the object is sent: the server refuses it otherwise.
    Request,
    /// Just after that: a controller deletes it otherwise.
    Survival,
    /// When the workload's controller asks for Pods, which it keeps trying.
    PodAdmission,
    /// Before the workload's containers can start.
    Start,
    /// The need is for a volume that no container mounts. The Pod starts without it, until a mount
    /// is added.
    Mount,
    /// At some time. Nothing fails meanwhile.
    Eventually,
}

#[derive(Clone, Copy, Debug)]
pub struct Need<'a> {
    pub requirement: Requirement<'a>,
    pub when: When,
    /// The value that names the thing.
    pub span: Span,
}

/// An object that a controller creates because of another.
#[derive(Clone, Copy, Debug)]
pub struct GeneratedObject<'a> {
    pub key: Key<'a>,
    /// The value that names it.
    pub span: Span,
}

/// An object, with the namespace that it ends up in once the default is filled in.
#[derive(Clone, Copy)]
pub struct AppliedObject<'a> {
    pub object: &'a Object,
    pub namespace: &'a str,
}

impl<'a> AppliedObject<'a> {
    pub fn key(self) -> Key<'a> {
        Key {
            group: &self.object.group,
            kind: &self.object.kind,
            namespace: self.namespace,
            name: &self.object.name,
        }
    }

    /// What the object refers to, apart from its own kind and namespace.
    pub fn references(self, declarations: &'a [Declaration]) -> Vec<Need<'a>> {
        let mut needs = Needs(Vec::new());
        workload::collect(self, &mut needs);
        references::collect(self, &mut needs);
        let declared = declared::referenced(self, declarations);
        needs
            .0
            .extend(declared.map(|GeneratedObject { key, span }| Need {
                requirement: Requirement::Object(key),
                when: When::Eventually,
                span,
            }));
        needs.0
    }

    /// The objects that controllers generate from this one.
    pub fn generates(self, declarations: &'a [Declaration]) -> Vec<GeneratedObject<'a>> {
        let mut generated = generated::by_annotations(self);
        generated.extend(declared::provided(self, declarations));
        generated
    }

    /// The data keys that the object reads, each with its ConfigMap or Secret.
    pub fn entries_read(self) -> Vec<(Key<'a>, &'a Node)> {
        workload::entries_read(self)
    }
}

struct Needs<'a>(Vec<Need<'a>>);

impl<'a> Needs<'a> {
    /// Adds a need for the object that `name` names, if it names one.
    fn add(&mut self, when: When, kind: GroupKind<'a>, namespace: &'a str, name: &'a Node) {
        if !name.text().is_empty() {
            let requirement = Requirement::Object(Key::new(kind, namespace, name.text()));
            self.0.push(Need {
                requirement,
                when,
                span: name.span,
            });
        }
    }
}

/// The text of `node`, or `default` where it has none.
fn text_or<'a>(node: &'a Node, default: &'a str) -> &'a str {
    match node.text() {
        "" => default,
        text => text,
    }
}
