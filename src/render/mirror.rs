//! A copy of all that a renderer reads. Kustomizations are edited there, as the controllers edit them in their own
//! checkouts, and the editor's unsaved buffers take the place of their files. It is also what the cache knows a
//! rendering by, so it stays in memory until a program has to run.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::boundary::Boundary;
use super::kustomization::{FILE_NAMES, PLUGIN_LISTS, RESOURCE_LISTS, file_in, paths_in};
use crate::base::paths::{path_text, relative, tidy};
use crate::base::source::Source;
use crate::set::source_map::is_remote;
use crate::system::Files;
use crate::system::cleanup::Scratch;
use crate::system::files::{EntryKind, read_bytes};
use crate::system::folder::Folder;
use crate::yaml::{self, Node};

/// The kustomizations that replace those on disk, by their canonical folders.
pub(super) type Edited = BTreeMap<PathBuf, Value>;

pub(super) struct Mirror<'a> {
    source: &'a Files,
    folder: &'a Folder,
    boundary: &'a Boundary,
    /// By their real paths. A folder has no contents.
    entries: BTreeMap<PathBuf, Option<Vec<u8>>>,
    /// Whether the output may depend on more than the mirror holds, such as a remote base, a file named by its absolute
    /// path, or a random value in a chart. Such an output is not cached.
    pub has_outside_inputs: bool,
    /// Whether a link was followed, which the program might not have done.
    pub has_links: bool,
    pub has_buffers: bool,
    /// The addresses that a kustomization or a plugin's configuration lists, which kustomize would fetch.
    pub remotes: Vec<String>,
    /// The paths, as they are listed, that lead out of the boundary. They are not copied.
    pub out_of_bounds: Vec<String>,
}

/// A mirror on disk. Each file has its whole real path below the root, so every relative path still leads where it did.
pub(super) struct Written(Scratch);

impl Written {
    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, real: &Path) -> PathBuf {
        self.root()
            .join(tidy(real).components().filter(|part| matches!(part, Component::Normal(_))).collect::<PathBuf>())
    }
}

impl<'a> Mirror<'a> {
    /// `folder` is that of the set.
    pub fn new(source: &'a Files, folder: &'a Folder, boundary: &'a Boundary) -> Self {
        Self {
            source,
            folder,
            boundary,
            entries: BTreeMap::new(),
            has_outside_inputs: false,
            has_links: false,
            has_buffers: false,
            remotes: Vec::new(),
            out_of_bounds: Vec::new(),
        }
    }

    pub fn write(&mut self, real: &Path, contents: impl Into<Vec<u8>>) {
        self.entries.insert(tidy(real), Some(contents.into()));
    }

    /// Each file, by its real path.
    pub fn files(&self) -> impl Iterator<Item = (&Path, &[u8])> {
        self.entries.iter().filter_map(|(path, contents)| Some((path.as_path(), contents.as_deref()?)))
    }

    /// Each file and folder, by its path from the set's folder.
    pub fn entries(&self) -> impl Iterator<Item = (PathBuf, Option<&[u8]>)> {
        self.entries.iter().map(|(path, contents)| (relative(path, &self.folder.real), contents.as_deref()))
    }

    pub fn to_disk(&self) -> io::Result<Written> {
        let written = Written(Scratch::new()?);
        for (real, contents) in &self.entries {
            let path = written.path(real);
            fs::create_dir_all(if contents.is_some() { path.parent().unwrap_or(&path) } else { &path })?;
            contents.iter().try_for_each(|contents| fs::write(&path, contents))?;
        }
        Ok(written)
    }

    /// Copies one file, and tells whether there was one. What cannot be read is for the program to report, as missing.
    pub fn copy(&mut self, real: &Path) -> bool {
        let Some(contents) = self.read(real) else { return false };
        self.has_links |= real.canonicalize().is_ok_and(|canonical| canonical != real);
        self.write(real, contents);
        true
    }

    /// Copies a file to another place, such as a dependency's into the chart that needs it.
    pub fn copy_to(&mut self, real: &Path, target: &Path) -> io::Result<()> {
        let contents = self.try_read(real)?;
        self.write(target, contents);
        Ok(())
    }

