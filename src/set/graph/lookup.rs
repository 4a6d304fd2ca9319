//! What a set has asked of the sets that do not come before it.
//!
//! A narrow run has not rendered all of those. [`GraphPosition`](super::GraphPosition) notes each
//! question as it answers it, so the run can render the sets that may know better, and ask again.
//! No rule has to declare what it looks up.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashSet;

use crate::base::mutex::lock;
use crate::kube::kind::GroupKind;
use crate::kube::needs::Key;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Lookup {
    /// The namespace is empty where any will do.
    Object {
        group: String,
        kind: String,
        namespace: String,
        name: String,
        /// Whether it is a setting of the controller, which may run in another cluster.
        is_of_controller: bool,
    },
    /// All objects of a kind.
    Kind { group: String, kind: String },
    /// The CRDs of an API group.
    Crds { group: String },
    /// The charts and operators that bring an API group.
    Installer { group: String },
    /// The charts and paths, with their objects unseen, that install into a namespace. Empty for
    /// any.
    Unseen { namespace: String },
    /// The objects of all custom kinds in a namespace.
    Resources { namespace: String },
}

impl Lookup {
    pub(super) fn of_object(key: Key, is_of_controller: bool) -> Self {
        Self::Object {
            group: key.group.into(),
            kind: key.kind.into(),
            namespace: key.namespace.into(),
            name: key.name.into(),
            is_of_controller,
        }
    }

    /// Whether a set of another cluster may answer it. A CRD there provides nothing, but it still
    /// tells the schema of its kind.
    pub fn is_of_any_cluster(&self) -> bool {
        matches!(
            self,
            Self::Crds { .. }
                | Self::Object {
                    is_of_controller: true,
                    ..
                }
        )
    }

    pub(super) fn of_kind(kind: GroupKind) -> Self {
        Self::Kind {
            group: kind.group.into(),
            kind: kind.kind.into(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Lookups(Arc<Mutex<FxHashSet<Lookup>>>);

impl Lookups {
    pub(super) fn add(&self, lookup: Lookup) {
        lock(&self.0).insert(lookup);
    }

    pub fn take(&self) -> FxHashSet<Lookup> {
        std::mem::take(&mut lock(&self.0))
    }
}
