//! Finds where each need is met.

use super::{Model, Provider, ProviderOrigin, crd_versions};
use crate::kube::cluster::openshift::{Arrival, Presence};
use crate::kube::kind::GroupKind;
use crate::kube::needs::{Key, Need, Requirement, When};
use crate::order::plan::{
    ClusterObstacle, ClusterVariant, Condition, MemberId, Order, Schedule, Timing,
};
use crate::set::graph::{Found, Relation, relation_to_component};

/// Only this many copies of one object are looked at, to keep linking linear. More are a mistake
/// that is reported anyway.
pub(super) const MAX_VARIANTS: usize = 64;

/// One need of one member, and where it is met.
pub struct Link<'a> {
    pub consumer: MemberId,
    pub need: Need<'a>,
    pub resolution: Resolution<'a>,
    /// Set when some clusters get the consumer without any provider.
    pub gap: Option<Box<ProviderGap<'a>>>,
}

pub enum Resolution<'a> {
    /// A member of the set provides it. If clusters with different profiles or feature sets get
    /// different copies, each uses the copy with the best timing, and this is the worst of those
    /// choices.
    Member {
        provider: Provider<'a>,
        id: MemberId,
        timing: Timing,
        /// The clusters in which the timing is that bad, where that is not all of them.
        only_for: Option<Box<str>>,
    },
    /// The cluster has it before the set starts. `existing`, or an earlier set, may hold its
    /// manifest.
    Cluster(Option<Provider<'a>>),
    /// Something outside the set provides it, and is not sure to be there before the set starts.
    Elsewhere(Relation, Outside<'a>),
    /// It was not found, but it may exist, or the reason for its absence is reported elsewhere.
    Unsure,
    Absent,
}

#[derive(Clone, Copy)]
pub enum Outside<'a> {
    Set(Found<'a>),
    /// Another part of the release that the set belongs to.
    Component(Presence),
}

/// Some clusters get a consumer, but none of its providers.
pub struct ProviderGap<'a> {
    pub provider: Provider<'a>,
    /// What keeps the providers out of those clusters.
    pub obstacles: Vec<ClusterObstacle<'a>>,
}

/// A member that could meet a need.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    provider: Provider<'a>,
    id: MemberId,
    timing: Timing,
}

impl<'a> Candidate<'a> {
    fn best(all: impl Iterator<Item = Self>) -> Option<Self> {
        all.min_by_key(|candidate| candidate.timing)
    }

    fn resolution(self, only_for: Option<String>) -> Resolution<'a> {
        Resolution::Member {
            provider: self.provider,
            id: self.id,
            timing: self.timing,
            only_for: only_for.map(Into::into),
        }
    }
}

impl Link<'_> {
    /// Whether the need is met in time in every cluster, by the set itself or by an object that is
    /// there already.
    pub fn is_settled(&self) -> bool {
        self.gap.is_none()
            && match self.resolution {
                Resolution::Member { timing, .. } => {
                    timing.install == Order::Met
                        && timing.upgrade.is_none_or(|order| order == Order::Met)
                }
                // For a kind, the rules still ask where its CRD is.
                Resolution::Cluster(_) => matches!(self.need.requirement, Requirement::Object(_)),
                Resolution::Elsewhere(..) | Resolution::Unsure | Resolution::Absent => false,
            }
    }

    /// The member that meets the need, and how well.
    pub fn member(&self) -> Option<(MemberId, Timing)> {
        match self.resolution {
            Resolution::Member { id, timing, .. } => Some((id, timing)),
            _ => None,
        }
    }
}

