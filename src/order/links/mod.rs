//! Links every need of every object to its provider, and says whether the plan gets that there in
//! time.

mod by_kind;
mod in_cluster;
mod kinds;
mod link;
mod providers;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use kinds::{Kinds, crd_versions};
pub use link::{Link, Outside, Resolution};
pub use providers::{Provider, ProviderOrigin};

use crate::base::source::Span;
use crate::kube::cluster::Scope;
use crate::kube::kind::GroupKind;
use crate::kube::manifest::Object;
use crate::kube::needs::{self, AppliedObject, Key};
use crate::order::applier;
use crate::order::plan::{DefaultNamespace, MemberId, Plan, Updating, Withheld};
use crate::owners::STAND_IN;
use crate::set::Set;
use crate::set::graph::{Manner, Provision};
use by_kind::MembersByKind;
use providers::Providers;

pub struct Model<'a> {
    pub set: &'a Set,
    pub plan: &'a Plan<'a>,
    pub kinds: Kinds<'a>,
    /// The links that are not [settled](Link::is_settled). The others would be a tenth of a large
    /// run's memory, and few rules ask for them, so they are recreated each time.
    unsettled: Vec<Link<'a>>,
    providers: Providers<'a>,
    by_kind: MembersByKind<'a>,
    /// The text of each document that could not be read.
    broken: Vec<&'a str>,
    /// For each member, whether it meets a need.
    is_used: Vec<bool>,
}

impl<'a> Model<'a> {
    pub fn new(set: &'a Set, plan: &'a Plan<'a>) -> Self {
        let kinds = Kinds::new(set, plan);
        let default = match plan.behaviour.default_namespace {
            DefaultNamespace::Named(name) => name,
            DefaultNamespace::Unknown | DefaultNamespace::None => "",
        };
        let namespaces: Vec<&str> = plan
            .members
            .par_iter()
            .map(|member| kinds.as_applied(member.object, default).namespace)
            .collect();
        let (providers, (by_kind, broken)) = rayon::join(
            || Providers::new(set, plan, &kinds, namespaces),
            || (MembersByKind::new(plan), unread_texts(plan)),
        );
        let mut model = Self {
            set,
            plan,
            kinds,
            unsettled: Vec::new(),
            providers,
            by_kind,
            broken,
            is_used: Vec::new(),
        };
        let is_used: Vec<_> = plan
            .members
            .iter()
            .map(|_| AtomicBool::new(false))
            .collect();
        let links = (0..plan.members.len())
            .into_par_iter()
            .flat_map_iter(|member| model.links_of(member));
        let links = links.inspect(|link| {
            if let Some((id, _)) = link.member() {
                is_used[id].store(true, Relaxed);
            }
        });
        model.unsettled = links.filter(|link| !link.is_settled()).collect();
        model.is_used = is_used.into_iter().map(AtomicBool::into_inner).collect();
        model
    }

    /// True if the member, or another copy of it, meets a need.
    pub fn is_used(&self, member: MemberId) -> bool {
        self.is_used[member] || self.is_needed(self.key(member))
    }

    /// Whether the set provides the object to one of its members.
    pub fn is_needed(&self, key: Key<'a>) -> bool {
        self.providers
            .of(key)
            .take(link::MAX_VARIANTS)
            .filter_map(|provider| provider.member())
            .any(|provider| self.is_used[provider])
    }

