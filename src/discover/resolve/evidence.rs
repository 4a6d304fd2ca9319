//! What tells whether a source is this repository: its git remotes, and whether the paths in the
//! source are here.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::{Located, Route, in_repository};
use crate::discover::index::Index;
use crate::kube::kind::APPLICATION_SET;
use crate::owners::flux::{SourceKind, artifact_copies};
use crate::owners::{Owner, Setting, SourceRef};
use crate::system::Files;
use crate::system::git::{self, last_parts};

/// The name that `flux bootstrap` and the Flux operator give to the source that they sync from.
const BOOTSTRAP_SOURCE: &str = "flux-system";

#[derive(Default)]
pub struct Evidence {
    /// By the root of each checkout, since a submodule has its own.
    remotes: FxHashMap<PathBuf, Vec<String>>,
    /// For each artifact that an ArtifactGenerator makes, the folders that it copies and where to.
    copies: FxHashMap<String, Vec<(PathBuf, PathBuf)>>,
    /// For each source: the number of owners' paths that exist here minus the number that do not,
    /// and the folder that the existing ones start from. A positive number suggests that the source
    /// is this repository.
    balances: FxHashMap<String, (isize, Option<PathBuf>)>,
}

/// How much a source looks like this repository.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Likeness {
    Other,
    Unknown,
    /// It has this repository's name, as a fork does, or is the one that Flux was bootstrapped
    /// from.
    Likely,
    Same,
}

impl Evidence {
    pub fn gather(index: &Index, files: &Files) -> Self {
        let mut evidence = Self::default();
        for file in &index.gitops.files {
            let path = files.absolute(&file.source.path);
            if let Some(checkout) = files
                .repository_root(&path)
                .filter(|root| !evidence.remotes.contains_key(*root))
            {
                evidence
                    .remotes
                    .insert(checkout.to_owned(), git::remotes(checkout));
            }
            for (artifact, from, to) in file.objects.iter().flat_map(artifact_copies) {
                evidence
                    .copies
                    .entry(artifact.to_owned())
                    .or_default()
                    .extend(copied_folders(from, to));
            }
        }
        for object in index
            .gitops
            .objects()
            .filter(|object| !object.is(APPLICATION_SET))
        {
            for pointer in Owner::read(&object)
                .iter()
                .flat_map(|owner| &owner.pointers)
            {
                if pointer.literal_path().is_some() {
                    evidence.weigh(&Route::new(index, &object, pointer, &[]), index, files);
                }
            }
        }
        evidence
    }

    fn weigh(&mut self, route: &Route, index: &Index, files: &Files) {
        let is_other = self.likeness(route, files) == Likeness::Other;
        let found = if is_other {
            None
        } else {
            self.locate(route, index, files)
        };
        let (balance, root) = self.balances.entry(source_key(route)).or_default();
        match found {
            None => *balance -= 1,
            // Every repository has a root, so that path shows nothing.
            Some(found) if found.path == found.root => {}
            Some(found) => {
                *balance += 1;
                *root = Some(found.root);
            }
        }
    }

    pub(super) fn of_source(&self, route: &Route) -> (isize, Option<PathBuf>) {
        self.balances
            .get(&source_key(route))
            .cloned()
            .unwrap_or_default()
    }

    /// The folder of this repository that the route's path would mean.
    pub(super) fn locate(&self, route: &Route, index: &Index, files: &Files) -> Option<Located> {
        let path = in_repository(route.pointer.literal_path()?);
        for (from, to) in self.copies_of(route) {
            if let Ok(below) = path.strip_prefix(to)
                && let Some(found) = find(
                    route,
                    &from.iter().chain(below).collect::<PathBuf>(),
                    index,
                    files,
                )
            {
                return Some(found);
            }
        }
        find(route, &path, index, files)
    }

    /// The folder that the route's artifact is copied from, if an ArtifactGenerator makes it of
    /// this repository.
    pub(super) fn root_of_copies(
        &self,
        route: &Route,
        index: &Index,
        files: &Files,
    ) -> Option<PathBuf> {
        self.copies_of(route)
            .iter()
            .find_map(|(from, _)| find(route, from, index, files))
            .map(|found| found.root)
    }

    fn copies_of(&self, route: &Route) -> &[(PathBuf, PathBuf)] {
        let name = route
            .pointer
            .source_object()
            .and_then(|reference| reference.name.known());
        match name.and_then(|name| self.copies.get(name)) {
            Some(copies) if route.source_kind() == SourceKind::ExternalArtifact => copies,
            _ => &[],
        }
    }

