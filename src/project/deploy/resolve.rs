//! Finds the folder that a pointer means, or tells that it lies in another repository, or is missing from this one.

use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;
use rustc_hash::FxHashMap;

use super::pointer::Pointer;
use super::template::UNKNOWN;
use crate::base::paths::{absolute, path_text};
use crate::discover::index::Index;
use crate::kube::kind::GroupKind;
use crate::kube::manifest::Object;
use crate::lock::{Synced, Unsynced};
use crate::owners::remote::ChartReference;
use crate::owners::remote::chart::SourceName;
use crate::set::Applier;
use crate::system::git::{self, last_parts};
use crate::yaml::Node;

const ARTIFACT_GENERATOR: GroupKind = GroupKind::new("source.extensions.fluxcd.io", "ArtifactGenerator");

/// The name that `flux bootstrap` and the Flux operator give to the source that they sync from.
const BOOTSTRAP_SOURCE: &str = "flux-system";

/// All paths are absolute.
pub enum Target {
    Folders(Vec<Located>),
    /// A chart that `kubeorder sync` has fetched.
    Synced(PathBuf),
    /// The source is this repository, which has no such folder.
    Missing(PathBuf),
    /// A chart that it has yet to fetch.
    NotFetched(Box<ChartReference>, Unsynced),
    /// In another repository or a registry, or not to be told from the files. The text is a clause that says which.
    OutOfReach(&'static str),
}

pub const MAY_BE_ELSEWHERE: &str = "its source may be another repository";
const KNOWN_IN_CLUSTER: &str = "its path is known only in a cluster";

pub struct Located {
    pub path: PathBuf,
    /// The folder that the source's artifact is made from.
    pub root: PathBuf,
    /// Whether the path is only the source's root, which every repository has, and nothing else shows that the source
    /// is this repository.
    pub is_doubtful: bool,
}

/// What tells whether a source is this repository.
#[derive(Default)]
pub struct Sources {
    /// By the root of each checkout, since a submodule has its own.
    remotes: FxHashMap<PathBuf, Vec<String>>,
    /// For each artifact that an ArtifactGenerator makes, the folders that it copies and where to.
    copies: FxHashMap<String, Vec<(PathBuf, PathBuf)>>,
    /// For each source: the number of owners' paths that exist here minus the number that do not, and the folder that
    /// the existing ones start from. A positive number suggests that the source is this repository.
    evidence: FxHashMap<String, (isize, Option<PathBuf>)>,
}

/// How much a source looks like this repository.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Likeness {
    Other,
    Unknown,
    /// It has this repository's name, as a fork does, or is the one that Flux was bootstrapped from.
    Likely,
    Same,
}

impl Sources {
    pub fn of(index: &Index) -> Self {
        let mut sources = Self::default();
        for object in index.gitops.objects() {
            let file = absolute(&object.source.path);
            if let Some(checkout) = git::repository_root(&file).filter(|root| !sources.remotes.contains_key(*root)) {
                sources.remotes.insert(checkout.to_owned(), git::remotes(checkout));
            }
            for artifact in object.spec()["artifacts"].items().iter().filter(|_| object.is(ARTIFACT_GENERATOR)) {
                let copies = artifact["copy"].items().iter().flat_map(copied_folders);
                sources.copies.entry(artifact["name"].text().to_owned()).or_default().extend(copies);
            }
        }
        for object in index.gitops.objects() {
            for pointer in Pointer::literal(&object).iter().filter(|pointer| is_literal(pointer.path().text())) {
                let found = sources.locate(index, &object, pointer);
                let (balance, root) = sources.evidence.entry(source_key(pointer)).or_default();
                // Every repository has a root, so that path shows nothing.
                *balance += found.as_ref().map_or(-1, |found| isize::from(found.path != found.root));
                *root = found.filter(|found| found.path != found.root).map(|found| found.root).or(root.take());
            }
        }
        sources
    }

    /// Whether `url` names this repository or a fork of it, going by the checkout's git remotes. None if unknown.
    pub fn is_this_repository(&self, checkout: &Path, url: &str) -> Option<bool> {
        Some(self.compare(checkout, url))
            .filter(|found| *found != Likeness::Unknown)
            .map(|found| found != Likeness::Other)
    }

