//! Finds the folder that an owner's pointer means, or tells that it lies in another repository, or
//! is missing from this one. `check` and `sync` both ask here, and so cannot disagree on a chart.

mod checkout;
mod evidence;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use globset::GlobBuilder;
use rustc_hash::FxHashMap;

pub use evidence::Evidence;

use super::index::Index;
use crate::base::paths::path_text;
use crate::base::source::Span;
use crate::kube::manifest::{Object, SharedObject};
use crate::lock::{Synced, Unsynced};
use crate::owners::argocd::RegisteredCluster;
use crate::owners::argocd::referenced_values_files;
use crate::owners::flux::{FLUX_SOURCES, FluxSource, SourceKind};
use crate::owners::remote::ChartReference;
use crate::owners::{FolderPath, IgnorePatterns, Owner, Pointer, Reference, SourceRef};
use crate::render::flux::has_pattern;
use crate::system::Files;
use checkout::IndexedCheckout;
use evidence::Likeness;

pub const MAY_BE_ELSEWHERE: &str = "its source may be another repository";
const INCLUDED: &str = "its source includes it from another repository";
const KNOWN_IN_CLUSTER: &str = "its path is known only in a cluster";

#[derive(Clone, Copy)]
pub struct Resolver<'a> {
    pub index: &'a Index,
    pub evidence: &'a Evidence,
    pub files: &'a Files,
    pub synced: &'a Synced,
    /// The clusters of the config, as Argo CD's cluster generator sees them.
    pub configured_clusters: &'a [Arc<RegisteredCluster>],
}

/// Flux's sources as a build leaves them. They count before those of the index, which are as they
/// are written.
#[derive(Default)]
pub struct BuiltSources(FxHashMap<(String, String), Vec<SharedObject>>);

/// A pointer, with the source that it names.
pub struct Route {
    /// The object that has the pointer: the owner, or the HelmChart that it refers to.
    pub holder: SharedObject,
    pub pointer: Pointer,
    pub source: Option<(SharedObject, FluxSource)>,
}

/// Where a route ends. All paths are absolute.
pub enum Landing {
    Folders(Vec<Located>),
    /// The source is this repository, which has no such folder.
    Missing(PathBuf),
    /// A chart from elsewhere, and the folder that `kubeorder sync` has fetched it to.
    Chart(Box<ChartReference>, Result<PathBuf, Unsynced>),
    /// A chart from elsewhere, which the files do not name in full.
    UnnamedChart,
    /// In another repository or a registry, or not to be told from the files. The text is a clause
    /// that says which.
    OutOfReach(&'static str),
}

impl Landing {
    /// Whether something is installed whose objects cannot be had.
    pub fn is_unseen(&self) -> bool {
        matches!(
            self,
            Self::Chart(_, Err(_)) | Self::UnnamedChart | Self::OutOfReach(_)
        )
    }
}

pub struct Located {
    pub path: PathBuf,
    /// The folder that the source's artifact is made from.
    pub root: PathBuf,
    /// Whether the path is only the source's root, which every repository has, and nothing else
    /// shows that the source is this repository.
    pub is_doubtful: bool,
}

pub struct ValuesFile {
    pub path: PathBuf,
    /// Where the owner names it.
    pub span: Span,
    /// Whether it is sure to be meant for this repository, and must be there.
    pub is_expected: bool,
}

impl BuiltSources {
    pub fn add(&mut self, objects: impl IntoIterator<Item = SharedObject>) {
        for source in objects
            .into_iter()
            .filter(|object| object.group == FLUX_SOURCES)
        {
            self.0
                .entry((source.kind.to_string(), source.name.to_string()))
                .or_default()
                .push(source);
        }
    }

    fn find(&self, wanted: &Reference) -> Option<&SharedObject> {
        let namesakes = self
            .0
            .get(&(wanted.kind.clone(), wanted.name.known()?.to_owned()))?;
        namesakes
            .iter()
            .find(|source| source.namespace == wanted.namespace.known().unwrap_or_default())
    }
}

impl Route {
    /// Looks for the pointer's source in each of `built` in turn, and then in the index.
    pub fn new(
        index: &Index,
        holder: &SharedObject,
        pointer: &Pointer,
        built: &[&BuiltSources],
    ) -> Self {
        let mut route = Self {
            holder: holder.clone(),
            pointer: pointer.clone(),
            source: None,
        };
        route.source = route.find_source(index, built);
        if let Some((
            helm_chart,
            FluxSource {
                chart: Some(pointer),
                ..
            },
        )) = route.source.clone()
        {
            route = Self {
                holder: helm_chart,
                pointer,
                source: None,
            };
            route.source = route.find_source(index, built);
        }
        if let Some(pointer) = route.pointer_into_include() {
            route.pointer = pointer;
            route.source = route.find_source(index, built);
        }
        route
    }

