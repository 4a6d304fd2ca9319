//! The findings of a workspace, from its sets as they stand.

use super::Workspace;
use crate::diagnostic::{Diagnostic, Rule};
use crate::engine::Outcome;
use crate::fix::disk::Disk;
use crate::lsp::background::LoadFailure;
use crate::lsp::buffers::{Buffer, Buffers};
use crate::lsp::drafts::{self};
use crate::lsp::live_set::BufferView;
use crate::project::Project;
use crate::set::graph::{Graph, GraphPosition};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

impl Workspace {
    /// What kept sets from being checked.
    pub fn failures(&self) -> impl Iterator<Item = String> {
        let all = self
            .failure
            .iter()
            .chain(self.slots.iter().filter_map(|slot| slot.live.failure()));
        let errors = all.filter_map(|failure| {
            if let LoadFailure::Other(reason) = failure {
                Some(reason.clone())
            } else {
                None
            }
        });
        let fatal = self
            .findings
            .iter()
            .map(|(found, _)| found)
            .filter(|found| {
                self.project
                    .as_ref()
                    .is_some_and(|project| project.policy.is_fatal(found))
            });
        errors.chain(fatal.map(Diagnostic::in_words))
    }

    /// Brings `findings` and `checks` up to date.
    pub fn check(&mut self, buffers: &Buffers) {
        self.findings = Vec::new();
        self.checks = Vec::new();
        if let Some(LoadFailure::Config(fault)) = &self.failure {
            self.findings.push(((**fault).clone(), None));
        }
        let Some(project) = self.project.clone() else {
            return;
        };
        for (entry, slot) in project.sets.iter().zip(&mut self.slots) {
            self.has_set_changed |= slot.live.follow(buffers, &entry.settings);
        }
        let graph = self
            .graph
            .take()
            .unwrap_or_else(|| self.build_graph(&project));
        self.check_views(&project, &graph);
        self.graph = Some(graph);
        for buffer in buffers.values().filter(|buffer| buffer.is_unsaved) {
            self.check_alone(&project, buffer);
        }
        self.mark_unchecked(buffers);
    }

    /// Until a build has caught up with a buffer, the buffer's own faults take the place of the
    /// build's findings in it.
    fn check_alone(&mut self, project: &Project, buffer: &Buffer) {
        let path = &buffer.source.path;
        let mut sets = project
            .sets_reading(path)
            .into_iter()
            .filter_map(|id| self.slots[id].live.loaded());
        let Some(loaded) =
            sets.find(|it| it.set.is_rendered() && drafts::is_behind(&it.set, buffer))
        else {
            return;
        };
        let Some(diagnostics) = drafts::check_alone(&loaded.set, &loaded.catalog, buffer) else {
            return;
        };
        let alone = [(
            drafts::as_set(&loaded.set, buffer),
            Outcome {
                diagnostics,
                ..Outcome::default()
            },
        )];
        let shown = project.check(&alone).sets.into_iter();
        let mut own: Vec<Diagnostic> = shown.flat_map(|(_, outcome)| outcome.diagnostics).collect();
        self.findings.retain(|(found, _)| {
            found.location.path() != path || buffer.shows(&found.location.source)
        });
        own.retain(|found| found.rule != Rule::UnusedIgnore && !self.has_finding(found));
        self.findings
            .extend(own.into_iter().map(|found| (found, None)));
    }

    fn has_finding(&self, finding: &Diagnostic) -> bool {
        self.findings
            .iter()
            .any(|(known, _)| known.identity() == finding.identity())
    }

    fn build_graph(&mut self, project: &Project) -> Arc<Graph> {
        self.has_set_changed = false;
        for slot in &mut self.slots {
            slot.live.forget_checks();
        }
        let sets: Vec<_> = self
            .slots
            .iter()
            .map(|slot| slot.live.set(BufferView::Steady))
            .collect();
        let graph = project.graph(&sets.iter().map(Option::as_ref).collect::<Vec<_>>());
        self.previous = project.previous_states(&graph);
        graph
    }

    /// Repeats the finding of an unchecked set in each of its open files, which would otherwise
    /// look sound.
    fn mark_unchecked(&mut self, buffers: &Buffers) {
        let mut repeats = Vec::new();
        for (found, checked) in self
            .findings
            .iter()
            .filter(|(found, _)| found.rule == Rule::UncheckedSet)
        {
            let files = checked.iter().flat_map(|checked| checked.set.fed_by());
            let open: FxHashSet<&Path> = files
                .filter(|path| *path != found.location.path())
                .collect();
            let open = buffers
                .iter()
                .filter(|(path, _)| open.contains(path.as_path()));
            repeats.extend(open.map(|(_, buffer)| {
                (
                    Diagnostic {
                        location: buffer.source.whole(),
                        ..found.clone()
                    },
                    None,
                )
            }));
        }
        self.findings.extend(repeats);
    }

    /// A half-typed file shows its own findings, and the others show those of its last whole text.
    fn check_views(&mut self, project: &Project, graph: &Arc<Graph>) {
        let half_typed: FxHashSet<PathBuf> = self
            .slots
            .iter()
            .flat_map(|slot| slot.live.half_typed())
            .map(Path::to_owned)
            .collect();
        let views = if half_typed.is_empty() {
            &[BufferView::Typed][..]
        } else {
            &[BufferView::Steady, BufferView::Typed]
        };
        for &view in views {
            let selected = self
                .slots
                .par_iter_mut()
                .enumerate()
                .filter(|(id, _)| project.sets[*id].is_selected);
            self.checks = selected
                .filter_map(|(id, slot)| {
                    slot.live
                        .check(view, GraphPosition::new(graph, id), self.previous.get(id))
                })
                .collect();
            let verdict = project.check(&self.checks);
            let disk = Disk::new(&self.worktree, project, verdict.accepted_files);
            for ((set, mut outcome), checked) in verdict.sets.into_iter().zip(&self.checks) {
                let advice = checked
                    .advice
                    .get_or_init(|| disk.advice(set, &checked.catalog, &outcome.diagnostics));
                advice.apply(&mut outcome.diagnostics);
                for found in outcome.diagnostics {
                    if half_typed.is_empty()
                        || half_typed.contains(found.location.path()) == (view == BufferView::Typed)
                    {
                        self.findings.push((found, Some(Arc::clone(checked))));
                    }
                }
            }
        }
    }
}
