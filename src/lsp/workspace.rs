//! One project: its sets, kept in step with the disk and the buffers, and the findings in them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::background::{Background, Done, Failure, Reading, Ticket};
use super::buffers::Buffers;
use super::live_set::{Admission, Checked, LiveSet, View};
use crate::base::source::file_name;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::fix::disk::{Disk, Worktree};
use crate::kube::manifest::Object;
use crate::repository::{Neighbours, Project, load};
use crate::set::has_manifest_extension;
use crate::set::owner::is_flux_kustomization;

pub struct Workspace {
    pub root: PathBuf,
    /// The file for which it was opened.
    pub first_file: PathBuf,
    /// Whether the root is merely where that file lies, which may be above all that the user owns.
    pub is_makeshift: bool,
    /// What the user sees, each with the check that found it.
    pub findings: Vec<(Diagnostic, Option<Arc<Checked>>)>,
    /// Each set as it is typed.
    pub checks: Vec<Arc<Checked>>,
    project: Option<Project>,
    /// What is known of git and of links, as of the last reading.
    worktree: Worktree,
    config: Option<String>,
    failure: Option<Failure>,
    /// One for each of the project's sets.
    slots: Vec<Slot>,
    neighbours: Option<Neighbours>,
    /// Whether a set has changed since `neighbours` were worked out.
    has_news: bool,
    /// The reading that is under way, and the changed files that it is for.
    reading: Option<(Ticket, Vec<PathBuf>)>,
    /// The changed files that call for another.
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
            is_makeshift: false,
            findings: Vec::new(),
            checks: Vec::new(),
            project: None,
            config: None,
            failure: None,
            slots: Vec::new(),
            neighbours: None,
            has_news: false,
            reading: None,
            unread: Some(Vec::new()),
        }
    }

    /// Whether a change to this file or folder could alter a set, or make one.
    pub fn is_affected_by(&self, path: &Path) -> bool {
        let is_read = |project: &Project| {
            let mut tops = project.sets.iter().flat_map(|entry| &entry.settings.paths);
            *path == project.baseline_path || tops.any(|top| top.starts_with(path)) || !project.sets_of(path).is_empty()
        };
        let may_be_found = || {
            has_manifest_extension(path) || matches!(file_name(path), ".gitignore" | "Kustomization") || path.is_dir()
        };
        !path.iter().any(|part| part == ".git")
            && (self.project.as_ref().is_some_and(is_read) || path.starts_with(&self.root) && may_be_found())
    }

    pub fn reload(&mut self, changed: impl IntoIterator<Item = PathBuf>) {
        self.unread.get_or_insert_default().extend(changed);
    }

    pub fn is_unread(&self) -> bool {
        self.project.is_none() && self.failure.is_none()
    }

    /// Starts what is due, the sets with open files first. Work that is under way ends first, so that none piles up.
    pub fn start_work(&mut self, background: &Background, buffers: &Buffers) {
        if let Some(changed) = self.unread.take_if(|_| self.reading.is_none()) {
            self.reading = Some((background.read(self.root.clone()), changed));
        }
        let Some(project) = self.project.as_ref().filter(|_| self.slots.iter().any(|slot| slot.needs_rendering)) else {
            return;
        };
        let in_view = buffers.keys().flat_map(|path| project.sets_of(path));
        for index in in_view.chain((0..self.slots.len()).filter(|_| !self.is_makeshift)) {
            let slot = &mut self.slots[index];
            if slot.rendering.is_none() && std::mem::take(&mut slot.needs_rendering) {
                slot.rendering = Some(background.render(project.sets[index].settings.clone()));
            }
        }
    }

    pub fn awaits(&self, done: &Done) -> bool {
        match done {
            Done::Read(ticket, _) => self.reading.as_ref().is_some_and(|(awaited, _)| awaited == ticket),
            Done::Rendered(ticket, _) => self.slots.iter().any(|slot| slot.rendering == Some(*ticket)),
        }
    }

    pub fn take(&mut self, done: Done) {
        match done {
            Done::Read(_, reading) => {
                let changed = self.reading.take().map(|(_, changed)| changed).unwrap_or_default();
                (self.failure, self.neighbours) = (None, None);
                match reading {
                    Ok(reading) => self.take_reading(*reading, &changed),
                    Err(failure) => (self.project, self.slots, self.failure) = (None, Vec::new(), Some(failure)),
                }
            }
            Done::Rendered(ticket, loading) => {
                let mut sets = self.project.iter().flat_map(|project| &project.sets).zip(&mut self.slots);
                if let Some((entry, slot)) = sets.find(|(_, slot)| slot.rendering == Some(ticket)) {
                    slot.rendering = None;
                    slot.live.replace(loading, &entry.settings, false);
                    self.has_news = true;
                }
            }
        }
    }

    fn take_reading(&mut self, Reading { project, config, sets }: Reading, changed: &[PathBuf]) {
        let is_alike = config == self.config;
        let mut old = FxHashMap::<Vec<PathBuf>, Vec<Slot>>::default();
        let old_entries = self.project.take().map(|project| project.sets).unwrap_or_default();
        for (entry, slot) in old_entries.into_iter().zip(self.slots.drain(..)).rev() {
            old.entry(entry.settings.paths).or_default().push(slot);
        }
        let touched: FxHashSet<usize> = changed.iter().flat_map(|path| project.sets_of(path)).collect();
        let touches_all = !is_alike || sets.iter().any(Option::is_none) && changed.iter().any(|path| has_owner(path));
        for (index, (entry, loading)) in project.sets.iter().zip(sets).enumerate() {
            let mut slot = old.get_mut(&entry.settings.paths).and_then(Vec::pop).unwrap_or_default();
            match loading {
                Some(loading) => {
                    slot.live.replace(loading, &entry.settings, is_alike);
                    (slot.rendering, slot.needs_rendering) = (None, false);
                }
                None => slot.needs_rendering |= touches_all || touched.contains(&index) || slot.is_out_of_date(),
            }
            self.slots.push(slot);
        }
        (self.project, self.config, self.worktree) = (Some(project), config, Worktree::for_advice(&self.root));
    }

    pub fn has_news_for_neighbours(&self) -> bool {
        self.has_news && self.slots.len() > 1
    }

    pub fn tell_neighbours(&mut self) {
        if self.has_news_for_neighbours() {
            (self.neighbours, self.has_news) = (None, false);
        }
    }

    /// What a fix to one of its sets must respect.
    pub fn disk<'a>(&'a self, worktree: &'a Worktree) -> Option<Disk<'a>> {
        let project = self.project.as_ref()?;
        let accepted = project.policy.accepted_files(self.checks.iter().map(|checked| &checked.outcome));
        Some(Disk::new(worktree, project, accepted))
    }

    /// What kept sets from being checked.
    pub fn failures(&self) -> impl Iterator<Item = &str> {
        let all = self.failure.iter().chain(self.slots.iter().filter_map(|slot| slot.live.failure()));
        all.filter_map(|failure| match failure {
            Failure::Config(_) | Failure::Empty => None,
            Failure::Unrendered(reason) | Failure::Other(reason) => Some(reason.as_str()),
        })
    }

    /// Brings `findings` and `checks` up to date.
    pub fn check(&mut self, buffers: &Buffers) {
        (self.findings, self.checks) = (Vec::new(), Vec::new());
        if let Some(Failure::Config(fault)) = &self.failure {
            self.findings.push(((**fault).clone(), None));
        }
        self.follow(buffers);
        self.meet_neighbours();
        self.check_views();
    }

    /// Lays the buffers over the sets.
    fn follow(&mut self, buffers: &Buffers) {
        let Some(project) = &self.project else { return };
        let reach: FxHashSet<(&Path, usize)> =
            buffers.keys().flat_map(|path| project.sets_of(path).into_iter().map(|index| (&**path, index))).collect();
        for (index, (entry, slot)) in project.sets.iter().zip(&mut self.slots).enumerate() {
            let covers = |path: &Path| reach.contains(&(path, index));
            let admission = Admission { settings: &entry.settings, is_discovered: project.is_discovered };
            self.has_news |= slot.live.follow(buffers, &admission, covers);
            // A message fades, and then an unchecked file would pass for a sound one.
            if let Some(Failure::Unrendered(reason)) = slot.live.failure() {
                let open = buffers.iter().filter(|(path, _)| covers(path)).map(|(_, buffer)| buffer.source.whole());
                self.findings.extend(
                    open.map(|place| (Diagnostic::new(Rule::BuildFailed, Severity::Error, place, reason), None)),
                );
            }
        }
    }

    fn meet_neighbours(&mut self) {
        let Some(project) = self.project.as_ref().filter(|_| self.neighbours.is_none()) else { return };
        self.slots.iter_mut().for_each(|slot| slot.live.forget_checks());
        let sets: Vec<_> = self.slots.iter().map(|slot| slot.live.set(View::Steady)).collect();
        (self.neighbours, self.has_news) = (Some(Neighbours::new(project, sets.iter().map(Option::as_ref))), false);
    }

    /// A half-typed file shows its own findings, and the others show those of its last whole text.
    fn check_views(&mut self) {
        let (Some(project), Some(neighbours)) = (&self.project, &self.neighbours) else { return };
        let half_typed: FxHashSet<PathBuf> =
            self.slots.iter().flat_map(|slot| slot.live.half_typed()).map(Path::to_owned).collect();
        let views = if half_typed.is_empty() { &[View::Typed][..] } else { &[View::Steady, View::Typed] };
        for &view in views {
            let each = self.slots.par_iter_mut().enumerate();
            self.checks = each
                .filter_map(|(index, slot)| slot.live.check(view, |set| neighbours.introduce(project, index, set)))
                .collect();
            let mut shown: Vec<_> = self.checks.iter().map(|checked| (&checked.set, checked.outcome.clone())).collect();
            project.policy.apply(&mut shown);
            let is_of_view = |found: &Diagnostic| {
                half_typed.is_empty() || half_typed.contains(found.location.path()) == (view == View::Typed)
            };
            let accepted = project.policy.accepted_files(self.checks.iter().map(|checked| &checked.outcome));
            let disk = Disk::new(&self.worktree, project, accepted);
            for ((set, mut outcome), checked) in shown.into_iter().zip(&self.checks) {
                let advice = checked.advice.get_or_init(|| disk.advice(set, &checked.catalog, &outcome.diagnostics));
                advice.apply(&mut outcome.diagnostics);
                let found = outcome.diagnostics.into_iter().filter(is_of_view);
                self.findings.extend(found.map(|found| (found, Some(Arc::clone(checked)))));
            }
        }
    }
}

impl Slot {
    /// Not every editor reports every change, so the files' times are asked too.
    fn is_out_of_date(&self) -> bool {
        let rendered = self.live.loaded().filter(|loaded| loaded.set.is_rendered());
        let Some(loaded) = rendered else { return self.rendering.is_none() };
        let is_older = |path: &Path| path.metadata().and_then(|file| file.modified()).is_ok_and(|at| at < loaded.began);
        let existing = loaded.set.existing.iter().map(|file| file.source.path.as_path());
        !loaded.set.fed_by().chain(existing).all(is_older)
    }
}

/// Whether the file holds an Argo CD or Flux object, which may say how any folder is rendered.
fn has_owner(path: &Path) -> bool {
    let is_owner = |object: &Object| object.group == "argoproj.io" || is_flux_kustomization(object);
    has_manifest_extension(path)
        && path.is_file()
        && load::source(path).is_ok_and(|source| load::parse(source, None).objects.iter().any(is_owner))
}
