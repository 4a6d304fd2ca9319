//! The order of work. Phases follow each other; the lanes of a phase run side by side; the steps
//! of a lane follow each other. An error does not stop its own step, but holds up all that follows.

use rustc_hash::FxHashMap;

use super::MemberId;

#[derive(Default)]
pub struct Schedule {
    pub phases: Vec<Phase>,
    retries: bool,
    places: Vec<Place>,
    /// For each awaited member, the end of the first step that waits for it.
    waits: FxHashMap<MemberId, Place>,
}

pub struct Phase {
    pub title: String,
    pub lanes: Vec<Lane>,
}

pub struct Lane {
    pub title: String,
    pub steps: Vec<Step>,
}

/// A large folder has one for each file, so it is kept small.
#[derive(Default)]
pub struct Step {
    /// Without one, a step is named after the file of its first member.
    pub title: Option<Box<str>>,
    pub members: Vec<MemberId>,
    /// The step of this lane at whose start the members' kinds are looked up. Without one, each
    /// kind is looked up as its object is sent.
    pub kinds_resolved_at: Option<u32>,
    /// Whether all members must pass a dry run on the server before any is sent.
    pub dry_run: bool,
    /// The workloads that must be healthy before the step ends.
    pub awaits: Box<[MemberId]>,
    /// Whether it awaits all of its workloads if the applier is told to, which the files do not show.
    pub may_wait: bool,
    /// Whether the step fails on seeing that a workload's Pods were refused.
    pub stops_on_refused_pods: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub phase: u32,
    pub lane: u32,
    pub step: u32,
    pub index: u32,
}

impl Place {
    pub fn shares_lane(self, other: Place) -> bool {
        (self.phase, self.lane) == (other.phase, other.lane)
    }

    pub fn shares_step(self, other: Place) -> bool {
        self.shares_lane(other) && self.step == other.step
    }

    /// False for both orders when the two run side by side.
    pub fn precedes(self, other: Place) -> bool {
        self.phase < other.phase || self.shares_lane(other) && self < other
    }
}

/// Whether a provider is there in time, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Order {
    Met,
    /// The first attempt may fail, and a retry succeeds.
    Heals,
    /// It depends on which of two things happens first.
    Races,
    Fails,
}

/// Whether a provider is there in time, under each of the schedules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timing {
    pub install: Order,
    /// On the upgrade that first brings the provider, for an applier that has such a schedule.
    pub upgrade: Option<Order>,
}

impl Schedule {
    pub(super) fn new(phases: Vec<Phase>, members: usize, retries: bool) -> Self {
        let mut schedule = Self {
            phases,
            retries,
            places: Vec::new(),
            waits: FxHashMap::default(),
        };
        let mut places = vec![Place::default(); members];
        let mut waits = FxHashMap::default();
        for (start, step) in schedule.steps() {
            for (index, &member) in (0..).zip(&step.members) {
                places[member] = Place { index, ..start };
            }
            for &awaited in &step.awaits {
                waits.entry(awaited).or_insert(Place {
                    index: u32::MAX,
                    ..start
                });
            }
        }
        schedule.places = places;
        schedule.waits = waits;
        schedule
    }

    /// Every step, with the place of its start.
    pub fn steps(&self) -> impl Iterator<Item = (Place, &Step)> {
        (0..)
            .zip(&self.phases)
            .flat_map(|(phase, Phase { lanes, .. })| {
                (0..)
                    .zip(lanes)
                    .flat_map(move |(lane, Lane { steps, .. })| {
                        (0..).zip(steps).map(move |(step, content)| {
                            (
                                Place {
                                    phase,
                                    lane,
                                    step,
                                    index: 0,
                                },
                                content,
                            )
                        })
                    })
            })
    }

    /// For each member, the number of its step, counted from 1 through the whole schedule.
    pub fn step_numbers(&self) -> Vec<usize> {
        let mut numbers = vec![0; self.places.len()];
        for ((_, step), number) in self.steps().zip(1..) {
            for &member in &step.members {
                numbers[member] = number;
            }
        }
        numbers
    }

    pub fn place(&self, member: MemberId) -> Place {
        self.places[member]
    }

    pub fn lane(&self, place: Place) -> &Lane {
        &self.phases[place.phase as usize].lanes[place.lane as usize]
    }

    pub fn step(&self, place: Place) -> &Step {
        &self.lane(place).steps[place.step as usize]
    }

    pub fn precedes(&self, first: MemberId, second: MemberId) -> bool {
        self.place(first).precedes(self.place(second))
    }

    /// Where the applier first waits for `workload` to be healthy.
    pub fn wait_for(&self, workload: MemberId) -> Option<Place> {
        self.waits.get(&workload).copied()
    }

    /// The member at which the applier waits for `workload`: the workload itself, or the object
    /// that it reports its status on.
    pub fn waiter(&self, workload: MemberId) -> Option<MemberId> {
        let wait = self.wait_for(workload)?;
        if wait.shares_step(self.place(workload)) {
            Some(workload)
        } else {
            self.step(wait).members.first().copied()
        }
    }

    /// Whether `provider` is there when the kind of `consumer` is looked up.
    pub fn before_lookup(&self, provider: MemberId, consumer: MemberId) -> Order {
        let place = self.place(consumer);
        match self.step(place).kinds_resolved_at {
            Some(step) => self.before_gate(
                provider,
                Place {
                    step,
                    index: 0,
                    ..place
                },
            ),
            None => self.before_request(provider, consumer),
        }
    }

    /// Whether `provider` is there when `consumer` is sent.
    pub fn before_request(&self, provider: MemberId, consumer: MemberId) -> Order {
        let place = self.place(consumer);
        if self.step(place).dry_run {
            return self.before_gate(provider, Place { index: 0, ..place });
        }
        match self.before_gate(provider, place) {
            Order::Fails if self.retries && self.place(provider).shares_step(place) => Order::Heals,
            order => order,
        }
    }

    /// Whether `provider` is there before the lane passes `gate`, which it cannot do without it.
    pub fn before_gate(&self, provider: MemberId, gate: Place) -> Order {
        let place = self.place(provider);
        if place.precedes(gate) {
            Order::Met
        } else if place.phase == gate.phase && place.lane != gate.lane {
            if self.retries {
                Order::Heals
            } else {
                Order::Races
            }
        } else {
            Order::Fails
        }
    }
}
