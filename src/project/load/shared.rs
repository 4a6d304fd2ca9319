//! What several sets use, and is read once for all of them: `existing` manifests, schemas, the
//! renderers' versions.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use rustc_hash::FxHashMap;

use super::commands::KnownCommands;
use super::survey::KnownSurveys;
use super::{require_manifests, walk};
use crate::base::mutex::lock;
use crate::config::{Settings, SettingsLayer};
use crate::diagnostic::Severity;
use crate::kube::target::{Platform, Target, Version};
use crate::lock::Synced;
use crate::order::applier::is_of_openshift;
use crate::render::cache::RenderCache;
use crate::render::program::Versions;
use crate::set::existing::ExistingManifests;
use crate::set::{Input, any_object};
use crate::snapshot;
use crate::system::{Error, Files};
use crate::validate::schema::Catalog;

type Catalogs = FxHashMap<(Target, Vec<PathBuf>), Result<Arc<Catalog>, Error>>;

#[derive(Default)]
pub struct Shared {
    existing: FxHashMap<PathBuf, Result<Arc<ExistingManifests>, Error>>,
    catalogs: Mutex<Catalogs>,
    pub(super) commands: KnownCommands,
    pub programs: Arc<ProgramResults>,
}

/// What is known of the renderers. It holds for an earlier commit too.
#[derive(Default)]
pub struct ProgramResults {
    pub versions: Versions,
    pub renderings: RenderCache,
    pub surveys: KnownSurveys,
}

impl Shared {
    pub fn read<'a>(
        existing: impl Iterator<Item = &'a PathBuf>,
        files: &Files,
        programs: Arc<ProgramResults>,
    ) -> Self {
        let mut shared = Self {
            programs,
            ..Self::default()
        };
        for path in existing {
            shared
                .existing
                .entry(path.clone())
                .or_insert_with(|| read_existing(path, files).map(Arc::new));
        }
        shared
    }

    /// Gives a set the target of its snapshot, where its settings name none.
    pub fn target_snapshot(&self, settings: &mut Settings) {
        // A failure is reported when the set is loaded.
        let Ok(existing) = self.existing(settings) else {
            return;
        };
        let Some((snapshot, version)) = last_snapshot(&existing) else {
            return;
        };
        settings.version = settings.version.or(version.parse().ok());
        if snapshot.is_of_openshift {
            settings.platform.get_or_insert(Platform::OpenShift);
        }
    }

    /// The version that a snapshot among a layer's `existing` gives, where the layer names none. It
    /// beats that of a weaker layer.
    pub fn version_of_snapshot(&self, layer: &SettingsLayer) -> Option<Version> {
        let mut own = layer.over(Settings::default());
        self.target_snapshot(&mut own);
        own.version
    }

    pub fn existing(&self, settings: &Settings) -> Result<Vec<Arc<ExistingManifests>>, Error> {
        let existing = settings
            .existing
            .iter()
            .filter_map(|path| self.existing.get(path))
            .cloned();
        let existing = existing.collect::<Result<Vec<_>, _>>()?;
        // Silently using another Kubernetes version would report findings that do not hold for this
        // cluster.
        if settings.version.is_none()
            && let Some((snapshot, version)) = last_snapshot(&existing)
            && let Err(problem) = version.parse::<Version>()
        {
            let reason = format!("{problem}; pass the nearest with --kubernetes-version");
            return Err(Error::Unreadable {
                path: snapshot.path.clone(),
                reason,
            });
        }
        Ok(existing)
    }

    fn catalogs(&self) -> MutexGuard<'_, Catalogs> {
        lock(&self.catalogs)
    }

    pub fn catalog(
        &self,
        settings: &Settings,
        target: Target,
        synced: &Synced,
    ) -> Result<Arc<Catalog>, Error> {
        let key = (target, settings.schemas.clone());
        if let Some(known) = self.catalogs().get(&key) {
            return known.clone();
        }
        // The lock is not held meanwhile: a thread that waits for parallel work may take up another
        // set.
        let loaded = Catalog::load(target, &settings.schemas).map_err(Error::Schemas);
        let loaded =
            loaded.map(|catalog| Arc::new(catalog.with_public(synced.catalog().as_slice())));
        self.catalogs().entry(key).or_insert(loaded).clone()
    }
}

/// With its Kubernetes version. The last counts, as a flag's value does over the config's.
fn last_snapshot(existing: &[Arc<ExistingManifests>]) -> Option<(&ExistingManifests, &str)> {
    existing
        .iter()
        .rev()
        .find_map(|manifests| Some((&**manifests, manifests.kubernetes_version.as_deref()?)))
}

fn read_existing(path: &Path, files: &Files) -> Result<ExistingManifests, Error> {
    // A snapshot is large, and the walk would parse it as manifests first.
    if let Some(source) = files
        .source(path)
        .ok()
        .filter(|source| snapshot::is_snapshot(&source.text))
    {
        return Ok(ExistingManifests {
            path: path.to_owned(),
            ..snapshot::read(&source)?
        });
    }
    let walk::Walked {
        mut inputs,
        unreadable,
        ..
    } = walk::paths([(0, path)].into_iter(), &Settings::default(), false, files)?;
    if let Some(problem) = unreadable.first() {
        return Err(Error::Unreadable {
            path: problem.location.path().to_owned(),
            reason: problem.message.clone(),
        });
    }
    let snapshots: Vec<Input> = inputs
        .extract_if(.., |input| snapshot::is_snapshot(&input.file.source.text))
        .collect();
    if snapshots.is_empty() {
        require_manifests(&[path.to_owned()], &inputs)?;
    }
    // In a folder, a broken file is likely a template or a patch. One named outright must be whole.
    if let [Input { file, depth: 0, .. }] = inputs.as_slice()
        && let Some(problem) = file
            .problems
            .iter()
            .find(|problem| problem.severity == Severity::Error)
    {
        let reason = format!(
            "line {}: {}",
            problem.location.start().line,
            problem.message
        );
        return Err(Error::Unreadable {
            path: path.to_owned(),
            reason,
        });
    }
    let is_of_openshift = any_object(&inputs, is_of_openshift);
    let manifests = inputs
        .into_iter()
        .filter(Input::has_manifest_extension)
        .map(|input| input.file);
    let mut existing = ExistingManifests {
        path: path.to_owned(),
        files: manifests.collect(),
        is_of_openshift,
        ..Default::default()
    };
    for input in snapshots {
        let snapshot = snapshot::read(&input.file.source)?;
        existing.files.extend(snapshot.files);
        existing.name_only.extend(snapshot.name_only);
        existing.is_of_openshift |= snapshot.is_of_openshift;
        existing.kubernetes_version = snapshot.kubernetes_version;
    }
    Ok(existing)
}
