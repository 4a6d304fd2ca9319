//! The files that a glob in an Application's `valueFiles` names.

use crate::base::paths::path_text;
use crate::system::Files;
use crate::system::files::EntryKind;
use globset::{GlobBuilder, GlobMatcher};
use std::path::{Path, PathBuf};

pub(super) fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// By name, with the files of a folder before those of its subfolders.
pub(super) fn files_matching(glob: &Path, files: &Files) -> Vec<PathBuf> {
    let top: PathBuf = glob
        .iter()
        .take_while(|part| !is_glob(&part.to_string_lossy()))
        .collect();
    let pattern = path_text(glob.strip_prefix(&top).unwrap_or(glob));
    let Ok(pattern) = GlobBuilder::new(&pattern).literal_separator(true).build() else {
        return Vec::new();
    };
    let mut found = Vec::new();
    add_matches(
        &top,
        Path::new(""),
        &pattern.compile_matcher(),
        files,
        &mut found,
    );
    found.sort_by(|a, b| (a.parent(), a).cmp(&(b.parent(), b)));
    found
}

fn add_matches(
    top: &Path,
    below: &Path,
    pattern: &GlobMatcher,
    files: &Files,
    found: &mut Vec<PathBuf>,
) {
    for (path, kind) in files.list(&top.join(below)).unwrap_or_default() {
        let below = path.strip_prefix(top).unwrap_or(&path);
        if kind == EntryKind::Folder {
            add_matches(top, below, pattern, files, found);
        } else if pattern.is_match(below) {
            found.push(path);
        }
    }
}
