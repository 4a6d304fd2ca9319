//! Finds the object that a member's manifest is applied over.

use crate::base::source::{Location, Span};
use crate::kube::keys::LAST_APPLIED;
use crate::kube::manifest::Object;
use crate::kube::needs::{Key, Requirement};
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::set::graph::{Manner, Provision};
use crate::set::previous::{Created, Previous, PreviousState};
use crate::yaml::{self, Node};

#[derive(Clone, Copy)]
pub struct Old<'a> {
    pub object: &'a Object,
    pub origin: OldOrigin<'a>,
}

#[derive(Clone, Copy)]
pub enum OldOrigin<'a> {
    /// The same set had it before the change.
    Previous(&'a PreviousState, &'a Created),
    /// Another set had it before the change, and has it no longer.
    Moved(&'a PreviousState, &'a Created),
    /// It is in `existing`, or in a snapshot.
    Existing,
    /// Another manifest of it is applied first, by this set or an earlier one.
    Duplicate,
    /// The same manifest, as an earlier pass or an earlier release applied it.
    Itself,
}

impl<'a> Old<'a> {
    /// What the cluster holds when the set starts: the previous state says it first, and `existing`
    /// second.
    pub fn all(model: &Model<'a>, member: MemberId) -> impl Iterator<Item = Self> + use<'a> {
        // A later copy in the set meets the earlier copy instead.
        let is_first = model.earlier_copy(member).is_none();
        let olds = if is_first {
            [Self::previous(model, member), Self::existing(model, member)]
        } else {
            [None, None]
        };
        olds.into_iter().flatten()
    }

    pub fn previous(model: &Model<'a>, member: MemberId) -> Option<Self> {
        let previous = model
            .set
            .previous
            .as_ref()
            .filter(|it| it.is_comparable())?;
        let key = model.key(member);
        let state = &*previous.state;
        if let Some(created) = own_copy(model, member, previous) {
            return Some(Self {
                object: &created.object,
                origin: OldOrigin::Previous(state, created),
            });
        }
        // While another set still has the object, this one is a copy for another cluster, as in a
        // new overlay.
        let [created] = state.copies(key) else {
            return None;
        };
        let has_moved = Some(created.set) != previous.own()
            && !created.is_hook
            && model.set.position.find(Requirement::Object(key)).is_none()
            && state.set(created.set).owner.is_some() == model.set.owner.is_some();
        if !has_moved {
            return None;
        }
        Some(Self {
            object: &created.object,
            origin: OldOrigin::Moved(state, created),
        })
    }

    pub fn existing(model: &Model<'a>, member: MemberId) -> Option<Self> {
        let provision = earlier(model, model.key(member))
            .find(|found| model.set.position.is_existing(found))?;
        Some(Self {
            object: &provision.object,
            origin: OldOrigin::Existing,
        })
    }

    pub fn in_earlier_set(model: &Model<'a>, member: MemberId) -> Option<Self> {
        let provision = earlier(model, model.key(member))
            .find(|found| !model.set.position.is_existing(found))?;
        Some(Self::duplicate(&provision.object))
    }

    pub fn duplicate(object: &'a Object) -> Self {
        Self {
            object,
            origin: OldOrigin::Duplicate,
        }
    }

    pub fn location(&self, span: Span) -> Location {
        match self.origin {
            OldOrigin::Previous(state, created) | OldOrigin::Moved(state, created) => {
                state.location(created, span)
            }
            OldOrigin::Existing | OldOrigin::Duplicate | OldOrigin::Itself => self.object.at(span),
        }
    }

    /// Masks, in a text that quotes the old object, the secrets that its renderer was given.
    pub fn scrub(&self, text: &str) -> String {
        let rendering = match self.origin {
            OldOrigin::Previous(state, old) | OldOrigin::Moved(state, old) => {
                state.set(old.set).rendering.as_ref()
            }
            OldOrigin::Existing | OldOrigin::Duplicate | OldOrigin::Itself => None,
        };
        rendering.map_or_else(
            || text.to_owned(),
            |rendering| rendering.secrets.scrub(text),
        )
    }

    /// Whether the old object is output of `kubectl get`, and so has all that the server and others
    /// have added.
    pub(super) fn is_dump(&self) -> bool {
        matches!(self.origin, OldOrigin::Existing) && self.object.metadata().get("uid").is_some()
    }

    /// Whether the old manifest may lack fields that the live object has, as a stub and a snapshot
    /// do.
    pub(super) fn may_be_partial(&self) -> bool {
        matches!(self.origin, OldOrigin::Existing) && !self.is_dump()
    }

    /// The manifest that was last applied, which tells the fields that an update removes. Where it
    /// is not known, these are the two extremes: one that had none of the fields, and one that had
    /// all.
    pub(super) fn last_applied(&self) -> Vec<Node> {
        let whole = self.object.root.clone();
        if !matches!(self.origin, OldOrigin::Existing) {
            return vec![whole];
        }
        let recorded =
            yaml::roots(self.object.annotations()[LAST_APPLIED].text()).find(Node::is_mapping);
        recorded.map_or_else(
            || vec![yaml::ABSENT.clone(), whole],
            |recorded| vec![recorded],
        )
    }
}

/// The manifest that the same set had for the member before the change.
fn own_copy<'a>(
    model: &Model<'a>,
    member: MemberId,
    previous: &'a Previous,
) -> Option<&'a Created> {
    let key = model.key(member);
    let file_name = model.object(member).source.path.file_name();
    // Several manifests of one object may be for different clusters, and then only the file pairs
    // them.
    let in_same_file = previous
        .own_copies(key)
        .rfind(|created| !created.is_hook && created.object.source.path.file_name() == file_name);
    if in_same_file.is_some() {
        return in_same_file;
    }
    let mut copies = previous.own_copies(key).filter(|created| !created.is_hook);
    let only = copies.next()?;
    let has_variants = copies.next().is_some() || model.members_named(key).nth(1).is_some();
    if has_variants { None } else { Some(only) }
}

fn earlier<'a>(model: &Model<'a>, key: Key<'a>) -> impl Iterator<Item = &'a Provision> + use<'a> {
    model
        .set
        .position
        .earlier(key)
        .filter(|provision| provision.manner == Manner::Itself)
}
