//! One repository: its sets, kept in step with the disk and the buffers, and the findings in them.

mod findings;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rustc_hash::{FxHashMap, FxHashSet};

use super::background::{Background, Done, LoadFailure, Reading, Ticket};
use super::buffers::{Buffer, Buffers};
use super::drafts::{self, Drafts};
use super::live_set::{BufferView, Checked, LiveSet};
use super::newcomers::Newcomers;
use crate::base::source::file_name;
use crate::config::Programs;
use crate::diagnostic::Diagnostic;
use crate::fix::disk::{Disk, Worktree};
use crate::project::{Project, SetEntry};
use crate::set::graph::{Graph, SetId};
use crate::set::has_manifest_extension;
use crate::set::lead::End;
use crate::set::previous::Previous;
use crate::system::Files;

pub struct Workspace {
    pub root: PathBuf,
    /// The file for which the workspace was opened.
    pub first_file: PathBuf,
    /// Whether `first_file` is in no project, so that `root` is just its folder. That may be as
    /// large as the home folder, so only the sets of open files, and those before them, are
    /// rendered.
    pub is_outside_project: bool,
    /// What the user sees, each with the check that found it.
    pub findings: Vec<(Diagnostic, Option<Arc<Checked>>)>,
    /// Each set as it is typed.
    pub checks: Vec<Arc<Checked>>,
    project: Option<Arc<Project>>,
    /// What is known of git and of links, as of the last reading.
    worktree: Worktree,
    /// The texts of the config and of the lock, as of the last reading.
    config: [Option<String>; 2],
    failure: Option<LoadFailure>,
    /// One for each of the repository's sets.
    slots: Vec<Slot>,
    graph: Option<Arc<Graph>>,
    /// Each set's view of the previous state, made with `graph`. Empty where no change is checked.
    previous: Vec<Previous>,
    /// Whether a set has changed since `graph` was built.
    has_set_changed: bool,
    newcomers: Newcomers,
    drafts: Drafts,
    /// Whether a reading is due, or under way, that may put an open file into a set or take one
    /// out.
    is_discovery_pending: bool,
    /// The reading that is under way, and the changed files that it is for.
    reading: Option<(Ticket, Vec<PathBuf>)>,
    /// The changed files for the next reading of the repository. None if no reading is due.
    unread: Option<Vec<PathBuf>>,
}

#[derive(Default)]
struct Slot {
    live: LiveSet,
    rendering: Option<Ticket>,
    needs_rendering: bool,
}

impl Workspace {
    pub fn new(root: PathBuf, first_file: PathBuf) -> Self {
        Self {
            worktree: Worktree::for_advice(&root),
            root,
            first_file,
            is_outside_project: false,
            findings: Vec::new(),
            checks: Vec::new(),
            project: None,
            config: [None, None],
            failure: None,
            slots: Vec::new(),
            graph: None,
            previous: Vec::new(),
            has_set_changed: false,
            newcomers: Newcomers::default(),
            drafts: Drafts::default(),
            is_discovery_pending: true,
            reading: None,
            unread: Some(Vec::new()),
        }
    }

    /// Whether a change to this file or folder could alter a set, or make one.
    pub fn is_affected_by(&self, path: &Path) -> bool {
        if path.iter().any(|part| part == ".git") {
            return false;
        }
        if let Some(project) = &self.project {
            let mut tops = project.sets.iter().flat_map(|entry| &entry.settings.paths);
            let is_read = *path == project.baseline_path
                || *path == project.synced.lock_path
                || tops.any(|top| top.starts_with(path))
                || project.shapes_owners(path)
                || !project.sets_reading(path).is_empty();
            if is_read {
                return true;
            }
        }
        let is_telling_name = matches!(
            file_name(path),
            ".gitignore" | ".sourceignore" | "Kustomization"
        );
        path.starts_with(&self.root)
            && (has_manifest_extension(path) || is_telling_name || path.is_dir())
    }

    pub fn reload(&mut self, changed: impl IntoIterator<Item = PathBuf>) {
        self.unread.get_or_insert_default().extend(changed);
    }

    pub fn awaits_sets(&self) -> bool {
        self.is_discovery_pending
    }

