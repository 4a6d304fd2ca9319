//! What is known of each kind: from Kubernetes, from CRDs, from the platform, and from the bundled
//! catalog.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Provider, ProviderOrigin};
use crate::kube::cluster::{Scope, catalog, kubernetes, openshift};
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::Object;
use crate::kube::needs::{AppliedObject, Key};
use crate::kube::target::Platform;
use crate::order::plan::Plan;
use crate::set::Set;
use crate::set::graph::GraphPosition;

/// An object is tried against each copy of its CRD in other sets, and every overlay may bring one.
const MAX_SCHEMAS: usize = 4;

pub struct Kinds<'a> {
    platform: Platform,
    position: &'a GraphPosition,
    /// By group and kind. The set's CRDs come first, in plan order, and then the cluster's for the
    /// groups that it uses.
    crds: FxHashMap<(&'a str, &'a str), Vec<Provider<'a>>>,
    /// The CRDs that give a kind's schema but do not provide the kind: vendored ones, and those of
    /// other sets.
    schema_only_crds: FxHashMap<(&'a str, &'a str), Vec<&'a Object>>,
    /// The groups that an APIService delegates to an aggregated API server.
    aggregated: FxHashSet<&'a str>,
}

impl<'a> Kinds<'a> {
    pub fn new(set: &'a Set, plan: &'a Plan<'a>) -> Self {
        let mut kinds = Self {
            platform: set.target.platform,
            position: &set.position,
            crds: FxHashMap::default(),
            schema_only_crds: FxHashMap::default(),
            aggregated: FxHashSet::default(),
        };

        for (object, origin) in ProviderOrigin::of_all(plan) {
            if object.is_crd() {
                let span = object.spec()["names"]
                    .get("kind")
                    .map_or(object.name_span(), |kind| kind.span);
                kinds
                    .crds
                    .entry(object.defined_kind())
                    .or_default()
                    .push(Provider {
                        object,
                        origin,
                        span,
                        is_generator: false,
                    });
            } else if object.is(kind::API_SERVICE) && object.spec().get("service").is_some() {
                kinds.aggregated.insert(object.spec()["group"].text());
            }
        }
        for crd in set
            .vendored
            .iter()
            .flat_map(|file| &file.objects)
            .filter(|object| object.is_crd())
        {
            kinds
                .schema_only_crds
                .entry(crd.defined_kind())
                .or_default()
                .push(crd);
        }
        kinds.add_outside(plan);
        kinds
    }

    /// Adds what the rest of the graph says of the custom kinds that the set uses.
    fn add_outside(&mut self, plan: &Plan<'a>) {
        let custom = plan
            .members
            .iter()
            .map(|member| member.object)
            .filter(|object| object.built_in_versions.is_empty());
        let used: FxHashSet<GroupKind> = custom.map(Object::group_kind).collect();
        if used.is_empty() {
            return;
        }
        let groups: FxHashSet<&str> = used.iter().map(|kind| kind.group).collect();
        for crd in groups
            .into_iter()
            .flat_map(|group| self.position.earlier_crds(Some(group)))
        {
            self.crds
                .entry(crd.object.defined_kind())
                .or_default()
                .push(Provider::earlier(crd));
        }
        for kind in used {
            let copies = self
                .position
                .other_crds(kind)
                .take(MAX_SCHEMAS)
                .map(|crd| &*crd.object);
            self.schema_only_crds
                .entry((kind.group, kind.kind))
                .or_default()
                .extend(copies);
        }
        let services = self
            .position
            .earlier_of_kind(kind::API_SERVICE)
            .map(|provision| provision.object.spec());
        self.aggregated.extend(
            services
                .filter(|spec| spec.get("service").is_some())
                .map(|spec| spec["group"].text()),
        );
    }

    pub fn crds(&self, group: &'a str, kind: &'a str) -> &[Provider<'a>] {
        self.crds.get(&(group, kind)).map_or(&[], Vec::as_slice)
    }

