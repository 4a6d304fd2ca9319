//! Checks a draft with the engine, and finds out which of many fixes can be made together.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::path::PathBuf;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::draft::SetDraft;
use super::order::ObjectGraph;
use super::{Repair, Surroundings};
use crate::base::source::{Location, Span};
use crate::diagnostic::{Diagnostic, Severity};
use crate::engine::{self, Outcome};
use crate::kube::manifest::Object;
use crate::order::applier;
use crate::order::links::Model;
use crate::rules::stub;
use crate::secrets::Gate;
use crate::set::Set;
use crate::validate::schema::Catalog;

/// When a batch of fixes fails, it is bisected to find the ones at fault. That search may check
/// this many objects.
const SEARCH_OBJECTS: usize = 200_000;

pub struct Planner<'a> {
    catalog: &'a Catalog,
    /// The signatures of the findings to leave alone.
    ignored: FxHashSet<u64>,
    /// How many more checks may go into bisecting.
    spare_trials: Cell<usize>,
    checks_made: Cell<usize>,
    /// After this many checks it gives up, and its plan is not to be used.
    max_checks: usize,
    gave_up: Cell<bool>,
}

/// A draft, and what the engine makes of it.
pub struct CheckedDraft<'a> {
    pub draft: SetDraft<'a>,
    set: Set,
    outcome: Outcome,
    /// Indices of the findings to fix.
    wanted: Vec<usize>,
    /// Present where names decide the order.
    pub graph: Option<ObjectGraph>,
    pub stub: Option<Stub>,
    files: FxHashMap<PathBuf, usize>,
    refusals: RefCell<FxHashMap<usize, String>>,
}

pub struct Stub {
    pub file_name: String,
    pub text: String,
}

/// Why some fixes were ruled out.
pub enum FixRefusal {
    /// The fixes of these findings are at fault, each for its own reason.
    Of(Vec<(usize, String)>),
    /// Some fix of the batch is at fault, and it is not known which.
    Any(String),
}

impl From<String> for FixRefusal {
    fn from(reason: String) -> Self {
        Self::Any(reason)
    }
}

impl<'a> Planner<'a> {
    pub fn start(
        set: &'a Set,
        catalog: &'a Catalog,
        surroundings: &'a dyn Surroundings,
        is_wanted: impl Fn(&Diagnostic) -> bool,
        max_checks: usize,
    ) -> (Self, CheckedDraft<'a>) {
        let spare_trials = Cell::new((SEARCH_OBJECTS / set.objects().count().max(100)).max(32));
        let mut planner = Self {
            catalog,
            ignored: FxHashSet::default(),
            spare_trials,
            checks_made: Cell::new(0),
            max_checks,
            gave_up: Cell::new(false),
        };
        let mut state = planner.check(SetDraft::new(set, surroundings));
        let (wanted, ignored): (Vec<usize>, Vec<usize>) = state
            .wanted
            .iter()
            .partition(|&&index| is_wanted(state.finding(index)));
        planner.ignored.extend(
            ignored
                .iter()
                .map(|&index| state.signature(state.finding(index))),
        );
        state.wanted = wanted;
        (planner, state)
    }

    pub fn gave_up(&self) -> bool {
        self.gave_up.get()
    }

