//! What a change does to the sets. An earlier commit is opened as a second [`Project`], at the same
//! paths.

mod comparison;
mod hook;
mod neighbours;
mod pairing;
mod since;

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::Project;
use crate::config::{Flags, Programs, SettingsLayer};
use crate::lock::VENDORED_CACHE;
use crate::set::graph::SetId;
use crate::set::previous::{PreviousSet, SetChange, UnseenRemoval};
use crate::system::files::EarlierView;
use crate::system::git::Revision;
use crate::system::{Error, Files, View};

/// How the sets differ from those of the earlier commit.
pub struct ProjectChange {
    pub sets: Vec<PreviousSet>,
    /// One for each present set.
    pub set_changes: Vec<SetChange>,
    /// For a present set, the previous ones that are gone and are reported with it.
    pub orphans: FxHashMap<SetId, Vec<usize>>,
    pub unseen_removals: Vec<UnseenRemoval>,
    /// Absolute: the files that differ.
    pub files: Vec<PathBuf>,
}

impl ProjectChange {
    /// Every set of the project is changed in the same way.
    fn uniform(project: &Project, set_change: SetChange) -> Self {
        let set_changes = vec![set_change; project.sets.len()];
        Self {
            sets: Vec::new(),
            set_changes,
            orphans: FxHashMap::default(),
            unseen_removals: Vec::new(),
            files: Vec::new(),
        }
    }

    /// The present sets that it reaches or adds.
    pub fn reached(&self) -> impl Iterator<Item = SetId> {
        (0..self.set_changes.len()).filter(|&id| self.set_changes[id] != SetChange::Unchanged)
    }
}

/// The text that a file had where the work tree branched off `revision`. None if it was not there.
/// `file` is absolute.
pub fn earlier_text(file: &Path, revision: &str) -> Result<Option<String>, Error> {
    let Some(revision) = Revision::merge_base(file, revision)? else {
        return Ok(None);
    };
    let files = earlier_files(revision, &Files::default());
    let text = files.source(file).ok().map(|source| source.text.clone());
    require_readable(&files)?;
    Ok(text)
}

fn earlier_files(mut revision: Revision, present: &Files) -> Files {
    // A vendored cache has each chart under its digest, so one that came later can only help.
    revision.keep_added(|path| path.iter().any(|part| part == VENDORED_CACHE));
    Files::with_view(View::Earlier(EarlierView {
        revision,
        present: present.clone(),
    }))
}

fn require_readable(files: &Files) -> Result<(), Error> {
    files.revision().map_or(Ok(()), Revision::require_readable)
}

impl Project {
    /// The project as `files` have it. `folder` and `flags` are those that this one was opened
    /// with. None if they have none of the PATHs.
    fn open_previous(
        &self,
        folder: &Path,
        flags: &Flags,
        files: &Files,
    ) -> Result<Option<Self>, Error> {
        let named = if flags.changed { &[][..] } else { &flags.paths };
        let paths = those_in(files, named);
        let was_there = if named.is_empty() {
            files.exists(folder)
        } else {
            !paths.is_empty()
        };
        if !was_there {
            return Ok(None);
        }
        let flags = Flags {
            paths,
            config: those_in(files, flags.config.as_slice()).pop(),
            clusters: flags.clusters.clone(),
            no_baseline: true,
            programs: Programs::Run,
            layer: SettingsLayer {
                values: those_in(files, &flags.layer.values),
                ..flags.layer.clone()
            },
            ..Flags::default()
        };
        Self::open_beside(folder, &flags, files.clone(), Some(self)).map(Some)
    }
}

fn those_in(files: &Files, paths: &[PathBuf]) -> Vec<PathBuf> {
    paths
        .iter()
        .filter(|path| files.exists(path))
        .cloned()
        .collect()
}
