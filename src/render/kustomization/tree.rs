//! The one walk through a kustomization and all that it lists, directly or not.
//!
//! The copy that kustomize builds, the way back from its output, and the record of what the build
//! reads are all made from this. What cannot be read is for kustomize to report.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::{Listed, ListedAs, PLUGIN_LISTS, file_in, listed_in, made_later};
use crate::base::paths::{path_text, tidy};
use crate::base::source::Location;
use crate::lock::remote::Remote;
use crate::render::boundary::Boundary;
use crate::render::{Job, RenderFailure, build_failed, not_fetched};
use crate::set::source_map::{RecipeLayer, is_remote};
use crate::system::folder::Folder;
use crate::yaml::{self, Node};

/// The cause that is given for a remote base that cannot be had, with a lock or without.
pub const UNFETCHABLE: &str = "a remote base cannot be fetched";

/// All paths in it are absolute.
#[derive(Default)]
pub struct KustomizationTree {
    /// Each comes after those that it lists.
    pub kustomizations: Vec<Branch>,
    /// The real paths of the repository's manifests, each with the real folder of the kustomization
    /// that lists it.
    pub resources: Vec<(PathBuf, PathBuf)>,
    /// Every file that is listed, by the path that kustomize asks for.
    pub files: Vec<PathBuf>,
    /// Every folder that is listed, and its real path.
    pub folders: Vec<(PathBuf, PathBuf)>,
    /// The manifests, bases and patches that name nothing on disk: typos, and remote bases where
    /// there is no lock.
    pub absent: Vec<(String, Location)>,
    /// The files of generators that git ignores and this machine lacks, each with a text to stand in
    /// for it.
    pub ignored_inputs: Vec<(PathBuf, String)>,
    /// The addresses that kustomize would fetch.
    pub remotes: Vec<String>,
    /// The paths, as they are listed, that lead out of the boundary.
    pub out_of_bounds: Vec<String>,
    /// Whether a file is named by its absolute path, which no copy can stand in for.
    pub has_absolute_path: bool,
    /// Why one of its remote bases or files cannot be used.
    pub failure: Option<RenderFailure>,
}

/// A kustomization, or the part of an owner that acts as one.
pub struct Branch {
    /// Real: where its paths start.
    pub folder: PathBuf,
    pub layer: RecipeLayer,
    /// Whether the branch is written in the owner, and so is no file for kustomize to read.
    pub is_of_owner: bool,
    pub purpose: Purpose,
    /// Each URL that it lists, and the real path of its copy in the cache.
    pub synced_copies: Vec<(String, PathBuf)>,
}

impl Branch {
    /// Whether a listed name is an address that `sync` has no copy of.
    pub fn lacks_copy_of(&self, name: &str) -> bool {
        is_remote(name) && self.synced_copies.iter().all(|(url, _)| url != name)
    }
}

/// What the `resources` of a kustomization are to the build.
#[derive(Clone, PartialEq, Eq)]
pub enum Purpose {
    /// Manifests that the repository's authors can edit.
    Manifests,
    /// The configurations of plugins, whose own paths start in this folder.
    Plugins(PathBuf),
    /// The manifests of a base that `sync` fetched, or whatever else a folder is listed for.
    Other,
}

impl KustomizationTree {
    /// `resources` are the set's `folder` itself, or what Flux collects from it. `added` are the
    /// parts of its owner that add to the folder's kustomization.
    pub fn read(
        job: &Job,
        folder: &Folder,
        boundary: &Boundary,
        resources: &[PathBuf],
        added: Vec<RecipeLayer>,
    ) -> Self {
        let mut walk = TreeWalk {
            job,
            folder,
            boundary,
            seen: FxHashSet::default(),
            tree: Self::default(),
        };
        for path in resources {
            if boundary.excludes(path) {
                walk.tree
                    .out_of_bounds
                    .push(path_text(&folder.show(path)).into_owned());
            } else if job.files.is_dir(path) {
                walk.enter(path, Purpose::Manifests);
            } else {
                walk.tree.files.push(path.clone());
                walk.tree
                    .resources
                    .push((path.clone(), folder.real.clone()));
            }
        }
        for layer in added {
            walk.add_branch(&folder.real, &layer, Purpose::Manifests, true);
        }
        walk.tree.ignored_inputs = made_later::ignored_inputs(&walk.tree, job);
        walk.tree
    }

    pub fn has_remote_base(&self) -> bool {
        self.absent.iter().any(|(name, _)| is_remote(name))
    }

    pub fn has_synced_copies(&self) -> bool {
        self.kustomizations
            .iter()
            .any(|branch| !branch.synced_copies.is_empty())
    }

    /// The kustomizations whose manifests the repository holds.
    pub fn of_repository(&self) -> impl Iterator<Item = &Branch> {
        self.kustomizations
            .iter()
            .filter(|branch| branch.purpose == Purpose::Manifests)
    }
}

struct TreeWalk<'a> {
    job: &'a Job<'a>,
    folder: &'a Folder,
    boundary: &'a Boundary,
    /// The real paths of the folders that were entered, and of the manifests that were found.
    seen: FxHashSet<PathBuf>,
    tree: KustomizationTree,
}

