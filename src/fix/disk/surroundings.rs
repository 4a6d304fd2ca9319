//! Answers the planner's questions for a set that was read from disk.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::pins::Pins;
use super::{Worktree, folder_of, real, real_folder};
use crate::diagnostic::Diagnostic;
use crate::fix::surroundings::refuse_if;
use crate::fix::{Difference, FixAdvice, Obstacle, Surroundings};
use crate::project::Project;
use crate::set::Set;
use crate::validate::schema::Catalog;

/// What all the sets of a repository have to respect.
pub struct Disk<'a> {
    worktree: &'a Worktree,
    project: &'a Project,
    /// The files with findings in the baseline.
    accepted: Vec<PathBuf>,
    /// What the flags, the config and the baseline name.
    named: OnceLock<Pins>,
}

/// The surroundings of one set.
pub struct AroundSet<'a> {
    disk: &'a Disk<'a>,
    set: &'a Set,
    /// The set's own PATHs, and what it reads as existing.
    named: OnceLock<Pins>,
    shared: OnceLock<Pins>,
    references: OnceLock<Result<Vec<Arc<Pins>>, Obstacle>>,
}

impl<'a> Disk<'a> {
    pub fn new(worktree: &'a Worktree, project: &'a Project, accepted: Vec<PathBuf>) -> Self {
        Self {
            worktree,
            project,
            accepted,
            named: OnceLock::new(),
        }
    }

    pub fn around(&'a self, set: &'a Set) -> AroundSet<'a> {
        AroundSet {
            disk: self,
            set,
            named: OnceLock::new(),
            shared: OnceLock::new(),
            references: OnceLock::new(),
        }
    }

    /// The names that `fix` would pick for the findings that are `shown` in the set.
    pub fn advice(&self, set: &Set, catalog: &Catalog, shown: &[Diagnostic]) -> FixAdvice {
        FixAdvice::work_out(set, catalog, &self.around(set), shown)
    }

    fn named(&self) -> &Pins {
        self.named.get_or_init(|| {
            let mut pins = Pins::default();
            pins.add(self.project.named_paths(), &Obstacle::NamedByConfig);
            pins.add(&self.accepted, &Obstacle::InBaseline);
            pins
        })
    }

    fn check_file_rename_is_neutral(&self, old: &Path, new: &Path) -> Result<(), Obstacle> {
        let policy = &self.project.policy;
        let difference = if policy.excludes(old) != policy.excludes(new) {
            Some(Difference::Exclude)
        } else if !policy.overrides_of(old).eq(policy.overrides_of(new)) {
            Some(Difference::Overrides)
        } else {
            self.worktree
                .treatment(old)?
                .difference_to(&*self.worktree.treatment(new)?)
        };
        match difference {
            Some(difference) => Err(Obstacle::ChangesTreatment {
                new: new.to_owned(),
                difference,
            }),
            None => Ok(()),
        }
    }
}

impl AroundSet<'_> {
    /// Refuses if a flag, the config, the baseline, a link or a kustomization refers to the file or
    /// folder.
    fn require_unreferenced(&self, entry: &Path) -> Result<(), Obstacle> {
        let own = self.named.get_or_init(|| {
            let mut pins = Pins::default();
            pins.add(&self.set.paths, &Obstacle::HoldsPath);
            pins.add(
                self.set.existing_files().map(|file| &file.source.path),
                &Obstacle::Existing,
            );
            pins
        });
        let entry = real(entry);
        let mut all = [own, self.disk.named()]
            .into_iter()
            .chain(self.references()?.iter().map(Arc::as_ref));
        all.find_map(|pins| pins.get(&entry).cloned())
            .map_or(Ok(()), Err)
    }

    fn references(&self) -> Result<&[Arc<Pins>], Obstacle> {
        self.references
            .get_or_init(|| self.search_references())
            .as_deref()
            .map_err(Obstacle::clone)
    }

    /// What the links and kustomizations around each of the set's PATHs refer to.
    fn search_references(&self) -> Result<Vec<Arc<Pins>>, Obstacle> {
        let mut references = Vec::new();
        for path in &self.set.paths {
            let folder = if path.is_file() {
                folder_of(path)
            } else {
                path
            };
            references.push(self.disk.worktree.references_around(&real_folder(folder))?);
        }
        references.dedup_by(|a, b| Arc::ptr_eq(a, b));
        Ok(references)
    }

    fn require_unshared(&self, entry: &Path) -> Result<(), Obstacle> {
        let shared = self.shared.get_or_init(|| {
            let mut pins = Pins::default();
            pins.add(self.disk.project.shared_files(self.set), &Obstacle::Shared);
            pins
        });
        shared.get(&real(entry)).cloned().map_or(Ok(()), Err)
    }
}

