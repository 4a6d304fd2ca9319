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
const LARGEST: u64 = 4 << 20;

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
        if let Action::Rename { from, is_folder, .. } = &change.action {
            let folder = folder_of(&real(from)).to_owned();
            renamed.entry(file_name(from)).or_default().push(Renamed { folder, is_folder: *is_folder });
        }
    }
    let mut roots: Vec<&Path> =
        renamed.values().flatten().map(|renamed| worktree.root_above(&renamed.folder)).collect();
    roots.sort();
    roots.dedup_by(|inner, outer| inner.starts_with(*outer));
    let names: Vec<&str> = renamed.keys().copied().collect();
    let Ok(searcher) = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&names) else {
        return Vec::new();
    };
    let walk =
        |root| ignore::WalkBuilder::new(root).hidden(false).filter_entry(|entry| entry.file_name() != ".git").build();
    let files: Vec<PathBuf> = roots.iter().flat_map(walk).flatten().map(ignore::DirEntry::into_path).collect();
    let in_file = |path: &PathBuf| {
        let (text, is_link) = text_of(path).unwrap_or_default();
        let (mut found, mut line, mut counted) = (Vec::new(), 1, 0);
        for hit in searcher.find_iter(&text) {
            let name = names[hit.pattern()];
            if renamed[name]
                .iter()
                .any(|renamed| is_meant(renamed, name, path, &text[..hit.start()], &text[hit.end()..]))
            {
                line += text[counted..hit.start()].matches('\n').count();
                counted = hit.start();
                found.push(Mention { path: path.clone(), line: (!is_link).then_some(line), name: name.to_owned() });
            }
        }
        found
    };
    let mut found: Vec<Mention> = files.par_iter().flat_map_iter(in_file).collect();
    found.sort();
    found.dedup();
    found
}

/// A text file's content, or a link's target, and whether it is the latter.
fn text_of(path: &Path) -> Option<(String, bool)> {
    if let Ok(target) = fs::read_link(path) {
        return Some((target.to_string_lossy().into_owned(), true));
    }
    fs::metadata(path).ok().filter(|metadata| metadata.is_file() && metadata.len() <= LARGEST)?;
    let text = Source::decode(path, fs::read(path).ok()?).text;
    (!text.contains('\0')).then_some((text, false))
}

/// Whether the name, between these two texts in `file`, may stand for what was renamed.
fn is_meant(renamed: &Renamed, name: &str, file: &Path, before: &str, after: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    if before.ends_with(|c| is_word(c) || c == '.') || after.strip_prefix('.').unwrap_or(after).starts_with(is_word) {
        return false;
    }
    let Some(above) = before.strip_suffix(['/', '\\']) else {
        // A folder's name alone is just a word, and a neighbour of the same name is the likelier meaning.
        let has_namesake = folder_of(file) != renamed.folder && file.with_file_name(name).exists();
        let is_alone = || before.ends_with("-f ") || before.ends_with("- ") || before.is_empty();
        return !has_namesake && (!renamed.is_folder || after.starts_with('/') || is_alone());
    };
    let (start, parent) = above.split_at(above.trim_end_matches(|c| is_word(c) || c == '.').len());
    matches!(parent, "" | "." | "..") || start.ends_with('$') || parent == file_name(&renamed.folder)
}
