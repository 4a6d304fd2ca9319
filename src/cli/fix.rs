//! `kubeorder fix`: its flags, and what it tells.

use std::io::{self, Write};
use std::path::Path;

use clap::Args;

use super::args::{ColorArgs, SetArgs};
use super::sets::{self, Failures};
use super::{CommandError, RunStatus, print};
use crate::base::wording::count;
use crate::fix::disk::{self, Mention, Worktree};
use crate::fix::round::{self, Mode};
use crate::fix::{self, Action, Change};
use crate::output::findings::{Format, Report, printable, printable_path};

/// A round repairs every set, except one that shares a file with a set repaired before it. Two or
/// three are usual.
const MAX_ROUNDS: usize = 16;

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

pub fn run(args: &FixArgs) -> Result<RunStatus, CommandError> {
    let mut mode = if args.diff {
        Mode::Preview
    } else {
        Mode::Write
    };
    let mut rounds = 0;
    let mut changes = Vec::new();
    let mut write_errors = Vec::new();
    loop {
        let project = sets::open_with_change(&args.set.flags())?;
        let worktree = Worktree::new(Path::new("."));
        let mut failures = Failures::default();
        let mut round = round::run(
            &project,
            &worktree,
            &sets::with_catalogs(&project, &mut failures)?,
            mode,
        );
        print(|out| {
            if args.diff {
                fix::diff::write(&round.changes, out)
            } else {
                list(&round.changes, out)
            }
        })?;
        let is_disk_changed = mode == Mode::Write && !round.changes.is_empty();
        changes.append(&mut round.changes);
        write_errors.append(&mut round.write_errors);
        rounds += 1;
        if is_disk_changed {
            mode = if rounds < MAX_ROUNDS && write_errors.is_empty() {
                Mode::Write
            } else {
                Mode::Check
            };
            continue;
        }

        failures.note_lines(write_errors.iter().map(ToString::to_string).collect());
        let (sets, outcomes): (Vec<_>, Vec<_>) = round.left.into_iter().unzip();
        let left = sets::report(&project, sets.iter().zip(outcomes));
        failures.note_unchecked(&project, &left, Format::Pretty);
        print(|out| list_mentions(&disk::mentions(&worktree, &changes), out))?;
        if !left.sets.is_empty() {
            print(|out| conclude(&changes, &left, args, out))?;
        }
        if round.hidden > 0 {
            print(|out| {
                writeln!(
                    out,
                    "The baseline hides {}; see --no-baseline.",
                    count(round.hidden, "finding")
                )
            })?;
        }
        failures.require_none()?;
        return Ok(if round.worst >= Some(project.fail_on) {
            RunStatus::Findings
        } else {
            RunStatus::Clean
        });
    }
}

/// Counts the changes, and reports what is left as `check` does.
fn conclude(
    changes: &[Change],
    left: &Report,
    args: &FixArgs,
    out: &mut dyn Write,
) -> io::Result<()> {
    let made = count(changes.len(), "change");
    match (changes.is_empty(), left.diagnostics.is_empty()) {
        (true, true) => writeln!(out, "Nothing to fix.")?,
        (true, false) => writeln!(out, "Nothing was changed. These are left:\n")?,
        (false, true) if args.diff => {
            writeln!(out, "{made} to make; nothing was written. After that:")?;
        }
        (false, false) if args.diff => writeln!(
            out,
            "{made} to make; nothing was written. These would be left:\n"
        )?,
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
                writeln!(
                    out,
                    "renamed {} → {}",
                    printable_path(from),
                    printable_path(to)
                )?;
            }
        }
        for reason in &change.reasons {
            writeln!(out, "  {}", printable(reason))?;
        }
    }
    if changes.is_empty() {
        Ok(())
    } else {
        writeln!(out)
    }
}

fn list_mentions(mentions: &[Mention], out: &mut dyn Write) -> io::Result<()> {
    if mentions.is_empty() {
        return Ok(());
    }
    writeln!(out, "These mention an old name, and are for you to update:")?;
    let here = Path::new(".").canonicalize().unwrap_or_default();
    for Mention { path, line, name } in mentions {
        let place = line.map_or(" (a symbolic link)".to_owned(), |line| format!(":{line}"));
        writeln!(
            out,
            "  {}{place}: {}",
            printable_path(path.strip_prefix(&here).unwrap_or(path)),
            printable(name)
        )?;
    }
    writeln!(out)
}