    pub fn check<'d>(&self, mut draft: SetDraft<'d>) -> CheckedDraft<'d> {
        self.checks_made.set(self.checks_made.get() + 1);
        self.spare_trials
            .set(self.spare_trials.get().saturating_sub(1));
        let (set, indices) = draft.assemble();
        let files: FxHashMap<PathBuf, usize> = set
            .inputs
            .iter()
            .zip(indices)
            .map(|(input, index)| (input.path().to_owned(), index))
            .collect();
        let plan = applier::plan(&set);
        let model = Model::new(&set, &plan);
        let outcome = engine::check_model(&model, self.catalog);
        let goes_by_name = plan.behaviour.orders_by_file_name && !set.is_rendered();
        let graph = if goes_by_name {
            Some(ObjectGraph::new(&model, &draft, &files))
        } else {
            None
        };
        let stub = stub::operator_without_stub(&model).map(|operator| Stub {
            file_name: stub::file_name(&plan, operator),
            text: stub::text(plan.object(operator)),
        });
        drop(model);
        drop(plan);
        let mut state = CheckedDraft {
            draft,
            set,
            outcome,
            wanted: Vec::new(),
            graph,
            stub,
            files,
            refusals: RefCell::default(),
        };
        for index in 0..state.findings().len() {
            let found = state.finding(index);
            if super::may_fix(found) && !self.ignored.contains(&state.signature(found)) {
                state.wanted.push(index);
            }
        }
        state
    }

    /// Fixes as many of the findings as `attempt` accepts together, and records why each other one
    /// was refused.
    pub fn settle<'d>(
        &self,
        state: &CheckedDraft<'d>,
        findings: Vec<usize>,
        attempt: impl Fn(&[usize]) -> Result<CheckedDraft<'d>, FixRefusal>,
    ) -> Option<CheckedDraft<'d>> {
        let mut accepted = Vec::new();
        let mut best = None;
        let mut batches = vec![findings];
        while let Some(mut batch) = batches.pop() {
            if batch.is_empty() {
                continue;
            }
            if self.checks_made.get() >= self.max_checks {
                self.gave_up.set(true);
                return None;
            }
            let checks_before = self.checks_made.get();
            let result = attempt(&[&accepted[..], &batch].concat());
            // An attempt that fails before it gets to a check has taken about as long as one.
            self.checks_made
                .set(self.checks_made.get().max(checks_before + 1));
            let reason = match result {
                Ok(better) => {
                    accepted.extend(batch);
                    best = Some(better);
                    continue;
                }
                Err(FixRefusal::Of(culprits)) => {
                    let reason = culprits
                        .first()
                        .map(|(_, reason)| reason.clone())
                        .unwrap_or_default();
                    let mut culprits: FxHashMap<usize, String> = culprits.into_iter().collect();
                    let mut others = Vec::new();
                    for &index in &batch {
                        match culprits.remove(&index) {
                            Some(own_reason) => state.refuse(index, own_reason),
                            None => others.push(index),
                        }
                    }
                    if others.len() < batch.len() {
                        batches.push(others);
                        continue;
                    }
                    reason
                }
                Err(FixRefusal::Any(reason)) => reason,
            };
            if let [only] = batch[..] {
                state.refuse(only, reason);
            } else if self.spare_trials.get() == 0 {
                for index in batch {
                    let reason = format!(
                        "it was tried together with other fixes, and one of them failed: {reason}"
                    );
                    state.refuse(index, reason);
                }
            } else {
                self.spare_trials.set(self.spare_trials.get() - 1);
                let second = batch.split_off(batch.len() / 2);
                batches.extend([second, batch]);
            }
        }
        best
    }
}

