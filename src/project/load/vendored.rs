//! Finds the CRDs of OpenShift kinds in a copy of openshift/api: the repository's vendored one, or
//! a synced one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::base::source::file_name;
use crate::kube::cluster::openshift;
use crate::kube::manifest::File;
use crate::set::Set;
use crate::system::Files;
use crate::system::files::EntryKind;
use crate::system::git;

const VENDORED_API: &str = "vendor/github.com/openshift/api";

pub fn openshift_crds(set: &Set, files: &Files) -> Vec<Arc<File>> {
    vendored_api(&set.paths[0]).map_or_else(Vec::new, |root| crds_below(&root, set, files))
}

/// The files that may define the kinds of the set. There are hundreds, so the name picks them.
pub fn crds_below(root: &Path, set: &Set, files: &Files) -> Vec<Arc<File>> {
    let objects = set
        .objects()
        .chain(set.existing_files().flat_map(|file| &file.objects));
    let used: FxHashSet<(&str, &str)> = objects
        .map(|object| (object.group.as_str(), object.kind.as_str()))
        .collect();
    let stems: Vec<String> = (used
        .iter()
        .filter(|(group, _)| group.ends_with(".openshift.io")))
    .flat_map(|(group, kind)| {
        [
            openshift::kind(group, kind).map_or(*kind, |known| known.plural),
            kind,
        ]
    })
    .map(str::to_lowercase)
    .collect();
    files.record_shared(root);
    let mut paths = Vec::new();
    for entry in ignore::WalkBuilder::new(root)
        .standard_filters(false)
        .sort_by_file_path(Path::cmp)
        .build()
        .flatten()
    {
        let name = file_name(entry.path());
        if name.contains(".crd")
            && name.ends_with(".yaml")
            && stems.iter().any(|stem| name.contains(stem))
        {
            paths.push(entry.into_path());
        }
    }
    paths
        .into_par_iter()
        .filter_map(|path| files.manifest(&path, EntryKind::Other, None).ok())
        .collect()
}

/// Looks upward from the set, as far as the root of its repository.
fn vendored_api(set: &Path) -> Option<PathBuf> {
    let api = git::upward(&set.canonicalize().ok()?, VENDORED_API).find(|path| path.is_dir())?;
    let from_here = std::env::current_dir()
        .ok()
        .and_then(|here| Some(api.strip_prefix(here).ok()?.to_owned()));
    Some(from_here.unwrap_or(api))
}
