//! One set as it is on disk, with the editor's buffers laid over it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::background::{LoadFailure, LoadedSet, Loading};
use super::buffers::{Buffer, Buffers};
use crate::base::limits;
use crate::base::source::Source;
use crate::config::Settings;
use crate::engine::{self, Outcome};
use crate::fix::FixAdvice;
use crate::kube::manifest::{Content, File, Object};
use crate::project::Checkable;
use crate::set::Set;
use crate::set::graph::GraphPosition;
use crate::set::previous::Previous;
use crate::system::parse;
use crate::validate::Verdicts;
use crate::validate::schema::Catalog;

/// Which version of a half-typed buffer counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BufferView {
    Typed,
    /// The last text whose documents were all complete objects, so that findings in other files do
    /// not flicker while the user types.
    Steady,
}

pub struct Checked {
    pub set: Set,
    pub catalog: Arc<Catalog>,
    pub outcome: Outcome,
    /// The names that `fix` would pick, once they have been asked for.
    pub advice: OnceLock<FixAdvice>,
    /// The buffers that went into the check.
    drafts: Vec<Arc<File>>,
}

impl Checkable for Arc<Checked> {
    fn set(&self) -> &Set {
        &self.set
    }

    fn outcome(&self) -> Outcome {
        self.outcome.clone()
    }
}

/// A buffer whose text is not that of the file on disk.
struct Draft {
    parsed_from: Arc<Source>,
    typed: Arc<File>,
    steady: Arc<File>,
}

#[derive(Default)]
pub struct LiveSet {
    pub disk: Option<Loading>,
    /// The files of `disk` that a buffer may stand in for.
    files: FxHashMap<PathBuf, Arc<File>>,
    drafts: BTreeMap<PathBuf, Draft>,
    verdicts: Verdicts,
    /// The latest checks, newest last: enough for both views.
    checks: Vec<Arc<Checked>>,
}

impl LiveSet {
    pub fn loaded(&self) -> Option<&LoadedSet> {
        self.disk.as_ref()?.as_deref().ok()
    }

    pub fn failure(&self) -> Option<&LoadFailure> {
        self.disk.as_ref()?.as_ref().err()
    }

    /// Takes a new reading from disk. With `is_alike`, it was made with the same config as the
    /// last.
    pub fn replace(&mut self, mut disk: Loading, settings: &Settings, is_alike: bool) {
        let old_files = std::mem::take(&mut self.files);
        if let Ok(new) = &mut disk {
            match self.loaded().filter(|old| old.set.target == new.set.target) {
                Some(old) if is_alike && settings.schemas.is_empty() => {
                    new.catalog = Arc::clone(&old.catalog);
                }
                _ => self.verdicts = Verdicts::default(),
            }
            self.files.extend(
                new.set
                    .existing_files()
                    .map(|file| (file.source.path.clone(), Arc::clone(file))),
            );
            for file in Arc::make_mut(&mut new.set.inputs)
                .iter_mut()
                .map(|input| &mut input.file)
                .filter(|file| !file.source.is_rendered)
            {
                // An unchanged file keeps its identity, and with that its verdicts.
                if let Some(old) = old_files
                    .get(&file.source.path)
                    .filter(|old| is_alike && is_same(old, file))
                {
                    *file = Arc::clone(old);
                }
                self.files
                    .insert(file.source.path.clone(), Arc::clone(file));
            }
        }
        if !is_alike {
            self.drafts.clear();
        }
        self.disk = Some(disk);
        self.forget_checks();
    }

    pub fn forget_checks(&mut self) {
        self.checks.clear();
    }

    /// Parses the buffers that changed, and tells whether any of them is the set's.
    pub fn follow(&mut self, buffers: &Buffers, settings: &Settings) -> bool {
        let mut old_drafts = std::mem::take(&mut self.drafts);
        let mut has_changed = false;
        for (path, buffer) in buffers {
            let Some(loaded) = self
                .files
                .get(path)
                .filter(|file| file.source.text != buffer.source.text)
            else {
                continue;
            };
            let draft = match old_drafts.remove(path) {
                Some(draft) if Arc::ptr_eq(&draft.parsed_from, &buffer.source) => draft,
                old => {
                    has_changed = true;
                    Draft::new(
                        buffer,
                        old.as_ref().map_or(loaded, |old| &old.steady),
                        settings,
                    )
                }
            };
            self.drafts.insert(path.clone(), draft);
        }
        has_changed || !old_drafts.is_empty()
    }

