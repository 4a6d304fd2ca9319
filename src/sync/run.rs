//! `kubeorder sync`: finds what the repository names, fetches it, and looks again, since what was
//! fetched may name more.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use super::earlier;
use super::fetch::{Expected, FetchError, Fetcher};
use super::store::Store;
use super::wanted::{Wanted, unknown_kinds};
use crate::base::paths::absolute;
use crate::base::source;
use crate::config::{Flags, Programs};
use crate::lock::format::{Lock, Pin};
use crate::owners::remote::{RemoteSource, Usage};
use crate::project::Project;
use crate::set::Set;
use crate::system::folder::Spelling;
use crate::system::reads::Want;
use crate::system::{Error, Files};
use crate::validate::schema::Catalog;

/// Fetching waits for the network, so this does not depend on the number of cores.
const MAX_PARALLEL_FETCHES: usize = 8;

pub struct Options {
    pub flags: Flags,
    /// Whether to resolve every range, branch and tag again, rather than keep to the lock.
    pub update: bool,
}

pub enum SyncEvent<'a> {
    Reading,
    Fetching {
        count: usize,
    },
    /// `done` of the `count` that were last announced have ended. `resolved` is None for one that
    /// failed.
    Ended {
        done: usize,
        count: usize,
        source: &'a str,
        resolved: Option<&'a str>,
    },
}

#[derive(Default)]
pub struct Summary {
    pub fetched: usize,
    pub cached: usize,
    /// A message for each source that could not be fetched.
    pub failures: Vec<String>,
    /// A message for each source of the earlier commit that could not be fetched. These fail
    /// nothing: an old chart may well be withdrawn.
    pub earlier_failures: Vec<String>,
    /// The HelmReleases whose chart the files do not name in full.
    pub unresolved: BTreeSet<String>,
    /// The sets that could not be rendered, so that what their objects name was not seen.
    pub unbuilt: BTreeSet<PathBuf>,
    /// The lock, if it was written.
    pub written: Option<PathBuf>,
}

pub fn run(options: &Options, report: &(dyn Fn(SyncEvent) + Sync)) -> Result<Summary, Error> {
    report(SyncEvent::Reading);
    // With no lock yet, a build would fetch its remote bases by itself.
    let flags = Flags {
        programs: Programs::Skip,
        ..options.flags.clone()
    };
    let repository = Project::open(Path::new("."), &flags, Files::default())?;
    let mut summary = Summary::default();
    let earlier = match (&options.flags.since, &repository.since) {
        // The earlier commit has its own vendored cache.
        _ if repository.synced.cache.is_vendored() => None,
        (Some(revision), _) => earlier::lock(&repository, revision)?,
        // The config's revision is for checks, and this clone may be one that runs none.
        (None, Some(revision)) => earlier::lock(&repository, revision).unwrap_or_else(|error| {
            summary.earlier_failures.push(error.to_string());
            None
        }),
        (None, None) => None,
    };
    let synced = repository.synced;
    let store = Store::open(&synced.cache)
        .map_err(|error| Error::unwritable(&synced.cache.root, &error))?;
    let previous = synced.lock.unwrap_or_default();
    let mut run = Run {
        options,
        report,
        lock_path: &synced.lock_path,
        previous: &previous,
        store: &store,
        fetcher: Fetcher::new(&store),
        pins: if options.update {
            Lock::default()
        } else {
            previous.clone()
        },
        attempted: BTreeSet::new(),
        summary,
    };
    let (lock, wanted) = run.settle()?;
    if let Some(earlier) = earlier {
        run.fetch_earlier(&earlier::pins(earlier, &lock, &wanted));
    }
    let mut summary = run.summary;
    if lock != previous {
        lock.write(&synced.lock_path)
            .map_err(|error| Error::unwritable(&shown(&synced.lock_path), &error))?;
        summary.written = Some(shown(&synced.lock_path));
    }
    store
        .tidy(&lock)
        .map_err(|error| Error::unwritable(&synced.cache.root, &error))?;
    Ok(summary)
}

fn is_openshift_api(source: &RemoteSource) -> bool {
    matches!(source, RemoteSource::OpenshiftApi { .. })
}

/// An absolute path, from the current folder.
fn shown(path: &Path) -> PathBuf {
    Spelling::like(Path::new(".")).show(path)
}

