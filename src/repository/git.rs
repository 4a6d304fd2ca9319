//! What is asked of git, and of the folders that it marks as repositories.

use std::path::{Path, PathBuf};
use std::process::Command;

/// The root of the git repository, worktree or submodule that holds an absolute path.
pub fn repository_root(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// The nearest file or folder of this name in an absolute `folder` or above it, up to the root of its repository.
pub fn find_upward(folder: &Path, name: &str) -> Option<PathBuf> {
    let root = repository_root(folder);
    let within = folder.ancestors().take_while(|above| root.is_none_or(|root| above.starts_with(root)));
    within.map(|above| above.join(name)).find(|path| path.exists())
}

/// The addresses of the remotes of the repository at `root`. Empty if it has none, or git cannot tell.
pub fn remotes(root: &Path) -> Vec<String> {
    let mut git = Command::new("git");
    // In a container the checkout often belongs to another user. Reading its config runs nothing from it.
    git.args(["-c", "safe.directory=*", "config", "--get-regexp", r"^remote\..*\.url$"]);
    // Within a hook these name the repository that is being committed to, which a submodule is not.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    let listing = output(git, root).unwrap_or_default();
    listing.lines().filter_map(|line| Some(line.split_once(' ')?.1.to_owned())).collect()
}

/// The name of the repository at an address, and then that of its owner.
pub fn last_parts(url: &str, count: usize) -> Vec<String> {
    url.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']).take(count).map(str::to_lowercase).collect()
}

/// The files that the commit being made deletes or renames, since pre-commit names only files that exist.
pub fn deleted_files(folder: &Path) -> Option<Vec<PathBuf>> {
    let range = match ["PRE_COMMIT_FROM_REF", "PRE_COMMIT_TO_REF"].map(std::env::var) {
        [Ok(from), Ok(to)] => vec!["--end-of-options".to_owned(), format!("{from}...{to}")],
        _ => vec!["--cached".to_owned()],
    };
    let mut git = Command::new("git");
    git.args(["diff", "--name-only", "--no-renames", "--diff-filter=D", "--relative", "-z"]).args(range);
    Some(output(git, folder)?.split_terminator('\0').map(|name| folder.join(name)).collect())
}

fn output(mut git: Command, folder: &Path) -> Option<String> {
    let output = git.current_dir(folder).output().ok().filter(|output| output.status.success())?;
    String::from_utf8(output.stdout).ok()
}
