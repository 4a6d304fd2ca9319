//! The part of `fix` that looks at the file system, and writes to it.

mod git;
mod mentions;
mod pins;
mod sops;
mod surroundings;
mod worktree;
mod write;

use std::path::{Path, PathBuf};

pub use mentions::{Mention, mentions};
pub use surroundings::{AroundSet, Disk};
pub use worktree::Worktree;
pub use write::{WriteError, write};

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// The absolute path with every link resolved, except in its last part. It need not exist.
pub fn real(path: &Path) -> PathBuf {
    match path.file_name() {
        Some(name) => real_folder(folder_of(path)).join(name),
        None => Path::new(".")
            .join(path)
            .canonicalize()
            .unwrap_or_else(|_| path.to_owned()),
    }
}

/// The absolute path with every link resolved. It need not exist.
fn real_folder(folder: &Path) -> PathBuf {
    folder.canonicalize().unwrap_or_else(|_| real(folder))
}
