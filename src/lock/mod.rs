//! What the repository names and does not hold: charts, remote bases and schemas.
//!
//! `kubeorder sync` fetches them into a cache and pins them in a lock. Every other command only
//! looks them up, through [`Synced`], and so needs no network.

pub mod cache;
pub mod format;
pub mod remote;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock};

use rustc_hash::FxHashMap;

pub use cache::VENDORED as VENDORED_CACHE;
pub use cache::renderings_folder;

use crate::base::mutex::lock;
use crate::base::source::Location;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::target::OpenShiftVersion;
use crate::owners::remote::{ChartReference, RemoteSource, Usage};
use crate::system::folder::Spelling;
use crate::system::reads::Want;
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
    /// A vendored cache is a part of the repository, and so differs between its commits.
    files: Files,
    /// The real path of the cache, once it has been asked for.
    real_cache: OnceLock<Option<PathBuf>>,
    /// Whether each folder of the cache that a build has read still holds what its name says.
    verified: Mutex<FxHashMap<PathBuf, bool>>,
}

/// Why something is not fetched. The text reads on from its name.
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
    /// The nearest lock at or above `folder`. A new one goes beside the config, or else at the
    /// repository's root.
    pub fn open(
        folder: &Path,
        config: Option<&Path>,
        spelling: &Spelling,
        files: &Files,
    ) -> Result<Self, Error> {
        let lock_path = match config {
            Some(config) => config.with_file_name(format::FILE_NAME),
            None => git::upward(folder, format::FILE_NAME)
                .find(|path| files.exists(path))
                .unwrap_or_else(|| {
                    git::repository_root(folder)
                        .unwrap_or(folder)
                        .join(format::FILE_NAME)
                }),
        };
        let cache = Cache::beside(lock_path.parent().unwrap_or(folder));
        let shown = spelling.show(&lock_path);
        let mut synced = Self {
            lock_path,
            cache,
            ..Self::default()
        };
        if files.exists(&shown) || files.buffer(&shown).is_some() {
            let source = files.source(&shown)?;
            synced.lock = Some(
                Lock::parse(&source.text).map_err(|reason| Error::Unreadable {
                    path: shown,
                    reason,
                })?,
            );
            synced.whole_lock = Some(source.whole());
        }
        synced.files = files.clone();
        Ok(synced)
    }

    /// Has an earlier commit take from the work tree's lock whatever its own lacks.
    pub fn fall_back_on(&mut self, present: &Synced) {
        let Some(present_lock) = &present.lock else {
            return;
        };
        let pins = &mut self.lock.get_or_insert_default().pins;
        for (source, pin) in &present_lock.pins {
            pins.entry(source.clone()).or_insert_with(|| pin.clone());
        }
    }

    /// True if this lock and the other pin a source to different contents.
    pub fn pins_otherwise(&self, other: &Synced, source: &RemoteSource) -> bool {
        let [own, other] =
            [self, other].map(|synced| synced.lock.as_ref().and_then(|lock| lock.pins.get(source)));
        own != other
    }

    /// The folder that holds the chart's Chart.yaml. It is absolute, differs between machines, and
    /// is only to be read. `files` records that the file `named_in` wants it.
    pub fn chart(
        &self,
        chart: &ChartReference,
        named_in: &Path,
        files: &Files,
    ) -> Result<PathBuf, Unsynced> {
        let folder = self.wanted_folder(&chart.source, chart.usage(), Some(named_in), files)?;
        if chart.is_artifact && self.files.is_file(&folder.join(NO_CHART)) {
            return Err(Unsynced::NoChart);
        }
        Ok(folder.iter().chain(&chart.path).collect())
    }

    /// The folder that holds the CRDs of an OpenShift release, at any depth.
    pub fn openshift_api(
        &self,
        release: OpenShiftVersion,
        files: &Files,
    ) -> Result<PathBuf, Unsynced> {
        self.wanted_folder(
            &RemoteSource::OpenshiftApi {
                release: release.to_string(),
            },
            Usage::Plain,
            None,
            files,
        )
    }

    /// The folder of schemas from the public catalog.
    pub fn catalog(&self) -> Option<PathBuf> {
        self.folder(self.lock.as_ref()?.catalog()?.0).ok()
    }

    /// A finding for each source of schemas that the repository counts on, and that is not fetched.
    pub fn missing_schemas(&self, release: Option<OpenShiftVersion>) -> Vec<Diagnostic> {
        let (Some(lock), Some(location)) = (&self.lock, &self.whole_lock) else {
            return Vec::new();
        };
        let api = release.map(|release| RemoteSource::OpenshiftApi {
            release: release.to_string(),
        });
        let sources = api.iter().chain(lock.catalog().map(|(source, _)| source));
        let mut findings = Vec::new();
        for source in sources {
            let Err(why) = self.folder(source) else {
                continue;
            };
            let message = format!("{source} {why}, so its schemas are not used");
            let flag = match source {
                RemoteSource::OpenshiftApi { release } if !lock.pins.contains_key(source) => {
                    format!(" --openshift-version {release}")
                }
                _ => String::new(),
            };
            let finding = Diagnostic::new(
                Rule::StaleLock,
                Severity::Warning,
                location.clone(),
                message,
            );
            findings.push(finding.help(format!("run `kubeorder sync{flag}`")));
        }
        findings
    }

    pub fn has_lock(&self) -> bool {
        self.lock.is_some()
    }

    /// The real path of the folder that holds what was fetched.
    pub fn fetched_folder(&self) -> Option<&Path> {
        self.lock.as_ref()?;
        self.real_cache
            .get_or_init(|| self.files.real(&self.cache.root))
            .as_deref()
    }

    /// The folder of the source that a real path belongs to, if it lies in the cache.
    pub fn folder_holding<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let root = self.fetched_folder()?;
        path.ancestors().find(|above| above.parent() == Some(root))
    }

    /// Whether a real path lies in a folder of the cache that was edited, or restored in part.
    pub fn is_damaged(&self, path: &Path) -> bool {
        let Some(folder) = self.folder_holding(path) else {
            return false;
        };
        // Only an earlier commit has this folder of a vendored cache, and git has checked what it
        // stores.
        if self
            .files
            .revision()
            .is_some_and(|revision| revision.had_folder(folder))
        {
            return false;
        }
        if let Some(is_whole) = self.verified().get(folder) {
            return !is_whole;
        }
        let is_whole = Digest::of(folder)
            .is_ok_and(|digest| self.cache.folder(&digest).file_name() == folder.file_name());
        self.verified().insert(folder.to_owned(), is_whole);
        !is_whole
    }

    fn verified(&self) -> MutexGuard<'_, FxHashMap<PathBuf, bool>> {
        lock(&self.verified)
    }

    /// The one way for a rendering to reach the cache, so that `sync` hears of all that it looks
    /// for.
    fn wanted_folder(
        &self,
        source: &RemoteSource,
        usage: Usage,
        named_in: Option<&Path>,
        files: &Files,
    ) -> Result<PathBuf, Unsynced> {
        files.record(|reads| {
            reads.sources.entry(source.clone()).or_insert(Want {
                named_in: named_in.map(Path::to_owned),
                usage,
            });
        });
        self.folder(source)
    }

    fn folder(&self, source: &RemoteSource) -> Result<PathBuf, Unsynced> {
        let pin = self
            .lock
            .as_ref()
            .ok_or(Unsynced::NoLock)?
            .pins
            .get(source)
            .ok_or(Unsynced::StaleLock)?;
        self.files
            .real(&self.cache.folder(&pin.digest))
            .ok_or(Unsynced::EmptyCache)
    }
}
