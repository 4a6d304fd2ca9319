//! A plan as indented text.

use std::io::{self, Write};

use super::sets::{self, EarlierReason};
use super::{NeedStatus, Needed, ObjectOutline, Outline, PhaseOutline, StepOutline, changes};
use crate::base::wording;
use crate::output::findings::printable;

pub fn write(outlines: &[Outline], out: &mut dyn Write) -> io::Result<()> {
    let lines = changes::lines(outlines).unwrap_or_else(|| plans(outlines));
    for line in &lines {
        writeln!(out, "{}", printable(line))?;
    }
    Ok(())
}

fn plans(outlines: &[Outline]) -> Vec<String> {
    let mut lines = if sets::are_ordered(outlines) {
        order_of_sets(outlines)
    } else {
        Vec::new()
    };
    for outline in outlines {
        let Outline {
            schedule,
            applier,
            evidence,
            ..
        } = outline;
        if !lines.is_empty() {
            lines.push(String::new());
        }
        lines.push(format!(
            "The {schedule} plan of `{}`{}. Applier: {applier} ({evidence}).",
            outline.set.paths.join(" "),
            outline.set.circumstances()
        ));
        for phase in &outline.phases {
            add_phase(phase, schedule, &mut lines);
        }
        if !outline.kept.is_empty() {
            lines.extend([
                String::new(),
                "Keep, as part of the cluster itself:".to_owned(),
            ]);
            lines.extend(
                outline
                    .kept
                    .iter()
                    .map(|item| format!("       {}", item.title)),
            );
        }
    }
    lines
}

fn order_of_sets(outlines: &[Outline]) -> Vec<String> {
    let mut lines =
        vec!["The order of the sets. Those of one stage are applied side by side.".to_owned()];
    let mut sorted: Vec<&Outline> = outlines.iter().collect();
    sorted.sort_by_key(|outline| outline.stage);
    for stage in sorted.chunk_by(|a, b| a.stage == b.stage) {
        lines.extend([String::new(), format!("== Stage {}", stage[0].stage)]);
        for outline in stage {
            lines.push(format!("     {}", outline.set.title()));
            for (reason, words) in [
                (EarlierReason::Parent, "created by"),
                (EarlierReason::Awaited, "waits for"),
            ] {
                let earlier = outline
                    .after
                    .iter()
                    .filter(|earlier| earlier.reason == reason);
                let names = wording::list(
                    earlier.map(|earlier| outlines[earlier.set].set.owner_or_paths()),
                    "and",
                );
                if !names.is_empty() {
                    lines.push(format!("       {words} {names}"));
                }
            }
        }
    }
    lines
}

fn add_phase(phase: &PhaseOutline, schedule: &str, lines: &mut Vec<String>) {
    if !phase.title.is_empty() {
        let together = if phase.lanes.len() > 1 {
            format!(
                ": {} side by side",
                wording::count(phase.lanes.len(), "lane")
            )
        } else {
            String::new()
        };
        lines.extend([String::new(), format!("== {}{together}", phase.title)]);
    }
    for lane in &phase.lanes {
        lines.push(String::new());
        if !lane.title.is_empty() {
            lines.push(format!("-- {}", lane.title));
        }
        for step in &lane.steps {
            add_step(step, schedule, lines);
        }
    }
}

fn add_step(step: &StepOutline, schedule: &str, lines: &mut Vec<String>) {
    lines.push(format!("{:>3}. {}", step.number, step.title));
    for ObjectOutline {
        title,
        action,
        needs,
        ..
    } in &step.objects
    {
        let mark = if *action == "delete" && schedule != "delete" {
            " (deleted)"
        } else {
            ""
        };
        lines.push(format!("       {title}{mark}"));
        lines.extend(
            needs
                .iter()
                .map(|need| format!("         needs {}: {}", need.what, source(need))),
        );
    }
    lines.extend(
        step.waits
            .iter()
            .map(|wait| format!("     wait until {wait}")),
    );
}

pub(super) fn source(need: &Needed) -> String {
    let from = need.step.map_or_else(
        || "another component".to_owned(),
        |step| format!("step {step}"),
    );
    match need.status {
        NeedStatus::Met => from,
        NeedStatus::Heals => format!("{from}, which heals on retry"),
        NeedStatus::Races => format!("{from}, a race"),
        NeedStatus::Late => format!("{from}, TOO LATE"),
        NeedStatus::Cluster => "in the cluster".to_owned(),
        NeedStatus::Unknown => "not known here".to_owned(),
        NeedStatus::Missing => "MISSING".to_owned(),
    }
}