impl Surroundings for AroundSet<'_> {
    fn has(&self, path: &Path) -> bool {
        if fs::symlink_metadata(path).is_ok() {
            return true;
        }
        // A link that dangles today would start to lead to the new file.
        let Ok(references) = self.references() else {
            return false;
        };
        references
            .iter()
            .any(|pins| pins.get(&real(path)).is_some())
    }

    fn may_edit(&self, file: &Path) -> Result<(), Obstacle> {
        let metadata = fs::symlink_metadata(file).map_err(|_| Obstacle::NotRegular)?;
        refuse_if(metadata.is_symlink(), Obstacle::SymbolicLink)?;
        refuse_if(!metadata.is_file(), Obstacle::NotRegular)?;
        refuse_if(is_read_only(file), Obstacle::ReadOnly)?;
        // An edit replaces the file with a new one, so it writes to the folder, and parts the file
        // from its links.
        refuse_if(is_read_only(folder_of(file)), Obstacle::InReadOnlyFolder)?;
        refuse_if(has_other_hard_links(&metadata), Obstacle::HardLinked)
    }

    /// A set that reads the whole folder gets the new file too. Whatever names the old file would
    /// lose the objects.
    fn may_split(&self, file: &Path) -> Result<(), Obstacle> {
        self.require_unreferenced(file)
    }

    fn may_rename(&self, entry: &Path, folder: &Path) -> Result<(), Obstacle> {
        let mut folders_left = entry
            .ancestors()
            .skip(1)
            .take_while(|above| *above != folder)
            .peekable();
        refuse_if(
            entry.is_symlink() && folders_left.peek().is_some(),
            Obstacle::SymbolicLinkStaysInFolder,
        )?;
        refuse_if(
            is_read_only(folder_of(entry)) || is_read_only(folder),
            Obstacle::InReadOnlyFolder,
        )?;
        refuse_if(entry.is_dir() && is_read_only(entry), Obstacle::ReadOnly)?;
        self.require_unreferenced(entry)?;
        self.require_unshared(entry)?;
        // Whatever refers to a folder would lose a file that moves up out of it.
        refuse_if(
            folders_left.any(|left| self.require_unreferenced(left).is_err()),
            Obstacle::Shared,
        )
    }

    fn check_treated_alike(&self, old: &Path, new: &Path) -> Result<(), Obstacle> {
        if old.is_symlink() || !old.is_dir() {
            return self.disk.check_file_rename_is_neutral(old, new);
        }
        // Every file in a folder gets a new path, be it a manifest or a private key.
        for entry in ignore::WalkBuilder::new(old)
            .standard_filters(false)
            .build()
            .flatten()
        {
            // A submodule is registered under its path.
            refuse_if(entry.file_name() == ".git", Obstacle::HoldsRepository)?;
            if let Ok(below) = entry.path().strip_prefix(old)
                && entry.file_type().is_some_and(|kind| !kind.is_dir())
            {
                let verdict = self
                    .disk
                    .check_file_rename_is_neutral(entry.path(), &new.join(below));
                verdict.map_err(|obstacle| Obstacle::Holds {
                    file: below.to_owned(),
                    obstacle: Box::new(obstacle),
                })?;
            }
        }
        Ok(())
    }

    fn may_create(&self, neighbour: &Path, new: &Path) -> Result<(), Obstacle> {
        refuse_if(
            is_read_only(folder_of(neighbour)),
            Obstacle::InReadOnlyFolder,
        )?;
        let worktree = self.disk.worktree;
        let difference = if self.disk.project.policy.excludes(new) {
            Difference::Exclude
        } else if worktree.treatment(new)?.is_ignored && !worktree.treatment(neighbour)?.is_ignored
        {
            Difference::BecomesIgnored
        } else {
            return Ok(());
        };
        Err(Obstacle::ChangesTreatment {
            new: new.to_owned(),
            difference,
        })
    }
}

/// The mode counts even for root, whom the system would let write: it says what the owner wants.
fn is_read_only(path: &Path) -> bool {
    let path = &Path::new(".").join(path);
    #[cfg(unix)]
    if rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_err() {
        return true;
    }
    // On Windows, the read-only flag of a folder does not protect it.
    fs::metadata(path).is_ok_and(|metadata| {
        metadata.permissions().readonly() && (cfg!(unix) || metadata.is_file())
    })
}

#[cfg(unix)]
fn has_other_hard_links(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(metadata) > 1
}

/// Only Unix tells the number of links through stable Rust.
#[cfg(not(unix))]
fn has_other_hard_links(_: &Metadata) -> bool {
    false
}
