//! `kubeorder check`.

use std::io::{self, Write};
use std::path::Path;

use rayon::prelude::*;

use super::args::CheckArgs;
use super::sets::{self, Failures};
use super::{Error, Status, print, progress};
use crate::base::wording;
use crate::engine::{self, Outcome};
use crate::fix::disk::{Disk, Worktree};
use crate::output::findings::{Format, Report, printable_path};
use crate::repository::{self, Baseline, Flags, Project};
use crate::set::Set;

pub fn run(args: &CheckArgs) -> Result<Status, Error> {
    let flags = Flags { no_baseline: args.set.no_baseline || args.write_baseline, ..args.set.flags() };
    let project = Project::open(Path::new("."), &flags).or_else(|error| refuse(error, args))?;
    if args.list_sets {
        print(|out| list_sets(&project, out))?;
        return Ok(Status::Clean);
    }
    let mut failures = Failures::default();
    let sets = sets::with_catalogs(&project, &mut failures)?;
    let check = || sets.par_iter().map(|(set, catalog)| (set, engine::check(set, catalog))).collect();
    let mut checked: Vec<_> = progress::during("Checking", check);
    let accepted = project.policy.accepted_files(checked.iter().map(|(_, outcome)| outcome));
    let hidden = project.policy.apply(&mut checked);
    if args.write_baseline {
        failures.require_none()?;
        return write_baseline(&project.baseline_path, &checked);
    }
    let worktree = Worktree::for_advice(Path::new("."));
    let disk = Disk::new(&worktree, &project, accepted);
    checked.par_iter_mut().zip(&sets).for_each(|((_, Outcome { diagnostics, .. }), (set, catalog))| {
        disk.advice(set, catalog, diagnostics).apply(diagnostics);
    });
    let mut report = Report::default();
    checked.into_iter().for_each(|(set, outcome)| report.add(set, outcome));
    let is_for_people = matches!(args.format, Format::Pretty | Format::Short);
    if !report.sets.is_empty() || failures.is_empty() && !is_for_people {
        print(|out| report.write(args.format, args.color.is_wanted(), out))?;
    }
    if hidden > 0 && is_for_people {
        print(|out| writeln!(out, "The baseline hides {}; see --no-baseline.", wording::count(hidden, "finding")))?;
    }
    failures.require_none()?;
    // Freeing a large set takes a while, and the process is about to end.
    std::thread::spawn(move || drop(sets));
    let fail_on = args.fail_on.unwrap_or(project.fail_on);
    Ok(if report.diagnostics.iter().any(|found| found.severity >= fail_on) { Status::Findings } else { Status::Clean })
}

/// A fault in the config is shown as any finding is, and ends the run.
fn refuse(error: repository::Error, args: &CheckArgs) -> Result<Project, Error> {
    let repository::Error::Config(diagnostic) = error else { return Err(error.into()) };
    let message = format!("nothing was checked, since {} is not valid", diagnostic.location.path().display());
    let report = Report { diagnostics: vec![*diagnostic], ..Report::default() };
    print(|out| report.write(args.format, args.color.is_wanted(), out))?;
    Err(Error::Other(message))
}

fn write_baseline(path: &Path, checked: &[(&Set, Outcome)]) -> Result<Status, Error> {
    let mut baseline = if path.exists() { Baseline::read(path)? } else { Baseline::empty(path) };
    let findings: Vec<_> = checked.iter().flat_map(|(_, outcome)| &outcome.diagnostics).collect();
    baseline.replace(checked.iter().flat_map(|(set, _)| set.written()).map(|source| source.path.as_path()), &findings);
    baseline.write().map_err(|error| Error::Other(format!("cannot write {}: {error}", path.display())))?;
    let accepted = wording::count(findings.len(), "finding");
    print(|out| writeln!(out, "Accepted {accepted} in {}.", printable_path(path)))?;
    Ok(Status::Clean)
}

fn list_sets(project: &Project, out: &mut dyn Write) -> io::Result<()> {
    for entry in project.sets.iter().filter(|entry| entry.is_selected) {
        let paths: Vec<_> = entry.settings.paths.iter().map(|path| printable_path(path)).collect();
        writeln!(out, "set          {}", paths.join(" "))?;
    }
    for passed in &project.passed_over {
        writeln!(out, "passed over  {} ({})", printable_path(&passed.path), passed.reason)?;
    }
    Ok(())
}
