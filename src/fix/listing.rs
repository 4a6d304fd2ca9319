//! Adds to a kustomization what it does not list. Each addition is proved by building every set that
//! it goes into.

use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Action, Change, Obstacle, Repair, Surroundings};
use crate::base::source::Source;
use crate::diagnostic::{Diagnostic, Edit, Rule, Severity};
use crate::engine;
use crate::project::{Project, ReadySet};
use crate::secrets::Gate;
use crate::set::Set;
use crate::set::graph::SetId;
use crate::system::Files;

/// What is to be added to the kustomizations of one set, and what is not.
#[derive(Default)]
pub struct Additions {
    changes: Vec<Change>,
    /// The kustomizations with their new lines.
    edited: Vec<Arc<Source>>,
    /// Why a line is not added, by the message of its finding.
    refusals: FxHashMap<String, String>,
}

impl Additions {
    pub fn plan(project: &Project, surroundings: &dyn Surroundings, shown: &[Diagnostic]) -> Self {
        let mut by_file = IndexMap::<_, Vec<&Diagnostic>>::new();
        for found in shown.iter().filter(|it| it.rule == Rule::UnlistedFile) {
            by_file
                .entry(found.location.path())
                .or_default()
                .push(found);
        }
        let mut additions = Self::default();
        for findings in by_file.values() {
            additions.add_to_file(project, surroundings, findings);
        }
        additions
    }

    /// `findings` are those of one kustomization.
    fn add_to_file(
        &mut self,
        project: &Project,
        surroundings: &dyn Surroundings,
        findings: &[&Diagnostic],
    ) {
        let old = &findings[0].location.source;
        let (mut edits, mut reasons) = (Vec::new(), Vec::new());
        for found in findings {
            let Some(edit) = &found.edit else {
                let reason = "the items of the list do not each start a line".to_owned();
                self.refusals.insert(found.message.clone(), reason);
                continue;
            };
            let new = with_edits(old, &[&edits[..], &[edit]].concat());
            if let Err(reason) = try_out(project, surroundings, &self.edited, &new) {
                self.refusals.insert(found.message.clone(), reason);
                continue;
            }
            edits.push(edit);
            // The edit starts with a dash or a comma, and a space.
            let item = edit.text.trim_start().split_once(' ').unwrap_or_default().1;
            reasons.push(format!("lists {item}"));
        }
        if !edits.is_empty() {
            let new = with_edits(old, &edits);
            self.edited.push(Arc::clone(&new));
            let old = Arc::clone(old);
            self.changes.push(Change {
                action: Action::Edit { old, new },
                reasons,
            });
        }
    }

    /// The set with the lines added. None if there are none to add.
    pub fn repair(
        &self,
        project: &Project,
        ReadySet { set, catalog }: &ReadySet,
    ) -> Option<Repair> {
        if self.changes.is_empty() {
            return None;
        }
        let files = Files::with_buffers(self.edited.iter().cloned());
        let set = Set {
            position: set.position.clone(),
            previous: set.previous.clone(),
            ..project.render_from(set.position.id(), &files).ok()?
        };
        Some(Repair {
            changes: self.changes.clone(),
            outcome: engine::check(&set, catalog),
            set,
        })
    }

    pub fn explain_refusals(&self, left: &mut [Diagnostic]) {
        for found in left {
            if let Some(reason) = self.refusals.get(&found.message) {
                let advice = found.help.take().unwrap_or_default();
                found.help = Some(format!("{advice}\nnot fixed: {reason}"));
            }
        }
    }
}

/// Each edit only inserts. Those at one place keep their order.
fn with_edits(old: &Source, edits: &[&Edit]) -> Arc<Source> {
    let mut edits = edits.to_vec();
    edits.sort_by_key(|edit| edit.span.start);
    let mut text = old.text.clone();
    for edit in edits.iter().rev() {
        text.insert_str(edit.span.start as usize, &edit.text);
    }
    let mut new = Source::new(&old.path, text);
    new.encoding = old.encoding;
    Arc::new(new)
}

/// Refuses `new` if a set that reads it would get an error. `accepted` are the files that are edited
/// already.
fn try_out(
    project: &Project,
    surroundings: &dyn Surroundings,
    accepted: &[Arc<Source>],
    new: &Arc<Source>,
) -> Result<(), String> {
    let path = &new.path;
    if project
        .files
        .source(path)
        .is_ok_and(|it| it.undecodable_at.is_some())
    {
        return Err(Obstacle::Undecodable.about(path));
    }
    surroundings.may_edit(path).map_err(|it| it.about(path))?;
    let after = Files::with_buffers(accepted.iter().chain([new]).cloned());
    let readers = project.sets_reading(path).into_par_iter();
    let verdicts = readers.map(|id| {
        let before = errors(project, id, &project.files);
        let mut now = errors(project, id, &after).into_iter();
        match now.find(|it| before.iter().all(|known| known.message != it.message)) {
            Some(error) => Err(format!(
                "the fix would bring an error: {}",
                Gate::default().finding(error).message
            )),
            None if before.iter().any(stops_the_build) => Err(
                "a set that reads the file does not build, so the fix cannot be tried".to_owned(),
            ),
            None => Ok(()),
        }
    });
    verdicts.collect::<Vec<_>>().into_iter().collect()
}

fn stops_the_build(found: &Diagnostic) -> bool {
    matches!(found.rule, Rule::BuildFailed | Rule::UncheckedSet)
}

fn errors(project: &Project, id: SetId, files: &Files) -> Vec<Diagnostic> {
    let Ok(set) = project.render_from(id, files) else {
        return Vec::new();
    };
    let Ok(catalog) = project.catalog(&project.sets[id], &set) else {
        return Vec::new();
    };
    let mut found = engine::check(&set, &catalog).diagnostics;
    found.retain(|it| it.severity == Severity::Error);
    found
}
