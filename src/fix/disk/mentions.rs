//! Finds the other files of the repository that name a renamed file or folder.

use std::fs;
use std::path::{Path, PathBuf};

use aho_corasick::{AhoCorasick, MatchKind};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Worktree, folder_of, real};
use crate::base::source::{Source, file_name};
use crate::fix::{Action, Change};

/// Larger files are not searched: they are data rather than scripts or pages.
const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Mention {
    /// Absolute.
    pub path: PathBuf,
    /// None for a symbolic link.
    pub line: Option<usize>,
    pub name: String,
}

struct Renamed {
    /// The real path of the folder that it was in.
    folder: PathBuf,
    is_folder: bool,
}

pub fn mentions(worktree: &Worktree, changes: &[Change]) -> Vec<Mention> {
    let mut renamed: FxHashMap<&str, Vec<Renamed>> = FxHashMap::default();
    for change in changes {
        if let Action::Rename {
            from, is_folder, ..
        } = &change.action
        {
            let folder = folder_of(&real(from)).to_owned();
            renamed.entry(file_name(from)).or_default().push(Renamed {
                folder,
                is_folder: *is_folder,
            });
        }
    }
    let mut roots: Vec<&Path> = renamed
        .values()
        .flatten()
        .map(|renamed| worktree.root_above(&renamed.folder))
        .collect();
    roots.sort();
    roots.dedup_by(|inner, outer| inner.starts_with(*outer));
    let names: Vec<&str> = renamed.keys().copied().collect();
    let Ok(searcher) = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .build(&names)
    else {
        return Vec::new();
    };
    let files: Vec<PathBuf> = roots.into_iter().flat_map(paths_below).collect();
    let search = MentionSearch {
        searcher,
        names,
        renamed,
    };
    let mut found: Vec<Mention> = files
        .par_iter()
        .flat_map_iter(|path| search.in_file(path))
        .collect();
    found.sort();
    found.dedup();
    found
}

/// Every path below `root` that is not ignored, hidden ones included.
fn paths_below(root: &Path) -> impl Iterator<Item = PathBuf> {
    let walk = ignore::WalkBuilder::new(root)
        .hidden(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    walk.flatten().map(ignore::DirEntry::into_path)
}

struct MentionSearch<'a> {
    searcher: AhoCorasick,
    /// The old names, in the order of the searcher's patterns.
    names: Vec<&'a str>,
    renamed: FxHashMap<&'a str, Vec<Renamed>>,
}

impl MentionSearch<'_> {
    fn in_file(&self, path: &Path) -> Vec<Mention> {
        let (text, is_link) = text_of(path).unwrap_or_default();
        let mut found = Vec::new();
        let mut line = 1;
        let mut counted = 0;
        for hit in self.searcher.find_iter(&text) {
            let name = self.names[hit.pattern()];
            let (before, after) = (&text[..hit.start()], &text[hit.end()..]);
            if self.renamed[name]
                .iter()
                .any(|renamed| is_meant(renamed, name, path, before, after))
            {
                line += text[counted..hit.start()].matches('\n').count();
                counted = hit.start();
                let line = if is_link { None } else { Some(line) };
                found.push(Mention {
                    path: path.to_owned(),
                    line,
                    name: name.to_owned(),
                });
            }
        }
        found
    }
}

/// A text file's content, or a link's target, and whether it is the latter.
fn text_of(path: &Path) -> Option<(String, bool)> {
    if let Ok(target) = fs::read_link(path) {
        return Some((target.to_string_lossy().into_owned(), true));
    }
    let metadata = fs::metadata(path).ok()?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return None;
    }
    let text = Source::decode(path, fs::read(path).ok()?).text;
    if text.contains('\0') {
        return None;
    }
    Some((text, false))
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

/// Whether the name, between these two texts in `file`, may stand for what was renamed.
fn is_meant(renamed: &Renamed, name: &str, file: &Path, before: &str, after: &str) -> bool {
    if before.ends_with(|c| is_word(c) || c == '.')
        || after
            .strip_prefix('.')
            .unwrap_or(after)
            .starts_with(is_word)
    {
        return false;
    }
    let Some(above) = before.strip_suffix(['/', '\\']) else {
        // A folder's name alone is just a word, and a neighbour of the same name is the likelier
        // meaning.
        let has_namesake = folder_of(file) != renamed.folder && file.with_file_name(name).exists();
        let is_alone = before.ends_with("-f ") || before.ends_with("- ") || before.is_empty();
        return !has_namesake && (!renamed.is_folder || after.starts_with('/') || is_alone);
    };
    let (start, parent) = above.split_at(above.trim_end_matches(|c| is_word(c) || c == '.').len());
    matches!(parent, "" | "." | "..")
        || start.ends_with('$')
        || parent == file_name(&renamed.folder)
}
