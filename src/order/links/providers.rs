//! The index of everything in the set that provides an object.

use std::sync::OnceLock;

use indexmap::IndexMap;
use indexmap::map::Entry;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Kinds;
use crate::base::source::{Location, Span};
use crate::kube::kind::GroupKind;
use crate::kube::manifest::Object;
use crate::kube::needs::{AppliedObject, Key};
use crate::order::plan::{MemberId, Plan};
use crate::set::Set;
use crate::set::graph::{Manner, Provision};

#[derive(Clone, Copy, Debug)]
pub struct Provider<'a> {
    pub object: &'a Object,
    pub origin: Origin,
    /// The value that names what it provides.
    pub span: Span,
    /// Whether a controller generates the provided object from this one, as a Secret from a Certificate.
    pub is_generator: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Member(MemberId),
    /// It is in the cluster before the set starts: from `existing`, or from an earlier set.
    Earlier,
    /// The applier leaves it out, which has been reported.
    Dropped,
}

impl Origin {
    /// Every object of the set that provides anything.
    pub(super) fn of_all<'a>(plan: &'a Plan<'a>) -> impl Iterator<Item = (&'a Object, Origin)> {
        (plan.created().map(|(id, object)| (object, Origin::Member(id))))
            .chain(plan.dropped.iter().map(|object| (*object, Origin::Dropped)))
    }
}

impl<'a> Provider<'a> {
    pub(super) fn earlier(provision: &'a Provision) -> Self {
        let is_generator = provision.manner != Manner::Itself;
        Self { object: &provision.object, origin: Origin::Earlier, span: provision.span, is_generator }
    }

    pub fn member(&self) -> Option<MemberId> {
        match self.origin {
            Origin::Member(id) => Some(id),
            Origin::Earlier | Origin::Dropped => None,
        }
    }

    pub fn location(&self) -> Location {
        self.object.at(self.span)
    }
}

pub(super) struct Providers<'a> {
    /// The first provider of each key. Most keys have no other.
    by_key: IndexMap<Key<'a>, Provider<'a>, FxBuildHasher>,
    /// The further ones, by the key's index in `by_key`.
    others: FxHashMap<usize, Vec<Provider<'a>>>,
    /// For each member, whether something before it has its key.
    pub is_repeat: Vec<bool>,
    /// Needed only when something is missing, so it is built on first use.
    by_kind: OnceLock<FxHashMap<Box<str>, OfKind>>,
}

/// Indices into `by_key`.
#[derive(Default)]
struct OfKind {
    unsorted: Vec<usize>,
    sorted: OnceLock<Vec<usize>>,
}

impl<'a> Providers<'a> {
    pub fn new(set: &'a Set, plan: &'a Plan<'a>, kinds: &Kinds<'a>, namespaces: &[&'a str]) -> Self {
        let members = plan.members.len();
        let mut providers = Self {
            by_key: IndexMap::with_capacity_and_hasher(members, FxBuildHasher),
            others: FxHashMap::default(),
            is_repeat: vec![false; members],
            by_kind: OnceLock::new(),
        };
        for (object, origin) in Origin::of_all(plan) {
            let applied = match origin {
                Origin::Member(id) => AppliedObject { object, namespace: namespaces[id] },
                Origin::Earlier | Origin::Dropped => kinds.as_applied(object, ""),
            };
            if !object.name.is_empty() {
                providers
                    .add(applied.key(), Provider { object, origin, span: object.name_span(), is_generator: false });
            }
            for generated in applied.generates(&set.declarations) {
                providers.add(
                    kinds.scoped(generated.key),
                    Provider { object, origin, span: generated.span, is_generator: true },
                );
            }
        }
        providers
    }

    fn add(&mut self, key: Key<'a>, provider: Provider<'a>) {
        match self.by_key.entry(key) {
            Entry::Occupied(known) => {
                self.others.entry(known.index()).or_default().push(provider);
                provider.member().into_iter().for_each(|member| self.is_repeat[member] = true);
            }
            Entry::Vacant(place) => _ = place.insert(provider),
        }
    }

    pub fn of(&self, key: Key<'a>) -> impl Iterator<Item = &Provider<'a>> + Clone {
        let found = self.by_key.get_full(&key);
        let others = found.and_then(|(index, ..)| self.others.get(&index));
        found.map(|(.., first)| first).into_iter().chain(others.into_iter().flatten())
    }

    /// The keys of one kind, by name, starting at the name `from`.
    pub fn of_kind(
        &self,
        GroupKind { group, kind }: GroupKind<'a>,
        from: &str,
    ) -> impl Iterator<Item = Key<'a>> + Clone + use<'a, '_> {
        let rank = |&index: &usize| {
            let key = self.by_key.keys()[index];
            (key.group, key.name, key.namespace)
        };
        let sort = |indices: &[usize]| {
            let mut sorted = indices.to_vec();
            sorted.sort_unstable_by_key(rank);
            sorted
        };
        let of_kind = self.by_kind.get_or_init(|| self.group_by_kind()).get(kind);
        let sorted = of_kind.map_or(&[][..], |of_kind| of_kind.sorted.get_or_init(|| sort(&of_kind.unsorted)));
        let start = sorted.partition_point(|index| rank(index) < (group, from, ""));
        sorted[start..].iter().map(|&index| self.by_key.keys()[index]).take_while(move |key| key.group == group)
    }

    fn group_by_kind(&self) -> FxHashMap<Box<str>, OfKind> {
        let mut by_kind: FxHashMap<&str, OfKind> = FxHashMap::default();
        self.by_key
            .keys()
            .enumerate()
            .for_each(|(index, key)| by_kind.entry(key.kind).or_default().unsorted.push(index));
        by_kind.into_iter().map(|(kind, indices)| (kind.into(), indices)).collect()
    }
}
