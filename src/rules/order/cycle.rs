//! Lanes that run side by side, each stuck ahead of what another needs.

use rustc_hash::FxHashMap;

use crate::base::wording;
use crate::diagnostic::Diagnostic;
use crate::kube::needs::When;
use crate::order::links::{Link, Model};
use crate::order::plan::{MemberId, Order, Place};
use crate::rules::ordering_rule;

/// A lane cannot pass `gate` until `provider`, in another lane, is applied.
struct Hold<'m, 'a> {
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
    let (mut first_reached_from, mut diagnostics) = (FxHashMap::default(), Vec::new());
    for start in starts {
        let mut lane = start;
        while !first_reached_from.contains_key(&lane) {
            first_reached_from.insert(lane, start);
            lane = next(lane);
        }
        if first_reached_from[&lane] == start {
            let around = std::iter::successors(Some(lane), |&at| Some(next(at)).filter(|&next| next != lane));
            diagnostics.push(report(model, &around.map(|lane| &stuck[&lane]).collect::<Vec<_>>()));
        }
    }
    diagnostics
}

/// Whether the member's lane gets stuck on install, so that no retry helps it.
pub fn is_stuck<'m>(model: &'m Model) -> impl Fn(MemberId) -> bool + 'm {
    let stuck = stuck_lanes(model);
    move |member| stuck.contains_key(&lane_of(model.plan.install().place(member)))
}

/// Runs every lane as far as it gets, and returns the hold at which each stuck one stands.
fn stuck_lanes<'m, 'a>(model: &'m Model<'a>) -> FxHashMap<LaneId, Hold<'m, 'a>> {
    let install = model.plan.install();
    let mut holds: FxHashMap<LaneId, Vec<Hold>> = FxHashMap::default();
    for link in model.links() {
        let Some((provider, _)) = link.member().filter(|(_, timing)| timing.install == Order::Heals) else { continue };
        let gate = match link.need.when {
            When::Lookup | When::Request => Some(install.place(link.consumer)),
            When::PodAdmission | When::Start => install.wait_for(link.consumer),
            When::Survival | When::Mount | When::Eventually => None,
        };
        let place = install.place(provider);
        if let Some(gate) = gate.filter(|gate| gate.phase == place.phase && gate.lane != place.lane) {
            holds.entry(lane_of(gate)).or_default().push(Hold { gate, provider, link });
        }
    }
    holds.values_mut().for_each(|holds| holds.sort_by_key(|hold| std::cmp::Reverse(hold.gate)));

    let mut ready: Vec<LaneId> = holds.keys().copied().collect();
    let mut waiting_on: FxHashMap<LaneId, Vec<LaneId>> = FxHashMap::default();
    while let Some(lane) = ready.pop() {
        while let Some(hold) = holds[&lane].last() {
            let place = install.place(hold.provider);
            if holds.get(&lane_of(place)).and_then(|holds| holds.last()).is_some_and(|other| other.gate <= place) {
                waiting_on.entry(lane_of(place)).or_default().push(lane);
                break;
            }
            holds.entry(lane).or_default().pop();
            ready.extend(waiting_on.remove(&lane).unwrap_or_default());
        }
    }
    holds.into_iter().filter_map(|(lane, mut holds)| Some((lane, holds.pop()?))).collect()
}

fn report(model: &Model, cycle: &[&Hold]) -> Diagnostic {
    let install = model.plan.install();
    let (first, lanes) = (cycle[0].link, cycle.iter().map(|hold| &install.lane(hold.gate).title));
    let message = format!("a cycle: {} each stop ahead of what the next one needs", wording::list(lanes, "and"));
    let mut diagnostic =
        (model.object(first.consumer).error(ordering_rule(first.need.requirement), first.need.span, message))
            .label(format!("needs {}", first.need.requirement))
            .help(format!("break the cycle: move {} to the front of its component", model.object(cycle[0].provider)));
    for (hold, next) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
        let (provider, blocked) = (model.object(hold.provider), model.object(next.link.consumer));
        diagnostic = diagnostic.related(provider.at_name(), format!("{provider} comes after {blocked}"));
        if next.link.consumer != first.consumer {
            diagnostic = diagnostic
                .related(blocked.at(next.link.need.span), format!("{blocked} needs {}", next.link.need.requirement));
        }
    }
    diagnostic
}