impl CheckedDraft<'_> {
    pub fn findings(&self) -> &[Diagnostic] {
        &self.outcome.diagnostics
    }

    pub fn finding(&self, index: usize) -> &Diagnostic {
        &self.findings()[index]
    }

    pub fn wanted(&self) -> impl Iterator<Item = (usize, &Diagnostic)> {
        self.wanted
            .iter()
            .map(|&index| (index, self.finding(index)))
    }

    pub fn refuse(&self, finding: usize, reason: String) {
        self.refusals.borrow_mut().insert(finding, reason);
    }

    /// The index of the file in the draft.
    pub fn file_at(&self, location: &Location) -> Option<usize> {
        self.files.get(location.path()).copied()
    }

    /// The index of the file at a location, and that of the object within the file.
    pub fn object_at(&self, location: &Location) -> Option<(usize, usize)> {
        if location.is_whole_file() {
            return None;
        }
        let file = self.file_at(location)?;
        let objects = &self.draft.files[file].input.file.objects;
        let index = objects
            .partition_point(|object| extent(object).start <= location.span.start)
            .checked_sub(1)?;
        if objects[index].document.contains(location.span) {
            Some((file, index))
        } else {
            None
        }
    }

    /// A hash of the object at a location, or else of the file, that is the same in every draft.
    fn subject(&self, location: &Location) -> u64 {
        match self.object_at(location) {
            Some((file, index)) => {
                let object = &self.draft.files[file].input.file.objects[index];
                FxBuildHasher.hash_one((
                    &object.group,
                    &object.kind,
                    &object.namespace,
                    &object.name,
                ))
            }
            None => FxBuildHasher.hash_one(self.file_at(location)),
        }
    }

    /// A hash of a finding that is the same in every draft.
    fn signature(&self, found: &Diagnostic) -> u64 {
        FxBuildHasher.hash_one((
            found.rule,
            self.subject(&found.location),
            &found.field,
            found.location.text(),
        ))
    }

    /// The errors and warnings that `earlier` does not have. A merged finding is not new just
    /// because another of its objects now leads it.
    fn new_findings(&self, earlier: &CheckedDraft) -> Vec<&Diagnostic> {
        let mut known = FxHashMap::default();
        for found in earlier.findings() {
            for location in found.locations() {
                let worst = known
                    .entry((found.rule, earlier.subject(location), found.field.clone()))
                    .or_insert(found.severity);
                *worst = found.severity.max(*worst);
            }
        }
        let mut new = Vec::new();
        for found in self.findings() {
            let key = (
                found.rule,
                self.subject(&found.location),
                found.field.clone(),
            );
            if found.severity > known.get(&key).copied().unwrap_or(Severity::Note) {
                new.push(found);
            }
        }
        new
    }

    /// Refuses a draft that has a new error, in which another copy of an object wins, or that
    /// changes how git or the config treats a file.
    pub fn does_no_harm(&self, earlier: &CheckedDraft) -> Result<(), String> {
        self.draft.check_combined_renames_are_neutral()?;
        if let Some(error) = self
            .new_findings(earlier)
            .into_iter()
            .find(|found| found.severity == Severity::Error)
        {
            return Err(format!(
                "the fix would bring an error: {}",
                Gate::default().finding(Diagnostic::clone(error)).message
            ));
        }
        if let Some(before) = &earlier.graph
            && let Some(after) = &self.graph
            && !after.keeps_duplicates_of(before)
        {
            return Err("the fix would change which copy of a duplicate object wins".to_owned());
        }
        Ok(())
    }

    /// The number of errors, and that of warnings.
    fn tally(&self) -> [usize; 2] {
        [Severity::Error, Severity::Warning].map(|severity| {
            self.findings()
                .iter()
                .filter(|found| found.severity == severity)
                .count()
        })
    }

    /// Refuses a draft that has neither fewer errors than `earlier`, nor fewer warnings.
    pub fn does_good(&self, earlier: &CheckedDraft) -> Result<(), String> {
        if self.tally() < earlier.tally() {
            return Ok(());
        }
        match self.new_findings(earlier).first() {
            Some(other) => Err(format!(
                "the fix would bring a warning: {}",
                Gate::default().finding(Diagnostic::clone(other)).message
            )),
            None => Err("no order of files and documents fixes it".to_owned()),
        }
    }

    pub fn finish(mut self) -> Repair {
        for (index, reason) in self.refusals.into_inner() {
            let help = &mut self.outcome.diagnostics[index].help;
            let advice = help.take().map(|advice| advice + "\n").unwrap_or_default();
            *help = Some(format!("{advice}not fixed: {reason}"));
        }
        Repair {
            changes: self.draft.changes(),
            set: self.set,
            outcome: self.outcome,
        }
    }
}

/// The text that is the object's own: its document, or its item of a list.
fn extent(object: &Object) -> Span {
    if object.in_list {
        object.root.span
    } else {
        object.document
    }
}
