//! `kubeorder diff`.

use clap::Args;

use super::args::{ColorArgs, SetArgs, severity};
use super::sets::{self, Failures};
use super::{CommandError, RunStatus, print, progress};
use crate::base::paths::path_text;
use crate::config::Flags;
use crate::diagnostic::Severity;
use crate::diff::{Diff, NotCompared};
use crate::output::diff::{self, DiffFormat};
use crate::output::findings::{Format, coverage};

#[derive(Args)]
pub struct DiffArgs {
    #[command(flatten)]
    set: SetArgs,
    /// How to write the diff
    #[arg(long, value_enum, default_value_t)]
    format: DiffFormat,
    /// The least severity that fails the run [default: error]
    #[arg(long, value_name = "SEVERITY", value_parser = severity())]
    fail_on: Option<Severity>,
    #[command(flatten)]
    color: ColorArgs,
}

pub fn run(args: &DiffArgs) -> Result<RunStatus, CommandError> {
    let flags = Flags {
        only_change: true,
        ..args.set.flags()
    };
    let project = sets::open_with_change(&flags)?;
    if !project.has_change() {
        return Err(CommandError::Other(
            "there is nothing to compare with: give --since REV in a repository that has a commit, or --previous PATH".to_owned(),
        ));
    }
    let mut failures = Failures::default();
    let sets = sets::with_catalogs(&project, &mut failures)?;
    let verdict = progress::during("Checking", &project.files, || project.check(&sets));
    let report = sets::report(&project, verdict.sets);
    let compared: Vec<_> = sets.iter().map(|it| (&it.set, &*it.catalog)).collect();
    let mut changes = Diff::of(&compared, &report.diagnostics);
    for error in failures.lines() {
        let gap = NotCompared::outside_sets("a set that cannot be read", error);
        changes.not_compared.push(gap);
    }
    for item in project.changed_gaps(&report.coverage) {
        let subject = format!("the change to {}", path_text(&item.path));
        let gap = NotCompared::outside_sets(&subject, &coverage::why(item).unwrap_or_default());
        changes.not_compared.push(gap);
    }
    print(|out| diff::write(&changes, &report, args.format, args.color.is_wanted(), out))?;
    failures.note_unchecked(&project, &report, Format::Pretty);
    failures.require_none()?;
    Ok(sets::status(
        &report,
        args.fail_on.unwrap_or(project.fail_on),
    ))
}
