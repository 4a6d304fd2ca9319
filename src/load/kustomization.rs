//! Reads a kustomization and all that it lists, without building it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::folder::Folder;
use super::read;
use crate::manifest::{File, is_secret_kind};
use crate::rendering::{Layer, Patch, Rendering};
use crate::source::{Location, Source};
use crate::yaml::{self, Node};

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub fn file_in(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// Gathers into a [`Rendering`]. What cannot be read is for kustomize to report.
pub struct Reader<'a> {
    pub folder: &'a Folder,
    pub rendering: &'a mut Rendering,
    /// The items of `resources` and the like that name nothing on disk: remote ones, and slips.
    pub absent: Vec<(String, Location)>,
    seen: FxHashSet<PathBuf>,
}

impl<'a> Reader<'a> {
    pub fn new(folder: &'a Folder, rendering: &'a mut Rendering) -> Self {
        Self { folder, rendering, absent: Vec::new(), seen: FxHashSet::default() }
    }

    /// Reads a manifest, or a folder with a kustomization. `path` is canonical.
    pub fn resource(&mut self, path: &Path) {
        if !self.seen.insert(path.to_owned()) {
            return;
        }
        if let Some(source) = file_in(path).and_then(|file| self.source(&file)) {
            let root = yaml::roots(&source.text).find(Node::is_mapping).unwrap_or_else(|| yaml::ABSENT.clone());
            self.layer(path, Layer { source: Arc::new(source), root });
        } else if let Some(source) = self.source(path) {
            let file = File::read(source);
            self.rendering.secrets.add_manifests(&file);
            self.rendering.recipe.resources.push(Arc::new(file));
        }
    }

    /// Reads what a layer lists. Its paths start at `base`.
    pub fn layer(&mut self, base: &Path, layer: Layer) {
        let list = |key: &str| layer.root[key].items();
        for item in ["resources", "bases", "components"].into_iter().flat_map(list) {
            if let Some(path) = self.locate(base, &layer, item) {
                self.resource(&path);
            }
        }
        for item in ["patchesStrategicMerge", "patches", "patchesJson6902"].into_iter().flat_map(list) {
            self.patch(base, &layer, item);
        }
        for generator in list("secretGenerator") {
            self.generator(base, generator, true);
        }
        for generator in list("configMapGenerator") {
            self.generator(base, generator, false);
        }
        let others =
            ["transformers", "generators", "configurations", "crds", "replacements"].into_iter().flat_map(list);
        let others =
            others.filter_map(|item| base.join(item.get("path").unwrap_or(item).as_str()?).canonicalize().ok());
        self.rendering.files.extend(others.map(|path| self.folder.show(&path)));
        self.rendering.recipe.layers.push(layer);
    }

    fn locate(&mut self, base: &Path, layer: &Layer, item: &Node) -> Option<PathBuf> {
        let found = base.join(item.as_str()?).canonicalize().ok();
        if found.is_none() {
            self.absent.push((item.text().to_owned(), layer.source.at(item.span)));
        }
        found
    }

    fn source(&mut self, path: &Path) -> Option<Source> {
        let bytes = read::bytes(Some(path).filter(|path| path.is_file())?).ok()?;
        self.rendering.files.push(self.folder.show(path));
        Some(Source::decode(self.folder.show(path), bytes))
    }

    fn patch(&mut self, base: &Path, layer: &Layer, item: &Node) {
        let patches = match item.get("patch").or(Some(item).filter(|item| item.text().contains('\n'))) {
            Some(text) => Patch::inline(&layer.source, text, &item["target"]),
            None => (self.locate(base, layer, item.get("path").unwrap_or(item)))
                .and_then(|path| self.source(&path))
                .map_or_else(Vec::new, |source| Patch::in_file(&Arc::new(source), &item["target"])),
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

    fn generator(&mut self, base: &Path, generator: &Node, is_secret: bool) {
        let after_key = |text: &str| text.split_once('=').map_or(text, |(_, value)| value).to_owned();
        let mut lines: Vec<String> = generator["literals"].items().iter().map(|item| item.text().to_owned()).collect();
        for item in generator["files"].items().iter().chain(generator["envs"].items()).chain(generator.get("env")) {
            let source = base.join(after_key(item.text())).canonicalize().ok().and_then(|path| self.source(&path));
            lines.extend(source.iter().filter(|_| is_secret).flat_map(|source| source.text.lines()).map(str::to_owned));
        }
        for line in lines.iter().filter(|_| is_secret) {
            self.rendering.secrets.add(line);
            self.rendering.secrets.add(after_key(line).trim_matches(['"', '\'']));
        }
    }
}
