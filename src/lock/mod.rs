//! What the repository names and does not hold: charts, remote bases and schemas.
//!
//! `kubeorder sync` fetches them into a cache and pins them in a lock. Every other command only looks them up, through
//! [`Synced`], and so needs no network.

pub mod cache;
pub mod format;
pub mod remote;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

pub use cache::VENDORED as VENDORED_CACHE;
pub use cache::renderings_folder;

use crate::base::source::Location;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::target::OpenShiftVersion;
use crate::owners::remote::{ChartReference, source::Source};
use crate::system::folder::Spelling;
use crate::system::{Error, Files, git};
use cache::{Cache, Digest};
use format::Lock;

/// The one file of a folder that stands in the cache for an artifact which holds no chart.
pub const NO_CHART: &str = "no-chart";

/// The lock and the cache, for reading.
#[derive(Default)]
pub struct Synced {
    /// Absolute. It is where the lock is, or would be written.
    pub lock_path: PathBuf,
    pub lock: Option<Lock>,
    whole_lock: Option<Location>,
    pub cache: Cache,
    /// For an earlier commit, the cache of the work tree. The two differ where one is vendored.
    present_cache: Option<Cache>,
    /// Whether each folder of the cache that a build has read still holds what its name says.
    verified: Mutex<FxHashMap<PathBuf, bool>>,
}

/// Why something is not at hand. The text reads on from its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsynced {
    /// The repository has never been synced, which is no fault.
    #[error("is not synced")]
    NoLock,
    #[error("is not in {}", format::FILE_NAME)]
    StaleLock,
    #[error("is not in the cache")]
    EmptyCache,
    #[error("is an artifact with no chart in it")]
    NoChart,
}

impl Synced {
    /// The nearest lock at or above `folder`. A new one goes beside the config, or else at the repository's root.
    pub fn open(folder: &Path, config: Option<&Path>, spelling: &Spelling, files: &Files) -> Result<Self, Error> {
        let lock_path = match config {
            Some(config) => config.with_file_name(format::FILE_NAME),
            None => git::find_upward(folder, format::FILE_NAME)
                .unwrap_or_else(|| git::repository_root(folder).unwrap_or(folder).join(format::FILE_NAME)),
        };
        let shown = spelling.show(&lock_path);
        let has_lock = lock_path.exists() || files.buffers().any(|buffer| buffer == shown);
        let text = has_lock.then(|| files.source(&shown)).transpose()?;
        let lock = text.as_ref().map(|text| Lock::parse(&text.text)).transpose();
        let lock = lock.map_err(|reason| Error::Unreadable { path: shown, reason })?;
        let cache = Cache::beside(lock_path.parent().unwrap_or(folder));
        Ok(Self { lock_path, lock, whole_lock: text.map(|text| text.whole()), cache, ..Self::default() })
    }

    /// Has an earlier commit take from the work tree's lock and cache whatever its own lack.
    pub fn fall_back_on(&mut self, present: &Synced) {
        let Some(present_lock) = &present.lock else { return };
        let pins = &mut self.lock.get_or_insert_default().pins;
        for (source, pin) in &present_lock.pins {
            pins.entry(source.clone()).or_insert_with(|| pin.clone());
        }
        self.present_cache = Some(present.cache.clone());
    }

    /// The folder that holds the chart's Chart.yaml. It is absolute, differs between machines, and is only to be read.
    pub fn chart(&self, chart: &ChartReference) -> Result<PathBuf, Unsynced> {
        let folder = self.folder(&chart.source)?;
        if chart.is_artifact && folder.join(NO_CHART).is_file() {
            return Err(Unsynced::NoChart);
        }
        Ok(folder.iter().chain(&chart.path).collect())
    }

    /// The folder that holds the CRDs of an OpenShift release, at any depth.
    pub fn openshift_api(&self, release: OpenShiftVersion) -> Result<PathBuf, Unsynced> {
        self.folder(&Source::OpenshiftApi { release: release.to_string() })
    }

    /// The folder of schemas from the public catalog.
    pub fn catalog(&self) -> Option<PathBuf> {
        self.folder(self.lock.as_ref()?.catalog()?.0).ok()
    }

    /// A finding for each source of schemas that the repository counts on, and that is not at hand.
    pub fn missing_schemas(&self, release: Option<OpenShiftVersion>) -> Vec<Diagnostic> {
        let (Some(lock), Some(location)) = (&self.lock, &self.whole_lock) else { return Vec::new() };
        let api = release.map(|release| Source::OpenshiftApi { release: release.to_string() });
        let sources = api.iter().chain(lock.catalog().map(|(source, _)| source));
        let finding = |source: &Source| {
            let message = format!("{source} {}, so its schemas are not used", self.folder(source).err()?);
            let flag = match source {
                Source::OpenshiftApi { release } if !lock.pins.contains_key(source) => {
                    format!(" --openshift-version {release}")
                }
                _ => String::new(),
            };
            let finding = Diagnostic::new(Rule::StaleLock, Severity::Warning, location.clone(), message);
            Some(finding.help(format!("run `kubeorder sync{flag}`")))
        };
        sources.filter_map(finding).collect()
    }

    pub fn has_lock(&self) -> bool {
        self.lock.is_some()
    }

    /// The real paths of the folders that hold what was fetched.
    pub fn fetched_folders(&self) -> Vec<PathBuf> {
        self.caches().filter(|_| self.has_lock()).filter_map(|cache| cache.root.canonicalize().ok()).collect()
    }

    /// The folder of the source that a real path belongs to, if it lies in the cache.
    pub fn folder_holding<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let roots = self.fetched_folders();
        path.ancestors().find(|above| roots.iter().any(|root| above.parent() == Some(root)))
    }

    /// Whether a real path lies in a folder of the cache that was edited, or restored in part.
    pub fn is_damaged(&self, path: &Path) -> bool {
        let Some(folder) = self.folder_holding(path) else { return false };
        let verified = || self.verified.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(is_whole) = verified().get(folder) {
            return !is_whole;
        }
        let is_whole =
            Digest::of(folder).is_ok_and(|digest| self.cache.folder(&digest).file_name() == folder.file_name());
        verified().insert(folder.to_owned(), is_whole);
        !is_whole
    }

    fn folder(&self, source: &Source) -> Result<PathBuf, Unsynced> {
        let pin = self.lock.as_ref().ok_or(Unsynced::NoLock)?.pins.get(source).ok_or(Unsynced::StaleLock)?;
        self.caches().find_map(|cache| cache.folder(&pin.digest).canonicalize().ok()).ok_or(Unsynced::EmptyCache)
    }

    /// The work tree's comes first, so that a chart which has not changed has one path before the change and after.
    fn caches(&self) -> impl Iterator<Item = &Cache> {
        self.present_cache.iter().chain([&self.cache])
    }
}
