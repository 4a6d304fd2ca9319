//! Reads projects and runs renderers on other threads, so that typing never waits for either.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::Sender;
use std::time::SystemTime;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Event, guarded};
use crate::diagnostic::Diagnostic;
use crate::repository::load::{self, Settings};
use crate::repository::{self, CONFIG_FILE, Flags, Project};
use crate::set::Set;
use crate::validate::schema::Catalog;

/// Enough that one renderer that hangs does not hold up the rest.
const RENDERERS: usize = 4;

pub struct Background {
    events: Sender<Event>,
    readers: ThreadPool,
    renderers: ThreadPool,
    tickets: AtomicU64,
}

/// Tells whose work has been done. A result that no one waits for any more is dropped.
pub type Ticket = u64;

pub enum Done {
    Read(Ticket, Result<Box<Reading>, Failure>),
    Rendered(Ticket, Loading),
}

pub struct Reading {
    pub project: Project,
    pub config: Option<String>,
    /// One for each of the project's sets. None for a set that is left to [`Background::render`].
    pub sets: Vec<Option<Loading>>,
}

pub type Loading = Result<Box<Loaded>, Failure>;

pub struct Loaded {
    pub set: Set,
    pub catalog: Arc<Catalog>,
    pub began: SystemTime,
}

/// Why something could not be checked.
#[derive(Clone)]
pub enum Failure {
    Config(Box<Diagnostic>),
    /// It renders to nothing, so there is nothing to say of it.
    Empty,
    Unrendered(String),
    Other(String),
}

impl Background {
    pub fn new(events: Sender<Event>, stack_bytes: usize) -> io::Result<Self> {
        let pool = |threads| ThreadPoolBuilder::new().num_threads(threads).stack_size(stack_bytes).build();
        let (readers, renderers) = (pool(0).map_err(io::Error::other)?, pool(RENDERERS).map_err(io::Error::other)?);
        Ok(Self { events, readers, renderers, tickets: AtomicU64::new(0) })
    }

    pub fn read(&self, root: PathBuf) -> Ticket {
        self.start(&self.readers, move || read(&root), Done::Read)
    }

    pub fn render(&self, settings: Settings) -> Ticket {
        let began = SystemTime::now();
        self.start(&self.renderers, move || loaded(load::set(&settings), &settings, began), Done::Rendered)
    }

    fn start<T: 'static>(
        &self,
        pool: &ThreadPool,
        work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
        done: fn(Ticket, Result<T, Failure>) -> Done,
    ) -> Ticket {
        let (ticket, events) = (self.tickets.fetch_add(1, Ordering::Relaxed), self.events.clone());
        pool.spawn(move || {
            let result = guarded(work).map_err(Failure::Other).flatten();
            let _ = events.send(Event::Done(done(ticket, result)));
        });
        ticket
    }
}

fn read(root: &Path) -> Result<Box<Reading>, Failure> {
    load::forget_repositories();
    let config = load::source(&root.join(CONFIG_FILE)).ok().map(|source| source.text);
    let project = Project::open(root, &Flags::default()).map_err(|error| match error {
        repository::Error::Config(diagnostic) => Failure::Config(diagnostic),
        other => Failure::Other(other.to_string()),
    })?;
    let sets = project.sets.par_iter().map(|entry| {
        let (settings, began) = (Settings { defers_rendering: true, ..entry.settings.clone() }, SystemTime::now());
        let set = load::set(&settings);
        (!matches!(set, Err(load::Error::Deferred))).then(|| loaded(set, &settings, began))
    });
    Ok(Box::new(Reading { sets: sets.collect(), config, project }))
}

fn loaded(set: Result<Set, load::Error>, settings: &Settings, began: SystemTime) -> Loading {
    let set = set.map_err(|error| match error {
        load::Error::RendersNothing { .. } => Failure::Empty,
        load::Error::Unrendered { .. } => Failure::Unrendered(error.to_string()),
        other => Failure::Other(other.to_string()),
    })?;
    let catalog = Arc::new(Catalog::load(set.target, &settings.schemas).map_err(Failure::Other)?);
    Ok(Box::new(Loaded { set, catalog, began }))
}