    /// `beside` are the Flux sources of the build that gave `owner`. They count before those of the index.
    pub fn resolve(
        &self,
        index: &Index,
        synced: &Synced,
        owner: &Object,
        pointer: &Pointer,
        beside: &[&Object],
    ) -> Target {
        let (likeness, written) = (self.likeness(index, owner, pointer), pointer.path().text());
        if likeness == Likeness::Other {
            return chart_elsewhere(index, synced, owner, pointer, beside);
        } else if written.contains(UNKNOWN) {
            return matching_folders(index, owner, written);
        } else if !is_literal(written) {
            return Target::OutOfReach(KNOWN_IN_CLUSTER);
        }
        let (balance, root) = self.evidence.get(&source_key(pointer)).cloned().unwrap_or_default();
        if let Some(found) = self.locate(index, owner, pointer) {
            let is_doubtful = found.path == found.root && likeness != Likeness::Same && balance <= 0;
            return Target::Folders(vec![Located { is_doubtful, ..found }]);
        }
        let copied = self.copies_of(pointer).iter().find_map(|(from, _)| find(index, owner, pointer, from));
        let file = absolute(&owner.source.path);
        let root = match (copied, root) {
            (Some(copied), _) => Some(copied.root),
            // `balance` already counts this missing path as -1, so zero still means that another path was found here.
            (_, Some(root)) if balance > 0 || balance == 0 && likeness == Likeness::Likely => Some(root),
            _ => git::repository_root(&file).filter(|_| likeness == Likeness::Same).map(Path::to_owned),
        };
        root.map_or(Target::OutOfReach(MAY_BE_ELSEWHERE), |root| Target::Missing(root.join(in_repository(written))))
    }

    fn locate(&self, index: &Index, owner: &Object, pointer: &Pointer) -> Option<Located> {
        let path = in_repository(pointer.path().text());
        let copies = self.copies_of(pointer).iter();
        let originals = copies.filter_map(|(from, to)| Some(from.iter().chain(path.strip_prefix(to).ok()?).collect()));
        let mut candidates = originals.chain([path.clone()]);
        let found = candidates.find_map(|path: PathBuf| find(index, owner, pointer, &path));
        found.filter(|_| self.likeness(index, owner, pointer) != Likeness::Other)
    }

    fn copies_of(&self, pointer: &Pointer) -> &[(PathBuf, PathBuf)] {
        let reference = &pointer.source["sourceRef"];
        let copies =
            self.copies.get(reference["name"].text()).filter(|_| reference["kind"].text() == "ExternalArtifact");
        copies.map_or(&[], Vec::as_slice)
    }

    fn likeness(&self, index: &Index, owner: &Object, pointer: &Pointer) -> Likeness {
        let file = absolute(&owner.source.path);
        let compare =
            |url: &Node| git::repository_root(&file).map_or(Likeness::Unknown, |root| self.compare(root, url.text()));
        let reference = &pointer.source["sourceRef"];
        let is_bootstrap = reference["name"].text() == BOOTSTRAP_SOURCE;
        match (pointer.applier, reference["kind"].text(), source_of(index, owner, pointer)) {
            (Applier::ArgoCd, ..) if pointer.source.get("chart").is_some() => Likeness::Other,
            (Applier::ArgoCd, ..) if pointer.source["repoURL"].text().starts_with("oci://") => Likeness::Other,
            (Applier::ArgoCd, ..) => compare(&pointer.source["repoURL"]),
            // No kind means a `chartRef`.
            (Applier::Helm, "HelmRepository" | "", _) => Likeness::Other,
            (_, "GitRepository", Some(source)) => match compare(&source.spec()["url"]) {
                // A copy of a repository that was bootstrapped from elsewhere is still that repository.
                Likeness::Other | Likeness::Unknown if is_bootstrap => Likeness::Likely,
                found => found,
            },
            _ if is_bootstrap => Likeness::Likely,
            // A one-part path such as `deploy/` could be in anyone's artifact, so finding it here proves nothing. A
            // longer path is unlikely to match by chance.
            (_, "OCIRepository" | "Bucket", Some(_)) if in_repository(pointer.path().text()).iter().count() < 2 => {
                let source = source_of(index, owner, pointer).map(|source| compare(&source.spec()["url"]));
                source.filter(|found| *found != Likeness::Other).map_or(Likeness::Other, |_| Likeness::Unknown)
            }
            _ => Likeness::Unknown,
        }
    }

    fn compare(&self, checkout: &Path, url: &str) -> Likeness {
        let remotes = self.remotes.get(checkout).map_or(&[][..], Vec::as_slice);
        let is_same = |parts: usize| remotes.iter().any(|remote| last_parts(remote, parts) == last_parts(url, parts));
        match () {
            _ if remotes.is_empty() || !url.contains(['/', ':']) || !is_literal(url) || url.contains(UNKNOWN) => {
                Likeness::Unknown
            }
            _ if is_same(2) => Likeness::Same,
            _ if is_same(1) => Likeness::Likely,
            _ => Likeness::Other,
        }
    }
}

