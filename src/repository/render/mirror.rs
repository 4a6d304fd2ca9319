//! A copy of what a build reads, in a temporary folder. Kustomizations are edited there, as the controllers edit them
//! in their own checkouts.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use crate::base::paths::{relative, tidy};
use crate::repository::index::kustomization::{FILE_NAMES, file_in, paths_in};
use crate::yaml::{self, Node};

/// The kustomizations that replace those on disk, by their canonical folders.
pub(super) type Edited = BTreeMap<PathBuf, Value>;

/// Each file has its whole real path below the root, so every relative path still leads where it did.
pub(super) struct Mirror<'a> {
    root: &'a Path,
}

impl<'a> Mirror<'a> {
    /// `root` is canonical.
    pub fn new(root: &'a Path) -> Self {
        Self { root }
    }

    /// The place in the mirror of an absolute path.
    pub fn path(&self, real: &Path) -> PathBuf {
        let real = tidy(real);
        self.root.join(real.components().filter(|part| matches!(part, Component::Normal(_))).collect::<PathBuf>())
    }

    pub fn write(&self, real: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
        let path = self.path(real);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, contents)
    }

    /// Copies the kustomization of the canonical folder `top`, and all that it lists, directly or not.
    pub fn fill(&self, top: &Path, edited: &Edited) -> io::Result<()> {
        let (mut waiting, mut seen) = (vec![top.to_owned()], FxHashSet::default());
        while let Some(folder) = waiting.pop() {
            if !seen.insert(folder.clone()) {
                continue;
            }
            let file = file_in(&folder).unwrap_or_else(|| folder.join(FILE_NAMES[0]));
            let text = edited.get(&folder).map_or_else(|| read(&file), Value::to_string);
            for path in yaml::roots(&text).flat_map(|root| listed(&folder, &root)) {
                if path.is_file() {
                    // What cannot be read is for kustomize to report, as missing.
                    fs::read(&path).map_or(Ok(()), |contents| self.write(&path, contents))?;
                } else if let Ok(real) = path.canonicalize() {
                    fs::create_dir_all(self.path(&path))?;
                    if let Some(file) = file_in(&real) {
                        self.follow_link(&path, &real, &file)?;
                        waiting.push(real);
                    }
                }
            }
            self.write(&file, text)?;
        }
        Ok(())
    }

    /// kustomize reads a linked folder at its real place. The mirror has no links, so a kustomization stands in.
    fn follow_link(&self, path: &Path, real: &Path, file: &Path) -> io::Result<()> {
        if path == real {
            return Ok(());
        }
        let way = [relative(real, path).display().to_string()];
        let stand_in = match yaml::roots(&read(file)).any(|root| root["kind"].text() == "Component") {
            true => json!({"kind": "Component", "components": way}),
            false => json!({"resources": way}),
        };
        self.write(&path.join(FILE_NAMES[0]), stand_in.to_string())
    }
}

/// What may be a path in a kustomization, or in the configuration of one of its built-in plugins.
fn listed(folder: &Path, kustomization: &Node) -> Vec<PathBuf> {
    let plugins = ["generators", "transformers", "validators"].into_iter().flat_map(|key| kustomization[key].items());
    let text_of = |item: &str| if item.contains('\n') { item.to_owned() } else { read(&folder.join(item)) };
    let configurations: Vec<Node> = plugins.flat_map(|item| yaml::roots(&text_of(item.text()))).collect();
    let mut names = paths_in(kustomization);
    for configuration in &configurations {
        names.extend(paths_in(configuration));
        names.extend(configuration["paths"].items().iter().chain(configuration.get("targetFilePath")).map(Node::text));
    }
    // An absolute path leads out of the mirror, to the file itself.
    names.into_iter().filter(|name| Path::new(name).is_relative()).map(|name| tidy(&folder.join(name))).collect()
}

fn read(path: &Path) -> String {
    let bytes = path.is_file().then(|| fs::read(path).ok()).flatten().unwrap_or_default();
    crate::base::source::Source::decode(path, bytes).text
}
