//! The index of everything that provides an object.

use std::collections::hash_map::Entry;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::Kinds;
use crate::manifest::Object;
use crate::needs::{Key, Placed};
use crate::plan::{MemberId, Plan};
use crate::set::Set;
use crate::source::{Location, Span};

#[derive(Clone, Copy, Debug)]
pub struct Provider<'a> {
    pub object: &'a Object,
    pub origin: Origin,
    /// The value that names what it provides.
    pub span: Span,
    /// Whether a controller makes the thing of this object, rather than the object being the thing.
    pub is_maker: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Member(MemberId),
    Existing,
    /// The applier leaves it out, which has been reported; or it is one of a neighbour's.
    Dropped,
}

impl Origin {
    /// Every object that provides anything.
    pub(super) fn of_all<'a>(set: &'a Set, plan: &'a Plan<'a>) -> impl Iterator<Item = (&'a Object, Origin)> {
        (plan.created().map(|(id, object)| (object, Origin::Member(id))))
            .chain(set.existing_objects().map(|object| (object, Origin::Existing)))
            .chain(plan.dropped.iter().map(|object| (*object, Origin::Dropped)))
            .chain(plan.neighbours.iter().flat_map(|unit| &unit.objects).map(|object| (*object, Origin::Dropped)))
    }
}

impl Provider<'_> {
    pub fn member(&self) -> Option<MemberId> {
        match self.origin {
            Origin::Member(id) => Some(id),
            Origin::Existing | Origin::Dropped => None,
        }
    }

    pub fn location(&self) -> Location {
        self.object.at(self.span)
    }
}

pub(super) struct Providers<'a> {
    /// Most keys have one provider, which is kept inline.
    by_key: FxHashMap<Key<'a>, (Provider<'a>, Vec<Provider<'a>>)>,
    keys: Vec<Key<'a>>,
    /// Indices into `keys`, by group, kind and name. Wanted only where something is missing.
    sorted: OnceLock<Vec<usize>>,
}

impl<'a> Providers<'a> {
    pub fn new(set: &'a Set, plan: &'a Plan<'a>, kinds: &Kinds<'a>, namespaces: &[&'a str]) -> Self {
        let by_key = FxHashMap::with_capacity_and_hasher(plan.members.len(), rustc_hash::FxBuildHasher);
        let mut providers = Self { by_key, keys: Vec::new(), sorted: OnceLock::new() };
        for (object, origin) in Origin::of_all(set, plan) {
            let placed = match origin {
                Origin::Member(id) => Placed { object, namespace: namespaces[id] },
                Origin::Existing | Origin::Dropped => kinds.place(object, ""),
            };
            if !object.name.is_empty() {
                providers.add(placed.key(), Provider { object, origin, span: object.name_span(), is_maker: false });
            }
            for made in placed.makes(&set.declarations) {
                providers.add(kinds.scoped(made.key), Provider { object, origin, span: made.span, is_maker: true });
            }
            // An object that the cluster has shows that its namespace is there too.
            if origin == Origin::Existing && !placed.namespace.is_empty() {
                let key = Key::of_namespace(placed.namespace);
                if !providers.of(key).any(|known| known.origin == Origin::Existing) {
                    providers.add(
                        key,
                        Provider { object, origin, span: object.metadata()["namespace"].span, is_maker: true },
                    );
                }
            }
        }
        providers
    }

    fn add(&mut self, key: Key<'a>, provider: Provider<'a>) {
        match self.by_key.entry(key) {
            Entry::Occupied(known) => known.into_mut().1.push(provider),
            Entry::Vacant(place) => {
                place.insert((provider, Vec::new()));
                self.keys.push(key);
            }
        }
    }

    pub fn of(&self, key: Key<'a>) -> impl Iterator<Item = &Provider<'a>> + Clone {
        self.by_key.get(&key).into_iter().flat_map(|(first, rest)| std::iter::once(first).chain(rest))
    }

    /// The keys of one kind, by name, starting at the name `from`.
    pub fn of_kind(
        &self,
        group: &'a str,
        kind: &'a str,
        from: &str,
    ) -> impl Iterator<Item = Key<'a>> + Clone + use<'a, '_> {
        let rank = |&index: &usize| {
            let key = self.keys[index];
            (key.kind, key.group, key.name, key.namespace)
        };
        let sorted = self.sorted.get_or_init(|| {
            let mut sorted: Vec<usize> = (0..self.keys.len()).collect();
            sorted.sort_unstable_by_key(rank);
            sorted
        });
        let start = sorted.partition_point(|index| rank(index) < (kind, group, from, ""));
        sorted[start..]
            .iter()
            .map(|&index| self.keys[index])
            .take_while(move |key| key.kind == kind && key.group == group)
    }
}