fn chart_elsewhere(index: &Index, synced: &Synced, owner: &Object, pointer: &Pointer, beside: &[&Object]) -> Target {
    let find = |wanted: SourceName| {
        let is_it = |source: &&Object| {
            (source.kind.as_str(), source.name.as_str(), source.namespace.as_str())
                == (wanted.kind, wanted.name, wanted.namespace)
        };
        beside.iter().copied().find(is_it).or_else(|| index.gitops.source(owner, wanted))
    };
    let chart = match pointer.applier {
        Applier::Helm => ChartReference::of_helm_release(owner, find),
        // The pointer of an ApplicationSet may hold what only a cluster can fill in.
        _ => ChartReference::of_argo_source(&pointer.source).filter(|chart| !chart.to_string().contains(UNKNOWN)),
    };
    let Some(chart) = chart else {
        return Target::OutOfReach(if pointer.is_chart() {
            "`sync` cannot tell which chart it means"
        } else {
            "it is in another repository"
        });
    };
    match synced.chart(&chart) {
        Ok(folder) => Target::Synced(folder),
        Err(Unsynced::NoChart) => Target::OutOfReach("its artifact holds no chart"),
        Err(why) => Target::NotFetched(Box::new(chart), why),
    }
}

/// The object that a Flux `sourceRef` names, as it is written.
pub fn source_of<'a>(index: &'a Index, owner: &Object, pointer: &Pointer) -> Option<&'a Object> {
    let reference = &pointer.source["sourceRef"];
    let namespace = reference["namespace"].as_str().unwrap_or(&owner.namespace);
    index.gitops.source(owner, SourceName { kind: reference["kind"].text(), namespace, name: reference["name"].text() })
}

/// A git source starts at the root of the checkout. Any other artifact may be made from a folder above the owner's
/// file. Outside git, so may a git source.
fn find(index: &Index, owner: &Object, pointer: &Pointer, path: &Path) -> Option<Located> {
    let file = absolute(&owner.source.path);
    let is_git = pointer.applier == Applier::ArgoCd || pointer.source["sourceRef"]["kind"].text() == "GitRepository";
    let mut roots: Vec<&Path> = file.ancestors().skip(1).collect();
    match git::repository_root(&file) {
        Some(checkout) => roots.retain(|root| if is_git { *root == checkout } else { root.starts_with(checkout) }),
        None => roots.retain(|root| root.join(path).starts_with(&index.root)),
    }
    let root = roots.into_iter().rev().find(|root| root.join(path).is_dir())?;
    Some(Located { path: root.iter().chain(path).collect(), root: root.to_owned(), is_doubtful: false })
}

/// Where only a cluster knows a part of the path, such as its own name, each folder that fits is meant for some cluster.
fn matching_folders(index: &Index, owner: &Object, written: &str) -> Target {
    let pattern = path_text(&in_repository(written)).replace(UNKNOWN, "*");
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build().ok().filter(|_| !pattern.starts_with('*'));
    let (Some(glob), file) = (glob.map(|glob| glob.compile_matcher()), absolute(&owner.source.path)) else {
        return Target::OutOfReach(KNOWN_IN_CLUSTER);
    };
    let root = git::repository_root(&file).unwrap_or(&index.root);
    let fitting = index.below(root).filter(|(path, _)| path.strip_prefix(root).is_ok_and(|below| glob.is_match(below)));
    Target::Folders(
        fitting.map(|(path, _)| Located { path: path.to_owned(), root: root.to_owned(), is_doubtful: false }).collect(),
    )
}

/// The folder that an ArtifactGenerator copies, with each place in the artifact at which Flux then finds its files.
fn copied_folders(copy: &Node) -> Vec<(PathBuf, PathBuf)> {
    let (source, target) = (copy["from"].text().split_once('/'), copy["to"].text().strip_prefix("@artifact"));
    let Some(((_, from), to)) = source.zip(target.map(in_repository)) else { return Vec::new() };
    match from.strip_suffix("**") {
        Some(folder) => vec![(in_repository(folder), to)],
        // The folder itself is copied, and Flux collects it from the folder above too.
        None if from.ends_with('/') => {
            let from = in_repository(from);
            vec![(from.clone(), to.join(from.file_name().unwrap_or_default())), (from, to)]
        }
        None => Vec::new(),
    }
}

fn source_key(pointer: &Pointer) -> String {
    let reference = &pointer.source["sourceRef"];
    let url = last_parts(pointer.source["repoURL"].text(), 2).join("/");
    format!("{} {} {url}", reference["kind"].text(), reference["name"].text())
}

fn is_literal(text: &str) -> bool {
    !text.contains(['{', '$', '<'])
}

/// A path from the root of a repository, which it cannot leave.
fn in_repository(path: &str) -> PathBuf {
    Path::new(path).components().fold(PathBuf::new(), |mut within, part| {
        match part {
            Component::Normal(name) => within.push(name),
            Component::ParentDir => _ = within.pop(),
            _ => {}
        }
        within
    })
}