    pub(super) fn likeness(&self, route: &Route, files: &Files) -> Likeness {
        let pointer = &route.pointer;
        let kind = route.source_kind();
        let is_whole_artifact = pointer.is_chart && pointer.written_path.is_empty();
        if kind == SourceKind::HelmRepository || is_whole_artifact {
            return Likeness::Other;
        }
        let reference = match &pointer.source {
            SourceRef::Url(_) if kind == SourceKind::Oci => return Likeness::Other,
            SourceRef::Url(url) => return self.compare_with_checkout_of(route, url, files),
            SourceRef::Object(reference) => reference,
            SourceRef::Inline => return Likeness::Same,
        };
        let by_address = route
            .source
            .as_ref()
            .map(|(_, source)| self.compare_with_checkout_of(route, &source.url, files));
        // A one-part path such as `deploy/` could be in anyone's artifact, so finding it here
        // proves nothing. A longer path is unlikely to match by chance.
        let is_short = in_repository(&pointer.written_path).iter().count() < 2;
        match (kind, by_address) {
            (SourceKind::Git, Some(found @ (Likeness::Same | Likeness::Likely))) => found,
            // A copy of a repository that was bootstrapped from elsewhere is still that repository.
            _ if reference.name.is(BOOTSTRAP_SOURCE) => Likeness::Likely,
            (SourceKind::Git, Some(found)) => found,
            (SourceKind::Oci | SourceKind::Bucket, Some(Likeness::Other)) if is_short => {
                Likeness::Other
            }
            _ => Likeness::Unknown,
        }
    }

    fn compare_with_checkout_of(
        &self,
        route: &Route,
        url: &Setting<String>,
        files: &Files,
    ) -> Likeness {
        match (
            files.repository_root(&files.absolute(&route.holder.source.path)),
            url.known(),
        ) {
            (Some(checkout), Some(url)) => self.compare(checkout, url),
            _ => Likeness::Unknown,
        }
    }

    /// The account and name in a URL that is no remote of the checkout, and those of a remote that is
    /// a slip of the pen away. Another digit is no slip: `fleet2` is the successor of `fleet`.
    pub(super) fn near_remote(&self, checkout: &Path, url: &str) -> Option<(String, String)> {
        if matches!(
            self.compare(checkout, url),
            Likeness::Same | Likeness::Unknown
        ) {
            return None;
        }
        let written = account_and_name(url);
        let remotes = self.remotes.get(checkout)?.iter();
        let meant = remotes.map(|it| account_and_name(it)).find(|own| {
            strsim::osa_distance(own, &written) == 1
                && own
                    .matches(char::is_numeric)
                    .eq(written.matches(char::is_numeric))
        })?;
        Some((written, meant))
    }

    /// Compares a URL with the git remotes of the checkout.
    pub(super) fn compare(&self, checkout: &Path, url: &str) -> Likeness {
        let remotes = self.remotes.get(checkout).map_or(&[][..], Vec::as_slice);
        if remotes.is_empty()
            || !url.contains(['/', ':'])
            || Setting::of_name(url) == Setting::Unknown
        {
            Likeness::Unknown
        } else if remotes
            .iter()
            .any(|remote| last_parts(remote, 2) == last_parts(url, 2))
        {
            Likeness::Same
        } else if remotes
            .iter()
            .any(|remote| last_parts(remote, 1) == last_parts(url, 1))
        {
            Likeness::Likely
        } else {
            Likeness::Other
        }
    }
}

fn account_and_name(url: &str) -> String {
    let mut parts = last_parts(url, 2);
    parts.reverse();
    parts.join("/")
}

/// A git source starts at the root of the checkout. Any other artifact may be made from a folder
/// above the owner's file. Outside git, so may a git source.
fn find(route: &Route, path: &Path, index: &Index, files: &Files) -> Option<Located> {
    let file = files.absolute(&route.holder.source.path);
    let mut roots: Vec<&Path> = file.ancestors().skip(1).collect();
    match files.repository_root(&file) {
        Some(checkout) if route.source_kind() == SourceKind::Git => roots = vec![checkout],
        Some(checkout) => roots.retain(|root| root.starts_with(checkout)),
        None => roots.retain(|root| root.join(path).starts_with(&index.root)),
    }
    let root = roots
        .into_iter()
        .rev()
        .find(|root| files.is_dir(&root.join(path)))?;
    Some(Located {
        path: root.iter().chain(path).collect(),
        root: root.to_owned(),
        is_doubtful: false,
    })
}

/// The folder that an ArtifactGenerator copies, with each place in the artifact at which Flux then
/// finds its files.
fn copied_folders(from: &str, to: &str) -> Vec<(PathBuf, PathBuf)> {
    let (Some((_, from)), Some(to)) = (
        from.split_once('/'),
        to.strip_prefix("@artifact").map(in_repository),
    ) else {
        return Vec::new();
    };
    match from.strip_suffix("**") {
        Some(folder) => vec![(in_repository(folder), to)],
        // The folder itself is copied, and Flux collects it from the folder above too.
        None if from.ends_with('/') => {
            let from = in_repository(from);
            vec![
                (from.clone(), to.join(from.file_name().unwrap_or_default())),
                (from, to),
            ]
        }
        None => Vec::new(),
    }
}

fn source_key(route: &Route) -> String {
    match &route.pointer.source {
        SourceRef::Object(reference) => format!(
            "{} {}",
            reference.kind,
            reference.name.known().unwrap_or_default()
        ),
        SourceRef::Url(url) => last_parts(url.known().unwrap_or_default(), 2).join("/"),
        SourceRef::Inline => String::new(),
    }
}
