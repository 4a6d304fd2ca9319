//! The earlier state: the sets as they were before the change that is being checked.
//!
//! It is called "previous" throughout, since an "earlier" set is one that is applied before another.

use std::sync::Arc;

use super::Set;
use crate::base::source::{Location, Span};
use crate::kube::manifest::SharedObject;
use crate::kube::needs::Key;

/// The previous sets, and the objects that their appliers created. All the sets of a run share one.
#[derive(Debug)]
pub struct PreviousState {
    sets: Vec<Set>,
    /// Sorted by key. Copies of one object are in the order of their sets, and then of their plans.
    objects: Vec<Created>,
}

/// An object that the applier of a previous set created.
#[derive(Debug)]
pub struct Created {
    pub object: SharedObject,
    /// Where it ended up. Empty if it is cluster-scoped, or its namespace is not known.
    pub namespace: String,
    /// An index into [`PreviousState::sets`].
    pub set: usize,
    pub is_hook: bool,
}

/// One set's view of the previous state.
#[derive(Clone, Debug)]
pub struct Previous {
    pub state: Arc<PreviousState>,
    /// The index of the previous set that this one continues. None for a set that the change adds.
    pub own: Option<usize>,
}

impl Created {
    pub fn key(&self) -> Key<'_> {
        Key::new(self.object.group_kind(), &self.namespace, &self.object.name)
    }
}

impl PreviousState {
    pub fn new(sets: Vec<Set>, mut objects: Vec<Created>) -> Self {
        objects.sort_by(|a, b| a.key().cmp(&b.key()));
        Self { sets, objects }
    }

    pub fn sets(&self) -> &[Set] {
        &self.sets
    }

    /// Every manifest that the object had, in any file of any set.
    pub fn copies(&self, key: Key) -> &[Created] {
        let rest = &self.objects[self.objects.partition_point(|created| created.key() < key)..];
        &rest[..rest.partition_point(|created| created.key() == key)]
    }

    /// A place in a previous object: where its author wrote it, if that can be told, and marked as previous.
    pub fn location(&self, created: &Created, span: Span) -> Location {
        let place = created.object.at(span);
        let Some(rendering) = &self.sets()[created.set].rendering else { return place.into_previous() };
        let traced = rendering.source_of([created.object.file()].into_iter(), &place);
        let mut place = traced.unwrap_or(place);
        if place.source.is_rendered {
            place.source = Arc::new(place.source.with_text(rendering.secrets.scrub(&place.source.text)));
        }
        place.into_previous()
    }
}

impl Previous {
    /// The manifests that the object had in this very set.
    pub fn own_copies(&self, key: Key) -> impl DoubleEndedIterator<Item = &Created> + use<'_> {
        self.state.copies(key).iter().filter(|created| Some(created.set) == self.own)
    }
}
