//! Searches a repository, once, for the Applications and Flux Kustomizations that point at its folders.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};

use ignore::{WalkBuilder, WalkState};
use regex::bytes::Regex;

use super::folder::{self, Folder};
use super::kustomization::Reader;
use super::pointer::{Pointer, generates, in_repository};
use super::{STDIN, Settings, flux, read};
use crate::base::paths::repository_root;
use crate::base::source::{Source, file_name};
use crate::kube::manifest::{File, Object};
use crate::set::owner::{Held, Owner, Repository, Unit, Written, is_flux_kustomization};
use crate::set::source_map::{Recipe, Rendering};
use crate::set::{Applier, Input, any_object, has_yaml_extension};
use crate::yaml::Node;

/// By root, and by whether names are shown relative to the current folder.
type Searches = BTreeMap<(PathBuf, bool), Arc<OnceLock<Arc<Search>>>>;

static SEARCHES: Mutex<Searches> = Mutex::new(BTreeMap::new());

struct Search {
    root: Folder,
    is_git: bool,
    /// The text of the repository's git configuration, if it names any remote.
    remotes: Option<String>,
    repository: Arc<Repository>,
    /// The manifests of each folder that a Flux Kustomization points at, as they are needed.
    manifests: Mutex<BTreeMap<PathBuf, Arc<Written>>>,
}

/// Makes the next load search afresh. For a process that outlives a change to the files.
pub fn forget_repositories() {
    lock(&SEARCHES).clear();
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn search(folder: &Folder) -> Arc<Search> {
    let (real, is_relative) = (folder.root().to_owned(), folder.given.is_relative());
    let slot = Arc::clone(lock(&SEARCHES).entry((real.clone(), is_relative)).or_default());
    Arc::clone(slot.get_or_init(|| {
        let root = Folder { given: folder::show(&real, is_relative), real };
        let config = std::fs::read_to_string(root.real.join(".git/config")).ok();
        Arc::new(Search {
            is_git: repository_root(&root.real).is_some(),
            remotes: config.filter(|text| text.contains("[remote ")).map(|text| text.to_lowercase()),
            repository: Arc::new(Repository::new(candidates(&root))),
            manifests: Mutex::default(),
            root,
        })
    }))
}

/// The walk has threads of its own: one of rayon's, while it waited here, could take up a set that waits for it.
fn candidates(root: &Folder) -> Vec<Arc<File>> {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(kustomize\.toolkit|source\.extensions)\.fluxcd\.io/v|argoproj\.io/v1alpha1|spec[./](targetNamespace|postBuild)")
            .expect("the pattern is valid")
    });
    let (sender, found) = mpsc::channel();
    let mut walk = WalkBuilder::new(&root.real);
    walk.hidden(false).require_git(false).parents(false);
    walk.filter_entry(|entry| !matches!(file_name(entry.path()), ".git" | "vendor" | "node_modules"));
    walk.build_parallel().run(|| {
        Box::new(|entry| {
            let file = entry.ok().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
            if let Some(path) = file.map(ignore::DirEntry::into_path).filter(|path| has_yaml_extension(path))
                && let Some(bytes) = read::bytes(&path).ok().filter(|bytes| SIGN.is_match(bytes))
            {
                let _ = sender.send((path, bytes));
            }
            WalkState::Continue
        })
    });
    let found: BTreeMap<PathBuf, Vec<u8>> = found.try_iter().collect();
    let read =
        |(path, bytes): (PathBuf, _)| File::read(Source::decode(folder::show(&path, root.given.is_relative()), bytes));
    found.into_iter().map(read).map(Arc::new).collect()
}

/// The repository, where the set has a `dependsOn` that may name something outside it.
pub fn for_dependencies(path: &Path, inputs: &[Input]) -> Option<Arc<Repository>> {
    if !any_object(inputs, |object| is_flux_kustomization(object) && object.spec().get("dependsOn").is_some()) {
        return None;
    }
    let beside = || {
        Folder::new(path.parent()?).filter(|folder| path != Path::new(STDIN) && repository_root(&folder.real).is_some())
    };
    Some(Arc::clone(&search(&Folder::new(path).or_else(beside)?).repository))
}

/// Where the search would cover only `inputs`, which have been read, they tell whether it could find anything.
pub fn is_worth_a_search(folder: &Folder, inputs: &[Input]) -> bool {
    folder.root() != folder.real || any_object(inputs, |object| !Pointer::all(object).is_empty())
}

