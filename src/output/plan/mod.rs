//! A plan as it is shown to people and programs: plain data, with a file for each format.

mod changes;
mod graph;
mod sets;
mod teardown;
mod text;

use std::io::{self, Write};

use serde::Serialize;

pub use sets::place;

use crate::base::paths::path_text;
use crate::diagnostic::ObjectName;
use crate::kube::needs::When;
use crate::order::links::{Link, Model, Outside, Resolution};
use crate::order::plan::{self, MemberId, Order};
use crate::rules;
use crate::secrets::{Gate, title};
use crate::set::Applier;
use crate::set::graph::{Relation, SetId};
use crate::set::name::SetName;

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum PlanFormat {
    #[default]
    Text,
    Json,
    Mermaid,
    Dot,
}

#[derive(Serialize)]
pub struct Outline {
    #[serde(skip)]
    id: SetId,
    #[serde(flatten)]
    set: SetName,
    /// Counted from 1. Nothing orders the sets of one stage among themselves.
    stage: usize,
    after: Vec<sets::Earlier>,
    applier: &'static str,
    evidence: String,
    /// "install", "upgrade" or "delete".
    schedule: &'static str,
    phases: Vec<PhaseOutline>,
    /// Objects that a teardown leaves, since the cluster had them before.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    kept: Vec<ObjectOutline>,
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<Vec<changes::ChangeOutline>>,
}

#[derive(Serialize)]
struct PhaseOutline {
    title: String,
    lanes: Vec<LaneOutline>,
}

#[derive(Serialize)]
struct LaneOutline {
    title: String,
    steps: Vec<StepOutline>,
}

#[derive(Serialize)]
struct StepOutline {
    number: usize,
    title: String,
    objects: Vec<ObjectOutline>,
    /// What must hold before the next step starts.
    waits: Vec<String>,
}

#[derive(Serialize)]
struct ObjectOutline {
    id: MemberId,
    #[serde(flatten)]
    name: ObjectName,
    #[serde(skip)]
    title: String,
    action: &'static str,
    file: String,
    line: usize,
    needs: Vec<Needed>,
}

#[derive(Serialize)]
struct Needed {
    what: String,
    status: NeedStatus,
    /// The id of the object that provides it, and its step.
    provider: Option<MemberId>,
    step: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum NeedStatus {
    Met,
    Heals,
    Races,
    Late,
    Cluster,
    Unknown,
    Missing,
}

impl Outline {
    /// The install, or the upgrade where the applier has such a schedule.
    pub fn of_apply(model: &Model, is_upgrade: bool) -> Self {
        let (name, schedule) = match model.plan.upgrade() {
            Some(upgrade) if is_upgrade => ("upgrade", upgrade),
            _ => ("install", model.plan.install()),
        };
        let numbers = schedule.step_numbers();
        let mut gate = model.set.gate();
        let mut number = 0;
        let mut phases = Vec::new();
        for phase in &schedule.phases {
            let mut lanes = Vec::new();
            for lane in &phase.lanes {
                let mut steps = Vec::new();
                for step in &lane.steps {
                    number += 1;
                    let title = model.plan.step_title(step);
                    let objects = step
                        .members
                        .iter()
                        .map(|&member| applied(model, &mut gate, is_upgrade, &numbers, member))
                        .collect();
                    steps.push(StepOutline {
                        number,
                        title,
                        objects,
                        waits: waits(model, step),
                    });
                }
                lanes.push(LaneOutline {
                    title: lane.title.clone(),
                    steps,
                });
            }
            phases.push(PhaseOutline {
                title: phase.title.clone(),
                lanes,
            });
        }
        Self::new(model, name, phases)
    }

