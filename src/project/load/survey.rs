//! Learns what a set reads, by loading it with no program run and no other set given.
//!
//! An owner is surveyed as it is written, as it is built, and as it was before a change. Mostly the
//! three read the same, so the first survey stands for the others.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use rustc_hash::FxHashMap;

use super::Loader;
use crate::base::mutex::lock;
use crate::config::{Programs, Settings};
use crate::owners::Deployed;
use crate::project::{SetEntry, entry};
use crate::set::Set;
use crate::system::{Error, Files, Reads};

pub struct Survey {
    /// Unless it is complete, it lacks all that a program would have made.
    pub set: Result<Set, Error>,
    pub reads: Arc<Reads>,
    /// Whether the set needs neither a program nor another set, and so is all there.
    pub is_complete: bool,
}

/// The surveys of the present files that other entries may share, by their PATHs.
#[derive(Default)]
pub struct KnownSurveys(Mutex<FxHashMap<Vec<PathBuf>, Vec<KnownSurvey>>>);

struct KnownSurvey {
    settings: Settings,
    owner: Arc<Deployed>,
    set: Set,
    reads: Arc<Reads>,
}

impl Loader<'_> {
    pub fn survey<'e>(&self, entry: &'e SetEntry) -> &'e Survey {
        if let Some(known) = entry.survey.get() {
            return known;
        }
        let known = &self.shared.programs.surveys;
        let survey = known.find(entry, self.files).unwrap_or_else(|| {
            let survey = self.new_survey(entry);
            known.add(entry, &survey, self.files);
            survey
        });
        // It is not made within the lock, since a thread that waits for parallel work may take up
        // the same entry.
        entry.survey.get_or_init(|| survey)
    }

    fn new_survey(&self, entry: &SetEntry) -> Survey {
        let files = &self.files.recording();
        let settings = &entry.settings;
        // What renders a folder depends on the files in it.
        entry::renderers(settings, entry.owner.as_deref(), files);
        let has_skipped_program = Cell::new(false);
        let set =
            Loader { files, ..*self }.load_with(entry, &[], Programs::Skip, &has_skipped_program);
        for path in settings.existing.iter().chain(&settings.schemas) {
            files.record_shared(path);
        }
        let mut reads = files.take_reads();
        if let Ok(walked) = entry.plain_files(self.files) {
            reads.add(&walked.reads);
        }
        Survey {
            set,
            is_complete: !has_skipped_program.get() && !reads.include_earlier_sets(),
            reads: Arc::new(reads),
        }
    }
}

impl KnownSurveys {
    /// A complete survey is the set itself, and a plain folder is walked under settings that are
    /// not compared here. Neither is shared.
    fn add(&self, entry: &SetEntry, survey: &Survey, files: &Files) {
        if let (Some(owner), Ok(set)) = (&entry.owner, &survey.set)
            && !survey.is_complete
            && entry.plain_paths().next().is_none()
            && files.revision().is_none()
        {
            let known = KnownSurvey {
                settings: entry.settings.clone(),
                owner: Arc::clone(owner),
                set: set.clone(),
                reads: Arc::clone(&survey.reads),
            };
            let paths = entry.settings.paths.clone();
            self.lock().entry(paths).or_default().push(known);
        }
    }

    fn find(&self, entry: &SetEntry, files: &Files) -> Option<Survey> {
        let owner = entry.owner.as_ref()?;
        let all = self.lock();
        let known = all.get(&entry.settings.paths)?.iter().find(|known| {
            known.owner.object.source.path == owner.object.source.path
                && known.owner.renders_like(owner)
                && known.settings.render_like(&entry.settings)
        })?;
        if let Some(revision) = files.revision() {
            // The lock of then may pin other copies.
            let Reads {
                paths,
                listings,
                sources,
                ..
            } = &*known.reads;
            let mut read = paths.iter().chain(listings);
            if !sources.is_empty() || read.any(|path| revision.differs_around(path)) {
                return None;
            }
        }
        Some(Survey {
            set: Ok(Set {
                owner: known.set.owner.as_ref().and(entry.owner.clone()),
                ..known.set.clone()
            }),
            reads: Arc::clone(&known.reads),
            is_complete: false,
        })
    }

    fn lock(&self) -> MutexGuard<'_, FxHashMap<Vec<PathBuf>, Vec<KnownSurvey>>> {
        lock(&self.0)
    }
}