    pub fn half_typed(&self) -> impl Iterator<Item = &Path> {
        self.drafts
            .iter()
            .filter(|(_, draft)| !Arc::ptr_eq(&draft.typed, &draft.steady))
            .map(|(path, _)| &**path)
    }

    fn drafted(&self, view: BufferView) -> impl Iterator<Item = &Arc<File>> {
        self.drafts.values().map(move |draft| {
            if view == BufferView::Typed {
                &draft.typed
            } else {
                &draft.steady
            }
        })
    }

    pub fn set(&self, view: BufferView) -> Option<Set> {
        let mut set = self.loaded()?.set.clone();
        for file in self.drafted(view) {
            let Some(loaded) = self.files.get(&file.source.path) else {
                continue;
            };
            for input in Arc::make_mut(&mut set.inputs) {
                if Arc::ptr_eq(&input.file, loaded) {
                    input.file = Arc::clone(file);
                }
            }
            for manifests in &mut set.existing {
                for index in 0..manifests.files.len() {
                    if Arc::ptr_eq(&manifests.files[index], loaded) {
                        Arc::make_mut(manifests).files[index] = Arc::clone(file);
                    }
                }
            }
        }
        Some(set)
    }

    /// Whether the check was made from the buffers as this view now has them.
    fn is_current(&self, checked: &Checked, view: BufferView) -> bool {
        checked
            .drafts
            .iter()
            .map(Arc::as_ptr)
            .eq(self.drafted(view).map(Arc::as_ptr))
    }

    pub fn check(
        &mut self,
        view: BufferView,
        position: GraphPosition,
        previous: Option<&Previous>,
    ) -> Option<Arc<Checked>> {
        let checked = if let Some(index) = self
            .checks
            .iter()
            .position(|known| self.is_current(known, view))
        {
            self.checks.remove(index)
        } else {
            let set = Set {
                position,
                previous: previous.cloned(),
                ..self.set(view)?
            };
            let catalog = Arc::clone(&self.loaded()?.catalog);
            let outcome = engine::check_again(&set, &catalog, &mut self.verdicts);
            Arc::new(Checked {
                set,
                catalog,
                outcome,
                advice: OnceLock::new(),
                drafts: self.drafted(view).cloned().collect(),
            })
        };
        self.checks.drain(..self.checks.len().saturating_sub(1));
        self.checks.push(Arc::clone(&checked));
        Some(checked)
    }
}

impl Draft {
    fn new(buffer: &Buffer, before: &Arc<File>, settings: &Settings) -> Self {
        let Source { path, text, .. } = &*buffer.source;
        let typed = Arc::new(if text.len() as u64 > limits::FILE_BYTES {
            File::unreadable(path.clone(), &format!("it is {}", limits::too_large()))
        } else {
            parse(Source::new(path, text), settings.applier)
        });
        let typed = settings.placeholders.reread(typed);
        let steady = Arc::clone(if gaps(before) < gaps(&typed) {
            before
        } else {
            &typed
        });
        Self {
            parsed_from: Arc::clone(&buffer.source),
            typed,
            steady,
        }
    }
}

/// How many documents of the file are not yet an object with a name.
fn gaps(file: &File) -> usize {
    let untyped = file
        .documents
        .iter()
        .filter(|part| matches!(part.content, Content::Broken | Content::Foreign));
    usize::from(file.is_empty())
        + untyped.count()
        + file
            .objects
            .iter()
            .filter(|object| is_nameless(object))
            .count()
}

fn is_nameless(object: &Object) -> bool {
    object.name.is_empty() && object.metadata().get("generateName").is_none()
}

/// Two empty texts do not count as the same, since a file that could not be read has one too.
fn is_same(a: &File, b: &File) -> bool {
    let (a, b) = (&a.source, &b.source);
    !a.text.is_empty()
        && (&a.text, a.encoding, a.undecodable_at) == (&b.text, b.encoding, b.undecodable_at)
}
