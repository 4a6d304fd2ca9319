//! Reads a kustomization and all that it lists, without building it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::boundary::Boundary;
use super::kustomization::{RESOURCE_LISTS, after_key, file_in, paths_in};
use crate::base::source::{Location, Source};
use crate::kube::manifest::is_secret_kind;
use crate::set::source_map::{Layer, Patch, Rendering, is_remote};
use crate::system::Files;
use crate::system::files::EntryKind;
use crate::system::folder::Folder;
use crate::system::git::repository_root;
use crate::yaml::{self, Node};

/// Gathers into a [`Rendering`]. What cannot be read is for kustomize to report.
pub struct Reader<'a> {
    pub folder: &'a Folder,
    files: &'a Files,
    /// Nothing beyond it is read.
    boundary: &'a Boundary,
    pub rendering: &'a mut Rendering,
    /// The items of `resources` and the like that name nothing on disk: remote bases, and typos.
    pub absent: Vec<(String, Location)>,
    /// By their canonical folders. Each comes after those that it lists.
    pub kustomizations: Vec<(PathBuf, Layer)>,
    seen: FxHashSet<PathBuf>,
}

impl<'a> Reader<'a> {
    pub fn new(folder: &'a Folder, files: &'a Files, boundary: &'a Boundary, rendering: &'a mut Rendering) -> Self {
        Self {
            folder,
            files,
            boundary,
            rendering,
            absent: Vec::new(),
            kustomizations: Vec::new(),
            seen: FxHashSet::default(),
        }
    }

    pub fn has_remote_base(&self) -> bool {
        self.absent.iter().any(|(name, _)| is_remote(name))
    }

    /// Reads a manifest, or a folder with a kustomization. `path` is canonical.
    pub fn resource(&mut self, path: &Path) {
        if !self.seen.insert(path.to_owned()) || self.boundary.excludes(path) {
            return;
        }
        if let Some(source) = file_in(path).and_then(|file| self.source(&file)) {
            let root = yaml::roots(&source.text).find(Node::is_mapping).unwrap_or_else(|| yaml::ABSENT.clone());
            let layer = Layer { source, root };
            self.layer(path, layer.clone());
            self.kustomizations.push((path.to_owned(), layer));
        } else if let Ok(file) = self.files.manifest(&self.folder.show(path), EntryKind::Other, None) {
            self.rendering.files.push(file.source.path.clone());
            self.rendering.secrets.add_manifests(&file);
            self.rendering.recipe.resources.push(file);
        }
    }

    /// Reads what a layer lists. Its paths start at `base`.
    pub fn layer(&mut self, base: &Path, layer: Layer) {
        let list = |key: &str| layer.root[key].items();
        for item in RESOURCE_LISTS.into_iter().flat_map(list) {
            if let Some(path) = self.locate(base, &layer, item).filter(|path| !self.is_restricted(base, path)) {
                self.resource(&path);
            }
        }
        for item in ["patchesStrategicMerge", "patches", "patchesJson6902"].into_iter().flat_map(list) {
            self.patch(base, &layer, item);
        }
        list("secretGenerator").iter().for_each(|generator| self.secret_generator(base, generator));
        let listed = paths_in(&layer.root).into_iter().filter_map(|path| base.join(path).canonicalize().ok());
        let others = listed.filter(|path| !self.seen.contains(path));
        self.rendering.files.extend(others.map(|path| self.folder.show(&path)));
        self.rendering.recipe.layers.push(layer);
    }

    /// Unless it is told otherwise, kustomize refuses a file outside the kustomization's folder. If that is outside the
    /// repository too, no finding is to quote it.
    fn is_restricted(&self, base: &Path, path: &Path) -> bool {
        let root = repository_root(&self.folder.real);
        self.boundary.is_open()
            && root.is_some_and(|root| !path.starts_with(root))
            && !path.starts_with(base)
            && path.is_file()
    }

    fn locate(&mut self, base: &Path, layer: &Layer, item: &Node) -> Option<PathBuf> {
        let found = base.join(item.as_str()?).canonicalize().ok();
        if found.is_none() {
            self.absent.push((item.text().to_owned(), layer.source.at(item.span)));
        }
        found
    }

    fn source(&mut self, path: &Path) -> Option<Arc<Source>> {
        if self.boundary.excludes(path) {
            return None;
        }
        let source = self.files.source(&self.folder.show(path)).ok()?;
        self.rendering.files.push(source.path.clone());
        Some(source)
    }

    fn patch(&mut self, base: &Path, layer: &Layer, item: &Node) {
        let patches = match item.get("patch").or(Some(item).filter(|item| item.text().contains('\n'))) {
            Some(text) => Patch::inline(&layer.source, text, &item["target"]),
            None => (self.locate(base, layer, item.get("path").unwrap_or(item)))
                .and_then(|path| self.source(&path))
                .map_or_else(Vec::new, |source| Patch::in_file(&source, &item["target"])),
        };
        for patch in &patches {
            if [&patch.root, &patch.target].iter().any(|node| is_secret_kind(node["kind"].text())) {
                let values = patch.root.items().iter().map(|operation| &operation["value"]);
                let values = values.chain([&patch.root["data"], &patch.root["stringData"]]);
                values.for_each(|value| self.rendering.secrets.add_all(value));
            }
        }
        self.rendering.recipe.patches.extend(patches);
    }

    fn secret_generator(&mut self, base: &Path, generator: &Node) {
        let mut lines: Vec<String> = generator["literals"].items().iter().map(|item| item.text().to_owned()).collect();
        for item in generator["files"].items().iter().chain(generator["envs"].items()).chain(generator.get("env")) {
            let source = base.join(after_key(item.text())).canonicalize().ok().and_then(|path| self.source(&path));
            lines.extend(source.iter().flat_map(|source| source.text.lines()).map(str::to_owned));
        }
        for line in &lines {
            self.rendering.secrets.add(line);
            self.rendering.secrets.add(after_key(line).trim_matches(['"', '\'']));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_listed_file_feeds_the_build() {
        let scratch = tempfile::tempdir().unwrap();
        let text = "openapi: {path: api.json}\nvalidators: [valid.yaml]\nreplacements: [{path: copy.yaml}]\n\
                    configMapGenerator: [{name: a, files: [key=app.ini], envs: [app.env]}]\nresources: [absent.yaml]\n";
        let listed = ["api.json", "app.env", "app.ini", "copy.yaml", "kustomization.yaml", "valid.yaml"];
        for name in listed.into_iter().chain(["unlisted.yaml"]) {
            std::fs::write(scratch.path().join(name), text).unwrap();
        }
        let (folder, mut rendering) = (Folder::new(scratch.path()).unwrap(), Rendering::default());
        Reader::new(&folder, &Files::default(), &Boundary::none(), &mut rendering).resource(&folder.real);
        let read: BTreeSet<&str> = rendering.files.iter().map(|path| crate::base::source::file_name(path)).collect();
        assert_eq!(read, listed.into());
    }
}
