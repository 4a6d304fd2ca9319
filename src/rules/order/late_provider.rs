//! `namespace-order`, `crd-order` and `reference-order`: the set has the provider, but too late.

use super::cycle;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::needs::When;
use crate::order::links::{Link, Model, Provider, Resolution, Timing};
use crate::order::plan::{MemberId, Order, Place};
use crate::rules::advice::{self, Move};
use crate::rules::{as_one, groups, ordering_rule};

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let mut late: Vec<_> = model.links().filter_map(|link| Some((link, severity(model, link)?))).collect();
    if !late.is_empty() {
        let is_in_cycle = cycle::is_stuck(model);
        late.retain(|(link, severity)| *severity == Severity::Error || !is_in_cycle(link.consumer));
    }
    // However many CRDs share a run with their resources, the cure is one split.
    let cause = |link: &Link| match link.member().map(|(id, _)| id) {
        Some(id) if shares_lookup(model, link, id) => Err(Place { index: 0, ..model.plan.install().place(id) }),
        id => Ok(id),
    };
    groups(late, |(link, _)| (cause(link), ordering_rule(link.need.requirement)))
        .into_iter()
        .filter_map(|group| report(model, group))
        .collect()
}

/// Whether the kind is looked up before the CRD is sent, whichever of the two comes first.
fn shares_lookup(model: &Model, link: &Link, provider: MemberId) -> bool {
    let install = model.plan.install();
    let (provider, consumer) = (install.place(provider), install.place(link.consumer));
    link.need.when == When::Lookup
        && install.step(consumer).kinds_resolved_at.is_some()
        && provider.shares_lane(consumer)
        && provider.step <= consumer.step
}

fn severity(model: &Model, link: &Link) -> Option<Severity> {
    let (provider, timing) = link.member()?;
    let worst = timing.install.max(timing.upgrade.unwrap_or(Order::Met));
    // With no CRD at hand, the kind may be cluster-scoped, and its namespace of no account.
    let is_proven =
        ordering_rule(link.need.requirement) != Rule::NamespaceOrder || model.scope(link.consumer).is_some();
    let is_refused_at_first =
        link.need.when <= When::Request && timing.install == Order::Heals && timing.upgrade == Some(Order::Heals);
    match timing.install {
        Order::Fails if is_proven => Some(Severity::Error),
        _ if model.plan.members[provider].is_preinstalled => None,
        _ if worst >= Order::Races => Some(Severity::Warning),
        _ if is_refused_at_first && provider > link.consumer => Some(Severity::Warning),
        _ => None,
    }
}

fn report(model: &Model, mut group: Vec<(&Link, Severity)>) -> Option<Diagnostic> {
    // The earliest of the worst leads, since a provider that precedes it precedes the others.
    group.sort_by_key(|(link, severity)| (std::cmp::Reverse(*severity), model.plan.install().place(link.consumer)));
    as_one(model, group.into_iter().filter_map(|(link, severity)| Some((link, finding(model, link, severity)?))))
}

fn finding(model: &Model, link: &Link, severity: Severity) -> Option<Diagnostic> {
    let Resolution::Member { provider, id, timing, only_for } = &link.resolution else { return None };
    let fault = Fault { model, link, provider, id: *id, timing: *timing };
    let clusters = only_for.as_ref().map(|clusters| format!(" (for {clusters})")).unwrap_or_default();
    let message = format!("{}{}{clusters}", fault.what(), fault.outcome());
    let diagnostic = (model.object(link.consumer).diagnostic(
        ordering_rule(link.need.requirement),
        severity,
        link.need.span,
        message,
    ))
    .label("needed here")
    .related(provider.location(), if link.need.when == When::Lookup { "defined here" } else { "created here" })
    .help(fault.help());
    let gate = fault.waiter().unwrap_or(link.consumer);
    let wait = (gate != link.consumer)
        .then(|| (model.object(gate).at_name(), format!("{} waits here", model.plan.behaviour.actor)));
    Some(diagnostic.related_all(wait).cure(model.object(*id).at_name(), model.object(gate).at_name()))
}

