//! A command in a repository's scripts or instructions that applies manifests.

use std::path::{Path, PathBuf};

#[derive(Debug, PartialEq, Eq)]
pub struct ApplyCommand {
    /// The file that has the command.
    pub script: PathBuf,
    pub verb: ApplyVerb,
    /// Absolute.
    pub target: PathBuf,
    pub reach: TargetReach,
    /// The label and its value, for `--selector name=value`.
    pub selector: Option<(String, String)>,
}

/// From the one that asks the least of an object, to the one that asks the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ApplyVerb {
    Create,
    ServerSideApply,
    ClientSideApply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetReach {
    /// `-f`: a file, or the files directly in a folder.
    Files,
    /// `-R -f`.
    Tree,
    /// `-k`, or the output of `kustomize build`.
    Build,
}

impl ApplyCommand {
    /// Whether it applies a file of a set that has the `folders` as its PATHs. All are absolute.
    pub fn takes(&self, file: &Path, folders: &[PathBuf]) -> bool {
        match self.reach {
            TargetReach::Files => file == self.target || file.parent() == Some(&self.target),
            TargetReach::Tree => file.starts_with(&self.target),
            TargetReach::Build => folders.contains(&self.target),
        }
    }
}
