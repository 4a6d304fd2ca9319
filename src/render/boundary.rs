//! What a controller's build can read: the repository, and what `sync` fetched in its place.
//!
//! The machine that runs kubeorder has more, such as a CI job's credentials. Those must reach neither a finding nor the
//! cache, whatever path or link a pull request adds.

use std::path::{Path, PathBuf};

use crate::base::paths::absolute;
use crate::base::source::Location;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::lock::Synced;
use crate::set::owner::Owner;
use crate::system::folder::Folder;
use crate::system::git::repository_root;

#[derive(Clone, Default)]
pub struct Boundary {
    /// Canonical. With none, everything may be read.
    roots: Vec<PathBuf>,
}

impl Boundary {
    pub fn none() -> Self {
        Self::default()
    }

    /// Outside git only an owner tells where the repository ends. With none there is no boundary.
    pub fn around(folder: &Folder, owner: Option<&Owner>, synced: &Synced) -> Self {
        let mut within = vec![absolute(&folder.given)];
        if let Some(owner) = owner {
            if owner.is_synced {
                within.clear();
            }
            within.push(absolute(&owner.object.source.path));
        }
        let mut roots = Vec::new();
        for path in &within {
            // From a submodule, a build may read the repository that holds it.
            let submodules = path.ancestors().filter(|above| above.join(".git").is_file());
            let holders = submodules.filter_map(|submodule| repository_root(submodule.parent()?));
            let holders = holders.filter(|holder| holder.join(".gitmodules").is_file());
            roots.extend(repository_root(path).into_iter().chain(holders).filter_map(|root| root.canonicalize().ok()));
        }
        if let Some(owner) = owner.filter(|owner| roots.is_empty() && !owner.is_synced) {
            roots.extend(owner.source_root.canonicalize());
        }
        if !roots.is_empty() {
            roots.extend(synced.fetched_folders());
        }
        Self { roots }
    }

    pub fn is_open(&self) -> bool {
        self.roots.is_empty()
    }

    /// Whether the path, or a link on its way, leads out. A path at which there is nothing does not.
    pub fn excludes(&self, path: &Path) -> bool {
        !self.is_open() && path.canonicalize().is_ok_and(|real| self.roots.iter().all(|root| !real.starts_with(root)))
    }
}

/// `name` is the path as its author wrote it.
pub fn leads_out(location: Location, name: &str) -> Diagnostic {
    let message = format!("the build fails: {name} leads out of the repository, and the controller has only that");
    Diagnostic::new(Rule::BuildFailed, Severity::Error, location, message).help("keep a copy in the repository")
}
