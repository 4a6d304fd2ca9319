//! A deadlock between lanes that run side by side: each stops before an object that another needs.
//! It is reported as `namespace-order`, `crd-order` or `reference-order`, by what the first lane is
//! waiting for.

use rustc_hash::FxHashMap;

use crate::base::wording;
use crate::diagnostic::Diagnostic;
use crate::kube::needs::When;
use crate::order::links::{Link, Model};
use crate::order::plan::{MemberId, Order, Place};
use crate::rules::ordering_rule;

/// A lane cannot pass `gate` until `provider`, in another lane, is applied.
struct Blocker<'m, 'a> {
    gate: Place,
    provider: MemberId,
    link: &'m Link<'a>,
}

type LaneId = (u32, u32);

fn lane_of(place: Place) -> LaneId {
    (place.phase, place.lane)
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let stuck = stuck_lanes(model);
    let next = |lane: LaneId| lane_of(model.plan.install().place(stuck[&lane].provider));
    let mut starts: Vec<LaneId> = stuck.keys().copied().collect();
    starts.sort_unstable();
    // Each stuck lane waits on exactly one other, so a walk from any of them ends in a cycle.
    let mut first_reached_from = FxHashMap::default();
    let mut diagnostics = Vec::new();
    for start in starts {
        let mut lane = start;
        while !first_reached_from.contains_key(&lane) {
            first_reached_from.insert(lane, start);
            lane = next(lane);
        }
        if first_reached_from[&lane] == start {
            let around = std::iter::successors(Some(lane), |&at| {
                Some(next(at)).filter(|&next| next != lane)
            });
            diagnostics.push(report(
                model,
                &around.map(|lane| &stuck[&lane]).collect::<Vec<_>>(),
            ));
        }
    }
    diagnostics
}

/// Whether the member's lane gets stuck on install, so that no retry helps it.
pub fn is_stuck<'m>(model: &'m Model) -> impl Fn(MemberId) -> bool + 'm {
    let stuck = stuck_lanes(model);
    move |member| stuck.contains_key(&lane_of(model.plan.install().place(member)))
}

/// Runs every lane as far as it gets, and returns what blocks each one that cannot finish.
fn stuck_lanes<'m, 'a>(model: &'m Model<'a>) -> FxHashMap<LaneId, Blocker<'m, 'a>> {
    let install = model.plan.install();
    let mut blockers: FxHashMap<LaneId, Vec<Blocker>> = FxHashMap::default();
    for link in model.unsettled_links() {
        let Some((provider, _)) = link
            .member()
            .filter(|(_, timing)| timing.install == Order::Heals)
        else {
            continue;
        };
        let gate = match link.need.when {
            When::Lookup | When::Request => Some(install.place(link.consumer)),
            When::PodAdmission | When::Start => install.wait_for(link.consumer),
            When::Survival | When::Mount | When::Eventually => None,
        };
        let place = install.place(provider);
        if let Some(gate) = gate.filter(|gate| gate.phase == place.phase && gate.lane != place.lane)
        {
            blockers.entry(lane_of(gate)).or_default().push(Blocker {
                gate,
                provider,
                link,
            });
        }
    }
    for of_lane in blockers.values_mut() {
        of_lane.sort_by_key(|blocker| std::cmp::Reverse(blocker.gate));
    }

    let mut ready: Vec<LaneId> = blockers.keys().copied().collect();
    let mut waiting_on: FxHashMap<LaneId, Vec<LaneId>> = FxHashMap::default();
    while let Some(lane) = ready.pop() {
        while let Some(blocker) = blockers[&lane].last() {
            let place = install.place(blocker.provider);
            if blockers
                .get(&lane_of(place))
                .and_then(|blockers| blockers.last())
                .is_some_and(|other| other.gate <= place)
            {
                waiting_on.entry(lane_of(place)).or_default().push(lane);
                break;
            }
            blockers.entry(lane).or_default().pop();
            ready.extend(waiting_on.remove(&lane).unwrap_or_default());
        }
    }
    blockers
        .into_iter()
        .filter_map(|(lane, mut blockers)| Some((lane, blockers.pop()?)))
        .collect()
}

fn report(model: &Model, cycle: &[&Blocker]) -> Diagnostic {
    let install = model.plan.install();
    let first = cycle[0].link;
    let lanes = cycle
        .iter()
        .map(|blocker| &install.lane(blocker.gate).title);
    let message = format!(
        "a cycle: {} each wait for an object that the next has not applied yet",
        wording::list(lanes, "and")
    );
    let advice = model
        .plan
        .behaviour
        .advice
        .break_cycle(model.object(cycle[0].provider));
    let mut diagnostic = (model.object(first.consumer).error(
        ordering_rule(first.need.requirement),
        first.need.span,
        message,
    ))
    .label(format!("needs {}", first.need.requirement))
    .help(format!("break the cycle: {advice}"));
    for (blocker, next) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
        let provider = model.object(blocker.provider);
        let blocked = model.object(next.link.consumer);
        diagnostic = diagnostic.related(
            provider.at_name(),
            format!("{provider} comes after {blocked}"),
        );
        if next.link.consumer != first.consumer {
            diagnostic = diagnostic.related(
                blocked.at(next.link.need.span),
                format!("{blocked} needs {}", next.link.need.requirement),
            );
        }
    }
    diagnostic
}
