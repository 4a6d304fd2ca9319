//! Why a repository could not be opened, or a set could not be read.

use std::io;
use std::path::{Path, PathBuf};

use crate::diagnostic::Diagnostic;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{}:{}: {}", .0.location.path().display(), .0.location.start().line, .0.in_words())]
    Config(Box<Diagnostic>),
    #[error("cannot read {}: {reason}", path.display())]
    Unreadable { path: PathBuf, reason: String },
    #[error("cannot write {}: {reason}", path.display())]
    Unwritable { path: PathBuf, reason: String },
    #[error("no manifests in {0}: {1}")]
    NoManifests(String, &'static str),
    /// A library chart, or a chart or a kustomization whose output is empty.
    #[error("no manifests in {}: {reason}", path.display())]
    RendersNothing { path: PathBuf, reason: &'static str },
    #[error("cannot compare with {revision}: {reason}")]
    Since { revision: String, reason: String },
    #[error("there is no cluster `{name}`: {help}")]
    UnknownCluster { name: String, help: String },
    #[error("{0}")]
    Schemas(String),
}

impl Error {
    pub fn unwritable(path: &Path, error: &io::Error) -> Self {
        Self::Unwritable {
            path: path.to_owned(),
            reason: reason(error),
        }
    }

    pub fn unreadable(path: &Path, error: &io::Error) -> Self {
        Self::Unreadable {
            path: path.to_owned(),
            reason: reason(error),
        }
    }
}

/// The system's words for an error, without its number, to go in the middle of a sentence.
pub fn reason(error: &io::Error) -> String {
    let text = error.to_string();
    let text = text.split(" (os error").next().unwrap_or_default();
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    first.to_lowercase() + rest
}