    fn new(model: &Model, schedule: &'static str, phases: Vec<PhaseOutline>) -> Self {
        Self {
            id: model.set.position.id(),
            set: model.set.name(),
            stage: 1,
            after: Vec::new(),
            applier: model.set.applier.name(),
            evidence: model.set.evidence.clone(),
            schedule,
            phases,
            kept: Vec::new(),
            changes: changes::of(model),
        }
    }
}

pub fn write(outlines: &[Outline], format: PlanFormat, out: &mut dyn Write) -> io::Result<()> {
    match format {
        PlanFormat::Text => text::write(outlines, out),
        PlanFormat::Mermaid => graph::mermaid(outlines, out),
        PlanFormat::Dot => graph::dot(outlines, out),
        PlanFormat::Json => {
            serde_json::to_writer_pretty(
                &mut *out,
                &serde_json::json!({"version": 1, "sets": outlines}),
            )?;
            writeln!(out)
        }
    }
}

/// What a member needs in the install, and where each comes from.
pub fn needs(model: &Model, numbers: &[usize], member: MemberId) -> Vec<(String, String)> {
    let item = applied(model, &mut model.set.gate(), false, numbers, member);
    item.needs
        .iter()
        .map(|need| (need.what.clone(), text::source(need)))
        .collect()
}

fn item(model: &Model, gate: &mut Gate, member: MemberId, action: &'static str) -> ObjectOutline {
    let object = model.object(member);
    let location = object.at_name();
    ObjectOutline {
        id: member,
        name: gate.object(object.identity(), &location),
        title: gate.text(&object.to_string(), [&location]),
        action,
        file: path_text(location.path()).into_owned(),
        line: location.start().line,
        needs: Vec::new(),
    }
}

fn applied(
    model: &Model,
    gate: &mut Gate,
    is_upgrade: bool,
    numbers: &[usize],
    member: MemberId,
) -> ObjectOutline {
    let mut needs: Vec<Needed> = Vec::new();
    for link in model.links_of(member) {
        let what = gate.text(
            &link.need.requirement.to_string(),
            [&model.object(member).at_name()],
        );
        let provider = link.member().map(|(id, _)| id);
        if !needs.iter().any(|known| known.what == what) {
            needs.push(Needed {
                what,
                status: status(model, &link, is_upgrade),
                provider,
                step: provider.map(|id| numbers[id]),
            });
        }
    }
    ObjectOutline {
        needs,
        ..item(
            model,
            gate,
            member,
            if model.plan.members[member].is_tombstone {
                "delete"
            } else {
                "apply"
            },
        )
    }
}

fn status(model: &Model, link: &Link, is_upgrade: bool) -> NeedStatus {
    match link.resolution {
        Resolution::Member { timing, .. } => {
            let order = if is_upgrade {
                timing.upgrade.unwrap_or(timing.install)
            } else {
                timing.install
            };
            match order {
                Order::Met => NeedStatus::Met,
                Order::Heals if link.need.when == When::Eventually => NeedStatus::Met,
                Order::Heals => NeedStatus::Heals,
                Order::Races => NeedStatus::Races,
                Order::Fails => NeedStatus::Late,
            }
        }
        Resolution::Elsewhere(relation, _) if rules::later_level(model, link).is_some() => {
            if is_upgrade && relation == Relation::Later {
                NeedStatus::Late
            } else {
                NeedStatus::Heals
            }
        }
        Resolution::Cluster(_) | Resolution::Elsewhere(_, Outside::Component(_)) => {
            NeedStatus::Cluster
        }
        Resolution::Elsewhere(_, Outside::Set(_)) | Resolution::Unsure => NeedStatus::Unknown,
        Resolution::Absent => NeedStatus::Missing,
    }
}

pub fn waits(model: &Model, step: &plan::Step) -> Vec<String> {
    let stubs = step
        .members
        .iter()
        .map(|&member| model.object(member))
        .filter(|object| model.set.applier == Applier::Cvo && object.is_cluster_operator());
    let healthy = step
        .awaits
        .iter()
        .map(|&awaited| format!("{} is healthy", title(model.object(awaited))));
    let mut waits: Vec<String> = healthy
        .chain(stubs.map(|stub| format!("{stub} reports Available")))
        .collect();
    waits.dedup();
    waits
}