struct FetchRequest<'a> {
    source: &'a RemoteSource,
    usage: Usage,
    expected: Expected<'a>,
}

struct Run<'a> {
    options: &'a Options,
    report: &'a (dyn Fn(SyncEvent) + Sync),
    lock_path: &'a Path,
    previous: &'a Lock,
    store: &'a Store,
    fetcher: Fetcher<'a>,
    /// The lock so far. The file is written only at the end.
    pins: Lock,
    attempted: BTreeSet<RemoteSource>,
    summary: Summary,
}

impl Run<'_> {
    /// Fetches until the repository names nothing new, and gives the new lock and all that the
    /// repository names.
    fn settle(&mut self) -> Result<(Lock, BTreeMap<RemoteSource, Want>), Error> {
        loop {
            let repository = self.open()?;
            let mut wanted = Wanted::by_renderings(&repository);
            self.keep_openshift_release(&mut wanted);
            if self.fetch_new(&wanted.sources) {
                continue;
            }
            let loaded = repository.load();
            let sets: Vec<&Set> = loaded
                .iter()
                .filter_map(|(_, set)| set.as_ref().ok())
                .collect();
            wanted.add_leads(&sets);
            if self.fetch_new(&wanted.sources) {
                (self.report)(SyncEvent::Reading);
                continue;
            }
            let unbuilt = loaded
                .iter()
                .filter(|(_, set)| set.as_ref().ok().is_none_or(Set::is_unbuilt));
            self.summary.unbuilt = unbuilt
                .filter_map(|(entry, _)| entry.settings.paths.first())
                .map(|path| shown(path))
                .collect();
            // What lies behind a failure, or beyond the PATHs, was not seen and may well be wanted
            // still.
            let saw_part = !self.options.flags.paths.is_empty()
                || !self.summary.failures.is_empty()
                || !self.summary.unbuilt.is_empty() && !self.options.update;

            let with_catalogs = loaded.iter().filter_map(|(entry, set)| {
                let set = set.as_ref().ok()?;
                Some((
                    set,
                    Catalog::load(set.target, &entry.settings.schemas).ok()?,
                ))
            });
            let catalog =
                self.fetch_catalog(unknown_kinds(&with_catalogs.collect::<Vec<_>>()), saw_part);

            let mut lock = self.previous.clone();
            lock.pins.append(&mut self.pins.pins);
            lock.pins.retain(|source, _| match source {
                RemoteSource::Catalog { .. } => catalog.as_ref() == Some(source),
                _ => saw_part || wanted.sources.contains_key(source),
            });
            self.summary.unresolved = wanted.unresolved;
            return Ok((lock, wanted.sources));
        }
    }

    /// The repository as `check` would see it with the lock so far. Having a lock, it fetches
    /// nothing by itself.
    fn open(&self) -> Result<Project, Error> {
        let lock = Arc::new(source::Source::new(self.lock_path, self.pins.text()));
        let mut flags = self.options.flags.clone();
        flags.paths = flags.paths.iter().map(|path| absolute(path)).collect();
        // The lock serves all below it, so a run in a subfolder must not take the rest for
        // unwanted.
        let folder = self.lock_path.parent().unwrap_or(self.lock_path);
        Project::open(folder, &flags, Files::with_buffers([lock]))
    }

    /// A release that a flag once asked for stays wanted, until a flag or the config names another.
    fn keep_openshift_release(&self, wanted: &mut Wanted) {
        if !wanted.sources.keys().any(is_openshift_api) {
            for source in self
                .previous
                .pins
                .keys()
                .filter(|source| is_openshift_api(source))
            {
                wanted.sources.insert(source.clone(), Want::default());
            }
        }
    }

    /// Gives the catalog's entry for the new lock.
    fn fetch_catalog(
        &mut self,
        mut schemas: BTreeSet<String>,
        saw_part: bool,
    ) -> Option<RemoteSource> {
        let previous = self.previous.catalog().map(|(source, _)| source);
        if saw_part && let Some(RemoteSource::Catalog { schemas: earlier }) = previous {
            schemas.extend(earlier.iter().cloned());
        }
        if schemas.is_empty() {
            return None;
        }
        let source = RemoteSource::Catalog { schemas };
        self.fetch_new(&BTreeMap::from([(source.clone(), Want::default())]));
        if self.pins.pins.contains_key(&source) {
            Some(source)
        } else {
            previous.cloned()
        }
    }

    /// Fetches the sources that were not attempted yet and are not in the cache. True if any came
    /// in.
    fn fetch_new(&mut self, sources: &BTreeMap<RemoteSource, Want>) -> bool {
        let new: Vec<&RemoteSource> = sources
            .keys()
            .filter(|source| self.attempted.insert((*source).clone()))
            .collect();
        let (cached, missing): (Vec<&RemoteSource>, Vec<&RemoteSource>) = new
            .into_par_iter()
            .partition(|source| self.is_cached(source));
        self.summary.cached += cached.len();
        let fetched_before = self.summary.fetched;
        let mut requests = Vec::new();
        for &source in &missing {
            requests.push(FetchRequest {
                source,
                usage: sources[source].usage,
                expected: self.expected(source),
            });
        }
        for (source, result) in missing.into_iter().zip(self.fetch_all(&requests)) {
            match result {
                Ok(pin) => {
                    self.pins.pins.insert(source.clone(), pin);
                    self.summary.fetched += 1;
                }
                Err(error) => {
                    let file = sources[source].named_in.as_ref().map(|file| shown(file));
                    let place = file
                        .map(|file| format!("{}: ", file.display()))
                        .unwrap_or_default();
                    self.summary
                        .failures
                        .push(format!("{place}cannot fetch {source}: {error}"));
                }
            }
        }
        self.summary.fetched > fetched_before
    }

    fn is_cached(&self, source: &RemoteSource) -> bool {
        self.pins
            .pins
            .get(source)
            .is_some_and(|pin| self.store.has(&pin.digest))
    }

    fn fetch_earlier(&mut self, pins: &[(RemoteSource, Pin)]) {
        let mut requests = Vec::new();
        for (source, pin) in pins {
            if self.store.has(&pin.digest) {
                self.summary.cached += 1;
            } else {
                let expected = Expected {
                    resolved: Some(&pin.resolved),
                    digest: Some(&pin.digest),
                };
                // The lock has settled the tag, so all that this allows is an artifact with no
                // chart.
                requests.push(FetchRequest {
                    source,
                    usage: Usage::Artifact,
                    expected,
                });
            }
        }
        for (request, result) in requests.iter().zip(self.fetch_all(&requests)) {
            match result {
                Ok(_) => self.summary.fetched += 1,
                Err(error) => self
                    .summary
                    .earlier_failures
                    .push(format!("cannot fetch {}: {error}", request.source)),
            }
        }
    }

    /// The results are in the order of the requests.
    fn fetch_all(&self, requests: &[FetchRequest]) -> Vec<Result<Pin, FetchError>> {
        let count = requests.len();
        if count == 0 {
            return Vec::new();
        }
        (self.report)(SyncEvent::Fetching { count });
        let ended = AtomicUsize::new(0);
        // Each request is a job of its own, so that none waits behind a slow one while a thread is
        // free.
        let results = requests.par_iter().with_max_len(1).map(
            |&FetchRequest {
                 source,
                 usage,
                 expected,
             }| {
                let result = self.fetcher.fetch(source, usage, expected);
                let resolved = result.as_ref().ok().map(|pin| pin.resolved.as_str());
                let done = ended.fetch_add(1, Ordering::Relaxed) + 1;
                (self.report)(SyncEvent::Ended {
                    done,
                    count,
                    source: &source.to_string(),
                    resolved,
                });
                result
            },
        );
        match ThreadPoolBuilder::new()
            .num_threads(MAX_PARALLEL_FETCHES.min(count))
            .build()
        {
            Ok(pool) => pool.install(|| results.collect()),
            // No more threads can be started, so the run's own do the work.
            Err(_) => results.collect(),
        }
    }

    fn expected(&self, source: &RemoteSource) -> Expected<'_> {
        match (self.pins.pins.get(source), source) {
            (Some(pin), _) => Expected {
                resolved: Some(&pin.resolved),
                digest: Some(&pin.digest),
            },
            // A new kind must not move the schemas of the others to a new commit.
            (None, RemoteSource::Catalog { .. }) => Expected {
                resolved: self.pins.catalog().map(|(_, pin)| pin.resolved.as_str()),
                digest: None,
            },
            (None, _) => Expected::default(),
        }
    }
}
