//! `kubeorder plan`.

use clap::Args;

use super::args::SetArgs;
use super::sets::{self, Failures};
use super::{CommandError, RunStatus, print};
use crate::order::applier;
use crate::order::links::Model;
use crate::output::plan::{self, Outline, PlanFormat};
use crate::set::Set;

#[derive(Args)]
pub struct PlanArgs {
    #[command(flatten)]
    set: SetArgs,
    /// Show an order of deletion that leaves the cluster working
    #[arg(long, conflicts_with_all = ["since", "previous"])]
    delete: bool,
    /// Show the CVO's upgrade in place of its install
    #[arg(long, conflicts_with = "delete")]
    upgrade: bool,
    /// How to write the plan
    #[arg(long, value_enum, default_value_t)]
    format: PlanFormat,
}

pub fn run(args: &PlanArgs) -> Result<RunStatus, CommandError> {
    // The config's `since` is for checks. Here it would take the place of the plan that was asked
    // for.
    let open = if args.set.since.is_some() {
        sets::open_with_change
    } else {
        sets::open
    };
    let project = open(&args.set.flags())?;
    let mut failures = Failures::default();
    let sets = sets::read(&project, &mut failures)?;
    let mut outlines = Vec::new();
    for (_, set) in &sets {
        if sets::is_left_out_by_guess(set, sets.len()) {
            continue;
        }
        match outline(set, args) {
            Ok(outline) => outlines.push(outline),
            Err(lines) => failures.note_lines(lines),
        }
    }
    // The order of the sets is that of an install.
    if !args.delete {
        plan::place(&mut outlines, &project.order);
    }
    if !outlines.is_empty() || failures.is_empty() && matches!(args.format, PlanFormat::Json) {
        print(|out| plan::write(&outlines, args.format, out))?;
    }
    failures.require_none()?;
    Ok(RunStatus::Clean)
}

/// The set's plan, or the lines that say why it has none.
fn outline(set: &Set, args: &PlanArgs) -> Result<Outline, Vec<String>> {
    let plan = applier::plan(set);
    if let Some(found) = plan.reading_fault(set) {
        return Err(sets::in_lines("cannot plan: ", found));
    }
    if args.upgrade && plan.upgrade().is_none() {
        let path = set.paths[0].display();
        let applier = set.applier.name();
        return Err(vec![format!(
            "--upgrade is for the CVO, and the applier of {path} is {applier}"
        )]);
    }
    let model = Model::new(set, &plan);
    Ok(if args.delete {
        Outline::of_teardown(&model)
    } else {
        Outline::of_apply(&model, args.upgrade)
    })
}
