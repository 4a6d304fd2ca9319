//! `kubeorder check`.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use rayon::prelude::*;

use super::args::CheckArgs;
use super::sets::{self, Failures};
use super::{CommandError, RunStatus, print, progress};
use crate::base::source::file_name;
use crate::base::wording;
use crate::config::{Baseline, Flags};
use crate::engine::Outcome;
use crate::fix::disk::{Disk, Worktree};
use crate::order::applier;
use crate::output::findings::{Format, Report, coverage, printable, printable_path};
use crate::project::coverage::{CoverageItem, CoverageStatus, CoveredSet};
use crate::project::{Project, ReadySet, Verdict};
use crate::set::{Set, owner_title, shown_paths};
use crate::system;

pub fn run(args: &CheckArgs) -> Result<RunStatus, CommandError> {
    let no_baseline = args.set.no_baseline || args.write_baseline;
    let flags = Flags {
        no_baseline,
        is_commit: args.set.changed,
        ..args.set.flags()
    };
    let open = if args.list_sets {
        sets::open
    } else {
        sets::open_with_change
    };
    let project = open(&flags).or_else(|error| refuse(error, args))?;
    if args.list_sets {
        let coverage = coverage(&project);
        print(|out| list_sets(&project, &coverage, out))?;
        return Ok(RunStatus::Clean);
    }
    let mut failures = Failures::default();
    let sets = sets::with_catalogs(&project, &mut failures)?;
    let Verdict {
        sets: mut checked,
        hidden,
        accepted_files,
    } = progress::during("Checking", &project.files, || project.check(&sets));
    if args.write_baseline {
        failures.require_none()?;
        return write_baseline(&project, &checked);
    }
    let worktree = Worktree::for_advice(Path::new("."));
    let disk = Disk::new(&worktree, &project, accepted_files);
    checked.par_iter_mut().zip(&sets).for_each(
        |((_, Outcome { diagnostics, .. }), ReadySet { set, catalog })| {
            disk.advice(set, catalog, diagnostics).apply(diagnostics);
        },
    );
    let report = sets::report(&project, checked);
    failures.note_unchecked(&project, &report, args.format);
    let is_for_people = matches!(args.format, Format::Pretty | Format::Short);
    if !report.sets.is_empty() || failures.is_empty() && !is_for_people {
        print(|out| report.write(args.format, args.color.is_wanted(), out))?;
    }
    if hidden > 0 && is_for_people {
        print(|out| {
            writeln!(
                out,
                "The baseline hides {}; see --no-baseline.",
                wording::count(hidden, "finding")
            )
        })?;
    }
    failures.require_none()?;
    let fail_on = args.fail_on.unwrap_or(project.fail_on);
    // Freeing a large set takes a while, and the process is about to end.
    std::thread::spawn(move || drop((sets, project)));
    Ok(sets::status(&report, fail_on))
}

/// A fault in the config is shown as any finding is, and ends the run.
fn refuse(error: system::Error, args: &CheckArgs) -> Result<Project, CommandError> {
    let system::Error::Config(diagnostic) = error else {
        return Err(error.into());
    };
    let message = format!(
        "nothing was checked, since {} is not valid",
        diagnostic.location.path().display()
    );
    let mut report = Report::default();
    report.add_findings([*diagnostic]);
    print(|out| report.write(args.format, args.color.is_wanted(), out))?;
    Err(CommandError::Other(message))
}

fn write_baseline(
    project: &Project,
    checked: &[(&Set, Outcome)],
) -> Result<RunStatus, CommandError> {
    let path = &project.baseline_path;
    let mut baseline = if path.exists() {
        Baseline::read(path, &project.files)?
    } else {
        Baseline::empty(path)
    };
    let mut findings: Vec<_> = checked
        .iter()
        .flat_map(|(_, outcome)| &outcome.diagnostics)
        .collect();
    if let Some(fault) = findings
        .iter()
        .find(|found| !found.can_be_accepted() && project.policy.is_fatal(found))
    {
        let mut lines = sets::in_lines("", fault);
        lines.push(
            "no baseline was written: it would hide this on every machine that has the same fault"
                .to_owned(),
        );
        return Err(CommandError::Several(lines));
    }
    findings.retain(|found| found.can_be_accepted());
    let written = checked
        .iter()
        .filter(|(set, _)| set.is_checked())
        .flat_map(|(set, _)| set.written());
    baseline.replace(written.map(|source| source.path.as_path()), &findings);
    baseline.write().map_err(|error| {
        CommandError::Other(format!("cannot write {}: {error}", path.display()))
    })?;
    let accepted = wording::count(findings.len(), "finding");
    print(|out| writeln!(out, "Accepted {accepted} in {}.", printable_path(path)))?;
    Ok(RunStatus::Clean)
}

/// Renders the sets to find their coverage, since only rendering shows what each one reads and
/// points at.
fn coverage(project: &Project) -> Vec<CoverageItem> {
    let sets = progress::during("Reading", &project.files, || project.load());
    let sets: Vec<Set> = sets.into_iter().filter_map(|(_, set)| set.ok()).collect();
    let skipped: Vec<_> = sets
        .par_iter()
        .map(|set| applier::plan(set).skipped_files(set))
        .collect();
    let loaded: Vec<CoveredSet> = sets
        .iter()
        .zip(&skipped)
        .map(|(set, skipped)| CoveredSet {
            set,
            skipped,
            guessed: None,
        })
        .collect();
    project.coverage(&loaded)
}

fn list_sets(project: &Project, items: &[CoverageItem], out: &mut dyn Write) -> io::Result<()> {
    for entry in project.selected().map(|id| &project.sets[id]) {
        let owner = entry.owner.as_deref();
        let paths = shown_paths(&entry.settings.paths, owner);
        let paths: Vec<_> = paths.iter().map(|path| printable_path(path)).collect();
        let title = owner.map(|owner| owner_title(&owner.object, &owner.title));
        let cluster = entry
            .cluster
            .as_ref()
            .map(|it| format!("cluster {}", it.name));
        let values = entry
            .ci_values
            .as_deref()
            .map(|path| format!("with ci/{}", file_name(path)));
        let about: Vec<String> = title.into_iter().chain(cluster).chain(values).collect();
        let about = if about.is_empty() {
            String::new()
        } else {
            format!(" ({})", printable(&about.join(", ")))
        };
        writeln!(out, "set          {}{about}", paths.join(" "))?;
    }
    let mut lines = BTreeSet::new();
    for item in items {
        let Some(why) = coverage::why(item) else {
            continue;
        };
        let status = if matches!(item.status, CoverageStatus::Unchecked(_)) {
            "not checked"
        } else {
            "passed over"
        };
        lines.insert((
            status,
            &item.path,
            format!("{} ({why})", coverage::name(item)),
        ));
    }
    for (status, _, text) in lines {
        writeln!(out, "{status}  {}", printable(&text))?;
    }
    Ok(())
}