    /// The pointer, turned to the other repository, if its path lies in a folder that the source
    /// includes from there.
    fn pointer_into_include(&self) -> Option<Pointer> {
        let (_, source) = self.source.as_ref()?;
        let path = in_repository(self.pointer.literal_path()?);
        for include in &source.includes {
            let place = in_repository(&include.to_path);
            if let Ok(below) = path.strip_prefix(&place)
                && place != Path::new("")
            {
                let path = in_repository(&include.from_path).join(below);
                return Some(Pointer {
                    source: SourceRef::Object(include.repository.clone()),
                    path: FolderPath::Literal(path_text(&path).into_owned()),
                    ..self.pointer.clone()
                });
            }
        }
        None
    }

    /// The folders that other repositories add to the source's artifact, which is made from `root`.
    pub fn included_folders(&self, root: &Path) -> Vec<PathBuf> {
        let includes = self.source.iter().flat_map(|(_, source)| &source.includes);
        includes
            .map(|it| root.join(in_repository(&it.to_path)))
            .collect()
    }

    fn find_source(
        &self,
        index: &Index,
        built: &[&BuiltSources],
    ) -> Option<(SharedObject, FluxSource)> {
        let wanted = self.pointer.source_object()?;
        let found = built.iter().find_map(|sources| sources.find(wanted));
        let found = found.or_else(|| index.gitops.source(&self.holder, wanted))?;
        Some((found.clone(), FluxSource::read(found)))
    }

    /// The address of its source.
    pub fn url(&self) -> Option<&str> {
        match &self.source {
            Some((_, source)) => source.url.known(),
            None => self.pointer.url(),
        }
    }

    /// An address stands for a git repository, unless it names a chart.
    fn source_kind(&self) -> SourceKind {
        match &self.pointer.source {
            SourceRef::Object(reference) => SourceKind::named(&reference.kind),
            SourceRef::Url(_) if self.pointer.is_chart => SourceKind::HelmRepository,
            SourceRef::Url(url) if url.known().is_some_and(|url| url.starts_with("oci://")) => {
                SourceKind::Oci
            }
            SourceRef::Url(_) => SourceKind::Git,
            SourceRef::Inline => SourceKind::Other,
        }
    }

    /// True if the route asks for the default branch, or for a usual name of it. Another branch may
    /// have other folders.
    pub fn is_of_main_branch(&self) -> bool {
        let revision = match (&self.pointer.source, &self.source) {
            (SourceRef::Url(_), _) => Some(&self.pointer.version),
            (SourceRef::Object(_), Some((_, source))) => source.revision.as_ref(),
            (SourceRef::Object(_), None) | (SourceRef::Inline, _) => None,
        };
        let Some(revision) = revision else {
            return true;
        };
        let name = revision
            .known()
            .map(|name| name.trim_start_matches("refs/heads/"));
        matches!(name, Some("" | "HEAD" | "main" | "master" | "latest"))
    }
}

impl Resolver<'_> {
    /// The owners that an object makes. An ApplicationSet's generators read this repository.
    pub fn owners(&self, object: &Object) -> Vec<Owner> {
        Owner::read_all(object, &IndexedCheckout::around(object, self))
    }

    pub fn resolve(&self, route: &Route) -> Landing {
        if route.pointer.is_inline() {
            return self.within_owner(route);
        }
        let likeness = self.evidence.likeness(route, self.files);
        if likeness == Likeness::Other {
            return self.elsewhere(route);
        }
        let written = match &route.pointer.path {
            FolderPath::Literal(path) => path,
            FolderPath::Pattern(pattern) => return self.matching_folders(route, pattern),
            FolderPath::Unknown => return Landing::OutOfReach(KNOWN_IN_CLUSTER),
        };
        let (balance, root_of_others) = self.evidence.of_source(route);
        if let Some(found) = self.evidence.locate(route, self.index, self.files) {
            let is_doubtful =
                found.path == found.root && likeness != Likeness::Same && balance <= 0;
            return Landing::Folders(vec![Located {
                is_doubtful,
                ..found
            }]);
        }
        // The folder is there only to hold what is included, or all of the root is overlaid.
        let path = in_repository(written);
        let included = route.included_folders(Path::new(""));
        if included
            .iter()
            .any(|it| it.starts_with(&path) || path.starts_with(it))
        {
            return Landing::OutOfReach(INCLUDED);
        }
        let file = self.files.absolute(&route.holder.source.path);
        let root = match (
            self.evidence.root_of_copies(route, self.index, self.files),
            root_of_others,
        ) {
            (Some(root), _) => Some(root),
            // `balance` already counts this missing path as -1, so zero still means that another
            // path was found here.
            (_, Some(root)) if balance > 0 || balance == 0 && likeness == Likeness::Likely => {
                Some(root)
            }
            // No path of the source is here, so nothing shows that its branch is like this one.
            (_, None)
                if likeness == Likeness::Same
                    && !route.is_of_main_branch()
                    && route.source.is_some() =>
            {
                return Landing::OutOfReach("it is on another branch");
            }
            _ if likeness == Likeness::Same => {
                self.files.repository_root(&file).map(Path::to_owned)
            }
            _ => None,
        };
        match root {
            Some(root) => Landing::Missing(root.join(path)),
            None if route.pointer.is_chart && route.source.is_some() => self.elsewhere(route),
            None => Landing::OutOfReach(MAY_BE_ELSEWHERE),
        }
    }

