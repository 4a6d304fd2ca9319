//! `--changed`: narrows a project to the sets that a commit touches.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{CONFIG_FILE, Project};
use crate::base::paths::absolute;
use crate::base::source::file_name;
use crate::set::has_manifest_extension;

/// `own_files` are the config and the baseline, which bear on every set.
pub fn select(project: &mut Project, folder: &Path, changed: &[PathBuf], own_files: &[PathBuf]) {
    // Without git's word on what was deleted, any set may have lost a file.
    let Some(deleted) = deleted(folder) else { return };
    let files: Vec<PathBuf> = changed.iter().chain(&deleted).map(|path| absolute(path)).collect();
    if files.iter().any(|file| own_files.contains(file) || file_name(file) == CONFIG_FILE) {
        return;
    }
    let is_touched: Vec<bool> =
        project.sets.iter().map(|entry| files.iter().any(|file| entry.draws_on(file))).collect();
    for (index, entry) in project.sets.iter_mut().enumerate() {
        entry.is_selected = is_touched[index] || entry.after.iter().any(|&earlier| is_touched[earlier]);
    }
    project.changed = files.into_iter().filter(|file| has_manifest_extension(file)).collect();
}

/// pre-commit names only files that exist. A rename counts as a deletion too.
fn deleted(folder: &Path) -> Option<Vec<PathBuf>> {
    let range = match ["PRE_COMMIT_FROM_REF", "PRE_COMMIT_TO_REF"].map(std::env::var) {
        [Ok(from), Ok(to)] => vec!["--end-of-options".to_owned(), format!("{from}...{to}")],
        _ => vec!["--cached".to_owned()],
    };
    let mut git = Command::new("git");
    git.args(["diff", "--name-only", "--no-renames", "--diff-filter=D", "--relative", "-z"]);
    let output = git.args(range).current_dir(folder).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8(output.stdout).ok()?.split_terminator('\0').map(|name| folder.join(name)).collect())
}