struct Fault<'m, 'a> {
    model: &'m Model<'a>,
    link: &'m Link<'a>,
    provider: &'m Provider<'a>,
    id: MemberId,
    timing: Timing,
}

impl Fault<'_, '_> {
    fn places(&self) -> (Place, Place) {
        let install = self.model.plan.install();
        (install.place(self.id), install.place(self.link.consumer))
    }

    /// The member at which the applier waits for the consumer, when that wait is the fault.
    fn waiter(&self) -> Option<MemberId> {
        let is_waited_for = matches!(self.link.need.when, When::PodAdmission | When::Start);
        let mut schedules = self.model.plan.schedules().zip([Some(self.timing.install), self.timing.upgrade]);
        let (schedule, _) = schedules.find(|(_, order)| is_waited_for && *order == Some(Order::Fails))?;
        self.model.plan.waiter(self.link.consumer, schedule)
    }

    fn what(&self) -> String {
        let (object, requirement, actor) =
            (self.model.object(self.link.consumer), self.link.need.requirement, self.model.plan.behaviour.actor);
        if shares_lookup(self.model, self.link, self.id) {
            return format!(
                "{object} is applied together with its CRD, and {actor} looks up every kind before it sends anything"
            );
        }
        if let Some(waiter) = self.waiter() {
            let wait = if waiter == self.link.consumer {
                "it to be healthy".to_owned()
            } else {
                self.model.object(waiter).to_string()
            };
            return format!(
                "{object} cannot start without {requirement}, which {actor} applies only after it has waited for {wait}"
            );
        }
        match (ordering_rule(requirement), self.link.need.when) {
            (Rule::CrdOrder, _) => format!("{object} is applied before its CRD"),
            (Rule::NamespaceOrder, _) => format!("{object} is applied before its Namespace"),
            (_, When::Request) => format!("{object} is refused, since it is applied before {requirement}"),
            (_, When::Mount) => format!(
                "{object} has a volume from {requirement}, which comes after {actor} has waited for it: that hangs as soon as a container mounts the volume"
            ),
            (_, When::Survival) => {
                format!(
                    "{object} is applied before {requirement}, and is deleted if that is absent when it is first seen"
                )
            }
            _ => format!("{object} is applied before {requirement}, so its first Pods are refused"),
        }
    }

    /// What follows on an install and on an upgrade, where the applier tells them apart.
    fn outcome(&self) -> &'static str {
        let (provider, consumer) = self.places();
        match (self.timing.install, self.timing.upgrade) {
            (_, None) => "",
            (Order::Fails, _) if self.waiter().is_some() => ": the install hangs",
            (Order::Fails, _) if provider.shares_lane(consumer) => ": the component stops there on every try",
            (Order::Fails, _) => ": a Job lies between, so an install stops there on every try",
            (_, Some(Order::Fails)) => {
                ": an install gets past this, but an upgrade that first brings it stops there for good"
            }
            (_, Some(Order::Races)) if self.link.need.when == When::PodAdmission => {
                ": an install heals, but an upgrade that first brings it may stop there"
            }
            (_, Some(Order::Heals)) => {
                ", which is in another component of the same run level: install and upgrade heal after a retry"
            }
            _ => "",
        }
    }

    fn help(&self) -> String {
        let (consumer, members) = (self.link.consumer, &self.model.plan.members);
        if shares_lookup(self.model, self.link, self.id)
            && matches!(self.model.plan.behaviour.reorder, crate::order::plan::Reorder::ByFileName)
        {
            let step = self.model.plan.install().step(self.places().1);
            // A step with no title is one file.
            return if step.title.is_none() {
                format!(
                    "split {} off into a file of its own that sorts before {}",
                    self.provider.object,
                    members[consumer].input.name()
                )
            } else {
                "no order of names cures this: split the CRDs off into a folder of their own, and apply that in an earlier run".to_owned()
            };
        }
        advice::reorder(
            self.model,
            self.id,
            self.waiter().filter(|_| self.link.need.when == When::Start).unwrap_or(consumer),
            Move::First,
        )
    }
}
