//! What is asked of git, and of the folders that it marks as repositories.

use std::path::{Path, PathBuf};
use std::process::Command;

use rustc_hash::FxHashSet;

use crate::base::paths::absolute;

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

/// The files that the repository at `root` tracks, with those of its submodules. Empty if git cannot tell.
pub fn tracked_files(root: &Path) -> Vec<PathBuf> {
    list_files(root, &["--cached", "--recurse-submodules"])
}

/// What the work tree has, and the commit that is being made does not. A folder stands for all that is in it.
pub struct Uncommitted {
    untracked: FxHashSet<PathBuf>,
    ignored: FxHashSet<PathBuf>,
}

impl Uncommitted {
    /// None if no commit is being made: outside git, or where one of the `changed` files is itself not tracked.
    pub fn find(changed: &[PathBuf]) -> Option<Self> {
        let here = absolute(Path::new("."));
        let root = repository_root(&here)?;
        let others = ["--others", "--exclude-standard", "--directory"];
        let found = Self {
            untracked: list_files(root, &others).into_iter().filter(|path| !is_fetched_chart(path)).collect(),
            ignored: list_files(root, &[&others[..], &["--ignored"]].concat()).into_iter().collect(),
        };
        if changed.iter().any(|path| found.is_untracked(path) || found.is_ignored(path)) { None } else { Some(found) }
    }

    /// Whether `git add` would take it, and was not run.
    pub fn is_untracked(&self, path: &Path) -> bool {
        holds(&self.untracked, path) && !self.is_ignored(path)
    }

    pub fn is_ignored(&self, path: &Path) -> bool {
        holds(&self.ignored, path)
    }
}

/// Whether it lies where Helm and kustomize put the charts that they fetch. Those are fetched anew wherever it is built.
fn is_fetched_chart(path: &Path) -> bool {
    let is_fetcher =
        |name: &&str| path.ancestors().any(|above| above.ends_with("charts") && above.with_file_name(name).is_file());
    ["Chart.yaml", "kustomization.yaml", "kustomization.yml"].iter().any(is_fetcher)
}

fn holds(paths: &FxHashSet<PathBuf>, path: &Path) -> bool {
    !paths.is_empty() && absolute(path).ancestors().any(|above| paths.contains(above))
}

fn list_files(root: &Path, options: &[&str]) -> Vec<PathBuf> {
    let mut git = Command::new("git");
    // The checkout may belong to another user, and a file system monitor is the one program that its config could run.
    git.args(["-c", "safe.directory=*", "-c", "core.fsmonitor=false", "ls-files", "-z"]).args(options);
    output(git, root).unwrap_or_default().split_terminator('\0').map(|name| root.join(name)).collect()
}

fn output(mut git: Command, folder: &Path) -> Option<String> {
    let output = git.current_dir(folder).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}