impl<'a> Model<'a> {
    /// A link for each of the member's needs.
    pub fn links_of(&self, consumer: MemberId) -> impl Iterator<Item = Link<'a>> {
        let applied = self.applied(consumer);
        let object = applied.object;
        let is_created = !self.plan.members[consumer].is_tombstone;
        let kind = if object.built_in_versions.is_empty() {
            let requirement = Requirement::Kind {
                group: &object.group,
                kind: &object.kind,
            };
            Some(Need {
                requirement,
                when: When::Lookup,
                span: object.kind_span(),
            })
        } else {
            None
        };
        let namespace = if is_created && !applied.namespace.is_empty() {
            let requirement = Requirement::Object(Key::of_namespace(applied.namespace));
            Some(Need {
                requirement,
                when: When::Request,
                span: object.namespace_span(),
            })
        } else {
            None
        };
        let references = if is_created {
            applied.references(&self.set.declarations)
        } else {
            Vec::new()
        };
        kind.into_iter()
            .chain(namespace)
            .chain(references)
            .map(move |need| self.resolve(consumer, need))
    }

    /// Who meets a need of `consumer`, and whether in time.
    pub fn resolve(&self, consumer: MemberId, mut need: Need<'a>) -> Link<'a> {
        let object = self.object(consumer);
        let (resolution, gap) = match need.requirement {
            Requirement::Kind { group, kind }
                if self.set.existing_names.has_crd(GroupKind::new(group, kind)) =>
            {
                (Resolution::Cluster(None), None)
            }
            Requirement::Kind { group, kind } => {
                let serving = self.kinds.crds(group, kind).iter().copied().filter(|crd| {
                    crd_versions(crd.object).any(|version| version == object.version)
                });
                let presence = self.platform_kind(group, kind, &object.version);
                self.choose(consumer, need, serving, presence, || {
                    self.may_serve_group(group)
                })
            }
            Requirement::Object(key) => {
                // A declared reference does not say whether its target has a namespace.
                let is_declared = need.when == When::Eventually
                    && (object.built_in_versions.is_empty() || !self.set.declarations.is_empty());
                let key = if is_declared {
                    self.kinds.scoped(key)
                } else {
                    key
                };
                need.requirement = Requirement::Object(key);
                if self.is_built_in(key) {
                    (Resolution::Cluster(None), None)
                } else {
                    self.choose(
                        consumer,
                        need,
                        self.providers(key),
                        self.platform_object(key),
                        || self.may_be_in_cluster(key),
                    )
                }
            }
        };
        let is_unknown =
            matches!(resolution, Resolution::Absent) && self.is_unknown(object, need.span);
        Link {
            consumer,
            need,
            resolution: if is_unknown {
                Resolution::Unsure
            } else {
                resolution
            },
            gap,
        }
    }

    fn choose(
        &self,
        consumer: MemberId,
        need: Need<'a>,
        providers: impl Iterator<Item = Provider<'a>> + Clone,
        platform: Option<Presence>,
        is_unsure: impl FnOnce() -> bool,
    ) -> (Resolution<'a>, Option<Box<ProviderGap<'a>>>) {
        let providers = providers.take(MAX_VARIANTS);
        if let Some(earlier) = providers
            .clone()
            .find(|provider| provider.origin == ProviderOrigin::Earlier)
        {
            return (Resolution::Cluster(Some(earlier)), None);
        }
        if platform.is_some() && !self.plan.behaviour.is_platform_component {
            return (Resolution::Cluster(None), None);
        }
        // The platform's tables also list the objects that this component adds, so its own
        // manifests take precedence.
        let is_preinstalled =
            platform.is_some_and(|presence| presence.arrives == Arrival::Bootstrap);
        let candidates = providers.clone().filter_map(|provider| {
            let id = provider.member()?;
            Some(Candidate {
                provider,
                id,
                timing: self.timing(id, consumer, need.when, is_preinstalled),
            })
        });
        match (
            Candidate::best(candidates.clone()),
            &self.plan.members[consumer].condition,
            platform,
        ) {
            (Some(best), None, _) => (best.resolution(None), None),
            (Some(best), Some(condition), _) => {
                let (resolution, obstacles) = self.in_each_variant(condition, &candidates);
                // What the bootstrap serves is there under every profile.
                let is_always_served = need.when == When::Lookup
                    && is_preinstalled
                    && platform.is_some_and(|it| it.capability.is_empty());
                let has_gap =
                    !obstacles.is_empty() && !has_dropped(providers.clone()) && !is_always_served;
                let gap = if has_gap {
                    Some(Box::new(ProviderGap {
                        provider: best.provider,
                        obstacles,
                    }))
                } else {
                    None
                };
                (resolution, gap)
            }
            (None, _, Some(presence)) if !self.should_bring(presence) => {
                let relation = relation_to_component(
                    presence.arrives,
                    self.plan.members[consumer].input.name(),
                );
                (
                    Resolution::Elsewhere(relation, Outside::Component(presence)),
                    None,
                )
            }
            (None, ..) if has_dropped(providers.clone()) || is_unsure() => {
                (Resolution::Unsure, None)
            }
            (None, ..) => (self.in_other_set(need.requirement), None),
        }
    }

    /// Whether this set is the part of the platform that should ship the object. If so, its
    /// manifest must be here, even though the bundled tables say that clusters have it.
    fn should_bring(&self, presence: Presence) -> bool {
        self.plan.components.contains(&presence.maker)
            || self.plan.is_whole_platform && matches!(presence.arrives, Arrival::RunLevel(_))
    }

    /// Whether what a link lacks is sure to be missing from the cluster too.
    pub fn is_proven_absent(&self, link: &Link<'a>) -> bool {
        let presence = self.presence(link.need.requirement);
        self.plan.is_whole_platform
            && !self.plan.members[link.consumer].is_tombstone
            && !presence.is_some_and(|presence| {
                presence.arrives == Arrival::Bootstrap || presence.maker.is_empty()
            })
    }

    /// Whether nothing but this set is known to bring what a link needs: not the cluster, its
    /// bootstrap, another set or another component.
    pub fn is_left_to_set(&self, link: &Link<'a>) -> bool {
        let requirement = link.need.requirement;
        !matches!(link.resolution, Resolution::Cluster(_))
            && self.presence(requirement).is_none_or(|presence| {
                presence.arrives != Arrival::Bootstrap && self.should_bring(presence)
            })
            && !matches!(self.in_other_set(requirement), Resolution::Elsewhere(..))
    }

    /// When and where the platform provides it, if it does.
    pub fn presence(&self, requirement: Requirement<'a>) -> Option<Presence> {
        match requirement {
            Requirement::Kind { group, kind } => {
                Some(self.kinds.of_platform(group, kind)?.presence)
            }
            Requirement::Object(key) => self.platform_object(key),
        }
    }

    fn in_other_set(&self, requirement: Requirement<'a>) -> Resolution<'a> {
        // A CRD of this set or an earlier one that lacks the version is the one that counts.
        let has_own_crd = matches!(requirement, Requirement::Kind { group, kind } if !self.kinds.crds(group, kind).is_empty());
        if has_own_crd {
            return Resolution::Absent;
        }
        let found = self.set.position.find(requirement);
        found.map_or(Resolution::Absent, |found| {
            Resolution::Elsewhere(found.relation, Outside::Set(found))
        })
    }

    /// Resolves a need in each cluster that meets `condition`. Returns the worst result, and the
    /// obstacles of the clusters that get no provider at all.
    fn in_each_variant(
        &self,
        condition: &'a Condition<'a>,
        candidates: &(impl Iterator<Item = Candidate<'a>> + Clone),
    ) -> (Resolution<'a>, Vec<ClusterObstacle<'a>>) {
        let variants = condition.variants();
        let mut choices = Vec::new();
        let mut obstacles = Vec::new();
        for variant in &variants {
            let present = candidates
                .clone()
                .filter(|candidate| self.obstacle(candidate.id, variant).is_none());
            if let Some(choice) = Candidate::best(present) {
                choices.push((*variant, choice));
                continue;
            }
            // A provider that has the right profile and still misses the cluster explains more than
            // one for another profile.
            let most_specific = candidates
                .clone()
                .filter_map(|candidate| self.obstacle(candidate.id, variant))
                .min_by_key(|obstacle| matches!(obstacle, ClusterObstacle::Profile(_)));
            if let Some(obstacle) = most_specific
                && !obstacles.contains(&obstacle)
            {
                obstacles.push(obstacle);
            }
        }
        let worst = choices
            .iter()
            .rev()
            .map(|&(_, choice)| choice)
            .max_by_key(|choice| choice.timing);
        let resolution = worst.map_or(Resolution::Unsure, |worst| {
            let affected = choices
                .iter()
                .filter(|(_, choice)| choice.timing == worst.timing)
                .map(|&(variant, _)| variant);
            worst.resolution(ClusterVariant::describe(
                &affected.collect::<Vec<_>>(),
                &variants,
            ))
        });
        (resolution, obstacles)
    }

    /// What keeps the member out of that cluster, if anything does.
    fn obstacle(
        &self,
        member: MemberId,
        variant: &ClusterVariant<'a>,
    ) -> Option<ClusterObstacle<'a>> {
        self.plan.members[member]
            .condition
            .as_ref()?
            .obstacle(variant)
    }

    pub fn timing(
        &self,
        provider: MemberId,
        consumer: MemberId,
        when: When,
        is_preinstalled: bool,
    ) -> Timing {
        let install = order(self.plan.install(), provider, consumer, when);
        let upgrade = self
            .plan
            .upgrade()
            .map(|schedule| order(schedule, provider, consumer, when));
        let is_preinstalled = is_preinstalled || self.plan.members[provider].is_preinstalled;
        Timing {
            install: if is_preinstalled { Order::Met } else { install },
            upgrade,
        }
    }
}

/// True if the applier leaves out one of the providers, which has been reported.
fn has_dropped<'a>(mut providers: impl Iterator<Item = Provider<'a>>) -> bool {
    providers.any(|provider| provider.origin == ProviderOrigin::Dropped)
}

