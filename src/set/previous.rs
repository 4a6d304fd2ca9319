//! The earlier state: the sets as they were before the change that is being checked.
//!
//! It is called "previous" throughout, since an "earlier" set is one that is applied before
//! another.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Set;
use super::graph::SetId;
use crate::base::mutex::lock;
use crate::base::source::{Location, Source, Span};
use crate::diagnostic::Hindrance;
use crate::kube::kind;
use crate::kube::manifest::SharedObject;
use crate::kube::needs::Key;

/// The previous sets that the change reaches, and the objects that their appliers created. A run
/// has one.
#[derive(Debug)]
pub struct PreviousState {
    sets: Vec<PreviousSet>,
    /// Sorted by key. Copies of one object are in the order of their sets, and then of their plans.
    objects: Vec<Created>,
    /// For each set, the indices of its objects.
    by_set: Vec<Vec<usize>>,
    /// The sets that have an owner, by the owner's file.
    by_owner_file: FxHashMap<PathBuf, Vec<usize>>,
    /// The present sets that the change reaches or adds.
    reached: FxHashSet<SetId>,
    /// Each rendered file as findings show it, by the address of the original. The sets keep the
    /// originals alive.
    shown: Mutex<FxHashMap<usize, Arc<Source>>>,
}

#[derive(Clone, Debug)]
pub struct PreviousSet {
    pub set: Set,
    /// The present set that continues it. None if its owner or its folder is gone.
    pub successor: Option<SetId>,
    /// Whether the run would have checked it.
    pub is_selected: bool,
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
    /// What becomes of it if it leaves its set.
    pub on_leaving: Fate,
    /// What becomes of it if the owner of its set is deleted.
    pub on_uninstall: Fate,
}

/// What becomes of an object that no manifest asks for any more.
#[derive(Clone, Copy, Debug)]
pub enum Fate {
    Deleted(Deletion),
    /// The object stays in the cluster with nothing to manage it. `why` is a clause.
    LeftBehind {
        why: &'static str,
        help: &'static str,
    },
    /// The object stays on purpose, or nothing is known.
    Kept,
}

#[derive(Clone, Copy, Debug)]
pub struct Deletion {
    pub actor: &'static str,
    /// A clause that must hold too, and that the files do not show.
    pub condition: Option<&'static str>,
    /// The annotation that the object must have in the cluster in order to be kept.
    pub keep_annotation: &'static str,
    /// Whether the actor passes over an object that another set has applied by then.
    pub spares_taken_over: bool,
}

/// One set's view of the previous state.
#[derive(Clone, Debug)]
pub struct Previous {
    pub state: Arc<PreviousState>,
    pub change: SetChange,
    /// The previous sets that are gone, and whose removal is reported with this set.
    pub orphans: Vec<usize>,
    /// The owners that are gone, and whose objects cannot be had.
    pub unseen_removals: Vec<UnseenRemoval>,
}

#[derive(Clone, Debug)]
pub struct UnseenRemoval {
    /// The title of the owner that is gone.
    pub owner: String,
    /// The file that held it, as the user sees it.
    pub file: PathBuf,
    pub gap: Gap,
}

/// What the change does to a set as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetChange {
    Unchanged,
    Added,
    /// The set continues the previous set with this index.
    Changed(usize),
    /// The set was there, but its objects cannot be had as they were.
    Uncompared(Gap),
}

/// Why a previous set has no objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    Unbuilt,
    /// The set names a chart or a base that the cache lacks.
    NotFetched,
    /// The set names a chart that no lock pins, so `sync --since` cannot get it either.
    NeverPinned,
    /// The earlier revision cannot be opened at all, as when its config is not valid.
    Unopened,
    /// The set lies in a submodule, and the clone lacks the commit that this was at.
    AbsentSubmodule,
}

impl Gap {
    pub fn of(unbuilt: &Set) -> Self {
        let mut hindrances = unbuilt
            .own_problems()
            .filter_map(|problem| problem.hindrance.as_ref());
        if hindrances.any(|hindrance| matches!(hindrance, Hindrance::NotFetched(_))) {
            Self::NotFetched
        } else {
            Self::Unbuilt
        }
    }
}

impl Created {
    pub fn key(&self) -> Key<'_> {
        Key::new(self.object.group_kind(), &self.namespace, &self.object.name)
    }
}

