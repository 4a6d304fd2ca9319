//! A folder of which an image gets only some files, as with `COPY manifests/0* /manifests/`.

use std::path::{Path, PathBuf};

use globset::GlobMatcher;

use crate::base::paths::absolute;
use crate::base::source::{Location, file_name};

#[derive(Clone, Debug)]
pub struct PartlyCopied {
    /// Absolute.
    pub folder: PathBuf,
    /// The names that are copied.
    pub patterns: Vec<GlobMatcher>,
    /// The first glob, in the Dockerfile.
    pub place: Location,
}

impl PartlyCopied {
    /// True if the file is in the folder, and no pattern copies it.
    pub fn misses(&self, file: &Path) -> bool {
        !self.patterns.iter().any(|it| it.is_match(file_name(file)))
            && absolute(file).parent() == Some(&self.folder)
    }
}
