//! `kubeorder fix`: its flags, and what it tells.

mod round;

use std::io::{self, Write};
use std::path::Path;

use clap::Args;

use super::args::{ColorArgs, SetArgs};
use super::{Error, Status, print};
use crate::base::wording::count;
use crate::fix::disk::{self, Mention};
use crate::fix::{self, Action, Change};
use crate::output::findings::{Format, printable, printable_path};
use crate::repository::Project;
use round::Round;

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

pub fn run(args: &FixArgs) -> Result<Status, Error> {
    let project = Project::open(Path::new("."), &args.set.flags())?;
    let mut changes = Vec::new();
    let mut last = round::run(&project, args.diff, &mut changes)?;
    for _ in &project.sets {
        if last.is_stale {
            last = round::run(&project, args.diff, &mut changes)?;
        }
    }
    if !last.left.sets.is_empty() {
        print(|out| tell(&changes, &last, args, out))?;
    }
    last.failures.require_none()?;
    let worst = if args.diff { last.worst } else { last.left.diagnostics.iter().map(|found| found.severity).max() };
    Ok(if worst >= Some(project.fail_on) { Status::Findings } else { Status::Clean })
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
