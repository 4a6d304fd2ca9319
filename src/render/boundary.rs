//! What a controller's build can read: the repository, and what `sync` fetched in its place.
//!
//! The machine that runs kubeorder has more, such as a CI job's credentials. Those must reach
//! neither a finding nor the cache, whatever path or link a pull request adds.

use std::path::{Path, PathBuf};

use super::Job;
use crate::base::source::Location;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::system::Files;
use crate::system::folder::Folder;

#[derive(Clone, Default)]
pub struct Boundary {
    /// Real. With none, everything may be read.
    roots: Vec<PathBuf>,
    files: Files,
}

impl Boundary {
    pub fn none() -> Self {
        Self::default()
    }

    /// Outside git only an owner tells where the repository ends. With none there is no boundary.
    pub fn around(folder: &Folder, job: &Job) -> Self {
        let files = job.files;
        let local_part = job.part().filter(|part| !part.is_synced);
        let mut roots = Vec::new();
        if local_part.is_some() || job.owner.is_none() {
            roots.extend(repositories_around(&files.absolute(&folder.given), files));
        }
        if let Some(owner) = job.owner {
            roots.extend(repositories_around(
                &files.absolute(&owner.object.source.path),
                files,
            ));
        }
        if roots.is_empty() {
            roots.extend(local_part.and_then(|part| files.real(&part.source_root)));
        }
        if !roots.is_empty() {
            roots.extend(job.synced.fetched_folder().map(Path::to_owned));
        }
        roots.dedup();
        Self {
            roots,
            files: files.clone(),
        }
    }

    /// Admits only what lies below `root`.
    pub fn of_repository(root: &Path, files: &Files) -> Self {
        Self {
            roots: files.real(root).into_iter().collect(),
            files: files.clone(),
        }
    }

    pub fn is_open(&self) -> bool {
        self.roots.is_empty()
    }

    /// Whether the path, or a link on its way, leads out. A path at which there is nothing does
    /// not.
    pub fn excludes(&self, path: &Path) -> bool {
        !self.is_open()
            && self
                .files
                .real(path)
                .is_some_and(|real| self.roots.iter().all(|root| !real.starts_with(root)))
    }
}

/// The real root of the repository that holds an absolute path. From a submodule, a build may read
/// the repository that holds that too.
fn repositories_around(path: &Path, files: &Files) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    let mut inner = files.repository_root(path);
    while let Some(root) = inner {
        roots.extend(files.real(root));
        let outer = if root.join(".git").is_file() {
            root.parent().and_then(|above| files.repository_root(above))
        } else {
            None
        };
        inner = outer.filter(|outer| outer.join(".gitmodules").is_file());
    }
    roots
}

/// `name` is the path as its author wrote it.
pub fn leads_out(location: Location, name: &str) -> Diagnostic {
    let message = format!(
        "the build fails: {name} leads out of the repository, and the controller has only that"
    );
    Diagnostic::new(Rule::BuildFailed, Severity::Error, location, message)
        .help("keep a copy in the repository")
}