    /// Starts what is due, the sets with open files first. Work that is under way ends first, so
    /// that none piles up.
    pub fn start_work(&mut self, background: &Background, buffers: &Buffers) {
        if self
            .newcomers
            .update(&self.root, self.project.as_deref(), buffers)
        {
            self.is_discovery_pending = true;
            self.reload([]);
        }
        let finished = self.drafts.drop_finished(buffers);
        if !finished.is_empty() {
            self.reload(finished);
        }
        let programs = if self.is_outside_project {
            Programs::Skip
        } else {
            Programs::Run
        };
        if self.reading.is_none()
            && let Some(changed) = self.unread.take()
        {
            let files =
                Files::with_buffers(self.drafts.sources().chain(self.newcomers.sources(buffers)));
            let open = buffers.keys().cloned().collect();
            self.reading = Some((
                background.read(self.root.clone(), files, open, programs),
                changed,
            ));
        }
        if self.slots.iter().any(|slot| slot.needs_rendering) {
            self.start_renderings(background, buffers);
        }
    }

    /// Starts each rendering that is due, unless it takes values from a set that has yet to be
    /// rendered.
    fn start_renderings(&mut self, background: &Background, buffers: &Buffers) {
        let Some(project) = &self.project else { return };
        let mut ids = project
            .order
            .with_earlier(buffers.keys().flat_map(|path| project.sets_reading(path)));
        if !self.is_outside_project {
            ids.extend(0..self.slots.len());
        }
        for id in ids {
            if !self.slots[id].needs_rendering || self.slots[id].rendering.is_some() {
                continue;
            }
            let earlier: Vec<&Slot> = project
                .render_after(id)
                .into_iter()
                .map(|other| &self.slots[other])
                .collect();
            if earlier
                .iter()
                .all(|slot| !slot.needs_rendering && slot.rendering.is_none())
            {
                let earlier = earlier
                    .iter()
                    .filter_map(|slot| slot.live.set(BufferView::Steady))
                    .collect();
                let ticket = background.render(Arc::clone(project), id, earlier);
                self.slots[id].rendering = Some(ticket);
                self.slots[id].needs_rendering = false;
            }
        }
    }

    pub fn awaits(&self, done: &Done) -> bool {
        match done {
            Done::Read(ticket, _) => self
                .reading
                .as_ref()
                .is_some_and(|(awaited, _)| awaited == ticket),
            Done::Rendered(ticket, _) => self
                .slots
                .iter()
                .any(|slot| slot.rendering == Some(*ticket)),
        }
    }

    pub fn take(&mut self, done: Done) {
        match done {
            Done::Read(_, reading) => {
                let changed = self
                    .reading
                    .take()
                    .map(|(_, changed)| changed)
                    .unwrap_or_default();
                self.failure = None;
                self.graph = None;
                self.is_discovery_pending &= self.unread.is_some();
                match reading {
                    Ok(reading) => self.take_reading(*reading, &changed),
                    Err(failure) => {
                        self.project = None;
                        self.slots = Vec::new();
                        self.failure = Some(failure);
                    }
                }
            }
            Done::Rendered(ticket, loading) => {
                let mut sets = self
                    .project
                    .iter()
                    .flat_map(|project| &project.sets)
                    .zip(&mut self.slots);
                if let Some((entry, slot)) = sets.find(|(_, slot)| slot.rendering == Some(ticket)) {
                    slot.rendering = None;
                    slot.live.replace(loading, &entry.settings, false);
                    self.has_set_changed = true;
                }
            }
        }
    }

    fn take_reading(
        &mut self,
        Reading {
            project,
            config,
            uncompared,
            sets,
        }: Reading,
        changed: &[PathBuf],
    ) {
        self.failure = uncompared;
        let is_alike = config == self.config;
        let mut old = FxHashMap::<_, Vec<(&SetEntry, Slot)>>::default();
        let old_project = self.project.take();
        if let Some(project) = &old_project {
            for (entry, slot) in project.sets.iter().zip(self.slots.drain(..)).rev() {
                old.entry(entry.identity(&project.files))
                    .or_default()
                    .push((entry, slot));
            }
        }
        let mut touched: FxHashSet<SetId> = changed
            .iter()
            .flat_map(|path| project.sets_reading(path))
            .collect();
        for (id, entry) in project.sets.iter().enumerate() {
            let (old_entry, slot) = old
                .get_mut(&entry.identity(&project.files))
                .and_then(Vec::pop)
                .unzip();
            if !is_alike || old_entry.is_none_or(|old| !old.renders_like(entry)) {
                touched.insert(id);
            }
            self.slots.push(slot.unwrap_or_default());
        }
        // What a set that is gone has provided cannot be told any more.
        let has_lost_set = old.values().any(|left| !left.is_empty());
        let following = if has_lost_set {
            (0..self.slots.len()).collect()
        } else {
            project.order.after(touched.iter().copied())
        };
        touched.extend(
            following
                .into_iter()
                .filter(|&id| project.reads(id).include_earlier_sets()),
        );
        for (id, ((entry, slot), loading)) in project
            .sets
            .iter()
            .zip(&mut self.slots)
            .zip(sets)
            .enumerate()
        {
            if let Some(loading) = loading {
                slot.live.replace(loading, &entry.settings, is_alike);
                slot.rendering = None;
                slot.needs_rendering = false;
            } else {
                slot.needs_rendering |=
                    touched.contains(&id) || slot.is_out_of_date() || slot.depends_on_layout();
            }
        }
        self.project = Some(Arc::new(project));
        self.config = config;
        self.worktree = Worktree::for_advice(&self.root);
    }

