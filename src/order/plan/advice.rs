//! The wording that differs from one applier to the next. Rules find what is wrong, and ask here
//! what to say.

use super::{Member, Timing};
use crate::kube::manifest::Object;
use crate::kube::needs::When;
use crate::set::Set;

/// Implemented beside each applier.
pub trait Advice: Sync {
    /// How to get one object applied before another.
    fn reorder(&self, change: &Reordering) -> String;

    /// How to get a CRD applied before its resource, where the resource's kind is looked up before
    /// either is sent.
    fn separate_crd(&self, change: &Reordering) -> String {
        self.reorder(change)
    }

    /// How to hold back a custom resource until an operator in the same set has installed its CRD.
    fn wait_for_operator(&self) -> &'static str {
        "apply this separately, once the operator is installed"
    }

    /// How to end a deadlock between lanes, one of which is waiting for `provider`.
    fn break_cycle(&self, provider: &Object) -> String {
        format!("apply {provider} earlier")
    }

    /// The manifest that has the applier delete the object, if it takes such manifests.
    fn tombstone(&self, _object: &Object) -> Option<String> {
        None
    }

    /// What a late provider leads to, where that is not obvious. It is appended to the message as
    /// it is.
    fn consequence(&self, _lateness: &Lateness) -> &'static str {
        ""
    }
}

/// A wanted change of order: `first` must be applied before `second`.
pub struct Reordering<'a> {
    pub set: &'a Set,
    pub first: &'a Member<'a>,
    pub second: &'a Member<'a>,
    pub moved: WhichToMove,
}

/// Which of the two objects the author should move, where the applier leaves a choice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WhichToMove {
    First,
    Second,
}

/// The way in which a provider is late for its consumer.
pub struct Lateness {
    pub when: When,
    pub timing: Timing,
    /// True if the provider and the consumer are in one lane of the install.
    pub is_in_same_lane: bool,
    /// Whether the applier waits for the consumer to be healthy before it gets to the provider.
    pub is_behind_wait: bool,
}