    /// The account and name in the route's address, and those of this repository, if the first look
    /// like a misspelling of the second and the route's path is here.
    pub fn misspelling(&self, route: &Route) -> Option<(String, String)> {
        if route.source_kind() != SourceKind::Git {
            return None;
        }
        let file = self.files.absolute(&route.holder.source.path);
        let found = self
            .evidence
            .near_remote(self.files.repository_root(&file)?, route.url()?)?;
        self.evidence.locate(route, self.index, self.files)?;
        Some(found)
    }

    /// The files of this repository that an Application gives to the chart of a route as values.
    pub fn values_files(&self, owner: &Owner, route: &Route) -> Vec<ValuesFile> {
        let own_file = self.files.absolute(&route.holder.source.path);
        let (Some(application), Some(root)) =
            (owner.application(), self.files.repository_root(&own_file))
        else {
            return Vec::new();
        };
        let mut found = Vec::new();
        for file in referenced_values_files(application, &route.pointer) {
            let pointer = Pointer {
                source: SourceRef::Url(file.repository.url.clone()),
                version: file.repository.revision.clone(),
                is_chart: false,
                ..route.pointer.clone()
            };
            let to_file = Route {
                holder: route.holder.clone(),
                pointer,
                source: None,
            };
            let likeness = self.evidence.likeness(&to_file, self.files);
            if likeness != Likeness::Other {
                found.push(ValuesFile {
                    path: root.join(in_repository(file.path)),
                    span: file.span,
                    is_expected: likeness == Likeness::Same
                        && to_file.is_of_main_branch()
                        && !file.is_optional
                        && !owner.is_partial,
                });
            }
        }
        found
    }

    /// The owner's own file stands for the folder.
    fn within_owner(&self, route: &Route) -> Landing {
        if matches!(route.pointer.path, FolderPath::Unknown) {
            return Landing::OutOfReach("it takes inputs from a provider");
        }
        Landing::Folders(vec![Located {
            path: self.files.absolute(&route.holder.source.path),
            root: self.index.root.clone(),
            is_doubtful: false,
        }])
    }

    fn elsewhere(&self, route: &Route) -> Landing {
        let Route {
            holder,
            pointer,
            source,
        } = route;
        let chart = match source {
            Some((_, source)) if pointer.is_chart => {
                ChartReference::in_flux_source(pointer, source)
            }
            _ => ChartReference::at_url(pointer),
        };
        match chart {
            Some(chart) => {
                let folder = self.synced.chart(&chart, &holder.source.path, self.files);
                Landing::Chart(Box::new(chart), folder)
            }
            None if pointer.is_chart => Landing::UnnamedChart,
            None => Landing::OutOfReach("it is in another repository"),
        }
    }

    /// Where only a cluster knows a part of the path, such as its own name, each folder that fits
    /// is meant for some cluster.
    fn matching_folders(&self, route: &Route, pattern: &str) -> Landing {
        let pattern = path_text(&in_repository(pattern)).into_owned();
        let glob = match GlobBuilder::new(&pattern).literal_separator(true).build() {
            Ok(glob) if !pattern.starts_with('*') => glob.compile_matcher(),
            _ => return Landing::OutOfReach(KNOWN_IN_CLUSTER),
        };
        let file = self.files.absolute(&route.holder.source.path);
        let root = self
            .files
            .repository_root(&file)
            .unwrap_or(&self.index.root);
        let mut folders = Vec::new();
        for (path, _) in self.index.below(root) {
            if path
                .strip_prefix(root)
                .is_ok_and(|below| glob.is_match(below))
            {
                folders.push(Located {
                    path: path.to_owned(),
                    root: root.to_owned(),
                    is_doubtful: false,
                });
            }
        }
        Landing::Folders(folders)
    }

    /// What keeps files out of the artifact of the route's Flux source, which is made from `root`.
    pub fn ignore_patterns(&self, route: &Route, root: &Path) -> IgnorePatterns {
        let mut patterns = IgnorePatterns::default();
        let is_git =
            route.pointer.source_object().is_some() && route.source_kind() == SourceKind::Git;
        if let Some((
            object,
            FluxSource {
                ignore: Some((text, key)),
                ..
            },
        )) = &route.source
        {
            patterns.of_source = Some(text.clone());
            if is_git && has_pattern(text) {
                patterns.first_pattern = Some(object.at(*key));
            }
        }
        if is_git
            && patterns.first_pattern.is_none()
            && let Some(file) = self
                .index
                .sourceignores
                .iter()
                .find(|file| file.starts_with(root))
        {
            patterns.first_pattern = self
                .files
                .source(&self.index.spelling.show(file))
                .ok()
                .map(|it| it.whole());
        }
        patterns
    }
}

/// A path from the root of a repository, which it cannot leave.
fn in_repository(path: &str) -> PathBuf {
    let mut within = PathBuf::new();
    for part in Path::new(path).components() {
        match part {
            Component::Normal(name) => within.push(name),
            Component::ParentDir => _ = within.pop(),
            _ => {}
        }
    }
    within
}
