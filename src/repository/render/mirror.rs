//! A copy of all that a renderer reads. Kustomizations are edited there, as the controllers edit them in their own
//! checkouts, and the editor's unsaved buffers take the place of their files. It is also what the cache knows a
//! rendering by, so it stays in memory until a program has to run.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::cleanup::Scratch;
use crate::base::paths::{relative, tidy};
use crate::base::source::Source;
use crate::repository::Files;
use crate::repository::folder::Folder;
use crate::repository::index::kustomization::{FILE_NAMES, file_in, paths_in};
use crate::set::source_map::is_remote;
use crate::yaml::{self, Node};

/// The kustomizations that replace those on disk, by their canonical folders.
pub(super) type Edited = BTreeMap<PathBuf, Value>;

pub(super) struct Mirror<'a> {
    source: &'a Files,
    folder: &'a Folder,
    /// By their real paths. A folder has no contents.
    entries: BTreeMap<PathBuf, Option<Vec<u8>>>,
    /// Whether the output may depend on more than the mirror holds, such as a remote base, a file named by its absolute
    /// path, or a random value in a chart. Such an output is not cached.
    pub has_outside_inputs: bool,
    /// Whether a link was followed, which the program might not have done.
    pub has_links: bool,
    pub has_buffers: bool,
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
    pub fn new(source: &'a Files, folder: &'a Folder) -> Self {
        Self {
            source,
            folder,
            entries: BTreeMap::new(),
            has_outside_inputs: false,
            has_links: false,
            has_buffers: false,
        }
    }

    pub fn write(&mut self, real: &Path, contents: impl Into<Vec<u8>>) {
        self.entries.insert(tidy(real), Some(contents.into()));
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

    /// Copies a folder with all that is in it, through links.
    pub fn copy_tree(&mut self, top: &Path) {
        for entry in ignore::WalkBuilder::new(top)
            .standard_filters(false)
            .follow_links(true)
            .filter_entry(|it| it.file_name() != ".git")
            .build()
        {
            match entry {
                Ok(entry) => _ = self.copy(entry.path()),
                Err(_) => self.has_outside_inputs = true,
            }
        }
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
        if Path::new(name).is_absolute() {
            self.has_outside_inputs |= path.exists();
            return None;
        } else if self.copy(&path) {
            return None;
        }
        let Ok(real) = path.canonicalize() else {
            self.has_outside_inputs |= is_remote(name);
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
        let plugins =
            ["generators", "transformers", "validators"].into_iter().flat_map(|key| kustomization[key].items());
        let mut text_of =
            |item: &str| if item.contains('\n') { item.to_owned() } else { self.text(&folder.join(item)) };
        let configurations: Vec<Node> = plugins.flat_map(|item| yaml::roots(&text_of(item.text()))).collect();
        let mut names = paths_in(kustomization);
        for configuration in &configurations {
            names.extend(paths_in(configuration));
            names.extend(
                configuration["paths"].items().iter().chain(configuration.get("targetFilePath")).map(Node::text),
            );
        }
        names.into_iter().map(str::to_owned).collect()
    }

    fn read(&mut self, real: &Path) -> Option<Vec<u8>> {
        let buffer = self.source.buffers().next().and_then(|_| self.source.buffer(&self.folder.show(real)));
        self.has_buffers |= buffer.is_some();
        buffer.map(|buffer| buffer.text.clone().into_bytes()).or_else(|| real.is_file().then(|| fs::read(real).ok())?)
    }

    fn text(&mut self, real: &Path) -> String {
        Source::decode(real, self.read(real).unwrap_or_default()).text
    }
}
