//! Reads a kustomization and all that it lists, without building it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::read;
use crate::base::source::{Location, Source};
use crate::kube::manifest::{File, is_secret_kind};
use crate::repository::folder::Folder;
use crate::set::source_map::{Layer, Patch, Rendering};
use crate::yaml::{self, Node};

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The fields that hold paths, at any depth.
const PATH_FIELDS: &[&str] = &[
    "resources",
    "bases",
    "components",
    "crds",
    "configurations",
    "generators",
    "transformers",
    "validators",
    "patches",
    "patchesStrategicMerge",
    "path",
    "files",
    "envs",
    "env",
    "valuesFile",
    "additionalValuesFiles",
    "chartHome",
];

pub fn file_in(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// Each text that may name a file or a folder which the build reads. Not all of them exist.
pub fn paths_in(root: &Node) -> Vec<&str> {
    let mut paths = Vec::from_iter(root.get("helmCharts").map(|_| "charts"));
    root.walk(&mut |node| {
        for entry in node.entries().iter().filter(|entry| PATH_FIELDS.contains(&entry.key.as_str())) {
            let values = entry.value.items().iter().chain([&entry.value]);
            let texts = values.filter_map(Node::as_str).filter(|text| !text.is_empty() && !text.contains('\n'));
            paths.extend(texts.map(|text| if entry.key == "files" { after_key(text) } else { text }));
        }
    });
    paths
}

/// A generator takes its values and its files as `key=value`.
fn after_key(text: &str) -> &str {
    text.split_once('=').map_or(text, |(_, value)| value)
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
        list("secretGenerator").iter().for_each(|generator| self.secret_generator(base, generator));
        let listed = paths_in(&layer.root).into_iter().filter_map(|path| base.join(path).canonicalize().ok());
        let others = listed.filter(|path| !self.seen.contains(path));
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
        Reader::new(&folder, &mut rendering).resource(&folder.real);
        let read: BTreeSet<&str> = rendering.files.iter().map(|path| crate::base::source::file_name(path)).collect();
        assert_eq!(read, listed.into());
    }

    #[test]
    fn only_a_generator_s_file_has_a_key() {
        let text = "resources: ['example.com/a?ref=main']\ntransformers: [tier=web.yaml]\n\
                    configMapGenerator: [{files: [key=app.ini], envs: [tier=web.env]}]\n";
        let root = yaml::roots(text).next().unwrap();
        let paths = BTreeSet::from_iter(paths_in(&root));
        assert_eq!(paths, ["example.com/a?ref=main", "tier=web.yaml", "app.ini", "tier=web.env"].into());
    }
}
