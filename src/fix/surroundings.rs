//! What the planner asks about the place where a set's files lie, and why the answer may be no.

use std::path::{Path, PathBuf};

/// The planner knows a set only in memory. Every path here is as it was when the set was read.
pub trait Surroundings: Sync {
    /// Whether something outside the set has this path.
    fn has(&self, _path: &Path) -> bool {
        false
    }

    /// The name that the help of a finding gives for the file or folder. It is tried first, so that
    /// fixing one finding picks the same name as fixing all.
    fn advised_name(&self, _entry: &Path) -> Option<&str> {
        None
    }

    /// Whether the text of the file may be replaced.
    fn may_edit(&self, _file: &Path) -> Result<(), Obstacle> {
        Ok(())
    }

    /// Whether objects may leave the file for a new one beside it.
    fn may_split(&self, _file: &Path) -> Result<(), Obstacle> {
        Ok(())
    }

    /// Whether the file or folder may give up its name for one in `folder`, whichever name that is.
    fn may_rename(&self, _entry: &Path, _folder: &Path) -> Result<(), Obstacle> {
        Ok(())
    }

    /// Whether the tools that go by file names would treat what is at `old` the same if it were at
    /// `new`.
    fn check_treated_alike(&self, _old: &Path, _new: &Path) -> Result<(), Obstacle> {
        Ok(())
    }

    /// Whether a file with new content may be written at `new`, to be checked and committed along
    /// with `neighbour`.
    fn may_create(&self, _neighbour: &Path, _new: &Path) -> Result<(), Obstacle> {
        Ok(())
    }
}

/// For a set that is only in memory, where every change is allowed.
#[cfg(any(test, fuzzing))]
pub struct InMemory;

#[cfg(any(test, fuzzing))]
impl Surroundings for InMemory {}

/// Why a file or folder must be left as it is. Each message is worded to follow its name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("is checked as a program renders it")]
    Rendered,
    #[error("is not a file")]
    StandardInput,
    #[error("is not a regular file")]
    NotRegular,
    #[error("is not saved yet")]
    Unsaved,
    #[error("has bytes that would not be written back as they are")]
    Undecodable,
    #[error("has a name that is not Unicode")]
    NameNotUnicode,
    #[error("is signed by SOPS")]
    SignedBySops,
    #[error("has template actions around its documents")]
    Template,
    #[error("has a document that is not a manifest")]
    ForeignDocument,
    #[error("has a list whose items cannot be told apart")]
    InseparableItems,
    #[error("would not read the same with its objects moved")]
    DependsOnLayout,

    #[error("is read-only")]
    ReadOnly,
    #[error("is in a read-only folder")]
    InReadOnlyFolder,
    #[error("is a symbolic link")]
    SymbolicLink,
    #[error("is a symbolic link, which would break in another folder")]
    SymbolicLinkStaysInFolder,
    #[error("has another hard link, which an edit would break")]
    HardLinked,
    #[error("is or holds a git repository")]
    HoldsRepository,

    #[error("is a PATH of its own: give its folder instead")]
    GivenAsPath,
    #[error("is or holds a PATH")]
    HoldsPath,
    #[error("is also read as --existing")]
    Existing,
    #[error("is or holds a path that a set or the config names")]
    NamedByConfig,
    #[error("is read by another set too")]
    Shared,
    #[error("has findings in the baseline, which go by its name")]
    InBaseline,
    #[error("is where the symbolic link {} leads", .0.display())]
    LinkTarget(PathBuf),
    #[error("is listed in {}", .0.display())]
    ListedInKustomization(PathBuf),
    #[error("is in a tree that is too large to search for links")]
    TreeTooLarge,

    #[error("cannot get a new name, since git could not say what it ignores: {0}")]
    GitFailed(String),
    #[error("cannot become {}, since {difference}", .new.display())]
    ChangesTreatment {
        new: PathBuf,
        difference: Difference,
    },
    #[error("holds {}, which {obstacle}", .file.display())]
    Holds {
        file: PathBuf,
        obstacle: Box<Obstacle>,
    },
}

/// How a file would be treated otherwise under another name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Difference {
    #[error("git would ignore that")]
    BecomesIgnored,
    #[error("git would no longer ignore that")]
    NoLongerIgnored,
    #[error("that has another `{0}` attribute in git")]
    GitAttribute(&'static str),
    #[error("another creation rule of .sops.yaml covers that")]
    SopsRule,
    #[error("`exclude` in the config tells the two apart")]
    Exclude,
    #[error("`overrides` in the config tells the two apart")]
    Overrides,
}

impl Obstacle {
    /// The whole sentence, for the `not fixed:` line of a finding.
    pub fn about(&self, path: &Path) -> String {
        format!("{} {self}", path.display())
    }
}

/// Refuses with `obstacle` if it applies.
pub fn refuse_if(applies: bool, obstacle: Obstacle) -> Result<(), Obstacle> {
    if applies { Err(obstacle) } else { Ok(()) }
}
