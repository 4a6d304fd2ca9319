//! Finds the manifests and folders that lie among what a kustomization lists, and that nothing
//! names: no kustomization, no comment, no script and no page.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use rustc_hash::FxHashSet;

use super::index::Index;
use super::passed_over::by_name;
use super::{Nature, sniff_file};
use crate::base::paths::{path_text, relative, tidy};
use crate::base::source::file_name;
use crate::kube::manifest::{File, Object};
use crate::render::kustomization::{FILE_NAMES, ListedAs, file_in};
use crate::set::has_yaml_extension;
use crate::set::source_map::RecipeLayer;
use crate::set::unlisted::Unlisted;
use crate::system::Files;
use crate::system::files::EntryKind;

/// Words in a name which say that the file is not to be applied as it is.
const SET_ASIDE: &str = "backup bak debug demo deprecated disabled draft example examples manual old \
                         patch patches sample template test tmp tutorial unused";

/// A kustomization that leaves out more than this picks from a library.
const MAX_LEFT_OUT: usize = 8;

/// Kubebuilder writes these roles for a project's users, and lists none of them.
const SCAFFOLDED: [&str; 3] = ["_admin_role.yaml", "_editor_role.yaml", "_viewer_role.yaml"];

/// The folders that hold a copy of another project's files.
const COPIES: [&str; 3] = ["upstream", "vendor", "third_party"];

/// The extensions of scripts and pages, which may apply a file or tell how to.
const INSTRUCTIONS: [&str; 11] = [
    "adoc", "bash", "just", "md", "mk", "nix", "ps1", "py", "rst", "sh", "tf",
];

pub fn find(index: &Index, files: &Files) -> Vec<Unlisted> {
    let search = UnlistedSearch {
        index,
        files,
        named: index.named_by_kustomizations(),
    };
    // Of several kustomizations that list its neighbours, none is plainly the one to edit.
    let mut by_path = BTreeMap::<PathBuf, Vec<Unlisted>>::new();
    for (folder, listing) in index.below(&index.root) {
        let mut steps = folder.strip_prefix(&index.root).unwrap_or(folder).iter();
        if listing.kustomization.is_some() && !steps.any(|step| COPIES.iter().any(|it| step == *it))
        {
            for found in search.beside(folder).unwrap_or_default() {
                by_path.entry(found.path.clone()).or_default().push(found);
            }
        }
    }
    by_path.retain(|_, candidates| candidates.len() == 1);
    let mut all: Vec<Unlisted> = by_path.into_values().flatten().collect();
    search.drop_those_in_instructions(&mut all);
    all
}

struct UnlistedSearch<'a> {
    index: &'a Index,
    files: &'a Files,
    /// All that a kustomization lists or has in a comment, and the folders on its way there.
    named: FxHashSet<&'a Path>,
}

