//! The index of everything in the set that provides an object.

use std::hash::BuildHasher;
use std::sync::OnceLock;

use indexmap::IndexMap;
use indexmap::map::RawEntryApiV1;
use indexmap::map::raw_entry_v1::RawEntryMut;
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
    pub origin: ProviderOrigin,
    /// The value that names what it provides.
    pub span: Span,
    /// Whether a controller generates the provided object from this one, as a Secret from a
    /// Certificate.
    pub is_generator: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProviderOrigin {
    Member(MemberId),
    /// It is in the cluster before the set starts: from `existing`, or from an earlier set.
    Earlier,
    /// The applier leaves it out, which has been reported.
    Dropped,
}

impl ProviderOrigin {
    /// Every object of the set that provides anything.
    pub(super) fn of_all<'a>(
        plan: &'a Plan<'a>,
    ) -> impl Iterator<Item = (&'a Object, ProviderOrigin)> {
        (plan
            .created()
            .map(|(id, object)| (object, ProviderOrigin::Member(id))))
        .chain(
            plan.dropped
                .iter()
                .map(|object| (*object, ProviderOrigin::Dropped)),
        )
    }
}

impl<'a> Provider<'a> {
    pub(super) fn earlier(provision: &'a Provision) -> Self {
        let is_generator = provision.manner != Manner::Itself;
        Self {
            object: &provision.object,
            origin: ProviderOrigin::Earlier,
            span: provision.span,
            is_generator,
        }
    }

    pub fn member(&self) -> Option<MemberId> {
        match self.origin {
            ProviderOrigin::Member(id) => Some(id),
            ProviderOrigin::Earlier | ProviderOrigin::Dropped => None,
        }
    }

    pub fn location(&self) -> Location {
        self.object.at(self.span)
    }
}

pub(super) struct Providers<'a> {
    plan: &'a Plan<'a>,
    /// For each member, the namespace where it ends up.
    pub namespaces: Vec<&'a str>,
    /// The first provider of each key, under the hash of that key. Most keys have no other.
    by_key: IndexMap<StoredProvider<'a>, (), FxBuildHasher>,
    /// The further providers of a key, by the key's index in `by_key`.
    others: FxHashMap<usize, Vec<StoredProvider<'a>>>,
    /// For each member, whether something before it has its key.
    pub is_repeat: Vec<bool>,
    /// Needed only when something is missing, so it is built on first use.
    by_kind: OnceLock<FxHashMap<Box<str>, OfKind>>,
}

/// A key with a provider of it. Nearly all are a member under its own name, and the plan knows the
/// rest of those.
enum StoredProvider<'a> {
    Member(MemberId),
    Other(Box<(Key<'a>, Provider<'a>)>),
}

/// Indices into `by_key`.
#[derive(Default)]
struct OfKind {
    unsorted: Vec<usize>,
    sorted: OnceLock<Vec<usize>>,
}

impl<'a> Providers<'a> {
    pub fn new(
        set: &'a Set,
        plan: &'a Plan<'a>,
        kinds: &Kinds<'a>,
        namespaces: Vec<&'a str>,
    ) -> Self {
        let members = plan.members.len();
        let mut providers = Self {
            plan,
            namespaces,
            by_key: IndexMap::with_capacity_and_hasher(members, FxBuildHasher),
            others: FxHashMap::default(),
            is_repeat: vec![false; members],
            by_kind: OnceLock::new(),
        };
        for (object, origin) in ProviderOrigin::of_all(plan) {
            let (applied, itself) = match origin {
                ProviderOrigin::Member(id) => (providers.applied(id), StoredProvider::Member(id)),
                ProviderOrigin::Earlier | ProviderOrigin::Dropped => {
                    let applied = kinds.as_applied(object, "");
                    let provider = Provider {
                        object,
                        origin,
                        span: object.name_span(),
                        is_generator: false,
                    };
                    (
                        applied,
                        StoredProvider::Other(Box::new((applied.key(), provider))),
                    )
                }
            };
            if !object.name.is_empty() {
                providers.add(itself);
            }
            for generated in applied.generates(&set.declarations) {
                let provider = Provider {
                    object,
                    origin,
                    span: generated.span,
                    is_generator: true,
                };
                providers.add(StoredProvider::Other(Box::new((
                    kinds.scoped(generated.key),
                    provider,
                ))));
            }
        }
        providers
    }

