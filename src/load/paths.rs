//! Names a file that was reached through `..` or a link the way its PATH was written.

use std::path::{Path, PathBuf};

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

    /// The folder's own name, for a message.
    pub fn name(&self) -> PathBuf {
        if self.given.as_os_str().is_empty() { ".".into() } else { self.given.clone() }
    }
}

pub fn show(real: &Path, is_relative: bool) -> PathBuf {
    let here = is_relative.then(|| Path::new(".").canonicalize().ok()).flatten();
    here.and_then(|here| pathdiff::diff_paths(real, here)).unwrap_or_else(|| real.to_owned())
}
