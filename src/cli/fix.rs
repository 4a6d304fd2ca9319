//! `kubeorder fix`.

use std::io::{self, Write};
use std::path::Path;

use clap::Args;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::args::{ColorArgs, SetArgs};
use super::sets::{self, Failures};
use super::{Error, Status, print};
use crate::diagnostic::{Diagnostic, Severity};
use crate::engine::{self, Outcome};
use crate::fix::disk::{self, Disk, Mention};
use crate::fix::{self, Action, Change};
use crate::project::Project;
use crate::report::{Format, Report, printable, printable_path};
use crate::set::Set;
use crate::words::count;

#[derive(Args)]
pub struct FixArgs {
    #[command(flatten)]
    set: SetArgs,
    /// Show the changes, and write nothing
    #[arg(long)]
    diff: bool,
    #[command(flatten)]
    color: ColorArgs,
}

/// What came of going through all the sets once.
#[derive(Default)]
struct Round {
    left: Report,
    failures: Failures,
    /// The worst finding before any change.
    worst: Option<Severity>,
    /// Whether it changed a file that another set reads, which is now out of date.
    is_stale: bool,
}

pub fn run(args: &FixArgs) -> Result<Status, Error> {
    let project = Project::open(Path::new("."), &args.set.flags())?;
    let mut changes = Vec::new();
    let mut last = round(&project, args.diff, &mut changes)?;
    for _ in &project.sets {
        if last.is_stale {
            last = round(&project, args.diff, &mut changes)?;
        }
    }
    if !last.left.sets.is_empty() {
        print(|out| tell(&changes, &last, args, out))?;
    }
    last.failures.require_none()?;
    let worst = if args.diff { last.worst } else { last.left.diagnostics.iter().map(|found| found.severity).max() };
    Ok(if worst >= Some(project.fail_on) { Status::Findings } else { Status::Clean })
}

fn round(project: &Project, is_diff: bool, changes: &mut Vec<Change>) -> Result<Round, Error> {
    let mut round = Round::default();
    let sets = sets::with_catalogs(project, &mut round.failures)?;
    let found: Vec<Outcome> = sets.par_iter().map(|(set, catalog)| engine::check(set, catalog)).collect();
    let mut seen: Vec<_> = sets.iter().map(|(set, _)| set).zip(found.iter().cloned()).collect();
    project.policy.apply(&mut seen);
    let accepted = project.policy.accepted_files(&found);
    round.worst = seen.iter().flat_map(|(_, outcome)| &outcome.diagnostics).map(|found| found.severity).max();

    let mut repairs = Vec::new();
    for (((set, catalog), outcome), (_, seen)) in sets.iter().zip(found).zip(&seen) {
        let wanted: FxHashSet<_> =
            seen.diagnostics.iter().filter(|found| fix::may_cure(found)).map(Diagnostic::identity).collect();
        if wanted.is_empty() || round.is_stale {
            repairs.push((set.clone(), outcome));
            continue;
        }
        let (shared, surroundings) = (project.shared_files(set), Disk::in_project(project, set, &accepted));
        let repair = fix::plan(set, catalog, &surroundings, |found| {
            found.with_peers().any(|peer| wanted.contains(&peer.identity()))
        });
        if !is_diff && round.failures.note(disk::write(&repair.changes)).is_none() {
            repairs.push((set.clone(), outcome));
            continue;
        }
        let edits_shared =
            |change: &Change| matches!(&change.action, Action::Edit { old, .. } if shared.contains(old.path.as_path()));
        round.is_stale = !is_diff && repair.changes.iter().any(edits_shared);
        changes.extend(repair.changes);
        repairs.push((repair.set, repair.outcome));
    }
    let (sets, outcomes): (Vec<Set>, Vec<Outcome>) = repairs.into_iter().unzip();
    let mut left: Vec<_> = sets.iter().zip(outcomes).collect();
    project.policy.apply(&mut left);
    left.into_iter().for_each(|(set, outcome)| round.left.add(set, outcome));
    Ok(round)
}

fn tell(changes: &[Change], round: &Round, args: &FixArgs, out: &mut dyn Write) -> io::Result<()> {
    let (left, is_diff) = (&round.left, args.diff);
    if is_diff {
        fix::diff::write(changes, out)?;
    } else {
        list(changes, out)?;
    }
    list_mentions(&disk::mentions(changes), out)?;
    let made = count(changes.len(), "change");
    match (changes.is_empty(), left.diagnostics.is_empty()) {
        _ if !round.failures.is_empty() => return Ok(()),
        (true, true) => writeln!(out, "Nothing to fix.")?,
        (true, false) => writeln!(out, "Nothing was changed. These are left:\n")?,
        (false, true) if is_diff => writeln!(out, "{made} to make; nothing was written. After that:")?,
        (false, false) if is_diff => writeln!(out, "{made} to make; nothing was written. These would be left:\n")?,
        (false, true) => writeln!(out, "Made {made}.")?,
        (false, false) => writeln!(out, "Made {made}. These are left:\n")?,
    }
    left.write(Format::Pretty, args.color.is_wanted(), out)
}

fn list(changes: &[Change], out: &mut dyn Write) -> io::Result<()> {
    for change in changes {
        match &change.action {
            Action::Create { new, .. } => writeln!(out, "created {}", printable_path(&new.path))?,
            Action::Edit { old, .. } => writeln!(out, "edited {}", printable_path(&old.path))?,
            Action::Rename { from, to, .. } => {
                writeln!(out, "renamed {} → {}", printable_path(from), printable_path(to))?
            }
        }
        change.reasons.iter().try_for_each(|reason| writeln!(out, "  {}", printable(reason)))?;
    }
    if changes.is_empty() { Ok(()) } else { writeln!(out) }
}

fn list_mentions(mentions: &[Mention], out: &mut dyn Write) -> io::Result<()> {
    if mentions.is_empty() {
        return Ok(());
    }
    writeln!(out, "These mention an old name, and are for you to update:")?;
    let here = Path::new(".").canonicalize().unwrap_or_default();
    for Mention { path, line, name } in mentions {
        let place = line.map_or(" (a symbolic link)".to_owned(), |line| format!(":{line}"));
        writeln!(out, "  {}{place}: {}", printable_path(path.strip_prefix(&here).unwrap_or(path)), printable(name))?;
    }
    writeln!(out)
}