    pub fn object(&self, member: MemberId) -> &'a Object {
        self.plan.object(member)
    }

    /// The members of one kind that are created, as opposed to deleted.
    pub fn of_kind(
        &self,
        kind: GroupKind,
    ) -> impl Iterator<Item = (MemberId, &'a Object)> + use<'a> {
        self.of_kinds(|other| other == kind)
    }

    /// The created members of several kinds, in the order of the plan's members.
    pub fn of_kinds(
        &self,
        is_wanted: impl Fn(GroupKind) -> bool,
    ) -> std::vec::IntoIter<(MemberId, &'a Object)> {
        let members = self.by_kind.select(is_wanted).into_iter();
        members
            .map(|member| (member, self.object(member)))
            .collect::<Vec<_>>()
            .into_iter()
    }

    /// The members that are Pods, or make them.
    pub fn workloads(&self) -> impl Iterator<Item = (MemberId, &'a Object)> + use<'a> {
        self.of_kinds(needs::is_workload)
    }

    /// The namespace that the member ends up in. Empty if it is cluster-scoped, or its namespace is
    /// not known.
    pub fn namespace(&self, member: MemberId) -> &'a str {
        self.providers.namespaces[member]
    }

    pub fn key(&self, member: MemberId) -> Key<'a> {
        self.applied(member).key()
    }

    pub fn applied(&self, member: MemberId) -> AppliedObject<'a> {
        self.providers.applied(member)
    }

    pub fn scope(&self, member: MemberId) -> Option<Scope> {
        self.kinds.scope_of(self.object(member))
    }

    /// All links, in the order of their consumers.
    pub fn links(&self) -> impl Iterator<Item = Link<'a>> {
        (0..self.plan.members.len()).flat_map(|member| self.links_of(member))
    }

    /// The links that are not [settled](Link::is_settled). In a sound set there are few.
    pub fn unsettled_links(&self) -> impl Iterator<Item = &Link<'a>> {
        self.unsettled.iter()
    }

    /// Every manifest that is the object, or that a controller generates it from: in the set,
    /// dropped from it, or in the cluster by then.
    pub fn providers(&self, key: Key<'a>) -> impl Iterator<Item = Provider<'a>> + Clone {
        self.providers
            .of(key)
            .chain(self.set.position.earlier(key).map(Provider::earlier))
    }

    /// The manifests of one kind that are in the cluster before the set starts.
    pub fn earlier(&self, kind: GroupKind) -> impl Iterator<Item = &'a Object> + use<'a> {
        let provisions = self.set.position.earlier_of_kind(kind);
        provisions
            .filter(|provision| provision.manner == Manner::Itself)
            .map(|provision| &*provision.object)
    }

    /// The manifests of one kind in the set, in the cluster by then, and in every other set of that
    /// cluster.
    pub fn anywhere(&self, kind: GroupKind<'a>) -> impl Iterator<Item = AppliedObject<'a>> {
        let position = &self.set.position;
        self.own_and_outside(
            kind,
            position.earlier_of_kind(kind),
            position.others_of_kind(kind),
        )
    }

    /// As [`Model::anywhere`], for one namespace. It takes no longer for all that the others hold.
    pub fn anywhere_in(
        &self,
        kind: GroupKind<'a>,
        namespace: &'a str,
    ) -> impl Iterator<Item = AppliedObject<'a>> {
        let position = &self.set.position;
        self.own_and_outside(
            kind,
            position.earlier_in_namespace(kind, namespace),
            position.others_in_namespace(kind, namespace),
        )
        .filter(move |found| found.namespace == namespace)
    }

    fn own_and_outside(
        &self,
        kind: GroupKind<'a>,
        earlier: impl Iterator<Item = &'a Provision>,
        others: impl Iterator<Item = &'a Provision>,
    ) -> impl Iterator<Item = AppliedObject<'a>> {
        let own = self
            .providers
            .of_kind(kind, "")
            .flat_map(|key| self.members_named(key))
            .map(|id| self.applied(id));
        let outside = earlier
            .filter(|found| self.set.position.is_existing(found))
            .chain(others)
            .filter(|found| found.manner == Manner::Itself);
        own.chain(outside.map(|found| AppliedObject {
            object: &found.object,
            namespace: found.key().namespace,
        }))
    }

    /// The key of everything provided that is of this kind.
    pub fn provided(&self, kind: GroupKind<'a>) -> impl Iterator<Item = Key<'a>> + Clone {
        self.providers
            .of_kind(kind, "")
            .chain(self.set.position.earlier_of_kind(kind).map(Provision::key))
    }

    /// The keys of one kind that this set provides, and that earlier sets provide in the namespaces
    /// that it applies to.
    pub fn provided_nearby(&self, kind: GroupKind<'a>) -> impl Iterator<Item = Key<'a>> {
        let position = &self.set.position;
        let mut seen = FxHashSet::default();
        // Most sets follow none that has the kind, and are spared a search for each namespace.
        let searched = if position.earlier_of_kind(kind).next().is_some() {
            &self.providers.namespaces[..]
        } else {
            &[]
        };
        let namespaces = searched.iter().filter(move |name| seen.insert(**name));
        let earlier =
            namespaces.flat_map(move |namespace| position.earlier_in_namespace(kind, namespace));
        self.providers
            .of_kind(kind, "")
            .chain(earlier.map(Provision::key))
    }

    /// The provided objects with the same kind and name, in any namespace.
    pub fn namesakes(&self, key: Key<'a>) -> impl Iterator<Item = Key<'a>> {
        let own = self
            .providers
            .of_kind(key.group_kind(), key.name)
            .take_while(move |other| other.name == key.name);
        own.chain(self.set.position.earlier_namesakes(key).map(Provision::key))
    }

    /// The members that are a manifest of the object itself.
    pub fn members_named(&self, key: Key<'a>) -> impl Iterator<Item = MemberId> {
        self.providers
            .of(key)
            .filter(|provider| !provider.is_generator)
            .filter_map(|provider| provider.member())
    }

    /// The manifest of an object, from the set or else from the cluster.
    pub fn manifest(&self, key: Key<'a>) -> Option<&'a Object> {
        self.providers(key)
            .find(|provider| !provider.is_generator)
            .map(|provider| provider.object)
    }

    /// The manifests of an object in the set and in the cluster, or failing that in other sets. Any
    /// of them may be the one that the cluster gets. Empty if a controller generates one of the
    /// copies.
    pub fn manifests(&self, key: Key<'a>) -> Vec<AppliedObject<'a>> {
        let mut manifests = Vec::new();
        for copy in self.providers(key).take(link::MAX_VARIANTS) {
            if copy.is_generator {
                return Vec::new();
            }
            manifests.push(AppliedObject {
                object: copy.object,
                namespace: key.namespace,
            });
        }
        if !manifests.is_empty() {
            return manifests;
        }
        for copy in self.set.position.other_copies(key).take(link::MAX_VARIANTS) {
            if copy.manner != Manner::Itself {
                return Vec::new();
            }
            manifests.push(AppliedObject {
                object: &copy.object,
                namespace: copy.key().namespace,
            });
        }
        manifests
    }

    /// The latest copy that is applied before `member`, since a later copy replaces an earlier one.
    fn copy_before(&self, key: Key<'a>, member: MemberId) -> Option<MemberId> {
        let install = self.plan.install();
        let copies = self
            .members_named(key)
            .take(link::MAX_VARIANTS)
            .filter(|&copy| self.plan.coexist(copy, member));
        copies
            .filter(|&copy| {
                copy < member && !install.precedes(member, copy) || install.precedes(copy, member)
            })
            .last()
    }

    /// The earlier member with the same identity, if there is one.
    pub fn earlier_copy(&self, member: MemberId) -> Option<MemberId> {
        if !self.providers.is_repeat[member] {
            return None;
        }
        self.copy_before(self.key(member), member)
            .filter(|&copy| copy < member)
    }

    /// The manifest of an object as it stands when `member` is applied.
    pub fn manifest_at(&self, key: Key<'a>, member: MemberId) -> Option<&'a Object> {
        if let Some(copy) = self.copy_before(key, member) {
            return Some(self.object(copy));
        }
        let existing = self
            .providers(key)
            .find(|provider| provider.origin == ProviderOrigin::Earlier && !provider.is_generator);
        existing
            .map(|provider| provider.object)
            .or_else(|| self.manifest(key))
    }

    /// How the applier sends the member where the cluster has `old`. None if it sends no update.
    pub fn updating(&self, member: MemberId, old: &Object) -> Option<Updating> {
        applier::updating(self.set, self.plan, member, old)
    }

    /// Whether the change has the member deleted with its old release, and created for the new one.
    pub fn is_reinstalled(&self, member: MemberId) -> bool {
        applier::is_reinstalled(self.set, &self.plan.members[member])
    }

    pub fn withheld(&self, member: MemberId) -> Option<Withheld> {
        applier::withheld(self.set, &self.plan.members[member])
    }

    /// Whether the set creates the namespace. If so, nothing but the set puts objects there at
    /// first.
    pub fn creates_namespace(&self, name: &'a str) -> bool {
        let key = Key::of_namespace(name);
        self.providers(key)
            .any(|provider| provider.member().is_some())
            && !self.cluster_has(key)
    }

    /// Whether a part of the set that could not be read might provide `name`: a broken document, or
    /// a remote base that is out of reach.
    pub fn may_be_in_unread_part(&self, name: &str) -> bool {
        self.set.lacks_remotes() || self.is_in_broken_document(name)
    }

    pub fn is_in_broken_document(&self, name: &str) -> bool {
        self.broken.iter().any(|text| text.contains(name))
    }

    /// Whether the value is filled in or decrypted later, and so is not known here.
    pub fn is_unknown(&self, object: &Object, span: Span) -> bool {
        self.plan
            .behaviour
            .placeholder
            .is_some_and(|opening| object.source.slice(span).contains(opening))
            || object.source.slice(span).contains(STAND_IN)
            || self.set.placeholders.is_match(object.source.slice(span))
            || object
                .source
                .slice(span)
                .trim_start_matches(['"', '\''])
                .starts_with("ENC[")
    }

    /// Whether anything says what the cluster has. A project that ships manifests is installed in
    /// clusters that it knows nothing of.
    pub fn is_cluster_described(&self) -> bool {
        let set = self.set;
        set.cluster.is_some()
            || !set.owners.all().is_empty()
            || !set.existing.is_empty()
            || !set.existing_names.0.is_empty()
            || set.applier.is_installer()
            || self.plan.behaviour.is_platform_component
    }

    /// Whether the object is sent with fields that it does not show: a script fills in a line of it,
    /// or it is generated from a file that is not here.
    pub fn may_gain_fields(&self, object: &Object) -> bool {
        object.root["data"].entry(STAND_IN).is_some()
            || self
                .set
                .placeholders
                .fill_a_line_of(object.source.slice(object.document))
    }
}

/// The text of the plan's files that yields no objects.
fn unread_texts<'a>(plan: &Plan<'a>) -> Vec<&'a str> {
    plan.inputs
        .iter()
        .flat_map(|input| input.file.unread_text())
        .collect()
}
