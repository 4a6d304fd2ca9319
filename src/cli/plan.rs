//! `kubeorder plan`.

use clap::Args;

use super::args::SetArgs;
use super::sets::{self, Failures};
use super::{CommandError, RunStatus, print};
use crate::diagnostic::{Diagnostic, Rule, Severity};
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
        // That it fails is no more than a guess, and so no reason to fail the plan of the others.
        if set.failure_by_guess().is_some() && sets.len() > 1 {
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

/// A plan that leaves out what could not be built or read would mislead.
fn prevents_planning(found: &Diagnostic) -> bool {
    found.severity == Severity::Error
        && matches!(
            found.rule,
            Rule::YamlSyntax | Rule::InvalidManifest | Rule::BuildFailed | Rule::UncheckedSet
        )
}

/// The set's plan, or the lines that say why it has none.
fn outline(set: &Set, args: &PlanArgs) -> Result<Outline, Vec<String>> {
    let plan = applier::plan(set);
    let reading_problems = plan.inputs.iter().flat_map(|input| &input.file.problems);
    if let Some(found) = set
        .own_problems()
        .chain(reading_problems)
        .find(|found| prevents_planning(found))
    {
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
