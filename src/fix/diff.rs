//! Shows changes as a unified diff, for reading: secrets are masked, and control characters
//! escaped.

use std::io::{self, Write};

use similar::{ChangeTag, TextDiff};

use super::{Action, Change};
use crate::base::limits::DIFF_TIMEOUT;
use crate::output::findings::{printable, printable_path};
use crate::secrets::masked_text;

pub fn write(changes: &[Change], out: &mut dyn Write) -> io::Result<()> {
    for change in changes {
        for reason in &change.reasons {
            writeln!(out, "# {}", printable(reason))?;
        }
        match &change.action {
            Action::Create { new, .. } => {
                writeln!(out, "--- /dev/null\n+++ {}", printable_path(&new.path))?;
                hunks("", &new.text, out)?;
            }
            Action::Edit { old, new } => {
                writeln!(out, "--- {0}\n+++ {0}", printable_path(&old.path))?;
                hunks(&old.text, &new.text, out)?;
            }
            Action::Rename { from, to, .. } => {
                writeln!(
                    out,
                    "rename from {}\nrename to {}",
                    printable_path(from),
                    printable_path(to)
                )?;
            }
        }
        writeln!(out)?;
    }
    Ok(())
}

fn hunks(old: &str, new: &str, out: &mut dyn Write) -> io::Result<()> {
    let old_masked = masked_text(old);
    let new_masked = masked_text(new);
    let old_shown: Vec<&str> = old_masked.as_deref().unwrap_or(old).lines().collect();
    let new_shown: Vec<&str> = new_masked.as_deref().unwrap_or(new).lines().collect();
    let old: Vec<&str> = old.lines().collect();
    let new: Vec<&str> = new.lines().collect();
    let diff = TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_slices(&old, &new);
    for hunk in diff.unified_diff().iter_hunks() {
        writeln!(out, "{}", hunk.header())?;
        for change in hunk.iter_changes() {
            // An unchanged line may be masked in only one of the two texts, so take the one that
            // hides more.
            let sides = [
                change.old_index().map(|line| old_shown[line]),
                change.new_index().map(|line| new_shown[line]),
            ];
            let line = sides
                .into_iter()
                .flatten()
                .max_by_key(|line| line.matches('*').count())
                .unwrap_or_default();
            let sign = match change.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            writeln!(out, "{sign}{}", printable(line))?;
        }
    }
    Ok(())
}