impl UnlistedSearch<'_> {
    fn beside(&self, folder: &Path) -> Option<Vec<Unlisted>> {
        let own_file = file_in(folder, self.files)?;
        let (source, root) = self.files.mapping(&self.show(&own_file)).ok()?;
        let kustomization = RecipeLayer { source, root };
        let items = kustomization.root["resources"].items();
        let prefix = if items.last()?.text().starts_with("./") {
            "./"
        } else {
            ""
        };
        let listed = items.iter().map(|item| tidy(&folder.join(item.text())));
        let listed = listed.filter(|path| path.starts_with(folder) && path != folder);
        let mut left_out = Vec::new();
        for path in self.neighbours(folder, listed) {
            if self.named.contains(&*path) || self.is_set_aside(&path, folder) {
                continue;
            }
            let file = match file_in(&path, self.files) {
                Some(own) if self.is_buildable(&path) => own,
                None if self.is_manifest(&path) => path.clone(),
                _ => continue,
            };
            left_out.push((path, file));
        }
        if left_out.len() > MAX_LEFT_OUT {
            return None;
        }
        let mut found = Vec::new();
        for (path, file) in left_out {
            let within = relative(&path, folder);
            if self.is_mentioned_nearby(&kustomization, &path, &within) {
                continue;
            }
            let Ok(file) = self
                .files
                .manifest(&self.show(&file), EntryKind::Other, None)
            else {
                continue;
            };
            let manifests = self.manifests_of(&path);
            if manifests
                .iter()
                .flat_map(|it| &it.objects)
                .any(is_for_kustomize)
            {
                continue;
            }
            found.push(Unlisted {
                manifests,
                kustomization: kustomization.clone(),
                item: format!("{prefix}{}", path_text(&within)),
                path,
                file,
            });
        }
        Some(found)
    }

    /// The file, or the manifests that the kustomization of the folder lists.
    fn manifests_of(&self, path: &Path) -> Vec<Arc<File>> {
        let own = self.index.kustomization(path);
        let listed = own.into_iter().flat_map(|it| &it.listed);
        let resources = listed.filter(|(_, role)| *role == ListedAs::Resource);
        let paths = resources.map(|(path, _)| path.as_path()).chain([path]);
        paths
            .filter(|path| self.files.is_file(path))
            .filter_map(|path| {
                self.files
                    .manifest(&self.show(path), EntryKind::Other, None)
                    .ok()
            })
            .collect()
    }

    /// The files of the folder, and all that lies as one of the `listed` paths does: `b/` beside
    /// `a/`, `b/ks.yaml` beside `a/ks.yaml`, and `a/y.yaml` beside `a/x.yaml`.
    fn neighbours(&self, folder: &Path, listed: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
        let mut with_files = FxHashSet::from_iter([folder.to_owned()]);
        let mut with_folders = FxHashSet::default();
        let mut by_name = BTreeMap::<(PathBuf, String), usize>::new();
        for path in listed {
            let Some(parent) = path.parent() else {
                continue;
            };
            if self.index.has_kustomization(&path) {
                with_folders.insert(parent.to_owned());
            } else if parent != folder && !self.index.has_kustomization(parent) {
                with_files.insert(parent.to_owned());
                let above = parent.parent().unwrap_or(folder).to_owned();
                *by_name.entry((above, file_name(&path).into())).or_default() += 1;
            }
        }
        let mut all = Vec::new();
        for listing in with_files.iter().filter_map(|it| self.index.folder(it)) {
            all.extend(listing.files.iter().cloned());
        }
        for parent in &with_folders {
            all.extend(self.subfolders(parent).map(Path::to_owned));
        }
        // One such path is no pattern yet.
        for ((parent, name), _) in by_name.iter().filter(|(_, count)| **count > 1) {
            let others = self
                .subfolders(parent)
                .filter(|it| !self.named.contains(it));
            all.extend(others.map(|subfolder| subfolder.join(name)));
        }
        all.sort();
        all.dedup();
        all
    }

    fn subfolders<'p>(&'p self, parent: &'p Path) -> impl Iterator<Item = &'p Path> {
        let below = self.index.below(parent).map(|(path, _)| path);
        below.filter(move |path| path.parent() == Some(parent))
    }

    fn is_set_aside(&self, path: &Path, folder: &Path) -> bool {
        let mut steps = path.ancestors().take_while(|above| *above != folder);
        steps.any(|step| {
            let name = file_name(step).to_lowercase();
            let mut words = name.split(['-', '_', '.']);
            name.starts_with(['.', '_'])
                || words.any(|word| SET_ASIDE.split(' ').any(|it| it == word))
                || COPIES.contains(&name.as_str())
                || SCAFFOLDED.iter().any(|end| name.ends_with(end))
                || by_name(step, self.index).is_some()
        })
    }

    /// A component is not for `resources`, and an overlay builds on something outside its folder.
    fn is_buildable(&self, folder: &Path) -> bool {
        let own = self.index.kustomization(folder);
        own.is_some_and(|own| {
            !own.is_component
                && !own.listed.is_empty()
                && own.paths().all(|path| path.starts_with(folder))
        })
    }

    fn is_manifest(&self, path: &Path) -> bool {
        has_yaml_extension(path)
            && !FILE_NAMES.contains(&file_name(path))
            && self.files.is_file(path)
            && sniff_file(&self.show(path), self.files).nature == Nature::Manifest
    }

    /// Whether the kustomization has the name in any form, or another file beside it has, as the
    /// settings of a generator do. `within` is the path from the kustomization.
    fn is_mentioned_nearby(&self, kustomization: &RecipeLayer, path: &Path, within: &Path) -> bool {
        let text = &kustomization.source.text;
        let first = within.iter().next().unwrap_or_default().to_string_lossy();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        // Of `b/ks.yaml`, it is `b` that a comment would have.
        let is_in_own_folder =
            within.iter().count() > 1 && !self.named.contains(path.parent().unwrap_or(path));
        let mut comments = text
            .lines()
            .filter_map(|line| Some(line.split_once('#')?.1));
        if comments.any(|it| has_word(it, if is_in_own_folder { &first } else { &stem })) {
            return true;
        }
        let Some(listing) = path.parent().and_then(|it| self.index.folder(it)) else {
            return false;
        };
        let mut others = listing.files.iter().filter(|other| *other != path);
        has_yaml_extension(path)
            && others.any(|other| {
                let source = self.files.source(&self.show(other));
                source.is_ok_and(|source| has_word(&source.text, file_name(path)))
            })
    }

    /// Drops those that a script or a page anywhere names, with the folder that they are in.
    fn drop_those_in_instructions(&self, all: &mut Vec<Unlisted>) {
        if all.is_empty() {
            return;
        }
        let endings = all.iter().map(|found| {
            let folder = found.path.parent().map(file_name).unwrap_or_default();
            format!("{folder}/{}", file_name(&found.path))
        });
        let Ok(endings) = AhoCorasick::new(endings) else {
            return;
        };
        let mut is_named = vec![false; all.len()];
        for path in self.index.files().filter(|path| is_instruction(path)) {
            let text = self.files.bytes(&self.show(path)).unwrap_or_default();
            for found in endings.find_overlapping_iter(&text) {
                is_named[found.pattern().as_usize()] = true;
            }
        }
        let mut is_named = is_named.into_iter();
        all.retain(|_| is_named.next() == Some(false));
    }

    fn show(&self, path: &Path) -> PathBuf {
        self.index.spelling.show(path)
    }
}

/// Whether it is the configuration of a generator or a transformer, which is not for `resources`.
fn is_for_kustomize(object: &Object) -> bool {
    let mut annotations = object.annotations().entries().iter();
    matches!(object.api_version.as_str(), "builtin" | "viaduct.ai/v1")
        || annotations.any(|it| it.key.starts_with("config.kubernetes.io/"))
}

fn is_instruction(path: &Path) -> bool {
    let name = file_name(path).to_lowercase();
    let extension = name.rsplit('.').next().unwrap_or_default();
    INSTRUCTIONS.contains(&extension)
        || ["makefile", "justfile", "taskfile", "tiltfile", "playbook"]
            .iter()
            .any(|start| name.starts_with(start))
}

/// Whether the text has the name, and not just a longer one such as `rbac.yaml` for `c.yaml`.
fn has_word(text: &str, name: &str) -> bool {
    let is_of_name = |letter: char| letter.is_alphanumeric() || matches!(letter, '-' | '_');
    text.match_indices(name).any(|(at, _)| {
        !text[..at].ends_with(is_of_name) && !text[at + name.len()..].starts_with(is_of_name)
    })
}
