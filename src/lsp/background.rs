//! Opens repositories and runs renderers on other threads, so that typing never waits for either.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::Sender;
use std::time::SystemTime;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{ServerEvent, guarded};
use crate::config::{CONFIG_FILE, Flags, Programs};
use crate::diagnostic::Diagnostic;
use crate::project::{Project, SetEntry};
use crate::set::Set;
use crate::set::graph::SetId;
use crate::system::{Error, Files};
use crate::validate::schema::Catalog;

/// Enough that one renderer that hangs does not hold up the rest.
const RENDERERS: usize = 4;

pub struct Background {
    events: Sender<ServerEvent>,
    readers: ThreadPool,
    renderers: ThreadPool,
    tickets: AtomicU64,
}

/// Identifies a piece of work. A result that no one waits for any more is dropped.
pub type Ticket = u64;

pub enum Done {
    Read(Ticket, Result<Box<Reading>, LoadFailure>),
    Rendered(Ticket, Loading),
}

pub struct Reading {
    pub project: Project,
    /// The texts of the config and of the lock.
    pub config: [Option<String>; 2],
    /// Why the config's `since` could not be followed. All else is checked all the same.
    pub uncompared: Option<LoadFailure>,
    /// One for each of the repository's sets. None for a set that is left to
    /// [`Background::render`].
    pub sets: Vec<Option<Loading>>,
}

pub type Loading = Result<Box<LoadedSet>, LoadFailure>;

pub struct LoadedSet {
    pub set: Set,
    pub catalog: Arc<Catalog>,
    pub began: SystemTime,
}

/// Why something could not be checked.
#[derive(Clone)]
pub enum LoadFailure {
    Config(Box<Diagnostic>),
    /// The set has no objects, so there is nothing to say of it.
    Empty,
    Other(String),
}

impl Background {
    pub fn new(events: Sender<ServerEvent>, stack_bytes: usize) -> io::Result<Self> {
        Ok(Self {
            events,
            readers: thread_pool(0, stack_bytes)?,
            renderers: thread_pool(RENDERERS, stack_bytes)?,
            tickets: AtomicU64::new(0),
        })
    }

    /// `open` are the files that the editor shows.
    pub fn read(
        &self,
        root: PathBuf,
        files: Files,
        open: Vec<PathBuf>,
        programs: Programs,
    ) -> Ticket {
        self.start(
            &self.readers,
            move || read(&root, files, &open, programs),
            Done::Read,
        )
    }

    /// `earlier` are the sets that [`Project::render_after`] names.
    pub fn render(&self, project: Arc<Project>, id: SetId, earlier: Vec<Set>) -> Ticket {
        let began = SystemTime::now();
        self.start(
            &self.renderers,
            move || render(&project, id, &earlier, began),
            Done::Rendered,
        )
    }

    fn start<T: 'static>(
        &self,
        pool: &ThreadPool,
        work: impl FnOnce() -> Result<T, LoadFailure> + Send + 'static,
        done: fn(Ticket, Result<T, LoadFailure>) -> Done,
    ) -> Ticket {
        let ticket = self.tickets.fetch_add(1, Ordering::Relaxed);
        let events = self.events.clone();
        pool.spawn(move || {
            let result = guarded(work).map_err(LoadFailure::Other).flatten();
            let _ = events.send(ServerEvent::Done(done(ticket, result)));
        });
        ticket
    }
}

/// With 0 `threads`, the pool has one for each core.
fn thread_pool(threads: usize, stack_bytes: usize) -> io::Result<ThreadPool> {
    ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(stack_bytes)
        .build()
        .map_err(io::Error::other)
}

fn render(project: &Project, id: SetId, earlier: &[Set], began: SystemTime) -> Loading {
    let set = project.render_set(id, &earlier.iter().collect::<Vec<_>>());
    loaded(project, id, set, began)
}

fn read(
    root: &Path,
    files: Files,
    open: &[PathBuf],
    programs: Programs,
) -> Result<Box<Reading>, LoadFailure> {
    let began = SystemTime::now();
    let flags = Flags {
        programs,
        caches_renderings: true,
        ..Flags::default()
    };
    let mut project = Project::open(root, &flags, files).map_err(|error| match error {
        Error::Config(diagnostic) => LoadFailure::Config(diagnostic),
        other => LoadFailure::Other(other.to_string()),
    })?;
    let uncompared = project
        .compare(root, &flags, open)
        .err()
        .map(|error| LoadFailure::Other(error.to_string()));
    let ids = (0..project.sets.len()).into_par_iter();
    let sets = ids.map(|id| Some(loaded(&project, id, project.ready_set(id)?, began)));
    Ok(Box::new(Reading {
        sets: sets.collect(),
        config: [&root.join(CONFIG_FILE), &project.synced.lock_path].map(|path| {
            project
                .files
                .source(path)
                .ok()
                .map(|source| source.text.clone())
        }),
        project,
        uncompared,
    }))
}

fn loaded(project: &Project, id: SetId, set: Result<Set, Error>, began: SystemTime) -> Loading {
    let entry = &project.sets[id];
    let set = set.map_err(|error| failure(entry, &error))?;
    let catalog = project
        .catalog(entry, &set)
        .map_err(|error| failure(entry, &error))?;
    Ok(Box::new(LoadedSet {
        set,
        catalog,
        began,
    }))
}

fn failure(entry: &SetEntry, error: &Error) -> LoadFailure {
    let is_empty = !entry.is_selected
        || entry.may_be_empty(error)
        || matches!(error, Error::RendersNothing { .. });
    if is_empty {
        LoadFailure::Empty
    } else {
        LoadFailure::Other(error.to_string())
    }
}
