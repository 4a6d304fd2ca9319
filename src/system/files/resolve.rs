//! Follows a path through its links, as `realpath` does, but in any view of the files.
//!
//! The system's own function sees only the disk, and does not tell which links it has passed.

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, PoisonError};

use super::{EntryKind, Files, View};
use crate::system::git::Was;

/// Linux's limit.
const MAX_LINKS: usize = 40;

#[derive(Clone)]
pub struct Resolved {
    /// Where the path ends. If it leads nowhere, the first place on the way at which there is
    /// nothing.
    pub real: PathBuf,
    /// None if there is nothing.
    pub kind: Option<EntryKind>,
    pub links: Vec<PathBuf>,
}

enum Unfollowed {
    Link(PathBuf),
    Plain(EntryKind),
}

impl Files {
    /// As `git::repository_root`, but the disk is asked about each folder only once.
    pub fn repository_root<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        path.ancestors()
            .find(|folder| self.resolve(&folder.join(".git")).kind.is_some())
    }

    /// `path` is absolute.
    pub(super) fn resolve(&self, path: &Path) -> Arc<Resolved> {
        let mut links_left = MAX_LINKS;
        self.resolve_within(path, &mut links_left)
    }

    fn resolve_within(&self, path: &Path, links_left: &mut usize) -> Arc<Resolved> {
        let memory = &self.store.resolved;
        if let Some(known) = memory
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(path.as_os_str())
        {
            return Arc::clone(known);
        }
        let resolved = match (path.parent(), path.components().next_back()) {
            (Some(parent), Some(last)) => {
                let folder = self.resolve_within(parent, links_left);
                self.step(&folder, last, links_left)
            }
            _ => Resolved {
                real: path.to_owned(),
                kind: Some(EntryKind::Folder),
                links: Vec::new(),
            },
        };
        let resolved = Arc::new(resolved);
        memory
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(path.into(), Arc::clone(&resolved));
        resolved
    }

    fn step(&self, folder: &Resolved, name: Component, links_left: &mut usize) -> Resolved {
        let mut resolved = folder.clone();
        if folder.kind != Some(EntryKind::Folder) {
            resolved.kind = None;
            return resolved;
        }
        if name == Component::ParentDir {
            resolved.real.pop();
            return resolved;
        }
        resolved.real.push(name);
        match self.entry_at(&resolved.real) {
            Some(Unfollowed::Plain(kind)) => resolved.kind = Some(kind),
            Some(Unfollowed::Link(target)) if *links_left > 0 => {
                *links_left -= 1;
                let end = self.resolve_within(&folder.real.join(target), links_left);
                let link = std::mem::replace(&mut resolved.real, end.real.clone());
                resolved.links.push(link);
                resolved.links.extend_from_slice(&end.links);
                resolved.kind = end.kind;
            }
            Some(Unfollowed::Link(_)) | None => resolved.kind = None,
        }
        resolved
    }

    /// What is at a path whose folder is real.
    fn entry_at(&self, path: &Path) -> Option<Unfollowed> {
        if let View::Earlier(earlier) = &self.store.view
            && let Some(was) = earlier.revision.was(path)
        {
            return match was {
                Was::Absent => None,
                Was::Folder => Some(Unfollowed::Plain(EntryKind::Folder)),
                Was::File(_) => Some(Unfollowed::Plain(EntryKind::File)),
                Was::Link(blob) => {
                    let target = earlier.revision.read(blob).ok()?;
                    Some(Unfollowed::Link(String::from_utf8(target).ok()?.into()))
                }
            };
        }
        match path.symlink_metadata() {
            Ok(metadata) if metadata.is_symlink() => path.read_link().ok().map(Unfollowed::Link),
            Ok(metadata) => Some(Unfollowed::Plain(metadata.file_type().into())),
            Err(_) => self
                .buffer(path)
                .map(|_| Unfollowed::Plain(EntryKind::File)),
        }
    }
}