    /// Copies the kustomization of the canonical folder `top`, and all that it lists, directly or not.
    pub fn fill(&mut self, top: &Path, edited: &Edited) {
        let (mut waiting, mut seen) = (vec![top.to_owned()], FxHashSet::default());
        while let Some(folder) = waiting.pop() {
            if !seen.insert(folder.clone()) {
                continue;
            }
            let file = file_in(&folder).unwrap_or_else(|| folder.join(FILE_NAMES[0]));
            let text = match edited.get(&folder) {
                Some(kustomization) => {
                    self.write(&file, kustomization.to_string());
                    kustomization.to_string()
                }
                None => {
                    // kustomize refuses a folder with two of them.
                    FILE_NAMES.iter().for_each(|name| _ = self.copy(&folder.join(name)));
                    self.text(&file)
                }
            };
            for name in yaml::roots(&text).flat_map(|root| self.listed(&folder, &root)).collect::<Vec<_>>() {
                waiting.extend(self.add_listed(&folder, &name));
            }
        }
    }

    /// Returns the folder whose kustomization is to be copied in turn, if `name` is one.
    fn add_listed(&mut self, folder: &Path, name: &str) -> Option<PathBuf> {
        let path = tidy(&folder.join(name));
        if self.boundary.excludes(&folder.join(name)) {
            self.out_of_bounds.push(name.to_owned());
            return None;
        } else if Path::new(name).is_absolute() {
            self.has_outside_inputs |= path.exists();
            return None;
        } else if self.copy(&path) {
            return None;
        }
        let Ok(real) = path.canonicalize() else {
            if is_remote(name) {
                self.has_outside_inputs = true;
                self.remotes.push(name.to_owned());
            }
            return None;
        };
        self.entries.entry(path.clone()).or_insert(None);
        let file = file_in(&real)?;
        if path != real {
            // kustomize reads a linked folder at its real place. The mirror has no links, so a kustomization stands in.
            let way = [relative(&real, &path).display().to_string()];
            let stand_in = match yaml::roots(&self.text(&file)).any(|root| root["kind"].text() == "Component") {
                true => json!({"kind": "Component", "components": way}),
                false => json!({"resources": way}),
            };
            self.write(&path.join(FILE_NAMES[0]), stand_in.to_string());
            self.has_links = true;
        }
        Some(real)
    }

    /// What may be a path in a kustomization, or in the configuration of one of its built-in plugins.
    fn listed(&mut self, folder: &Path, kustomization: &Node) -> Vec<String> {
        let mut configurations = Vec::new();
        for key in PLUGIN_LISTS {
            for item in kustomization[key].items() {
                self.add_configurations(folder, item.text(), &mut configurations, &mut FxHashSet::default());
            }
        }
        let mut names = paths_in(kustomization);
        for configuration in &configurations {
            names.extend(paths_in(configuration));
            names.extend(
                configuration["paths"].items().iter().chain(configuration.get("targetFilePath")).map(Node::text),
            );
        }
        names.into_iter().map(str::to_owned).collect()
    }

    /// `item` is a configuration itself, a file of them, or a folder whose kustomization lists them.
    fn add_configurations(&mut self, folder: &Path, item: &str, found: &mut Vec<Node>, seen: &mut FxHashSet<PathBuf>) {
        if item.contains('\n') || item.starts_with('{') {
            return found.extend(yaml::roots(item));
        }
        let Some(path) = folder.join(item).canonicalize().ok().filter(|path| seen.insert(path.clone())) else { return };
        let Some(file) = file_in(&path) else { return found.extend(yaml::roots(&self.text(&path))) };
        for root in yaml::roots(&self.text(&file)) {
            for key in RESOURCE_LISTS {
                for listed in root[key].items() {
                    self.add_configurations(&path, listed.text(), found, seen);
                }
            }
        }
    }

    fn read(&mut self, real: &Path) -> Option<Vec<u8>> {
        if self.boundary.excludes(real) {
            self.out_of_bounds.push(path_text(&self.folder.show(real)).into_owned());
            return None;
        }
        self.try_read(real).ok()
    }

    fn try_read(&mut self, real: &Path) -> io::Result<Vec<u8>> {
        match self.source.buffers().next().and_then(|_| self.source.buffer(&self.folder.show(real))) {
            Some(buffer) => {
                self.has_buffers = true;
                Ok(buffer.text.clone().into_bytes())
            }
            None => read_bytes(real, EntryKind::Other),
        }
    }

    fn text(&mut self, real: &Path) -> String {
        Source::decode(real, self.read(real).unwrap_or_default()).text
    }
}
