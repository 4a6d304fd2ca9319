//! What the repository names and does not hold: charts, remote bases and schemas.
//!
//! `kubeorder sync` fetches them into a cache and pins them in a lock. Every other command only looks them up, through
//! [`Synced`], and so needs no network.

mod address;
mod cache;
pub mod chart;
mod lock;
mod source;

use std::path::{Path, PathBuf};

pub use cache::VENDORED as VENDORED_CACHE;
pub use chart::ChartReference;

use super::folder::Spelling;
use super::{Error, Files, git};
use cache::Cache;
use lock::Lock;
use source::Source;

/// The lock and the cache, for reading.
#[derive(Default)]
pub struct Synced {
    /// Absolute. It is where the lock is, or would be written.
    pub lock_path: PathBuf,
    lock: Option<Lock>,
    cache: Cache,
}

/// Why something is not at hand. The text reads on from its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsynced {
    /// The repository has never been synced, which is no fault.
    #[error("is not synced")]
    NoLock,
    #[error("is not in {}", lock::FILE_NAME)]
    StaleLock,
    #[error("is not in the cache")]
    EmptyCache,
}

impl Synced {
    /// The nearest lock at or above `folder`. A new one goes beside the config, or else at the repository's root.
    pub(super) fn open(
        folder: &Path,
        config: Option<&Path>,
        spelling: &Spelling,
        files: &Files,
    ) -> Result<Self, Error> {
        let lock_path = match config {
            Some(config) => config.with_file_name(lock::FILE_NAME),
            None => git::find_upward(folder, lock::FILE_NAME)
                .unwrap_or_else(|| git::repository_root(folder).unwrap_or(folder).join(lock::FILE_NAME)),
        };
        let lock = lock_path.exists().then(|| Lock::read(&spelling.show(&lock_path), files)).transpose()?;
        let cache = Cache::beside(lock_path.parent().unwrap_or(folder));
        Ok(Self { lock_path, lock, cache })
    }

    /// The folder that holds the chart's Chart.yaml. It is absolute, differs between machines, and is only to be read.
    pub fn chart(&self, chart: &ChartReference) -> Result<PathBuf, Unsynced> {
        Ok(self.folder(&chart.source)?.iter().chain(&chart.path).collect())
    }

    fn folder(&self, source: &Source) -> Result<PathBuf, Unsynced> {
        let pin = self.lock.as_ref().ok_or(Unsynced::NoLock)?.pins.get(source).ok_or(Unsynced::StaleLock)?;
        self.cache.folder(&pin.digest).canonicalize().map_err(|_| Unsynced::EmptyCache)
    }
}
