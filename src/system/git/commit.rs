//! The commit that a hook is asked about.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::{Git, list_files, repository_root};
use crate::base::paths::absolute;

/// The two ends of the commits that pre-commit was asked to check. None where it checks a commit
/// that is being made.
pub fn hook_range() -> Option<(String, String)> {
    std::env::var("PRE_COMMIT_FROM_REF")
        .ok()
        .zip(std::env::var("PRE_COMMIT_TO_REF").ok())
}

/// The files that the commit deletes or renames, since pre-commit names only files that exist.
pub fn deleted_files(root: &Path) -> Option<Vec<PathBuf>> {
    let range = hook_range().map(|(from, to)| format!("{from}...{to}"));
    let mut arguments = vec![
        "diff",
        "--name-only",
        "--no-renames",
        "--diff-filter=D",
        "-z",
    ];
    match &range {
        Some(range) => arguments.extend(["--end-of-options", range]),
        None => arguments.push("--cached"),
    }
    Git::new(root).paths(&arguments).ok()
}

/// What the work tree has, and the commit that is being made does not. A folder stands for all that
/// is in it.
pub struct Uncommitted {
    untracked: FxHashSet<PathBuf>,
    ignored: FxHashSet<PathBuf>,
}

impl Uncommitted {
    /// None if no commit is being made: outside git, or where one of the `changed` files is itself
    /// not tracked.
    pub fn find(changed: &[PathBuf]) -> Option<Self> {
        let here = absolute(Path::new("."));
        let root = repository_root(&here)?;
        let others = ["--others", "--exclude-standard", "--directory"];
        let (untracked, ignored) = rayon::join(
            || list_files(root, &others),
            || list_files(root, &[&others[..], &["--ignored"]].concat()),
        );
        let found = Self {
            untracked: untracked
                .into_iter()
                .filter(|path| !is_fetched_chart(path))
                .collect(),
            ignored: ignored.into_iter().collect(),
        };
        if changed
            .iter()
            .any(|path| found.is_untracked(path) || found.is_ignored(path))
        {
            None
        } else {
            Some(found)
        }
    }

    /// Whether `git add` would take it, and was not run.
    pub fn is_untracked(&self, path: &Path) -> bool {
        holds(&self.untracked, path) && !self.is_ignored(path)
    }

    pub fn is_ignored(&self, path: &Path) -> bool {
        holds(&self.ignored, path)
    }
}

/// Whether it lies where Helm and kustomize put the charts that they fetch. Every build fetches
/// those for itself.
fn is_fetched_chart(path: &Path) -> bool {
    let mut homes = path.ancestors().filter(|above| above.ends_with("charts"));
    let fetchers = ["Chart.yaml", "kustomization.yaml", "kustomization.yml"];
    homes.any(|home| {
        fetchers
            .iter()
            .any(|name| home.with_file_name(name).is_file())
    })
}

fn holds(paths: &FxHashSet<PathBuf>, path: &Path) -> bool {
    !paths.is_empty()
        && absolute(path)
            .ancestors()
            .any(|above| paths.contains(above))
}
