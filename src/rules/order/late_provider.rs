//! What `namespace-order`, `crd-order` and `reference-order` share: finding the needs whose
//! provider is late, and deciding how severe that is. What is particular to each rule is in the
//! file of its name.

use super::{crd_order, cycle, deleted_provider, namespace_order, reference_order};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::needs::{Requirement, When};
use crate::order::links::{Link, Model, Provider, Resolution};
use crate::order::plan::{Lateness, MemberId, Order, Place, Timing, WhichToMove};
use crate::rules::change::is_added;
use crate::rules::{group_by, merge_consumers, ordering_rule, reorder_help};

/// A need that a member of the set meets, but not in time.
pub struct LateProvider<'m, 'a> {
    pub link: &'m Link<'a>,
    pub provider_id: MemberId,
    pub timing: Timing,
    provider: &'m Provider<'a>,
    /// The clusters in which the provider is late, where that is not all of them.
    only_for: Option<&'m str>,
    rule: Rule,
    severity: Severity,
}

/// Findings with the same cause are merged.
#[derive(PartialEq, Eq, Hash)]
enum LatenessCause {
    /// However many CRDs share a step with their resources, one split fixes them all.
    SharedLookup(Place),
    Provider(MemberId, Rule),
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let mut late: Vec<LateProvider> = model
        .unsettled_links()
        .filter_map(|link| LateProvider::of(model, link))
        .collect();
    if !late.is_empty() {
        // The warnings say that a retry helps, which is not so in a cycle. The cycle is reported
        // instead.
        let is_in_cycle = cycle::is_stuck(model);
        late.retain(|late| late.severity == Severity::Error || !is_in_cycle(late.link.consumer));
    }
    group_by(late, |late| late.cause(model))
        .into_iter()
        .filter_map(|group| report(model, group))
        .collect()
}

/// Reports at the earliest of the most severe consumers: moving the provider ahead of that one
/// fixes the later ones too.
fn report(model: &Model, mut group: Vec<LateProvider>) -> Option<Diagnostic> {
    let install = model.plan.install();
    group.sort_by_key(|late| {
        (
            std::cmp::Reverse(late.severity),
            install.place(late.link.consumer),
        )
    });
    merge_consumers(
        model,
        group.iter().map(|late| (late.link, late.finding(model))),
    )
}

/// Whether the cluster is sure to lack the provider before the upgrade. An object that the platform
/// ships is not counted as new, since it may only have moved here from another component.
fn is_new(model: &Model, link: &Link, provider: MemberId) -> bool {
    let is_of_platform = match link.need.requirement {
        Requirement::Kind { group, kind } => model.kinds.of_platform(group, kind).is_some(),
        Requirement::Object(key) => model.platform_object(key).is_some(),
    };
    link.need.when <= When::Start && !is_of_platform && is_added(model, model.key(provider))
}

impl<'m, 'a> LateProvider<'m, 'a> {
    /// None where the provider is in time, or where its lateness does no harm.
    fn of(model: &Model, link: &'m Link<'a>) -> Option<Self> {
        let Resolution::Member {
            ref provider,
            id,
            timing,
            ref only_for,
        } = link.resolution
        else {
            return None;
        };
        if timing.install == Order::Races && deleted_provider::is_reported(model, link) {
            return None;
        }
        let rule = ordering_rule(link.need.requirement);
        let worst = timing.install.max(timing.upgrade.unwrap_or(Order::Met));
        let is_refused_at_first = link.need.when <= When::Request
            && timing.install == Order::Heals
            && timing.upgrade == Some(Order::Heals);
        let severity = match timing.install {
            Order::Fails
                if rule != Rule::NamespaceOrder || namespace_order::is_proven(model, link) =>
            {
                Severity::Error
            }
            _ if model.plan.members[id].is_preinstalled => return None,
            _ if timing.upgrade == Some(Order::Fails) && is_new(model, link, id) => Severity::Error,
            _ if worst >= Order::Races => Severity::Warning,
            _ if is_refused_at_first && id > link.consumer => Severity::Warning,
            _ => return None,
        };
        Some(Self {
            link,
            provider_id: id,
            timing,
            provider,
            only_for: only_for.as_deref(),
            rule,
            severity,
        })
    }

    fn cause(&self, model: &Model) -> LatenessCause {
        if crd_order::shares_lookup(model, self) {
            LatenessCause::SharedLookup(Place {
                index: 0,
                ..model.plan.install().place(self.provider_id)
            })
        } else {
            LatenessCause::Provider(self.provider_id, self.rule)
        }
    }

    fn finding(&self, model: &Model) -> Diagnostic {
        let Self {
            link,
            provider_id,
            timing,
            ..
        } = *self;
        let behaviour = &model.plan.behaviour;
        let install = model.plan.install();
        let (problem, help) = match self.rule {
            Rule::CrdOrder => (
                crd_order::problem(model, self),
                crd_order::help(model, self),
            ),
            Rule::NamespaceOrder => (
                namespace_order::problem(model, link),
                self.move_before(model, link.consumer),
            ),
            _ => (
                reference_order::problem(model, self),
                reference_order::help(model, self),
            ),
        };
        let waiter = reference_order::waiter(model, self);
        let consequence = behaviour.advice.consequence(&Lateness {
            when: link.need.when,
            timing,
            is_in_same_lane: install
                .place(provider_id)
                .shares_lane(install.place(link.consumer)),
            is_behind_wait: waiter.is_some(),
        });
        let clusters = self
            .only_for
            .map(|clusters| format!(" (for {clusters})"))
            .unwrap_or_default();
        let message = format!("{problem}{consequence}{clusters}");
        let blocked = waiter.unwrap_or(link.consumer);
        let provider_note = if self.rule == Rule::CrdOrder {
            "defined here"
        } else {
            "created here"
        };
        let mut diagnostic = model
            .object(link.consumer)
            .diagnostic(self.rule, self.severity, link.need.span, message)
            .label("needed here")
            .related(self.provider.location(), provider_note);
        if blocked != link.consumer {
            diagnostic = diagnostic.related(
                model.object(blocked).at_name(),
                format!("{} waits here", behaviour.actor),
            );
        }
        diagnostic.help(help).fixed_by_order(
            model.object(provider_id).at_name(),
            model.object(blocked).at_name(),
        )
    }

    /// The advice on how to get the provider applied before `member`.
    pub fn move_before(&self, model: &Model, member: MemberId) -> String {
        reorder_help(model, self.provider_id, member, WhichToMove::First)
    }
}