/// What points at the folder. Of several: the one for the namespace that was asked for, or else the first.
pub fn owner(folder: &Folder, settings: &Settings) -> Option<Owner> {
    let search = search(folder);
    let (mut owners, mut delegated) = (Vec::new(), Vec::new());
    for object in search.repository.files.iter().flat_map(Held::all) {
        for pointer in Pointer::all(&object)
            .into_iter()
            .filter(|pointer| settings.applier.is_none_or(|asked| asked == pointer.applier))
        {
            let target = search.root.real.join(search.path(pointer.source));
            if search.points_at(&object, &pointer, folder, settings.applier.is_some()) {
                owners.push(Owner {
                    object: object.clone(),
                    applier: pointer.applier,
                    spec: pointer.spec.clone(),
                    source: pointer.source.clone(),
                    namespace: pointer.namespace(&folder.real),
                    repository: Arc::clone(&search.repository),
                    units: Vec::new(),
                    delegated: Vec::new(),
                });
            } else if target.starts_with(&folder.real) && target != folder.real {
                delegated.push(folder.show(&target));
            }
        }
    }
    let owner =
        owners.into_iter().min_by_key(|owner| settings.namespace.is_some() && owner.namespace != settings.namespace)?;
    let others = if owner.applier == Applier::Flux { search.repository.beside(&owner.object) } else { Vec::new() };
    let units = others.into_iter().filter_map(|other| search.unit(other, folder)).collect();
    Some(Owner { units, delegated, ..owner })
}

impl Search {
    /// The folder that a source names. An ArtifactGenerator may have copied it there from another.
    fn path(&self, source: &Node) -> PathBuf {
        let (path, reference) = (in_repository(source["path"].text()), &source["sourceRef"]);
        if reference["kind"].text() != "ExternalArtifact" {
            return path;
        }
        let objects = self.repository.files.iter().flat_map(|file| &file.objects);
        let generators = objects.filter(|object| object.kind == "ArtifactGenerator");
        let artifacts = generators.flat_map(|generator| generator.spec()["artifacts"].items());
        let copies = artifacts
            .filter(|artifact| artifact["name"] == reference["name"])
            .flat_map(|artifact| artifact["copy"].items());
        let mut originals = copies.filter_map(|copy| {
            let (_, from) = copy["from"].text().strip_suffix("**")?.split_once('/')?;
            let to = in_repository(copy["to"].text().strip_prefix("@artifact")?);
            Some(in_repository(from).join(path.strip_prefix(to).ok()?))
        });
        originals.find(|original| self.root.real.join(original).is_dir()).unwrap_or_else(|| path.clone())
    }

    fn points_at(&self, object: &Object, pointer: &Pointer, folder: &Folder, was_asked: bool) -> bool {
        let below = folder.real.strip_prefix(&self.root.real);
        let path = self.path(pointer.source);
        let is_this_repository = self.is_remote(pointer.source["repoURL"].text());
        let is_there = match below {
            Ok(below) if pointer.is_generated() => generates(object, below),
            // The root of any repository has this path.
            Ok(below) if path.as_os_str().is_empty() => {
                below == path && (was_asked || is_this_repository == Some(true))
            }
            Ok(below) if self.is_git => below == path,
            _ => folder.real.ends_with(&path),
        };
        is_there && is_this_repository != Some(false)
    }

    /// Whether a remote of this repository has the name in `url`, as a fork's does too. None when that is not known.
    fn is_remote(&self, url: &str) -> Option<bool> {
        let name =
            url.trim_end_matches('/').trim_end_matches(".git").rsplit_once('/').filter(|_| !url.contains('{'))?.1;
        let mut urls =
            self.remotes.as_ref()?.lines().map(|line| line.trim().trim_end_matches('/').trim_end_matches(".git"));
        Some(urls.any(|url| url.ends_with(&format!("/{}", name.to_lowercase()))))
    }

    fn unit(&self, kustomization: &Held, own: &Folder) -> Option<Unit> {
        let path = self.path(kustomization.spec());
        let real = self
            .root
            .real
            .join(&path)
            .canonicalize()
            .ok()
            .filter(|real| *real != own.real && *real != self.root.real)?;
        let mut manifests = lock(&self.manifests);
        let written = manifests.entry(real.clone()).or_insert_with(|| {
            let folder = Folder { given: folder::show(&real, self.root.given.is_relative()), real };
            let mut rendering = Rendering::default();
            let mut reader = Reader::new(&folder, &mut rendering);
            flux::resources(&flux::entries(&folder.real)).iter().for_each(|resource| reader.resource(resource));
            let Recipe { layers, resources, .. } = rendering.recipe;
            let namespaces = layers.iter().filter_map(|layer| layer.root["namespace"].as_str()).map(str::to_owned);
            Arc::new(Written { files: resources, namespaces: namespaces.collect() })
        });
        Some(Unit { kustomization: kustomization.clone(), written: Arc::clone(written) })
    }
}
