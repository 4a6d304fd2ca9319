//! Finds the Applications and Flux Kustomizations of a repository, and the folders that they point at.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use rayon::prelude::*;
use regex::Regex;
use rustc_hash::FxHashMap;

use super::Index;
use super::pointer::{Pointer, generated_folders, in_repository};
use crate::base::paths::absolute;
use crate::kube::kind::GroupKind;
use crate::kube::manifest::{File, Object, SharedObject};
use crate::repository::files::{EntryKind, Files};
use crate::repository::folder::Spelling;
use crate::repository::git;
use crate::set::has_yaml_extension;
use crate::set::kustomizations::FluxKustomizations;
use crate::set::owner::Owner;
use crate::yaml::Node;

const ARTIFACT_GENERATOR: GroupKind = GroupKind::new("source.extensions.fluxcd.io", "ArtifactGenerator");

#[derive(Default)]
pub struct Owners {
    /// By the real path of the folder. The owners of one folder are in the order of their files.
    by_folder: BTreeMap<PathBuf, Vec<OwnedFolder>>,
    pub kustomizations: Arc<FluxKustomizations>,
}

pub struct OwnedFolder {
    /// Absolute.
    pub path: PathBuf,
    pub owner: Arc<Owner>,
    /// Whether the owner names just the root of some repository, and nothing shows that it means this one.
    pub is_doubtful: bool,
}

impl Owners {
    pub(super) fn find(index: &Index, root: &Path, spelling: &Spelling, files: &Files) -> Self {
        let manifests = candidates(index, root, spelling, files);
        let kustomizations = Arc::new(FluxKustomizations::new(&manifests));
        let objects: Vec<SharedObject> = manifests.iter().flat_map(SharedObject::all).collect();
        let mut resolver = Resolver::new(index, root, &objects);
        let mut pointed = Vec::new();
        for object in &objects {
            for pointer in Pointer::all(object) {
                let targets = resolver.targets(object, &pointer);
                pointed.push((object, pointer, targets));
            }
        }
        let folders: BTreeSet<&Path> =
            pointed.iter().flat_map(|(.., targets)| targets).map(|target| target.path.as_path()).collect();
        let mut by_folder = BTreeMap::<PathBuf, Vec<OwnedFolder>>::new();
        let mut ids = 0..;
        for (object, pointer, targets) in &pointed {
            for Target { path, is_doubtful } in targets {
                let Ok(real) = path.canonicalize() else { continue };
                let following = folders.range::<Path, _>((Bound::Excluded(path.as_path()), Bound::Unbounded));
                let owner = Arc::new(Owner {
                    id: ids.next().unwrap_or_default(),
                    object: (*object).clone(),
                    applier: pointer.applier,
                    spec: pointer.spec.clone(),
                    source: pointer.source.clone(),
                    namespace: pointer.namespace(path),
                    kustomizations: Arc::clone(&kustomizations),
                    delegated: following
                        .take_while(|other| other.starts_with(path))
                        .map(|other| spelling.show(other))
                        .collect(),
                });
                by_folder.entry(real).or_default().push(OwnedFolder {
                    path: path.clone(),
                    owner,
                    is_doubtful: *is_doubtful,
                });
            }
        }
        Self { by_folder, kustomizations }
    }

    pub fn all(&self) -> impl Iterator<Item = &OwnedFolder> {
        self.by_folder.values().flatten()
    }

    pub fn of(&self, real_folder: &Path) -> &[OwnedFolder] {
        self.by_folder.get(real_folder).map_or(&[], Vec::as_slice)
    }
}

/// The files that speak of an owner, or may patch one. Only these are parsed.
fn candidates(index: &Index, root: &Path, spelling: &Spelling, files: &Files) -> Vec<Arc<File>> {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(kustomize\.toolkit|source\.extensions)\.fluxcd\.io/v|argoproj\.io/v1alpha1|spec[./](targetNamespace|postBuild)")
            .expect("the pattern is valid")
    });
    let all = index.below(root).flat_map(|(_, listing)| &listing.files);
    let paths: Vec<&PathBuf> = all.filter(|path| has_yaml_extension(path)).collect();
    let parse = |path: &PathBuf| {
        let source = files.source(&spelling.show(path)).ok().filter(|source| SIGN.is_match(&source.text))?;
        files.manifest(&source.path, EntryKind::File, None).ok()
    };
    paths.into_par_iter().filter_map(parse).collect()
}