    /// Whether a set has changed in a way that another set, or its own view of `existing`, has yet
    /// to see.
    fn is_graph_stale(&self) -> bool {
        self.has_set_changed
            && (self.slots.len() > 1 || self.project.as_deref().is_some_and(has_existing))
    }

    pub fn awaits_pause(&self, buffers: &Buffers) -> bool {
        self.is_graph_stale() || self.unbuilt(buffers).next().is_some()
    }

    pub fn after_pause(&mut self, buffers: &Buffers) {
        if self.is_graph_stale() {
            self.graph = None;
            self.has_set_changed = false;
        }
        for buffer in self.unbuilt(buffers).collect::<Vec<_>>() {
            self.drafts.add(buffer);
            self.reload([buffer.source.path.clone()]);
        }
    }

    /// The buffers that a build reads, and that are ready to be built from.
    fn unbuilt<'b>(&self, buffers: &'b Buffers) -> impl Iterator<Item = &'b Buffer> {
        buffers
            .values()
            .filter(|buffer| self.drafts.lack(buffer) && self.is_ready_for_build(buffer))
    }

    /// Whether more than a check of its own set depends on the buffer: a build, the owners, a later
    /// set's values, or a set that reads it through a link.
    fn is_ready_for_build(&self, buffer: &Buffer) -> bool {
        let Some(project) = &self.project else {
            return false;
        };
        let path = &buffer.source.path;
        let readers = project.sets_reading(path);
        let mut sets = readers
            .iter()
            .filter_map(|&id| self.slots[id].live.loaded())
            .map(|loaded| &loaded.set);
        if let Some(rendered) = sets.find(|set| set.is_rendered()) {
            return !drafts::is_half_typed(rendered, buffer);
        }
        let mut sets = readers
            .iter()
            .filter_map(|&id| self.slots[id].live.loaded());
        let is_behind_link = sets.any(|loaded| loaded.set.own_files().all(|own| own != path));
        let is_taken_from = project
            .order
            .after(readers)
            .into_iter()
            .any(|id| project.reads(id).include_earlier_sets());
        (is_taken_from || is_behind_link || project.shapes_owners(path)) && drafts::is_yaml(buffer)
    }

    pub fn project(&self) -> Option<&Project> {
        self.project.as_deref()
    }

    /// What a fix to one of its sets must respect.
    pub fn disk<'a>(&'a self, worktree: &'a Worktree) -> Option<Disk<'a>> {
        let project = self.project.as_ref()?;
        let accepted = project
            .policy
            .accepted_files(self.checks.iter().map(|checked| &checked.outcome));
        Some(Disk::new(worktree, project, accepted))
    }
}

impl Slot {
    /// Whether the set's findings tell what no file of its own shows: if the folders of its owners
    /// exist, or what its kustomizations leave out.
    fn depends_on_layout(&self) -> bool {
        let Some(loaded) = self.live.loaded() else {
            return false;
        };
        let mut ends = loaded.set.leads.iter().map(|lead| &lead.end);
        !loaded.set.unlisted.is_empty()
            || ends.any(|end| matches!(end, End::Folder(_) | End::Missing))
    }

    /// Not every editor reports every change, so the files' times are asked too.
    fn is_out_of_date(&self) -> bool {
        let rendered = self
            .live
            .loaded()
            .filter(|loaded| loaded.set.is_rendered() && loaded.set.is_checked());
        let Some(loaded) = rendered else {
            return self.rendering.is_none();
        };
        let existing = loaded
            .set
            .existing_files()
            .map(|file| file.source.path.as_path());
        !loaded
            .set
            .fed_by()
            .chain(existing)
            .all(|path| was_modified_before(path, loaded.began))
    }
}

fn was_modified_before(path: &Path, time: SystemTime) -> bool {
    path.metadata()
        .and_then(|file| file.modified())
        .is_ok_and(|modified| modified < time)
}

/// Whether any set is given `existing` manifests.
fn has_existing(project: &Project) -> bool {
    project
        .sets
        .iter()
        .any(|set| !set.settings.existing.is_empty())
}
