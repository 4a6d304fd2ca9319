//! The one way to run git, and the folders that it marks as repositories.

mod commit;
mod revision;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use commit::{Uncommitted, deleted_files, hook_range};
pub use revision::{Revision, Was};

use super::reason;
use crate::base::paths::absolute;

/// No question of ours needs a program that the repository's config names.
const SETTINGS: [&str; 2] = ["core.fsmonitor=false", "core.hooksPath=/dev/null"];

/// The variables by which a hook is told of the repository that is being committed to.
const HOOK_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"];

/// git, in one folder.
#[derive(Clone, Copy)]
pub struct Git<'a> {
    folder: &'a Path,
    trusts_any_user: bool,
    may_fetch: bool,
}

impl<'a> Git<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self {
            folder,
            trusts_any_user: false,
            may_fetch: false,
        }
    }

    /// In a container the checkout often belongs to another user. Use this only for commands that
    /// run no filter.
    pub fn for_any_user(self) -> Self {
        Self {
            trusts_any_user: true,
            ..self
        }
    }

    /// Only `sync` may have git use the network.
    pub fn with_network(self) -> Self {
        Self {
            may_fetch: true,
            ..self
        }
    }

    pub fn command(self, arguments: &[&str]) -> Command {
        let mut git = Command::new("git");
        for setting in SETTINGS {
            git.args(["-c", setting]);
        }
        if self.trusts_any_user {
            git.args(["-c", "safe.directory=*"]);
        }
        if !self.may_fetch {
            git.env("GIT_NO_LAZY_FETCH", "1");
        }
        if repository_root(&absolute(Path::new("."))) != Some(self.folder) {
            for variable in HOOK_VARIABLES {
                git.env_remove(variable);
            }
        }
        git.envs([
            ("GIT_LFS_SKIP_SMUDGE", "1"),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_FLUSH", "1"),
        ]);
        git.args(arguments)
            .current_dir(self.folder)
            .stdin(Stdio::null());
        git
    }

    /// What the command prints. The error is a clause.
    pub fn bytes(self, arguments: &[&str]) -> io::Result<Vec<u8>> {
        let output = self.command(arguments).output();
        let output = output
            .map_err(|error| io::Error::other(format!("cannot run git: {}", reason(&error))))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let said = String::from_utf8_lossy(&output.stderr);
        Err(io::Error::other(format!(
            "git says: {}",
            said.lines().next().unwrap_or("nothing")
        )))
    }

    pub fn text(self, arguments: &[&str]) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(arguments)?)
            .trim_end()
            .to_owned())
    }

    /// The absolute paths that a command with `-z` prints.
    pub fn paths(self, arguments: &[&str]) -> io::Result<Vec<PathBuf>> {
        Ok(self
            .text(arguments)?
            .split_terminator('\0')
            .map(|name| self.folder.join(name))
            .collect())
    }
}

/// The root of the git repository, worktree or submodule that holds an absolute path.
pub fn repository_root(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// The places at which a file of this name may be: in an absolute `folder` and above it, up to its
/// repository's root.
pub fn upward(folder: &Path, name: &str) -> impl Iterator<Item = PathBuf> {
    let root = repository_root(folder);
    let within = folder
        .ancestors()
        .take_while(move |above| root.is_none_or(|root| above.starts_with(root)));
    within.map(move |above| above.join(name))
}

/// The addresses of the remotes of the repository at `root`. Empty if it has none, or git cannot
/// tell.
pub fn remotes(root: &Path) -> Vec<String> {
    let listing =
        Git::new(root)
            .for_any_user()
            .text(&["config", "--get-regexp", r"^remote\..*\.url$"]);
    listing
        .unwrap_or_default()
        .lines()
        .filter_map(|line| Some(line.split_once(' ')?.1.to_owned()))
        .collect()
}

/// The name of the repository at an address, and then that of its owner.
pub fn last_parts(url: &str, count: usize) -> Vec<String> {
    url.trim_end_matches('/')
        .trim_end_matches(".git")
        .rsplit(['/', ':'])
        .take(count)
        .map(str::to_lowercase)
        .collect()
}

/// The files that the repository at `root` tracks, with those of its submodules. Empty if git
/// cannot tell.
pub fn tracked_files(root: &Path) -> Vec<PathBuf> {
    list_files(root, &["--cached", "--recurse-submodules"])
}

fn list_files(root: &Path, options: &[&str]) -> Vec<PathBuf> {
    Git::new(root)
        .for_any_user()
        .paths(&[&["ls-files", "-z"], options].concat())
        .unwrap_or_default()
}