    /// The group and kind of every CRD.
    pub fn custom(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.crds.keys().copied().chain(
            self.position
                .earlier_crds(None)
                .map(|crd| crd.object.defined_kind()),
        )
    }

    /// There may be several, since a CRD can have a variant for each feature set.
    pub fn schema_only_crds(&self, group: &'a str, kind: &'a str) -> &[&'a Object] {
        self.schema_only_crds
            .get(&(group, kind))
            .map_or(&[], Vec::as_slice)
    }

    pub fn of_platform(
        &self,
        group: &'a str,
        kind: &'a str,
    ) -> Option<&'a openshift::OpenShiftKind> {
        if self.platform == Platform::OpenShift {
            openshift::kind(group, kind)
        } else {
            None
        }
    }

    pub fn is_aggregated(&self, group: &str) -> bool {
        self.aggregated.contains(group)
    }

    /// The kind need not be one that the set uses: a policy in the cluster may take its parameters
    /// from any.
    pub fn any_crd(&self, group: &'a str, kind: &'a str) -> Option<&'a Object> {
        let known = self.crds(group, kind).first().map(|crd| crd.object);
        known
            .or(self.schema_only_crds(group, kind).first().copied())
            .or_else(|| self.earlier_crd(group, kind))
    }

    fn earlier_crd(&self, group: &str, kind: &str) -> Option<&'a Object> {
        let mut of_group = self
            .position
            .earlier_crds(Some(group))
            .map(|crd| &*crd.object);
        of_group.find(|crd| crd.defined_kind() == (group, kind))
    }

    pub fn scope(&self, group: &'a str, kind: &'a str) -> Option<Scope> {
        if let Some(api) = kubernetes::versions(group, kind).first() {
            return api.scope;
        }
        let declared = self
            .any_crd(group, kind)
            .and_then(|crd| Scope::named(crd.spec()["scope"].text()));
        declared
            .or_else(|| self.of_platform(group, kind)?.scope)
            .or_else(|| catalog::kind(group, kind)?.scope)
    }

    pub fn scope_of(&self, object: &'a Object) -> Option<Scope> {
        object
            .built_in_versions
            .first()
            .map_or_else(|| self.scope(&object.group, &object.kind), |api| api.scope)
    }

    /// The resource name, as RBAC and webhook rules write it.
    pub fn plural(&self, group: &'a str, kind: &'a str) -> Option<&'a str> {
        (kubernetes::versions(group, kind)
            .first()
            .map(|api| api.plural))
        .or_else(|| self.any_crd(group, kind)?.spec()["names"]["plural"].as_str())
        .or_else(|| Some(self.of_platform(group, kind)?.plural))
        .or_else(|| catalog::kind(group, kind)?.plural)
    }

    /// The key without its namespace, if its kind has none.
    pub fn scoped(&self, key: Key<'a>) -> Key<'a> {
        if self.scope(key.group, key.kind) == Some(Scope::Cluster) {
            Key {
                namespace: "",
                ..key
            }
        } else {
            key
        }
    }

    pub fn as_applied(&self, object: &'a Object, default_namespace: &'a str) -> AppliedObject<'a> {
        let namespace = match self.scope_of(object) {
            Some(Scope::Cluster) => "",
            Some(Scope::Namespaced) if object.namespace.is_empty() => default_namespace,
            _ => &object.namespace,
        };
        AppliedObject { object, namespace }
    }
}

/// The versions that a CRD serves.
pub fn crd_versions(crd: &Object) -> impl Iterator<Item = &str> {
    let listed = crd.spec()["versions"].items();
    // A v1beta1 CRD may name a single version instead.
    let single = if listed.is_empty() {
        crd.spec()["version"].as_str()
    } else {
        None
    };
    listed
        .iter()
        .filter(|version| version["served"].as_bool() != Some(false))
        .map(|version| version["name"].text())
        .chain(single)
}
