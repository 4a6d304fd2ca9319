//! Notes the files of a build as their authors wrote them, so that findings can point there, and
//! the values among them that are secret.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::tree::Branch;
use super::{KustomizationTree, PATCH_LISTS, after_key};
use crate::base::source::{Source, file_name};
use crate::kube::manifest::is_secret_kind;
use crate::render::Job;
use crate::render::boundary::Boundary;
use crate::set::has_manifest_extension;
use crate::set::source_map::{DataFile, Patch, Rendering};
use crate::system::Files;
use crate::system::files::EntryKind;
use crate::system::folder::Folder;
use crate::yaml::Node;

pub fn add_recipe(
    tree: &KustomizationTree,
    folder: &Folder,
    boundary: &Boundary,
    files: &Files,
    rendering: &mut Rendering,
) {
    let mut reader = RecipeReader {
        folder,
        boundary,
        files,
        rendering,
    };
    let root = files.repository_root(&folder.real);
    for (path, listed_in) in &tree.resources {
        // Unless it is told otherwise, kustomize refuses a file outside the kustomization's folder.
        // If that is outside the repository too, no finding is to quote it.
        let is_outside =
            root.is_some_and(|root| !path.starts_with(root)) && !path.starts_with(listed_in);
        if !(is_outside && boundary.is_open()) {
            reader.add_manifest(path);
        }
    }
    for branch in tree.of_repository() {
        reader.add_layer(branch);
    }
}

/// Lists each file of the repository that goes into the build, and each folder that is no
/// kustomization.
pub fn list_files(tree: &KustomizationTree, folder: &Folder, job: &Job) -> Vec<PathBuf> {
    let mut listed = IndexSet::new();
    let mut entered = FxHashSet::default();
    for branch in tree
        .kustomizations
        .iter()
        .filter(|branch| !branch.is_of_owner)
    {
        listed.insert(branch.folder.join(branch.layer.source.file_name()));
        entered.insert(&branch.folder);
    }
    listed.extend(tree.resources.iter().map(|(path, _)| path.clone()));
    listed.extend(tree.files.iter().filter_map(|path| job.files.real(path)));
    listed.extend(
        tree.folders
            .iter()
            .map(|(_, real)| real)
            .filter(|real| !entered.contains(real))
            .cloned(),
    );
    listed
        .iter()
        .filter(|real| job.synced.folder_holding(real).is_none())
        .map(|real| folder.show(real))
        .collect()
}

struct RecipeReader<'a> {
    folder: &'a Folder,
    boundary: &'a Boundary,
    files: &'a Files,
    rendering: &'a mut Rendering,
}

impl RecipeReader<'_> {
    fn add_manifest(&mut self, real: &Path) {
        if let Ok(file) = self
            .files
            .manifest(&self.folder.show(real), EntryKind::Other, None)
        {
            self.rendering.secrets.add_manifests(&file);
            self.rendering.recipe.resources.push(file);
        }
    }

    fn add_layer(&mut self, branch: &Branch) {
        let root = &branch.layer.root;
        for item in PATCH_LISTS.into_iter().flat_map(|key| root[key].items()) {
            self.add_patch(branch, item);
        }
        for generator in root["secretGenerator"].items() {
            self.add_secret_generator(&branch.folder, generator);
        }
        for generator in root["configMapGenerator"].items() {
            self.add_data_files(&branch.folder, generator);
        }
        self.rendering.recipe.layers.push(branch.layer.clone());
    }

    fn add_data_files(&mut self, base: &Path, generator: &Node) {
        for item in generator["files"].items().iter().map(Node::text) {
            let path = after_key(item);
            let key = item
                .split_once('=')
                .map_or(file_name(Path::new(path)), |(key, _)| key);
            if has_manifest_extension(Path::new(path))
                && let Some(source) = self.source(base, path)
            {
                self.rendering.recipe.data_files.push(DataFile {
                    generator: generator["name"].text().to_owned(),
                    key: key.to_owned(),
                    source,
                });
            }
        }
    }

    fn source(&self, base: &Path, name: &str) -> Option<Arc<Source>> {
        let real = self
            .files
            .real(&base.join(name))
            .filter(|real| !self.boundary.excludes(real))?;
        self.files.source(&self.folder.show(&real)).ok()
    }

    fn add_patch(&mut self, branch: &Branch, item: &Node) {
        let target = &item["target"];
        let patches = if let Some(text) = item.get("patch") {
            Patch::inline(&branch.layer.source, text, target)
        } else if item.text().contains('\n') {
            Patch::inline(&branch.layer.source, item, target)
        } else if let Some(source) =
            self.source(&branch.folder, item.get("path").unwrap_or(item).text())
        {
            Patch::in_file(&source, target)
        } else {
            return;
        };
        for patch in &patches {
            if is_secret_kind(patch.root["kind"].text())
                || is_secret_kind(patch.target["kind"].text())
            {
                let of_operations = patch
                    .root
                    .items()
                    .iter()
                    .map(|operation| &operation["value"]);
                for value in of_operations.chain([&patch.root["data"], &patch.root["stringData"]]) {
                    self.rendering.secrets.add_all(value);
                }
            }
        }
        self.rendering.recipe.patches.extend(patches);
    }

    fn add_secret_generator(&mut self, base: &Path, generator: &Node) {
        let mut lines: Vec<String> = generator["literals"]
            .items()
            .iter()
            .map(|item| item.text().to_owned())
            .collect();
        for item in generator["files"]
            .items()
            .iter()
            .chain(generator["envs"].items())
            .chain(generator.get("env"))
        {
            if let Some(source) = self.source(base, after_key(item.text())) {
                lines.extend(source.text.lines().map(str::to_owned));
            }
        }
        for line in &lines {
            self.rendering.secrets.add(line);
            self.rendering
                .secrets
                .add(after_key(line).trim_matches(['"', '\'']));
        }
    }
}