struct Target {
    path: PathBuf,
    is_doubtful: bool,
}

/// Turns the path in a source into folders of this repository.
struct Resolver<'a> {
    index: &'a Index,
    root: &'a Path,
    /// The `copy` items of ArtifactGenerators, by the name of the artifact.
    copies: FxHashMap<&'a str, Vec<&'a Node>>,
    /// By the root of each repository, since a submodule has its own.
    remotes: FxHashMap<PathBuf, Vec<String>>,
}

impl<'a> Resolver<'a> {
    fn new(index: &'a Index, root: &'a Path, objects: &'a [SharedObject]) -> Self {
        let mut copies = FxHashMap::<&str, Vec<&Node>>::default();
        let generators = objects.iter().filter(|object| object.is(ARTIFACT_GENERATOR));
        for artifact in generators.flat_map(|generator| generator.spec()["artifacts"].items()) {
            copies.entry(artifact["name"].text()).or_default().extend(artifact["copy"].items());
        }
        Self { index, root, copies, remotes: FxHashMap::default() }
    }

    fn targets(&mut self, object: &Object, pointer: &Pointer) -> Vec<Target> {
        let file = absolute(&object.source.path);
        let checkout = git::repository_root(&file);
        let is_ours = checkout.and_then(|checkout| self.is_remote(checkout, pointer.source["repoURL"].text()));
        let root = checkout.unwrap_or(self.root);
        if is_ours == Some(false) {
            return Vec::new();
        } else if pointer.is_generated() {
            let is_generated = generated_folders(object);
            let folders = self.index.below(root).map(|(path, _)| path);
            let generated = folders.filter(|path| path.strip_prefix(root).is_ok_and(&is_generated));
            return generated.map(|path| Target { path: path.to_owned(), is_doubtful: false }).collect();
        }
        let path = self.original_path(root, pointer.source);
        // Outside git the root is not known: it may be any folder from the indexed one upward.
        let roots = root.ancestors().take(if checkout.is_some() { 1 } else { usize::MAX });
        let found = roots.map(|above| above.join(&path)).find(|folder| folder.starts_with(root) && folder.is_dir());
        let is_doubtful = path.as_os_str().is_empty() && is_ours.is_none();
        found.map(|folder| Target { path: folder.components().collect(), is_doubtful }).into_iter().collect()
    }

    /// The path that a source names. Where an ArtifactGenerator has copied the folder there, that of the original.
    fn original_path(&self, root: &Path, source: &Node) -> PathBuf {
        let (path, reference) = (in_repository(source["path"].text()), &source["sourceRef"]);
        let copies =
            self.copies.get(reference["name"].text()).filter(|_| reference["kind"].text() == "ExternalArtifact");
        let mut originals = copies.into_iter().flatten().filter_map(|copy| {
            let (_, from) = copy["from"].text().strip_suffix("**")?.split_once('/')?;
            let to = in_repository(copy["to"].text().strip_prefix("@artifact")?);
            Some(in_repository(from).join(path.strip_prefix(to).ok()?))
        });
        originals.find(|original| root.join(original).is_dir()).unwrap_or_else(|| path.clone())
    }

    /// Whether a remote of the checkout has the name in `url`, as a fork's does too. None when that is not known.
    fn is_remote(&mut self, checkout: &Path, url: &str) -> Option<bool> {
        let name = repository_name(url).filter(|_| !url.contains('{'))?;
        let remotes = self.remotes.entry(checkout.to_owned()).or_insert_with(|| git::remotes(checkout));
        let is_same = |remote: &String| repository_name(remote).is_some_and(|own| own.eq_ignore_ascii_case(name));
        (!remotes.is_empty()).then(|| remotes.iter().any(is_same))
    }
}

fn repository_name(url: &str) -> Option<&str> {
    Some(url.trim_end_matches('/').trim_end_matches(".git").rsplit_once(['/', ':'])?.1)
}
