//! Names a file that was reached through `..` or a link the way its PATH was written.

use std::path::{Path, PathBuf};

use crate::base::paths::{relative, repository_root};

/// A folder that the user named.
#[derive(Clone)]
pub struct Folder {
    /// Empty for the current folder.
    pub given: PathBuf,
    pub real: PathBuf,
}

impl Folder {
    pub fn new(path: &Path) -> Option<Self> {
        let real = Path::new(".").join(path).canonicalize().ok().filter(|real| real.is_dir())?;
        Some(Self { given: path.strip_prefix(".").unwrap_or(path).to_owned(), real })
    }

    /// The name to show for a canonical path.
    pub fn show(&self, real: &Path) -> PathBuf {
        match real.strip_prefix(&self.real) {
            Ok(below) => self.given.join(below),
            Err(_) => show(real, self.given.is_relative()),
        }
    }

    /// The root of its git repository, or else the folder itself.
    pub fn root(&self) -> &Path {
        repository_root(&self.real).unwrap_or(&self.real)
    }

    /// The folder's own name, for a message.
    pub fn name(&self) -> PathBuf {
        if self.given.as_os_str().is_empty() { ".".into() } else { self.given.clone() }
    }
}

/// A canonical path, as it is or from the current folder.
pub fn show(real: &Path, is_relative: bool) -> PathBuf {
    match is_relative.then(|| Path::new(".").canonicalize().ok()).flatten() {
        Some(here) if here == real => PathBuf::new(),
        Some(here) => relative(real, &here),
        None => real.to_owned(),
    }
}