    pub fn applied(&self, member: MemberId) -> AppliedObject<'a> {
        AppliedObject {
            object: self.plan.object(member),
            namespace: self.namespaces[member],
        }
    }

    fn key(&self, stored: &StoredProvider<'a>) -> Key<'a> {
        match stored {
            StoredProvider::Member(id) => self.applied(*id).key(),
            StoredProvider::Other(other) => other.0,
        }
    }

    fn provider(&self, stored: &StoredProvider<'a>) -> Provider<'a> {
        match *stored {
            StoredProvider::Member(id) => {
                let object = self.plan.object(id);
                Provider {
                    object,
                    origin: ProviderOrigin::Member(id),
                    span: object.name_span(),
                    is_generator: false,
                }
            }
            StoredProvider::Other(ref other) => other.1,
        }
    }

    fn first(&self, index: usize) -> &StoredProvider<'a> {
        self.by_key
            .as_slice()
            .get_index(index)
            .expect("the index is one of `by_key`")
            .0
    }

    fn key_at(&self, index: usize) -> Key<'a> {
        self.key(self.first(index))
    }

    fn index_of(&self, key: Key<'a>) -> Option<usize> {
        self.by_key
            .raw_entry_v1()
            .index_from_hash(FxBuildHasher.hash_one(key), |stored| {
                self.key(stored) == key
            })
    }

    fn add(&mut self, stored: StoredProvider<'a>) {
        let key = self.key(&stored);
        let hash = FxBuildHasher.hash_one(key);
        if let Some(index) = self.index_of(key) {
            if let Some(member) = self.provider(&stored).member() {
                self.is_repeat[member] = true;
            }
            self.others.entry(index).or_default().push(stored);
        } else if let RawEntryMut::Vacant(place) =
            self.by_key.raw_entry_mut_v1().from_hash(hash, |_| false)
        {
            // The key is new, so there was nothing to compare it with.
            place.insert_hashed_nocheck(hash, stored, ());
        }
    }

    pub fn of(&self, key: Key<'a>) -> impl Iterator<Item = Provider<'a>> + Clone {
        let index = self.index_of(key);
        let first = index.map(|index| self.first(index));
        let others = index.and_then(|index| self.others.get(&index));
        first
            .into_iter()
            .chain(others.into_iter().flatten())
            .map(|stored| self.provider(stored))
    }

    /// The keys of one kind, by name, starting at the name `from`.
    pub fn of_kind(
        &self,
        GroupKind { group, kind }: GroupKind<'a>,
        from: &str,
    ) -> impl Iterator<Item = Key<'a>> + Clone + use<'a, '_> {
        let of_kind = self.by_kind.get_or_init(|| self.group_by_kind()).get(kind);
        let sorted = of_kind.map_or(&[][..], |of_kind| {
            of_kind
                .sorted
                .get_or_init(|| self.sorted(&of_kind.unsorted))
        });
        let start = sorted.partition_point(|&index| self.rank(index) < (group, from, ""));
        sorted[start..]
            .iter()
            .map(|&index| self.key_at(index))
            .take_while(move |key| key.group == group)
    }

    /// The keys of one kind are sorted by group, then by name, then by namespace.
    fn rank(&self, index: usize) -> (&'a str, &'a str, &'a str) {
        let key = self.key_at(index);
        (key.group, key.name, key.namespace)
    }

    fn sorted(&self, indices: &[usize]) -> Vec<usize> {
        let mut sorted = indices.to_vec();
        sorted.sort_unstable_by_key(|&index| self.rank(index));
        sorted
    }

    fn group_by_kind(&self) -> FxHashMap<Box<str>, OfKind> {
        let mut by_kind: FxHashMap<&str, OfKind> = FxHashMap::default();
        for index in 0..self.by_key.len() {
            by_kind
                .entry(self.key_at(index).kind)
                .or_default()
                .unsorted
                .push(index);
        }
        by_kind
            .into_iter()
            .map(|(kind, indices)| (kind.into(), indices))
            .collect()
    }
}
