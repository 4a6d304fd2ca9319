//! How paths are written for the user: relative to the current folder, or the way that a PATH was
//! given.

use std::path::{Path, PathBuf};

use super::Files;
use super::git::repository_root;
use crate::base::paths::{absolute, relative};

/// Writes absolute paths as the user sees them.
#[derive(Clone, Debug, Default)]
pub struct Spelling {
    /// The current folder. None keeps paths absolute.
    base: Option<PathBuf>,
}

impl Spelling {
    /// Relative if `example` is.
    pub fn like(example: &Path) -> Self {
        if example.is_relative() {
            Self {
                base: Some(absolute(Path::new("."))),
            }
        } else {
            Self::default()
        }
    }

    pub fn show(&self, path: &Path) -> PathBuf {
        self.base
            .as_ref()
            .map_or_else(|| path.to_owned(), |base| relative(path, base))
    }
}

/// The folder of a set. A renderer reaches files through links and `..`, and reports them by their
/// real paths.
#[derive(Clone, Debug)]
pub struct Folder {
    /// As the user wrote it. Empty for the current folder.
    pub given: PathBuf,
    pub real: PathBuf,
    spelling: Spelling,
}

impl Folder {
    pub fn new(path: &Path, files: &Files) -> Option<Self> {
        if !files.is_dir(path) {
            return None;
        }
        let given = path.strip_prefix(".").unwrap_or(path).to_owned();
        Some(Self {
            given,
            real: files.real(path)?,
            spelling: Spelling::like(path),
        })
    }

    /// The name to show for a real path.
    pub fn show(&self, real: &Path) -> PathBuf {
        real.strip_prefix(&self.real)
            .map_or_else(|_| self.spelling.show(real), |below| self.given.join(below))
    }

    /// The root of the folder's git repository, or else the folder itself.
    pub fn root(&self) -> &Path {
        repository_root(&self.real).unwrap_or(&self.real)
    }

    /// The folder's own name, for a message.
    pub fn name(&self) -> PathBuf {
        if self.given.as_os_str().is_empty() {
            ".".into()
        } else {
            self.given.clone()
        }
    }
}