impl PreviousState {
    pub fn new(
        sets: Vec<PreviousSet>,
        mut objects: Vec<Created>,
        reached: FxHashSet<SetId>,
    ) -> Self {
        objects.sort_by(|a, b| a.key().cmp(&b.key()));
        let mut by_set = vec![Vec::new(); sets.len()];
        for (index, created) in objects.iter().enumerate() {
            by_set[created.set].push(index);
        }
        let mut by_owner_file = FxHashMap::<_, Vec<_>>::default();
        for (index, old) in sets.iter().enumerate() {
            if let Some(owner) = &old.set.owner {
                by_owner_file
                    .entry(owner.object.source.path.clone())
                    .or_default()
                    .push(index);
            }
        }
        Self {
            sets,
            objects,
            by_set,
            by_owner_file,
            reached,
            shown: Mutex::default(),
        }
    }

    pub fn set(&self, index: usize) -> &Set {
        &self.sets[index].set
    }

    pub fn sets(&self) -> impl Iterator<Item = &Set> {
        self.sets.iter().map(|old| &old.set)
    }

    pub fn successor(&self, index: usize) -> Option<SetId> {
        self.sets[index].successor
    }

    /// The selected sets that are gone, and that no owner applied. Nothing deletes their objects.
    pub fn abandoned_sets(&self) -> impl Iterator<Item = usize> {
        (0..self.sets.len()).filter(|&index| {
            let old = &self.sets[index];
            old.is_selected && old.successor.is_none() && old.set.owner.is_none()
        })
    }

    pub fn objects_of(&self, set: usize) -> impl Iterator<Item = &Created> {
        self.by_set[set].iter().map(|&index| &self.objects[index])
    }

    /// Every manifest that the object had, in any file of any set.
    pub fn copies(&self, key: Key) -> &[Created] {
        let rest = &self.objects[self.objects.partition_point(|created| created.key() < key)..];
        &rest[..rest.partition_point(|created| created.key() == key)]
    }

    pub fn crds(&self) -> impl Iterator<Item = &Created> {
        let start = self
            .objects
            .partition_point(|created| created.key() < Key::new(kind::CRD, "", ""));
        self.objects[start..]
            .iter()
            .take_while(|created| created.object.is_crd())
    }

    /// Whether the change adds the object to a present set that has it.
    pub fn is_new_in(&self, set: SetId, key: Key) -> bool {
        self.reached.contains(&set)
            && self
                .copies(key)
                .iter()
                .all(|created| self.successor(created.set) != Some(set))
    }

    /// The sets that a previous Application, Kustomization or HelmRelease applied.
    pub fn sets_of_owner<'s>(&'s self, created: &'s Created) -> impl Iterator<Item = usize> {
        let object = &created.object;
        let holder = self.set(created.set).owner.as_ref().map(|holder| holder.id);
        let in_file = self
            .by_owner_file
            .get(&object.source.path)
            .into_iter()
            .flatten()
            .copied();
        in_file.filter(move |&index| {
            let Some(owner) = &self.set(index).owner else {
                return false;
            };
            index != created.set
                && owner.object.is(object.group_kind())
                && owner.object.name == object.name
                && owner.parent == holder
        })
    }

    /// A place in a previous object: where its author wrote it, if that can be told, and marked as
    /// previous.
    pub fn location(&self, created: &Created, span: Span) -> Location {
        let place = created.object.at(span);
        let rendering = self.set(created.set).rendering.as_ref();
        let traced = rendering
            .and_then(|rendering| rendering.source_of([created.object.file()].into_iter(), &place));
        self.shown(created.set, traced.unwrap_or(place))
    }

    /// A place in a file of a previous set, marked as previous, and without the values that its
    /// build knows to be secret.
    pub fn shown(&self, set: usize, place: Location) -> Location {
        let rendering = match &self.set(set).rendering {
            Some(rendering) if place.source.is_rendered => rendering,
            _ => return place.into_previous(),
        };
        let mut shown = lock(&self.shown);
        let scrubbed = shown
            .entry(Arc::as_ptr(&place.source).addr())
            .or_insert_with(|| {
                Arc::new(
                    place
                        .source
                        .with_text(rendering.secrets.scrub(&place.source.text)),
                )
            });
        scrubbed.at(place.span).into_previous()
    }
}

impl Previous {
    /// The index of the previous set that this one continues, if the change reaches it.
    pub fn own(&self) -> Option<usize> {
        if let SetChange::Changed(own) = self.change {
            Some(own)
        } else {
            None
        }
    }

    /// Whether the set's objects can be compared with what was there.
    pub fn is_comparable(&self) -> bool {
        matches!(self.change, SetChange::Added | SetChange::Changed(_))
    }

    /// The manifests that the object had in this very set.
    pub fn own_copies(&self, key: Key) -> impl DoubleEndedIterator<Item = &Created> + use<'_> {
        self.state
            .copies(key)
            .iter()
            .filter(|created| Some(created.set) == self.own())
    }
}
