//! The paths and the globs of a config, which start at its folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet};

use super::{ConfigReader, with_nodes};
use crate::base::paths::{absolute, path_text};
use crate::base::source::file_name;
use crate::base::wording;
use crate::set::has_manifest_extension;
use crate::system::Error;
use crate::system::files::EntryKind;
use crate::yaml::Node;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

impl ConfigReader<'_> {
    pub(super) fn paths(&self, paths: &[String], list: &Node) -> Result<Vec<PathBuf>, Error> {
        with_nodes(paths, list)
            .map(|(path, node)| self.path(path, node))
            .collect()
    }

    pub(super) fn path(&self, written: &str, node: &Node) -> Result<PathBuf, Error> {
        let path = self.folder.join(written);
        if self.files.exists(&path) {
            return Ok(self.spelling.show(&absolute(&path)));
        }
        let names = names_beside(&path);
        let help = match wording::nearest(file_name(&path), names.iter().map(String::as_str)) {
            Some(meant) => {
                wording::did_you_mean(path_text(&Path::new(written).with_file_name(meant)))
            }
            None => "a path starts at the folder of this file".to_owned(),
        };
        Err(self.invalid(
            node.span,
            format!("there is no file or folder `{written}`"),
            Some(help),
        ))
    }

    /// The paths of a list in which each may be a glob.
    pub(super) fn matches(&self, patterns: &[String], list: &Node) -> Result<Vec<PathBuf>, Error> {
        let mut paths = Vec::new();
        for (pattern, node) in with_nodes(patterns, list) {
            if self.is_glob(pattern) {
                paths.extend(self.expand(pattern, node)?);
            } else {
                paths.push(self.path(pattern, node)?);
            }
        }
        Ok(paths)
    }

    /// A file that really has such a name is meant as it is.
    pub(super) fn is_glob(&self, written: &str) -> bool {
        written.contains(WILDCARDS) && !self.files.exists(&self.folder.join(written))
    }

    /// The folders and the manifests that a glob matches, by name. As in a shell, a wildcard passes
    /// over hidden ones.
    fn expand(&self, pattern: &str, node: &Node) -> Result<Vec<PathBuf>, Error> {
        let mut found = BTreeSet::from([self.folder.clone()]);
        for part in pattern.split('/').filter(|part| !part.is_empty()) {
            let mut next = BTreeSet::new();
            if part == "**" {
                for folder in found {
                    self.add_with_subfolders(folder, &mut next);
                }
            } else if part.contains(WILDCARDS) {
                let glob = Glob::new(part).map_err(|error| self.bad_glob(node, &error))?;
                let glob = glob.compile_matcher();
                for (path, _) in found.iter().flat_map(|folder| self.visible_in(folder)) {
                    if glob.is_match(file_name(&path)) {
                        next.insert(path);
                    }
                }
            } else {
                next.extend(found.iter().map(|folder| folder.join(part)));
            }
            found = next;
        }
        found.retain(|path| {
            self.files.is_dir(path) || has_manifest_extension(path) && self.files.is_file(path)
        });
        if found.is_empty() {
            return Err(self.invalid(
                node.span,
                format!("no folder or manifest matches `{pattern}`"),
                Some("a glob starts at the folder of this file".to_owned()),
            ));
        }
        let shown = found.iter().map(|path| self.spelling.show(&absolute(path)));
        Ok(shown.collect())
    }

    fn add_with_subfolders(&self, folder: PathBuf, found: &mut BTreeSet<PathBuf>) {
        for (path, kind) in self.visible_in(&folder) {
            if kind == EntryKind::Folder {
                self.add_with_subfolders(path, found);
            }
        }
        found.insert(folder);
    }

    fn visible_in(&self, folder: &Path) -> Vec<(PathBuf, EntryKind)> {
        let mut entries = self.files.list(folder).unwrap_or_default();
        entries.retain(|(path, _)| !file_name(path).starts_with('.'));
        entries
    }

    /// As in `.gitignore`, a pattern with no slash inside it matches at any depth, and a folder
    /// stands for all in it.
    pub(super) fn globs(&self, patterns: &[String], list: &Node) -> Result<GlobSet, Error> {
        let mut globs = GlobSet::builder();
        let folder = globset::escape(path_text(&self.folder).trim_end_matches('/'));
        for (pattern, node) in with_nodes(patterns, list) {
            let pattern = pattern.trim_end_matches('/');
            if pattern.is_empty()
                || pattern.starts_with('!')
                || pattern.split('/').any(|part| part == "..")
            {
                return Err(self.invalid(
                    node.span,
                    "a pattern cannot be empty, start with `!` or hold `..`",
                    None,
                ));
            }
            let depth = if pattern.contains('/') { "" } else { "**/" };
            let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
            for inside in ["", "/**"] {
                let whole = format!("{folder}/{depth}{pattern}{inside}");
                let glob = GlobBuilder::new(&whole)
                    .literal_separator(true)
                    .backslash_escape(false)
                    .build();
                globs.add(glob.map_err(|error| self.bad_glob(node, &error))?);
            }
        }
        globs.build().map_err(|error| self.bad_glob(list, &error))
    }

    pub(super) fn bad_glob(&self, node: &Node, error: &globset::Error) -> Error {
        self.invalid(
            node.span,
            format!("this is no glob: {}", error.kind()),
            None,
        )
    }
}

/// The names in the folder that holds `path`.
fn names_beside(path: &Path) -> Vec<String> {
    let Some(Ok(entries)) = path.parent().map(Path::read_dir) else {
        return Vec::new();
    };
    entries
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect()
}