impl TreeWalk<'_> {
    /// `folder` is real.
    fn enter(&mut self, folder: &Path, purpose: Purpose) {
        if !self.seen.insert(folder.to_owned()) {
            return;
        }
        let Some(file) = file_in(folder, self.job.files) else {
            return;
        };
        let shown = self.folder.show(&file);
        if self.boundary.excludes(&file) {
            self.tree.out_of_bounds.push(path_text(&shown).into_owned());
        } else if let Ok((source, root)) = self.job.files.mapping(&shown) {
            self.add_branch(folder, &RecipeLayer { source, root }, purpose, false);
        }
    }

    fn add_branch(
        &mut self,
        folder: &Path,
        layer: &RecipeLayer,
        purpose: Purpose,
        is_of_owner: bool,
    ) {
        let mut branch = Branch {
            folder: folder.to_owned(),
            layer: layer.clone(),
            is_of_owner,
            purpose,
            synced_copies: Vec::new(),
        };
        for listed in listed_in(&layer.root) {
            let may_be_base = matches!(listed.role, ListedAs::Resource | ListedAs::Plugin);
            match Remote::parse(listed.text, may_be_base) {
                Some(remote) if self.job.synced.has_lock() => {
                    match self.synced_copy(&remote, layer) {
                        Ok(copy) => branch.synced_copies.push((listed.text.to_owned(), copy)),
                        // The walk goes on, so that one `sync` hears of them all.
                        Err(failure) => _ = self.tree.failure.get_or_insert(failure),
                    }
                }
                _ => self.add_local(&branch, listed),
            }
        }
        for item in PLUGIN_LISTS
            .into_iter()
            .flat_map(|key| layer.root[key].items())
            .map(Node::text)
        {
            if item.contains('\n') || item.starts_with('{') {
                self.add_plugins(folder, item);
            }
        }
        self.tree.kustomizations.push(branch);
    }

    fn synced_copy(
        &mut self,
        remote: &Remote,
        layer: &RecipeLayer,
    ) -> Result<PathBuf, RenderFailure> {
        let Job { synced, files, .. } = self.job;
        let copy = synced.remote(remote, &layer.source.path, files);
        let copy = copy.map_err(|why| not_fetched(UNFETCHABLE, format!("{remote} {why}")))?;
        self.job.require_undamaged(&copy)?;
        let Some(copy) = files.real(&copy) else {
            let message = format!(
                "the build fails: {remote} has no folder {}",
                remote.path.display()
            );
            return Err(build_failed(
                self.job.top_file(self.folder),
                message,
                "correct the path, or the `ref`",
            ));
        };
        self.enter(&copy, Purpose::Other);
        Ok(copy)
    }

    fn add_local(&mut self, branch: &Branch, listed: Listed) {
        let Some((path, real)) = self.locate(&branch.folder, listed.text) else {
            let is_required = matches!(listed.role, ListedAs::Resource | ListedAs::Patch);
            let is_absent = !self
                .job
                .files
                .exists(&tidy(&branch.folder.join(listed.text)));
            if is_required && is_absent && branch.purpose == Purpose::Manifests {
                self.tree
                    .absent
                    .push((listed.text.to_owned(), branch.layer.source.at(listed.span)));
            }
            return;
        };
        let purpose = match listed.role {
            ListedAs::Resource if self.leaves_synced_base(&branch.folder, &real) => return,
            ListedAs::Resource => branch.purpose.clone(),
            ListedAs::Plugin => Purpose::Plugins(branch.folder.clone()),
            ListedAs::Patch | ListedAs::Chart | ListedAs::Other => Purpose::Other,
        };
        if self.job.files.is_dir(&path) {
            self.enter(&real, purpose);
        } else if purpose == Purpose::Manifests && self.seen.insert(real.clone()) {
            self.tree.resources.push((real, branch.folder.clone()));
        } else if let Purpose::Plugins(base) = purpose
            && let Ok(source) = self.job.files.source(&self.folder.show(&real))
        {
            self.add_plugins(&base, &source.text);
        }
    }

    /// Adds what the configurations of built-in plugins list.
    fn add_plugins(&mut self, base: &Path, configurations: &str) {
        for root in yaml::roots(configurations) {
            let more = root["paths"]
                .items()
                .iter()
                .chain(root.get("targetFilePath"))
                .map(Node::text);
            for name in listed_in(&root)
                .iter()
                .map(|listed| listed.text)
                .chain(more)
            {
                self.locate(base, name);
            }
        }
    }

    /// Notes a name that is listed. Gives the path that kustomize asks for and the real one, if it
    /// may be read.
    fn locate(&mut self, folder: &Path, name: &str) -> Option<(PathBuf, PathBuf)> {
        let path = tidy(&folder.join(name));
        if self.boundary.excludes(&path) || self.boundary.excludes(&folder.join(name)) {
            self.tree.out_of_bounds.push(name.to_owned());
            return None;
        }
        let Some(real) = self.job.files.real(&path) else {
            if is_remote(name) {
                self.tree.remotes.push(name.to_owned());
            }
            return None;
        };
        if Path::new(name).is_absolute() {
            self.tree.has_absolute_path = true;
        } else if self.job.files.is_dir(&path) {
            self.tree.folders.push((path.clone(), real.clone()));
        } else {
            self.tree.files.push(path.clone());
        }
        Some((path, real))
    }

    /// kustomize holds a base that it has cloned to its own repository, so a synced copy is held to
    /// the same.
    fn leaves_synced_base(&mut self, folder: &Path, real: &Path) -> bool {
        let Some(base) = self.job.synced.folder_holding(folder) else {
            return false;
        };
        if real.starts_with(base) {
            return false;
        }
        let message = "the build fails: a remote base lists a path outside its repository";
        let failure = build_failed(
            self.job.top_file(self.folder),
            message,
            "use a version of the base that stands alone",
        );
        self.tree.failure.get_or_insert(failure);
        true
    }
}