/// True if the applier waits for `consumer` to be healthy before it gets to `provider`.
fn is_behind_wait(schedule: &Schedule, provider: MemberId, consumer: MemberId) -> bool {
    let Some(wait) = schedule.wait_for(consumer) else {
        return false;
    };
    // A wait that comes before its own workload is reported by itself.
    !wait.precedes(schedule.place(consumer)) && schedule.before_gate(provider, wait) == Order::Fails
}

fn order(schedule: &Schedule, provider: MemberId, consumer: MemberId, when: When) -> Order {
    let place = schedule.place(provider);
    let needed_at = schedule.place(consumer);
    match when {
        When::Lookup => schedule.before_lookup(provider, consumer),
        When::Request => schedule.before_request(provider, consumer),
        _ if place.precedes(needed_at) => Order::Met,
        When::Survival => Order::Races,
        When::PodAdmission | When::Start if is_behind_wait(schedule, provider, consumer) => {
            Order::Fails
        }
        When::PodAdmission
            if schedule.step(needed_at).stops_on_refused_pods && needed_at.precedes(place) =>
        {
            Order::Races
        }
        When::PodAdmission | When::Start
            if schedule.step(needed_at).may_wait && !place.shares_step(needed_at) =>
        {
            Order::Races
        }
        When::Mount if is_behind_wait(schedule, provider, consumer) => Order::Races,
        When::PodAdmission | When::Start | When::Mount | When::Eventually => Order::Heals,
    }
}
