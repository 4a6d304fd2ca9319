//! A copy of all that a renderer reads. Kustomizations are edited there, as the controllers edit
//! them in their own checkouts, and the editor's unsaved buffers take the place of their files. It
//! is also what the cache knows a rendering by, so it stays in memory until a program has to run.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use regex::Regex;
use serde_json::{Value, json};

use super::Job;
use super::boundary::Boundary;
use super::kustomization::{FILE_NAMES, KustomizationTree, file_in};
use super::program::Output;
use crate::base::paths::{relative, tidy};
use crate::base::pattern::pattern;
use crate::system::cleanup::Scratch;
use crate::system::folder::Folder;

/// The kustomizations that replace those on disk, by their real folders.
pub(super) type Edited = BTreeMap<PathBuf, Value>;

pub(super) struct Mirror<'a> {
    job: &'a Job<'a>,
    folder: &'a Folder,
    /// By their real paths. A folder has no contents.
    entries: BTreeMap<PathBuf, Option<Vec<u8>>>,
    /// Whether the output may depend on more of this machine than the mirror holds, such as a file
    /// named by its absolute path, or the clock. Such an output is not cached.
    pub has_outside_inputs: bool,
    /// Whether the program will fetch something, which may have changed since the last time.
    pub has_remotes: bool,
    /// Whether a link was followed, which the program might not have done.
    pub has_links: bool,
    pub has_buffers: bool,
}

/// A mirror on disk. Each file has its whole real path below the root, so every relative path still
/// leads where it did.
pub(super) struct Written(Scratch);

impl Written {
    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, real: &Path) -> PathBuf {
        self.root().join(
            tidy(real)
                .components()
                .filter(|part| matches!(part, Component::Normal(_)))
                .collect::<PathBuf>(),
        )
    }
}

impl<'a> Mirror<'a> {
    /// `folder` is that of the set.
    pub fn new(job: &'a Job<'a>, folder: &'a Folder) -> Self {
        Self {
            job,
            folder,
            entries: BTreeMap::new(),
            has_outside_inputs: false,
            has_remotes: false,
            has_links: false,
            has_buffers: false,
        }
    }

    /// The real path of the set's folder.
    pub fn folder(&self) -> &Path {
        &self.folder.real
    }

    pub fn write(&mut self, real: &Path, contents: impl Into<Vec<u8>>) {
        self.entries.insert(tidy(real), Some(contents.into()));
    }

    /// Each file, by its real path.
    pub fn files(&self) -> impl Iterator<Item = (&Path, &[u8])> {
        self.entries
            .iter()
            .filter_map(|(path, contents)| Some((path.as_path(), contents.as_deref()?)))
    }

    /// Each file and folder, by its path from the set's folder.
    pub fn entries(&self) -> impl Iterator<Item = (PathBuf, Option<&[u8]>)> {
        self.entries
            .iter()
            .map(|(path, contents)| (relative(path, &self.folder.real), contents.as_deref()))
    }

    pub fn to_disk(&self) -> io::Result<Written> {
        let written = Written(Scratch::new()?);
        let mut last_folder = None;
        for (real, contents) in &self.entries {
            let path = written.path(real);
            if let Some(contents) = contents {
                if last_folder != real.parent() {
                    fs::create_dir_all(path.parent().unwrap_or(&path))?;
                    last_folder = real.parent();
                }
                fs::write(&path, contents)?;
            } else {
                fs::create_dir_all(&path)?;
            }
        }
        Ok(written)
    }

    /// Copies a file to `target`, which may be another place, such as a dependency's in the chart
    /// that needs it.
    pub fn copy(&mut self, real: &Path, target: &Path) -> io::Result<()> {
        let files = self.job.files;
        if self.job.is_survey() {
            files.record_file(real);
        } else if files.buffers().next().is_some()
            && let Some(buffer) = files.buffer(&self.folder.show(real))
        {
            self.has_buffers = true;
            self.write(target, buffer.text.clone());
        } else {
            self.write(target, files.bytes(real)?);
        }
        Ok(())
    }

    /// Copies every file of the tree. One that cannot be read is for kustomize to report, as
    /// missing.
    pub fn add_tree(&mut self, tree: &KustomizationTree, boundary: &Boundary) {
        let files = self.job.files;
        self.has_outside_inputs |= tree.has_absolute_path;
        self.has_remotes |= !tree.remotes.is_empty();
        // kustomize refuses a folder with two kustomizations, so each name counts.
        let own = tree
            .kustomizations
            .iter()
            .flat_map(|branch| FILE_NAMES.map(|name| branch.folder.join(name)));
        for path in own.chain(tree.files.iter().cloned()) {
            if let Some(real) = files.real(&path)
                && !boundary.excludes(&path)
                && self.copy(&path, &path).is_ok()
            {
                self.has_links |= real != path;
            }
        }
        for (path, real) in &tree.folders {
            self.entries.entry(path.clone()).or_insert(None);
            if path != real
                && let Some(branch) = tree
                    .kustomizations
                    .iter()
                    .find(|branch| branch.folder == *real)
            {
                // kustomize reads a linked folder at its real place. The mirror has no links, so a
                // kustomization stands in.
                let way = [relative(real, path).display().to_string()];
                let stand_in = match branch.layer.root["kind"].text() {
                    "Component" => json!({"kind": "Component", "components": way}),
                    _ => json!({"resources": way}),
                };
                self.write(&path.join(FILE_NAMES[0]), stand_in.to_string());
                self.has_links = true;
            }
        }
    }

    /// Whether kustomize failed for want of something that the disk has and the mirror lacks.
    pub fn may_have_caused(&self, output: &Output) -> bool {
        static MISSED: LazyLock<Regex> = LazyLock::new(|| {
            // kustomize also tries a remote base as a path, which then holds a colon.
            let text =
                "(?:lstat|stat|open) (/(?:[^:]|:[^ ])*:?): no such file|in directory '(/[^']*)'";
            pattern(text)
        });
        let files = self.job.files;
        let complaint = output.complaint();
        // A missing file that the pattern does not find may be one that the disk has.
        let mut is_explained = !complaint.unmasked().contains("no such file")
            && !complaint.unmasked().contains("cannot find the");
        for found in MISSED.captures_iter(complaint.unmasked()) {
            let is_on_disk = match (found.get(1), found.get(2)) {
                (Some(path), _) => files.exists(Path::new(path.as_str())),
                (_, Some(folder)) => file_in(Path::new(folder.as_str()), files).is_some(),
                (None, None) => false,
            };
            if is_on_disk {
                return true;
            }
            is_explained = true;
        }
        !is_explained
    }

    pub fn replace_kustomizations(&mut self, edited: &Edited) {
        for (folder, kustomization) in edited {
            for name in FILE_NAMES {
                self.entries.remove(&folder.join(name));
            }
            let file =
                file_in(folder, self.job.files).unwrap_or_else(|| folder.join(FILE_NAMES[0]));
            self.write(&file, kustomization.to_string());
        }
    }
}
