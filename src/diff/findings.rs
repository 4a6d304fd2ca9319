//! Which findings belong beside which change.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Action, ObjectChange, Sign};
use crate::diagnostic::{Diagnostic, ObjectName, Rule, SetLabel, Severity};
use crate::secrets::{Gate, Masked};

/// The findings that stand beside a change, by their rule and their place.
#[derive(Default)]
pub struct ShownFindings(FxHashSet<(Rule, PathBuf, u32)>);

impl ShownFindings {
    fn key(finding: &Diagnostic) -> (Rule, PathBuf, u32) {
        let place = &finding.location;
        (finding.rule, place.path().to_owned(), place.span.start)
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Whether a reviewer needs the finding, and does not find all of it beside a change.
    pub fn lacks(&self, finding: &Diagnostic) -> bool {
        let is_shown = |part| self.0.contains(&Self::key(part));
        is_for_reviewer(finding) && !finding.with_peers().all(is_shown)
    }

    /// Whether a diff has no word of the finding, since the change is not its cause.
    pub fn leaves_out(&self, finding: &Diagnostic) -> bool {
        let is_listed = is_for_reviewer(finding) || finding.rule == Rule::UncheckedChange;
        !is_listed && !self.0.contains(&Self::key(finding))
    }
}

/// An error, or what only a change can bring. What could not be compared has a list of its own.
fn is_for_reviewer(finding: &Diagnostic) -> bool {
    let is_of_change = finding.rule.is_about_change() || finding.location.is_previous;
    finding.rule != Rule::UncheckedChange && (is_of_change || finding.severity == Severity::Error)
}

/// Each object's own findings, by the set that they were found in. A report has one finding for
/// all the objects and sets that share a cause.
pub struct FindingsByObject<'a>(FxHashMap<(&'a SetLabel, &'a ObjectName), Vec<&'a Diagnostic>>);

impl<'a> FindingsByObject<'a> {
    pub fn new(findings: &'a [Masked]) -> Self {
        let mut by_object = Self(FxHashMap::default());
        for finding in findings {
            by_object.add(finding, &[]);
        }
        by_object
    }

    /// A peer from the same sets as its lead does not name them.
    fn add(&mut self, finding: &'a Diagnostic, of_lead: &'a [Arc<SetLabel>]) {
        let sets = if finding.sets.is_empty() {
            of_lead
        } else {
            &finding.sets
        };
        if let Some(object) = &finding.object {
            for set in sets {
                self.0.entry((set, object)).or_default().push(finding);
            }
        }
        for peer in finding.with_peers().skip(1) {
            self.add(peer, sets);
        }
    }

    pub fn attach(&self, set: &SetLabel, changes: &mut [ObjectChange]) -> ShownFindings {
        let mut shown = ShownFindings::default();
        let mut gate = Gate::default();
        for change in changes {
            let own = self.0.get(&(set, &change.object)).cloned();
            for finding in own.unwrap_or_default() {
                if is_for_reviewer(finding) || is_new_warning(finding, change) {
                    shown.0.insert(ShownFindings::key(finding));
                    // What the server refuses replaces no Pod.
                    change.restarts &= finding.rule != Rule::UpdateRefused;
                    let mut alone = finding.without_peers();
                    // The change names its set.
                    alone.sets.clear();
                    if !change.fields.is_empty() {
                        // Its hunks show what was there before.
                        alone.related.retain(|it| !it.location.is_previous);
                    }
                    change.findings.push(gate.finding(alone));
                }
            }
        }
        shown
    }
}

/// A warning that the object had before would only be noise beside an edit to another field.
fn is_new_warning(finding: &Diagnostic, change: &ObjectChange) -> bool {
    let is_of_own_list = matches!(finding.rule, Rule::UncheckedChange | Rule::UncheckedSet);
    if finding.severity != Severity::Warning || is_of_own_list {
        return false;
    }
    let at_fault = finding.location.text().trim_matches(['"', '\'']);
    let lines = change.fields.iter().flat_map(|field| &field.lines);
    let mut added = lines.filter(|line| line.sign == Sign::Added);
    change.action == Action::Create
        || added.any(|line| {
            line.text
                .split([' ', ':', '"', '\''])
                .any(|word| !word.is_empty() && word == at_fault)
        })
}
