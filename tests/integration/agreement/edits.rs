//! One edit to one file, and what is known of its effect.

use std::fmt;

use crate::common::Folder;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EditKind {
    BadValue,
    /// A new cluster takes it, and one that has the old workload refuses it.
    NewSelector,
    RenamedProvider,
    DeletedProvider,
    AddedFile,
    DeletedFile,
}

impl EditKind {
    pub const ALL: [Self; 6] = [
        Self::BadValue,
        Self::NewSelector,
        Self::RenamedProvider,
        Self::DeletedProvider,
        Self::AddedFile,
        Self::DeletedFile,
    ];
}

pub enum Change {
    Replace { old: String, new: String },
    Add(String),
    Delete,
}

pub struct Edit {
    pub kind: EditKind,
    pub file: String,
    pub change: Change,
    /// The folders or charts of the sets whose findings it alters.
    pub sets: Vec<String>,
    /// The name of a Deployment in those sets. A narrow run must give its findings, the old ones
    /// too.
    pub workload: Option<String>,
}

impl Edit {
    pub fn new(kind: EditKind, file: &str, change: Change, sets: &[&str]) -> Self {
        let sets = sets.iter().map(ToString::to_string).collect();
        Self {
            kind,
            file: file.to_owned(),
            change,
            sets,
            workload: None,
        }
    }

    pub fn reaching(self, workload: &str) -> Self {
        Self {
            workload: Some(workload.to_owned()),
            ..self
        }
    }

    /// Makes the edit on disk, and stages it as for a commit.
    pub fn stage(&self, repository: &Folder) {
        match &self.change {
            Change::Replace { old, new } => repository.replace(&self.file, old, new),
            Change::Add(text) => repository.write(&self.file, text),
            Change::Delete => repository.remove(&self.file),
        }
        repository.git("add --all");
    }
}

impl Change {
    pub fn replace(old: &str, new: &str) -> Self {
        Self::Replace {
            old: old.to_owned(),
            new: new.to_owned(),
        }
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { kind, file, .. } = self;
        match &self.change {
            Change::Replace { old, new } => {
                write!(formatter, "{kind:?}: `{old}` becomes `{new}` in {file}")
            }
            Change::Add(_) => write!(formatter, "{kind:?}: {file} is added"),
            Change::Delete => write!(formatter, "{kind:?}: {file} is deleted"),
        }
    }
}

/// The edits to a label that is written in `file`, and that ends up as the selector of `workload`.
pub fn label_edits(file: &str, label: &str, workload: &str, sets: &[&str]) -> Vec<Edit> {
    // A label cannot end in a hyphen.
    let bad = Change::replace(label, &format!("{label}-"));
    let new = Change::replace(label, &format!("renewed-{label}"));
    vec![
        Edit::new(EditKind::BadValue, file, bad, sets).reaching(workload),
        Edit::new(EditKind::NewSelector, file, new, sets).reaching(workload),
    ]
}

/// The edits that take a provider away from `set`. It is alone in `file`, and its name holds
/// `name`.
pub fn provider_edits(file: &str, name: &str, set: &str) -> Vec<Edit> {
    vec![
        Edit::new(
            EditKind::RenamedProvider,
            file,
            Change::replace(name, &format!("renamed-{name}")),
            &[set],
        ),
        Edit::new(EditKind::DeletedProvider, file, Change::Delete, &[set]),
    ]
}

/// The folder that holds a file.
pub fn parent(file: &str) -> &str {
    file.rsplit_once('/').unwrap().0
}
