//! Lists the folders and files of a repository.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::WalkBuilder;

use super::{Listing, State};
use crate::base::source::file_name;
use crate::lock::VENDORED_CACHE;
use crate::system::Files;
use crate::system::git::{self, Revision, Was, repository_root};

/// Folders that hold other people's code, and can be larger than the rest of the repository.
const NOT_ENTERED: [&str; 3] = ["vendor", "node_modules", VENDORED_CACHE];

type Folders = BTreeMap<PathBuf, Listing>;

/// A file may come twice in its listing.
pub fn walk(root: &Path, files: &Files) -> Folders {
    let is_checkout = repository_root(root) == Some(root);
    let (mut folders, tracked) = rayon::join(
        || walk_disk(root),
        || {
            if is_checkout {
                git::tracked_files(root)
            } else {
                Vec::new()
            }
        },
    );
    add_tracked(&mut folders, root, tracked);
    if let Some(revision) = files.revision() {
        undo_changes(&mut folders, root, revision, files);
    }
    folders.retain(|path, _| !files.is_untracked(path));
    for listing in folders.values_mut() {
        listing.files.retain(|path| !files.is_untracked(path));
    }
    folders
}

/// Makes the folders of the work tree those of an earlier commit.
fn undo_changes(folders: &mut Folders, root: &Path, revision: &Revision, files: &Files) {
    let Some(real_root) = files.real(root) else {
        return;
    };
    // A folder comes ahead of what is in it.
    for (real, was) in revision.differences() {
        let Ok(below) = real.strip_prefix(&real_root) else {
            continue;
        };
        let path: PathBuf = root.iter().chain(below).collect();
        if !matches!(was, Was::Folder) && folders.contains_key(&path) {
            let within = folders
                .range(path.clone()..)
                .map(|(other, _)| other)
                .take_while(|it| it.starts_with(&path));
            for folder in within.cloned().collect::<Vec<_>>() {
                folders.remove(&folder);
            }
        }
        let parent = path.parent().and_then(|parent| folders.get_mut(parent));
        let Some(parent) = parent.filter(|listing| listing.state == State::Listed) else {
            continue;
        };
        match was {
            Was::File(_) | Was::Link(_) => parent.files.push(path),
            Was::Folder if !NOT_ENTERED.contains(&file_name(&path)) => {
                _ = folders.entry(path).or_default();
            }
            Was::Folder | Was::Absent => {}
        }
    }
    for listing in folders.values_mut() {
        listing.files.retain(|file| {
            let real = real_root.join(file.strip_prefix(root).unwrap_or(file));
            !matches!(revision.was(&real), Some(Was::Absent | Was::Folder))
        });
    }
}

fn walk_disk(root: &Path) -> Folders {
    let (sender, not_entered) = mpsc::channel();
    let mut walk = WalkBuilder::new(root);
    // The user's global ignores do not count, so that they cannot hide a set that others would
    // find.
    walk.hidden(false)
        .ignore(false)
        .git_global(false)
        .require_git(repository_root(root).is_some());
    walk.filter_entry(move |entry| match file_name(entry.path()) {
        ".git" => false,
        name if NOT_ENTERED.contains(&name) && is_folder(entry) => {
            sender.send(entry.path().to_owned()).is_err()
        }
        _ => true,
    });
    let mut folders = Folders::new();
    for entry in walk.build() {
        match entry {
            Ok(entry) if is_folder(&entry) => _ = folders.entry(entry.into_path()).or_default(),
            Ok(entry) => {
                if let Some(listing) = entry
                    .path()
                    .parent()
                    .and_then(|parent| folders.get_mut(parent))
                {
                    listing.files.push(entry.into_path());
                }
            }
            Err(ignore::Error::WithPath { path, .. }) if path.is_dir() => {
                folders.entry(path).or_default().state = State::Unreadable;
            }
            // A faulty line in a `.gitignore`, which git passes over too.
            Err(_) => {}
        }
    }
    for path in not_entered.try_iter() {
        folders.insert(
            path,
            Listing {
                state: State::NotEntered,
                ..Listing::default()
            },
        );
    }
    folders
}

/// A `.gitignore` has no say over a file that git tracks, so every clone and every controller gets
/// that file.
fn add_tracked(folders: &mut Folders, root: &Path, tracked: Vec<PathBuf>) {
    for listing in folders.values_mut() {
        listing.files.sort_unstable();
    }
    let mut hidden = Vec::new();
    for file in tracked {
        let listing = file.parent().and_then(|parent| folders.get(parent));
        if listing.is_none_or(|listing| listing.files.binary_search(&file).is_err()) {
            hidden.push(file);
        }
    }
    for file in hidden {
        let above: Vec<&Path> = file
            .ancestors()
            .skip(1)
            .take_while(|above| *above != root)
            .collect();
        let closed = above
            .iter()
            .rposition(|folder| NOT_ENTERED.contains(&file_name(folder)));
        let is_known = closed.is_some_and(|closed| folders.contains_key(above[closed]));
        if is_known
            || !file
                .symlink_metadata()
                .is_ok_and(|metadata| !metadata.is_dir())
        {
            continue;
        }
        for folder in &above[closed.unwrap_or(0)..] {
            folders.entry(folder.to_path_buf()).or_default();
        }
        match closed {
            Some(closed) => {
                folders.entry(above[closed].to_owned()).or_default().state = State::NotEntered;
            }
            None => folders
                .entry(file.parent().unwrap_or(root).to_owned())
                .or_default()
                .files
                .push(file),
        }
    }
}

fn is_folder(entry: &ignore::DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}
