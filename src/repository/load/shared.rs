//! What several sets use, and is read once for all of them: `existing` manifests, schemas, the version of Helm.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::{require_manifests, walk};
use crate::diagnostic::Severity;
use crate::kube::target::Target;
use crate::order::applier::is_of_openshift;
use crate::repository::render::helm::HelmVersion;
use crate::repository::{Entry, Error, Files, Settings};
use crate::set::existing::ExistingManifests;
use crate::set::{Input, any_object};
use crate::validate::schema::Catalog;

type Catalogs = FxHashMap<(Target, Vec<PathBuf>), Result<Arc<Catalog>, Error>>;

#[derive(Default)]
pub struct Shared {
    existing: FxHashMap<PathBuf, Result<Arc<ExistingManifests>, Error>>,
    catalogs: Mutex<Catalogs>,
    pub helm: HelmVersion,
}

impl Shared {
    pub fn read(entries: &[Entry], files: &Files) -> Self {
        let mut shared = Self::default();
        for path in entries.iter().flat_map(|entry| &entry.settings.existing) {
            shared.existing.entry(path.clone()).or_insert_with(|| read_existing(path, files).map(Arc::new));
        }
        shared
    }

    pub fn existing(&self, settings: &Settings) -> Result<Vec<Arc<ExistingManifests>>, Error> {
        settings.existing.iter().filter_map(|path| self.existing.get(path)).cloned().collect()
    }

    pub fn catalog(&self, settings: &Settings, target: Target) -> Result<Arc<Catalog>, Error> {
        let key = (target, settings.schemas.clone());
        let catalogs = || self.catalogs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = catalogs().get(&key) {
            return known.clone();
        }
        // The lock is not held meanwhile: a thread that waits for parallel work may take up another set.
        let loaded = Catalog::load(target, &settings.schemas).map(Arc::new).map_err(Error::Schemas);
        catalogs().entry(key).or_insert(loaded).clone()
    }
}

fn read_existing(path: &Path, files: &Files) -> Result<ExistingManifests, Error> {
    let walk::Walked { inputs, unreadable } = walk::paths([(0, path)].into_iter(), &Settings::default(), files)?;
    if let Some(problem) = unreadable.first() {
        return Err(Error::Unreadable { path: problem.location.path().to_owned(), reason: problem.message.clone() });
    }
    require_manifests(&[path.to_owned()], &inputs)?;
    // In a folder, a broken file is likely a template or a patch. One named outright must be whole.
    if let [Input { file, depth: 0, .. }] = inputs.as_slice()
        && let Some(problem) = file.problems.iter().find(|problem| problem.severity == Severity::Error)
    {
        let reason = format!("line {}: {}", problem.location.start().line, problem.message);
        return Err(Error::Unreadable { path: path.to_owned(), reason });
    }
    let is_of_openshift = any_object(&inputs, is_of_openshift);
    let manifests = inputs.into_iter().filter(Input::has_manifest_extension).map(|input| input.file);
    Ok(ExistingManifests { path: path.to_owned(), files: manifests.collect(), is_of_openshift })
}
